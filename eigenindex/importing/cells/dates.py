"""Dates in their common spellings."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, time
from functools import reduce

import polars as pl

from eigenindex.errors import refusal
from eigenindex.importing.grid import STORED, GridColumn
from eigenindex.importing.options import ReadingOptions
from eigenindex.messages import msg
from eigenindex.schemas.definition.settings import fold

_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_DATE_NAMES = ("date", "datum", "fecha", "日期")
_SERIAL_OF_1970 = 25_569
_MONTHS = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
)  # fmt: skip
_CLOCK = re.compile(
    r"(?:T|,? +)(\d{1,2})(:\d\d(?::\d\d(?:\.\d+)?)?) ?([AP]M)? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?$", re.I
)
_NUMERIC = re.compile(r"(\d{4}|\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d?)")
_CHINESE = re.compile(r"(\d{4}) ?年 ?(\d\d?) ?月(?: ?(\d\d?) ?日)?")
_NAMED = (
    re.compile(r"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?[ -]?(?P<m>[a-z]{3,9})\.?,?[ -]?(?P<y>\d{4}|\d\d)"),
    re.compile(r"(?P<m>[a-z]{3,9})\.? (?P<d>\d\d?)(?:st|nd|rd|th)?,? (?P<y>\d{4})"),
    re.compile(r"(?P<m>[a-z]{3,9})\.?[ -](?P<y>\d{4})"),
)


def looks_like_dates(cells: pl.Series) -> bool:
    """Whether most of a column's first cells are dates."""
    sample = cells.drop_nulls().head(200)
    return 2 * sum(bool(_readings(cell)) for cell in sample) > len(sample)


def from_serials(column: GridColumn) -> pl.Series | None:
    """The dates in a column called `date` that lost its format: 43894 is 2020-03-04."""
    cells = column.cells.str.strip_prefix(STORED)
    if fold(column.name) not in _DATE_NAMES or not cells.str.contains(r"^[2-5][0-9]{4}$").all():
        return None
    return (cells.cast(pl.Int32) - _SERIAL_OF_1970).cast(pl.Date)


def to_dates(column: GridColumn, options: ReadingOptions) -> tuple[pl.Series, list[str]]:
    """A column's dates, or timestamps if any has a time of day, and remarks on them."""
    cells = column.cells
    readings = {cell: _readings(cell) for cell in cells.drop_nulls().unique(maintain_order=True)}
    orders = [options.dates] if options.dates else list(_ORDERS)
    for cell, reading in readings.items():
        if not reading:
            raise refusal("cell.not_a_date", cell=column.cite(cells == cell))
        orders = [order for order in orders if order in reading]
        if not orders:
            against = f"--dates {options.dates}" if options.dates else msg("cell.dates_above")
            raise refusal("cell.date_order", cell=column.cite(cells == cell), against=against)
    for cell, reading in readings.items():
        if len({reading[order] for order in orders}) > 1:
            each = (
                msg("cell.date_option", order=order, date=reading[order].date()) for order in orders
            )
            ways = reduce(lambda a, b: msg("cell.or_option", first=a, second=b), each)
            raise refusal("cell.ambiguous_date", cell=column.cite(cells == cell), ways=ways)
    moments = [reading[orders[0]] for reading in readings.values()]
    remarks = [_ORDERS[orders[0]]] if any(len(one) < 3 for one in readings.values()) else []
    values: list[date] = list(moments)
    if all(moment.time() == time() for moment in moments):
        values = [moment.date() for moment in moments]
    elif any(moment.tzinfo for moment in moments):
        values = [
            one.replace(tzinfo=one.tzinfo or UTC).astimezone(UTC).replace(tzinfo=None)
            for one in moments
        ]
        remarks.append("in UTC")
    return cells.replace_strict(list(readings), pl.Series(values), default=None), remarks


def _readings(cell: str) -> dict[str, datetime]:
    """What a cell means under each order of day, month and year that it can have."""
    text, clock = unicodedata.normalize("NFKC", cell), "00:00"
    if found := _CLOCK.search(text):
        hour = int(found[1]) % 12 + 12 * (found[3].upper() == "PM") if found[3] else int(found[1])
        text = text[: found.start()]
        clock = f"{hour:02}{found[2]}{(found[4] or '').upper().replace('UTC', 'Z')}"
    readings = {}
    for order, (year, month, day) in _parts(text.lower()).items():
        if len(year) == 2:
            year = ("19" if year >= "69" else "20") + year
        with suppress(ValueError):
            readings[order] = datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{clock}")
    return readings


def _parts(text: str) -> dict[str, tuple[str, str, str]]:
    if found := _NUMERIC.fullmatch(text):
        first, mark, second, third = found.groups()
        if len(first) == 4:
            return dict.fromkeys(_ORDERS, (first, second, third))
        if mark == "." and len(third) < 4 and len(text) < 8:  # 1.2.10 numbers a section
            return {}
        parts = {"dmy": (third, second, first), "ymd": (first, second, third)}
        # Nobody writes the month first between points.
        return parts if mark == "." else parts | {"mdy": (third, first, second)}
    if found := _CHINESE.fullmatch(text):
        return dict.fromkeys(_ORDERS, (found[1], found[2], found[3] or "1"))
    for pattern in _NAMED:
        if found := pattern.fullmatch(text):
            for number, month in enumerate(_MONTHS, 1):
                if month.startswith(found["m"]):
                    day = found.groupdict().get("d", "1")
                    return dict.fromkeys(_ORDERS, (found["y"], str(number), day))
    return {}
