"""Each indicator's own figures, and how many of its values there are."""

import numpy as np
import polars as pl

from eigenindex.model.batch import Layout
from eigenindex.model.description.findings import Findings
from eigenindex.pca_ops.statistics.outliers import skewness
from eigenindex.results.run_folder import RunFolder
from eigenindex.schemas.definition.settings import Settings
from eigenindex.schemas.tables import TABLES
from eigenindex.validation.totals import ColumnTotals

LOW_COVERAGE = 0.65
_MOST_NAMED = 20


def write_indicators(
    settings: Settings, layout: Layout, totals: ColumnTotals, folder: RunFolder
) -> Findings:
    """Write the part `indicators`, and name those with few values."""
    names, spread = layout.indicators, totals.spread.pooled().merge(totals.others)
    count, mean, squares, cubes = spread.as_array()[:, :, 0]
    figures = {"mean": mean, "sd": spread.sd()[:, 0]}
    figures |= {"min": totals.low[: len(names)], "max": totals.high[: len(names)]}
    figures["skewness"] = np.where(figures["sd"] > 0, skewness(count, squares, cubes), np.nan)
    measured = (count > 0) & ~np.isin(names, list(layout.levels))
    declared = [settings.indicators[name] for name in names]
    pillars = {n: one.name or None for one in settings.structure.walk() for n in one.indicators}
    keys = ("label", "unit", "per", "transform")
    texts = {key: [getattr(one, key) for one in declared] for key in keys}
    texts |= {"pillar": list(map(pillars.get, names)), "direction": [one.role for one in declared]}
    coverage = count / totals.rows.sum()
    table = pl.DataFrame(
        {"indicator": names} | texts, dict.fromkeys(["indicator", *texts], pl.String)
    )
    figures = {key: np.where(measured, values, np.nan) for key, values in figures.items()}
    targets = np.array([indicator.target or (np.nan, np.nan) for indicator in declared])
    figures |= {"target_low": targets[:, 0], "target_high": targets[:, 1]}
    table = table.with_columns(coverage=coverage, **figures).fill_nan(None)
    folder.write("indicators", table.select(list(TABLES["indicators"].columns)))
    found = Findings()
    if thin := [
        (names[j], coverage[j]) for j in np.argsort(coverage) if coverage[j] < LOW_COVERAGE
    ]:
        found.warn("low_coverage", cases=thin[:_MOST_NAMED], total=len(thin))
    return found
