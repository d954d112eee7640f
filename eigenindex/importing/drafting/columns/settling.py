"""Who decides about a column that may be no indicator: the options, or else a judge.

It mirrors `totals.settling`, which does the same for rows.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from eigenindex.errors import InputError, argument
from eigenindex.messages import Message, joined, msg, quoted


@dataclass(frozen=True, kw_only=True)
class ColumnDoubts:
    """The `reasons` by doubtful column, and whether some of them `are_needed` to make an index."""

    reasons: dict[str, Message]
    are_needed: bool


# Takes the doubts, and gives the names of the columns to leave out.
ColumnJudge = Callable[[ColumnDoubts], list[str]]


def doubt_about(names: list[str], reason: Message) -> Message:
    """The sentence that states one doubt about some columns."""
    return msg("doubtful.column", names=quoted(names), reason=reason)


def options_for(ruling: Literal["drop", "keep"], names: Iterable[str]) -> str:
    """The options that give one ruling on each of some columns, ready to be pasted."""
    return " ".join(f"--{ruling}-column {argument(name)}" for name in names)


def refuse_to_guess_columns(doubtful: ColumnDoubts) -> list[str]:
    """The judge for when nobody can be asked.

    Raises:
        InputError: Always. It gives the options that would keep the columns, and those that
            would drop them if an index is left.
    """
    names_by_reason = defaultdict(list)
    for name, reason in doubtful.reasons.items():
        names_by_reason[reason].append(name)
    doubts = [doubt_about(names, reason) for reason, names in names_by_reason.items()]
    drop = options_for("drop", doubtful.reasons)
    keep = options_for("keep", doubtful.reasons)
    advice = msg("doubtful.settle", drop=drop, keep=keep)
    if doubtful.are_needed:
        advice = msg("doubtful.needed", keep=keep)
    raise InputError(joined(*doubts, advice))


@dataclass(frozen=True, kw_only=True)
class ColumnRulings:
    """The names given to `--drop-column` and `--keep-column`, and the `judge` of other doubts."""

    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    judge: ColumnJudge = refuse_to_guess_columns
