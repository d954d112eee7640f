"""A whole ranked table in memory, ready to be fitted again and again.

The analyses of trust refit an index hundreds of times, which passes over the source could not do in
a reasonable time. So after the scoring, a small or medium table is gathered here once. Its rows are
put in the order of their keys, so that no random draw depends on their order in the source.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from eigenindex.messages import Message, msg
from eigenindex.model.batch import PERIOD, Batch, Layout
from eigenindex.model.fit import recipe_of
from eigenindex.model.index import FittedIndex, Model, by_model, rankable_rows
from eigenindex.model.preparation.selection import Selection
from eigenindex.pca_ops.arrays import Integers, Mask, Matrix, Vector
from eigenindex.pca_ops.composite.recipe import Recipe
from eigenindex.pca_ops.composite.scoring import scores_of
from eigenindex.pca_ops.statistics.bootstrap import Sample
from eigenindex.pca_ops.statistics.ranks import rank_correlation, ranks
from eigenindex.schemas.definition.settings import Settings

# Beyond any of these, the refits would take far longer than the run itself, and are skipped.
MOST_ROWS = 20_000
MOST_INDICATORS = 100
MOST_MODELS = 30


@dataclass(frozen=True, kw_only=True)
class ModelRows:
    """The n rows that one model ranks, in the order of their keys.

    Attributes:
        model: The published model.
        recipe: How to fit it again.
        raw: The (indicators, n) values as the source has them.
        groups: Each row's group of `fill_by`, if there is such a column.
        weights: What each row counts for in the fit. It is 0 for a row that is only scored.
        entity: A number for each row's entity.
        period: The position of each row's period, or 0 without periods.
        is_polychoric: Whether the model's correlations are polychoric.
    """

    model: Model
    recipe: Recipe
    raw: Matrix
    groups: pa.Array | None
    weights: Vector
    entity: Integers
    period: Integers
    is_polychoric: bool

    @cached_property
    def centred(self) -> Matrix:
        """The (p, n) prepared values less their centers."""
        return self.model.centred(self.raw.copy(), self.groups)

    @cached_property
    def scores(self) -> Vector:
        """The published scores."""
        return scores_of(self.model.solution, self.centred)

    @cached_property
    def sample(self) -> Sample:
        """The prepared values, to be refitted. Polychoric correlations are kept as they are."""
        x = self.centred
        if self.recipe.normalized:  # on such a scale, the level of a value matters too
            x = x + self.model.solution.center[:, None]
        correlation = None
        if self.is_polychoric:
            correlation = self.model.correlation
        return Sample(x, self.weights, entropy=needs_entropy(self.recipe), correlation=correlation)


@dataclass(frozen=True, kw_only=True)
class RankedRows:
    """Every ranked row of a table. The arrays have the rows of one model after those of another.

    Attributes:
        by_model: The rows of each model, by its key.
        keys: Each row's key columns.
        entity: A number for each row's entity.
        period: The position of each row's period, or 0 without periods.
        labels: Each row's `label`, if it has one.
        period_names: The name of the period at each position. It is empty without periods.
    """

    by_model: dict[str, ModelRows]
    keys: pl.DataFrame
    entity: Integers
    period: Integers
    labels: list[str | None]
    period_names: tuple[str, ...]

    @property
    def first_model(self) -> ModelRows:
        """The rows of one model, for questions that all the models answer alike."""
        return next(iter(self.by_model.values()))

    @cached_property
    def scores(self) -> Vector:
        """The published scores."""
        return self.gather(lambda model_rows: model_rows.scores)

    @cached_property
    def has_rivals(self) -> Mask:
        """Whether each row shares its period with another. One that is alone always ranks first."""
        has_rivals: Mask = np.bincount(self.period)[self.period] > 1
        return has_rivals

    def gather(self, values_of: Callable[[ModelRows], Vector]) -> Vector:
        """Give a value for every row, from a function that gives those of one model's rows."""
        return np.concatenate([values_of(model_rows) for model_rows in self.by_model.values()])

    def rank(self, scores: Vector) -> Integers:
        """Rank every row within its period."""
        return ranks(scores, self.period)


class RankShifts(NamedTuple):
    """How two rankings of the same rows differ, in the order of the result tables' columns.

    Attributes:
        correlation: Their rank correlation, or NaN if all rows tie in one of them.
        mean: The mean number of places that a row moves.
        largest: The most places that any row moves.
    """

    correlation: float
    mean: float
    largest: int

    @classmethod
    def between(cls, first: Integers, second: Integers, period: Integers) -> "RankShifts":
        """Compare two rankings within the same periods."""
        moved = np.abs(first - second)
        return cls(rank_correlation(first, second, period), float(moved.mean()), int(moved.max()))


