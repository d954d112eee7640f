"""What the first pass gathers for the gates, which compare a load with earlier ones.

Beside each column's spread, the gates need these for each period: a signature that tells whether a
column is a copy of another period's, the column's extremes and its counts of zeros and negative
values, and the values of a sample of entities that is the same in every period.
"""

import zlib
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from eigenindex.model.batch import Batch, Layout
from eigenindex.pca_ops.arrays import Integers, Matrix, Vector
from eigenindex.pca_ops.statistics.ranks import in_groups
from eigenindex.sources.source import Source

# Only the latest this many periods are sampled: three years of months, and a few more. Earlier
# ones are known by their totals alone.
PROBED_PERIODS = 40
# The gates set each entity beside its values in this many earlier periods, and store their samples.
PERIODS_LOOKED_BACK = 4
# The samples of all periods together have about this many cells, which bounds the gates' work.
# A period's sample still has between these numbers of entities.
_PROBED_CELLS = 300_000
_FEWEST_PROBED_ROWS = 64
_MOST_PROBED_ROWS = 3_000


class Probe(NamedTuple):
    """The m sampled rows of one batch.

    Attributes:
        draws: For each row, a number from 0 to 1 that depends on its entity's key alone. A row is
            sampled if that is below its period's share, so every period has the same entities.
        periods: The place of each row's period.
        values: The (p, m) values.
    """

    draws: Vector
    periods: Integers
    values: Matrix


@dataclass(kw_only=True)
class Tally:
    """Totals by period over the rankable rows, and a sample of those rows.

    Attributes:
        signature: The (p, periods) sums of each value times a random number tied to its entity.
            They change with any cell, and with any cell that moves to another row.
        zeros: The (p, periods) counts of the values that are 0.
        negatives: The counts of those below 0.
        low: The lowest values, or NaN where there is none.
        high: The highest values.
        probes: The sample, in pieces.
    """

    signature: Matrix
    zeros: Matrix
    negatives: Matrix
    low: Matrix
    high: Matrix
    probes: list[Probe]

    def add(self, other: "Tally") -> "Tally":
        """Take in the totals of other rows, in place, and give this tally."""
        self.signature += other.signature
        self.zeros += other.zeros
        self.negatives += other.negatives
        self.low = np.fmin(self.low, other.low)
        self.high = np.fmax(self.high, other.high)
        self.probes += other.probes
        return self

    def figures(self) -> Matrix:
        """Give all but the sample as one (5, p, periods) array, in the order of the fields."""
        return np.array([self.signature, self.zeros, self.negatives, self.low, self.high])

    @classmethod
    def of_figures(cls, figures: Matrix, probes: list[Probe]) -> Self:
        """Undo `figures`."""
        signature, zeros, negatives, low, high = figures
        return cls(
            signature=signature, zeros=zeros, negatives=negatives, low=low, high=high, probes=probes
        )


def draws_of(batch: Batch) -> Vector:
    """Give each row a number from 0 to 1 that depends on its entity's key alone."""
    # The top 53 bits of the hash are as many as a float can hold.
    draws: Vector = (batch.entity_hash >> np.uint64(11)) / 2.0**53
    return draws


def probe_shares(source: Source) -> Vector:
    """Choose the share of each period's entities to sample."""
    period_rows = np.array(source.period_rows)
    # A source of one period has its sample kept beside those of its earlier loads.
    periods = min(max(len(period_rows), PERIODS_LOOKED_BACK), PROBED_PERIODS)
    cells_per_entity = len(source.layout.indicators) * periods
    affordable = _PROBED_CELLS // cells_per_entity
    entities = min(max(affordable, _FEWEST_PROBED_ROWS), _MOST_PROBED_ROWS)
    shares: Vector = np.minimum(entities / period_rows, 1.0)
    if source.layout.ordered:
        shares[:-PROBED_PERIODS] = 0
    return shares


