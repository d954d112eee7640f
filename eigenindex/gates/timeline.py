"""The periods of a run's data in a line, beside what the current run remembers of them.

A timeline judges nothing. It tells `inspection` which periods are new or changed, gives the steps
between neighbours, and says which earlier steps show what is usual. A table without periods counts
as a single period, whose label is `WHOLE`.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from eigenindex.gates.memory import Memory
from eigenindex.gates.snapshot import Period, Snapshot, place_of
from eigenindex.gates.steps import Move, Step, UsualChanges
from eigenindex.gates.thresholds import MOST_REMEMBERED_STEPS
from eigenindex.validation.tally import PROBED_PERIODS


@dataclass(frozen=True)
class Timeline:
    """The periods to judge. A position is an index into `periods`.

    Attributes:
        snapshot: This run's data.
        memory: What the current run knew, or None on a first run.
    """

    snapshot: Snapshot
    memory: Memory | None

    @cached_property
    def published(self) -> dict[str, Period]:
        """The periods as the current run had them, by label. A first run has none."""
        if not self.memory:
            return {}
        return self.memory.snapshot.by_label

    @cached_property
    def periods(self) -> list[Period]:
        """The periods that have rows, earliest first. Without an order, the new ones come last."""
        periods = list(self.snapshot.by_label.values())
        if not self.snapshot.ordered:
            periods.sort(key=lambda period: period.label not in self.published)
        if self.memory and not self.published.keys() & self.snapshot.by_label.keys():
            # A source that holds only its latest period follows on from the current run's last.
            last = self.memory.snapshot.last
            periods.insert(0, replace(last, place=place_of(last.label)))
        return periods

    @cached_property
    def steps(self) -> list[Step]:
        """The step into each period but the first."""
        remembered = {move.label: move for move in self._remembered_moves}
        steps = []
        for before, after in pairwise(self.periods):
            move = None
            # Old periods have no samples, but the run that had them left the step's figures.
            lacks_samples = not (before.sample and after.sample)
            if lacks_samples and self._is_unchanged(before) and self._is_unchanged(after):
                move = remembered.get(after.label)
            steps.append(Step(before, after, remembered_move=move))
        return steps

    def step_into(self, position: int) -> Step:
        """Give the step into a period from the one before, which there must be."""
        return self.steps[position - 1]

    @cached_property
    def dropped_moves(self) -> list[Move]:
        """The remembered steps that the source no longer shows, as in a rolling window."""
        shown = {step.after.label for step in self.steps}
        return [move for move in self._remembered_moves if move.label not in shown]

    def changed_positions(self) -> list[int]:
        """List the periods that are new or differ from the current run's, or the latest of them."""
        positions = [
            position
            for position, period in enumerate(self.periods)
            if period.label in self.snapshot.by_label and not self._is_unchanged(period)
        ]
        return positions[-PROBED_PERIODS:]

    def usual_before(self, position: int) -> UsualChanges:
        """Give what is usual by the steps before the one into a period."""
        return UsualChanges(self._latest_moves(max(position - 1, 0)), len(self.snapshot.names))

    def usual_around(self, position: int) -> UsualChanges:
        """Give what is usual by the steps on both sides of a period, but not into or out of it."""
        before = self.usual_before(position)
        later_steps = self.steps[position + 1 :][:MOST_REMEMBERED_STEPS]
        return replace(before, moves=[*before.moves, *(step.move for step in later_steps)])

    def usual_when_published(self) -> UsualChanges:
        """Give what is usual by the steps into the periods that the current run has."""
        step_count = sum(step.after.label in self.published for step in self.steps)
        return UsualChanges(self._latest_moves(step_count), len(self.snapshot.names))

    def latest_moves(self) -> list[Move]:
        """List the moves of the latest steps, up to the one into the last period."""
        return self._latest_moves(len(self.steps))

    def _latest_moves(self, step_count: int) -> list[Move]:
        """List the latest of the dropped moves and those of the first `step_count` steps."""
        # Measuring a step takes time, so those that are too old to count are left out first.
        steps = self.steps[:step_count][-MOST_REMEMBERED_STEPS:]
        moves = [*self.dropped_moves, *(step.move for step in steps)]
        return moves[-MOST_REMEMBERED_STEPS:]

    @property
    def _remembered_moves(self) -> list[Move]:
        if not self.memory:
            return []
        return self.memory.moves

    def _is_unchanged(self, period: Period) -> bool:
        """Whether the current run had this period with the very same values."""
        published = self.published.get(period.label)
        return published is not None and bool(period.same_columns(published).all())
