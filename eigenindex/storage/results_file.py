"""Changing a results database all at once or not at all.

A file that eigenindex created is copied, changed and swapped in, so readers never block it.
Any other database is the user's: it is changed in place, in one transaction.
"""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import duckdb

from eigenindex.errors import EigenindexError
from eigenindex.schemas.definition import Definition
from eigenindex.storage import sql
from eigenindex.storage.connections import (
    Connection,
    Notify,
    attach,
    budget,
    connect,
    in_memory,
    one,
    reason,
    transaction,
)
from eigenindex.storage.locks import hidden, queue
from eigenindex.storage.parquet import parquet_files
from eigenindex.storage.registry import create_registry, read_format, side_folders

_PENDING = ".pending"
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

    def set_aside(self, folder: str) -> Path:
        """Mark a side folder: it is deleted unless a run names it once this edit is over."""
        target = self.path.parent / folder
        target.parent.mkdir(exist_ok=True)
        target.with_name(target.name + _PENDING).touch()
        return target


def side_root(path: Path) -> str:
    """The name of the folder that holds the runs stored beside a database."""
    return f"{path.name}.runs"


@contextmanager
def reading(path: Path, wait: float, notify: Notify | None = None) -> Iterator[Connection]:
    """A read-only connection. While it is open, no other process can write the file."""
    with closing(in_memory()) as connection:
        attach(connection, path, wait, notify)
        yield connection


@contextmanager
def editing(definition: Definition, wait: float, notify: Notify) -> Iterator[Edit]:
    """Edit a results database, creating it if need be.

    Results hold a copy of the inputs, so a new file is no more readable than the source.
    """
    path = source = definition.results
    if not path.exists():
        where = definition.source
        source = parquet_files(where.parquet)[0] if where.parquet else Path(str(where.database))
    with queue(path, "write", wait, notify):
        try:
            with ExitStack() as stack:
                own_file = True
                if path.exists():
                    own_file = bool(
                        read_format(stack.enter_context(reading(path, wait, notify)), path)
                    )
                if not own_file:
                    stack.close()
                edit = stack.enter_context(
                    _replacing(path, source) if own_file else _in_place(path, wait, notify)
                )
                budget(edit.connection)
                with transaction(edit.connection):
                    if read_format(edit.connection, path) is None:
                        create_registry(edit.connection, own_file)
                    yield edit
        finally:
            with suppress(EigenindexError, OSError):
                _sweep(path)


def tidy(path: Path) -> None:
    """Clear what a run left that was killed just after it had published."""
    if hidden(path, "write.lock").exists():
        with suppress(EigenindexError, OSError), queue(path, "write", 0, lambda _: None):
            _sweep(path)


@contextmanager
def _in_place(path: Path, wait: float, notify: Notify) -> Iterator[Edit]:
    with closing(connect(path, read_only=False, wait=wait, notify=notify)) as connection:
        # A checkpoint inside COMMIT could fail after the commit itself had become durable.
        connection.execute("SET checkpoint_threshold = '1TB'")
        yield Edit(connection, path, path, own_file=False)
        try:
            connection.execute("CHECKPOINT")
        except duckdb.Error as error:
            notify(
                f"The results are committed, but still in '{path}.wal'. Keep that file; DuckDB "
                f"folds it in when it next can. It could not now: {reason(error)}"
            )


@contextmanager
def _replacing(path: Path, source: Path) -> Iterator[Edit]:
    """The caller holds a read-only connection, which keeps writers out until the swap."""
    if (log := path.with_name(f"{path.name}.wal")).exists():
        raise EigenindexError(
            f"'{log}' was left by a program that opened the results for writing, and would be "
            f"replayed onto the new results. Open and close '{path.name}' once for writing to "
            "keep that program's changes, or delete the .wal file to drop them."
        )
    draft, compacted = hidden(path, "new"), hidden(path, "compact")
    leftovers = [f for file in (draft, compacted) for f in (file, Path(f"{file}.wal"))]
    with ExitStack() as stack:
        for file in leftovers:
            file.unlink(missing_ok=True)
            stack.callback(file.unlink, missing_ok=True)
        if path.exists():
            # Closing any handle on the file drops this process's lock, so this one stays open.
            original = stack.enter_context(path.open("rb"))
            with draft.open("wb") as copy:
                _copy_access(path, draft)
                shutil.copyfileobj(original, copy)
        with closing(connect(draft, read_only=False, block_size=_BLOCK_SIZE)) as connection:
            if not path.exists():
                _copy_access(source, draft, at_most=True)
            edit = Edit(connection, path, draft, own_file=True)
            yield edit
            connection.execute("CHECKPOINT")
            if edit.compact:
                _compact(connection, compacted)
                _copy_access(draft, compacted)
                draft = compacted
        sync(draft)
        _make_read_only(draft)
        draft.replace(path)
        with suppress(OSError):  # the swap has happened, so the run must not be called failed
            sync(path.parent)


def _copy_access(source: Path, target: Path, at_most: bool = False) -> None:
    """Let whoever can read one file read another, and nobody else. `at_most` only narrows."""
    access = source.stat()
    mode = access.st_mode & (target.stat().st_mode if at_most else 0o777) & 0o666 | 0o600
    if hasattr(os, "chown"):
        with suppress(PermissionError):
            os.chown(target, -1, access.st_gid)
            os.chown(target, access.st_uid, -1)
    if target.stat().st_gid != access.st_gid and not mode & stat.S_IROTH:
        mode &= ~stat.S_IRWXG
    target.chmod(mode)


def _make_read_only(file: Path) -> None:
    file.chmod(stat.S_IMODE(file.stat().st_mode) & ~0o222)


def _compact(connection: Connection, target: Path) -> None:
    catalog = sql.name(one(connection, "SELECT current_database()"))
    connection.execute(
        f"ATTACH {sql.text(target)} AS eigenindex_compact "
        f"(STORAGE_VERSION 'v1.0.0', BLOCK_SIZE {_BLOCK_SIZE})"
    )
    connection.execute(f"COPY FROM DATABASE {catalog} TO eigenindex_compact")
    connection.execute("CHECKPOINT eigenindex_compact")


def keep_beside(edit: Edit, source: Path, folder: str) -> None:
    """Move a run's files beside the database, durably, and no more readable than it is."""
    for file in source.iterdir():
        sync(file)
        _copy_access(edit.file, file)
        _make_read_only(file)
    target = edit.set_aside(folder)
    source.rename(target)
    sync(target)
    sync(target.parent)


def sync(path: Path) -> None:
    """Force a file or a folder to disk."""
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _sweep(path: Path) -> None:
    """Delete the marked side folders that no run names: pruned ones, and those of failed runs."""
    markers = list((path.parent / side_root(path)).glob(f"*{_PENDING}"))
    named: set[str] = set()
    if markers and path.exists():
        with reading(path, 0) as connection:
            if read_format(connection, path) is not None:
                named = side_folders(connection)
    for marker in markers:
        folder = marker.with_suffix("")
        if folder.relative_to(path.parent).as_posix() not in named:
            shutil.rmtree(folder, ignore_errors=True)
        marker.unlink()
