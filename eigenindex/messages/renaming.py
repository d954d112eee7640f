"""Putting labels in place of columns' names, in reasons for leaving a row out or holding a run.

The code that finds a fault knows only the columns. Because a message keeps its facts, the names
that readers know can be put in afterwards, in any language. Notices are stored with their labels
instead: see `notices/labels.py`.
"""

from collections.abc import Callable
from typing import Any

from eigenindex.messages.message import LIST, Message

Rename = Callable[[str], str]

# For each message, the facts that name a column of the source, or list some.
NAMING_COLUMNS = {
    "excluded.missing": ("names",),
    "excluded.new_category": ("name",),
    "invalid.text": ("name",),
    "invalid.value": ("name",),
    "invalid.withheld": ("name",),
}

# Likewise for the facts that name an indicator's values after any division by `per`.
# A star stands for all the messages of a subject.
NAMING_OBSERVED: dict[str, tuple[str, ...]] = {
    "gate.likewise": ("names",),
    "gate.rejected_values": ("names",),
    "measure.*": ("name",),
}


def with_names(text: str, *, in_source: Rename, observed: Rename) -> str:
    """Rename the indicators in a message, and in all the messages within it.

    Text that is no message has no facts to tell its names by, and is given back as it is.

    >>> from eigenindex.messages import listed, msg
    >>> reason = msg("excluded.missing", names=listed(["gdp", "life"]))
    >>> with_names(reason, in_source=str.upper, observed=str.upper)
    'missing GDP and LIFE'
    """
    if not isinstance(text, Message):
        return text

    def searched(fact: Any) -> Any:
        if isinstance(fact, list):
            return [searched(item) for item in fact]
        return with_names(fact, in_source=in_source, observed=observed)

    facts = {key: searched(fact) for key, fact in text.facts.items()}
    for key in NAMING_COLUMNS.get(text.code, ()):
        facts[key] = _renamed(facts[key], in_source)
    subject = text.code.partition(".")[0]
    for key in NAMING_OBSERVED.get(text.code) or NAMING_OBSERVED.get(f"{subject}.*", ()):
        facts[key] = _renamed(facts[key], observed)
    return Message(text.code, facts)


def _renamed(names: str, rename: Rename) -> str:
    """Rename what a fact holds: a bare name, a name in quotes, or a list of either."""
    if not isinstance(names, Message):
        return rename(names)
    if names.code == LIST:
        items = [_renamed(item, rename) for item in names.facts["items"]]
        return Message(LIST, names.facts | {"items": items})
    return Message(names.code, {"name": rename(names.facts["name"])})
