"""What each fitted model goes on to learn from its rows, and the order of those passes."""

import operator
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from eigenindex.errors import refusal
from eigenindex.learning import clusters
from eigenindex.learning.row_statistics import Models, PostFitStep, Rows
from eigenindex.messages import msg
from eigenindex.model.description.diagnostics import DOMINANT_SHARE
from eigenindex.model.description.findings import Findings
from eigenindex.model.fit import recipe_of
from eigenindex.model.index import Model
from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.composite.grades import quantile_cuts
from eigenindex.pca_ops.composite.scoring import snap, unrounded
from eigenindex.pca_ops.decomposition.moments import Moments
from eigenindex.pca_ops.decomposition.regression import Fold, regress
from eigenindex.pca_ops.statistics.ranks import members
from eigenindex.schemas.definition.settings import GRADES_WEIGHTED, Settings
from eigenindex.sources.scan.passes import Totals

REGRESSION_MOST_INDICATORS = 500
LEAVE_ONE_OUT_ROWS = 200
FOLDS = 10


def dominant_rows(settings: Settings, models: Models) -> PostFitStep | None:
    """Name the entity that dominates a skewed indicator, where the moments show that one does."""

    def dominated(model: Model) -> dict[str, float | None]:
        figures = model.findings.figures
        return {str(one.subject): one.value for one in figures if one.statistic == "dominance"}

    def update(model: Model, rows: Rows) -> Iterator[tuple[str, Any]]:
        for name in dominated(model):
            j = model.names.index(name)
            z = rows.x[j] / model.solution.sd[j]
            squares = rows.counts * z**2
            row = int(squares.argmax())
            powers = np.array([rows.counts.sum(), squares.sum(), squares @ z])
            yield name, (squares[row], rows.batch.label(row), powers)

    def finish(model: Model, totals: Totals) -> Model:
        found = Findings()
        cases = []
        for name, (largest, label, (weight, second, third)) in totals.items():
            found.figure("skewness", name, third / weight / (second / weight) ** 1.5)
            # The moments cannot tell how little the furthest row may weigh.
            if largest / second > DOMINANT_SHARE:
                found.figure("dominance", name, largest / second, "one row's share of the variance")
                cases.append((name, label, largest / second))
        if cases:
            takes_log = all(_takes_log(model, name) for name, _, _ in cases)
            found.warn("skew", cases=cases[:8], total=len(cases), takes_log=takes_log)
        others = [figure for figure in model.findings.figures if figure.statistic != "dominance"]
        return replace(model, findings=replace(model.findings, figures=others) + found)

    lesson = PostFitStep(finish, update, lambda a, b: (*max(a[:2], b[:2]), a[2] + b[2]))
    return lesson if any(map(dominated, models.values())) else None


def _takes_log(model: Model, name: str) -> bool:
    """Whether `transform: log` can be added to an indicator: all its fitted values are above 0."""
    preparation = model.preparation
    if name in (*preparation.transforms, *preparation.targets, *preparation.treatments):
        return False
    if name in preparation.caps or name not in preparation.sources:
        return False
    j = model.names.index(name)
    if preparation.normalization == "minmax":
        return bool(preparation.scales[j].min() > 0)
    return not preparation.scales and model.extremes is not None and bool(model.extremes[0, j] > 0)


def percent_scale(settings: Settings, models: Models) -> PostFitStep | None:
    """Stretch each model's scores over the range of its fitted rows."""

    def update(model: Model, rows: Rows) -> Iterator[tuple[str, Vector]]:
        # Not rounded as scores are, so that the ends come to exactly 0 and 100 when those are.
        scores = unrounded(model.solution, rows.x)
        yield "range", np.array([-scores.min(), scores.max()])

    def finish(model: Model, totals: Totals) -> Model:
        below, above = totals["range"]
        factor = 100 / (below + above)
        return replace(model, solution=model.solution.rescaled(factor, below * factor))

    return PostFitStep(finish, update, np.maximum) if settings.score_scale == "percent" else None


