"""A whole table in memory, refitted many times: how much each rank depends on the weights."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
import pyarrow as pa

from eigenindex.messages import Message, msg
from eigenindex.model.batch import PERIOD, Batch
from eigenindex.model.findings import Findings, skipping
from eigenindex.model.fitted import FittedIndex, Model, by_model, rankable_rows
from eigenindex.model.fitting import recipe_of
from eigenindex.model.selection import Selection
from eigenindex.pca_ops.arrays import Integers, Matrix, Vector
from eigenindex.pca_ops.bootstrap import REPLICATES, moments_with, rank_interval, replicate_weights
from eigenindex.pca_ops.composite import Recipe
from eigenindex.pca_ops.moments import Moments
from eigenindex.pca_ops.ranks import ranks
from eigenindex.pca_ops.scoring import scores_of
from eigenindex.pca_ops.tree import with_counts
from eigenindex.results.run_folder import RunFolder
from eigenindex.schemas.definition.settings import Settings

MOST_ROWS = 20_000
MOST_INDICATORS = 100
MOST_MODELS = 30


@dataclass(frozen=True)
class Block:
    """The ranked rows of one model, in order of their keys."""

    model: Model
    recipe: Recipe
    centred: Matrix  # (p, n)
    weights: Vector  # in the fit; 0 for a row that is only scored
    entity: Integers
    period: Integers

    @cached_property
    def scores(self) -> Vector:
        """As they are published."""
        return scores_of(self.model.solution, self.centred)

    @cached_property
    def moments(self) -> Moments:
        """Of the fitted rows."""
        return moments_with(self.centred, self.weights)


@dataclass(frozen=True)
class RankedRows:
    """Every ranked row. All but `blocks` have them in the order of the blocks."""

    blocks: dict[str, Block]
    keys: pl.DataFrame
    entity: Integers
    period: Integers

    def each(self, values: Callable[[Block], Vector]) -> Vector:
        """A value for each row, from those of each block."""
        return np.concatenate([values(block) for block in self.blocks.values()])


def obstacle(settings: Settings, fitted: FittedIndex, rows: int) -> Message | None:
    """Why an index cannot be refitted many times, if it cannot."""
    width = max(len(model.names) for model in fitted.models.values())
    if rows > MOST_ROWS or width > MOST_INDICATORS or len(fitted.models) > MOST_MODELS:
        return msg(
            "skip.too_large_to_refit",
            rows=MOST_ROWS,
            indicators=MOST_INDICATORS,
            models=MOST_MODELS,
        )
    if not settings.weighting.from_moments:
        return msg("skip.not_from_moments", method=settings.method)
    return None


def numbered_keys(table: Sequence[Batch]) -> tuple[pl.DataFrame, Integers, Integers]:
    """The keys of some batches, and each row's place among their entities and periods."""
    keys = pl.DataFrame(pa.Table.from_batches([batch.keys for batch in table]))
    entity = keys.select(pl.struct(pl.exclude(PERIOD)).rank("dense").cast(int)).to_series()
    periods = [np.zeros(len(b), np.int64) if b.period is None else b.period for b in table]
    return keys, entity.to_numpy(), np.concatenate(periods)


def ranked_rows(
    table: Sequence[Batch], fitted: FittedIndex, selection: Selection, settings: Settings
) -> RankedRows:
    """Prepare the batches of a whole table."""
    layout, pieces = selection.layout, defaultdict(list)
    for key, rows in (p for b in table for p in by_model(b.copy(), layout, fitted.per_period)):
        model = fitted.models.get(key)
        if model and len(rows := rankable_rows(rows, model.preparation, layout)):
            pieces[key].append(rows)
    models = {key: model for key, model in fitted.models.items() if key in pieces}
    keys, entity, period = numbered_keys([rows for key in models for rows in pieces[key]])
    blocks, places, start = {}, [], 0
    for key, model in models.items():
        centred = np.hstack([model.centred(rows.raw) for rows in pieces[key]])
        weights = np.concatenate([selection.fit_weights(rows) for rows in pieces[key]])
        own = start + np.arange(len(weights))
        order = np.lexsort((period[own], entity[own]))
        recipe = replace(recipe_of(settings, model.preparation), rough=True)
        places.append(own := own[order])
        centred, start = centred.take(order, axis=1), start + len(own)
        blocks[key] = Block(model, recipe, centred, weights[order], entity[own], period[own])
    order = np.concatenate(places)
    return RankedRows(blocks, keys[order], entity[order], period[order])


def with_replicates(fitted: FittedIndex, ranked: RankedRows) -> FittedIndex:
    """Add each model's bootstrap weights, which a frozen model then keeps."""
    models = dict(fitted.models)
    for key, block in ranked.blocks.items():
        model, rows = block.model, np.flatnonzero(block.weights)
        recipe = with_counts(block.recipe, model.solution.kept, model.tree)
        x = block.centred.take(rows, axis=1)
        replicates = replicate_weights(x, block.weights[rows], block.entity[rows], recipe)
        models[key] = replace(model, replicates=replicates)
    return replace(fitted, models=models)


def add_intervals(fitted: FittedIndex, ranked: RankedRows, folder: RunFolder) -> Findings:
    """Add `rank_low` and `rank_high` to the scores, or say why not."""
    bounds = []
    for key, block in ranked.blocks.items():
        replicates = fitted.models[key].replicates
        if replicates is None or len(replicates) < REPLICATES / 2:
            absent = msg("intervals.frozen_without")
            few = msg("intervals.too_few_differ")
            return skipping("rank_intervals", absent if replicates is None else few)
        rank = ranks(block.scores, block.period)
        bounds.append(rank_interval(replicates, block.centred, rank, block.period))
    low, high = np.concatenate(bounds, axis=1)
    scores = folder.read("scores")
    after = scores.columns.index("percentile") + 1
    columns = [*scores.columns[:after], "rank_low", "rank_high", *scores.columns[after:]]
    intervals = ranked.keys.with_columns(rank_low=low, rank_high=high)
    scores = scores.join(intervals, ranked.keys.columns, "left", maintain_order="left")
    for file in folder.files("scores"):
        file.unlink()
    folder.write("scores", scores[columns])
    found, width = Findings(), float(np.median(high - low))
    found.figure("rank_interval_width", None, width, msg("intervals.width_note"))
    found.inform("rank_intervals", width=width)
    return found
