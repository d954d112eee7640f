"""Dates and periods in their common spellings, and written like numbers: 2020.10, 20200304."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from functools import reduce

import polars as pl

from eigenindex.errors import argument, refusal
from eigenindex.importing.grid import STORED, GridColumn, Typed
from eigenindex.importing.vocabulary import is_period_name, period_in, words
from eigenindex.messages import msg
from eigenindex.schemas.definition.settings import fold

_ORDERS = ("dmy", "mdy", "ymd")
_DATE_NAMES = ("date", "datum", "fecha", "日期")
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
_MONTH = r"^(?:19|20)[0-9]{2}\.(?:0?[1-9]|1[0-2])$"
_DAY = r"^((?:19|20)[0-9]{2})([01][0-9])([0-3][0-9])$"
_MONTH_NAMES = ("月份", "年月", "月度")


def looks_like_dates(cells: pl.Series) -> bool:
    """Whether most of a column's first cells are dates."""
    sample = cells.drop_nulls().head(200)
    return 2 * sum(bool(_readings(cell)) for cell in sample) > len(sample)


def is_time(cell: str) -> bool:
    """Whether a cell is a period or a date, maybe after a word or two: `as of 31 March 2022`."""
    bare = re.sub(r"(?i)^(?:as (?:of|at)|on|at|stand:?|截至) ?", "", cell.strip("()（）"))
    return period_in(bare) or bool(_readings(bare) or re.fullmatch(r"\d{4}[-–/]\d{2,4}", bare))


def to_dates(column: GridColumn) -> Typed:
    """A column's dates, or timestamps if any has a time of day, and remarks on them."""
    cells, given = column.cells, column.body.options.dates
    readings = {cell: _readings(cell) for cell in cells.drop_nulls().unique(maintain_order=True)}
    orders = [given] if given else list(_ORDERS)
    for cell, reading in readings.items():
        if not reading:
            raise refusal("cell.not_a_date", cell=column.cite(cells == cell))
        orders = [order for order in orders if order in reading]
        if not orders:
            against = f"--dates {given}" if given else msg("cell.dates_above")
            raise refusal("cell.date_order", cell=column.cite(cells == cell), against=against)
    for cell, reading in readings.items():
        if len({reading[order] for order in orders}) > 1:
            each = (
                msg("cell.date_option", order=order, date=reading[order].date()) for order in orders
            )
            ways = reduce(lambda a, b: msg("cell.or_option", first=a, second=b), each)
            raise refusal("cell.ambiguous_date", cell=column.cite(cells == cell), ways=ways)
    moments = [reading[orders[0]] for reading in readings.values()]
    doubtful = any(len(one) < 3 for one in readings.values())
    remarks = [msg(f"date_order.{orders[0]}", name=orders[0])] if doubtful else []
    values: list[date] = list(moments)
    if all(moment.time() == time() for moment in moments):
        values = [moment.date() for moment in moments]
    elif any(moment.tzinfo for moment in moments):
        values = [one.replace(tzinfo=None) - (one.utcoffset() or timedelta()) for one in moments]
        remarks.append(msg("remark.utc"))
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
    for found in filter(None, (pattern.fullmatch(text) for pattern in _NAMED)):
        if months := [str(n) for n, name in enumerate(_MONTHS, 1) if name.startswith(found["m"])]:
            return dict.fromkeys(_ORDERS, (found["y"], months[0], found.groupdict().get("d", "1")))
    return {}


def numeric_periods(column: GridColumn) -> Typed | None:
    """The periods in a column of numbers and a remark on them, or None if it holds amounts."""
    cells = column.plain
    # In a column called `date` that lost its format, 43894 is 2020-03-04.
    if fold(column.name) in _DATE_NAMES and cells.str.contains(r"^[2-5][0-9]{4}$").all():
        days = cells.cast(pl.Int32) + (column.body.day_zero - date(1970, 1, 1)).days
        return days.cast(pl.Date), [msg("remark.day_numbers")]
    name = words(column.name) or [""]
    monthly = name[-1] == "month" or name[-1].endswith(_MONTH_NAMES)
    dated = is_period_name(column.name) or "date" in name or name[-1].endswith(("日期", "时间"))
    if dated and cells.str.contains(_DAY).all():
        return to_dates(replace(column, cells=cells.str.replace(_DAY, "$1-$2-$3")))
    if not cells.str.contains(_MONTH).all():
        return None
    written = cells.drop_nulls().unique(maintain_order=True).to_list()
    # Nothing that writes amounts would put both 2020.2 and 2020.10 in one column.
    spelled = any(one.endswith(".10") for one in written) and any(len(one) == 6 for one in written)
    if not (dated or monthly or spelled):
        return None
    if not monthly and all(one[5:] in ("1", "2", "3", "4") for one in written):
        if name in (["quarter"], ["季度"]):
            return cells.str.replace(".", "-Q", literal=True), [msg("remark.quarters")]
        return cells, [msg("remark.periods")]
    months = {one: f"{one[:4]}-{_month(one, written, column)}" for one in written}
    return cells.replace(months), [msg("remark.months", cell=written[0], value=months[written[0]])]


def _month(cell: str, written: list[str], column: GridColumn) -> str:
    """A spreadsheet keeps 2020.10 as 2020.1, and saves it to CSV that way too."""
    if not cell.endswith(".1"):
        return cell[5:].zfill(2)
    year = int(cell[:4])
    anywhere = {one[5:] for one in written}
    that_year = {one[5:] for one in written if one.startswith(f"{year}.")}
    if "10" in anywhere and not (column.cells == STORED + cell).any():
        return "01"
    padded = any(month.startswith("0") for month in anywhere)
    if padded and anywhere.isdisjoint("23456789"):
        return "10"
    neighbours = "2" in that_year or f"{year - 1}.12" in written
    if not padded and neighbours and that_year.isdisjoint(("9", "11", "12")):
        return "01"
    raise refusal(
        "cell.january_or_october",
        cited=column.cite(column.plain == cell),
        year=year,
        cell=cell,
        argument=argument(column.name),
    )
