"""Where a report or an export may be written, and writing it all at once or not at all."""

import os
import re
import secrets
import stat
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from eigenindex.errors import InputError
from eigenindex.schemas.definition import Definition
from eigenindex.storage.results_file import side_root, sync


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


def stamp_of(path: Path) -> str | None:
    """The mark on a file that eigenindex wrote and no spreadsheet has saved since."""
    found = None
    with suppress(OSError, KeyError, zipfile.BadZipFile, pa.ArrowException):
        if path.suffix.lower() == ".xlsx":
            with zipfile.ZipFile(path) as archive, archive.open("docProps/core.xml") as part:
                properties = part.read(4096)
                # Not every program signs what it saves, but they move our inline text to this part.
                resaved = "xl/sharedStrings.xml" in archive.namelist()
            if b"<cp:lastModifiedBy>eigenindex<" in properties and not resaved:
                found = re.search(rb"<dc:description>(eigenindex \w+)<", properties)
        elif path.suffix.lower() == ".parquet":
            generator = (pq.read_metadata(path).metadata or {}).get(b"generator", b"")
            found = re.fullmatch(rb"(eigenindex)", generator)
        else:
            with path.open("rb") as file:
                found = re.search(rb'"generator" content="(eigenindex \w+)"', file.read(1024))
    return found[1].decode() if found else None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name[:40]}.{secrets.token_hex(4)}.part")
    try:
        draft.touch(exist_ok=False)
        if path.exists():  # whoever could not read the old file cannot read the new one
            access = path.stat()
            if hasattr(os, "chown"):
                with suppress(PermissionError):
                    os.chown(draft, -1, access.st_gid)
            draft.chmod(stat.S_IMODE(access.st_mode) | stat.S_IWUSR)
        yield draft
        sync(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
