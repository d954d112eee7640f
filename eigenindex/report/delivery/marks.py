"""Telling a file that eigenindex wrote, and that nobody has changed, from any other.

Our files carry two marks, wherever their format has room. A *stamp* says which run a page, a paper
or a workbook shows, so that it is not written again. A *seal* is a checksum of the file itself, so
that an edit shows. A workbook and a Parquet file have no seal: they show an edit by what other
programs do to them when they save.
"""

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
from eigenindex.results.store.locks import hidden_path

# Whose a file is. An unsure one looks like ours, but has no checksum to show an edit.
Origin = Literal["ours", "unsure", "theirs"]

_SEAL = b"<!-- sha256 %s -->\n"
_BEFORE_SEAL = re.compile(rb"(.*)<!-- sha256 \w{64} -->", re.S)

# A chunk of a PNG file is its data between 8 bytes, of its length and type, and a 4-byte CRC.
_PNG_END_BYTES = 12  # the last chunk, which has no data
_PNG_SEAL_BYTES = 12 + len("sha256\0") + 64

# The stamp lies within so many bytes of the start of a page, and of a workbook's properties.
_PAGE_HEAD_BYTES = 1024
_PROPERTIES_BYTES = 4096


def with_checksum(page: bytes) -> bytes:
    """An HTML or SVG file that ends in its own checksum."""
    return page + _SEAL % _sha256(page)


def sealed_archive(content: bytes, stamp: str) -> bytes:
    """A Word file with the run's stamp and its own checksum as the comment of its archive."""
    file = io.BytesIO(content)
    with zipfile.ZipFile(file, "a") as archive:
        archive.comment = stamp.encode() + b" " + _checksum_of_parts(archive)
    return file.getvalue()


def sealed_picture(picture: bytes) -> bytes:
    """A PNG file with its own checksum in a chunk of text before its end."""
    body = picture[:-_PNG_END_BYTES]
    end = picture[-_PNG_END_BYTES:]
    data = b"sha256\0" + _sha256(body)
    typed_data = b"tEXt" + data
    chunk = struct.pack(">I", len(data)) + typed_data + struct.pack(">I", zlib.crc32(typed_data))
    return body + chunk + end


def checksums_file(path: Path) -> Path:
    """Where the checksums of a CSV file that we wrote lie. CSV itself has no room for a mark."""
    return hidden_path(path, "sha256")


def checksum(path: Path) -> str:
    """A file's SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _sha256(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()


def _checksum_of_parts(archive: zipfile.ZipFile) -> bytes:
    """A checksum of an archive's files, which its comment does not change."""
    parts = [(part.filename, part.CRC, part.file_size) for part in archive.infolist()]
    return _sha256(repr(parts).encode())


def stamp_of(path: Path) -> str | None:
    """The stamp on a page, or on a paper or a workbook that nobody has saved since.

    None for any other file, also for one that is absent or cannot be read.
    """
    readers = {".xlsx": _workbook_stamp, ".docx": _paper_stamp}
    read = readers.get(path.suffix.lower(), _page_stamp)
    try:
        match = read(path)
    except (OSError, KeyError, zipfile.BadZipFile):
        return None
    if not match:
        return None
    return match[1].decode()


def _page_stamp(path: Path) -> re.Match[bytes] | None:
    with path.open("rb") as file:
        return re.search(rb'"generator" content="(eigenindex \w+)"', file.read(_PAGE_HEAD_BYTES))


def _paper_stamp(path: Path) -> re.Match[bytes] | None:
    with zipfile.ZipFile(path) as archive:
        return re.fullmatch(rb"(eigenindex \w+) " + _checksum_of_parts(archive), archive.comment)


def _workbook_stamp(path: Path) -> re.Match[bytes] | None:
    with zipfile.ZipFile(path) as archive, archive.open("docProps/core.xml") as part:
        properties = part.read(_PROPERTIES_BYTES)
        # Not every program signs what it saves, but they move our inline text to this part.
        was_saved = "xl/sharedStrings.xml" in archive.namelist()
    if was_saved or b"<cp:lastModifiedBy>eigenindex<" not in properties:
        return None
    return re.search(rb"<dc:description>(eigenindex \w+)<", properties)


def origin(path: Path, header: bytes = b"") -> Origin:
    """Whose an existing file is. `header` is the first line of what is to replace a CSV file."""
    ending = path.suffix.lower()
    if ending == ".csv":
        return _origin_of_csv(path, header)
    if ending in (".html", ".htm"):
        return _origin_of_page(path)
    tests = {
        ".parquet": _is_our_parquet,
        ".json": is_exported,
        ".svg": _has_unbroken_seal,
        ".png": _is_our_picture,
    }
    is_ours = tests.get(ending, _has_stamp)
    return "ours" if is_ours(path) else "theirs"


def _origin_of_csv(path: Path, header: bytes) -> Origin:
    checksums = checksums_file(path)
    if checksums.exists():
        if checksum(path).encode() in checksums.read_bytes():
            return "ours"
        return "theirs"
    with path.open("rb") as file:
        if file.read(len(header)) == header:
            return "unsure"
    return "theirs"


def _origin_of_page(path: Path) -> Origin:
    if not _has_stamp(path):
        return "theirs"
    if _has_unbroken_seal(path):
        return "ours"
    if _BEFORE_SEAL.match(path.read_bytes()):
        return "theirs"
    return "unsure"


def _has_stamp(path: Path) -> bool:
    return stamp_of(path) is not None


def _has_unbroken_seal(path: Path) -> bool:
    content = path.read_bytes()
    before_seal = _BEFORE_SEAL.match(content)
    return before_seal is not None and content == with_checksum(before_seal[1])


def _is_our_picture(path: Path) -> bool:
    content = path.read_bytes()
    unsealed = content[: -_PNG_SEAL_BYTES - _PNG_END_BYTES] + content[-_PNG_END_BYTES:]
    return content == sealed_picture(unsealed)


def _is_our_parquet(path: Path) -> bool:
    """DuckDB drops our mark when it rewrites a file. Other programs may keep it, but sign."""
    with suppress(pa.ArrowException), path.open("rb") as file:
        footer = pq.read_metadata(file)
        is_marked = (footer.metadata or {}).get(b"generator") == b"eigenindex"
        return bool(is_marked and footer.created_by.startswith("DuckDB"))
    return False
