"""Read a CSV or TSV file into a grid, finding its encoding and its separator.

Python's `csv` module splits the lines. Unlike the readers of polars and DuckDB, it takes lines of
any lengths, which a file with titles and notes has, and it tells the number of each line.
"""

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
from eigenindex.importing.grid import SAMPLE_ROWS, STORED, Grid, NumberedRow, as_seen, build_grid
from eigenindex.importing.limits import MOST_TEXT_BYTES, check_bytes
from eigenindex.importing.options import ReadingOptions
from eigenindex.messages import msg, quoted

# The detector names encodings as browsers do, and means these larger ones of Python's.
_CODECS = {"big5": "big5hkscs", "shift_jis": "cp932", "euc-kr": "cp949"}

# The separators that are detected, with their names in the catalogue. The first wins a tie, and a
# comma comes last because it is the likeliest to be part of a cell.
_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
# What a user may type for a separator that is awkward in a shell.
_SEPARATOR_WORDS = {"tab": "\t", "\\t": "\t", "space": " "}
# Excel's way to declare the separator, on the first line: sep=;
_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?\s*')

# This many lines show whether a file is a table of text at all.
_OPENING_LINES = 3
# The opening of HTML, XML or JSON, which a failed download often is.
_MARKUP = re.compile(r"\s*(<[!?a-zA-Z]+[\s>].*[<>]|<html|[\[{]\s*[\[{\"\n])", re.S)
# In UTF-16, the line breaks and separators of the opening lines have more zero bytes than this.
_MOST_STRAY_ZEROS = 2
# No real cell is this long. An unclosed quote makes one, of all the rest of the file.
_MOST_CELL_CHARACTERS = 2**20

# The note on the encoding quotes a few of the first cells with letters beyond ASCII. Short ones are
# preferred, since those are names, which the user knows by sight.
_EXAMPLES_CONSIDERED = 8
_EXAMPLES_SHOWN = 4
_LONGEST_NAME = 12
_LONGEST_EXAMPLE = 30


def read_delimited(path: Path, options: ReadingOptions) -> Grid:
    """Read the cells of a text file, with notes on its encoding and its separator.

    Raises:
        InputError: If the file is too large, is not text in its encoding, is markup, or has a quote
            that is not closed.
    """
    check_bytes(path.stat().st_size, MOST_TEXT_BYTES, msg("file.a_text_file"))
    data = path.read_bytes()
    encoding = options.encoding or _detect_encoding(data)
    # The bytes are decoded as they are split, so a wrong encoding can show at any line.
    try:
        grid = _split_lines(_decode_lines(data, encoding, options), options)
    except LookupError:
        raise refusal("file.unknown_encoding", encoding=encoding) from None
    except UnicodeError:
        if not options.encoding:
            raise refusal("file.binary") from None
        raise refusal("file.wrong_encoding", encoding=encoding) from None

    separator_name = _SEPARATORS.get(str(grid.separator))
    between = msg(f"separator.{separator_name}", name=grid.separator)
    grid = grid.with_notes(msg("read.text", encoding=encoding, between=between))
    if not data.isascii():
        examples = _examples_beyond_ascii(grid)
        if examples:
            grid = grid.with_notes(msg("read.letters", names=quoted(examples)))
    return grid


def _detect_encoding(data: bytes) -> str:
    """Name the codec that a byte order mark declares, or else the detector's best guess."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    detected: str = detect(data.replace(b"\0", b""), allow_utf8=True, tld=_users_country()).lower()
    return _CODECS.get(detected, detected)


def _users_country() -> bytes | None:
    """Return the country of the user's locale as the detector takes it: b"cn" for zh_CN."""
    locales = [os.environ.get(variable, "") for variable in ("LC_ALL", "LC_CTYPE", "LANG")]
    if sys.platform == "win32":
        import ctypes

        locales.append(locale.windows_locale.get(ctypes.windll.kernel32.GetUserDefaultLCID(), ""))
    for name in locales:
        country = re.search(r"[_-]([A-Z]{2})\b", name)
        if country:
            return country[1].lower().encode()
    return None


