"""Reading a table from a DuckDB file, and writing an index's tables into one.

These are the first and the last step of a flow of a user's own. Unlike a scheduled run, they keep
no history: `write_results` makes plain tables, and replaces them the next time.
"""

import logging
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

from eigenindex.api.frames import as_polars, without_int128
from eigenindex.api.index import Index
from eigenindex.api.output_tables import OutputTable, output_tables
from eigenindex.api.paths import as_path
from eigenindex.database import sql
from eigenindex.database.columns import match_names
from eigenindex.database.connections import (
    DEFAULT_WAIT,
    Connection,
    connect,
    error_summary,
    plain_errors,
    reading,
    transaction,
)
from eigenindex.database.disk import swap, sync
from eigenindex.errors import InputError, refusal
from eigenindex.messages import msg
from eigenindex.results.store.access import private_log, set_mode
from eigenindex.results.store.locks import hidden_path, hold_lock, work_folder
from eigenindex.results.store.registry import holds_results, index_key, is_own_file, list_runs
from eigenindex.schemas.tables import VIEWS

_log = logging.getLogger("eigenindex")

# Nothing tells who may read the frame that the results came from, so a new file is its owner's.
_OWNER_ONLY = 0o600
_TABLES_AND_VIEWS = """
SELECT table_schema, table_name, table_type, coalesce(table_comment, '')
FROM information_schema.tables WHERE table_catalog = current_database() ORDER BY ALL
"""


def load_table(
    database: str | Path, table: str, *, lock_timeout: float = DEFAULT_WAIT
) -> pl.DataFrame:
    """Read a whole table or view of a DuckDB file. The file is opened read-only, and closed again.

    Args:
        database: The file.
        table: The table's name, or ``schema.table``.
        lock_timeout: How many seconds to wait while another process is writing the file.

    Raises:
        InputError: If there is no such file or table, or a view cannot be read.
        LockedError: If the file is still locked after `lock_timeout`.
    """
    path = as_path(database, "database").resolve()
    if not path.is_file():
        raise refusal("api.no_database", file=path)
    with plain_errors(), reading(path, lock_timeout, _log.warning) as connection:
        relation = _find_table(connection, table, path)
        try:
            return pl.DataFrame(connection.sql(f"FROM {relation}").pl())
        except duckdb.OutOfMemoryException:
            raise
        except duckdb.Error as error:
            place = msg("source.table", name=table)
            raise refusal("source.cannot_read", place=place, reason=error_summary(error)) from None


def _find_table(connection: Connection, name: str, path: Path) -> str:
    """SQL for the table or view that a user means by a name."""
    relations = {}
    for schema, table, _type, _comment in connection.sql(_TABLES_AND_VIEWS).fetchall():
        relation = f"{sql.name(schema)}.{sql.name(table)}"
        if schema == "main":
            relations[table] = relation
        # A table in `main` also goes by its longer name, if the user has written one like that.
        if schema != "main" or name.lower().startswith("main."):
            relations.setdefault(f"{schema}.{table}", relation)
    place = msg("phrase.quoted", name=path)
    matches, problems = match_names([name], relations, msg("noun.table_or_view"), place)
    if problems:
        raise InputError(*problems)
    return relations[matches[name]]


def write_results(
    index: Index,
    scores: Any,
    database: str | Path,
    *,
    name: str,
    lock_timeout: float = DEFAULT_WAIT,
) -> list[str]:
    """Write a ranking and its model's tables into a DuckDB file, all in one transaction.

    The tables are ``<name>_scores``, ``<name>_weights``, ``<name>_loadings`` and so on, with the
    columns of a run's views. They replace those of an earlier call with this name, and nothing
    else is ever replaced. A file that is not there yet is created, for its owner alone to read.

    Args:
        index: The index that made the ranking.
        scores: The ranking, as `rank_entities` or `Index.rank` gave it, or some of its rows.
        database: The file.
        name: What the tables' names begin with.
        lock_timeout: How many seconds to wait while another process has the file open.

    Returns:
        The names of the tables.

    Raises:
        InputError: If the scores fail their schema, if someone else's table or view has one of
            the names, or if the file or the name belongs to a scheduled index.
        LockedError: If the file is still locked after `lock_timeout`.
    """
    if not isinstance(index, Index):
        raise refusal("api.not_from", kind=type(index).__name__, name="fit_components")
    if not (isinstance(name, str) and name.strip() and name.isprintable()):
        raise refusal("api.bad_name")
    tables = output_tables(index, as_polars(scores))
    path = as_path(database, "database").resolve()
    with plain_errors(), _writing(path, name, lock_timeout) as connection:
        _drop_earlier_tables(connection, path, name, [table.view for table in tables])
        scores_table, *model_tables = tables
        scores_relation = _create_table(connection, name, scores_table, {})
        key_types = dict(zip(scores_relation.columns, scores_relation.types, strict=True))
        for table in model_tables:
            _create_table(connection, name, table, {key: key_types[key] for key in table.keys})
    return [f"{name}_{table.view}" for table in tables]


