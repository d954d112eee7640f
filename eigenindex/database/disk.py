"""Replacing, deleting and flushing files, under the rules of both POSIX and Windows."""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from eigenindex.database.waiting import BusyError, Notify, patiently

_IN_USE = (5, 32)  # Windows's "access denied" and "sharing violation"


def swap(draft: Path, path: Path, wait: float, notify: Notify | None) -> None:
    """Put a file or a folder in the place of `path`, at once.

    Windows replaces no file that is read-only or open, so there this waits for readers.
    """

    def attempt() -> None:
        guarded = os.name == "nt" and path.exists() and not path.stat().st_mode & stat.S_IWRITE
        if guarded:
            path.chmod(stat.S_IWRITE)
        try:
            draft.replace(path)
        except OSError as error:
            if guarded:  # or a writer could get in during the wait, and lose its changes
                path.chmod(stat.S_IREAD)
            if getattr(error, "winerror", None) in _IN_USE:
                raise BusyError from None
            raise

    patiently(attempt, path, wait, notify)


def remove_folder(folder: Path) -> None:
    """Delete what can be deleted of a folder. Windows keeps a file that is open."""
    if os.name == "nt":
        for file in folder.rglob("*"):
            with suppress(OSError):
                file.chmod(stat.S_IWRITE)
    shutil.rmtree(folder, ignore_errors=True)


def sync(path: Path) -> None:
    """Force a file, which must still be writable, or a folder to disk."""
    if os.name == "nt" and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
