"""Grades, which are stretches of the score between cuts.

Cuts by quantile are learned from the fitted rows' scores, after the index itself. They are stored
with the model, so that a frozen model grades later rows by the same standard.
"""

import numpy as np

from eigenindex.pca_ops.arrays import Integers, Vector


def quantile_cuts(scores: Vector, count: int, weights: Vector | None = None) -> Vector:
    """Find the ascending cuts that give `count` grades equal shares of the rows, or of weights.

    Each cut is midway between two neighbouring scores. Equal scores stay together, on the side of
    a cut where most of their weight lies. A cut is infinite if no score is left on one side.

    Example:
        >>> quantile_cuts(np.array([1.0, 2.0, 3.0, 4.0, 5.0, 6.0]), 3)
        array([2.5, 4.5])
    """
    # `weight_below[i]` is the weight of the i lowest scores.
    if weights is None:
        ascending = np.sort(scores)
        weight_below = np.arange(len(scores) + 1.0)
    else:
        order = np.argsort(scores)
        ascending = scores[order]
        weight_below = np.append(0.0, np.cumsum(weights[order]))
    ideal_weight_below = np.arange(1, count) * weight_below[-1] / count

    # Each ideal cut falls within a run of equal scores, which may be a single one.
    scores_at_cuts = ascending[np.searchsorted(weight_below, ideal_weight_below, "right") - 1]
    run_start = np.searchsorted(ascending, scores_at_cuts)
    run_end = np.searchsorted(ascending, scores_at_cuts, "right")
    run_goes_above = (weight_below[run_start] + weight_below[run_end]) / 2 >= ideal_weight_below
    first_above = np.where(run_goes_above, run_start, run_end)

    cuts: Vector = ascending.take([first_above - 1, first_above], mode="clip").mean(axis=0)
    cuts[first_above == len(ascending)] = np.inf
    cuts[first_above == 0] = -np.inf
    return cuts


def grade_of(scores: Vector, cuts: Vector) -> Integers:
    """Give each score's grade, where 0 is the highest. A score on a cut gets the higher grade.

    Example:
        >>> grade_of(np.array([1.0, 2.5, 6.0]), cuts=np.array([2.5, 4.5]))
        array([2, 1, 0])
    """
    return len(cuts) - np.searchsorted(cuts, scores, side="right")
