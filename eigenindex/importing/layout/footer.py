"""Find where a table's data ends, and its notes and signatures begin.

    East     3.0   9       data
    Tibet                  data: an entity without values
    Source: NBS            a note
    † Not applicable       a note, which explains a mark
    制表人：  张三            a signature

The search goes up from the last row, and stops at the first that is clearly data. A row that might
be an entity is kept, unless a note stands above it.
"""

import re

from eigenindex.importing.cells.marks import LEGEND_LINE
from eigenindex.importing.grid import Grid
from eigenindex.importing.layout.header import Header
from eigenindex.importing.layout.rows import Row, classify_rows

# Notes are looked for in this many last rows, since each is judged in Python.
_MOST_NOTE_ROWS = 200
# A note fills one cell, or two if its mark has a cell of its own.
_MOST_CELLS_IN_NOTE = 2

# Openings that can only be those of a note, whatever else the row holds.
_NOTE = re.compile(
    r"(?:(?:data )?sources?|(?:foot)?notes?|notas?|fuentes?|fontes?|quelle|last updated?|"
    r"data from database|注释?|备注|说明|(?:数据|资料)?来源)\s*\d*\s*[:：]|注\s*\d|©|```|"
    r"(?:footnote|fn)SeqID",
    re.I,
)
# The same for the line on which an office signs a form: "Prepared by", 填表人：, 电话：.
_SIGNATURE = re.compile(
    r"(?:(?:制表|填表|填报|审核|复核|(?:单位|统计)?负责)人|"
    r"(?:prepared|compiled|checked|approved) by)"
    r"\s*(?:[:：]|$)|(?:制表|审核|复核|联系人|(?:联系)?电话|(?:填表|填报|制表|报出)(?:日期|时间|单位))\s*[:：]",
    re.I,
)
# Weaker signs of prose: a colon or a Chinese full stop, a footnote's mark or number, an opening
# word such as "Note", or more than eight words.
_PROSE = re.compile(r":$|[：。]|^[*#†①-⑳]|^\(?\w[.)] |^(?:source|note|unit)s?\b|(?:\S+ ){8}", re.I)


def find_end_of_data(grid: Grid, header: Header) -> int:
    """Return the first row of the notes under a table, or the grid's height if there are none."""
    numeric_columns = header.numeric_columns
    end = grid.cells.height
    first_judged = max(header.data_start, end - _MOST_NOTE_ROWS)
    rows = dict(enumerate(classify_rows(grid[first_judged:]), first_judged))
    for position, row in reversed(rows.items()):
        if _is_surely_note(row, numeric_columns):
            end = position
        elif _is_surely_data(row, numeric_columns):
            break
        elif _reads_as_note(row, numeric_columns, grid.text(position)) or _is_bare_line(
            grid, position
        ):
            end = position
    return end


def _is_surely_note(row: Row, numeric_columns: list[int]) -> bool:
    """Tell whether a row opens as a note or a signature, or is a form to sign the table off."""
    if _NOTE.match(row.first_cell) or _SIGNATURE.match(row.first_cell):
        return True
    # A form has several labels, with words where values belong: `制表人：, 张三, 电话：, 88886666`.
    is_label = [cell.endswith((":", "：")) for cell in row.at(row.filled)]
    is_form = row.follows_blank and is_label[0] and sum(is_label) > 1
    return is_form and bool(row.words(numeric_columns))


def _is_surely_data(row: Row, numeric_columns: list[int]) -> bool:
    """Tell whether a row has a value, or is too wide for a note and has no word for a value."""
    # A number in the first of several cells may be that of a footnote, so it does not count.
    if row.numbers(row.filled[1:] or numeric_columns):
        return True
    return len(row.filled) > _MOST_CELLS_IN_NOTE and not row.words(numeric_columns)


def _reads_as_note(row: Row, numeric_columns: list[int], text: str) -> bool:
    """Tell whether a row without values is a note, and not an entity whose values are missing."""
    has_word_among_values = bool(row.words(numeric_columns))
    is_prose = bool(_PROSE.search(row.first_cell) or LEGEND_LINE.fullmatch(text))
    if len(row.filled) == 1:
        return is_prose or has_word_among_values or row.follows_blank
    return len(row.filled) <= _MOST_CELLS_IN_NOTE and is_prose and has_word_among_values


def _is_bare_line(grid: Grid, row: int) -> bool:
    """Tell whether a line of a text file has no separator, as an entity's line would."""
    return bool(grid.separator and grid.widths[row] == 1)
