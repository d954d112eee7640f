"""Read dates and periods in their common spellings, and where they are written like numbers.

    04.03.2020    4 Mar 2020    March 4th, 2020    2020年3月4日     are all 2020-03-04
    20200304      43894                                           too, under a name like `date`
    2020.1        2020.10                                         are months under `month`

03/04/2020 is never guessed. The order of day, month and year must be the only one that fits every
cell of the column, or else the user is asked for `--dates`.
"""

import re
import unicodedata
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

import polars as pl

from eigenindex.errors import argument, refusal
from eigenindex.importing.grid import SAMPLE_ROWS, STORED, GridColumn, TypedColumn
from eigenindex.importing.vocabulary import is_period_name, period_in, words
from eigenindex.messages import msg
from eigenindex.schemas.definition.settings import fold

# The orders of day, month and year, as `--dates` names them.
_ORDERS = ("dmy", "mdy", "ymd")
# A two-digit year from this one on is in the 1900s, as in POSIX and Python's `strptime`.
_FIRST_YEAR_IN_1900S = "69"
_MONTHS = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
)  # fmt: skip

# A time of day at the end of a cell: "T14:30:00Z", ", 2:30 PM".
_CLOCK = re.compile(
    r"(?:T|,? +)(?P<hour>\d{1,2})(?P<rest>:\d\d(?::\d\d(?:\.\d+)?)?) ?(?P<half>[AP]M)? ?"
    r"(?P<zone>Z|UTC|[+-]\d\d(?::?\d\d)?)?$",
    re.I,
)
# Three numbers with the same separator twice: 2020-03-04, 4/3/20.
_NUMERIC_DATE = re.compile(r"(\d{4}|\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d?)")
_CHINESE_DATE = re.compile(r"(\d{4}) ?年 ?(\d\d?) ?月(?: ?(\d\d?) ?日)?")
# 4 mar 2020, march 4th, 2020 and mar 2020.
_DATES_WITH_MONTH_NAME = (
    re.compile(r"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?[ -]?(?P<m>[a-z]{3,9})\.?,?[ -]?(?P<y>\d{4}|\d\d)"),
    re.compile(r"(?P<m>[a-z]{3,9})\.? (?P<d>\d\d?)(?:st|nd|rd|th)?,? (?P<y>\d{4})"),
    re.compile(r"(?P<m>[a-z]{3,9})\.?[ -](?P<y>\d{4})"),
)
_WORDS_BEFORE_DATE = re.compile(r"^(?:as (?:of|at)|on|at|stand:?|截至) ?", re.I)
_SPAN_OF_YEARS = re.compile(r"\d{4}[-–/]\d{2,4}")

# Periods that look like numbers, as patterns for polars: 2020.10, 20200304, and a spreadsheet's
# count of days for a date between 1954 and 2064.
_YEAR_POINT_MONTH = r"^(?:19|20)[0-9]{2}\.(?:0?[1-9]|1[0-2])$"
_EIGHT_DIGIT_DATE = r"^((?:19|20)[0-9]{2})([01][0-9])([0-3][0-9])$"
_DAY_NUMBER = r"^[2-5][0-9]{4}$"
_DATE_COLUMN_NAMES = ("date", "datum", "fecha", "日期")
_MONTH_COLUMN_ENDINGS = ("月份", "年月", "月度")

# What a cell means under each order that it can have.
_Readings = dict[str, datetime]


class _DateParts(NamedTuple):
    """The digits of a date, not yet checked against the calendar."""

    year: str
    month: str
    day: str


def looks_like_dates(cells: pl.Series) -> bool:
    """Tell whether most of a column's first cells are dates."""
    sample = cells.drop_nulls().head(SAMPLE_ROWS)
    return sum(bool(_readings(cell)) for cell in sample) > len(sample) / 2


def is_time(cell: str) -> bool:
    """Tell whether a cell of a header is a period, a span of years or a date.

    >>> is_time("(as of 31 March 2022)"), is_time("2019/20"), is_time("GDP 2020")
    (True, True, False)
    """
    bare = _WORDS_BEFORE_DATE.sub("", cell.strip("()（）"))
    return period_in(bare) or bool(_readings(bare) or _SPAN_OF_YEARS.fullmatch(bare))


