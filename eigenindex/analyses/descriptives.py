"""The view `_indicators`: what is declared of each indicator, and the figures of its values."""

import numpy as np
import polars as pl

from eigenindex.analyses.analysis import Analysis, Output, RankedSegment
from eigenindex.model.batch import Layout
from eigenindex.model.description.findings import Findings
from eigenindex.pca_ops.arrays import Vector
from eigenindex.pca_ops.statistics.outliers import skewness
from eigenindex.schemas.definition.settings import Settings
from eigenindex.schemas.tables import TABLES
from eigenindex.validation.totals import ColumnTotals

# The JRC's audits ask that an indicator has values for at least this share of the rows.
LOW_COVERAGE = 0.65
_MOST_NAMED = 20


def _describe(ranking: RankedSegment) -> Output:
    """Write a row for each indicator, and warn of those that have too few values."""
    names = ranking.layout.indicators
    figures = _figures(ranking.totals, ranking.layout)
    table = _declarations(ranking.definition, names).with_columns(**figures).fill_nan(None)

    coverage = figures["coverage"]
    thin = [
        (names[column], coverage[column])
        for column in np.argsort(coverage)
        if coverage[column] < LOW_COVERAGE
    ]
    findings = Findings()
    if thin:
        findings.warn("low_coverage", cases=thin[:_MOST_NAMED], total=len(thin))
    table = table.select(list(TABLES["indicators"].columns))
    return Output(frames={"indicators": table}, findings=[findings])


def _declarations(settings: Settings, names: tuple[str, ...]) -> pl.DataFrame:
    """The columns that come from the definition."""
    pillar_of = {
        name: pillar.name or None
        for pillar in settings.structure.walk()
        for name in pillar.indicators
    }
    indicators = [settings.indicators[name] for name in names]
    texts = {
        "indicator": names,
        "label": [indicator.label for indicator in indicators],
        "unit": [indicator.unit for indicator in indicators],
        "per": [indicator.per for indicator in indicators],
        "transform": [indicator.transform for indicator in indicators],
        "pillar": [pillar_of.get(name) for name in names],
        "direction": [indicator.role for indicator in indicators],
    }
    lows, highs = np.array([indicator.target or (np.nan, np.nan) for indicator in indicators]).T
    table = pl.DataFrame(texts, dict.fromkeys(texts, pl.String))
    return table.with_columns(target_low=lows, target_high=highs)


def _figures(totals: ColumnTotals, layout: Layout) -> dict[str, Vector]:
    """The columns that come from the observed values of all rows. A category has only coverage."""
    width = len(layout.indicators)
    # Validation sums up the rankable rows by period, and all other rows together. Merged, they are
    # a single group, which is column 0 of each array.
    spread = totals.spread.pooled().merge(totals.others)
    count = spread.count[:, 0]
    sd = spread.sd()[:, 0]
    skew = skewness(count, spread.squares[:, 0], spread.cubes[:, 0])
    figures = {
        "mean": spread.mean[:, 0],
        "sd": sd,
        "min": totals.low[:width],
        "max": totals.high[:width],
        "skewness": np.where(sd > 0, skew, np.nan),
    }
    is_measured = (count > 0) & ~np.isin(layout.indicators, list(layout.levels))
    figures = {name: np.where(is_measured, values, np.nan) for name, values in figures.items()}
    return figures | {"coverage": count / totals.rows.sum()}


INDICATORS = Analysis(name="indicators", run=_describe, tables=("indicators",))
