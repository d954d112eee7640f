"""Relations: the rows that a connector opens, as something that SQL can select from.

A relation whose rows have numbers can be cut into partitions, and is read in place. Any other might
answer differently twice, so it is first copied into a table of the scratch database.
"""

from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import duckdb
import pyarrow as pa

from eigenindex.database import sql
from eigenindex.database.columns import SourceColumn, match_names
from eigenindex.database.connections import Connection, first_value
from eigenindex.errors import InputError
from eigenindex.messages import Message, msg
from eigenindex.schemas.definition.settings import Settings

# The name under which the scratch database is attached.
SCRATCH = "eigenindex_scratch"
# Two of DuckDB's row groups: long enough to hide a query's start, short enough to share out.
PARTITION_ROWS = 2 * 122_880
# How much of a stream is gathered for one INSERT: enough to hide its cost, and little to hold.
_INSERTED_BYTES = 2**25


class Piece(NamedTuple):
    """A part of a relation that numbers its own rows from 0, such as one Parquet file.

    Attributes:
        sql: What follows FROM in a query of it.
        rows: A number above all its row numbers. Deleted rows may have left holes among them.
    """

    sql: str
    rows: int


class MatchedColumns(NamedTuple):
    """The outcome of looking for the settings' columns in a relation.

    Attributes:
        source_names: The relation's name for each column that it has.
        problems: The earlier problems, and one for each column that it lacks.
    """

    source_names: dict[str, str]
    problems: list[str]


@dataclass(frozen=True)
class Relation:
    """Something to select from, such as a view or a query.

    It is read once, into a scratch table, unless a subclass has a `row_number` and `pieces`.

    Attributes:
        sql: What follows FROM in a query of it.
        columns: Its columns, by their names.
    """

    sql: str
    columns: dict[str, SourceColumn]

    # The hidden column that numbers the rows of each piece from 0.
    row_number: ClassVar[str] = ""

    @property
    def can_be_split(self) -> bool:
        """Whether its rows have numbers. A user's column of the same name hides DuckDB's own."""
        taken = (column.ref.lower() for column in self.columns.values())
        return bool(self.row_number) and sql.name(self.row_number) not in taken

    def pieces(self, connection: Connection, wanted: Sequence[SourceColumn]) -> list[Piece]:
        """Give parts that have the wanted columns, and together hold each row once."""
        raise TypeError("a relation without row numbers is copied before it is partitioned")

    def require_columns(self, connection: Connection, wanted: Collection[str]) -> None:
        """Raise if a wanted column is not in every piece, or holds different kinds of value."""

    def store(
        self,
        connection: Connection,
        name: str,
        old: Sequence[SourceColumn],
        new: dict[str, SourceColumn],
    ) -> "StoredTable":
        """Copy some columns into a scratch table of this name.

        `old` has those columns as this relation reads them, and `new` as the copy will, by name.
        """
        selected = ", ".join(f"{column.ref} AS {new[column.name].ref}" for column in old)
        return snapshot(connection, name, f"SELECT {selected} FROM {self.sql}", new)


class StoredTable(Relation):
    """A table in a database."""

    row_number = "rowid"

    def pieces(self, connection: Connection, wanted: Sequence[SourceColumn]) -> list[Piece]:
        """Give the whole table as one piece."""
        last_row = first_value(connection, f"SELECT max(rowid) FROM {self.sql}")
        if last_row is None:
            return [Piece(self.sql, 0)]
        return [Piece(self.sql, last_row + 1)]


@dataclass(frozen=True)
class Stream(Relation):
    """Rows that another system sends. It has no SQL, and can only be stored.

    Attributes:
        batches: Fetches the rows of some columns, so that those not in use are never sent.
    """

    batches: Callable[[Sequence[str]], Generator[pa.RecordBatch, None, None]]

    def store(
        self,
        connection: Connection,
        name: str,
        old: Sequence[SourceColumn],
        new: dict[str, SourceColumn],
    ) -> StoredTable:
        """Fetch some columns into a scratch table.

        The batches are inserted from here. If DuckDB pulled them, it would wrap a lost connection
        in an error of its own, and the run could not tell that it should try again.
        """
        typed_nulls = ", ".join(f"NULL::{column.type} AS {column.ref}" for column in new.values())
        table = snapshot(connection, name, f"SELECT {typed_nulls} LIMIT 0", new)
        with closing(self.batches([column.name for column in old])) as batches:
            for part in _gathered(batches):
                rows = part.rename_columns([column.ref for column in new.values()])
                connection.from_arrow(rows).insert_into(table.sql)
        return table


