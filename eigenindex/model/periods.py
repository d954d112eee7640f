"""Periods as points in time: their order, and the steps between them."""

import re
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import pairwise
from unicodedata import normalize

_RECENT = 27
_YEAR = r"(?:1[6-9]|2[01])\d\d"
_MONTH = r"(?:0[1-9]|1[0-2])"
_DAY = r"(?:0[1-9]|[12]\d|3[01])"
_MONTH_NAMES = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
_MONTH_NUMBERS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES, 1)
    for length in (3, 4, len(name))
}


def in_time_order(periods: Sequence[str], sql_type: str) -> list[str] | None:
    """Periods, earliest first, or None if their order cannot be told.

    This is the one ordering: changes, fills, gates and reports all go by it.

    The periods come in the order of their type, which for text and whole numbers may not be that
    of time. Text must differ only in its numbers or its month's name, and show which is the year:
    2019年, 2020Q1, 2020-9, 122019, Q3 2019 and Jan 2020 all do.
    """
    is_text = sql_type == "VARCHAR"
    is_whole_number = "INT" in sql_type[-7:]
    if len(periods) < 2 or not (is_text or is_whole_number):
        return list(periods)
    places = _places_in_time(periods, is_text)
    if places is None:
        return None
    return [period for _, period in sorted(zip(places, periods, strict=True))]


def _places_in_time(periods: Sequence[str], is_text: bool) -> list[list[int]] | None:
    """For each period, numbers that sort it among the others."""
    labels = [_year_first(period) for period in periods]
    if is_text and len({_pattern(label).casefold() for label in labels}) > 1:
        return None
    found = [re.findall(r"\d+", label) for label in labels]
    if not found[0]:
        return None
    if len(found[0]) > 1:
        if any(len(numbers[0]) != 4 for numbers in found):
            return None
        return [[int(number) for number in numbers] for numbers in found]
    if _all(rf"\d{{3,4}}{_YEAR}", found):
        return None  # 01022020 may be in January or in February.
    if not is_text and periods[0].startswith("-"):
        return [[int(period)] for period in periods]
    if _all(rf"{_YEAR}\d*", found):
        # 202010 comes after 20209, and before 20211.
        return [[int(number[:4]), int(number[4:] or 0)] for (number,) in found]
    if _all(rf"(?:0?[1-9]|1[0-2]){_YEAR}", found):
        return [[int(number[-4:]), int(number[:-4])] for (number,) in found]
    if is_text and _hides_a_year(found, periods[0]):
        return None
    return [[int(number)] for (number,) in found]


def _year_first(period: str) -> str:
    """A label like Q3 2019 or Jan 2020 as 2019-Q3 or 2020-01. Any other stays as it is."""
    numbers = re.findall(r"\d+", period)
    years = [number for number in numbers if re.fullmatch(_YEAR, number)]
    small_numbers = [number for number in numbers if len(number) <= 2]
    if len(years) != 1 or len(small_numbers) > 1 or len(numbers) != 1 + len(small_numbers):
        return period
    year = years[0]
    words = "".join(re.findall(r"[^\W\d_]+", period)).lower()
    if words in _MONTH_NUMBERS:
        month_and_day = [_MONTH_NUMBERS[words], *map(int, small_numbers)]
        return "-".join([year, *(f"{number:02}" for number in month_and_day)])
    if small_numbers and period.endswith(year):
        part_of_year = period.removesuffix(year).rstrip(" /.-")
        return f"{year}-{part_of_year}"
    return period


def is_written_unlike(period: str, others: Collection[str]) -> bool:
    """Whether a period in text breaks the pattern of some numbered ones, as 2021q2 after 2021Q1."""
    patterns = set(map(_pattern, others))
    numbered = all("0" in pattern for pattern in patterns)
    if not numbered:
        return False
    return _pattern(period) not in patterns or not ordered_together([*others, period], "VARCHAR")


def _pattern(period: str) -> str:
    """How a label is written, whichever period it names: 2020Q1 and 2021Q4 both give 0Q0."""

    def without_month(word: re.Match[str]) -> str:
        if word[0].lower() in _MONTH_NUMBERS:
            return "month"
        return word[0]

    return re.sub(r"[A-Za-z]+", without_month, re.sub(r"\d+", "0", period))


def period_meant(period: str) -> Hashable:
    """A value that is the same for all the spellings of a period.

    2020-5, 2020/05 and May 2020 are one period, and so are 2019q1 and Q1 2019.
    """
    label = _year_first(normalize("NFKC", period).strip()).casefold()
    year_and_part = re.fullmatch(rf"({_YEAR})(\d\d?)", label)
    if year_and_part:
        label = "-".join(year_and_part.groups())
    if not re.search(rf"(?<!\d){_YEAR}(?!\d)", label):
        # Without a year, a dash may be a sign, as in t-1 beside t1.
        return re.sub(r"(?<!\d)0+(?=\d)", "", label)
    parts = re.findall(r"\d+|[^\d\s/._-]+", label)
    return tuple(part.lstrip("0") for part in parts)


