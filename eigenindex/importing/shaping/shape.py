"""How a table with dimensions is to be read."""

from dataclasses import dataclass, field

import polars as pl

from eigenindex.importing.shaping import roles
from eigenindex.importing.shaping.dimensions import (
    Levels,
)
from eigenindex.messages import Message


@dataclass
class Shape:
    """How to read a table. Without `series` it is wide, and only `fixed` matters.

    `fixed` has the levels to keep of each further dimension, as text, and `exempt` a column and its
    series that the dimension does not divide. Together the `series` columns name an indicator.
    `scale` is a column, and the power of ten for each of its levels.
    """

    fixed: dict[str, Levels] = field(default_factory=dict)
    exempt: dict[str, tuple[str, Levels]] = field(default_factory=dict)
    entity: list[str] = field(default_factory=list)
    period: str | None = None
    series: list[str] = field(default_factory=list)
    value: str = ""
    units: list[str] = field(default_factory=list)
    scale: tuple[str, dict[str, int]] | None = None
    notes: list[Message] = field(default_factory=list)

    @property
    def keys(self) -> list[str]:
        """The columns that identify a row once the table is wide."""
        return [*self.entity, self.period] if self.period else self.entity

    def within(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The rows at the fixed levels."""
        for name, levels in self.fixed.items():
            column, whole = self.exempt.get(name, (name, []))
            kept = frame[name].cast(pl.String).is_in(levels)
            frame = frame.filter(kept | frame[column].cast(pl.String).is_in(whole))
        return frame


def series_names(frame: pl.DataFrame, shape: Shape) -> pl.Series:
    """The indicator that each row of a long table holds."""
    parts = roles.by_place(frame[name].cast(pl.String) for name in shape.series)
    names = parts.select(pl.concat_str(pl.all(), separator=", ", ignore_nulls=True))
    return names.to_series().replace("", None)
