"""The cells of a text file or a sheet, before anything is known about the table in them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from itertools import islice

import polars as pl
import pyarrow as pa

from eigenindex.importing.options import ReadingOptions
from eigenindex.importing.table import check_shape
from eigenindex.messages import Message, listed, msg

# Starts a cell that a workbook stores as a number, so its point is surely a decimal point.
# Readers remove this character from text.
STORED = "\x00"

# A column's values, and remarks on how they were read.
Typed = tuple[pl.Series, list[Message]]

_PADDING = " \t\r\n\x0b\x0c\x1a\xa0\u2002\u2003\u2007\u2009\u200b\u200e\u200f\u202f\u3000\ufeff"
_BATCH = 10_000


@dataclass(frozen=True)
class Grid:
    """The rows that are not blank, as trimmed text with null for an empty cell.

    `lines` numbers each row as an editor or a spreadsheet does. `widths` counts its cells,
    empty ones included. `separator` is None for a sheet. Every part of a grid shares its `notes`.
    `legend` has the marks that the file explains, and a sheet counts its days from `day_zero`.
    """

    cells: pl.DataFrame
    lines: pl.Series
    widths: pl.Series
    separator: str | None
    options: ReadingOptions
    notes: list[Message] = field(default_factory=list)
    legend: dict[str, str] = field(default_factory=dict)
    day_zero: date = date(1899, 12, 30)

    def places(self, lines: Sequence[int]) -> Message:
        """Some of its `lines` as notes name them: ``lines 3 and 4``."""
        return msg(
            "layout.lines" if self.separator else "layout.rows", n=len(lines), numbers=listed(lines)
        )

    def place(self, row: int, opening: bool = False) -> Message:
        """A row as errors name it: ``line 3``, or ``Line 3`` at the `opening` of a sentence."""
        n = self.lines[row]
        if opening:
            return (
                msg("layout.line_opening", n=n)
                if self.separator
                else msg("layout.row_opening", n=n)
            )
        return msg("layout.line", n=n) if self.separator else msg("layout.row", n=n)

    def __getitem__(self, rows: slice | pl.Series) -> "Grid":
        lines, widths = self.lines[rows], self.widths[rows]
        return replace(self, cells=self.cells[rows], lines=lines, widths=widths)

    def without_blanks(self) -> "Grid":
        """The rows that hold something."""
        filled = self.cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        return self if filled.all() else self[filled.arg_true()]

    def text(self, row: int) -> str:
        """A row's cells on one line."""
        return ", ".join(shown(cell) for cell in self.cells.row(row) if cell)


def shown(cell: str) -> str:
    """A cell as its user sees it, on one line."""
    return " ".join(cell.removeprefix(STORED).split())


def grid_of(
    rows: Iterator[tuple[int, Sequence[str]]], separator: str | None, options: ReadingOptions
) -> Grid:
    """Collect numbered rows of any lengths."""
    parts, lines, widths = [pl.DataFrame(schema={"0": pl.String})], [], []
    while batch := list(islice(rows, _BATCH)):
        lines += [line for line, _ in batch]
        widths += [len(cells) for _, cells in batch]
        widest = max(parts[-1].width, *widths[-len(batch) :])
        check_shape(len(lines), widest)
        lists = pl.Series(pa.array([cells for _, cells in batch], pa.list_(pa.large_string())))
        columns = (pl.first().list.get(n, null_on_oob=True).alias(str(n)) for n in range(widest))
        part = lists.to_frame().select(columns)
        parts.append(part.select(pl.all().str.strip_chars(_PADDING).replace("", None)))
    cells = pl.concat(parts, how="diagonal")
    return Grid(cells, pl.Series(lines), pl.Series(widths), separator, options).without_blanks()


@dataclass(frozen=True)
class GridColumn:
    """One column of the table's body. `as_text` says that --text names it."""

    name: str
    cells: pl.Series
    body: Grid
    as_text: bool
    remarks: tuple[Message, ...] = ()

    @cached_property
    def plain(self) -> pl.Series:
        """The cells without the mark of a stored number."""
        return self.cells.str.strip_prefix(STORED)

    def cite(self, mask: pl.Series) -> Message:
        """The first cell that a mask picks, and where it is: ``'x' (line 3, column 'gdp')``."""
        row = mask.arg_true()[0]
        cell, place = shown(self.cells[row])[:60], self.body.place(row)
        return msg("cell.cited", cell=cell, place=place, name=self.name)
