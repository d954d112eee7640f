"""A run's notices in the reader's language, and the cautions that a report adds to them."""

import json
from collections.abc import Iterator
from typing import Any

from eigenindex.messages.language import Language
from eigenindex.messages.notices import worded_notice
from eigenindex.report.page.excerpts import Entities
from eigenindex.report.published import Published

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


def verdicts(run: Published, say: Language, reassuring: bool) -> Iterator[str]:
    """The verdict of the other methods, if most agree with the ranking, or else if they do not."""
    if run.period in (None, *run.periods[-1:]):  # it is about the latest period
        for one in run.tables["notices"].filter(kind="verdict").iter_rows(named=True):
            facts = json.loads(one["facts"])
            if (2 * facts["agreeing"] >= facts["methods"] > 0) == reassuring:
                yield worded(one, say)


def of_other_periods(run: Published, say: Language) -> list[str]:
    """The warnings about periods that are not shown."""
    found = [
        worded(one, say, dated=True)
        for one in run.tables["notices"].iter_rows(named=True)
        if one["level"] == "warning" and one["period"] not in (None, run.period)
    ]
    more = len(found) - _MOST_OF_OTHER_PERIODS
    return found[:_MOST_OF_OTHER_PERIODS] + ([say("caution.more", more=more)] if more > 0 else [])


def cautions(run: Published, entities: Entities, say: Language) -> Iterator[str]:
    """What to be careful of: the run's warnings, and what its settings and figures imply."""
    yield from notices(run, say, "warning")
    yield from verdicts(run, say, reassuring=False)
    for top in entities.listed.head(1).iter_rows(named=True):
        if (high := top.get("rank_high", 1)) > 1:
            yield say("caution.first_place", name=run.label(top), low=top["rank_low"], high=high)
    if {"rank_intervals", "sensitivity"} <= set(run.figures("skipped")):
        yield say("caution.not_checked")
    total, new = entities.excluded_count + entities.count, entities.new_categories
    if new:
        yield say("caution.new_category", new=new, total=total)
    if left_out := entities.excluded_count - new:
        yield say("caution.lack_of_data", left_out=left_out, total=total)
    if entities.filled:
        yield say("caution.filled", filled=entities.filled)
    if entities.count and set(run.table("weights")["direction"]) == {"free"}:
        yield say("caution.no_directions")
    if run.per_period and len(run.periods) > 1:
        yield say("caution.per_period")
