"""Each column's standard deviation within groups of rows, batch by batch, ignoring gaps."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from eigenindex.pca_ops.arrays import Integers, Matrix, Vector
from eigenindex.pca_ops.statistics.ranks import in_groups


@dataclass(frozen=True)
class Spread:
    """Counts, means and centred sums of squares and cubes, each of shape (p, groups)."""

    count: Matrix
    mean: Matrix
    squares: Matrix
    cubes: Matrix

    @classmethod
    def of(cls, x: Matrix, group: Integers | None, groups: int) -> Self:
        """The spread of (p, n) data in which NaN is a gap."""
        spread = cls(*np.zeros((4, len(x), groups)))
        if x.shape[1] == 0:
            return spread
        if group is None:
            return cls(*_of_all(x)[:, :, None])
        order = in_groups(group)
        x, group = x.take(order, axis=1), group[order]
        present, starts, sizes = np.unique(group, return_index=True, return_counts=True)
        gaps = np.isnan(x)
        x[gaps] = 0.0
        count = sizes - np.add.reduceat(gaps, starts, axis=1, dtype=np.int64)
        mean = np.add.reduceat(x, starts, axis=1) / np.maximum(count, 1)
        x -= np.repeat(mean, sizes, axis=1)
        x[gaps] = 0.0
        spread.count[:, present] = count
        spread.mean[:, present] = mean
        spread.squares[:, present] = np.add.reduceat(squared := x * x, starts, axis=1)
        spread.cubes[:, present] = np.add.reduceat(np.multiply(squared, x, out=x), starts, axis=1)
        return spread

    def merge(self, other: "Spread") -> "Spread":
        """The spread of both sets of rows."""
        count = self.count + other.count
        share = other.count / np.maximum(count, 1)
        delta = other.mean - self.mean
        squares = self.squares + other.squares + delta**2 * self.count * share
        cubes = self.cubes + other.cubes + delta**3 * self.count * share * (1 - 2 * share)
        cubes += 3 * delta * ((1 - share) * other.squares - share * self.squares)
        return Spread(count, self.mean + delta * share, squares, cubes)

    def pooled(self) -> "Spread":
        """The spread of all the groups as one."""
        count = self.count.sum(axis=1, keepdims=True)
        mean = (self.count * self.mean).sum(axis=1, keepdims=True) / np.maximum(count, 1)
        delta = self.mean - mean
        squares = self.squares + self.count * delta**2
        cubes = self.cubes + 3 * delta * self.squares + self.count * delta**3
        return Spread(count, mean, *(one.sum(axis=1, keepdims=True) for one in (squares, cubes)))

    def as_array(self) -> Matrix:
        """The four figures, one after another."""
        return np.array([self.count, self.mean, self.squares, self.cubes])

    def sd(self) -> Matrix:
        """Sample standard deviations: NaN under two values, exactly 0 for a constant."""
        sd = np.sqrt(self.squares / np.where(self.count > 1, self.count - 1, np.nan))
        return np.where(sd <= 1e-13 * np.abs(self.mean), 0.0, sd)


def _of_all(x: Matrix) -> Matrix:
    ones, count = np.ones(x.shape[1]), np.full(len(x), float(x.shape[1]))
    sums, gaps = x.dot(ones), np.empty(0, np.int64)
    x = x.copy()
    if np.isnan(sums).any():
        gaps = np.flatnonzero(np.isnan(x))
        x.ravel()[gaps] = 0.0
        sums, count = x.dot(ones), count - np.bincount(gaps // len(ones), minlength=len(x))
    mean = sums / np.maximum(count, 1)
    x -= mean[:, None]
    x.ravel()[gaps] = 0.0
    return np.array([count, mean, np.einsum("ij,ij->i", x, x), cubes_of(x)])


def cubes_of(x: Matrix) -> Vector:
    """Each column's sum of cubes."""
    sums: Vector = np.einsum("ij,ij,ij->i", x, x, x)
    return sums


def extremes(x: Matrix) -> tuple[Vector, Vector]:
    """The lowest and the highest value of each column, NaN for one that has only gaps."""
    return np.fmin.reduce(x, axis=1, initial=np.nan), np.fmax.reduce(x, axis=1, initial=np.nan)
