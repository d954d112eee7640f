"""The one-factor model, by maximum likelihood."""

import numpy as np

from eigenindex.errors import refusal
from eigenindex.pca_ops.arrays import Matrix, Vector

LEAST_UNIQUENESS = 0.005
MOST_INDICATORS = 500


def one_factor(correlation: Matrix) -> tuple[Vector, Vector]:
    """Loadings, of either sign, and uniquenesses, as ``factanal(factors = 1)`` in R.

    Two columns do not settle a model, and get loadings of equal size.
    """
    from scipy.optimize import minimize

    if (p := len(correlation)) > MOST_INDICATORS:
        raise refusal("fit.factor_too_wide", most=MOST_INDICATORS, count=p)
    if np.linalg.eigvalsh(correlation)[0] < 1e-10:
        raise refusal("fit.factor_singular")
    if p == 2:
        r = correlation[0, 1]
        return np.sqrt(abs(r)) * np.array([1, np.sign(r)]), np.full(2, 1 - abs(r))

    def fitted(uniqueness: Vector) -> tuple[Vector, Vector]:
        root = np.sqrt(uniqueness)
        values, vectors = np.linalg.eigh(correlation / np.outer(root, root))
        return root * vectors[:, -1] * np.sqrt(max(values[-1] - 1, 0)), values[:-1]

    def misfit(uniqueness: Vector) -> tuple[float, Vector]:
        loadings, rest = fitted(uniqueness)
        return (rest - np.log(rest) - 1).sum(), (loadings**2 + uniqueness - 1) / uniqueness**2

    start = (1 - 0.5 / p) / np.diag(np.linalg.inv(correlation))
    bounds, options = [(LEAST_UNIQUENESS, 1)] * p, {"ftol": 1e-15, "gtol": 1e-10}
    uniqueness = minimize(misfit, start, jac=True, bounds=bounds, options=options).x
    return fitted(uniqueness)[0], uniqueness
