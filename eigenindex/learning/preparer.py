"""Learning how each model prepares its indicators: their categories, caps, fills and scales.

The definition only declares these steps. Their numbers come from the rows that a model is fitted
on, and are learned before the fit, in this order:

1. The run's first pass gathers what depends on nothing learned (`Preparer.first_statistics`). That
   gives the caps, the categories that occur, and the fills by mean or median.
2. Under `missing: pca`, another pass learns the model that fills the gaps.
3. The scales are those of the filled values. They take another pass if they need all the values,
   and none if the extremes are enough.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from eigenindex.errors import InputError
from eigenindex.learning.completion import with_completions
from eigenindex.learning.row_statistics import Preparations, Rows, Split, fitted_rows
from eigenindex.learning.whole_columns import GroupNumbers, whole_columns
from eigenindex.messages import msg, quoted
from eigenindex.model.batch import Batch
from eigenindex.model.fit import fit_problems
from eigenindex.model.index import WHOLE
from eigenindex.model.preparation.learning import (
    Filling,
    Scaling,
    learn_filling,
    learn_scaling,
    with_group_fills,
    with_scalings,
)
from eigenindex.model.preparation.selection import Selection, in_period
from eigenindex.model.preparation.steps import Preparation
from eigenindex.pca_ops.arrays import Integers, Matrix, Vector
from eigenindex.pca_ops.composite.normalizations import NORMALIZATIONS
from eigenindex.schemas.definition.settings import Settings
from eigenindex.sources.scan.passes import Accumulator, Passes, Totals

# What was learned of each column, by its model's key and its name.
_Scalings = dict[tuple[str, str], Scaling]
# Learns a column's scaling from its name and its values.
_ScalingLearner = Callable[[str, Vector], Scaling]


def learns_first(settings: Settings) -> bool:
    """Whether anything must be learned from the rows before their moments can be taken."""
    indicators = settings.indicators.values()
    return (
        any(indicator.winsorize or indicator.categorical for indicator in indicators)
        or settings.normalization != "zscore"
        or settings.matrix == "polychoric"
        or settings.missing in ("mean", "median", "pca")
    )


def _unfilled(preparation: Preparation, rows: Batch) -> Matrix:
    """Give the rows' values after their targets, transforms and caps, with the gaps still open."""
    return preparation.shape(rows.raw)


def applied(preparation: Preparation, rows: Batch) -> Matrix:
    """Give the rows' (p, n) values after every step that has been learned so far."""
    return preparation.apply(rows.raw, rows.groups)


@dataclass(frozen=True, kw_only=True)
class _ColumnSums:
    """Totals of each column's observed values, from which its mean and its extremes follow.

    Attributes:
        total: The weighted sum of the values.
        weight: The weight of the rows that have a value.
        low: The lowest value.
        high: The highest value.
    """

    total: Vector
    weight: Vector
    low: Vector
    high: Vector

    @classmethod
    def from_rows(cls, rows: Rows) -> "_ColumnSums":
        """Sum up some rows, passing over their gaps."""
        counts = rows.weights_or_ones
        # Gaps are usually few, so writing to their positions is quicker than masking every cell.
        gaps = np.flatnonzero(np.isnan(rows.x))
        has_value = np.ones(rows.x.shape)
        has_value.ravel()[gaps] = 0.0
        values = rows.x.copy()
        values.ravel()[gaps] = 0.0
        return cls(
            total=values @ counts,
            weight=has_value @ counts,
            low=np.fmin.reduce(rows.x, axis=1),
            high=np.fmax.reduce(rows.x, axis=1),
        )

    def merge(self, other: "_ColumnSums") -> "_ColumnSums":
        """Give the totals of both sets of rows."""
        return _ColumnSums(
            total=self.total + other.total,
            weight=self.weight + other.weight,
            low=np.fmin(self.low, other.low),
            high=np.fmax(self.high, other.high),
        )

    @property
    def means(self) -> Vector:
        """The means, kept within the extremes so that rounding leaves a constant constant."""
        return np.clip(self.total / self.weight, self.low, self.high)

    @property
    def extremes(self) -> Matrix:
        """The lowest and the highest value of each column, as (p, 2)."""
        return np.column_stack([self.low, self.high])


@dataclass(frozen=True)
class _Fillings:
    """The caps and fills of the columns that had to be seen whole.

    Attributes:
        by_column: Each column's filling, by its model's key and its name.
        group_numbers: The number that the fillings give to each group of `fill_by`.
    """

    by_column: dict[tuple[str, str], Filling]
    group_numbers: dict[str, int]


