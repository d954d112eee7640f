"""Tries the remedies for a dominant row, so that `dominance` advises only one that works.

A logarithm makes a low outlier worse, and a cap of 1% hardly moves the largest of 30 values. Both
can be tried without another pass, from a column's sums and the values at its two ends.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from eigenindex.model.description.diagnostics import is_dominant
from eigenindex.pca_ops.arrays import Vector

# With more values than this far out at one end, they are no outliers but a part of the data.
_MOST_CAPPED = 10
# A share that is rounded up caps up to twice as many values, and some must be left beyond those.
_KEPT = 2 * _MOST_CAPPED + 2


@dataclass(frozen=True, kw_only=True)
class Spread:
    """What the remedies need of a column's values.

    Attributes:
        count: Their number.
        total: Their sum.
        squares: The sum of their squares.
        lowest: The lowest few, from the lowest up.
        highest: The highest few, from the highest down.
    """

    count: int
    total: float
    squares: float
    lowest: Vector
    highest: Vector

    @classmethod
    def of(cls, values: Vector) -> Self:
        """Sum up some values."""
        ascending = np.sort(values)
        return cls(
            count=len(values),
            total=float(values.sum()),
            squares=float(values @ values),
            lowest=ascending[:_KEPT].copy(),
            highest=ascending[::-1][:_KEPT].copy(),
        )

    def merge(self, other: "Spread") -> "Spread":
        """Give the spread of both sets of values."""
        return Spread(
            count=self.count + other.count,
            total=self.total + other.total,
            squares=self.squares + other.squares,
            lowest=np.sort(np.concatenate([self.lowest, other.lowest]))[:_KEPT],
            highest=np.sort(np.concatenate([self.highest, other.highest]))[::-1][:_KEPT],
        )

    def is_even(self, capped: int = 0) -> bool:
        """Whether the values vary and none dominates, once so many are `capped` at each end."""
        low = self.lowest[capped]
        high = self.highest[capped]
        removed = np.concatenate([self.lowest[:capped], self.highest[:capped]])
        total = self.total - removed.sum() + capped * (low + high)
        squares = self.squares - removed @ removed + capped * (low**2 + high**2)
        mean = total / self.count
        variance = (squares - total * mean) / (self.count - 1)
        if not variance > 0:
            return False
        distances = np.array([mean - low, high - mean]) / math.sqrt(variance)
        return not is_dominant(distances, self.count).any()

    def sufficient_tail(self) -> float | None:
        """The smallest round share for `winsorize` that leaves no value dominant, if any does."""
        for capped in range(1, _MOST_CAPPED + 1):
            tail = _rounded_up(capped / (self.count - 1))
            reached = math.ceil(tail * (self.count - 1))
            if reached >= len(self.lowest) or self.lowest[reached] >= self.highest[reached]:
                # The caps would meet, and leave a constant.
                return None
            if self.is_even(capped):
                return tail
        return None


def _rounded_up(share: float) -> float:
    """A share, rounded up to one significant digit.

    >>> _rounded_up(1 / 102), _rounded_up(1 / 29)
    (0.01, 0.04)
    """
    decimals = -math.floor(math.log10(share))
    digit = math.ceil(share * 10**decimals)
    return float(f"{digit}e-{decimals}")
