"""The description of a table's shape, which `finding` makes.

An import follows it by reshaping the frame. A draft follows it by writing the same steps into its
source, so that the table can be refreshed as it is downloaded.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import polars as pl

from eigenindex.importing.shaping.dimensions import Levels
from eigenindex.importing.shaping.roles import by_place
from eigenindex.messages import Message


class Exemption(NamedTuple):
    """Some series that a dimension does not divide, so that fixing its level must not drop them.

    If `sex` is fixed at `Women`, a series such as land area has no such row, and is kept anyway.

    Attributes:
        column: The column that names the series.
        series: Their names in that column.
    """

    column: str
    series: Levels


class Scale(NamedTuple):
    """A `column` of multipliers, with the power of ten for each of its levels: 6 for `Millions`."""

    column: str
    powers: dict[str, int]


@dataclass(frozen=True, kw_only=True)
class Shape:
    """How to read a table. Without `series` it is wide, and only needs the rows `within` the shape.

    Attributes:
        fixed: For each further dimension, such as sex, the levels to keep, as text.
        exempt: For a fixed dimension, the series that it does not divide.
        entity: The columns that together name an entity.
        period: The column of periods.
        series: The columns that together name an indicator.
        value: The column of values.
        units: The columns that give the values' units, with the most readable first.
        scale: The multipliers, if they differ within a series and must be multiplied out.
        notes: What was decided, to be told to the user.
    """

    fixed: dict[str, Levels] = field(default_factory=dict)
    exempt: dict[str, Exemption] = field(default_factory=dict)
    entity: list[str] = field(default_factory=list)
    period: str | None = None
    series: list[str] = field(default_factory=list)
    value: str = ""
    units: list[str] = field(default_factory=list)
    scale: Scale | None = None
    notes: list[Message] = field(default_factory=list)

    @property
    def keys(self) -> list[str]:
        """The columns that identify a row once the table is wide."""
        if self.period:
            return [*self.entity, self.period]
        return self.entity

    def with_note(self, note: Message) -> "Shape":
        """Return this shape with one more note."""
        return replace(self, notes=[*self.notes, note])

    def within(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Keep the rows that are at the fixed levels, or are exempt from them."""
        for name, levels in self.fixed.items():
            is_kept = frame[name].cast(pl.String).is_in(levels)
            exemption = self.exempt.get(name)
            if exemption:
                is_kept |= frame[exemption.column].cast(pl.String).is_in(exemption.series)
            frame = frame.filter(is_kept)
        return frame


def series_names(frame: pl.DataFrame, shape: Shape) -> pl.Series:
    """Name the indicator of each row of a long table, by joining its series: "Income, Women"."""
    parts = by_place(frame[name].cast(pl.String) for name in shape.series)
    names = parts.select(pl.concat_str(pl.all(), separator=", ", ignore_nulls=True))
    return names.to_series().replace("", None)
