"""Messages without the values of rows, for a Prefect server, which is more widely read.

A message is built again from its code and those of its facts that `public_facts` names. Whatever
else it holds is left out, and so is any text that is no message. A new message is therefore safe
until someone declares its facts public.
"""

import re
from string import Formatter
from typing import Any

from eigenindex.messages.message import LIST, SENTENCES, TERM, Message, english, joined, msg
from eigenindex.messages.public_facts import PUBLIC_EVERYWHERE, PUBLIC_IN

LEFT_OUT = "[…]"

# Messages that would read badly with gaps, and the entry of `discreet` that stands in for each.
# The gates are here because a mean or a spread gives away a value that dwarfs the others.
STAND_INS = {
    "check.broken": "broken_check",
    "codes.advice": "code_advice",
    "codes.advice_for_others": "code_advice",
    "codes.found": "code_found",
    "gate.negated": "negated",
    "gate.sd_ratio": "sd_ratio",
    "gate.shift": "shift",
    "gate.swapped": "swapped",
    "invalid.text": "invalid",
    "invalid.value": "invalid",
    "notice.skew_case": "skew_case",
    "notice.suspect_cells": "suspect_cells",
    "values.bad": "bad_values",
}

# DuckDB finds these faults in a query before it reads a row.
_FAULT_OF_A_QUERY = re.compile(r"(Parser|Catalog|Binder) Error: ")


def discreet(text: str) -> str:
    """A message without any row's value. If it loses anything, it says where to look."""
    shown = without_values(text)
    if shown == text:
        return shown
    return joined(shown, msg("discreet.where_to_look"))


def without_values(text: str) -> str:
    """A message without any row's value. Text that is no message is left out whole."""
    shown: str = _screened(text, is_public=False)
    return shown


def _screened(fact: Any, is_public: bool) -> Any:
    """What may be shown of a fact. A message within it is judged by its own facts."""
    if not isinstance(fact, Message):
        is_harmless = isinstance(fact, str) and (not fact or _FAULT_OF_A_QUERY.match(fact))
        if is_public or is_harmless:
            return fact
        return LEFT_OUT
    if fact.code == TERM:
        return fact
    # Lists and quotation marks say nothing of what they hold, so the fact that they fill decides.
    if fact.code in (LIST, SENTENCES):
        items = [_screened(item, is_public) for item in fact.facts["items"]]
        return Message(fact.code, fact.facts | {"items": items})
    if fact.code == "phrase.quoted":
        return Message(fact.code, {"name": _screened(fact.facts["name"], is_public)})
    return _rebuilt(fact)


def _rebuilt(message: Message) -> Message:
    entry, _ = english(message.code, message.facts)
    public = PUBLIC_EVERYWHERE | PUBLIC_IN.get(entry, set())
    facts = {name: _screened(fact, name in public) for name, fact in message.facts.items()}
    if entry not in STAND_INS:
        return Message(message.code, facts)
    _, pattern = english(f"discreet.{STAND_INS[entry]}", facts)
    used = {name: facts[name] for _, name, _, _ in Formatter().parse(pattern) if name}
    return msg(f"discreet.{STAND_INS[entry]}", **used)