def tally_batch(
    batch: Batch,
    observed: Matrix,
    layout: Layout,
    shares: Vector,
    *,
    known_extremes: tuple[Vector, Vector],
    has_gaps: bool,
) -> Tally:
    """Tally the rankable rows of one batch.

    Args:
        batch: The rows. Their periods are counted from the first that `shares` covers.
        observed: Their (p, n) values, without any that were carried forward.
        layout: It tells which indicators are categories.
        shares: The share of each period to sample.
        known_extremes: Each column's lowest and highest value in the batch.
        has_gaps: Whether `observed` may have NaN. If not, a copy of it is spared.
    """
    draws = draws_of(batch)
    if batch.period is None:
        periods = np.zeros(len(batch), np.int64)
        sampled = np.flatnonzero(draws < shares[0])
    else:
        periods = batch.period
        sampled = np.flatnonzero(draws < shares[periods])
    probe = Probe(draws[sampled], periods[sampled], observed[:, sampled])

    summable = observed
    if has_gaps or layout.levels:
        summable = np.nan_to_num(_with_hashed_categories(observed, layout))
    signature = _signature(summable, draws - 0.5, periods, len(shares))
    if batch.period is None:
        ends = _ends_of_one_period(observed, *known_extremes)
    else:
        ends = _ends_by_period(observed, periods, len(shares))
    return Tally.of_figures(np.array([signature, *ends]), [probe])


def _ends_of_one_period(values: Matrix, low: Vector, high: Vector) -> Matrix:
    """Give the (4, p, 1) zeros, negative values, lowest and highest values of each column."""
    zeros = np.zeros(len(values))
    negatives = np.zeros(len(values))
    # Most columns are positive throughout, and need not be read again.
    for column in np.flatnonzero(low <= 0):
        zeros[column] = np.count_nonzero(values[column] == 0)
        if low[column] < 0:
            negatives[column] = np.count_nonzero(values[column] < 0)
    return np.array([zeros, negatives, low, high])[:, :, None]


def _ends_by_period(values: Matrix, periods: Integers, period_count: int) -> Matrix:
    """Give the same figures for each of several periods."""
    figures = np.zeros((4, len(values), period_count))
    zeros, negatives, low, high = figures
    low[:] = np.nan
    high[:] = np.nan
    if not len(periods):
        return figures
    if (periods[1:] < periods[:-1]).any():
        order = in_groups(periods)
        values = values.take(order, axis=1)
        periods = periods[order]
    starts = np.flatnonzero(np.diff(periods, prepend=-1))
    present = periods[starts]
    low[:, present] = np.fmin.reduceat(values, starts, axis=1)
    high[:, present] = np.fmax.reduceat(values, starts, axis=1)
    if (low <= 0).any():
        zeros[:, present] = np.add.reduceat(values == 0, starts, axis=1, dtype=np.int32)
        negatives[:, present] = np.add.reduceat(values < 0, starts, axis=1, dtype=np.int32)
    return figures


def _with_hashed_categories(values: Matrix, layout: Layout) -> Matrix:
    """Put a hash of each category's name in place of its code.

    A code depends on which other categories the table has, so it would differ between runs.
    """
    if not layout.levels:
        return values
    values = values.copy()
    for name, levels in layout.levels.items():
        hashes = [zlib.crc32(level.encode()) / 2**32 for level in levels]
        # A gap takes the last entry, and so stays a gap.
        by_code = np.array([*hashes, np.nan])
        column = values[layout.indicators.index(name)]
        column[:] = by_code[np.nan_to_num(column, nan=-1).astype(int)]
    return values


def _signature(values: Matrix, marks: Vector, periods: Integers, period_count: int) -> Matrix:
    """Sum each column's values times their rows' marks, within each period."""
    if (periods[1:] < periods[:-1]).any():
        order = in_groups(periods)
        values = values.take(order, axis=1)
        marks = marks[order]
        periods = periods[order]
    sums = np.zeros((len(values), period_count))
    starts = periods.searchsorted(range(period_count + 1))
    for place, (start, stop) in enumerate(pairwise(starts)):
        if start < stop:
            sums[:, place] = values[:, start:stop].dot(marks[start:stop])
    return sums
