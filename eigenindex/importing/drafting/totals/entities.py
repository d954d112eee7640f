"""The view of a table in which totals are looked for: one row for each entity.

A panel has several rows for each entity. Here its periods become further columns of figures, so
that the searches need not know about periods.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from eigenindex.importing.groups import MOST_PLACES
from eigenindex.importing.shaping.roles import by_place, distinct, is_code, is_period
from eigenindex.messages import Message
from eigenindex.pca_ops.arrays import Integers, Mask, Matrix, Vector

# These three limits save time. A total that shows at all shows in far fewer figures.
MOST_MEASURES = 60
_MOST_MEASURES_OF_LONG_TABLE = 8
_MOST_PERIODS = 3
# A column needs this many values for a row to be compared with the others in it.
_FEWEST_VALUES = 4
# The searches square and multiply figures. Outside this range that would overflow or underflow.
_LARGEST_FIGURE = 1e60
_SMALLEST_RANGE = 1e-60


@dataclass(frozen=True)
class Suspicion:
    """The entities that a search takes for possible totals, and the reason to show the user."""

    rows: Mask
    reason: Message


@dataclass(frozen=True, kw_only=True)
class Entities:
    """The entities of a table, in the order in which they first appear.

    Attributes:
        keys: The columns that identify an entity.
        texts: All columns of text that have one value for each entity, keys included.
        numberings: Columns of whole numbers that give entities a code or a rank.
        values: An (entities, figures) matrix, with NaN for a gap.
        entity_of_row: For each row of the original table, the position of its entity.
    """

    keys: list[pl.Series]
    texts: list[pl.Series]
    numberings: list[pl.Series]
    values: Matrix
    entity_of_row: pl.Series

    @classmethod
    def from_table(
        cls, frame: pl.DataFrame, entity: list[str], period: str | None, measures: list[str]
    ) -> Self:
        """Gather the entities of a table whose `entity` columns have no gaps.

        `measures` names the columns of numbers that are to be compared.
        """
        numbered = by_place(frame[name] for name in entity).with_row_index("row")
        first_rows = numbered.select(pl.col("row").first().over(numbered.columns[1:])).to_series()
        is_first = first_rows == numbered["row"]
        entity_of_row = (is_first.cum_sum() - 1).gather(first_rows)
        count = int(is_first.sum())

        def describes_entities(name: str) -> bool:
            if count == frame.height or name in entity:
                return True
            return distinct(frame, [*entity, name]) == count

        texts = [
            column.filter(is_first)
            for column in frame
            if column.dtype == pl.String and describes_entities(column.name)
        ]
        with_gaps = (column for column in frame if column.dtype.is_integer() and column.has_nulls())
        by_entity = (column.filter(is_first) for column in with_gaps)
        return cls(
            keys=[frame[name].filter(is_first) for name in entity],
            texts=texts,
            numberings=list(filter(_is_numbering, by_entity)),
            values=_figures(frame, period, measures, entity_of_row, count),
            entity_of_row=entity_of_row,
        )

    def __len__(self) -> int:
        return len(self.keys[0])

    @property
    def may_have_subtotals(self) -> bool:
        """Whether the entities are few enough to be places, with regions among them."""
        return len(self) <= MOST_PLACES

    @cached_property
    def are_periods(self) -> bool:
        """Whether the table is a time series, which ranks its periods."""
        return is_period(self.keys[0])

    def is_key(self, column: pl.Series) -> bool:
        """Whether a column is one of those that identify an entity."""
        return any(key.name == column.name for key in self.keys)

    @cached_property
    def name_columns(self) -> list[pl.Series]:
        """The keys as text, and then the other columns with a name or code for most entities."""
        others = [
            text for text in self.texts if not self.is_key(text) and 2 * text.n_unique() > len(self)
        ]
        return [*self._keys_as_text, *others]

    @cached_property
    def names(self) -> pl.Series:
        """What people call each entity: its finest key, or a column of words if that is a code."""
        finest_key = max(self._keys_as_text, key=lambda key: key.n_unique())
        candidates = [finest_key, *self.name_columns[len(self.keys) :]]
        worded = (column for column in candidates if not is_code(column))
        return next(worded, finest_key).fill_null(finest_key)

    @cached_property
    def full_names(self) -> pl.Series:
        """All the keys of each entity, as in `Ohio, Adams`."""
        keys = by_place(self._keys_as_text)
        return keys.select(pl.concat_str(pl.all(), separator=", ")).to_series()

    @cached_property
    def _keys_as_text(self) -> list[pl.Series]:
        return [key.cast(pl.String) for key in self.keys]

    def mask(self, rows: Integers | list[int]) -> Mask:
        """Mark the entities at these positions."""
        return np.isin(np.arange(len(self)), rows)

    def called(self, name: str) -> Mask:
        """Mark the entities that a name given to `--drop` or `--keep` stands for.

        A match in the keys goes before a match in the text that describes them.
        """
        for column in (self.full_names, self.names, *self.name_columns):
            matches = (column == name).fill_null(value=False)
            if matches.any():
                return matches.to_numpy()
        return np.zeros(len(self), bool)

    def unique_name(self, row: int) -> str:
        """A name for which `called` gives just this entity."""
        name: str = self.names[row]
        if np.flatnonzero(self.called(name)).tolist() == [row]:
            return name
        return str(self.full_names[row])


def _is_numbering(column: pl.Series) -> bool:
    """Whether whole numbers are codes, or count from 1 as ranks and serial numbers do."""
    numbers = column.drop_nulls()
    if len(numbers) < _FEWEST_VALUES or 2 * numbers.n_unique() <= len(column):
        return False
    return is_code(column) or (numbers.min() == 1 and bool(numbers.le(len(column)).all()))


def _figures(
    frame: pl.DataFrame,
    period: str | None,
    measures: list[str],
    entity_of_row: pl.Series,
    count: int,
) -> Matrix:
    """A row for each entity, and a column for each measure in each of the fullest periods."""
    if count > MOST_PLACES:
        measures = measures[:_MOST_MEASURES_OF_LONG_TABLE]
    columns = []
    for in_period in _fullest_periods(frame, period, measures):
        positions = entity_of_row.filter(in_period).to_numpy()
        for name in measures:
            column = np.full(count, np.nan)
            column[positions] = frame[name].filter(in_period).cast(pl.Float64).to_numpy()
            if _is_comparable(column):
                columns.append(column)
    return np.array(columns).reshape(-1, count).T


def _fullest_periods(
    frame: pl.DataFrame, period: str | None, measures: list[str]
) -> list[pl.Series]:
    """A mask of the rows of each of the periods with most values, or one mask of all rows."""
    if not (period and measures):
        return [pl.Series(np.ones(frame.height, bool))]
    filled = by_place(frame[name].is_not_null() for name in measures).sum_horizontal()
    sizes = pl.DataFrame({"period": frame[period], "filled": filled}).group_by("period").sum()
    fullest = sizes.sort("filled", "period", descending=True)["period"].head(_MOST_PERIODS)
    return [frame[period] == label for label in fullest]


def _is_comparable(column: Vector) -> bool:
    """Whether a column varies, and is safe for the arithmetic of every search."""
    values = column[~np.isnan(column)]
    if len(values) < _FEWEST_VALUES or np.abs(values).max() > _LARGEST_FIGURE:
        return False
    return bool(np.ptp(values) > _SMALLEST_RANGE)
