"""Opening DuckDB databases, and waiting for the ones that are locked."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from eigenindex.errors import EigenindexError, InputError, LockedError

Connection = duckdb.DuckDBPyConnection
Notify = Callable[[str], None]

DEFAULT_WAIT = 60.0

_SETTINGS: dict[str, Any] = {
    # Otherwise a table name in a user's query can resolve to one of our Python variables.
    "python_enable_replacements": False,
    "autoinstall_known_extensions": False,
}


def connect(
    path: Path,
    *,
    read_only: bool,
    wait: float = DEFAULT_WAIT,
    notify: Notify | None = None,
) -> Connection:
    """Open a database file, waiting up to `wait` seconds for another process to let go of it.

    A file that this creates opens in DuckDB 1.4 and later.
    """
    settings = _SETTINGS if read_only or path.exists() else _SETTINGS | _PORTABLE
    deadline = time.monotonic() + wait
    while True:
        try:
            return duckdb.connect(str(path), read_only=read_only, config=settings)
        except duckdb.Error as error:
            holder = _lock_holder(error)
            if holder is None:
                raise _cannot_open(path, error) from None
            if time.monotonic() >= deadline:
                raise LockedError(
                    f"'{path}' is locked by {holder}, and stayed locked for {wait:g} s. "
                    "Close that connection and run again."
                ) from None
            if notify:
                notify(f"Waiting up to {wait:g} s for '{path}', which is locked by {holder}.")
                notify = None
            time.sleep(0.05)


_PORTABLE = {"storage_compatibility_version": "v1.0.0"}


def in_memory() -> Connection:
    """A private database with no file."""
    return duckdb.connect(":memory:", config=_SETTINGS)


def _lock_holder(error: duckdb.Error) -> str | None:
    message = str(error)
    if found := re.search(r"lock is held in (.*?\(PID \d+\))", message):
        return found.group(1)
    if "Could not set lock" in message:
        return "another process"
    if "different configuration" in message or "file handle conflict" in message:
        return "another connection in this same process"
    return None


def _cannot_open(path: Path, error: duckdb.Error) -> EigenindexError:
    if "not a valid DuckDB database" in str(error):
        return InputError(
            f"'{path}' is not a DuckDB database. "
            "Load a CSV file or a workbook into one with `eigenindex import`."
        )
    return EigenindexError(f"Cannot open '{path}': {reason(error)}")


def reason(error: duckdb.Error) -> str:
    """DuckDB's message without the excerpt of SQL that follows it."""
    return " ".join(str(error).split("\n\nLINE ")[0].split())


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
