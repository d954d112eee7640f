"""A run's notices for a summary, in which a warning of many periods is said once."""

from typing import Any

import polars as pl

from eigenindex.messages import joined, listed, msg
from eigenindex.messages.notices import worded_notice
from eigenindex.model.preparation.selection import in_period

_MOST_PERIODS_NAMED = 12


def said_once(notices: pl.DataFrame, shown: str | None) -> list[tuple[str, str]]:
    """The level and message of each row of the notices view that a reader should see.

    Those are all about the whole run or the `shown` period, and the warnings of any period. A
    kind of warning that several periods have is given for one of them, and the others are named.
    """
    groups: dict[object, list[dict[str, Any]]] = {}
    seen: dict[tuple[str, str], int] = {}
    for place, row in enumerate(notices.iter_rows(named=True)):
        if row["level"] == "warning" and row["period"] is not None:
            # A second warning of one kind in one period is no repeat of the first.
            turn = seen.get((row["kind"], row["period"]), 0)
            seen[row["kind"], row["period"]] = turn + 1
            groups.setdefault((row["kind"], turn), []).append(row)
        elif row["period"] in (None, shown):
            groups[place] = [row]
    return [(rows[0]["level"], _together(rows, shown)) for rows in groups.values()]


def _together(rows: list[dict[str, Any]], shown: str | None) -> str:
    example = next((row for row in rows if row["period"] == shown), rows[-1])
    message = worded_notice(example["kind"], example["facts"]) or example["message"]
    if len(rows) == 1:
        return in_period(example["period"], message)
    if all(row["message"] == example["message"] for row in rows):
        periods = listed((row["period"] for row in rows), _MOST_PERIODS_NAMED)
        return msg("notice.in_periods", periods=periods, message=message)
    others = [row["period"] for row in rows if row is not example]
    also = msg("notice.other_periods", n=len(others), periods=listed(others, _MOST_PERIODS_NAMED))
    return joined(in_period(example["period"], message), also)
