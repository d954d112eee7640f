"""Finding the column names among titles, group names and units."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain

import polars as pl

from eigenindex.errors import refusal
from eigenindex.importing.cells import marks
from eigenindex.importing.cells.dates import is_time
from eigenindex.importing.cells.numbers import looks_numeric
from eigenindex.importing.grid import Grid, shown
from eigenindex.importing.layout.names import descriptions, joined_names, needs_group, says_units
from eigenindex.importing.layout.printed import block_width
from eigenindex.importing.vocabulary import GAP_WORDS, GAPS, is_period_name, year_in
from eigenindex.messages import msg

_SAMPLE_ROWS = 200
_MOST_HEADER_ROWS = 6
_DETAIL = re.compile(r".*[:：]|(data )?source|exported.*|last updated.*|table \d.*", re.I)
_UNIT_LABEL = re.compile(
    r"(?i:\W*(units?|unidad|unidade|einheit|unité|单位|计量单位|甲)\W*)|[(\[（].*[)\]）]|-|text"
)
_NUMBERING_LABEL = re.compile(r"栏 ?[次号目]|列 ?[次号]|col(umn|\.) ?(no\.?|number)", re.I)


@dataclass(frozen=True)
class Header:
    """The rows that name the columns, the first row of data, and the columns of numbers.

    `labels` and `units` are what its other rows say, by column name.
    """

    rows: list[int]
    start: int
    cells: list[str]
    numeric: list[int]
    labels: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Row:
    """A row's cells, each known as a number, a word or else a gap."""

    cells: list[str]
    kinds: list[str]
    filled: list[int]
    follows_blank: bool

    def at(self, columns: Sequence[int]) -> list[str]:
        """Its cells in some columns."""
        return [self.cells[j] for j in columns]

    def numbers(self, columns: Sequence[int]) -> list[str]:
        """Its numbers in some columns."""
        return [self.cells[j] for j in columns if self.kinds[j] == "number"]

    def words(self, columns: Sequence[int]) -> list[str]:
        """Its words in some columns."""
        return [self.cells[j] for j in columns if self.kinds[j] == "word"]

    @property
    def is_detail(self) -> bool:
        """Whether it says something about the file, like `Source:, NBS`."""
        return bool(_DETAIL.fullmatch(self.cells[self.filled[0]]))


def rows_of(grid: Grid) -> list[Row]:
    """The rows of a short part of a grid, to be judged one by one."""
    texts = [[shown(cell or "") for cell in row] for row in grid.cells.rows()]
    flat = pl.DataFrame({"cell": list(set().union(*texts))}, {"cell": pl.String})
    given = chain.from_iterable(grid.options.missing_by_column.values())
    kind = dict.fromkeys(["", *GAPS, *GAP_WORDS, *given], "gap")
    cell = pl.col("cell")
    kind |= dict.fromkeys(
        flat.filter(cell.str.contains(marks.WITHHELD + r"|^\*{2,}$"))["cell"], "gap"
    )
    unflagged = cell.str.replace(marks.FLAGGED, "$1")
    kind |= dict.fromkeys(
        flat.filter(looks_numeric(cell) | looks_numeric(unflagged))["cell"], "number"
    )
    return [
        Row(row, [kind.get(c, "word") for c in row], [j for j, c in enumerate(row) if c], step > 1)
        for row, step in zip(texts, grid.lines.diff().fill_null(1), strict=True)
    ]


