"""Writing tables as the sheets of an xlsx file, in which text stays text and nothing is cut.

A table that is longer than a sheet continues on further sheets. What a spreadsheet cannot hold at
all, such as a text that is too long for a cell, is refused.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
import xlsxwriter
from xlsxwriter.worksheet import Worksheet

from eigenindex.errors import refusal
from eigenindex.report.blocks import Column, Style, Table, cell_text, width
from eigenindex.report.workbook.long_rows import (
    FIRST_INEXACT,
    FORMULA_SIGNS,
    FormatIds,
    SheetBody,
    escaped,
    rows_xml,
    splice_bodies,
)

# Excel's limits.
SHEET_ROWS = 1_048_576
_SHEET_COLUMNS = 16_384
_CELL_LETTERS = 32_767
_NAME_LETTERS = 31
_TALLEST_ROW = 409  # points
# A sheet of prose has about this many letters in a line. The heights are in points.
_LETTERS_IN_A_LINE = 105
_LINE_HEIGHT = 16
_ROW_PADDING = 4

SAMPLE_ROWS = 100  # these settle the widths and styles of the columns
_BATCH_CELLS = 500_000  # of a long table, in memory at a time

# Widths are in letters.
_NARROWEST_COLUMN = 9
_WIDEST_COLUMN = 70
_COLUMN_MARGIN = 3
_FILTER_BUTTON = 3
_WIDEST_PORTRAIT = 100
_MOST_COLUMNS_ON_ONE_PAGE = 16  # more would be printed too small to read

_HEADING: dict[str, Any] = {"bold": True, "bg_color": "#E8EEF4", "bottom": 1}


class _Sheet(Worksheet):  # type: ignore[misc]
    """XlsxWriter's own escaping misses the second of two escapes that share an underscore."""

    @staticmethod
    def _escape_control_characters(text: str) -> str:
        text = escaped(text)
        if text.startswith("<r>") and text.endswith("</r>"):
            # Some versions of XlsxWriter would take it for their own markup.
            return text.replace("<", "_x003C_", 1)
        return text


