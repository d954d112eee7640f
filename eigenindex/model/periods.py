"""Periods as points in time: their order, and the steps between them.

A period travels through a run as the text of its key, its label. Changes, fills, gates and reports
all take the order of those labels from `in_time_order`, so that they cannot disagree. Where the
order would take a guess there is none, and a run then warns and compares no periods.
"""

import re
from calendar import SATURDAY
from collections.abc import Collection, Hashable, Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import pairwise
from unicodedata import normalize

from eigenindex.database.sql import is_integer_type
from eigenindex.model.period_labels import (
    YEAR,
    all_with_year_first,
    months_in,
    numbers_in,
    on_one_day_of_the_month,
    pattern_of,
    with_century,
    with_year_first,
)

_MONTH = r"(?:0[1-9]|1[0-2])"
_DAY = r"(?:0[1-9]|[12]\d|3[01])"
# The usual step is judged from this many periods: enough for a yearly gap in a monthly series to
# have come twice.
_RECENT_PERIODS = 27
# A usual step takes two steps to show, and the last step is a third.
_FEWEST_PERIODS_FOR_A_SKIP = 4
_DAYS_IN_A_WEEK = 7
# Halfway between one step and two. Months of unequal length stay well below it.
_SKIPPING_STEP = 1.5
# Halves, quarters, months, weeks, and any other two-digit part.
_PARTS_IN_A_YEAR = (2, 4, 12, 52, 53, 100)


def in_time_order(periods: Sequence[str], sql_type: str) -> list[str] | None:
    """Sort periods, earliest first, or give None if their order cannot be told.

    Text and whole numbers are read as dates or counters. Labels must differ only in their numbers
    or in the name of their month, and those alone must set every period apart from the others.

    Args:
        periods: Distinct labels, in the order that their SQL type gives them.
        sql_type: The type of the period's column. Dates and decimals are in order already.

    >>> in_time_order(["Dec-19", "Feb-20", "Jan-20"], "VARCHAR")
    ['Dec-19', 'Jan-20', 'Feb-20']
    >>> in_time_order(["12020", "122019"], "INTEGER")
    ['122019', '12020']
    >>> in_time_order(["after", "before"], "VARCHAR") is None
    True
    """
    is_text = sql_type == "VARCHAR"
    is_whole_number = is_integer_type(sql_type)
    if len(periods) < 2 or not (is_text or is_whole_number):
        return list(periods)
    sort_keys = _sort_keys(periods, is_text=is_text)
    # Periods with equal keys would be left in the order of the alphabet.
    if sort_keys is None or len(set(sort_keys)) < len(periods):
        return None
    return [period for _, period in sorted(zip(sort_keys, periods, strict=True))]


def ordered_together(periods: Iterable[str], sql_type: str) -> list[str] | None:
    """Do as `in_time_order` for periods that come in no order, such as those of two runs."""
    labels = sorted(set(periods))
    if sql_type != "VARCHAR":
        with suppress(ValueError):  # Dates are in order already.
            labels = sorted(labels, key=float)
    return in_time_order(labels, sql_type)


def count_later(old: Sequence[str], new: Sequence[str], sql_type: str) -> int:
    """Count the new periods after the last of the old. Without an order, all new ones count."""
    labels = {*old, *new}
    ordered = ordered_together(labels, sql_type)
    if ordered:
        return len(ordered) - 1 - max(map(ordered.index, old))
    return len(labels) - len(old)


def _sort_keys(periods: Sequence[str], *, is_text: bool) -> list[tuple[int, ...]] | None:
    """Give each period the numbers that sort it among the others, most significant first."""
    has_negative = any(period.startswith("-") for period in periods)
    if has_negative and _all_match(r"-?\d+", periods):
        return [(int(period),) for period in periods]
    labels = all_with_year_first(periods)
    # What follows looks only at numbers, so the labels must be the same in everything else.
    if len({(pattern_of(label).casefold(), months_in(label)) for label in labels}) > 1:
        return None
    numbers = [numbers_in(label) for label in labels]
    if not numbers[0]:
        return None
    first_numbers = [label_numbers[0] for label_numbers in numbers]
    if len(numbers[0]) == 1:
        return _keys_of_lone_numbers(first_numbers, is_text=is_text)
    if not _all_match(r"\d{4}", first_numbers):
        return None
    return [tuple(map(int, label_numbers)) for label_numbers in numbers]


