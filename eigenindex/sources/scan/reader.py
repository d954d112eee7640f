"""Reading a partition of the source as batches of arrays, and hashing its rows."""

import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Generic, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eigenindex.database import sql
from eigenindex.database.columns import Column
from eigenindex.database.connections import Connection
from eigenindex.model.batch import Batch, Layout
from eigenindex.pca_ops.arrays import Integers, Matrix
from eigenindex.pca_ops.statistics.checksum import Hashes, row_hashes
from eigenindex.pca_ops.statistics.ranks import in_groups
from eigenindex.sources.relations import Relation, stretches
from eigenindex.sources.scan.row_filter import RowFilter

T = TypeVar("T")
Job = Callable[[Iterator[Batch], int], T]
# By the place of each period that has rows, the sum of their hashes. Only its low 64 bits count.
Digest = Counter[int]

# Large enough that threads seldom wait for the interpreter, small enough for the shared cache.
BATCH_CELLS = 1_250_000
# From this many columns on, planning a query and merging moments cost more than reading rows.
WIDE = 1_000
# Rows that do not come in order of their periods are sorted this many cells at a time.
_SORTED_CELLS = 8_000_000


@dataclass(frozen=True)
class Fields:
    """The SQL for each thing that is read of a row."""

    keys: tuple[str, ...]
    values: tuple[str, ...]  # the indicators, then the side columns
    labels: tuple[str, ...] = ()  # read later, in SQL, but part of a row's hash
    texts: tuple[str, ...] = ()
    carried: tuple[str, ...] = ()  # for each indicator, whether its value was carried forward


@dataclass(frozen=True)
class Partition:
    """A stretch of the source, and at most how many rows it has."""

    number: int
    relation: str
    rows: int
    conditions: tuple[str, ...] = ()
    fields: Fields | None = None  # those of a scratch table with values that were carried forward

    @property
    def sql(self) -> str:
        """What follows FROM."""
        return f"{self.relation} WHERE {' AND '.join(self.conditions) or 'true'}"

    def where(self, condition: str) -> "Partition":
        """Only some of its rows."""
        return replace(self, conditions=(*self.conditions, condition))


@dataclass(frozen=True)
class Scanned(Generic[T]):
    """A job's result, with the digest of the rows that it saw if that was asked for."""

    result: T
    digest: Digest


