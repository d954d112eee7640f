"""A message, the ways to make one, and its English from locales/en/.

A message's code is `subject.name`. Each file there is one part of the catalogue, with a table for
each of its subjects. A text is a `str.format` pattern. Where an entry has `one` and `other`, the
fact `n` chooses between them, and the entry `"*"` words any name that its subject lacks.
"""

import json
import re
import tomllib
from collections.abc import Iterable
from functools import cache, reduce
from pathlib import Path
from string import Formatter
from typing import Any, Self

LOCALES = Path(__file__).with_name("locales")
# The codes that no catalogue has: a language words these by its own rules.
LIST, SENTENCES, TERM = "<list>", "<sentences>", "<term>"


@cache
def _english_parts() -> dict[str, str]:
    return {file.stem: file.read_text(encoding="utf-8") for file in LOCALES.glob("en/*.toml")}


@cache
def part_of(subject: str) -> str:
    """The part of the catalogue that has a subject. It is a file's name in every language."""
    for part, text in _english_parts().items():
        if f"\n[{subject}]\n" in text:
            return part
    raise KeyError(subject)


@cache
def _subject(subject: str) -> dict[str, Any]:
    """One table of the catalogue. Parsing all of them would slow every start."""
    text = _english_parts()[part_of(subject)]
    return tomllib.loads(text.partition(f"\n[{subject}]\n")[2].partition("\n[")[0])


def english(code: str, facts: dict[str, Any]) -> tuple[str, str]:
    """The code of the entry that words a message, and that entry's pattern for these facts."""
    subject, _, name = code.partition(".")
    entries = _subject(subject)
    if name not in entries and "*" in entries:
        name = "*"
    if isinstance(pattern := entries[name], dict):
        pattern = pattern["one" if how_many(facts) == 1 else "other"]
    return f"{subject}.{name}", pattern


def how_many(facts: dict[str, Any]) -> Any:
    """What chooses between singular and plural: the fact `n`, or else the list `names`."""
    if "n" in facts:
        return facts["n"]
    names = getattr(facts["names"], "facts", {})
    return len(names["items"]) + names["more"] if "more" in names else 1


def written(value: Any, style: str = "") -> str:
    """Like `format`, but with an exponent only for a number too long to be read without one."""
    if isinstance(value, str):  # also where it takes the place of a number that is left out
        return str(value)
    text = format(value, style)
    if "e" not in text or not isinstance(value, int | float):
        return text
    if isinstance(value, bool) or not 1e-9 <= abs(value) < 1e18:
        return text
    sign = "+" if "+" in style else ""
    if abs(value) >= 1:
        return f"{value:{sign},.0f}"
    digits, _, exponent = text.lstrip("+-").partition("e")
    return f"{value:{sign}.{len(digits.replace('.', '')) - 1 - int(exponent)}f}"


class _Writer(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        return written(value, format_spec)


def filled(pattern: str, facts: dict[str, Any]) -> str:
    """An English pattern with its facts put in."""
    return _Writer().vformat(pattern, (), facts)


class Message(str):
    """English text that remembers its code and its facts: names, numbers and other messages."""

    code: str
    facts: dict[str, Any]

    def __new__(cls, code: str, facts: dict[str, Any]) -> Self:
        """Word the English text."""
        if code == LIST:
            more = [f"{facts['more']:,} more"] if facts["more"] else []
            *most, last = [*facts["items"], *more] or [""]
            text = f"{', '.join(most)} and {last}" if most else last
        elif code in (SENTENCES, TERM):
            text = " ".join(facts["items"])
        else:
            text = filled(english(code, facts)[1], facts)
        self = super().__new__(cls, text)
        self.code, self.facts = code, facts
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Message, (self.code, self.facts)


def msg(code: str, /, **facts: Any) -> Message:
    """A message. The fact `n` chooses between singular and plural: ``msg("count.rows", n=3)``."""
    return Message(code, facts)


def recognized(subject: str, text: str) -> str:
    """The message of a subject that has this English, or else the text, in one line."""
    line = " ".join(text.split())
    names = (name for name, own in _subject(subject).items() if own == line)
    return next((Message(f"{subject}.{name}", {}) for name in names), line)


def joined(*sentences: str | None) -> Message:
    """Sentences one after another, without any that are empty."""
    return Message(SENTENCES, {"items": [one for one in sentences if one]})


def listed(items: Iterable[object], most: int = 8, total: int | None = None) -> Message:
    """Items as prose: ``a, b and c``, or ``a, b and 40 more`` when there are too many."""
    texts = [item if isinstance(item, str) else str(item) for item in items]
    more = max((len(texts) if total is None else total) - len(texts[:most]), 0)
    return Message(LIST, {"items": texts[:most], "more": more})


def quoted(names: Iterable[object], most: int = 8) -> Message:
    """Like `listed`, with each name in quotes."""
    names = list(names)
    return listed((msg("phrase.quoted", name=name) for name in names[:most]), most, len(names))


def either(choices: Iterable[str]) -> str:
    """Choices as prose: ``a or b``."""
    return reduce(lambda one, other: msg("phrase.either", one=one, other=other), choices)


def term(name: str) -> Message:
    """The name of a method, which other languages give by its label."""
    return Message(TERM, {"items": [name]})


def period_name(label: str) -> str:
    """A period in running text, where some languages put a word after a bare number."""
    if re.fullmatch(r"(19|20)\d\d", label):
        return msg("typography.year", label=label)
    if label.isdecimal():
        return msg("typography.period", label=label)
    return label


def to_data(value: Any) -> Any:
    """A message, or facts with messages among them, as what JSON can hold."""
    if isinstance(value, Message):
        return {"code": value.code, "facts": to_data(value.facts)}
    if isinstance(value, dict):
        return {key: to_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_data(item) for item in value]
    if hasattr(value, "item"):  # a NumPy number
        return value.item()
    return value if isinstance(value, str | int | float | None) else str(value)


def from_json(text: str) -> Any:
    """What `to_data` was given, from its JSON. None if this version cannot word a message in it."""

    def revived(data: dict[str, Any]) -> Any:
        return Message(**data) if data.keys() == {"code", "facts"} else data

    try:
        return json.loads(text, object_hook=revived)
    except (KeyError, TypeError, ValueError):
        return None
