"""What the first pass gathers for the gates, beside each column's spread."""

import zlib
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from eigenindex.model.batch import Batch, Layout
from eigenindex.pca_ops.arrays import Integers, Matrix, Vector
from eigenindex.pca_ops.statistics.ranks import in_groups
from eigenindex.sources.source import Source

# Periods before the latest this many are known by their totals alone.
PROBED_PERIODS = 120
_PROBED_ROWS = 500
_FEWEST_PROBED = 32
_PROBED_CELLS = 2_000_000


@dataclass
class Tally:
    """Totals by period over the rankable rows, and a sample of them."""

    # (p, periods) sums of each value times a random number tied to its entity. They change with
    # any cell, and with any cell that moves to another row.
    signature: Matrix
    zero_rows: Integers
    # The draws, periods and values of the rows whose draw is under some share. A draw is a number
    # from 0 to 1 that depends on the entity's key alone, so every period has the same entities.
    probes: list[tuple[Vector, Integers, Matrix]]

    def add(self, other: "Tally") -> "Tally":
        """Take in the totals of other rows."""
        self.signature += other.signature
        self.zero_rows += other.zero_rows
        self.probes += other.probes
        return self


def probe_shares(source: Source) -> Vector:
    """The share of each period's entities to sample."""
    rows = np.array(source.period_rows)
    cells = len(source.layout.indicators) * min(len(rows), PROBED_PERIODS)
    wanted = min(max(_PROBED_CELLS // cells, _FEWEST_PROBED), _PROBED_ROWS)
    shares: Vector = np.minimum(wanted / rows, 1.0)
    if source.layout.ordered:
        shares[:-PROBED_PERIODS] = 0
    return shares


def tally(batch: Batch, own: Matrix, complete: bool, layout: Layout, shares: Vector) -> Tally:
    """Tally a batch whose values, without any that were carried forward, are `own`."""
    draw = (batch.entity_hash >> np.uint64(11)) / 2.0**53
    period = np.zeros(len(batch), np.int64) if batch.period is None else batch.period
    measured = [j for j, name in enumerate(layout.indicators) if name not in layout.levels]
    chosen = np.flatnonzero(draw < (shares[0] if batch.period is None else shares[period]))
    probe = draw[chosen], period[chosen], own[:, chosen]
    zero_rows = np.bincount(period[_all_zero(own, measured)], minlength=len(shares))
    x = own if complete and not layout.levels else np.nan_to_num(_by_category(own, layout))
    return Tally(_signature(x, draw - 0.5, period, len(shares)), zero_rows, [probe])


def _all_zero(x: Matrix, columns: list[int]) -> Integers:
    if len(columns) < 2:
        return np.empty(0, np.int64)
    rows = np.flatnonzero((x[columns[0]] == 0) & (x[columns[1]] == 0))
    return rows[~(np.abs(x[:, rows][columns]) > 0).any(axis=0)]


def _by_category(x: Matrix, layout: Layout) -> Matrix:
    """A category's code depends on which others there are, and a hash of its name does not."""
    x = x.copy() if layout.levels else x
    for name, levels in layout.levels.items():
        hashes = np.array([*(zlib.crc32(level.encode()) / 2**32 for level in levels), np.nan])
        column = x[layout.indicators.index(name)]
        column[:] = hashes[np.nan_to_num(column, nan=-1).astype(int)]
    return x


def _signature(x: Matrix, marks: Vector, period: Integers, periods: int) -> Matrix:
    sums = np.zeros((len(x), periods))
    if (period[1:] < period[:-1]).any():
        order = in_groups(period)
        x, marks, period = x.take(order, axis=1), marks[order], period[order]
    for place, (start, stop) in enumerate(pairwise(period.searchsorted(range(periods + 1)))):
        if start < stop:
            sums[:, place] = x[:, start:stop].dot(marks[start:stop])
    return sums
