"""The analyses that add to a fitted model, in the order of their passes."""

from eigenindex.analyses import clusters, grades, outcomes, scale, skew
from eigenindex.analyses.fitted_rows import Lesson, Models
from eigenindex.schemas.definition.settings import Settings

# Each round is at most one pass. Its lessons see the same models, and finish in this order.
ROUNDS = (
    (
        skew.dominant_rows,
        scale.percent_scale,
        outcomes.supplementary,
        outcomes.regression,
        grades.grade_cuts,
        clusters.find,
    ),
    (clusters.number,),
)


def lessons(number: int, settings: Settings, models: Models) -> list[Lesson]:
    """Those of one round that the settings ask for."""
    return [lesson for analysis in ROUNDS[number] if (lesson := analysis(settings, models))]
