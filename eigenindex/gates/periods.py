"""The gates that judge the series of periods, where a single step cannot show the fault.

They find a period that is skipped, misspelt or left without a row to rank, and rows that drain away
over many steps.
"""

from collections.abc import Iterator, Sequence

from eigenindex.gates.deciding.limits import ROUNDING
from eigenindex.gates.measuring.snapshot import Period, place_of
from eigenindex.gates.ranking import most_rows_gone
from eigenindex.gates.reasons import Reason
from eigenindex.gates.timeline import Timeline
from eigenindex.messages import listed, msg
from eigenindex.model.periods import is_written_unlike, skips_a_period
from eigenindex.schemas.definition.operation import Gates

# A message shows this many other periods, for their pattern.
_PERIODS_SHOWN = 3
# A label with fewer characters than a year is cut short, if at least so many others are that long.
_YEAR_LENGTH = 4
_FEWEST_FULL_LABELS = 3
# Unless `gates.new_period_rows` gives a number, a panel may drain to this share of its rows.
_LEAST_SHARE_OF_ROWS = 0.8
# A fall that has happened this often, as at weekends, is part of the series.
_OFTEN = 2


def reasons(timeline: Timeline, gates: Gates, others: Sequence[Reason]) -> list[Reason]:
    """Find the faults of the series. `others` are the reasons that its steps have given."""
    found: list[Reason] = []
    positions = timeline.changed_positions if timeline.published else []
    for position in positions:
        period = timeline.periods[position]
        if period.label in timeline.published:
            continue
        found += _misspelt(period, timeline, gates)
        if not any(later.label in timeline.published for later in timeline.periods[position:]):
            found += _skipped_before(period, timeline, gates)
    found += _without_ranked_rows(timeline, gates)
    if not any(reason.gate in ("new_period_rows", "rows_gone") for reason in [*others, *found]):
        found += _drained(timeline, gates)
    return found


def _skipped_before(period: Period, timeline: Timeline, gates: Gates) -> Iterator[Reason]:
    """Find that a regular series has left out a period just before this new one."""
    if not (gates.skipped_period and timeline.snapshot.ordered):
        return
    labels = [in_source.label for in_source in timeline.snapshot.periods]
    remembered = timeline.dropped_labels + list(timeline.published)
    dropped = [label for label in dict.fromkeys(remembered) if label not in labels]
    earlier = dropped + labels[: labels.index(period.label)]
    if skips_a_period([*earlier, period.label]):
        shown = ", ".join(earlier[-_PERIODS_SHOWN:])
        text = msg("gate.skipped_period", earlier=shown, period=period.label)
        yield Reason(gate="skipped_period", period=period.label, text=text)


def _misspelt(period: Period, timeline: Timeline, gates: Gates) -> Iterator[Reason]:
    """Find that a new period is not written like the others, as `20` after `2019`."""
    if gates.skipped_period and _is_misspelt(period.label, timeline):
        others = listed(timeline.published, _PERIODS_SHOWN)
        text = msg("gate.period_misspelt", period=period.label, others=others)
        yield Reason(gate="skipped_period", period=period.label, text=text)


def _is_misspelt(label: str, timeline: Timeline) -> bool:
    others = timeline.published
    if not (timeline.memory and others):
        return False
    if len(others) >= _FEWEST_FULL_LABELS and len(label) < _YEAR_LENGTH <= min(map(len, others)):
        return True
    is_text = timeline.snapshot.keys[-1].type == "VARCHAR"
    return is_text and timeline.memory.snapshot.ordered and is_written_unlike(label, others)


def _without_ranked_rows(timeline: Timeline, gates: Gates) -> Iterator[Reason]:
    """Find new periods in which no row can be ranked. They are in no step of the timeline."""
    if not (timeline.memory and gates.new_period_rows):
        return
    old_labels = {period.label for period in timeline.memory.snapshot.periods}
    # Empty periods at the start of an ordered series are no fault: the data begin later.
    previous = None
    if not timeline.snapshot.ordered:
        previous = timeline.periods[0]
    for period in timeline.snapshot.periods:
        if period.rows:
            previous = period
        elif previous and period.label not in old_labels:
            text = msg(
                "gate.no_ranked_rows",
                period=period.label,
                usual=previous.rows,
                before=previous.label,
            )
            yield Reason(gate="new_period_rows", period=period.label, text=text)


def _drained(timeline: Timeline, gates: Gates) -> Iterator[Reason]:
    """Find that losses of rows, each small enough to pass, have added up to more than the limit."""
    memory = timeline.memory
    least_share = _least_share_of_rows(timeline, gates)
    if not (gates.drain and least_share and memory):
        return
    latest = timeline.periods[-1]
    rows_before = memory.snapshot.last.rows
    if latest.rows < least_share * rows_before:
        return  # One large fall is for another gate.
    history = timeline.history(len(timeline.periods) - 1)
    falls = [figures["fewer_rows"][0] for figures in history if "fewer_rows" in figures]
    if sum(fall > 1 - least_share for fall in falls) >= _OFTEN:
        return  # A series that often falls so far has no level to drain from.
    if latest.rows >= rows_before or latest.rows >= least_share * memory.peak_rows - ROUNDING:
        return
    peak = msg("when.run", run=memory.peak_place)
    if latest.label:
        peak = place_of(memory.peak_place)
    share_lost = 1 - latest.rows / memory.peak_rows
    text = msg(
        "gate.drain",
        most=memory.peak_rows,
        peak=peak,
        rows=latest.rows,
        now=latest.place,
        share=share_lost,
    )
    yield Reason(gate="drain", size=share_lost, text=text)


def _least_share_of_rows(timeline: Timeline, gates: Gates) -> float | None:
    """Give the share of its rows that a single step must keep, or None if there is no limit."""
    if timeline.snapshot.is_panel:
        if not gates.new_period_rows:
            return None
        return gates.fixed_limit("new_period_rows") or _LEAST_SHARE_OF_ROWS
    most_gone = most_rows_gone(gates)
    if not most_gone:
        return None
    return 1 - most_gone
