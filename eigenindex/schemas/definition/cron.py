"""Cron expressions, put in a form that means the same to cron and to Prefect, which runs them.

Asking Prefect's own parser would add over a second to every command.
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


def plain_cron(cron: str) -> str:
    """Five fields that Prefect reads as cron does, or a `ValueError` that says what is wrong."""
    try:
        return _plain(_NICKNAMES.get(cron.strip().lower(), cron).upper().split())
    except CronSimError as error:
        raise ValueError(msg("schedule.bad_cron", cron=cron, reason=error.args[0])) from None


def _plain(fields: list[str]) -> str:
    if len(fields) != 5:
        raise CronSimError(msg("schedule.five_fields"))
    read = CronSim(" ".join(fields), datetime.fromtimestamp(0, UTC))
    day, weekday = fields[2], fields[4]
    if "W" in day or "L" in weekday:
        raise CronSimError(msg("schedule.no_last_weekday"))
    if "*" not in (day, weekday) and re.search("[*#]", day + weekday):
        raise CronSimError(msg("schedule.day_and_weekday"))
    if "#" in weekday and not re.fullmatch(r"\w+#\d(,\w+#\d)*", weekday):
        raise CronSimError(msg("schedule.mixed_weekdays"))
    weekdays = {one % 7 if isinstance(one, int) else one for one in read.weekdays}
    sets: list[Iterable[object]] = [read.minutes, read.hours, read.days, read.months, weekdays]
    return " ".join(map(_spelled_out, fields, sets))


def _spelled_out(field: str, values: Iterable[object]) -> str:
    """Prefect has its own reading of `5/10` and `5-5`, so those become lists."""
    if not re.search(r"\w/|\b(\w+)-\1\b|[A-Z]-|-[A-Z]|7-|\*,|,\*", field):
        return field
    numbers = sorted(one for one in values if isinstance(one, int))
    return ",".join("L" if one == CronSim.LAST else str(one) for one in numbers)


def for_prefect(cron: str) -> list[str]:
    """Expressions on which Prefect together fires as cron does on one from `plain_cron`.

    Prefect counts on to the next day of a list even in a month that lacks it. On its way to
    "31 February" it passes 1 and 2 March, and on its way to "31 April" the last day of April. So
    where that matters, each month is given only days that it has. No two expressions share a month.
    """
    minute, hour, day, month, weekday = cron.split()
    read = CronSim(f"0 0 {day} * *", datetime.fromtimestamp(0, UTC))
    days = {number for number in read.days if isinstance(number, int)}
    months = sorted(CronSim(f"0 0 * {month} *", datetime.fromtimestamp(0, UTC)).months)
    if all(min(days) > monthrange(_LEAP_YEAR, number)[1] for number in months):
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


def _is_miscounted(days: set[int]) -> bool:
    """Whether a day that some month lacks would carry Prefect past another day of the list."""
    if CronSim.LAST in days:
        return bool(days & {29, 30, 31})
    if 29 in days:  # Prefect stops there, which in a common year is 1 March
        return False
    return (30 in days and 1 in days) or (31 in days and bool(days & {1, 2}))


def _days_in(month: int, days: set[int]) -> str:
    """The field of days for one month. It is empty if the month has none of them."""
    _, length = monthrange(_LEAP_YEAR, month)
    if CronSim.LAST in days:  # L stands for the month's last number
        return _as_field({day for day in days if day < length})
    if month == _FEBRUARY:
        return _as_field({day for day in days if day <= length})
    return _as_field(days)


def _as_field(days: set[int]) -> str:
    numbers = [str(day) for day in sorted(days - {CronSim.LAST})]
    if CronSim.LAST in days:
        numbers.append("L")
    return ",".join(numbers)
