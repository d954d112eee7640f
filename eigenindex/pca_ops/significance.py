"""Sampling adequacy and Bartlett's tests."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from eigenindex.pca_ops.arrays import Mask, Matrix, Vector


@dataclass(frozen=True)
class ChiSquared:
    """One or more chi-squared tests."""

    statistic: Vector
    df: Vector

    @property
    def p(self) -> Vector:
        """The chance of a larger statistic under the null hypothesis."""
        chance: Vector = chdtrc(self.df, np.maximum(self.statistic, 0.0))
        return chance


@dataclass(frozen=True)
class Adequacy:
    """KMO and the log determinant. They are NaN when some indicators are `dependent`."""

    kmo: float
    kmo_each: Vector
    log_determinant: float
    dependent: Mask


def adequacy(correlation: Matrix) -> Adequacy:
    """Kaiser-Meyer-Olkin measures of a correlation matrix, as ``psych::KMO``."""
    values, vectors = np.linalg.eigh(correlation)
    null = values < values[-1] * 1e-12
    dependent = np.square(vectors[:, null]).sum(axis=1) > 1e-10
    if null.any():
        return Adequacy(np.nan, np.full(len(values), np.nan), np.nan, dependent)
    inverse = (vectors / values) @ vectors.T
    root = np.sqrt(np.diag(inverse))
    off_diagonal = 1 - np.eye(len(values))
    partial = np.square(inverse / np.outer(root, root) * off_diagonal).sum(axis=0)
    simple = np.square(correlation * off_diagonal).sum(axis=0)
    with np.errstate(invalid="ignore"):  # an indicator that correlates with nothing gives 0/0
        overall, each = simple.sum() / (simple + partial).sum(), simple / (simple + partial)
    return Adequacy(float(overall), each, float(np.log(values).sum()), dependent)


def sphericity_test(log_determinant: float, rows: int, p: int) -> ChiSquared:
    """Bartlett's test that a correlation matrix is the identity, as ``psych::cortest.bartlett``."""
    statistic = -log_determinant * (rows - 1 - (2 * p + 5) / 6)
    return ChiSquared(np.array([statistic]), np.array([p * (p - 1) / 2]))


def trailing_test(eigenvalues: Vector, rows: int) -> ChiSquared:
    """Bartlett's test that the last p - q positive eigenvalues are equal, for q = 0 … p - 2."""
    p = len(eigenvalues)
    trailing = np.arange(p, 0, -1.0)
    mean = np.cumsum(eigenvalues[::-1])[::-1] / trailing
    mean_log = np.cumsum(np.log(eigenvalues[::-1]))[::-1] / trailing
    statistic = (rows - (2 * p + 11) / 6) * trailing * (np.log(mean) - mean_log)
    return ChiSquared(statistic[:-1], ((trailing + 2) * (trailing - 1) / 2)[:-1])
