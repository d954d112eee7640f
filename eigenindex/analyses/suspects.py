"""Cells of a panel that jump away from the periods on both sides."""

from collections.abc import Sequence

import numpy as np
import polars as pl
import pyarrow as pa

from eigenindex.messages import msg
from eigenindex.model.batch import PERIOD, Batch, Layout, row_label
from eigenindex.model.findings import Findings, skipping
from eigenindex.pca_ops.spikes import spikes

MOST_CELLS = 5_000_000
_MOST_LISTED = 200


def has_neighbours(layout: Layout) -> bool:
    """Whether any period lies between two others."""
    return layout.ordered and len(layout.periods) >= 3


def suspect_cells(table: Sequence[Batch], layout: Layout, rows: int) -> Findings:
    """Look through the batches of a whole table."""
    if rows * len(layout.indicators) > MOST_CELLS:
        return skipping("suspect_cells", msg("skip.too_many_cells", most=MOST_CELLS))
    keys = pl.DataFrame(pa.Table.from_batches([batch.keys for batch in table]))
    period = np.concatenate([batch.period for batch in table])
    entity = keys.select(pl.struct(pl.exclude(PERIOD)).rank("dense")).to_series().to_numpy()
    order = np.lexsort((period, entity))
    x = np.concatenate([batch.observed for batch in table], axis=1)[:, order]
    x[[name in layout.levels for name in layout.indicators]] = np.nan
    columns, places = np.nonzero(spikes(x, np.append(False, np.diff(entity[order]) == 0)))
    # The newest first: older ones have been reported before.
    newest = np.argsort(-period[order][places], kind="stable")[:_MOST_LISTED]
    cells = [
        (row_label(keys.row(int(order[at]))), layout.indicators[j], x[j, at - 1 : at + 2].tolist())
        for j, at in zip(columns[newest], places[newest], strict=True)
    ]
    found = Findings()
    for label, name, around in cells:
        note = ", ".join(f"{value:.4g}" for value in around)
        found.figure("suspect_cell", f"{label}: {name}", around[1], note)
    if cells:
        found.warn("suspect_cells", count=len(places), cells=cells[:8])
    return found
