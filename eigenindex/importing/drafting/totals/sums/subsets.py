"""Finds the rows that add up to a given whole, wherever they stand.

Trying every subset is impossible, so two kinds are tried: rows that follow each other, and any
choice among the largest rows, which is where the groups of a table are.
"""

import math
from dataclasses import dataclass

import numpy as np

from eigenindex.importing.drafting.totals.sums.amounts import (
    SUSPICIOUS,
    Amounts,
    nearest_positions,
)
from eigenindex.pca_ops.arrays import Integers, Matrix, Vector

# Every subset of this many rows is tried, in two halves of 2,048 sums each.
_POOL_SIZE = 22
# That is the slowest search, so it runs in this many columns only.
_SUBSET_COLUMNS = 2
# A search that finds more candidates than this is in a column too coarse to prove anything.
_MOST_CANDIDATES = 20_000
# This many of a search's candidates have their chance worked out in full.
_BEST_CANDIDATES = 4


@dataclass(frozen=True)
class Match:
    """The `parts` that add up to a whole, and how many such `coincidences` were to be expected."""

    parts: Integers
    coincidences: float


def matches_for(amounts: Amounts, whole: Vector, rows: Integers, limit: float) -> list[Match]:
    """The likeliest sets of `rows` to add up to `whole`, with coincidences under `limit`."""
    matches = []
    for column in amounts.searched:
        matches += matching_runs(amounts, whole, rows, column)
    for column in amounts.searched[:_SUBSET_COLUMNS]:
        matches += _matching_subsets(amounts, whole, rows, column)
    return [match for match in matches if match.coincidences < limit]


def matching_runs(amounts: Amounts, whole: Vector, rows: Integers, column: int) -> list[Match]:
    """The likeliest runs of `rows` that add up to `whole` in one column."""
    running = np.vstack([np.zeros_like(whole), amounts.values[rows].cumsum(axis=0)])
    ends = nearest_positions(running[:, column], running[:, column] + whole[column])
    counts = np.maximum(ends - np.arange(len(ends)), 0)
    misses = np.abs(running[ends, column] - running[:, column] - whole[column])
    starts = np.flatnonzero((counts > 1) & (misses <= amounts.slack(counts)[:, column]))
    sums = running[ends[starts]] - running[starts]
    matches = []
    for start in starts[_best_candidates(amounts, whole, sums, counts[starts])]:
        parts = rows[start : ends[start]]
        # The chance of one match is multiplied by the number of sums that might have matched.
        tries = len(rows) * len(parts)
        matches.append(Match(parts, tries * amounts.chance(whole, parts)))
    return matches


def _matching_subsets(amounts: Amounts, whole: Vector, rows: Integers, column: int) -> list[Match]:
    """Any of the largest rows under `whole` that add up to it in one column."""
    sizes = amounts.values[rows, column]
    smaller = np.flatnonzero((sizes > 0) & (sizes < whole[column]))
    pool = rows[smaller[np.argsort(-sizes[smaller])[:_POOL_SIZE]]]
    if len(pool) < 2:
        return []
    slack = amounts.slack_of(math.ceil(len(pool) / 2))[column]
    members = subsets_adding_up(amounts.values[pool, column], whole[column], slack)
    sums = members.astype(float) @ amounts.values[pool]
    matches = []
    for candidate in _best_candidates(amounts, whole, sums, members.sum(axis=1)):
        parts = pool[members[candidate] == 1]
        # Groups are large, so a subset counts as one try among those that reach no further down.
        depth = int(np.flatnonzero(members[candidate])[-1]) + 1
        tries = depth * len(parts) * math.comb(depth, len(parts))
        matches.append(Match(parts, tries * amounts.chance(whole, parts)))
    return matches


def subsets_adding_up(values: Vector, target: float, slack: float) -> Integers:
    """Every subset of a few `values` whose sum is within `slack` of `target`.

    This meets in the middle: each sum of the first half looks up its partners among the sorted
    sums of the second.

    Returns:
        A (subsets, values) matrix with 1 for a member. It has no rows if the subsets are too many
        to mean anything.

    >>> subsets_adding_up(np.array([7.0, 5.0, 3.0]), target=10.0, slack=0.5)
    array([[1, 0, 1]])
    """
    left, right = np.array_split(values, 2)
    left_sums = _subset_sums(left)
    right_sums = _subset_sums(right)
    order = np.argsort(right_sums)
    first = np.searchsorted(right_sums[order], target - left_sums - slack)
    last = np.searchsorted(right_sums[order], target - left_sums + slack)
    partners = last - first
    if partners.sum() > _MOST_CANDIDATES:
        return np.zeros((0, len(values)), np.int64)
    # The position of a sum is also its subset, with a bit for each value.
    left_bits = np.repeat(np.arange(len(left_sums)), partners)
    right_bits = order[np.arange(partners.sum()) + np.repeat(last - partners.cumsum(), partners)]
    bits = left_bits | (right_bits << len(left))
    return np.asarray((bits[:, None] >> np.arange(len(values))) & 1)


def _subset_sums(values: Vector) -> Vector:
    sums = np.zeros(1)
    for value in values:
        sums = np.concatenate([sums, sums + value])
    return sums


def _best_candidates(amounts: Amounts, whole: Vector, sums: Matrix, counts: Integers) -> Integers:
    """The positions of the few `sums` that are least likely to match `whole` by chance."""
    lower_bounds = amounts.chance_lower_bounds(whole[None], sums, counts)
    best = np.lexsort((counts, lower_bounds))[:_BEST_CANDIDATES]
    return best[lower_bounds[best] < SUSPICIOUS]
