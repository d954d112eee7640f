"""Reading one partition of the source as batches of arrays, and hashing its rows.

DuckDB hands over Arrow *records*, which are turned into the `Batch` objects that jobs work on. On
the way each row can be hashed. The sums of those hashes, one for each period, tell a run whether
its input has changed, whatever the order of the rows.

Every pass of every run goes through this file, so it avoids copies and keeps no rows alive.
"""

import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eigenindex.database import sql
from eigenindex.database.connections import Connection
from eigenindex.model.batch import Batch, Layout
from eigenindex.pca_ops.arrays import Integers, Matrix
from eigenindex.pca_ops.statistics.checksum import Hashes, row_hashes
from eigenindex.pca_ops.statistics.ranks import in_groups
from eigenindex.sources.scan.partitions import Fields, Partition, row_hash
from eigenindex.sources.scan.row_filter import RowFilter

T = TypeVar("T")
# The work of a pass on one partition. It is given the batches and the partition's number.
Job = Callable[[Iterator[Batch], int], T]
# By the place of each period that has rows, the sum of their hashes. Only its low 64 bits count.
Digest = Counter[int]

# Large enough that threads seldom wait for the interpreter, small enough for the shared cache.
BATCH_CELLS = 1_250_000
# From this many columns on, planning a query and merging moments cost more than reading rows.
WIDE = 1_000
# Rows that do not come in order of their periods are sorted this many cells at a time.
_SORTED_CELLS = 8_000_000
# DuckDB works on vectors of this many rows, and a batch is a whole number of them.
_VECTOR_ROWS = 2_048
_MOST_VECTORS = 16


@dataclass(frozen=True)
class Scanned(Generic[T]):
    """A job's result, with the digest of the rows that it saw if that was asked for."""

    result: T
    digest: Digest


class _Unsorted(NamedTuple):
    """A record whose periods are out of order, with the place of each row's period."""

    record: pa.RecordBatch
    period: Integers