def find_header(grid: Grid) -> Header:
    """Locate the header, or take it from --header-row."""
    if grid.options.header_row is not None:
        return _given(grid, grid.options.header_row)
    top = _Top(grid[:_SAMPLE_ROWS])
    rows, used = top.rows, top.used
    if len(used) < 2:
        raise refusal("layout.no_table")
    below = range(top.after_details() if len(used) == 2 else 0, len(rows))
    widest = max(below, key=lambda n: len(rows[n].filled))
    first = next((n for n in below if top.spans(rows[n])), widest)
    if top.is_data(rows[first]):
        # A header with many unnamed columns does not span the table.
        above = [n for n in range(first) if 2 * len(rows[n].filled) >= max(len(used), 3)]
        if not above or top.is_data(rows[above[0]]):
            raise refusal(
                "layout.no_header",
                place=grid.place(first, opening=True),
                text=grid.text(first)[:60],
                line=grid.lines[first],
            )
        first = above[0]
    block = [first]
    while block[0] and top.lacks_names(block[0]):
        block.insert(0, block[0] - 1)
    for n in range(first + 1, min(first + _MOST_HEADER_ROWS, len(rows) - 1)):
        if not top.continues(n):
            break
        restarts = rows[n].follows_blank or rows[n - 1].is_detail
        block = [n] if restarts and rows[n].cells[used[0]] and top.spans(rows[n]) else [*block, n]
    naming = top.naming([block[0], *(n for n in block[1:] if not top.numbers_columns(n))])
    crowded = (n for n in range(block[0]) if len(rows[n].numbers(top.numeric)) > 1)
    if stray := [n for n in crowded if top.is_data(rows[n])]:
        raise refusal("layout.data_above_header", place=grid.place(stray[0], opening=True))
    names = joined_names([rows[n].cells for n in naming], top.numeric)
    described = descriptions(names, [rows[n].cells for n in block if n > naming[-1]], top.numeric)
    return Header(naming, block[-1] + 1, names, top.numeric, *described)


def _given(grid: Grid, line: int) -> Header:
    row = grid.lines.index_of(line) if line else -1
    if row is None:
        unit = msg("layout.a_line") if grid.separator else msg("layout.a_row")
        raise refusal("layout.bad_header_row", line=line, unit=unit)
    top = _Top(grid[max(row, 0) : row + _SAMPLE_ROWS])
    if not line:
        return Header([], 0, [""] * grid.cells.width, top.numeric)
    more = [top.rows[1].cells] if len(top.rows) > 2 and top.continues(1) else []
    names = top.rows[0].cells
    described = descriptions(names, more, top.numeric)
    return Header([row], row + 1 + len(more), names, top.numeric, *described)


