"""A message, and the ways to make one."""

from collections.abc import Iterable
from typing import Any, Self

# The templates that no catalogue has: a language words these by its own rules.
LIST, SENTENCES, TERM = "<list>", "<sentences>", "<term>"


class Message(str):
    """English text that remembers what it was made from.

    `template` is a `str.format` pattern, and the message's id in the catalogues. `facts` are
    names, numbers and other messages. With `many`, the fact `n` chooses between the two patterns.
    """

    template: str
    many: str | None
    facts: dict[str, Any]

    def __new__(cls, template: str, many: str | None, facts: dict[str, Any]) -> Self:
        """Word the English text."""
        if template == LIST:
            more = [f"{facts['more']:,} more"] if facts["more"] else []
            *most, last = [*facts["items"], *more] or [""]
            text = f"{', '.join(most)} and {last}" if most else last
        elif template in (SENTENCES, TERM):
            text = " ".join(facts["items"])
        else:
            text = (many if many and facts["n"] != 1 else template).format_map(facts)
        self = super().__new__(cls, text)
        self.template, self.many, self.facts = template, many, facts
        return self

    @property
    def english(self) -> str:
        """The pattern that gave the English text."""
        return self.many if self.many and self.facts["n"] != 1 else self.template

    def __reduce__(self) -> tuple[Any, ...]:
        return Message, (self.template, self.many, self.facts)


def msg(template: str, /, **facts: Any) -> Message:
    """A message. The template must be a literal, so that it can be found and translated."""
    return Message(template, None, facts)


def plural(one: str, many: str, /, n: float, **facts: Any) -> Message:
    """A message whose wording depends on a number: ``plural("{n:,} row", "{n:,} rows", 3)``."""
    return Message(one, many, {"n": n, **facts})


def counted(number: int, noun: str) -> Message:
    """``1 row``, ``1,200 rows``: `plural` for a noun, which must be a literal, that takes an s."""
    return Message(f"{{n:,}} {noun}", f"{{n:,}} {noun}s", {"n": number})


def joined(*sentences: str | None) -> Message:
    """Sentences one after another, without any that are empty."""
    return Message(SENTENCES, None, {"items": [one for one in sentences if one]})


def listed(items: Iterable[object], most: int = 8, total: int | None = None) -> Message:
    """Items as prose: ``a, b and c``, or ``a, b and 40 more`` when there are too many."""
    texts = [item if isinstance(item, str) else str(item) for item in items]
    more = max((len(texts) if total is None else total) - len(texts[:most]), 0)
    return Message(LIST, None, {"items": texts[:most], "more": more})


def quoted(names: Iterable[object], most: int = 8) -> Message:
    """Like `listed`, with each name in quotes."""
    names = list(names)
    return listed((msg("'{name}'", name=name) for name in names[:most]), most, len(names))


def term(name: str) -> Message:
    """The name of a method, which other languages give by its label in `terms`."""
    return Message(TERM, None, {"items": [name]})


def to_data(value: Any) -> Any:
    """A message, or facts with messages among them, as what JSON can hold."""
    if isinstance(value, Message):
        return {"template": value.template, "many": value.many, "facts": to_data(value.facts)}
    if isinstance(value, dict):
        return {key: to_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_data(item) for item in value]
    if hasattr(value, "item"):  # a NumPy number
        return value.item()
    return value if isinstance(value, str | int | float | None) else str(value)


def from_data(data: dict[str, Any]) -> Any:
    """The `object_hook` with which JSON gives back the messages that `to_data` was given."""
    return Message(**data) if data.keys() == {"template", "many", "facts"} else data
