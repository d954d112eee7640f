"""What the first pass gathers for the gates, which compare a load with earlier ones.

Beside each column's spread, the gates need three things for each period: a signature that tells
whether a column is a copy of another period's, a count of the rows that are all zero, and the
values of a sample of entities that is the same in every period.
"""

import zlib
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from eigenindex.model.batch import Batch, Layout
from eigenindex.pca_ops.arrays import Integers, Matrix, Vector
from eigenindex.pca_ops.statistics.ranks import in_groups
from eigenindex.sources.source import Source

# Only the latest this many periods are sampled, which is ten years of months. Earlier ones are
# known by their totals alone.
PROBED_PERIODS = 120
# A period's sample has at most the first number of entities. In a wide table or a long panel it
# has fewer, to keep all samples together within the number of cells, but never under the second.
_MOST_PROBED_ROWS = 500
_FEWEST_PROBED_ROWS = 32
_PROBED_CELLS = 2_000_000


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


@dataclass
class Tally:
    """Totals by period over the rankable rows, and a sample of those rows.

    Attributes:
        signature: The (p, periods) sums of each value times a random number tied to its entity.
            They change with any cell, and with any cell that moves to another row.
        zero_rows: For each period, the rows in which every measured indicator is 0 or missing.
        probes: The sample, in pieces.
    """

    signature: Matrix
    zero_rows: Integers
    probes: list[Probe]

    def add(self, other: "Tally") -> "Tally":
        """Take in the totals of other rows, in place, and give this tally."""
        self.signature += other.signature
        self.zero_rows += other.zero_rows
        self.probes += other.probes
        return self


def probe_shares(source: Source) -> Vector:
    """Choose the share of each period's entities to sample."""
    period_rows = np.array(source.period_rows)
    cells_per_entity = len(source.layout.indicators) * min(len(period_rows), PROBED_PERIODS)
    affordable = _PROBED_CELLS // cells_per_entity
    entities = min(max(affordable, _FEWEST_PROBED_ROWS), _MOST_PROBED_ROWS)
    shares: Vector = np.minimum(entities / period_rows, 1.0)
    if source.layout.ordered:
        shares[:-PROBED_PERIODS] = 0
    return shares


def tally_batch(
    batch: Batch, observed: Matrix, layout: Layout, shares: Vector, *, has_gaps: bool
) -> Tally:
    """Tally the rankable rows of one batch.

    Args:
        batch: The rows. Their periods are counted from the first that `shares` covers.
        observed: Their (p, n) values, without any that were carried forward.
        layout: It tells which indicators are categories.
        shares: The share of each period to sample.
        has_gaps: Whether `observed` may have NaN. If not, a copy of it is spared.
    """
    # The top 53 bits of the hash are as many as a float can hold.
    draws = (batch.entity_hash >> np.uint64(11)) / 2.0**53
    if batch.period is None:
        periods = np.zeros(len(batch), np.int64)
        sampled = np.flatnonzero(draws < shares[0])
    else:
        periods = batch.period
        sampled = np.flatnonzero(draws < shares[periods])
    probe = Probe(draws[sampled], periods[sampled], observed[:, sampled])

    zero_rows = np.bincount(periods[_all_zero_rows(observed, layout)], minlength=len(shares))
    summable = observed
    if has_gaps or layout.levels:
        summable = np.nan_to_num(_with_hashed_categories(observed, layout))
    signature = _signature(summable, draws - 0.5, periods, len(shares))
    return Tally(signature, zero_rows, [probe])


def _all_zero_rows(values: Matrix, layout: Layout) -> Integers:
    """Find the rows whose first two measured indicators are 0, and the others 0 or missing."""
    measured = [
        column for column, name in enumerate(layout.indicators) if name not in layout.levels
    ]
    if len(measured) < 2:
        return np.empty(0, np.int64)
    # Two columns rule out nearly every row, so the others are read for only a few.
    candidates = np.flatnonzero((values[measured[0]] == 0) & (values[measured[1]] == 0))
    has_other_value = (np.abs(values[:, candidates][measured]) > 0).any(axis=0)
    return candidates[~has_other_value]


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
