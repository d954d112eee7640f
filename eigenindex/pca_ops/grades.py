"""Grades: stretches of the score between cuts."""

import numpy as np

from eigenindex.pca_ops.arrays import Integers, Vector


def quantile_cuts(scores: Vector, count: int, weights: Vector | None = None) -> Vector:
    """The ascending cuts that give `count` grades equal shares of the rows, or of their weights.

    Equal scores stay together, on the side of a cut where most of their weight lies. Each cut
    is midway between two neighbouring scores.
    """
    if weights is None:
        ordered, reached = np.sort(scores), None
    else:
        order = np.argsort(scores)
        ordered, reached = scores[order], np.append(0.0, np.cumsum(weights[order]))
    total = len(ordered) if reached is None else reached[-1]
    cuts = []
    for share in np.arange(1, count) * total / count:
        at = int(share) if reached is None else int(np.searchsorted(reached, share, "right")) - 1
        first = int(np.searchsorted(ordered, ordered[at]))
        end = int(np.searchsorted(ordered, ordered[at], "right"))
        middle = (first + end) / 2 if reached is None else (reached[first] + reached[end]) / 2
        above = first if middle >= share else end
        if 0 < above < len(ordered):
            cuts.append((ordered[above - 1] + ordered[above]) / 2)
        else:
            cuts.append(np.inf if above else -np.inf)
    return np.array(cuts)


def grade_of(scores: Vector, cuts: Vector) -> Integers:
    """Each score's grade, 0 for the highest. A score on a cut gets the higher grade."""
    return len(cuts) - np.searchsorted(cuts, scores, side="right")
