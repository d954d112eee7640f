"""Numbers as people write them: with signs, units, and either decimal mark."""

from dataclasses import dataclass, replace
from typing import Literal

import polars as pl

from eigenindex.errors import InputError, argument, refusal
from eigenindex.importing.grid import STORED, GridColumn, Typed
from eigenindex.importing.vocabulary import UNIT
from eigenindex.messages import Message, msg

Mark = Literal["point", "comma"]

# Not NFKC, which would turn a footnote's raised digit into one more digit of the number.
_FANCY = "０１２３４５６７８９．，％＋－（）＄￥−–‐‑\xa0\u202f\u2009\u3000’"
_PLAIN = dict(zip(_FANCY, "0123456789.,%+-()$¥----    '", strict=True))
_CURRENCY = r"(?:(?:US|HK|NT|R|A|C)?\p{Sc}|USD|EUR|GBP|CNY|RMB|CHF|元)"
_UNIT = rf"{_CURRENCY}|%"
_DIGITS = r"[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?(?:[eE][+-]?[0-9]+)?"
_AMOUNT = rf"(?:(?:{_UNIT}) *)?[+-]? *{_DIGITS}(?: *(?:{_UNIT}))?"
_DRESSED = (
    rf"^(?:[+-]?{_AMOUNT}|{_AMOUNT}-|(?:{_CURRENCY} *)?\({_AMOUNT}\)%?|[+-]?(?i:inf|infinity))$"
)

# A unit written after every number of a column: 1394.89亿元.
_SUFFIXED = r"^([^\p{L}]*\d)\s*([\p{L}‰°℃㎡]\D{0,15}[23]?)$"


def _grammar(decimal: str, thousands: str) -> str:
    groups = [rf"[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{3}})+" for mark in (thousands, " ", "'")]
    lakhs = [r"[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"] if thousands == "," else []
    whole = "|".join(["[0-9]+", *groups, *lakhs])
    number = rf"(?:(?:{whole})(?:{decimal}[0-9]*)?|{decimal}[0-9]+)(?:[eE][+-]?[0-9]+)?"
    return rf"^-?(?:{number}|(?i:inf|infinity))$"


_POINT, _COMMA = _grammar(r"\.", ","), _grammar(",", r"\.")
_PLAIN_DECIMAL = r"^-?[0-9]+(?:\.[0-9]+)?$"


class DecimalMarkError(InputError):
    """Only --decimal can say what a file's numbers are."""


def looks_numeric(cells: pl.Expr) -> pl.Expr:
    """Whether each cell has the look of a number, under either decimal mark."""
    return cells.str.strip_prefix(STORED).str.replace_many(_PLAIN).str.contains(_DRESSED)


@dataclass(frozen=True)
class Numerals:
    """A column's cells with their signs and units taken off, and how they can be read.

    `strays` are no numbers. `ambiguous` cells, like 1.203, depend on the decimal mark. `shows`
    has the marks that the column shows, each with the cells that only it can explain.
    """

    column: GridColumn
    bare: pl.Series
    units: pl.Series
    stored: pl.Series
    strays: pl.Series
    ambiguous: pl.Series
    shows: dict[Mark, pl.Series]
    suffix: str


def numerals(column: GridColumn, suffix: str = "") -> Numerals:
    """Take a column's cells apart. `suffix` is a unit that they have lost already."""
    stored, bare = column.cells.str.starts_with(STORED).fill_null(False), column.plain
    units = pl.Series(dtype=pl.String).extend_constant(None, len(bare))
    if not (stored | bare.str.contains(_PLAIN_DECIMAL)).all():
        plain = pl.first().str.replace_many(_PLAIN)
        digits = plain.str.replace_all(rf"{_UNIT}|[()]", "").str.strip_chars("+- ")
        negative = plain.str.contains(r"^[^0-9]*[-(]|-$")
        dressed = plain.str.contains(_DRESSED) & ~plain.str.contains(
            r"^[^0-9]*[-(].*-$|^[^0-9]*[-+(][^0-9]*[-+]"
        )
        bare, units = bare.to_frame().select(
            bare=pl.when(dressed).then(pl.when(negative).then("-" + digits).otherwise(digits)),
            units=plain.str.extract(f"({_UNIT})"),
        )
    point, comma = (stored | bare.str.contains(g).fill_null(False) for g in (_POINT, _COMMA))
    strays = column.cells.is_not_null() & ~point & ~comma
    ambiguous = point & comma & bare.str.contains("[.,]") & ~stored
    only: dict[Mark, pl.Series] = {"point": point & ~comma, "comma": comma & ~point}
    shows = {mark: cells for mark, cells in only.items() if cells.any()}
    return Numerals(column, bare, units, stored, strays, ambiguous, shows, suffix)


