"""Giving notices the names that readers know, when a run stores them.

A model's own notices have only the columns' names, since labels can change while it is frozen.
"""

from dataclasses import replace

from eigenindex.messages.message import from_json
from eigenindex.messages.notices import NAMING, indicators_in, worded_notice
from eigenindex.model.description.findings import Findings, Notice, notice_of
from eigenindex.model.description.naming import IndicatorNames
from eigenindex.schemas.definition.settings import Settings

# These notices are about the values as they are analysed. The others are about observed values.
_OF_ANALYSED_VALUES = (
    "against_the_index",
    "left_out_constant",
    "near_duplicates",
    "nearer_another_pillar",
    "singular",
    "skew",
    "treated",
)


def labelled(found: Findings, settings: Settings, names: IndicatorNames | None = None) -> Findings:
    """The findings with indicators called by their labels, and derived values called so.

    A caller with the findings of many periods gives the `names`, to work them out only once.
    """
    names = names or IndicatorNames(settings)
    notices = (_labelled(notice, settings, names) for notice in found.notices)
    return replace(found, notices=[notice for notice in notices if notice])


def _labelled(notice: Notice, settings: Settings, names: IndicatorNames) -> Notice | None:
    if names.are_the_columns and notice.kind != "against_the_index":
        return notice
    if notice.kind not in NAMING or notice.level == "skipped":
        return notice
    # The facts of an early model's notice may be too few to word it again.
    if worded_notice(notice.kind, notice.facts) is None:
        return notice
    facts = from_json(notice.facts)
    if notice.kind == "against_the_index":
        # An early model lists free indicators too, which have no direction to check.
        cases = [case for case in facts["cases"] if _is_directed(case[0], settings)]
        if not cases:
            return None
        total = facts.get("total", len(facts["cases"])) - len(facts["cases"]) + len(cases)
        facts |= {"cases": cases, "total": total}
    shown = names.analysed if notice.kind in _OF_ANALYSED_VALUES else names.observed
    named = dict.fromkeys(indicators_in(notice.kind, facts))
    labels = [(name, shown(name)) for name in named if shown(name) != name]
    facts.pop("labels", None)
    if labels:
        facts["labels"] = labels
    return notice_of(notice.level, notice.kind, facts)


def _is_directed(name: str, settings: Settings) -> bool:
    return name in settings.indicators and settings.indicators[name].role != "free"
