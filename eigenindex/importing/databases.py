"""The user's DuckDB databases: storing a table, whole or not at all, and reading one back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import duckdb
import polars as pl

from eigenindex.database import sql
from eigenindex.database.connections import Connection, Notify, connect, one, reason, transaction
from eigenindex.errors import EigenindexError, refusal, suggest
from eigenindex.importing.table import ImportedTable
from eigenindex.messages import Message, msg, quoted
from eigenindex.results.store.access import narrow, private_log
from eigenindex.schemas.definition.settings import fold

MOST_CELLS = 40_000_000
_LONGEST_LABEL = 200

_FLOATS = ("DECIMAL", "FLOAT", "DOUBLE", "HUGEINT", "UHUGEINT")
_AS_THEY_ARE = ("INT", "INTEGER", "BOOLEAN", "DATE", "TIMESTAMP", "VARCHAR")


@dataclass(frozen=True)
class Profile:
    """A table's rows, or a random sample of them when it has more than `MOST_CELLS` cells."""

    schema: str
    table: str
    rows: int
    frame: pl.DataFrame
    labels: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """The table as a definition names it."""
        return self.table if self.schema == "main" else f"{self.schema}.{self.table}"

    @property
    def sql(self) -> str:
        """The table as a query names it."""
        table = sql.name(self.table)
        return table if self.schema == "main" else f"{sql.name(self.schema)}.{table}"


def write_table(
    read: ImportedTable,
    database: Path,
    table: str,
    *,
    origins: Sequence[Path],
    if_exists: Message | None,
    notify: Notify | None = None,
) -> bool:
    """Create `table` or `schema.table`, and say whether that replaced one.

    A new database is no more readable than `origins`, the files that it was read from.
    Its columns' labels become their comments.
    `if_exists` is the advice to refuse with when the table exists. None replaces it.
    """
    schema, _, name = table.partition(".") if "." in table else ("main", "", table)
    if not schema.strip() or not name.strip():
        raise refusal("import.table_name", table=table)
    if not database.parent.is_dir():
        raise refusal("import.no_folder", folder=database.parent)
    # DuckDB opens a CSV or Parquet file as a database in memory, where a new table would vanish.
    if database.exists() and not is_database(database):
        raise refusal("import.not_duckdb", database=database)
    new = not database.exists()
    with connect(database.absolute(), read_only=False, notify=notify) as connection:
        if new:
            narrow(database, origins)
        try:
            with private_log(database):
                kinds = {(s.lower(), n.lower()): kind for s, n, kind in _tables(connection)}
                existing = kinds.get((schema.lower(), name.lower()))
                if existing == "VIEW":
                    raise refusal("import.is_view", table=table, database=database)
                if existing and if_exists:
                    raise refusal(
                        "import.table_exists", database=database, table=table, if_exists=if_exists
                    )
                connection.register("_eigenindex_import", read.frame.to_arrow())
                place, full = _in_full(connection, schema), _in_full(connection, schema, name)
                with transaction(connection):
                    if schema != "main":
                        connection.execute(f"CREATE SCHEMA IF NOT EXISTS {place}")
                    connection.execute(f"CREATE OR REPLACE TABLE {full} AS FROM _eigenindex_import")
                    for column in filter(read.labels.get, read.frame.columns):
                        comment = sql.text(read.labels[column])
                        connection.execute(
                            f"COMMENT ON COLUMN {full}.{sql.name(column)} IS {comment}"
                        )
                connection.execute("CHECKPOINT")
        except duckdb.Error as error:
            problem = msg("import.cannot_write", database=database, reason=reason(error))
            raise EigenindexError(problem) from None
    return existing is not None


def is_database(path: Path) -> bool:
    """Whether a file is a DuckDB database, whatever its name."""
    if not path.is_file():
        return False
    try:
        with path.open("rb") as stream:
            return stream.read(12)[8:] == b"DUCK"
    except PermissionError:  # on Windows, while a writer has it open; connecting waits for that
        return path.suffix.lower() in (".duckdb", ".ddb", ".db")


