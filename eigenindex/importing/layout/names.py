"""Column names, labels and units from the rows of a header."""

import re
from collections import Counter

from eigenindex.importing.cells.dates import is_time
from eigenindex.importing.vocabulary import is_total, is_unit

_BRACKETED = re.compile(r"[(\[（](.*[^\d\s].*)[)\]）]")
_VAGUE = re.compile(
    r"(?:value|number|amount|level|rate|share|change|growth|rank|绝对[数值额]|[数总][值量额]|"
    r"位次|排名|增速|增长率?|比上年增长|比重|占比) ?(?:[(（].*)?",
    re.I,
)

Cells = list[str]


def _is_unit(cell: str) -> bool:
    return bool(_BRACKETED.fullmatch(cell)) or is_unit(cell)


def needs_group(cell: str) -> bool:
    """Whether a name such as `Value` or 绝对数 says nothing without the one above it."""
    return bool(_VAGUE.fullmatch(cell)) or is_total(cell)


def says_units(cells: Cells) -> bool:
    """Whether at least half of these cells, blanks aside, are units."""
    filled = list(filter(None, cells))
    return 2 * sum(map(_is_unit, filled)) >= len(filled) > 0


def joined_names(rows: list[Cells], numeric: list[int]) -> Cells:
    """Stacked names as one. A group's name reaches right, over the finer names below it.

    Above a row of units, a name goes without its unit and its year unless it needs them.
    """
    rows = [list(row) for row in rows]
    for level, row in enumerate(rows[:-1]):
        below = [any(cells) for cells in zip(*rows[level + 1 :], strict=True)]
        for j in range(1, len(row)):
            new_group = any(upper[j] != upper[j - 1] for upper in rows[:level])
            if not row[j] and below[j] and below[j - 1] and not new_group:
                row[j] = row[j - 1]
    stacks = [list(dict.fromkeys(filter(None, cells))) for cells in zip(*rows, strict=True)]
    names = [" ".join(stack) for stack in stacks]
    if not any(says_units([row[j] for j in numeric]) for row in rows[1:]):
        return names
    stacks = [[*stack[:1], *(cell for cell in stack[1:] if not _is_unit(cell))] for stack in stacks]
    undated = [[cell for cell in stack if not is_time(cell)] for stack in stacks]
    dated = [" ".join(bare) for bare, stack in zip(undated, stacks, strict=True) if bare != stack]
    # Several years of one indicator make the years matter in every name.
    for parts in (stacks, undated) if len(set(dated)) == len(dated) else (stacks,):
        shorter = [" ".join(part) for part in parts]
        uses = Counter(shorter)
        names = [s if s and uses[s] == 1 else n for s, n in zip(shorter, names, strict=True)]
    return names


def descriptions(
    names: Cells, rows: list[Cells], numeric: list[int]
) -> tuple[dict[str, str], dict[str, str]]:
    """The labels and the units that the rows under the names give the columns of numbers."""
    labels, units = dict[str, str](), dict[str, str]()
    for row in rows:
        cells = {names[j]: row[j] for j in numeric if re.search(r"[^\W\d]|[%‰$€£¥]", row[j])}
        cells = {name: cell for name, cell in cells.items() if not is_time(cell)}
        if says_units(list(cells.values())):
            units = {
                name: _BRACKETED.sub(r"\1", cell) if cell[0] in "([（" else cell
                for name, cell in cells.items()
            }
        elif len(set(cells.values())) == len(numeric):
            labels = labels or cells
    return labels, units
