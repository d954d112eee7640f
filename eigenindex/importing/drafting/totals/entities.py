"""The table with one row for each entity, in which totals are looked for."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from eigenindex.importing.groups import MOST_PLACES
from eigenindex.importing.shaping.roles import by_place, distinct, is_code
from eigenindex.messages import Message
from eigenindex.pca_ops.arrays import Integers, Mask, Matrix

# Sets of entities that may be totals, each with the reason.
Suspects = Iterator[tuple[Mask, Message]]

# The figures of this many of the fullest periods are enough to tell a total.
_PERIODS = 3
MOST_MEASURES = 60


@dataclass(frozen=True, kw_only=True)
class Entities:
    """The entities in the order of the table.

    `keys` are the columns that identify them, and `texts` all text that describes them, keys
    included. `values` has their figures, with NaN for a gap. `of_row` gives each row's entity.
    """

    keys: list[pl.Series]
    texts: list[pl.Series]
    values: Matrix
    of_row: pl.Series

    @classmethod
    def of(
        cls, frame: pl.DataFrame, entity: list[str], period: str | None, measures: list[str]
    ) -> Self:
        """Gather them from a table in which the `entity` columns have no gaps."""
        numbered = by_place(frame[name] for name in entity).with_row_index("row")
        first_rows = numbered.select(pl.col("row").first().over(numbered.columns[1:])).to_series()
        is_first = first_rows == numbered["row"]
        of_row = (is_first.cum_sum() - 1).gather(first_rows)
        count = int(is_first.sum())
        texts = []
        for column in frame:
            if column.dtype != pl.String:
                continue
            steady = count == frame.height or column.name in entity
            if steady or distinct(frame, [*entity, column.name]) == count:
                texts.append(column.filter(is_first))
        return cls(
            keys=[frame[name].filter(is_first) for name in entity],
            texts=texts,
            values=_figures(frame, period, measures, of_row, count),
            of_row=of_row,
        )

    def __len__(self) -> int:
        return len(self.keys[0])

    @property
    def are_places(self) -> bool:
        """Whether they are few enough to have regions and subtotals among them."""
        return len(self) <= MOST_PLACES

    @cached_property
    def naming(self) -> list[pl.Series]:
        """The keys as text, and the other columns that have a name or a code for most entities."""
        keys = {key.name: key.cast(pl.String) for key in self.keys}
        others = [text for text in self.texts if text.name not in keys]
        return [*keys.values(), *(text for text in others if 2 * text.n_unique() > len(self))]

    @cached_property
    def names(self) -> pl.Series:
        """What people call each entity: the finest column of words, or else of codes."""
        keys = sorted(self.naming[: len(self.keys)], key=lambda key: -key.n_unique())
        worded = (text for text in [keys[0], *self.naming[len(keys) :]] if not is_code(text))
        return next(worded, keys[0]).fill_null(keys[0])

    @cached_property
    def full_names(self) -> pl.Series:
        """All the keys of each entity, as in `Ohio, Adams`."""
        keys = by_place(self.naming[: len(self.keys)])
        return keys.select(pl.concat_str(pl.all(), separator=", ")).to_series()

    def marked(self, rows: Integers | list[int]) -> Mask:
        """A mask of the entities at these positions."""
        return np.isin(np.arange(len(self)), rows)

    def called(self, name: str) -> Mask:
        """The entities that `name` stands for. A key goes before the text that describes it."""
        for column in (self.full_names, self.names, *self.naming):
            found = (column == name).fill_null(False)
            if found.any():
                return found.to_numpy()
        return np.zeros(len(self), bool)

    def name_of(self, row: int) -> str:
        """A name for which `called` gives just this entity."""
        name: str = self.names[row]
        if np.flatnonzero(self.called(name)).tolist() == [row]:
            return name
        return str(self.full_names[row])


def _figures(
    frame: pl.DataFrame, period: str | None, measures: list[str], of_row: pl.Series, count: int
) -> Matrix:
    """A column for each measure in each of the fullest periods."""
    if count > MOST_PLACES:
        measures = measures[:8]
    periods = [pl.repeat(True, frame.height, eager=True)]
    if period and measures:
        filled = by_place(frame[name].is_not_null() for name in measures).sum_horizontal()
        sizes = pl.DataFrame({"period": frame[period], "filled": filled}).group_by("period").sum()
        fullest = sizes.sort("filled", "period", descending=True)["period"].head(_PERIODS)
        periods = [frame[period] == when for when in fullest]
    columns = []
    for within in periods:
        entities = of_row.filter(within).to_numpy()
        for name in measures:
            column = np.full(count, np.nan)
            column[entities] = frame[name].filter(within).cast(pl.Float64).to_numpy()
            known = column[~np.isnan(column)]
            if len(known) > 3 and np.isfinite(known).all() and known.min() < known.max():
                columns.append(column)
    return np.array(columns).reshape(-1, count).T
