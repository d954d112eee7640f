"""Finding the column names among titles, group names and units."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from eigenindex.errors import refusal
from eigenindex.importing.cells.numbers import looks_numeric
from eigenindex.importing.grid import Grid, shown
from eigenindex.importing.layout.blocks import block_width
from eigenindex.importing.options import ReadingOptions
from eigenindex.importing.vocabulary import GAP_WORDS, GAPS, year_in
from eigenindex.messages import msg
from eigenindex.schemas.definition.settings import fold

_SAMPLE_ROWS = 200
_MOST_HEADER_ROWS = 6
_DETAIL = re.compile(r".*[:：]|(data )?source|exported.*|last updated.*|table \d.*", re.I)
_UNIT_LABEL = re.compile(r"\W*(units?|unidad|unidade|einheit|unité|单位|计量单位|甲)\W*", re.I)
_NUMBERING_LABEL = re.compile(r"栏 ?[次号目]|列 ?[次号]|col(umn|\.) ?(no\.?|number)", re.I)


@dataclass(frozen=True)
class Header:
    """The rows that name the columns, the first row of data, and the columns of numbers."""

    rows: list[int]
    start: int
    cells: list[str]
    numeric: list[int]


class Excerpt:
    """Some rows of a grid, each cell known as a number, a gap or a word."""

    def __init__(self, grid: Grid, options: ReadingOptions) -> None:
        self.lines = grid.lines.to_list()
        self.rows = [[shown(cell or "") for cell in row] for row in grid.cells.rows()]
        flat = pl.DataFrame({"cell": [cell for row in self.rows for cell in row]}).unique()
        self._numbers = set(flat.filter(looks_numeric(pl.col("cell")))["cell"])
        self._gaps = {"", *GAPS, *GAP_WORDS, *options.missing}

    def filled(self, row: int) -> list[int]:
        """The columns in which a row has something."""
        return [column for column, cell in enumerate(self.rows[row]) if cell]

    def numbers(self, row: int, columns: Sequence[int]) -> list[str]:
        """A row's numbers in some columns."""
        return [cell for column in columns if (cell := self.rows[row][column]) in self._numbers]

    def words(self, row: int, columns: Sequence[int]) -> list[str]:
        """A row's cells in some columns that are neither numbers nor gaps."""
        cells = (self.rows[row][column] for column in columns)
        return [cell for cell in cells if cell not in self._numbers and cell not in self._gaps]

    def follows_blank(self, row: int) -> bool:
        """Whether a blank row lies just above."""
        return row > 0 and self.lines[row] > self.lines[row - 1] + 1


def find_header(grid: Grid, options: ReadingOptions) -> Header:
    """Locate the header, or take it from --header-row."""
    if options.header_row is not None:
        return _given(grid, options, options.header_row)
    sample = Excerpt(grid[:_SAMPLE_ROWS], options)
    used, numeric = _table_columns(sample)
    if len(used) < 2:
        raise refusal("layout.no_table")
    start = _after_details(sample) if len(used) == 2 else 0
    below = range(start, len(sample.rows))
    first = next((row for row in below if _spans(sample, row, used)), None)
    if first is None:
        first = max(below, key=lambda row: len(sample.filled(row)))
    if _is_data(sample, first, numeric):
        # A header with many unnamed columns does not span the table.
        above = [row for row in range(first) if 2 * len(sample.filled(row)) >= max(len(used), 3)]
        if not above or _is_data(sample, above[0], numeric):
            line = sample.lines[first]
            raise refusal(
                "layout.no_header",
                place=grid.place(first, opening=True),
                text=grid.text(first)[:60],
                line=line,
            )
        first = above[0]
    block = [first]
    for row in range(first + 1, min(first + _MOST_HEADER_ROWS, len(sample.rows) - 1)):
        if not _continues(sample, row, used, numeric):
            break
        restarts = sample.follows_blank(row) or _is_detail(sample, row - 1)
        named = bool(sample.rows[row][used[0]]) and _spans(sample, row, used)
        block = [row] if restarts and named else [*block, row]
    naming = [row for row in block[1:] if not _numbers_columns(sample, row, used, numeric)]
    rows = _naming_rows(sample, [block[0], *naming], used)
    if stray := [
        row
        for row in range(first)
        if len(sample.numbers(row, numeric)) > 1 and _is_data(sample, row, numeric)
    ]:
        raise refusal("layout.data_above_header", place=grid.place(stray[0], opening=True))
    return Header(rows, block[-1] + 1, _joined([sample.rows[row] for row in rows]), numeric)