def to_dates(column: GridColumn) -> TypedColumn:
    """Convert a column to dates, or to timestamps if any cell has a time of day.

    A time with a zone becomes UTC.

    Raises:
        InputError: If a cell is no date, or if no order of day, month and year fits all cells, or
            if several do and they give different dates.
    """
    texts = column.cells.drop_nulls().unique(maintain_order=True)
    readings = {text: _readings(text) for text in texts}
    order = _settle_order(column, readings)
    moments = [by_order[order] for by_order in readings.values()]

    remarks = []
    if any(len(by_order) < len(_ORDERS) for by_order in readings.values()):
        remarks.append(msg(f"date_order.{order}", name=order))
    values: list[date] = list(moments)
    if all(moment.time() == time() for moment in moments):
        values = [moment.date() for moment in moments]
    elif any(moment.tzinfo for moment in moments):
        values = [_in_utc(moment) for moment in moments]
        remarks.append(msg("remark.utc"))
    typed = column.cells.replace_strict(list(readings), pl.Series(values), default=None)
    return TypedColumn(typed, tuple(remarks))


def _settle_order(column: GridColumn, readings: dict[str, _Readings]) -> str:
    """Find the order of day, month and year that fits every text of a column."""
    given = column.options.dates
    orders: list[str] = [given] if given else list(_ORDERS)
    for text, by_order in readings.items():
        if not by_order:
            raise refusal("cell.not_a_date", cell=column.cite(column.cells == text))
        orders = [order for order in orders if order in by_order]
        if not orders:
            against = f"--dates {given}" if given else msg("cell.dates_above")
            cell = column.cite(column.cells == text)
            raise refusal("cell.date_order", cell=cell, against=against)

    # Several orders may be left. That is harmless if they agree, as they do on 2020-03-04.
    for text, by_order in readings.items():
        if len({by_order[order] for order in orders}) > 1:
            ways, *other_ways = [
                msg("cell.date_option", order=order, date=by_order[order].date())
                for order in orders
            ]
            for way in other_ways:
                ways = msg("cell.or_option", first=ways, second=way)
            raise refusal("cell.ambiguous_date", cell=column.cite(column.cells == text), ways=ways)
    return orders[0]


def _in_utc(moment: datetime) -> datetime:
    """Convert a time to UTC and drop its zone. One without a zone is taken to be in UTC."""
    return moment.replace(tzinfo=None) - (moment.utcoffset() or timedelta())


def _readings(cell: str) -> _Readings:
    """Read a cell under each order in which it is a date of the calendar. There may be none."""
    text = unicodedata.normalize("NFKC", cell)
    iso_clock = "00:00"
    clock = _CLOCK.search(text)
    if clock:
        text = text[: clock.start()]
        iso_clock = _iso_clock(clock)
    readings = {}
    for order, parts in _date_parts(text.lower()).items():
        iso_date = f"{_four_digit_year(parts.year)}-{parts.month:0>2}-{parts.day:0>2}"
        with suppress(ValueError):
            readings[order] = datetime.fromisoformat(f"{iso_date}T{iso_clock}")
    return readings


def _iso_clock(clock: re.Match[str]) -> str:
    """Write a match of `_CLOCK` as ISO 8601 does: "2:30 PM UTC" is "14:30Z"."""
    hour = int(clock["hour"])
    if clock["half"]:
        hour %= 12
        if clock["half"].upper() == "PM":
            hour += 12
    zone = (clock["zone"] or "").upper().replace("UTC", "Z")
    return f"{hour:02}{clock['rest']}{zone}"


def _four_digit_year(year: str) -> str:
    if len(year) != 2:
        return year
    if year >= _FIRST_YEAR_IN_1900S:
        return "19" + year
    return "20" + year


def _date_parts(text: str) -> dict[str, _DateParts]:
    """Split a date in lower case under each order. A spelling that shows its order fits all."""
    numeric = _NUMERIC_DATE.fullmatch(text)
    if numeric:
        return _numeric_date_parts(numeric)
    chinese = _CHINESE_DATE.fullmatch(text)
    if chinese:
        return dict.fromkeys(_ORDERS, _DateParts(chinese[1], chinese[2], chinese[3] or "1"))
    for pattern in _DATES_WITH_MONTH_NAME:
        match = pattern.fullmatch(text)
        if not match:
            continue
        for month, month_name in enumerate(_MONTHS, 1):
            if month_name.startswith(match["m"]):
                day = match.groupdict().get("d", "1")
                return dict.fromkeys(_ORDERS, _DateParts(match["y"], str(month), day))
    return {}


def _numeric_date_parts(match: re.Match[str]) -> dict[str, _DateParts]:
    """Split a match of `_NUMERIC_DATE` under each order that is in use with its separator."""
    first, separator, second, third = match.groups()
    if len(first) == 4:
        return dict.fromkeys(_ORDERS, _DateParts(year=first, month=second, day=third))
    # 1.2.10 numbers a section. As a date it would have a full year, or be padded to 01.02.10.
    if separator == "." and len(third) < 4 and len(match[0]) < len("01.02.10"):
        return {}
    parts = {
        "dmy": _DateParts(day=first, month=second, year=third),
        "ymd": _DateParts(year=first, month=second, day=third),
    }
    # Nobody writes the month first between points.
    if separator != ".":
        parts["mdy"] = _DateParts(month=first, day=second, year=third)
    return parts


