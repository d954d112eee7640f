"""How well columns agree in rank, for many columns at once and despite gaps."""

import numpy as np

from eigenindex.pca_ops.arrays import Matrix, Vector


def unit_ranks(x: Matrix) -> Matrix:
    """The mid-ranks in each column of (p, n) data, centred and of length 1. A gap gets 0."""
    order = np.argsort(x, axis=1)
    values, place = np.take_along_axis(x, order, axis=1), np.arange(x.shape[1])
    differs = values[:, 1:] != values[:, :-1]
    first = last = place
    if not differs.all():
        edge = np.ones((len(x), 1), bool)
        first = np.maximum.accumulate(np.hstack([edge, differs]) * place, axis=1)
        last = np.where(np.hstack([differs, edge]), place, x.shape[1])
        last = np.minimum.accumulate(last[:, ::-1], axis=1)[:, ::-1]
    known = ~np.isnan(values)
    centred = (first + last - (known.sum(axis=1, keepdims=True) - 1.0)) * known
    length = np.linalg.norm(centred, axis=1, keepdims=True)
    ranks = np.empty(x.shape)
    np.put_along_axis(ranks, order, centred / np.where(length > 0, length, np.inf), axis=1)
    return ranks


def rank_agreement(first: Matrix, second: Matrix) -> Vector:
    """Spearman's correlation of each column with its fellow, over the rows that both have."""
    gaps = np.isnan(first) | np.isnan(second)
    one, other = (unit_ranks(np.where(gaps, np.nan, x)) for x in (first, second))
    return np.where(one.any(axis=1) & other.any(axis=1), (one * other).sum(axis=1), np.nan)


def off_mode(x: Matrix) -> Vector:
    """How many values of each column differ from its median, which is few in a rare 0/1 column."""
    count = (~np.isnan(x)).sum(axis=1)
    if not x.shape[1]:
        return np.zeros(len(x))
    middle = np.take_along_axis(np.sort(x, axis=1), count[:, None] // 2, axis=1)
    others: Vector = count - (x == middle).sum(axis=1).astype(float)
    return others


def inner_range(x: Matrix) -> Vector:
    """The range of each column's middle 70%, NaN for a column without values."""
    last = (~np.isnan(x)).sum(axis=1, keepdims=True) - 1
    ordered = np.sort(np.hstack([x, np.full((len(x), 1), np.nan)]), axis=1)
    low = np.ceil(0.15 * last).astype(int)
    ends = np.take_along_axis(ordered, np.hstack([low, last - low]), axis=1)
    width: Vector = ends[:, 1] - ends[:, 0]
    return width


def fisher(correlation: Vector) -> Vector:
    """Correlations on the scale where their standard error is about 1/√(n - 3)."""
    return np.arctanh(np.clip(correlation, -0.999, 0.999))
