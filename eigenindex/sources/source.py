"""An open source: what its rows are, and the questions about them that SQL answers best.

`opening` makes a `Source`. Stages read its values through `scan.passes`. Validation also asks it
here for the rows at fault, once a pass has shown that there are some.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from eigenindex.database.columns import SourceColumn
from eigenindex.database.connections import Connection
from eigenindex.errors import EigenindexError
from eigenindex.messages import Message, msg
from eigenindex.model.batch import Layout, row_label
from eigenindex.pca_ops.statistics.checksum import Hashes
from eigenindex.sources.reshape.archive import ArchivedValues
from eigenindex.sources.scan.partitions import Partition, row_hash
from eigenindex.sources.scan.reader import Scan

# Opens one segment, given any stored model's order of the indicators and any ledger's values.
SegmentOpener = Callable[[Sequence[str] | None, ArchivedValues | None], "Source"]

_SHOWN_EXAMPLES = 5
# How much of a cell's text an example quotes: enough to recognize it, and to fit on a line.
_QUOTED_CHARACTERS = 40


@dataclass(frozen=True)
class Examples:
    """How many cases of a fault there are, and the `first` few in words."""

    count: int
    first: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class Source:
    """One consistent view of the rows to rank.

    Attributes:
        connection: Where the rows can be read. It holds any lock on them until `close`.
        place: The source as messages name it.
        relation: What follows FROM in a query of all the rows.
        columns: The usable columns, by their names in the definition.
        key_columns: The entity's columns, and then any period.
        scan: How a partition is read as batches.
        partitions: Stretches of rows that together hold each row once.
        period_rows: The number of rows in each of the layout's periods, or in the whole table.
        problems: Faults found on opening that do not keep the other columns from being checked.
        reopen: Makes `relation` readable on another connection, such as a worker's. It can be
            pickled.
        unchanged: Set for files that no lock protects. It tells whether they are as they were.
        segments: Under `by`, divides the rows and gives a function that opens each segment.
    """

    connection: Connection
    place: Message
    relation: str
    columns: dict[str, SourceColumn]
    key_columns: tuple[SourceColumn, ...]
    scan: Scan
    partitions: list[Partition]
    period_rows: tuple[int, ...]
    problems: list[str]
    reopen: Callable[[Connection], None]
    unchanged: Callable[[], bool] | None = None
    segments: Callable[[], dict[str, SegmentOpener]] = dict

    @property
    def layout(self) -> Layout:
        """What the arrays of each batch stand for."""
        return self.scan.layout

    @property
    def rows(self) -> int:
        """The number of rows."""
        return sum(self.period_rows)

    @property
    def keys(self) -> tuple[str, ...]:
        """SQL for the keys of `relation`, in the types that a batch has them in."""
        return self.scan.fields.keys

    @property
    def period_sql(self) -> str:
        """SQL for the period among `keys`. Ask for it only if the source has periods."""
        return self.scan.fields.period

    @property
    def period_column(self) -> SourceColumn:
        """The period among `key_columns`. Ask for it only if the source has periods."""
        return self.key_columns[-1]

    def require_unchanged(self) -> None:
        """Raise if files that no lock protects have changed since they were opened."""
        if self.unchanged and not self.unchanged():
            raise changed_meanwhile(self.place)

    def key_schema(self) -> pa.Schema:
        """Give the names and Arrow types of the keys in a batch."""
        pairs = zip(self.keys, self.layout.keys, strict=True)
        keys = ", ".join(f"{value} AS {key.field}" for value, key in pairs)
        query = self.connection.sql(f"SELECT {keys} FROM {self.relation} LIMIT 0")
        return query.to_arrow_table().schema

    def blank_keys(self) -> dict[str, int]:
        """Count the blank cells of each key column that has any."""
        counts = ", ".join(f"count(*) FILTER ({key.is_blank()})" for key in self.key_columns)
        row = self.connection.sql(f"SELECT {counts} FROM {self.relation}").fetchall()[0]
        return {key.name: count for key, count in zip(self.key_columns, row, strict=True) if count}

    def key_hashes(self) -> Iterator[Hashes]:
        """Stream the hash of every row's keys, some at a time."""
        query = f"SELECT {row_hash(self.keys)} FROM {self.relation} LIMIT {self.rows}"
        return (batch[0].to_numpy() for batch in self.connection.sql(query).to_arrow_reader())

    def duplicate_keys(self) -> Examples:
        """Find the keys that name more than one row. DuckDB spills this to disk where it must."""
        keys = ", ".join(self.keys)
        is_blank = " OR ".join(key.is_blank() for key in self.key_columns)
        duplicates = (
            f"SELECT {keys}, count(*) AS n FROM {self.relation} WHERE NOT ({is_blank}) "
            f"GROUP BY {keys} HAVING n > 1"
        )
        rows = self.connection.sql(
            f"SELECT *, count(*) OVER () FROM ({duplicates}) ORDER BY ALL LIMIT {_SHOWN_EXAMPLES}"
        ).fetchall()
        first = [
            msg("phrase.name_and_rows", name=row_label(key), count=copies)
            for *key, copies, _ in rows
        ]
        return Examples(_total(rows), first)

    def not_numbers(self, name: str) -> Examples:
        """Find the cells of a text column that do not hold a plain number."""
        column = self.columns[name]
        excerpt = f"left({column.as_text()}, {_QUOTED_CHARACTERS})"
        rows = self.connection.sql(
            f"SELECT {', '.join(self.keys)}, {excerpt}, count(*) OVER () FROM {self.relation} "
            f"WHERE isinf({column.as_number()}) ORDER BY ALL LIMIT {_SHOWN_EXAMPLES}"
        ).fetchall()
        first = [
            msg("values.text_example", name=row_label(key), cell=cell) for *key, cell, _ in rows
        ]
        return Examples(_total(rows), first)

    def close(self) -> None:
        """Let go of the database."""
        self.connection.close()


def _total(examples: Sequence[tuple[Any, ...]]) -> int:
    """Read the count of all cases, which a query gives as the last column of each example."""
    if not examples:
        return 0
    return int(examples[0][-1])


def changed_meanwhile(place: Message) -> EigenindexError:
    """Make the error for files that changed during a run."""
    return EigenindexError(msg("source.changed", place=place))
