"""Learning the cuts between grades."""

import operator
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from eigenindex.analyses.fitted_rows import Lesson, Models, Rows
from eigenindex.errors import refusal
from eigenindex.model.fitted import Model
from eigenindex.pca_ops.grades import quantile_cuts
from eigenindex.pca_ops.scoring import snap, unrounded
from eigenindex.schemas.definition.settings import Settings
from eigenindex.sources.passes import Totals


def grade_cuts(settings: Settings, models: Models) -> Lesson | None:
    """Add the cuts, on the scale that the scores have by then."""
    if not (grades := settings.grades):
        return None

    def given(model: Model, totals: Totals) -> Model:
        by_sd = model.solution.constant + model.solution.score_sd * np.sort(grades.sd or ())
        return replace(model, cuts=np.sort(grades.cuts) if grades.cuts else by_sd)

    def update(model: Model, rows: Rows) -> Iterator[tuple[str, list[Any]]]:
        solution = model.solution
        if grades.weight:
            yield "weights", [rows.batch.side[grades.weight].copy()]
        yield "standard", [(unrounded(solution, rows.x) - solution.constant) / solution.score_sd]

    def finish(model: Model, totals: Totals) -> Model:
        weights = np.concatenate(totals["weights"]) if grades.weight else None
        if weights is not None and not weights.any():
            raise refusal("grades.zero_weights", name=grades.weight)
        sd = model.solution.score_sd
        scores = snap(np.concatenate(totals.pop("standard")) * sd + model.solution.constant, sd)
        return replace(model, cuts=quantile_cuts(scores, grades.quantiles or 1, weights))

    if grades.quantiles:
        return Lesson(finish, update, operator.iadd, rows_for="`grades.quantiles`")
    return Lesson(given)
