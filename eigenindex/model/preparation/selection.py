"""Which rows each model is fitted on.

A run may score more rows than it fits: `fit.base` fits only some periods, and a `fit_weight` of 0
leaves a row out. Every pass that learns something asks one `Selection` for its rows, so that the
caps, the fills, the scales and the weights all come from the same ones.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from eigenindex.errors import refusal
from eigenindex.messages import msg, quoted
from eigenindex.model.batch import Batch, Layout
from eigenindex.model.index import by_model, rankable_rows
from eigenindex.model.preparation.steps import Preparation
from eigenindex.pca_ops.arrays import Vector
from eigenindex.schemas.definition.sections import Base
from eigenindex.schemas.definition.settings import Settings

# What DuckDB adds to the text of a year in a DOUBLE column, or of a day in a TIMESTAMP column.
_ENDINGS_OF_PERIODS = ("", ".0", " 00:00:00", " 00:00:00+00")
_MOST_PERIODS_NAMED = 20


@dataclass(frozen=True, kw_only=True)
class Selection:
    """The fitted rows: those of the fitted periods that are rankable and have a weight above zero.

    Attributes:
        layout: That of the source.
        per_period: Whether each period has its own model.
        base: The positions in `Layout.periods` of the fitted periods, or None if all are fitted.
        weight: The name of the column of weights, if there is one.
        observed_only: Whether a row with a value filled from other periods is left out. Under
            interpolation, a later period can still fill a row of the base, and must not move the
            model by that.
    """

    layout: Layout
    per_period: bool
    base: tuple[int, ...] | None
    weight: str | None
    observed_only: bool = False

    @classmethod
    def of(cls, settings: Settings, layout: Layout, fitting: bool = True) -> Self:
        """Make the selection that some settings ask for in a source.

        Args:
            settings: They give the base and the column of weights.
            layout: That of the source.
            fitting: False if a stored model will score the source, which then needs no base.

        Raises:
            InputError: If a base period is not in the source.
        """
        base = None
        if fitting and isinstance(settings.fit, Base):
            names = settings.fit.base
            base = tuple(find_period(name, layout.periods, "`fit.base`") for name in names)
        weight = None
        if settings.fit_weight in layout.side:
            weight = settings.fit_weight
        return cls(
            layout=layout,
            per_period=settings.fit == "per_period",
            base=base,
            weight=weight,
            observed_only=bool(base) and settings.missing == "interpolate",
        )

    def spans(self, keys: Collection[str]) -> set[int]:
        """Give the spans of periods that a pass must read, to fit the models under some keys."""
        if not keys:
            return set()
        if self.per_period:
            return self.layout.spans_of(keys)
        if self.base:
            return self.layout.spans_of(self.layout.periods[period] for period in self.base)
        return set(range(len(self.layout.spans)))

    def fit_weights(self, batch: Batch) -> Vector:
        """Give what each row of a batch counts for in a fit, which is 0 if it is left out."""
        weights = np.ones(len(batch))
        if self.weight:
            weights *= batch.side[self.weight]
        if self.base is not None and batch.period is not None:
            weights *= np.isin(batch.period, self.base)
        if self.observed_only and batch.carried is not None:
            weights *= ~batch.carried.any(axis=0)
        return weights

    def split(self, batch: Batch) -> Iterator[tuple[str, Batch]]:
        """Yield each model's key with its rows that count for anything, rankable or not."""
        if self.weight or self.base is not None:
            batch = batch.take(np.flatnonzero(self.fit_weights(batch) > 0))
        if len(batch):
            yield from by_model(batch, self.layout, per_period=self.per_period)

    def fitted(
        self, batch: Batch, preparations: Mapping[str, Preparation]
    ) -> Iterator[tuple[str, Batch]]:
        """For each model in `preparations` that has fitted rows here, yield its key and those."""
        for key, rows in self.split(batch):
            if key not in preparations:
                continue
            rankable = rankable_rows(rows, preparations[key], self.layout)
            if len(rankable):
                yield key, rankable

    def weights(self, rows: Batch) -> Vector | None:
        """Give the weights of some fitted rows, or None if all rows count alike."""
        if not self.weight:
            return None
        return rows.side[self.weight]


def find_period(name: str, periods: tuple[str, ...], asker: str) -> int:
    """Find the position of a period as a user writes it.

    Args:
        name: The user's text.
        periods: The source's periods as text.
        asker: The setting or option that named it, for the message.

    Raises:
        InputError: If there is no such period.

    Example:
        >>> find_period("2005", ("2000.0", "2005.0"), "`fit.base`")
        1
    """
    for ending in _ENDINGS_OF_PERIODS:
        if name + ending in periods:
            return periods.index(name + ending)
    choices = quoted(periods, _MOST_PERIODS_NAMED)
    raise refusal("period.unknown", asker=asker, name=name, periods=choices)


def in_period(key: str, message: str) -> str:
    """Say which period's model a message is about, unless the key is that of the only model."""
    if not key:  # `WHOLE` is the empty text
        return message
    return msg("when.period_says", period=key, message=message)
