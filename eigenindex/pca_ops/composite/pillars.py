"""Giving one pillar its weights, as a step of `tree.fit_tree`.

A pillar's inputs are indicators, or the scores of the pillars under it. Its method gives their
weights in proportion. This module then scales and centres them, so that the pillar's score is on
the scale that the level above expects.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from eigenindex.errors import refusal
from eigenindex.messages import quoted
from eigenindex.pca_ops.arrays import Mask, Vector
from eigenindex.pca_ops.composite.nodes import Node
from eigenindex.pca_ops.composite.recipe import ROOT_NAME, Pillar, Recipe
from eigenindex.pca_ops.composite.solution import solve, spectrum_of
from eigenindex.pca_ops.composite.weightings import WEIGHTINGS, WeightingInputs, divergence, shares

if TYPE_CHECKING:
    from eigenindex.pca_ops.composite.tree import SufficientStatistics

# A weight under this fraction of the largest is zero but for rounding, whatever its sign.
NEGLIGIBLE_WEIGHT = 1e-10
# A variance is exact to about 1e-16 of its terms, and so a standard deviation to about 1e-8. A
# score that varies by less than this fraction of its terms is constant.
_LEAST_RELATIVE_SD = 1e-7


def weigh_pillar(
    pillar: Pillar, recipe: Recipe, inputs: "SufficientStatistics", *, used: Mask, bounded: bool
) -> Node:
    """Fit one pillar, and give it as a node without its children.

    Args:
        pillar: The pillar, which may be the whole index.
        recipe: That of the whole index.
        inputs: The statistics of its `used` inputs.
        used: Which of its inputs get a weight. The others are constant or left out, and get 0.
        bounded: Whether its score must lie from 0 to 1, as its inputs then do.

    Raises:
        InputError: If its method refuses the data, its inputs cancel out, or a bounded score would
            need a negative weight.
    """
    if not used.any():
        return _constant_node(pillar, len(used), bounded=bounded)
    recipe = _recipe_of_inputs(pillar, recipe)
    if not used.all():
        recipe = recipe.select(np.flatnonzero(used))
    moments = inputs.moments
    multipliers, kept = _multipliers(inputs, recipe)
    if bounded:
        multipliers = _as_shares(multipliers, recipe)
    score_sd = moments.sd_of(multipliers)
    sd_if_aligned = np.abs(multipliers) @ moments.sd()
    if pillar.aggregate == "mean" and score_sd <= _LEAST_RELATIVE_SD * sd_if_aligned:
        raise refusal("fit.cancelling", names=quoted(recipe.names))
    if pillar.name != ROOT_NAME and not recipe.normalized:
        multipliers = multipliers / score_sd  # a pillar of z-scores is a z-score itself

    weights = np.zeros(len(used))
    weights[used] = multipliers
    sizes = np.abs(weights)
    mean = float(multipliers @ moments.mean)
    constant = 0.0
    if _weighs_z_scores(recipe) and not bounded:
        # An input's share is that of its weight as a z-score, and the score is centred on 0.
        sizes[used] *= moments.sd()
        constant = -mean
        mean = 0.0
    return Node(
        name=pillar.name,
        columns=pillar.columns,
        weights=weights,
        shares=shares(sizes),
        method=pillar.method,
        aggregate=pillar.aggregate,
        constant=constant,
        mean=mean,
        kept=kept,
        entropies=_entropies(inputs, recipe, used),
    )


def divide_among_pillars(undivided: Node, pillar: Pillar, means: Vector) -> Node:
    """Give pillars to an index whose indicators were all weighed together.

    Each pillar combines its own indicators with the same weights, rescaled to sum to 1. The
    pillars only describe: the root scores every row as `undivided` does.

    Args:
        undivided: The index as it was fitted without pillars.
        pillar: The pillar to make a node of, with all those under it.
        means: The means of all the indicators.
    """
    columns = list(pillar.columns)
    column_weights = _shares_or_even(undivided.weights[columns])
    node = Node(
        name=pillar.name,
        columns=pillar.columns,
        weights=column_weights,
        shares=column_weights,
        method=undivided.method,
        aggregate=undivided.aggregate,
        mean=float(column_weights @ means[columns]),
    )
    if not pillar.pillars:
        if undivided.entropies is None:
            return node
        return replace(node, entropies=undivided.entropies[columns])
    children = tuple(divide_among_pillars(undivided, child, means) for child in pillar.pillars)
    child_shares = [column_weights[np.isin(columns, child.columns)].sum() for child in children]
    node = replace(node, children=children, shares=np.array(child_shares))
    if undivided.additive:
        # A mean of such means, plain or geometric, is the mean of all the indicators.
        return replace(node, weights=node.shares)
    return node


def _shares_or_even(weights: Vector) -> Vector:
    """Give shares of the weights, or even ones where constant indicators have no weight at all."""
    if not weights.any():
        return np.full(len(weights), 1 / len(weights))
    return shares(weights)


def _constant_node(pillar: Pillar, input_count: int, *, bounded: bool) -> Node:
    """Give a pillar none of whose inputs is used. It scores 0, or their mean if it is bounded."""
    even = np.full(input_count, 1 / input_count)
    weights = np.zeros(input_count)
    if bounded:
        weights = even
    return Node(
        name=pillar.name, columns=pillar.columns, weights=weights, shares=even, method=pillar.method
    )


def _recipe_of_inputs(pillar: Pillar, recipe: Recipe) -> Recipe:
    """Give the recipe of an index without pillars, whose indicators are this pillar's inputs."""
    method = WEIGHTINGS[pillar.method]
    with_method = replace(
        recipe,
        method=pillar.method,
        components=pillar.kept or recipe.components,
        rotate=method.rotation == "always" or (method.rotation == "optional" and recipe.rotate),
        pillars=(),
    )
    if not pillar.pillars:
        return with_method.select(np.array(pillar.columns))
    # More of a child's score is better, unless all its indicators are free and the method can
    # choose a sign itself.
    has_direction = [
        method.needs_directions or recipe.direction[list(child.columns)].any()
        for child in pillar.pillars
    ]
    return replace(
        with_method,
        names=tuple(child.name for child in pillar.pillars),
        direction=np.array(has_direction, float),
        importance=np.ones(len(pillar.pillars)),
        given_weights=np.array([child.weight or np.nan for child in pillar.pillars]),
        # Unless the indicators are normalized, the children's scores are taken as z-scores.
        standardize=recipe.standardize or not recipe.normalized,
        orient=(),
    )


