"""Single cells that break an entity's run of values, as a slipped decimal point would."""

import numpy as np

from eigenindex.pca_ops.arrays import Mask, Matrix


def spikes(x: Matrix, follows: Mask) -> Mask:
    """The cells of (p, n) data that jump away from both neighbours, which agree with each other.

    Rows are in order of entity, then period. `follows` marks a row that belongs to the same
    entity as the row before it. A jump counts when it is over 8 times the indicator's mean step
    between periods, and over one standard deviation of the indicator.
    """
    found = np.zeros(x.shape, bool)
    for column, marks in zip(x, found, strict=True):
        steps = np.where(follows[1:], np.diff(column), np.nan)
        if np.isfinite(steps).sum() < 10:
            continue
        into, out = steps[:-1], steps[1:]
        jump = np.minimum(np.abs(into), np.abs(out))
        large = jump > max(8 * np.nanmean(np.abs(steps)), np.nanstd(column))
        marks[1:-1] = large & (into * out < 0) & (np.abs(into + out) < jump / 3)
    return found
