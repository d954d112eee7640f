"""The periods of a run's data in a line, beside what the current run remembers of them.

A timeline judges nothing. It tells `inspection` which periods are new or changed, gives the step
into each, and has the figures that show what is usual. A table without periods counts as a single
period, whose label is `WHOLE`, and its earlier loads come before it in the line.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile

import numpy as np

from eigenindex.analyses.changes.comparing import RankMoves
from eigenindex.gates.deciding.rule import MOST_REMEMBERED_STEPS, oddities
from eigenindex.gates.measuring.readings import (
    Figures,
    Reading,
    figures_of,
    read_ranks,
    read_values,
)
from eigenindex.gates.measuring.snapshot import Period, Snapshot, place_of
from eigenindex.gates.measuring.steps import Step
from eigenindex.gates.memory import Memory, Record
from eigenindex.model.index import WHOLE
from eigenindex.validation.tally import PERIODS_LOOKED_BACK

# Of the periods that are new or changed, only the latest this many are judged: ten years of months.
_MOST_JUDGED = 120


@dataclass(frozen=True)
class Timeline:
    """The periods to judge. A position is an index into `periods`.

    Attributes:
        snapshot: This run's data.
        memory: What the current run knew, or None on a first run.
        may_be_late: Whether gaps are filled from earlier periods, so that a column may come late.
    """

    snapshot: Snapshot
    memory: Memory | None
    may_be_late: bool
    _readings: dict[int, dict[str, Reading]] = field(default_factory=dict)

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
        return periods

    @cached_property
    def lead_in(self) -> list[Period]:
        """The known periods that come before the first, as when the source is a rolling window."""
        if not self.memory:
            return []
        known = [*self.memory.older, *self.published.values()]
        if not self.snapshot.is_panel:
            return known
        left = takewhile(lambda period: period.label not in self.snapshot.by_label, known)
        return [replace(period, place=place_of(period.label)) for period in left]

    def step_into(self, position: int) -> Step:
        """Give the step into a period from those before it."""
        return self._steps[position]

    @cached_property
    def _steps(self) -> list[Step]:
        line = [*self.lead_in, *self.periods]
        return [
            self._step(period, line[: len(self.lead_in) + position])
            for position, period in enumerate(self.periods)
        ]

    def _step(self, period: Period, line_before: list[Period]) -> Step:
        earlier = tuple(reversed(line_before[-MOST_REMEMBERED_STEPS:]))
        is_revision = period.label in self.published
        may_be_late = self.may_be_late and not is_revision
        return Step(period, earlier, is_revision=is_revision, may_be_late=may_be_late)

    def step_back_into(self, position: int) -> Step:
        """Give the step into a period from those after it, as if time ran backward."""
        later = self.periods[position + 1 :][:MOST_REMEMBERED_STEPS]
        period = self.periods[position]
        return Step(period, tuple(later), is_revision=period.label in self.published)

    def readings(self, position: int) -> dict[str, Reading]:
        """Read the step into a period."""
        if position not in self._readings:
            self._readings[position] = read_values(self.step_into(position))
        return self._readings[position]

    @cached_property
    def changed_positions(self) -> list[int]:
        """The periods that are new or differ from the current run's, or the latest of them."""
        positions = range(len(self.periods))
        return [position for position in positions if not self.is_unchanged(position)][
            -_MOST_JUDGED:
        ]

    def is_unchanged(self, position: int) -> bool:
        """Whether the current run had a period with the very same values."""
        period = self.periods[position]
        published = self.published.get(period.label)
        return published is not None and bool(period.same_columns(published).all())

    def history(self, position: int) -> list[Figures]:
        """Give the figures that show what is usual for a period.

        They are those of the steps before it, and of any that were published from it on. So a
        period that was accepted past a gate may be revised, or put right.
        """
        before = range(max(position - MOST_REMEMBERED_STEPS, 0), position)
        figures = [record.figures for record in self._dropped_records]
        figures += [self._usual_figures(earlier) for earlier in before]
        from_here_on = range(position, min(position + MOST_REMEMBERED_STEPS, len(self.periods)))
        published = [later for later in from_here_on if self.periods[later].label in self._records]
        return figures[-MOST_REMEMBERED_STEPS:] + [
            self._usual_figures(later) for later in published
        ]

    def _usual_figures(self, position: int) -> Figures:
        """Give the figures of a period as it was published, or as it is if it is new."""
        label = self.periods[position].label
        if label not in self._records:
            return figures_of(self.readings(position))
        assert self.memory
        if self.memory.is_complete:
            return self._records[label]
        if label not in self._completed:
            *line, period = [*self.lead_in, *map(self._as_published, range(position + 1))]
            found = figures_of(read_values(self._step(period, line)))
            self._completed[label] = _joined(found, self._records[label])
        return self._completed[label]

    def _as_published(self, position: int) -> Period:
        """Give a period as the current run had it, but with all that the source still shows."""
        period = self.periods[position]
        if self.is_unchanged(position):
            return period
        return self.published.get(period.label, period)

    @cached_property
    def _completed(self) -> dict[str, Figures]:
        """The figures of an incomplete memory that have been worked out again, by label."""
        return {}

    @cached_property
    def _records(self) -> dict[str, Figures]:
        """The figures that the current run had of each of its periods. They may be empty."""
        if not (self.memory and self.snapshot.is_panel):
            return {}
        remembered = {record.label: record.figures for record in self.memory.records}
        return {label: remembered.get(label, {}) for label in self.published}

    @cached_property
    def _dropped_records(self) -> list[Record]:
        """The remembered steps that the source no longer shows, which all earlier loads are."""
        if not self.memory:
            return []
        shown = self.snapshot.by_label.keys() - {WHOLE}
        records = [record for record in self.memory.records if record.label not in shown]
        if self.lead_in and not self.memory.is_complete:
            # What the stored sample can still show is added to the latest of them.
            latest = self.lead_in[-1]
            found = figures_of(read_values(self._step(latest, self.lead_in[:-1])))
            if records and records[-1].label == latest.label:
                found = _joined(found, records.pop().figures)
            records.append(Record(latest.label, found))
        return records

    @property
    def dropped_labels(self) -> list[str]:
        """The labels of the remembered periods that the source no longer has."""
        return [record.label for record in self._dropped_records]

    def records(self, rank_moves: Mapping[int, RankMoves], sensitivity: float) -> list[Record]:
        """List the figures of the latest steps, for the next run.

        Args:
            rank_moves: How far the entities moved in the ranking, for the positions where known.
            sensitivity: That of the gates.
        """
        records = list(self._dropped_records)
        for position in range(len(self.periods))[-MOST_REMEMBERED_STEPS:]:
            label = self.periods[position].label
            if not all(map(self.is_unchanged, range(max(position - 1, 0), position + 1))):
                figures = self._new_figures(position, rank_moves.get(position), sensitivity)
                records.append(Record(label, figures))
            elif label != WHOLE:
                records.append(Record(label, self._usual_figures(position)))
        return records[-MOST_REMEMBERED_STEPS:]

    def _new_figures(self, position: int, moves: RankMoves | None, sensitivity: float) -> Figures:
        step = self.step_into(position)
        readings = self.readings(position)
        if moves:
            step = replace(step, rank_moves=moves)
            readings = readings | read_ranks(step)
        if not step.is_correction:
            return figures_of(readings)
        # A correction of a few values says nothing of how far real updates go. What is kept of it
        # is what the table is like now, and whatever had to be accepted.
        figures = figures_of(read_values(Step(step.after)))
        for oddity in oddities(readings, self.history(position), sensitivity):
            unknown = np.full(len(oddity.reading.figure), np.nan)
            figures.setdefault(oddity.measure.name, unknown)[oddity.column] = oddity.figure
        return figures

    def older_periods(self) -> list[Period]:
        """List the periods before the source's first whose samples the next run will need."""
        lead_in = self.lead_in
        if self.lead_in and self.step_into(0).is_correction:
            # A corrected load takes the place of the one that it corrects.
            lead_in = lead_in[:-1]
        wanted = max(PERIODS_LOOKED_BACK - len(self.periods), 0)
        return lead_in[len(lead_in) - min(wanted, len(lead_in)) :]


def _joined(figures: Figures, others: Figures) -> Figures:
    """Join two sets of figures of the same step, taking the higher where both have one."""
    joined = dict(others)
    for name, found in figures.items():
        joined[name] = np.fmax(found, others.get(name, np.nan))
    return joined
