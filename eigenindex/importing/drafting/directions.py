"""Which way each indicator points, as the user says it: in options, or in answer to questions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import polars as pl

from eigenindex.database.columns import match_names
from eigenindex.errors import InputError
from eigenindex.messages import msg, quoted
from eigenindex.schemas.definition.sections import UNSET


@dataclass(frozen=True)
class Said:
    """The options: columns named with a direction, and a direction for the other proposed ones."""

    named: Sequence[tuple[str, str]] = ()
    rest: str | None = None
    # Asks for the directions when no option gives any. Without it they stay unset.
    ask: Callable[[Sequence[str], pl.DataFrame, list[str]], dict[str, str]] | None = None

    def directions(self, frame: pl.DataFrame) -> dict[str, str]:
        """The named columns of a table, each with its direction."""
        wanted = [name for name, _ in self.named]
        found, problems = match_names(
            wanted, frame.columns, msg("noun.column"), msg("noun.the_table")
        )
        directions: dict[str, str] = {}
        for name, direction in self.named:
            if name in found and directions.setdefault(found[name], direction) != direction:
                first = directions[found[name]]
                problems.append(
                    msg("init.two_directions", name=name, first=first, direction=direction)
                )
        if unusable := [name for name in directions if not _varies(frame[name])]:
            problems.append(msg("init.unusable", names=quoted(unusable)))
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
        return self.ask(proposed, frame, keys) if self.ask else dict.fromkeys(proposed, UNSET)


def _varies(column: pl.Series) -> bool:
    if not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
        return False
    values = column.cast(pl.Float64)
    return values.min() != values.max() and not values.is_infinite().any()