def _keys_of_lone_numbers(numbers: Sequence[str], *, is_text: bool) -> list[tuple[int, ...]] | None:
    """Sort labels with one number each, which is a year, a year with its part, or a counter."""
    if _all_match(rf"\d{{3,4}}{YEAR}", numbers):
        return None  # 01022020 may be in January or in February.
    if _all_match(rf"{YEAR}\d*", numbers):
        # 202010 comes after 20209, and before 20211.
        return [(int(number[:4]), int(number[4:] or 0)) for number in numbers]
    if _all_match(rf"(?:0?[1-9]|1[0-2]){YEAR}", numbers):
        return [(int(number[-4:]), int(number[:-4])) for number in numbers]
    if is_text and _all_match(r"\d\d", numbers):
        return _keys_of_two_digits([int(number) for number in numbers])
    if is_text and _may_end_in_a_short_year(numbers):
        return None
    return [(int(number),) for number in numbers]


def _keys_of_two_digits(numbers: Sequence[int]) -> list[tuple[int, ...]] | None:
    """Sort counters or short years. They differ only if the years would pass from 99 to 00."""
    years = with_century(numbers)
    passes_a_century = min(years) < 2000
    if passes_a_century and not {1999, 2000} <= set(years):
        return None
    return [(year,) for year in years]


def _may_end_in_a_short_year(numbers: Sequence[str]) -> bool:
    """Whether numbers look like 1219 or 311219, and cannot be read with the year first."""
    if _all_match(rf"\d\d{_MONTH}{_DAY}?", numbers):
        return False
    return _all_match(rf"{_MONTH}\d\d|{_DAY}{_DAY}\d\d", numbers)


def _all_match(pattern: str, texts: Iterable[str]) -> bool:
    return all(re.fullmatch(pattern, text) for text in texts)


def is_written_unlike(period: str, others: Collection[str]) -> bool:
    """Whether a period in text breaks the pattern of some numbered ones, or their order.

    >>> is_written_unlike("2021q2", ["2020Q4", "2021Q1"])
    True
    """
    patterns = set(map(pattern_of, others))
    are_numbered = all("0" in pattern for pattern in patterns)
    if not are_numbered:
        return False
    return pattern_of(period) not in patterns or not ordered_together([*others, period], "VARCHAR")


def period_meant(period: str) -> Hashable:
    """Give a value that is the same for all the spellings of a period.

    >>> period_meant("2020-5") == period_meant("2020/05") == period_meant("May 2020")
    True
    """
    label = with_year_first(normalize("NFKC", period).strip()).casefold()
    year_and_part = re.fullmatch(rf"({YEAR})(\d\d?)", label)
    if year_and_part:
        label = "-".join(year_and_part.groups())
    if not re.search(rf"(?<!\d){YEAR}(?!\d)", label):
        # Without a year, a dash may be a sign, as in t-1 beside t1.
        return re.sub(r"(?<!\d)0+(?=\d)", "", label)
    parts = re.findall(r"\d+|[^\d\s/._-]+", label)
    return tuple(part.lstrip("0") for part in parts)


def skips_a_period(periods: Sequence[str]) -> bool:
    """Whether the last of some ordered periods comes later than the even steps before it would.

    >>> skips_a_period(["2019Q2", "2019Q3", "2019Q4", "2020Q2"])
    True
    """
    if len(periods) < _FEWEST_PERIODS_FOR_A_SKIP:
        return False
    labels = all_with_year_first(periods[-_RECENT_PERIODS:])
    if _are_working_days(_as_times(labels)):
        return False  # Weekends and holidays are no skips.
    verdicts = []
    for places in _time_lines(labels):
        *steps, last_step = _steps(places)
        usual_step = steps[-1]
        # A series is regular if at least two thirds of its steps are the usual one.
        is_regular = usual_step > 0 and 3 * steps.count(usual_step) >= 2 * len(steps)
        if is_regular:
            # A gap that has come twice, such as a month without a survey, is part of the series.
            is_familiar = steps.count(last_step) >= 2
            verdicts.append(last_step > _SKIPPING_STEP * usual_step and not is_familiar)
    return bool(verdicts) and all(verdicts)