@dataclass(frozen=True, kw_only=True)
class Scan:
    """How to read any partition. It holds no connection, so another process can use it.

    Attributes:
        layout: What the arrays of each batch stand for.
        fields: The SQL that reads them from the source.
        period_keys: The layout's periods as a record has them, if there are any.
        hashes_in_sql: Whether DuckDB hashes the values too. It can do so without handing them over,
            but NumPy is quicker for few rows or many columns. The two give different hashes, and
            stored fingerprints have been made with both.
        row_filter: Sets invalid rows aside, under `on_invalid: exclude`.
    """

    layout: Layout
    fields: Fields
    period_keys: pa.Array | None = None
    hashes_in_sql: bool = False
    row_filter: RowFilter | None = None

    def records(
        self, connection: Connection, partition: Partition, *, hashed: bool
    ) -> Iterator[pa.RecordBatch]:
        """Stream the rows of a partition. No record is empty, or has rows of two spans."""
        selected = self._selected(partition, hashed=hashed)
        columns = ", ".join(f"{value} AS f{place}" for place, value in enumerate(selected))
        query = f"SELECT {columns} FROM {partition.sql}"
        width = len(self.fields.values)
        rows = batch_rows(width)
        # DuckDB would run 10 MB ahead of us, and push what we are about to read out of the cache.
        connection.execute("SET max_streaming_buffer_size = '500KB'")
        if width > max(partition.rows, WIDE):
            # `sql` plans a query twice. `execute` copies the rows once more, and here they are few.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                reader = connection.execute(query).to_arrow_reader(min(rows, partition.rows))
        else:
            reader = connection.sql(query).to_arrow_reader(min(rows, partition.rows))
        assert reader is not None  # Only a statement without a result has none.
        records = filter(len, reader)
        if len(self.layout.spans) > 1:
            return self._split_by_span(records, rows)
        return records

    def _selected(self, partition: Partition, *, hashed: bool) -> list[str]:
        """List the SQL for the columns of a record. `_batch` takes them in this order."""
        fields = self._fields_of(partition)
        selected = [*fields.values, *fields.keys, row_hash(fields.keys), *fields.texts]
        if partition.is_filled:
            selected += fields.carried
        if self.layout.periods:
            *entity, _period = fields.keys
            selected.append(row_hash(entity))
        if hashed:
            selected.append(self._hash_sql(fields))
        return selected

    def run(
        self,
        records: Iterable[pa.RecordBatch],
        partition: Partition,
        job: Job[T],
        *,
        hashed: bool,
        spans: Collection[int] | None = None,
    ) -> Scanned[T]:
        """Give a job the batches of one partition, or only those that are in some spans."""
        digest: Digest = Counter()
        digest_to_fill = None
        if hashed:
            digest_to_fill = digest

        def to_batch(record: pa.RecordBatch) -> Batch | None:
            period = self._period_places(record)
            span = self._span_of(period)
            if spans is not None and span not in spans:
                return None
            return self._batch(record, partition, period, span, digest_to_fill)

        # Unlike a generator, these hold on to no rows, whose memory the next ones can then use.
        batches = filter(None, map(to_batch, records))
        return Scanned(job(batches, partition.number), digest)

    def digest(self, connection: Connection, partition: Partition) -> Digest:
        """Compute in DuckDB alone the digest that `run` would give. It needs `hashes_in_sql`."""
        fields = self._fields_of(partition)
        period = "0"
        if self.layout.periods:
            period = fields.period
        sums = connection.sql(
            f"SELECT CAST(period AS VARCHAR), sum(row_hash) FROM (SELECT {period} AS period, "
            f"{self._hash_sql(fields)} AS row_hash FROM {partition.sql}) GROUP BY period"
        ).fetchall()
        places = {label: place for place, label in enumerate(self.layout.periods)}
        digest: Digest = Counter()
        for label, total in sums:
            digest[places.get(label, 0)] += total
        return digest

    def in_periods(self, partition: Partition, periods: Sequence[str]) -> str:
        """Give SQL for whether a row is in some periods. One without any counts with the first."""
        period = self._fields_of(partition).period
        if self.row_filter and self.layout.periods[0] in periods:
            other_periods = set(self.layout.periods).difference(periods)
            return f"NOT coalesce({sql.among(period, other_periods)}, false)"
        return sql.among(period, periods)

    def _fields_of(self, partition: Partition) -> Fields:
        return partition.fields or self.fields

    def _hash_sql(self, fields: Fields) -> str:
        """Give SQL for a row's hash. It leaves out the values if NumPy is to add those."""
        if self.hashes_in_sql:
            return row_hash([*fields.keys, *fields.values, *fields.carried, *fields.labels])
        return row_hash([*fields.keys, *fields.carried, *fields.labels])

    def _period_places(self, record: pa.RecordBatch) -> Integers | None:
        """Give the place of each row's period in the layout, or None if there are no periods."""
        if self.period_keys is None:
            return None
        # A record begins with the values and the keys, and the period is the last of those.
        period = record.column(len(self.fields.values) + len(self.fields.keys) - 1)
        # An unknown period fails validation; until then it counts with the first.
        places: Integers = pc.index_in(period, self.period_keys).fill_null(0).to_numpy()
        return places.astype(np.int64)

    def _span_of(self, period: Integers | None) -> int:
        """Give the span of a record, which is that of its first row."""
        if period is None:
            return 0
        return int(np.searchsorted([span.stop for span in self.layout.spans], period[0], "right"))

    def _split_by_span(
        self, records: Iterator[pa.RecordBatch], rows: int
    ) -> Iterator[pa.RecordBatch]:
        """Regroup records into ones of at most `rows` rows, each within one span.

        A record in order of period is only sliced. The others are gathered and sorted together,
        since each alone would fall into many tiny batches.
        """
        unsorted: list[_Unsorted] = []

        def sort_and_cut() -> Iterator[pa.RecordBatch]:
            period = np.concatenate([waiting.period for waiting in unsorted])
            order = in_groups(period)
            table = pa.Table.from_batches([waiting.record for waiting in unsorted]).take(order)
            unsorted.clear()
            return self._cut_at_spans(table, period[order], rows)

        for record in records:
            period = self._period_places(record)
            assert period is not None  # Several spans are of several periods.
            if (period[1:] >= period[:-1]).all():
                yield from self._cut_at_spans(pa.Table.from_batches([record]), period, rows)
                continue
            unsorted.append(_Unsorted(record, period))
            if len(unsorted) * rows * record.num_columns > _SORTED_CELLS:
                yield from sort_and_cut()
        if unsorted:
            yield from sort_and_cut()

    def _cut_at_spans(
        self, table: pa.Table, period: Integers, rows: int
    ) -> Iterator[pa.RecordBatch]:
        """Slice a table that is in order of period wherever a new span begins."""
        starts = np.searchsorted(period, [span.start for span in self.layout.spans])
        for start, stop in pairwise(np.unique([*starts, len(period)]).tolist()):
            yield from table.slice(start, stop - start).to_batches(rows)

    def _batch(
        self,
        record: pa.RecordBatch,
        partition: Partition,
        period: Integers | None,
        span: int,
        digest: Digest | None,
    ) -> Batch:
        """Turn a record into a batch, and add the hashes of its rows to any `digest`."""
        layout = self.layout
        columns = record.columns
        width = len(self.fields.values)
        values = _as_matrix(columns[:width])
        # Copies, since any one column would keep the whole record in memory.
        remaining = (pa.concat_arrays([column]) for column in columns[width:])

        key_fields = [key.field for key in layout.keys]
        keys = pa.RecordBatch.from_arrays([next(remaining) for _ in key_fields], key_fields)
        key_hash = next(remaining).to_numpy()
        texts = {name: next(remaining) for name in layout.texts}
        carried = None
        if partition.is_filled:
            flags = [next(remaining).to_numpy(zero_copy_only=False) for _ in layout.indicators]
            carried = np.array(flags)
        entity_hash = key_hash
        if period is not None:
            entity_hash = next(remaining).to_numpy()
        if digest is not None:
            hashes = next(remaining).to_numpy()
            if not self.hashes_in_sql:
                hashes = row_hashes(values, hashes)
            digest.update(_sums_by_period(hashes, period))

        indicators = len(layout.indicators)
        batch = Batch(
            keys=keys,
            raw=values[:indicators],
            side=dict(zip(layout.side, values[indicators:], strict=True)),
            period=period,
            carried=carried,
            key_hash=key_hash,
            entity_hash=entity_hash,
            span=span,
            texts=texts,
        )
        if self.row_filter:
            return self.row_filter.vetted(batch, values)
        return batch


