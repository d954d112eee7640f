"""Waiting for, replacing, deleting and flushing files, under the rules of POSIX and Windows.

Results are published by writing a draft, forcing it to disk and swapping it into place. Windows and
some network mounts each refuse a part of that, and this module is where those differences end.
"""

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
# Shows the user a line while a run goes on, such as whom it is waiting for.
Notify = Callable[[str], None]

# Short, so as to get in between the connections of readers that poll.
_SECONDS_BETWEEN_ATTEMPTS = 0.01
# Windows's codes for "access denied" and "sharing violation".
_IN_USE = (5, 32)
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


def retry_while_busy(attempt: Callable[[], T], path: Path, wait: float, notify: Notify | None) -> T:
    """Repeat an attempt on a file for as long as it raises `BusyError`, and give its result.

    `notify` is told once who holds the file.

    Raises:
        LockedError: If the file is still in use after `wait` seconds.
    """
    deadline = time.monotonic() + wait
    # Searching all processes is slow, so it is done at most once.
    find_holder = cache(partial(_find_holder, path))
    has_notified = False
    while True:
        try:
            return attempt()
        except BusyError as busy:
            if time.monotonic() >= deadline:
                holder = busy.holder or find_holder()
                message = msg("lock.timed_out", path=path, holder=holder, wait=wait)
                raise LockedError(message) from None
            if notify and not has_notified:
                holder = busy.holder or find_holder()
                notify(msg("lock.waiting", path=path, holder=holder, wait=wait))
                has_notified = True
            time.sleep(_SECONDS_BETWEEN_ATTEMPTS)


def _find_holder(path: Path) -> str:
    """Name a process that has a file open, if we are allowed to see one."""
    import psutil

    # Listing a process's files is slow on Windows, and the system's own are the oldest.
    processes = psutil.process_iter(["create_time"], ad_value=0)
    for process in sorted(processes, key=lambda process: -process.info["create_time"]):
        with suppress(psutil.Error, OSError, IndexError):
            if any(Path(file.path) == path for file in process.open_files()):
                return f"{process.cmdline()[0]} (PID {process.pid})"
    return msg("lock.another_process")


def swap(draft: Path, path: Path, wait: float, notify: Notify | None) -> None:
    """Put a file or a folder in the place of `path`, in one step.

    Windows replaces no file that is read-only or open. There this lifts the protection for the
    moment of the swap, and waits up to `wait` seconds for readers.
    """

    def attempt() -> None:
        is_protected = os.name == "nt" and path.exists() and not _is_writable(path)
        if is_protected:
            path.chmod(stat.S_IWRITE)
        try:
            draft.replace(path)
        except OSError as error:
            if is_protected:
                # Otherwise a writer could get in during the wait, and lose its changes.
                path.chmod(stat.S_IREAD)
            if getattr(error, "winerror", None) in _IN_USE:
                raise BusyError from None
            raise

    retry_while_busy(attempt, path, wait, notify)


def _is_writable(path: Path) -> bool:
    return bool(path.stat().st_mode & stat.S_IWRITE)


def remove_folder(folder: Path) -> None:
    """Delete as much of a folder as can be deleted, and raise nothing.

    Windows keeps a file that is open, and one that is read-only until it is made writable.
    """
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
    """Force a file or a folder to disk, so that it survives a loss of power.

    A file must still be writable, as Windows demands. A folder is skipped if it cannot be synced.
    """
    if not path.is_dir():
        _fsync(path)
    elif os.name != "nt":
        with where_offered():
            _fsync(path)


def _fsync(path: Path) -> None:
    mode = os.O_RDONLY
    if os.name == "nt":
        mode = os.O_RDWR
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def identity(file: Path) -> object:
    """Give a value that is the same for all the hard links to one file."""
    status = file.stat()
    if status.st_nlink > 1:
        return (status.st_dev, status.st_ino)
    # A file system without links may not number its files.
    return file
