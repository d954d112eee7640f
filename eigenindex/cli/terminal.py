"""Printing in which users' text stays text: no markup, emoji codes or control sequences."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from eigenindex.errors import EigenindexError, HeldError, argument
from eigenindex.messages import msg
from eigenindex.messages.language import Language, Number

out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


@dataclass
class Speech:
    """The language of this command."""

    language: Language


speech = Speech(Language("en"))


def plain(value: object) -> str:
    """The text of a value in that language, with control characters spelled out."""
    text = speech.language.word(value) if isinstance(value, str) else str(value)
    return _CONTROL.sub(lambda match: ascii(match.group())[1:-1], text)


def say(text: str = "", style: str | None = None) -> None:
    """Print a line unwrapped, so that paths and SQL can be copied."""
    out.print(plain(text), style=style, soft_wrap=True)


def notify(message: str) -> None:
    """Print to standard error something that cannot wait for the result."""
    err.print(plain(message), soft_wrap=True)


def print_table(title: str, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print rows under a title, numbers to the right."""
    rows = list(rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, show_header=bool(headers))
    for position, header in enumerate(headers or [""] * len(rows[0])):
        numeric = any(isinstance(row[position], int | float) for row in rows)
        table.add_column(
            Text(plain(header)), justify="right" if numeric else "left", overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(_cell(value)) for value in row))
    say()
    say(title, style="bold")
    out.print(table)


def _cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        # Small figures keep three digits, written out unless they are next to nothing.
        places = 2 - math.floor(math.log10(abs(value))) if 1e-9 < abs(value) < 1e-2 else 4
        tiny = 0 < abs(value) <= 1e-9
        return plain(Number(f"{value:.3e}" if tiny else f"{value:,.{places}f}"))
    return plain(value).replace("\n", "\\n")


def print_error(error: EigenindexError) -> None:
    """Print every problem of an error to standard error."""
    label = msg("error.held_label") if isinstance(error, HeldError) else msg("error.label")
    err.print(Text.assemble((plain(label), "bold red"), plain(error.worded(plain))), soft_wrap=True)


def command(*words: object, program: str = "eigenindex") -> str:
    """A command to paste. Unlike `shlex.join`, this leaves names in other scripts bare."""
    texts = map(str, (program, *words))
    return " ".join(t if all(c.isalnum() or c in "_-./" for c in t) else argument(t) for t in texts)
