"""Store an imported table in the user's DuckDB database, and read a table back for drafting.

`write_table` is the last step of an import. `profile_table` is the first step of `init` when its
data is in a database already.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import duckdb
import polars as pl

from eigenindex.database import sql
from eigenindex.database.connections import (
    Connection,
    Notify,
    connect,
    error_summary,
    first_value,
    transaction,
)
from eigenindex.errors import EigenindexError, refusal, suggest
from eigenindex.importing.table import ImportedTable, is_polars_pattern
from eigenindex.messages import Message, msg, quoted
from eigenindex.results.store.access import private_log, restrict_to_source_readers
from eigenindex.schemas.definition.settings import fold

# A larger table is drafted from a sample of its rows. As doubles, this many cells take 320 MB.
MOST_CELLS = 40_000_000
# A column's comment becomes its label, unless it is so long that it is documentation.
_LONGEST_LABEL = 200

_DEFAULT_SCHEMA = "main"
# eigenindex keeps its own bookkeeping in this schema, so it has no table to draft on.
_OWN_SCHEMA = "_eigenindex"

# How the names of DuckDB's types start if they are read as doubles, and how they end if they are
# read as they are. Any other type is read as text.
_READ_AS_DOUBLE = ("DECIMAL", "FLOAT", "DOUBLE", "HUGEINT", "UHUGEINT")
_READ_UNCHANGED = ("INT", "INTEGER", "BOOLEAN", "DATE", "TIMESTAMP", "VARCHAR")


@dataclass(frozen=True)
class Profile:
    """What drafting knows of a table.

    Attributes:
        schema: The schema that the table is in.
        table: Its name within that schema.
        rows: How many rows the whole table has.
        frame: Its rows, or a random sample of them if it has more than `MOST_CELLS` cells.
        labels: The descriptions of its columns, by column name.
        units: The units of its columns, by column name.
    """

    schema: str
    table: str
    rows: int
    frame: pl.DataFrame
    labels: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """The table as a definition names it: `sales`, or `archive.sales` in another schema."""
        return _TableName(self.schema, self.table).short

    @property
    def sql(self) -> str:
        """The table as a query names it, with quotes where they are needed."""
        if self.schema == _DEFAULT_SCHEMA:
            return sql.name(self.table)
        return f"{sql.name(self.schema)}.{sql.name(self.table)}"


class _TableName(NamedTuple):
    """The schema and the name of a table or view."""

    schema: str
    name: str

    @property
    def full(self) -> str:
        return f"{self.schema}.{self.name}"

    @property
    def short(self) -> str:
        """The name as users write it, without the default schema."""
        if self.schema == _DEFAULT_SCHEMA:
            return self.name
        return self.full


def is_database(path: Path) -> bool:
    """Tell by its first bytes whether a file is a DuckDB database, whatever its name."""
    if not path.is_file():
        return False
    try:
        with path.open("rb") as stream:
            # The signature follows a checksum of eight bytes.
            return stream.read(12)[8:] == b"DUCK"
    except PermissionError:
        # Windows denies this while a writer has the file open. Connecting will wait for that.
        return path.suffix.lower() in (".duckdb", ".ddb", ".db")


def write_table(
    imported: ImportedTable,
    database: Path,
    table: str,
    *,
    origins: Sequence[Path],
    if_exists: Message | None,
    notify: Notify | None = None,
) -> bool:
    """Store an imported table, whole or not at all. Its labels become the columns' comments.

    Args:
        imported: The table.
        database: The DuckDB file, which is created if it does not exist.
        table: `name` or `schema.name`.
        origins: The files that it was read from. A new database is no more readable than they are.
        if_exists: The advice with which to refuse if the table exists. None replaces the table.
        notify: Is told when the write has to wait for another process.

    Returns:
        Whether a table was replaced.

    Raises:
        InputError: If the name or the database is unusable, or the name is taken.
        EigenindexError: If DuckDB cannot write.
    """
    target = _parse_table_name(table)
    if not database.parent.is_dir():
        raise refusal("import.no_folder", folder=database.parent)
    is_new = not database.exists()
    # DuckDB opens a CSV or Parquet file as a database in memory, where a new table would vanish.
    if not is_new and not is_database(database):
        raise refusal("import.not_duckdb", database=database)

    with connect(database.absolute(), read_only=False, notify=notify) as connection:
        if is_new:
            restrict_to_source_readers(database, origins)
        try:
            with private_log(database):
                existing_kind = _existing_kind(connection, target)
                if existing_kind == "VIEW":
                    raise refusal("import.is_view", table=table, database=database)
                if existing_kind and if_exists:
                    raise refusal(
                        "import.table_exists", database=database, table=table, if_exists=if_exists
                    )
                _create_table(connection, target, imported)
        except duckdb.Error as error:
            problem = msg("import.cannot_write", database=database, reason=error_summary(error))
            raise EigenindexError(problem) from None
    return existing_kind is not None


def _parse_table_name(table: str) -> _TableName:
    """Split `name` or `schema.name`, and refuse it if either part is blank."""
    target = _TableName(_DEFAULT_SCHEMA, table)
    if "." in table:
        target = _TableName(*table.split(".", 1))
    if not target.schema.strip() or not target.name.strip():
        raise refusal("import.table_name", table=table)
    return target


def _existing_kind(connection: Connection, target: _TableName) -> str | None:
    """Return "BASE TABLE" or "VIEW" if the name is taken in any letter case, and else None."""
    for table, kind in _list_tables(connection).items():
        same_schema = table.schema.lower() == target.schema.lower()
        if same_schema and table.name.lower() == target.name.lower():
            return kind
    return None


def _create_table(connection: Connection, target: _TableName, imported: ImportedTable) -> None:
    """Create or replace a table with its comments, in one transaction."""
    connection.register("_eigenindex_import", imported.frame.to_arrow())
    schema = _qualified(connection, target.schema)
    table = _qualified(connection, target.schema, target.name)
    with transaction(connection):
        if target.schema != _DEFAULT_SCHEMA:
            connection.execute(f"CREATE SCHEMA IF NOT EXISTS {schema}")
        connection.execute(f"CREATE OR REPLACE TABLE {table} AS FROM _eigenindex_import")
        for column in imported.frame.columns:
            label = imported.labels.get(column)
            if label:
                connection.execute(
                    f"COMMENT ON COLUMN {table}.{sql.name(column)} IS {sql.text(label)}"
                )
    connection.execute("CHECKPOINT")


def create_sample(database: Path, table: str, csv: Path) -> None:
    """Create a database with one table, from a clean CSV file that ships with eigenindex."""
    with connect(database, read_only=False) as connection:
        connection.execute(f"CREATE TABLE {sql.name(table)} AS FROM read_csv({sql.path(csv)})")


def column_names(database: Path, table: str, notify: Notify | None = None) -> list[str]:
    """List the columns of `name` or `schema.name`. There are none if it does not exist."""
    if not is_database(database):
        return []
    with connect(database.absolute(), read_only=True, notify=notify) as connection:
        columns = connection.sql(
            "SELECT column_name FROM duckdb_columns() WHERE database_name = current_database() "
            "AND lower(schema_name || '.' || table_name) IN (lower($1), lower('main.' || $1))",
            params=[table],
        ).fetchall()
    return [name for (name,) in columns]


def profile_table(database: Path, table: str | None, notify: Notify | None = None) -> Profile:
    """Read a table or view for drafting. Without a name, the database must have just one.

    Raises:
        InputError: If the table is not found, cannot be read, is empty, or has a column whose name
            polars cannot use.
    """
    with connect(database.absolute(), read_only=True, notify=notify) as connection:
        chosen = _choose_table(connection, database, table)
        relation = _qualified(connection, chosen.schema, chosen.name)
        try:
            rows = first_value(connection, f"SELECT count(*) FROM {relation}")
            frame = _read_sample(connection, relation, rows)
            labels = _read_labels(connection, chosen)
        except duckdb.Error as error:
            raise refusal(
                "init.cannot_read", name=chosen.name, database=database, reason=error_summary(error)
            ) from None
    if not rows:
        raise refusal("init.no_rows", name=chosen.name, database=database)
    unusable = [name for name in frame.columns if is_polars_pattern(name)]
    if unusable:
        raise refusal("init.column_name", names=quoted(unusable))
    return Profile(schema=chosen.schema, table=chosen.name, rows=rows, frame=frame, labels=labels)


def _choose_table(connection: Connection, database: Path, requested: str | None) -> _TableName:
    """Find the requested table in any letter case, or the only one if none is requested."""
    tables = {
        table.short: table for table in _list_tables(connection) if table.schema != _OWN_SCHEMA
    }
    if not tables:
        raise refusal("init.no_tables", database=database)
    if requested is None:
        if len(tables) > 1:
            raise refusal("init.choose_table", database=database, names=quoted(tables, 20))
        return next(iter(tables.values()))
    for table in tables.values():
        if fold(requested) in (fold(table.short), fold(table.full)):
            return table
    hint = suggest(requested, list(tables)) or msg("phrase.it_has", names=quoted(tables, 20))
    raise refusal("init.no_table", wanted=requested, database=database, hint=hint)


def _read_sample(connection: Connection, relation: str, rows: int) -> pl.DataFrame:
    """Read all of a relation's `rows`, or a repeatable sample of `MOST_CELLS` cells."""
    described = connection.sql(f"FROM {relation}")
    columns = [
        _select_simply(name, str(column_type))
        for name, column_type in zip(described.columns, described.types, strict=True)
    ]
    query = f"SELECT {', '.join(columns)} FROM {relation}"
    most_rows = max(MOST_CELLS // len(columns), 1)
    if rows > most_rows:
        query += f" USING SAMPLE reservoir({most_rows} ROWS) REPEATABLE (0)"
    sample: pl.DataFrame = connection.sql(query).pl()
    return sample


def _select_simply(name: str, column_type: str) -> str:
    """Write the SQL that reads a column in one of the few types that drafting knows."""
    column = sql.name(name)
    is_list = column_type.endswith("]")
    if column_type.startswith(_READ_AS_DOUBLE) and not is_list:
        return f"nullif({column}::DOUBLE, 'nan') AS {column}"
    if column_type.endswith(_READ_UNCHANGED):
        return column
    return f"{column}::VARCHAR AS {column}"


def _read_labels(connection: Connection, table: _TableName) -> dict[str, str]:
    """Read those comments on a table's columns that are short enough to be labels."""
    comments = connection.sql(
        "SELECT column_name, comment FROM duckdb_columns() WHERE length(comment) <= ? AND "
        "database_name = current_database() AND schema_name = ? AND table_name = ?",
        params=[_LONGEST_LABEL, table.schema, table.name],
    ).fetchall()
    return dict(comments)


def _list_tables(connection: Connection) -> dict[_TableName, str]:
    """Map each table and view of the database to its kind, "BASE TABLE" or "VIEW"."""
    rows = connection.sql(
        "SELECT table_schema, table_name, table_type FROM information_schema.tables "
        "WHERE table_catalog = current_database() ORDER BY ALL"
    ).fetchall()
    return {_TableName(schema, name): kind for schema, name, kind in rows}


def _qualified(connection: Connection, *names: str) -> str:
    """Quote a name with the catalog in front, since a schema may be named like the file."""
    catalog = first_value(connection, "SELECT current_database()")
    return ".".join(sql.name(part) for part in (catalog, *names))