def _given(grid: Grid, options: ReadingOptions, line: int) -> Header:
    row = grid.lines.index_of(line) if line else -1
    if row is None:
        unit = msg("layout.a_line") if grid.separator else msg("layout.a_row")
        raise refusal("layout.bad_header_row", line=line, unit=unit)
    sample = Excerpt(grid[max(row, 0) : row + _SAMPLE_ROWS], options)
    used, numeric = _table_columns(sample)
    if not line:
        return Header([], 0, [""] * grid.cells.width, numeric)
    units = len(sample.rows) > 2 and _continues(sample, 1, used, numeric)
    return Header([row], row + 1 + units, sample.rows[0], numeric)


def _table_columns(sample: Excerpt) -> tuple[list[int], list[int]]:
    """The columns that the table's rows use, and those of them that hold numbers."""
    filled = {row: sample.filled(row) for row in range(len(sample.rows))}
    counts = sorted(len(columns) for columns in filled.values() if len(columns) > 1)
    if not counts:
        return [], []
    # Titles and notes are narrower than the table, however many of them there are.
    least = max(2, counts[len(counts) * 3 // 4] // 2 + 1)
    rows = [row for row, columns in filled.items() if len(columns) >= least]
    used = sorted({column for row in rows for column in filled[row]})
    numeric = []
    for column in used:
        numbers = sum(len(sample.numbers(row, [column])) for row in rows[1:] or rows)
        if numbers and numbers >= sum(len(sample.words(row, [column])) for row in rows[1:]) - 1:
            numeric.append(column)
    return used, numeric


def _after_details(sample: Excerpt) -> int:
    """Where a two-column table starts. `Source, NBS` above it is as wide as its header."""
    start = numbers = 0
    for row in range(len(sample.rows) - 1):
        if sample.follows_blank(row) and len(sample.words(row, sample.filled(row))) == 2:
            start = row
        numbers += bool(sample.numbers(row, sample.filled(row)))
        if numbers > 1:
            break
    return start


def _spans(sample: Excerpt, row: int, used: list[int]) -> bool:
    filled = set(sample.filled(row))
    return filled >= set(used[1:]) or len(filled) >= max(3, 0.6 * len(used))


def _are_years(numbers: list[str]) -> bool:
    return all(year_in(number) for number in numbers)


def _is_data(sample: Excerpt, row: int, numeric: list[int]) -> bool:
    numbers = sample.numbers(row, numeric)
    return len(numbers) > len(sample.words(row, numeric)) and not _are_years(numbers)


def _continues(sample: Excerpt, row: int, used: list[int], numeric: list[int]) -> bool:
    """Whether a row under a header row is more header: units, a translation or finer names."""
    numbers, words = sample.numbers(row, numeric), sample.words(row, numeric)
    labels = [
        cell
        for column in used
        if column not in numeric
        and (cell := sample.rows[row][column])
        and cell != sample.rows[row - 1][column]
        and not _UNIT_LABEL.fullmatch(cell)
        and not re.fullmatch(r"[(\[（].*[)\]）]|-|text", cell)
    ]
    above = [sample.rows[row - 1][column] for column in numeric]
    if _numbers_columns(sample, row, used, numeric):
        return True
    if numbers:
        repeats = len(set(above)) < len(above)
        return (
            len(numbers) > 1
            and _are_years(numbers)
            and (
                repeats or (not labels and len(numeric) < len(used)) or _is_detail(sample, row - 1)
            )
        )
    if not labels:
        return bool(numeric)
    # `Tibet, x, x` and `Tibet, <5, 7*` are entities with odd values, and must not be lost.
    names = {word for word in words if not re.match(r"\W*\d", word) or year_in(word)}
    return (
        len(words) == len(numeric)
        and 2 * len(names) > len(numeric)
        and (len(names) > 1 or sample.follows_blank(row) or _is_detail(sample, row - 1))
    )


def _numbers_columns(sample: Excerpt, row: int, used: list[int], numeric: list[int]) -> bool:
    """Whether a row only numbers the columns, like `栏次, 1, 2` or `甲, (1), (2)`."""
    cells = sample.rows[row]
    labels = [cells[column] for column in used if column not in numeric and cells[column]]
    if labels and _NUMBERING_LABEL.fullmatch(labels[0]):
        return True
    numbers = sample.numbers(row, used)
    if len(numbers) < 2 or not all(re.fullmatch(r"[(（]?\d+[)）]?", cell) for cell in numbers):
        return False
    counts = [int(cell.strip("(（)）")) for cell in numbers]
    if not any(cell.isdecimal() for cell in numbers):
        return counts == list(range(counts[0], counts[0] + len(counts)))
    if counts != list(range(1, len(counts) + 1)) or len(numeric) == len(used):
        return False
    if labels[:1] == ["甲"]:
        # Where 乙 follows, 甲 is the first entity of a textbook's example.
        return not any("乙" in below for below in sample.rows[row + 1 :])
    return len(counts) > 2 and all(label in numbers for label in labels)


def _is_detail(sample: Excerpt, row: int) -> bool:
    """Whether a row says something about the file, like `Source:, NBS`."""
    return bool(_DETAIL.fullmatch(sample.rows[row][sample.filled(row)[0]]))


def _naming_rows(sample: Excerpt, block: list[int], used: list[int]) -> list[int]:
    """One row that names every column differently, or else all the rows that help to."""
    for row in block:
        cells = [sample.rows[row][column] for column in used]
        if all(cells) and len(set(cells)) == len(cells):
            return [row]
    first = block[0]
    cells = [sample.rows[first][column] for column in used]
    lacking = not cells[0] or len(set(cells)) < len(cells)
    if first and block_width(cells) and re.search("[:：]", "".join(sample.rows[first - 1])):
        # Over blocks side by side, `Table 1 ... Unit: tonnes` is a title and names no group.
        lacking = False
    if lacking and first and not sample.follows_blank(first) and len(sample.filled(first - 1)) > 1:
        return [first - 1, *block]
    if len(block) > 1 and all(cells[1:]) and len(set(cells)) == len(cells):
        return block if sample.rows[block[-1]][used[0]] else [first]
    return block


def _joined(rows: list[list[str]]) -> list[str]:
    """Stacked names as one. A group's name reaches right, over the finer names below it."""
    rows = [list(row) for row in rows]
    for level, row in enumerate(rows[:-1]):
        for column in range(1, len(row)):
            new_group = any(upper[column] != upper[column - 1] for upper in rows[:level])
            below = rows[level + 1]
            if not row[column] and below[column] and below[column - 1] and not new_group:
                row[column] = row[column - 1]
    return [" ".join(dict.fromkeys(filter(None, cells))) for cells in zip(*rows, strict=True)]


def distinct_names(cells: list[str], notes: list[str]) -> list[str]:
    """GridColumn names without padding, none empty, and no two alike in any letter case."""
    names = [unicodedata.normalize("NFC", shown(cell.replace("\x00", ""))) for cell in cells]
    reserved = set(map(fold, names))
    taken: set[str] = set()
    for position, cell in enumerate(names):
        name = re.sub(" ", "", cell) if re.fullmatch(r"[一-鿿]( [一-鿿])+", cell) else cell
        if name.startswith("^") and name.endswith("$"):
            # polars takes such a name for a pattern.
            name += "_"
            notes.append(f"Column {position + 1}, '{cell}', is called '{name}'.")
        if not name or fold(name) in taken:
            stem, number = (name, 2) if name else ("column", position + 1)
            while fold(name := f"{stem}_{number}") in reserved | taken:
                number += 1
            fault = f"repeats the name '{cell}'" if cell else "has no name"
            notes.append(f"Column {position + 1} {fault}, so it is called '{name}'.")
        names[position] = name
        taken.add(fold(name))
    return names