def without_unit(one: Numerals) -> Numerals:
    """The column less the unit that follows its numbers, if one does."""
    column, strays = one.column, one.strays
    parts = column.cells.set(~strays, None).str.extract_groups(_SUFFIXED).struct.unnest()
    amounts, units = parts.select(pl.when(looks_numeric(pl.nth(0))).then(pl.all())).get_columns()
    marked = units.is_not_null()
    # 1班 and 2班 are names, so whole numbers need a unit that is known as one.
    known = 2 * units.str.contains(UNIT).sum() >= units.count()
    few = units.drop_nulls().n_unique() <= 2 < units.count()
    measured = (
        few and amounts.str.contains("[.,]").any() and not units.str.contains("^[年月季]").any()
    )
    if 2 * units.count() < column.cells.count() or not (known or measured):
        return one
    unit = units.drop_nulls()[0]
    zero = column.cells.str.contains(rf"^{STORED}?0(?:[.,]0+)?$").fill_null(False)
    others = (marked & (units != unit)) | (column.cells.is_not_null() & ~strays & ~zero)
    if others.any():
        raise refusal(
            "cell.mixed_magnitudes",
            cell=column.cite(marked),
            other=column.cite(others),
            argument=argument(column.name),
        )
    return numerals(replace(column, cells=amounts.zip_with(marked, column.cells)), unit)


def to_numbers(one: Numerals, in_file: set[Mark]) -> Typed:
    """A column's values and remarks on them. `in_file` are the marks that any column shows."""
    mark = _decimal_mark(one, in_file)
    thousands = "[, ']" if mark == "point" else "[. ']"
    remarks = list(one.column.remarks)
    if mark == "comma" and one.bare.str.contains(",").any():
        remarks.append(msg("remark.decimal_comma"))
    digits = one.bare
    if (grouped := one.bare.str.contains(thousands) & ~one.stored).any():
        digits = digits.zip_with(one.stored, digits.str.replace_all(thousands, ""))
    if (grouped := grouped & ~one.column.cells.str.ends_with("-")).any():
        row = grouped.arg_true()[0]
        value = digits[row].replace(",", ".")
        remarks.append(msg("remark.is", cell=one.column.cells[row], value=value))
    if mark == "comma":
        digits = digits.str.replace(",", ".", literal=True)
    values = digits.cast(pl.Float64)
    if (bracketed := one.column.cells.str.contains(r"[(（]")).any():
        remarks.append(msg("remark.bracketed", cell=one.column.cells.filter(bracketed)[0]))
    if one.suffix:
        remarks.append(msg("remark.removed", unit=one.suffix))
    if one.units.count():
        values = _in_one_unit(one, values, remarks)
    if values.is_infinite().any():
        remarks.append(msg("unfit.infinite"))
    elif one.column.body.options.percent != "fraction":
        whole = digits.cast(pl.Int64, strict=False)
        values = whole if whole.count() == values.count() else values
    return whole_as_integers(values), remarks


def whole_as_integers(values: pl.Series) -> pl.Series:
    """A column of floats as integers, if that loses nothing."""
    exact = values.dtype.is_float() and ((values % 1 == 0) & (values.abs() < 2**53)).all()
    return values.cast(pl.Int64) if exact else values


def _decimal_mark(one: Numerals, in_file: set[Mark]) -> Mark:
    cite, own, ambiguous = one.column.cite, list(one.shows), one.ambiguous
    given = one.column.body.options.decimal
    if len(own) == 2:
        raise refusal(
            "cell.mixed_decimals", cell=cite(one.shows["point"]), other=cite(one.shows["comma"])
        )
    if not ambiguous.any():
        return own[0] if own else "point"
    if own and given not in (None, own[0]):
        raise refusal("cell.wrong_decimal", cell=cite(one.shows[own[0]]), mark=given)
    if own or given:
        return given or own[0]
    if one.column.body.separator == "," and "comma" not in in_file:
        return "point"
    if len(in_file) == 1:
        (mark,) = in_file
        # Another column's decimals do not make 1.203 likely beside 952.
        as_decimal = ambiguous & one.bare.str.contains(r"\." if mark == "point" else ",")
        hundreds = one.bare.str.contains(r"^-?[0-9]{3}$").sum()
        if not as_decimal.any() or 5 * hundreds <= one.bare.count():
            return mark
    cell = one.bare[ambiguous.arg_true()[0]]
    decimal, whole = cell.replace(",", "."), cell.replace(",", "").replace(".", "")
    point, comma = (decimal, whole) if "." in cell else (whole, decimal)
    raise DecimalMarkError(
        msg(
            "cell.ambiguous_number",
            cell=cite(ambiguous),
            decimal=decimal,
            whole=whole,
            point=point,
            comma=comma,
        )
    )


def _in_one_unit(one: Numerals, values: pl.Series, remarks: list[Message]) -> pl.Series:
    cite, percent = one.column.cite, one.column.body.options.percent
    units = one.units.drop_nulls().unique(maintain_order=True)
    if len(units) > 1:
        raise refusal(
            "cell.mixed_units", cell=cite(one.units == units[0]), other=cite(one.units == units[1])
        )
    marked = one.units.is_not_null()
    if units[0] == "%" and percent == "fraction":
        remarks.append(msg("remark.percent"))
        return (values / 100).zip_with(marked, values)
    if units[0] == "%" and not percent and (unmarked := ~marked & (values != 0)).any():
        raise refusal("cell.mixed_percent", cell=cite(marked), other=cite(unmarked))
    remarks.append(msg("remark.removed", unit=units[0]))
    return values
