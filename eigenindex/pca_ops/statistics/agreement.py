"""Measures by rank, for many columns at once and despite gaps.

The gates use them on a sample of rows, to compare a period with the one before. Ranks make them
indifferent to units and to a few wild values. All take (p, n) data in which NaN is a gap.
"""

import numpy as np

from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.statistics.ranks import mid_ranks

# `inner_range` leaves out this share at each end, so that a minority of bad rows cannot move it.
_OUTER_SHARE = 0.15
# Fisher's transformation is infinite at 1, so a stronger correlation counts as this.
_STRONGEST_CORRELATION = 0.999


def unit_ranks(x: Matrix) -> Matrix:
    """Give each column's mid-ranks, centred and scaled to length 1.

    The product of two such columns is their Spearman correlation. A gap gets 0, and so does every
    value of a constant column.
    """
    known = ~np.isnan(x)
    mean_rank = (known.sum(axis=1, keepdims=True) + 1) / 2
    centred = np.where(known, mid_ranks(x) - mean_rank, 0.0)
    length = np.linalg.norm(centred, axis=1, keepdims=True)
    unit: Matrix = centred / np.where(length > 0, length, np.inf)
    return unit


def rank_agreement(first: Matrix, second: Matrix) -> Vector:
    """Give Spearman's correlation of each column of `first` with the same column of `second`.

    Each uses the rows that have both values. It is NaN where either side is constant in those.

    Example:
        >>> before = np.array([[1.0, 2.0, 3.0, 4.0], [1.0, 2.0, 3.0, 4.0]])
        >>> after = np.array([[10.0, 20.0, np.nan, 90.0], [4.0, 3.0, 2.0, 1.0]])
        >>> rank_agreement(before, after).round(2)
        array([ 1., -1.])
    """
    gaps = np.isnan(first) | np.isnan(second)
    first_ranks = unit_ranks(np.where(gaps, np.nan, first))
    second_ranks = unit_ranks(np.where(gaps, np.nan, second))
    both_vary = first_ranks.any(axis=1) & second_ranks.any(axis=1)
    return np.where(both_vary, (first_ranks * second_ranks).sum(axis=1), np.nan)


def off_mode(x: Matrix) -> Vector:
    """Count the values of each column that differ from its median.

    They are few in a column that is nearly constant, such as a rare 0/1 flag. A rank correlation
    of such a column rests on those few rows alone.
    """
    if not x.shape[1]:
        return np.zeros(len(x))
    known_count = (~np.isnan(x)).sum(axis=1)
    median = np.take_along_axis(np.sort(x, axis=1), known_count[:, None] // 2, axis=1)
    differing: Vector = known_count - (x == median).sum(axis=1).astype(float)
    return differing


def inner_range(x: Matrix) -> Vector:
    """Give the range of the middle 70% of each column's values, or NaN if it has none."""
    last = (~np.isnan(x)).sum(axis=1, keepdims=True) - 1
    # Gaps sort last. One more is added, so that there is something to take even without any rows.
    ascending = np.sort(np.hstack([x, np.full((len(x), 1), np.nan)]), axis=1)
    left_out = np.ceil(_OUTER_SHARE * last).astype(int)
    low, high = np.take_along_axis(ascending, np.hstack([left_out, last - left_out]), axis=1).T
    width: Vector = high - low
    return width


def fisher(correlation: Vector) -> Vector:
    """Put correlations on Fisher's scale, where their standard error is about 1/√(n - 3)."""
    return np.arctanh(np.clip(correlation, -_STRONGEST_CORRELATION, _STRONGEST_CORRELATION))
