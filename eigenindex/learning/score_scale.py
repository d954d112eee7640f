"""Two steps after the fit that depend on how the scores are spread: their scale, and the grades."""

import operator
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from eigenindex.errors import refusal
from eigenindex.learning.row_statistics import Models, PostFitStep, Rows
from eigenindex.model.description.findings import Findings
from eigenindex.model.index import Model
from eigenindex.pca_ops.arrays import Vector
from eigenindex.pca_ops.composite.grades import quantile_cuts
from eigenindex.pca_ops.composite.scoring import round_scores, unrounded
from eigenindex.schemas.definition.settings import GRADES_WEIGHTED, Settings
from eigenindex.sources.scan.passes import Totals


def percent_scale(settings: Settings, models: Models) -> PostFitStep | None:
    """Give the step that makes the fitted rows' scores run from 0 to 100, if that is the scale."""
    if settings.score_scale != "percent":
        return None

    def update(model: Model, rows: Rows) -> Iterator[tuple[str, float]]:
        # With rounded scores here, the ends would miss 0 and 100 by the error of that rounding.
        scores = unrounded(model.solution, rows.x)
        # The lowest is negated, so that one maximum merges both ends.
        yield "negated lowest", -scores.min()
        yield "highest", scores.max()

    def finish(model: Model, totals: Totals) -> Model:
        lowest = -totals["negated lowest"]
        factor = 100 / (totals["highest"] - lowest)
        return replace(model, solution=model.solution.rescaled(factor, -lowest * factor))

    return PostFitStep(finish=finish, update=update, merge=np.maximum)


def grade_cuts(settings: Settings, models: Models) -> PostFitStep | None:
    """Give the step that sets the scores at which grades change, or None without `grades`.

    It must finish after `percent_scale`, since the cuts are on the scale that scores end up with.
    """
    grades = settings.grades
    if not grades:
        return None
    if grades.quantiles:
        return _cuts_at_quantiles(grades.quantiles, settings.grade_weight)

    def finish(model: Model, totals: Totals) -> Model:
        if grades.cuts:
            return replace(model, cuts=np.sort(grades.cuts))
        solution = model.solution
        return replace(model, cuts=solution.mean + solution.score_sd * np.sort(grades.sd or ()))

    return PostFitStep(finish=finish)


def _cuts_at_quantiles(grade_count: int, weight_column: str | None) -> PostFitStep:
    """Give the step that cuts grades with equal numbers of rows, or equal sums of a column."""

    def update(model: Model, rows: Rows) -> Iterator[tuple[str, list[Vector]]]:
        if weight_column:
            yield "weights", [rows.batch.side[weight_column].copy()]
        # `percent_scale` may rescale the score before `finish`. So the scores are kept
        # standardized, and `finish` puts them on the scale that the model has by then.
        solution = model.solution
        scores = unrounded(solution, rows.x)
        yield "standardized", [(scores - solution.constant) / solution.score_sd]

    def finish(model: Model, totals: Totals) -> Model:
        weights = None
        if weight_column:
            weights = np.concatenate(totals["weights"])
            if not weights.any():
                raise refusal("grades.zero_weights", name=weight_column)
            # Early versions ignored the weights. This figure tells a model from theirs.
            findings = Findings()
            findings.figure(GRADES_WEIGHTED, weight_column, value=1)
            model = model.noting(findings)
        sd = model.solution.score_sd
        # There is a score for every row. `pop` frees the batches' arrays once they are joined.
        scores = round_scores(
            np.concatenate(totals.pop("standardized")) * sd + model.solution.constant, sd
        )
        return replace(model, cuts=quantile_cuts(scores, grade_count, weights))

    return PostFitStep(
        finish=finish, update=update, merge=operator.iadd, rows_for="`grades.quantiles`"
    )
