"""Quantiles of weighted values."""

from collections.abc import Iterator

import numpy as np

from eigenindex.pca_ops.arrays import Integers, Vector


def quantiles(values: Vector, levels: Vector, weights: Vector | None = None) -> Vector:
    """R's default quantiles (type 7).

    Whole-number weights count as repeats of a value. Other weights are rescaled to mean 1.
    """
    if weights is None:
        places = np.asarray(levels) * (len(values) - 1)
        low, high = np.array(list(_neighbours(values, below := places.astype(np.int64)))).T
        step, part = high - low, places - below  # measured from the nearer end, as NumPy does
        return np.asarray(np.where(part < 0.5, low + step * part, high - step * (1 - part)))
    if (weights != np.rint(weights)).any():
        weights = weights / weights.mean()
    order = np.argsort(values)
    values, reached = values[order], np.cumsum(weights[order])
    # Each value fills a stretch as long as its weight; a quantile is the mean over a stretch
    # of length 1, which for repeats is the usual interpolation between neighbours.
    starts = np.asarray(levels) * (reached[-1] - 1)
    found = []
    for start in starts:
        first, last = np.searchsorted(reached, [start, start + 1])
        inside = values[first : last + 1]
        overlap = np.diff(np.clip(reached[first : last + 1], start, start + 1), prepend=start)
        found.append(inside[0] + overlap @ (inside - inside[0]))
    return np.array(found)


def _neighbours(values: Vector, places: Integers) -> Iterator[tuple[float, float]]:
    """The value at each place in ascending order, and the next one."""
    # Vector instructions select one place at a time, and beyond two a sort is faster.
    few = len(places) <= 2
    x = values.copy() if few else np.sort(values)
    for place in places:
        if few:
            x.partition(place)
        yield x[place], x[min(place + 1, len(x) - 1) :][: None if few else 1].min()
