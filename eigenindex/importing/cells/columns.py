"""Giving each column of text its type."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from eigenindex.errors import InputError, argument, refusal
from eigenindex.importing.cells import dates, numbers
from eigenindex.importing.grid import GridColumn, Typed
from eigenindex.importing.vocabulary import GAP_WORDS, GAPS, is_code_name, is_total, words
from eigenindex.messages import msg, quoted

_MOST_PROBLEMS = 8
_UNITS = r"^[^\p{L}0-9]*[0-9][0-9.,]* ?[^0-9]{1,6}$"


def typed_table(columns: list[GridColumn]) -> tuple[pl.DataFrame, dict[str, str]]:
    """Read every column and say how, or raise an error with the cells that stand in the way."""
    found, problems = {}, dict[object, str]()
    for column in columns:
        try:
            found[column.name] = _read(column)
        except InputError as error:
            problems[column.name] = error.problems[0]
    marks = {m for one in found.values() if isinstance(one, numbers.Numerals) for m in one.shows}
    typed, readings = {}, {}
    for column in (column for column in columns if column.name in found):
        one = found[column.name]
        try:
            values, remarks = one if isinstance(one, tuple) else numbers.to_numbers(one, marks)
        except InputError as error:
            # One answer settles the decimal mark of the whole file, so ask once.
            about = None if isinstance(error, numbers.DecimalMarkError) else column.name
            problems.setdefault(about, error.problems[0])
            continue
        if values.count() < column.cells.count():
            gaps = column.plain.filter(values.is_null()).drop_nulls()
            remarks.append(f"{quoted(gaps.unique(maintain_order=True), 3)} as missing")
        typed[column.name], readings[column.name] = values, "; ".join(remarks)
    if problems:
        raise InputError(*list(problems.values())[:_MOST_PROBLEMS])
    return pl.DataFrame(typed), readings


def _without(column: GridColumn, marks: Sequence[str]) -> GridColumn:
    gaps = column.plain.is_in([*marks, *column.body.options.missing]).fill_null(False)
    return replace(column, cells=column.cells.set(gaps, None)) if gaps.any() else column


def _read(whole: GridColumn) -> Typed | numbers.Numerals:
    """A column's values. Numbers are left unfinished, since their decimal mark may come later."""
    column = _without(whole, [*GAPS, *GAP_WORDS])
    cells, filled = column.cells, column.cells.count()
    if whole.as_text or (not filled and is_code_name(column.name)):
        return _text(whole), []
    if not filled:
        return cells.cast(pl.Float64), ["no values"]
    one = numbers.numerals(column)
    if _holds_codes(column, one.strays):
        return _text(whole), ["codes"]
    if not one.strays.any():
        return dates.numeric_periods(column) or one
    if column.plain.str.contains(r"^[0-9]{4}(?: ?年)?$").all():
        return cells.str.extract("([0-9]{4})").cast(pl.Int64), ["years"]
    if (lower := cells.str.to_lowercase()).is_in(["true", "false"]).all():
        return lower == "true", []
    if dates.looks_like_dates(cells):
        return dates.to_dates(column)
    one = numbers.without_unit(one)
    if not (strays := one.strays).any():
        return one
    amounts = filled - int(strays.sum())
    odd = cells.filter(strays).unique(maintain_order=True)
    if not amounts or all(map(is_total, odd)):
        return _text(whole), []
    # Numbers beside one or two words, or beside flagged numbers, are still a column of numbers.
    flagged = odd.str.contains(_UNITS).all()
    if 2 * amounts >= filled or ((len(odd) <= 2 or flagged) and 10 * amounts >= filled):
        more = filled - amounts - 1
        others = msg("cell.with_others", cells=msg("count.other_cells", n=more)) if more else ""
        raise refusal(
            "cell.not_a_number",
            cell=column.cite(strays),
            others=others,
            mark=argument(odd[0][:60]),
            argument=argument(column.name),
        )
    return _text(whole), [f"though {amounts:,} of {filled:,} cells are numbers"]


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
