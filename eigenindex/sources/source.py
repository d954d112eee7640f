"""An open source: passes over its rows, and the questions about it that SQL answers best."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar

import pyarrow as pa
from threadpoolctl import threadpool_limits

from eigenindex.database.columns import Column
from eigenindex.database.connections import Connection, budget, threads
from eigenindex.errors import EigenindexError
from eigenindex.messages import Message, msg
from eigenindex.model.batch import Batch, Layout, row_label
from eigenindex.sources.remote import Remote
from eigenindex.sources.scan import WIDE, Job, Partition, Scan, Scanned

T = TypeVar("T")
Progress = Callable[[int, int], None]

# Up to this many cells, later passes reuse the first one's Arrow batches. A wide table may have
# five times as many: it costs DuckDB most to scan, and has only one partition for one core.
REMEMBERED_CELLS = 10_000_000

_EXAMPLES = 5


def in_threads(work: Callable[[Any], T], items: Sequence[Any], progress: Progress) -> list[T]:
    """Map in order, with a thread per core and BLAS held to one thread in each."""
    if len(items) < 2:
        return [work(item) for item in items]
    results = []
    with threadpool_limits(1), ThreadPoolExecutor(threads()) as pool:
        for result in pool.map(work, items):
            results.append(result)
            progress(len(results), len(items))
    return results


@dataclass(frozen=True)
class Examples:
    """How many there are of something, and the first few."""

    count: int
    first: Sequence[str]


@dataclass
class Source:
    """One consistent view of the rows to rank."""

    connection: Connection
    place: Message  # the source as messages name it
    relation: str
    columns: dict[str, Column]  # by their names in the definition
    key_columns: tuple[Column, ...]
    scan: Scan
    partitions: list[Partition]
    period_rows: tuple[int, ...]
    # Faults found on opening that do not keep the other columns from being checked.
    problems: list[str]
    # Makes `relation` readable on another connection, such as a worker's. It can be pickled.
    reopen: Callable[[Connection], None]
    # Set for files that no lock protects; tells whether they are still as they were.
    unchanged: Callable[[], bool] | None = None
    remote: Remote | None = None
    progress: Progress = lambda done, total: None
    _remembered: dict[int, list[pa.RecordBatch]] = field(default_factory=dict, init=False)
    _checksums: list[int] | None = field(default=None, init=False)

    @property
    def layout(self) -> Layout:
        """What the arrays of each batch stand for."""
        return self.scan.layout

    @property
    def rows(self) -> int:
        """The number of rows."""
        return sum(self.period_rows)

    def map(self, job: Job[T], checksum: bool = False, here: bool = False) -> list[T]:
        """One pass: a job's result for each partition.

        `checksum` computes that on the way. `here` keeps a job that returns rows off the cluster.
        """
        checksum = (checksum and self._checksums is None) or self.unchanged is not None
        try:
            if self.remote and not here:
                scanned = self.remote.scan_all(self.scan, self.partitions, job)
            else:
                scanned = self._scan_all(job, checksum)
        except Exception:
            self.require_unchanged()
            raise
        if checksum:
            sums = [part.checksum for part in scanned]
            self.require_unchanged(self._checksums in (None, sums))
            self._checksums = sums
        return [part.result for part in scanned]

    def _scan_all(self, job: Job[T], checksum: bool) -> list[Scanned[T]]:
        width = len(self.scan.values)
        few = self.rows * width <= REMEMBERED_CELLS * (5 if width > WIDE else 1)

        def work(partition: Partition) -> Scanned[T]:
            number = partition.number
            if number not in self._remembered:
                with self.connection.cursor() as cursor:
                    records = self.scan.records(cursor, partition)
                    if not few:
                        return self.scan.run(records, number, job, checksum)
                    self._remembered[number] = list(records)
            return self.scan.run(self._remembered[number], number, job, checksum)

        budget(self.connection, len(self.columns), scanners=threads())
        try:
            return in_threads(work, self.partitions, self.progress)
        finally:
            budget(self.connection, len(self.columns))

    def require_unchanged(self, same_rows: bool = True) -> None:
        """Raise if files that no lock protects have changed since they were opened."""
        if not same_rows or (self.unchanged and not self.unchanged()):
            raise changed_meanwhile(self.place)

    def reduce(
        self,
        summarise: Callable[[Batch], Iterator[tuple[Any, T]]],
        merge: Callable[[T, T], T],
        here: bool = False,
    ) -> dict[Any, T]:
        """One pass that merges keyed summaries of each batch."""

        def total(pairs: Iterator[tuple[Any, T]]) -> dict[Any, T]:
            totals: dict[Any, T] = {}
            for key, value in pairs:
                totals[key] = merge(totals[key], value) if key in totals else value
            return totals

        parts = self.map(
            lambda batches, _: total(p for b in batches for p in summarise(b)), here=here
        )
        return total(pair for part in parts for pair in part.items())

    def checksum(self) -> int:
        """A sum of row hashes. It costs a scan unless a pass has computed it."""
        if self._checksums is None:
            self.map(lambda batches, _: sum(map(len, batches)), checksum=True)
        return sum(self._checksums or ()) % 2**64

    def key_schema(self) -> pa.Schema:
        """The Arrow types of the keys."""
        pairs = zip(self.scan.keys, self.layout.keys, strict=True)
        keys = ", ".join(f"{value} AS {key.field}" for value, key in pairs)
        query = self.connection.sql(f"SELECT {keys} FROM {self.relation} LIMIT 0")
        return query.to_arrow_table().schema

    def blank_keys(self) -> dict[str, int]:
        """The key columns that are NULL or empty somewhere, each with the number of rows."""
        counts = ", ".join(f"count(*) FILTER ({key.is_blank()})" for key in self.key_columns)
        row = self.connection.sql(f"SELECT {counts} FROM {self.relation}").fetchall()[0]
        return {key.name: count for key, count in zip(self.key_columns, row, strict=True) if count}

    def duplicate_keys(self) -> Examples:
        """The keys that name more than one row. DuckDB spills this to disk where it must."""
        keys = ", ".join(self.scan.keys)
        blank = " OR ".join(key.is_blank() for key in self.key_columns)
        rows = self.connection.sql(
            f"SELECT *, count(*) OVER () FROM (SELECT {keys}, count(*) AS n FROM {self.relation} "
            f"WHERE NOT ({blank}) GROUP BY {keys} HAVING n > 1) ORDER BY ALL LIMIT {_EXAMPLES}"
        ).fetchall()
        first = [
            msg("'{name}' ({count:,} rows)", name=row_label(row[:-2]), count=row[-2])
            for row in rows
        ]
        return Examples(rows[0][-1] if rows else 0, first)

    def not_numbers(self, name: str) -> Examples:
        """The cells of a text column that do not hold a plain number."""
        column = self.columns[name]
        rows = self.connection.sql(
            f"SELECT {', '.join(self.scan.keys)}, left({column.as_text()}, 40), count(*) OVER () "
            f"FROM {self.relation} WHERE isinf({column.as_number()}) ORDER BY ALL LIMIT {_EXAMPLES}"
        ).fetchall()
        first = [
            msg("'{name}' has '{cell}'", name=row_label(row[:-2]), cell=row[-2]) for row in rows
        ]
        return Examples(rows[0][-1] if rows else 0, first)

    def close(self) -> None:
        """Let go of the database."""
        self.connection.close()


def changed_meanwhile(place: Message) -> EigenindexError:
    """The error for files that changed during a run."""
    return EigenindexError(
        msg(
            "The source, {place}, changed while it was being read, so nothing was published. Run "
            "again once it has been written in full.",
            place=place,
        )
    )
