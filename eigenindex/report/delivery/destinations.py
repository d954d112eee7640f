"""Where a report or an export may be written, and writing it all at once or not at all."""

import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path

from eigenindex.database.connections import Notify
from eigenindex.database.disk import swap, sync
from eigenindex.errors import InputError
from eigenindex.results.access import copy_access, narrow, source_files
from eigenindex.results.side_files import side_root
from eigenindex.schemas.definition import Definition


def check_destination(path: Path, definition: Definition) -> None:
    """Refuse a place that the index reads from or keeps its results in."""
    source, results = definition.source, definition.results
    roles = {
        "the definition": _same(path, definition.path),
        "the results database": _same(path, results),
        "part of the results": path.is_relative_to(results.parent / side_root(results)),
        "the source": _same(path, source.database) or _same(path, source.parquet),
        # Even a new file: the next run would read it as data.
        "where `source.parquet` reads": _matches(path, source.parquet),
        "a file that `source.query` names": bool(
            re.search(rf"['\"/\\]{re.escape(path.name)}['\"]", source.query or "")
        ),
        "a folder": path.is_dir(),
    }
    for role, applies in roles.items():
        if applies:
            raise InputError(f"'{path}' is {role}, so it will not be written. Choose another file.")


def _same(path: Path, other: Path | None) -> bool:
    if other is None:
        return False
    return path.samefile(other) if path.exists() and other.exists() else path == other.resolve()


def _matches(path: Path, pattern: Path | None) -> bool:
    if pattern is None:
        return False
    if pattern.is_dir():
        return path.suffix.lower() == ".parquet" and path.parent == pattern
    if "**" in pattern.parts:
        return fnmatch(path.as_posix(), pattern.as_posix().replace("**/", "*"))
    return len(path.parts) == len(pattern.parts) and all(
        part == wanted or fnmatch(part, wanted)
        for part, wanted in zip(path.parts, pattern.parts, strict=True)
    )


@contextmanager
def replacing(path: Path, definition: Definition, notify: Notify) -> Iterator[Path]:
    """A file to write, which takes the place of `path` once it is whole.

    It has the old file's permissions, or else no more than the results and their source.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name[:40]}.{secrets.token_hex(4)}.part")
    try:
        draft.touch(exist_ok=False)
        if path.exists():
            copy_access(path, draft)
        else:
            narrow(draft, [definition.results, *source_files(definition.source)])
        yield draft
        sync(draft)
        swap(draft, path, definition.lock_timeout, notify)
    finally:
        draft.unlink(missing_ok=True)
