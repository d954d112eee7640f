"""What the gates know of a run's data: totals and a small sample for each period."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eigenindex.gates.group_sizes import group_sizes
from eigenindex.messages import Message, msg
from eigenindex.model.batch import Key
from eigenindex.model.index import WHOLE
from eigenindex.model.periods import ordered_together
from eigenindex.pca_ops.arrays import Mask, Matrix, Vector
from eigenindex.pca_ops.statistics.agreement import off_mode, unit_ranks
from eigenindex.results.novelties import rounding
from eigenindex.schemas.definition import Definition
from eigenindex.sources.source import Source
from eigenindex.validation.tally import probe_shares
from eigenindex.validation.totals import ColumnTotals

# Each column's rank correlation is kept with up to this many of the first columns.
_ANCHORS = 32
_MOST_CORRELATIONS = 200_000


@dataclass(frozen=True)
class Sampled:
    """The values of the entities whose draw is under `share`, in order of their draws."""

    share: float
    draw: Vector
    values: Matrix


@dataclass(frozen=True)
class Period:
    """The rankable rows of one period, or of a whole table that has no periods."""

    label: str
    place: str  # as a message names it: "period 2020" or "run 3"
    rows: int
    zero_rows: float  # NaN where it is not known
    correlations: Matrix | None  # (p, anchors)
    sample: Sampled | None
    groups: dict[str, dict[str, int]]  # by column, each group's rows
    # One number for each indicator, NaN where it is not known.
    count: Vector
    mean: Vector
    sd: Vector
    signature: Vector
    sampled: Vector
    zeros: Vector  # share of the sampled values
    negatives: Vector  # share of the sampled values
    varied: Vector  # share of the sampled values that are not the commonest

    def same_columns(self, other: "Period") -> Mask:
        """The indicators that have the very same values for the very same entities in both."""
        # A comparison with NaN is false, so what is not known counts as the same.
        moved = self.signature - other.signature
        differs = np.abs(moved) > rounding(self.mean, self.sd, self.count)
        differs |= np.isnan(moved) & (np.abs(self.sd - other.sd) > 1e-9 * self.sd)
        return ~(differs | (np.abs(self.count - other.count) > 0))


@dataclass(frozen=True)
class Snapshot:
    """All periods of a run's data, earliest first if they are `ordered`."""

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
        """The latest of those."""
        return next(reversed(self.by_label.values()))

    def in_order(self) -> "Snapshot":
        """With the periods in order, if they have one that was not known when they were stored."""
        periods = {period.label: period for period in self.periods}
        if self.ordered or not (labels := ordered_together(periods, self.keys[-1].type)):
            return self
        return replace(self, periods=[periods[label] for label in labels], ordered=True)

    def after(self, earlier: "Snapshot") -> "Snapshot":
        """With the periods that only an earlier run's data had, as a ledger keeps them."""
        periods = {one.label: replace(one, place=place_of(one.label)) for one in earlier.periods}
        periods |= {one.label: one for one in self.periods}
        order = ordered_together(periods, self.keys[-1].type)
        return replace(
            self, periods=[periods[label] for label in order or periods], ordered=bool(order)
        )

    @property
    def is_panel(self) -> bool:
        """Whether the index has a `period`."""
        return self.periods[0].label != WHOLE


def place_of(label: str) -> Message:
    """A period of the new data as messages name it."""
    return msg("when.period", period=label) if label else msg("when.now")


def take_snapshot(source: Source, definition: Definition, totals: ColumnTotals) -> Snapshot:
    """Sum up the data from its totals, and count its groups."""
    layout, spread, tally = source.layout, totals.spread, totals.tally
    assert tally is not None
    probed = probe_shares(source)
    draw, period, values = (np.concatenate(one, axis=-1) for one in zip(*tally.probes, strict=True))
    order = np.lexsort((draw, period))
    mean, sd = np.where(spread.count > 0, spread.mean, np.nan), spread.sd()
    categorical = [name in layout.levels for name in layout.indicators]
    values[categorical] = sd[categorical] = np.nan
    anchors = min(_ANCHORS, _MOST_CORRELATIONS // (len(values) * np.count_nonzero(probed)))
    grouping = [*definition.label_columns(), *layout.levels, *definition.entity[:-1]]
    groups, periods = group_sizes(source, list(dict.fromkeys(grouping))), []
    each = np.split(order, np.searchsorted(period[order], np.arange(1, len(probed))))
    for code, (label, rows) in enumerate(zip(layout.periods or [WHOLE], each, strict=True)):
        x = values[:, rows]
        sampled, ranks = (~np.isnan(x)).sum(axis=1).astype(float), unit_ranks(x)
        counts = np.array([(x == 0).sum(axis=1), (x < 0).sum(axis=1), off_mode(x)])
        figures = [figure[:, code] for figure in (spread.count, mean, sd, tally.signature)]
        figures += [sampled, *counts / np.where(sampled > 0, sampled, np.nan)]
        one = Period(
            label,
            place_of(label),
            int(totals.rankable[code]),
            float(tally.zero_rows[code]),
            ranks @ ranks[:anchors].T if probed[code] and anchors else None,
            Sampled(float(probed[code]), draw[rows], x) if probed[code] else None,
            groups.get(label, {}),
            *figures,
        )
        periods.append(one)
    return Snapshot(layout.indicators, layout.keys, periods, layout.ordered)
