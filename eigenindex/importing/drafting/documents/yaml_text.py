"""Pieces of YAML in which a user's text stays text, whatever characters it has."""

import textwrap
from collections.abc import Iterable, Mapping

import numpy as np
import yaml

from eigenindex.messages import Message
from eigenindex.messages.language import Language

# With an indent and a `#`, a comment of this width fits in 100 columns.
WIDTH = 96


def scalar(text: str) -> str:
    """Text on one line, quoted where YAML would read it as anything else.

    >>> print(scalar("income"), scalar("2020"), scalar("a: b"))
    income '2020' 'a: b'
    """
    style = None
    if not text.isprintable():
        # Only double quotes can spell out a line break.
        style = '"'
    # Inside a list, commas and brackets are quoted too, so the result is safe anywhere.
    as_list = yaml.safe_dump(
        [text], allow_unicode=True, default_flow_style=True, default_style=style, width=2**30
    )
    return as_list.strip()[1:-1]


def flow_list(texts: Iterable[str]) -> str:
    """A list on one line."""
    return f"[{', '.join(map(scalar, texts))}]"


def flow_mapping(mapping: Mapping[str, object]) -> str:
    """A mapping on one line. Its values are texts, numbers or lists of numbers.

    >>> flow_mapping({"unit": "%", "weight": 2.0})
    "{unit: '%', weight: 2}"
    """
    pairs = (f"{scalar(key)}: {_value(value)}" for key, value in mapping.items())
    return f"{{{', '.join(pairs)}}}"


def _value(value: object) -> str:
    if isinstance(value, float):
        # YAML would read 1e-05 as text.
        return np.format_float_positional(value, trim="-")
    if isinstance(value, str):
        return scalar(value)
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    return str(value)


def with_comment(line: str, note: Message, language: Language) -> str:
    """A line with a note at its end."""
    return f"{line}  # {_on_one_line(note, language)}"


def comment_lines(notes: list[Message], language: Language, indent: str = "") -> list[str]:
    """Notes as wrapped lines of comment."""
    lines = []
    for note in notes:
        lines += textwrap.wrap(_on_one_line(note, language), WIDTH)
    return [f"{indent}# {line}" for line in lines]


def _on_one_line(note: Message, language: Language) -> str:
    """A note quotes the data, where a line break would end the comment."""
    text = language.word(note)
    unprintable = {ord(character): " " for character in text if not character.isprintable()}
    return text.translate(unprintable)
