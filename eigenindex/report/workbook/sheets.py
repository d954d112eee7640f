"""Writing tables into an xlsx file: text stays text, and nothing is cut."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import xlsxwriter

from eigenindex.errors import refusal
from eigenindex.report.blocks import Style, Table, shown, width

SHEET_ROWS = 1_048_576
_COLUMNS = 16_384
_CELL_LETTERS = 32_767
_EXACT = 10**15  # a spreadsheet keeps 15 digits


class Sheets:
    """A workbook being written, row by row, in little memory."""

    def __init__(self, path: Path, scratch: Path, stamp: str) -> None:
        options = {"constant_memory": True, "tmpdir": str(scratch), "use_zip64": True}
        self.book = xlsxwriter.Workbook(str(path), options)
        self.book.set_properties({"author": "eigenindex", "comments": stamp})
        self.continued: list[str] = []  # the sheets that carry on a table from the one before
        self._formats: dict[str, Any] = {}

    def format(self, **properties: Any) -> Any:
        """A cell format, made once."""
        key = repr(properties)
        if key not in self._formats:
            self._formats[key] = self.book.add_format(properties)
        return self._formats[key]

    def text(self, sheet: Any, row: int, column: int, text: str, **properties: Any) -> None:
        """Write a string that stays one, even when somebody edits its cell."""
        if len(text) > _CELL_LETTERS:
            raise refusal("export.long_cell", most=_CELL_LETTERS, start=text[:40], count=len(text))
        if text.startswith(("=", "+", "-", "@")):
            properties["quote_prefix"] = True
        cell = self.format(**properties)
        if text.startswith("<r>"):  # XlsxWriter would take it for its own markup
            sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:], cell)
        else:
            sheet.write_string(row, column, text, cell)

    def prose(self, name: str, lines: Iterable[tuple[str, str]]) -> None:
        """A sheet of labelled paragraphs."""
        sheet = self.book.add_worksheet(name)
        sheet.hide_gridlines(2)
        sheet.set_column(0, 0, 22)
        sheet.set_column(1, 1, 110)
        sheet.fit_to_pages(1, 0)
        for row, (label, text) in enumerate(lines):
            sheet.set_row(row, min(16 * math.ceil(width(text) / 105 or 1) + 4, 409))
            self.text(sheet, row, 0, label, bold=True, valign="top")
            self.text(sheet, row, 1, text, text_wrap=True, valign="top")

    def table(self, table: Table, plain: bool = False) -> None:
        """A table on a sheet of its title, and on further sheets if it is too long for one.

        A `plain` table has its headings in the first row, with a filter.
        """
        if (n := len(table.columns)) > _COLUMNS:
            raise refusal("export.too_many_columns", title=table.title, count=n, most=_COLUMNS)
        rows = iter(table.rows)
        first = list(islice(rows, 100))
        heads = (head for head, _ in table.columns)
        table = replace(table, columns=list(zip(heads, table.styles(first), strict=True)))
        widths = [
            max(width(head) + 3 * plain, 9, *(_room(row[n], style) for row in first)) + 3
            for n, (head, style) in enumerate(table.columns)
        ]
        name = table.title.replace("Component Score Coefficient Matrix", "Score Coefficients")[:31]
        self._sheet(name, table, widths, rows := chain(first, rows), plain)
        for number, following in enumerate(rows, 2):  # each sheet takes as many as it holds
            self.continued.append(f"{name[:26]} ({number})")
            self._sheet(self.continued[-1], table, widths, chain([following], rows), plain)

    def _sheet(
        self, name: str, table: Table, widths: list[int], rows: Iterator[Sequence[Any]], plain: bool
    ) -> None:
        sheet = self.book.add_worksheet(name)
        for column, room in enumerate(widths):
            sheet.set_column(column, column, min(room, 70))
        top = self._headings(sheet, table, plain)
        sheet.freeze_panes(top + 1, 0 if plain else 1)
        sheet.repeat_rows(top)
        if len(widths) <= 16:
            sheet.fit_to_pages(1, 0)
        if sum(widths) > 100:
            sheet.set_landscape()
        numbers = [self.format(num_format=_pattern(style)) for _, style in table.columns]
        wholes = [
            self.format(num_format="0", align="left" if s == "text" else "right")
            for _, s in table.columns
        ]
        last = top
        for last, row in enumerate(islice(rows, SHEET_ROWS - top - 1), top + 1):
            for column, value in enumerate(row):
                if isinstance(value, float):
                    if math.isfinite(value):
                        sheet.write_number(last, column, value, numbers[column])
                elif type(value) is int and abs(value) < _EXACT:
                    sheet.write_number(last, column, value, wholes[column])
                elif value is not None:
                    self.text(sheet, last, column, str(value), indent=int(column > 0))
        if plain:
            sheet.autofilter(0, 0, last, len(widths) - 1)

    def _headings(self, sheet: Any, table: Table, plain: bool) -> int:
        """Write all that is above the rows, and give the row of the column headings."""
        shaded: dict[str, Any] = {"bold": True, "bg_color": "#E8EEF4", "bottom": 1}
        top = 0
        if not plain:
            sheet.hide_gridlines(2)
            self.text(sheet, 0, 0, table.title, bold=True, font_size=13)
            self.text(sheet, 1, 0, table.note, font_color="#5B6773")
            top = 3 + bool(table.groups)
        column = 0
        for title, span in table.groups:
            for place in range(span):
                text = "" if place else title
                self.text(sheet, top - 1, column + place, text, align="center_across", **shaded)
            column += span
        for column, (head, style) in enumerate(table.columns):
            # On the right of a plain table's heading is the filter's button.
            side, indent = ("left", int(column > 0)) if style == "text" else ("right", 2 * plain)
            self.text(sheet, top, column, head, align=side, indent=indent, **shaded)
        return top

    def close(self) -> None:
        """Write the file."""
        try:
            self.book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise OSError(str(error)) from None


def _room(value: Any, style: Style) -> int:
    """Too narrow a column shows a number as ####."""
    if style == "any" and isinstance(value, float):
        return len(f"{value:,.3f}")
    return width(shown(value, style))


def _pattern(style: Style) -> str:
    if isinstance(style, int):
        return f"0.{'0' * style}".rstrip(".")
    return "0.0%" if style == "percent" else "[>=0.01]#,##0.000;[<=-0.01]-#,##0.000;General"
