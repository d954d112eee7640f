"""Refitting an index on rows in memory, and the rank intervals that come from such refits.

After a small or medium table is ranked, a run asks how sure the ranks are. It draws entities with
replacement, refits the weights on each draw, and ranks all rows under each set of weights. The
analyses of sensitivity and uncertainty refit a `Sample` too, under other methods.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eigenindex.errors import InputError, refusal
from eigenindex.pca_ops.arrays import Integers, Mask, Matrix, Vector
from eigenindex.pca_ops.composite.aggregations import weighted_sum
from eigenindex.pca_ops.composite.nodes import Node
from eigenindex.pca_ops.composite.recipe import Recipe
from eigenindex.pca_ops.composite.scoring import round_scores
from eigenindex.pca_ops.composite.tree import (
    Derivation,
    SufficientStatistics,
    complete_fit,
    fit_tree,
)
from eigenindex.pca_ops.decomposition.moments import FEWEST_ROWS
from eigenindex.pca_ops.statistics.ranks import ranks

# An interval covers this share of the replicates. With 200 of them, about ten lie beyond each end,
# so that no single draw decides it.
LEVEL = 0.9
REPLICATES = 200


@dataclass(frozen=True)
class Sample:
    """Prepared values in memory, on which an index can be refitted.

    Attributes:
        x: The (p, n) prepared values of all the rows that are to be scored.
        weights: What each row counts for in a fit. Those with 0 are only scored.
        entropy: Whether a method will need the entropy of the columns.
        correlation: A matrix to analyse in place of Pearson's, such as the polychoric one.
    """

    x: Matrix
    weights: Vector
    entropy: bool = False
    correlation: Matrix | None = None

    @cached_property
    def statistics(self) -> SufficientStatistics:
        """The statistics of the fitted rows."""
        statistics = self._summarise(self.x, entropy=self.entropy)
        return replace(statistics, correlation=self.correlation)

    def fit(self, recipe: Recipe, usable: Mask | None = None) -> Node:
        """Fit the tree that a run would fit, maybe with only the `usable` indicators.

        Raises:
            InputError: If a run would refuse these rows.
        """

        def summarise(derive: Derivation) -> SufficientStatistics:
            return self._summarise(derive(self.x), entropy=True)

        return complete_fit(fit_tree(self.statistics, recipe, usable), summarise)

    def unit_variance_multipliers(self, tree: Node) -> Vector:
        """Give the (p,) multipliers that make a linear tree's score have a variance of 1."""
        coefficients = tree.coefficients(len(self.x))
        return coefficients / self.statistics.moments.sd_of(coefficients)

    def scores(self, tree: Node) -> Vector:
        """Give every row a score that ranks it as the tree does.

        A linear score that is centred has an arbitrary unit. It gets a variance of 1, so that it
        can be rounded like the others.
        """
        if tree.linear and not tree.mean:
            multipliers = self.unit_variance_multipliers(tree)
            return round_scores(weighted_sum(multipliers, self.x), sd=1.0)
        return round_scores(tree.score(self.x), sd=1.0)

    def _summarise(self, values: Matrix, *, entropy: bool) -> SufficientStatistics:
        """Summarise the fitted rows of (m, n) values."""
        rows = np.flatnonzero(self.weights)
        if len(rows) < FEWEST_ROWS:
            raise refusal("intervals.too_few_rows")
        fitted_values = values.take(rows, axis=1)
        return SufficientStatistics.of(fitted_values, self.weights[rows], entropy=entropy)


def replicate_weights(sample: Sample, entity: Integers, recipe: Recipe) -> Matrix:
    """Refit a linear index on entities drawn with replacement, with a fixed seed.

    All the periods of an entity are drawn together. Signs are chosen afresh in each replicate, and
    one whose weights oppose a direction is kept. One without a defined score, such as a draw of
    only two distinct rows, is left out.

    Args:
        sample: The rows.
        entity: A number for each row's entity, in an order that does not depend on the source's.
        recipe: How to fit.

    Returns:
        The (replicates, p) multipliers of the prepared values, each for a score of variance 1.
    """
    generator = np.random.default_rng(0)
    distinct, entity_of_row = np.unique(entity, return_inverse=True)
    entities = len(distinct)
    recipe = replace(recipe, rough=True)
    multipliers = []
    for _ in range(REPLICATES):
        times_drawn = np.bincount(generator.integers(0, entities, entities), minlength=entities)
        drawn = replace(sample, weights=sample.weights * times_drawn[entity_of_row])
        with suppress(InputError):
            multipliers.append(drawn.unit_variance_multipliers(drawn.fit(recipe)))
    return np.array(multipliers).reshape(-1, len(sample.x))


def rank_interval(
    replicates: Matrix, centred: Matrix, rank: Integers, period: Integers | None
) -> tuple[Integers, Integers]:
    """Give each row's best and worst rank over the central `LEVEL` of the replicates.

    Args:
        replicates: The result of `replicate_weights`, with at least one replicate.
        centred: The rows' (p, n) centred values.
        rank: Their published ranks. An interval is widened to include its row's.
        period: The period within which each row is ranked, if there are periods.
    """
    # Each distinct row is scored once, so that equal rows get exactly equal scores. Comparing rows
    # as bytes is much faster than `np.unique` along an axis.
    rows = np.ascontiguousarray(centred.T)
    row_bytes = rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel()
    _, distinct_rows, distinct_of_row = np.unique(row_bytes, return_index=True, return_inverse=True)
    scores = round_scores(replicates @ rows[distinct_rows].T, sd=1.0)[:, distinct_of_row]

    sorted_ranks = np.sort([ranks(replicate, period) for replicate in scores], axis=0)
    left_out = int((len(sorted_ranks) - 1) * (1 - LEVEL) / 2)
    best = np.minimum(sorted_ranks[left_out], rank)
    worst = np.maximum(sorted_ranks[-1 - left_out], rank)
    return best, worst
