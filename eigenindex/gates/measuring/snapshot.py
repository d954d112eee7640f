"""What the gates know of a run's data: totals, and a small sample of rows, for each period.

The first pass over the source gathers both, so the gates cost little at any size. A snapshot is
taken before anything is fitted, and `memory` stores it for the next run to compare with.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from eigenindex.gates.measuring.group_sizes import GroupSizes, group_sizes
from eigenindex.messages import Message, msg
from eigenindex.model.batch import Key
from eigenindex.model.index import WHOLE
from eigenindex.model.periods import ordered_together
from eigenindex.pca_ops.arrays import Mask, Matrix, Vector
from eigenindex.pca_ops.statistics.agreement import column_quantiles, unit_ranks
from eigenindex.results.novelties import rounding
from eigenindex.schemas.definition import Definition
from eigenindex.sources.source import Source
from eigenindex.validation.tally import Probe, probe_shares
from eigenindex.validation.totals import ColumnTotals

# All pairs of columns would be too many to store for a wide table. So each column's correlations
# are kept only with the first few, the anchors: at most this many, and this many figures in all.
_MOST_ANCHORS = 32
_MOST_CORRELATIONS = 200_000
# Two standard deviations that differ by a smaller share than this differ only by rounding.
_ROUNDING = 1e-9
# This share of a column's values count as small.
_SMALL_VALUES = 0.1
# Values change by factors down to so many times less than those.
_LOGARITHMIC_RANGE = 4


@dataclass(frozen=True)
class Sampled:
    """The sampled entities of one period, in the order of their draws.

    Attributes:
        share: An entity is in the sample if its draw is under this.
        draw: For each entity, a number from 0 to 1 that depends on its key alone.
        values: Their (p, n) values, with NaN for a gap and for any categorical indicator.
    """

    share: float
    draw: Vector
    values: Matrix

    @cached_property
    def units(self) -> Vector:
        """For each column, the size under which its values change by amounts and not by factors."""
        sizes = np.where(self.values == 0, np.nan, np.abs(self.values))
        small, large = column_quantiles(sizes, _SMALL_VALUES, 1 - _SMALL_VALUES)
        # In a column of both signs, such as a growth rate, nearly all change by amounts.
        units: Vector = np.where((self.values < 0).any(axis=1), large, small / _LOGARITHMIC_RANGE)
        return units


@dataclass(frozen=True, kw_only=True)
class Period:
    """The rankable rows of one period, or of a whole table that has no periods.

    The vectors have one number for each indicator, which is NaN where it is not known. The figures
    from `zeros` on are not stored, so they are known only of the periods that the source has.

    Attributes:
        label: The period as text, or `WHOLE`, which is empty.
        place: What a message calls it, such as "period 2020" or "run 3".
        rows: The number of rankable rows.
        correlations: The sample's (p, anchors) rank correlations with the first indicators.
        sample: None for a period that is too old to be sampled, or whose sample was not stored.
        groups: The number of rows in each group, by grouping column.
        count: How many rows have a value.
        mean: The mean of those values.
        sd: Their standard deviation.
        signature: A sum that changes with any value, and with any that moves to another entity.
        zeros: How many values are 0.
        negatives: How many are below 0.
        low: The lowest value.
        high: The highest value.
    """

    label: str
    place: str
    rows: int
    correlations: Matrix | None
    sample: Sampled | None
    groups: GroupSizes
    count: Vector
    mean: Vector
    sd: Vector
    signature: Vector
    zeros: Vector
    negatives: Vector
    low: Vector
    high: Vector

    @classmethod
    def known_by(cls, *, label: str, place: str, rows: int, width: int, **known: Any) -> "Period":
        """Make a period of `width` indicators, of which only the given fields are known."""
        unknown: dict[str, Any] = {"correlations": None, "sample": None, "groups": {}}
        for figure in ("count", "mean", "sd", "signature", "zeros", "negatives", "low", "high"):
            unknown[figure] = np.full(width, np.nan)
        return cls(label=label, place=place, rows=rows, **(unknown | known))

    def same_columns(self, other: "Period") -> Mask:
        """Whether each indicator has the very same values for the very same entities in both.

        What is not known counts as the same, since a comparison with NaN is false.
        """
        signature_change = np.abs(self.signature - other.signature)
        differs = signature_change > rounding(self.mean, self.sd, self.count)
        sd_differs = np.abs(self.sd - other.sd) > _ROUNDING * self.sd
        differs |= np.isnan(signature_change) & sd_differs
        differs |= np.abs(self.count - other.count) > 0
        return ~differs


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """All the periods of a run's data.

    Attributes:
        names: The indicators, in the order of every period's figures.
        keys: The key columns. The last is the period, if there is one.
        periods: The periods, also those without a row to rank.
        ordered: Whether the periods have an order in time. The earliest then comes first.
    """

    names: tuple[str, ...]
    keys: tuple[Key, ...]
    periods: list[Period]
    ordered: bool

    @cached_property
    def by_label(self) -> dict[str, Period]:
        """The periods that have rows to rank."""
        return {period.label: period for period in self.periods if period.rows}

    @property
    def last(self) -> Period:
        """The latest period that has rows to rank."""
        return next(reversed(self.by_label.values()))

    @property
    def is_panel(self) -> bool:
        """Whether the index has a `period`."""
        return self.periods[0].label != WHOLE

    def in_order(self) -> "Snapshot":
        """Put the periods in order, if they have one that was not known when they were stored."""
        if self.ordered:
            return self
        return self._with_periods({period.label: period for period in self.periods})

    def after(self, earlier: "Snapshot") -> "Snapshot":
        """Add the periods that only an earlier run's data had, as a ledger keeps them."""
        kept = {
            period.label: replace(period, place=place_of(period.label))
            for period in earlier.periods
        }
        return self._with_periods(kept | {period.label: period for period in self.periods})

    def _with_periods(self, periods: dict[str, Period]) -> "Snapshot":
        """Give a snapshot of these periods, in order if their labels have one."""
        order = ordered_together(periods, self.keys[-1].type)
        if not order:
            return replace(self, periods=list(periods.values()), ordered=False)
        return replace(self, periods=[periods[label] for label in order], ordered=True)


