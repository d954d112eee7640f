"""Telling a file that eigenindex wrote, and that nobody has changed, from any other."""

import hashlib
import io
import re
import struct
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.parquet as pq

from eigenindex.results.exported import is_exported
from eigenindex.results.store.locks import hidden

_SEAL = b"<!-- sha256 %s -->\n"
_SEALED = re.compile(rb"(.*)<!-- sha256 \w{64} -->", re.S)
_PNG_END, _PNG_SEAL = 12, 83  # the bytes of those chunks
# Whose a file is. An unsure one looks like ours, but has no checksum to show an edit.
Origin = Literal["ours", "unsure", "theirs"]


def stamp_of(path: Path) -> str | None:
    """The mark of the run on a page, or on a paper or a workbook that nobody has saved since."""
    found = None
    with suppress(OSError, KeyError, zipfile.BadZipFile):
        if path.suffix.lower() == ".xlsx":
            with zipfile.ZipFile(path) as archive, archive.open("docProps/core.xml") as part:
                properties = part.read(4096)
                # Not every program signs what it saves, but they move our inline text to this part.
                resaved = "xl/sharedStrings.xml" in archive.namelist()
            if b"<cp:lastModifiedBy>eigenindex<" in properties and not resaved:
                found = re.search(rb"<dc:description>(eigenindex \w+)<", properties)
        elif path.suffix.lower() == ".docx":
            with zipfile.ZipFile(path) as archive:
                found = re.fullmatch(rb"(eigenindex \w+) " + _digest(archive), archive.comment)
        else:
            with path.open("rb") as file:
                found = re.search(rb'"generator" content="(eigenindex \w+)"', file.read(1024))
    return found[1].decode() if found else None


def sealed(page: bytes) -> bytes:
    """A page that ends in its own checksum."""
    return page + _SEAL % hashlib.sha256(page).hexdigest().encode()


def sealed_archive(content: bytes, stamp: str) -> bytes:
    """A Word file with the run's mark and its own checksum as the comment of its archive."""
    with zipfile.ZipFile(file := io.BytesIO(content), "a") as archive:
        archive.comment = stamp.encode() + b" " + _digest(archive)
    return file.getvalue()


def _digest(archive: zipfile.ZipFile) -> bytes:
    parts = [(part.filename, part.CRC, part.file_size) for part in archive.infolist()]
    return hashlib.sha256(repr(parts).encode()).hexdigest().encode()


def sealed_picture(picture: bytes) -> bytes:
    """A PNG file with its own checksum in a chunk of text before its end."""
    body, end = picture[:-_PNG_END], picture[-_PNG_END:]
    chunk = b"tEXtsha256\0" + hashlib.sha256(body).hexdigest().encode()
    return body + struct.pack(">I75sI", len(chunk) - 4, chunk, zlib.crc32(chunk)) + end


def origin(path: Path, header: bytes = b"") -> Origin:
    """Whose a file is. `header` is the first line of a table that is to replace a CSV file."""
    match path.suffix.lower():
        case ".parquet":
            ours = _has_our_mark(path)
        case ".json":
            ours = is_exported(path)
        case ".csv" if (known := checksums_file(path)).exists():
            ours = checksum(path).encode() in known.read_bytes()
        case ".csv":
            with path.open("rb") as file:
                return "unsure" if file.read(len(header)) == header else "theirs"
        case ".html" | ".htm" if stamp_of(path):
            if not (found := _SEALED.match(content := path.read_bytes())):
                return "unsure"
            ours = content == sealed(found[1])
        case ".svg":
            found = _SEALED.match(content := path.read_bytes())
            ours = bool(found and content == sealed(found[1]))
        case ".png":
            content = path.read_bytes()
            ours = content == sealed_picture(content[: -_PNG_SEAL - _PNG_END] + content[-_PNG_END:])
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
