"""Drift: how far each period's values and scores lie from those that the model was fitted on."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from eigenindex.analyses.changes.row_changes import KEEP_INPUTS_CELLS
from eigenindex.learning.caps_and_fills import Preparer
from eigenindex.learning.whole_columns import whole_columns
from eigenindex.model.batch import PERIOD, Batch, Layout
from eigenindex.model.description.tables import table_of
from eigenindex.model.index import WHOLE, FittedIndex, Model
from eigenindex.model.preparation.selection import Selection
from eigenindex.model.preparation.steps import Preparation
from eigenindex.pca_ops.arrays import Vector
from eigenindex.pca_ops.statistics.ranks import members
from eigenindex.pca_ops.statistics.stability import Baseline, Bins, binned
from eigenindex.results.run_folder import RunFolder
from eigenindex.results.store.results import StoredRun
from eigenindex.schemas.definition import Definition
from eigenindex.sources.scan.passes import Accumulator
from eigenindex.sources.source import Source

MOST_INDICATORS = 500
# By the place of a period: each indicator's counts by bin and then its sum, one after another.
Tallied = dict[int, Vector]


def is_watched(definition: Definition, source: Source) -> bool:
    """Whether a fit keeps its deciles. One that moves with the data does so only while small."""
    width = len(source.layout.indicators)
    small = source.rows * width <= KEEP_INPUTS_CELLS
    return (
        definition.fit != "per_period"
        and width <= MOST_INDICATORS
        and (small or definition.stands_still)
    )


def baselines(preparer: Preparer) -> Accumulator:
    """The `Bins` of each indicator's observed values, in the first pass."""
    layout = preparer.selection.layout
    plain = {WHOLE: Preparation(layout.indicators, "exclude")}
    private = isinstance(preparer.settings, Definition) and preparer.settings.keep_inputs is False

    def learn(name: str, x: Vector, *_: object) -> Bins:
        return Bins.of(x, len(layout.levels.get(name, ())), rounded=private)

    split = preparer.split(preparer.declared, lambda _, rows: rows.observed)
    return whole_columns(split, plain, layout.indicators, learn, None, preparer.scratch)


def with_baseline(model: Model, learned: dict[Any, Bins], layout: Layout) -> Model:
    """A model that keeps the bins of its indicators, with only the categories that it has."""
    each = []
    for name in model.preparation.sources:
        if not (own := learned.get((WHOLE, name))):
            return model
        counts = own.counts[:-1]
        if levels := model.preparation.levels.get(name):
            counts = counts[[layout.levels[name].index(level) for level in levels]]
        gaps = model.rows - counts.sum()
        each.append(
            replace(own, edges=own.edges[: len(counts) - 1], counts=np.append(counts, gaps))
        )
    return replace(model, baseline=Baseline(tuple(each)))


def with_scores(fitted: FittedIndex, selection: Selection, folder: RunFolder) -> FittedIndex:
    """A model that has just been fitted, with the bins of its scores too."""
    model = fitted.models.get(WHOLE)
    if not (model and model.baseline) or model.baseline.score:
        return fitted
    scores = folder.scan("scores")
    if base := [selection.layout.periods[place] for place in selection.base or ()]:
        scores = (
            folder.within(base).scan("scores").filter(pl.col(PERIOD).cast(pl.String).is_in(base))
        )
    bins = Bins.of(scores.select("score").collect().to_series().to_numpy())
    return replace(
        fitted, models={WHOLE: replace(model, baseline=replace(model.baseline, score=bins))}
    )


def baseline_of(
    fitted: FittedIndex, previous: tuple[StoredRun, FittedIndex] | None, layout: Layout
) -> Baseline | None:
    """A table without periods that is fitted anew is measured against the model before."""
    earlier = previous[1] if previous else None
    own, before = (one.models.get(WHOLE) if one else None for one in (fitted, earlier))
    if not (own and own.baseline):
        return None
    alike = earlier and earlier.recipe == fitted.recipe and earlier.sources == fitted.sources
    if alike and before and before.preparation.levels == own.preparation.levels:
        return (not layout.periods and before.baseline) or own.baseline
    return own.baseline


def tally(baseline: Baseline, rows: Batch) -> Tallied:
    """Of some ranked rows."""
    each = [(0, np.arange(len(rows)))] if rows.period is None else members(rows.period)
    places, members_of = zip(*each, strict=True)
    x = rows.observed if len(each) == 1 else rows.observed.take(np.concatenate(members_of), axis=1)
    starts = np.cumsum([0, *map(len, members_of[:-1])]).tolist()
    sums = np.add.reduceat(x, starts, axis=1)
    gappy = np.isnan(sums).any(axis=1)
    sums[gappy] = np.add.reduceat(np.where(np.isnan(x[gappy]), 0, x[gappy]), starts, axis=1)
    columns = zip(x, baseline.indicators, sums, strict=True)
    figures = (one for v, own, s in columns for one in (binned(v, own.edges, starts), s))
    return dict(zip(places, np.column_stack(list(figures)), strict=True))


def summed(tallies: Iterable[Tallied]) -> Tallied:
    """Of all those rows."""
    found: Tallied = {}
    for place, counts in (pair for one in tallies for pair in one.items()):
        found[place] = found.get(place, 0) + counts
    return found


def drift_table(
    baseline: Baseline, tallied: Tallied, layout: Layout, folder: RunFolder
) -> pl.DataFrame:
    """A row for the score and each indicator in every tallied period."""
    every = [baseline.score, *baseline.indicators]
    ends = np.cumsum([len(one.counts) + 1 for one in baseline.indicators])[:-1]
    labels = {(layout.periods or [WHOLE])[place]: own for place, own in sorted(tallied.items())}
    label = pl.col(PERIOD).cast(pl.String) if layout.periods else pl.repeat(WHOLE, pl.len())
    scores = (
        folder.within(labels).scan("scores").group_by(label.alias(PERIOD)).agg("score").collect()
    )
    by_period, rows = dict(zip(*scores, strict=True)), []
    for period, counts in labels.items():
        x = by_period[period].to_numpy()
        assert baseline.score
        own = [np.append(binned(x, baseline.score.edges), x.sum()), *np.split(counts, ends)]
        rows += [
            _row(*figures) for figures in zip([None, *layout.indicators], every, own, strict=True)
        ]
    table = table_of("drift", rows)
    periods = pl.Series(PERIOD, np.repeat(list(labels), len(every)), pl.String)
    return table.insert_column(0, periods) if layout.periods else table


def _row(name: str | None, fitted: Any, figures: Vector) -> Sequence[object]:
    counts, total = figures[:-1], figures[-1]
    known = counts[:-1].sum()
    shift = (total / known - fitted.mean) / fitted.sd if known and fitted.sd else None
    return name, fitted.psi(counts), shift