class _Top:
    """The first `rows` of a grid, the columns `used` by its table, and the `numeric` ones."""

    def __init__(self, grid: Grid) -> None:
        self.rows = rows_of(grid)
        counts = sorted(len(row.filled) for row in self.rows if len(row.filled) > 1) or [0]
        # Titles and notes are narrower than the table, however many of them there are.
        least = max(2, counts[len(counts) * 3 // 4] // 2 + 1)
        wide = [row for row in self.rows if len(row.filled) >= least]
        self.used = sorted({j for row in wide for j in row.filled})
        kinds = {j: [row.kinds[j] for row in wide[1:] or wide] for j in self.used}
        self.numeric = [
            j for j, k in kinds.items() if k.count("number") >= max(k.count("word") - 1, 1)
        ]
        self.labels = sorted({*self.used} - {*self.numeric})

    def after_details(self) -> int:
        """Where a two-column table starts. `Source, NBS` above it is as wide as its header."""
        start = numbers = 0
        for n, row in enumerate(self.rows[:-1]):
            if numbers < 2 and row.follows_blank and row.kinds.count("word") == 2:
                start = n
            numbers += "number" in row.kinds
        return start

    def spans(self, row: Row) -> bool:
        return all(row.at(self.used[1:])) or len(row.filled) >= max(3, 0.6 * len(self.used))

    def is_data(self, row: Row) -> bool:
        numbers = row.numbers(self.numeric)
        return len(numbers) > len(row.words(self.numeric)) and not all(map(_dates_column, numbers))

    def lacks_names(self, n: int) -> bool:
        """Whether a row has only units or dates over the numbers, and the one above has more."""
        above, row = self.rows[n - 1], self.rows[n]
        named = len(above.words(self.numeric))
        if row.follows_blank or above.is_detail or named < min(2, max(len(self.numeric), 1) / 2):
            return False
        cells = list(filter(None, row.at(self.numeric)))
        same_time = len(set(cells)) < len(cells) and all(map(is_time, cells))
        return says_units(cells) or (same_time and says_units(above.at(self.numeric)))

    def continues(self, n: int) -> bool:
        """Whether a row under a header row is more header: units, a translation or finer names."""
        if self.numbers_columns(n):
            return True
        above, row, numeric = self.rows[n - 1], self.rows[n], self.numeric
        new = (row.cells[j] for j in self.labels if row.cells[j] not in ("", above.cells[j]))
        labelled = not all(_UNIT_LABEL.fullmatch(cell) or is_period_name(cell) for cell in new)
        if row.filled == self.used[:1] and self.used[0] in numeric:
            return False  # a heading, over a column of ranks
        if numbers := row.numbers(numeric):
            grouped = len(set(above.at(numeric))) < len(numeric)
            unfinished = grouped or above.is_detail or (bool(self.labels) and not labelled)
            several = len(numbers) > 1 or (len(numeric) == 1 and not labelled)
            return unfinished and several and all(map(_dates_column, numbers))
        if not labelled:
            return bool(numeric)
        # `Tibet, x, x` and `Tibet, <5, 7*` are entities with odd values, and must not be lost.
        words = row.words(numeric)
        if not any(above.at(self.labels)) and says_units(row.at(numeric)):
            return True
        names = {word for word in words if not re.match(r"\W*\d", word) or year_in(word)}
        # Under codes, even one label shows by its length.
        coded = all(re.fullmatch(r"\w*[\d_]\w*", cell) for cell in above.at(numeric))
        long = (
            coded and all(len(name.encode()) > 5 for name in names) and not is_time(above.cells[-1])
        )
        apart = len(names) > 1 or row.follows_blank or above.is_detail or long
        return apart and len(words) == len(numeric) < 2 * len(names)

    def numbers_columns(self, n: int) -> bool:
        """Whether a row only numbers the columns, like `栏次, 1, 2` or `甲, (1), (2)`."""
        labels = list(filter(None, self.rows[n].at(self.labels)))
        if labels and _NUMBERING_LABEL.fullmatch(labels[0]):
            return True
        numbers = self.rows[n].numbers(self.used)
        if len(numbers) < 2 or not all(re.fullmatch(r"[(（]?\d+[)）]?", cell) for cell in numbers):
            return False
        counts = [int(cell.strip("(（)）")) for cell in numbers]
        if not any(cell.isdecimal() for cell in numbers):
            return counts == list(range(counts[0], counts[0] + len(counts)))
        if counts != list(range(1, len(counts) + 1)) or not self.labels:
            return False
        if labels[:1] == ["甲"]:
            # Where 乙 follows, 甲 is the first entity of a textbook's example.
            return not any("乙" in below.cells for below in self.rows[n + 1 :])
        return len(counts) > 2 and all(label in numbers for label in labels)

    def naming(self, block: list[int]) -> list[int]:
        """One row that names every column differently, or else all the rows that help to."""
        for n in block:
            units = n > block[0] and says_units(self.rows[n].at(self.numeric))
            vague = n > block[0] and any(map(needs_group, self.rows[n].at(self.numeric)))
            if len(set(self.rows[n].at(self.used)) - {""}) == len(self.used) and not (
                units or vague
            ):
                return [n]
        first = block[0]
        above, cells = self.rows[first - 1], self.rows[first].at(self.used)
        distinct = len(set(cells)) == len(cells)
        # Over blocks side by side, `Table 1 ... Unit: tonnes` is a title and names no group.
        title = block_width(cells) and re.search("[:：]", "".join(above.cells))
        groups = first and len(above.filled) > 1 and not self.rows[first].follows_blank
        if groups and not title and not (cells[0] and distinct):
            return [first - 1, *block]
        below = [self.rows[n].cells[self.used[0]] for n in block[1:]]
        if distinct and all(cells[1:]) and not any(below[-1:] if cells[0] else below):
            return [first]
        return block


def _dates_column(cell: str) -> bool:
    return bool(year_in(cell)) or is_time(cell)
