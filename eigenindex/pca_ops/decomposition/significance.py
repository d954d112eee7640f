"""Tests of whether the data suits a PCA, and of how firmly it settles a component's sign.

A fit reports these among its diagnostics. Only Bartlett's rule for the number of components lets
one of them change a result. SciPy is imported on first use, since it is slow to load.
"""

from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from eigenindex.pca_ops.arrays import Mask, Matrix, Vector
from eigenindex.pca_ops.decomposition.rotation import NEGLIGIBLE_ENTRY
from eigenindex.pca_ops.decomposition.spectrum import EIGENVALUE_TOLERANCE

# The conventional level, which every test here is held to.
SIGNIFICANCE_LEVEL = 0.05
# An eigenvalue under this fraction of the largest is rounding, and makes the matrix singular.
_NULL_EIGENVALUE = 1e-12
# An indicator takes part in a dependency if more than rounding of it lies in the null space.
_LEAST_SQUARE_IN_NULL_SPACE = 1e-10

Figures = TypeVar("Figures", float, Vector)


@dataclass(frozen=True)
class ChiSquared(Generic[Figures]):
    """The outcome of a chi-squared test, or of an array of them.

    Attributes:
        statistic: The test statistic.
        df: Its degrees of freedom.
        p: The chance of a larger statistic if the null hypothesis holds.
    """

    statistic: Figures
    df: Figures
    p: Figures


@dataclass(frozen=True, kw_only=True)
class Adequacy:
    """How well a correlation matrix suits a PCA. The figures are NaN if it is singular.

    Attributes:
        kmo: The Kaiser-Meyer-Olkin measure of sampling adequacy, from 0 to 1.
        kmo_by_indicator: The same measure for each of the p indicators.
        log_determinant: The logarithm of the determinant, for `sphericity_test`.
        dependent: The indicators that can be computed from others, and so make it singular.
    """

    kmo: float
    kmo_by_indicator: Vector
    log_determinant: float
    dependent: Mask


def sampling_adequacy(correlation: Matrix) -> Adequacy:
    """Compare the correlations with the partial correlations, as ``psych::KMO`` does in R.

    Example:
        >>> correlation = np.array([[1, 0.5, 0.5], [0.5, 1, 0.5], [0.5, 0.5, 1]])
        >>> round(sampling_adequacy(correlation).kmo, 3)
        0.692
    """
    values, vectors = np.linalg.eigh(correlation)
    is_null = values < values[-1] * _NULL_EIGENVALUE
    dependent = np.square(vectors[:, is_null]).sum(axis=1) > _LEAST_SQUARE_IN_NULL_SPACE
    if is_null.any():
        undefined = np.full(len(values), np.nan)
        return Adequacy(
            kmo=np.nan, kmo_by_indicator=undefined, log_determinant=np.nan, dependent=dependent
        )
    inverse = (vectors / values) @ vectors.T
    root = np.sqrt(np.diag(inverse))
    off_diagonal = 1 - np.eye(len(values))
    squared_partial = np.square(inverse / np.outer(root, root) * off_diagonal).sum(axis=0)
    squared_simple = np.square(correlation * off_diagonal).sum(axis=0)
    squared_both = squared_simple + squared_partial
    with np.errstate(invalid="ignore"):  # an indicator that correlates with nothing gives 0/0
        return Adequacy(
            kmo=float(squared_simple.sum() / squared_both.sum()),
            kmo_by_indicator=squared_simple / squared_both,
            log_determinant=float(np.log(values).sum()),
            dependent=dependent,
        )


def sphericity_test(log_determinant: float, rows: int, indicators: int) -> ChiSquared[float]:
    """Test that no indicators are correlated, as ``psych::cortest.bartlett`` does in R."""
    statistic = -log_determinant * (rows - 1 - (2 * indicators + 5) / 6)
    return _chi_squared(statistic, df=indicators * (indicators - 1) / 2)


def trailing_test(eigenvalues: Vector, rows: int) -> ChiSquared[Vector]:
    """Test that the eigenvalues after the first q are all equal, by Bartlett's statistic.

    Args:
        eigenvalues: The p positive eigenvalues, largest first.
        rows: The number of rows that they come from.

    Returns:
        An array of tests, for q from 0 to p - 2.
    """
    p = len(eigenvalues)
    trailing_count = np.arange(p, 0, -1.0)
    mean = np.cumsum(eigenvalues[::-1])[::-1] / trailing_count
    mean_log = np.cumsum(np.log(eigenvalues[::-1]))[::-1] / trailing_count
    statistic = (rows - (2 * p + 11) / 6) * trailing_count * (np.log(mean) - mean_log)
    df = (trailing_count + 2) * (trailing_count - 1) / 2
    # The last eigenvalue alone has nothing to be equal to.
    return _chi_squared(statistic[:-1], df=df[:-1])


def _chi_squared(statistic: Figures, df: Figures) -> ChiSquared[Figures]:
    from scipy.special import chdtrc

    return ChiSquared(statistic, df, p=chdtrc(df, np.maximum(statistic, 0.0)))


def flip_chance(
    eigenvalues: Vector, vectors: Matrix, votes: Vector, *, component: int, rows: int
) -> float:
    """Estimate the chance that a fresh sample would give a component the opposite sign.

    The sign is that of ``votes @ eigenvector``. Its variance follows from Anderson's large-sample
    variance of an eigenvector, which is large where another eigenvalue is near.

    Args:
        eigenvalues: All the eigenvalues, largest first.
        vectors: The (p, r) eigenvectors of all the components that have any variance.
        votes: What each indicator's entry counts for in the sign.
        component: The component in question, counted from 0.
        rows: The number of rows in a sample.
    """
    from scipy.special import ndtr

    sums = votes @ vectors
    eigenvalue = eigenvalues[component]
    other_eigenvalues = np.delete(eigenvalues[: len(sums)], component)
    other_sums = np.delete(sums, component)
    gaps = np.maximum(np.abs(eigenvalue - other_eigenvalues), eigenvalue * EIGENVALUE_TOLERANCE)
    variance = (eigenvalue * other_eigenvalues / gaps**2 * other_sums**2).sum() / rows
    standard_error = max(np.sqrt(variance), NEGLIGIBLE_ENTRY)
    return float(ndtr(-abs(sums[component]) / standard_error))
