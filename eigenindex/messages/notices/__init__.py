"""The wording of notices: the warnings and notes that a run stores with its results.

A notice is stored as its kind and its facts, so that any later version can word it in any language.
Those names are therefore part of the stored format. Most kinds are worded by the entry
``notice.<kind>`` alone. Those that need lists or several sentences have a function in `composed`.
"""

from typing import Any

from eigenindex.messages.message import Message, message_from_json, msg
from eigenindex.messages.notices.composed import COMPOSED, effect
from eigenindex.messages.notices.labels import NAMING, indicators_in, labelled_facts

__all__ = ["COMPOSED", "NAMING", "effect", "indicators_in", "notice", "worded_notice"]


def notice(kind: str, facts: dict[str, Any]) -> Message:
    """A notice as a message. One with the fact `why` tells of something that was skipped.

    >>> notice("singular", {"indicators": ["a", "b"], "labels": [("a", "Income")]}).facts
    {'names': "'Income' and 'b'"}
    """
    if "why" in facts:
        return msg("notice.skipped", what=msg(f"skipped.{kind}", name=kind), why=facts["why"])
    if "labels" in facts:
        facts = labelled_facts(kind, facts)
    if kind in COMPOSED:
        return COMPOSED[kind](**facts)
    return Message(f"notice.{kind}", facts)


def worded_notice(kind: str, facts: str) -> Message | None:
    """A stored notice, given its facts as JSON. None if this version cannot word it."""
    try:
        return notice(kind, message_from_json(facts))
    except (KeyError, TypeError):
        return None
