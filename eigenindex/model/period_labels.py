"""Reading the text of a period: which of its numbers is the year, the month and the day.

People write periods in many ways, such as ``2020Q1``, ``Q1 20``, ``Jan-20`` and ``31/01/2020``.
This module rewrites them with the full year first, so that `periods` can sort them by their
numbers. Some labels can be read one at a time. Others show their layout only together: ``01/02``
says nothing, until ``13/02`` stands beside it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

YEAR = r"(?:1[6-9]|2[01])\d\d"

_MONTH_NAMES = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
_MONTH_NUMBERS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES, 1)
    for length in (3, 4, len(name))
}
# The letters that mark a part of a year, with the most parts that a year has.
_PARTS_IN_A_YEAR = {"h": 2, "q": 4, "m": 12, "w": 53}
_YEAR_MARKS = ("fy", "cy")
# The orders in which two or three fields are written. P is any part of a year.
_LAYOUTS = {2: ("YP", "PY", "MD", "DM"), 3: ("DMY", "MDY", "YMD")}
# Days that are written without a year are placed in one that has a 29 February.
_LEAP_YEAR = 2000
# Taking the wrong field for the year tears holes in a series. A reading is ruled out when its
# widest step is this many times another's. The factor is a judgement: one skipped period, which
# doubles a step, must not rule out the true reading.
_TORN = 3


@dataclass(frozen=True)
class _Reading:
    """Some labels as one layout reads them.

    Attributes:
        year_field: Which field is the year, or -1 if the layout has none.
        labels: The labels with the full year first, if there is a year.
        places: Their places in time, counted in their own unit, such as days or quarters.
    """

    year_field: int
    labels: list[str]
    places: list[int]

    @property
    def order(self) -> list[int]:
        return sorted(range(len(self.places)), key=self.places.__getitem__)

    @property
    def widest_step(self) -> int:
        steps = [later - earlier for earlier, later in pairwise(sorted(self.places))]
        return max(steps, default=1)


def numbers_in(label: str) -> list[str]:
    """List the runs of digits in a label."""
    return re.findall(r"\d+", label)


def months_in(label: str) -> tuple[int, ...]:
    """Give the number of each month that a label names in English."""
    return tuple(_MONTH_NUMBERS[word] for word in _words_in(label) if word in _MONTH_NUMBERS)


def _words_in(label: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", label.lower())


def pattern_of(label: str) -> str:
    """Say how a label is written, whichever period it names.

    >>> pattern_of("2021Q4"), pattern_of("Jan-20")
    ('0Q0', 'month-0')
    """

    def without_month(word: re.Match[str]) -> str:
        if word[0].lower() in _MONTH_NUMBERS:
            return "month"
        return word[0]

    return re.sub(r"[A-Za-z]+", without_month, re.sub(r"\d+", "0", label))


def with_year_first(label: str) -> str:
    """Move the year to the front of a label that is clear by itself. Any other stays as it is.

    >>> [with_year_first(label) for label in ("Q3 2019", "2 Jan 2020", "Jan-20")]
    ['2019-Q3', '2020-01-02', 'Jan-20']
    """
    numbers = numbers_in(label)
    years = [number for number in numbers if re.fullmatch(YEAR, number)]
    small_numbers = [number for number in numbers if len(number) <= 2]
    has_other_numbers = len(numbers) > len(years) + len(small_numbers)
    # A clear label has one full year, and at most one more number, such as a quarter or a day.
    if len(years) != 1 or len(small_numbers) > 1 or has_other_numbers:
        return label
    year = years[0]
    letters = "".join(_words_in(label))
    if letters in _MONTH_NUMBERS:
        month_and_day = [_MONTH_NUMBERS[letters], *map(int, small_numbers)]
        return "-".join([year, *(f"{number:02}" for number in month_and_day)])
    if small_numbers and label.endswith(year):
        part_of_year = label.removesuffix(year).rstrip(" /.-")
        return f"{year}-{part_of_year}"
    return label


def all_with_year_first(periods: Sequence[str]) -> list[str]:
    """Move the year to the front of all the labels of a series, as far as that takes no guess.

    >>> all_with_year_first(["Dec-19", "Jan-20"])
    ['2019-12', '2020-01']
    >>> all_with_year_first(["31/12/2019", "01/02/2020"])
    ['2019-12-31', '2020-02-01']

    Labels stay as they are if two readings would put them in different orders:

    >>> all_with_year_first(["01/02/2020", "02/01/2020"])
    ['01/02/2020', '02/01/2020']
    """
    labels = [with_year_first(period) for period in periods]
    separated = [_with_separators(label) for label in labels]
    if len({pattern_of(label).casefold() for label in separated}) != 1:
        return labels
    reading = _certain_reading(_possible_readings(separated))
    if reading is None:
        return labels
    return reading.labels


def _with_separators(label: str) -> str:
    """Part the fields of a label like 31122019 or Q419."""
    label = re.sub(rf"^(\d\d?)(\d\d)({YEAR})$", r"\1/\2/\3", label)
    return re.sub(r"^([Qq][1-4])(\d\d)$", r"\1 \2", label)


def _certain_reading(readings: Sequence[_Reading]) -> _Reading | None:
    """Choose a reading, provided that all those which cannot be ruled out give the same order."""
    if not readings:
        return None
    tightest = min(readings, key=lambda reading: reading.widest_step)
    for rival in readings:
        is_torn = rival.widest_step >= _TORN * tightest.widest_step
        # Holes show which field is the year. Day and month are told apart only by a day over 12.
        is_ruled_out = is_torn and rival.year_field != tightest.year_field
        if rival.order != tightest.order and not is_ruled_out:
            return None
    # Days without a year can raise a doubt, but their order is itself a guess.
    agreeing = [reading for reading in readings if reading.order == tightest.order]
    with_year = [reading for reading in agreeing if reading.year_field >= 0]
    return min(with_year, key=lambda reading: reading.widest_step, default=None)


def _possible_readings(labels: Sequence[str]) -> list[_Reading]:
    """Read labels of one pattern in each layout that fits them all."""
    rows = [_fields_in(label) for label in labels]
    fields = list(zip(*rows, strict=False))
    # A time of day may follow a date, if it is always the same.
    if any(len(set(field)) > 1 for field in fields[3:]):
        return []
    fields = fields[:3]
    # There is nothing to settle for a lone field, or where a full year comes first already.
    if len(fields) < 2 or all(len(text) == 4 and text.isdigit() for text in fields[0]):
        return []
    parts_in_a_year = _parts_in_a_year(labels[0])
    if parts_in_a_year is None:
        return []
    readings = [_read(fields, layout, parts_in_a_year) for layout in _LAYOUTS[len(fields)]]
    return [reading for reading in readings if reading]


def _fields_in(label: str) -> list[str]:
    """List the numbers and the names of months in a label."""
    tokens = re.findall(r"\d+|[^\W\d_]+", label.lower())
    return [token for token in tokens if token.isdecimal() or token in _MONTH_NUMBERS]


def _parts_in_a_year(label: str) -> int | None:
    """Tell from a label's letters how it divides a year, or None if they may mean no date.

    ``Wave 1 Day 10`` is no date. Nor is ``FY19 Jul``, whose year may begin in any month.
    """
    words = _words_in(label)
    if len(words) == 1 and months_in(label):
        return _PARTS_IN_A_YEAR["m"]
    marks = [word for word in words if word not in _YEAR_MARKS]
    return _PARTS_IN_A_YEAR.get("".join(marks) or "m")


def _read(fields: Sequence[Sequence[str]], layout: str, parts_in_a_year: int) -> _Reading | None:
    """Read the fields in one layout, or give None if some label does not fit it."""
    texts = dict(zip(layout, fields, strict=True))
    try:
        if "Y" not in texts:
            return _Reading(-1, [], _days_without_a_year(texts["M"], texts["D"]))
        years = _full_years(texts["Y"])
        if "P" in texts:
            labels, places = _as_parts_of_years(years, texts["P"], parts_in_a_year)
        else:
            labels, places = _as_days(years, texts["M"], texts["D"])
    except (ValueError, OverflowError):
        return None
    return _Reading(layout.find("Y"), labels, places)


def _full_years(texts: Sequence[str]) -> list[int]:
    if all(re.fullmatch(YEAR, text) for text in texts):
        return [int(text) for text in texts]
    if not all(len(text) == 2 for text in texts):
        raise ValueError("not years")
    return with_century([int(text) for text in texts])


def with_century(short_years: Sequence[int]) -> list[int]:
    """Give two-digit years the centuries that keep them closest together.

    >>> with_century([19, 20]), with_century([0, 1, 99])
    ([2019, 2020], [2000, 2001, 1999])
    """
    unwrapped = _unwrapped(short_years, cycle=100)
    if max(unwrapped) >= 100:
        return [1900 + year for year in unwrapped]
    return [2000 + year for year in unwrapped]


def _unwrapped(numbers: Sequence[int], cycle: int) -> list[int]:
    """Renumber values that wrap around, such as two-digit years, so that they keep rising.

    The series is taken to begin after the widest gap between its values.

    >>> _unwrapped([98, 99, 0, 1], cycle=100)
    [98, 99, 100, 101]
    """
    distinct = sorted(set(numbers))
    first = distinct[0]
    widest_gap = distinct[0] + cycle - distinct[-1]
    for earlier, later in pairwise(distinct):
        if later - earlier > widest_gap:
            first = later
            widest_gap = later - earlier
    return [first + (number - first) % cycle for number in numbers]


def _as_parts_of_years(
    years: Sequence[int], texts: Sequence[str], parts_in_a_year: int
) -> tuple[list[str], list[int]]:
    """Give the labels and the places of quarters, months or the like."""
    labels = []
    places = []
    for year, text in zip(years, texts, strict=True):
        part = _number(text)
        if not 1 <= part <= parts_in_a_year:
            raise ValueError("not a part of a year")
        labels.append(f"{year}-{part:02}")
        places.append(year * parts_in_a_year + part)
    return labels, places


def _as_days(
    years: Sequence[int], months: Sequence[str], days: Sequence[str]
) -> tuple[list[str], list[int]]:
    """Give the labels and the places of dates. Those of a monthly series count in months."""
    dates = [
        date(year, _number(month), int(day))
        for year, month, day in zip(years, months, days, strict=True)
    ]
    labels = [day.isoformat() for day in dates]
    month_places = [12 * day.year + day.month for day in dates]
    if on_one_day_of_the_month(dates) and len(set(month_places)) == len(dates):
        return labels, month_places
    return labels, [day.toordinal() for day in dates]


def _days_without_a_year(months: Sequence[str], days: Sequence[str]) -> list[int]:
    """Give the places of labels like Dec 28 and Jan 04, which may run past New Year."""
    ordinals = [
        date(_LEAP_YEAR, _number(month), int(day)).toordinal()
        for month, day in zip(months, days, strict=True)
    ]
    return _unwrapped(ordinals, cycle=366)


def _number(field: str) -> int:
    if field in _MONTH_NUMBERS:
        return _MONTH_NUMBERS[field]
    return int(field)


def on_one_day_of_the_month(dates: Sequence[date]) -> bool:
    """Whether all dates fall on one day of their months. The 28th to the 31st count as its end."""
    return len({min(day.day, 28) for day in dates}) == 1
