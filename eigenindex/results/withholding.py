"""`keep_inputs: false`: taking out of a run whatever gives away a row's values."""

import re
import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import filterfalse
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from eigenindex.database.connections import Connection
from eigenindex.messages.message import from_json, msg
from eigenindex.model.description.findings import Findings
from eigenindex.model.description.tables import notices_table, wordings_table
from eigenindex.model.index import FittedIndex, Model
from eigenindex.pca_ops.statistics.stability import round_edges
from eigenindex.results.run_folder import RunFolder, share
from eigenindex.results.store.editing import Edit
from eigenindex.results.store.placement import beside, has_file, replace_files, unpack
from eigenindex.results.store.registry import Run
from eigenindex.schemas.definition.sections import KEEP_ROWS
from eigenindex.schemas.tables import TABLES

# Empty files that say what has been done. Runs marked only "withheld" had less taken out.
_VALUES_MARK = "withheld_values"
_COMPONENTS_MARK = "withheld_components"

_FIGURES = ("suspect_cell", "dominance", "auto_floor", "auto_cap", "auto_log")
_NOTICES = ("suspect_cells", "skew", "zero_scores", "beyond_scale", "withheld")
# The mean of fewer rows than this is as good as a row's value.
_FEWEST = 3
_QUOTING = ("invalid.value", "invalid.text")


def reveals_inputs(
    connection: Connection, path: Path, run: Run, shows_components: bool = False
) -> bool:
    """Whether a stored run is yet to be withheld. One whose folder is missing is not."""
    mark = _VALUES_MARK if shows_components else _COMPONENTS_MARK
    if not run.folder:
        return not has_file(connection, run, mark)
    return (path.parent / run.folder).is_dir() and not (path.parent / run.folder / mark).exists()


def withhold_stored(edit: Edit, run: Run, scratch: Path, shows_components: bool = False) -> None:
    """Replace the files of a stored run."""
    if run.folder:
        (folder := RunFolder(scratch / f"withheld-{run.run_id}")).path.mkdir()
        for file in filterfalse(_is_withheld, beside(edit.path, run).path.iterdir()):
            if file.name not in (_VALUES_MARK, _COMPONENTS_MARK):
                # A span's files are replaced if they change, and never rewritten.
                keep = share if "-" in file.name else shutil.copyfile
                keep(file, folder.path / file.name)
    else:
        folder = unpack(edit.connection, run, scratch)
    if not shows_components:
        _drop_components(folder)
    withhold(folder)
    replace_files(edit, run, folder)


def withhold(folder: RunFolder) -> None:
    """Change a run's folder in place. A new run's scores have only the components they may have."""
    has_components = "t2" in folder.columns("scores")
    for segment in folder.each().values():
        _withhold(segment, has_components)
    (folder.path / _VALUES_MARK).touch()
    if not has_components:
        (folder.path / _COMPONENTS_MARK).touch()


def components_in_private(fitted: FittedIndex) -> int:
    """How many columns of component scores tell no more than the score does."""
    return int(all(model.score_is_first_component for model in fitted.models.values()))


def has_lone_indicator(fitted: FittedIndex) -> bool:
    """Whether a pillar has just one indicator that counts, whose value its score then gives."""
    for model in fitted.models.values():
        tree = model.solution.tree
        for pillar in tree.pillars if tree else ():
            counted = np.array(pillar.columns)[pillar.shares > 0] if pillar.level == 1 else ()
            if len({model.preparation.origin[column] for column in counted}) == 1:
                return True
    return False


def _drop_components(folder: RunFolder) -> None:
    """Leave an earlier run with the columns that a new one would have."""
    for segment in folder.each().values():
        allowed = [f"pc{n + 1}" for n in range(components_in_private(segment.model()))]
        gone = [
            name
            for name in segment.columns("scores")
            if re.fullmatch(r"pc\d+|t2|residual", name) and name not in allowed
        ]
        if gone:
            _rewrite(segment, "scores", partial(pa.Table.drop_columns, columns=gone))
            _rewrite(segment, "unusual", lambda rows: rows[:0])


