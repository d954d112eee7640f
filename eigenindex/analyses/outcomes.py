"""Relating the components to other columns: supplementary ones, and a regression target."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from eigenindex.analyses.fitted_rows import FittedRows, Models
from eigenindex.errors import InputError
from eigenindex.messages import counted
from eigenindex.model.batch import Batch
from eigenindex.model.fitted import Model
from eigenindex.model.fitting import recipe_of
from eigenindex.model.selection import in_period
from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.moments import Moments
from eigenindex.pca_ops.ranks import members
from eigenindex.pca_ops.regression import Fold, regress
from eigenindex.schemas.definition.settings import Settings

REGRESSION_MOST_INDICATORS = 500
LEAVE_ONE_OUT_ROWS = 200
FOLDS = 10


def with_supplementary(rows: FittedRows, models: Models, names: tuple[str, ...]) -> Models:
    """Add each column's correlations with the components and the score."""

    def summarise(
        model: Model, batch: Batch, weights: Vector | None
    ) -> Iterator[tuple[str, Moments]]:
        solution = model.solution
        combinations = np.column_stack([solution.coefficients, solution.weights])
        scores = (combinations / solution.scale[:, None]).T @ model.centred(batch.raw)
        for name in names:
            if moments := _moments_where_known(scores, batch.side[name], weights):
                yield name, moments

    def correlations(moments: Moments | None, count: int) -> Vector:
        if moments is None or moments.rows < 3 or moments.low[-1] == moments.high[-1]:
            return np.full(count, np.nan)
        with np.errstate(all="ignore"):
            return moments.correlation()[-1, :-1]

    return {
        key: replace(
            models[key],
            supplementary={
                name: correlations(found.get(name), models[key].solution.kept + 1) for name in names
            },
        )
        for key, found in rows.reduce(models, summarise, Moments.merge).items()
    }


def _moments_where_known(x: Matrix, column: Vector, weights: Vector | None) -> Moments | None:
    """The moments of `x` and then `column`, over the rows where that has a value."""
    known = ~np.isnan(column)
    if not known.any():
        return None
    both = np.vstack([x[:, known], column[known]])
    return Moments.of(both, None if weights is None else weights[known])


def with_regression(rows: FittedRows, models: Models, settings: Settings, target: str) -> Models:
    """Add the regression of a column on the kept components."""
    if (width := max(len(model.names) for model in models.values())) > REGRESSION_MOST_INDICATORS:
        raise InputError(
            f"`regress` takes up to {REGRESSION_MOST_INDICATORS} indicators, and there are "
            f"{width:,}. Remove it, or regress on the component scores yourself."
        )

    def summarise(model: Model, batch: Batch, weights: Vector | None) -> Iterator[tuple[int, Fold]]:
        assert batch.key_hash is not None
        x = model.preparation.apply(batch.raw)
        # Folds go by key, not by position, so that row order changes nothing.
        folds = batch.key_hash % np.uint64(2**62 if model.rows <= LEAVE_ONE_OUT_ROWS else FOLDS)
        for fold, some in members(folds.astype(np.int64)):
            part = None if weights is None else weights[some]
            known = _moments_where_known(x[:, some], batch.side[target][some], part)
            yield fold, Fold(Moments.of(x[:, some], part), known)

    fitted = {}
    for key, found in rows.reduce(models, summarise, Fold.merge).items():
        model, folds = models[key], [found[fold] for fold in sorted(found)]
        known = [fold.known for fold in folds if fold.known]
        count, needed = sum(part.rows for part in known), model.solution.kept + 2
        if count < needed or min(k.low[-1] for k in known) == max(k.high[-1] for k in known):
            message = (
                f"Cannot regress '{target}': it needs {needed} fitted rows with differing values, "
                f"and has a value in {counted(count, 'row')}. Remove `regress`, or give it more."
            )
            raise InputError(in_period(key, message))
        regression = regress(model.solution, recipe_of(settings, model.preparation), folds)
        for name in ("rows", "r_squared", "rmse", "cv_rmse", "folds"):
            model.findings.figure(f"regression_{name}", target, getattr(regression, name))
        model.findings.inform(
            "regression",
            f"Regression of '{target}' on {counted(model.solution.kept, 'component')}: R² "
            f"{regression.r_squared:.3f}, cross-validated RMSE {regression.cv_rmse:.4g}.",
            target=target,
            r_squared=regression.r_squared,
            cv_rmse=regression.cv_rmse,
        )
        fitted[key] = replace(model, regression=regression)
    return fitted
