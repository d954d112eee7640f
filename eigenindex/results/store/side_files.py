"""The folders of the runs stored beside a database: who may read them, and when they go."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from operator import attrgetter
from pathlib import Path

from eigenindex.database.connections import Connection, reading
from eigenindex.database.disk import identity, remove_folder, swap, sync
from eigenindex.results.store.access import copy_access
from eigenindex.results.store.registry import has_table, read_format, side_folders

# How long a reader that connected before a run was dropped can still query that run.
GRACE_SECONDS = 3600

_ACCESS = attrgetter("st_mode", "st_uid", "st_gid")
_ROOT = ".runs"
_PENDING = ".pending"


def side_root(path: Path) -> str:
    """The name of the folder that takes new runs. After a rename, earlier ones are in another."""
    return f"{path.name}{_ROOT}"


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
    sync(target)
    sync(target.parent)
    sync(target.parent.parent)


def retire(connection: Connection, path: Path, folder: str) -> None:
    """Note that a folder's run is dropped. The note is in the database, so it survives a rename."""
    connection.execute(
        "CREATE TABLE IF NOT EXISTS _eigenindex.retired (folder VARCHAR, dropped_at TIMESTAMPTZ)"
    )
    gone = [name for name in _retired(connection) if not (path.parent / name).exists()]
    connection.execute("DELETE FROM _eigenindex.retired WHERE list_contains(?, folder)", [gone])
    connection.execute("INSERT INTO _eigenindex.retired VALUES (?, now())", [folder])


def sweep(path: Path, wait: float = 0, at_once: bool = False) -> None:
    """Delete the folders of failed and dropped runs, and give the rest the database's access.

    The caller holds the lock for writing. `at_once` does not wait for readers of dropped runs.
    """
    if not any(path.parent.glob(f"*{_ROOT}")):  # which spares small runs a connection
        return
    named, ages = _folders(path, wait)
    due = {name for name, age in ages.items() if at_once or age >= GRACE_SECONDS}
    kept = named | (ages.keys() - due)
    for marker in (path.parent / side_root(path)).glob(f"*{_PENDING}"):
        folder = marker.with_suffix("")
        wanted = folder.relative_to(path.parent).as_posix() in kept
        if not wanted:
            remove_folder(folder)
        if wanted or not folder.exists():
            marker.unlink()
    for name in _not_the_originals(path, due):
        remove_folder(path.parent / name)
        with suppress(OSError):
            (path.parent / name).parent.rmdir()
    for name in _not_the_originals(path, kept):
        with suppress(OSError):  # missing, which is reported where it matters, or not ours
            _share(path, path.parent / name)


def side_bytes(path: Path, wait: float) -> int:
    """The size of the folders that belong to a database. A file that runs share counts once."""
    folders = [path.parent / name for names in _folders(path, wait) for name in names]
    sizes = {identity(file): file.stat().st_size for one in folders for file in one.glob("*")}
    return sum(sizes.values())


def _folders(path: Path, wait: float = 0) -> tuple[set[str], dict[str, float]]:
    """The folders of the stored runs; and those of dropped runs, with the seconds since."""
    if path.exists():
        with reading(path, wait) as connection:
            if read_format(connection, path) is not None:
                return side_folders(connection), _retired(connection)
    return set(), {}


def _retired(connection: Connection) -> dict[str, float]:
    if not has_table(connection, "retired"):
        return {}
    query = "SELECT folder, epoch(now()) - epoch(dropped_at) FROM _eigenindex.retired"
    return dict(connection.sql(query).fetchall())


def _not_the_originals(path: Path, folders: Collection[str]) -> set[str]:
    """A database may be a copy, not a renamed one. Then the original keeps its folders."""
    roots = {Path(name).parent.name for name in folders} - {side_root(path)}
    originals = [path.with_name(root.removesuffix(_ROOT)) for root in roots]
    return set(folders).difference(*(_folders(original)[0] for original in originals))


def _share(database: Path, folder: Path) -> None:
    before = folder.stat()
    copy_access(database, folder)
    after = folder.stat()
    # With a long history, going through every file would slow each run.
    if _ACCESS(before) != _ACCESS(after):
        for file in folder.iterdir():
            copy_access(database, file, read_only=True)
