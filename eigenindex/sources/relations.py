"""What a connector opens: its columns, its pieces, and scratch copies of it."""

from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import ClassVar

import duckdb
import pyarrow as pa

from eigenindex.database import sql
from eigenindex.database.columns import Column, match_names
from eigenindex.database.connections import Connection, one
from eigenindex.errors import InputError
from eigenindex.messages import Message, msg
from eigenindex.schemas.definition.settings import Settings

SCRATCH = "eigenindex_scratch"
# Two of DuckDB's row groups: long enough to hide a query's start, short enough to share out.
PARTITION_ROWS = 2 * 122_880
_INSERTED_BYTES = 2**25  # of a stream, at a time


@dataclass(frozen=True)
class Relation:
    """Something to select from, with its columns by name.

    It is read once, into a scratch table, unless a subclass has a `row_number` and `pieces`.
    """

    sql: str
    columns: dict[str, Column]

    # The hidden column that numbers the rows of each piece from 0.
    row_number: ClassVar[str] = ""

    @property
    def can_be_split(self) -> bool:
        """Whether its rows have numbers. A user's column of the same name hides DuckDB's own."""
        taken = (column.ref.lower() for column in self.columns.values())
        return bool(self.row_number) and sql.name(self.row_number) not in taken

    def pieces(self, connection: Connection, wanted: Sequence[Column]) -> list[tuple[str, int]]:
        """SQL for parts that hold each row once, with a bound on each part's row numbers."""
        raise TypeError("a relation without row numbers is copied before it is partitioned")

    def require_columns(self, connection: Connection, wanted: Collection[str]) -> None:
        """Raise if a wanted column is not in every piece, or holds different kinds of value."""

    def store(
        self, connection: Connection, name: str, old: Sequence[Column], new: dict[str, Column]
    ) -> "StoredTable":
        """Copy some of its columns into a scratch table, where they are the `new` ones."""
        select = ", ".join(f"{column.ref} AS {new[column.name].ref}" for column in old)
        return snapshot(connection, name, f"SELECT {select} FROM {self.sql}", new)


class StoredTable(Relation):
    """A table in a database."""

    row_number = "rowid"

    def pieces(self, connection: Connection, wanted: Sequence[Column]) -> list[tuple[str, int]]:
        """The whole table, whose deleted rows have left holes among the numbers."""
        last = one(connection, f"SELECT max(rowid) FROM {self.sql}")
        return [(self.sql, 0 if last is None else last + 1)]


@dataclass(frozen=True)
class Stream(Relation):
    """Rows that another system sends. It has no SQL, and is asked only for the columns in use."""

    batches: Callable[[Sequence[str]], Generator[pa.RecordBatch, None, None]]

    def store(
        self, connection: Connection, name: str, old: Sequence[Column], new: dict[str, Column]
    ) -> StoredTable:
        """Insert the batches from here, so that a fault of the stream is raised as itself."""
        nothing = ", ".join(f"NULL::{column.type} AS {column.ref}" for column in new.values())
        table = snapshot(connection, name, f"SELECT {nothing} LIMIT 0", new)
        with closing(self.batches([column.name for column in old])) as batches:
            for part in _gathered(batches):
                rows = part.rename_columns([column.ref for column in new.values()])
                connection.from_arrow(rows).insert_into(table.sql)
        return table


def _gathered(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    waiting, size = [], 0
    for batch in batches:
        waiting.append(batch)
        if (size := size + batch.nbytes) >= _INSERTED_BYTES:
            yield pa.Table.from_batches(waiting)
            waiting, size = [], 0
    if waiting:
        yield pa.Table.from_batches(waiting)


@dataclass(frozen=True)
class Sliced(Relation):
    """Rows in pieces that are given."""

    slices: list[tuple[str, int]]

    row_number = "eigenindex_row"  # never used, since no slice is longer than a partition

    def pieces(self, connection: Connection, wanted: Sequence[Column]) -> list[tuple[str, int]]:
        """The slices."""
        return self.slices


def in_arrow(
    connection: Connection, table: pa.Table, columns: dict[str, Column] | None = None
) -> Relation:
    """An Arrow table, read in place through views that all of a connection's cursors see."""
    parts = [table, *(table[start:stop] for start, stop in stretches(len(table)))]
    names = [f"arrow_{id(table)}_{n}" for n in range(len(parts))]
    with connection.cursor() as cursor:  # whose default database is the one in memory
        for name, part in zip(names, parts, strict=True):
            cursor.from_arrow(part).create_view(name)
    whole, *slices = ((f"memory.main.{n}", len(part)) for n, part in zip(names, parts, strict=True))
    return Sliced(whole[0], columns or columns_of(connection, whole[0]), slices)


def stretches(rows: int) -> list[tuple[int, int]]:
    """The (start, stop) of each partition of this many rows."""
    return [(start, min(start + PARTITION_ROWS, rows)) for start in range(0, rows, PARTITION_ROWS)]


def columns_of(connection: Connection, relation: str) -> dict[str, Column]:
    """The columns of any SQL that can follow FROM."""
    result = connection.sql(f"FROM {relation}")
    return typed_columns(zip(result.columns, map(str, result.types), strict=True))


def typed_columns(types: Iterable[tuple[str, str]]) -> dict[str, Column]:
    """Columns from their names and SQL types."""
    return {name: Column(name, kind, sql.name(name)) for name, kind in types}


def wanted_columns(settings: Settings) -> list[str]:
    """Every column that the settings name."""
    others = (
        settings.side_columns() + settings.label_columns() + [*settings.text_columns().values()]
    )
    others += settings.check_only_columns()
    return list(dict.fromkeys([*settings.row_keys, *settings.indicators, *others]))


def required_columns(
    relation: Relation,
    wanted: Sequence[str],
    essential: Sequence[str],
    place: Message,
    problems: list[str],
) -> dict[str, str]:
    """Match columns, adding to `problems`. Without the essential ones nothing can go on."""
    found, absent = match_names(wanted, relation.columns, msg("noun.column"), place)
    problems += absent
    if any(name not in found for name in essential):
        raise InputError(*problems)
    return found


def snapshot(
    connection: Connection, name: str, query: str, columns: dict[str, Column]
) -> StoredTable:
    """Run a query, which gives these columns, into a scratch table."""
    table = f"{SCRATCH}.main.{name}"
    try:
        connection.execute(f"CREATE TABLE {table} AS {query}")
    except duckdb.OutOfMemoryException:
        # Some of a user's SQL, such as list() or median(), cannot spill to fit our budget.
        connection.execute(f"RESET memory_limit; CREATE TABLE {table} AS {query}")
    return StoredTable(table, columns)


def copied(
    connection: Connection, relation: Relation, names: set[str], table: str = "copy"
) -> StoredTable:
    """A scratch copy of some columns of a relation."""
    relation.require_columns(connection, names)
    old = [relation.columns[name] for name in sorted(names)]
    columns = {column.name: replace(column, ref=f"c{place}") for place, column in enumerate(old)}
    return relation.store(connection, table, old, columns)
