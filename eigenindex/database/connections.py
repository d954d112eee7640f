"""Opening DuckDB databases, and waiting for the ones that are locked."""

import errno
import re
import secrets
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import duckdb

from eigenindex.database import sql
from eigenindex.database.disk import BusyError, patiently
from eigenindex.database.disk import Notify as Notify
from eigenindex.errors import EigenindexError, refusal
from eigenindex.memory import caps
from eigenindex.messages import msg
from eigenindex.threads import threads

Connection = duckdb.DuckDBPyConnection

DEFAULT_WAIT = 60.0
BUILT_IN = ("main", "memory", "system", "temp")  # names that no attached database can have

_SETTINGS: dict[str, Any] = {
    # Otherwise a table name in a user's query can resolve to one of our Python variables.
    "python_enable_replacements": False,
    "autoinstall_known_extensions": False,
    "threads": threads(),
}
_PAGES = "eigenindex_page_megabytes"
_PORTABLE = {"storage_compatibility_version": "v1.0.0"}
# Empty databases for `reading` to use again, since each takes 15 ms to start.
_IDLE: list[Connection] = []


def connect(
    path: Path,
    *,
    read_only: bool,
    wait: float = DEFAULT_WAIT,
    notify: Notify | None = None,
    **settings: Any,
) -> Connection:
    """Open a database file, waiting up to `wait` seconds for another process to let go of it.

    A file that this creates opens in DuckDB 1.4 and later.
    """
    settings |= _SETTINGS if read_only or path.exists() else _SETTINGS | _PORTABLE
    return _patiently(lambda: _open(str(path), read_only, settings), path, wait, notify)


def in_memory(**settings: Any) -> Connection:
    """A private database with no file."""
    return _open(":memory:", False, _SETTINGS | settings)


def _open(database: str, read_only: bool, settings: dict[str, Any]) -> Connection:
    connection = duckdb.connect(database, read_only, settings)
    # DuckDB turns this on in a notebook or a console, and does not take it among the settings.
    connection.execute("SET enable_progress_bar = false")
    return connection


def scratch_database(scratch: Path) -> Connection:
    """A private database for bulk work, which spills into a scratch folder."""
    spill = scratch / f"spill-{secrets.token_hex(4)}"
    connection = in_memory(temp_directory=str(spill), preserve_insertion_order=False)
    budget(connection)
    return connection


def budget(connection: Connection, columns: int = 0, scanners: int = 0) -> None:
    """Give DuckDB what it needs to sort and join. It would otherwise cache the whole table.

    With `scanners`, give it only what that many threads of our own need to drive a scan each.
    """
    each = 30 + 0.6 * columns if scanners else 150 + 2 * columns
    megabytes = 20 + each * scanners if scanners else 300 + each * threads()
    if not scanners and (found := caps()):  # what does not fit is spilled
        megabytes = min(megabytes, 100 + 2 * columns + found[0].room / 3e6)
    pages = f"{scanners or threads()} * coalesce(getvariable('{_PAGES}'), 0)"
    connection.execute(
        f"SET threads = {1 if scanners else threads()}; "
        # It would load whole row groups, several ahead, and then keep them.
        "SET GLOBAL disable_parquet_prefetching = true; SET enable_external_file_cache = false; "
        f"SET memory_limit = ({megabytes:.0f} + {pages}) || 'MB'"
    )


def allow_for_parquet(connection: Connection, files: Iterable[Path]) -> None:
    """Add to every later budget what a thread needs to decode these files.

    A writer may make one page of each column of a row group, and a page cannot be spilled.
    """
    groups = f"parquet_metadata([{', '.join(map(sql.path, files))}])"
    connection.execute(
        f"SET VARIABLE {_PAGES} = (SELECT 2 * max(row_group_bytes) // 1000000 FROM {groups})"
    )
    budget(connection)


