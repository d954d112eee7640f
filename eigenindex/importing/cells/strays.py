"""Word one refusal for all the cells that are not numbers in columns of numbers.

    region   gdp
    North    12.5
    South    secret      advised: --missing secret
    East     9.1 est     advised: --mark est
    West     3-5         must be mended in the file

The advice must work when it is pasted, and must lose no value. So `--missing` is advised only for
cells without a digit, and `--mark` never for something that could change the number beside it.
"""

import re
from dataclasses import dataclass

import polars as pl

from eigenindex.errors import argument
from eigenindex.importing.grid import GridColumn
from eigenindex.importing.vocabulary import is_unit
from eigenindex.messages import Message, joined, msg, quoted

# A cell is cited from this many columns, which is about a screenful.
_MOST_CITED = 8
# With more options than this, the cells are free text, and nobody would paste the advice.
_MOST_OPTIONS = 40

# One number, with whatever stands before and after it.
_NUMBER_AND_MARKS = re.compile(r"(?P<before>[^\d+-]*?) ?[+-]?\d[\d.,]*%? ?(?P<after>\D*)")
# Marks that may be part of the value: billions, the Japanese triangle for a minus, a bracket or a
# minus, crores, powers and fractions.
_CHANGES_VALUE = re.compile("[bB△▲(（)）-]|cr|[⁰¹²³⁴-⁹½¼¾]+")


@dataclass(frozen=True)
class Strays:
    """A `column` of numbers, with a `mask` that is true at the cells that are not numbers."""

    column: GridColumn
    mask: pl.Series


def stray_problems(faulty: list[Strays], columns: list[GridColumn]) -> list[Message]:
    """Cite the first stray cell of each faulty column, and end with the advice for them all.

    Args:
        faulty: The columns of numbers that have stray cells. There is at least one.
        columns: All columns of the table, which the advice must not harm.
    """
    if _is_second_header(faulty):
        first = faulty[0]
        return [msg("layout.second_table", cell=first.column.cite(first.mask))]
    *problems, last = [_cite_strays(strays) for strays in faulty[:_MOST_CITED]]
    return [*problems, joined(last, _advice(faulty, columns))]


def _is_second_header(faulty: list[Strays]) -> bool:
    """Tell whether the first strays start another table: a word for each column, after a blank."""
    row = faulty[0].mask.arg_true()[0]
    # Blank lines are no rows, so they show as a jump in the rows' line numbers.
    lines = faulty[0].column.body.lines
    follows_blank = row > 0 and lines[row] - lines[row - 1] > 1
    words_in_row = {strays.column.plain[row] for strays in faulty if strays.mask[row]}
    return bool(follows_blank) and len(faulty) > 1 and len(words_in_row) == len(faulty)


def _cite_strays(strays: Strays) -> Message:
    """Quote a column's first stray cell, and count the others."""
    others = ""
    other_count = int(strays.mask.sum()) - 1
    if other_count:
        others = msg("cell.with_others", cells=msg("count.other_cells", n=other_count))
    return msg("mark.not_a_number", cell=strays.column.cite(strays.mask), others=others)


def _advice(faulty: list[Strays], columns: list[GridColumn]) -> Message:
    """Give the options that settle the stray cells, the cells that none does, and `--text`."""
    cells = pl.concat(strays.column.plain.filter(strays.mask) for strays in faulty)
    options = []
    unsettled = []
    for cell in cells.unique(maintain_order=True):
        if not re.search(r"\d", cell):
            options += _options_for_gap(cell, faulty, columns)
            continue
        mark = _harmless_mark(cell)
        if mark:
            options.append(f"--mark {argument(mark)}")
        else:
            unsettled.append(cell)
    options = list(dict.fromkeys(options))

    sentences = []
    if 0 < len(options) <= _MOST_OPTIONS:
        sentences.append(msg("mark.settle", options=" ".join(options)))
    if unsettled:
        sentences.append(msg("mark.mend", cells=quoted(unsettled)))
    as_text = [f"--text {argument(strays.column.name)}" for strays in faulty[:_MOST_OPTIONS]]
    sentences.append(msg("mark.as_text", n=len(faulty), options=" ".join(as_text)))
    return joined(*sentences)


def _options_for_gap(word: str, faulty: list[Strays], columns: list[GridColumn]) -> list[str]:
    """Write the options that make a word a gap among numbers, and spare it where it is a name."""
    among_numbers = [strays.column.name for strays in faulty if word in strays.column.plain]
    other_columns = (column for column in columns if column.name not in among_numbers)
    if not any(word in column.plain for column in other_columns):
        return [f"--missing {argument(word)}"]
    return [f"--missing {argument(f'{name}={word}')}" for name in among_numbers]


def _harmless_mark(cell: str) -> str | None:
    """Return what stands on one side of a cell's only number, unless it may change that number."""
    parts = _NUMBER_AND_MARKS.fullmatch(cell)
    if not parts or bool(parts["before"]) == bool(parts["after"]):
        return None
    mark = parts["before"] or parts["after"]
    if is_unit(mark.strip("()[]")) or _CHANGES_VALUE.fullmatch(mark):
        return None
    return mark
