"""Make column names, labels and units from the rows of a header.

`header` decides which rows those are. Here a row is a list of its cells, with "" for an empty one,
and `numeric_columns` are the positions of the columns that hold numbers.
"""

import re
from collections import Counter
from typing import NamedTuple

from eigenindex.importing.cells.dates import is_time
from eigenindex.importing.vocabulary import is_total, is_unit

# In a header, words in brackets are taken for a unit, known or not. A number, as in (3), is none.
_BRACKETED_UNIT = re.compile(r"[(\[（](.*[^\d\s].*)[)\]）]")
# Names that do not say of what they are the value, the share or the rank.
_VAGUE_NAME = re.compile(
    r"(?:value|number|amount|level|rate|share|change|growth|rank|绝对[数值额]|[数总][值量额]|"
    r"位次|排名|增速|增长率?|比上年增长|比重|占比) ?(?:[(（].*)?",
    re.I,
)
# A cell describes its column only if it has a letter or the sign of a unit.
_DESCRIPTIVE = re.compile(r"[^\W\d]|[%‰$€£¥]")

Cells = list[str]


class Descriptions(NamedTuple):
    """The labels and the units of the columns of numbers, by column name."""

    labels: dict[str, str]
    units: dict[str, str]


def needs_group(cell: str) -> bool:
    """Tell whether a name such as `Value`, `Total` or 绝对数 says nothing without the one above."""
    return bool(_VAGUE_NAME.fullmatch(cell)) or is_total(cell)


def says_units(cells: Cells) -> bool:
    """Tell whether at least half of these cells, empty ones aside, are units."""
    filled = [cell for cell in cells if cell]
    return bool(filled) and sum(map(_is_header_unit, filled)) >= len(filled) / 2


def _is_header_unit(cell: str) -> bool:
    return bool(_BRACKETED_UNIT.fullmatch(cell)) or is_unit(cell)


def join_names(rows: list[Cells], numeric_columns: list[int]) -> Cells:
    """Join the cells that stand over each column into one name.

    The name of a group reaches to the right, over the finer names below it:

    >>> join_names([["Region", "Income", ""], ["", "urban", "rural"]], [1, 2])
    ['Region', 'Income urban', 'Income rural']

    If a row holds units, a name goes without its unit and its year unless it needs them to differ:

    >>> join_names([["", "Area", "Crop", "Crop"], ["Farm", "(ha)", "(t)", "($)"]], [1, 2, 3])
    ['Farm', 'Area', 'Crop (t)', 'Crop ($)']
    """
    rows = _spread_group_names(rows)
    # A column's parts are its cells from the top down, without empty ones and repeats.
    parts = [list(dict.fromkeys(filter(None, cells))) for cells in zip(*rows, strict=True)]
    names = [" ".join(column_parts) for column_parts in parts]
    if not any(says_units(_at(row, numeric_columns)) for row in rows[1:]):
        return names

    without_units = [_without_units(column_parts) for column_parts in parts]
    names = _shorten(names, without_units)
    without_times = [_without_times(column_parts) for column_parts in without_units]
    dated_indicators = [
        " ".join(undated)
        for undated, dated in zip(without_times, without_units, strict=True)
        if undated != dated
    ]
    # If one indicator is there for several years, the years matter in every name.
    if len(set(dated_indicators)) < len(dated_indicators):
        return names
    return _shorten(names, without_times)


def _at(row: Cells, columns: list[int]) -> Cells:
    return [row[column] for column in columns]


def _spread_group_names(rows: list[Cells]) -> list[Cells]:
    """Copy each group's name into the empty cells to its right, as if it were merged over them.

    It reaches only over columns that have finer names, and not into another group of a higher row.
    """
    spread: list[Cells] = []
    for level, original in enumerate(rows[:-1]):
        row = list(original)
        has_finer_name = [any(cells) for cells in zip(*rows[level + 1 :], strict=True)]
        for column in range(1, len(row)):
            left = column - 1
            in_same_group = all(higher[column] == higher[left] for higher in spread)
            if (
                not row[column]
                and has_finer_name[column]
                and has_finer_name[left]
                and in_same_group
            ):
                row[column] = row[left]
        spread.append(row)
    return [*spread, rows[-1]]


def _without_units(parts: Cells) -> Cells:
    """Drop the units from a column's parts. The first is its name, even if that is `Years`."""
    return parts[:1] + [part for part in parts[1:] if not _is_header_unit(part)]


def _without_times(parts: Cells) -> Cells:
    return [part for part in parts if not is_time(part)]


def _shorten(names: Cells, fewer_parts: list[Cells]) -> Cells:
    """Name each column by fewer parts, if that leaves it a name that no other would have."""
    shorter_names = [" ".join(parts) for parts in fewer_parts]
    uses = Counter(shorter_names)
    shortened = list(names)
    for column, shorter in enumerate(shorter_names):
        if shorter and uses[shorter] == 1:
            shortened[column] = shorter
    return shortened


def describe_columns(names: Cells, rows: list[Cells], numeric_columns: list[int]) -> Descriptions:
    """Read labels and units from the `rows` of a header that stand under the `names`.

    The units are from the last row of units. The labels are from the first other row that says
    something different of every column of numbers.

    >>> describe_columns(["farm", "v1"], [["", "Wheat"], ["", "(t)"]], [1])
    Descriptions(labels={'v1': 'Wheat'}, units={'v1': 't'})
    """
    labels: dict[str, str] = {}
    units: dict[str, str] = {}
    for row in rows:
        worded = {
            names[column]: row[column]
            for column in numeric_columns
            if _DESCRIPTIVE.search(row[column])
        }
        cells = {name: cell for name, cell in worded.items() if not is_time(cell)}
        if says_units(list(cells.values())):
            units = {name: _unbracketed(cell) for name, cell in cells.items()}
        elif not labels and len(set(cells.values())) == len(numeric_columns):
            labels = cells
    return Descriptions(labels, units)


def _unbracketed(unit: str) -> str:
    if unit.startswith(("(", "[", "（")):
        return _BRACKETED_UNIT.sub(r"\1", unit)
    return unit
