"""The steps from a source's values to the values that a model analyses.

A `Preparation` is the first half of a model. It is applied to every row before the row is fitted
or scored, and `sql_form` writes the same steps as SQL. They come in this order:

1. division by another column, which the scan of the source has already done;
2. the distance from a target, a transform, caps, and a dummy for each category (`shape`);
3. filling gaps (`filled`);
4. the treatment of skew, and normalization (`scaled`).

They work in place wherever they can, since every batch of a run goes through them.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eigenindex.errors import refusal
from eigenindex.model.batch import Levels
from eigenindex.pca_ops.arrays import Integers, Mask, Matrix, Vector
from eigenindex.pca_ops.composite.normalizations import NORMALIZATIONS
from eigenindex.pca_ops.composite.transforms import TRANSFORMS
from eigenindex.pca_ops.decomposition.completion import Completion
from eigenindex.pca_ops.statistics.outliers import treated
from eigenindex.schemas.definition.settings import Settings

# Added before rounding down, since a product like 10 × (1 - 0.9) comes out just under 1.
_ROUNDING = 1e-9


class PreparedColumn(NamedTuple):
    """Where a prepared column comes from: its source indicator and, for a dummy, its category."""

    source: str
    level: str | None


class Dummies(NamedTuple):
    """What is needed to rebuild the dummies from a row's categories. Both have the shape (p,).

    Attributes:
        codes: The position of each dummy's category, and NaN for a column that is no dummy.
        fills: What each column is for a row with a gap, and NaN if gaps have no fixed fill.
    """

    codes: Vector
    fills: Vector


@dataclass(frozen=True)
class Preparation:
    """What happens to each indicator, including all that was learned from the fitted rows.

    Its input has a column for each of the `sources`. Its result has p prepared columns, which are
    more if any indicator is categorical. Each dict has only the indicators that it applies to.

    Attributes:
        sources: The names of the source indicators, in the order of `Batch.raw`.
        missing: The definition's way of treating gaps.
        targets: The lower and upper end of the best values, which may be equal.
        transforms: The keys in `TRANSFORMS`.
        levels: The categories among the fitted rows.
        caps: The lowest and highest values that `winsorize` leaves, after any transform.
        fills: The (p,) means or medians that fill gaps, if those do.
        completion: The model that fills gaps under `missing: pca`.
        normalization: The key in `NORMALIZATIONS`.
        scales: What that learned of each prepared column. There are none for z-scores.
        per: The column that an indicator was divided by.
        min_observed: The share of its values that a row must have, to have the rest filled.
        groups: The groups of `fill_by` that have fills of their own.
        group_fills: Those (p, groups) fills. A row in any other group gets `fills`.
        treatments: The outcomes of `winsorize: auto`.

    Example:
        >>> preparation = Preparation(
        ...     sources=("area", "tenure"),
        ...     missing="mean",
        ...     transforms={"area": "sqrt"},
        ...     levels={"tenure": ("owned", "rented")},
        ...     fills=np.array([8.0, 0.6, 0.4]),
        ... )
        >>> preparation.names
        ('area', 'tenure=owned', 'tenure=rented')
        >>> preparation.apply(np.array([[100.0, np.nan], [1.0, np.nan]]))
        array([[10. ,  8. ],
               [ 0. ,  0.6],
               [ 1. ,  0.4]])
    """

    sources: tuple[str, ...]
    missing: str
    targets: dict[str, tuple[float, ...]] = field(default_factory=dict)
    transforms: dict[str, str] = field(default_factory=dict)
    levels: Levels = field(default_factory=dict)
    caps: dict[str, tuple[float, ...]] = field(default_factory=dict)
    fills: Vector | None = None
    completion: Completion | None = None
    normalization: str = "zscore"
    scales: tuple[Vector, ...] = ()
    per: dict[str, str] = field(default_factory=dict)
    min_observed: float = 0.5
    groups: tuple[str, ...] = ()
    group_fills: Matrix | None = None
    treatments: dict[str, Vector] = field(default_factory=dict)

    @classmethod
    def declared(cls, settings: Settings, sources: tuple[str, ...], levels: Levels) -> Self:
        """Make the part of a preparation that the definition gives, before anything is learned."""
        targets: dict[str, tuple[float, ...]] = {}
        transforms: dict[str, str] = {}
        per: dict[str, str] = {}
        for name in sources:
            indicator = settings.indicators[name]
            if indicator.target:
                targets[name] = indicator.target
            if indicator.transform:
                transforms[name] = indicator.transform
            if indicator.per:
                per[name] = indicator.per
        return cls(
            sources=sources,
            missing=settings.missing,
            targets=targets,
            transforms=transforms,
            levels=levels,
            per=per,
            min_observed=settings.min_observed,
        )

    @cached_property
    def columns(self) -> list[PreparedColumn]:
        """The prepared columns, in the order of their sources."""
        columns = []
        for source in self.sources:
            if source in self.levels:
                columns += [PreparedColumn(source, level) for level in self.levels[source]]
            else:
                columns.append(PreparedColumn(source, level=None))
        return columns

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The prepared columns' names. That of a dummy is ``indicator=category``."""
        return tuple(_column_name(column) for column in self.columns)

    @cached_property
    def origin(self) -> Integers:
        """For each prepared column, the position of its indicator among the `sources`."""
        return np.array([self._position[column.source] for column in self.columns])

    @cached_property
    def _position(self) -> dict[str, int]:
        return {source: position for position, source in enumerate(self.sources)}

    @property
    def fills_gaps(self) -> bool:
        """Whether it fills gaps itself, so that a row with gaps can be scored."""
        return self.missing in ("mean", "median", "pca")

    @property
    def keeps_values(self) -> bool:
        """Whether the prepared values of a ranked row are the source's own."""
        steps = (
            self.targets,
            self.transforms,
            self.levels,
            self.caps,
            self.treatments,
            self.scales,
        )
        return self.missing == "exclude" and not any(steps)

    @property
    def denominators(self) -> list[str]:
        """The columns that indicators are divided by."""
        return sorted(set(self.per.values()))

    @property
    def by_rank(self) -> bool:
        """Whether its scales are by rank, and so are lines through knots."""
        normalization = NORMALIZATIONS[self.normalization]
        return bool(normalization and normalization.by_rank)

    def without_rank_scales(self) -> Self:
        """Drop any knots for `keep_inputs: false`, since they are the fitted values themselves."""
        if not self.by_rank:
            return self
        return replace(self, scales=tuple(np.empty(0) for _ in self.scales))

    @property
    def is_withheld(self) -> bool:
        """Whether it has lost its knots, and so cannot prepare a row."""
        return any(not len(scale) for scale in self.scales)

    @property
    def most_gaps(self) -> int:
        """How many of a ranked row's values may be unobserved."""
        return int(len(self.sources) * (1 - self.min_observed) + _ROUNDING)

    @property
    def stores_codes(self) -> bool:
        """Whether a row's dummies follow from its categories alone, and need not be stored."""
        return bool(self.levels) and self.completion is None and not self.scales

    @cached_property
    def dummies(self) -> Dummies:
        """The category and the fill of each prepared column."""
        codes = np.full(len(self.columns), np.nan)
        for position, column in enumerate(self.columns):
            if column.level is not None:
                codes[position] = self.levels[column.source].index(column.level)
        if self.fills is None:
            return Dummies(codes, fills=np.full(len(codes), np.nan))
        return Dummies(codes, self.fills)

    def by_source(self, x: Matrix, raw: Matrix) -> Matrix:
        """Give prepared values with one column for each source, as they are stored.

        In place of its dummies in `x`, a categorical indicator has its code from `raw`.
        """
        # `origin` is ascending, so this finds the first prepared column of each source.
        first_columns = np.searchsorted(self.origin, np.arange(len(self.sources)))
        # Only a dummy has a code.
        is_numeric = np.isnan(self.dummies.codes[first_columns, None])
        return np.where(is_numeric, x[first_columns], raw)

    def recode(self, raw: Matrix, levels: Levels) -> dict[str, Mask]:
        """Renumber the categories in `raw`, in place, from those of `levels` to its own.

        A category that it was not fitted on becomes NaN.

        Returns:
            For each indicator that was renumbered, the rows that had such an unknown category.
        """
        has_unknown = {}
        for source, fitted_levels in self.levels.items():
            given_levels = levels.get(source, ())
            if given_levels == fitted_levels:
                continue
            code_of = {level: code for code, level in enumerate(fitted_levels)}
            # The last entry is for gaps, which are looked up as -1.
            new_codes = np.array([*(code_of.get(level, np.nan) for level in given_levels), np.nan])
            values = raw[self._position[source]]
            had_category = ~np.isnan(values)
            values[:] = new_codes[np.nan_to_num(values, nan=-1).astype(int)]
            has_unknown[source] = had_category & np.isnan(values)
        return has_unknown

    def rankable(self, gaps: Mask, carried: Mask | None) -> Mask:
        """Tell which of some rows have enough values to be scored.

        Args:
            gaps: The (sources, n) cells without a value.
            carried: The cells that were filled from other periods. They count as unobserved.
        """
        complete: Mask = ~np.logical_or.reduce(gaps)
        if self.missing == "exclude":
            return complete
        unobserved = gaps
        if carried is not None:
            unobserved = gaps | carried
        enough_observed: Mask = unobserved.sum(axis=0) <= self.most_gaps
        if self.fills_gaps:
            return enough_observed
        return enough_observed & complete

    def apply(self, raw: Matrix, groups: pa.Array | None = None) -> Matrix:
        """Take every step, and give the (p, n) prepared values.

        Args:
            raw: The (sources, n) values, with categories in its own numbering. It may be
                overwritten.
            groups: Each row's value of `fill_by`, if the definition has that.
        """
        return self.scaled(self.filled(raw, groups))

    def shape(self, raw: Matrix) -> Matrix:
        """Take the steps before the fills, so that gaps stay NaN. It may overwrite `raw`."""
        # A value outside a transform's domain is left to validation, which names its row.
        with np.errstate(all="ignore"):
            for source, (low, high) in self.targets.items():
                values = raw[self._position[source]]
                values[:] = np.abs(values - np.clip(values, low, high))
            for source, transform in self.transforms.items():
                values = raw[self._position[source]]
                TRANSFORMS[transform].apply(values, out=values)
        for source, (low, high) in self.caps.items():
            values = raw[self._position[source]]
            np.clip(values, low, high, out=values)
        if not self.levels:
            return raw
        x = raw[self.origin]
        for values, code in zip(x, self.dummies.codes, strict=True):
            if not np.isnan(code):
                values[:] = np.where(np.isnan(values), np.nan, values == code)
        return x

    def filled(self, raw: Matrix, groups: pa.Array | None = None) -> Matrix:
        """Take the steps up to and including the fills. The arguments are those of `apply`."""
        x = self.shape(raw)
        if self.fills is not None:
            # This is faster than `np.nonzero` in two dimensions.
            columns, rows = np.divmod(np.flatnonzero(np.isnan(x)), x.shape[1])
            if self.group_fills is None or groups is None:
                x[columns, rows] = self.fills[columns]
            else:
                # A row in no known group gets position -1, where the overall fills are put.
                group_names = pa.array(self.groups, groups.type)
                positions = pc.index_in(groups.take(rows), group_names).fill_null(-1).to_numpy()
                all_fills = np.column_stack([self.group_fills, self.fills])
                x[columns, rows] = all_fills[columns, positions]
        elif self.completion is not None:
            self.completion.fill(x)
        return x

    def scaled(self, x: Matrix) -> Matrix:
        """Take the steps after the fills, in place.

        Raises:
            InputError: If it `is_withheld`.
        """
        if self.is_withheld:
            raise refusal("fit.withheld")
        for name, treatment in self.treatments.items():
            values = x[self.names.index(name)]
            values[:] = treated(values, treatment)
        normalization = NORMALIZATIONS[self.normalization]
        if normalization:
            for values, scale in zip(x, self.scales, strict=True):
                values[:] = normalization.apply(values, scale)
        return x


def _column_name(column: PreparedColumn) -> str:
    if column.level is None:
        return column.source
    return f"{column.source}={column.level}"
