"""The results by group: grades, clusters, peers and roll-ups."""

import numpy as np
import polars as pl

from eigenindex.analyses import grouping
from eigenindex.messages import counted, quoted
from eigenindex.model.batch import PERIOD
from eigenindex.model.findings import Findings
from eigenindex.model.fitted import FittedIndex
from eigenindex.results.run_folder import RunFolder
from eigenindex.schemas.definition import Definition
from eigenindex.sources.source import Source
from eigenindex.tasks.score import Scored


def write_groups(
    source: Source,
    definition: Definition,
    fitted: FittedIndex,
    scored: Scored,
    folder: RunFolder,
    found: Findings,
) -> None:
    """Write what the definition asks for."""
    if definition.grades:
        grouping.write_grades(source, folder, definition.grades)
    if definition.peer_group:
        grouping.add_peer_ranks(source, folder, definition.peer_group)
    if definition.rollup and (stray := grouping.write_rollup(source, folder, definition.rollup)):
        found.warn(
            "rollup_without_unit",
            f"The roll-up leaves out {counted(stray, 'ranked row')} with no "
            f"{quoted(definition.rollup.by)}.",
            rows=stray,
        )
    if scored.clusters:
        folder.write("clusters", _profiles(fitted, scored))


def _profiles(fitted: FittedIndex, scored: Scored) -> pl.DataFrame:
    """A row for each cluster and indicator. The spreads' first column is the score."""
    rows = []
    for key, model in fitted.models.items():
        if (spread := scored.clusters.get(key)) is None or model.clustering is None:
            continue
        means = np.where(spread.count > 0, spread.mean, np.nan)
        dimensions = dict(enumerate(model.clustering.dimensions, 1))
        for label in np.flatnonzero(spread.count[0]).tolist():
            size, score = int(spread.count[0, label]), means[0, label]
            rows += [
                (key, label or None, size, score, dimensions.get(label), name, mean)
                for name, mean in zip(model.names, means[1:, label], strict=True)
            ]
    schema = {PERIOD: pl.String, "cluster": pl.Int64, "rows": pl.Int64, "mean_score": pl.Float64}
    schema |= {"dimension": pl.Int64, "indicator": pl.String, "mean": pl.Float64}
    table = pl.DataFrame(rows, schema, orient="row").fill_nan(None)
    return table if fitted.per_period else table.drop(PERIOD)
