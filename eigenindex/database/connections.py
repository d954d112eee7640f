"""Opening DuckDB databases, waiting for those that are locked, and limiting their memory.

Every connection of a run comes from here, so they all share the same safe settings. A file that one
process writes cannot be opened by another, and one that it reads cannot be written. Opening a file
therefore waits for a while, and says who is in the way.
"""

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
from eigenindex.database.disk import BusyError, retry_while_busy
from eigenindex.database.disk import Notify as Notify
from eigenindex.errors import EigenindexError, refusal
from eigenindex.memory import caps
from eigenindex.messages import msg
from eigenindex.threads import threads

Connection = duckdb.DuckDBPyConnection

# Seconds to wait for a locked file, where no definition gives a `lock_timeout`.
DEFAULT_WAIT = 60.0
# The names that DuckDB has taken, and that no attached database can have.
BUILT_IN = ("main", "memory", "system", "temp")

_SETTINGS: dict[str, Any] = {
    # Otherwise a table name in a user's query can resolve to one of our Python variables.
    "python_enable_replacements": False,
    "autoinstall_known_extensions": False,
    "threads": threads(),
}
# Without this, a new file could not be opened by DuckDB 1.x.
_NEW_FILE_SETTINGS = {"storage_compatibility_version": "v1.0.0"}
# The SQL variable that holds the megabytes which one thread needs to decode the source's Parquet.
_PAGE_MEGABYTES = "eigenindex_page_megabytes"
_BYTES_PER_MEGABYTE = 1e6
# Empty databases for `reading` to use again, since each takes 15 ms to start.
_idle_databases: list[Connection] = []

# How DuckDB names the holder of a lock, on POSIX and on Windows.
_LOCK_HOLDER = re.compile(
    r"(?:lock is held in|File is already open in) (?P<process>.*?\(PID \d+\))"
)
_LOCKED = re.compile("Could not set lock|Sharing violation|used by another process")
_OPEN_IN_THIS_PROCESS = re.compile("different configuration|file handle conflict")
_NO_MEMORY = re.compile("Cannot allocate memory|bad_alloc|start new thread")


def connect(
    path: Path,
    *,
    read_only: bool,
    wait: float = DEFAULT_WAIT,
    notify: Notify | None = None,
    **settings: Any,
) -> Connection:
    """Open a database file. One that this creates can be read by DuckDB 1.4 and later.

    Args:
        path: The file.
        read_only: Whether to open it for reading only, beside other readers.
        wait: How many seconds to wait for another process to let go of it.
        notify: Is told once who holds the file, if there is a wait.
        **settings: Further settings for DuckDB.

    Raises:
        LockedError: If the file is still in use after `wait` seconds.
    """
    settings |= _SETTINGS
    if not (read_only or path.exists()):
        settings |= _NEW_FILE_SETTINGS
    return _when_unlocked(
        lambda: _open(str(path), settings, read_only=read_only), path, wait, notify
    )


def in_memory(**settings: Any) -> Connection:
    """Start a private database that has no file."""
    return _open(":memory:", _SETTINGS | settings, read_only=False)


def _open(database: str, settings: dict[str, Any], *, read_only: bool) -> Connection:
    connection = duckdb.connect(database, read_only, settings)
    # DuckDB turns this on in a notebook or a console, and does not take it among the settings.
    connection.execute("SET enable_progress_bar = false")
    return connection


def scratch_database(scratch: Path) -> Connection:
    """Start a private database for bulk work, which spills into a scratch folder.

    Its queries give their rows in any order, unless they have an ORDER BY.
    """
    spill_folder = scratch / f"spill-{secrets.token_hex(4)}"
    connection = in_memory(temp_directory=str(spill_folder), preserve_insertion_order=False)
    limit_memory(connection)
    return connection


def limit_memory(connection: Connection, columns: int = 0, scanners: int = 0) -> None:
    """Limit DuckDB's memory to what the coming work needs. It would otherwise cache whole tables.

    Args:
        connection: The database to limit.
        columns: How many columns the work reads.
        scanners: How many threads of our own will each drive a plain scan. With none, DuckDB gets
            its own threads, and the room to sort and join.
    """
    if scanners:
        readers = scanners
        duckdb_threads = 1
        megabytes = _megabytes_to_scan(columns, scanners)
    else:
        readers = threads()
        duckdb_threads = threads()
        megabytes = _megabytes_to_sort(columns)
    # Each reader also needs what `allow_for_parquet` has stored in this variable, if anything.
    for_pages = f"{readers} * coalesce(getvariable('{_PAGE_MEGABYTES}'), 0)"
    connection.execute(
        f"SET threads = {duckdb_threads}; "
        # Otherwise DuckDB would load whole row groups, several ahead, and then keep them.
        "SET GLOBAL disable_parquet_prefetching = true; SET enable_external_file_cache = false; "
        f"SET memory_limit = ({megabytes:.0f} + {for_pages}) || 'MB'"
    )


# The figures in the next two functions are allowances, not exact needs. They are meant to be enough
# for the work, and far too little to cache a large table.


def _megabytes_to_scan(columns: int, scanners: int) -> float:
    """Allow a fixed amount, and for each scanning thread more that grows with the columns."""
    per_scanner = 30 + 0.6 * columns
    return 20 + per_scanner * scanners


def _megabytes_to_sort(columns: int) -> float:
    """Allow enough to sort and join on all of DuckDB's threads, or less under a cap on memory."""
    per_thread = 150 + 2 * columns
    megabytes = 300 + per_thread * threads()
    memory_caps = caps()
    if not memory_caps:
        return megabytes
    # Under a cap, DuckDB gets about a third of what is left, and spills what does not fit.
    tightest_cap = memory_caps[0]
    third_of_room = tightest_cap.room / (3 * _BYTES_PER_MEGABYTE)
    least_megabytes = 100 + 2 * columns
    return min(megabytes, least_megabytes + third_of_room)


