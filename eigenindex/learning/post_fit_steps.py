"""The order of the steps that add to each model after its fit.

The steps come in rounds, and a round takes at most one pass over the source. All steps of a round
sum up the rows under the same models, those that the round began with. They then finish one after
another, each on the model that the step before it gave.
"""

from eigenindex.learning.clusters import cluster_numbering, cluster_search
from eigenindex.learning.dominance import dominant_rows
from eigenindex.learning.row_statistics import Models, PostFitStep
from eigenindex.learning.score_scale import grade_cuts, percent_scale
from eigenindex.learning.side_columns import component_regression, supplementary_correlations
from eigenindex.schemas.definition.settings import Settings

# Each function takes the settings and the models, and gives its step, or None if it is not needed.
ROUNDS = (
    (
        dominant_rows,
        percent_scale,
        supplementary_correlations,
        component_regression,
        grade_cuts,
        cluster_search,
    ),
    (cluster_numbering,),
)


def post_fit_steps(round_number: int, settings: Settings, models: Models) -> list[PostFitStep]:
    """List the steps of one round that these settings and models need, in the order of finishing.

    Raises:
        InputError: If a step cannot take these models.
    """
    steps = [make_step(settings, models) for make_step in ROUNDS[round_number]]
    return [step for step in steps if step]
