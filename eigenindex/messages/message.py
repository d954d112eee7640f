"""A message, the ways to make one, and its English text from locales/en/.

A message's code is ``subject.name``. Each TOML file in locales/en/ is one part of the catalogue,
with a table for each of its subjects. An entry is a `str.format` pattern that the facts fill. Where
an entry has `one` and `other`, `how_many` chooses between them. The entry ``"*"`` words any name
that its subject lacks.
"""

import json
import re
import tomllib
from collections.abc import Iterable
from functools import cache, reduce
from pathlib import Path
from string import Formatter
from typing import Any, NamedTuple, Self

LOCALES = Path(__file__).with_name("locales")

# The codes that no catalogue has, because each language words them by its own rules.
LIST = "<list>"
SENTENCES = "<sentences>"
TERM = "<term>"

# Between these sizes a number is written out, with at most about 18 digits.
_SMALLEST_WRITTEN_OUT = 1e-9
_LARGEST_WRITTEN_OUT = 1e18


class Message(str):
    """English text that remembers what it was made from, and so can be worded in any language.

    Attributes:
        code: Its entry in the catalogue, or one of `LIST`, `SENTENCES` and `TERM`.
        facts: What fills the entry: names, numbers and other messages.
    """

    code: str
    facts: dict[str, Any]

    def __new__(cls, code: str, facts: dict[str, Any]) -> Self:
        """Word the English text. Raises `KeyError` if the code is unknown or a fact is lacking."""
        if code == LIST:
            text = _english_list(facts["items"], facts["more"])
        elif code in (SENTENCES, TERM):
            text = " ".join(facts["items"])
        else:
            text = filled(english(code, facts).pattern, facts)
        message = super().__new__(cls, text)
        message.code = code
        message.facts = facts
        return message

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle it by its code and facts, which a plain string would lose."""
        return Message, (self.code, self.facts)


def _english_list(items: list[str], more: int) -> str:
    if more:
        items = [*items, f"{more:,} more"]
    if len(items) < 2:
        return "".join(items)
    return f"{', '.join(items[:-1])} and {items[-1]}"


def msg(code: str, /, **facts: Any) -> Message:
    """Make a message. The fact `n` chooses between singular and plural.

    >>> msg("count.rows", n=1), msg("count.rows", n=3000)
    ('1 row', '3,000 rows')
    """
    return Message(code, facts)


def joined(*sentences: str | None) -> Message:
    """Sentences one after another, without any that are empty or None."""
    return Message(SENTENCES, {"items": [sentence for sentence in sentences if sentence]})


def listed(items: Iterable[object], most: int = 8, total: int | None = None) -> Message:
    """Items as prose, with a count in place of those beyond the first `most`.

    `total` is how many there are in all, where `items` has only some of them.

    >>> listed("abc"), listed("abc", most=2), listed("ab", total=40)
    ('a, b and c', 'a, b and 1 more', 'a, b and 38 more')
    """
    texts = [_as_text(item) for item in items]
    if total is None:
        total = len(texts)
    shown = texts[:most]
    return Message(LIST, {"items": shown, "more": max(total - len(shown), 0)})


def _as_text(item: object) -> str:
    # `str` would turn a message into plain text.
    if isinstance(item, str):
        return item
    return str(item)


def quoted(names: Iterable[object], most: int = 8) -> Message:
    """Like `listed`, with each name in the quotation marks of the reader's language."""
    names = list(names)
    return listed((msg("phrase.quoted", name=name) for name in names[:most]), most, len(names))


def either(choices: Iterable[str]) -> str:
    """One or more choices as prose: ``a or b``."""
    return reduce(lambda first, second: msg("phrase.either", one=first, other=second), choices)


def term(name: str) -> Message:
    """The name of a method, which English gives as it is and other languages by its label."""
    return Message(TERM, {"items": [name]})


