"""A run's notices in the reader's language, and the cautions that a report adds to them."""

import json
from collections.abc import Iterator
from typing import Any

import polars as pl

from eigenindex.messages.language import Language
from eigenindex.messages.notices import worded_notice
from eigenindex.model.description.repeats import said_once
from eigenindex.report.page.excerpts import Entities
from eigenindex.report.published import Published
from eigenindex.report.sections.exceptions import in_its_period
from eigenindex.report.sections.periods import incomparable_scores

Scoped = list[tuple[str, list[str]]]  # sentences, under the periods that they cover

_MOST_OF_OTHER_PERIODS = 30


def worded(notice: dict[str, Any], say: Language, dated: bool = False) -> str:
    """A row of the notices view. It stays as it is stored only if it cannot be worded."""
    facts = notice["facts"]
    if notice["kind"] == "verdict":
        facts = _with_method_labels(facts, say)
    message = worded_notice(notice["kind"], facts)
    text = say.word(message or notice["message"])
    if dated and notice["period"]:
        return say("caution.in_period", period=notice["period"], text=text)
    return text


def _with_method_labels(verdict: str, say: Language) -> str:
    """A terminal names methods as a definition does, and a document as its tables do."""
    facts = json.loads(verdict)
    for methods in ("borrowing", "repeating"):
        facts[methods] = [say.term(method) for method in facts.get(methods, ())]
    return json.dumps(facts)


def _rows(run: Published, *levels: str) -> list[dict[str, Any]]:
    """A reader must know which way a free indicator counts, so here that is a warning."""
    return [
        one
        for one in run.tables["notices"].iter_rows(named=True)
        if ("warning" if one["kind"] == "free_directions" else one["level"]) in levels
        if one["period"] in (None, run.period) and one["kind"] != "verdict"
    ]


def notices(run: Published, say: Language, *levels: str) -> list[str]:
    """The notices of these levels about the whole run or the shown period, but for the verdict."""
    return [worded(one, say) for one in _rows(run, *levels)]


def verdicts(run: Published, say: Language, reassuring: bool) -> Iterator[str]:
    """The verdict of the other methods, if most agree with the ranking, or else if they do not."""
    for notice in run.tables["notices"].filter(kind="verdict").iter_rows(named=True):
        facts = json.loads(notice["facts"])
        # An early run does not name the period, which was then always the latest.
        of_period = facts.get("of_period") or next(reversed(run.periods), None)
        most_agree = 2 * facts["agreeing"] >= facts["methods"] > 0
        if of_period == run.period and most_agree == reassuring:
            yield worded(notice, say)


def of_other_periods(run: Published, say: Language) -> list[str]:
    """The warnings about periods that are not shown."""
    rows = run.tables["notices"].filter(pl.col("period") != (run.period or ""))
    found = [say.word(message) for _, message in said_once(rows, None)]
    more = len(found) - _MOST_OF_OTHER_PERIODS
    return found[:_MOST_OF_OTHER_PERIODS] + ([say("caution.more", more=more)] if more > 0 else [])


def cautions(run: Published, entities: Entities, say: Language) -> Iterator[str]:
    """What to be careful of: the run's warnings, and what its settings and figures imply."""
    yield from notices(run, say, "warning")
    yield from (in_its_period(run, text, say) for text in _about_period(run, entities, say))
    yield from _about_run(run, entities, say)


def scoped_cautions(run: Published, entities: Entities, say: Language) -> Scoped:
    """The cautions, under what they cover."""
    own, general = _about_period(run, entities, say), _about_run(run, entities, say)
    found = _scoped(run, _rows(run, "warning"), [*own], [*general], say)
    if not found and of_other_periods(run, say):
        return [("", [say("caution.only_other_periods")])]
    return found


def scoped_notes(run: Published, say: Language) -> Scoped:
    """The other notices, likewise."""
    others = of_other_periods(run, say)
    found = _scoped(run, _rows(run, "info", "skipped"), [], [], say)
    return [*found, (say("caution.other_periods"), others)] if others else found


def _scoped(
    run: Published, rows: list[dict[str, Any]], own: list[str], general: list[str], say: Language
) -> Scoped:
    own = [*(worded(one, say) for one in rows if one["period"]), *own]
    general = [*(worded(one, say) for one in rows if not one["period"]), *general]
    found = [("", general + own)]
    if len(run.periods) > 1:
        this = say("caution.this_period", period=say.period(str(run.period)))
        found = [(this, own), (say("caution.all_periods"), general)]
    return [(scope, texts) for scope, texts in found if texts]


def _about_period(run: Published, entities: Entities, say: Language) -> Iterator[str]:
    yield from verdicts(run, say, reassuring=False)
    for top in entities.listed.head(1).iter_rows(named=True):
        if (high := top.get("rank_high") or 1) > 1:
            yield say("caution.first_place", name=run.label(top), low=top["rank_low"], high=high)
    total = entities.excluded_count + entities.count
    left_out = entities.left_out
    if left_out.new_categories:
        yield say("caution.new_category", new=left_out.new_categories, total=total)
    if left_out.gaps:
        yield say("caution.lack_of_data", left_out=left_out.gaps, total=total)
    if left_out.invalid:
        yield say("caution.invalid", invalid=left_out.invalid, total=total)
    if entities.filled:
        yield say("caution.filled", n=entities.filled)


def _about_run(run: Published, entities: Entities, say: Language) -> Iterator[str]:
    if entities.count > 1 and {"rank_intervals", "sensitivity"} <= set(run.figures("skipped")):
        yield say("caution.not_checked")
    if entities.count and set(run.table("weights")["direction"]) == {"free"}:
        yield say("caution.no_directions")
    incomparable = incomparable_scores(run, say)
    if incomparable and not run.has_notice("ledger_refitted"):
        yield incomparable
