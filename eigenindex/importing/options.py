"""What a user can say about a file, and what an import says back."""

from dataclasses import dataclass, field
from typing import Literal

import polars as pl


@dataclass(frozen=True)
class Options:
    """The reading options of `import` and `init`. The defaults let the file decide."""

    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    header_row: int | None = None
    pad_rows: bool = False
    decimal: Literal["point", "comma"] | None = None
    percent: Literal["points", "fraction"] | None = None
    dates: Literal["dmy", "mdy", "ymd"] | None = None
    missing: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    years_to_rows: bool = False
    value_names: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    real: tuple[float, ...] = ()


@dataclass
class Table:
    """A table that was read, with an account of how.

    `readings` says, by column, what was done to its cells. `titles` are the lines that stood
    above the header.
    """

    frame: pl.DataFrame
    notes: list[str] = field(default_factory=list)
    readings: dict[str, str] = field(default_factory=dict)
    titles: list[str] = field(default_factory=list)
