"""Changing a results database all at once or not at all.

A file that eigenindex created is copied, changed and swapped in, so readers never block it.
Any other database is the user's: it is changed in place, in one transaction.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import duckdb

from eigenindex.database import sql
from eigenindex.database.connections import (
    Connection,
    Notify,
    connect,
    error_summary,
    first_value,
    limit_memory,
    reading,
    transaction,
)
from eigenindex.database.disk import swap, sync
from eigenindex.errors import EigenindexError
from eigenindex.messages import msg
from eigenindex.results.store import side_files
from eigenindex.results.store.access import (
    copy_access,
    make_read_only,
    private_log,
    restrict_to_source_readers,
    set_mode,
)
from eigenindex.results.store.locks import hidden_path, hold_lock, work_folder
from eigenindex.results.store.registry import (
    FORMAT_VERSION,
    create_registry,
    holds_results,
    is_own_file,
)
from eigenindex.schemas.definition import Definition
from eigenindex.sources.connectors import connector

# Each of some thirty small tables takes a block. At the default size that is 8 MB of padding.
_BLOCK_SIZE = 16_384


@dataclass
class Edit:
    """An open transaction on a results database.

    Attributes:
        connection: Has the transaction open.
        path: The database.
        file: What is being written, which is `path` or the copy that will replace it.
        own_file: Whether eigenindex created the database.
        compact: The editor sets this to have our own file rewritten without its free blocks,
            which take up space and still hold what was deleted.
    """

    connection: Connection
    path: Path
    file: Path
    own_file: bool
    compact: bool = False


@contextmanager
def editing(definition: Definition, wait: float, notify: Notify) -> Iterator[Edit]:
    """Edit a results database, creating it if need be. An exception undoes the whole edit.

    Raises `LockedError` if another process keeps it locked for `wait` seconds.
    """
    path = definition.results
    with hold_lock(path, "write", wait, notify):
        try:
            with _opened(definition, wait, notify) as edit:
                connection = edit.connection
                limit_memory(connection)
                with transaction(connection):
                    if not holds_results(connection, path):
                        create_registry(connection, own_file=edit.own_file)
                    connection.execute(f"UPDATE _eigenindex.format SET version = {FORMAT_VERSION}")
                    yield edit
        finally:
            # What cannot be cleared away now will be after the next edit.
            with suppress(EigenindexError, OSError):
                side_files.sweep(path)


def free_space(path: Path, wait: float, notify: Notify) -> None:
    """Delete the side files of every dropped run now, whoever may be reading them."""
    with hold_lock(path, "write", wait, notify):
        side_files.sweep(path, wait, at_once=True)


@contextmanager
def _opened(definition: Definition, wait: float, notify: Notify) -> Iterator[Edit]:
    """Open the database in the way that suits whose it is."""
    path = definition.results
    with ExitStack() as held:
        own_file = True
        if path.exists():
            connection = held.enter_context(reading(path, wait, notify))
            own_file = is_own_file(connection, path)
        if own_file:
            opening = _replacing(definition, held, wait, notify)
        else:
            held.close()
            opening = _in_place(path, wait, notify)
        with opening as edit:
            yield edit


@contextmanager
def _in_place(path: Path, wait: float, notify: Notify) -> Iterator[Edit]:
    """Edit the user's own database, which has to wait for its readers."""
    with (
        closing(connect(path, read_only=False, wait=wait, notify=notify)) as connection,
        private_log(path),
    ):
        # A checkpoint inside COMMIT could fail after the commit itself had become durable.
        connection.execute("SET checkpoint_threshold = '1TB'")
        yield Edit(connection, path, path, own_file=False)
        try:
            connection.execute("CHECKPOINT")
        except duckdb.Error as error:
            notify(msg("results.left_in_log", path=path, why=error_summary(error)))


@contextmanager
def _replacing(
    definition: Definition, held: ExitStack, wait: float, notify: Notify
) -> Iterator[Edit]:
    """Edit a copy of our own database, and swap it in.

    `held` has a read-only connection to the original, which keeps writers out until the swap.
    """
    path = definition.results
    log = path.with_name(f"{path.name}.wal")
    if log.exists():
        # Someone else has written to the file, and their log would be replayed onto our copy.
        raise EigenindexError(msg("results.foreign_log", log=log, file=path.name))
    # The folder is private because DuckDB creates files, its log among them, for all to read.
    with work_folder(hidden_path(path, "draft")) as folder:
        draft = folder / f"{path.name}.new"
        compacted = folder / f"{path.name}.compact"
        if path.exists():
            # Closing any handle on the file drops this process's lock, so this one stays open.
            original = held.enter_context(path.open("rb"))
            with draft.open("wb") as copy:
                shutil.copyfileobj(original, copy)
            copy_access(path, draft)
        with closing(connect(draft, read_only=False, default_block_size=_BLOCK_SIZE)) as connection:
            if not path.exists() and not _as_private_as_source(draft, definition):
                notify(msg("results.no_permissions", path=path))
            edit = Edit(connection, path, draft, own_file=True)
            yield edit
            connection.execute("CHECKPOINT")
            if edit.compact:
                _compact(connection, compacted)
                copy_access(draft, compacted)
                draft = compacted
        sync(draft)
        make_read_only(draft)
        if os.name == "nt":
            # On Windows, our own handles would prevent the swap.
            held.close()
        swap(draft, path, wait, notify)
        # The swap has happened, so the run must not be called failed any more.
        with suppress(OSError):
            sync(path.parent)


def _as_private_as_source(draft: Path, definition: Definition) -> bool:
    """Narrow a new file, since results hold a copy of the inputs. Says whether that worked."""
    source = connector(definition)
    narrowed = restrict_to_source_readers(draft, source.files())
    if source.private:
        return set_mode(draft, 0o600)
    return narrowed


def _compact(connection: Connection, target: Path) -> None:
    """Copy the open database into a new file, which older versions of DuckDB can read too."""
    catalog = sql.name(first_value(connection, "SELECT current_database()"))
    connection.execute(
        f"ATTACH {sql.text(target)} AS eigenindex_compact "
        f"(STORAGE_VERSION 'v1.0.0', BLOCK_SIZE {_BLOCK_SIZE})"
    )
    connection.execute(f"COPY FROM DATABASE {catalog} TO eigenindex_compact")
    connection.execute("CHECKPOINT eigenindex_compact")
