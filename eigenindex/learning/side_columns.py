"""Relating a fitted index to columns that take no part in its fit.

These are two steps after the fit. `supplementary` correlates such columns with the components and
the score, and `regress` predicts one from the components. Each uses the fitted rows in which the
column has a value.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from eigenindex.errors import refusal
from eigenindex.learning.row_statistics import Models, PostFitStep, Rows
from eigenindex.messages import msg
from eigenindex.model.description.findings import Findings
from eigenindex.model.fit import recipe_of
from eigenindex.model.index import Model
from eigenindex.pca_ops.arrays import Integers, Matrix, Vector
from eigenindex.pca_ops.composite.scoring import unrounded
from eigenindex.pca_ops.decomposition.moments import Moments
from eigenindex.pca_ops.decomposition.regression import Fold, regress
from eigenindex.pca_ops.statistics.ranks import rows_by_group
from eigenindex.schemas.definition.settings import Settings
from eigenindex.sources.scan.passes import Totals

# Cross-validation keeps (p, p) matrices for every fold and fits the components again without each,
# so a wider table is refused.
REGRESSION_MOST_INDICATORS = 500
# Up to this many rows, each is a fold of its own. A larger table has the customary ten folds.
LEAVE_ONE_OUT_ROWS = 200
FOLDS = 10
# A row's fold is the hash of its key, modulo the number of folds. With this many, no two rows share
# a fold, which gives leave-one-out. A fold's number still fits a signed integer.
_A_FOLD_FOR_EACH_ROW = 2**62
# Any two points correlate perfectly.
_FEWEST_ROWS_TO_CORRELATE = 3


def supplementary_correlations(settings: Settings, models: Models) -> PostFitStep | None:
    """Give the step that correlates each `supplementary` column with the components and the score.

    It is None if there are no such columns.
    """
    names = settings.supplementary
    if not names:
        return None

    def update(model: Model, rows: Rows) -> Iterator[tuple[str, Moments]]:
        component_scores = model.solution.basis.T @ rows.x
        scores = np.vstack([component_scores, unrounded(model.solution, rows.x)])
        for name in names:
            moments = _joint_moments(scores, rows.batch.side[name], rows.weights)
            if moments:
                yield name, moments

    def finish(model: Model, totals: Totals) -> Model:
        score_count = model.solution.kept + 1
        correlations = {name: _correlations(totals.get(name), score_count) for name in names}
        return replace(model, supplementary=correlations)

    return PostFitStep(finish=finish, update=update, merge=Moments.merge)


def component_regression(settings: Settings, models: Models) -> PostFitStep | None:
    """Give the step that regresses the column `regress` on the kept components, if there is one.

    Raises:
        InputError: If there are too many indicators. The step itself raises it if the column is
            constant, or has too few values.
    """
    target = settings.regress
    if not target:
        return None
    width = max((len(model.names) for model in models.values()), default=0)
    if width > REGRESSION_MOST_INDICATORS:
        raise refusal("regress.too_many_indicators", most=REGRESSION_MOST_INDICATORS, count=width)

    def update(model: Model, rows: Rows) -> Iterator[tuple[int, Fold]]:
        uncentred = rows.x + model.solution.center[:, None]
        for fold, fold_rows in rows_by_group(_fold_numbers(model, rows)):
            weights = None
            if rows.weights is not None:
                weights = rows.weights[fold_rows]
            x = uncentred[:, fold_rows]
            with_target = _joint_moments(x, rows.batch.side[target][fold_rows], weights)
            yield fold, Fold(Moments.of(x, weights), with_target)

    def finish(model: Model, totals: Totals) -> Model:
        folds = [totals[fold] for fold in sorted(totals)]
        kept = model.solution.kept
        _require_enough_values(target, folds, kept)
        fit = regress(model.solution, recipe_of(settings, model.preparation), folds)
        findings = Findings()
        for statistic in ("rows", "r_squared", "rmse", "cv_rmse", "folds"):
            findings.figure(f"regression_{statistic}", target, getattr(fit, statistic))
        findings.inform(
            "regression", target=target, r_squared=fit.r_squared, cv_rmse=fit.cv_rmse, kept=kept
        )
        return replace(model, regression=fit).noting(findings)

    return PostFitStep(finish=finish, update=update, merge=Fold.merge)


def _joint_moments(x: Matrix, column: Vector, weights: Vector | None) -> Moments | None:
    """Give the moments of `x` with `column` last, over the rows where that has a value, if any."""
    has_value = ~np.isnan(column)
    if not has_value.any():
        return None
    if weights is not None:
        weights = weights[has_value]
    return Moments.of(np.vstack([x[:, has_value], column[has_value]]), weights)


def _correlations(moments: Moments | None, count: int) -> Vector:
    """Correlate the last column of joint moments with the `count` others. NaN where undefined."""
    undefined = np.full(count, np.nan)
    if moments is None or moments.rows < _FEWEST_ROWS_TO_CORRELATE:
        return undefined
    if moments.low[-1] == moments.high[-1]:
        return undefined
    with np.errstate(all="ignore"):
        return moments.correlation()[-1, :-1]


def _fold_numbers(model: Model, rows: Rows) -> Integers:
    """Put each row in a fold by its key, so that the order of the rows changes nothing."""
    fold_count = FOLDS
    if model.rows <= LEAVE_ONE_OUT_ROWS:
        fold_count = _A_FOLD_FOR_EACH_ROW
    return (rows.batch.key_hash % fold_count).astype(np.int64)


def _require_enough_values(target: str, folds: list[Fold], kept: int) -> None:
    """Refuse a target that is constant, or has no more values than there are coefficients."""
    with_target = [fold.known for fold in folds if fold.known]
    rows = sum(moments.rows for moments in with_target)
    needed = kept + 2  # a slope for each component, the intercept, and one row to spare
    if rows >= needed:
        lowest = min(moments.low[-1] for moments in with_target)
        highest = max(moments.high[-1] for moments in with_target)
        if lowest != highest:
            return
    raise refusal(
        "regress.too_few_rows", target=target, needed=needed, rows=msg("count.rows", n=rows)
    )
