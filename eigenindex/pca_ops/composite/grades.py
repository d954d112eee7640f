"""Grades: stretches of the score between cuts."""

import numpy as np

from eigenindex.pca_ops.arrays import Integers, Vector


def quantile_cuts(scores: Vector, count: int, weights: Vector | None = None) -> Vector:
    """The ascending cuts that give `count` grades equal shares of the rows, or of their weights.

    Equal scores stay together, on the side of a cut where most of their weight lies. Each cut
    is midway between two neighbouring scores.
    """
    if weights is None:
        ordered, reached = np.sort(scores), np.arange(len(scores) + 1.0)
    else:
        order = np.argsort(scores)
        ordered, reached = scores[order], np.append(0.0, np.cumsum(weights[order]))
    shares = np.arange(1, count) * reached[-1] / count
    at = ordered[np.searchsorted(reached, shares, "right") - 1]
    first, end = np.searchsorted(ordered, at), np.searchsorted(ordered, at, "right")
    above = np.where((reached[first] + reached[end]) / 2 >= shares, first, end)
    midway = ordered.take([above - 1, above], mode="clip").mean(axis=0)
    return np.select([above == 0, above == len(ordered)], [-np.inf, np.inf], midway)


def grade_of(scores: Vector, cuts: Vector) -> Integers:
    """Each score's grade, 0 for the highest. A score on a cut gets the higher grade."""
    return len(cuts) - np.searchsorted(cuts, scores, side="right")
