"""Storing an imported table, whole or not at all."""

from collections.abc import Sequence
from pathlib import Path

import duckdb
import polars as pl

from eigenindex.database import sql
from eigenindex.database.connections import Connection, Notify, connect, one, reason, transaction
from eigenindex.errors import EigenindexError, refusal
from eigenindex.messages import Message, msg
from eigenindex.results.access import narrow, private_log

_KIND = (
    "SELECT table_type FROM information_schema.tables WHERE table_catalog = current_database() "
    "AND lower(table_schema) = lower(?) AND lower(table_name) = lower(?)"
)


def write_table(
    frame: pl.DataFrame,
    database: Path,
    table: str,
    *,
    origins: Sequence[Path],
    if_exists: Message | None,
    notify: Notify | None = None,
) -> bool:
    """Create `table` or `schema.table`, and say whether that replaced one.

    A new database is no more readable than `origins`, the files that the frame was read from.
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
                existing = one(connection, _KIND, schema, name)
                if existing == "VIEW":
                    raise refusal("import.is_view", table=table, database=database)
                if existing and if_exists:
                    raise refusal(
                        "import.table_exists", database=database, table=table, if_exists=if_exists
                    )
                _create(connection, frame, schema, name)
        except duckdb.Error as error:
            raise EigenindexError(
                msg("import.cannot_write", database=database, reason=reason(error))
            ) from None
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


def _create(connection: Connection, frame: pl.DataFrame, schema: str, name: str) -> None:
    place = f"{sql.name(one(connection, 'SELECT current_database()'))}.{sql.name(schema)}"
    connection.register("_eigenindex_import", frame.to_arrow())
    with transaction(connection):
        if schema != "main":
            connection.execute(f"CREATE SCHEMA IF NOT EXISTS {place}")
        connection.execute(
            f"CREATE OR REPLACE TABLE {place}.{sql.name(name)} AS FROM _eigenindex_import"
        )
    connection.execute("CHECKPOINT")


def create_sample(database: Path, table: str, csv: Path) -> None:
    """Create a database with one table, from a clean CSV file of our own."""
    with connect(database, read_only=False) as connection:
        connection.execute(f"CREATE TABLE {sql.name(table)} AS FROM read_csv({sql.path(csv)})")
