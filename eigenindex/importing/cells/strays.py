"""One refusal for all the cells that are not numbers, with options that lose no value."""

import re
from dataclasses import dataclass

import polars as pl

from eigenindex.errors import argument
from eigenindex.importing.grid import GridColumn
from eigenindex.importing.vocabulary import is_unit
from eigenindex.messages import Message, joined, msg, quoted

_MOST_CITED = 8
_MOST_OPTIONS = 40
_ONE_MARK = re.compile(r"([^\d+-]*?) ?[+-]?\d[\d.,]*%? ?(\D*)")
_CHANGES_VALUE = re.compile("[bB△▲(（)）-]|cr|[⁰¹²³⁴-⁹½¼¾]+")


@dataclass(frozen=True)
class Strays:
    """A column of numbers, and which of its cells are none."""

    column: GridColumn
    mask: pl.Series


def stray_problems(found: list[Strays], columns: list[GridColumn]) -> list[Message]:
    """The first such cell of each column. The last problem ends with the advice for them all."""
    if header := _second_header(found):
        return [header]
    problems = []
    for one in found[:_MOST_CITED]:
        more = int(one.mask.sum()) - 1
        others = msg("cell.with_others", cells=msg("count.other_cells", n=more)) if more else ""
        problems.append(msg("mark.not_a_number", cell=one.column.cite(one.mask), others=others))
    cells = pl.concat(one.column.plain.filter(one.mask) for one in found)
    options, unsettled = dict[str, None](), []
    for cell in cells.unique(maintain_order=True):
        if not re.search(r"\d", cell):
            options |= dict.fromkeys(_as_gap(cell, found, columns))
        elif mark := _mark_on(cell):
            options[f"--mark {argument(mark)}"] = None
        else:
            unsettled.append(cell)
    as_text = " ".join(f"--text {argument(one.column.name)}" for one in found[:_MOST_OPTIONS])
    advice = joined(
        msg("mark.settle", options=" ".join(options)) if 0 < len(options) <= _MOST_OPTIONS else "",
        msg("mark.mend", cells=quoted(unsettled)) if unsettled else "",
        msg("mark.as_text", n=len(found), options=as_text),
    )
    return [*problems[:-1], joined(problems[-1], advice)]


def _as_gap(word: str, found: list[Strays], columns: list[GridColumn]) -> list[str]:
    """The options that make a word a gap among numbers, and spare it where it is a name."""
    numeric = [strays.column.name for strays in found if word in strays.column.plain]
    if not any(word in column.plain for column in columns if column.name not in numeric):
        return [f"--missing {argument(word)}"]
    return [f"--missing {argument(f'{name}={word}')}" for name in numeric]


def _mark_on(cell: str) -> str | None:
    """What stands before or after a cell's one number, unless it may change that number."""
    found = _ONE_MARK.fullmatch(cell)
    if not found or bool(found[1]) == bool(found[2]):
        return None
    mark = found[1] or found[2]
    return None if is_unit(mark.strip("()[]")) or _CHANGES_VALUE.fullmatch(mark) else mark


def _second_header(found: list[Strays]) -> Message | None:
    """After a blank row, a different word in each column starts another table."""
    first = found[0]
    row, lines = first.mask.arg_true()[0], first.column.body.lines
    words = {one.column.plain[row] for one in found if one.mask[row]}
    if row and lines[row] - lines[row - 1] > 1 and len(words) == len(found) > 1:
        return msg("layout.second_table", cell=first.column.cite(first.mask))
    return None
