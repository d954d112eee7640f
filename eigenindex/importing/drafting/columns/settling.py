"""Who decides about a column that may be no indicator: the options, or else a judge.

It mirrors `totals.settling`, which does the same for rows.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from eigenindex.errors import InputError, argument
from eigenindex.messages import Message, joined, msg, quoted

# Takes the reason for each doubtful column, and gives the names of those to leave out.
ColumnJudge = Callable[[dict[str, Message]], list[str]]


def refuse_to_guess_columns(doubtful: dict[str, Message]) -> list[str]:
    """The judge for when nobody can be asked.

    Raises:
        InputError: Always. It gives the options that would drop the columns, and those that
            would keep them.
    """
    names_by_reason = defaultdict(list)
    for name, reason in doubtful.items():
        names_by_reason[reason].append(name)
    doubts = [
        msg("doubtful.column", names=quoted(names), reason=reason)
        for reason, names in names_by_reason.items()
    ]
    drop = " ".join(f"--drop-column {argument(name)}" for name in doubtful)
    keep = " ".join(f"--keep-column {argument(name)}" for name in doubtful)
    raise InputError(joined(*doubts, msg("doubtful.settle", drop=drop, keep=keep)))


@dataclass(frozen=True, kw_only=True)
class ColumnRulings:
    """The names given to `--drop-column` and `--keep-column`, and the `judge` of other doubts."""

    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    judge: ColumnJudge = refuse_to_guess_columns