@contextmanager
def _writing(path: Path, name: str, wait: float) -> Iterator[Connection]:
    """A transaction on a database, once every other writer of ours has had its turn."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with hold_lock(path, "write", wait, _log.warning):
        if path.exists():
            _refuse_scheduled_results(path, name, wait)
            opening = _existing_database(path, wait)
        else:
            opening = _new_database(path, wait)
        with opening as connection:
            with transaction(connection):
                yield connection
            # Closing would checkpoint too, but would hide a failure.
            connection.execute("CHECKPOINT")


@contextmanager
def _existing_database(path: Path, wait: float) -> Iterator[Connection]:
    """Open a user's database in place. It keeps its owner and its permissions."""
    connection = connect(path, read_only=False, wait=wait, notify=_log.warning)
    with closing(connection), private_log(path):
        yield connection


@contextmanager
def _new_database(path: Path, wait: float) -> Iterator[Connection]:
    """Make a database in a private folder, and move it into place only once it is whole."""
    with work_folder(hidden_path(path, "draft")) as folder:
        draft = folder / "draft.duckdb"
        with closing(connect(draft, read_only=False)) as connection:
            yield connection
        if not set_mode(draft, _OWNER_ONLY):
            _log.warning(msg("results.no_permissions", path=path))
        sync(draft)
        swap(draft, path, wait, _log.warning)


def _refuse_scheduled_results(path: Path, name: str, wait: float) -> None:
    """Raise if scheduled runs own the whole file, or publish into it under this name.

    A run replaces a file of its own as a whole, and counts on nobody else writing to it.
    """
    with reading(path, wait, _log.warning) as connection:
        if is_own_file(connection, path):
            raise refusal("api.results_file", path=path)
        if holds_results(connection, path) and list_runs(connection, index_key(name)):
            raise refusal("api.scheduled_name", path=path, name=name)


def _mark(name: str) -> str:
    """The end of a table's comment, by which a later call knows that it may replace the table."""
    return f" (eigenindex write_results: {index_key(name)})"


def _drop_earlier_tables(connection: Connection, path: Path, name: str, views: list[str]) -> None:
    """Drop what an earlier call wrote under this name. Raise if anything else is in the way.

    A table that the user has since renamed still has the mark, but is the user's now.
    """
    possible_names = {index_key(f"{name}_{view}") for view in VIEWS}
    needed_names = {index_key(f"{name}_{view}") for view in views}
    problems = []
    for schema, table, table_type, comment in connection.sql(_TABLES_AND_VIEWS).fetchall():
        if schema != "main" or index_key(table) not in possible_names:
            continue
        if table_type != "VIEW" and comment.endswith(_mark(name)):
            connection.execute(f"DROP TABLE main.{sql.name(table)}")
        elif index_key(table) in needed_names:
            problems.append(msg("api.name_taken", path=path, name=table))
    if problems:
        raise InputError(*problems)


def _create_table(
    connection: Connection, name: str, table: OutputTable, casts: Mapping[str, object]
) -> duckdb.DuckDBPyRelation:
    """Create one table, with the comments that the view of the same name has.

    `casts` gives the SQL types of some columns. A model knows its segment and period only as text,
    and they must have the types of the scores' columns, so that the tables can be joined.
    """
    columns = []
    for column in table.rows.columns:
        value = sql.name(column)
        if column in casts:
            value = f"CAST({value} AS {casts[column]})"
        columns.append(f"{value} AS {sql.name(column)}")
    target = f"main.{sql.name(f'{name}_{table.view}')}"
    connection.register("eigenindex_rows", without_int128(table.rows).to_arrow())
    connection.execute(f"CREATE TABLE {target} AS SELECT {', '.join(columns)} FROM eigenindex_rows")
    connection.unregister("eigenindex_rows")

    description = VIEWS[table.view].view
    about_table = description + _mark(name)
    connection.execute(f"COMMENT ON TABLE {target} IS {sql.text(about_table)}")
    for column, comment in table.comments.items():
        connection.execute(f"COMMENT ON COLUMN {target}.{sql.name(column)} IS {sql.text(comment)}")
    return connection.sql(f"FROM {target}")