def _decode_lines(data: bytes, encoding: str, options: ReadingOptions) -> Iterator[str]:
    """Decode a file line by line, without its zero characters.

    Dropping those also reads UTF-16 without a byte order mark, as the IMF's downloads are, as long
    as its letters are Latin. It would garble any other script, so such a file is refused.
    """
    stream = io.TextIOWrapper(io.BytesIO(data), encoding)
    opening_lines = list(islice(stream, _OPENING_LINES))
    opening = "".join(opening_lines)
    is_garbled = opening.count("\0") > _MOST_STRAY_ZEROS and not opening.isascii()
    if is_garbled and not options.encoding:
        raise refusal("file.binary")
    return (line.replace(STORED, "") for line in chain(opening_lines, stream))


def _split_lines(lines: Iterator[str], options: ReadingOptions) -> Grid:
    """Split lines at the separator that the user gives, the file declares, or that fits best."""
    csv.field_size_limit(_MOST_CELL_CHARACTERS)
    sample = list(islice(lines, SAMPLE_ROWS)) or [""]
    sample[0] = sample[0].removeprefix("\ufeff")
    if _MARKUP.match("".join(sample[:_OPENING_LINES])):
        raise refusal("file.markup")

    separator = _given_separator(options)
    declared = _DECLARED_SEPARATOR.fullmatch(sample[0])
    if declared:
        separator = separator or declared[1]
        # The line stays as a blank one, so that the others keep their numbers.
        sample[0] = "\n"
    if not separator and _has_row_names_of_r(sample, " "):
        separator = " "
    if not separator:
        separator = max(_SEPARATORS, key=lambda candidate: _regular_lines(sample, candidate))
    if _has_row_names_of_r(sample, separator):
        sample[0] = f'""{separator}{sample[0]}'
    return build_grid(_records(chain(sample, lines), separator), separator, options)


def _has_row_names_of_r(sample: list[str], separator: str) -> bool:
    """Tell whether R's `write.table` saved these lines. Its header has no cell over the row names.

    "income" "jobs"
    "North" 412 75
    """
    header, *lines = sample
    quoted_names = f'"[^"]*"(?:{re.escape(separator)}"[^"]*")+\\s*'
    if not re.fullmatch(quoted_names, header) or not all(line.startswith('"') for line in lines):
        return False
    try:
        names, *rows = csv.reader(sample, delimiter=separator)
    except csv.Error:
        return False
    return bool(rows) and all(len(row) == len(names) + 1 and row[-1] for row in rows)


def _given_separator(options: ReadingOptions) -> str | None:
    """Return the character that `--separator` stands for, and refuse one that cannot separate."""
    if options.separator is None:
        return None
    separator = _SEPARATOR_WORDS.get(options.separator, options.separator)
    if len(separator) != 1 or separator in '"\r\n':
        raise refusal("file.bad_separator")
    return separator


def _regular_lines(sample: list[str], separator: str) -> int:
    """Count the most lines that a separator cuts into one same number of cells, at least two."""
    try:
        widths = Counter(map(len, csv.reader(sample, delimiter=separator, skipinitialspace=True)))
    except csv.Error:
        return 0
    return max((count for width, count in widths.items() if width > 1), default=0)


def _records(lines: Iterator[str], separator: str) -> Iterator[NumberedRow]:
    """Yield the cells of each record, with the number of the line on which it starts."""
    lines, raw_lines = tee(lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            record_lines = list(islice(raw_lines, reader.line_num + 1 - line))
            if len(record_lines) > 1:
                # Either a cell has a line break, or a stray quote swallowed the rows after it.
                # The first is properly quoted, so the strict reader raises only for the second.
                list(csv.reader(record_lines, reader.dialect, strict=True))
            yield NumberedRow(line, cells)
            line += len(record_lines)
    except csv.Error:
        raise refusal("file.open_quote", number=line, most=_MOST_CELL_CHARACTERS) from None


def _examples_beyond_ascii(grid: Grid) -> list[str]:
    """Pick a few cells from which the user can see whether the encoding is right."""
    is_telling = pl.all().str.contains(r"[^\x00-\x7f]") & pl.all().str.contains(r"\p{L}")
    telling = pl.all().filter(is_telling).unique(maintain_order=True)
    by_column = grid.cells.select(telling.head(_EXAMPLES_CONSIDERED).implode()).row(0)
    cells = list(chain.from_iterable(by_column))[:_EXAMPLES_CONSIDERED]
    names_first = sorted(cells, key=lambda cell: len(cell) > _LONGEST_NAME)
    return [as_seen(cell)[:_LONGEST_EXAMPLE] for cell in names_first[:_EXAMPLES_SHOWN]]
