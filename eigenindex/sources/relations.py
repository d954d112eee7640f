"""Turning the `source` of a definition into one relation that every pass sees alike.

A table is read in place: the read-only connection keeps writers out. A view or a query might
answer differently twice, so it is run once into a scratch database. Parquet files are read in
place, and checked for changes.
"""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import chdir, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import duckdb

from eigenindex.database import sql
from eigenindex.database.columns import Column, match_names
from eigenindex.database.connections import Connection, one, reason
from eigenindex.errors import InputError
from eigenindex.schemas.definition import sections
from eigenindex.sources.parquet import (
    ROW_NUMBER,
    parquet_files,
    read_one,
    refuse_table_formats,
    require_one_table,
)
from eigenindex.sources.scan import Partition, stretches

SCRATCH = "eigenindex_scratch"

_working_directory = threading.Lock()


@dataclass(frozen=True)
class Relation:
    """Something to select from, with its columns by name."""

    sql: str
    columns: dict[str, Column]
    is_table: bool = False
    files: tuple[Path, ...] = ()

    @property
    def can_be_split(self) -> bool:
        """Whether its rows have numbers. A user's column of the same name hides DuckDB's own."""
        number = ROW_NUMBER if self.files else "rowid"
        taken = (column.ref.lower() for column in self.columns.values())
        return bool(self.is_table or self.files) and sql.name(number) not in taken

    def partitions(self, connection: Connection, wanted: Sequence[Column] = ()) -> list[Partition]:
        """Stretches of a table or files, with the wanted columns, that hold each row once."""
        if self.is_table:
            last = one(connection, f"SELECT max(rowid) FROM {self.sql}")
            sizes = [(self.sql, "rowid", 0 if last is None else last + 1)]
        else:
            each = [read_one(file, wanted) for file in self.files]
            sizes = [
                (file, ROW_NUMBER, one(connection, f"SELECT count(*) FROM {file}")) for file in each
            ]
        parts = [
            (
                relation
                + f" WHERE {place} >= {start} AND {place} < {stop}" * (stop - start < size),
                stop - start,
            )
            for relation, place, size in sizes
            for start, stop in stretches(size)
        ]
        return [Partition(number, *part) for number, part in enumerate(parts)]


def describe(connection: Connection, relation: str) -> Relation:
    """A view, a query or files, with the columns looked up."""
    result = connection.sql(f"FROM {relation}")
    return Relation(relation, _columns(zip(result.columns, map(str, result.types), strict=True)))


def _columns(types: Iterable[tuple[str, str]]) -> dict[str, Column]:
    return {name: Column(name, kind, sql.name(name)) for name, kind in types}


def locate(
    connection: Connection, source: sections.SourceSettings, catalog: str, folder: Path
) -> Relation:
    """The table, view, query or files that a definition names."""
    if source.parquet:
        files = parquet_files(source.parquet)
        refuse_table_formats(files)
        paths = ", ".join(sql.path(file) for file in files)
        with users_sql(source, folder):
            found = describe(connection, f"read_parquet([{paths}], union_by_name = true)")
        return replace(found, files=files)
    # query() takes exactly one SELECT, and no data-modifying CTE inside it.
    relation = f"query({sql.text(source.query)})"
    if source.table:
        schema, table, is_table = _find_table(connection, source, catalog)
        path = [catalog, schema, table]
        relation = ".".join(map(sql.name, path))
        if is_table:
            # The catalog answers at once, where binding 20,000 columns takes half a second.
            types = connection.sql(
                "SELECT column_name, data_type FROM duckdb_columns() WHERE database_name = ? "
                "AND schema_name = ? AND table_name = ? ORDER BY column_index",
                params=path,
            )
            return Relation(relation, _columns(types.fetchall()), is_table=True)
    with users_sql(source, folder):
        return describe(connection, relation)


def _find_table(
    connection: Connection, source: sections.SourceSettings, catalog: str
) -> tuple[str, str, bool]:
    """The schema and name of a table or view, and whether it is a table."""
    rows = connection.sql(
        "SELECT schema_name, table_name, true FROM duckdb_tables() WHERE database_name = $1 "
        "UNION ALL SELECT schema_name, view_name, false FROM duckdb_views() "
        "WHERE database_name = $1 AND NOT internal ORDER BY 1, 2",
        params=[catalog],
    ).fetchall()
    wanted = str(source.table)
    spellings = {}
    for schema, table, is_table in rows:
        found = (schema, table, is_table)
        if schema == "main":
            spellings[table] = found
        if schema != "_eigenindex" and (schema != "main" or wanted.lower().startswith("main.")):
            spellings.setdefault(f"{schema}.{table}", found)
    matches, problems = match_names([wanted], spellings, "table or view", f"'{source.database}'")
    if problems:
        raise InputError(*problems)
    return spellings[matches[wanted]]


@contextmanager
def users_sql(source: sections.SourceSettings, folder: Path) -> Iterator[None]:
    """Run a user's view or query: its relative paths start at the definition's folder.

    DuckDB looks in the working directory before any search path, so only moving there will do.
    """
    try:
        with _working_directory, chdir(folder):
            yield
    except duckdb.Error as error:
        why = reason(error)
        if "single SELECT" in why or "data-modifying" in why:
            raise InputError(
                "`source.query` must be one SELECT that only reads, but it writes or holds "
                "several statements. Do that work before the run."
            ) from None
        if isinstance(error, duckdb.OutOfMemoryException | duckdb.FatalException) or (
            "Could not write" in why
        ):
            raise
        raise InputError(f"Cannot read {source.describe()}: {why}") from None


def snapshot(connection: Connection, name: str, query: str) -> str:
    """Run a query into a scratch table, and give that table's name."""
    table = f"{SCRATCH}.main.{name}"
    try:
        connection.execute(f"CREATE TABLE {table} AS {query}")
    except duckdb.OutOfMemoryException:
        # Some of a user's SQL, such as list() or median(), cannot spill to fit our budget.
        connection.execute(f"RESET memory_limit; CREATE TABLE {table} AS {query}")
    return table


def copied(connection: Connection, relation: Relation, names: set[str]) -> Relation:
    """A scratch copy of some columns of a relation."""
    if relation.files:
        require_one_table(connection, relation.files, names)
    old = [relation.columns[name] for name in sorted(names)]
    select = ", ".join(f"{column.ref} AS c{place}" for place, column in enumerate(old))
    table = snapshot(connection, "copy", f"SELECT {select} FROM {relation.sql}")
    columns = {column.name: replace(column, ref=f"c{place}") for place, column in enumerate(old)}
    return Relation(table, columns, is_table=True)