def _weighs_z_scores(recipe: Recipe) -> bool:
    """Whether the method's weights apply to z-scores, and not to normalized values as they are."""
    return recipe.weighting.standardizes or not recipe.normalized


def _multipliers(inputs: "SufficientStatistics", recipe: Recipe) -> tuple[Vector, int]:
    """Give what the method multiplies each input by, and how many components it kept."""
    moments = inputs.analysed
    if recipe.weighting.components:
        spectrum = spectrum_of(moments, recipe)
        if isinstance(recipe.components, int):
            # One count serves pillars of all sizes, so a small pillar keeps what it has.
            recipe = replace(recipe, components=min(recipe.components, spectrum.rank))
        solution = solve(moments, recipe, spectrum)
        return solution.weights / solution.scale, solution.kept
    if len(recipe.names) == 1:
        weights = np.where(recipe.direction < 0, -1.0, 1.0)
    else:
        evidence = WeightingInputs(
            names=recipe.names,
            direction=recipe.direction,
            given_weights=recipe.given_weights,
            moments=moments,
            x_log_x=inputs.x_log_x,
        )
        weights = recipe.weighting.weigh(evidence)
    if _weighs_z_scores(recipe):
        weights = weights / moments.sd()
    return weights, 1


def _as_shares(multipliers: Vector, recipe: Recipe) -> Vector:
    """Rescale multipliers to sum to 1, so that inputs from 0 to 1 give a score from 0 to 1."""
    if (multipliers < -NEGLIGIBLE_WEIGHT * np.abs(multipliers).max()).any():
        raise refusal("fit.negative_share", names=quoted(np.array(recipe.names)[multipliers < 0]))
    return shares(np.maximum(multipliers, 0))


def _entropies(inputs: "SufficientStatistics", recipe: Recipe, used: Mask) -> Vector | None:
    """Give each input's entropy if the weights come from those. An unused input has 1."""
    method = recipe.weighting
    weights_are_given = method.takes_weights and np.isfinite(recipe.given_weights).any()
    if weights_are_given or not method.needs_entropy or inputs.x_log_x is None:
        return None
    entropies = np.ones(len(used))
    entropies[used] -= divergence(inputs.moments, inputs.x_log_x)
    return entropies
