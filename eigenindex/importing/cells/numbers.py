"""Read numbers as people write them: with signs, units, and either decimal mark.

    1,234.5    1.234,5    1 234,5    1'234.5    １２３４.５      are all 1234.5
    −3         (3)        3-                                  are all -3
    $1,200     104.00%    1394.89亿元                          lose their unit

`parse_numerals` takes a column's cells apart without choosing a decimal mark, and `to_numbers`
converts them once the marks of the whole file are known. A cell like 1.203 is never guessed: if
nothing shows whether it is about one or about a thousand, the user is asked.

All work on cells is done by polars, so the patterns here are text and not compiled.
"""

from dataclasses import dataclass, replace
from typing import Literal

import polars as pl

from eigenindex.errors import InputError, argument, refusal
from eigenindex.importing.grid import STORED, GridColumn, TypedColumn
from eigenindex.importing.vocabulary import UNIT
from eigenindex.messages import Message, msg

DecimalMark = Literal["point", "comma"]

# Full-width and typographic characters, with their plain forms. Unicode's NFKC would do the same,
# but would also turn a footnote's raised digit into one more digit of the number.
_FANCY_CHARACTERS = "０１２３４５６７８９．，％＋－（）＄￥−–‐‑\xa0\u202f\u2009\u3000’"
_PLAIN_CHARACTERS = dict(zip(_FANCY_CHARACTERS, "0123456789.,%+-()$¥----    '", strict=True))

_CURRENCY = r"(?:(?:US|HK|NT|R|A|C)?\p{Sc}|USD|EUR|GBP|CNY|RMB|CHF|元)"
_SYMBOL = rf"{_CURRENCY}|%"
_DIGITS = r"[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?(?:[eE][+-]?[0-9]+)?"
_AMOUNT = rf"(?:(?:{_SYMBOL}) *)?[+-]? *{_DIGITS}(?: *(?:{_SYMBOL}))?"
# Anything with the look of a number: an amount with a sign before it, with a minus after it or in
# an accountant's brackets, or infinity. Whether its separators make sense is checked later.
_NUMBER_LIKE = (
    rf"^(?:[+-]?{_AMOUNT}|{_AMOUNT}-|(?:{_CURRENCY} *)?\({_AMOUNT}\)%?|[+-]?(?i:inf|infinity))$"
)
_NEGATIVE = r"^[^0-9]*[-(]|-$"
# `--3`, `-3-` and `(-3)` do not say which sign they mean.
_TWO_SIGNS = r"^[^0-9]*[-(].*-$|^[^0-9]*[-+(][^0-9]*[-+]"
_PLAIN_DECIMAL = r"^-?[0-9]+(?:\.[0-9]+)?$"
# An amount and the word after it, which may be a unit: 1394.89亿元, 12 km2.
_AMOUNT_AND_WORD = r"^([^\p{L}]*\d)\s*([\p{L}‰°℃㎡]\D{0,15}[23]?)$"

# A word after numbers with decimals is taken for a unit, though it is no known one, if the column
# has no more different words than this. A second is allowed so that it is refused as another unit.
_MOST_UNKNOWN_UNITS = 2
# If more than one cell in this many is a whole number of three digits, such as 952, then a 1.203
# among them may well be 1203.
_CELLS_PER_HUNDREDS = 5
# A double holds every whole number below this exactly.
_EXACT_INTEGER_LIMIT = 2**53


def _number_pattern(*, decimal: str, thousands: str) -> str:
    """Build the pattern of a well-formed number with these marks, which are patterns themselves.

    Thousands may also be set off by spaces or apostrophes, and commas may group lakhs: 12,34,567.
    """
    whole_parts = ["[0-9]+"]
    whole_parts += [rf"[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{3}})+" for mark in (thousands, " ", "'")]
    if thousands == ",":
        whole_parts.append(r"[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}")
    whole = "|".join(whole_parts)
    number = rf"(?:(?:{whole})(?:{decimal}[0-9]*)?|{decimal}[0-9]+)(?:[eE][+-]?[0-9]+)?"
    return rf"^-?(?:{number}|(?i:inf|infinity))$"


