"""Reading a partition of the source as batches of arrays."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eigenindex.database.columns import Column
from eigenindex.database.connections import Connection
from eigenindex.model.batch import Batch, Layout
from eigenindex.pca_ops.checksum import checksum
from eigenindex.sources.relations import Relation

T = TypeVar("T")
Job = Callable[[Iterator[Batch], int], T]

# Two of DuckDB's row groups: long enough to hide a query's start, short enough to share out.
PARTITION_ROWS = 2 * 122_880
# Large enough that threads seldom wait for the interpreter, small enough for the shared cache.
BATCH_CELLS = 650_000
# From this many columns on, planning a query and merging moments cost more than reading rows.
WIDE = 1_000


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

    def records(self, connection: Connection, partition: Partition) -> Iterator[pa.RecordBatch]:
        """The rows of a partition, as DuckDB gives them."""
        select = [*self.values, *self.keys, f"hash(hash({', '.join(self.keys)}))", *self.carried]
        if self.layout.periods:
            entity = ", ".join(self.keys[:-1])
            select += [f"CAST({self.keys[-1]} AS VARCHAR)", f"hash(hash({entity}))"]
        if others := [*self.carried, *self.labels]:
            select.append(f"hash(hash({', '.join([*self.keys, *others])}))")
        columns = ", ".join(f"{sql} AS f{place}" for place, sql in enumerate(select))
        # DuckDB would run 10 MB ahead of us, and push what we are about to read out of the cache.
        connection.execute("SET max_streaming_buffer_size = '500KB'")
        query = f"SELECT {columns} FROM {partition.relation}"
        rows = min(batch_rows(len(self.values)), partition.rows)
        if len(self.values) > max(partition.rows, WIDE):
            # `sql` plans a query twice. `execute` copies the rows once more, and here they are few.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                reader = connection.execute(query).to_arrow_reader(rows)
        else:
            reader = connection.sql(query).to_arrow_reader(rows)
        assert reader is not None  # only a statement without a result has none
        yield from reader

    def run(
        self, records: Iterable[pa.RecordBatch], number: int, job: Job[T], with_checksum: bool
    ) -> Scanned[T]:
        """Give a job the batches of one partition."""
        sums: list[int] = []
        result = job(self._batches(records, sums if with_checksum else None), number)
        return Scanned(result, sum(sums) % 2**64)

    def _batches(
        self, records: Iterable[pa.RecordBatch], sums: list[int] | None
    ) -> Iterator[Batch]:
        layout = self.layout
        fields = [key.field for key in layout.keys]
        p, width = len(layout.indicators), len(self.values)
        periods = pa.array(layout.periods, pa.string())
        buffer = np.empty((2, 0))
        for record in records:
            if not (cells := width * record.num_rows):
                continue
            if cells > buffer.shape[1]:
                buffer = np.empty((2, cells))
            values, spare = (half[:cells].reshape(width, -1) for half in buffer)
            arrays = iter(record.columns)
            np.stack([next(arrays).to_numpy(zero_copy_only=False) for _ in values], out=values)
            keys = pa.RecordBatch.from_arrays([next(arrays) for _ in fields], fields)
            # A copy, since a view of one column would keep the whole batch in memory.
            key_hash = next(arrays).to_numpy().copy()
            carried = [next(arrays).to_numpy(zero_copy_only=False) for _ in self.carried]
            period, entity_hash = None, key_hash
            if layout.periods:
                # An unknown period fails validation; until then it counts with the first.
                codes = pc.index_in(next(arrays), periods).fill_null(0)
                period = codes.to_numpy().astype(np.int64)
                entity_hash = next(arrays).to_numpy()
            if sums is not None:
                identity = next(arrays).to_numpy() if self.carried or self.labels else key_hash
                sums.append(checksum(values, identity, spare))
            side = dict(zip(layout.side, values[p:], strict=True))
            marks = np.array(carried) if carried else None
            yield Batch(keys, values[:p], side, period, marks, key_hash, entity_hash)


def batch_rows(width: int) -> int:
    """The rows in a batch of this many columns: whole DuckDB vectors of 2,048."""
    return min(max(BATCH_CELLS // width // 2048, 2 if width > WIDE else 1), 16) * 2048


def partitioned(
    connection: Connection, relation: Relation, wanted: Sequence[Column]
) -> list[Partition]:
    """Stretches of a relation's pieces, with the wanted columns, that hold each row once."""
    parts: list[Partition] = []
    number = relation.row_number
    for piece, size in relation.pieces(connection, wanted):
        for start, stop in stretches(size):
            some = f"{piece} WHERE {number} >= {start} AND {number} < {stop}"
            parts.append(
                Partition(len(parts), some if stop - start < size else piece, stop - start)
            )
    return parts


def stretches(rows: int) -> list[tuple[int, int]]:
    """The (start, stop) of each partition of this many rows."""
    return [(start, min(start + PARTITION_ROWS, rows)) for start in range(0, rows, PARTITION_ROWS)]