def period_name(label: str) -> str:
    """A period in running text, where some languages put a word after a bare number."""
    if re.fullmatch(r"(19|20)\d\d", label):
        return msg("typography.year", label=label)
    if label.isdecimal():
        return msg("typography.period", label=label)
    return label


def recognized(subject: str, text: str) -> str:
    """Look up an English text among a subject's entries, and give it as a message.

    This lets text that a library gives back as a plain string be translated, such as a command's
    help. Text that matches no entry is given back as a plain string, on one line.
    """
    line = " ".join(text.split())
    for name, pattern in _entries_of(subject).items():
        if pattern == line:
            return Message(f"{subject}.{name}", facts={})
    return line


class Entry(NamedTuple):
    """The entry that words a message. Its code is the message's own, or else ``subject.*``."""

    code: str
    pattern: str


def english(code: str, facts: dict[str, Any]) -> Entry:
    """The English entry for a message, in the singular or the plural as its facts need."""
    subject, _, name = code.partition(".")
    entries = _entries_of(subject)
    if name not in entries and "*" in entries:
        name = "*"
    pattern = entries[name]
    if isinstance(pattern, dict):
        is_singular = how_many(facts) == 1
        pattern = pattern["one" if is_singular else "other"]
    return Entry(f"{subject}.{name}", pattern)


def how_many(facts: dict[str, Any]) -> Any:
    """What chooses between singular and plural: the fact `n`, or else the length of `names`."""
    if "n" in facts:
        return facts["n"]
    names = facts["names"]
    if isinstance(names, Message) and names.code == LIST:
        return len(names.facts["items"]) + names.facts["more"]
    return 1


@cache
def part_of(subject: str) -> str:
    """The part of the catalogue that has a subject. It is a file's stem in every language."""
    for part, text in _english_parts().items():
        if f"\n[{subject}]\n" in text:
            return part
    raise KeyError(subject)


@cache
def _english_parts() -> dict[str, str]:
    return {file.stem: file.read_text(encoding="utf-8") for file in LOCALES.glob("en/*.toml")}


@cache
def _entries_of(subject: str) -> dict[str, Any]:
    """One table of the catalogue, cut out as text. Parsing all of them would slow every start."""
    text = _english_parts()[part_of(subject)]
    _, _, after_heading = text.partition(f"\n[{subject}]\n")
    until_next_heading, _, _ = after_heading.partition("\n[")
    return tomllib.loads(until_next_heading)


def filled(pattern: str, facts: dict[str, Any]) -> str:
    """An English pattern with its facts put in, each as `written` gives it."""
    return _Writer().vformat(pattern, (), facts)


class _Writer(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        return written(value, format_spec)


def written(value: Any, style: str = "") -> str:
    """Like `format`, but with an exponent only for a number too long to be read without one.

    Text is given back whatever the style, since it may stand for a number that was left out.

    >>> written(1234567.0, ".4g"), written(0.00001234, ".2g"), written(1e30, "g")
    ('1,234,567', '0.000012', '1e+30')
    """
    if isinstance(value, str):
        return str(value)
    text = format(value, style)
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if "e" not in text or not is_number:
        return text
    if not _SMALLEST_WRITTEN_OUT <= abs(value) < _LARGEST_WRITTEN_OUT:
        return text
    sign = "+" if "+" in style else ""
    if abs(value) >= 1:
        return f"{value:{sign},.0f}"
    mantissa, _, exponent = text.lstrip("+-").partition("e")
    significant_digits = len(mantissa.replace(".", ""))
    decimals = significant_digits - 1 - int(exponent)
    return f"{value:{sign}.{decimals}f}"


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
    if isinstance(value, str | int | float | None):
        return value
    return str(value)


def message_from_json(text: str) -> Any:
    """What `to_data` was given, from its JSON. None if this version cannot word a message in it."""
    try:
        return json.loads(text, object_hook=_revived)
    except (KeyError, TypeError, ValueError):
        return None


def _revived(data: dict[str, Any]) -> Any:
    if data.keys() == {"code", "facts"}:
        return Message(data["code"], data["facts"])
    return data