def _are_working_days(times: Sequence[datetime]) -> bool:
    """Whether all times are from Monday to Friday, and the last two are under a week apart."""
    if not times or (times[-1] - times[-2]).days >= _DAYS_IN_A_WEEK:
        return False
    return all(time.weekday() < SATURDAY for time in times)


def positions(periods: Sequence[str]) -> list[float]:
    """Place some ordered periods on a line, for interpolating and for the axes of charts.

    Only the ratios of the distances mean anything. Of the ways to read the labels, the one with
    the most even steps is taken. Labels that say nothing of time are evenly spaced.

    >>> first, second, third = positions(["Q3 2019", "Q4 2019", "Q2 2020"])
    >>> (third - second) / (second - first)
    2.0
    """
    labels = all_with_year_first(periods)
    time_lines = _time_lines(labels)
    times = _as_times(labels)
    if times and not on_one_day_of_the_month(times):
        time_lines = time_lines[1:]  # The first counts whole months.
    if any("." in period for period in periods):
        with suppress(ValueError):
            time_lines.insert(0, [float(period) for period in periods])
    rising = [places for places in time_lines if all(step > 0 for step in _steps(places))]
    evenly_spaced = [float(place) for place in range(len(periods))]
    return min(rising, key=_unevenness, default=evenly_spaced)


def _steps(places: Sequence[float]) -> list[float]:
    return [later - earlier for earlier, later in pairwise(places)]


def _unevenness(places: Sequence[float]) -> float:
    steps = _steps(places)
    return max(steps, default=1) / min(steps, default=1)


def _as_times(labels: Sequence[str]) -> list[datetime]:
    """Read labels as ISO dates or timestamps. The list is empty unless they all are."""
    try:
        return [datetime.fromisoformat(label).replace(tzinfo=None) for label in labels]
    except ValueError:
        return []


def _time_lines(labels: Sequence[str]) -> list[list[float]]:
    """Place labels, which have their year first, on a line in each way that they can be read."""
    times = _as_times(labels)
    if times:
        in_months: list[float] = [12 * time.year + time.month for time in times]
        in_seconds = [(time - times[0]).total_seconds() for time in times]
        return [in_months, in_seconds]
    numbers = [numbers_in(label) for label in labels]
    counts = set(map(len, numbers))
    if counts == {2}:
        return _lines_of_year_parts([(int(year), int(part)) for year, part in numbers])
    if counts == {1}:
        return _lines_of_lone_numbers([number for (number,) in numbers])
    return []


def _lines_of_lone_numbers(numbers: Sequence[str]) -> list[list[float]]:
    """Give a line for each reading of numbers like 202005, 52020, 2005 or 20."""
    if _all_match(rf"{YEAR}\d\d?", numbers):
        return _lines_of_year_parts([(int(number[:4]), int(number[4:])) for number in numbers])
    if _all_match(rf"\d\d?{YEAR}", numbers):
        return _lines_of_year_parts([(int(number[-4:]), int(number[:-4])) for number in numbers])
    lines: list[list[float]] = [[int(number) for number in numbers]]
    if _all_match(rf"\d\d{_MONTH}", numbers):
        lines.append([12 * int(number[:2]) + int(number[2:]) for number in numbers])
    if _all_match(r"\d\d", numbers):
        lines.append([*with_century([int(number) for number in numbers])])
    return lines


def _lines_of_year_parts(years_and_parts: Sequence[tuple[int, int]]) -> list[list[float]]:
    """Give a line for each division of a year that has room for all the parts.

    Months that have not yet passed April may be quarters, and only the next year tells.
    """
    highest_part = max(part for _, part in years_and_parts)
    lines: list[list[float]] = []
    for parts_in_a_year in _PARTS_IN_A_YEAR:
        if parts_in_a_year >= highest_part:
            lines.append([parts_in_a_year * year + part for year, part in years_and_parts])
    return lines
