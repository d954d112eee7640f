"""Periods as points in time: their order, and the steps between them."""

import re
from collections.abc import Sequence
from itertools import pairwise

_YEAR = r"(?:1[6-9]|2[01])\d\d"
_MONTH = r"(?:0[1-9]|1[0-2])"
_DAY = r"(?:0[1-9]|[12]\d|3[01])"


def in_time_order(periods: Sequence[str], sql_type: str) -> list[str] | None:
    """Periods, earliest first, or None if their order cannot be told.

    They come in the order of their type, which for text and whole numbers may not be that of
    time. Text must differ only in its numbers, with the year leading (2019年, 2020Q1, 2020-9) or
    right after the month (122019).
    """
    if sql_type != "VARCHAR" and "INT" not in sql_type[-7:]:
        return list(periods)
    if sql_type == "VARCHAR" and len({re.sub(r"\d+", "0", period) for period in periods}) > 1:
        return None
    found = [re.findall(r"\d+", period) for period in periods]
    if len(periods) < 2:
        return list(periods)
    if len(found[0]) > 1:
        if any(len(numbers[0]) != 4 for numbers in found):
            return None
        places = [[int(number) for number in numbers] for numbers in found]
    elif _all(rf"\d{{3,4}}{_YEAR}", found):
        return None  # 01022020 is in January or in February
    elif periods[0].startswith("-") and sql_type != "VARCHAR":
        return list(periods)
    elif _all(rf"{_YEAR}\d*", found):
        # 202010 comes after 20209, and before 20211.
        places = [[int(number[:4]), int(number[4:] or 0)] for (number,) in found]
    elif _all(rf"(?:0?[1-9]|1[0-2]){_YEAR}", found):
        places = [[int(number[-4:]), int(number[:-4])] for (number,) in found]
    elif sql_type != "VARCHAR":
        return list(periods)
    elif _hides_a_year(found, periods[0]):
        return None
    else:
        places = [[int(number)] for (number,) in found]
    return [period for _, period in sorted(zip(places, periods, strict=True))]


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
