"""Quantiles of weighted values."""

import numpy as np

from eigenindex.pca_ops.arrays import Vector


def quantiles(values: Vector, levels: Vector, weights: Vector | None = None) -> Vector:
    """R's default quantiles (type 7).

    Whole-number weights count as repeats of a value. Other weights are rescaled to mean 1.
    """
    if weights is None:
        # With its vector instructions, a sort is faster than selecting several places.
        values, places = np.sort(values), np.asarray(levels) * (len(values) - 1)
        below = places.astype(np.int64)
        pairs = zip(values[below], values[np.minimum(below + 1, len(values) - 1)], strict=True)
        return np.array(
            [np.quantile(pair, part) for pair, part in zip(pairs, places - below, strict=True)]
        )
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
