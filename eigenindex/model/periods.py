"""Periods as points in time: their order, and the steps between them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import pairwise

_RECENT = 27
_YEAR = r"(?:1[6-9]|2[01])\d\d"
_MONTH = r"(?:0[1-9]|1[0-2])"
_MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAY = r"(?:0[1-9]|[12]\d|3[01])"


def in_time_order(periods: Sequence[str], sql_type: str) -> list[str] | None:
    """Periods, earliest first, or None if their order cannot be told.

    They come in the order of their type, which for text and whole numbers may not be that of
    time. Text must differ only in its numbers, with the year leading (2019年, 2020Q1, 2020-9) or
    right after the month (122019).
    """
    text = sql_type == "VARCHAR"
    if len(periods) < 2 or not (text or "INT" in sql_type[-7:]):
        return list(periods)
    if text and len({re.sub(r"\d+", "0", period) for period in periods}) > 1:
        return None
    found = [re.findall(r"\d+", period) for period in periods]
    if len(found[0]) > 1:
        if any(len(numbers[0]) != 4 for numbers in found):
            return None
        places = [[int(number) for number in numbers] for numbers in found]
    elif _all(rf"\d{{3,4}}{_YEAR}", found):
        return None  # 01022020 is in January or in February
    elif periods[0].startswith("-") and not text:
        return list(periods)
    elif _all(rf"{_YEAR}\d*", found):
        # 202010 comes after 20209, and before 20211.
        places = [[int(number[:4]), int(number[4:] or 0)] for (number,) in found]
    elif _all(rf"(?:0?[1-9]|1[0-2]){_YEAR}", found):
        places = [[int(number[-4:]), int(number[:-4])] for (number,) in found]
    elif not text:
        return list(periods)
    elif _hides_a_year(found, periods[0]):
        return None
    else:
        places = [[int(number)] for (number,) in found]
    return [period for _, period in sorted(zip(places, periods, strict=True))]


def likely_order(periods: Sequence[str]) -> list[str] | None:
    """For the gates, the order of periods like Jan 2020, Q3 2019 and 12/2019, if they are such."""
    places = {}
    for period in periods:
        if not (found := re.fullmatch(rf"(.+?)[ /.-]?({_YEAR})", period)):
            return None
        month, part = found[1][:3].lower(), re.fullmatch(r"\D?(\d\d?)\D?", found[1])
        if not (part or month in _MONTH_NAMES):
            return None
        places[period] = int(found[2]), int(part[1]) if part else _MONTH_NAMES.index(month)
    return sorted(periods, key=places.__getitem__)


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
    if ordered := ordered_together(labels, sql_type) or likely_order(labels):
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
        return [datetime.fromisoformat(period).replace(tzinfo=None) for period in periods]
    except ValueError:
        return []


def _readings(periods: Sequence[str]) -> Iterator[list[float]]:
    """The periods as places on a line, in each way that they can be read."""
    if times := _times(periods):
        yield [12 * time.year + time.month for time in times]
        yield [(time - times[0]).total_seconds() for time in times]
        return
    found = [re.findall(r"\d+", period) for period in periods]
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
