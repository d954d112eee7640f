"""Printing for every command, in the user's language.

Names and cells come from users' files, and must stay text. So nothing here reads markup or emoji
codes, and control characters are spelled out rather than sent to the terminal.
"""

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

output_console = Console(markup=False, emoji=False, highlight=False)
error_console = Console(markup=False, emoji=False, highlight=False, stderr=True)

# All control characters but the tab and the line feed, and those that change the text's direction.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# A figure has four decimals. Below `_SMALL` that would leave it under three digits, so it gets
# more. Up to `_TINY` it is most likely rounding error, and gets an exponent.
_SMALL = 1e-2
_TINY = 1e-9


@dataclass
class Speech:
    """Holds the language of the current command, which `--lang` can change after the imports."""

    language: Language


speech = Speech(Language("en"))


def plain(value: object) -> str:
    r"""The text of a value in the command's language, with control characters spelled out.

    >>> print(plain("red\x1b[31m"))
    red\x1b[31m
    """
    text = speech.language.word(value) if isinstance(value, str) else str(value)
    return _CONTROL.sub(_spelled_out, text)


def _spelled_out(character: re.Match[str]) -> str:
    return ascii(character.group()).strip("'")


def say(text: str = "", style: str | None = None) -> None:
    """Print a line to standard output. It is not wrapped, so that paths and SQL can be copied."""
    output_console.print(plain(text), style=style, soft_wrap=True)


def notify(message: str) -> None:
    """Print to standard error something that cannot wait for the result."""
    error_console.print(plain(message), soft_wrap=True)


def print_error(error: EigenindexError) -> None:
    """Print every problem of an error to standard error."""
    label = msg("error.label")
    if isinstance(error, HeldError):
        label = msg("error.held_label")
    text = Text.assemble((plain(label), "bold red"), plain(error.worded(plain)))
    error_console.print(text, soft_wrap=True)


def print_table(title: str, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print rows under a title, with numbers aligned to the right. `headers` may be empty."""
    rows = list(rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, show_header=bool(headers))
    if not headers:
        headers = ["" for _ in rows[0]]
    for position, header in enumerate(headers):
        has_numbers = any(isinstance(row[position], int | float) for row in rows)
        table.add_column(
            Text(plain(header)), justify="right" if has_numbers else "left", overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(_cell(value)) for value in row))
    say()
    say(title, style="bold")
    output_console.print(table)


def _cell(value: object) -> str:
    """The text of a cell, on one line."""
    if value is None:
        return ""
    if isinstance(value, float):
        return plain(Number(_figure(value)))
    return plain(value).replace("\n", "\\n")


def _figure(value: float) -> str:
    """A number with four decimals, or with three digits if it is small.

    >>> _figure(1234.5), _figure(0.00012345), _figure(2e-16)
    ('1,234.5000', '0.000123', '2.000e-16')
    """
    size = abs(value)
    if 0 < size <= _TINY:
        return f"{value:.3e}"
    if _TINY < size < _SMALL:
        decimals = 2 - math.floor(math.log10(size))
        return f"{value:,.{decimals}f}"
    return f"{value:,.4f}"


def command(*words: object, program: str = "eigenindex") -> str:
    """A command to paste into a shell. Unlike `shlex.join`, it leaves names in any script bare.

    >>> command("run", "地区.yaml")
    'eigenindex run 地区.yaml'
    """
    return " ".join(_shell_word(str(word)) for word in (program, *words))


def _shell_word(word: str) -> str:
    if all(character.isalnum() or character in "_-./" for character in word):
        return word
    return argument(word)
