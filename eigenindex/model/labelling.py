"""Giving notices the names that readers know, when a run stores them.

A model's own notices have only the columns' names, since labels can change while it is frozen.
"""

import json
from dataclasses import replace

from eigenindex.messages import msg
from eigenindex.messages.message import from_json
from eigenindex.messages.notices import NAMING, indicators_in
from eigenindex.model.findings import Findings, Notice, notice_of
from eigenindex.schemas.definition.sections import Indicator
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


def labelled(found: Findings, settings: Settings) -> Findings:
    """The findings with indicators called by their labels, and derived values called so."""
    notices = (_labelled(notice, settings) for notice in found.notices)
    return replace(found, notices=[notice for notice in notices if notice])


def _labelled(notice: Notice, settings: Settings) -> Notice | None:
    # An early run's notice may have no facts.
    if notice.kind not in NAMING or not json.loads(notice.facts):
        return notice
    facts = from_json(notice.facts)
    if notice.kind == "against_the_index":
        # An early model lists free indicators too, which have no direction to check.
        cases = [case for case in facts["cases"] if _is_directed(case[0], settings)]
        if not cases:
            return None
        total = facts.get("total", len(facts["cases"])) - len(facts["cases"]) + len(cases)
        facts |= {"cases": cases, "total": total}
    labels = []
    for name, label in settings.shown_names(indicators_in(notice.kind, facts)).items():
        indicator = settings.indicators.get(name)
        if indicator and indicator.per:
            label = f"{label} / {settings.shown_names([indicator.per])[indicator.per]}"
        if indicator and notice.kind in _OF_ANALYSED_VALUES:
            label = _as_analysed(label, indicator)
        if label != name:
            labels.append((name, label))
    facts.pop("labels", None)
    if labels:
        facts["labels"] = labels
    return notice_of(notice.level, notice.kind, facts)


def _is_directed(name: str, settings: Settings) -> bool:
    return name in settings.indicators and settings.indicators[name].role != "free"


def _as_analysed(label: str, indicator: Indicator) -> str:
    if indicator.target:
        label = msg("derived.distance", name=label)
    if indicator.transform:
        label = msg("derived.transformed", transform=indicator.transform, name=label)
    return label
