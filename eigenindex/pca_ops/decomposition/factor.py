"""The model of one common factor, fitted by maximum likelihood.

`method: factor` takes its weights from this model, and the audit reports its loadings. Unlike a
component, a factor explains only what the indicators share. The rest of an indicator's variance
is its uniqueness.
"""

from dataclasses import dataclass

import numpy as np

from eigenindex.errors import refusal
from eigenindex.pca_ops.arrays import Matrix, Vector

# The lower bound of R's `factanal`. A uniqueness that ends on it is a sign of a poor model.
LEAST_UNIQUENESS = 0.005
# Every step of the search decomposes a p × p matrix, and this limit keeps the whole to seconds.
FACTOR_MOST_INDICATORS = 500
# A smaller eigenvalue is rounding, and the likelihood of a singular matrix has no maximum.
_LEAST_EIGENVALUE = 1e-10
# Near the limit of float64, so that the result does not depend on where the search stops.
_SEARCH_TOLERANCES = {"ftol": 1e-15, "gtol": 1e-10}


@dataclass(frozen=True)
class CommonFactor:
    """One factor behind p indicators.

    Attributes:
        loadings: The (p,) correlations of the indicators with it. Their common sign is arbitrary.
        uniqueness: The (p,) shares of the indicators' variances that it leaves unexplained.
    """

    loadings: Vector
    uniqueness: Vector


def fit_one_factor(correlation: Matrix) -> CommonFactor:
    """Fit one factor to a (p, p) correlation matrix, as ``factanal(factors = 1)`` does in R.

    Two indicators do not settle a model, and get loadings of equal size.

    Raises:
        InputError: If the matrix is singular, or has more than `FACTOR_MOST_INDICATORS`.

    Example:
        >>> correlation = np.array([[1, 0.72, 0.63], [0.72, 1, 0.56], [0.63, 0.56, 1]])
        >>> np.abs(fit_one_factor(correlation).loadings).round(3)
        array([0.9, 0.8, 0.7])
    """
    from scipy.optimize import minimize

    indicators = len(correlation)
    if indicators > FACTOR_MOST_INDICATORS:
        raise refusal("fit.factor_too_wide", most=FACTOR_MOST_INDICATORS, count=indicators)
    if np.linalg.eigvalsh(correlation)[0] < _LEAST_EIGENVALUE:
        raise refusal("fit.factor_singular")
    if indicators == 2:
        r = correlation[0, 1]
        loadings = np.sqrt(abs(r)) * np.array([1, np.sign(r)])
        return CommonFactor(loadings, uniqueness=np.full(2, 1 - abs(r)))
    # Jöreskog's starting values, which R uses too.
    start = (1 - 0.5 / indicators) / np.diag(np.linalg.inv(correlation))
    search = minimize(
        _misfit_and_gradient,
        start,
        args=(correlation,),
        jac=True,
        bounds=[(LEAST_UNIQUENESS, 1)] * indicators,
        options=_SEARCH_TOLERANCES,
    )
    loadings, _ = _best_loadings(search.x, correlation)
    return CommonFactor(loadings, uniqueness=search.x)


def _best_loadings(uniqueness: Vector, correlation: Matrix) -> tuple[Vector, Vector]:
    """Give the likeliest loadings for some uniquenesses, and the eigenvalues left unexplained."""
    root = np.sqrt(uniqueness)
    ascending, vectors = np.linalg.eigh(correlation / np.outer(root, root))
    loadings = root * vectors[:, -1] * np.sqrt(max(ascending[-1] - 1, 0))
    return loadings, ascending[:-1]


def _misfit_and_gradient(uniqueness: Vector, correlation: Matrix) -> tuple[float, Vector]:
    """Give the discrepancy whose minimum is the maximum of the likelihood, with its gradient."""
    loadings, unexplained = _best_loadings(uniqueness, correlation)
    misfit = (unexplained - np.log(unexplained) - 1).sum()
    gradient = (loadings**2 + uniqueness - 1) / uniqueness**2
    return misfit, gradient
