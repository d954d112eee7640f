"""A run's notices in the reader's language, and the cautions that a report adds to them.

The page opens with the cautions and ends with the other notices. The paper has the cautions on a
last page for its author.
"""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import polars as pl

from eigenindex.messages.language import Language
from eigenindex.messages.notices import worded_notice
from eigenindex.model.description.repeats import said_once
from eigenindex.report.published import Published
from eigenindex.report.published.excerpts import EntityExcerpts
from eigenindex.report.sections.prose.periods import dated, incomparable_scores

Notice = dict[str, Any]  # a row of the view `notices`

_MOST_OF_OTHER_PERIODS = 30


class Scoped(NamedTuple):
    """Sentences under a heading that says which periods they cover. It may be empty."""

    scope: str
    sentences: list[str]


def worded(notice: Notice, say: Language) -> str:
    """Word a notice from its kind and facts. One that this version cannot word stays in English."""
    facts = notice["facts"]
    if notice["kind"] == "verdict":
        facts = _with_method_labels(facts, say)
    return say.word(worded_notice(notice["kind"], facts) or notice["message"])


def _with_method_labels(verdict_facts: str, say: Language) -> str:
    """A terminal names methods as a definition does, and a document as its tables do."""
    facts = json.loads(verdict_facts)
    for fact in ("borrowing", "repeating"):
        facts[fact] = [say.term(method) for method in facts.get(fact, ())]
    return json.dumps(facts)


def verdicts(run: Published, say: Language, *, reassuring: bool) -> Iterator[str]:
    """Give the other methods' verdict on the shown period, if it is of the kind that is asked for.

    It is reassuring if at least half of the methods agree with the top of the ranking.
    """
    for notice in run.tables["notices"].filter(kind="verdict").iter_rows(named=True):
        facts = json.loads(notice["facts"])
        most_agree = 2 * facts["agreeing"] >= facts["methods"] > 0
        if facts.get("of_period") == run.period and most_agree == reassuring:
            yield worded(notice, say)


def cautions(run: Published, entities: EntityExcerpts, say: Language) -> Iterator[str]:
    """Give what to be careful of: the run's warnings, and what its settings and figures imply."""
    for notice in _notices_of_levels(run, "warning"):
        yield worded(notice, say)
    for caution in _cautions_about_period(run, entities, say):
        yield dated(run, caution, say)
    yield from _cautions_about_run(run, entities, say)


def scoped_cautions(run: Published, entities: EntityExcerpts, say: Language) -> list[Scoped]:
    """Give the `cautions`, with those about the shown period apart from those about all."""
    of_period, of_run = _worded_by_scope(_notices_of_levels(run, "warning"), say)
    of_period += _cautions_about_period(run, entities, say)
    of_run += _cautions_about_run(run, entities, say)
    if not (of_period or of_run) and _warnings_of_other_periods(run, say):
        return [Scoped("", [say("caution.only_other_periods")])]
    return _under_scopes(run, of_period, of_run, say)


def scoped_notes(run: Published, say: Language) -> list[Scoped]:
    """Give the notices that are no cautions, and the warnings about periods that are not shown."""
    of_period, of_run = _worded_by_scope(_notices_of_levels(run, "info", "skipped"), say)
    notes = _under_scopes(run, of_period, of_run, say)
    other_periods = _warnings_of_other_periods(run, say)
    if other_periods:
        notes.append(Scoped(say("caution.other_periods"), other_periods))
    return notes


def _notices_of_levels(run: Published, *levels: str) -> Iterator[Notice]:
    """The notices about the whole run or the shown period, but for the verdict."""
    for notice in run.tables["notices"].iter_rows(named=True):
        level = notice["level"]
        if notice["kind"] == "free_directions":
            level = "warning"  # a reader must know which way a free indicator counts
        is_shown = notice["period"] in (None, run.period)
        if level in levels and is_shown and notice["kind"] != "verdict":
            yield notice


def _worded_by_scope(notices: Iterator[Notice], say: Language) -> tuple[list[str], list[str]]:
    """The sentences of the notices that are about a period, and of those about the whole run."""
    of_period = []
    of_run = []
    for notice in notices:
        if notice["period"]:
            of_period.append(worded(notice, say))
        else:
            of_run.append(worded(notice, say))
    return of_period, of_run


def _under_scopes(
    run: Published, of_period: list[str], of_run: list[str], say: Language
) -> list[Scoped]:
    if len(run.periods) > 1:
        this_period = say("caution.this_period", period=say.period(str(run.period)))
        scopes = [Scoped(this_period, of_period), Scoped(say("caution.all_periods"), of_run)]
    else:
        scopes = [Scoped("", of_run + of_period)]
    return [scoped for scoped in scopes if scoped.sentences]


def _warnings_of_other_periods(run: Published, say: Language) -> list[str]:
    notices = run.tables["notices"].filter(pl.col("period") != (run.period or ""))
    warnings = [say.word(message) for _, message in said_once(notices, None)]
    more = len(warnings) - _MOST_OF_OTHER_PERIODS
    if more > 0:
        return [*warnings[:_MOST_OF_OTHER_PERIODS], say("caution.more", more=more)]
    return warnings


def _cautions_about_period(
    run: Published, entities: EntityExcerpts, say: Language
) -> Iterator[str]:
    yield from verdicts(run, say, reassuring=False)
    if entities.count:
        leader = entities.listed.row(0, named=True)
        worst_rank = leader.get("rank_high") or 1
        if worst_rank > 1:
            name = run.label(leader)
            yield say("caution.first_place", name=name, low=leader["rank_low"], high=worst_rank)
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


def _cautions_about_run(run: Published, entities: EntityExcerpts, say: Language) -> Iterator[str]:
    if entities.count > 1 and {"rank_intervals", "sensitivity"} <= set(run.figures("skipped")):
        yield say("caution.not_checked")
    if entities.count and set(run.table("weights")["direction"]) == {"free"}:
        yield say("caution.no_directions")
    incomparable = incomparable_scores(run, say)
    # The run that refitted a ledger has a warning that says the same.
    if incomparable and not run.has_notice("ledger_refitted"):
        yield incomparable
