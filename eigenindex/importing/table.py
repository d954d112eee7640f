"""What an import gives back."""

from dataclasses import dataclass, field

import polars as pl


@dataclass
class ImportedTable:
    """A table that was read, with an account of how.

    `readings` says, by column, what was done to its cells. `titles` are the lines that stood
    above the header.
    """

    frame: pl.DataFrame
    notes: list[str] = field(default_factory=list)
    readings: dict[str, str] = field(default_factory=dict)
    titles: list[str] = field(default_factory=list)