def ordered_together(periods: Iterable[str], sql_type: str) -> list[str] | None:
    """`in_time_order` for periods that come in no order, such as those of two runs."""
    labels = sorted(set(periods))
    if sql_type != "VARCHAR":
        with suppress(ValueError):  # dates are in order already
            labels = sorted(labels, key=float)
    return in_time_order(labels, sql_type)


def count_later(old: Sequence[str], new: Sequence[str], sql_type: str) -> int:
    """How many new periods follow the last of the old. Without an order, all that are not old."""
    labels = sorted({*old, *new})
    if ordered := ordered_together(labels, sql_type):
        return len(ordered) - 1 - max(map(ordered.index, old))
    return len(labels) - len(old)


def _all(pattern: str, found: list[list[str]]) -> bool:
    return all(re.fullmatch(pattern, numbers[0]) for numbers in found)


def _hides_a_year(found: list[list[str]], example: str) -> bool:
    """Whether lone numbers may end in a short year (311219, 1219, Q419), or pass from 99 to 00."""
    numbers = sorted(int(one[0]) for one in found)
    if _all(r"\d\d", found):
        return any(later - earlier > 50 for earlier, later in pairwise(numbers))
    if _all(r"[1-4]\d\d", found):
        return "Q" in example.upper()
    year_first = _all(rf"\d\d{_MONTH}{_DAY}?", found)
    return not year_first and _all(rf"{_MONTH}\d\d|{_DAY}{_DAY}\d\d", found)


def skips_a_period(periods: Sequence[str]) -> bool:
    """Whether the last of some ordered periods comes later than the even steps before it would."""
    recent = periods[-_RECENT:]
    times = _times(recent)
    if len(recent) < 4:
        return False
    if times and (times[-1] - times[-2]).days < 7 and all(time.weekday() < 5 for time in times):
        return False  # working days, with their weekends and holidays
    skips = []
    for places in _readings(recent):
        *steps, last = (later - earlier for earlier, later in pairwise(places))
        if len(steps) > 1 and steps[-1] > 0 and 3 * steps.count(steps[-1]) >= 2 * len(steps):
            # A gap that has come twice, such as a month without a survey, is part of the series.
            skips.append(last > 1.5 * steps[-1] and steps.count(last) < 2)
    return bool(skips) and all(skips)


def positions(periods: Sequence[str]) -> list[float]:
    """Some ordered periods as places in time, evenly spaced where their labels say no more."""
    readings = list(_readings(periods))
    if (times := _times(periods)) and len({min(time.day, 28) for time in times}) > 1:
        readings = readings[1:]  # not whole months
    with suppress(ValueError):
        if any("." in period for period in periods):
            readings.insert(0, list(map(float, periods)))
    even = [float(place) for place in range(len(periods))]
    rising = (one for one in readings if all(a < b for a, b in pairwise(one)))
    return min(rising, key=_unevenness, default=even)


def are_even(periods: Sequence[str]) -> bool:
    """Whether some ordered periods skip none."""
    return _unevenness(positions(periods)) < 1.5


def _unevenness(places: Sequence[float]) -> float:
    steps = [later - earlier for earlier, later in pairwise(places)]
    return max(steps, default=1) / min(steps, default=1)


def _times(periods: Sequence[str]) -> list[datetime]:
    try:
        return [
            datetime.fromisoformat(_year_first(period)).replace(tzinfo=None) for period in periods
        ]
    except ValueError:
        return []


def _readings(periods: Sequence[str]) -> Iterator[list[float]]:
    """The periods as places on a line, in each way that they can be read."""
    if times := _times(periods):
        yield [12 * time.year + time.month for time in times]
        yield [(time - times[0]).total_seconds() for time in times]
        return
    found = [re.findall(r"\d+", _year_first(period)) for period in periods]
    if any(len(numbers) != len(found[0]) or len(numbers) not in (1, 2) for numbers in found):
        return
    if len(found[0]) == 1:
        if _all(rf"{_YEAR}\d\d?", found):
            found = [[number[:4], number[4:]] for (number,) in found]
        elif _all(rf"\d\d?{_YEAR}", found):
            found = [[number[-4:], number[:-4]] for (number,) in found]
        else:
            yield [int(number) for (number,) in found]
            if _all(rf"\d\d{_MONTH}", found):
                yield [12 * int(number[:2]) + int(number[2:]) for (number,) in found]
            return
    highest = max(int(part) for _, part in found)
    # Months that have not yet passed April may be quarters, and only the next year tells.
    for parts in (parts for parts in (2, 4, 12, 52, 53, 100) if parts >= highest):
        yield [parts * int(year) + int(part) for year, part in found]
