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
    budget,
    connect,
    one,
    reading,
    reason,
    transaction,
)
from eigenindex.database.disk import swap, sync
from eigenindex.errors import EigenindexError
from eigenindex.messages import msg
from eigenindex.results.store import side_files
from eigenindex.results.store.access import (
    copy_access,
    make_read_only,
    narrow,
    private_log,
    set_mode,
)
from eigenindex.results.store.locks import hidden, queue, work_folder
from eigenindex.results.store.registry import FORMAT_VERSION, create_registry, read_format
from eigenindex.schemas.definition import Definition
from eigenindex.sources.connectors import connector

# Each of some thirty small tables takes a block. At the default size that is 8 MB of padding.
_BLOCK_SIZE = 16_384


@dataclass
class Edit:
    """An open transaction on a results database."""

    connection: Connection
    path: Path
    file: Path  # what is being written: `path`, or the copy that will replace it
    own_file: bool
    compact: bool = False  # set to have freed space given back


@contextmanager
def editing(definition: Definition, wait: float, notify: Notify) -> Iterator[Edit]:
    """Edit a results database, creating it if need be."""
    path = definition.results
    with queue(path, "write", wait, notify):
        try:
            with ExitStack() as stack:
                held = stack.enter_context(ExitStack())
                own_file = not path.exists() or bool(
                    read_format(held.enter_context(reading(path, wait, notify)), path)
                )
                if own_file:
                    edit = stack.enter_context(_replacing(definition, held, wait, notify))
                else:
                    held.close()
                    edit = stack.enter_context(_in_place(path, wait, notify))
                budget(edit.connection)
                with transaction(edit.connection):
                    if read_format(edit.connection, path) is None:
                        create_registry(edit.connection, own_file)
                    edit.connection.execute(
                        f"UPDATE _eigenindex.format SET version = {FORMAT_VERSION}"
                    )
                    yield edit
        finally:
            with suppress(EigenindexError, OSError):
                side_files.sweep(path)


def free_space(path: Path, wait: float, notify: Notify) -> None:
    """Delete the side files of every dropped run now, whoever may be reading them."""
    with queue(path, "write", wait, notify):
        side_files.sweep(path, wait, at_once=True)


@contextmanager
def _in_place(path: Path, wait: float, notify: Notify) -> Iterator[Edit]:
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
            notify(msg("results.left_in_log", path=path, why=reason(error)))


@contextmanager
def _replacing(
    definition: Definition, held: ExitStack, wait: float, notify: Notify
) -> Iterator[Edit]:
    """`held` has a read-only connection, which keeps writers out until the swap."""
    path = definition.results
    if (log := path.with_name(f"{path.name}.wal")).exists():
        raise EigenindexError(msg("results.foreign_log", log=log, file=path.name))
    # DuckDB creates files, its log among them, for all to read.
    with work_folder(hidden(path, "draft")) as folder:
        draft, compacted = folder / f"{path.name}.new", folder / f"{path.name}.compact"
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
        if os.name == "nt":  # where our own handles would prevent the swap
            held.close()
        swap(draft, path, wait, notify)
        with suppress(OSError):  # the swap has happened, so the run must not be called failed
            sync(path.parent)


def _as_private_as_source(draft: Path, definition: Definition) -> bool:
    """Narrow a new file, since results hold a copy of the inputs. Says whether that worked."""
    source = connector(definition)
    narrowed = narrow(draft, source.files())
    if source.private:
        return set_mode(draft, 0o600)
    return narrowed


def _compact(connection: Connection, target: Path) -> None:
    catalog = sql.name(one(connection, "SELECT current_database()"))
    connection.execute(
        f"ATTACH {sql.text(target)} AS eigenindex_compact "
        f"(STORAGE_VERSION 'v1.0.0', BLOCK_SIZE {_BLOCK_SIZE})"
    )
    connection.execute(f"COPY FROM DATABASE {catalog} TO eigenindex_compact")
    connection.execute("CHECKPOINT eigenindex_compact")