class WorkbookWriter:
    """A workbook that is being written. It takes little memory, since rows go to disk in order.

    Attributes:
        continued: The names of the sheets that carry on a table from the sheet before.
    """

    def __init__(self, scratch: Path, stamp: str) -> None:
        self._draft = scratch / "draft.xlsx"
        options = {"constant_memory": True, "tmpdir": str(scratch), "use_zip64": True}
        self._book = xlsxwriter.Workbook(str(self._draft), options)
        self._book.set_properties({"author": "eigenindex", "comments": stamp})
        self._formats: dict[str, Any] = {}
        self._bodies: dict[int, SheetBody] = {}  # of long tables, by the position of their sheet
        self.continued: list[str] = []

    def add_table(self, table: Table) -> None:
        """Add a table under its title and note, on a sheet that is named by the title.

        Raises:
            EigenindexError: If it has too many columns, or a text that is too long for a cell.
        """
        rows = list(table.rows)
        table = _with_settled_styles(table, rows[:SAMPLE_ROWS])
        widths = _column_widths(table, beside_heading=0)
        # Above the headings are the title, the note, an empty row, and any headings of groups.
        heading_row = 4 if table.groups else 3
        for name, positions in self._sheets_for(table, len(rows), heading_row):
            sheet = self._new_sheet(name, widths, heading_row, frozen_columns=1)
            sheet.hide_gridlines(2)
            self._write_text(sheet, 0, 0, table.title, bold=True, font_size=13)
            self._write_text(sheet, 1, 0, table.note, font_color="#5B6773")
            self._write_groups(sheet, table, heading_row - 1)
            self._write_headings(sheet, table, heading_row, right_indent=0)
            self._write_rows(sheet, table, rows[positions.start : positions.stop], heading_row + 1)

    def add_long_table(self, sample: Table, rows: pl.LazyFrame) -> None:
        """Add many rows under headings in the first row, with a filter, as for sorting and pivots.

        `sample` has the title, the columns and the first rows. Raises as `add_table` does.
        """
        table = _with_settled_styles(sample, list(sample.rows)[:SAMPLE_ROWS])
        widths = _column_widths(table, beside_heading=_FILTER_BUTTON)
        count = rows.select(pl.len()).collect().item()
        for name, positions in self._sheets_for(table, count, heading_row=0):
            sheet = self._new_sheet(name, widths, heading_row=0, frozen_columns=0)
            self._write_headings(sheet, table, 0, right_indent=2)  # clear of the filter's button
            self._write_body(sheet, table, rows, positions)
            sheet.autofilter(0, 0, len(positions), len(table.columns) - 1)

    def add_prose(self, name: str, paragraphs: Iterable[tuple[str, str]]) -> None:
        """Add a sheet of paragraphs, each given as a label and a text."""
        sheet = self._book.add_worksheet(name, _Sheet)
        sheet.hide_gridlines(2)
        sheet.set_column(0, 0, 22)
        sheet.set_column(1, 1, 110)
        sheet.fit_to_pages(1, 0)
        for row, (label, text) in enumerate(paragraphs):
            # Not every spreadsheet fits a row to its text.
            lines = max(math.ceil(width(text) / _LETTERS_IN_A_LINE), 1)
            sheet.set_row(row, min(_LINE_HEIGHT * lines + _ROW_PADDING, _TALLEST_ROW))
            self._write_text(sheet, row, 0, label, bold=True, valign="top")
            self._write_text(sheet, row, 1, text, text_wrap=True, valign="top")

    def open_on_last_sheet(self) -> None:
        """Make the sheet that was added last the one that a reader sees first."""
        self._book.worksheets()[-1].activate()

    def save(self, path: Path) -> None:
        """Write the file. Raises OSError if that fails."""
        try:
            self._book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise OSError(str(error)) from None
        splice_bodies(self._draft, self._bodies, path)

    def _sheets_for(
        self, table: Table, count: int, heading_row: int
    ) -> Iterator[tuple[str, range]]:
        """The name of each sheet that so many rows need, with the positions of its rows."""
        # This title of SPSS's would otherwise be cut in the middle of a word.
        name = table.title.replace("Component Score Coefficient Matrix", "Score Coefficients")
        name = name[:_NAME_LETTERS]
        room = SHEET_ROWS - heading_row - 1
        yield name, range(min(room, count))
        for number, start in enumerate(range(room, count, room), 2):
            continued_name = f"{name[: _NAME_LETTERS - len(' (99)')]} ({number})"
            self.continued.append(continued_name)
            yield continued_name, range(start, min(start + room, count))

    def _new_sheet(
        self, name: str, widths: list[int], heading_row: int, frozen_columns: int
    ) -> Any:
        """An empty sheet whose headings stay in view, and are printed on every page."""
        sheet = self._book.add_worksheet(name, _Sheet)
        for column, column_width in enumerate(widths):
            sheet.set_column(column, column, min(column_width, _WIDEST_COLUMN))
        sheet.freeze_panes(heading_row + 1, frozen_columns)
        sheet.repeat_rows(heading_row)
        if len(widths) <= _MOST_COLUMNS_ON_ONE_PAGE:
            sheet.fit_to_pages(1, 0)
        if sum(widths) > _WIDEST_PORTRAIT:
            sheet.set_landscape()
        return sheet

    def _format(self, **properties: Any) -> Any:
        """A cell format, made only once."""
        key = repr(properties)
        if key not in self._formats:
            self._formats[key] = self._book.add_format(properties)
        return self._formats[key]

    def _fraction_format(self, style: Style) -> Any:
        return self._format(num_format=_number_pattern(style))

    def _whole_number_format(self, style: Style) -> Any:
        """A whole number in a column of text is a code, and lines up with the other names."""
        return self._format(num_format="0", align="left" if style == "text" else "right")

    def _write_text(self, sheet: Any, row: int, column: int, text: str, **properties: Any) -> None:
        """Write a string that stays one, even when somebody edits its cell."""
        _check_length(text)
        if text.startswith(tuple(FORMULA_SIGNS)):
            properties["quote_prefix"] = True
        sheet.write_string(row, column, text, self._format(**properties))

    def _write_groups(self, sheet: Any, table: Table, row: int) -> None:
        """Centre each group's heading over its columns. Merged cells would hinder sorting."""
        texts = []
        for group in table.groups:
            texts += [group.heading, *[""] * (group.span - 1)]
        for column, text in enumerate(texts):
            self._write_text(sheet, row, column, text, align="center_across", **_HEADING)

    def _write_headings(self, sheet: Any, table: Table, row: int, right_indent: int) -> None:
        for column, (heading, style) in enumerate(table.columns):
            if style == "text":
                placing = {"align": "left", "indent": _text_indent(column)}
            else:
                placing = {"align": "right", "indent": right_indent}
            self._write_text(sheet, row, column, heading, **placing, **_HEADING)

    def _write_rows(
        self, sheet: Any, table: Table, rows: Sequence[Sequence[Any]], first_row: int
    ) -> None:
        fraction_formats = [self._fraction_format(column.style) for column in table.columns]
        whole_formats = [self._whole_number_format(column.style) for column in table.columns]
        for row, values in enumerate(rows, first_row):
            for column, value in enumerate(values):
                if isinstance(value, float):
                    if math.isfinite(value):
                        sheet.write_number(row, column, value, fraction_formats[column])
                elif type(value) is int and abs(value) < FIRST_INEXACT:  # a bool is text
                    sheet.write_number(row, column, value, whole_formats[column])
                elif value is not None:
                    self._write_text(sheet, row, column, str(value), indent=_text_indent(column))

    def _write_body(self, sheet: Any, table: Table, rows: pl.LazyFrame, positions: range) -> None:
        """Write some rows of a long table to a file, which `save` puts into their sheet."""
        formats = [
            self._format_ids(position, column.style)
            for position, column in enumerate(table.columns)
        ]
        batch_rows = _BATCH_CELLS // len(formats)
        path = self._draft.with_name(f"{sheet.index}.xml")
        with path.open("wb") as file:
            for start in positions[::batch_rows]:
                batch = rows.slice(start, min(batch_rows, positions.stop - start)).collect()
                for texts in batch.select(pl.col(pl.String)):
                    _check_length(texts[texts.str.len_chars().arg_max() or 0] or "")
                # A sheet counts its rows from 1, and the first has the headings.
                first_number = start - positions.start + 2
                file.write(rows_xml(batch, first_number, formats).encode())
        self._bodies[sheet.index] = SheetBody(path, last_row=len(positions) + 1)

    def _format_ids(self, column: int, style: Style) -> FormatIds:
        """XlsxWriter stores a format, and gives it a number, when that is first asked for."""
        indent = _text_indent(column)
        return FormatIds(
            fraction=self._fraction_format(style)._get_xf_index(),
            whole=self._whole_number_format(style)._get_xf_index(),
            text=self._format(indent=indent, quote_prefix=False)._get_xf_index(),
            quoted=self._format(indent=indent, quote_prefix=True)._get_xf_index(),
        )


