"""Which steps of a run's data are put on trial, and against which history.

Only the periods that are new or changed are judged, so a fault that was once accepted does not hold
every later run. Each is set beside a neighbour that can vouch for it:

- Usually that is the period before, or the last load of a table without periods.
- A period that comes before all the unchanged ones is set beside the period after it.
- If every period has changed, the latest is also set beside its published self.
- On a first run, the latest period is judged by the earlier ones, and by a kept model's fitted
  rows. An earlier period is at fault only if it breaks from both of its neighbours.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from eigenindex.gates.deciding.rule import MOST_REMEMBERED_STEPS, Oddity, oddities
from eigenindex.gates.fitted_rows import fitted_period
from eigenindex.gates.measuring import MEASURES
from eigenindex.gates.measuring.readings import Figures, Reading, figures_of, read_values
from eigenindex.gates.measuring.steps import Step
from eigenindex.gates.timeline import Timeline
from eigenindex.model.index import FittedIndex
from eigenindex.schemas.definition.operation import Gates

# A first run has a history if it has this many periods: two for a step, and the one on trial.
_FEWEST_PERIODS = 3
# A first run judges many past periods, each with a chance of a false alarm, and the user can seldom
# mend them. So they are judged with this share of the sensitivity.
_SENSITIVITY_IN_THE_PAST = 0.5


@dataclass(frozen=True, kw_only=True)
class Trial:
    """A step, with the readings that are to be judged.

    Attributes:
        step: The step.
        readings: Those of the measures that apply to it.
        history: The figures that show what is usual.
        oddities: What the rule finds odd among the readings.
        next_label: For a past period that breaks from both neighbours, the later one.
    """

    step: Step
    readings: dict[str, Reading]
    history: Sequence[Figures]
    oddities: Sequence[Oddity]
    next_label: str = ""


def trial(
    step: Step, readings: dict[str, Reading], history: Sequence[Figures], sensitivity: float
) -> Trial:
    """Put some readings of a step before the rule."""
    found = oddities(readings, history, sensitivity)
    if found and step.is_correction:
        # Putting a typing error right is no fault. What is counted of the new values still is.
        found = [oddity for oddity in found if not _is_of_mending(oddity, step)]
    return Trial(step=step, readings=readings, history=history, oddities=found)


def _is_of_mending(oddity: Oddity, step: Step) -> bool:
    measure = oddity.measure
    return measure.is_by_column and not measure.needs_history and step.mended_columns[oddity.column]


def trials_of(timeline: Timeline, gates: Gates, kept: FittedIndex | None) -> Iterator[Trial]:
    """Give all the trials of a run. `kept` has its models, if it fits none of its own."""
    if timeline.published:
        yield from _of_changed_periods(timeline, gates.sensitivity)
        return
    if kept:
        yield _against_fitted_rows(timeline, kept, gates.sensitivity)
    has_history = timeline.snapshot.ordered and len(timeline.periods) >= _FEWEST_PERIODS
    if gates.broken_period and has_history:
        *past, latest = timeline.changed_positions
        for position in past:
            yield from _against_both_neighbours(timeline, position, gates.sensitivity)
        yield _against_those_before(timeline, latest, gates.sensitivity)


def _of_changed_periods(timeline: Timeline, sensitivity: float) -> Iterator[Trial]:
    unchanged = filter(timeline.is_unchanged, range(len(timeline.periods)))
    first_unchanged = next(unchanged, None)
    for position in timeline.changed_positions:
        if position >= (first_unchanged or 0) or timeline.lead_in:
            yield _against_those_before(timeline, position, sensitivity)
            continue
        step = timeline.step_back_into(position)
        # Earlier years often cover fewer entities, so only the values are judged.
        readings = _only(read_values(step), "cells", "column", "rows")
        yield trial(step, readings, timeline.history(position), sensitivity)

    revised = [
        position
        for position in timeline.changed_positions
        if timeline.periods[position].label in timeline.published
    ]
    if revised and first_unchanged is None and not timeline.lead_in:
        period = timeline.periods[revised[-1]]
        step = Step(period, (timeline.published[period.label],), is_revision=True)
        readings = read_values(step)
        # A revision that leaves values as they were is no sign that they are stale.
        del readings["repeats"], readings["stale_rows"]
        yield trial(step, readings, timeline.history(revised[-1]), sensitivity)


def _against_those_before(timeline: Timeline, position: int, sensitivity: float) -> Trial:
    step = timeline.step_into(position)
    return trial(step, timeline.readings(position), timeline.history(position), sensitivity)


def _against_fitted_rows(timeline: Timeline, kept: FittedIndex, sensitivity: float) -> Trial:
    latest = timeline.periods[-1]
    model = kept.models.get(latest.label) or next(reversed(kept.models.values()))
    fitted_rows, figures = fitted_period(model)
    step = Step(latest, (fitted_rows,))
    return trial(step, _only(read_values(step), "cells", "column"), [figures], sensitivity)


def _against_both_neighbours(
    timeline: Timeline, position: int, sensitivity: float
) -> Iterator[Trial]:
    """Try a past period for the faults of whole columns that come with it and go with the next.

    A gap in the past, or a single wild value, is often just what the source has.
    """
    if not position:
        return
    sensitivity *= _SENSITIVITY_IN_THE_PAST
    first = max(position - MOST_REMEMBERED_STEPS, 0)
    stop = min(position + MOST_REMEMBERED_STEPS, len(timeline.periods))
    others = [*range(first, position), *range(position + 2, stop)]
    history = [figures_of(timeline.readings(other)) for other in others]
    of_columns = _only(timeline.readings(position), "column")
    into = trial(timeline.step_into(position), of_columns, history, sensitivity)
    if not into.oddities:
        return
    after = timeline.periods[position + 1]
    across = _only(read_values(Step(after, into.step.earlier)), "column")
    # What changed from one neighbour to the other is a real change, and counts as usual.
    history.append(figures_of(across))
    from_after = _only(read_values(timeline.step_back_into(position)), "column")
    columns = {oddity.column for oddity in oddities(from_after, history, sensitivity)}
    broken = [odd for odd in oddities(into.readings, history, sensitivity) if odd.column in columns]
    if broken:
        # All the odd readings of those columns are kept, since the others help to tell the cause.
        columns = {oddity.column for oddity in broken}
        of_cells = oddities(_only(timeline.readings(position), "cells"), history, sensitivity)
        broken += [oddity for oddity in of_cells if oddity.column in columns]
        yield replace(into, readings={}, oddities=broken, next_label=after.label)


def _only(readings: dict[str, Reading], *about: str) -> dict[str, Reading]:
    return {name: reading for name, reading in readings.items() if MEASURES[name].about in about}
