"""Excel and OpenDocument sheets to a grid."""

import zipfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from pathlib import Path
from xml.etree.ElementTree import ParseError

import polars as pl
import python_calamine as calamine

from eigenindex.errors import refusal
from eigenindex.importing import table
from eigenindex.importing.cells.numbers import looks_numeric
from eigenindex.importing.grid import STORED, Grid, grid_of
from eigenindex.importing.options import ReadingOptions
from eigenindex.importing.readers.formats import as_shown, counts_from_1904
from eigenindex.messages import msg, quoted
from eigenindex.schemas.definition.settings import fold


def read_workbook(path: Path, options: ReadingOptions) -> Grid:
    """The cells of the chosen sheet, or of the first one that holds a table of numbers."""
    table.check_bytes(path.stat().st_size, table.MOST_WORKBOOK_BYTES, msg("file.a_workbook"))
    try:
        merges = _inspect(path)
        # From a stream, the reader goes by the contents and not by the file's extension.
        with path.open("rb") as stream:
            book = calamine.CalamineWorkbook.from_filelike(stream)
        grids = {}
        for name in _candidates(book, options.sheet):
            sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
            grids[name] = grid_of(_rows(path, sheet, merges), None, options)
            if _numeric_rows(grids[name]) >= 3:
                break
    except calamine.PasswordError:
        raise refusal("file.password") from None
    except (calamine.CalamineError, zipfile.BadZipFile, ParseError) as error:
        if "Cell limit" in str(error):
            raise refusal("file.stray_cells", most=table.MOST_CELLS) from None
        raise refusal("file.bad_workbook", error=error) from None
    chosen = max(grids, key=lambda name: (_numeric_rows(grids[name]), grids[name].cells.height))
    grid = grids[chosen]
    grid.notes.append(msg("read.sheet", name=chosen))
    if others := [name for name in book.sheet_names if name != chosen]:
        grid.notes.append(msg("read.other_sheets", names=quoted(others)))
    return replace(grid, day_zero=date(1904, 1, 1)) if counts_from_1904(path) else grid


def _inspect(path: Path) -> bool:
    """Refuse a workbook that unpacks past the limit. Say whether it can list merged cells."""
    if not zipfile.is_zipfile(path):
        return True
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        table.check_bytes(size, table.MOST_UNPACKED_BYTES, msg("file.unpacked_workbook"))
        return "content.xml" not in archive.namelist()


def _candidates(book: calamine.CalamineWorkbook, wanted: str | None) -> list[str]:
    sheets = [one for one in book.sheets_metadata if one.typ == calamine.SheetTypeEnum.WorkSheet]
    names = [one.name for one in sheets]
    if not names:
        raise refusal("file.no_cells")
    if wanted is None:
        shown = calamine.SheetVisibleEnum.Visible
        return [one.name for one in sheets if one.visible == shown] or names
    if found := [name for name in names if fold(name) == fold(wanted)]:
        return found[:1]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return [names[int(wanted) - 1]]
    raise refusal("file.no_sheet", wanted=wanted, names=quoted(names, 30))


def _rows(
    path: Path, sheet: calamine.CalamineSheet, merges: bool
) -> Iterator[tuple[int, list[str]]]:
    table.check_shape(sheet.height, sheet.width)
    top, left = sheet.start or (0, 0)
    rows = [[_text(cell) for cell in row] for row in sheet.to_python(preserve_errors=True)]
    raised, padded = as_shown(path, sheet.name)
    for (line, column), text in raised.items():
        rows[line - top][column - left] = text
    for (line, column), digits in padded.items():
        if 0 <= line - top < len(rows) and 0 <= column - left < sheet.width:
            cells = rows[line - top]
            if (number := cells[column - left].removeprefix(STORED)).isdecimal():
                cells[column - left] = number.zfill(digits)
    # A name merged down several rows belongs to each of them.
    for (first, column), (last, right) in sheet.merged_cell_ranges if merges else ():
        if column == right and first >= top and 0 <= column - left < sheet.width:
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    return enumerate(rows, top + 1)


def _text(cell: object) -> str:
    if type(cell) in (int, float):
        return STORED + repr(cell).removesuffix(".0")
    return cell.value if isinstance(cell, calamine.CellError) else str(cell).replace(STORED, "")


def _numeric_rows(grid: Grid) -> int:
    """How many of the first rows hold a number beside something else."""
    numeric = pl.any_horizontal(looks_numeric(pl.all()))
    several = pl.sum_horizontal(pl.all().is_not_null()) > 1
    return int(grid.cells.head(200).select((numeric & several).sum()).item())