def _with_settled_styles(table: Table, sample: Sequence[Sequence[Any]]) -> Table:
    """A table with only a sample of its rows, and with the styles that those need."""
    count = len(table.columns)
    if count > _SHEET_COLUMNS:
        raise refusal(
            "export.too_many_columns", title=table.title, count=count, most=_SHEET_COLUMNS
        )
    styles = zip(table.columns, table.styles(sample), strict=True)
    columns = [Column(column.heading, style) for column, style in styles]
    return replace(table, columns=columns, rows=sample)


def _column_widths(sample: Table, beside_heading: int) -> list[int]:
    widths = []
    for position, (heading, style) in enumerate(sample.columns):
        cells = (_cell_width(row[position], style) for row in sample.rows)
        widest = max(width(heading) + beside_heading, _NARROWEST_COLUMN, *cells)
        widths.append(widest + _COLUMN_MARGIN)
    return widths


def _cell_width(value: Any, style: Style) -> int:
    """The room for a value as the sheet formats it. Too little shows a number as ####."""
    if style == "any" and isinstance(value, float):
        return len(f"{value:,.3f}")
    return width(cell_text(value, style))


def _text_indent(column: int) -> int:
    """Text is indented from any numbers that end just before it."""
    return min(column, 1)


def _number_pattern(style: Style) -> str:
    """A style as a spreadsheet's number format."""
    if isinstance(style, int):
        return f"0.{'0' * style}".rstrip(".")
    if style == "percent":
        return "0.0%"
    return "[>=0.01]#,##0.000;[<=-0.01]-#,##0.000;General"


def _check_length(text: str) -> None:
    if len(text) > _CELL_LETTERS:
        raise refusal("export.long_cell", most=_CELL_LETTERS, start=text[:40], count=len(text))
