"""Giving each column of text its type."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from eigenindex.errors import InputError
from eigenindex.importing.cells import dates, marks, numbers
from eigenindex.importing.cells.strays import Strays, stray_problems
from eigenindex.importing.grid import GridColumn, Typed
from eigenindex.importing.shaping.roles import role_of
from eigenindex.importing.vocabulary import (
    GAP_WORDS,
    GAPS,
    is_code_name,
    is_period_name,
    is_total,
    period_in,
    words,
)
from eigenindex.messages import Message, msg, quoted
from eigenindex.threads import in_threads

_MOST_PROBLEMS = 8
_UNITS = r"^[^\p{L}0-9]*[0-9][0-9.,]* ?[^0-9]{1,6}$"


def typed_table(columns: list[GridColumn]) -> tuple[pl.DataFrame, dict[str, list[Message]]]:
    """Read every column and say how, or raise an error with the cells that stand in the way."""
    found, strays, problems = {}, [], dict[object, str]()
    each = partial(in_threads, rows=len(columns[0].cells) if columns else 0)
    for column, one in zip(columns, each(_attempt, columns), strict=True):
        if isinstance(one, InputError):
            problems[column.name] = one.problems[0]
        elif isinstance(one, Strays):
            strays.append(one)
        else:
            found[column.name] = one
    shown = {m for one in found.values() if isinstance(one, numbers.Numerals) for m in one.shows}
    typed, readings = {}, {}
    usable = [column for column in columns if column.name in found]
    finished = each(lambda column: _finished(found[column.name], shown), usable)
    for column, outcome in zip(usable, finished, strict=True):
        if isinstance(outcome, InputError):
            # One answer settles the decimal mark of the whole file, so ask once.
            about = None if isinstance(outcome, numbers.DecimalMarkError) else column.name
            problems.setdefault(about, outcome.problems[0])
            continue
        values, remarks = outcome
        if values.count() < column.cells.count():
            gaps = column.plain.filter(values.is_null()).drop_nulls()
            remarks.append(msg("remark.missing", marks=quoted(gaps.unique(maintain_order=True), 5)))
        typed[column.name], readings[column.name] = values, remarks
    if problems or strays:
        others = list(problems.values())[:_MOST_PROBLEMS]
        raise InputError(*others, *(stray_problems(strays, columns) if strays else ()))
    return pl.DataFrame(typed), readings


def _attempt(column: GridColumn) -> Typed | numbers.Numerals | Strays | InputError:
    one: Typed | numbers.Numerals | Strays | InputError
    try:
        one = _read(column)
        one = marks.as_explained(column, one) if isinstance(one, numbers.Numerals) else one
    except InputError as error:
        one = error
    # Nothing is computed from notes and time stamps, so doubts about them stop nothing.
    # `0 years` beside `15 years or over` names an age group, and is in no other unit.
    excused = {"remark": (InputError, Strays), "breakdown": (InputError,)}
    if isinstance(one, excused.get(role_of(column.name) or "", ())):
        return _text(column), []
    return one


def _finished(one: Typed | numbers.Numerals, shown: set[numbers.Mark]) -> Typed | InputError:
    if not isinstance(one, numbers.Numerals):
        return one
    try:
        return marks.with_trailing_minus(one.column, numbers.to_numbers(one, shown))
    except InputError as error:
        return error


def _without(column: GridColumn, signs: Sequence[str], withheld: bool = False) -> GridColumn:
    gaps = column.plain.is_in([*signs, *column.body.options.missing_in(column.name)])
    gaps = (gaps | column.plain.str.contains(marks.WITHHELD) if withheld else gaps).fill_null(False)
    return replace(column, cells=column.cells.set(gaps, None)) if gaps.any() else column


def _read(whole: GridColumn) -> Typed | numbers.Numerals | Strays:
    """A column's values. Numbers are left unfinished, since their decimal mark may come later."""
    column = _without(whole, [*GAPS, *GAP_WORDS], withheld=True)
    cells, filled = column.cells, column.cells.count()
    # With no number beside them, (A) and (B) are classes.
    classes = (
        not filled
        and not period_in(column.name)
        and _without(whole, [*GAPS, *GAP_WORDS]).plain.drop_nulls().n_unique() > 1
    )
    if whole.as_text or classes or (not filled and is_code_name(column.name)):
        return _text(whole), []
    if not filled:
        return cells.cast(pl.Float64), [msg("unfit.no_values")]
    one = numbers.numerals(column)
    if _holds_codes(column, one.strays):
        return _text(whole), [msg("remark.codes")]
    if not one.strays.any():
        return dates.numeric_periods(column) or one
    if column.plain.str.contains(r"^[0-9]{4}(?: ?年度?)?$").all():
        return cells.str.extract("([0-9]{4})").cast(pl.Int64), [msg("remark.years")]
    if is_period_name(column.name) and cells.str.contains("^[0-9]{4}-?[QMHS0-9][0-9]+$").any():
        return _text(whole), []
    if (lower := cells.str.to_lowercase()).is_in(["true", "false"]).all():
        return lower == "true", []
    if dates.looks_like_dates(cells):
        return dates.to_dates(column)
    if (bare := marks.unmarked(column, one.strays)) is not column:
        column, one = bare, numbers.numerals(bare)
        cells, filled = column.cells, column.cells.count()
    one = numbers.without_unit(one) if one.strays.any() else one
    if not (strays := one.strays).any():
        return one
    amounts = filled - int(strays.sum())
    odd = cells.filter(strays).unique(maintain_order=True)
    if not amounts or all(map(is_total, odd)):
        names = _text(whole)
        return marks.unraised(names) if role_of(column.name) == "entity" else (names, [])
    # Numbers beside one or two words, or beside flagged numbers, are still a column of numbers.
    flagged = odd.str.contains(_UNITS).all()
    if 2 * amounts >= filled or ((len(odd) <= 2 or flagged) and 10 * amounts >= filled):
        return Strays(column, strays)
    return _text(whole), [msg("remark.some_numbers", n=amounts, cells=filled)]


def _holds_codes(column: GridColumn, strays: pl.Series) -> bool:
    """Whether a column's digits are labels, which reading them as numbers would damage."""
    cells = column.plain
    if cells.filter(~strays).str.contains(r"^[0-9]+$").all():
        if cells.str.contains(r"^0[0-9]+$").any():
            return True
        # No count is this long, and a double would not hold all of its digits.
        if cells.str.contains(r"^[0-9]{16,}X?$").all() or cells.str.contains("^[0-9]{19,}$").any():
            return cells.str.len_bytes().drop_nulls().n_unique() == 1 or is_code_name(column.name)
    if strays.any():
        return is_code_name(column.name)
    # Item code 1.10 is not item code 1.1, but a rate of code violations is a number.
    coded = is_code_name("".join(words(column.name)[-1:]))
    return coded and not cells.str.contains(r"^-?[0-9]+(?:\.0)?$").all()


def _text(column: GridColumn) -> pl.Series:
    cells = _without(column, GAPS).plain.str.normalize("NFC").str.replace_all("\xa0", " ")
    # ="001" is how exports keep a spreadsheet from dropping the zeros.
    cells = cells.str.replace(r'^="([^"]*)"$', "$1")
    # Yearbooks spread short names out to align them: 北  京.
    spread = cells.str.contains(r"^\p{Han}(?:[ \u3000]+\p{Han})+$").fill_null(False)
    return cells.str.replace_all("[ \u3000]", "").zip_with(spread, cells)
