"""Drift: how far each period's values and scores lie from those that the model was fitted on.

A new model keeps the deciles of its fitted rows, as its *baseline*. Every run then counts each
period's rows in those bins while it scores them, and gives the population stability index (PSI).
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from eigenindex.analyses.analysis import (
    Analysis,
    ModelAddition,
    Observer,
    Output,
    RankedSegment,
    ScoredRows,
    left_out,
)
from eigenindex.analyses.changes.inputs import KEEP_INPUTS_CELLS
from eigenindex.analyses.monitoring.latest import latest_rows
from eigenindex.learning.preparer import Preparer
from eigenindex.learning.whole_columns import whole_columns
from eigenindex.messages import msg
from eigenindex.model.batch import PERIOD, Layout
from eigenindex.model.description.findings import Findings, skipping
from eigenindex.model.description.tables import table_of
from eigenindex.model.index import WHOLE, FittedIndex, Model
from eigenindex.model.preparation.steps import Preparation
from eigenindex.pca_ops.arrays import Vector
from eigenindex.pca_ops.statistics.ranks import rows_by_group
from eigenindex.pca_ops.statistics.stability import Baseline, Bins, binned
from eigenindex.results.periods import PERIOD_LABEL, ranked_rows_by_period, rows_in
from eigenindex.results.tables import RunTables
from eigenindex.schemas.definition import Definition
from eigenindex.sources.scan.passes import Accumulator

# Deciles need each whole column in turn, which is too slow for a wider table than this.
MOST_INDICATORS = 500
# By the convention of credit scoring, a population has shifted if its PSI is above this.
HIGH_PSI = 0.25
# Among fewer rows than this, chance alone gives such an index.
FEWEST_FOR_PSI = 300
_MOST_NAMED = 20


class _Tally(NamedTuple):
    """Some rows of one period, counted into the bins of the baseline.

    Attributes:
        counts: The counts by bin of one indicator after another, each ending with its gaps.
        sums: The sum of each indicator's observed values.
    """

    counts: Vector
    sums: Vector

    def merge(self, other: "_Tally") -> "_Tally":
        """Give the tally of both sets of rows."""
        return _Tally(counts=self.counts + other.counts, sums=self.sums + other.sums)


def _deciles(preparer: Preparer) -> Accumulator | None:
    """Learn the `Bins` of each indicator's observed values, if this model is to keep them."""
    definition = preparer.settings
    assert isinstance(definition, Definition)
    layout = preparer.selection.layout
    if definition.fit == "per_period" or len(layout.indicators) > MOST_INDICATORS:
        return None
    # Unless a model is frozen or has base periods, every run would have to find its deciles again.
    # That is too slow for a large table.
    cells = preparer.passes.source.rows * len(layout.indicators)
    if cells > KEEP_INPUTS_CELLS and not definition.stands_still:
        return None

    def learn(name: str, values: Vector, *_: object) -> Bins:
        categories = len(layout.levels.get(name, ()))
        return Bins.of(values, categories, rounded=definition.keep_inputs is False)

    unprepared = {WHOLE: Preparation(layout.indicators, missing="exclude")}
    split = preparer.split(preparer.declared, lambda _, rows: rows.observed)
    return whole_columns(
        split, unprepared, layout.indicators, learn, option=None, scratch=preparer.scratch
    )


def _with_baseline(model: Model, learned: Mapping[Any, Bins], layout: Layout) -> Model:
    """A model that keeps the bins of its indicators, with only the categories that it has."""
    indicators = []
    for name in model.preparation.sources:
        bins = learned.get((WHOLE, name))
        if bins is None:  # the indicator has no observed value, so there can be no baseline
            return model
        # The last count is that of the gaps.
        counts = bins.counts[:-1]
        categories = model.preparation.levels.get(name)
        if categories:
            counts = counts[[layout.levels[name].index(category) for category in categories]]
        gaps = model.rows - counts.sum()
        # There is one edge fewer than bins, also after categories have been dropped.
        edges = bins.edges[: len(counts) - 1]
        indicators.append(replace(bins, edges=edges, counts=np.append(counts, gaps)))
    return replace(model, baseline=Baseline(tuple(indicators)))


def _add_score_bins(ranking: RankedSegment) -> Output:
    """Complete a new model's baseline with the deciles of its fitted rows' scores."""
    model = ranking.fitted.models.get(WHOLE)
    if not (model and model.baseline) or model.baseline.score:
        return Output()
    scores = ranking.tables.scan("scores")
    if ranking.selection.base:
        base = [ranking.layout.periods[place] for place in ranking.selection.base]
        scores = rows_in(ranking.tables, "scores", base)
    bins = Bins.of(scores.select("score").collect().to_series().to_numpy())
    model = replace(model, baseline=replace(model.baseline, score=bins))
    return Output(fitted=replace(ranking.fitted, models={WHOLE: model}))


def _baseline(fitted: FittedIndex, earlier: FittedIndex | None, layout: Layout) -> Baseline | None:
    """What to measure drift from, if the model has kept anything.

    A table without periods that is fitted anew cannot drift from itself, so it is measured against
    the model before, as long as that had the same indicators and settings.
    """
    model = fitted.models.get(WHOLE)
    if not (model and model.baseline):
        return None
    if layout.periods or earlier is None or earlier.per_period:
        return model.baseline
    before = earlier.models[WHOLE]
    is_alike = (
        earlier.recipe == fitted.recipe
        and earlier.sources == fitted.sources
        and before.preparation.levels == model.preparation.levels
    )
    if is_alike and before.baseline:
        return before.baseline
    return model.baseline


