"""Writing tables into an xlsx file: text stays text, and nothing is cut."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
import xlsxwriter
from xlsxwriter.worksheet import Worksheet

from eigenindex.errors import refusal
from eigenindex.report.blocks import Style, Table, shown, width
from eigenindex.report.workbook.long_rows import (
    EXACT,
    FORMULA_SIGNS,
    Formats,
    escaped,
    rows_xml,
    splice,
)

SHEET_ROWS = 1_048_576
_COLUMNS = 16_384
_CELL_LETTERS = 32_767
_BATCH_CELLS = 500_000
SAMPLE_ROWS = 100  # these settle the widths and styles of columns


class _Sheet(Worksheet):  # type: ignore[misc]
    """XlsxWriter's own escaping misses the second of two escapes that share an underscore."""

    @staticmethod
    def _escape_control_characters(text: str) -> str:
        text = escaped(text)
        if text.startswith("<r>") and text.endswith("</r>"):
            # Some versions of XlsxWriter would take it for their own markup.
            return text.replace("<", "_x003C_", 1)
        return text


class Sheets:
    """A workbook being written, row by row, in little memory."""

    def __init__(self, scratch: Path, stamp: str) -> None:
        self._draft = scratch / "draft.xlsx"
        options = {"constant_memory": True, "tmpdir": str(scratch), "use_zip64": True}
        self.book = xlsxwriter.Workbook(str(self._draft), options)
        self.book.set_properties({"author": "eigenindex", "comments": stamp})
        self.continued: list[str] = []  # the sheets that carry on a table from the one before
        self._formats: dict[str, Any] = {}
        self._bodies: dict[int, tuple[Path, int]] = {}

    def format(self, **properties: Any) -> Any:
        """A cell format, made once."""
        key = repr(properties)
        if key not in self._formats:
            self._formats[key] = self.book.add_format(properties)
        return self._formats[key]

    def text(self, sheet: Any, row: int, column: int, text: str, **properties: Any) -> None:
        """Write a string that stays one, even when somebody edits its cell."""
        _check_length(text)
        if text.startswith(tuple(FORMULA_SIGNS)):
            properties["quote_prefix"] = True
        sheet.write_string(row, column, text, self.format(**properties))

    def prose(self, name: str, lines: Iterable[tuple[str, str]]) -> None:
        """A sheet of labelled paragraphs."""
        sheet = self.book.add_worksheet(name, _Sheet)
        sheet.hide_gridlines(2)
        sheet.set_column(0, 0, 22)
        sheet.set_column(1, 1, 110)
        sheet.fit_to_pages(1, 0)
        for row, (label, text) in enumerate(lines):
            sheet.set_row(row, min(16 * math.ceil(width(text) / 105 or 1) + 4, 409))
            self.text(sheet, row, 0, label, bold=True, valign="top")
            self.text(sheet, row, 1, text, text_wrap=True, valign="top")

    def table(self, table: Table, long: pl.LazyFrame | None = None) -> None:
        """A table on a sheet of its title, and on further sheets if it is too long for one.

        With `long`, the table has only a sample of those rows. Its headings are then in the
        first row, with a filter.
        """
        if (n := len(table.columns)) > _COLUMNS:
            raise refusal("export.too_many_columns", title=table.title, count=n, most=_COLUMNS)
        rows, plain = list(table.rows), long is not None
        first, heads = rows[:SAMPLE_ROWS], (head for head, _ in table.columns)
        table = replace(table, columns=list(zip(heads, table.styles(first), strict=True)))
        widths = [
            max(width(head) + 3 * plain, 9, *(_room(row[n], style) for row in first)) + 3
            for n, (head, style) in enumerate(table.columns)
        ]
        name = table.title.replace("Component Score Coefficient Matrix", "Score Coefficients")[:31]
        count = len(rows) if long is None else long.select(pl.len()).collect().item()
        top = 0 if plain else 3 + bool(table.groups)
        for number, start in enumerate(range(0, count or 1, room := SHEET_ROWS - top - 1), 1):
            if start:
                self.continued.append(f"{name[:26]} ({number})")
            sheet = self._sheet(self.continued[-1] if start else name, table, widths, top)
            if long is None:
                self._rows(sheet, table, rows[start : start + room], top)
            else:
                self._long_rows(sheet, table, long, range(start, min(start + room, count)))

    def _sheet(self, name: str, table: Table, widths: list[int], top: int) -> Any:
        """A sheet with all that is above the rows. `top` is the row of the column headings."""
        sheet = self.book.add_worksheet(name, _Sheet)
        for column, room in enumerate(widths):
            sheet.set_column(column, column, min(room, 70))
        sheet.freeze_panes(top + 1, 1 if top else 0)
        sheet.repeat_rows(top)
        if len(widths) <= 16:
            sheet.fit_to_pages(1, 0)
        if sum(widths) > 100:
            sheet.set_landscape()
        shaded: dict[str, Any] = {"bold": True, "bg_color": "#E8EEF4", "bottom": 1}
        if top:
            sheet.hide_gridlines(2)
            self.text(sheet, 0, 0, table.title, bold=True, font_size=13)
            self.text(sheet, 1, 0, table.note, font_color="#5B6773")
        column = 0
        for title, span in table.groups:
            for place in range(span):
                text = "" if place else title
                self.text(sheet, top - 1, column + place, text, align="center_across", **shaded)
            column += span
        for column, (head, style) in enumerate(table.columns):
            # On the right of a plain table's heading is the filter's button.
            side, indent = (
                ("left", int(column > 0)) if style == "text" else ("right", 0 if top else 2)
            )
            self.text(sheet, top, column, head, align=side, indent=indent, **shaded)
        return sheet

    def _number_formats(self, style: Style) -> tuple[Any, Any]:
        """A column's formats for fractions and for whole numbers."""
        whole = self.format(num_format="0", align="left" if style == "text" else "right")
        return self.format(num_format=_pattern(style)), whole

    def _rows(self, sheet: Any, table: Table, rows: Sequence[Sequence[Any]], top: int) -> None:
        formats = [self._number_formats(style) for _, style in table.columns]
        for line, row in enumerate(rows, top + 1):
            for column, value in enumerate(row):
                if isinstance(value, float):
                    if math.isfinite(value):
                        sheet.write_number(line, column, value, formats[column][0])
                elif type(value) is int and abs(value) < EXACT:
                    sheet.write_number(line, column, value, formats[column][1])
                elif value is not None:
                    self.text(sheet, line, column, str(value), indent=int(column > 0))

    def _long_rows(self, sheet: Any, table: Table, long: pl.LazyFrame, places: range) -> None:
        formats = []
        for column, (_, style) in enumerate(table.columns):
            texts = (self.format(indent=int(column > 0), quote_prefix=q) for q in (False, True))
            own = (*self._number_formats(style), *texts)
            formats.append(Formats(*(one._get_xf_index() for one in own)))
        body, step = self._draft.with_name(f"{sheet.index}.xml"), _BATCH_CELLS // len(formats)
        with body.open("wb") as file:
            for start in places[::step]:
                rows = long.slice(start, min(step, places.stop - start)).collect()
                for cells in rows.select(pl.col(pl.String)):
                    _check_length(cells[cells.str.len_chars().arg_max() or 0] or "")
                file.write(rows_xml(rows, start - places.start + 2, formats).encode())
        self._bodies[sheet.index] = body, len(places) + 1
        sheet.autofilter(0, 0, len(places), len(formats) - 1)

    def save(self, path: Path) -> None:
        """Write the file."""
        try:
            self.book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise OSError(str(error)) from None
        splice(self._draft, self._bodies, path)


def _check_length(text: str) -> None:
    if len(text) > _CELL_LETTERS:
        raise refusal("export.long_cell", most=_CELL_LETTERS, start=text[:40], count=len(text))


def _room(value: Any, style: Style) -> int:
    """Too narrow a column shows a number as ####."""
    if style == "any" and isinstance(value, float):
        return len(f"{value:,.3f}")
    return width(shown(value, style))


def _pattern(style: Style) -> str:
    if isinstance(style, int):
        return f"0.{'0' * style}".rstrip(".")
    return "0.0%" if style == "percent" else "[>=0.01]#,##0.000;[<=-0.01]-#,##0.000;General"
