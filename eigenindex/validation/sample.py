"""The rows that the first pass keeps for pandera: all of a small table, a few of a large one."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from eigenindex.model.batch import Batch
from eigenindex.pca_ops.arrays import Matrix

# Up to this many cells, pandera's time is mostly its fixed cost of a few milliseconds.
MOST_CELLS = 100_000
# The rows to take of a batch that is too large to keep. They are few, since every batch gives
# them, and a column's extremes are validated as well.
_ROWS_OF_A_LARGE_BATCH = 16


@dataclass(frozen=True)
class RowSample:
    """Some rows of the source, none of which was set aside as invalid.

    Attributes:
        keys: Their keys, under the names that they have inside the program.
        values: A (columns, rows) array of the indicators and then the side columns.
    """

    keys: pa.Table
    values: Matrix

    @property
    def rows(self) -> int:
        """The number of rows."""
        return len(self.keys)


def sample_batch(batch: Batch) -> RowSample:
    """Copy all rows of a small batch, or a few evenly spaced rows of a large one."""
    most_rows = max(MOST_CELLS // (len(batch.raw) + len(batch.side)), 1)
    step = 1
    if len(batch) > most_rows:
        step = len(batch) // min(most_rows, _ROWS_OF_A_LARGE_BATCH)
    rows = np.arange(0, len(batch), step)
    if batch.invalid is not None:
        rows = np.setdiff1d(rows, batch.set_aside)
    side = [values[rows] for values in batch.side.values()]
    return RowSample(
        keys=pa.Table.from_batches([batch.keys.take(rows)]),
        values=np.vstack([batch.raw[:, rows], *side]),
    )


def merge_samples(first: RowSample | None, second: RowSample | None) -> RowSample | None:
    """Join two samples, unless that would make too many cells."""
    if first is None or second is None:
        return first or second
    if first.values.size + second.values.size > MOST_CELLS:
        return first
    return RowSample(
        keys=pa.concat_tables([first.keys, second.keys]),
        values=np.hstack([first.values, second.values]),
    )
