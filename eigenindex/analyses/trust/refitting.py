"""A whole table in memory, refitted many times: how much each rank depends on the weights."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
import pyarrow as pa

from eigenindex.analyses.analysis import Output
from eigenindex.messages import Message, msg
from eigenindex.model.batch import PERIOD, Batch
from eigenindex.model.description.findings import Findings, skipping
from eigenindex.model.fit import recipe_of
from eigenindex.model.index import FittedIndex, Model, by_model, rankable_rows
from eigenindex.model.preparation.selection import Selection
from eigenindex.pca_ops.arrays import Integers, Mask, Matrix, Vector
from eigenindex.pca_ops.composite.recipe import Recipe
from eigenindex.pca_ops.composite.scoring import scores_of
from eigenindex.pca_ops.composite.tree import with_counts
from eigenindex.pca_ops.statistics.bootstrap import (
    REPLICATES,
    Sample,
    rank_interval,
    replicate_weights,
)
from eigenindex.pca_ops.statistics.ranks import ranks
from eigenindex.schemas.definition.settings import Settings

MOST_ROWS = 20_000
MOST_INDICATORS = 100
MOST_MODELS = 30


@dataclass(frozen=True)
class Block:
    """The ranked rows of one model, in order of their keys."""

    model: Model
    recipe: Recipe
    raw: Matrix  # (sources, n)
    groups: pa.Array | None
    weights: Vector  # in the fit; 0 for a row that is only scored
    entity: Integers
    period: Integers
    latent: bool  # its correlations are polychoric

    @cached_property
    def centred(self) -> Matrix:
        """The (p, n) prepared values less their centers."""
        return self.model.centred(self.raw.copy(), self.groups)

    @cached_property
    def scores(self) -> Vector:
        """As they are published."""
        return scores_of(self.model.solution, self.centred)

    @cached_property
    def sample(self) -> Sample:
        """The prepared values, to be refitted. Polychoric correlations are kept as they are."""
        x = (
            self.centred + self.model.solution.center[:, None]
            if self.recipe.normalized
            else self.centred
        )
        entropy = any(method.needs_entropy for method in self.recipe.methods)
        return Sample(x, self.weights, entropy, self.model.correlation if self.latent else None)


@dataclass(frozen=True)
class RankedRows:
    """Every ranked row. All but `blocks` have them in the order of the blocks."""

    blocks: dict[str, Block]
    keys: pl.DataFrame
    entity: Integers
    period: Integers
    periods: tuple[str, ...]  # the name of each place in `period`; none without periods
    labels: list[str | None]

    @cached_property
    def has_rivals(self) -> Mask:
        """The rows that share their period with another. One that is alone always ranks first."""
        shared: Mask = np.bincount(self.period)[self.period] > 1
        return shared

    @property
    def first(self) -> Block:
        """One block, for what all have in common."""
        return next(iter(self.blocks.values()))

    def each(self, values: Callable[[Block], Vector]) -> Vector:
        """A value for each row, from those of each block."""
        return np.concatenate([values(block) for block in self.blocks.values()])


def hindrance(fitted: FittedIndex, rows: int) -> Message | None:
    """Why an index cannot be refitted many times, if it cannot."""
    width = max(len(model.names) for model in fitted.models.values())
    if rows > MOST_ROWS or width > MOST_INDICATORS or len(fitted.models) > MOST_MODELS:
        return msg(
            "skip.too_large_to_refit",
            rows=MOST_ROWS,
            indicators=MOST_INDICATORS,
            models=MOST_MODELS,
        )
    return None


def why_not_resampled(block: Block) -> Message | None:
    """Why other rows would tell nothing about a model's weights, if they would not."""
    if block.latent:
        return msg("skip.polychoric")
    if block.recipe.normalized and not any(method.estimated for method in block.recipe.methods):
        return msg("skip.not_estimated")
    if len(np.unique(block.entity[block.weights > 0])) == 1:
        return msg("skip.one_entity")
    return None


