"""Ranks of scores, and the grouping of rows that ranking within periods needs.

Rank 1 is the highest score, and ties share the best rank: 1, 2, 2, 4. A run publishes the ranks of
`rank_among_sorted`, batch by batch. Its analyses use `ranks`, on scores that are all in memory.
Only `mid_ranks` follows the other convention, that of rank statistics.
"""

import numpy as np

from eigenindex.pca_ops.arrays import Integers, Matrix, Vector

# `_count_below` takes this many scores at a time, so that its own arrays stay in the cache.
_SEARCHED_TOGETHER = 8192
# Its first, coarse search is among about one in this many times as many values as it has scores.
_SCORES_PER_LANDMARK = 8


def rank_among_sorted(scores: Vector, sorted_scores: Vector) -> tuple[Integers, Vector]:
    """Give the ranks and the percentiles of some scores, among all the scores of their period.

    A percentile is 100 times SQL's ascending ``percent_rank``.

    Args:
        scores: At least one score, in any order.
        sorted_scores: All the scores in ascending order, these included.

    Example:
        >>> rank_among_sorted(np.array([7.0, 2.0]), np.array([1.0, 2.0, 2.0, 5.0, 7.0]))
        (array([1, 3]), array([100.,  25.]))
    """
    total = len(sorted_scores)
    # Searching roughly in order keeps the sorted scores in the cache, and is several times faster.
    order = _rough_order(scores, lowest=sorted_scores[0])
    ordered = scores[order]
    below = _count_below(sorted_scores, ordered)
    # Most scores occur once, so only the tied ones need a second search.
    not_above = below + 1
    tied = sorted_scores[np.minimum(not_above, total - 1)] == ordered
    not_above[tied] = np.searchsorted(sorted_scores, ordered[tied], side="right")

    rank = np.empty(len(scores), np.int64)
    rank[order] = total + 1 - not_above
    percentile = np.empty(len(scores))
    percentile[order] = 100 * (below / max(total - 1, 1))
    return rank, percentile


def _rough_order(scores: Vector, lowest: float) -> Integers:
    """Give an order in which the scores nearly ascend, much faster than `argsort` gives the exact.

    Floats that are not negative sort as their bits do. Each score's lowest bits are replaced by its
    position, so that a plain sort carries the positions along.
    """
    position_bits = (1 << len(scores).bit_length()) - 1
    leading_bits = (scores - lowest).view(np.int64) & ~position_bits
    return np.sort(leading_bits | np.arange(len(scores))) & position_bits


