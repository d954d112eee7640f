"""Cells of a panel that jump away from the periods on both sides."""

from collections.abc import Sequence

import numpy as np

from eigenindex.analyses.refitting import numbered_keys
from eigenindex.messages import msg, written
from eigenindex.model.batch import Batch, Layout, row_label
from eigenindex.model.findings import Findings, skipping
from eigenindex.pca_ops.arrays import Mask, Matrix

MOST_CELLS = 5_000_000
_MOST_LISTED = 200


def has_neighbours(layout: Layout) -> bool:
    """Whether any period lies between two others."""
    return layout.ordered and len(layout.periods) >= 3


def suspect_cells(table: Sequence[Batch], layout: Layout, rows: int) -> Findings:
    """Look through the batches of a whole table."""
    if rows * len(layout.indicators) > MOST_CELLS:
        return skipping("suspect_cells", msg("skip.too_many_cells", most=MOST_CELLS))
    keys, entity, period = numbered_keys(table)
    order = np.lexsort((period, entity))
    x = np.concatenate([batch.observed for batch in table], axis=1)[:, order]
    x[[name in layout.levels for name in layout.indicators]] = np.nan
    columns, places = np.nonzero(_spikes(x, np.append(False, np.diff(entity[order]) == 0)))
    # The newest first: older ones have been reported before.
    newest = np.argsort(-period[order][places], kind="stable")[:_MOST_LISTED]
    cells = [
        (row_label(keys.row(int(order[at]))), layout.indicators[j], x[j, at - 1 : at + 2].tolist())
        for j, at in zip(columns[newest], places[newest], strict=True)
    ]
    found = Findings()
    for label, name, around in cells:
        note = ", ".join(written(value, ".4g") for value in around)
        found.figure("suspect_cell", f"{label}: {name}", around[1], note)
    if cells:
        found.warn("suspect_cells", count=len(places), cells=cells[:8])
    return found


def _spikes(x: Matrix, follows: Mask) -> Mask:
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
