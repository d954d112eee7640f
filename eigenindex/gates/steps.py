"""How far the data moved from one period, or run, to the next, and how far it usually does.

A `Step` sets two periods side by side, with their samples of rows. Its `Move` is the step in
figures, which is all that later runs remember of it. `UsualChanges` sums up many moves, and is what
the gates judge a new step against. Arrays have one entry for each indicator unless they say
otherwise.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from eigenindex.gates.snapshot import Period
from eigenindex.gates.thresholds import FEWEST_FOR_SHARE, FEWEST_FOR_SPREAD, UNLIKELY
from eigenindex.pca_ops.arrays import Integers, Matrix, Vector
from eigenindex.pca_ops.statistics.agreement import fisher, off_mode, rank_agreement

# The chance that an entity leaves on its own is kept within these. Without the lower bound, a group
# of one could not leave a stable panel. Without the upper, no group could be missed in a survey.
_LOWEST_CHURN = 0.05
_HIGHEST_CHURN = np.exp(-1)
# One odd period spoils two steps, the one into it and the one out. Only a third makes it usual.
THIRD_TIME = 3
# What has happened twice, such as a season or a weekend, is usual.
SECOND_TIME = 2


@dataclass(frozen=True, kw_only=True)
class Move:
    """A step in figures, as later runs remember it. Any figure may be NaN, for not known.

    The names of the figures are those of the stored columns.

    Attributes:
        label: The period that the step led to.
        overlap: The share of the sampled entities that are in both periods.
        row_ratio: The later period's rows over the earlier one's.
        zero_rows: The share of the later period's rows in which every indicator is 0.
        groups_lost: How many groups went whole.
        shift: The change of each mean, in earlier standard deviations.
        stretch: The logarithm of the later standard deviation over the earlier.
        persistence: The rank correlation of the same entities' earlier and later values.
        unchanged: The share of the same entities whose value stayed the same.
        coverage: The share of the rows that have a value, in whichever period has the lower.
        zeros: The share of the values that are 0, in whichever period has the higher.
    """

    label: str
    overlap: float
    row_ratio: float
    zero_rows: float
    groups_lost: float
    shift: Vector
    stretch: Vector
    persistence: Vector
    unchanged: Vector
    coverage: Vector
    zeros: Vector


class MatchedEntities(NamedTuple):
    """The sampled entities that are in both periods of a step.

    Attributes:
        earlier: Their (p, n) values before the step.
        later: Their values after it, in the same order.
        overlap: Their share of the smaller period's sampled entities, or NaN if that is not known.
    """

    earlier: Matrix
    later: Matrix
    overlap: float


class LostGroup(NamedTuple):
    """A value of a grouping column that no row has any more, and how many rows had it."""

    column: str
    name: str
    rows: int


@dataclass(frozen=True)
class Step:
    """Two periods side by side, or one period as two runs had it.

    Attributes:
        before: The earlier period.
        after: The later period, which is the one on trial.
        remembered_move: The step's figures from a run that still had the samples of both periods.
    """

    before: Period
    after: Period
    remembered_move: Move | None = None

    @property
    def places(self) -> dict[str, str]:
        """The names of both periods, as the facts `before` and `after` of a message."""
        return {"before": self.before.place, "after": self.after.place}

    @cached_property
    def matched(self) -> MatchedEntities:
        """The entities that can be followed through the step. Without both samples, none can."""
        old = self.before.sample
        new = self.after.sample
        if not (old and new):
            no_values = np.empty((len(self.after.count), 0))
            return MatchedEntities(no_values, no_values, overlap=np.nan)
        # An entity has the same draw in every period, so the draw identifies it.
        _, in_old, in_new = np.intersect1d(old.draw, new.draw, return_indices=True)
        # The overlap is a share of the smaller side, so that growth is not taken for turnover.
        common_share = min(old.share, new.share)
        smaller_side = min((old.draw < common_share).sum(), (new.draw < common_share).sum())
        overlap = np.nan
        if smaller_side >= FEWEST_FOR_SPREAD:
            overlap = len(in_old) / smaller_side
        return MatchedEntities(old.values[:, in_old], new.values[:, in_new], overlap)

    @cached_property
    def pair_counts(self) -> Vector:
        """How many matched entities have a value both before and after."""
        has_both = ~np.isnan(self.matched.earlier + self.matched.later)
        counts: Vector = has_both.sum(axis=1).astype(float)
        return counts

    @cached_property
    def informative_pairs(self) -> Vector:
        """How many of those pairs count as evidence.

        A nearly constant column, such as a rare 0/1 flag, is worth only twice its differing values.
        """
        differing = np.minimum(off_mode(self.matched.earlier), off_mode(self.matched.later))
        counts: Vector = np.minimum(self.pair_counts, 2 * differing)
        return counts

    @cached_property
    def lost_groups(self) -> list[LostGroup]:
        """The groups that are gone, and were too large for all their entities to go by chance."""
        churn = np.nan_to_num(1 - self.matched.overlap, nan=1.0)
        churn = np.clip(churn, _LOWEST_CHURN, _HIGHEST_CHURN)
        lost = []
        for column in self.before.groups.keys() & self.after.groups.keys():
            old_sizes = self.before.groups[column]
            # A group of n goes by chance with probability churn ** n, and any of them might.
            fewest_rows = np.log(UNLIKELY / max(len(old_sizes), 1)) / np.log(churn)
            for name in old_sizes.keys() - self.after.groups[column]:
                if old_sizes[name] >= fewest_rows:
                    lost.append(LostGroup(column, name, old_sizes[name]))
        return sorted(lost)

    @cached_property
    def unchanged(self) -> Vector:
        """The share of the matched entities whose value stayed the same, or NaN if not known.

        Without samples, the totals can tell only whether all did. The share is then 1 or 0.
        """
        old = self.before
        new = self.after
        enough_values = np.fmin(old.count, new.count) >= FEWEST_FOR_SPREAD
        totals_can_tell = enough_values & (old.sd > 0) & ~np.isnan(old.signature)
        if old.sample and new.sample:
            equal = (self.matched.earlier == self.matched.later).sum(axis=1)
            enough_pairs = self.informative_pairs >= FEWEST_FOR_SPREAD
            shares = np.where(enough_pairs, equal / np.maximum(self.pair_counts, 1), np.nan)
        else:
            shares = np.where(totals_can_tell, 0.0, np.nan)
        return np.where(totals_can_tell & old.same_columns(new), 1.0, shares)

    @cached_property
    def move(self) -> Move:
        """The step in figures."""
        if self.remembered_move:
            return self.remembered_move
        old = self.before
        new = self.after
        enough_values = (old.count >= FEWEST_FOR_SPREAD) & (new.count >= FEWEST_FOR_SPREAD)
        agreement = rank_agreement(self.matched.earlier, self.matched.later)
        return Move(
            label=new.label,
            overlap=self.matched.overlap,
            row_ratio=new.rows / old.rows,
            zero_rows=new.zero_rows / new.rows,
            groups_lost=len(self.lost_groups),
            shift=np.where(enough_values & (old.sd > 0), (new.mean - old.mean) / old.sd, np.nan),
            stretch=np.where(enough_values, np.log(new.sd / old.sd), np.nan),
            persistence=np.where(self.informative_pairs >= FEWEST_FOR_SHARE, agreement, np.nan),
            unchanged=self.unchanged,
            coverage=np.fmin(old.count / old.rows, new.count / new.rows),
            zeros=np.fmax(old.zeros, new.zeros),
        )


@dataclass(frozen=True)
class UsualChanges:
    """What an index's own earlier steps show to be usual.

    The methods take the name of a field of `Move`, and give one number for each indicator. It is
    NaN where too few moves have that figure. A figure of the whole step, such as "row_ratio", is
    the same for every indicator, so callers take the first.

    Attributes:
        moves: The earlier steps.
        width: The number of indicators.
    """

    moves: Sequence[Move]
    width: int

    def count(self, figure: str) -> Integers:
        """Count the moves that have a figure."""
        counts: Integers = (~np.isnan(self._values(figure))).sum(axis=0)
        return counts

    def highest(self, figure: str, nth: int = 1, sign: float | Vector = 1.0) -> Vector:
        """Give the highest, or the `nth` highest, value of a figure times `sign`."""
        # NaN sorts last, so the padding is what is found where there are too few values.
        padding = np.full((nth, self.width), np.nan)
        negated = np.vstack([-sign * self._values(figure), padding])
        highest: Vector = -np.sort(negated, axis=0)[nth - 1]
        return highest

    def lowest(self, figure: str, nth: int = 1) -> Vector:
        """Give the lowest, or the `nth` lowest, value of a figure."""
        return -self.highest(figure, nth, sign=-1.0)

    def largest_either_way(self, figure: str, nth: int = 1) -> Vector:
        """Give the size of the `nth` largest rise or fall, whichever of the two is larger."""
        largest = np.fmax(self.highest(figure, nth), self.highest(figure, nth, sign=-1.0))
        return largest + 0.0  # which turns -0.0 into 0.0, for messages

    def typical(self, figure: str) -> Vector:
        """Give the median of a figure. Of two middle values it is the lower."""
        # With no values the middle is at -1, which is the padding.
        padding = np.full(self.width, np.nan)
        ascending = np.vstack([np.sort(self._values(figure), axis=0), padding])
        middle = (self.count(figure) - 1) // 2
        medians: Vector = ascending[middle, np.arange(self.width)]
        return medians

    @property
    def persistence(self) -> Vector:
        """The least persistence that is still usual in each column."""
        return np.fmin(self.lowest("persistence", THIRD_TIME), self.typical("persistence"))

    @property
    def most_unchanged(self) -> float:
        """The largest share of the values that any step left unchanged in every column."""
        by_move = np.fmin.reduce(self._values("unchanged"), axis=1)
        return float(np.fmax.reduce(by_move, initial=np.nan))

    def _values(self, figure: str) -> Matrix:
        """Give a figure of every move, as (moves, p)."""
        values = np.array([getattr(move, figure) for move in self.moves], float)
        if values.ndim > 1:
            return values
        return values[:, None].repeat(self.width, axis=1)


def fall_in_errors(higher: Vector | float, lower: Vector | float, pairs: Vector | float) -> Vector:
    """Give the distance between two correlations of so many pairs, in standard errors.

    It is negative if `lower` is in fact the higher one, and NaN for fewer than three pairs.

    Example:
        >>> round(float(fall_in_errors(0.9, 0.5, pairs=28)), 1)
        4.6
    """
    fall = fisher(np.asarray(higher)) - fisher(np.asarray(lower))
    errors: Vector = fall * np.sqrt(pairs - 3)
    return errors


def median_of_columns(figures: Vector) -> float:
    """Give the median of the figures that are not NaN, if any. Of two it is the higher.

    Example:
        >>> median_of_columns(np.array([0.9, np.nan, 0.2]))
        0.9
    """
    ascending = np.sort(figures[~np.isnan(figures)])
    if not len(ascending):
        return np.nan
    return float(ascending[len(ascending) // 2])
