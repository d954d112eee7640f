"""Ranks, in which 1 is the highest score and ties share the best rank."""

import numpy as np

from eigenindex.pca_ops.arrays import Integers, Vector


def place(scores: Vector, ladder: Vector) -> tuple[Integers, Vector]:
    """The rank and percentile of scores that are all among the ascending scores of `ladder`.

    The percentile is 100 × SQL's ascending ``percent_rank``.
    """
    size = len(ladder)
    # Searching in order keeps the ladder in the cache, which is several times faster.
    order = np.argsort(scores)
    ordered = scores[order]
    below = np.arange(size) if len(scores) == size else np.searchsorted(ladder, ordered)
    through = below + 1
    tied = (ladder[np.minimum(through, size - 1)] == ordered) | (ladder[below - 1] == ordered)
    below[tied] = np.searchsorted(ladder, ordered[tied])
    through[tied] = np.searchsorted(ladder, ordered[tied], side="right")
    rank, percentile = np.empty(len(scores), np.int64), np.empty(len(scores))
    rank[order] = size + 1 - through
    percentile[order] = 100 * (below / max(size - 1, 1))
    return rank, percentile


def members(group: Integers) -> list[tuple[int, Integers]]:
    """Each group that occurs, with the positions of its rows."""
    order = np.argsort(group, kind="stable")
    present, starts = np.unique(group[order], return_index=True)
    return list(zip(present.tolist(), np.split(order, starts[1:]), strict=False))


def ranks(scores: Vector, group: Integers | None = None) -> Integers:
    """The rank of each score among all, or within its group."""
    if group is None:
        return place(scores, np.sort(scores))[0]
    rank = np.empty(len(scores), np.int64)
    for _, rows in members(group):
        rank[rows] = ranks(scores[rows])
    return rank


def count_above(scores: Vector, others: Vector) -> Integers:
    """How many of `others` are above each score."""
    return len(others) - np.searchsorted(np.sort(others), scores, side="right")


def midranks(rank: Integers) -> Vector:
    """Ranks renumbered from 1 with ties at their mean place, as Spearman's correlation needs."""
    counts = np.bincount(rank)
    middle: Vector = (np.cumsum(counts) - (counts - 1) / 2)[rank]
    return middle


def rank_correlation(first: Integers, second: Integers) -> float:
    """Spearman's correlation of two rankings of the same rows; NaN if either is all ties."""
    if len(first) < 2:
        return float("nan")
    a, b = (midranks(rank) - (len(rank) + 1) / 2 for rank in (first, second))
    size = np.sqrt((a @ a) * (b @ b))
    return float(a @ b / size) if size else float("nan")
