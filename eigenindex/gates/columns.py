"""Judging each column of a step: emptied, zeroed, swapped, negated, rescaled, moved or copied."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eigenindex.gates.reasons import Reason
from eigenindex.gates.rows import persistence as persistence_of
from eigenindex.gates.snapshot import Period
from eigenindex.gates.steps import FEW, FEWEST, Step, UsualChanges
from eigenindex.messages import msg, written
from eigenindex.pca_ops.arrays import Mask, Matrix, Vector
from eigenindex.pca_ops.statistics.agreement import fisher, inner_range, unit_ranks
from eigenindex.schemas.definition.operation import Gates

# Standard errors beyond which a change is not put down to sampling, even among many columns.
_SURE = 5.0
# Earlier steps that it takes before they tighten a limit.
_HABITUAL = 2
_MOST_SWAP_CANDIDATES = 64
# A change of spread this large is a matter for `sd_ratio` alone, however that is set.
_PLAIN_RESCALE = Gates.model_fields["sd_ratio"].default

# A column's place, the fault's size (None if its gate lets it pass), and its description.
Found = Iterator[tuple[int | np.intp, float | None, str]]


@dataclass(frozen=True)
class Columns:
    """The columns of one step, seen against the usual."""

    step: Step
    habit: UsualChanges
    names: tuple[str, ...]
    gates: Gates
    late_is_fine: bool = False  # an empty column will be carried forward
    wild_is_fine: bool = False  # in the past: a single wild value, or a slump in a growth rate

    def reasons(self) -> list[Reason]:
        """At most one reason for each column: the likeliest cause, since one explains others."""
        checks = {
            "empty": self._empty,
            "swapped": self._swapped,
            "negated": self._negated,
            "zeros": self._zeros,
            "sd_ratio": self._rescaled,
            "shift": self._shifted,
            "copied": self._copied,
            "wrong_keys": self._misjoined,
        }
        old, new, move = self.step.before, self.step.after, self.step.move
        rising = {"shift": move.shift > 0, "sd_ratio": move.stretch > 0}
        reasons, explained = [], set()
        for gate, check in checks.items():
            for j, size, text in check(old, new):
                if j not in explained and size is not None and getattr(self.gates, gate):
                    way = gate in rising and bool(rising[gate][j])
                    reasons.append(Reason(gate, self.names[j], new.label, size, text, way))
                explained.add(j)
        return reasons

    def _from_to(self, old: float, new: float, form: str = ".4g") -> str:
        return msg(
            "gate.from_to", old=written(old, form), new=written(new, form), **self.step.places
        )

    def _means(self, j: np.intp) -> str:
        return self._from_to(self.step.before.mean[j], self.step.after.mean[j])

    @property
    def _within(self) -> str:
        return msg("when.in_period", period=label) if (label := self.step.after.label) else ""

    @cached_property
    def _noise(self) -> Vector:
        """The standard error of a shift, were the rows drawn afresh."""
        old, new = self.step.before, self.step.after
        return np.sqrt(1 / old.count + (new.sd / old.sd) ** 2 / new.count)

    @cached_property
    def _rare(self) -> Mask:
        """Columns in which so few rows differ that none may, by chance."""
        old, new = self.step.before, self.step.after
        events = np.fmax(_events(old), _events(new))
        rare: Mask = (np.fmax(old.varied, new.varied) < 0.5) & (events < FEW)
        return rare

    @cached_property
    def _bulk(self) -> Vector:
        """The log of the ratio of spreads, without zeros and tails. NaN without both samples."""
        old, new = self.step.before.sample, self.step.after.sample
        if not (old and new):
            return np.full(len(self.names), np.nan)
        before, after = (inner_range(np.where(x == 0, np.nan, x)) for x in (old.values, new.values))
        return np.log(after / before)

    def _empty(self, old: Period, new: Period) -> Found:
        limit, coverage = self.gates.empty or 0.5, new.count / new.rows
        # An empty period is at the end of two steps, so only a third makes it a habit.
        usual = np.fmin(old.count / old.rows, self.habit.lowest("coverage", 3))
        fell = (coverage < limit * usual) & (new.count < limit * old.count)
        by_chance = old.count - new.count < _SURE * np.sqrt(old.count * (1 - usual))
        for j in np.flatnonzero(fell & (old.count >= FEWEST) & ~(by_chance & (new.count > 0))):
            facts = {"name": self.names[j], "when": self._within}
            mostly, wholly = msg("gate.mostly_empty", **facts), msg("gate.wholly_empty", **facts)
            change = self._from_to(old.count[j], new.count[j], ",.0f")
            text = msg("gate.empty", fault=mostly if new.count[j] else wholly, change=change)
            late = self.late_is_fine and not new.count[j]
            yield j, None if late else 1 - coverage[j] / usual[j], text

    def _zeros(self, old: Period, new: Period) -> Found:
        usual = np.fmax(old.zeros, self.habit.highest("zeros", 3))
        rise, both = new.zeros - usual, (new.zeros + usual) / 2
        noise = np.sqrt(both * (1 - both) * (1 / old.sampled + 1 / new.sampled))
        many = rise > np.maximum(self.gates.zeros or 0.25, 3.5 * noise)
        # In a column that never was 0, even a few are not measurements: fewer if 0 is far out.
        fewest = np.where(np.abs(old.mean) > 4 * old.sd, 2, 7)
        some = (usual == 0) & (old.sampled >= FEW) & (rise * new.sampled > fewest - 0.5)
        # A falling rate has many values under a tenth of its mean size, and so some at 0.
        size = np.abs(new.sample.values) if new.sample else np.empty((len(rise), 0))
        small = (size > 0) & (size < (np.nansum(size, axis=1) / new.sampled / 10)[:, None])
        some &= (rise > (self.gates.zeros or 0.25) / 25) & (rise > small.sum(axis=1) / new.sampled)
        every = (new.sd == 0) & (new.mean == 0) & (usual < 1) & (old.sd > 0)
        for j in np.flatnonzero((many | some | (every & (usual**new.count < 0.001))) & ~self._rare):
            change = self._from_to(old.zeros[j], new.zeros[j], ".1%")
            yield j, new.zeros[j], msg("gate.zeros", name=self.names[j], change=change)

    def _swapped(self, old: Period, new: Period) -> Found:
        moved = np.abs(self.step.move.shift) + np.abs(self.step.move.stretch)
        moved += np.nan_to_num(1 - self.step.move.persistence)
        usable = np.flatnonzero((moved > 0) & np.isfinite(moved))
        at = sorted(usable, key=lambda j: -moved[j])[:_MOST_SWAP_CANDIDATES]
        # distance[j, k] is between what column j is now and what column k was.
        distance = np.abs(new.mean[at, None] - old.mean[at]) + np.abs(new.sd[at, None] - old.sd[at])
        usual = np.fmax(*(self.habit.highest("shift", 2, sign) for sign in (1, -1)))
        far = np.abs(self.step.move.shift) > np.fmax(4 * self._noise, np.fmax(2 * usual, 0.3))
        bulk = np.nan_to_num(np.abs(self._bulk), posinf=0)
        far = (far | (bulk > np.fmax(10 / np.sqrt(new.sampled), 0.7)))[at]
        like = (distance < 0.35 * distance.diagonal()[:, None]) & far[:, None]
        earlier, later = (values[at] for values in self.step.pairs)
        like |= _nearer(earlier, later)
        agreement = fisher(unit_ranks(later) @ unit_ranks(earlier).T)
        root = np.sqrt(self.step.telling[at, None] - 3)
        gain = (agreement - agreement.diagonal()[:, None]) * root
        like |= (gain > 2.5) & (agreement > 0.9) & (self._usual_persistence[at, None] > 0.7)
        for pair in np.argwhere(np.triu(like & like.T, 1)):
            j, k = sorted(at[place] for place in pair)
            one, other = self.names[j], self.names[k]
            first, second = self._means(j), self._means(k)
            yield j, 1.0, msg("gate.swapped", one=one, other=other, first=first, second=second)
            yield k, None, ""

    @cached_property
    def _ties(self) -> tuple[Vector, list[int]]:
        """The share of its correlations that each column keeps if surely not all, and a witness."""
        before, after = self.step.before, self.step.after
        if before.correlations is None or after.correlations is None:
            return np.full(len(self.names), np.nan), []
        anchors = min(before.correlations.shape[1], after.correlations.shape[1])
        old, new = before.correlations[:, :anchors], after.correlations[:, :anchors]
        strong = (np.abs(old) >= 0.3) & (np.eye(len(old), anchors) == 0) & (new != 0)
        kept = (old * new * strong).sum(axis=1) / (old**2 * strong).sum(axis=1)
        rows = [np.fmin(one.sampled, 2 * one.sampled * one.varied) for one in (before, after)]
        variance = sum(1 / np.maximum(np.minimum(n[:, None], n[:anchors]) - 3, 0) for n in rows)
        lost = (fisher(old) - fisher(new)) * np.sign(old) * strong / np.sqrt(variance)
        return np.where(lost.max(axis=1) > _SURE, kept, np.nan), lost.argmax(axis=1).tolist()

    def _untied(self, j: np.intp) -> str:
        """The correlation that a column has most surely lost."""
        k, periods = self._ties[1][j], (self.step.before, self.step.after)
        old, new = (np.asarray(one.correlations)[j, k] for one in periods)
        change = self._from_to(old, new, ".2f")
        return msg("gate.correlation_went", name=self.names[k], change=change)

    @cached_property
    def _usual_persistence(self) -> Vector:
        """Without a habit, that of the other columns, if most of them persist."""
        peers, usual = persistence_of(self.step.move.persistence), self.habit.persistence
        return np.where(np.isnan(usual), peers if peers > 0.7 else np.nan, usual)

    def _persisted(self, j: np.intp) -> str:
        return msg(
            "gate.entities_correlate",
            when=self._within,
            before=self.step.before.place,
            now=self.step.move.persistence[j],
            usual=self._usual_persistence[j],
        )

    def _negated(self, old: Period, new: Period) -> Found:
        persistence, usual = self.step.move.persistence, self._usual_persistence
        reversed_ = (usual > 0.5) & (persistence < -usual / 2) & self._surely_less
        positives = [1 - f.negatives - f.zeros > 1e-9 for f in (old, new)]
        crossed = (old.negatives == 0) & ~positives[1] & (new.negatives > 0) & positives[0]
        crossed |= (new.negatives == 0) & ~positives[0] & (old.negatives > 0) & positives[1]
        # A series that swings, such as a return, may change sign for every entity.
        crossed &= (np.abs(old.mean + new.mean) < np.abs(old.mean) * 0.75) & ~(persistence > 0)
        crossed &= ~self._rare & (np.fmin(old.sampled, new.sampled) >= FEWEST)
        crossed &= ~(np.abs(self.step.move.shift) < self.habit.highest("shift", 2))
        untied = (self._ties[0] < -0.5) & ~(persistence > 0)
        for j in np.flatnonzero(reversed_ | crossed | untied):
            more = self._persisted(j) if reversed_[j] else "" if crossed[j] else self._untied(j)
            more = more and msg("gate.and_evidence", more=more)
            yield j, 1.0, msg("gate.negated", name=self.names[j], change=self._means(j), more=more)

    def _rescaled(self, old: Period, new: Period) -> Found:
        stretch, given = self.step.move.stretch, self.gates.sd_ratio or _PLAIN_RESCALE
        size = np.abs(stretch) + 1e-9
        # A smaller change counts where it is unusual and the mean has changed in proportion.
        usual = np.fmax(*(self.habit.highest("stretch", 1, sign) for sign in (1, -1)))
        unusual = (size > 3 * usual) & (size > 7 / np.sqrt(new.count)) & (size > np.log(given / 2))
        unusual &= np.abs(np.log(new.mean / old.mean) - stretch) < 0.2 * size
        unusual &= self.habit.known("stretch") >= _HABITUAL
        # Among rows drawn afresh, a long tail can multiply the spread while the bulk stays put.
        afresh = ~(self.step.move.persistence > 0.5) & (old.label != new.label)
        excused = (afresh & (size < 2 * np.log(given))) | self.wild_is_fine
        excused &= np.sign(stretch) * self._bulk < np.log(given) / 2 + 1 / np.sqrt(new.sampled)
        held = (size >= np.log(given)) | unusual
        large = held | (size >= np.log(_PLAIN_RESCALE))
        for j in np.flatnonzero(large & ~self._rare & ~excused):
            text = msg(
                "gate.sd_ratio",
                fold=min(given, np.floor(10 * np.exp(size[j])) / 10),
                name=self.names[j],
                change=self._from_to(old.sd[j], new.sd[j]),
                old=old.mean[j],
                new=new.mean[j],
            )
            yield j, min(size[j], 1e3) if held[j] else None, text

    def _shifted(self, old: Period, new: Period) -> Found:
        if (given := self.gates.shift) is None:
            return
        shift, habit = self.step.move.shift, self.habit
        sign = np.where(shift < 0, -1.0, 1.0)
        along, against = habit.highest("shift", 1, sign), habit.highest("shift", 1, -sign)
        usual = np.clip(np.maximum(3 * along, against / 2), given / 2, given)
        limit = np.where(habit.known("shift") >= _HABITUAL, usual, given)
        # What has happened twice, such as a season, is a habit at any size.
        limit = np.fmax(limit, 1.5 * habit.highest("shift", 2, sign))
        if self.wild_is_fine:  # a series in which entities keep no order swings as a whole
            swings = np.where(habit.persistence < 0.7, 2 * np.fmax(along, against), 0)
            limit = np.fmax(limit, swings)
        sampling = np.where(self.step.move.persistence > 0.7, 0, _SURE * self._noise)
        for j in np.flatnonzero((np.abs(shift) > np.maximum(limit, sampling)) & ~self._rare):
            earlier = msg("gate.earlier_steps", size=max(along[j], against[j]))
            text = msg(
                "gate.shift",
                name=self.names[j],
                size=abs(shift[j]),
                change=self._means(j),
                earlier="" if np.isnan(along[j]) else earlier,
            )
            yield j, abs(shift[j]), text

    def _copied(self, old: Period, new: Period) -> Found:
        unchanged, limit = self.step.move.unchanged, self.gates.copied or 1.0
        usual = self.habit.highest("unchanged")
        moving = (usual < 0.9 * limit) & (usual**new.count < 0.001)
        if old.label == new.label:
            # A correction leaves most columns as they were, and so does an update of one.
            moving &= self.habit.known("unchanged") >= 2
            moving &= not new.label and 2 * (unchanged < 0.5).sum() > len(unchanged)
        for j in np.flatnonzero((unchanged >= limit) & moving):
            text = msg(
                "gate.copied_column",
                name=self.names[j],
                when=self._within,
                share=unchanged[j],
                before=old.place,
                usual=usual[j],
            )
            yield j, 1.0, text

    @cached_property
    def _surely_less(self) -> Mask:
        fall = fisher(self._usual_persistence) - fisher(self.step.move.persistence)
        sure: Mask = fall * np.sqrt(self.step.telling - 3) > _SURE * 0.8
        return sure

    def _misjoined(self, old: Period, new: Period) -> Found:
        persistence, usual = self.step.move.persistence, self._usual_persistence
        scrambled = (usual > 0.5) & (usual - persistence > (self.gates.wrong_keys or 1))
        scrambled &= self._surely_less
        # Where the entities cannot be followed, a column in the wrong rows still loses its ties.
        untied = (np.abs(self._ties[0]) < 0.3) & ~((usual > 0.5) & (persistence > -2))
        for j in np.flatnonzero(scrambled | untied):
            evidence = self._persisted(j) if scrambled[j] else self._untied(j)
            yield j, 1.0, msg("gate.wrong_keys_column", name=self.names[j], evidence=evidence)


def _events(period: Period) -> Vector:
    """About how many rows of each column differ from the rest."""
    share, count = np.minimum(period.mean, 1 - period.mean), period.count
    binary = np.abs(period.sd**2 * (count - 1) / count - share * (1 - share)) < 1e-9
    return np.where(binary, share, period.varied) * count


def _nearer(old: Matrix, new: Matrix) -> Mask:
    """At [j, k], whether column j's values lie nearer to what k's were than to its own."""
    across, own = new[:, None] - old, np.abs(new - old)[:, None]
    np.abs(across, out=across)
    wins, losses = (
        (side(across, own)).sum(axis=2, dtype=np.int32) for side in (np.less, np.greater)
    )
    # By a sign test, and by enough that two series which merely cross do not count.
    nearer: Mask = (wins - losses > 3.2 * np.sqrt(wins + losses)) & (wins > 3 * losses)
    for j, k in np.argwhere(nearer):
        both = ~np.isnan(across[j, k]) & ~np.isnan(own[j, 0])
        nearer[j, k] = across[j, k, both].sum() < 0.7 * own[j, 0, both].sum()
    return nearer