def _count_below(sorted_scores: Vector, scores: Vector) -> Integers:
    """Give `np.searchsorted(sorted_scores, scores)`, with less waiting for memory.

    A first search among evenly spaced landmarks stays in the cache. The last steps of a binary
    search miss it, so they are taken for many scores side by side, and their waits overlap.
    """
    spacing = 1 << (_SCORES_PER_LANDMARK * len(sorted_scores) // len(scores)).bit_length()
    landmarks = sorted_scores[spacing - 1 :: spacing].copy()
    below = np.searchsorted(landmarks, scores) * spacing
    for start in range(0, len(scores), _SEARCHED_TOGETHER):
        block = slice(start, start + _SEARCHED_TOGETHER)
        block_scores = scores[block]
        block_below = below[block]  # a view, so adding to it adds to `below`
        step = spacing // 2
        while step:
            probed = sorted_scores.take(block_below + (step - 1), mode="clip")
            block_below += step * (probed < block_scores)
            step //= 2
    return below


def in_groups(group: Integers) -> Integers:
    """Give the order that brings each group's rows together, and keeps their order within it."""
    # NumPy sorts 16-bit integers in linear time. A code of -1 stands for no group.
    if len(group) and group.min() >= -1 and group.max() <= np.iinfo(np.int16).max:
        return np.argsort(group.astype(np.int16), kind="stable")
    return np.argsort(group, kind="stable")


def rows_by_group(group: Integers) -> list[tuple[int, Integers]]:
    """List each group that occurs, in ascending order, with the positions of its rows.

    Example:
        >>> rows_by_group(np.array([5, 2, 5]))
        [(2, array([1])), (5, array([0, 2]))]
    """
    if not len(group):
        return []
    order = in_groups(group)
    ordered = group[order]
    starts = np.flatnonzero(np.diff(ordered, prepend=ordered[:1] - 1))
    return list(zip(ordered[starts].tolist(), np.split(order, starts[1:]), strict=True))


def ranks(scores: Vector, group: Integers | None = None) -> Integers:
    """Give the rank of each score among all, or within its group. Groups are numbered from 0.

    Example:
        >>> ranks(np.array([3.0, 9.0, 3.0, 1.0]))
        array([2, 1, 2, 4])
    """
    order = np.argsort(-scores)
    if group is None:
        ahead = _run_starts(scores[order])
    else:
        order = order[in_groups(group[order])]
        group_start = _run_starts(group[order])
        tie_start = np.maximum(_run_starts(scores[order]), group_start)
        ahead = tie_start - group_start
    rank = np.empty(len(scores), np.int64)
    rank[order] = ahead + 1
    return rank


def _run_starts(values: Vector | Integers) -> Integers:
    """Give, for each position, where its run of equal values began."""
    starts = np.arange(len(values))
    starts[1:] *= values[1:] != values[:-1]
    return np.maximum.accumulate(starts)


def mid_ranks(x: Matrix) -> Matrix:
    """Give ascending ranks from 1 within each column of (p, n) data, with ties at their mean.

    Gaps come last, each with a rank of its own. Otherwise this is ``scipy.stats.rankdata``, which
    takes two to three times as long. What matters more is that importing `scipy.stats` takes
    0.3 s, a third of a small run, and the gates need these ranks in every run.

    Example:
        >>> mid_ranks(np.array([[3.0, 9.0, 3.0, 1.0]]))
        array([[2.5, 4. , 2.5, 1. ]])
    """
    columns, rows = x.shape
    order = np.argsort(x, axis=1)
    ascending = np.take_along_axis(x, order, axis=1)
    differs_from_next = ascending[:, 1:] != ascending[:, :-1]
    # The first and the last position of each value's run of ties.
    positions = np.arange(rows)
    first = last = positions
    if not differs_from_next.all():
        edge = np.ones((columns, 1), bool)
        starts_run = np.hstack([edge, differs_from_next])
        ends_run = np.hstack([differs_from_next, edge])
        first = np.maximum.accumulate(starts_run * positions, axis=1)
        run_ends = np.where(ends_run, positions, rows)
        last = np.minimum.accumulate(run_ends[:, ::-1], axis=1)[:, ::-1]
    result = np.empty(x.shape)
    np.put_along_axis(result, order, (first + last) / 2 + 1, axis=1)
    return result


def count_above(scores: Vector, others: Vector) -> Integers:
    """For each score, count the `others` that are strictly higher."""
    order = np.argsort(scores)  # searching in order is faster
    above = np.empty(len(scores), np.int64)
    above[order] = len(others) - np.searchsorted(np.sort(others), scores[order], side="right")
    return above


def centred_ranks(rank: Integers, group: Integers | None = None) -> Vector:
    """Put the results of `ranks` on a scale from -1 to 1 in each group, with ties at their mean.

    Groups of different sizes can then be pooled. No sorting is needed.
    """
    if group is None:
        group = np.zeros(len(rank), np.int64)
    group = group.astype(np.int64, copy=False)
    sizes = np.bincount(group)
    # A number that two rows share only if they tie within one group.
    tie = (np.cumsum(sizes) - sizes)[group] + rank
    tie_sizes = np.bincount(tie)[tie]
    centred: Vector = (2 * rank + tie_sizes - 2 - sizes[group]) / sizes[group]
    return centred


def rank_correlation(first: Integers, second: Integers, group: Integers | None = None) -> float:
    """Give Spearman's correlation of two results of `ranks`, pooled over any groups.

    It is NaN if either ranking is all ties.
    """
    first_centred = centred_ranks(first, group)
    second_centred = centred_ranks(second, group)
    lengths = np.sqrt((first_centred @ first_centred) * (second_centred @ second_centred))
    if not lengths:
        return float("nan")
    return float(first_centred @ second_centred / lengths)
