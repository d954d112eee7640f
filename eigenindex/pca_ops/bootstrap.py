"""Rank intervals from refitting on bootstrap samples of entities."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from eigenindex.errors import InputError, refusal
from eigenindex.pca_ops.arrays import Integers, Matrix, Vector
from eigenindex.pca_ops.composite import Recipe
from eigenindex.pca_ops.moments import Moments
from eigenindex.pca_ops.ranks import ranks
from eigenindex.pca_ops.scoring import snap
from eigenindex.pca_ops.tree import refit

REPLICATES = 200
LEVEL = 0.9


def moments_with(x: Matrix, weights: Vector) -> Moments:
    """The moments of the rows of (p, n) data whose weight is above zero."""
    rows = np.flatnonzero(weights)
    if len(rows) < 3:
        raise refusal("intervals.too_few_rows")
    return Moments.of(x.take(rows, axis=1), weights[rows])


def replicate_weights(x: Matrix, weights: Vector, entity: Integers, recipe: Recipe) -> Matrix:
    """The (replicates, p) multipliers of x, refitted on entities drawn with replacement.

    `entity` numbers the entities from 0 in an order that does not depend on the source's. Signs
    are chosen afresh in each replicate, and one that breaks a direction is kept. One with no
    defined score, such as a draw of two distinct rows, is left out.
    """
    generator = np.random.default_rng(0)
    _, entity = np.unique(entity, return_inverse=True)
    count, recipe, found = int(entity.max()) + 1, replace(recipe, rough=True), []
    for _ in range(REPLICATES):
        draws = np.bincount(generator.integers(0, count, count), minlength=count)
        with suppress(InputError):
            found.append(refit(moments_with(x, weights * draws[entity]), recipe))
    return np.array(found).reshape(-1, len(x))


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
