"""Which way each indicator points, as the user says it: in options, or in answer to questions."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl
import typer

from eigenindex.cli.terminal import say
from eigenindex.database.columns import match_names
from eigenindex.errors import InputError
from eigenindex.messages import quoted
from eigenindex.model.batch import row_label
from eigenindex.schemas.sections import UNSET

_OUT = "leave out"
_ANSWERS = {
    **dict.fromkeys(("h", "higher", "正向"), "higher"),
    **dict.fromkeys(("l", "lower", "逆向", "负向"), "lower"),
    **dict.fromkeys(("f", "free"), "free"),
    **dict.fromkeys(("x", "out", "leave", _OUT), _OUT),
    **dict.fromkeys(("", "u", UNSET), UNSET),
}
_INTRODUCTION = """\
The data cannot tell which way is better, so say it for each column:
  h  higher: more raises the score      f  free: the data decide
  l  lower: more lowers the score       x  leave it out
Write `all` first, as in `all h`, to answer for this column and every later one.
Enter alone leaves it unset, to be filled in before a run."""


@dataclass(frozen=True)
class Said:
    """The options: columns named with a direction, and a direction for the other proposed ones."""

    named: Sequence[tuple[str, str]] = ()
    rest: str | None = None

    def directions(self, frame: pl.DataFrame) -> dict[str, str]:
        """The named columns of a table, each with its direction."""
        wanted = [name for name, _ in self.named]
        found, problems = match_names(wanted, frame.columns, "column", "the table")
        directions: dict[str, str] = {}
        for name, direction in self.named:
            if name in found and directions.setdefault(found[name], direction) != direction:
                both = f"--{directions[found[name]]} and --{direction}"
                problems.append(f"'{name}' is named by both {both}. Keep one.")
        if unusable := [name for name in directions if not _varies(frame[name])]:
            problems.append(
                "An indicator needs finite numbers that differ between rows, and "
                f"{quoted(unusable)} has none. Leave it out."
            )
        if problems:
            raise InputError(*problems)
        return directions

    def about(
        self, proposed: Sequence[str], frame: pl.DataFrame, keys: list[str]
    ) -> dict[str, str]:
        """The proposed columns that become indicators without being named."""
        if self.rest:
            return dict.fromkeys(proposed, self.rest)
        if self.named:
            return {}
        if sys.stdin and sys.stdin.isatty() and sys.stdout.isatty():
            return _asked(proposed, frame, keys)
        return dict.fromkeys(proposed, UNSET)


def _varies(column: pl.Series) -> bool:
    if not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
        return False
    values = column.cast(pl.Float64)
    return values.min() != values.max() and not values.is_infinite().any()


def _asked(proposed: Sequence[str], frame: pl.DataFrame, keys: list[str]) -> dict[str, str]:
    say(_INTRODUCTION)
    answers: dict[str, str] = {}
    for number, name in enumerate(proposed, 1):
        say()
        say(f"{name} ({number} of {len(proposed)})", "bold")
        say(f"  highest: {_ends(frame, keys, name, highest=True)}")
        say(f"  lowest:  {_ends(frame, keys, name, highest=False)}")
        answers[name], for_all = _answer()
        if for_all:
            answers |= dict.fromkeys(proposed[number:], answers[name])
            break
    say()
    return {name: answer for name, answer in answers.items() if answer != _OUT}


def _answer() -> tuple[str, bool]:
    while True:
        typed = typer.prompt(
            "  higher, lower, free or leave out? [h/l/f/x]", "", show_default=False
        )
        words = typed.lower().split()
        answer = _ANSWERS.get(" ".join(word for word in words if word != "all"))
        if answer and words != ["all"]:
            return answer, "all" in words
        say(f"  '{typed}' is no answer. Type h, l, f or x, or `all h` and the like.")


def _ends(frame: pl.DataFrame, keys: list[str], name: str, highest: bool) -> str:
    column = frame[name]
    rows = column.arg_sort(descending=highest, nulls_last=True).head(min(3, column.count()))
    return ", ".join(
        f"{row_label([frame[key][row] for key in keys])} ({column[row]:,.10g})" for row in rows
    )
