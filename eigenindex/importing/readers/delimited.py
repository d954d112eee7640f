"""CSV and TSV files to a grid."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import chardet

from eigenindex.errors import refusal
from eigenindex.importing.grid import STORED, Grid, grid_of
from eigenindex.importing.limits import MOST_TEXT_BYTES, check_bytes
from eigenindex.importing.options import ReadingOptions
from eigenindex.messages import msg

# Offered every encoding it knows, chardet takes short Western files for rare code pages.
_ENCODINGS = (
    "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be",
    "gb18030", "big5hkscs", "cp932", "cp949", "cp1251", "cp1252",
)  # fmt: skip

# In order of preference: a comma is the likeliest to be part of a cell.
_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
_SAMPLE_LINES = 200
_MOST_CELL_CHARACTERS = 2**20


def read_delimited(path: Path, options: ReadingOptions) -> tuple[Grid, list[str]]:
    """The file's cells, and a note on its encoding and separator."""
    check_bytes(path.stat().st_size, MOST_TEXT_BYTES, msg("file.a_text_file"))
    data = path.read_bytes()
    encoding = options.encoding or _detect(data)
    csv.field_size_limit(_MOST_CELL_CHARACTERS)
    try:
        stream = io.TextIOWrapper(io.BytesIO(data), encoding)
        lines = (line.replace(STORED, "") for line in stream)
        sample = list(islice(lines, _SAMPLE_LINES)) or [""]
        sample[0] = sample[0].removeprefix("\ufeff")
        if re.match(
            r"\s*(<[!?a-zA-Z]+[\s>].*[<>]|<html|[\[{]\s*[\[{\"\n])", "".join(sample[:3]), re.S
        ):
            raise refusal("file.markup")
        separator = _given(options.separator)
        if declared := re.fullmatch(r'"?sep=(.)"?\s*', sample[0]):
            separator, sample[0] = separator or declared[1], "\n"
        separator = separator or max(_SEPARATORS, key=lambda one: _regularity(sample, one))
        grid = grid_of(_records(chain(sample, lines), separator), separator)
    except LookupError:
        raise refusal("file.unknown_encoding", encoding=encoding) from None
    except UnicodeError:
        raise refusal("file.wrong_encoding", encoding=encoding) from None
    between = _SEPARATORS.get(separator, f"'{separator}'")
    return grid, [f"Read as {encoding} text, separated by {between}."]


def _detect(data: bytes) -> str:
    found = chardet.detect(
        data, max_bytes=len(data), include_encodings=_ENCODINGS, compat_names=False
    )["encoding"]
    if found is None:
        raise refusal("file.binary")
    return found


def _given(separator: str | None) -> str | None:
    if separator is None:
        return None
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(separator, separator)
    if len(separator) != 1 or separator in '"\r\n':
        raise refusal("file.bad_separator")
    return separator


def _regularity(sample: list[str], separator: str) -> int:
    """How many lines a separator cuts into the same number of cells."""
    try:
        widths = Counter(map(len, csv.reader(sample, delimiter=separator, skipinitialspace=True)))
    except csv.Error:
        return 0
    return max((count for width, count in widths.items() if width > 1), default=0)


def _records(lines: Iterator[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    taken: list[str] = []

    def remembered() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    number = 1
    try:
        for cells in csv.reader(remembered(), delimiter=separator, skipinitialspace=True):
            if len(taken) > 1:
                # A stray quote swallows the rows after it. A true line break in a cell is
                # properly quoted, which the strict reader checks.
                list(csv.reader(taken, delimiter=separator, skipinitialspace=True, strict=True))
            yield number, cells
            number += len(taken)
            taken.clear()
    except csv.Error:
        raise refusal("file.open_quote", number=number, most=_MOST_CELL_CHARACTERS) from None
