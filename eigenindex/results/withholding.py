"""`keep_inputs: false`: taking out of a run whatever gives away a row's values."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from eigenindex.model.findings import Findings, Notice
from eigenindex.model.tables import notices_table
from eigenindex.results.run_folder import RunFolder

# An empty file that says that this has been done.
MARK = "withheld"

_PARTS = ("inputs", "dummies", "steps", "sources", "changes", "sample")
_FIGURES = ("suspect_cell", "dominance")
_NOTICES = ("suspect_cells", "skew")
# The mean of fewer rows than this is as good as a row's value.
_FEWEST = 3
_NOTICE = Notice(
    "warning",
    "withheld",
    "Some values look suspect or extreme. Under `keep_inputs: false` they are not stored; "
    "`eigenindex check` shows them.",
)


def is_withheld(file: Path) -> bool:
    """Whether a file of a run is one that `withhold` deletes."""
    return file.name.partition(".")[0] in _PARTS


def withhold(folder: RunFolder) -> None:
    """Change a run's folder in place."""
    for file in filter(is_withheld, folder.files()):
        file.unlink()
    figures, notices = folder.read("diagnostics"), folder.read("notices")
    folder.write("diagnostics", figures.filter(~pl.col("statistic").is_in(_FIGURES)))
    if (telling := notices["kind"].is_in(_NOTICES)).any():
        folder.write(
            "notices", pl.concat([notices_table([(None, _NOTICE)]), notices.filter(~telling)])
        )
    if folder.has("clusters"):
        mean = pl.when(pl.col("rows") >= _FEWEST).then("mean")
        folder.write("clusters", folder.read("clusters").with_columns(mean=mean))
    if folder.has("profile"):
        figure = pl.exclude("period", "indicator", "count")
        masked = pl.when(pl.col("count") >= _FEWEST).then(figure).otherwise(float("nan"))
        folder.write("profile", folder.read("profile").with_columns(masked))
    fitted = folder.model()
    models = {k: replace(m, findings=_without(m.findings)) for k, m in fitted.models.items()}
    folder.save_model(replace(fitted, models=models))
    (folder.path / MARK).touch()


def _without(found: Findings) -> Findings:
    return Findings(
        [one for one in found.figures if one.statistic not in _FIGURES],
        [one for one in found.notices if one.kind not in _NOTICES],
    )