def _gathered(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Join batches into tables of about `_INSERTED_BYTES`."""
    waiting = []
    size = 0
    for batch in batches:
        waiting.append(batch)
        size += batch.nbytes
        if size >= _INSERTED_BYTES:
            yield pa.Table.from_batches(waiting)
            waiting = []
            size = 0
    if waiting:
        yield pa.Table.from_batches(waiting)


@dataclass(frozen=True)
class Sliced(Relation):
    """Rows that have been cut up already, such as an Arrow table or one segment.

    Attributes:
        slices: The pieces. None is longer than a partition.
    """

    slices: list[Piece]

    # No query uses this, since no slice needs cutting. It only says that no copy is needed.
    row_number = "eigenindex_row"

    def pieces(self, connection: Connection, wanted: Sequence[SourceColumn]) -> list[Piece]:
        """Give the slices."""
        return self.slices


def in_arrow(
    connection: Connection, table: pa.Table, columns: dict[str, SourceColumn] | None = None
) -> Relation:
    """Make an Arrow table readable in place, with its own columns unless others are given.

    It gets one view for the whole and one for each slice, which all of a connection's cursors see.
    """
    parts = [table, *(table[start:stop] for start, stop in stretches(len(table)))]
    views = []
    # A new cursor's default database is the one in memory, whichever the connection uses.
    with connection.cursor() as cursor:
        for number, part in enumerate(parts):
            name = f"arrow_{id(table)}_{number}"
            cursor.from_arrow(part).create_view(name)
            views.append(Piece(f"memory.main.{name}", len(part)))
    whole, *slices = views
    return Sliced(whole.sql, columns or columns_of(connection, whole.sql), slices)


def stretches(rows: int) -> list[tuple[int, int]]:
    """Give the start and the stop of each partition of this many rows."""
    return [(start, min(start + PARTITION_ROWS, rows)) for start in range(0, rows, PARTITION_ROWS)]


def columns_of(connection: Connection, relation: str) -> dict[str, SourceColumn]:
    """Ask DuckDB for the columns of any SQL that can follow FROM. No row is read."""
    result = connection.sql(f"FROM {relation}")
    return typed_columns(zip(result.columns, map(str, result.types), strict=True))


def typed_columns(types: Iterable[tuple[str, str]]) -> dict[str, SourceColumn]:
    """Make columns, by name, from pairs of a name and an SQL type."""
    return {name: SourceColumn(name, kind, sql.name(name)) for name, kind in types}


def wanted_columns(settings: Settings) -> list[str]:
    """List once each column that the settings name, with the keys first."""
    names = [
        *settings.row_keys,
        *settings.indicators,
        *settings.side_columns(),
        *settings.label_columns(),
        *settings.text_columns().values(),
        *settings.check_only_columns(),
    ]
    return list(dict.fromkeys(names))


def match_columns(
    relation: Relation,
    wanted: Sequence[str],
    essential: Sequence[str],
    place: Message,
    earlier_problems: Sequence[str],
) -> MatchedColumns:
    """Look for the wanted columns in a relation.

    Raises:
        InputError: With all the problems, if one of the `essential` columns is missing.
    """
    source_names, absent = match_names(wanted, relation.columns, msg("noun.column"), place)
    problems = [*earlier_problems, *absent]
    if any(name not in source_names for name in essential):
        raise InputError(*problems)
    return MatchedColumns(source_names, problems)


def snapshot(
    connection: Connection, name: str, query: str, columns: dict[str, SourceColumn]
) -> StoredTable:
    """Store the result of a query as a scratch table, which is said to have these columns."""
    table = f"{SCRATCH}.main.{name}"
    try:
        connection.execute(f"CREATE TABLE {table} AS {query}")
    except duckdb.OutOfMemoryException:
        # Some of a user's SQL, such as list() or median(), cannot spill to fit our budget.
        connection.execute(f"RESET memory_limit; CREATE TABLE {table} AS {query}")
    return StoredTable(table, columns)


def copy_to_scratch(
    connection: Connection, relation: Relation, names: set[str], table_name: str = "copy"
) -> StoredTable:
    """Copy some columns of a relation into a scratch table.

    They are stored as c0, c1 and so on, so that none can hide the table's `rowid`.
    """
    relation.require_columns(connection, names)
    old = [relation.columns[name] for name in sorted(names)]
    new = {column.name: replace(column, ref=f"c{place}") for place, column in enumerate(old)}
    return relation.store(connection, table_name, old, new)
