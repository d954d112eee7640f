"""Giving notices the names that readers know, when a run stores them.

A model's own notices have only the columns' names, since a definition's labels can change while
its model is frozen. Each run therefore words them again, with the labels of the day.
"""

from dataclasses import replace
from typing import Any

from eigenindex.messages.message import message_from_json
from eigenindex.messages.notices import NAMING, indicators_in, worded_notice
from eigenindex.model.description.findings import Findings, Notice, notice_of
from eigenindex.model.description.naming import IndicatorNames
from eigenindex.schemas.definition.settings import Settings

# These notices are about the values as they are analysed. The others are about observed values.
_ABOUT_ANALYSED_VALUES = (
    "against_the_index",
    "left_out_constant",
    "near_duplicates",
    "nearer_another_pillar",
    "singular",
    "skew",
    "treated",
)


def labelled(
    findings: Findings, settings: Settings, names: IndicatorNames | None = None
) -> Findings:
    """Word the notices with the indicators' labels, and with formulas for derived values.

    Args:
        findings: The findings, whose figures stay as they are.
        settings: They give the labels.
        names: The names for those settings. A caller with the findings of many periods passes
            them, to work them out only once.
    """
    names = names or IndicatorNames(settings)
    notices = [_labelled_notice(notice, settings, names) for notice in findings.notices]
    return replace(findings, notices=[notice for notice in notices if notice])


def _labelled_notice(notice: Notice, settings: Settings, names: IndicatorNames) -> Notice | None:
    """Word one notice again, or give None if nothing is left of it."""
    if not _needs_rewording(notice, names):
        return notice
    facts = message_from_json(notice.facts)
    if notice.kind == "against_the_index":
        facts = _without_free_indicators(facts, settings)
        if not facts["cases"]:
            return None
    shown_name = names.observed
    if notice.kind in _ABOUT_ANALYSED_VALUES:
        shown_name = names.analysed
    shown_names = {name: shown_name(name) for name in indicators_in(notice.kind, facts)}
    labels = [(name, shown) for name, shown in shown_names.items() if shown != name]
    facts.pop("labels", None)
    if labels:
        facts["labels"] = labels
    return notice_of(notice.level, notice.kind, facts)


def _needs_rewording(notice: Notice, names: IndicatorNames) -> bool:
    """Whether a notice names indicators, might change, and has the facts to be worded again."""
    if notice.kind not in NAMING or notice.level == "skipped":
        return False
    if names.are_the_columns and notice.kind != "against_the_index":
        return False
    # A model that an earlier version stored may have too few facts in its notices.
    return worded_notice(notice.kind, notice.facts) is not None


def _without_free_indicators(facts: dict[str, Any], settings: Settings) -> dict[str, Any]:
    """Drop the free indicators that an earlier version listed as going against the index.

    They have no direction to go against. Each case is an indicator's name and its correlation.
    """
    directed = {name for name, indicator in settings.indicators.items() if indicator.role != "free"}
    cases = [case for case in facts["cases"] if case[0] in directed]
    dropped_count = len(facts["cases"]) - len(cases)
    total = facts.get("total", len(facts["cases"])) - dropped_count
    return facts | {"cases": cases, "total": total}
