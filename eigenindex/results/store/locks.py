"""Locks that make eigenindex's own processes queue. They end with their process."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from eigenindex.database.disk import Notify, remove_folder
from eigenindex.errors import LockedError
from eigenindex.messages import msg
from eigenindex.results.store.access import make_private
from eigenindex.results.store.registry import index_key, slug


def hidden_path(results: Path, suffix: str) -> Path:
    """A hidden name beside a results database."""
    return results.with_name(f".{results.name}.{suffix}")


@contextmanager
def hold_lock(results: Path, purpose: str, wait: float, notify: Notify) -> Iterator[None]:
    """Hold the lock for one purpose on a results database, such as writing or running an index.

    If another process has it, `notify` is told so. Raises `LockedError` after `wait` seconds.
    """
    # It is imported here, since commands that only read need no lock.
    from filelock import FileLock, Timeout

    lock = FileLock(hidden_path(results, f"{purpose}.lock"))
    pid_file = hidden_path(results, f"{purpose}.pid")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        notify(msg("lock.waiting", path=results, holder=_holder(pid_file), wait=wait))
        try:
            lock.acquire(timeout=wait)
        except Timeout:
            text = msg("lock.run_timed_out", path=results, holder=_holder(pid_file), wait=wait)
            raise LockedError(text) from None
    try:
        pid_file.write_text(str(os.getpid()))
        yield
    finally:
        pid_file.unlink(missing_ok=True)
        # Deleting the file is safe: filelock has a waiter start over if it finds that gone.
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()


@contextmanager
def exclusive_scratch(results: Path, name: str, wait: float, notify: Notify) -> Iterator[Path]:
    """The right to change one index, and a scratch folder on the same disk as its results.

    The folder's name is fixed, so the next holder clears what a killed run left.
    """
    purpose = slug(index_key(name))
    results.parent.mkdir(parents=True, exist_ok=True)
    with (
        hold_lock(results, purpose, wait, notify),
        work_folder(hidden_path(results, f"{purpose}.work")) as scratch,
    ):
        yield scratch


@contextmanager
def work_folder(folder: Path) -> Iterator[Path]:
    """An empty private folder under a name that a lock reserves."""
    remove_folder(folder)
    make_private(folder)
    try:
        yield folder
    finally:
        remove_folder(folder)


@contextmanager
def private_scratch(inside: Path | None = None) -> Iterator[Path]:
    """A scratch folder for work that changes no results."""
    # On Windows, a file that a traceback keeps open must not replace the error with its own.
    with tempfile.TemporaryDirectory(
        prefix=".eigenindex-", dir=inside, ignore_cleanup_errors=True
    ) as folder:
        yield Path(folder)


def _holder(pid_file: Path) -> str:
    """Words for the process that has a lock."""
    try:
        return msg("lock.run_with_pid", pid=pid_file.read_text())
    except OSError:
        return msg("lock.another_run")