def grade_cuts(settings: Settings, models: Models) -> PostFitStep | None:
    """Add the cuts, on the scale that the scores have by then."""
    if not (grades := settings.grades):
        return None
    column = settings.grade_weight

    def given(model: Model, totals: Totals) -> Model:
        by_sd = model.solution.mean + model.solution.score_sd * np.sort(grades.sd or ())
        return replace(model, cuts=np.sort(grades.cuts) if grades.cuts else by_sd)

    def update(model: Model, rows: Rows) -> Iterator[tuple[str, list[Any]]]:
        solution = model.solution
        if column:
            yield "weights", [rows.batch.side[column].copy()]
        yield "standard", [(unrounded(solution, rows.x) - solution.constant) / solution.score_sd]

    def finish(model: Model, totals: Totals) -> Model:
        weights = None
        if column:
            weights = np.concatenate(totals["weights"])
            if not weights.any():
                raise refusal("grades.zero_weights", name=column)
            found = Findings()
            found.figure(GRADES_WEIGHTED, column, 1)
            model = model.noting(found)
        sd = model.solution.score_sd
        scores = snap(np.concatenate(totals.pop("standard")) * sd + model.solution.constant, sd)
        return replace(model, cuts=quantile_cuts(scores, grades.quantiles or 1, weights))

    if grades.quantiles:
        return PostFitStep(finish, update, operator.iadd, rows_for="`grades.quantiles`")
    return PostFitStep(given)


def supplementary(settings: Settings, models: Models) -> PostFitStep | None:
    """Add each column's correlations with the components and the score."""
    names = settings.supplementary

    def update(model: Model, rows: Rows) -> Iterator[tuple[str, Moments]]:
        scores = np.vstack([model.solution.basis.T @ rows.x, unrounded(model.solution, rows.x)])
        for name in names:
            if moments := _moments_where_known(scores, rows.batch.side[name], rows.weights):
                yield name, moments

    def finish(model: Model, totals: Totals) -> Model:
        count = model.solution.kept + 1
        return replace(model, supplementary={n: _correlations(totals.get(n), count) for n in names})

    return PostFitStep(finish, update, Moments.merge) if names else None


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


def regression(settings: Settings, models: Models) -> PostFitStep | None:
    """Add the regression of a column on the kept components."""
    if not (target := settings.regress):
        return None
    width = max((len(model.names) for model in models.values()), default=0)
    if width > REGRESSION_MOST_INDICATORS:
        raise refusal("regress.too_many_indicators", most=REGRESSION_MOST_INDICATORS, count=width)

    def update(model: Model, rows: Rows) -> Iterator[tuple[int, Fold]]:
        x = rows.x + model.solution.center[:, None]
        # Folds go by key, not by position, so that row order changes nothing.
        folds = 2**62 if model.rows <= LEAVE_ONE_OUT_ROWS else FOLDS
        for fold, some in members((rows.batch.key_hash % folds).astype(np.int64)):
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
        found = Findings()
        fit = regress(model.solution, recipe_of(settings, model.preparation), folds)
        for name in ("rows", "r_squared", "rmse", "cv_rmse", "folds"):
            found.figure(f"regression_{name}", target, getattr(fit, name))
        found.inform(
            "regression", target=target, r_squared=fit.r_squared, cv_rmse=fit.cv_rmse, kept=kept
        )
        return replace(model, regression=fit).noting(found)

    return PostFitStep(finish, update, Fold.merge)


# Each round is at most one pass. Its lessons see the same models, and finish in this order.
ROUNDS = (
    (dominant_rows, percent_scale, supplementary, regression, grade_cuts, clusters.find),
    (clusters.number,),
)


def lessons(number: int, settings: Settings, models: Models) -> list[PostFitStep]:
    """Those of one round that the settings ask for."""
    return [lesson for analysis in ROUNDS[number] if (lesson := analysis(settings, models))]