def place_of(label: str) -> Message:
    """Give what a message calls a period of the new data, or the data if it has no periods."""
    if not label:
        return msg("when.now")
    return msg("when.period", period=label)


def take_snapshot(source: Source, definition: Definition, totals: ColumnTotals) -> Snapshot:
    """Sum up a source from the totals of the first pass. Counting its groups takes some queries."""
    layout = source.layout
    tally = totals.tally
    assert tally is not None
    # The codes of categories are arbitrary, so their spread and their ranks would mean nothing.
    is_categorical = [name in layout.levels for name in layout.indicators]
    means = np.where(totals.spread.count > 0, totals.spread.mean, np.nan)
    sds = totals.spread.sd()
    sds[is_categorical] = np.nan
    unknown_if_categorical = np.where(is_categorical, np.nan, 0.0)
    shares = probe_shares(source)
    samples = _samples_by_period(tally.probes, shares, is_categorical)
    figures_per_anchor = len(layout.indicators) * int(np.count_nonzero(shares))
    anchors = min(_MOST_ANCHORS, _MOST_CORRELATIONS // figures_per_anchor)
    grouping_columns = [*definition.label_columns(), *layout.levels, *definition.entity[:-1]]
    groups = group_sizes(source, list(dict.fromkeys(grouping_columns)))

    periods = []
    for position, label in enumerate(layout.periods or [WHOLE]):
        sample = samples[position]
        period = Period(
            label=label,
            place=place_of(label),
            rows=int(totals.rankable[position]),
            correlations=_anchor_correlations(sample, anchors),
            sample=sample if sample.share else None,
            groups=groups.get(label, {}),
            count=totals.spread.count[:, position],
            mean=means[:, position],
            sd=sds[:, position],
            signature=tally.signature[:, position],
            zeros=tally.zeros[:, position] + unknown_if_categorical,
            negatives=tally.negatives[:, position] + unknown_if_categorical,
            low=tally.low[:, position] + unknown_if_categorical,
            high=tally.high[:, position] + unknown_if_categorical,
        )
        periods.append(period)
    return Snapshot(
        names=layout.indicators, keys=layout.keys, periods=periods, ordered=layout.ordered
    )


def _samples_by_period(
    probes: list[Probe], shares: Vector, is_categorical: list[bool]
) -> list[Sampled]:
    """Sort the batches' sampled rows into periods. One with a share of 0 gets an empty sample."""
    draws = np.concatenate([probe.draws for probe in probes])
    periods = np.concatenate([probe.periods for probe in probes])
    values = np.concatenate([probe.values for probe in probes], axis=1)
    values[is_categorical] = np.nan
    order = np.lexsort((draws, periods))
    period_starts = np.searchsorted(periods[order], np.arange(1, len(shares)))
    return [
        Sampled(float(share), draws[rows], values[:, rows])
        for share, rows in zip(shares, np.split(order, period_starts), strict=True)
    ]


def _anchor_correlations(sample: Sampled, anchors: int) -> Matrix | None:
    if not (sample.share and anchors):
        return None
    ranks = unit_ranks(sample.values)
    return ranks @ ranks[:anchors].T
