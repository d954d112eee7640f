"""Relating the components to other columns: supplementary ones, and a regression target."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from eigenindex.analyses.fitted_rows import Lesson, Models, Rows
from eigenindex.errors import refusal
from eigenindex.messages import msg
from eigenindex.model.findings import Findings
from eigenindex.model.fitted import Model
from eigenindex.model.fitting import recipe_of
from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.moments import Moments
from eigenindex.pca_ops.ranks import members
from eigenindex.pca_ops.regression import Fold, regress
from eigenindex.pca_ops.scoring import unrounded
from eigenindex.schemas.definition.settings import Settings
from eigenindex.sources.passes import Totals

REGRESSION_MOST_INDICATORS = 500
LEAVE_ONE_OUT_ROWS = 200
FOLDS = 10


def supplementary(settings: Settings, models: Models) -> Lesson | None:
    """Add each column's correlations with the components and the score."""
    names = settings.supplementary

    def update(model: Model, rows: Rows) -> Iterator[tuple[str, Moments]]:
        solution = model.solution
        components = (solution.coefficients / solution.scale[:, None]).T @ rows.x
        scores = np.vstack([components, unrounded(solution, rows.x)])
        for name in names:
            if moments := _moments_where_known(scores, rows.batch.side[name], rows.weights):
                yield name, moments

    def finish(model: Model, totals: Totals) -> Model:
        count = model.solution.kept + 1
        return replace(model, supplementary={n: _correlations(totals.get(n), count) for n in names})

    return Lesson(finish, update, Moments.merge) if names else None


def _correlations(moments: Moments | None, count: int) -> Vector:
    if moments is None or moments.rows < 3 or moments.low[-1] == moments.high[-1]:
        return np.full(count, np.nan)
    with np.errstate(all="ignore"):
        return moments.correlation()[-1, :-1]


def _moments_where_known(x: Matrix, column: Vector, weights: Vector | None) -> Moments | None:
    """The moments of `x` and then `column`, over the rows where that has a value."""
    known = ~np.isnan(column)
    if not known.any():
        return None
    both = np.vstack([x[:, known], column[known]])
    return Moments.of(both, None if weights is None else weights[known])


def regression(settings: Settings, models: Models) -> Lesson | None:
    """Add the regression of a column on the kept components."""
    if not (target := settings.regress):
        return None
    width = max((len(model.names) for model in models.values()), default=0)
    if width > REGRESSION_MOST_INDICATORS:
        raise refusal("regress.too_many_indicators", most=REGRESSION_MOST_INDICATORS, count=width)

    def update(model: Model, rows: Rows) -> Iterator[tuple[int, Fold]]:
        x = rows.x + model.solution.center[:, None]
        # Folds go by key, not by position, so that row order changes nothing.
        folds = rows.batch.key_hash % np.uint64(
            2**62 if model.rows <= LEAVE_ONE_OUT_ROWS else FOLDS
        )
        for fold, some in members(folds.astype(np.int64)):
            part = None if rows.weights is None else rows.weights[some]
            known = _moments_where_known(x[:, some], rows.batch.side[target][some], part)
            yield fold, Fold(Moments.of(x[:, some], part), known)

    def finish(model: Model, totals: Totals) -> Model:
        folds, kept = [totals[fold] for fold in sorted(totals)], model.solution.kept
        known = [fold.known for fold in folds if fold.known]
        count = sum(part.rows for part in known)
        if count < kept + 2 or min(k.low[-1] for k in known) == max(k.high[-1] for k in known):
            raise refusal(
                "regress.too_few_rows",
                target=target,
                needed=kept + 2,
                rows=msg("count.rows", n=count),
            )
        fit, found = (
            regress(model.solution, recipe_of(settings, model.preparation), folds),
            Findings(),
        )
        for name in ("rows", "r_squared", "rmse", "cv_rmse", "folds"):
            found.figure(f"regression_{name}", target, getattr(fit, name))
        found.inform(
            "regression", target=target, r_squared=fit.r_squared, cv_rmse=fit.cv_rmse, kept=kept
        )
        return replace(model, regression=fit).noting(found)

    return Lesson(finish, update, Fold.merge)
