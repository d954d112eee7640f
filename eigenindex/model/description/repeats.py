"""A run's notices for a summary or a document, in which a warning of many periods is said once.

An index with a model for each period can have the same warning dozens of times. The view
`_notices` keeps them all, and this module condenses them for people to read.
"""

from collections import Counter
from collections.abc import Hashable
from typing import Any, NamedTuple

import polars as pl

from eigenindex.messages import joined, listed, msg
from eigenindex.messages.notices import worded_notice
from eigenindex.model.preparation.selection import in_period

_MOST_PERIODS_NAMED = 12

_NoticeRow = dict[str, Any]  # a row of the view `_notices`


class ShownNotice(NamedTuple):
    """A notice as a reader is shown it: its level, and a message that names its periods."""

    level: str
    message: str


def said_once(notices: pl.DataFrame, shown: str | None) -> list[ShownNotice]:
    """Choose and word the notices that a reader should see.

    Those are all about the whole run or the shown period, and the warnings of any period. A kind of
    warning that several periods have is given for one of them, and the others are named.

    Args:
        notices: The rows of the view `_notices`.
        shown: The period that the summary or the document is about, if there are periods.
    """
    said_together: dict[Hashable, list[_NoticeRow]] = {}
    occurrences = Counter[tuple[str, str]]()
    for position, row in enumerate(notices.iter_rows(named=True)):
        kind = row["kind"]
        period = row["period"]
        if row["level"] == "warning" and period is not None:
            # A second warning of one kind in one period is no repeat of the first.
            occurrences[kind, period] += 1
            said_together.setdefault((kind, occurrences[kind, period]), []).append(row)
        elif period in (None, shown):
            said_together[position] = [row]
    return [
        ShownNotice(rows[0]["level"], _one_message(rows, shown)) for rows in said_together.values()
    ]


def _one_message(rows: list[_NoticeRow], shown: str | None) -> str:
    """Word some notices of one kind by that of the shown period, or else by the last."""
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
