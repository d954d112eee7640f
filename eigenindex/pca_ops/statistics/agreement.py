"""Measures by rank, for many columns at once and despite gaps.

The gates use them on a sample of rows, to compare a period with the one before. Ranks make them
indifferent to units and to a few wild values. All take (p, n) data in which NaN is a gap.
"""

import numpy as np

from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.statistics.ranks import mid_ranks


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


def column_quantiles(x: Matrix, *levels: float) -> Matrix:
    """Give the (levels, p) values below which those shares of each column's values lie.

    Each is the nearest of the column's own values, or NaN if it has none. This takes a tenth of the
    time of `numpy.nanquantile`, which goes through the columns one by one.

    Example:
        >>> column_quantiles(np.array([[1.0, 2.0, np.nan, 9.0]]), 0.5, 1.0)
        array([[2.],
               [9.]])
    """
    if not x.shape[1]:
        return np.full((len(levels), len(x)), np.nan)
    ascending = np.sort(x, axis=1)  # Gaps come last.
    last = np.maximum(count_known(x) - 1, 0)
    places = np.rint(np.multiply.outer(levels, last)).astype(int)
    chosen: Matrix = ascending[np.arange(len(x)), places]
    return chosen


def column_medians(x: Matrix) -> Vector:
    """Give the middle value of each column, as `column_quantiles` does."""
    medians: Vector = column_quantiles(x, 0.5)[0]
    return medians


def count_known(x: Matrix) -> Vector:
    """Count the values of each column that are no gaps."""
    counts: Vector = x.shape[1] - np.isnan(x).sum(axis=1, dtype=np.int32).astype(float)
    return counts