def _rewrite(folder: RunFolder, part: str, change: Callable[[pa.Table], pa.Table]) -> None:
    """Replace each file of a part, a row group at a time, since it may not fit in memory."""
    draft = folder.path / "draft"
    for file in folder.files(part):
        with pq.ParquetFile(file) as old:
            schema = change(old.schema_arrow.empty_table()).schema
            with pq.ParquetWriter(draft, schema) as new:
                for group in range(old.num_row_groups):
                    new.write_table(change(old.read_row_group(group)))
        file.unlink()
        draft.rename(file)


def _without_scores(rows: pa.Table) -> pa.Table:
    place = rows.schema.get_field_index("score")
    return rows.set_column(place, "score", pa.nulls(len(rows), pa.float64()))


def _withhold(folder: RunFolder, has_components: bool) -> None:
    for file in filter(_is_withheld, folder.files()):
        file.unlink()
    fitted = folder.model()
    said = _drop_parts(folder, fitted, has_components)
    figures = folder.read("diagnostics")
    notices = folder.read("notices")
    hidden = pl.col("statistic").is_in(_FIGURES if has_components else (*_FIGURES, "unusual_rows"))
    folder.write("diagnostics", figures.filter(~hidden))
    telling = notices["kind"].is_in(_NOTICES)
    if telling.any():
        said.warn("withheld")
    kept = notices.filter(~telling)
    added = notices_table([said]).join(kept, "kind", "anti", maintain_order="left")
    is_warning = pl.col("level") == "warning"
    folder.write("notices", pl.concat([added.filter(is_warning), kept, added.filter(~is_warning)]))
    if folder.has("wordings"):
        notes = figures.filter(hidden)["note"].drop_nulls()
        gone = [*notes, *notices.filter(telling)["message"]]
        folder.write("wordings", folder.read("wordings").filter(~pl.col("text").is_in(gone)))
    _without_values(folder)
    _mask_figures(folder)
    models = {key: _private_model(model, has_components) for key, model in fitted.models.items()}
    folder.save_model(replace(fitted, models=models))


def _drop_parts(folder: RunFolder, fitted: FittedIndex, has_components: bool) -> Findings:
    """Take out what would give values away under this model, and say so."""
    said = Findings()
    # Each method's score is another equation in the row's values, and a few would solve for them.
    _rewrite(folder, "method_ranks", _without_scores)
    if folder.has("scorer") and any(m.preparation.by_rank for m in fitted.models.values()):
        folder.remove("scorer")
        said.skip("scorer", msg("skip.scale_withheld"))
    if folder.has("pillar_names") and has_lone_indicator(fitted):
        folder.remove("pillar_lists")
        said.skip("pillar_scores", msg("skip.lone_indicator"))
    if not has_components and folder.rows("scores"):
        said.skip("component_scores", msg("skip.components_withheld"))
    return said


def _mask_figures(folder: RunFolder) -> None:
    """Leave only figures that describe several rows together."""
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


def _private_model(model: Model, has_components: bool) -> Model:
    """A model without the rows that it has kept, whole or column by column."""
    model = replace(
        model,
        preparation=model.preparation.without_rank_scales(),
        findings=without_rows(model.findings),
        extremes=None,
    )
    if model.baseline:
        bins = tuple(replace(b, edges=round_edges(b.edges)) for b in model.baseline.indicators)
        model = replace(model, baseline=replace(model.baseline, indicators=bins))
    clustering = model.clustering
    if clustering and clustering.method in KEEP_ROWS and not has_components:
        model = replace(model, clustering=replace(clustering, anchors=clustering.anchors[:0]))
    # These rows are the values themselves. Only a run from before `keep_inputs: false` has them.
    if clustering and clustering.method == "sparse_subspace":
        model = replace(model, clustering=replace(clustering, anchors=clustering.anchors[:0]))
    return model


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
