"""Means and centred cross-products that can be merged, so a table is summarised batch by batch.

A run never needs all its rows in memory to fit a linear index. It takes the `Moments` of each
batch and merges them, and the standard deviations, correlations and components follow from those.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from eigenindex.pca_ops.arrays import Integers, Mask, Matrix, Vector

# Two rows lie on a line, so any two columns of them correlate perfectly.
FEWEST_ROWS = 3
# A float64 ends near 1e308 and 1e-308. Between these limits even a fourth power stays inside.
_SMALLEST_SD = 1e-70
_LARGEST_SD = 1e70


@dataclass(frozen=True)
class Moments:
    """The means and centred cross-products of some rows of p columns.

    Attributes:
        rows: The number of rows.
        weight: The sum of their weights, which is `rows` if they have none.
        mean: The (p,) weighted means.
        scatter: The (p, p) weighted sums of centred cross-products. While there are fewer rows
            than columns it is instead a (p, m) root F, such that ``F @ F.T`` gives those sums.
            A wide table therefore never needs a p × p matrix.
        low: The (p,) lowest values.
        high: The (p,) highest values.

    Example:
        >>> first = Moments.of(np.array([[1.0, 2.0], [4.0, 2.0]]))
        >>> second = Moments.of(np.array([[3.0], [0.0]]))
        >>> both = first.merge(second)
        >>> both.mean, both.sd()
        (array([2., 2.]), array([1., 2.]))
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
        """Compute the moments of (p, n) data without gaps.

        Args:
            x: The data. It is overwritten, which spares a copy of every batch of a run.
            weights: A positive weight for each row, or None if all rows count alike.
            extremes: Each column's minimum and maximum, if the caller already has them.
        """
        columns, rows = x.shape
        low, high = extremes or (x.min(axis=1), x.max(axis=1))
        if weights is None:
            total_weight = float(rows)
            mean = x.dot(np.ones(rows)) / total_weight
        else:
            total_weight = float(weights.sum())
            mean = x.dot(weights) / total_weight
        x -= mean[:, None]
        if weights is not None:
            x *= np.sqrt(weights)
        scatter = x.copy() if rows < columns else x @ x.T
        return cls(rows=rows, weight=total_weight, mean=mean, scatter=scatter, low=low, high=high)

    @classmethod
    def of_covariance(cls, covariance: Matrix, rows: int) -> Self:
        """Give the moments behind a (p, p) covariance matrix of so many rows.

        A matrix does not tell the means or the extremes. They are taken as zero and infinite.
        """
        columns = len(covariance)
        return cls(
            rows=rows,
            weight=rows,
            mean=np.zeros(columns),
            scatter=covariance * (rows - 1),
            low=np.full(columns, -np.inf),
            high=np.full(columns, np.inf),
        )

    @property
    def is_root(self) -> bool:
        """Whether `scatter` is the (p, m) root of the cross-products."""
        return bool(self.scatter.shape[1] < self.scatter.shape[0])

    @property
    def divisor(self) -> float:
        """What turns cross-products into covariances: n - 1, if the weights have a mean of 1."""
        return self.weight * (self.rows - 1) / self.rows

    @property
    def varying(self) -> Mask:
        """The columns that have more than one value."""
        return self.low < self.high

    def of_extreme_scale(self) -> Mask:
        """Find the columns that vary, but by too much or too little to be computed with."""
        sd = self.sd()
        computable = (sd > _SMALLEST_SD) & (sd < _LARGEST_SD)
        finite = np.isfinite(self.low) & np.isfinite(self.high)
        extreme: Mask = finite & self.varying & ~computable
        return extreme

    def merge(self, other: "Moments") -> "Moments":
        """Give the moments of both sets of rows, by Chan, Golub and LeVeque's update."""
        weight = self.weight + other.weight
        mean_difference = other.mean - self.mean
        # The scatter of the two means around the common one is the outer product of this vector.
        between = mean_difference * np.sqrt(self.weight * other.weight / weight)
        root_width = self.scatter.shape[1] + other.scatter.shape[1] + 1
        if root_width < len(self.mean):
            scatter = np.hstack([self.scatter, other.scatter, between[:, None]])
        else:
            scatter = np.outer(between, between)
            scatter += self.cross_products()
            scatter += other.cross_products()
        return Moments(
            rows=self.rows + other.rows,
            weight=weight,
            mean=self.mean + mean_difference * (other.weight / weight),
            scatter=scatter,
            low=np.minimum(self.low, other.low),
            high=np.maximum(self.high, other.high),
        )

    def without(self, part: "Moments") -> "Moments":
        """Undo `merge` for some of the rows. The extremes stay those of all the rows."""
        weight = self.weight - part.weight
        mean_difference = (self.mean - part.mean) * (self.weight / weight)
        between = np.outer(mean_difference, mean_difference) * (weight * part.weight / self.weight)
        return replace(
            self,
            rows=self.rows - part.rows,
            weight=weight,
            mean=part.mean + mean_difference,
            scatter=self.cross_products() - part.cross_products() - between,
        )

    def select(self, columns: Integers) -> "Moments":
        """Give the moments of the columns at some positions."""
        scatter = self.scatter[columns]
        if not self.is_root:
            scatter = scatter[:, columns]
        elif scatter.shape[1] >= len(columns):
            # The table is no longer wide, and only its shape tells a root from the full matrix.
            scatter = scatter @ scatter.T
        return Moments(
            rows=self.rows,
            weight=self.weight,
            mean=self.mean[columns],
            scatter=scatter,
            low=self.low[columns],
            high=self.high[columns],
        )

    def cross_products(self) -> Matrix:
        """Give the (p, p) sums of centred cross-products."""
        if self.is_root:
            return self.scatter @ self.scatter.T
        return self.scatter

    def squares(self) -> Vector:
        """Give each column's sum of centred squares."""
        if not self.is_root:
            return self.scatter.diagonal()
        sums: Vector = np.einsum("ij,ij->i", self.scatter, self.scatter)
        return sums

    def sd(self) -> Vector:
        """Give each column's sample standard deviation, with n - 1 as in R and SPSS."""
        return np.sqrt(np.maximum(self.squares(), 0.0) / self.divisor)

    def covariance(self) -> Matrix:
        """Give the (p, p) sample covariance matrix."""
        return self.cross_products() / self.divisor

    def correlation(self) -> Matrix:
        """Give the (p, p) correlation matrix. No column may be constant."""
        sd = self.sd()
        correlation: Matrix = np.clip(self.covariance() / np.outer(sd, sd), -1.0, 1.0)
        np.fill_diagonal(correlation, 1.0)
        return correlation

    def covariance_of(self, coefficients: Matrix) -> Matrix:
        """Give the (k, k) covariance of k weighted sums of the columns, from (p, k) weights."""
        half = coefficients.T @ self.scatter
        if self.is_root:
            return half @ half.T / self.divisor
        return half @ coefficients / self.divisor

    def sd_of(self, coefficients: Vector) -> float:
        """Give the standard deviation of one weighted sum of the columns, from (p,) weights."""
        variance = self.covariance_of(coefficients[:, None]).item()
        return float(np.sqrt(max(variance, 0.0)))
