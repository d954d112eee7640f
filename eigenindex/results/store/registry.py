"""The `_eigenindex` schema of a results database: its format version and its list of runs."""

import hashlib
from dataclasses import astuple, dataclass, fields, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from eigenindex.database import sql
from eigenindex.database.connections import Connection, one
from eigenindex.errors import refusal

if TYPE_CHECKING:
    from eigenindex.model.batch import Key

# In format 2 runs share files, so the `run_id` in a file may be an earlier run's. Format 1 is a
# case of it, and migrates by taking the new number.
FORMAT_VERSION = 2

_SCHEMA = """
CREATE SCHEMA _eigenindex;
CREATE TABLE _eigenindex.format (version INTEGER, own_file BOOLEAN);
CREATE TABLE _eigenindex.files (index_name VARCHAR, run_id BIGINT, file VARCHAR, data BLOB);
CREATE TABLE _eigenindex.runs (
    index_name VARCHAR, run_id BIGINT, definition VARCHAR, digest VARCHAR, fingerprint VARCHAR,
    data_fingerprint VARCHAR, replaced_run_id BIGINT, key_columns VARCHAR,
    rows_read BIGINT, rows_ranked BIGINT, rows_excluded BIGINT,
    model_run_id BIGINT, version VARCHAR, flow_run_id VARCHAR, accepted VARCHAR,
    scores_revised BIGINT, ranks_revised BIGINT, is_current BOOLEAN, folder VARCHAR, home VARCHAR,
    finished_at TIMESTAMPTZ
);
"""


@dataclass(frozen=True)
class Run:
    """A row of the list of runs."""

    index_name: str  # as `index_key` gives it
    run_id: int
    definition: str  # JSON
    digest: str  # of the definition
    fingerprint: str  # of the definition and the data
    data_fingerprint: str
    replaced_run_id: int | None  # the run that was current before
    key_columns: str  # JSON
    rows_read: int
    rows_ranked: int
    rows_excluded: int
    model_run_id: int
    version: str
    flow_run_id: str | None = None
    accepted: str | None = None  # the reasons of the gates that it was published past
    scores_revised: int | None = None
    ranks_revised: int | None = None
    is_current: bool = False
    folder: str | None = None  # relative to the database; None when stored inside it
    home: str | None = None  # the database's path when the views were last written
    finished_at: datetime | None = None

    @property
    def keys(self) -> "tuple[Key, ...]":
        """The entity and period columns."""
        from eigenindex.model.batch import Key
        from eigenindex.results.model_json import from_json

        return from_json(tuple[Key, ...], self.key_columns)


def index_key(name: str) -> str:
    """An index's name as DuckDB tells views apart: without ASCII case."""
    return name.encode().lower().decode()


def slug(text: str) -> str:
    """A short stand-in for some text, safe in a file name."""
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def history_table(run: Run) -> str:
    """The table with the scores of the runs stored inside the database that have these keys."""
    return f"_eigenindex.{sql.name(f'{run.index_name}/history/{slug(run.key_columns)}')}"


def read_format(connection: Connection, path: Path) -> bool | None:
    """Whether eigenindex created the file, or None if it holds no results yet."""
    here = "database_name = current_database() AND lower(schema_name) = '_eigenindex'"
    if not one(connection, f"SELECT count(*) FROM duckdb_schemas() WHERE {here}"):
        return None
    columns = f"SELECT count(*) FROM duckdb_columns() WHERE {here} AND table_name = 'format'"
    if not one(connection, f"{columns} AND column_name = 'version'"):
        raise refusal("results.foreign_schema", path=path)
    version = one(connection, "SELECT max(version) FROM _eigenindex.format")
    if version > FORMAT_VERSION:
        raise refusal("results.newer_format", path=path, version=version, own=FORMAT_VERSION)
    return bool(one(connection, "SELECT own_file FROM _eigenindex.format"))


def create_registry(connection: Connection, own_file: bool) -> None:
    """Create the schema in a database that has none."""
    connection.execute(_SCHEMA)
    connection.execute("INSERT INTO _eigenindex.format VALUES (?, ?)", [FORMAT_VERSION, own_file])


def list_runs(connection: Connection, index: str) -> list[Run]:
    """The runs of an index, oldest first."""
    columns = ", ".join(field.name for field in fields(Run)[:-1])
    rows = connection.sql(
        f"SELECT {columns}, epoch(finished_at) FROM _eigenindex.runs WHERE index_name = ? "
        "ORDER BY run_id",
        params=[index],
    ).fetchall()
    return [
        replace(Run(*row[:-1]), finished_at=datetime.fromtimestamp(row[-1], UTC)) for row in rows
    ]


def add_run(connection: Connection, run: Run) -> None:
    """Record a run as finished now."""
    values = astuple(run)[:-1]
    marks = ", ".join("?" * len(values))
    connection.execute(f"INSERT INTO _eigenindex.runs VALUES ({marks}, now())", list(values))


def side_folders(connection: Connection) -> set[str]:
    """The folders of all runs, of every index, that are stored beside the database."""
    rows = connection.sql("SELECT folder FROM _eigenindex.runs WHERE folder IS NOT NULL").fetchall()
    return {row[0] for row in rows}


def has_table(connection: Connection, name: str) -> bool:
    """Whether the schema has a table that is only created once it is needed."""
    here = "database_name = current_database() AND schema_name = '_eigenindex' AND table_name = ?"
    return bool(one(connection, f"SELECT count(*) FROM duckdb_tables() WHERE {here}", name))
