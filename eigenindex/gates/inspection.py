"""Choosing the steps that a run's data must answer for, and the habit to judge each by."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from eigenindex.gates import rows
from eigenindex.gates.columns import Columns
from eigenindex.gates.memory import Memory
from eigenindex.gates.reasons import Reason
from eigenindex.gates.snapshot import Period, Snapshot, place_of
from eigenindex.gates.steps import FEW, MOST_REMEMBERED, Move, Step, UsualChanges
from eigenindex.messages import listed, msg
from eigenindex.model.index import WHOLE
from eigenindex.model.periods import is_written_unlike, skips_a_period
from eigenindex.schemas.definition.operation import Gates
from eigenindex.validation.tally import PROBED_PERIODS

_REMEMBERED_FIGURES = 200_000


@dataclass(frozen=True)
class Inspection:
    """A run's data beside what the current run remembers, if there is one."""

    new: Snapshot
    memory: Memory | None
    gates: Gates
    carries_forward: bool

    @cached_property
    def _old(self) -> dict[str, Period]:
        return self.memory.snapshot.by_label if self.memory else {}

    @cached_property
    def _line(self) -> list[Period]:
        """The periods in the order of judging them. Without an order, the new ones come last."""
        line = list(self.new.by_label.values())
        if not self.new.ordered:
            line.sort(key=lambda period: period.label not in self._old)
        if self.memory and not self._old.keys() & self.new.by_label.keys():
            # A source that holds only the latest period follows on from the last run.
            last = self.memory.snapshot.last
            line.insert(0, replace(last, place=place_of(last.label)))
        return line

    @cached_property
    def _steps(self) -> list[Step]:
        """The step into each period of the line but the first."""
        moves = {move.label: move for move in self.memory.moves} if self.memory else {}
        steps = []
        for pair in pairwise(self._line):
            unsampled = not (pair[0].sample and pair[1].sample) and all(
                map(self._is_as_it_was, pair)
            )
            steps.append(Step(*pair, moves.get(pair[1].label) if unsampled else None))
        return steps

    def _is_as_it_was(self, period: Period) -> bool:
        return bool((old := self._old.get(period.label)) and period.same_columns(old).all())

    @cached_property
    def _remembered(self) -> list[Move]:
        """The earlier steps that the source no longer shows."""
        shown = {step.after.label for step in self._steps}
        return [m for m in self.memory.moves if m.label not in shown] if self.memory else []

    def _habit(self, stop: int, resume: int | None = None) -> UsualChanges:
        """From the steps before `stop`, and from `resume` on."""
        near = self._steps[max(stop - MOST_REMEMBERED, 0) : stop]
        later = [] if resume is None else self._steps[resume : resume + MOST_REMEMBERED]
        moves = [*self._remembered, *(step.move for step in near)][-MOST_REMEMBERED:]
        return UsualChanges(moves + [step.move for step in later], len(self.new.names))

    @property
    def habit(self) -> UsualChanges:
        """From the steps up to the periods that the current run has."""
        return self._habit(sum(step.after.label in self._old for step in self._steps))

    def reasons(self) -> list[Reason]:
        """Every fault of the data."""
        if not any(self.gates.model_dump().values()):
            return []
        with np.errstate(all="ignore"):
            found = [r for place in self._changed() for r in self._of_period(place)]
            found += self._unranked()
            if not any(reason.gate == "new_period_rows" for reason in found):
                found += self._drained()
        return list({reason.identity: reason for reason in reversed(found)}.values())[::-1]

    def _changed(self) -> list[int]:
        """The places in the line of the latest periods that are new or differ from before."""
        return [
            place
            for place, period in enumerate(self._line)
            if period.label in self.new.by_label and not self._is_as_it_was(period)
        ][-PROBED_PERIODS:]

    def _of_period(self, place: int) -> Iterator[Reason]:
        period, line = self._line[place], self._line
        if period.label not in self._old:
            yield from self._out_of_place(period)
        if old := self._old.get(period.label):
            step, habit = Step(old, period), self._habit(max(place - 1, 0), place + 1)
            # A period's earlier self is not kept row by row, so its neighbours speak for it too.
            yield from self._of_values(step, habit) or self._broken(place)
            yield from rows.groups_gone(step, habit, self.gates)
        elif not self._old:
            yield from self._broken(place)
        elif self.new.ordered and any(later.label in self._old for later in line[place:]):
            # Earlier years often cover fewer entities, so a backfill may be thin.
            step = Step(line[place - 1 if place else 1], period)
            yield from self._of_values(step, self._habit(max(place - 1, 0), place + 1))
        elif place:
            step, habit = self._steps[place - 1], self._habit(place - 1)
            yield from self._of_values(step, habit, late_is_fine=self.carries_forward)
            yield from rows.of_a_new_period(step, habit, self.gates)
            yield from rows.groups_gone(step, habit, self.gates)
            yield from self._skipped(period)

    def _of_values(self, step: Step, habit: UsualChanges, **lenience: bool) -> list[Reason]:
        if not (whole := rows.of_every_column(step, habit, self.gates)):
            return Columns(step, habit, self.new.names, self.gates, **lenience).reasons()
        # Whoever lets the ranks be shuffled has answered this too.
        shuffled = whole.gate == "wrong_keys" and step.before.label == step.after.label
        answered = shuffled and not self.gates.rank_correlation
        return [whole] if getattr(self.gates, whole.gate) and not answered else []

    def _broken(self, place: int) -> Iterator[Reason]:
        """The faults that a period has against both of its neighbours, which agree."""
        line = self._line
        if not (self.gates.broken_period and self.new.ordered and 0 < place < len(line) - 1):
            return
        before, period, after = line[place - 1 : place + 2]
        habit = self._habit(place - 1, place + 1)
        if period.rows < FEW or not self._faults(self._steps[place - 1], habit):
            return
        across = Step(before, after)
        between = self._faults(across, habit)
        habit = replace(habit, moves=[*habit.moves, across.move])
        second = self._faults(Step(after, period), habit)
        for subject, reason in self._faults(self._steps[place - 1], habit).items():
            if subject in second and subject not in between:
                text = msg(
                    "gate.broken_period",
                    period=period.label,
                    before=before.label,
                    after=after.label,
                    reason=reason.text,
                )
                yield replace(reason, text=text)

    def _faults(self, step: Step, habit: UsualChanges) -> dict[str, Reason]:
        # A gap in the past, or a year that repeats another, is often what the source has.
        reasons = self._of_values(step, habit, wild_is_fine=True)
        return {r.subject: r for r in reasons if r.gate not in ("empty", "copied")}

    def _skipped(self, period: Period) -> Iterator[Reason]:
        labels = [one.label for one in self.new.periods]
        gone = [move.label for move in self._remembered] + list(self._old)
        known = [label for label in dict.fromkeys(gone) if label not in labels]
        series = known + labels[: labels.index(period.label) + 1]
        if self.gates.skipped_period and self.new.ordered and skips_a_period(series):
            text = msg("gate.skipped_period", earlier=", ".join(series[-4:-1]), period=period.label)
            yield Reason("skipped_period", "", period.label, 1.0, text)

    def _out_of_place(self, period: Period) -> Iterator[Reason]:
        """A new period that is an earlier one over again, or is not written like the others."""
        if (limit := self.gates.copied) and self._old and self.habit.stillest < 0.9:
            for old in [one for one in self._line if one.label in self._old][-MOST_REMEMBERED:]:
                if (share := np.fmin.reduce(Step(old, period).unchanged)) >= limit:
                    yield rows.repeats(period, place_of(old.label), share)
        if self.gates.skipped_period and self._is_misspelt(period.label):
            text = msg("gate.period_misspelt", period=period.label, others=listed(self._old, 3))
            yield Reason("skipped_period", "", period.label, 1.0, text)

    def _is_misspelt(self, label: str) -> bool:
        if not (self.memory and self._old):
            return False
        if len(self._old) > 2 and len(label) < 4 <= min(map(len, self._old)):
            return True  # A year is cut short.
        is_text = self.new.keys[-1].type == "VARCHAR"
        return is_text and self.memory.snapshot.ordered and is_written_unlike(label, self._old)

    def doubts(self) -> list[Reason]:
        """On a first run, the faults of the latest period. With one neighbour it is not held."""
        if self._old or not (self.gates.broken_period and self.new.ordered and self._steps[1:]):
            return []
        with np.errstate(all="ignore"):
            return list(self._faults(self._steps[-1], self._habit(len(self._steps) - 1)).values())

    def _unranked(self) -> Iterator[Reason]:
        """New periods without a row to rank, which are in no step."""
        if not (self.memory and self.gates.new_period_rows):
            return
        known, last = {one.label for one in self.memory.snapshot.periods}, None
        for period in self.new.periods:
            if period.rows:
                last = period
            elif period.label not in known and (last or not self.new.ordered):
                yield rows.too_few(last or self._line[0], period, self.gates.new_period_rows)

    def _drained(self) -> Iterator[Reason]:
        gates, memory, last = self.gates, self.memory, self._line[-1]
        kept = gates.rows_gone and 1 - gates.rows_gone
        share = gates.new_period_rows if self.new.is_panel else kept
        if not (gates.drain and share and memory):
            return
        most, peak, before = memory.peak_rows, memory.peak_place, memory.snapshot.last
        # One large fall is for another gate, and a series that often falls has no level.
        if last.rows < share * before.rows or self.habit.lowest("row_ratio", 2)[0] < share:
            return
        if last.rows < min(share * most - 1e-9, before.rows):
            text = msg(
                "gate.drain",
                most=most,
                peak=place_of(peak) if last.label else msg("when.run", run=peak),
                rows=last.rows,
                now=last.place,
                share=1 - last.rows / most,
            )
            yield Reason("drain", "", "", 1 - last.rows / most, text)

    def remember(self, run_id: int, accepted: set[str]) -> Memory:
        """What the next run should know, given the gates that this one was accepted past."""
        last = self._line[-1]
        with np.errstate(all="ignore"):
            moves = list(self._habit(len(self._steps)).moves)
            if old := self._old.get(WHOLE):
                move = Step(old, last).move
                # A correction to a few rows or columns says nothing about real updates.
                if not rows.persistence(move.unchanged) > 0.9:
                    moves.append(move)
        peak, memory = (last.rows, last.label or str(run_id)), self.memory
        fresh = accepted & {"drain", "rows_gone", "new_period_rows"}
        if memory and memory.peak_rows > last.rows and not fresh:
            peak = memory.peak_rows, memory.peak_place
        most = min(MOST_REMEMBERED, _REMEMBERED_FIGURES // len(self.new.names))
        return Memory(self.new, moves[-most:], *peak)
