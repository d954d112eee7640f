"""What a connector opens: its columns, its pieces, and scratch copies of it."""

from collections.abc import Collection, Iterable, Sequence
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


class StoredTable(Relation):
    """A table in a database."""

    row_number = "rowid"

    def pieces(self, connection: Connection, wanted: Sequence[Column]) -> list[tuple[str, int]]:
        """The whole table, whose deleted rows have left holes among the numbers."""
        last = one(connection, f"SELECT max(rowid) FROM {self.sql}")
        return [(self.sql, 0 if last is None else last + 1)]


@dataclass(frozen=True)
class _InArrow(Relation):
    slices: list[tuple[str, int]]

    row_number = "eigenindex_row"  # never used, since no slice is longer than a partition

    def pieces(self, connection: Connection, wanted: Sequence[Column]) -> list[tuple[str, int]]:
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
    return _InArrow(whole[0], columns or columns_of(connection, whole[0]), slices)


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
    others = [*settings.side_columns(), *settings.label_columns()]
    return list(dict.fromkeys([*settings.keys, *settings.indicators, *others]))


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


def copied(connection: Connection, relation: Relation, names: set[str]) -> StoredTable:
    """A scratch copy of some columns of a relation."""
    relation.require_columns(connection, names)
    old = [relation.columns[name] for name in sorted(names)]
    select = ", ".join(f"{column.ref} AS c{place}" for place, column in enumerate(old))
    columns = {column.name: replace(column, ref=f"c{place}") for place, column in enumerate(old)}
    return snapshot(connection, "copy", f"SELECT {select} FROM {relation.sql}", columns)
