"""Reading a partition of the source as batches of arrays."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eigenindex.model.batch import Batch, Layout
from eigenindex.storage.connections import Connection

T = TypeVar("T")
Job = Callable[[Iterator[Batch], int], T]

# Two of DuckDB's row groups: long enough to hide a query's start, short enough to share out.
PARTITION_ROWS = 2 * 122_880
# About what a core's cache holds.
BATCH_CELLS = 400_000


@dataclass(frozen=True)
class Partition:
    """A stretch of the source: the SQL after FROM, and at most how many rows it has."""

    number: int
    relation: str
    rows: int


@dataclass(frozen=True)
class Scanned(Generic[T]):
    """A job's result, with a checksum of the rows that it saw if that was asked for."""

    result: T
    checksum: int


@dataclass(frozen=True)
class Scan:
    """How to read any partition. It holds no connection, so another process can use it."""

    layout: Layout
    keys: tuple[str, ...]
    values: tuple[str, ...]  # the indicators, then the side columns
    carried: tuple[str, ...]
    labels: tuple[str, ...]  # read later, in SQL, but part of the fingerprint

    @property
    def key_hash(self) -> str:
        """SQL for a hash of a row's keys."""
        return f"hash(hash({', '.join(self.keys)}))"

    @property
    def row_hash(self) -> str:
        """SQL for a hash of a row. Summed, it ignores row order but notices any swapped cell."""
        cells = [*self.keys, *self.values, *self.carried, *self.labels]
        return f"hash(hash({', '.join(cells)}))"

    def run(
        self, connection: Connection, partition: Partition, job: Job[T], checksum: bool
    ) -> Scanned[T]:
        """Give a job the batches of one partition."""
        sums: list[int] = []
        result = job(
            self._batches(connection, partition, sums if checksum else None), partition.number
        )
        return Scanned(result, sum(sums) % 2**64)

    def _batches(
        self, connection: Connection, partition: Partition, sums: list[int] | None
    ) -> Iterator[Batch]:
        layout = self.layout
        fields = [key.field for key in layout.keys]
        select = [*self.values, *self.keys, self.key_hash, *self.carried]
        if layout.periods:
            select.append(f"CAST({self.keys[-1]} AS VARCHAR)")
        if sums is not None:
            select.append(self.row_hash)
        columns = ", ".join(f"{sql} AS f{place}" for place, sql in enumerate(select))
        p, width = len(layout.indicators), len(self.values)
        rows = batch_rows(width)
        buffer = np.empty(width * min(rows, partition.rows))
        periods = pa.array(layout.periods, pa.string())
        reader = connection.sql(f"SELECT {columns} FROM {partition.relation}").to_arrow_reader(rows)
        for record in reader:
            if not record.num_rows:
                continue
            arrays = iter(record.columns)
            values = buffer[: width * record.num_rows].reshape(width, record.num_rows)
            for row in values:
                row[:] = next(arrays).to_numpy(zero_copy_only=False)
            keys = pa.RecordBatch.from_arrays([next(arrays) for _ in fields], fields)
            key_hash = next(arrays).to_numpy()
            carried = [next(arrays).to_numpy(zero_copy_only=False) for _ in self.carried]
            period = None
            if layout.periods:
                # A NULL period fails validation; until then it counts with the first.
                codes = pc.index_in(next(arrays), periods).fill_null(0)
                period = codes.to_numpy().astype(np.int64)
            if sums is not None:
                sums.append(int(next(arrays).to_numpy().sum()))
            side = dict(zip(layout.side, values[p:], strict=True))
            yield Batch(
                keys, values[:p], side, period, np.array(carried) if carried else None, key_hash
            )


def batch_rows(width: int) -> int:
    """The rows in a batch of this many columns: whole DuckDB vectors of 2,048."""
    return min(max(BATCH_CELLS // width // 2048, 1), 16) * 2048


def stretches(rows: int) -> list[tuple[int, int]]:
    """The (start, stop) of each partition of this many rows."""
    return [(start, min(start + PARTITION_ROWS, rows)) for start in range(0, rows, PARTITION_ROWS)]
