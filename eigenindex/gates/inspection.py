"""Judging a run's data before anything is fitted: which gates look at which periods.

Only the periods that are new or changed are judged, so a fault that was once accepted does not hold
every later run. How a period is judged depends on what it is to the current run:

- A revised period is compared with its earlier self, and failing that with its neighbours.
- A period added at the end is compared with the one before it, by every gate.
- A period added in the past is compared with one neighbour, for its values only.
- On a first run, a period is at fault only if it breaks from both of its neighbours.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eigenindex.gates import periods, rows
from eigenindex.gates.columns import Leniency, StepEvidence, column_reasons
from eigenindex.gates.memory import Memory
from eigenindex.gates.reasons import Reason
from eigenindex.gates.snapshot import Snapshot
from eigenindex.gates.steps import Move, Step, UsualChanges, median_of_columns
from eigenindex.gates.thresholds import FEWEST_FOR_SHARE, MOST_REMEMBERED_STEPS, MOSTLY_UNCHANGED
from eigenindex.gates.timeline import Timeline
from eigenindex.messages import msg
from eigenindex.model.index import WHOLE
from eigenindex.schemas.definition.operation import Gates

# A very wide table remembers fewer steps, so that steps times indicators stay within this.
_MOST_REMEMBERED_FIGURES = 200_000
# Accepting a run past one of these gates accepts its number of rows as the new level.
_GATES_ON_ROW_COUNTS = {"drain", "rows_gone", "new_period_rows"}


@dataclass(frozen=True, kw_only=True)
class Inspection:
    """A run's data, ready to be judged.

    Attributes:
        new: This run's data.
        memory: What the current run knew, or None on a first run.
        gates: The definition's limits.
        carries_forward: Whether gaps are filled from earlier periods, so that a column may be late.
    """

    new: Snapshot
    memory: Memory | None
    gates: Gates
    carries_forward: bool

    @cached_property
    def _timeline(self) -> Timeline:
        return Timeline(self.new, self.memory)

    @property
    def usual_changes(self) -> UsualChanges:
        """What is usual by the steps into the periods that the current run has."""
        return self._timeline.usual_when_published()

    def reasons(self) -> list[Reason]:
        """Find every fault of the data that holds the run, each once."""
        if not any(self.gates.model_dump().values()):
            return []
        reasons: list[Reason] = []
        # The gates divide by counts and spreads that may be 0, and take NaN for "not known".
        with np.errstate(all="ignore"):
            for position in self._timeline.changed_positions():
                reasons += self._judge_period(position)
            reasons += periods.without_ranked_rows(self._timeline, self.gates)
            if not any(reason.gate == "new_period_rows" for reason in reasons):
                reasons += periods.drained(self._timeline, self.gates)
        return _without_repeats(reasons)

    def doubts(self) -> list[Reason]:
        """Find the faults of a first run's latest period. They are warnings, and hold nothing.

        That period has one neighbour, so there is no telling which of the two is wrong.
        """
        timeline = self._timeline
        if timeline.published or not (self.gates.broken_period and self.new.ordered):
            return []
        latest = len(timeline.periods) - 1
        if latest < 2:  # no step comes before the one into it
            return []
        with np.errstate(all="ignore"):
            faults = self._past_faults(timeline.step_into(latest), timeline.usual_before(latest))
        return list(faults.values())

    def remember(self, run_id: int, accepted: set[str]) -> Memory:
        """Give what the next run should know, if this one was accepted past the gates named."""
        latest = self._timeline.periods[-1]
        peak_rows = latest.rows
        peak_place = latest.label or str(run_id)
        has_new_level = bool(accepted & _GATES_ON_ROW_COUNTS)
        if self.memory and self.memory.peak_rows > peak_rows and not has_new_level:
            peak_rows = self.memory.peak_rows
            peak_place = self.memory.peak_place
        with np.errstate(all="ignore"):
            moves = self._moves_to_remember()
        return Memory(snapshot=self.new, moves=moves, peak_rows=peak_rows, peak_place=peak_place)

    def _moves_to_remember(self) -> list[Move]:
        """List the latest moves. For a table without periods, each run is a step."""
        moves = self._timeline.latest_moves()
        published = self._timeline.published.get(WHOLE)
        if published:
            move = Step(published, self._timeline.periods[-1]).move
            # A correction to a few rows or columns says nothing about what real updates do.
            is_correction = median_of_columns(move.unchanged) > MOSTLY_UNCHANGED
            if not is_correction:
                moves.append(move)
        most = min(MOST_REMEMBERED_STEPS, _MOST_REMEMBERED_FIGURES // len(self.new.names))
        return moves[-most:]

    def _judge_period(self, position: int) -> Iterator[Reason]:
        """Judge a new or changed period, in the way that the module's docstring gives."""
        timeline = self._timeline
        period = timeline.periods[position]
        if period.label in timeline.published:
            yield from self._judge_revised(position)
            return
        yield from periods.loaded_again(period, timeline, self.gates)
        yield from periods.misspelt(period, timeline, self.gates)
        later_periods = timeline.periods[position:]
        if not timeline.published:
            yield from self._judge_by_neighbours(position)
        elif self.new.ordered and any(later.label in timeline.published for later in later_periods):
            yield from self._judge_backfilled(position)
        elif position > 0:
            yield from self._judge_appended(position)

    def _judge_revised(self, position: int) -> Iterator[Reason]:
        period = self._timeline.periods[position]
        step = Step(self._timeline.published[period.label], period)
        usual = self._timeline.usual_around(position)
        reasons = self._judge_values(step, usual)
        if reasons:
            yield from reasons
        else:
            # Only the latest period's sample is stored, so the neighbours may show more.
            yield from self._judge_by_neighbours(position)
        yield from rows.groups_gone(step, usual, self.gates)

    def _judge_backfilled(self, position: int) -> list[Reason]:
        """Judge only the values, since earlier years often cover fewer entities."""
        in_order = self._timeline.periods
        neighbour = in_order[1]
        if position > 0:
            neighbour = in_order[position - 1]
        step = Step(neighbour, in_order[position])
        return self._judge_values(step, self._timeline.usual_around(position))

    def _judge_appended(self, position: int) -> Iterator[Reason]:
        step = self._timeline.step_into(position)
        usual = self._timeline.usual_before(position)
        leniency = Leniency.NONE
        if self.carries_forward:
            leniency = Leniency.LATE_COLUMNS
        yield from self._judge_values(step, usual, leniency)
        yield from rows.too_few_rows(step, usual, self.gates)
        yield from rows.new_keys(step, usual, self.gates)
        yield from rows.groups_gone(step, usual, self.gates)
        yield from periods.skipped_before(step.after, self._timeline, self.gates)

    def _judge_by_neighbours(self, position: int) -> Iterator[Reason]:
        """Find the faults that a period has against both of its neighbours, where those agree."""
        timeline = self._timeline
        has_two_neighbours = self.new.ordered and 0 < position < len(timeline.periods) - 1
        if not (self.gates.broken_period and has_two_neighbours):
            return
        before, period, after = timeline.periods[position - 1 : position + 2]
        step = timeline.step_into(position)
        usual = timeline.usual_around(position)
        if period.rows < FEWEST_FOR_SHARE or not self._past_faults(step, usual):
            return

        # What changed from one neighbour to the other is a real change, and counts as usual.
        across = Step(before, after)
        between_neighbours = self._past_faults(across, usual)
        usual = replace(usual, moves=[*usual.moves, across.move])
        against_after = self._past_faults(Step(after, period), usual)
        for subject, reason in self._past_faults(step, usual).items():
            if subject in against_after and subject not in between_neighbours:
                text = msg(
                    "gate.broken_period",
                    period=period.label,
                    before=before.label,
                    after=after.label,
                    reason=reason.text,
                )
                yield replace(reason, text=text)

    def _past_faults(self, step: Step, usual: UsualChanges) -> dict[str, Reason]:
        """Judge a step in the past, and give its reasons by their subjects."""
        reasons = self._judge_values(step, usual, Leniency.PAST_SWINGS)
        # A gap in the past, or a year that repeats another, is often just what the source has.
        return {
            reason.subject: reason for reason in reasons if reason.gate not in ("empty", "copied")
        }

    def _judge_values(
        self, step: Step, usual: UsualChanges, leniency: Leniency = Leniency.NONE
    ) -> list[Reason]:
        """Give one reason for a fault that spoils every column, or else those of single columns."""
        reason = rows.fault_of_every_column(step, usual, self.gates)
        if not reason:
            evidence = StepEvidence(
                step=step, usual=usual, names=self.new.names, gates=self.gates, leniency=leniency
            )
            return column_reasons(evidence)
        if not getattr(self.gates, reason.gate):
            return []
        # Whoever turns off `rank_correlation` allows a revision to shuffle the entities.
        is_shuffled_revision = reason.gate == "wrong_keys" and step.before.label == step.after.label
        if is_shuffled_revision and not self.gates.rank_correlation:
            return []
        return [reason]


def _without_repeats(reasons: list[Reason]) -> list[Reason]:
    """Keep the first wording of each fault, at the place where the fault comes last."""
    by_identity: dict[str, Reason] = {}
    for reason in reasons:
        first_wording = by_identity.pop(reason.identity, reason)
        by_identity[reason.identity] = first_wording
    return list(by_identity.values())
