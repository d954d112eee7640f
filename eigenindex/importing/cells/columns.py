"""Give each column of a table its type: numbers, dates, true and false, or text.

    region   code   gdp       updated
    North    001    1.234,5   04.03.2020       `code` stays text, to keep its zeros.
    South    002    ..        05.03.2020       `..` is a gap.
    East     003    987,0 p   06.03.2020       The flag `p` is removed, and reported.

It takes two passes. The first reads each column alone, and leaves numbers as `Numerals`. The second
converts those, because the decimal mark of one column may be shown only by another. Problems are
gathered over all columns, so that the user can mend them in one go.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from eigenindex.errors import InputError
from eigenindex.importing.cells import dates, marks, numbers
from eigenindex.importing.cells.numbers import DecimalMark, DecimalMarkError, Numerals
from eigenindex.importing.cells.strays import Strays, stray_problems
from eigenindex.importing.grid import GridColumn, TypedColumn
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

# A refusal lists this many columns' problems, which is about a screenful.
_MOST_PROBLEMS = 8

# A column with both numbers and other cells is one of numbers, with faults for the user to settle,
# if this share of its cells are numbers. Otherwise it is text, some of which happens to be digits.
_SHARE_OF_NUMBERS = 0.5
# One number in this many cells is enough if the others are only a word or two, such as "withheld",
# or are all numbers with something short after them.
_CELLS_PER_NUMBER = 10
_MOST_STAND_IN_WORDS = 2
_NUMBER_WITH_SUFFIX = r"^[^\p{L}0-9]*[0-9][0-9.,]* ?[^0-9]{1,6}$"

# What the first pass makes of a column.
_Reading = TypedColumn | Numerals | Strays


class TypedTable(NamedTuple):
    """A typed frame, and for each of its columns the remarks on how it was read."""

    frame: pl.DataFrame
    readings: dict[str, list[Message]]


def type_columns(columns: list[GridColumn]) -> TypedTable:
    """Convert the columns of a table from text to their types. There must be at least one.

    Raises:
        InputError: With the cells that stand in the way, and the options that would settle them.
    """
    rows = len(columns[0].cells)
    readings = list(in_threads(_try_to_read, columns, rows=rows))
    marks_in_file: set[DecimalMark] = set()
    for reading in readings:
        if isinstance(reading, Numerals):
            marks_in_file.update(reading.proofs)

    numerals = [reading for reading in readings if isinstance(reading, Numerals)]
    converted = list(
        in_threads(lambda column: _try_to_convert(column, marks_in_file), numerals, rows=rows)
    )
    _raise_problems([*readings, *converted], columns)

    numbers_by_name = {
        reading.column.name: outcome for reading, outcome in zip(numerals, converted, strict=True)
    }
    values = {}
    remarks = {}
    for column, reading in zip(columns, readings, strict=True):
        typed = numbers_by_name.get(column.name, reading)
        assert isinstance(typed, TypedColumn)
        values[column.name] = typed.values
        remarks[column.name] = [*typed.remarks, *_remarks_on_gaps(column, typed.values)]
    return TypedTable(pl.DataFrame(values), remarks)


def _raise_problems(outcomes: list[_Reading | InputError], columns: list[GridColumn]) -> None:
    """Raise one error for all that went wrong in either pass, if anything did."""
    problems = []
    asked_for_decimal_mark = False
    for outcome in outcomes:
        if isinstance(outcome, DecimalMarkError):
            # One answer settles the decimal mark of the whole file, so it is asked for once.
            if asked_for_decimal_mark:
                continue
            asked_for_decimal_mark = True
        if isinstance(outcome, InputError):
            problems.append(outcome.problems[0])
    problems = problems[:_MOST_PROBLEMS]
    strays = [outcome for outcome in outcomes if isinstance(outcome, Strays)]
    if strays:
        problems += stray_problems(strays, columns)
    if problems:
        raise InputError(*problems)


def _remarks_on_gaps(column: GridColumn, values: pl.Series) -> list[Message]:
    """Say which texts were read as missing, if any were."""
    if values.count() >= column.cells.count():
        return []
    gaps = column.plain.filter(values.is_null()).drop_nulls().unique(maintain_order=True)
    return [msg("remark.missing", marks=quoted(gaps, 5))]


def _try_to_read(column: GridColumn) -> _Reading | InputError:
    """Do the first pass on a column. An error is returned, so that the other columns go on."""
    role = role_of(column.name)
    try:
        reading = _read(column)
        if isinstance(reading, Numerals):
            reading = marks.apply_legend(column, reading)
    except InputError as error:
        # Nothing is computed from notes and time stamps, so doubts about them stop nothing. And
        # `0 years` beside `15 years or over` names an age group: it is not in another unit.
        if role in ("remark", "breakdown"):
            return TypedColumn(_as_text(column))
        return error
    if isinstance(reading, Strays) and role == "remark":
        return TypedColumn(_as_text(column))
    return reading


def _try_to_convert(
    numerals: Numerals, marks_in_file: set[DecimalMark]
) -> TypedColumn | InputError:
    """Do the second pass on a column of numbers, and return any error."""
    try:
        typed = numbers.to_numbers(numerals, marks_in_file)
        return marks.settle_trailing_minus(numerals.column, typed)
    except InputError as error:
        return error


def _read(original: GridColumn) -> _Reading:
    """Try the types in turn: codes, plain numbers, periods and dates, marked numbers, and text.

    Words such as NA are gaps among numbers and dates, but not among names. So the tests look at the
    column without them, and text is made from the `original`.
    """
    if original.as_text:
        return TypedColumn(_as_text(original))
    without_gaps = _blank_gaps(original, [*GAPS, *GAP_WORDS])
    column = _blank_where(without_gaps, without_gaps.plain.str.contains(marks.WITHHELD))
    if not column.cells.count():
        return _read_without_values(original, without_gaps)

    numerals = numbers.parse_numerals(column)
    if _holds_codes(column, numerals.strays):
        return TypedColumn(_as_text(original), (msg("remark.codes"),))
    if not numerals.strays.any():
        return dates.numeric_periods(column) or numerals
    return _read_times_or_booleans(original, column) or _read_marked_numbers(original, numerals)


def _read_without_values(original: GridColumn, without_gaps: GridColumn) -> TypedColumn:
    """Read a column that has nothing but gaps and signs for withheld values.

    It is an empty column of numbers, unless it is one of codes. But with no number beside them,
    several different signs such as (A) and (B) are the names of classes.
    """
    has_classes = without_gaps.plain.drop_nulls().n_unique() > 1 and not period_in(original.name)
    if has_classes or is_code_name(original.name):
        return TypedColumn(_as_text(original))
    nulls = pl.Series(original.cells.name, dtype=pl.Float64).extend_constant(
        None, len(original.cells)
    )
    return TypedColumn(nulls, (msg("unfit.no_values"),))


def _read_times_or_booleans(original: GridColumn, column: GridColumn) -> TypedColumn | None:
    """Read years like 2020年, periods like 2020Q1, true and false, or dates. Else return None."""
    cells = column.cells
    if column.plain.str.contains(r"^[0-9]{4}(?: ?年度?)?$").all():
        years = cells.str.extract("([0-9]{4})").cast(pl.Int64)
        return TypedColumn(years, (msg("remark.years"),))
    if is_period_name(column.name) and cells.str.contains("^[0-9]{4}-?[QMHS0-9][0-9]+$").any():
        return TypedColumn(_as_text(original))
    lower_case = cells.str.to_lowercase()
    if lower_case.is_in(["true", "false"]).all():
        return TypedColumn(lower_case == "true")
    if dates.looks_like_dates(cells):
        return dates.to_dates(column)
    return None


def _read_marked_numbers(original: GridColumn, numerals: Numerals) -> _Reading:
    """Take flags and a unit off a column's cells, and judge by what is left if it has numbers."""
    column = marks.remove_marks(numerals.column, numerals.strays)
    if column is not numerals.column:
        numerals = numbers.parse_numerals(column)
    if numerals.strays.any():
        numerals = numbers.remove_unit(numerals)
    if not numerals.strays.any():
        return numerals

    cell_count = column.cells.count()
    number_count = cell_count - int(numerals.strays.sum())
    stray_texts = column.cells.filter(numerals.strays).unique(maintain_order=True)
    # Numbers with a `Total` among them are the names of rows, as years or wards may be.
    if not number_count or all(map(is_total, stray_texts)):
        if role_of(column.name) == "entity":
            return marks.remove_raised_digits(_as_text(original))
        return TypedColumn(_as_text(original))
    if _is_meant_as_numbers(number_count, cell_count, stray_texts):
        return Strays(column, numerals.strays)
    remark = msg("remark.some_numbers", n=number_count, cells=cell_count)
    return TypedColumn(_as_text(original), (remark,))


