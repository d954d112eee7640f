"""Judge the rows at the top of a grid: is this one a title, more of the header, or data?

No row can be judged alone. `2019, 2020` is a header over columns of amounts, and `kg, kg` is one
because those columns hold numbers further down. So a `GridOutline` first finds which columns the
table uses and which of them hold numbers. `header` then asks it about single rows.

Where a row could be either, it is taken for data. A header row among the data stops the import as a
cell that is no number, but an entity in the header would be lost without a word.
"""

import re

from eigenindex.importing.cells.dates import is_time
from eigenindex.importing.grid import Grid
from eigenindex.importing.layout.names import says_units
from eigenindex.importing.layout.rows import Row, classify_rows
from eigenindex.importing.vocabulary import is_period_name, year_in

# A row spans the table if it fills this share of its columns, and at least this many cells. Both
# are meant to let in a header with a few unnamed columns, and to keep out a title with a unit or a
# date beside it.
_SHARE_FILLED_IN_WIDE_ROW = 0.6
FEWEST_CELLS_IN_WIDE_ROW = 3
# A label is told from a mark such as `x` or `n.s.` by having more bytes than this in UTF-8. That is
# six Latin letters or two Chinese characters.
_LONGEST_MARK_BYTES = 5

# What a row of units may have where the other rows have an entity's name.
_STUB_OF_UNITS = re.compile(
    r"(?i:\W*(units?|unidad|unidade|einheit|unité|单位|计量单位|甲)\W*)|[(\[（].*[)\]）]|-|text"
)
# What a row of column numbers may have there.
_STUB_OF_COLUMN_NUMBERS = re.compile(r"栏 ?[次号目]|列 ?[次号]|col(umn|\.) ?(no\.?|number)", re.I)
_COLUMN_NUMBER = re.compile(r"[(（]?\d+[)）]?")
# A name like `B19013_001E` or `q12`, which a row of labels may follow.
_VARIABLE_CODE = re.compile(r"\w*[\d_]\w*")


