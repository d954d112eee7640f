"""Principal component regression: predicting a target column from the kept components.

A run with `regress` does this after it has fitted the index. It works on the moments of a few
folds of rows, so cross-validation needs no further pass over the data.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.composite.recipe import Recipe
from eigenindex.pca_ops.composite.solution import Solution, analysis_multiplier
from eigenindex.pca_ops.decomposition.moments import Moments
from eigenindex.pca_ops.decomposition.spectrum import eigendecompose

# Subtracting moments leaves a constant column with a little rounding for a standard deviation.
# Under this fraction of its standard deviation in all the rows, a column counts as constant.
_LEAST_RELATIVE_SD = 1e-6


@dataclass(frozen=True, kw_only=True)
class Regression:
    """A fitted regression, ``predicted = intercept + coefficients @ x``.

    Attributes:
        intercept: The prediction where every prepared value is 0.
        coefficients: The (p,) multipliers of the prepared values, in their own units.
        rows: The number of fitted rows that have a target value.
        r_squared: The share of the target's variance that is explained. NaN if it has none.
        rmse: The root mean squared error on those rows.
        cv_rmse: The same error under cross-validation. NaN if there are too few rows for that.
        folds: The number of folds that were held out in turn.
    """

    intercept: float
    coefficients: Vector
    rows: int
    r_squared: float
    rmse: float
    cv_rmse: float = float("nan")
    folds: int = 0


@dataclass(frozen=True)
class Fold:
    """Rows that cross-validation holds out together.

    Attributes:
        indicators: The moments of the p indicators, over all the rows of the fold.
        known: The moments of the indicators and then the target, over the rows whose target value
            is known. None if there are no such rows.
    """

    indicators: Moments
    known: Moments | None

    def merge(self, other: "Fold") -> "Fold":
        """Give the fold that has the rows of both."""
        with_target = self.known or other.known
        if self.known and other.known:
            with_target = self.known.merge(other.known)
        return Fold(self.indicators.merge(other.indicators), with_target)


def regress(solution: Solution, recipe: Recipe, folds: Sequence[Fold]) -> Regression:
    """Regress the target on the kept components, as ``pls::pcr(scale = TRUE)`` does in R.

    The cross-validated error refits the standardization, the components and the regression
    without each fold in turn. At least one fold must have a target value.
    """
    all_rows = reduce(Moments.merge, [fold.indicators for fold in folds])
    target_parts = [fold.known for fold in folds if fold.known]
    with_target = reduce(Moments.merge, target_parts)
    regression = _least_squares(solution.basis, with_target)

    fewest_training_rows = with_target.rows - max(part.rows for part in target_parts)
    if len(target_parts) < 2 or fewest_training_rows < 2:
        return regression
    squared_error = 0.0
    for fold in folds:
        if not fold.known:
            continue
        basis = _refitted_basis(solution, recipe, all_rows.without(fold.indicators))
        trained = _least_squares(basis, with_target.without(fold.known))
        squared_error += _squared_error(trained.intercept, trained.coefficients, fold.known)
    cv_rmse = float(np.sqrt(squared_error / with_target.weight))
    return replace(regression, cv_rmse=cv_rmse, folds=len(target_parts))


def _refitted_basis(solution: Solution, recipe: Recipe, training: Moments) -> Matrix:
    """Give the (p, k) multipliers of the values for the components of the training rows."""
    # A column that is constant without this fold, like a rare category, sits this one out.
    varying = np.flatnonzero(training.sd() > _LEAST_RELATIVE_SD * solution.sd)
    training = training.select(varying)
    multiplier = analysis_multiplier(training, recipe.select(varying))
    spectrum = eigendecompose(training, multiplier)
    count = min(solution.kept, spectrum.rank)
    basis = np.zeros((len(solution.sd), count))
    basis[varying] = spectrum.vectors(count) * multiplier[:, None]
    return basis


def _least_squares(basis: Matrix, with_target: Moments) -> Regression:
    """Regress the last column on the k weighted sums of the others that a (p, k) basis gives."""
    products = with_target.cross_products()
    gram = basis.T @ products[:-1, :-1] @ basis
    component_coefficients = np.linalg.lstsq(gram, basis.T @ products[:-1, -1])[0]
    coefficients = basis @ component_coefficients
    intercept = float(with_target.mean[-1] - coefficients @ with_target.mean[:-1])
    squared_error = _squared_error(intercept, coefficients, with_target)
    target_squares = products[-1, -1]
    r_squared = np.nan
    if target_squares > 0:
        r_squared = float(1 - squared_error / target_squares)
    return Regression(
        intercept=intercept,
        coefficients=coefficients,
        rows=with_target.rows,
        r_squared=r_squared,
        rmse=float(np.sqrt(squared_error / with_target.weight)),
    )


def _squared_error(intercept: float, coefficients: Vector, with_target: Moments) -> float:
    """Give the weighted sum of squared errors of a prediction, from the rows' moments alone."""
    # A row's error is this weighted sum of its indicators and its target, less the intercept.
    contrast = np.append(-coefficients, 1.0)
    mean_error = contrast @ with_target.mean - intercept
    around_mean = contrast @ with_target.cross_products() @ contrast
    return max(float(around_mean + with_target.weight * mean_error**2), 0.0)
