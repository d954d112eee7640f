"""An open source: what its rows are, and the questions about it that SQL answers best."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from eigenindex.database.columns import Column
from eigenindex.database.connections import Connection
from eigenindex.errors import EigenindexError
from eigenindex.messages import Message, msg
from eigenindex.model.batch import Layout, row_label
from eigenindex.pca_ops.statistics.checksum import Hashes
from eigenindex.sources.reshape.time_fill import ArchivedValues
from eigenindex.sources.scan.reader import Partition, Scan, row_hash

# Gives the source of a segment, from the order of the indicators and what a ledger has kept.
Opening = Callable[[Sequence[str] | None, ArchivedValues | None], "Source"]

_EXAMPLES = 5


@dataclass(frozen=True)
class Examples:
    """How many there are of something, and the first few."""

    count: int
    first: Sequence[str]


@dataclass(frozen=True)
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
    segments: Callable[[], dict[str, Opening]] = dict  # under `by`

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
        """SQL for the keys of `relation`, as they travel."""
        return self.scan.fields.keys

    def require_unchanged(self) -> None:
        """Raise if files that no lock protects have changed since they were opened."""
        if self.unchanged and not self.unchanged():
            raise changed_meanwhile(self.place)

    def key_schema(self) -> pa.Schema:
        """The Arrow types of the keys."""
        pairs = zip(self.keys, self.layout.keys, strict=True)
        keys = ", ".join(f"{value} AS {key.field}" for value, key in pairs)
        query = self.connection.sql(f"SELECT {keys} FROM {self.relation} LIMIT 0")
        return query.to_arrow_table().schema

    def blank_keys(self) -> dict[str, int]:
        """The key columns that are NULL or empty somewhere, each with the number of rows."""
        counts = ", ".join(f"count(*) FILTER ({key.is_blank()})" for key in self.key_columns)
        row = self.connection.sql(f"SELECT {counts} FROM {self.relation}").fetchall()[0]
        return {key.name: count for key, count in zip(self.key_columns, row, strict=True) if count}

    def key_hashes(self) -> Iterator[Hashes]:
        """Those of all rows, some at a time."""
        query = f"SELECT {row_hash(self.keys)} FROM {self.relation} LIMIT {self.rows}"
        return (batch[0].to_numpy() for batch in self.connection.sql(query).to_arrow_reader())

    def duplicate_keys(self) -> Examples:
        """The keys that name more than one row. DuckDB spills this to disk where it must."""
        keys = ", ".join(self.keys)
        blank = " OR ".join(key.is_blank() for key in self.key_columns)
        rows = self.connection.sql(
            f"SELECT *, count(*) OVER () FROM (SELECT {keys}, count(*) AS n FROM {self.relation} "
            f"WHERE NOT ({blank}) GROUP BY {keys} HAVING n > 1) ORDER BY ALL LIMIT {_EXAMPLES}"
        ).fetchall()
        first = [
            msg("phrase.name_and_rows", name=row_label(row[:-2]), count=row[-2]) for row in rows
        ]
        return Examples(rows[0][-1] if rows else 0, first)

    def not_numbers(self, name: str) -> Examples:
        """The cells of a text column that do not hold a plain number."""
        column = self.columns[name]
        rows = self.connection.sql(
            f"SELECT {', '.join(self.keys)}, left({column.as_text()}, 40), count(*) OVER () "
            f"FROM {self.relation} WHERE isinf({column.as_number()}) ORDER BY ALL LIMIT {_EXAMPLES}"
        ).fetchall()
        first = [msg("values.text_example", name=row_label(row[:-2]), cell=row[-2]) for row in rows]
        return Examples(rows[0][-1] if rows else 0, first)

    def close(self) -> None:
        """Let go of the database."""
        self.connection.close()


def changed_meanwhile(place: Message) -> EigenindexError:
    """The error for files that changed during a run."""
    return EigenindexError(msg("source.changed", place=place))