class GridOutline:
    """The first rows of a grid, and the columns of the table that they show.

    The methods take a row by its position in `rows`. Columns are positions too.

    Attributes:
        rows: The rows.
        used_columns: The columns in which the table has cells, as opposed to only a title or note.
        numeric_columns: Those of them that hold numbers.
        label_columns: The others, which hold the names of the entities and the like.
    """

    def __init__(self, grid: Grid) -> None:
        self.rows = classify_rows(grid)
        table_rows = _table_rows(self.rows)
        self.used_columns = sorted({column for row in table_rows for column in row.filled})
        # The first of the table's rows is most likely its header, and says nothing of the types.
        data_rows = table_rows[1:] or table_rows
        self.numeric_columns = [
            column for column in self.used_columns if _holds_numbers(data_rows, column)
        ]
        self.label_columns = sorted(set(self.used_columns) - set(self.numeric_columns))

    def earliest_start(self) -> int:
        """Find the first row that can be the header. It is row 0 unless the table has two columns.

        Details above such a table are as wide as it is. Its header is then the last pair of words
        that follows a blank line, before the numbers begin.

            Source     NBS
            Year       2020

            Region     GDP
        """
        if len(self.used_columns) != 2:
            return 0
        start = 0
        rows_with_numbers = 0
        for position, row in enumerate(self.rows[:-1]):
            # One detail may be a number. From the second on, the rows are data.
            if rows_with_numbers < 2 and row.follows_blank and row.kinds.count("word") == 2:
                start = position
            if "number" in row.kinds:
                rows_with_numbers += 1
        return start

    def spans_table(self, position: int) -> bool:
        """Tell whether a row fills most of the table's columns, or all but the first."""
        row = self.rows[position]
        enough = max(FEWEST_CELLS_IN_WIDE_ROW, _SHARE_FILLED_IN_WIDE_ROW * len(self.used_columns))
        return all(row.at(self.used_columns[1:])) or len(row.filled) >= enough

    def is_data(self, position: int) -> bool:
        """Tell whether a row has more numbers than words where numbers belong, not all periods."""
        row = self.rows[position]
        numbers = row.numbers(self.numeric_columns)
        return len(numbers) > len(row.words(self.numeric_columns)) and not _are_periods(numbers)

    def has_names_above(self, position: int) -> bool:
        """Tell whether a row has only units or a date over the numbers, under a row of names.

                  Life span   Income
        Country   (years)     ($)
        """
        above = self.rows[position - 1]
        row = self.rows[position]
        # Two names are enough. Over one or two columns of numbers, one is.
        fewest_names = 1 if len(self.numeric_columns) <= 2 else 2
        has_names = len(above.words(self.numeric_columns)) >= fewest_names
        if row.follows_blank or above.is_detail or not has_names:
            return False
        cells = row.filled_at(self.numeric_columns)
        if says_units(cells):
            return True
        # Different years would name the columns. One that repeats only dates them.
        repeats_a_time = len(set(cells)) < len(cells) and all(map(is_time, cells))
        return repeats_a_time and says_units(above.at(self.numeric_columns))

    def restarts_header(self, position: int) -> bool:
        """Tell whether a row is a whole header, set apart so that those above are titles."""
        row = self.rows[position]
        is_set_apart = row.follows_blank or self.rows[position - 1].is_detail
        has_corner = bool(row.cells[self.used_columns[0]])
        return is_set_apart and has_corner and self.spans_table(position)

    def continues_header(self, position: int) -> bool:
        """Tell whether the row under a row of the header is more of it, and not the first entity.

        It may hold column numbers, years under the names of indicators, units, finer names, labels
        or a translation.
        """
        if self.numbers_the_columns(position):
            return True
        above = self.rows[position - 1]
        row = self.rows[position]
        first_column = self.used_columns[0]
        if row.filled == [first_column] and first_column in self.numeric_columns:
            # This is a heading over a column of ranks, and belongs to the rows under it.
            return False
        if row.numbers(self.numeric_columns):
            return self._is_row_of_periods(row, above)
        if not self._names_an_entity(row, above):
            return bool(self.numeric_columns)
        # A row that fills a corner which the one above left empty, and has units.
        if not any(above.at(self.label_columns)) and says_units(row.at(self.numeric_columns)):
            return True
        return self._is_row_of_labels(row, above)

    def names_the_corner(self, position: int, header: list[int]) -> bool:
        """Tell whether a row only names the columns of names, under a `header` that left them bare.

        pandas saves a table so. Unlike a printed one, it writes a group over each of its columns.

                   2021   2021   2022   2022
                   won    lost   won    lost
            Team
        """
        if len(header) < 2 or not self.label_columns:
            return False
        above = [self.rows[row] for row in header]
        has_bare_corner = not any(any(row.at(self.label_columns)) for row in above)
        is_written_out = all(all(row.at(self.numeric_columns)) for row in above)
        has_only_names = self.rows[position].filled == self.label_columns
        # Where such rows come again, they are headings or entities without values.
        comes_again = any(row.filled == self.label_columns for row in self.rows[position + 1 :])
        return has_bare_corner and is_written_out and has_only_names and not comes_again

    def _names_an_entity(self, row: Row, above: Row) -> bool:
        """Tell whether a row has a name of its own, other than a stub such as `Unit` or `Year`."""
        for column in self.label_columns:
            cell = row.cells[column]
            is_new = cell not in ("", above.cells[column])
            if is_new and not _STUB_OF_UNITS.fullmatch(cell) and not is_period_name(cell):
                return True
        return False

    def _is_row_of_periods(self, row: Row, above: Row) -> bool:
        """Tell whether a row's numbers are periods that complete the header above it.

        Region   GDP           Jobs
                 2019   2020   2019   2020
        """
        numbers = row.numbers(self.numeric_columns)
        names_an_entity = self._names_an_entity(row, above)
        above_has_groups = len(set(above.at(self.numeric_columns))) < len(self.numeric_columns)
        lacks_its_name = bool(self.label_columns) and not names_an_entity
        header_is_unfinished = above_has_groups or above.is_detail or lacks_its_name
        # One value may look like a year by chance.
        is_no_chance = len(numbers) > 1 or (len(self.numeric_columns) == 1 and not names_an_entity)
        return header_is_unfinished and is_no_chance and _are_periods(numbers)

    def _is_row_of_labels(self, row: Row, above: Row) -> bool:
        """Tell whether a row with a name and no numbers describes the columns.

            NAME        B19013_001E     B17001_002E
            Geography   Median income   People in poverty

        `Tibet, x, x` and `Tibet, <5, 7*` are entities with odd values, and must not be lost. So it
        takes a word over every column of numbers, and most of those words must differ.
        """
        words = row.words(self.numeric_columns)
        labels = {word for word in words if not re.match(r"\W*\d", word) or year_in(word)}
        if len(words) < len(self.numeric_columns) or len(labels) <= len(words) / 2:
            return False
        if len(labels) > 1 or row.follows_blank or above.is_detail:
            return True
        # A single label shows by its length, if it stands under a code.
        under_codes = all(map(_VARIABLE_CODE.fullmatch, above.at(self.numeric_columns)))
        is_long = all(len(label.encode()) > _LONGEST_MARK_BYTES for label in labels)
        return under_codes and is_long and not is_time(above.cells[-1])

    def numbers_the_columns(self, position: int) -> bool:
        """Tell whether a row only numbers the columns, as `栏次, 1, 2` and `甲, (1), (2)` do."""
        row = self.rows[position]
        stubs = row.filled_at(self.label_columns)
        if stubs and _STUB_OF_COLUMN_NUMBERS.fullmatch(stubs[0]):
            return True
        cells = row.numbers(self.used_columns)
        if len(cells) < 2 or not all(map(_COLUMN_NUMBER.fullmatch, cells)):
            return False
        numbers = [int(cell.strip("(（)）")) for cell in cells]
        if numbers != list(range(numbers[0], numbers[0] + len(numbers))):
            return False
        # In brackets they are no values, and may go on from the page before.
        if not any(cell.isdecimal() for cell in cells):
            return True

        # Bare numbers could be an entity's values, so they need more signs.
        if numbers[0] != 1 or not self.label_columns:
            return False
        if stubs[:1] == ["甲"]:
            # Yearbooks letter their columns of names 甲 and 乙. But where 乙 is in a later row,
            # they are the entities of a textbook's example.
            return not any("乙" in below.cells for below in self.rows[position + 1 :])
        return len(numbers) > 2 and all(stub in cells for stub in stubs)


def _table_rows(rows: list[Row]) -> list[Row]:
    """Pick the rows that are more than half as full as the table's, which titles and notes are not.

    The table's width is the upper quartile of the rows' widths, so that many notes cannot lower it.
    """
    widths = sorted(len(row.filled) for row in rows if len(row.filled) > 1)
    if not widths:
        return []
    table_width = widths[len(widths) * 3 // 4]
    return [row for row in rows if len(row.filled) > table_width / 2]


def _holds_numbers(rows: list[Row], column: int) -> bool:
    """Tell whether a column has numbers, and no more words than that, its header's aside."""
    kinds = [row.kinds[column] for row in rows]
    return kinds.count("number") >= max(kinds.count("word") - 1, 1)


def _are_periods(cells: list[str]) -> bool:
    return all(year_in(cell) or is_time(cell) for cell in cells)
