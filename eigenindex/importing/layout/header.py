r"""Find the rows that name a table's columns, among titles, group names and units.

    Table 3. Household income                  a title
             Income            Jobs            names of groups     \
    Region   urban    rural    total           finer names          |  the header block
             (yuan)   (yuan)   (1,000)         units                |
    栏次      1        2        3               column numbers      /
    North    412      198      75              the first row of data

The search starts at the first row that spans the table, and grows a block from it upwards and
downwards. Then it picks the rows of the block that are needed to name the columns. The others may
give labels and units. What a single row is, `outline.Outline` judges.
"""

import re
from dataclasses import dataclass, field

from eigenindex.errors import refusal
from eigenindex.importing.grid import SAMPLE_ROWS, Grid
from eigenindex.importing.layout.names import describe_columns, join_names, needs_group, says_units
from eigenindex.importing.layout.outline import FEWEST_CELLS_IN_WIDE_ROW, GridOutline
from eigenindex.importing.layout.printed import block_width
from eigenindex.messages import msg

# A header is followed down for this many rows. That is room for groups, names, a translation, units
# and column numbers, and it limits the harm if rows of text data are mistaken for more header.
_MOST_HEADER_ROWS = 6


@dataclass(frozen=True, kw_only=True)
class Header:
    """Where a table starts in its grid, and what its columns are called.

    Attributes:
        rows: The rows that the names are from. There are none with `--header-row 0`.
        data_start: The first row after the header.
        names: A name for each column of the grid. It is "" if the column has none.
        numeric_columns: The positions of the columns that hold numbers.
        labels: The descriptions that further rows of the header give, by column name.
        units: The units that they give, by column name.
    """

    rows: list[int]
    data_start: int
    names: list[str]
    numeric_columns: list[int]
    labels: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)


def find_header(grid: Grid) -> Header:
    """Locate a grid's header, or take it from `--header-row`.

    Raises:
        InputError: If there is no table, if it has no header, or if data stands above the header.
    """
    if grid.options.header_row is not None:
        return _given_header(grid, grid.options.header_row)
    outline = GridOutline(grid[:SAMPLE_ROWS])
    if len(outline.used_columns) < 2:
        raise refusal("layout.no_table")
    block = _header_block(outline, _first_header_row(outline, grid))
    naming_rows = _naming_rows(outline, block)
    _refuse_data_above(outline, block[0], grid)

    numeric = outline.numeric_columns
    names = join_names([outline.rows[row].cells for row in naming_rows], numeric)
    rows_below = [outline.rows[row].cells for row in block if row > naming_rows[-1]]
    descriptions = describe_columns(names, rows_below, numeric)
    return Header(
        rows=naming_rows,
        data_start=block[-1] + 1,
        names=names,
        numeric_columns=numeric,
        labels=descriptions.labels,
        units=descriptions.units,
    )


def _given_header(grid: Grid, line: int) -> Header:
    """Take the names from the line that the user gave, and labels or units from the next one."""
    if line == 0:
        # The first row is data here, and the sample is that of a header just above it.
        outline = GridOutline(grid[: SAMPLE_ROWS - 1])
        no_names = [""] * grid.cells.width
        return Header(
            rows=[], data_start=0, names=no_names, numeric_columns=outline.numeric_columns
        )
    row = grid.lines.index_of(line)
    if row is None:
        unit = msg("layout.a_line") if grid.separator else msg("layout.a_row")
        raise refusal("layout.bad_header_row", line=line, unit=unit)

    outline = GridOutline(grid[row : row + SAMPLE_ROWS])
    names = outline.rows[0].cells
    rows_below = []
    if len(outline.rows) > 2 and outline.continues_header(1):
        rows_below.append(outline.rows[1].cells)
    descriptions = describe_columns(names, rows_below, outline.numeric_columns)
    return Header(
        rows=[row],
        data_start=row + 1 + len(rows_below),
        names=names,
        numeric_columns=outline.numeric_columns,
        labels=descriptions.labels,
        units=descriptions.units,
    )