def needs_entropy(recipe: Recipe) -> bool:
    """Whether a fit by this recipe needs the entropy of the columns, at any level."""
    return any(method.needs_entropy for method in recipe.methods)


def refitted_scores(sample: Sample, recipe: Recipe, usable: Mask | None = None) -> Vector:
    """Fit an index on a sample, maybe with only the `usable` columns, and score all its rows.

    Raises:
        InputError: If a run would refuse such a fit.
    """
    return sample.scores(sample.fit(recipe, usable))


def why_too_large(fitted: FittedIndex, rows: int) -> Message | None:
    """Say why an index is too large to be refitted many times, or give None if it is not."""
    width = max(len(model.names) for model in fitted.models.values())
    if rows > MOST_ROWS or width > MOST_INDICATORS or len(fitted.models) > MOST_MODELS:
        return msg(
            "skip.too_large_to_refit",
            rows=MOST_ROWS,
            indicators=MOST_INDICATORS,
            models=MOST_MODELS,
        )
    return None


def why_not_resampled(rows: ModelRows) -> Message | None:
    """Say why a fit on other entities would tell nothing about the weights, if it would not."""
    if rows.is_polychoric:
        return msg("skip.polychoric")
    if rows.recipe.normalized and not any(method.estimated for method in rows.recipe.methods):
        return msg("skip.not_estimated")
    if len(np.unique(rows.entity[rows.weights > 0])) == 1:
        return msg("skip.one_entity")
    return None


def gather_ranked_rows(
    table: Sequence[Batch], fitted: FittedIndex, selection: Selection, settings: Settings
) -> RankedRows:
    """Gather the rows that an index ranks from the batches of a whole table."""
    batches_by_model = _rankable_batches(table, fitted, selection.layout)
    all_batches = [batch for batches in batches_by_model.values() for batch in batches]
    keys = pl.DataFrame(pa.Table.from_batches([batch.keys for batch in all_batches]))
    entity_number = pl.struct(pl.exclude(PERIOD)).rank("dense").cast(int)
    entity = keys.select(entity_number).to_series().to_numpy()
    period = np.concatenate([_period_positions(batch) for batch in all_batches])
    labels = [label for batch in all_batches for label in _labels(batch)]

    rows_by_model = {}
    sorted_positions = []
    start = 0
    for key, batches in batches_by_model.items():
        # `positions` are those of this model's rows among all, and `order` sorts them by key.
        positions = start + np.arange(sum(map(len, batches)))
        start += len(positions)
        order = np.lexsort((period[positions], entity[positions]))
        positions = positions[order]
        sorted_positions.append(positions)
        model = fitted.models[key]
        rows_by_model[key] = ModelRows(
            model=model,
            recipe=replace(recipe_of(settings, model.preparation), rough=True),
            raw=np.hstack([batch.raw for batch in batches]).take(order, axis=1),
            groups=_fill_groups(batches, order),
            weights=np.concatenate([selection.fit_weights(batch) for batch in batches])[order],
            entity=entity[positions],
            period=period[positions],
            is_polychoric=settings.matrix == "polychoric",
        )

    table_order = np.concatenate(sorted_positions)
    return RankedRows(
        by_model=rows_by_model,
        keys=keys[table_order],
        entity=entity[table_order],
        period=period[table_order],
        labels=[labels[row] for row in table_order],
        period_names=selection.layout.periods,
    )


def _rankable_batches(
    table: Sequence[Batch], fitted: FittedIndex, layout: Layout
) -> dict[str, list[Batch]]:
    """Divide the rows that can be ranked among the models, which keep their order."""
    batches = defaultdict(list)
    for batch in table:
        for key, rows in by_model(batch.copy(), layout, fitted.per_period):
            if key not in fitted.models:
                continue
            rankable = rankable_rows(rows, fitted.models[key].preparation, layout)
            if len(rankable):
                batches[key].append(rankable)
    return {key: batches[key] for key in fitted.models if key in batches}


def _period_positions(batch: Batch) -> Integers:
    if batch.period is None:
        return np.zeros(len(batch), np.int64)
    return batch.period


def _labels(batch: Batch) -> list[str | None]:
    if "label" not in batch.texts:
        return [None] * len(batch)
    return list(batch.texts["label"].to_pylist())


def _fill_groups(batches: list[Batch], order: Integers) -> pa.Array | None:
    if batches[0].groups is None:
        return None
    return pa.concat_arrays([batch.groups for batch in batches]).take(order)
