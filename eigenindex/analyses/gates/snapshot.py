"""What the gates know of a run's data: totals and a small sample for each period."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property

import numpy as np

from eigenindex.analyses.gates.tally import probe_shares
from eigenindex.analyses.grouping import group_sizes
from eigenindex.analyses.totals import ColumnTotals
from eigenindex.messages import Message, msg
from eigenindex.model.batch import Key
from eigenindex.model.fitted import WHOLE
from eigenindex.model.periods import likely_order
from eigenindex.pca_ops.agreement import off_mode, unit_ranks
from eigenindex.pca_ops.arrays import Integers, Mask, Matrix, Vector
from eigenindex.schemas.definition import Definition
from eigenindex.sources.source import Source

# Each column's rank correlation is kept with up to this many of the first columns.
_ANCHORS = 32
_MOST_CORRELATIONS = 200_000


@dataclass(frozen=True)
class Figures:
    """One number for each indicator, NaN where it is not known. Shares come from the sample."""

    count: Vector
    mean: Vector
    sd: Vector
    signature: Vector
    sampled: Vector
    zeros: Vector  # share of the values
    negatives: Vector  # share of the values
    varied: Vector  # share of the values that are not the commonest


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
    figures: Figures
    correlations: Matrix | None = None  # (p, anchors)
    sample: Sampled | None = None
    groups: dict[str, dict[str, int]] = field(default_factory=dict)  # by column, each group's rows

    def same_columns(self, other: "Period") -> Mask:
        """The indicators that have the very same values for the very same entities in both."""
        a, b = self.figures, other.figures
        # A comparison with NaN is false, so what is not known counts as the same.
        differs = np.abs(a.signature - b.signature) > rounding(a.mean, a.sd, a.count)
        unsigned = np.isnan(a.signature + b.signature)
        differs |= unsigned & (np.abs(a.sd - b.sd) > 1e-9 * a.sd)
        return ~(differs | (np.abs(a.count - b.count) > 0))


@dataclass(frozen=True)
class Snapshot:
    """All periods of a run's data, earliest first if they are `ordered`."""

    names: tuple[str, ...]
    measured: Mask  # not categorical
    keys: tuple[Key, ...]
    periods: list[Period]
    ordered: bool

    @cached_property
    def by_label(self) -> dict[str, Period]:
        """The periods that have rows to rank."""
        return {period.label: period for period in self.periods if period.rows}

    def in_order(self) -> "Snapshot":
        """With the periods in their likely order, where the results give them none."""
        periods = {period.label: period for period in self.periods}
        if self.ordered or not (labels := likely_order(list(periods))):
            return self
        return replace(self, periods=[periods[label] for label in labels], ordered=True)

    @property
    def is_panel(self) -> bool:
        """Whether the index has a `period`."""
        return self.periods[0].label != WHOLE


def place_of(label: str) -> Message:
    """A period of the new data as messages name it."""
    return msg("when.period", period=label) if label else msg("when.now")


def rounding(mean: Vector, sd: Vector, count: Vector) -> Vector:
    """How far two signatures of the same values can differ by the order of their sums."""
    size: Vector = np.nan_to_num(np.abs(mean)) + np.nan_to_num(sd, nan=1.0)
    return 1e-12 * size * np.sqrt(count + 1)


def take_snapshot(source: Source, definition: Definition, totals: ColumnTotals) -> Snapshot:
    """Sum up the data from its totals, and count its groups."""
    layout, spread, tally = source.layout, totals.spread, totals.tally
    assert tally is not None
    probed = probe_shares(source)
    measured = np.array([name not in layout.levels for name in layout.indicators])
    draw, period = (
        np.concatenate([getattr(p, f) for p in tally.probes]) for f in ("draw", "period")
    )
    order = np.lexsort((draw, period))
    values = np.concatenate([probe.values for probe in tally.probes], axis=1)[:, order]
    values[~measured] = np.nan
    edges = np.searchsorted(period[order], np.arange(len(probed) + 1))
    cells = len(measured) * np.count_nonzero(probed)
    anchors = min(_ANCHORS, _MOST_CORRELATIONS // cells)
    grouping = [*definition.label_columns(), *layout.levels, *definition.entity[:-1]]
    groups = group_sizes(source, list(dict.fromkeys(grouping)))
    sd, periods = np.where(measured[:, None], spread.sd(), np.nan), []
    for code, label in enumerate(layout.periods or [WHOLE]):
        rows = slice(edges[code], edges[code + 1])
        x, count = values[:, rows], spread.count[:, code]
        sampled = (~np.isnan(x)).sum(axis=1).astype(float)
        shares = np.array([(x == 0).sum(axis=1), (x < 0).sum(axis=1), off_mode(x)])
        figures = Figures(
            count,
            np.where(count > 0, spread.mean[:, code], np.nan),
            sd[:, code],
            tally.signature[:, code],
            sampled,
            *shares / np.where(sampled > 0, sampled, np.nan),
        )
        one = Period(
            label,
            place_of(label),
            int(totals.rankable[code]),
            float(tally.zero_rows[code]),
            figures,
            groups=groups.get(label, {}),
        )
        if probed[code]:
            ranks = unit_ranks(x)
            one = replace(
                one,
                correlations=ranks @ ranks[:anchors].T if anchors else None,
                sample=Sampled(float(probed[code]), draw[order[rows]], x),
            )
        periods.append(one)
    return Snapshot(layout.indicators, measured, layout.keys, periods, layout.ordered).in_order()


def places_of(names: tuple[str, ...], among: tuple[str, ...]) -> Integers:
    """Where each name is in another list. An absent one gets -1, for `picked`."""
    place = {name: j for j, name in enumerate(among)}
    return np.array([place.get(name, -1) for name in names])


def picked(values: Matrix, places: Integers) -> Matrix:
    """Rows of an array in another order, NaN for the place -1."""
    return np.concatenate([values, np.full((1, *values.shape[1:]), np.nan)])[places]


def aligned(old: Snapshot, new: Snapshot) -> Snapshot:
    """An earlier snapshot with the indicators of a later one."""
    places = places_of(new.names, old.names)
    same_entities = old.keys == new.keys

    def turned(period: Period) -> Period:
        arrays = (getattr(period.figures, one.name) for one in fields(Figures))
        sample = period.sample if same_entities else None
        return replace(
            period,
            figures=Figures(*(picked(values, places) for values in arrays)),
            correlations=period.correlations if old.names == new.names else None,
            sample=sample and replace(sample, values=picked(sample.values, places)),
            zero_rows=period.zero_rows if set(old.names) == set(new.names) else np.nan,
        )

    return replace(old, names=new.names, periods=list(map(turned, old.periods)))