def attach(
    connection: Connection, path: Path, wait: float, notify: Notify | None = None, name: str = ""
) -> str:
    """Make a file the connection's default database, read-only, and give its catalog name.

    Unlike `connect`, this works beside other read-only connections in the same process, and
    always sees the file as it is now. With a `name`, it is attached beside the default one.
    """
    # The name that DuckDB itself would give it, by which a user's SQL may refer to it.
    stem = next(filter(None, path.name.split(".")), "db")
    catalog = name or (f"{stem}_db" if stem.lower() in BUILT_IN else stem)
    statement = f"ATTACH {sql.text(path)} AS {sql.name(catalog)} (READ_ONLY, TYPE duckdb)"
    _patiently(lambda: connection.execute(statement), path, wait, notify)
    if not name:
        connection.execute(f"USE {sql.name(catalog)}.main")
    return catalog


@contextmanager
def reading(path: Path, wait: float, notify: Notify | None = None) -> Iterator[Connection]:
    """A read-only connection. While it is open, no other process can write the file."""
    try:
        host = _IDLE.pop()
    except IndexError:
        host = in_memory()
    with ExitStack() as on_failure:
        on_failure.callback(host.close)
        with closing(host.cursor()) as connection:
            catalog = attach(connection, path, wait, notify)
            yield connection
        host.execute(f"DETACH {sql.name(catalog)}")
        on_failure.pop_all()
    _IDLE.append(host)


def _patiently(
    opening: Callable[[], Connection], path: Path, wait: float, notify: Notify | None
) -> Connection:
    def attempt() -> Connection:
        try:
            # In another thread, because DuckDB would swallow what a signal raises in this one,
            # and a run that waits for a lock is the likeliest to be cancelled.
            with ThreadPoolExecutor(1) as aside:
                return aside.submit(opening).result()
        except duckdb.OutOfMemoryException:
            raise
        except duckdb.Error as error:
            raise _why_not(path, error) from None

    return patiently(attempt, path, wait, notify)


def _why_not(path: Path, error: duckdb.Error) -> BusyError | EigenindexError:
    message = reason(error)
    # As DuckDB words it on POSIX, and on Windows.
    if found := re.search(r"(?:lock is held in|File is already open in) (.*?\(PID \d+\))", message):
        return BusyError(found.group(1))
    if re.search("Could not set lock|Sharing violation|used by another process", message):
        return BusyError()
    if "different configuration" in message or "file handle conflict" in message:
        return BusyError(msg("lock.this_process"))
    if "not a valid DuckDB database" in message:
        return refusal("database.not_duckdb", path=path)
    return EigenindexError(msg("database.cannot_open", path=path, why=message))


def reason(error: Exception) -> str:
    """DuckDB's message without the excerpt of SQL that follows it."""
    return " ".join(str(error).split("\n\nLINE ")[0].split())


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn a full disk or a lack of memory into a message."""
    try:
        yield
    except (duckdb.Error, MemoryError, OSError, RuntimeError) as error:
        why = reason(error)
        # DuckDB turns a signal during a query, Ctrl-C included, into a RuntimeError.
        if isinstance(error, RuntimeError) and why == "Query interrupted":
            raise KeyboardInterrupt from None
        if (
            isinstance(error, duckdb.OutOfMemoryException | MemoryError)
            or getattr(error, "errno", None) == errno.ENOMEM
            or re.search("Cannot allocate memory|bad_alloc|start new thread", str(error))
        ):
            if found := caps():
                why = msg("database.out_of_memory", why=why, cap=str(found[0]))
                raise EigenindexError(why) from None
            raise EigenindexError(msg("database.cannot_spill", why=why)) from None
        if not isinstance(error, duckdb.OperationalError | duckdb.FatalException | OSError):
            raise
        raise EigenindexError(msg("database.file_failed", why=why)) from None


@contextmanager
def transaction(connection: Connection) -> Iterator[None]:
    """Commit everything or nothing."""
    connection.execute("BEGIN")
    try:
        yield
    except BaseException:
        connection.execute("ROLLBACK")
        raise
    connection.execute("COMMIT")


def one(connection: Connection, query: str, *params: object) -> Any:
    """The first value of a query's first row, or None."""
    rows = connection.sql(query, params=list(params) or None).fetchall()
    return rows[0][0] if rows else None