@dataclass(frozen=True)
class Scan:
    """How to read any partition. It holds no connection, so another process can use it."""

    layout: Layout
    fields: Fields
    period_keys: pa.Array | None = None  # the layout's periods as they travel
    # DuckDB hashes rows without handing them over. NumPy is quicker for few rows or many columns.
    hashes_in_sql: bool = False
    vetting: RowFilter | None = None

    def records(
        self, connection: Connection, partition: Partition, hashed: bool
    ) -> Iterator[pa.RecordBatch]:
        """The rows of a partition, a span at a time if there are several."""
        own, width = partition.fields or self.fields, len(self.fields.values)
        select = [*own.values, *own.keys, row_hash(own.keys), *own.texts]
        select += own.carried if partition.fields else ()
        select += [row_hash(own.keys[:-1])] if self.layout.periods else []
        select += [self._hash_sql(own)] if hashed else []
        columns = ", ".join(f"{value} AS f{place}" for place, value in enumerate(select))
        # DuckDB would run 10 MB ahead of us, and push what we are about to read out of the cache.
        connection.execute("SET max_streaming_buffer_size = '500KB'")
        query, rows = f"SELECT {columns} FROM {partition.sql}", batch_rows(width)
        if width > max(partition.rows, WIDE):
            # `sql` plans a query twice. `execute` copies the rows once more, and here they are few.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                reader = connection.execute(query).to_arrow_reader(min(rows, partition.rows))
        else:
            reader = connection.sql(query).to_arrow_reader(min(rows, partition.rows))
        assert reader is not None  # only a statement without a result has none
        records = filter(len, reader)
        return self._by_span(records, rows) if len(self.layout.spans) > 1 else records

    def run(
        self,
        records: Iterable[pa.RecordBatch],
        partition: Partition,
        job: Job[T],
        hashed: bool,
        spans: Collection[int] | None = None,
    ) -> Scanned[T]:
        """Give a job the batches of one partition, or those that are in some spans."""
        digest: Digest = Counter()

        def batch(record: pa.RecordBatch) -> Batch | None:
            period = self._periods(record)
            span = 0 if period is None else int(self._spans(period[:1])[0])
            if spans is not None and span not in spans:
                return None
            return self._batch(record, partition, period, span, digest if hashed else None)

        # Unlike a generator, these hold on to no rows, whose memory the next ones can then use.
        return Scanned(job(filter(None, map(batch, records)), partition.number), digest)

    def digest(self, connection: Connection, partition: Partition) -> Digest:
        """The digest that `run` would give, from DuckDB alone."""
        own, digest = partition.fields or self.fields, Digest()
        period = own.keys[-1] if self.layout.periods else "0"
        sums = connection.sql(
            f"SELECT CAST(period AS VARCHAR), sum(own) FROM (SELECT {period} AS period, "
            f"{self._hash_sql(own)} AS own FROM {partition.sql}) GROUP BY period"
        ).fetchall()
        places = {label: place for place, label in enumerate(self.layout.periods)}
        for label, total in sums:
            digest[places.get(label, 0)] += total
        return digest

    def in_periods(self, partition: Partition, periods: Sequence[str]) -> str:
        """SQL for whether a row is in some periods. One without any counts with the first."""
        key, every = (partition.fields or self.fields).keys[-1], self.layout.periods
        if self.vetting and every[0] in periods:
            return f"NOT coalesce({sql.among(key, set(every).difference(periods))}, false)"
        return sql.among(key, periods)

    def _hash_sql(self, own: Fields) -> str:
        """A row's hash, or that of all but its values."""
        values = own.values if self.hashes_in_sql else ()
        return row_hash([*own.keys, *values, *own.carried, *own.labels])

    def _periods(self, record: pa.RecordBatch) -> Integers | None:
        if self.period_keys is None:
            return None
        keys = record.column(len(self.fields.values) + len(self.fields.keys) - 1)
        # An unknown period fails validation; until then it counts with the first.
        places: Integers = pc.index_in(keys, self.period_keys).fill_null(0).to_numpy()
        return places.astype(np.int64)

    def _spans(self, period: Integers) -> Integers:
        return np.searchsorted([span.stop for span in self.layout.spans], period, "right")

    def _by_span(self, records: Iterator[pa.RecordBatch], rows: int) -> Iterator[pa.RecordBatch]:
        def cut(table: pa.Table, period: Integers) -> Iterator[pa.RecordBatch]:
            starts = np.searchsorted(period, [span.start for span in self.layout.spans])
            for start, stop in pairwise(np.unique([*starts, len(period)]).tolist()):
                yield from table.slice(start, stop - start).to_batches(rows)

        def in_order() -> Iterator[pa.RecordBatch]:
            period = np.concatenate([period for _, period in mixed])
            order = in_groups(period)
            table = pa.Table.from_batches([record for record, _ in mixed]).take(order)
            mixed.clear()
            return cut(table, period[order])

        mixed: list[tuple[pa.RecordBatch, Integers]] = []
        for record in records:
            period = self._periods(record)
            assert period is not None  # several spans are of several periods
            if (period[1:] >= period[:-1]).all():
                yield from cut(pa.Table.from_batches([record]), period)
                continue
            mixed.append((record, period))
            if len(mixed) * rows * record.num_columns > _SORTED_CELLS:
                yield from in_order()
        if mixed:
            yield from in_order()

    def _batch(
        self,
        record: pa.RecordBatch,
        partition: Partition,
        period: Integers | None,
        span: int,
        digest: Digest | None,
    ) -> Batch:
        layout, columns, width = self.layout, record.columns, len(self.fields.values)
        # Copies, since any one column would keep the whole record in memory.
        values, arrays = _matrix(columns[:width]), (pa.concat_arrays([c]) for c in columns[width:])
        fields, p = [key.field for key in layout.keys], len(layout.indicators)
        keys = pa.RecordBatch.from_arrays([next(arrays) for _ in fields], fields)
        key_hash = next(arrays).to_numpy()
        texts = {key: next(arrays) for key in layout.texts}
        carried = None
        if partition.fields:
            carried = np.array([next(arrays).to_numpy(False) for _ in layout.indicators])
        entity_hash = key_hash if period is None else next(arrays).to_numpy()
        if digest is not None:
            hashes = next(arrays).to_numpy()
            _add(digest, hashes if self.hashes_in_sql else row_hashes(values, hashes), period)
        side = dict(zip(layout.side, values[p:], strict=True))
        batch = Batch(keys, values[:p], side, period, carried, key_hash, entity_hash, span, texts)
        return self.vetting.vetted(batch, values) if self.vetting else batch


def row_hash(fields: Sequence[str]) -> str:
    """SQL for a hash of some fields."""
    # One round alone would let two rows swap their last values unseen in a sum.
    return f"hash(hash({', '.join(fields)}))"


def _matrix(columns: Sequence[pa.Array]) -> Matrix:
    """A copy of some columns of doubles, with NaN for NULL."""
    cells = pa.concat_arrays(columns)
    valid, data = cells.buffers()
    x = np.frombuffer(data, count=len(cells))
    if cells.null_count:
        # Only the bytes of the bitmap that have a NULL are unpacked.
        bitmap = np.frombuffer(valid, np.uint8, (len(x) + 7) // 8)
        at = np.flatnonzero(bitmap != 255)
        bits = np.flatnonzero(np.unpackbits(~bitmap[at], bitorder="little").view(bool))
        gaps = 8 * at[bits >> 3] + (bits & 7)
        x[gaps[gaps < len(x)]] = np.nan
    return x.reshape(len(columns), -1)


def _add(digest: Digest, hashes: Hashes, period: Integers | None) -> None:
    if period is None or (period == period[0]).all():
        digest[0 if period is None else int(period[0])] += int(hashes.sum())
        return
    sums = np.zeros(period.max() + 1, np.uint64)
    np.add.at(sums, period, hashes)
    present = np.flatnonzero(np.bincount(period))
    digest.update(dict(zip(present.tolist(), sums[present].tolist(), strict=True)))


def batch_rows(width: int) -> int:
    """The rows in a batch of this many columns: whole DuckDB vectors of 2,048."""
    return min(max(BATCH_CELLS // width // 2048, 2 if width > WIDE else 1), 16) * 2048


def partitioned(
    connection: Connection, relation: Relation, wanted: Sequence[Column], first: int = 0
) -> list[Partition]:
    """Stretches of a relation's pieces, with the wanted columns, that hold each row once."""
    parts: list[Partition] = []
    number = relation.row_number
    for piece, size in relation.pieces(connection, wanted):
        for start, stop in stretches(size):
            some = (f"{number} >= {start}", f"{number} < {stop}") if stop - start < size else ()
            parts.append(Partition(first + len(parts), piece, stop - start, some))
    return parts
