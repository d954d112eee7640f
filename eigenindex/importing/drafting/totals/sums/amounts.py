"""How likely it is that a row equals the sum of some others by mere chance.

A match is more telling the finer the figures are, the more they vary, and the more columns it
holds in. `Amounts` prepares a table's columns for that judgement.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from eigenindex.pca_ops.arrays import Integers, Mask, Matrix, Vector

# Expected coincidences under which a sum is evidence, and under which it is worth a question.
# The tests of `evidence` hold both against tables that have no totals.
CERTAIN = 1e-5
SUSPICIOUS = 1e-3

# More columns add time, and no sum that needs them is in doubt.
_MOST_COLUMNS = 16
# This many columns are examined to find those that are fine enough.
_MOST_EXAMINED = 4 * _MOST_COLUMNS
# Sums are looked for in this many columns, and then checked in all.
_MOST_SEARCHED = 3
# A value of fewer units than this, such as a mark out of 10, is matched too easily to count.
_FEWEST_UNITS = 12
# A column is searched first if this share of it is positive, since zeros add up to anything.
_SHARE_POSITIVE = 0.7
# A normal density is at most 1 / (2.5 sd). Half of that width allows for sharper peaks.
_WIDTH_IN_SPREADS = 1.25
# The rounding errors of k values have a standard deviation of 0.29 sqrt(k) units. This is twice it.
_ROUNDING_PER_ROOT = 0.6
# Rows whose shares of the whole differ between columns by less than this are proportional.
_PROPORTIONAL_WITHIN = 1e-3
# Figures with more decimals than this count as unrounded. Four bytes hold them to this precision.
_MOST_DECIMALS = 5
_SINGLE_PRECISION = 2e-7


@dataclass(frozen=True, kw_only=True)
class Amounts:
    """The columns that could be added up.

    Attributes:
        values: An (entities, columns) matrix, with 0 for a gap.
        units: The place to which each column is rounded, such as 0.1.
        residuals: What the earlier columns do not predict of each value. A match is judged by
            these, so that a column that repeats another is no second witness.
    """

    values: Matrix
    units: Vector
    residuals: Matrix

    @classmethod
    def from_figures(cls, figures: Matrix) -> Self:
        """Choose the columns. Full and uneven ones come first, as amounts with totals are."""
        values = np.nan_to_num(figures)
        values = values[:, values.any(axis=0)]
        is_full = (values > 0).mean(axis=0) >= _SHARE_POSITIVE
        is_signed = (values < 0).any(axis=0)
        unevenness = values.std(axis=0) / np.abs(values).mean(axis=0)
        order = np.lexsort((-unevenness, ~is_full, is_signed))
        values = values[:, order[:_MOST_EXAMINED]]
        units = np.array([rounding_unit(column) for column in values.T])
        fine = np.flatnonzero(np.abs(values).max(axis=0) >= _FEWEST_UNITS * units)[:_MOST_COLUMNS]
        values = values[:, fine]
        return cls(values=values, units=units[fine], residuals=_residuals(values))

    @property
    def searched(self) -> list[int]:
        """The columns in which to look for sums. They have no negative value."""
        unsigned = np.flatnonzero((self.values >= 0).all(axis=0))
        return [int(column) for column in unsigned[:_MOST_SEARCHED]]

    def slack(self, counts: Integers) -> Matrix:
        """How far rounding can move sums of so many values, as a (counts, columns) matrix."""
        return np.outer(0.5 + _ROUNDING_PER_ROOT * np.sqrt(counts + 1), self.units)

    def slack_of(self, count: int) -> Vector:
        """How far rounding can move one sum of `count` values, in each column."""
        return np.asarray(self.slack(np.array([count]))[0])

    def chance_lower_bounds(self, wholes: Matrix, sums: Matrix, counts: Integers) -> Vector:
        """Give a quick lower bound on `chance` for many candidates, to choose those worth a look.

        Each candidate has a row of `wholes`, a row of `sums`, and its number of parts in `counts`.
        """
        misses = np.abs(wholes - sums)
        sizes = np.maximum(np.abs(wholes), self.units)
        chances = np.minimum((2 * misses + self.units) / (2 * sizes), 1)
        chances[misses > self.slack(counts)] = 1
        return np.asarray(chances.prod(axis=1))

    def agreeing_columns(self, whole: Vector, parts: Integers) -> Mask:
        """Mark the columns in which the rows `parts` add up to `whole`, but for rounding."""
        misses = np.abs(whole - self.values[parts].sum(axis=0))
        return np.asarray(misses <= self.slack_of(len(parts)))

    def chance(self, whole: Vector, parts: Integers, leeway: float = 0.0) -> float:
        """The probability that unrelated rows would add up to `whole` as nearly as `parts` do.

        Only some columns need add up, since rates do not. `leeway` is a share of the whole by
        which a sum may miss it, beyond rounding.
        """
        values = self.values[parts]
        misses = np.abs(whole - values.sum(axis=0))
        adds_up = misses <= np.maximum(self.slack_of(len(parts)), leeway * np.abs(whole))
        has_several_parts = (np.abs(values) > self.units).sum(axis=0) > 1
        is_large = np.abs(whole) >= _FEWEST_UNITS * self.units
        matched = np.flatnonzero(adds_up & has_several_parts & is_large)
        # Neither a sum nor an average lies under all of its parts.
        is_under = (whole != 0) & (whole < values.min(axis=0) - self.units) & ~adds_up
        is_often_under = is_under.sum() > len(whole) / 5
        if not len(matched) or (len(matched) == 1 and is_often_under):
            return 1.0
        widths = common_steps(values[:, matched], self.units[matched]) + 2 * misses[matched]
        spreads = np.sqrt(np.square(self.residuals[parts][:, matched]).sum(axis=0))
        chances = np.sort(widths / np.maximum(_WIDTH_IN_SPREADS * spreads, widths))
        shares = values[:, matched] / whole[matched]
        if np.ptp(shares, axis=1).max() < _PROPORTIONAL_WITHIN:
            # The rows are multiples of each other, as orders of one product are. Then one
            # match brings all the others, so only the likeliest counts.
            chances = chances[-1:]
        # Any of the columns might have been the ones to match.
        choices = [math.comb(len(self.units), count + 1) for count in range(len(chances))]
        return min(1.0, float((np.cumprod(chances) * choices).min()))


def common_steps(values: Matrix, units: Vector) -> Vector:
    """The largest step of which all values of a column are multiples, for each column.

    Round figures, such as multiples of 500, add up to each other far more often than fine ones.

    >>> common_steps(np.array([[1500.0], [2000.0]]), np.array([1.0]))
    array([500.])
    """
    in_units = np.round(values / units).clip(-(2.0**62), 2.0**62).astype(np.int64)
    return np.asarray(np.gcd.reduce(in_units, axis=0) * units)


def rounding_unit(column: Vector) -> float:
    """The place to which a column is rounded, even if it has been stored in four bytes since.

    >>> rounding_unit(np.array([1.5, 20.25]))
    0.01
    """
    for decimals in range(_MOST_DECIMALS + 1):
        if np.allclose(column, column.round(decimals), rtol=_SINGLE_PRECISION, atol=0):
            return 10.0**-decimals
    # Unrounded figures are often logarithms or ratios of small numbers, which add up exactly.
    # So they are trusted to three digits only.
    return 1e-3 * float(np.median(np.abs(column[column != 0])))


def nearest_positions(ascending: Vector, targets: Vector) -> Integers:
    """For each target, the position of the nearest of two or more `ascending` values.

    >>> nearest_positions(np.array([1.0, 5.0, 9.0]), np.array([4.0, 20.0]))
    array([1, 2])
    """
    above = np.searchsorted(ascending, targets).clip(1, len(ascending) - 1)
    lower_is_nearer = targets - ascending[above - 1] <= ascending[above] - targets
    return np.where(lower_is_nearer, above - 1, above)


def _residuals(values: Matrix) -> Matrix:
    """The residuals of each column on the earlier ones, with small rows weighing as large ones."""
    if not values.size:
        return values
    scaled = values / np.abs(values).mean(axis=0)
    row_sizes = np.maximum(np.abs(scaled).mean(axis=1, keepdims=True), 1e-9)
    basis, triangle = np.linalg.qr(values / row_sizes)
    residuals = np.zeros_like(values)
    residuals[:, : basis.shape[1]] = basis * triangle.diagonal() * row_sizes
    return residuals