def _first_header_row(outline: GridOutline, grid: Grid) -> int:
    """Find the first row that spans the table, or the header above it if that row is data."""
    rows = outline.rows
    candidates = range(outline.earliest_start(), len(rows))
    widest = max(candidates, key=lambda row: len(rows[row].filled))
    spanning = next((row for row in candidates if outline.spans_table(row)), widest)
    if not outline.is_data(spanning):
        return spanning

    # A header with many unnamed columns does not span the table, but it fills half of it. In a very
    # narrow table that would let any title in, so two cells are asked for in any case.
    fewest_names = max(len(outline.used_columns), FEWEST_CELLS_IN_WIDE_ROW) / 2
    above = next((row for row in range(spanning) if len(rows[row].filled) >= fewest_names), None)
    if above is None or outline.is_data(above):
        raise refusal(
            "layout.no_header",
            place=grid.opening_place(spanning),
            text=grid.text(spanning)[:60],
            line=grid.lines[spanning],
        )
    return above


def _header_block(outline: GridOutline, first: int) -> list[int]:
    """Grow the header from one of its rows: up to the names, and down to the data."""
    top = first
    while top > 0 and outline.has_names_above(top):
        top -= 1
    block = list(range(top, first + 1))

    # The last row is never header, since a table needs data.
    end = min(first + _MOST_HEADER_ROWS, len(outline.rows) - 1)
    for row in range(first + 1, end):
        if outline.names_the_corner(row, block):
            return [*block, row]
        if not outline.continues_header(row):
            break
        if outline.restarts_header(row):
            block = []
        block.append(row)
    return block


def _refuse_data_above(outline: GridOutline, header_top: int, grid: Grid) -> None:
    """Refuse to skip a row as a title if it holds several values."""
    for row in range(header_top):
        numbers = outline.rows[row].numbers(outline.numeric_columns)
        if len(numbers) > 1 and outline.is_data(row):
            raise refusal("layout.data_above_header", place=grid.opening_place(row))


def _naming_rows(outline: GridOutline, block: list[int]) -> list[int]:
    """Pick one row of the block that names every column differently, or else all that help to."""
    first = block[0]
    below = [row for row in block[1:] if not outline.numbers_the_columns(row)]
    if _names_every_column(outline, first):
        return [first]
    for row in below:
        cells = outline.rows[row].at(outline.numeric_columns)
        stands_alone = not says_units(cells) and not any(map(needs_group, cells))
        if stands_alone and _names_every_column(outline, row):
            return [row]

    if _has_group_names_above(outline, first):
        return [first - 1, first, *below]
    if _lacks_only_the_corner(outline, first, below):
        return [first]
    return [first, *below]


def _names_every_column(outline: GridOutline, row: int) -> bool:
    names = outline.rows[row].filled_at(outline.used_columns)
    return len(set(names)) == len(outline.used_columns)


def _has_group_names_above(outline: GridOutline, row: int) -> bool:
    """Tell whether the row above a header, too sparse to span the table, names groups of columns.

             Income          Jobs
    Region   urban   rural   urban   rural
    """
    if row == 0 or outline.rows[row].follows_blank:
        return False
    above = outline.rows[row - 1]
    cells = outline.rows[row].at(outline.used_columns)
    # Over blocks side by side, `Table 1 ... Unit: tonnes` is a title and names no group.
    is_title = block_width(cells) and re.search("[:：]", "".join(above.cells))
    needs_no_groups = cells[0] and len(set(cells)) == len(cells)
    return len(above.filled) > 1 and not is_title and not needs_no_groups


def _lacks_only_the_corner(outline: GridOutline, row: int, rows_below: list[int]) -> bool:
    """Tell whether a row names all columns but the first, which the rows below do not name either.

    R and pandas save their row names under such an empty corner.
    """
    cells = outline.rows[row].at(outline.used_columns)
    if len(set(cells)) < len(cells) or not all(cells[1:]):
        return False
    corner = outline.used_columns[0]
    return not any(outline.rows[below].cells[corner] for below in rows_below)
