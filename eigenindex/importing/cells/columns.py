"""Giving each column of text its type."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from eigenindex.errors import InputError, argument, refusal, suggest
from eigenindex.importing.cells.dates import from_serials, looks_like_dates, to_dates
from eigenindex.importing.cells.numbers import DecimalMarkError, Numerals, numerals, to_numbers
from eigenindex.importing.cells.periods import numeric_periods
from eigenindex.importing.cells.units import without_unit
from eigenindex.importing.grid import STORED, GridColumn
from eigenindex.importing.options import ReadingOptions
from eigenindex.importing.table import ImportedTable
from eigenindex.importing.vocabulary import GAP_WORDS, GAPS, is_code_name, is_total, words
from eigenindex.messages import msg, quoted
from eigenindex.schemas.definition.settings import fold

_Typed = tuple[pl.Series, list[str]]

_MOST_PROBLEMS = 8
_UNITS = r"^[^\p{L}0-9]*[0-9][0-9.,]* ?[^0-9]{1,6}$"


def named(wanted: Sequence[str], names: list[str], option: str) -> list[str]:
    """The columns that an option names, whatever their letter case."""
    by_fold = {fold(name): name for name in names}
    for name in wanted:
        if fold(name) not in by_fold:
            hint = suggest(name, names) or msg("import.columns_are", names=quoted(names, 20))
            raise refusal("import.no_column", option=option, name=name, hint=hint)
    return [by_fold[fold(name)] for name in wanted]


def typed_table(columns: list[GridColumn], options: ReadingOptions) -> ImportedTable:
    """Read every column, or raise an error that shows the cells which stand in the way."""
    as_text = named(options.text, [column.name for column in columns], "--text")
    typed: dict[str, _Typed] = {}
    numeric: list[Numerals] = []
    problems: list[str] = []
    for column in columns:
        try:
            result = (
                (_text(column, options), []) if column.name in as_text else _read(column, options)
            )
        except InputError as error:
            problems += error.problems
            continue
        if isinstance(result, Numerals):
            numeric.append(result)
        else:
            typed[column.name] = result
    marks = {mark for one in numeric for mark in one.marks}
    asked = False
    for one in numeric:
        try:
            typed[one.column.name] = to_numbers(one, marks, options)
        except DecimalMarkError as error:
            # One answer settles the decimal mark of the whole file, so ask once.
            if not asked:
                problems += error.problems
            asked = True
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(*problems[:_MOST_PROBLEMS])
    table = ImportedTable(pl.DataFrame([typed[one.name][0].alias(one.name) for one in columns]))
    for column in columns:
        values, remarks = typed[column.name]
        if values.count() < column.cells.count():
            gaps = column.cells.filter(values.is_null()).drop_nulls().str.strip_prefix(STORED)
            remarks.append(f"{quoted(gaps.unique(maintain_order=True), 3)} as missing")
        table.readings[column.name] = "; ".join(remarks)
    return table


def _without(cells: pl.Series, marks: Sequence[str]) -> pl.Series:
    return cells.set(cells.str.strip_prefix(STORED).is_in(list(marks)).fill_null(False), None)


def _read(whole: GridColumn, options: ReadingOptions) -> _Typed | Numerals:
    """A column's values. Numbers are left unfinished, since their decimal mark may come later."""
    column = replace(whole, cells=_without(whole.cells, [*GAPS, *GAP_WORDS, *options.missing]))
    cells, filled = column.cells, column.cells.count()
    if not filled:
        if is_code_name(column.name):
            return _text(whole, options), []
        return cells.cast(pl.Float64), ["no values"]
    one = numerals(column)
    strays = cells.is_not_null() & ~one.readable
    if _holds_codes(column, strays):
        return _text(whole, options), ["codes"]
    if not strays.any() and (serials := from_serials(column)) is not None:
        return serials, ["a spreadsheet's day numbers"]
    if not strays.any():
        return numeric_periods(column, options) or one
    if cells.str.contains(r"^\x00?[0-9]{4}(?: ?年)?$").all():
        return cells.str.extract("([0-9]{4})").cast(pl.Int64), ["years"]
    if (lower := cells.str.to_lowercase()).is_in(["true", "false"]).all():
        return lower == "true", []
    if looks_like_dates(cells):
        return to_dates(column, options)
    if found := without_unit(column, strays):
        one = numerals(found[0])
        strays = cells.is_not_null() & ~one.readable
        if not strays.any():
            return replace(one, suffix=found[1])
    numbers = filled - int(strays.sum())
    odd = cells.filter(strays).unique(maintain_order=True)
    if not numbers or all(map(is_total, odd)):
        return _text(whole, options), []
    # Numbers beside one or two words, or beside flagged numbers, are still a column of numbers.
    flagged = odd.str.contains(_UNITS).all()
    if 2 * numbers >= filled or ((len(odd) <= 2 or flagged) and 10 * numbers >= filled):
        more = filled - numbers - 1
        others = msg("cell.with_others", cells=msg("count.other_cells", n=more)) if more else ""
        raise refusal(
            "cell.not_a_number",
            cell=column.cite(strays),
            others=others,
            mark=argument(odd[0][:60]),
            argument=argument(column.name),
        )
    return _text(whole, options), [f"though {numbers:,} of {filled:,} cells are numbers"]


def _holds_codes(column: GridColumn, strays: pl.Series) -> bool:
    """Whether a column's digits are labels, which reading them as numbers would damage."""
    cells = column.cells.str.strip_prefix(STORED)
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


def _text(column: GridColumn, options: ReadingOptions) -> pl.Series:
    cells = _without(column.cells, [*GAPS, *options.missing]).str.strip_prefix(STORED)
    cells = cells.str.normalize("NFC").str.replace_all("\xa0", " ")
    # ="001" is how exports keep a spreadsheet from dropping the zeros.
    cells = cells.str.replace(r'^="([^"]*)"$', "$1")
    # Yearbooks spread short names out to align them: 北  京.
    spread = cells.str.contains(r"^\p{Han}(?:[ \u3000]+\p{Han})+$").fill_null(False)
    return cells.str.replace_all("[ \u3000]", "").zip_with(spread, cells)