_WITH_DECIMAL_POINT = _number_pattern(decimal=r"\.", thousands=",")
_WITH_DECIMAL_COMMA = _number_pattern(decimal=",", thousands=r"\.")
_DECIMAL_CHARACTER: dict[DecimalMark, str] = {"point": ".", "comma": ","}
_THOUSANDS_SEPARATORS: dict[DecimalMark, str] = {"point": "[, ']", "comma": "[. ']"}


class DecimalMarkError(InputError):
    """Nothing in the file shows its decimal mark, so only `--decimal` can settle its numbers."""


@dataclass(frozen=True, kw_only=True)
class Numerals:
    """A column's cells, taken apart but not yet converted. Every series has an item per cell.

    Attributes:
        column: The column that they are from.
        bare: Each number's digits and separators, after a minus if it is negative.
        symbols: The currency or the % that each cell had.
        stored: True where a workbook stores the cell as a number.
        strays: True where a cell is not a number under either decimal mark.
        ambiguous: True where a cell's value depends on the decimal mark, as that of 1.203 does.
        proofs: The decimal marks that the column proves, each with a mask of the cells that are
            numbers only under that mark, as 1.5 and 1.234,5 are.
        removed_unit: A word such as "kg" that was taken off every cell already, or "".
    """

    column: GridColumn
    bare: pl.Series
    symbols: pl.Series
    stored: pl.Series
    strays: pl.Series
    ambiguous: pl.Series
    proofs: dict[DecimalMark, pl.Series]
    removed_unit: str


def looks_numeric(cells: pl.Expr) -> pl.Expr:
    """Tell for each cell whether it has the look of a number, under either decimal mark.

    >>> pl.select(looks_numeric(pl.lit(pl.Series(["$1,200", "(3)", "3-5"])))).to_series().to_list()
    [True, True, False]
    """
    plain = cells.str.strip_prefix(STORED).str.replace_many(_PLAIN_CHARACTERS)
    return plain.str.contains(_NUMBER_LIKE)


def mostly_numeric(cells: pl.DataFrame) -> list[bool]:
    """Tell for each column whether at least half of its filled cells look like numbers.

    An empty column counts as numeric, since it cannot hold the names of the rows.
    """
    return list(cells.select(looks_numeric(pl.all()).mean().fill_null(1) >= 0.5).row(0))


def parse_numerals(column: GridColumn, removed_unit: str = "") -> Numerals:
    """Take the signs and symbols off a column's cells, and see which decimal mark each allows."""
    stored = column.cells.str.starts_with(STORED).fill_null(False)
    # Most columns hold plain decimals throughout, and are spared the costlier patterns.
    if (stored | column.plain.str.contains(_PLAIN_DECIMAL)).all():
        bare = column.plain
        symbols = pl.Series(dtype=pl.String).extend_constant(None, len(bare))
    else:
        bare, symbols = _split_off_symbols(column.plain)

    fits_point = stored | bare.str.contains(_WITH_DECIMAL_POINT).fill_null(False)
    fits_comma = stored | bare.str.contains(_WITH_DECIMAL_COMMA).fill_null(False)
    fits_only: dict[DecimalMark, pl.Series] = {
        "point": fits_point & ~fits_comma,
        "comma": fits_comma & ~fits_point,
    }
    return Numerals(
        column=column,
        bare=bare,
        symbols=symbols,
        stored=stored,
        strays=column.cells.is_not_null() & ~fits_point & ~fits_comma,
        ambiguous=fits_point & fits_comma & bare.str.contains("[.,]") & ~stored,
        proofs={mark: mask for mark, mask in fits_only.items() if mask.any()},
        removed_unit=removed_unit,
    )


def _split_off_symbols(cells: pl.Series) -> pl.DataFrame:
    """Split "($1,200)" into the columns `bare` "-1,200" and `symbols` "$".

    `bare` is null where a cell does not look like a number.
    """
    plain = pl.first().str.replace_many(_PLAIN_CHARACTERS)
    digits = plain.str.replace_all(rf"{_SYMBOL}|[()]", "").str.strip_chars("+- ")
    signed = pl.when(plain.str.contains(_NEGATIVE)).then("-" + digits).otherwise(digits)
    is_number = plain.str.contains(_NUMBER_LIKE) & ~plain.str.contains(_TWO_SIGNS)
    return cells.to_frame().select(
        bare=pl.when(is_number).then(signed), symbols=plain.str.extract(f"({_SYMBOL})")
    )


