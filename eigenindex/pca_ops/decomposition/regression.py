"""Principal component regression."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.composite.solution import Recipe, Solution, spectrum_of
from eigenindex.pca_ops.decomposition.moments import Moments, merged


@dataclass(frozen=True)
class Regression:
    """``predicted = intercept + coefficients · x``, in the indicators' own units."""

    intercept: float
    coefficients: Vector
    rows: int
    r_squared: float
    rmse: float
    cv_rmse: float = float("nan")
    folds: int = 0


@dataclass(frozen=True)
class Fold:
    """Rows that are held out together."""

    indicators: Moments  # of the p indicators, over all its rows
    known: Moments | None  # of the indicators and then the target, where the target is known

    def merge(self, other: "Fold") -> "Fold":
        """The fold with the rows of both."""
        known = merged(self.known, other.known) if other.known else self.known
        return Fold(self.indicators.merge(other.indicators), known)


def regress(solution: Solution, recipe: Recipe, folds: Sequence[Fold]) -> Regression:
    """Least squares on the kept components, as ``pls::pcr(scale = TRUE)``.

    The cross-validated error refits the standardization, the components and the regression
    without each fold in turn.
    """
    everything = reduce(Moments.merge, [fold.indicators for fold in folds])
    known = reduce(Moments.merge, [fold.known for fold in folds if fold.known])
    fitted = _least_squares(solution.basis, known)
    held_out = [(fold.indicators, fold.known) for fold in folds if fold.known]
    if len(held_out) < 2 or known.rows - max(part.rows for _, part in held_out) < 2:
        return fitted
    total = 0.0
    for indicators, part in held_out:
        training = everything.without(indicators)
        # A column that is constant without this fold, like a rare category, sits this one out.
        varying = np.flatnonzero(training.sd() > 1e-6 * solution.sd)
        training, reduced = training.select(varying), recipe.select(varying)
        spectrum = spectrum_of(training, reduced)
        multiplier = reduced.importance / (training.sd() if recipe.standardize else 1.0)
        basis = np.zeros((len(solution.sd), min(solution.kept, spectrum.rank)))
        basis[varying] = spectrum.vectors(basis.shape[1]) * multiplier[:, None]
        trained = _least_squares(basis, known.without(part))
        total += _squared_error(trained.intercept, trained.coefficients, part)
    return replace(fitted, cv_rmse=float(np.sqrt(total / known.weight)), folds=len(held_out))


def _least_squares(basis: Matrix, known: Moments) -> Regression:
    products = known.cross_products()
    gram = basis.T @ products[:-1, :-1] @ basis
    coefficients = basis @ np.linalg.lstsq(gram, basis.T @ products[:-1, -1])[0]
    intercept = float(known.mean[-1] - coefficients @ known.mean[:-1])
    error = _squared_error(intercept, coefficients, known)
    r_squared = 1 - error / products[-1, -1] if products[-1, -1] > 0 else np.nan
    rmse = float(np.sqrt(error / known.weight))
    return Regression(intercept, coefficients, known.rows, float(r_squared), rmse)


def _squared_error(intercept: float, coefficients: Vector, known: Moments) -> float:
    contrast = np.append(-coefficients, 1.0)
    bias = contrast @ known.mean - intercept
    return max(float(contrast @ known.cross_products() @ contrast + known.weight * bias**2), 0.0)
