"""Which rows each model is fitted on."""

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


@dataclass(frozen=True)
class Selection:
    """The rankable rows of the fitted periods that have a weight above zero."""

    layout: Layout
    per_period: bool
    base: tuple[int, ...] | None
    weight: str | None
    # A later period can still fill a row of the base, and must not move the model by that.
    observed_only: bool = False

    @classmethod
    def of(cls, settings: Settings, layout: Layout, fitting: bool = True) -> Self:
        """The selection that some settings make in a source."""
        base = None
        if fitting and isinstance(settings.fit, Base):
            base = tuple(find_period(p, layout.periods, "`fit.base`") for p in settings.fit.base)
        weight = settings.fit_weight if settings.fit_weight in layout.side else None
        return cls(
            layout,
            settings.fit == "per_period",
            base,
            weight,
            bool(base) and settings.missing == "interpolate",
        )

    def spans(self, keys: Collection[str]) -> set[int]:
        """The spans that hold the fitted rows of some models."""
        layout = self.layout
        if self.per_period or not keys:
            return layout.spans_of(keys)
        if self.base:
            return layout.spans_of(layout.periods[place] for place in self.base)
        return set(range(len(layout.spans)))

    def fit_weights(self, batch: Batch) -> Vector:
        """What each row counts for in a fit: 0 outside the fitted periods."""
        weights = batch.side[self.weight].copy() if self.weight else np.ones(len(batch))
        if self.base is not None and batch.period is not None:
            weights *= np.isin(batch.period, self.base)
        if self.observed_only and batch.carried is not None:
            weights *= ~batch.carried.any(axis=0)
        return weights

    def split(self, batch: Batch) -> Iterator[tuple[str, Batch]]:
        """The rows of a batch that count towards a fit, by model, whether or not rankable."""
        if self.weight or self.base is not None:
            batch = batch.take(np.flatnonzero(self.fit_weights(batch) > 0))
        if len(batch):
            yield from by_model(batch, self.layout, self.per_period)

    def fitted(
        self, batch: Batch, preparations: Mapping[str, Preparation]
    ) -> Iterator[tuple[str, Batch]]:
        """The fitted rows of a batch, for each of some models."""
        for key, rows in self.split(batch):
            own = preparations.get(key)
            if own and len(rows := rankable_rows(rows, own, self.layout)):
                yield key, rows

    def weights(self, rows: Batch) -> Vector | None:
        """The weights of some fitted rows."""
        return rows.side[self.weight] if self.weight else None


def find_period(name: str, periods: tuple[str, ...], asker: str) -> int:
    """The place of a period as a user writes it: 2005 also names the DOUBLE 2005.0."""
    for spelling in (name, f"{name}.0", f"{name} 00:00:00", f"{name} 00:00:00+00"):
        if spelling in periods:
            return periods.index(spelling)
    raise refusal("period.unknown", asker=asker, name=name, periods=quoted(periods, 20))


def in_period(key: str, message: str) -> str:
    """A message about the model of one period, or about the only model."""
    return msg("when.period_says", period=key, message=message) if key else message