def remove_unit(numerals: Numerals) -> Numerals:
    """Take off the unit that follows a column's numbers, as in 12 kg. Without one, change nothing.

    Raises:
        InputError: If the cells differ in unit, or if one lacks it and is not 0.
    """
    column = numerals.column
    stray_cells = column.cells.set(~numerals.strays, None)
    parts = stray_cells.str.extract_groups(_AMOUNT_AND_WORD).struct.unnest()
    amounts, suffixes = parts.select(pl.when(looks_numeric(pl.nth(0))).then(pl.all())).get_columns()
    if suffixes.count() < column.cells.count() / 2 or not _are_units(suffixes, amounts):
        return numerals

    unit = suffixes.drop_nulls()[0]
    has_suffix = suffixes.is_not_null()
    is_zero = column.cells.str.contains(rf"^{STORED}?0(?:[.,]0+)?$").fill_null(False)
    in_another_unit = has_suffix & (suffixes != unit)
    without_unit = column.cells.is_not_null() & ~numerals.strays & ~is_zero
    differs = in_another_unit | without_unit
    if differs.any():
        raise refusal(
            "cell.mixed_magnitudes",
            cell=column.cite(has_suffix),
            other=column.cite(differs),
            argument=argument(column.name),
        )
    return parse_numerals(replace(column, cells=amounts.zip_with(has_suffix, column.cells)), unit)


def _are_units(suffixes: pl.Series, amounts: pl.Series) -> bool:
    """Tell whether the words after a column's numbers are units.

    1班 and 2班 are the names of classes, so whole numbers need a word that is known as a unit.
    After decimals any word that keeps recurring will do, but for those of a period: 2020.1月.
    """
    if suffixes.str.contains(UNIT).sum() >= suffixes.count() / 2:
        return True
    recurs = suffixes.drop_nulls().n_unique() <= _MOST_UNKNOWN_UNITS < suffixes.count()
    has_decimals = amounts.str.contains("[.,]").any()
    return recurs and has_decimals and not suffixes.str.contains("^[年月季]").any()


def to_numbers(numerals: Numerals, marks_in_file: set[DecimalMark]) -> TypedColumn:
    """Convert a column without strays to integers where that loses nothing, and else to doubles.

    Args:
        numerals: The column.
        marks_in_file: The decimal marks that any column of its file proves.

    Raises:
        DecimalMarkError: If nothing shows the decimal mark.
        InputError: If the column mixes decimal marks, currencies, or percentages and bare numbers.
    """
    column = numerals.column
    digits, notation_remarks = _plain_digits(numerals, _decimal_mark(numerals, marks_in_file))
    values = digits.cast(pl.Float64)
    remarks = [*column.remarks, *notation_remarks]
    if numerals.symbols.count():
        values, symbol_remarks = _apply_symbol(numerals, values)
        remarks += symbol_remarks

    if values.is_infinite().any():
        remarks.append(msg("unfit.infinite"))
    elif column.options.percent != "fraction":
        # Integers are cast from their text, which keeps digits that a double would lose.
        integers = digits.cast(pl.Int64, strict=False)
        if integers.count() == values.count():
            values = integers
    return TypedColumn(whole_as_integers(values), tuple(remarks))


def whole_as_integers(values: pl.Series) -> pl.Series:
    """Cast a column of floats to integers if that loses nothing. Any other stays as it is."""
    if (
        values.dtype.is_float()
        and ((values % 1 == 0) & (values.abs() < _EXACT_INTEGER_LIMIT)).all()
    ):
        return values.cast(pl.Int64)
    return values