@dataclass(frozen=True)
class Preparer:
    """Leads from the preparation that the definition declares to the one that each model uses.

    Attributes:
        passes: The way to the source's rows.
        settings: The index's statistical settings.
        selection: Says which rows each model is fitted on.
        scratch: A folder for temporary files.
    """

    passes: Passes
    settings: Settings
    selection: Selection
    scratch: Path

    @property
    def declared(self) -> Preparations:
        """The preparation with nothing learned yet, under the key of every possible model."""
        layout = self.selection.layout
        preparation = Preparation.declared(self.settings, layout.indicators, layout.levels)
        if self.selection.per_period:
            return dict.fromkeys(layout.periods, preparation)
        return {WHOLE: preparation}

    def first_statistics(self) -> dict[str, Accumulator]:
        """Give the accumulators that depend on nothing learned, and so can share the first pass."""
        declared = self.declared
        split = self.split(declared, _unfilled)
        accumulators = {}
        needs_means = any(
            preparation.levels or preparation.fills_gaps for preparation in declared.values()
        )
        if needs_means or self._scales_need == "extremes":
            accumulators["sums"] = _sums_accumulator(split)
        names = self._indicators_needed_whole()
        if names:
            accumulators["fillings"] = self._fillings_accumulator(split, names)
        return accumulators

    def prepared(self, keys: Sequence[str], first_results: dict[str, Any]) -> Preparations:
        """Learn the whole preparation of some models, which can take two more passes.

        Args:
            keys: The models' keys.
            first_results: What the accumulators of `first_statistics` gathered, by their names.

        Raises:
            InputError: If a model has no rows, or a column has no value to fill its gaps from.
        """
        declared = self.declared
        sums = first_results.get("sums")
        fillings = first_results.get("fillings", _Fillings({}, {}))
        preparations = {
            key: self._with_caps_and_fills(key, declared[key], sums, fillings) for key in keys
        }
        if self.settings.missing == "pca":
            split = self.split(preparations, _unfilled)
            preparations = with_completions(preparations, split, self.passes, self.selection)
        return self._with_scales(preparations, sums)

    def rescaled(self, preparations: Preparations) -> Preparations:
        """Learn the scales of preparations that go by rank again, keeping their caps and fills."""
        unscaled = {
            key: replace(preparation, treatments={}, normalization="zscore", scales=())
            for key, preparation in preparations.items()
        }
        return self._with_scales(unscaled, sums=None)

    def split(
        self, preparations: Preparations, values_of: Callable[[Preparation, Batch], Matrix]
    ) -> Split:
        """Divide batches among these models, with values from a function such as `applied`."""
        return fitted_rows(
            self.selection, preparations, lambda key, rows: values_of(preparations[key], rows)
        )

    def _indicators_needed_whole(self) -> list[str]:
        """Name the indicators whose caps or fills cannot be had from sums."""
        fills_need_values = self.settings.missing == "median" or self.settings.fill_by
        names = []
        for name in self.selection.layout.indicators:
            indicator = self.settings.indicators[name]
            has_fixed_caps = bool(indicator.tail)  # by a share under `winsorize`
            if has_fixed_caps or (fills_need_values and not indicator.categorical):
                names.append(name)
        return names

    def _fillings_accumulator(self, split: Split, names: Sequence[str]) -> Accumulator:
        """Make the accumulator whose result is the `_Fillings` of these indicators."""
        settings = self.settings

        def learn(name: str, x: Vector, weights: Vector | None, groups: Integers | None) -> Filling:
            tail = settings.indicators[name].tail
            return learn_filling(x, weights, groups, tail, settings.missing)

        if settings.fill_by:
            option = "`fill_by`"
        elif settings.missing == "median":
            option = "`missing: median`"
        else:
            option = "`winsorize`"
        groups = GroupNumbers()
        columns = whole_columns(split, self.declared, names, learn, option, self.scratch, groups)

        def finish(totals: Totals) -> _Fillings:
            return _Fillings(columns.finish(totals), groups.by_name)

        return replace(columns, finish=finish)

    def _with_caps_and_fills(
        self,
        key: str,
        declared: Preparation,
        sums: dict[str, _ColumnSums] | None,
        fillings: _Fillings,
    ) -> Preparation:
        """Give one model its caps, its fills, and only the categories that occur in its rows."""
        filling_by_name = {
            name: fillings.by_column[key, name]
            for name in declared.sources
            if (key, name) in fillings.by_column
        }
        caps = {name: filling.caps for name, filling in filling_by_name.items() if filling.caps}
        preparation = replace(declared, caps=caps)
        if sums is None:
            return preparation
        _require_values(key, declared, sums.get(key))

        # A column is an indicator and one of its categories, or None for a numeric indicator. The
        # mean of a category's dummy is its share of the rows, so it is 0 if it does not occur.
        fills: dict[tuple[str, str | None], float]
        fills = dict(zip(declared.columns, sums[key].means, strict=True))
        for name, filling in filling_by_name.items():
            fills[name, None] = filling.fill
        levels = {}
        for name, categories in declared.levels.items():
            levels[name] = tuple(category for category in categories if fills[name, category])
        preparation = replace(preparation, levels=levels)

        if self.settings.missing in ("mean", "median"):
            column_fills = np.array([fills[column] for column in preparation.columns])
            preparation = replace(preparation, fills=column_fills)
        if self.settings.fill_by:
            preparation = with_group_fills(preparation, filling_by_name, fillings.group_numbers)
        return preparation

    @property
    def _scales_need(self) -> str | None:
        """What the scales are learned from: "values", "extremes", "goalposts" or nothing."""
        settings = self.settings
        if any(indicator.winsorize == "auto" for indicator in settings.indicators.values()):
            return "values"
        normalization = NORMALIZATIONS[settings.normalization]
        if not normalization:
            return None
        # A mean or a median lies within the observed extremes, but a completed value may not.
        if normalization.needs == "extremes" and settings.missing == "pca":
            return "values"
        return normalization.needs

    def _with_scales(
        self, preparations: Preparations, sums: dict[str, _ColumnSums] | None
    ) -> Preparations:
        """Add each column's normalization, and its treatment under `winsorize: auto`."""
        if not self._scales_need:
            return preparations
        normalization = self.settings.normalization
        declared = next(iter(self.declared.values()))
        indicator_by_column = {
            name: self.settings.indicators[source]
            for name, (source, _) in zip(declared.names, declared.columns, strict=True)
        }

        def learn(name: str, x: Vector) -> Scaling:
            indicator = indicator_by_column[name]
            return learn_scaling(x, indicator, normalization, len(indicator_by_column))

        if self._scales_need == "values":
            treated = [
                name
                for name, indicator in indicator_by_column.items()
                if indicator.winsorize == "auto"
            ]
            scalings = self._scalings_from_values(preparations, declared.names, treated, learn)
        else:
            scalings = _scalings_from_extremes(preparations, declared.names, sums, learn)

        unscaled = Scaling(treatment=None, scale=None)
        scaled = {}
        for key, preparation in preparations.items():
            in_order = [scalings.get((key, name), unscaled) for name in preparation.names]
            scaled[key] = with_scalings(preparation, normalization, in_order)
        return scaled

    def _scalings_from_values(
        self,
        preparations: Preparations,
        names: Sequence[str],
        treated: Sequence[str],
        learn: _ScalingLearner,
    ) -> _Scalings:
        """Learn from whole columns, in a pass. `treated` are those under `winsorize: auto`."""
        normalization = self.settings.normalization
        if normalization == "zscore":
            names = treated  # z-scores come from the moments, later on
        option = f"`normalize: {normalization}`"
        if treated:
            option = "`winsorize: auto`"
        accumulator = whole_columns(
            self.split(preparations, applied),
            preparations,
            names,
            lambda name, x, weights, groups: learn(name, x),
            option,
            self.scratch,
        )
        scalings: _Scalings = self.passes.gather({"scalings": accumulator})["scalings"]
        return scalings


