"""The `_eigenindex` schema of a results database: its format version and its list of runs.

One database can hold several indices, so every row names its index.
"""

import hashlib
from dataclasses import astuple, dataclass, fields, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from eigenindex.database import sql
from eigenindex.database.connections import Connection, first_value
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
    """A row of the list of runs.

    Attributes:
        index_name: The index, as `index_key` gives it.
        run_id: Counts the index's published runs from 1.
        definition: As it was written, in JSON, without any password.
        digest: A hash of what in the definition decides the results.
        fingerprint: A hash of the definition and the data.
        data_fingerprint: A hash of the data alone.
        replaced_run_id: The run that was current before.
        key_columns: `keys` as JSON.
        rows_read: How many rows were read from the source.
        rows_ranked: How many ranked rows the results have, with those that a ledger keeps.
        rows_excluded: How many excluded rows they have, counted in the same way.
        model_run_id: The run that fitted its model.
        version: The version of eigenindex that made it.
        flow_run_id: The Prefect flow run that made it, if one did.
        accepted: The gates' reasons to hold it, which the user accepted.
        scores_revised: How many of the replaced run's scores it changed, if they can be compared.
        ranks_revised: How many of that run's ranks it changed.
        is_current: Whether the views show it.
        folder: The folder of its files, relative to the database's folder. It is None for a run
            that is stored inside the database.
        home: The database's path when the views were last written. If the path is another now,
            the database has been moved.
        finished_at: When it was published.
    """

    index_name: str
    run_id: int
    definition: str
    digest: str
    fingerprint: str
    data_fingerprint: str
    replaced_run_id: int | None
    key_columns: str
    rows_read: int
    rows_ranked: int
    rows_excluded: int
    model_run_id: int
    version: str
    flow_run_id: str | None = None
    accepted: str | None = None
    scores_revised: int | None = None
    ranks_revised: int | None = None
    is_current: bool = False
    folder: str | None = None
    home: str | None = None
    finished_at: datetime | None = None

    @property
    def keys(self) -> "tuple[Key, ...]":
        """The segment, entity and period columns, in that order."""
        # These are imported here, so that listing the runs does not load the numerical libraries.
        from eigenindex.model.batch import Key
        from eigenindex.results.model_json import from_json

        return from_json(tuple[Key, ...], self.key_columns)

    @property
    def has_periods(self) -> bool:
        """Whether one of its keys is a period."""
        from eigenindex.model.batch import PERIOD

        return any(key.field == PERIOD for key in self.keys)

    @property
    def period_key(self) -> "Key":
        """The period column. Ask for it only if the run `has_periods`."""
        return self.keys[-1]


def index_key(name: str) -> str:
    """An index's name as DuckDB tells views apart: without ASCII case."""
    return name.encode().lower().decode()


def slug(text: str) -> str:
    """A short stand-in for some text, safe in a file name."""
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def history_table(run: Run) -> str:
    """The table with the scores of the runs stored inside the database that have these keys."""
    return f"_eigenindex.{sql.name(f'{run.index_name}/history/{slug(run.key_columns)}')}"


def holds_results(connection: Connection, path: Path) -> bool:
    """Whether a database holds results. This also checks that this version can read them.

    Raises:
        InputError: If a later version wrote it, or its schema `_eigenindex` is someone else's.
    """
    here = "database_name = current_database() AND lower(schema_name) = '_eigenindex'"
    if not first_value(connection, f"SELECT count(*) FROM duckdb_schemas() WHERE {here}"):
        return False
    columns = f"SELECT count(*) FROM duckdb_columns() WHERE {here} AND table_name = 'format'"
    if not first_value(connection, f"{columns} AND column_name = 'version'"):
        raise refusal("results.foreign_schema", path=path)
    version = first_value(connection, "SELECT max(version) FROM _eigenindex.format")
    if version > FORMAT_VERSION:
        raise refusal("results.newer_format", path=path, version=version, own=FORMAT_VERSION)
    return True


def is_own_file(connection: Connection, path: Path) -> bool:
    """Whether eigenindex created a database for results, and did not add them to a user's."""
    if not holds_results(connection, path):
        return False
    return bool(first_value(connection, "SELECT own_file FROM _eigenindex.format"))


def create_registry(connection: Connection, *, own_file: bool) -> None:
    """Create the schema in a database that has none."""
    connection.execute(_SCHEMA)
    connection.execute("INSERT INTO _eigenindex.format VALUES (?, ?)", [FORMAT_VERSION, own_file])


def list_runs(connection: Connection, index: str) -> list[Run]:
    """The runs of an index, oldest first."""
    # The time is the last field. It is read as a number, which needs no time zone library.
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
    *values, _finished_at = astuple(run)
    marks = ", ".join("?" * len(values))
    connection.execute(f"INSERT INTO _eigenindex.runs VALUES ({marks}, now())", values)


def side_folders(connection: Connection) -> set[str]:
    """The folders of all runs, of every index, that are stored beside the database."""
    rows = connection.sql("SELECT folder FROM _eigenindex.runs WHERE folder IS NOT NULL").fetchall()
    return {row[0] for row in rows}


def has_table(connection: Connection, name: str) -> bool:
    """Whether the schema has a table that is only created once it is needed."""
    here = "database_name = current_database() AND schema_name = '_eigenindex' AND table_name = ?"
    return bool(first_value(connection, f"SELECT count(*) FROM duckdb_tables() WHERE {here}", name))