def column_names(database: Path, table: str, notify: Notify | None = None) -> list[str]:
    """The columns of `table` or `schema.table`. There are none if it does not exist."""
    if not is_database(database):
        return []
    with connect(database.absolute(), read_only=True, notify=notify) as connection:
        columns = connection.sql(
            "SELECT column_name FROM duckdb_columns() WHERE database_name = current_database() "
            "AND lower(schema_name || '.' || table_name) IN (lower($1), lower('main.' || $1))",
            params=[table],
        ).fetchall()
    return [name for (name,) in columns]


def _tables(connection: Connection) -> list[tuple[str, ...]]:
    """The schema, name and kind of each table and view."""
    return connection.sql(
        "SELECT table_schema, table_name, table_type FROM information_schema.tables "
        "WHERE table_catalog = current_database() ORDER BY ALL"
    ).fetchall()


def _in_full(connection: Connection, *names: str) -> str:
    """A name with its catalog, since a schema may be named like the file."""
    return ".".join(map(sql.name, (one(connection, "SELECT current_database()"), *names)))


def create_sample(database: Path, table: str, csv: Path) -> None:
    """Create a database with one table, from a clean CSV file of our own."""
    with connect(database, read_only=False) as connection:
        connection.execute(f"CREATE TABLE {sql.name(table)} AS FROM read_csv({sql.path(csv)})")


def profile_table(database: Path, table: str | None, notify: Notify | None = None) -> Profile:
    """Read a table or view. Without a name, the database must have just one."""
    with connect(database.absolute(), read_only=True, notify=notify) as connection:
        schema, name = _choose(connection, database, table)
        relation = _in_full(connection, schema, name)
        try:
            rows = one(connection, f"SELECT count(*) FROM {relation}")
            described = connection.sql(f"FROM {relation}")
            columns = list(map(_readable, described.columns, map(str, described.types)))
            most = max(MOST_CELLS // len(columns), 1)
            sample = f"USING SAMPLE reservoir({most} ROWS) REPEATABLE (0)" if rows > most else ""
            frame = connection.sql(f"SELECT {', '.join(columns)} FROM {relation} {sample}").pl()
            labels = connection.sql(
                "SELECT column_name, comment FROM duckdb_columns() WHERE length(comment) <= ? AND "
                "database_name = current_database() AND schema_name = ? AND table_name = ?",
                params=[_LONGEST_LABEL, schema, name],
            ).fetchall()
        except duckdb.Error as error:
            raise refusal(
                "init.cannot_read", name=name, database=database, reason=reason(error)
            ) from None
    if not rows:
        raise refusal("init.no_rows", name=name, database=database)
    if patterns := [one for one in frame.columns if one.startswith("^") and one.endswith("$")]:
        raise refusal("init.column_name", names=quoted(patterns))
    return Profile(schema, name, rows, frame, dict(labels))


def _choose(connection: Connection, database: Path, wanted: str | None) -> tuple[str, str]:
    places = [(schema, name) for schema, name, _ in _tables(connection) if schema != "_eigenindex"]
    by_name = {n if schema == "main" else f"{schema}.{n}": (schema, n) for schema, n in places}
    if not by_name:
        raise refusal("init.no_tables", database=database)
    if wanted is None:
        if len(by_name) > 1:
            raise refusal("init.choose_table", database=database, names=quoted(by_name, 20))
        return next(iter(by_name.values()))
    for name, place in by_name.items():
        if fold(wanted) in (fold(name), fold(".".join(place))):
            return place
    hint = suggest(wanted, list(by_name)) or msg("phrase.it_has", names=quoted(by_name, 20))
    raise refusal("init.no_table", wanted=wanted, database=database, hint=hint)


def _readable(name: str, kind: str) -> str:
    column = sql.name(name)
    if kind.startswith(_FLOATS) and not kind.endswith("]"):
        return f"nullif({column}::DOUBLE, 'nan') AS {column}"
    return column if kind.endswith(_AS_THEY_ARE) else f"{column}::VARCHAR AS {column}"
