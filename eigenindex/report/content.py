"""What a report or a workbook is made from: the tables of one published run.

Entity columns go by k0, k1, … and the period by k_period, as everywhere inside the program.
"""

from dataclasses import dataclass, field
from datetime import UTC
from typing import Any

import polars as pl

from eigenindex.messages.message import from_json
from eigenindex.model.batch import PERIOD, Key
from eigenindex.results.registry import Run
from eigenindex.schemas.definition import Definition


@dataclass(frozen=True)
class Published:
    """A run, and those of its views that have no row per entity."""

    name: str
    stored: Run
    definition: dict[str, Any]  # as it was when the run was made
    keys: tuple[Key, ...]
    new_categories: int  # rows left out for a category that the model has not seen
    periods: list[str]  # with ranked rows; earliest first if `ordered`
    ordered: bool
    period: str | None  # the one that is shown
    tables: dict[str, pl.DataFrame]
    wordings: dict[str, str]  # for a stored English text, its message as JSON

    @property
    def entity(self) -> list[Key]:
        """The columns that name an entity."""
        return [key for key in self.keys if key.field != PERIOD]

    @property
    def per_period(self) -> bool:
        """Whether each period has its own model."""
        return bool(self.setting("fit") == "per_period")

    @property
    def rotated(self) -> bool:
        """Whether the reported components are rotated."""
        return "rotated_variance" in self.table("components").columns

    @property
    def kept(self) -> int:
        """The number of kept components."""
        return int(self.table("components")["kept"].sum())

    @property
    def finished(self) -> str:
        """When the run ended."""
        assert self.stored.finished_at is not None
        return f"{self.stored.finished_at.astimezone(UTC):%Y-%m-%d %H:%M} UTC"

    def message(self, text: str) -> str:
        """A stored text as a message. An early run has only the English."""
        known = self.wordings.get(text)
        return (known and from_json(known)) or text

    def setting(self, key: str) -> Any:
        """A key of the run's definition, or its default."""
        known = Definition.model_fields.get(key)
        return self.definition.get(key, known.default if known else None)

    def table(self, name: str) -> pl.DataFrame:
        """A view's rows about the shown period or the whole run. Empty if there is no such view."""
        frame = self.tables.get(name, pl.DataFrame())
        if PERIOD not in frame.columns:
            return frame
        return frame.filter(pl.col(PERIOD).is_null() | (pl.col(PERIOD) == self.period)).drop(PERIOD)

    @property
    def pooled(self) -> bool:
        """Whether several periods share one model."""
        return len(self.periods) > 1 and not self.per_period

    def figures(self, statistic: str) -> dict[str | None, float | None]:
        """A statistic's values in the diagnostics, by subject."""
        rows = self.table("diagnostics").filter(pl.col("statistic") == statistic)
        return dict(rows.select("subject", "value").rows())

    def figure(self, statistic: str) -> float | None:
        """A statistic about the whole fit, where it is defined."""
        return self.figures(statistic).get(None)

    def label(self, row: dict[str, Any]) -> str:
        """An entity's name. A bare number is given with its column, or it would read as a rank."""
        name = " / ".join(str(row[key.field]) for key in self.entity)
        return f"{self.entity[0].name} {name}" if name.isdecimal() else name


@dataclass(frozen=True)
class Entities:
    """The views with a row per entity, for the shown period, cut or summed to a page's size.

    `listed` is the ranking, or its two ends. Other frames refer to it by its column `row`.
    """

    count: int = 0
    listed: pl.DataFrame = field(default_factory=pl.DataFrame)
    edges: list[float] = field(default_factory=list)  # of the histogram of scores
    heights: list[int] = field(default_factory=list)
    points: pl.DataFrame = field(default_factory=pl.DataFrame)  # a sample, for the biplot
    excluded: pl.DataFrame = field(default_factory=pl.DataFrame)
    reasons: pl.DataFrame = field(default_factory=pl.DataFrame)  # and counts, commonest first
    excluded_count: int = 0
    new_categories: int = 0
    filled: int | None = None  # cells, where the run kept its inputs
    steps: list[str] = field(default_factory=list)  # periods or runs, up to the shown one
    # Any of contributions, pillar_scores, method_ranks, history, movers, unusual and influence.
    more: dict[str, pl.DataFrame] = field(default_factory=dict)

    def table(self, name: str) -> pl.DataFrame:
        """One of the frames that only some runs have, or an empty one."""
        return self.more.get(name, pl.DataFrame())
