"""Each column's count, mean and spread within groups of rows, batch by batch and despite gaps.

Validation keeps these for each period, to find constant columns, to describe the indicators and to
give the gates something to compare. Scoring keeps them for each cluster. Unlike `Moments`, they
treat every column by itself, and so need no complete rows.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from eigenindex.pca_ops.arrays import Integers, Matrix, Vector
from eigenindex.pca_ops.statistics.ranks import in_groups

# A standard deviation under this fraction of the mean is the rounding of a constant column.
_LEAST_RELATIVE_SD = 1e-13


@dataclass(frozen=True)
class Spread:
    """Summaries of p columns in some groups. Every field has the shape (p, groups).

    Attributes:
        count: The number of values that are not gaps.
        mean: Their mean, or 0 if there are none.
        squares: The sum of their squared differences from that mean.
        cubes: The sum of the cubed differences, from which the skewness follows.

    Example:
        >>> x = np.array([[1.0, 3.0, np.nan, 10.0, 10.0]])
        >>> spread = Spread.of(x, group=np.array([0, 0, 0, 1, 1]), groups=2)
        >>> spread.mean, spread.sd().round(2)
        (array([[ 2., 10.]]), array([[1.41, 0.  ]]))
    """

    count: Matrix
    mean: Matrix
    squares: Matrix
    cubes: Matrix

    @classmethod
    def of(cls, x: Matrix, group: Integers | None, groups: int) -> Self:
        """Summarise (p, n) data in which NaN is a gap.

        Args:
            x: The data, which is left as it is.
            group: Each row's group, counted from 0. None puts all rows in one.
            groups: The number of groups, including any that have no row here.
        """
        if x.shape[1] and group is None:
            return cls.from_array(_summarise_all(x)[:, :, None])
        figures = np.zeros((4, len(x), groups))
        if x.shape[1] and group is not None:
            present, of_present = _summarise_groups(x, group)
            figures[:, :, present] = of_present
        return cls.from_array(figures)

    @classmethod
    def from_array(cls, figures: Matrix) -> Self:
        """Undo `as_array`."""
        count, mean, squares, cubes = figures
        return cls(count=count, mean=mean, squares=squares, cubes=cubes)

    def as_array(self) -> Matrix:
        """Give the four fields as one (4, p, groups) array, for storing."""
        return np.array([self.count, self.mean, self.squares, self.cubes])

    def merge(self, other: "Spread") -> "Spread":
        """Give the spread of both sets of rows, by the pairwise update of central moments."""
        count = self.count + other.count
        other_share = other.count / np.maximum(count, 1)
        difference = other.mean - self.mean
        squares = self.squares + other.squares + difference**2 * self.count * other_share
        cubes_between = difference**3 * self.count * other_share * (1 - 2 * other_share)
        cubes = self.cubes + other.cubes + cubes_between
        cubes += 3 * difference * ((1 - other_share) * other.squares - other_share * self.squares)
        mean = self.mean + difference * other_share
        return Spread(count=count, mean=mean, squares=squares, cubes=cubes)

    def pooled(self) -> "Spread":
        """Give the spread of all the groups as one."""
        count = self.count.sum(axis=1, keepdims=True)
        mean = (self.count * self.mean).sum(axis=1, keepdims=True) / np.maximum(count, 1)
        difference = self.mean - mean
        squares = self.squares + self.count * difference**2
        cubes = self.cubes + 3 * difference * self.squares + self.count * difference**3
        return Spread(
            count=count,
            mean=mean,
            squares=squares.sum(axis=1, keepdims=True),
            cubes=cubes.sum(axis=1, keepdims=True),
        )

    def sd(self) -> Matrix:
        """Give the sample standard deviations: NaN under two values, and exactly 0 if constant."""
        sd = np.sqrt(self.squares / np.where(self.count > 1, self.count - 1, np.nan))
        return np.where(sd <= _LEAST_RELATIVE_SD * np.abs(self.mean), 0.0, sd)


def cubes_of(x: Matrix) -> Vector:
    """Give each column's sum of cubes, without an array of the cubes themselves."""
    sums: Vector = np.einsum("ij,ij,ij->i", x, x, x)
    return sums


def extremes(x: Matrix) -> tuple[Vector, Vector]:
    """Give the lowest and the highest value of each column, or NaN for one that has only gaps."""
    return np.fmin.reduce(x, axis=1, initial=np.nan), np.fmax.reduce(x, axis=1, initial=np.nan)


def _summarise_all(x: Matrix) -> Matrix:
    """Give the (4, p) figures of all rows together. Every batch of a run comes through here."""
    columns, rows = x.shape
    ones = np.ones(rows)
    count = np.full(columns, float(rows))
    sums = x.dot(ones)
    centred = x.copy()
    # A sum is NaN if any term is, so data without gaps is never searched for them.
    gap_cells = np.empty(0, np.int64)
    if np.isnan(sums).any():
        gap_cells = np.flatnonzero(np.isnan(centred))
        centred.ravel()[gap_cells] = 0.0
        sums = centred.dot(ones)
        count -= np.bincount(gap_cells // rows, minlength=columns)
    mean = sums / np.maximum(count, 1)
    centred -= mean[:, None]
    centred.ravel()[gap_cells] = 0.0
    return np.array([count, mean, np.einsum("ij,ij->i", centred, centred), cubes_of(centred)])


def _summarise_groups(x: Matrix, group: Integers) -> tuple[Integers, Matrix]:
    """Give the m groups that occur, and their (4, p, m) figures.

    The rows are copied in the order of their groups, so that each sum is over one stretch.
    """
    order = in_groups(group)
    present, starts, sizes = np.unique(group[order], return_index=True, return_counts=True)
    centred = x.take(order, axis=1)
    gaps = np.isnan(centred)
    centred[gaps] = 0.0
    count = sizes - np.add.reduceat(gaps, starts, axis=1, dtype=np.int64)
    mean = np.add.reduceat(centred, starts, axis=1) / np.maximum(count, 1)
    centred -= np.repeat(mean, sizes, axis=1)
    centred[gaps] = 0.0
    powers = centred * centred
    squares = np.add.reduceat(powers, starts, axis=1)
    powers *= centred
    cubes = np.add.reduceat(powers, starts, axis=1)
    return present, np.array([count, mean, squares, cubes])
