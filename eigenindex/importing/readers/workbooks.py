"""Read one sheet of an Excel or OpenDocument workbook into a grid.

calamine reads the cells, and `formats` adds what their formatting means. A number becomes text like
every other cell of a grid, but is marked as `STORED`, so that its decimal mark is never in doubt.
"""

import zipfile
from dataclasses import replace
from datetime import date
from pathlib import Path
from xml.etree.ElementTree import ParseError

import polars as pl
import python_calamine as calamine

from eigenindex.errors import refusal
from eigenindex.importing import limits
from eigenindex.importing.cells.numbers import looks_numeric
from eigenindex.importing.grid import SAMPLE_ROWS, STORED, Grid, NumberedRow, build_grid
from eigenindex.importing.options import ReadingOptions
from eigenindex.importing.readers.formats import counts_from_1904, read_formats
from eigenindex.messages import msg, quoted
from eigenindex.schemas.definition.settings import fold

# A sheet with this many rows of numbers holds data. A cover sheet may have one or two, such as a
# year or a version beside its label.
_FEWEST_ROWS_OF_DATA = 3


def read_workbook(path: Path, options: ReadingOptions) -> Grid:
    """Read the sheet that `--sheet` names, or else the first visible one with a table of numbers.

    If no sheet has such a table, the one that comes closest is read. The grid's notes name it and
    the other sheets.

    Raises:
        InputError: If the workbook is too large, damaged or protected, or lacks that sheet.
    """
    limits.check_bytes(path.stat().st_size, limits.MOST_WORKBOOK_BYTES, msg("file.a_workbook"))
    try:
        _check_unpacked_size(path)
        # From a stream, calamine goes by the contents and not by the file's extension.
        with path.open("rb") as stream:
            book = calamine.CalamineWorkbook.from_filelike(stream)
        grids = {}
        for name in _candidate_sheets(book, options.sheet):
            grids[name] = _read_sheet(path, book, name, options)
            if _count_numeric_rows(grids[name]) >= _FEWEST_ROWS_OF_DATA:
                break
    except calamine.PasswordError:
        raise refusal("file.password") from None
    except (calamine.CalamineError, zipfile.BadZipFile, ParseError) as error:
        if "Cell limit" in str(error):
            raise refusal("file.stray_cells", most=limits.MOST_CELLS) from None
        raise refusal("file.bad_workbook", error=error) from None

    chosen = max(
        grids, key=lambda name: (_count_numeric_rows(grids[name]), grids[name].cells.height)
    )
    grid = grids[chosen].with_notes(msg("read.sheet", name=chosen))
    other_sheets = [name for name in book.sheet_names if name != chosen]
    if other_sheets:
        grid = grid.with_notes(msg("read.other_sheets", names=quoted(other_sheets)))
    if counts_from_1904(path):
        grid = replace(grid, day_zero=date(1904, 1, 1))
    return grid


def _check_unpacked_size(path: Path) -> None:
    """Refuse a zipped workbook that would unpack past the limit."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        limits.check_bytes(size, limits.MOST_UNPACKED_BYTES, msg("file.unpacked_workbook"))


def _is_open_document(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return "content.xml" in archive.namelist()


def _candidate_sheets(book: calamine.CalamineWorkbook, requested: str | None) -> list[str]:
    """Name the sheets to look in: the requested one, by name or number, or the visible ones."""
    sheets = [
        sheet for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet
    ]
    names = [sheet.name for sheet in sheets]
    if not names:
        raise refusal("file.no_cells")
    if requested is None:
        visible = [
            sheet.name for sheet in sheets if sheet.visible == calamine.SheetVisibleEnum.Visible
        ]
        return visible or names
    # Names come before numbers, since a sheet may be called 2 or 2020.
    for name in names:
        if fold(name) == fold(requested):
            return [name]
    if requested.isdecimal() and 1 <= int(requested) <= len(names):
        return [names[int(requested) - 1]]
    raise refusal("file.no_sheet", wanted=requested, names=quoted(names, 30))


def _read_sheet(
    path: Path, book: calamine.CalamineWorkbook, name: str, options: ReadingOptions
) -> Grid:
    """Read a sheet's cells as its user sees them."""
    # calamine cannot list the merged cells of an OpenDocument file.
    lists_merges = not _is_open_document(path)
    sheet = book.get_sheet_by_name(name, load_merged_cells=lists_merges)
    limits.check_shape(sheet.height, sheet.width)
    cells = _SheetCells(sheet)

    formats = read_formats(path, name)
    for position, text in formats.footnoted_texts.items():
        cells.set_text(position.row, position.column, text)
    for position, length in formats.code_lengths.items():
        cells.pad_with_zeros(position.row, position.column, length)
    if lists_merges:
        for (first_row, first_column), (last_row, last_column) in sheet.merged_cell_ranges:
            # A name that is merged down several rows belongs to each of them. One that is merged
            # across columns is a title or a group of columns, and is left to the header.
            if first_column == last_column:
                cells.fill_down(first_row, last_row, first_column)
    return build_grid(iter(cells.numbered_rows()), None, options)


class _SheetCells:
    """The text of a sheet's cells, addressed by their row and column in the sheet, from 0.

    calamine gives only the rectangle that has values, which need not start at A1. A format or a
    merge may lie outside it, and then has no effect.
    """

    def __init__(self, sheet: calamine.CalamineSheet) -> None:
        self._top, self._left = sheet.start or (0, 0)
        self._width = sheet.width
        self._rows = [list(map(_cell_text, row)) for row in sheet.to_python(preserve_errors=True)]

    def set_text(self, row: int, column: int, text: str) -> None:
        self._rows[row - self._top][column - self._left] = text

    def pad_with_zeros(self, row: int, column: int, length: int) -> None:
        """Make a whole number into a code of `length` digits."""
        if self._contains(row, column):
            digits = self._text(row, column).removeprefix(STORED)
            if digits.isdecimal():
                self.set_text(row, column, digits.zfill(length))

    def fill_down(self, first_row: int, last_row: int, column: int) -> None:
        """Copy a cell into those below it, down to `last_row`."""
        if self._contains(first_row, column):
            end = min(last_row + 1, self._top + len(self._rows))
            for row in range(first_row + 1, end):
                self.set_text(row, column, self._text(first_row, column))

    def numbered_rows(self) -> list[NumberedRow]:
        return [NumberedRow(line, cells) for line, cells in enumerate(self._rows, self._top + 1)]

    def _text(self, row: int, column: int) -> str:
        return self._rows[row - self._top][column - self._left]

    def _contains(self, row: int, column: int) -> bool:
        return 0 <= row - self._top < len(self._rows) and 0 <= column - self._left < self._width


def _cell_text(cell: object) -> str:
    """Write a cell's value as text, with a number marked as stored and an error as #DIV/0!."""
    # `isinstance` would take True for a number.
    if type(cell) in (int, float):
        return STORED + repr(cell).removesuffix(".0")
    if isinstance(cell, calamine.CellError):
        return cell.value
    return str(cell).replace(STORED, "")


def _count_numeric_rows(grid: Grid) -> int:
    """Count those of a grid's first rows that hold a number and at least one more cell."""
    has_number = pl.any_horizontal(looks_numeric(pl.all()))
    has_several_cells = pl.sum_horizontal(pl.all().is_not_null()) > 1
    return int(grid.cells.head(SAMPLE_ROWS).select((has_number & has_several_cells).sum()).item())
