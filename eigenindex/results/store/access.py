"""Who may read what we write.

These are POSIX modes. On Windows a file takes its folder's rules, and on a mount that offers no
`chmod` it takes the mount's.
"""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from eigenindex.database.disk import where_offered


def set_mode(target: Path, mode: int) -> bool:
    """Set the permissions, where the file system can. Says whether no further account can read."""
    with where_offered():
        target.chmod(mode)
    return os.name == "nt" or not target.stat().st_mode & ~mode & 0o044


def narrow(target: Path, origins: Iterable[Path]) -> bool:
    """Take a new file's permissions from all who cannot read every file that it comes from.

    Says whether that worked.
    """
    guarded = [found for found in map(Path.stat, origins) if ~found.st_mode & 0o044]
    if not guarded:
        return True
    _give(target, guarded[0].st_uid, guarded[0].st_gid)
    now = target.stat()
    mode = stat.S_IMODE(now.st_mode)
    for origin in guarded:
        mode &= _allowed(origin, now.st_gid)
    return set_mode(target, mode)


def copy_access(origin: Path, target: Path, read_only: bool = False) -> None:
    """Let whoever can read a file read another file or a folder, and nobody else."""
    found = origin.stat()
    _give(target, found.st_uid, found.st_gid)
    now = target.stat()
    mode = _allowed(found, now.st_gid)
    if stat.S_ISDIR(now.st_mode):
        readers = mode & 0o444  # they may enter, and keep any right to write that they have
        mode |= readers >> 2 | now.st_mode & (readers >> 1 | stat.S_ISGID)
    elif read_only:
        mode &= ~0o222
    set_mode(target, mode)


def make_read_only(file: Path) -> None:
    """Take away every right to write."""
    set_mode(file, stat.S_IMODE(file.stat().st_mode) & ~0o222)


def make_private(folder: Path) -> None:
    """Create a folder for its owner alone."""
    # Given 0o700, `mkdir` on Windows sets rules that would stay with files moved out of it.
    folder.mkdir()
    set_mode(folder, folder.stat().st_mode & ~0o077)


@contextmanager
def private_log(database: Path) -> Iterator[None]:
    """Keep the write-ahead log as private as its database, which the caller has open to write."""
    log = database.with_name(f"{database.name}.wal")
    log.touch(0o600)
    with suppress(PermissionError):  # another account's
        copy_access(database, log)
    try:
        yield
    finally:
        with suppress(OSError):
            if not log.stat().st_size:
                log.unlink()


def _allowed(origin: os.stat_result, group: int) -> int:
    """The mode for a file of this group that gives nobody more than `origin` does."""
    mode = origin.st_mode & 0o066
    if group != origin.st_gid:  # either group's members are among the other file's "others"
        mode = (mode & mode >> 3) * 0o011
    return mode | 0o600


def _give(target: Path, owner: int, group: int) -> None:
    if hasattr(os, "chown"):
        with where_offered():
            os.chown(target, -1, group)
            os.chown(target, owner, -1)
