"""Telling a file that eigenindex wrote, and that nobody has changed, from any other."""

import hashlib
import re
import zipfile
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from eigenindex.results.locks import hidden

_SEAL = b"<!-- sha256 %s -->\n"
_SEALED = re.compile(rb"(.*)<!-- sha256 \w{64} -->", re.S)


class Origin(Enum):
    """Whose an existing file is."""

    OURS = auto()
    UNSURE = auto()  # it looks like ours, but there is no checksum to show an edit
    THEIRS = auto()


def stamp_of(path: Path) -> str | None:
    """The mark of the run on a report, or on a workbook that no spreadsheet has saved since."""
    found = None
    with suppress(OSError, KeyError, zipfile.BadZipFile):
        if path.suffix.lower() == ".xlsx":
            with zipfile.ZipFile(path) as archive, archive.open("docProps/core.xml") as part:
                properties = part.read(4096)
                # Not every program signs what it saves, but they move our inline text to this part.
                resaved = "xl/sharedStrings.xml" in archive.namelist()
            if b"<cp:lastModifiedBy>eigenindex<" in properties and not resaved:
                found = re.search(rb"<dc:description>(eigenindex \w+)<", properties)
        else:
            with path.open("rb") as file:
                found = re.search(rb'"generator" content="(eigenindex \w+)"', file.read(1024))
    return found[1].decode() if found else None


def sealed(page: bytes) -> bytes:
    """A page that ends in its own checksum."""
    return page + _SEAL % hashlib.sha256(page).hexdigest().encode()


def page_origin(path: Path) -> Origin:
    """Whose an HTML file is."""
    if stamp_of(path) is None:
        return Origin.THEIRS
    content = path.read_bytes()
    if not (found := _SEALED.match(content)):
        return Origin.UNSURE
    return Origin.OURS if content == sealed(found[1]) else Origin.THEIRS


def workbook_origin(path: Path) -> Origin:
    """Whose an xlsx file is."""
    return Origin.OURS if stamp_of(path) else Origin.THEIRS


def parquet_origin(path: Path) -> Origin:
    """Whose a Parquet file is. DuckDB drops our mark when it rewrites one; others may keep it."""
    with suppress(pa.ArrowException), path.open("rb") as file:
        about = pq.read_metadata(file)
        marked = (about.metadata or {}).get(b"generator") == b"eigenindex"
        if marked and about.created_by.startswith("DuckDB"):
            return Origin.OURS
    return Origin.THEIRS


def checksums_file(path: Path) -> Path:
    """CSV has no room for a mark, so the checksums of what we wrote lie beside it."""
    return hidden(path, "sha256")


def checksum(path: Path) -> str:
    """A file's SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def csv_origin(path: Path, header: bytes) -> Origin:
    """Whose a CSV file is, given the first line of the table that is to replace it."""
    if (known := checksums_file(path)).exists():
        return Origin.OURS if checksum(path).encode() in known.read_bytes() else Origin.THEIRS
    with path.open("rb") as file:
        return Origin.UNSURE if file.read(len(header)) == header else Origin.THEIRS
