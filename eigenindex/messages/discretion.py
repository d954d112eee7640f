"""Taking the values of rows out of messages, before a flow run sends them to a Prefect server.

More people can read a server's logs than the source. So a message is built again from its code and
those of its facts that `public_facts` names. Whatever else it holds is left out, and so is any text
that is no message. A new message is therefore safe until someone declares its facts public.
"""

import re
from string import Formatter
from typing import Any

from eigenindex.messages.message import LIST, SENTENCES, TERM, Message, english, joined, msg
from eigenindex.messages.public_facts import PUBLIC_EVERYWHERE, PUBLIC_IN

# What stands in place of a fact that may not be shown.
LEFT_OUT = "[…]"

# Messages that would read badly with gaps, and the entry of `discreet` that stands in for each.
STAND_INS = {
    "check.broken": "broken_check",
    "codes.advice": "code_advice",
    "codes.advice_for_others": "code_advice",
    "codes.found": "code_found",
    "invalid.text": "invalid",
    "invalid.value": "invalid",
    "notice.skew_case": "skew_case",
    "notice.suspect_cells": "suspect_cells",
    "values.bad": "bad_values",
}

# DuckDB finds these faults in a query before it reads a row, so their text can quote no value.
_FAULT_OF_A_QUERY = re.compile(r"(Parser|Catalog|Binder) Error: ")


def discreet(text: str) -> str:
    """Like `without_values`, with a sentence on where to read the whole if anything is lost."""
    shown = without_values(text)
    if shown == text:
        return shown
    return joined(shown, msg("discreet.where_to_look"))


def without_values(text: str) -> str:
    """A message without any row's value. Text that is no message is left out whole.

    >>> without_values(msg("count.rows", n=3)), without_values("Alice earns 5,200")
    ('3 rows', '[…]')
    """
    shown: str = _screened(text, is_public=False)
    return shown


def _screened(fact: Any, *, is_public: bool) -> Any:
    """What may be shown of a fact. One that is itself a message is judged by its own facts."""
    if not isinstance(fact, Message):
        if is_public or _is_harmless(fact):
            return fact
        return LEFT_OUT
    if fact.code == TERM:
        return fact
    # Lists and quotation marks say nothing of what they hold, so the fact that they fill decides.
    if fact.code in (LIST, SENTENCES):
        items = [_screened(item, is_public=is_public) for item in fact.facts["items"]]
        return Message(fact.code, fact.facts | {"items": items})
    if fact.code == "phrase.quoted":
        return Message(fact.code, {"name": _screened(fact.facts["name"], is_public=is_public)})
    return _rebuilt(fact)


def _is_harmless(fact: Any) -> bool:
    """Whether a fact can hold no value, whatever its name."""
    if not isinstance(fact, str):
        return False
    return not fact or bool(_FAULT_OF_A_QUERY.match(fact))


def _rebuilt(message: Message) -> Message:
    """A message of the catalogue, or its stand-in, with only its public facts."""
    code = english(message.code, message.facts).code
    public = PUBLIC_EVERYWHERE | PUBLIC_IN.get(code, set())
    facts = {
        name: _screened(fact, is_public=name in public) for name, fact in message.facts.items()
    }
    if code not in STAND_INS:
        return Message(message.code, facts)
    pattern = english(f"discreet.{STAND_INS[code]}", facts).pattern
    placeholders = [name for _text, name, _style, _conversion in Formatter().parse(pattern) if name]
    used = {name: facts[name] for name in placeholders}
    return msg(f"discreet.{STAND_INS[code]}", **used)
