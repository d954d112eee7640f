"""The rows of a long table as a sheet's XML, made a column at a time.

XlsxWriter spends some microseconds of Python on every cell. So it lays out the workbook with these
sheets' headings only, and their rows are put in afterwards.
"""

import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

import polars as pl
from xlsxwriter.utility import xl_col_to_name

EXACT = 10**15  # a spreadsheet keeps 15 digits
FORMULA_SIGNS = "=+-@"

# A spreadsheet reads _x0041_ as "A". So the underscore that begins such a text is itself escaped,
# whatever follows the digits: that may become an underscore, or begin the next such text.
_LIKE_AN_ESCAPE = "_(x[0-9a-fA-F]{4})"
_UNWRITABLE = {chr(n): f"_x{n:04X}_" for n in [*range(9), *range(11, 32), 0xFFFE, 0xFFFF]}
_UNWRITABLE_BY_CODE = str.maketrans(_UNWRITABLE)
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"} | _UNWRITABLE


class Formats(NamedTuple):
    """The numbers by which a sheet refers to the formats of one column."""

    number: int
    whole: int
    text: int
    quoted: int  # for text that would become a formula if its cell were edited


def escaped(text: str) -> str:
    """A text with a spreadsheet's own escapes, as `rows_xml` writes them for a whole column."""
    return re.sub(_LIKE_AN_ESCAPE, r"_x005F_\1", text).translate(_UNWRITABLE_BY_CODE)


def rows_xml(rows: pl.DataFrame, first: int, formats: list[Formats]) -> str:
    """Rows as XML, the first under this number. The columns must have plain names."""
    line = pl.col("line")
    cells = (
        _cell(pl.col(name), kind, pl.format(f'<c r="{xl_col_to_name(n)}{{}}" s="', line), own)
        for n, ((name, kind), own) in enumerate(zip(rows.schema.items(), formats, strict=True))
    )
    xml = pl.concat_str(
        pl.format('<row r="{}">', line), *cells, pl.lit("</row>"), ignore_nulls=True
    )
    numbered = rows.with_columns(line=pl.int_range(first, first + len(rows)).cast(pl.String))
    return str(numbered.select(xml.str.join()).item())


def _cell(value: pl.Expr, kind: pl.DataType, start: pl.Expr, formats: Formats) -> pl.Expr:
    """A cell's XML, or NULL for none."""
    text = value.cast(pl.String)
    signed = text.str.head(1).is_in(list(FORMULA_SIGNS))
    style = pl.when(signed).then(formats.quoted).otherwise(formats.text)
    if kind.is_float():
        number = pl.format(f'{{}}{formats.number}"><v>{{}}</v></c>', start, text)
        return pl.when(value.is_finite()).then(number)
    if kind.is_integer():
        number = pl.format(f'{{}}{formats.whole}"><v>{{}}</v></c>', start, text)
        exact = value.cast(pl.Float64).abs() < EXACT
        return pl.when(exact).then(number).otherwise(_string(text, start, style))
    if kind == pl.Boolean:
        text = text.str.to_titlecase()
    text = text.str.replace_all(_LIKE_AN_ESCAPE, "_x005F_${1}").str.replace_many(_ESCAPES)
    return _string(text, start, style)


def _string(text: pl.Expr, start: pl.Expr, style: pl.Expr) -> pl.Expr:
    cell = '{}{}" t="inlineStr"><is><t xml:space="preserve">{}</t></is></c>'
    return pl.format(cell, start, style, text)


def splice(book: Path, bodies: Mapping[int, tuple[Path, int]], path: Path) -> None:
    """Copy a workbook, giving the sheets at some places a file of rows that end on some line."""
    parts = {f"xl/worksheets/sheet{place + 1}.xml": body for place, body in bodies.items()}
    # The usual level takes three times as long, to save a sixth of the size.
    with ZipFile(book) as old, ZipFile(path, "w", ZIP_DEFLATED, compresslevel=2) as new:
        for name in old.namelist():
            if name not in parts:
                new.writestr(name, old.read(name))
                continue
            rows, last = parts[name]
            head, end, tail = old.read(name).partition(b"</sheetData>")
            head = re.sub(rb'(<dimension ref="A1:[A-Z]+)1', rb"\g<1>%d" % last, head)
            large = rows.stat().st_size > 2e9  # not every spreadsheet reads the 64-bit format
            with rows.open("rb") as body, new.open(name, "w", force_zip64=large) as part:
                part.write(head)
                shutil.copyfileobj(body, part, 1 << 20)
                part.write(end + tail)
            rows.unlink()