def _is_meant_as_numbers(number_count: int, cell_count: int, stray_texts: pl.Series) -> bool:
    """Tell whether a column of numbers and `stray_texts` is faulty numbers, and not text."""
    if number_count >= _SHARE_OF_NUMBERS * cell_count:
        return True
    stand_for_numbers = (
        len(stray_texts) <= _MOST_STAND_IN_WORDS
        or stray_texts.str.contains(_NUMBER_WITH_SUFFIX).all()
    )
    return stand_for_numbers and number_count * _CELLS_PER_NUMBER >= cell_count


def _holds_codes(column: GridColumn, strays: pl.Series) -> bool:
    """Tell whether a column's digits are labels, which reading them as numbers would damage."""
    cells = column.plain
    if cells.filter(~strays).str.contains(r"^[0-9]+$").all():
        if cells.str.contains(r"^0[0-9]+$").any():
            return True
        # No count has 16 digits throughout, and a double would not hold them all. With 19, neither
        # would an integer. A Chinese identity number may end in X.
        if cells.str.contains(r"^[0-9]{16,}X?$").all() or cells.str.contains("^[0-9]{19,}$").any():
            has_one_length = cells.str.len_bytes().drop_nulls().n_unique() == 1
            return has_one_length or is_code_name(column.name)
    if strays.any():
        return is_code_name(column.name)
    # Item code 1.10 is not item code 1.1. Only the name's last word counts here, since a
    # `code violation rate` is a number.
    last_word = "".join(words(column.name)[-1:])
    return is_code_name(last_word) and not cells.str.contains(r"^-?[0-9]+(?:\.0)?$").all()


def _blank_gaps(column: GridColumn, signs: Sequence[str]) -> GridColumn:
    """Blank the cells that are one of these signs, or that `--missing` names."""
    gap_texts = [*signs, *column.options.missing_in(column.name)]
    return _blank_where(column, column.plain.is_in(gap_texts))


def _blank_where(column: GridColumn, mask: pl.Series) -> GridColumn:
    if not mask.any():
        return column
    return replace(column, cells=column.cells.set(mask.fill_null(False), None))


def _as_text(column: GridColumn) -> pl.Series:
    """Return a column as text, without the gaps and the padding that its user did not mean."""
    cells = _blank_gaps(column, GAPS).plain.str.normalize("NFC").str.replace_all("\xa0", " ")
    # ="001" is how exports keep a spreadsheet from dropping the zeros.
    cells = cells.str.replace(r'^="([^"]*)"$', "$1")
    # Yearbooks space out short names to align them with longer ones: 北  京.
    is_spaced_out = cells.str.contains(r"^\p{Han}(?:[ \u3000]+\p{Han})+$").fill_null(False)
    return cells.str.replace_all("[ \u3000]", "").zip_with(is_spaced_out, cells)
