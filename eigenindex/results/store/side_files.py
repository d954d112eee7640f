"""The folders of the runs stored beside a database: who may read them, and when they go.

They lie in ``<database>.runs``. A folder and the database cannot change in one transaction, so a
new folder has a ``.pending`` marker until a run names it, and a dropped run's folder is listed in
the table `retired` until it is deleted. After every edit, `sweep` settles both.
"""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path

from eigenindex.database.connections import Connection, reading
from eigenindex.database.disk import identity, remove_folder, swap, sync
from eigenindex.results.store.access import copy_access
from eigenindex.results.store.registry import has_table, holds_results, side_folders

# How long a reader that connected before a run was dropped can still query that run.
GRACE_SECONDS = 3600

_ACCESS = attrgetter("st_mode", "st_uid", "st_gid")
_ROOT = ".runs"
_PENDING = ".pending"


@dataclass(frozen=True)
class _Folders:
    """A database's side folders, each by its path from the database's own folder."""

    stored: set[str] = field(default_factory=set)
    retired: dict[str, float] = field(default_factory=dict)  # with the seconds since


def side_root(database: Path) -> str:
    """The name of the folder that takes new runs. After a rename, earlier ones are in another."""
    return f"{database.name}{_ROOT}"


def move_in(
    source: Path, target: Path, database: Path, wait: float, stored: Iterable[Path]
) -> None:
    """Store a run's folder durably. `sweep` deletes it again unless a run has come to name it.

    A file that it shares with the `stored` folders of earlier runs is on the disk already.
    """
    durable = {identity(file) for folder in stored for file in folder.glob("*")}
    for file in source.iterdir():
        if identity(file) not in durable:
            sync(file)
        copy_access(database, file, read_only=True)
    copy_access(database, source)
    target.parent.mkdir(exist_ok=True)
    target.with_name(target.name + _PENDING).touch()
    swap(source, target, wait, None)
    # A name is on the disk only once the folder that lists it is.
    for folder in (target, target.parent, target.parent.parent):
        sync(folder)


def retire(connection: Connection, database: Path, folder: str) -> None:
    """Note that a folder's run is dropped. The note is in the database, so it survives a rename."""
    connection.execute(
        "CREATE TABLE IF NOT EXISTS _eigenindex.retired (folder VARCHAR, dropped_at TIMESTAMPTZ)"
    )
    gone = [name for name in _retired(connection) if not (database.parent / name).exists()]
    connection.execute("DELETE FROM _eigenindex.retired WHERE list_contains(?, folder)", [gone])
    connection.execute("INSERT INTO _eigenindex.retired VALUES (?, now())", [folder])


def sweep(database: Path, wait: float = 0, *, at_once: bool = False) -> None:
    """Delete the folders of failed and dropped runs, and give the rest the database's access.

    The caller holds the lock for writing. `at_once` does not wait for readers of dropped runs.
    """
    # Most small indices have no side folders, and are spared a connection.
    if not any(database.parent.glob(f"*{_ROOT}")):
        return
    folders = _folders(database, wait)
    due = {name for name, age in folders.retired.items() if at_once or age >= GRACE_SECONDS}
    kept = folders.stored | (folders.retired.keys() - due)
    _settle_pending(database, kept)
    for name in _not_the_originals(database, due):
        folder = database.parent / name
        remove_folder(folder)
        # The root goes with its last folder.
        with suppress(OSError):
            folder.parent.rmdir()
    for name in _not_the_originals(database, kept):
        # The folder may be another account's, or missing, which is reported where it matters.
        with suppress(OSError):
            _follow_access(database, database.parent / name)


def side_bytes(database: Path, wait: float) -> int:
    """The size of the folders that belong to a database. A file that runs share counts once."""
    folders = _folders(database, wait)
    sizes = {}
    for name in folders.stored | folders.retired.keys():
        for file in (database.parent / name).glob("*"):
            sizes[identity(file)] = file.stat().st_size
    return sum(sizes.values())


def _settle_pending(database: Path, kept: set[str]) -> None:
    """Clear each marker, and delete its folder if the edit that made it did not go through."""
    for marker in (database.parent / side_root(database)).glob(f"*{_PENDING}"):
        folder = marker.with_suffix("")
        is_kept = folder.relative_to(database.parent).as_posix() in kept
        if not is_kept:
            remove_folder(folder)
        if is_kept or not folder.exists():
            marker.unlink()


def _folders(database: Path, wait: float = 0) -> _Folders:
    if not database.exists():
        return _Folders()
    with reading(database, wait) as connection:
        if not holds_results(connection, database):
            return _Folders()
        return _Folders(side_folders(connection), _retired(connection))


def _retired(connection: Connection) -> dict[str, float]:
    if not has_table(connection, "retired"):
        return {}
    query = "SELECT folder, epoch(now()) - epoch(dropped_at) FROM _eigenindex.retired"
    return dict(connection.sql(query).fetchall())


def _not_the_originals(database: Path, folders: Collection[str]) -> set[str]:
    """Leave out the folders that another database still uses.

    A database whose folders are under another name may have been renamed, or copied. If it is a
    copy, the original keeps its folders as they are.
    """
    other_roots = {Path(name).parent.name for name in folders} - {side_root(database)}
    remaining = set(folders)
    for root in other_roots:
        original = database.with_name(root.removesuffix(_ROOT))
        remaining -= _folders(original).stored
    return remaining


def _follow_access(database: Path, folder: Path) -> None:
    before = folder.stat()
    copy_access(database, folder)
    after = folder.stat()
    # With a long history, going through every file each time would slow each run.
    if _ACCESS(before) != _ACCESS(after):
        for file in folder.iterdir():
            copy_access(database, file, read_only=True)
