"""The record of every attempt to publish. Keeping it never fails a run, and hardly delays one.

An attempt goes into a private journal beside the database, and from there into the database as
soon as that can be written.
"""

import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import Literal

import duckdb

from eigenindex.database import sql
from eigenindex.database.connections import Connection
from eigenindex.errors import EigenindexError
from eigenindex.messages import msg
from eigenindex.results.store.locks import hidden_path
from eigenindex.results.store.registry import has_table, index_key, slug
from eigenindex.schemas.definition import Definition

# An hourly schedule fills this in a little over a year.
MOST_KEPT = 10_000
# Seconds to wait for the database, after which the attempt goes into the journal.
_WAIT = 0.2
# What is recorded in place of an error under `keep_inputs: false`, since errors quote values.
REFUSED = msg("history.refused")

_TABLE = """CREATE TABLE IF NOT EXISTS _eigenindex.attempts (index_name VARCHAR, status VARCHAR,
run_id BIGINT, reasons VARCHAR, seen VARCHAR, finished_at TIMESTAMPTZ)"""


@dataclass(frozen=True)
class Attempt:
    """How an attempt ended.

    Attributes:
        status: `checked` is a hold that `check` showed. It stays in the journal, where a later
            `--accept` finds it, and never reaches the view.
        run_id: The run that it published, or found to be up to date.
        reasons: Why it was held or failed, or what it was published past.
        seen: As JSON, the size of each fault that a hold showed.
        microseconds: When it ended, since 1970.
    """

    status: Literal["published", "unchanged", "held", "failed", "checked"]
    run_id: int | None = None
    reasons: str | None = None
    seen: str = "{}"
    microseconds: int = field(default_factory=lambda: time.time_ns() // 1000)


def record(definition: Definition, attempt: Attempt) -> None:
    """Record an attempt that published nothing, in the database or else in the journal."""
    # It is imported here, so that listing the runs does not load the libraries of the sources.
    from eigenindex.results.store.editing import editing

    if attempt.status != "checked":
        with suppress(EigenindexError, OSError, duckdb.Error):
            with editing(definition, _WAIT, notify=lambda message: None) as edit:
                add_attempt(edit.connection, definition, attempt)
            clear_journal(definition)
            return
    with suppress(OSError):
        handle = os.open(_journal(definition), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        with os.fdopen(handle, "w", encoding="ascii") as journal:
            # The line break comes first, in case the last line was cut short.
            journal.write("\n" + json.dumps(astuple(attempt)))


def add_attempt(connection: Connection, definition: Definition, attempt: Attempt) -> None:
    """Write an attempt, and those that wait in the journal, inside an edit."""
    from eigenindex.results.views.catalog import write_attempts

    index = index_key(definition.name)
    of_index = f"_eigenindex.attempts WHERE index_name = {sql.text(index)}"
    attempts = [*_in_journal(definition), attempt]
    to_store = [attempt for attempt in attempts if attempt.status != "checked"]
    rows = [astuple(attempt) for attempt in to_store[-MOST_KEPT:]]
    # A list for each field of `Attempt`, in its order. They are $2 to $6 of the statement.
    columns = [list(column) for column in zip(*rows, strict=True)]
    connection.execute(_TABLE)
    # A run that was killed before it cleared the journal has written some of them already.
    connection.execute(
        "INSERT INTO _eigenindex.attempts SELECT * FROM (SELECT $1, unnest($2), unnest($3), "
        "unnest($4), unnest($5), make_timestamptz(unnest($6)) AS finished) "
        f"WHERE finished NOT IN (SELECT finished_at FROM {of_index})",
        [index, *columns],
    )
    oldest = f"SELECT rowid FROM {of_index} ORDER BY finished_at DESC OFFSET {MOST_KEPT}"
    connection.execute(f"DELETE FROM {of_index} AND rowid IN ({oldest})")
    query = f"SELECT finished_at, status, run_id, reasons FROM {of_index} ORDER BY finished_at"
    write_attempts(connection, definition.name, query)


def forget_errors(connection: Connection, index: str) -> None:
    """Replace the reasons of an index's failed attempts, which may quote values."""
    if has_table(connection, "attempts"):
        failed = "index_name = ? AND status = 'failed'"
        connection.execute(
            f"UPDATE _eigenindex.attempts SET reasons = ? WHERE {failed}", [REFUSED, index]
        )


def clear_journal(definition: Definition) -> None:
    """Delete the journal, once an edit with `add_attempt` is committed."""
    with suppress(OSError):
        _journal(definition).unlink()


def last_attempt(connection: Connection | None, definition: Definition) -> Attempt | None:
    """The latest attempt that did not fail. `--accept` covers what that one showed."""
    attempts = []
    if connection and has_table(connection, "attempts"):
        rows = connection.sql(
            "SELECT status, run_id, reasons, seen, epoch_us(finished_at) FROM _eigenindex.attempts "
            "WHERE index_name = ? AND status <> 'failed' ORDER BY finished_at DESC LIMIT 1",
            params=[index_key(definition.name)],
        )
        attempts = [Attempt(*row) for row in rows.fetchall()]
    attempts += [attempt for attempt in _in_journal(definition) if attempt.status != "failed"]
    return max(attempts, key=lambda attempt: attempt.microseconds, default=None)


def _journal(definition: Definition) -> Path:
    return hidden_path(definition.results, f"{slug(index_key(definition.name))}.attempts")


def _in_journal(definition: Definition) -> Iterator[Attempt]:
    with suppress(OSError):
        for line in _journal(definition).read_bytes().splitlines():
            # A full disk may have cut a line short.
            with suppress(ValueError):
                yield Attempt(*json.loads(line))