def _numbered_keys(table: Sequence[Batch]) -> tuple[pl.DataFrame, Integers, Integers]:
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
    keys, entity, period = _numbered_keys([rows for key in models for rows in pieces[key]])
    blocks, places, start = {}, [], 0
    for key, model in models.items():
        raw, texts = np.hstack([rows.raw for rows in pieces[key]]), [r.groups for r in pieces[key]]
        weights = np.concatenate([selection.fit_weights(rows) for rows in pieces[key]])
        own = start + np.arange(len(weights))
        order = np.lexsort((period[own], entity[own]))
        recipe = replace(recipe_of(settings, model.preparation), rough=True)
        places.append(own := own[order])
        groups, start = texts[0] and pa.concat_arrays(texts).take(order), start + len(own)
        rows_of = raw.take(order, axis=1), groups, weights[order], entity[own], period[own]
        blocks[key] = Block(model, recipe, *rows_of, settings.matrix == "polychoric")
    order = np.concatenate(places)
    labels = [label for key in models for rows in pieces[key] for label in _labels(rows)]
    return RankedRows(
        blocks=blocks,
        keys=keys[order],
        entity=entity[order],
        period=period[order],
        periods=layout.periods,
        labels=[labels[row] for row in order],
    )


def _labels(rows: Batch) -> list[str | None]:
    if "label" not in rows.texts:
        return [None] * len(rows)
    return list(rows.texts["label"].to_pylist())


def with_replicates(fitted: FittedIndex, ranked: RankedRows) -> FittedIndex:
    """Add each model's bootstrap weights, which a frozen model then keeps."""
    models = dict(fitted.models)
    for key, block in ranked.blocks.items():
        model, rows = block.model, np.flatnonzero(block.weights)
        if why_not_resampled(block) or model.solution.nonlinear:
            continue
        recipe = with_counts(block.recipe, model.solution.kept, model.solution.tree)
        own = replace(
            block.sample, x=block.sample.x.take(rows, axis=1), weights=block.weights[rows]
        )
        replicates = replicate_weights(own, block.entity[rows], recipe)
        models[key] = replace(model, replicates=replicates)
    return replace(fitted, models=models)


def intervals(fitted: FittedIndex, ranked: RankedRows, scores: pl.DataFrame) -> Output:
    """Add `rank_low` and `rank_high` to the scores, or say why not."""
    bounds, nonlinear = [], ranked.first.model.solution.nonlinear and msg("skip.not_linear")
    if why := why_not_resampled(ranked.first) or nonlinear:
        return Output(findings=[skipping("rank_intervals", why)])
    fewest_refits = REPLICATES
    for key, block in ranked.blocks.items():
        replicates = fitted.models[key].replicates
        if replicates is None or len(replicates) < REPLICATES / 2:
            absent = msg("intervals.frozen_without")
            few = msg("intervals.too_few_differ")
            return Output(
                findings=[skipping("rank_intervals", absent if replicates is None else few)]
            )
        fewest_refits = min(fewest_refits, len(replicates))
        rank = ranks(block.scores, block.period)
        bounds.append(rank_interval(replicates, block.centred, rank, block.period))
    low, high = np.concatenate(bounds, axis=1)
    after = scores.columns.index("percentile") + 1
    columns = [*scores.columns[:after], "rank_low", "rank_high", *scores.columns[after:]]
    ends = ranked.keys.with_columns(rank_low=low, rank_high=high)
    scores = scores.join(ends, ranked.keys.columns, "left", maintain_order="left")
    found = Findings()
    width = float(np.median((high - low)[ranked.has_rivals]))
    found.figure("rank_interval_refits", None, fewest_refits)
    found.figure("rank_interval_width", None, width, msg("intervals.width_note"))
    found.inform("rank_intervals", width=width)
    return Output(frames={"scores": scores[columns]}, findings=[found])
