"""The totals of the first pass, which need no model: extremes, gaps, spreads and moments."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from eigenindex.analyses.gates.tally import Tally, tally
from eigenindex.model.batch import Batch
from eigenindex.model.preparation import Preparation
from eigenindex.model.selection import Selection
from eigenindex.pca_ops.arrays import Integers, Matrix, Vector
from eigenindex.pca_ops.codes import Tails
from eigenindex.pca_ops.moments import Moments, merged
from eigenindex.pca_ops.spread import Spread


@dataclass
class ColumnTotals:
    """Totals over some rows. Columns are the indicators, then the side columns."""

    low: Vector  # ignoring gaps; NaN for a column without any value
    high: Vector
    gaps: Integers  # per column
    tails: Tails
    rows: Integers  # per period
    rankable: Integers
    spread: Spread  # of the source values of the rankable rows, per period
    tally: Tally | None
    moments: dict[str, Moments] = field(default_factory=dict)
    key_hashes: list[NDArray[np.uint64]] = field(default_factory=list)

    def add(self, other: "ColumnTotals") -> "ColumnTotals":
        """Take in the totals of other rows."""
        self.low, self.high = np.fmin(self.low, other.low), np.fmax(self.high, other.high)
        self.gaps, self.rankable = self.gaps + other.gaps, self.rankable + other.rankable
        self.rows = self.rows + other.rows
        self.tails, self.spread = self.tails.merge(other.tails), self.spread.merge(other.spread)
        self.tally = self.tally and other.tally and self.tally.add(other.tally)
        for key, moments in other.moments.items():
            self.moments[key] = merged(self.moments.get(key), moments)
        self.key_hashes += other.key_hashes
        return self


@dataclass(frozen=True)
class Totaller:
    """The `update` that totals a batch, and overwrites it."""

    preparation: Preparation
    selection: Selection
    with_moments: bool  # when nothing has to be learned first, which saves a pass
    with_key_hashes: bool
    shares: Vector | None  # of each period to sample for the gates, if there are any

    def __call__(self, batch: Batch) -> list[tuple[str, ColumnTotals]]:
        """The totals of one batch, under the only key."""
        periods = max(len(self.selection.layout.periods), 1)
        low, high, gaps = _extremes(batch.raw)
        complete, extremes = not gaps.any(), (low, high)
        if batch.side:
            more = _extremes(np.array(list(batch.side.values())))
            low, high, gaps = (
                np.append(a, b) for a, b in zip((low, high, gaps), more, strict=True)
            )
        tails = Tails.of([*batch.raw, *batch.side.values()], low, high)
        read = _per_period(batch, periods)
        hashes = [batch.key_hash] if self.with_key_hashes else []
        if not complete or batch.carried is not None:
            usable = self.preparation.rankable(np.isnan(batch.raw), batch.carried)
            batch = batch.take(np.flatnonzero(usable))
        counts = _per_period(batch, periods)
        # In the plainest case the moments are of these very values, and give their spread.
        plain = self.preparation.keeps_values and batch.period is None and not self.selection.weight
        plain = plain and self.with_moments and len(batch) > 0
        own = batch.observed
        spread = None if plain else Spread.of(own, batch.period, periods)
        tallied = None
        if self.shares is not None:
            whole = complete and batch.carried is None
            tallied = tally(batch, own, whole, self.selection.layout, self.shares)
        moments = {}
        if self.with_moments:
            for key, rows in self.selection.split(batch):
                known = extremes if plain and complete else None
                x = self.preparation.apply(rows.raw)
                moments[key] = Moments.of(x, self.selection.weights(rows), known)
        if spread is None:
            (only,) = moments.values()
            count = np.full((len(only.mean), 1), float(only.rows))
            spread = Spread(count, only.mean[:, None], only.squares()[:, None])
        totals = ColumnTotals(
            low, high, gaps, tails, read, counts, spread, tallied, moments, hashes
        )
        return [("", totals)]


def _per_period(batch: Batch, periods: int) -> Integers:
    if batch.period is None:
        return np.array([len(batch)])
    return np.bincount(batch.period, minlength=periods)


def _extremes(x: Matrix) -> tuple[Vector, Vector, Integers]:
    """Each column's minimum, maximum and number of gaps."""
    low, high = x.min(axis=1), np.fmax.reduce(x, axis=1)
    gaps = np.zeros(len(x), np.int64)
    for j in np.flatnonzero(np.isnan(low)):
        low[j], gaps[j] = np.fmin.reduce(x[j]), np.count_nonzero(np.isnan(x[j]))
    return low, high, gaps