def _as_matrix(columns: Sequence[pa.Array]) -> Matrix:
    """Copy p columns of doubles into one (p, n) array, with NaN for NULL.

    Arrow joins the columns in a single copy, and the NaNs are then written into that buffer.
    """
    cells = pa.concat_arrays(columns)
    validity, data = cells.buffers()
    values = np.frombuffer(data, count=len(cells))
    if cells.null_count:
        # Arrow has a bit for each cell, 0 for NULL. Only the bytes with such a bit are unpacked.
        bitmap = np.frombuffer(validity, np.uint8, (len(values) + 7) // 8)
        bytes_with_gaps = np.flatnonzero(bitmap != 0xFF)
        is_gap = np.unpackbits(~bitmap[bytes_with_gaps], bitorder="little").view(bool)
        bits = np.flatnonzero(is_gap)
        gaps = 8 * bytes_with_gaps[bits >> 3] + (bits & 7)
        # The last byte may have bits beyond the last cell.
        values[gaps[gaps < len(values)]] = np.nan
    return values.reshape(len(columns), -1)


def _sums_by_period(hashes: Hashes, period: Integers | None) -> dict[int, int]:
    """Sum the hashes of each period that has rows. The sums wrap around at 64 bits."""
    if period is None:
        return {0: int(hashes.sum())}
    if (period == period[0]).all():
        return {int(period[0]): int(hashes.sum())}
    sums = np.zeros(period.max() + 1, np.uint64)
    np.add.at(sums, period, hashes)
    present = np.flatnonzero(np.bincount(period))
    return dict(zip(present.tolist(), sums[present].tolist(), strict=True))


def batch_rows(width: int) -> int:
    """Give the number of rows in a batch of this many columns.

    >>> batch_rows(10), batch_rows(200)
    (32768, 6144)
    """
    vectors = BATCH_CELLS // width // _VECTOR_ROWS
    fewest_vectors = 1
    if width > WIDE:
        fewest_vectors = 2  # Each batch then has a large fixed cost.
    return min(max(vectors, fewest_vectors), _MOST_VECTORS) * _VECTOR_ROWS
