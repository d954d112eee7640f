"""Which optional columns the scored rows get. Every file of a table must have the same ones."""

from dataclasses import dataclass

from eigenindex.analyses.changes.inputs import has_constant
from eigenindex.model.index import FittedIndex
from eigenindex.pipeline.loading import Loaded
from eigenindex.pipeline.planning.plan import RunPlan
from eigenindex.results.privacy import count_harmless_components

# With categories, the usual rule keeps hundreds of components. This many, or one for each
# indicator, get a column unless the definition asks for more.
_ENOUGH_COMPONENTS = 20


@dataclass(frozen=True, kw_only=True)
class ScoreColumns:
    """The optional columns of `scores` and `inputs`.

    Attributes:
        components: How many of `pc1`, `pc2` and so on there are.
        has_distances: Whether there are `t2` and `residual`, and rows that are unusual by them.
        has_constant: Whether `inputs` has the constant part of the score.
    """

    components: int
    has_distances: bool
    has_constant: bool


def score_columns(plan: RunPlan, loaded: Loaded, fitted: FittedIndex) -> ScoreColumns:
    """The columns that rows get when these models score them."""
    settings = loaded.settings
    components = fitted.kept
    definition_sets_components = "components" in settings.model_fields_set
    score_uses_all_kept = settings.structure.weighting.components == "kept"
    has_categories = bool(loaded.source.layout.levels)
    if not plan.shows_components:
        components = count_harmless_components(fitted)
    elif has_categories and not (definition_sets_components or score_uses_all_kept):
        components = min(components, max(len(fitted.sources), _ENOUGH_COMPONENTS))
    return ScoreColumns(
        components=components,
        has_distances=plan.shows_components,
        has_constant=any(has_constant(model.solution) for model in fitted.models.values()),
    )
