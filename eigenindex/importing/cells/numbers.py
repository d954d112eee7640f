"""Numbers as people write them, and which mark is the decimal one."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

from eigenindex.errors import InputError, refusal
from eigenindex.importing.grid import STORED, GridColumn
from eigenindex.importing.options import ReadingOptions
from eigenindex.messages import msg

Mark = Literal["point", "comma"]

# Not NFKC, which would turn a footnote's raised digit into one more digit of the number.
_PLAIN = dict(
    zip(
        "０１２３４５６７８９．，％＋－（）＄￥−–‐‑\xa0\u202f\u2009\u3000’",
        "0123456789.,%+-()$¥----    '",
        strict=True,
    )
)
_CURRENCY = r"(?:(?:US|HK|NT|R|A|C)?\p{Sc}|USD|EUR|GBP|CNY|RMB|CHF|元)"
_UNIT = rf"{_CURRENCY}|%"
_DIGITS = r"[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?(?:[eE][+-]?[0-9]+)?"
_AMOUNT = rf"(?:(?:{_UNIT}) *)?[+-]? *{_DIGITS}(?: *(?:{_UNIT}))?"
_DRESSED = (
    rf"^(?:[+-]?{_AMOUNT}|{_AMOUNT}-|(?:{_CURRENCY} *)?\({_AMOUNT}\)%?|[+-]?(?i:inf|infinity))$"
)


def _grammar(decimal: str, thousands: str) -> str:
    groups = [rf"[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{3}})+" for mark in (thousands, " ", "'")]
    lakhs = [r"[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"] if thousands == "," else []
    whole = "|".join(["[0-9]+", *groups, *lakhs])
    number = rf"(?:(?:{whole})(?:{decimal}[0-9]*)?|{decimal}[0-9]+)(?:[eE][+-]?[0-9]+)?"
    return rf"^-?(?:{number}|(?i:inf|infinity))$"


_GRAMMAR = {"point": _grammar(r"\.", ","), "comma": _grammar(",", r"\.")}
_PLAIN_DECIMAL = r"^-?[0-9]+(?:\.[0-9]+)?$"


class DecimalMarkError(InputError):
    """Only --decimal can say what a file's numbers are."""


def looks_numeric(cells: pl.Expr) -> pl.Expr:
    """Whether each cell has the look of a number, under either decimal mark."""
    return cells.str.strip_prefix(STORED).str.replace_many(_PLAIN).str.contains(_DRESSED)


@dataclass(frozen=True)
class Numerals:
    """A column's cells with their signs and units taken off, and how each can be read."""

    column: GridColumn
    bare: pl.Series
    units: pl.Series
    stored: pl.Series
    fits: dict[Mark, pl.Series]
    suffix: str = ""

    @property
    def readable(self) -> pl.Series:
        """The cells that are numbers under some decimal mark."""
        return self.fits["point"] | self.fits["comma"]

    @property
    def ambiguous(self) -> pl.Series:
        """The cells like 1.203, whose value depends on the decimal mark."""
        return (
            self.fits["point"] & self.fits["comma"] & self.bare.str.contains("[.,]") & ~self.stored
        )

    def shows(self, mark: Mark) -> pl.Series:
        """The cells that only this decimal mark can explain."""
        return self.fits[mark] & ~self.fits["comma" if mark == "point" else "point"]

    @property
    def marks(self) -> list[Mark]:
        """The decimal marks that the column shows."""
        return [mark for mark in self.fits if self.shows(mark).any()]


def numerals(column: GridColumn) -> Numerals:
    """Take a column's cells apart."""
    stored = column.cells.str.starts_with(STORED).fill_null(False)
    bare = column.cells.str.strip_prefix(STORED)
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
    fits: dict[Mark, pl.Series] = {
        mark: stored | bare.str.contains(_GRAMMAR[mark]).fill_null(False)
        for mark in ("point", "comma")
    }
    return Numerals(column, bare, units, stored, fits)


def to_numbers(
    one: Numerals, in_file: set[Mark], options: ReadingOptions
) -> tuple[pl.Series, list[str]]:
    """A column's values and remarks on them. `in_file` are the marks that any column shows."""
    mark = _decimal_mark(one, in_file, options)
    thousands = "[, ']" if mark == "point" else "[. ']"
    remarks = ["decimal comma"] if mark == "comma" and one.bare.str.contains(",").any() else []
    digits = one.bare
    if (grouped := one.bare.str.contains(thousands) & ~one.stored).any():
        digits = digits.zip_with(one.stored, digits.str.replace_all(thousands, ""))
        row = grouped.arg_true()[0]
        remarks.append(f"{one.column.cells[row]} is {digits[row].replace(',', '.')}")
    if mark == "comma":
        digits = digits.str.replace(",", ".", literal=True)
    values = digits.cast(pl.Float64)
    if (bracketed := one.column.cells.str.contains(r"[(（]")).any():
        remarks.append(f"{one.column.cells[bracketed.arg_true()[0]]} is negative")
    if one.suffix:
        remarks.append(f"{one.suffix} removed")
    if one.units.count():
        values = _in_one_unit(one, values, options, remarks)
    if values.is_infinite().any():
        remarks.append("has infinite values")
    elif (whole := digits.cast(pl.Int64, strict=False)).count() == values.count() and (
        options.percent != "fraction"
    ):
        values = whole
    return whole_as_integers(values), remarks


def whole_as_integers(values: pl.Series) -> pl.Series:
    """A column of floats as integers, if that loses nothing."""
    exact = values.dtype.is_float() and ((values % 1 == 0) & (values.abs() < 2**53)).all()
    return values.cast(pl.Int64) if exact else values


def _decimal_mark(one: Numerals, in_file: set[Mark], options: ReadingOptions) -> Mark:
    cite, own, ambiguous = one.column.cite, one.marks, one.ambiguous
    if len(own) == 2:
        raise refusal(
            "cell.mixed_decimals", cell=cite(one.shows("point")), other=cite(one.shows("comma"))
        )
    if not ambiguous.any():
        return own[0] if own else "point"
    if own and options.decimal not in (None, own[0]):
        raise refusal("cell.wrong_decimal", cell=cite(one.shows(own[0])), mark=options.decimal)
    if own or options.decimal:
        return options.decimal or own[0]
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


def _in_one_unit(
    one: Numerals, values: pl.Series, options: ReadingOptions, remarks: list[str]
) -> pl.Series:
    cite = one.column.cite
    units = one.units.drop_nulls().unique(maintain_order=True)
    if len(units) > 1:
        raise refusal(
            "cell.mixed_units", cell=cite(one.units == units[0]), other=cite(one.units == units[1])
        )
    marked = one.units.is_not_null()
    if units[0] == "%" and options.percent == "fraction":
        remarks.append("percentages divided by 100")
        return (values / 100).zip_with(marked, values)
    if units[0] == "%" and not options.percent and (unmarked := ~marked & (values != 0)).any():
        raise refusal("cell.mixed_percent", cell=cite(marked), other=cite(unmarked))
    remarks.append(f"{units[0]} removed")
    return values
