"""CSV and TSV files to a grid."""

import codecs
import csv
import io
import locale
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice, tee
from pathlib import Path

import polars as pl
from chardetng_py import detect  # type: ignore[import-untyped]

from eigenindex.errors import refusal
from eigenindex.importing.grid import STORED, Grid, grid_of, shown
from eigenindex.importing.options import ReadingOptions
from eigenindex.importing.table import MOST_TEXT_BYTES, check_bytes
from eigenindex.messages import msg, quoted

# The detector names encodings as browsers do, and means these larger ones of Python's.
_CODECS = {"big5": "big5hkscs", "shift_jis": "cp932", "euc-kr": "cp949"}

# In order of preference: a comma is the likeliest to be part of a cell.
_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
_SPELLED = {"tab": "\t", "\\t": "\t", "space": " "}
_MARKUP = re.compile(r"\s*(<[!?a-zA-Z]+[\s>].*[<>]|<html|[\[{]\s*[\[{\"\n])", re.S)
# In UTF-16, the line breaks and separators of three lines have more zero bytes than this.
_STRAY_ZEROS = 2
_SAMPLE_LINES = 200
_MOST_CELL_CHARACTERS = 2**20


def read_delimited(path: Path, options: ReadingOptions) -> Grid:
    """The file's cells, with a note on its encoding and separator."""
    check_bytes(path.stat().st_size, MOST_TEXT_BYTES, msg("file.a_text_file"))
    data = path.read_bytes()
    encoding = options.encoding
    if not encoding and data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    if not encoding:
        detected = detect(data.replace(b"\0", b""), allow_utf8=True, tld=_own_country()).lower()
        encoding = _CODECS.get(detected, detected)
    csv.field_size_limit(_MOST_CELL_CHARACTERS)
    try:
        stream = io.TextIOWrapper(io.BytesIO(data), encoding)
        opening = list(islice(stream, 3))
        # Zero bytes are dropped. That leaves plain letters whole, as in the IMF's downloads,
        # but would garble anything else.
        garbled = "".join(opening).count("\0") > _STRAY_ZEROS and not "".join(opening).isascii()
        if garbled and not options.encoding:
            raise refusal("file.binary")
        lines = (line.replace(STORED, "") for line in chain(opening, stream))
        sample = list(islice(lines, _SAMPLE_LINES)) or [""]
        sample[0] = sample[0].removeprefix("\ufeff")
        if _MARKUP.match("".join(sample[:3])):
            raise refusal("file.markup")
        separator = options.separator and _SPELLED.get(options.separator, options.separator)
        if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
            raise refusal("file.bad_separator")
        if declared := re.fullmatch(r'"?sep=(.)"?\s*', sample[0]):
            separator, sample[0] = separator or declared[1], "\n"
        separator = separator or max(_SEPARATORS, key=lambda one: _regularity(sample, one))
        grid = grid_of(_records(chain(sample, lines), separator), separator, options)
    except LookupError:
        raise refusal("file.unknown_encoding", encoding=encoding) from None
    except UnicodeError:
        if not options.encoding:
            raise refusal("file.binary") from None
        raise refusal("file.wrong_encoding", encoding=encoding) from None
    between = msg(f"separator.{_SEPARATORS.get(separator)}", name=separator)
    grid.notes.append(msg("read.text", encoding=encoding, between=between))
    if not data.isascii() and (names := _beyond_ascii(grid)):
        grid.notes.append(msg("read.letters", names=quoted(names)))
    return grid


def _own_country() -> bytes | None:
    """The country of the user's locale, as the ending of its web addresses: b"cn" for zh_CN."""
    locales = [os.environ.get(name, "") for name in ("LC_ALL", "LC_CTYPE", "LANG")]
    if sys.platform == "win32":
        import ctypes

        locales.append(locale.windows_locale.get(ctypes.windll.kernel32.GetUserDefaultLCID(), ""))
    for name in locales:
        found = re.search(r"[_-]([A-Z]{2})\b", name)
        if found:
            return found[1].lower().encode()
    return None


def _beyond_ascii(grid: Grid) -> list[str]:
    """A few cells that show whether the encoding is right."""
    names = pl.all().str.contains(r"[^\x00-\x7f]") & pl.all().str.contains(r"\p{L}")
    first = pl.all().filter(names).unique(maintain_order=True)
    cells = [
        cell for column in grid.cells.select(first.head(8).implode()).row(0) for cell in column
    ]
    return [shown(cell)[:30] for cell in sorted(cells[:8], key=lambda cell: len(cell) > 12)[:4]]


def _regularity(sample: list[str], separator: str) -> int:
    """How many lines a separator cuts into the same number of cells."""
    try:
        widths = Counter(map(len, csv.reader(sample, delimiter=separator, skipinitialspace=True)))
    except csv.Error:
        return 0
    return max((count for width, count in widths.items() if width > 1), default=0)


def _records(lines: Iterator[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    lines, again = tee(lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    number = 1
    try:
        for cells in reader:
            if len(taken := list(islice(again, reader.line_num + 1 - number))) > 1:
                # A stray quote swallows the rows after it. A true line break in a cell is
                # properly quoted, which the strict reader checks.
                list(csv.reader(taken, reader.dialect, strict=True))
            yield number, cells
            number += len(taken)
    except csv.Error:
        raise refusal("file.open_quote", number=number, most=_MOST_CELL_CHARACTERS) from None
