"""`keep_inputs: false`: taking out of a run whatever gives away a row's values."""

import shutil
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path

import polars as pl

from eigenindex.database.connections import Connection
from eigenindex.messages.message import from_json, msg
from eigenindex.model.findings import Findings
from eigenindex.model.tables import notices_table, wordings_table
from eigenindex.results.editing import Edit
from eigenindex.results.placement import beside, has_file, replace_files, unpack
from eigenindex.results.registry import Run
from eigenindex.results.run_folder import RunFolder, share
from eigenindex.schemas.tables import TABLES

# An empty file that says that this has been done.
_MARK = "withheld"

_FIGURES = ("suspect_cell", "dominance")
_NOTICES = ("suspect_cells", "skew", "withheld")
# The mean of fewer rows than this is as good as a row's value.
_FEWEST = 3
_QUOTING = ("invalid.value", "invalid.text")


def reveals_inputs(connection: Connection, path: Path, run: Run) -> bool:
    """Whether a stored run is yet to be withheld. One whose folder is missing is not."""
    if not run.folder:
        return not has_file(connection, run, _MARK)
    return (path.parent / run.folder).is_dir() and not (path.parent / run.folder / _MARK).exists()


def withhold_stored(edit: Edit, run: Run, scratch: Path) -> None:
    """Replace the files of a stored run."""
    if run.folder:
        (folder := RunFolder(scratch / f"withheld-{run.run_id}")).path.mkdir()
        for file in filterfalse(_is_withheld, beside(edit.path, run).path.iterdir()):
            keep = share if "-" in file.name else shutil.copyfile  # a span's files stay as they are
            keep(file, folder.path / file.name)
    else:
        folder = unpack(edit.connection, run, scratch)
    withhold(folder)
    replace_files(edit, run, folder)


def withhold(folder: RunFolder) -> None:
    """Change a run's folder in place."""
    for own in folder.each().values():
        _withhold(own)
    (folder.path / _MARK).touch()


def _withhold(folder: RunFolder) -> None:
    for file in filter(_is_withheld, folder.files()):
        file.unlink()
    figures, notices = folder.read("diagnostics"), folder.read("notices")
    folder.write("diagnostics", figures.filter(~pl.col("statistic").is_in(_FIGURES)))
    if (telling := notices["kind"].is_in(_NOTICES)).any():
        (said := Findings()).warn("withheld")
        folder.write("notices", pl.concat([notices_table([said]), notices.filter(~telling)]))
    if folder.has("wordings"):
        notes = figures.filter(pl.col("statistic").is_in(_FIGURES))["note"].drop_nulls()
        gone = [*notes, *notices.filter(telling)["message"]]
        folder.write("wordings", folder.read("wordings").filter(~pl.col("text").is_in(gone)))
    _without_values(folder)
    if folder.has("clusters"):
        mean = pl.when(pl.col("rows") >= _FEWEST).then("mean")
        folder.write("clusters", folder.read("clusters").with_columns(mean=mean))
    if folder.has("indicators"):
        ends = {name: pl.lit(None, pl.Float64) for name in ("min", "max")}
        folder.write("indicators", folder.read("indicators").with_columns(**ends))
    if folder.has("profile"):
        figure = pl.exclude("period", "indicator", "count")
        masked = pl.when(pl.col("count") >= _FEWEST).then(figure).otherwise(float("nan"))
        folder.write("profile", folder.read("profile").with_columns(masked))
    fitted = folder.model()
    models = {
        k: replace(m, findings=without_rows(m.findings), extremes=None)
        for k, m in fitted.models.items()
    }
    folder.save_model(replace(fitted, models=models))


def _without_values(folder: RunFolder) -> None:
    """The reason why a row was set aside may quote its value."""
    texts = folder.read("wordings")["message"] if folder.has("wordings") else ()
    quoting = (one for one in map(from_json, texts) if one and one.code in _QUOTING)
    if not (
        plain := {
            str(one): msg("invalid.withheld", name=one.facts["name"], fault=one.facts["fault"])
            for one in quoting
        }
    ):
        return
    rows, words = (
        folder.read("excluded"),
        folder.read("wordings").filter(~pl.col("text").is_in(plain)),
    )
    folder.remove("excluded")
    folder.write("excluded", rows.with_columns(pl.col("reason").replace(plain)))
    folder.write("wordings", pl.concat([words, wordings_table(plain.values())]))


def _is_withheld(file: Path) -> bool:
    table = TABLES.get(file.name.partition(".")[0])
    return table is not None and table.reveals_inputs


def without_rows(found: Findings) -> Findings:
    """A model that a later run takes over still says that something was withheld."""
    kept = Findings(
        [one for one in found.figures if one.statistic not in _FIGURES],
        [one for one in found.notices if one.kind not in _NOTICES],
    )
    if len(kept.notices) < len(found.notices):
        kept.warn("withheld")
    return kept
