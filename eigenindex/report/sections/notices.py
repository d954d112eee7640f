"""A run's notices in the reader's language, and the cautions that a report adds to them."""

import json
from typing import Any

from eigenindex.messages.language import Language
from eigenindex.messages.notices import worded_notice
from eigenindex.report.content import Entities, Published

_MOST_OF_OTHER_PERIODS = 30


def worded(notice: dict[str, Any], say: Language, dated: bool = False) -> str:
    """A row of the notices view. It stays as stored in English, or if it cannot be worded."""
    message = None if say.code == "en" else worded_notice(notice["kind"], notice["facts"])
    text = say.word(message or notice["message"])
    if dated and notice["period"]:
        return say("caution.in_period", period=notice["period"], text=text)
    return text


def notices(run: Published, say: Language, *levels: str) -> list[str]:
    """The notices of these levels about the whole run or the shown period, but for the verdict.

    A reader must know which way a free indicator counts, so here that is a warning.
    """
    return [
        worded(one, say)
        for one in run.tables["notices"].iter_rows(named=True)
        if ("warning" if one["kind"] == "free_directions" else one["level"]) in levels
        if one["period"] in (None, run.period) and one["kind"] != "verdict"
    ]


def verdicts(run: Published, say: Language, reassuring: bool) -> list[str]:
    """The verdict of the other methods, if most agree with the ranking, or else if they do not."""
    found = []
    for one in run.tables["notices"].iter_rows(named=True):
        # It is about the latest period.
        if one["kind"] == "verdict" and run.period in (None, *run.periods[-1:]):
            facts = json.loads(one["facts"])
            if (2 * facts["agreeing"] >= facts["methods"] > 0) == reassuring:
                found.append(worded(one, say))
    return found


def of_other_periods(run: Published, say: Language) -> list[str]:
    """The warnings about periods that are not shown."""
    found = [
        worded(one, say, dated=True)
        for one in run.tables["notices"].iter_rows(named=True)
        if one["level"] == "warning" and one["period"] not in (None, run.period)
    ]
    if (more := len(found) - _MOST_OF_OTHER_PERIODS) > 0:
        rest = say("caution.more", more=more)
        return [*found[:_MOST_OF_OTHER_PERIODS], rest]
    return found


def cautions(run: Published, entities: Entities, say: Language) -> list[str]:
    """What to be careful of: the run's warnings, and what its settings and figures imply."""
    found = notices(run, say, "warning") + verdicts(run, say, reassuring=False)
    if "rank_high" in entities.listed.columns:
        first = entities.listed.row(0, named=True)
        if first["rank_high"] > 1:
            name, low, high = run.label(first), first["rank_low"], first["rank_high"]
            found.append(say("caution.first_place", name=name, low=low, high=high))
    skipped = set(run.figures("skipped"))
    if {"rank_intervals", "sensitivity"} <= skipped:
        found.append(say("caution.not_checked"))
    total, new = entities.excluded_count + entities.count, entities.new_categories
    if new:
        found.append(say("caution.new_category", new=new, total=total))
    if left_out := entities.excluded_count - new:
        found.append(say("caution.lack_of_data", left_out=left_out, total=total))
    if filled := entities.filled:
        found.append(say("caution.filled", filled=filled))
    if entities.count and set(run.table("weights")["direction"]) == {"free"}:
        found.append(say("caution.no_directions"))
    if run.per_period and len(run.periods) > 1:
        found.append(say("caution.per_period"))
    return found
