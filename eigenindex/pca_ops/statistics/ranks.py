"""Ranks, in which 1 is the highest score and ties share the best rank."""

import numpy as np

from eigenindex.pca_ops.arrays import Integers, Vector


def place(scores: Vector, ladder: Vector) -> tuple[Integers, Vector]:
    """The rank and percentile of scores that are all among the ascending scores of `ladder`.

    The percentile is 100 × SQL's ascending ``percent_rank``.
    """
    size = len(ladder)
    # Searching roughly in order keeps the ladder in the cache, which is several times faster. A
    # sort that carries each position in the score's lowest bits is much quicker than an argsort.
    positions = (1 << len(scores).bit_length()) - 1
    tagged = (scores - ladder[0]).view(np.int64) & ~positions | np.arange(len(scores))
    order = np.sort(tagged) & positions
    ordered = scores[order]
    below = _count_below(ladder, ordered)
    through = below + 1
    tied = ladder[np.minimum(through, size - 1)] == ordered
    through[tied] = np.searchsorted(ladder, ordered[tied], side="right")
    rank, percentile = np.empty(len(scores), np.int64), np.empty(len(scores))
    rank[order] = size + 1 - through
    percentile[order] = 100 * (below / max(size - 1, 1))
    return rank, percentile


def _count_below(ladder: Vector, scores: Vector) -> Integers:
    """`searchsorted`, with the last steps taken for all scores at once.

    Those are the steps that miss the cache, and side by side their waits overlap.
    """
    stride = 1 << (8 * len(ladder) // len(scores)).bit_length()
    below = np.searchsorted(ladder[stride - 1 :: stride].copy(), scores) * stride
    for start in range(0, len(scores), 8192):
        some, found, step = scores[start : start + 8192], below[start : start + 8192], stride
        while step := step // 2:
            found += step * (ladder.take(found + (step - 1), mode="clip") < some)
    return below


def in_groups(group: Integers) -> Integers:
    """The order that brings each group's rows together, and keeps their own."""
    small = len(group) and -1 <= group.min() <= group.max() < 2**15  # these sort in linear time
    return np.argsort(group.astype(np.int16) if small else group, kind="stable")


def members(group: Integers) -> list[tuple[int, Integers]]:
    """Each group that occurs, with the positions of its rows."""
    order = in_groups(group)
    starts = np.flatnonzero(np.diff(ordered := group[order], prepend=ordered[:1] - 1))
    return list(zip(ordered[starts].tolist(), np.split(order, starts[1:]), strict=False))


def ranks(scores: Vector, group: Integers | None = None) -> Integers:
    """The rank of each score among all, or within its group."""
    order = np.argsort(-scores)
    if group is not None:
        order = order[in_groups(group[order])]
    places = np.arange(len(scores))
    new_group = places == 0 if group is None else np.diff(group[order], prepend=-1) != 0
    new_score = new_group | (np.diff(scores[order], prepend=0.0) != 0)
    rank = np.empty(len(scores), np.int64)
    tie_start, group_start = (np.maximum.accumulate(places * new) for new in (new_score, new_group))
    rank[order] = tie_start - group_start + 1
    return rank


def count_above(scores: Vector, others: Vector) -> Integers:
    """How many of `others` are above each score."""
    order, above = np.argsort(scores), np.empty(len(scores), np.int64)
    above[order] = len(others) - np.searchsorted(np.sort(others), scores[order], side="right")
    return above


def centred_ranks(rank: Integers, group: Integers | None = None) -> Vector:
    """Ranks on a scale from -1 to 1 within each group, with ties at their mean place."""
    group = np.zeros(len(rank), np.int64) if group is None else group.astype(np.int64)
    sizes = np.bincount(group)
    seat = (np.cumsum(sizes) - sizes)[group] + rank
    centred: Vector = (2 * rank + np.bincount(seat)[seat] - 2 - sizes[group]) / sizes[group]
    return centred


def rank_correlation(first: Integers, second: Integers, group: Integers | None = None) -> float:
    """Spearman's correlation of two rankings, pooled over groups; NaN if either is all ties."""
    a, b = centred_ranks(first, group), centred_ranks(second, group)
    size = np.sqrt((a @ a) * (b @ b))
    return float(a @ b / size) if size else float("nan")
