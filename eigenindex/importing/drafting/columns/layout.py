"""A table as the tests for codes and weights see it: its keys, its order, and how columns relate.

Several tests need the same samples and correlations, so `KeyedTable` works each out once.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from eigenindex.importing.shaping.roles import by_place, distinct, role_of
from eigenindex.pca_ops.arrays import Vector

# This many rows show a table's design as well as all of them.
MOST_ROWS = 5000
# Keys, and the codes that describe them, stand among this many first columns.
LEADING_COLUMNS = 6

# A shorter table of numbered rows is more likely one of trials or products than a survey.
_FEWEST_RESPONDENTS = 30
# A column is compared with this many others, to save time.
_MOST_COMPARED = 40
# Two columns are unrelated if they correlate by under a trace and three standard errors.
_TRACE = 0.1
_STANDARD_ERRORS = 3


@dataclass(frozen=True, kw_only=True)
class KeyedTable:
    """A table with its keys.

    Attributes:
        frame: The table.
        entity: The columns that identify an entity.
        period: The column of periods, if there is one.
        candidates: The columns of numbers that could still be indicators.
        labels: What the file calls each column, as SPSS and Stata files do.
    """

    frame: pl.DataFrame
    entity: list[str]
    period: str | None
    candidates: list[str]
    labels: dict[str, str]
    _ranks: dict[str, Vector] = field(default_factory=dict)

    @cached_property
    def opening(self) -> pl.DataFrame:
        """The first rows."""
        return self.frame.head(MOST_ROWS)

    @cached_property
    def cross_section(self) -> pl.DataFrame:
        """One row for each entity of `opening`, so that a panel's periods are no more evidence."""
        if not self.period:
            return self.opening
        keys = by_place(self.opening[name] for name in self.entity)
        return self.opening.filter(keys.select(pl.struct(pl.all()).is_last_distinct()).to_series())

    @cached_property
    def before_text(self) -> list[str]:
        """The leading columns that stand before one of text, as descriptions do."""
        names = self.frame.columns[:LEADING_COLUMNS]
        texts = [place for place, name in enumerate(names) if self.frame[name].dtype == pl.String]
        return names[: max(texts, default=0)]

    @cached_property
    def texts(self) -> list[str]:
        """The columns of text, other than keys."""
        names = (name for name, dtype in self.frame.schema.items() if dtype == pl.String)
        return [name for name in names if name not in self.entity][:_MOST_COMPARED]

    @cached_property
    def places(self) -> list[str]:
        """Those of `texts` that are headed like a region."""
        return [name for name in self.texts if role_of(name) == "entity"]

    @cached_property
    def is_survey(self) -> bool:
        """Whether the entities are many and have only numbers or codes, as households do."""
        keys = (self.frame[name] for name in self.entity)
        are_numbered = all(key.dtype.is_numeric() or _has_digits(key) for key in keys)
        return are_numbered and self.frame.height >= _FEWEST_RESPONDENTS

    @cached_property
    def level_counts(self) -> dict[str, int]:
        """How many different values each candidate has in `cross_section`."""
        return {name: self.cross_section[name].n_unique() for name in self.candidates}

    def others_than(self, name: str) -> list[str]:
        """The candidates with which a column is compared."""
        return [other for other in self.candidates if other != name][:_MOST_COMPARED]

    def is_steady(self, name: str) -> bool:
        """Whether the table is a panel in which no entity's value in this column ever changes."""
        rows = self.opening.filter(self.opening[name].is_not_null())
        entities = distinct(rows, self.entity)
        return 2 * entities <= rows.height and distinct(rows, [*self.entity, name]) == entities

    def ranks(self, name: str) -> Vector:
        """A column's ranks in `cross_section`. A gap has the middle rank, and so tells nothing."""
        if name not in self._ranks:
            column = self.cross_section[name]
            self._ranks[name] = as_floats(column.rank().fill_null((column.count() + 1) / 2))
        return self._ranks[name]

    def correlations(self, name: str, others: list[str]) -> dict[str, float]:
        """The size of a column's correlation with each of `others`, in an even sample of rows."""
        return {
            other: abs(correlation(self._sample[name], self._sample[other])) for other in others
        }

    def is_unrelated(
        self, name: str, others: list[str] | None = None, trace: float = _TRACE
    ) -> bool:
        """Whether no other candidate, or none of `others`, correlates beyond chance and a trace.

        Measures of the same entities nearly always correlate with something. Codes seldom do.
        """
        if others is None:
            others = self.others_than(name)
        present = ~np.isnan(self._sample[name])
        for other, size in self.correlations(name, others).items():
            pairs = (present & ~np.isnan(self._sample[other])).sum()
            if size > trace + _STANDARD_ERRORS / np.sqrt(max(pairs, 1)):
                return False
        return True

    @cached_property
    def _sample(self) -> dict[str, Vector]:
        step = self.frame.height // MOST_ROWS + 1
        return {name: as_floats(self.frame[name].gather_every(step)) for name in self.candidates}


def as_floats(column: pl.Series) -> Vector:
    """A column's values, with NaN for a gap."""
    return column.cast(pl.Float64).to_numpy()


def correlation(first: Vector, second: Vector) -> float:
    """Pearson's correlation over the rows in which both have a value, or 0 where it has none."""
    pairs = pl.DataFrame({"first": first, "second": second}).drop_nans()
    coefficient = pairs.select(pl.corr("first", "second").fill_nan(None)).item()
    return float(coefficient or 0.0)


def _has_digits(key: pl.Series) -> bool:
    return key.dtype == pl.String and bool(key.head(100).str.contains("[0-9]").all())
