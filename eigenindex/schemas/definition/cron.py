"""Cron expressions, put in a form that means the same to cron and to Prefect, which runs them.

Asking Prefect's own parser would add over a second to every command.
"""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

from cronsim import CronSim, CronSimError

from eigenindex.messages import msg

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
