"""Telling a file that eigenindex wrote, and that nobody has changed, from any other."""

import hashlib
import re
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.parquet as pq

from eigenindex.results.locks import hidden

_SEAL = b"<!-- sha256 %s -->\n"
_SEALED = re.compile(rb"(.*)<!-- sha256 \w{64} -->", re.S)
# Whose a file is. An unsure one looks like ours, but has no checksum to show an edit.
Origin = Literal["ours", "unsure", "theirs"]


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


def origin(path: Path, header: bytes = b"") -> Origin:
    """Whose a file is. `header` is the first line of a table that is to replace a CSV file."""
    match path.suffix.lower():
        case ".parquet":
            ours = _has_our_mark(path)
        case ".csv" if (known := checksums_file(path)).exists():
            ours = checksum(path).encode() in known.read_bytes()
        case ".csv":
            with path.open("rb") as file:
                return "unsure" if file.read(len(header)) == header else "theirs"
        case ".html" | ".htm" if stamp_of(path):
            if not (found := _SEALED.match(content := path.read_bytes())):
                return "unsure"
            ours = content == sealed(found[1])
        case _:
            ours = stamp_of(path) is not None
    return "ours" if ours else "theirs"


def _has_our_mark(parquet: Path) -> bool:
    """DuckDB drops our mark when it rewrites a file; other programs may keep it."""
    with suppress(pa.ArrowException), parquet.open("rb") as file:
        about = pq.read_metadata(file)
        marked = (about.metadata or {}).get(b"generator") == b"eigenindex"
        return bool(marked and about.created_by.startswith("DuckDB"))
    return False


def checksums_file(path: Path) -> Path:
    """CSV has no room for a mark, so the checksums of what we wrote lie beside it."""
    return hidden(path, "sha256")


def checksum(path: Path) -> str:
    """A file's SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
