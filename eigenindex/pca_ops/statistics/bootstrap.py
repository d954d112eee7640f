"""Refitting rows in memory, and rank intervals from bootstrap samples of entities."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eigenindex.errors import InputError, refusal
from eigenindex.pca_ops.arrays import Integers, Mask, Matrix, Vector
from eigenindex.pca_ops.composite.aggregations import weighted_sum
from eigenindex.pca_ops.composite.nodes import Node
from eigenindex.pca_ops.composite.recipe import Recipe
from eigenindex.pca_ops.composite.scoring import snap
from eigenindex.pca_ops.composite.tree import SufficientStatistics, fit_tree, on_rows
from eigenindex.pca_ops.statistics.ranks import ranks

REPLICATES = 200
LEVEL = 0.9


@dataclass(frozen=True)
class Sample:
    """(p, n) prepared values in memory. Those with a weight above zero are fitted."""

    x: Matrix
    weights: Vector
    entropy: bool = False  # whether a method needs theirs
    correlation: Matrix | None = None  # to be analysed in place of their own

    def _see(self, x: Matrix, entropy: bool) -> SufficientStatistics:
        if len(rows := np.flatnonzero(self.weights)) < 3:
            raise refusal("intervals.too_few_rows")
        return SufficientStatistics.of(x.take(rows, axis=1), self.weights[rows], entropy)

    @cached_property
    def seen(self) -> SufficientStatistics:
        """Of the fitted rows."""
        return replace(self._see(self.x, self.entropy), correlation=self.correlation)

    def fit(self, recipe: Recipe, usable: Mask | None = None) -> Node:
        """The tree that a run would fit."""
        return on_rows(fit_tree(self.seen, recipe, usable), lambda f: self._see(f(self.x), True))

    def standard(self, tree: Node) -> Vector:
        """The multipliers that give a linear tree's score with variance 1."""
        own = tree.coefficients(len(self.x))
        return own / float(np.sqrt(self.seen.moments.covariance_of(own[:, None]).item()))

    def scores(self, tree: Node) -> Vector:
        """Every row's score. One that is centred gets a variance of 1."""
        centred = tree.linear and not tree.mean
        return snap(
            weighted_sum(self.standard(tree), self.x) if centred else tree.score(self.x), 1.0
        )


def replicate_weights(sample: Sample, entity: Integers, recipe: Recipe) -> Matrix:
    """The (replicates, p) multipliers of a linear index, on entities drawn with replacement.

    `entity` numbers the entities from 0 in an order that does not depend on the source's. Signs
    are chosen afresh in each replicate, and one that breaks a direction is kept. One with no
    defined score, such as a draw of two distinct rows, is left out.
    """
    generator = np.random.default_rng(0)
    _, entity = np.unique(entity, return_inverse=True)
    count, recipe, found = int(entity.max()) + 1, replace(recipe, rough=True), []
    for _ in range(REPLICATES):
        draws = np.bincount(generator.integers(0, count, count), minlength=count)
        drawn = replace(sample, weights=sample.weights * draws[entity])
        with suppress(InputError):
            found.append(drawn.standard(drawn.fit(recipe)))
    return np.array(found).reshape(-1, len(sample.x))


def rank_interval(
    replicates: Matrix, centred: Matrix, rank: Integers, period: Integers | None
) -> tuple[Integers, Integers]:
    """Each row's best and worst rank over the central 90% of replicates, its own included."""
    # Each distinct row is scored once, so that equal rows get exactly equal scores.
    rows = np.ascontiguousarray(centred.T)
    as_bytes = rows.view(f"V{rows.shape[1] * 8}").ravel()
    _, firsts, copies = np.unique(as_bytes, return_index=True, return_inverse=True)
    scores = snap(replicates @ rows[firsts].T, 1.0)[:, copies]
    drawn = np.sort([ranks(one, period) for one in scores], axis=0)
    tail = int((len(drawn) - 1) * (1 - LEVEL) / 2)
    return np.minimum(drawn[tail], rank), np.maximum(drawn[-1 - tail], rank)
