"""Centred moments that merge, so that a table can be summarised batch by batch."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from eigenindex.pca_ops.arrays import Integers, Matrix, Vector


@dataclass(frozen=True)
class Moments:
    """The mean and centred cross-products of some rows of p columns.

    While there are fewer rows than columns, `scatter` is a (p, m) root F with F·F' equal to the
    cross-products, so a wide table never needs a p × p matrix. Otherwise it is that matrix.
    """

    rows: int
    weight: float
    mean: Vector
    scatter: Matrix
    low: Vector
    high: Vector

    @classmethod
    def of(
        cls,
        x: Matrix,
        weights: Vector | None = None,
        extremes: tuple[Vector, Vector] | None = None,
    ) -> Self:
        """The moments of (p, n) data with positive weights. Overwrites `x`.

        `extremes` are each column's minimum and maximum, where the caller already has them.
        """
        low, high = extremes or (x.min(axis=1), x.max(axis=1))
        total = float(x.shape[1] if weights is None else weights.sum())
        mean = x.dot(np.ones(x.shape[1]) if weights is None else weights) / total
        x -= mean[:, None]
        if weights is not None:
            x *= np.sqrt(weights)
        scatter = x.copy() if x.shape[1] < x.shape[0] else x @ x.T
        return cls(x.shape[1], total, mean, scatter, low, high)

    @classmethod
    def of_covariance(cls, covariance: Matrix, rows: int) -> Self:
        """The moments behind a published matrix. Its means and extremes are unknown."""
        zeros = np.zeros(len(covariance))
        return cls(rows, rows, zeros, covariance * (rows - 1), zeros - np.inf, zeros + np.inf)

    @property
    def is_root(self) -> bool:
        """Whether `scatter` is the (p, m) root."""
        return bool(self.scatter.shape[1] < self.scatter.shape[0])

    @property
    def divisor(self) -> float:
        """What n - 1 becomes for weights that are rescaled to mean 1."""
        return self.weight * (self.rows - 1) / self.rows

    def merge(self, other: "Moments") -> "Moments":
        """The moments of both sets of rows (Chan, Golub and LeVeque's update)."""
        weight = self.weight + other.weight
        delta = other.mean - self.mean
        shift = delta * np.sqrt(self.weight * other.weight / weight)
        if self.scatter.shape[1] + other.scatter.shape[1] + 1 < len(delta):
            scatter = np.hstack([self.scatter, other.scatter, shift[:, None]])
        else:
            scatter = np.outer(shift, shift)
            scatter += self.cross_products()
            scatter += other.cross_products()
        return Moments(
            self.rows + other.rows,
            weight,
            self.mean + delta * (other.weight / weight),
            scatter,
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
        )

    def without(self, part: "Moments") -> "Moments":
        """The moments once some of the rows are taken out. The extremes stay those of all."""
        weight = self.weight - part.weight
        delta = (self.mean - part.mean) * (self.weight / weight)
        between = np.outer(delta, delta) * (weight * part.weight / self.weight)
        return replace(
            self,
            rows=self.rows - part.rows,
            weight=weight,
            mean=part.mean + delta,
            scatter=self.cross_products() - part.cross_products() - between,
        )

    def select(self, columns: Integers) -> "Moments":
        """The moments of some of the columns."""
        scatter = self.scatter[columns]
        if not self.is_root:
            scatter = scatter[:, columns]
        elif scatter.shape[1] >= len(columns):
            scatter = scatter @ scatter.T
        mean, low, high = self.mean[columns], self.low[columns], self.high[columns]
        return Moments(self.rows, self.weight, mean, scatter, low, high)

    def cross_products(self) -> Matrix:
        """The (p, p) sums of centred cross-products."""
        return self.scatter @ self.scatter.T if self.is_root else self.scatter

    def squares(self) -> Vector:
        """Each column's sum of centred squares."""
        sums: Vector = (
            np.einsum("ij,ij->i", self.scatter, self.scatter)
            if self.is_root
            else np.diag(self.scatter)
        )
        return sums

    def sd(self) -> Vector:
        """Each column's sample standard deviation."""
        return np.sqrt(np.maximum(self.squares(), 0.0) / self.divisor)

    def covariance(self) -> Matrix:
        """The (p, p) sample covariance matrix."""
        return self.cross_products() / self.divisor

    def correlation(self) -> Matrix:
        """The (p, p) correlation matrix."""
        sd = self.sd()
        correlation: Matrix = np.clip(self.covariance() / np.outer(sd, sd), -1.0, 1.0)
        np.fill_diagonal(correlation, 1.0)
        return correlation

    def covariance_of(self, coefficients: Matrix) -> Matrix:
        """The (k, k) covariance of the combinations given by (p, k) coefficients."""
        half = coefficients.T @ self.scatter
        return (half @ half.T if self.is_root else half @ coefficients) / self.divisor


def merged(first: Moments | None, second: Moments) -> Moments:
    """`second` added to a running total that starts as None."""
    return second if first is None else first.merge(second)
