"""Waiting for, replacing, deleting and flushing files, under the rules of POSIX and Windows."""

import errno
import os
import shutil
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

from eigenindex.errors import LockedError
from eigenindex.messages import msg

T = TypeVar("T")
Notify = Callable[[str], None]

_IN_USE = (5, 32)  # Windows's "access denied" and "sharing violation"
# How file systems say that they do not offer an operation. Samba and FAT answer chmod with EPERM.
_NOT_OFFERED = {
    errno.EINVAL,
    errno.ENOSYS,
    errno.ENOTSUP,
    errno.EOPNOTSUPP,
    errno.EPERM,
    errno.EACCES,
}


class BusyError(Exception):
    """An attempt met a file in use. `holder` is empty where the system does not say by whom."""

    def __init__(self, holder: str = "") -> None:
        self.holder = holder


def patiently(attempt: Callable[[], T], path: Path, wait: float, notify: Notify | None) -> T:
    """Repeat an attempt for up to `wait` seconds while it raises `BusyError`."""
    deadline = time.monotonic() + wait
    look_up = cache(partial(_holder, path))
    while True:
        try:
            return attempt()
        except BusyError as busy:
            if time.monotonic() >= deadline:
                raise LockedError(
                    msg("lock.timed_out", path=path, holder=busy.holder or look_up(), wait=wait)
                ) from None
            if notify:
                notify(msg("lock.waiting", path=path, holder=busy.holder or look_up(), wait=wait))
                notify = None
            # Short, so as to get in between the connections of readers that poll.
            time.sleep(0.01)


def _holder(path: Path) -> str:
    import psutil

    # Listing a process's files is slow on Windows, and the system's own are the oldest.
    processes = psutil.process_iter(["create_time"], ad_value=0)
    for process in sorted(processes, key=lambda one: -one.info["create_time"]):
        with suppress(psutil.Error, OSError, IndexError):
            if any(Path(file.path) == path for file in process.open_files()):
                return f"{process.cmdline()[0]} (PID {process.pid})"
    return msg("lock.another_process")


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


@contextmanager
def where_offered() -> Iterator[None]:
    """Skip an operation that the file system does not offer, as some network mounts do not."""
    try:
        yield
    except OSError as error:
        if error.errno not in _NOT_OFFERED:
            raise


def sync(path: Path) -> None:
    """Force a file, which must still be writable, or a folder to disk."""
    if not path.is_dir():
        _fsync(path)
    elif os.name != "nt":
        with where_offered():
            _fsync(path)


def _fsync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def identity(file: Path) -> object:
    """A value that is the same for all the names of one file."""
    found = file.stat()
    # A file system without links may not number its files.
    return (found.st_dev, found.st_ino) if found.st_nlink > 1 else file