def allow_for_parquet(connection: Connection, files: Iterable[Path]) -> None:
    """Add to every later budget what a thread needs to decode these files.

    A writer may make one page of each column of a row group, and a page cannot be spilled. So the
    allowance is twice the largest row group.
    """
    row_groups = f"parquet_metadata([{', '.join(map(sql.path, files))}])"
    megabytes = f"SELECT 2 * max(row_group_bytes) // 1000000 FROM {row_groups}"
    connection.execute(f"SET VARIABLE {_PAGE_MEGABYTES} = ({megabytes})")
    limit_memory(connection)


def attach(
    connection: Connection, path: Path, wait: float, notify: Notify | None = None, name: str = ""
) -> str:
    """Attach a file read-only, and give its catalog name.

    Without a `name` it becomes the connection's default database. Unlike `connect`, this works
    beside other read-only connections in the same process, and always sees the file as it is now.
    """
    catalog = name or _default_catalog(path)
    statement = f"ATTACH {sql.text(path)} AS {sql.name(catalog)} (READ_ONLY, TYPE duckdb)"
    _when_unlocked(lambda: connection.execute(statement), path, wait, notify)
    if not name:
        connection.execute(f"USE {sql.name(catalog)}.main")
    return catalog


def _default_catalog(path: Path) -> str:
    """Give the name that DuckDB itself would give a file, by which a user's SQL may refer to it."""
    stem = next(filter(None, path.name.split(".")), "db")
    if stem.lower() in BUILT_IN:
        return f"{stem}_db"
    return stem


@contextmanager
def reading(path: Path, wait: float, notify: Notify | None = None) -> Iterator[Connection]:
    """Open a file for a short read. While it is open, no other process can write the file."""
    try:
        host = _idle_databases.pop()
    except IndexError:
        host = in_memory()
    with ExitStack() as on_failure:
        # After an error the file may still be attached, so the host is not used again.
        on_failure.callback(host.close)
        with closing(host.cursor()) as connection:
            catalog = attach(connection, path, wait, notify)
            yield connection
        host.execute(f"DETACH {sql.name(catalog)}")
        on_failure.pop_all()
    _idle_databases.append(host)


def _when_unlocked(
    open_file: Callable[[], Connection], path: Path, wait: float, notify: Notify | None
) -> Connection:
    """Try to open a file again and again, until no other process has it locked."""

    def attempt() -> Connection:
        try:
            # In another thread, because DuckDB would swallow what a signal raises in this one,
            # and a run that waits for a lock is the likeliest to be cancelled.
            with ThreadPoolExecutor(1) as other_thread:
                return other_thread.submit(open_file).result()
        except duckdb.OutOfMemoryException:
            raise
        except duckdb.Error as error:
            raise _opening_fault(path, error) from None

    return retry_while_busy(attempt, path, wait, notify)


def _opening_fault(path: Path, error: duckdb.Error) -> BusyError | EigenindexError:
    """Tell a lock, which is worth waiting for, from a fault that will stay."""
    message = error_summary(error)
    holder = _LOCK_HOLDER.search(message)
    if holder:
        return BusyError(holder["process"])
    if _LOCKED.search(message):
        return BusyError()
    if _OPEN_IN_THIS_PROCESS.search(message):
        return BusyError(msg("lock.this_process"))
    if "not a valid DuckDB database" in message:
        return refusal("database.not_duckdb", path=path)
    return EigenindexError(msg("database.cannot_open", path=path, why=message))


def error_summary(error: Exception) -> str:
    """Give DuckDB's message on one line, without the excerpt of SQL that follows it."""
    return " ".join(str(error).split("\n\nLINE ")[0].split())


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn a full disk or a lack of memory into an `EigenindexError` that says so.

    Any other error passes unchanged, since it is a fault of ours and needs its traceback.
    """
    try:
        yield
    except (duckdb.Error, MemoryError, OSError, RuntimeError) as error:
        why = error_summary(error)
        # DuckDB turns a signal during a query, Ctrl-C included, into a RuntimeError.
        if isinstance(error, RuntimeError) and why == "Query interrupted":
            raise KeyboardInterrupt from None
        if _is_lack_of_memory(error):
            raise _out_of_memory(why) from None
        if isinstance(error, duckdb.OperationalError | duckdb.FatalException | OSError):
            raise EigenindexError(msg("database.file_failed", why=why)) from None
        raise


def _is_lack_of_memory(error: Exception) -> bool:
    return (
        isinstance(error, duckdb.OutOfMemoryException | MemoryError)
        or getattr(error, "errno", None) == errno.ENOMEM
        or bool(_NO_MEMORY.search(str(error)))
    )


def _out_of_memory(why: str) -> EigenindexError:
    """Blame the tightest cap on memory or, without one, a lack of room to spill."""
    memory_caps = caps()
    if memory_caps:
        return EigenindexError(msg("database.out_of_memory", why=why, cap=str(memory_caps[0])))
    return EigenindexError(msg("database.cannot_spill", why=why))


@contextmanager
def transaction(connection: Connection) -> Iterator[None]:
    """Commit all the statements of a block, or none of them if it raises."""
    connection.execute("BEGIN")
    try:
        yield
    except BaseException:
        connection.execute("ROLLBACK")
        raise
    connection.execute("COMMIT")


def first_value(connection: Connection, query: str, *params: object) -> Any:
    """Run a query and give the first value of its first row, or None if it has no rows."""
    rows = connection.sql(query, params=list(params) or None).fetchall()
    if not rows:
        return None
    return rows[0][0]
