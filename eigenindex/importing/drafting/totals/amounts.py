"""How likely it is that a row equals the sum of some others by mere chance."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from eigenindex.pca_ops.arrays import Integers, Mask, Matrix, Vector

# More columns add time, and no sum that needs them is in doubt.
_MOST_COLUMNS = 16
# Sums are looked for in this many columns, and then checked in all.
_MOST_SEARCHED = 3
# A value of fewer units than this, such as a mark out of 10, is matched too easily to count.
_FEWEST_UNITS = 12
# A normal density is at most 1 / (2.5 sd). Half of that allows for sharper peaks.
_SPREADS = 1.25


@dataclass(frozen=True, kw_only=True)
class Amounts:
    """The columns that could be added up, with a row for each entity and 0 for a gap.

    `units` has the place to which each column is rounded. `surprises` has what the earlier columns
    do not predict of each value, so that a column that repeats another is no second witness.
    """

    values: Matrix
    units: Vector
    surprises: Matrix

    @classmethod
    def of(cls, table: Matrix) -> Self:
        """Order the columns so that full and uneven ones come first, as amounts with totals are."""
        values = np.nan_to_num(table)
        values = values[:, values.any(axis=0)]
        full = (values > 0).mean(axis=0) >= 0.7
        signed = (values < 0).any(axis=0)
        unevenness = values.std(axis=0) / np.abs(values).mean(axis=0)
        order = np.lexsort((-unevenness, ~full, signed))[: 4 * _MOST_COLUMNS]
        values = values[:, order]
        units = np.array([_unit(column) for column in values.T])
        fine = np.flatnonzero(np.abs(values).max(axis=0) >= _FEWEST_UNITS * units)[:_MOST_COLUMNS]
        values = values[:, fine]
        return cls(values=values, units=units[fine], surprises=_surprises(values))

    @property
    def searched(self) -> list[int]:
        """The columns in which to look for sums. They have no negative value."""
        unsigned = np.flatnonzero((self.values >= 0).all(axis=0))
        return [int(column) for column in unsigned[:_MOST_SEARCHED]]

    def slack(self, counts: Integers) -> Matrix:
        """How far rounding can move sums of so many values: a row for each count."""
        return np.outer(0.5 + 0.6 * np.sqrt(counts + 1), self.units)

    def least_chances(self, wholes: Matrix, sums: Matrix, counts: Integers) -> Vector:
        """A quick figure below `chance` for many candidates, to choose those worth a look."""
        misses = np.abs(wholes - sums)
        sizes = np.maximum(np.abs(wholes), self.units)
        chances = np.minimum((2 * misses + self.units) / (2 * sizes), 1)
        chances[misses > self.slack(counts)] = 1
        return np.asarray(chances.prod(axis=1))

    def agreeing(self, whole: Vector, parts: Integers) -> Mask:
        """The columns in which `parts` add up to `whole`, but for rounding."""
        misses = np.abs(whole - self.values[parts].sum(axis=0))
        return np.asarray(misses <= self.slack(np.array([len(parts)]))[0])

    def chance(self, whole: Vector, parts: Integers, leeway: float = 0.0) -> float:
        """The probability that unrelated rows would add up to `whole` as nearly as `parts` do.

        Only some columns need add up, since rates do not. `leeway` is a share of the whole by
        which a sum may miss it, beyond rounding.
        """
        values = self.values[parts]
        misses = np.abs(whole - values.sum(axis=0))
        slack = np.maximum(self.slack(np.array([len(parts)]))[0], leeway * np.abs(whole))
        several = (np.abs(values) > self.units).sum(axis=0) > 1
        large = np.abs(whole) >= _FEWEST_UNITS * self.units
        matched = np.flatnonzero((misses <= slack) & several & large)
        # Neither a sum nor an average lies under all of its parts.
        under = (whole != 0) & (whole < values.min(axis=0) - self.units) & (misses > slack)
        if not len(matched) or (len(matched) == 1 and under.sum() > len(whole) / 5):
            return 1.0
        # Round figures, such as multiples of 500, add up to each other far more often.
        in_units = np.round(values[:, matched] / self.units[matched]).astype(np.int64)
        steps = np.gcd.reduce(in_units, axis=0) * self.units[matched]
        spreads = np.sqrt(np.square(self.surprises[parts][:, matched]).sum(axis=0))
        widths = steps + 2 * misses[matched]
        chances = np.sort(widths / np.maximum(_SPREADS * spreads, widths))
        shares = values[:, matched] / whole[matched]
        if np.ptp(shares, axis=1).max() < 1e-3:
            # The rows are multiples of each other, as orders of one product are. Then one
            # match brings all the others, so only the likeliest counts.
            chances = chances[-1:]
        # Any of the columns might have been the ones to match.
        choices = [math.comb(len(self.units), count + 1) for count in range(len(chances))]
        return min(1.0, float((np.cumprod(chances) * choices).min()))


def _unit(column: Vector) -> float:
    """The place to which a column is rounded, even if it has been stored in four bytes since."""
    for decimals in range(6):
        if np.allclose(column, column.round(decimals), rtol=2e-7, atol=0):
            return 10.0**-decimals
    # Unrounded figures are often logarithms or ratios of small numbers, which add up exactly.
    return 1e-3 * float(np.median(np.abs(column[column != 0])))


def _surprises(values: Matrix) -> Matrix:
    """The residuals of each column on the earlier ones, with small rows weighing as large ones."""
    if not values.size:
        return values
    scaled = values / np.abs(values).mean(axis=0)
    sizes = np.maximum(np.abs(scaled).mean(axis=1, keepdims=True), 1e-9)
    basis, triangle = np.linalg.qr(values / sizes)
    residuals = np.zeros_like(values)
    residuals[:, : basis.shape[1]] = basis * triangle.diagonal() * sizes
    return residuals