def _observer(fitted: FittedIndex, earlier: FittedIndex | None, layout: Layout) -> Observer | None:
    baseline = _baseline(fitted, earlier, layout)
    if baseline is None:
        return None
    return Observer(update=partial(_tally, baseline), merge=_Tally.merge, reads_values=True)


def _tally(baseline: Baseline, scored: ScoredRows) -> Iterator[tuple[int, _Tally]]:
    """Tally a batch's rows, and yield the position of each period with its tally."""
    rows = scored.rows
    periods = [(0, np.arange(len(rows)))] if rows.period is None else rows_by_group(rows.period)
    places, rows_of_periods = zip(*periods, strict=True)
    # The rows are put in the order of their periods, and `starts` says where each period begins.
    values = rows.observed
    if len(periods) > 1:
        values = values.take(np.concatenate(rows_of_periods), axis=1)
    starts = np.cumsum([0, *map(len, rows_of_periods[:-1])]).tolist()

    sums = np.add.reduceat(values, starts, axis=1)
    # Only the columns with gaps pay for leaving those out.
    has_gaps = np.isnan(sums).any(axis=1)
    without_gaps = np.where(np.isnan(values[has_gaps]), 0, values[has_gaps])
    sums[has_gaps] = np.add.reduceat(without_gaps, starts, axis=1)

    counts_by_indicator = [
        binned(column, bins.edges, starts)
        for column, bins in zip(values, baseline.indicators, strict=True)
    ]
    counts = np.hstack(counts_by_indicator)
    for position, place in enumerate(places):
        yield place, _Tally(counts=counts[position], sums=sums[:, position])


def _measure(ranking: RankedSegment) -> Output:
    """Write a row for the score and for each indicator, in every period that was scored."""
    definition = ranking.definition
    layout = ranking.layout
    earlier = ranking.previous.fitted if ranking.previous else None
    baseline = _baseline(ranking.fitted, earlier, layout)
    if baseline is None:
        if definition.stands_still or (layout.periods and definition.fit == "pooled"):
            why = msg("skip.drift", cells=KEEP_INPUTS_CELLS, indicators=MOST_INDICATORS)
            return left_out(skipping("drift", why))
        return left_out()
    if not ranking.observed:
        return Output()

    labels = layout.periods or [WHOLE]
    tallies = {labels[place]: ranking.observed[place] for place in sorted(ranking.observed)}
    scores = _scores_by_period(ranking.tables.within(tallies), layout)
    rows = []
    for period, tally in tallies.items():
        rows += _period_rows(baseline, layout, tally, scores[period].to_numpy())
    table = table_of("drift", rows)
    if layout.periods:
        periods = np.repeat(list(tallies), 1 + len(layout.indicators))
        table = table.insert_column(0, pl.Series(PERIOD, periods, pl.String))
    return Output(frames={"drift": table})


def _scores_by_period(tables: RunTables, layout: Layout) -> dict[str, pl.Series]:
    label = PERIOD_LABEL if layout.periods else pl.repeat(WHOLE, pl.len())
    grouped = tables.scan("scores").group_by(label.alias(PERIOD)).agg("score").collect()
    return dict(zip(grouped[PERIOD], grouped["score"], strict=True))


def _period_rows(
    baseline: Baseline, layout: Layout, tally: _Tally, scores: Vector
) -> list[tuple[object, ...]]:
    """Give one period's rows of `drift`: that of the score, and then those of the indicators."""
    assert baseline.score
    (score_counts,) = binned(scores, baseline.score.edges)
    rows = [_row(name=None, bins=baseline.score, counts=score_counts, value_sum=scores.sum())]
    ends = np.cumsum([len(bins.counts) for bins in baseline.indicators])
    counts_by_indicator = np.split(tally.counts, ends[:-1])
    for name, bins, counts, value_sum in zip(
        layout.indicators, baseline.indicators, counts_by_indicator, tally.sums, strict=True
    ):
        rows.append(_row(name, bins, counts, value_sum))
    return rows


def _row(name: str | None, bins: Bins, counts: Any, value_sum: float) -> tuple[object, ...]:
    """Give a column's name, its PSI, and how many fitted standard deviations its mean has moved.

    Args:
        name: The indicator, or None for the score.
        bins: Its distribution in the fitted rows.
        counts: The period's rows in each of those bins, and last the number of its gaps.
        value_sum: The sum of the period's values.
    """
    value_count = counts[:-1].sum()
    mean_shift = None
    if value_count and bins.sd:
        mean_shift = (value_sum / value_count - bins.mean) / bins.sd
    return name, bins.psi(counts), mean_shift


def _warn_of_drift(ranking: RankedSegment) -> list[Findings]:
    """Warn if the latest period has shifted from a model that does not follow the data."""
    if not (ranking.definition.stands_still and ranking.tables.has("drift")):
        return []
    ranked = ranked_rows_by_period(ranking.tables)
    period, rows = latest_rows(ranking.tables, "drift", list(ranked))
    shifted = rows.filter(pl.col("psi") > HIGH_PSI).sort("psi", descending=True)
    findings = Findings(period=period)
    if len(shifted) and ranked.get(period, 0) >= FEWEST_FOR_PSI:
        cases = shifted["indicator", "psi"].head(_MOST_NAMED).rows()
        findings.warn("drift", cases=cases, total=len(shifted))
    return [findings]


BASELINE = Analysis(
    name="baseline",
    run=_add_score_bins,
    model_addition=ModelAddition(accumulator=_deciles, add=_with_baseline),
)
DRIFT = Analysis(
    name="drift",
    run=_measure,
    tables=("drift",),
    stage="monitor",
    review=_warn_of_drift,
    observer=_observer,
)
