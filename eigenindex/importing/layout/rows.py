"""Single rows of a grid, with each cell classed as a number, a word or a gap.

Finding the header and the closing notes means judging rows one by one in Python. So this is done
only for the rows at the top and at the bottom of a grid.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal

import polars as pl

from eigenindex.importing.cells import marks
from eigenindex.importing.cells.numbers import looks_numeric
from eigenindex.importing.grid import Grid, as_seen
from eigenindex.importing.options import ReadingOptions
from eigenindex.importing.vocabulary import GAP_WORDS, GAPS

CellKind = Literal["number", "word", "gap"]

# The first cell of a row that says something about the file: "Source:", "Last updated", "Table 3".
_DETAIL = re.compile(r".*[:：]|(data )?source|exported.*|last updated.*|table \d.*", re.I)


@dataclass(frozen=True, kw_only=True)
class Row:
    """One row of a grid. Columns are given by their positions, from 0.

    Attributes:
        cells: Its cells as the user sees them, with "" for an empty one.
        kinds: What each cell is. An empty cell is a gap, and so is a sign such as `..`.
        filled: The columns whose cells are not empty. There is at least one.
        follows_blank: Whether the file has a blank line just above it.
    """

    cells: list[str]
    kinds: list[CellKind]
    filled: list[int]
    follows_blank: bool

    def at(self, columns: Sequence[int]) -> list[str]:
        """Return its cells in these columns, empty ones included."""
        return [self.cells[column] for column in columns]

    def filled_at(self, columns: Sequence[int]) -> list[str]:
        """Return those of its cells in these columns that are not empty."""
        return [cell for cell in self.at(columns) if cell]

    def numbers(self, columns: Sequence[int]) -> list[str]:
        """Return those of its cells in these columns that are numbers."""
        return [self.cells[column] for column in columns if self.kinds[column] == "number"]

    def words(self, columns: Sequence[int]) -> list[str]:
        """Return those of its cells in these columns that are words."""
        return [self.cells[column] for column in columns if self.kinds[column] == "word"]

    @property
    def first_cell(self) -> str:
        """Its first cell that is not empty."""
        return self.cells[self.filled[0]]

    @property
    def is_detail(self) -> bool:
        """Whether it says something about the file, as `Source:, NBS` does."""
        return bool(_DETAIL.fullmatch(self.first_cell))


def classify_rows(grid: Grid) -> list[Row]:
    """Describe each row of a short part of a grid."""
    texts = [_shown_cells(cells) for cells in grid.cells.rows()]
    kinds = _classify_cells(set(chain.from_iterable(texts)), grid.options)
    line_steps = grid.lines.diff().fill_null(1)
    return [
        Row(
            cells=cells,
            kinds=[kinds[cell] for cell in cells],
            filled=[column for column, cell in enumerate(cells) if cell],
            follows_blank=line_step > 1,
        )
        for cells, line_step in zip(texts, line_steps, strict=True)
    ]


def _shown_cells(cells: Sequence[str | None]) -> list[str]:
    return [as_seen(cell or "") for cell in cells]


def _classify_cells(texts: set[str], options: ReadingOptions) -> dict[str, CellKind]:
    """Class each distinct text. A flagged number is a number, and so is a code such as -999."""
    frame = pl.DataFrame({"cell": list(texts)}, {"cell": pl.String})
    cell = pl.col("cell")
    given_gaps = chain.from_iterable(options.missing_by_column.values())
    withheld = frame.filter(cell.str.contains(marks.WITHHELD + r"|^\*{2,}$"))["cell"]
    unflagged = cell.str.replace(marks.FLAGGED, "$1")
    numbers = frame.filter(looks_numeric(cell) | looks_numeric(unflagged))["cell"]

    # Each class overrules those before it.
    kinds: dict[str, CellKind] = dict.fromkeys(texts, "word")
    kinds.update(dict.fromkeys(["", *GAPS, *GAP_WORDS, *given_gaps, *withheld], "gap"))
    kinds.update(dict.fromkeys(numbers, "number"))
    return kinds
