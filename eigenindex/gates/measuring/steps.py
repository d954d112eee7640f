"""A period beside those before it, with the same entities lined up.

The measures read a `Step`, and share the arrays that it works out. Those are (p, n) unless they say
otherwise: a row for each indicator, and a column for each sampled entity of the period on trial.
NaN stands for whatever is not known, so a step without earlier periods, or without their samples,
can be read like any other.

Changes are taken on a scale that is logarithmic for large values and linear near 0. A rise of 5%
is then the same step for a large entity as for a small one, and 0 is no special case.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eigenindex.analyses.changes.comparing import RankMoves
from eigenindex.gates.measuring.snapshot import Period, Sampled
from eigenindex.pca_ops.arrays import Integers, Mask, Matrix, Vector
from eigenindex.pca_ops.statistics.agreement import column_medians, column_quantiles
from eigenindex.pca_ops.statistics.spread import Spread, extremes
from eigenindex.results.novelties import rounding
from eigenindex.validation.tally import PERIODS_LOOKED_BACK

# Fewer values than this may all stay as they were by chance.
_FEWEST_FOR_COPY = 3
# So many entities are enough to tell which column's past another resembles.
_ROWS_FOR_DISTANCES = 100
# A column's usual change is this quantile of the changes of its entities.
_USUAL_CHANGE = 0.75
# A usual change counts as at least this share of the column's spread. Smaller ones move no rank.
_LEAST_CHANGE = 0.01
# Where no entity has changed before, the usual change is at least this share of the spread.
_ASSUMED_CHANGE = 0.2
_NO_RANK_MOVES = RankMoves(rows=0, moved=0, leaps=0, long_leaps=0)


@dataclass(frozen=True)
class Step:
    """A period on trial, and those that it is compared with.

    Attributes:
        after: The period on trial.
        earlier: The periods before it, the nearest first. For a table without periods they are
            its earlier loads, and for a revision the one is the period as it was published.
        is_revision: Whether the period on trial has been published before.
        may_be_late: Whether gaps are filled from earlier periods, so that a column may come late.
        rank_moves: How far its entities moved in the ranking, once that is known.
    """

    after: Period
    earlier: tuple[Period, ...] = ()
    is_revision: bool = False
    may_be_late: bool = False
    rank_moves: RankMoves = _NO_RANK_MOVES

    @property
    def width(self) -> int:
        """The number of indicators."""
        return len(self.after.count)

    @cached_property
    def before(self) -> Period:
        """The nearest of the earlier periods. Without any, it is one of which nothing is known."""
        if self.earlier:
            return self.earlier[0]
        return Period.known_by(label="", place="", rows=0, width=self.width)

    @property
    def is_reload(self) -> bool:
        """Whether it sets a period, or a table without periods, beside its earlier self."""
        return bool(self.earlier) and self.before.label == self.after.label

    @cached_property
    def sample(self) -> Sampled:
        """The sample of the period on trial, which is empty if it has none."""
        return _sample_of(self.after)

    @cached_property
    def sample_before(self) -> Sampled:
        """The whole sample of the period before, also the entities that are gone."""
        return _sample_of(self.before)

    @cached_property
    def _earlier_samples(self) -> list[Sampled]:
        further_back = self.earlier[1:PERIODS_LOOKED_BACK]
        return [self.sample_before, *map(_sample_of, further_back)]

    @property
    def values(self) -> Matrix:
        """The values on trial."""
        return self.sample.values

    @cached_property
    def is_known(self) -> Mask:
        """Which of them are no gaps."""
        return ~np.isnan(self.values)

    @cached_property
    def ascending(self) -> Matrix:
        """Each column's values in order, with the gaps last."""
        return np.sort(self.values, axis=1)

    @cached_property
    def _earlier_values(self) -> Matrix:
        """The whole samples of the earlier periods side by side, and last a column of gaps."""
        gaps = np.full((self.width, 1), np.nan)
        return np.hstack([*(sample.values for sample in self._earlier_samples), gaps])

    @cached_property
    def _earlier_places(self) -> Integers:
        """The (earlier, n) place of each entity among those values, or -1 where it has none."""
        places = []
        start = 0
        for sample in self._earlier_samples:
            # An entity has the same draw in every period, so the draw identifies it.
            first = sample.draw.searchsorted(self.sample.draw)
            is_there = np.append(sample.draw, np.nan)[first] == self.sample.draw
            places.append(np.where(is_there, start + first, -1))
            start += len(sample.draw)
        return np.array(places)

    def _lined_up(self, earlier: Matrix) -> Matrix:
        return np.array([earlier.take(places, axis=1) for places in self._earlier_places])

    @cached_property
    def past_values(self) -> Matrix:
        """The (earlier, p, n) values of the same entities, the nearest period first."""
        return self._lined_up(self._earlier_values)

    @cached_property
    def is_new(self) -> Mask:
        """For each of the n entities, whether all the earlier samples lack it."""
        is_new: Mask = self._earlier_places.max(axis=0) < 0
        return is_new

    @cached_property
    def is_gone(self) -> Mask:
        """For each entity of `sample_before`, whether the sample on trial lacks it."""
        draws = self.sample_before.draw
        is_gone = ~_is_among(draws, self.sample.draw)
        # One that came only in the last period may have been a fault, which this one mends.
        for sample in self._earlier_samples[1:2]:
            is_gone &= _is_among(draws, sample.draw) | (draws >= sample.share)
        return is_gone

    @cached_property
    def copied_columns(self) -> Mask:
        """For each earlier period, which columns have its very values, by their totals."""
        after = self.after
        signatures = np.array([period.signature for period in self.earlier or (self.before,)])
        slack = rounding(after.mean, after.sd, after.count)
        is_same = np.abs(signatures - after.signature) <= slack
        is_copy: Mask = is_same & (after.count >= _FEWEST_FOR_COPY)
        return is_copy

    @cached_property
    def _units(self) -> Vector:
        """The size of each column's values under which its scale is linear."""
        # The larger one is taken, so that a fault and its correction are measured alike.
        units = np.fmax(self.sample.units, self.sample_before.units)
        return np.nan_to_num(units, nan=1.0)

    def to_scale(self, values: Matrix) -> Matrix:
        """Put (…, p, n) values on the scale of changes."""
        scaled: Matrix = np.arcsinh(values / self._units[:, None])
        return scaled

    def from_scale(self, scaled: Matrix) -> Matrix:
        """Undo `to_scale`."""
        return np.sinh(scaled) * self._units[:, None]

    @cached_property
    def scaled(self) -> Matrix:
        """The values on trial, on the scale of changes."""
        return self.to_scale(self.values)

    @cached_property
    def scaled_earlier(self) -> Matrix:
        """The whole samples of the earlier periods on that scale, side by side."""
        return self.to_scale(self._earlier_values)

    @cached_property
    def spread(self) -> Vector:
        """The standard deviation of each column of `scaled_earlier`, or NaN if it is constant."""
        spread = Spread.of(self.scaled_earlier, group=None, groups=1).sd()[:, 0]
        return np.where(spread > 0, spread, np.nan)

    @cached_property
    def resolution(self) -> Vector:
        """The smallest scaled change that a column can make. For a 0/1 flag it is a whole flip."""
        before = self.scaled_earlier[:, : len(self.sample_before.draw)]
        apart = np.diff(np.sort(before, axis=1), axis=1)
        smallest, _ = extremes(np.where(apart > 0, apart, np.nan))
        return smallest

    @cached_property
    def _all_changes(self) -> Matrix:
        """Each entity's (earlier, p, n) scaled changes: in this step, and in those before it."""
        series = np.concatenate([self.scaled[None], self._lined_up(self.scaled_earlier)])
        changes: Matrix = series[:-1] - series[1:]
        return changes

    @cached_property
    def _all_common_changes(self) -> Matrix:
        """The (earlier, p) medians of those changes."""
        steps, width, entities = self._all_changes.shape
        by_column = self._all_changes.reshape(steps * width, entities)
        return column_medians(by_column).reshape(steps, width)

    @property
    def common_change(self) -> Vector:
        """The change of each column's median entity in this step."""
        common: Vector = self._all_common_changes[0]
        return common

    @cached_property
    def _all_own_changes(self) -> Matrix:
        """The (earlier, p, n) sizes of the entities' changes, less the common ones."""
        sizes: Matrix = np.abs(self._all_changes - self._all_common_changes[:, :, None])
        return sizes

    @property
    def own_changes(self) -> Matrix:
        """How far each entity's change in this step is from the common one."""
        sizes: Matrix = self._all_own_changes[0]
        return sizes

    @cached_property
    def is_followed(self) -> Mask:
        """Which cells have a value both now and in the period before."""
        return ~np.isnan(self.own_changes)

    def distances(self, now: Integers | int, before: Integers | int, back: int = 1) -> Vector:
        """Give how far some columns' values are from those that others had `back` periods ago."""
        if not self.is_followed.any():
            by_totals: Vector = np.abs(self.after.mean[now] - self.before.mean[before])
            return by_totals + np.abs(self.after.sd[now] - self.before.sd[before])
        earlier = self.past_values[:back][-1]
        apart = self.values[now, :_ROWS_FOR_DISTANCES] - earlier[before, :_ROWS_FOR_DISTANCES]
        by_entity: Vector = np.nansum(np.abs(apart), axis=-1) / (~np.isnan(apart)).sum(axis=-1)
        return by_entity

    @cached_property
    def is_correction(self) -> bool:
        """Whether it is a reload that leaves most values as they were, and updates only some."""
        if not self.is_reload:
            return False
        if not self.is_followed.any():
            most_ranks_stayed = 2 * self.rank_moves.moved < self.rank_moves.rows
            return most_ranks_stayed or bool(2 * self.copied_columns[0].sum() >= self.width)
        unchanged = (self.past_values[0] == self.values).sum()
        return bool(2 * unchanged > self.is_followed.sum())

    @cached_property
    def mended_columns(self) -> Mask:
        """The columns in which a correction has only brought some wild values back to the rest."""
        earlier = self.past_values[0]
        is_changed = self.is_followed & (earlier != self.values)
        low, high = extremes(np.where(is_changed, np.nan, self.values))
        was_outside = (earlier < low[:, None]) | (earlier > high[:, None])
        middle = column_medians(self.scaled)[:, None]
        is_nearer = 2 * np.abs(self.scaled - middle) < np.abs(self.to_scale(earlier) - middle)
        was_wild = was_outside & is_nearer
        changed = is_changed.sum(axis=1)
        are_few = (changed > 0) & (2 * changed < self.is_followed.sum(axis=1))
        mended: Mask = are_few & (was_wild | ~is_changed).all(axis=1) & self.is_correction
        return mended

    @cached_property
    def usual_changes(self) -> Matrix:
        """How far each cell usually moves: as its entity did before, or else as most others."""
        # Values that stood still say nothing of how far a value goes when it does move.
        moved = np.where(self._all_changes == 0, np.nan, self._all_own_changes)
        earlier = moved[1:]
        by_column = earlier.transpose(1, 0, 2).reshape(self.width, -1)
        of_column = column_quantiles(by_column, _USUAL_CHANGE)[0]
        if np.isnan(of_column).any():
            # The few values that a correction changes cannot vouch for themselves.
            now = self.own_changes if self.is_correction else moved[0]
            in_this_step = column_quantiles(now, _USUAL_CHANGE)[0]
            assumed = np.fmax(in_this_step, _ASSUMED_CHANGE * self.spread)
            of_column = np.where(np.isnan(of_column), assumed, of_column)
        of_column = np.fmax(of_column, np.fmax(_LEAST_CHANGE * self.spread, self.resolution))
        of_entity = np.fmax.reduce(earlier, axis=0, initial=np.nan)
        usual: Matrix = np.fmax(of_entity, of_column[:, None])
        return usual

    @cached_property
    def jump_sizes(self) -> Matrix:
        """Each cell's own change in this step, as a multiple of its usual one."""
        return self.own_changes / np.where(self.usual_changes > 0, self.usual_changes, np.nan)

    @cached_property
    def whole_jump_sizes(self) -> Matrix:
        """The same for each cell's whole change, which includes the common one."""
        sizes: Matrix = np.abs(self._all_changes[0]) / self.usual_changes
        return sizes


def _sample_of(period: Period) -> Sampled:
    if period.sample:
        return period.sample
    return Sampled(share=0.0, draw=np.empty(0), values=np.empty((len(period.count), 0)))


def _is_among(draws: Vector, ascending: Vector) -> Mask:
    """Tell which draws are among some others, which are sorted."""
    found: Mask = ascending.searchsorted(draws, "right") > ascending.searchsorted(draws, "left")
    return found
