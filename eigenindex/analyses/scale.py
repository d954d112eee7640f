"""Scores from 0 to 100."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from eigenindex.analyses.fitted_rows import Lesson, Models, Rows
from eigenindex.model.fitted import Model
from eigenindex.pca_ops.arrays import Vector
from eigenindex.pca_ops.scoring import unrounded
from eigenindex.schemas.definition.settings import Settings
from eigenindex.sources.passes import Totals


def percent_scale(settings: Settings, models: Models) -> Lesson | None:
    """Stretch each model's scores over the range of its fitted rows."""

    def update(model: Model, rows: Rows) -> Iterator[tuple[str, Vector]]:
        # Not rounded as scores are, so that the ends come to exactly 0 and 100 when those are.
        scores = unrounded(model.solution, rows.x)
        yield "range", np.array([-scores.min(), scores.max()])

    def finish(model: Model, totals: Totals) -> Model:
        below, above = totals["range"]
        factor = 100 / (below + above)
        return replace(model, solution=model.solution.rescaled(factor, below * factor))

    return Lesson(finish, update, np.maximum) if settings.score_scale == "percent" else None
