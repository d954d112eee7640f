"""Cron expressions, put in a form that means the same to cron and to Prefect, which runs them.

`plain_cron` validates a schedule when the definition is loaded, and `for_prefect` works around
Prefect's miscounting of days when it is deployed. Both read it with cronsim, which follows Debian's
cron. Asking Prefect's own parser would add over a second to every command.
"""

import re
from calendar import monthrange
from collections.abc import Iterable
from datetime import UTC, datetime

from cronsim import CronSim, CronSimError

from eigenindex.messages import msg

_FEBRUARY = 2
_LEAP_YEAR = 2024
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}

# The forms of a field that Prefect reads in its own way.
_READ_OTHERWISE = re.compile(
    r"""
    \w/                # a step from one value, as in 5/10
    | \b(\w+)-\1\b     # a range of one value, as in 5-5
    | [A-Z]- | -[A-Z]  # a range with a name, as in MON-FRI
    | 7-               # a range from 7, which is Sunday among the weekdays
    | \*, | ,\*        # a star in a list
    """,
    re.VERBOSE,
)
# A list of weekdays of which each has its place in the month, as in MON#1,FRI#3.
_ONLY_NUMBERED_WEEKDAYS = re.compile(r"\w+#\d(,\w+#\d)*")


def plain_cron(cron: str) -> str:
    """Give an expression as five fields that Prefect reads as cron does.

    >>> plain_cron("@daily"), plain_cron("5/20 2 * * mon-wed")
    ('0 0 * * *', '5,25,45 2 * * 1,2,3')

    Raises:
        ValueError: If it is no cron expression, or one that Prefect cannot follow.
    """
    expression = _NICKNAMES.get(cron.strip().lower(), cron)
    try:
        return _plain_fields(expression.upper().split())
    except CronSimError as error:
        raise ValueError(msg("schedule.bad_cron", cron=cron, reason=error.args[0])) from None


def _parse(expression: str) -> CronSim:
    """Read an expression for the values of its fields. The time at which it starts is unused."""
    return CronSim(expression, datetime.fromtimestamp(0, UTC))


def _plain_fields(fields: list[str]) -> str:
    if len(fields) != 5:
        raise CronSimError(msg("schedule.five_fields"))
    parsed = _parse(" ".join(fields))
    minute, hour, day, month, weekday = fields
    _require_days_that_prefect_knows(day, weekday)
    # Both 0 and 7 are Sunday. A numbered weekday is no integer, and is never spelled out.
    weekdays = {number % 7 for number in parsed.weekdays if isinstance(number, int)}
    plain = [
        _spelled_out(minute, parsed.minutes),
        _spelled_out(hour, parsed.hours),
        _spelled_out(day, parsed.days),
        _spelled_out(month, parsed.months),
        _spelled_out(weekday, weekdays),
    ]
    return " ".join(plain)


def _require_days_that_prefect_knows(day: str, weekday: str) -> None:
    if "W" in day or "L" in weekday:
        raise CronSimError(msg("schedule.no_last_weekday"))
    if "*" not in (day, weekday) and re.search("[*#]", day + weekday):
        raise CronSimError(msg("schedule.day_and_weekday"))
    if "#" in weekday and not _ONLY_NUMBERED_WEEKDAYS.fullmatch(weekday):
        raise CronSimError(msg("schedule.mixed_weekdays"))


def _spelled_out(field: str, values: Iterable[object]) -> str:
    """Write a field as a plain list of its values, if Prefect would read it otherwise."""
    if not _READ_OTHERWISE.search(field):
        return field
    numbers = sorted(value for value in values if isinstance(value, int))
    words = {CronSim.LAST: "L"}
    return ",".join(words.get(number, str(number)) for number in numbers)


def for_prefect(cron: str) -> list[str]:
    """Give expressions on which Prefect together fires as cron does on one from `plain_cron`.

    Prefect counts on to the next day of a list even in a month that lacks it. On its way to
    "31 February" it passes 1 and 2 March, and on its way to "31 April" the last day of April. So
    where that matters, each month is given only days that it has. No two expressions share a month.

    >>> for_prefect("0 0 1,31 1-3 *")
    ['0 0 1,31 1,3 *', '0 0 1 2 *']
    """
    minute, hour, day, month, weekday = cron.split()
    days = {number for number in _parse(f"0 0 {day} * *").days if isinstance(number, int)}
    months = sorted(_parse(f"0 0 * {month} *").months)
    if all(min(days) > _greatest_length(number) for number in months):
        # Only the weekday can ever match, and Prefect fails in its search for the day.
        return [" ".join([minute, hour, "*", month, weekday])]
    if day == "*" or not _is_miscounted(days):
        return [cron]
    months_by_days: dict[str, list[str]] = {}
    for number in months:
        months_by_days.setdefault(_days_in(number, days), []).append(str(number))
    if list(months_by_days) == [_as_field(days)]:
        return [cron]
    expressions = []
    for listed_days, its_months in months_by_days.items():
        if listed_days or weekday != "*":
            fields = [minute, hour, listed_days or "*", ",".join(its_months), weekday]
            expressions.append(" ".join(fields))
    return expressions


def _greatest_length(month: int) -> int:
    _, days = monthrange(_LEAP_YEAR, month)
    return days


def _is_miscounted(days: set[int]) -> bool:
    """Tell whether a day that some month lacks would carry Prefect past another day of the list."""
    if CronSim.LAST in days:
        return bool(days & {29, 30, 31})
    if 29 in days:  # Prefect stops there, which in a common year is 1 March
        return False
    return (30 in days and 1 in days) or (31 in days and bool(days & {1, 2}))


def _days_in(month: int, days: set[int]) -> str:
    """Write the field of days for one month. It is empty if the month has none of them."""
    length = _greatest_length(month)
    if CronSim.LAST in days:  # L stands for the month's last number
        return _as_field({day for day in days if day < length})
    if month == _FEBRUARY:
        return _as_field({day for day in days if day <= length})
    return _as_field(days)


def _as_field(days: set[int]) -> str:
    """Write days as a list, with any last day of the month at its end."""
    numbers = [str(day) for day in sorted(days - {CronSim.LAST})]
    if CronSim.LAST in days:
        numbers.append("L")
    return ",".join(numbers)
