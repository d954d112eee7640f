"""The gates that look at the segments of a panel side by side.

Under `by`, each segment passes the other gates on its own. These run when the segments are
combined, and find what no single one shows: a segment that lags behind the others, and rows that
have moved from one segment to another.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import polars as pl

from eigenindex.gates.reasons import Reason
from eigenindex.messages import listed, msg
from eigenindex.model.batch import PERIOD
from eigenindex.model.periods import ordered_together
from eigenindex.results.periods import rows_in
from eigenindex.results.tables import RunTables

# The stored key columns, k0, k1 and so on, and the period.
_KEYS_AS_TEXT = pl.col(r"^k\d+$", PERIOD).cast(pl.String)


def late_segments(
    by: str, period_type: str, before: RunTables, after: RunTables
) -> Iterator[Reason]:
    """Find segments that lack a new period which others have, though they have the one before it.

    Args:
        by: The column that makes the segments.
        period_type: The period column's type in DuckDB.
        before: The published run's tables.
        after: Those of the run on trial.
    """
    old_periods = set().union(*_periods_by_segment(before).values())
    periods_by_segment = _periods_by_segment(after)
    all_periods = old_periods.union(*periods_by_segment.values())
    order = ordered_together(all_periods, period_type)
    if not order:  # then they are taken in the order of their arrival
        order = [*sorted(old_periods), *sorted(all_periods - old_periods)]
    for segment, periods in periods_by_segment.items():
        if _is_loaded_less_often(periods, order):
            continue
        for previous, period in pairwise(order):
            if previous in periods and period not in periods and period not in old_periods:
                text = msg("segments.late", by=by, segment=segment, period=period)
                yield Reason(gate="group_gone", subject=str(segment), period=period, text=text)


def _is_loaded_less_often(periods: set[str], order: Sequence[str]) -> bool:
    """Whether a segment has several periods, and never two in a row."""
    has_two_in_a_row = any(
        previous in periods and period in periods for previous, period in pairwise(order)
    )
    return len(periods) > 1 and not has_two_in_a_row


def moved_rows(
    by: str,
    before: RunTables,
    after: RunTables,
    loaded_periods: Sequence[str],
    loaded_by_segment: Mapping[str | None, Sequence[str]],
) -> Iterator[Reason]:
    """Find rows that a ledger keeps in one segment, while the source now has them in another.

    If all of a segment's rows in a period move, the source no longer has that period for it. The
    ledger then keeps the old rows, and they would be ranked twice.

    Args:
        by: The column that makes the segments.
        before: The published run's tables.
        after: Those of the run on trial.
        loaded_periods: The periods that the source has.
        loaded_by_segment: Those that it has for each segment.
    """
    old_periods = _periods_by_segment(before)
    for segment, periods in _periods_by_segment(after).items():
        reloaded = periods.intersection(old_periods.get(segment, ()), loaded_periods)
        kept = reloaded.difference(loaded_by_segment.get(segment, ()))
        if not kept:
            continue
        moved = _count_doubled(after, segment, kept) - _count_doubled(before, segment, kept)
        if moved > 0:
            text = msg(
                "segments.moved", by=by, segment=segment, n=moved, periods=listed(sorted(kept))
            )
            yield Reason(gate="group_gone", subject=str(segment), size=moved, text=text)


def _periods_by_segment(tables: RunTables) -> dict[str | None, set[str]]:
    return {
        segment: set(segment_tables.read("periods")["period"])
        for segment, segment_tables in tables.each().items()
    }


def _count_doubled(tables: RunTables, segment: str | None, periods: set[str]) -> int:
    """Count the rows of a segment, in some periods, whose keys are also in another segment."""
    keys_by_segment = {
        label: rows_in(segment_tables, "scores", periods).select(_KEYS_AS_TEXT)
        for label, segment_tables in tables.each().items()
    }
    keys = keys_by_segment.pop(segment)
    if not keys_by_segment:
        return 0
    other_keys = pl.concat(keys_by_segment.values())
    doubled = keys.join(other_keys, keys.collect_schema().names(), "semi")
    return int(doubled.select(pl.len()).collect().item())
