"""How far the data moved from one period, or run, to the next, and how far it usually does."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eigenindex.gates.snapshot import Period
from eigenindex.pca_ops.arrays import Integers, Matrix, Vector
from eigenindex.pca_ops.statistics.agreement import off_mode, rank_agreement

# Fewer values than this give a spread that is mostly chance,
FEWEST = 3
# and fewer than this a correlation, or a share.
FEW = 8
MOST_REMEMBERED = 25


@dataclass(frozen=True)
class Move:
    """A step as later runs remember it. Any figure may be NaN."""

    label: str  # of the period that it led to
    overlap: float  # the share of the entities that were there before
    row_ratio: float
    zero_rows: float  # share
    groups_lost: float
    shift: Vector  # of each mean, in earlier standard deviations
    stretch: Vector  # the log of the ratio of standard deviations
    persistence: Vector  # the rank correlation of the same entities' values
    unchanged: Vector  # the share of the same entities' values
    coverage: Vector  # the share of rows with a value, at the lower end of the step
    zeros: Vector  # their share, at the higher end of the step


@dataclass(frozen=True)
class Step:
    """Two periods, or one period in two runs, side by side."""

    before: Period
    after: Period
    known: Move | None = None  # from a run that still had the rows of both

    @property
    def places(self) -> dict[str, str]:
        """Both ends, as the facts of a message."""
        return {"before": self.before.place, "after": self.after.place}

    @cached_property
    def _matched(self) -> tuple[Matrix, Matrix, float]:
        old, new = self.before.sample, self.after.sample
        if not (old and new):
            nothing = np.empty((len(self.after.count), 0))
            return nothing, nothing, np.nan
        _, first, second = np.intersect1d(old.draw, new.draw, return_indices=True)
        # Of the smaller side, so that growth is not taken for turnover.
        smaller = min((one.draw < min(old.share, new.share)).sum() for one in (old, new))
        overlap = len(first) / smaller if smaller >= FEWEST else np.nan
        return old.values[:, first], new.values[:, second], overlap

    @property
    def pairs(self) -> tuple[Matrix, Matrix]:
        """The earlier and the later values of the sampled entities that are in both."""
        return self._matched[:2]

    @cached_property
    def paired(self) -> Vector:
        """How many entities have both values of each indicator."""
        counts: Vector = (~np.isnan(self.pairs[0] + self.pairs[1])).sum(axis=1).astype(float)
        return counts

    @cached_property
    def telling(self) -> Vector:
        """How many of those count as evidence: in a rare 0/1 column, few do."""
        varied = np.minimum(*map(off_mode, self.pairs))
        counts: Vector = np.minimum(self.paired, 2 * varied)
        return counts

    @cached_property
    def lost_groups(self) -> list[tuple[str, str, int]]:
        """The column, name and earlier rows of each group too large to have gone by chance."""
        # The chance that an entity left, other than with its whole group, kept within reason.
        churn, lost = np.clip(np.nan_to_num(1 - self._matched[2], nan=1.0), 0.05, np.exp(-1)), []
        for column in self.before.groups.keys() & self.after.groups.keys():
            old, new = self.before.groups[column], self.after.groups[column]
            fewest = np.log(0.001 / max(len(old), 1)) / np.log(churn)
            lost += [(column, name, old[name]) for name in old.keys() - new if old[name] >= fewest]
        return sorted(lost)

    @cached_property
    def unchanged(self) -> Vector:
        """The share of the same entities' values that are equal. Totals alone tell all or none."""
        old, new = self.before, self.after
        known = (np.fmin(old.count, new.count) >= FEWEST) & (old.sd > 0) & ~np.isnan(old.signature)
        shares = np.where(known, 0.0, np.nan)
        if old.sample and new.sample:
            equal = (self.pairs[0] == self.pairs[1]).sum(axis=1)
            shares = np.where(self.telling >= FEWEST, equal / np.maximum(self.paired, 1), np.nan)
        return np.where(known & old.same_columns(new), 1.0, shares)

    @cached_property
    def move(self) -> Move:
        """The step in figures."""
        if self.known:
            return self.known
        old, new = self.before, self.after
        enough = (old.count >= FEWEST) & (new.count >= FEWEST)
        return Move(
            new.label,
            self._matched[2],
            new.rows / old.rows,
            new.zero_rows / new.rows,
            len(self.lost_groups),
            np.where(enough & (old.sd > 0), (new.mean - old.mean) / old.sd, np.nan),
            np.where(enough, np.log(new.sd / old.sd), np.nan),
            np.where(self.telling >= FEW, rank_agreement(*self.pairs), np.nan),
            self.unchanged,
            np.fmin(old.count / old.rows, new.count / new.rows),
            np.fmax(old.zeros, new.zeros),
        )


@dataclass(frozen=True)
class UsualChanges:
    """What an index's own earlier steps show to be usual."""

    moves: Sequence[Move]
    width: int

    def each(self, figure: str) -> Matrix:
        """A figure of every move, as (moves, p). That of a whole step is the same for all p."""
        values = np.array([getattr(move, figure) for move in self.moves], float)
        return values if values.ndim > 1 else values[:, None].repeat(self.width, 1)

    def known(self, figure: str) -> Integers:
        """How many moves have a figure."""
        counts: Integers = (~np.isnan(self.each(figure))).sum(axis=0)
        return counts

    def highest(self, figure: str, place: int = 1, sign: float | Vector = 1.0) -> Vector:
        """The highest value of a figure times `sign`, or the second highest; NaN if none is."""
        values = np.vstack([-sign * self.each(figure), np.full((place, self.width), np.nan)])
        found: Vector = -np.sort(values, axis=0)[place - 1]
        return found

    def lowest(self, figure: str, place: int = 1) -> Vector:
        """The lowest value of a figure, or the second lowest; NaN if there is none."""
        return -self.highest(figure, place, -1.0)

    def typical(self, figure: str) -> Vector:
        """The median of a figure, the lower of two; NaN if no move has it."""
        values = np.vstack([np.sort(self.each(figure), axis=0), np.full(self.width, np.nan)])
        found: Vector = values[(self.known(figure) - 1) // 2, np.arange(self.width)]
        return found

    @property
    def persistence(self) -> Vector:
        """The least that entities usually keep their places in each column."""
        return np.fmin(self.lowest("persistence", 3), self.typical("persistence"))

    @property
    def stillest(self) -> float:
        """The largest share of values that a step left unchanged in every column."""
        return float(np.fmax.reduce(np.fmin.reduce(self.each("unchanged"), axis=1), initial=np.nan))