def _sums_accumulator(split: Split) -> Accumulator:
    """Make the accumulator whose result is each model's `_ColumnSums`, by its key."""

    def update(rows: Rows) -> Iterator[tuple[str, _ColumnSums]]:
        yield rows.key, _ColumnSums.from_rows(rows)

    return Accumulator(update, _ColumnSums.merge, split=split)


def _require_values(key: str, declared: Preparation, sums: _ColumnSums | None) -> None:
    """Refuse a model that has no rows at all, or no value in one of its indicators."""
    if sums is None:
        raise InputError(in_period(key, *fit_problems(declared.names, moments=None)))
    empty_columns = [declared.columns[position] for position in np.flatnonzero(sums.weight == 0)]
    if empty_columns:
        names = dict.fromkeys(name for name, _ in empty_columns)
        raise InputError(in_period(key, msg("fill.no_value", names=quoted(names))))


def _scalings_from_extremes(
    preparations: Preparations,
    names: Sequence[str],
    sums: dict[str, _ColumnSums] | None,
    learn: _ScalingLearner,
) -> _Scalings:
    """Learn from each column's capped extremes, without a pass."""
    scalings = {}
    for key, preparation in preparations.items():
        # Without sums the scales go by goalposts, which ignore the values that they are given.
        extremes = np.zeros((len(names), 2))
        if sums is not None:
            extremes = sums[key].extremes
        for name, column_extremes in zip(names, extremes, strict=True):
            low, high = preparation.caps.get(name, (-np.inf, np.inf))
            scalings[key, name] = learn(name, np.clip(column_extremes, low, high))
    return scalings