def _plain_digits(numerals: Numerals, mark: DecimalMark) -> TypedColumn:
    """Write each number like -1234.5, as text, with a remark on each notation that was met."""
    cells = numerals.column.cells
    digits = numerals.bare
    remarks: list[Message] = []
    if mark == "comma" and digits.str.contains(",").any():
        remarks.append(msg("remark.decimal_comma"))

    separators = _THOUSANDS_SEPARATORS[mark]
    is_grouped = digits.str.contains(separators) & ~numerals.stored
    if is_grouped.any():
        digits = digits.zip_with(numerals.stored, digits.str.replace_all(separators, ""))
    # `2,500-` makes a poor example, since its sign is not settled yet.
    examples = (is_grouped & ~cells.str.ends_with("-")).arg_true()
    if len(examples):
        row = examples[0]
        remarks.append(msg("remark.is", cell=cells[row], value=digits[row].replace(",", ".")))
    if mark == "comma":
        digits = digits.str.replace(",", ".", literal=True)

    is_bracketed = cells.str.contains(r"[(（]")
    if is_bracketed.any():
        remarks.append(msg("remark.bracketed", cell=cells.filter(is_bracketed)[0]))
    if numerals.removed_unit:
        remarks.append(msg("remark.removed", unit=numerals.removed_unit))
    return TypedColumn(digits, tuple(remarks))


def _decimal_mark(numerals: Numerals, marks_in_file: set[DecimalMark]) -> DecimalMark:
    """Choose a column's decimal mark: by its own cells, by `--decimal`, or by its file."""
    cite = numerals.column.cite
    proofs = numerals.proofs
    if len(proofs) == 2:
        raise refusal(
            "cell.mixed_decimals", cell=cite(proofs["point"]), other=cite(proofs["comma"])
        )
    proven = next(iter(proofs), None)
    if not numerals.ambiguous.any():
        return proven or "point"
    given = numerals.column.options.decimal
    if proven and given and given != proven:
        raise refusal("cell.wrong_decimal", cell=cite(proofs[proven]), mark=given)
    mark = proven or given or _mark_from_file(numerals, marks_in_file)
    if mark is None:
        raise _ask_for_decimal_mark(numerals)
    return mark


def _mark_from_file(numerals: Numerals, marks_in_file: set[DecimalMark]) -> DecimalMark | None:
    """Infer the decimal mark of an ambiguous column from its file, if that is safe."""
    # Where the comma is the decimal mark, files are separated by something else.
    if numerals.column.body.separator == "," and "comma" not in marks_in_file:
        return "point"
    if len(marks_in_file) != 1:
        return None
    (mark,) = marks_in_file
    # Another column's decimals do not make 1.203 likely beside 952.
    has_mark = numerals.bare.str.contains(_DECIMAL_CHARACTER[mark], literal=True)
    would_be_decimals = (numerals.ambiguous & has_mark).any()
    hundreds = numerals.bare.str.contains(r"^-?[0-9]{3}$").sum()
    if would_be_decimals and hundreds * _CELLS_PER_HUNDREDS > numerals.bare.count():
        return None
    return mark


def _ask_for_decimal_mark(numerals: Numerals) -> DecimalMarkError:
    """Show the first ambiguous cell, with its value under each decimal mark."""
    cell = numerals.bare[numerals.ambiguous.arg_true()[0]]
    return DecimalMarkError(
        msg(
            "cell.ambiguous_number",
            cell=numerals.column.cite(numerals.ambiguous),
            decimal=cell.replace(",", "."),
            whole=cell.replace(",", "").replace(".", ""),
            point=cell.replace(",", ""),
            comma=cell.replace(".", "").replace(",", "."),
        )
    )


def _apply_symbol(numerals: Numerals, values: pl.Series) -> TypedColumn:
    """Check that a column has one currency or % throughout, and follow `--percent`."""
    cite = numerals.column.cite
    symbol, *other_symbols = numerals.symbols.drop_nulls().unique(maintain_order=True)
    if other_symbols:
        raise refusal(
            "cell.mixed_units",
            cell=cite(numerals.symbols == symbol),
            other=cite(numerals.symbols == other_symbols[0]),
        )
    percent = numerals.column.options.percent
    has_symbol = numerals.symbols.is_not_null()
    if symbol == "%" and percent == "fraction":
        return TypedColumn((values / 100).zip_with(has_symbol, values), (msg("remark.percent"),))
    if symbol == "%" and not percent:
        # Beside 12%, a bare 0.5 may be 0.5% or 50%. Only 0 is the same either way.
        is_doubtful = ~has_symbol & (values != 0)
        if is_doubtful.any():
            raise refusal("cell.mixed_percent", cell=cite(has_symbol), other=cite(is_doubtful))
    return TypedColumn(values, (msg("remark.removed", unit=symbol),))
