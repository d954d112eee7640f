"""Writing the rows of a long table as a sheet's XML, a column at a time with polars.

XlsxWriter spends some microseconds of Python on every cell, which is too slow for millions. So it
lays out the workbook with only the headings of these sheets, and their rows are put in afterwards.
"""

import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import polars as pl
from xlsxwriter.utility import xl_col_to_name

# A spreadsheet keeps 15 digits, so a whole number from here on is written as text.
FIRST_INEXACT = 10**15
# Text that begins with one of these would become a formula if its cell were edited.
FORMULA_SIGNS = "=+-@"

# A spreadsheet reads _x0041_ as "A". So the underscore that begins such a text is itself escaped,
# whatever follows the digits: that may become an underscore, or begin the next such text.
_LIKE_AN_ESCAPE = "_(x[0-9a-fA-F]{4})"
# The characters that XML cannot hold, with the spreadsheet's escape for each.
_UNWRITABLE = {chr(code): f"_x{code:04X}_" for code in [*range(9), *range(11, 32), 0xFFFE, 0xFFFF]}
_UNWRITABLE_BY_CODE = str.maketrans(_UNWRITABLE)
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"} | _UNWRITABLE

# The usual level takes three times as long, to save a sixth of the size.
_COMPRESSION_LEVEL = 2
# Only a larger part needs the 64-bit zip format, which not every spreadsheet reads.
_LARGEST_PLAIN_ZIP = 2e9
_COPY_BYTES = 1 << 20


@dataclass(frozen=True, kw_only=True)
class FormatIds:
    """The numbers by which a sheet refers to the formats of one column, for each kind of value."""

    fraction: int
    whole: int
    text: int
    quoted: int  # for text that begins with one of the FORMULA_SIGNS


@dataclass(frozen=True)
class SheetBody:
    """A file with the XML of a sheet's rows below the headings."""

    file: Path
    last_row: int  # counted from 1


def escaped(text: str) -> str:
    """Give a text with a spreadsheet's own escapes, as `rows_xml` writes them for a whole column.

    >>> escaped("_x0041_")
    '_x005F_x0041_'
    """
    return re.sub(_LIKE_AN_ESCAPE, r"_x005F_\1", text).translate(_UNWRITABLE_BY_CODE)


def rows_xml(rows: pl.DataFrame, first_number: int, formats: list[FormatIds]) -> str:
    """Write rows as XML, numbered from `first_number`. Their columns must have plain names."""
    number = pl.col("row_number")
    cells = []
    for position, (name, dtype) in enumerate(rows.schema.items()):
        opening = pl.format(f'<c r="{xl_col_to_name(position)}{{}}" s="', number)
        cells.append(_cell(pl.col(name), dtype, opening, formats[position]))
    row_opening = pl.format('<row r="{}">', number)
    xml = pl.concat_str(row_opening, *cells, pl.lit("</row>"), ignore_nulls=True)
    numbers = pl.int_range(first_number, first_number + len(rows)).cast(pl.String)
    return str(rows.with_columns(row_number=numbers).select(xml.str.join()).item())


def _cell(value: pl.Expr, dtype: pl.DataType, opening: pl.Expr, formats: FormatIds) -> pl.Expr:
    """A cell's XML, or null for an empty cell. `opening` is its tag up to the format's number."""
    text = value.cast(pl.String)
    if dtype.is_float():
        return pl.when(value.is_finite()).then(_number_cell(text, opening, formats.fraction))
    like_a_formula = text.str.head(1).is_in(list(FORMULA_SIGNS))
    text_format = pl.when(like_a_formula).then(formats.quoted).otherwise(formats.text)
    if dtype.is_integer():
        is_exact = value.cast(pl.Float64).abs() < FIRST_INEXACT
        as_number = _number_cell(text, opening, formats.whole)
        return pl.when(is_exact).then(as_number).otherwise(_text_cell(text, opening, text_format))
    if dtype == pl.Boolean:
        text = text.str.to_titlecase()  # as Python writes it on the other sheets
    text = text.str.replace_all(_LIKE_AN_ESCAPE, "_x005F_${1}").str.replace_many(_ESCAPES)
    return _text_cell(text, opening, text_format)


def _number_cell(text: pl.Expr, opening: pl.Expr, format_id: int) -> pl.Expr:
    return pl.format(f'{{}}{format_id}"><v>{{}}</v></c>', opening, text)


def _text_cell(text: pl.Expr, opening: pl.Expr, format_id: pl.Expr) -> pl.Expr:
    cell = '{}{}" t="inlineStr"><is><t xml:space="preserve">{}</t></is></c>'
    return pl.format(cell, opening, format_id, text)


def splice_bodies(draft: Path, bodies: Mapping[int, SheetBody], path: Path) -> None:
    """Copy a workbook to `path`, putting rows into the sheets at some positions.

    Each body's file is deleted once it is in, since it may be large.
    """
    body_of = {f"xl/worksheets/sheet{position + 1}.xml": body for position, body in bodies.items()}
    with (
        ZipFile(draft) as source,
        ZipFile(path, "w", ZIP_DEFLATED, compresslevel=_COMPRESSION_LEVEL) as target,
    ):
        for name in source.namelist():
            if name in body_of:
                _write_sheet(target, name, source.read(name), body_of[name])
                body_of[name].file.unlink()
            else:
                target.writestr(name, source.read(name))


def _write_sheet(target: ZipFile, name: str, headings_only: bytes, body: SheetBody) -> None:
    before, end_of_rows, after = headings_only.partition(b"</sheetData>")
    # The sheet states its extent, which so far ends with row 1.
    before = re.sub(rb'(<dimension ref="A1:[A-Z]+)1', rb"\g<1>%d" % body.last_row, before)
    is_large = body.file.stat().st_size > _LARGEST_PLAIN_ZIP
    with body.file.open("rb") as rows, target.open(name, "w", force_zip64=is_large) as sheet:
        sheet.write(before)
        shutil.copyfileobj(rows, sheet, _COPY_BYTES)
        sheet.write(end_of_rows + after)
