"""The cells of a text file or a sheet, before anything is known about the table in them.

The readers make a `Grid`. The `layout` package cuts it down to the rows of data, and hands each
`GridColumn` to the `cells` package to be typed. Every row keeps its line number throughout, so that
a message can say where in the file a problem is.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import polars as pl
import pyarrow as pa

from eigenindex.importing.limits import check_shape
from eigenindex.importing.options import ReadingOptions
from eigenindex.messages import Message, listed, msg

# Every cell of a grid is text. This character starts one that a workbook stores as a number, so
# that the point in its 1.203 is known to be a decimal point. Readers remove it from real text.
STORED = "\x00"

# Heuristics judge a file by this many rows at its top. That is well past any titles and header,
# and few enough to look at one by one in Python.
SAMPLE_ROWS = 200

# Spaces of every width, marks of writing direction and other invisible characters.
_PADDING = " \t\r\n\x0b\x0c\x1a\xa0\u2002\u2003\u2007\u2009\u200b\u200e\u200f\u202f\u3000\ufeff"
# Rows are moved into polars in batches, since Python's strings take several times the memory.
_BATCH_ROWS = 10_000
# A message quotes no more of a cell than fits on a line.
_MOST_CITED_CHARACTERS = 60


class NumberedRow(NamedTuple):
    """A row as a reader gives it: its number in the file, from 1, and its cells."""

    line: int
    cells: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class Grid:
    """The rows of a file that are not blank.

    In this package a `row` is a position in a grid, from 0, and a `line` is the number that an
    editor or a spreadsheet shows for it. `grid[3:]` and `grid[positions]` select rows.

    Attributes:
        cells: Trimmed text, with null for an empty cell. The columns' names mean nothing.
        lines: The line of each row. Where one is skipped, the file has a blank line.
        widths: How many cells each row had in the file, empty ones included.
        separator: What separates the cells of a text file. None for a sheet.
        options: What the user said about the file.
        notes: What was done so far, to be told to the user.
        legend: The marks that the file's own notes explain, with their meanings.
        day_zero: The date from which a spreadsheet counts its days.
    """

    cells: pl.DataFrame
    lines: pl.Series
    widths: pl.Series
    separator: str | None
    options: ReadingOptions
    notes: tuple[Message, ...] = ()
    legend: dict[str, str] = field(default_factory=dict)
    day_zero: date = date(1899, 12, 30)

    def __getitem__(self, rows: slice | pl.Series) -> "Grid":
        return replace(
            self, cells=self.cells[rows], lines=self.lines[rows], widths=self.widths[rows]
        )

    def with_notes(self, *notes: Message) -> "Grid":
        """Return this grid with more notes after those that it has."""
        return replace(self, notes=(*self.notes, *notes))

    def without_blank_rows(self) -> "Grid":
        """Return the rows that have at least one cell."""
        filled = self.cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        if filled.all():
            return self
        return self[filled.arg_true()]

    def filled_counts(self) -> pl.Series:
        """Count the cells of each row that are not empty."""
        return self.cells.select(pl.sum_horizontal(pl.all().is_not_null())).to_series()

    def text(self, row: int) -> str:
        """Join the cells of a row into one line of text."""
        return ", ".join(as_seen(cell) for cell in self.cells.row(row) if cell)

    def place(self, row: int) -> Message:
        """Name a row for a message: "line 3" in a text file, and "row 3" in a sheet."""
        if self.separator:
            return msg("layout.line", n=self.lines[row])
        return msg("layout.row", n=self.lines[row])

    def opening_place(self, row: int) -> Message:
        """Name a row at the opening of a sentence: "Line 3" or "Row 3"."""
        if self.separator:
            return msg("layout.line_opening", n=self.lines[row])
        return msg("layout.row_opening", n=self.lines[row])

    def name_lines(self, lines: Sequence[int]) -> Message:
        """Name several lines for a message: "lines 3 and 4" or "rows 3 and 4"."""
        if self.separator:
            return msg("layout.lines", n=len(lines), numbers=listed(lines))
        return msg("layout.rows", n=len(lines), numbers=listed(lines))


def as_seen(cell: str) -> str:
    """Return a cell as its user sees it, on one line and without the mark of a stored number."""
    return " ".join(cell.removeprefix(STORED).split())


def build_grid(rows: Iterator[NumberedRow], separator: str | None, options: ReadingOptions) -> Grid:
    """Collect rows of any lengths into a grid that is as wide as the longest.

    Raises:
        InputError: As soon as the rows pass the limits on an import's size.
    """
    # The empty first part gives an empty file a grid too.
    parts = [pl.DataFrame(schema={"0": pl.String})]
    lines: list[int] = []
    widths: list[int] = []
    while batch := list(islice(rows, _BATCH_ROWS)):
        batch_widths = [len(row.cells) for row in batch]
        lines += [row.line for row in batch]
        widths += batch_widths
        width = max(parts[-1].width, *batch_widths)
        check_shape(len(lines), width)
        parts.append(_trimmed_cells(batch, width))
    grid = Grid(
        cells=pl.concat(parts, how="diagonal"),
        lines=pl.Series(lines),
        widths=pl.Series(widths),
        separator=separator,
        options=options,
    )
    return grid.without_blank_rows()


def _trimmed_cells(rows: list[NumberedRow], width: int) -> pl.DataFrame:
    """Spread rows over `width` columns of trimmed text, with null for an empty or absent cell."""
    lists = pl.Series(pa.array([row.cells for row in rows], pa.list_(pa.large_string())))
    cells = lists.to_frame().select(
        pl.first().list.get(position, null_on_oob=True).alias(str(position))
        for position in range(width)
    )
    return cells.select(pl.all().str.strip_chars(_PADDING).replace("", None))


@dataclass(frozen=True, kw_only=True)
class GridColumn:
    """One column of a table's data, still as text.

    Attributes:
        name: Its final name.
        cells: Its cells, of which those that a workbook stores as numbers start with `STORED`.
        body: The rows of data that it is a column of.
        as_text: Whether `--text` names it.
        remarks: What was done to its cells so far.
    """

    name: str
    cells: pl.Series
    body: Grid
    as_text: bool
    remarks: tuple[Message, ...] = ()

    @cached_property
    def plain(self) -> pl.Series:
        """The cells without the mark of a stored number."""
        return self.cells.str.strip_prefix(STORED)

    @property
    def options(self) -> ReadingOptions:
        """What the user said about the file."""
        return self.body.options

    def cite(self, mask: pl.Series) -> Message:
        """Quote the first cell where `mask` is true: "'x' (line 3, column 'gdp')"."""
        row = mask.arg_true()[0]
        cell = as_seen(self.cells[row])[:_MOST_CITED_CHARACTERS]
        return msg("cell.cited", cell=cell, place=self.body.place(row), name=self.name)


class TypedColumn(NamedTuple):
    """A column's typed values, and remarks for the user on how they were read."""

    values: pl.Series
    remarks: tuple[Message, ...] = ()
