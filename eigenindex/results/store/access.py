"""Who may read what we write. Results hold a copy of the inputs, so they must be no more open.

These are POSIX modes. On Windows a file takes its folder's rules, and on a mount that offers no
`chmod` it takes the mount's.
"""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from eigenindex.database.disk import where_offered

# A mode has three bits each for the owner, the group and all others: read, write and enter.
_OWNER_READS_AND_WRITES = 0o600
_ANYONE_READS = 0o444
_ANYONE_WRITES = 0o222
_NON_OWNERS_READ = 0o044
_NON_OWNERS_READ_OR_WRITE = 0o066
_NON_OWNERS_DO_ANYTHING = 0o077


def set_mode(target: Path, mode: int) -> bool:
    """Set the permissions, where the file system can. Says whether no further account can read."""
    with where_offered():
        target.chmod(mode)
    unwanted_rights = target.stat().st_mode & ~mode
    return os.name == "nt" or not unwanted_rights & _NON_OWNERS_READ


def restrict_to_source_readers(target: Path, origins: Iterable[Path]) -> bool:
    """Take a new file's permissions from all who cannot read every file that it comes from.

    Says whether that worked.
    """
    guarded = [status for status in map(Path.stat, origins) if ~status.st_mode & _NON_OWNERS_READ]
    if not guarded:
        return True
    _take_owners(target, guarded[0])
    status = target.stat()
    mode = stat.S_IMODE(status.st_mode)
    for origin in guarded:
        mode &= _widest_mode(origin, status.st_gid)
    return set_mode(target, mode)


def copy_access(origin: Path, target: Path, *, read_only: bool = False) -> None:
    """Let whoever can read a file read another file or a folder, and nobody else."""
    origin_status = origin.stat()
    _take_owners(target, origin_status)
    status = target.stat()
    mode = _widest_mode(origin_status, status.st_gid)
    if stat.S_ISDIR(status.st_mode):
        # Those who may read may also enter, and keep any right to write that they have.
        may_read = mode & _ANYONE_READS
        may_enter = may_read >> 2
        may_write = status.st_mode & (may_read >> 1)
        mode |= may_enter | may_write | (status.st_mode & stat.S_ISGID)
    elif read_only:
        mode &= ~_ANYONE_WRITES
    set_mode(target, mode)


def make_read_only(file: Path) -> None:
    """Take away every right to write."""
    set_mode(file, stat.S_IMODE(file.stat().st_mode) & ~_ANYONE_WRITES)


def make_private(folder: Path) -> None:
    """Create a folder for its owner alone."""
    # Given 0o700, `mkdir` on Windows sets rules that would stay with files moved out of it.
    folder.mkdir()
    set_mode(folder, folder.stat().st_mode & ~_NON_OWNERS_DO_ANYTHING)


@contextmanager
def private_log(database: Path) -> Iterator[None]:
    """Keep the write-ahead log as private as its database, which the caller has open to write.

    DuckDB would create the log for all to read, but keeps the mode of one that is there.
    """
    log = database.with_name(f"{database.name}.wal")
    log.touch(_OWNER_READS_AND_WRITES)
    # The log may be another account's.
    with suppress(PermissionError):
        copy_access(database, log)
    try:
        yield
    finally:
        with suppress(OSError):
            if not log.stat().st_size:
                log.unlink()


def _widest_mode(origin: os.stat_result, group: int) -> int:
    """The mode for a file of this group that gives nobody more than `origin` does."""
    rights = origin.st_mode & _NON_OWNERS_READ_OR_WRITE
    if group != origin.st_gid:
        # The members of either group are among the other file's "others". So both get only the
        # rights that the origin gives to its group and to all others.
        of_both = rights & (rights >> 3)
        rights = (of_both << 3) | of_both
    return rights | _OWNER_READS_AND_WRITES


def _take_owners(target: Path, origin: os.stat_result) -> None:
    """Give a file another's group, and then its owner, as far as this account may."""
    if hasattr(os, "chown"):
        with where_offered():
            os.chown(target, -1, origin.st_gid)
            os.chown(target, origin.st_uid, -1)
