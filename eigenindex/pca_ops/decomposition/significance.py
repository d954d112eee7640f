"""Sampling adequacy, Bartlett's tests, and how firmly the data support a sign."""

from typing import Any, NamedTuple

import numpy as np

from eigenindex.pca_ops.arrays import Mask, Matrix, Vector
from eigenindex.pca_ops.decomposition.rotation import ZERO


class ChiSquared(NamedTuple):
    """A chi-squared test, or an array of them. `p` is the chance of a larger statistic."""

    statistic: Any
    df: Any
    p: Any


def _tested(statistic: Vector | float, df: Vector | float) -> ChiSquared:
    from scipy.special import chdtrc

    return ChiSquared(statistic, df, chdtrc(df, np.maximum(statistic, 0.0)))


def adequacy(correlation: Matrix) -> tuple[float, Vector, float, Mask]:
    """KMO overall and by indicator, as ``psych::KMO``, and the log determinant.

    Last come the indicators that depend on others. If any does, the figures are NaN.
    """
    values, vectors = np.linalg.eigh(correlation)
    null = values < values[-1] * 1e-12
    dependent = np.square(vectors[:, null]).sum(axis=1) > 1e-10
    if null.any():
        return np.nan, np.full(len(values), np.nan), np.nan, dependent
    inverse = (vectors / values) @ vectors.T
    root = np.sqrt(np.diag(inverse))
    off_diagonal = 1 - np.eye(len(values))
    partial = np.square(inverse / np.outer(root, root) * off_diagonal).sum(axis=0)
    simple = np.square(correlation * off_diagonal).sum(axis=0)
    with np.errstate(invalid="ignore"):  # an indicator that correlates with nothing gives 0/0
        overall, each = simple.sum() / (simple + partial).sum(), simple / (simple + partial)
    return float(overall), each, float(np.log(values).sum()), dependent


def sphericity_test(log_determinant: float, rows: int, p: int) -> ChiSquared:
    """Bartlett's test that a correlation matrix is the identity, as ``psych::cortest.bartlett``."""
    return _tested(-log_determinant * (rows - 1 - (2 * p + 5) / 6), p * (p - 1) / 2)


def trailing_test(eigenvalues: Vector, rows: int) -> ChiSquared:
    """Bartlett's test that the last p - q positive eigenvalues are equal, for q = 0 … p - 2."""
    p = len(eigenvalues)
    trailing = np.arange(p, 0, -1.0)
    mean = np.cumsum(eigenvalues[::-1])[::-1] / trailing
    mean_log = np.cumsum(np.log(eigenvalues[::-1]))[::-1] / trailing
    statistic = (rows - (2 * p + 11) / 6) * trailing * (np.log(mean) - mean_log)
    return _tested(statistic[:-1], ((trailing + 2) * (trailing - 1) / 2)[:-1])


def flip_chance(
    eigenvalues: Vector, vectors: Matrix, vote: Vector, component: int, rows: int
) -> float:
    """The chance that a fresh sample reverses the sign of ``vote · eigenvector``.

    It uses Anderson's large-sample variance of an eigenvector. `vectors` are all the (p, r)
    eigenvectors that are not null.
    """
    from scipy.special import ndtr

    sums = vote @ vectors
    own = eigenvalues[component]
    others = np.delete(eigenvalues[: len(sums)], component)
    gaps = np.maximum(np.abs(own - others), own * 1e-9)
    variance = (own * others / gaps**2 * np.delete(sums, component) ** 2).sum() / rows
    return float(ndtr(-abs(sums[component]) / max(np.sqrt(variance), ZERO)))