def numeric_periods(column: GridColumn) -> TypedColumn | None:
    """Read a column of numbers as dates, months or quarters, or return None if it holds amounts.

    Its name has to say that it is about time, unless its spelling can be nothing else.

    Raises:
        InputError: If 2020.1 may be January or October, or if eight digits are no date.
    """
    cells = column.plain
    # In a column called `date` that lost its format, 43894 is 2020-03-04.
    if fold(column.name) in _DATE_COLUMN_NAMES and cells.str.contains(_DAY_NUMBER).all():
        days_since_1970 = cells.cast(pl.Int32) + (column.body.day_zero - date(1970, 1, 1)).days
        return TypedColumn(days_since_1970.cast(pl.Date), (msg("remark.day_numbers"),))
    if _is_named_for_time(column.name) and cells.str.contains(_EIGHT_DIGIT_DATE).all():
        return to_dates(replace(column, cells=cells.str.replace(_EIGHT_DIGIT_DATE, "$1-$2-$3")))
    if cells.str.contains(_YEAR_POINT_MONTH).all():
        return _read_year_point_number(column)
    return None


def _last_word(name: str) -> str:
    return "".join(words(name)[-1:])


def _is_named_for_time(name: str) -> bool:
    has_date_word = "date" in words(name) or _last_word(name).endswith(("日期", "时间"))
    return is_period_name(name) or has_date_word


def _is_named_for_months(name: str) -> bool:
    return _last_word(name) == "month" or _last_word(name).endswith(_MONTH_COLUMN_ENDINGS)


def _read_year_point_number(column: GridColumn) -> TypedColumn | None:
    """Read cells like 2020.3 as months or quarters, or return None if they may be amounts."""
    cells = column.plain
    texts = cells.drop_nulls().unique(maintain_order=True).to_list()
    numbers = {_number_in_year(text) for text in texts}
    is_monthly = _is_named_for_months(column.name)
    # Nothing that writes amounts would put both 2020.2 and 2020.10 in one column.
    spelled_as_months = "10" in numbers and any(len(number) == 1 for number in numbers)
    if not (is_monthly or spelled_as_months or _is_named_for_time(column.name)):
        return None

    if not is_monthly and numbers <= {"1", "2", "3", "4"}:
        if words(column.name) in (["quarter"], ["季度"]):
            quarters = cells.str.replace(".", "-Q", literal=True)
            return TypedColumn(quarters, (msg("remark.quarters"),))
        # They may be quarters, halves or months. As text they keep their order in any case.
        return TypedColumn(cells, (msg("remark.periods"),))

    months = {text: f"{text[:4]}-{_two_digit_month(text, texts, column)}" for text in texts}
    remark = msg("remark.months", cell=texts[0], value=months[texts[0]])
    return TypedColumn(cells.replace(months), (remark,))


def _number_in_year(text: str) -> str:
    """Return the "03" of "2020.03"."""
    return text.partition(".")[2]


def _two_digit_month(text: str, all_texts: list[str], column: GridColumn) -> str:
    """Find the month of a text like 2020.3. For 2020.1, the column's other texts have to show it.

    A spreadsheet keeps 2020.10 as the number 2020.1, and saves it to CSV that way too.
    """
    if _number_in_year(text) != "1":
        return _number_in_year(text).zfill(2)
    year = int(text[:4])
    months = {_number_in_year(other) for other in all_texts}
    months_that_year = {_number_in_year(other) for other in all_texts if other[:4] == text[:4]}

    # If an October kept its zero, so would this one, unless the sheet stores it as a number.
    is_stored = (column.cells == STORED + text).any()
    if "10" in months and not is_stored:
        return "01"
    # Where all other months have two digits, January would be 2020.01.
    is_padded = any(month.startswith("0") for month in months)
    if is_padded and months.isdisjoint("23456789"):
        return "10"
    # Otherwise it must have a neighbour of January's, and none of October's.
    near_january = "2" in months_that_year or f"{year - 1}.12" in all_texts
    near_october = not months_that_year.isdisjoint(("9", "11", "12"))
    if not is_padded and near_january and not near_october:
        return "01"
    raise refusal(
        "cell.january_or_october",
        cited=column.cite(column.plain == text),
        year=year,
        cell=text,
        argument=argument(column.name),
    )
