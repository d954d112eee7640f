"""Judging each column of a step: emptied, zeroed, swapped, negated, rescaled, moved or copied."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eigenindex.analyses.gates.reasons import Reason
from eigenindex.analyses.gates.rows import persistence as persistence_of
from eigenindex.analyses.gates.steps import FEW, FEWEST, Habit, Move, Step
from eigenindex.messages import msg
from eigenindex.pca_ops.agreement import fisher, inner_range, unit_ranks
from eigenindex.pca_ops.arrays import Mask, Matrix, Vector
from eigenindex.schemas.definition.operation import Gates

# Standard errors beyond which a change is not put down to sampling, even among many columns.
_SURE = 5.0
# Earlier steps that it takes before they tighten a limit.
_HABITUAL = 2
_MOST_SWAP_CANDIDATES = 64
# A change of spread this large is a matter for `sd_ratio` alone, however that is set.
_PLAIN_RESCALE = Gates.model_fields["sd_ratio"].default

# A column's place, the fault's size (None if its gate lets it pass), and its description.
Found = Iterator[tuple[int, float | None, str]]


@dataclass(frozen=True)
class Columns:
    """The columns of one step, seen against the usual."""

    step: Step
    habit: Habit
    names: tuple[str, ...]
    gates: Gates
    late_is_fine: bool = False  # an empty column will be carried forward
    wild_is_fine: bool = False  # a single wild value is left to the notice of suspect cells

    def reasons(self) -> list[Reason]:
        """At most one reason for each column: the likeliest cause, since one explains others."""
        checks: dict[str, Callable[[], Found]] = {
            "empty": self._empty,
            "swapped": self._swapped,
            "negated": self._negated,
            "zeros": self._zeros,
            "sd_ratio": self._rescaled,
            "shift": self._shifted,
            "copied": self._copied,
            "wrong_keys": self._misjoined,
        }
        reasons, explained = [], set()
        for gate, check in checks.items():
            for j, size, text in check():
                if j not in explained and size is not None and getattr(self.gates, gate):
                    rising = {"shift": self._move.shift, "sd_ratio": self._move.stretch}.get(gate)
                    way = rising is not None and bool(rising[j] > 0)
                    reasons.append(
                        Reason(gate, self.names[j], self.step.after.label, size, text, way)
                    )
                explained.add(j)
        return reasons

    @property
    def _move(self) -> Move:
        return self.step.move

    def _from_to(self, old: float, new: float, form: str = ".4g") -> str:
        before, after = self.step.before, self.step.after
        return msg(
            "gate.from_to",
            old=format(old, form),
            before=before.place,
            new=format(new, form),
            after=after.place,
        )

    @property
    def _within(self) -> str:
        return msg("when.in_period", period=label) if (label := self.step.after.label) else ""

    @cached_property
    def _noise(self) -> Vector:
        """The standard error of a shift, were the rows drawn afresh."""
        old, new = self.step.before.figures, self.step.after.figures
        return np.sqrt(1 / old.count + (new.sd / old.sd) ** 2 / new.count)

    @cached_property
    def _rare(self) -> Mask:
        """Columns in which so few rows differ that none may, by chance."""
        old, new = self.step.before.figures, self.step.after.figures
        events = np.fmax(*(_events(f.mean, f.sd, f.count, f.varied) for f in (old, new)))
        rare: Mask = (np.fmax(old.varied, new.varied) < 0.5) & (events < FEW)
        return rare

    @cached_property
    def _bulk(self) -> Vector:
        """The log of the ratio of spreads, without zeros and tails. NaN without both samples."""
        old, new = self.step.before.sample, self.step.after.sample
        if not (old and new):
            return np.full(len(self.names), np.nan)
        return np.log(
            np.divide(*(inner_range(np.where(x == 0, np.nan, x)) for x in (new.values, old.values)))
        )

    @property
    def _nearly_zero(self) -> Vector:
        """The share of values under a tenth of the mean size. A falling rate has many."""
        if not (sample := self.step.after.sample):
            return np.full(len(self.names), np.nan)
        size, count = np.abs(sample.values), self.step.after.figures.sampled
        small = (size > 0) & (size < (np.nansum(size, axis=1) / count / 10)[:, None])
        shares: Vector = small.sum(axis=1) / count
        return shares

    def _empty(self) -> Found:
        old, new = self.step.before.figures, self.step.after.figures
        limit, coverage = self.gates.empty or 0.5, new.count / self.step.after.rows
        # An empty period is at the end of two steps, so only a third makes it a habit.
        usual = np.fmin(old.count / self.step.before.rows, self.habit.lowest("coverage", 3))
        fell = (coverage < limit * usual) & (new.count < limit * old.count)
        by_chance = old.count - new.count < _SURE * np.sqrt(old.count * (1 - usual))
        for j in _where(fell & (old.count >= FEWEST) & ~(by_chance & (new.count > 0))):
            facts = {"name": self.names[j], "when": self._within}
            text = msg(
                "gate.empty",
                fault=msg("gate.mostly_empty", **facts)
                if new.count[j]
                else msg("gate.wholly_empty", **facts),
                change=self._from_to(old.count[j], new.count[j], ",.0f"),
            )
            late = self.late_is_fine and not new.count[j]
            yield j, None if late else 1 - coverage[j] / usual[j], text

    def _zeros(self) -> Found:
        old, new = self.step.before.figures, self.step.after.figures
        usual = np.fmax(old.zeros, self.habit.highest("zeros", 3))
        rise, both = new.zeros - usual, (new.zeros + usual) / 2
        noise = np.sqrt(both * (1 - both) * (1 / old.sampled + 1 / new.sampled))
        many = rise > np.maximum(self.gates.zeros or 0.25, 3.5 * noise)
        # In a column that never was 0, even a few are not measurements: fewer if 0 is far out.
        fewest = np.where(np.abs(old.mean) > 4 * old.sd, 2, 7)
        some = (usual == 0) & (old.sampled >= FEW) & (rise * new.sampled > fewest - 0.5)
        some &= (rise > (self.gates.zeros or 0.25) / 25) & (rise > self._nearly_zero)
        every = (new.sd == 0) & (new.mean == 0) & (usual < 1) & (old.sd > 0)
        for j in _where((many | some | (every & (usual**new.count < 0.001))) & ~self._rare):
            change = self._from_to(old.zeros[j], new.zeros[j], ".1%")
            text = msg("gate.zeros", name=self.names[j], change=change)
            yield j, new.zeros[j], text

    def _swapped(self) -> Found:
        old, new = self.step.before.figures, self.step.after.figures
        moved = np.abs(self._move.shift) + np.abs(self._move.stretch)
        moved += np.nan_to_num(1 - self._move.persistence)
        usable = _where((moved > 0) & np.isfinite(moved))
        at = sorted(usable, key=lambda j: -moved[j])[:_MOST_SWAP_CANDIDATES]
        # distance[j, k] is between what column j is now and what column k was.
        distance = np.abs(new.mean[at, None] - old.mean[at]) + np.abs(new.sd[at, None] - old.sd[at])
        usual = np.fmax(*(self.habit.highest("shift", 2, sign) for sign in (1, -1)))
        far = np.abs(self._move.shift) > np.fmax(4 * self._noise, np.fmax(2 * usual, 0.3))
        bulk = np.nan_to_num(np.abs(self._bulk), posinf=0)
        far = (far | (bulk > np.fmax(10 / np.sqrt(new.sampled), 0.7)))[at]
        like = (distance < 0.35 * distance.diagonal()[:, None]) & far[:, None]
        earlier, later = (values[at] for values in self.step.pairs)
        like |= _nearer(earlier, later)
        agreement = fisher(unit_ranks(later) @ unit_ranks(earlier).T)
        gain = (agreement - agreement.diagonal()[:, None]) * np.sqrt(
            self.step.telling[at, None] - 3
        )
        like |= (gain > 2.5) & (agreement > 0.9) & (self._usual_persistence[at, None] > 0.7)
        for first, second in np.argwhere(np.triu(like & like.T, 1)).tolist():
            j, k = sorted((at[first], at[second]))
            text = msg(
                "gate.swapped",
                one=self.names[j],
                other=self.names[k],
                first=self._from_to(old.mean[j], new.mean[j]),
                second=self._from_to(old.mean[k], new.mean[k]),
            )
            yield j, 1.0, text
            yield k, None, ""

    @cached_property
    def _ties(self) -> tuple[Vector, list[str]]:
        """The share of its correlations that each column keeps, where it is surely not all."""
        before, after = self.step.before, self.step.after
        if before.correlations is None or after.correlations is None:
            return np.full(len(self.names), np.nan), []
        anchors = min(before.correlations.shape[1], after.correlations.shape[1])
        old, new = before.correlations[:, :anchors], after.correlations[:, :anchors]
        strong = (np.abs(old) >= 0.3) & (np.eye(len(old), anchors) == 0) & (new != 0)
        kept = (old * new * strong).sum(axis=1) / (old**2 * strong).sum(axis=1)
        rows = [
            np.fmin(f.sampled, 2 * f.sampled * f.varied) for f in (before.figures, after.figures)
        ]
        error = np.sqrt(
            sum(1 / np.maximum(np.minimum(n[:, None], n[:anchors]) - 3, 0) for n in rows)
        )
        lost = (fisher(old) - fisher(new)) * np.sign(old) * strong / error
        witness = lost.argmax(axis=1)
        words = [
            msg(
                "gate.correlation_went",
                name=self.names[k],
                change=self._from_to(old[j, k], new[j, k], ".2f"),
            )
            if lost[j, k] > _SURE
            else ""
            for j, k in enumerate(witness)
        ]
        return np.where(lost.max(axis=1) > _SURE, kept, np.nan), words

    @cached_property
    def _usual_persistence(self) -> Vector:
        """Without a habit, that of the other columns, if most of them persist."""
        peers = persistence_of(self._move.persistence)
        usual = np.fmin(self.habit.lowest("persistence", 3), self.habit.typical("persistence"))
        return np.where(np.isnan(usual), peers if peers > 0.7 else np.nan, usual)

    def _persisted(self, j: int) -> str:
        return msg(
            "gate.entities_correlate",
            when=self._within,
            before=self.step.before.place,
            now=self._move.persistence[j],
            usual=self._usual_persistence[j],
        )

    def _negated(self) -> Found:
        old, new = self.step.before.figures, self.step.after.figures
        persistence, usual = self._move.persistence, self._usual_persistence
        reversed_ = (usual > 0.5) & (persistence < -usual / 2) & self._surely_less
        positives = [1 - f.negatives - f.zeros > 1e-9 for f in (old, new)]
        crossed = (old.negatives == 0) & ~positives[1] & (new.negatives > 0) & positives[0]
        crossed |= (new.negatives == 0) & ~positives[0] & (old.negatives > 0) & positives[1]
        # A series that swings, such as a return, may change sign for every entity.
        crossed &= (np.abs(old.mean + new.mean) < np.abs(old.mean) * 0.75) & ~(persistence > 0)
        crossed &= ~self._rare & (np.fmin(old.sampled, new.sampled) >= FEWEST)
        crossed &= ~(np.abs(self._move.shift) < self.habit.highest("shift", 2))
        untied = (self._ties[0] < -0.5) & ~(persistence > 0)
        for j in _where(reversed_ | crossed | untied):
            more = self._persisted(j) if reversed_[j] else "" if crossed[j] else self._ties[1][j]
            text = msg(
                "gate.negated",
                name=self.names[j],
                change=self._from_to(old.mean[j], new.mean[j]),
                more=more and msg("gate.and_evidence", more=more),
            )
            yield j, 1.0, text

    def _rescaled(self) -> Found:
        old, new = self.step.before.figures, self.step.after.figures
        stretch, given = self._move.stretch, self.gates.sd_ratio or _PLAIN_RESCALE
        size = np.abs(stretch) + 1e-9
        # A smaller change counts where it is unusual and the mean has changed in proportion.
        usual = np.fmax(*(self.habit.highest("stretch", 1, sign) for sign in (1, -1)))
        unusual = size > np.maximum(
            np.maximum(3 * usual, 7 / np.sqrt(new.count)), np.log(given / 2)
        )
        unusual &= np.abs(np.log(new.mean / old.mean) - stretch) < 0.2 * size
        unusual &= self.habit.known("stretch") >= _HABITUAL
        # Among rows drawn afresh, a long tail can multiply the spread while the bulk stays put.
        afresh = ~(self._move.persistence > 0.5) & (self.step.before.label != self.step.after.label)
        excused = (afresh & (size < 2 * np.log(given))) | self.wild_is_fine
        excused &= np.sign(stretch) * self._bulk < np.log(given) / 2 + 1 / np.sqrt(new.sampled)
        held = (size >= np.log(given)) | unusual
        for j in _where((held | (size >= np.log(_PLAIN_RESCALE))) & ~(self._rare | excused)):
            text = msg(
                "gate.sd_ratio",
                fold=min(given, np.floor(10 * np.exp(size[j])) / 10),
                name=self.names[j],
                change=self._from_to(old.sd[j], new.sd[j]),
                old=old.mean[j],
                new=new.mean[j],
            )
            yield j, min(size[j], 1e3) if held[j] else None, text

    def _shifted(self) -> Found:
        old, new = self.step.before.figures, self.step.after.figures
        if (given := self.gates.shift) is None:
            return
        shift, habit = self._move.shift, self.habit
        sign = np.where(shift < 0, -1.0, 1.0)
        along, against = habit.highest("shift", 1, sign), habit.highest("shift", 1, -sign)
        usual = np.clip(np.maximum(3 * along, against / 2), given / 2, given)
        limit = np.where(habit.known("shift") >= _HABITUAL, usual, given)
        # What has happened twice, such as a season, is a habit at any size.
        limit = np.fmax(limit, 1.5 * habit.highest("shift", 2, sign))
        sampling = np.where(self._move.persistence > 0.7, 0, _SURE * self._noise)
        for j in _where((np.abs(shift) > np.maximum(limit, sampling)) & ~self._rare):
            earlier = msg("gate.earlier_steps", size=max(along[j], against[j]))
            text = msg(
                "gate.shift",
                name=self.names[j],
                size=abs(shift[j]),
                change=self._from_to(old.mean[j], new.mean[j]),
                earlier="" if np.isnan(along[j]) else earlier,
            )
            yield j, abs(shift[j]), text

    def _copied(self) -> Found:
        unchanged, limit = self._move.unchanged, self.gates.copied or 1.0
        usual = self.habit.highest("unchanged")
        moving = (usual < 0.9 * limit) & (usual**self.step.after.figures.count < 0.001)
        if self.step.before.label == self.step.after.label:
            # A correction leaves most columns as they were, and so does an update of one.
            moving &= self.habit.known("unchanged") >= 2
            moving &= not self.step.after.label and 2 * (unchanged < 0.5).sum() > len(unchanged)
        for j in _where((unchanged >= limit) & moving):
            text = msg(
                "gate.copied_column",
                name=self.names[j],
                when=self._within,
                share=unchanged[j],
                before=self.step.before.place,
                usual=usual[j],
            )
            yield j, 1.0, text

    @cached_property
    def _surely_less(self) -> Mask:
        fall = fisher(self._usual_persistence) - fisher(self._move.persistence)
        sure: Mask = fall * np.sqrt(self.step.telling - 3) > _SURE * 0.8
        return sure

    def _misjoined(self) -> Found:
        persistence, usual = self._move.persistence, self._usual_persistence
        scrambled = (usual > 0.5) & (usual - persistence > (self.gates.wrong_keys or 1))
        scrambled &= self._surely_less
        # Where the entities cannot be followed, a column in the wrong rows still loses its ties.
        untied = (np.abs(self._ties[0]) < 0.3) & ~((usual > 0.5) & (persistence > -2))
        for j in _where(scrambled | untied):
            text = msg(
                "gate.wrong_keys_column",
                name=self.names[j],
                evidence=self._persisted(j) if scrambled[j] else self._ties[1][j],
            )
            yield j, 1.0, text


def _where(mask: Mask) -> list[int]:
    places: list[int] = np.flatnonzero(mask).tolist()
    return places


def _events(mean: Vector, sd: Vector, count: Vector, varied: Vector) -> Vector:
    """About how many rows of a column differ from the rest."""
    share = np.minimum(mean, 1 - mean)
    binary = np.abs(sd**2 * (count - 1) / count - share * (1 - share)) < 1e-9
    return np.where(binary, share, varied) * count


def _nearer(old: Matrix, new: Matrix) -> Mask:
    """At [j, k], whether column j's values lie nearer to what k's were than to its own."""
    across, own = np.abs(new[:, None] - old), np.abs(new - old)[:, None]
    wins, losses = (across < own).sum(axis=2), (across > own).sum(axis=2)
    # By a sign test, and by enough that two series which merely cross do not count.
    sure = (wins - losses > 3.2 * np.sqrt(wins + losses)) & (wins > 3 * losses)
    both = ~np.isnan(across + own)
    much = np.sum(across, axis=2, where=both) < 0.7 * np.sum(own + 0 * across, axis=2, where=both)
    nearer: Mask = sure & much
    return nearer
