"""Cells of a panel that jump away from the periods on both sides."""

from collections.abc import Sequence

import numpy as np
import polars as pl
import pyarrow as pa

from eigenindex.messages import msg, written
from eigenindex.model.batch import Batch, Layout, row_label
from eigenindex.model.findings import Findings, skipping
from eigenindex.pca_ops.arrays import Integers, Mask, Matrix, Vector
from eigenindex.pca_ops.ranks import in_groups
from eigenindex.threads import in_threads

MOST_CELLS = 5_000_000
_MOST_LISTED = 200


def has_neighbours(layout: Layout) -> bool:
    """Whether any period lies between two others."""
    return layout.ordered and len(layout.periods) >= 3


def suspect_cells(table: Sequence[Batch], layout: Layout, rows: int) -> Findings:
    """Look through the batches of a whole table."""
    if rows * len(layout.indicators) > MOST_CELLS:
        return skipping("suspect_cells", msg("skip.too_many_cells", most=MOST_CELLS))
    entity = np.concatenate([batch.entity_hash for batch in table])
    period = np.concatenate([batch.period for batch in table if batch.period is not None])
    order = in_groups(period)
    order = order[np.argsort(entity[order], kind="stable")]
    observed, follows = [batch.observed for batch in table], np.diff(entity[order]) == 0

    def spikes(j: int) -> Matrix:
        """For each spike of a column: the column, the row, and the three values."""
        x = np.concatenate([own[j] for own in observed])[order]
        at = _spikes(x, follows) if layout.indicators[j] not in layout.levels else order[:0]
        return np.column_stack([np.full(len(at), j), order[at], x[at - 1], x[at], x[at + 1]])

    every = np.vstack(list(in_threads(spikes, range(len(layout.indicators)), rows=rows)))
    columns, places = every[:, :2].astype(np.int64).T
    keys = pl.DataFrame(pa.Table.from_batches([batch.keys for batch in table]).take(places))
    # The newest first: older ones have been reported before.
    by = [pl.lit(-period[places]), pl.lit(columns), *keys.columns]
    cells = [
        (row_label(keys.row(n)), layout.indicators[columns[n]], every[n, 2:].tolist())
        for n in keys.select(pl.arg_sort_by(by).head(_MOST_LISTED)).to_series()
    ]
    found = Findings()
    for label, name, around in cells:
        note = ", ".join(written(value, ".4g") for value in around)
        found.figure("suspect_cell", f"{label}: {name}", around[1], note)
    if cells:
        found.warn("suspect_cells", count=len(places), cells=cells[:8])
    return found


def _spikes(x: Vector, follows: Mask) -> Integers:
    """The places of the values that jump away from both neighbours, which agree with each other.

    They are in order of entity, then period. `follows` marks each step within one entity. A jump
    counts when it is over 8 times the mean of those steps, and over one standard deviation.
    """
    steps = np.where(follows, np.diff(x), np.nan)
    size = np.abs(steps)
    if np.isfinite(steps).sum() < 10:
        return np.empty(0, np.int64)
    jump = np.minimum(size[:-1], size[1:])
    large = np.flatnonzero(jump > max(8 * np.nanmean(size), np.nanstd(x)))
    into, out = steps[large], steps[large + 1]
    found: Integers = large[(into * out < 0) & (np.abs(into + out) < jump[large] / 3)] + 1
    return found
