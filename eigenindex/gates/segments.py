"""Judging the segments of a panel side by side: one that lags, or whose rows have moved."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import polars as pl

from eigenindex.gates.reasons import Reason
from eigenindex.messages import listed, msg
from eigenindex.model.batch import PERIOD
from eigenindex.model.periods import ordered_together
from eigenindex.results.periods import rows_in
from eigenindex.results.tables import RunTables

_KEYS = pl.col(r"^k\d+$", PERIOD).cast(pl.String)


def late_segments(
    by: str, period_type: str, before: RunTables, after: RunTables
) -> Iterator[Reason]:
    """A reason for each segment that lacks a new period, though it has the period before."""
    known = set().union(*_periods(before).values())
    periods = _periods(after)
    every = known.union(*periods.values())
    # Periods without an order are taken in the order of their arrival.
    order = ordered_together(every, period_type) or [*sorted(known), *sorted(every - known)]
    for segment, present in periods.items():
        has_period = [period in present for period in order]
        # A segment that has never had two periods in a row is simply loaded less often.
        if sum(has_period) > 1 and not any(map(all, pairwise(has_period))):
            continue
        for previous, period in pairwise(order):
            if previous in present and period not in present and period not in known:
                text = msg("segments.late", by=by, segment=segment, period=period)
                yield Reason("group_gone", str(segment), period, 1.0, text)


def moved_rows(
    by: str,
    before: RunTables,
    after: RunTables,
    loaded_periods: Sequence[str],
    loaded_by_segment: Mapping[str | None, Sequence[str]],
) -> Iterator[Reason]:
    """A reason for each segment whose rows a ledger keeps, while the load has them in another."""
    old = _periods(before)
    for segment, periods in _periods(after).items():
        kept = periods.intersection(old.get(segment, ()), loaded_periods)
        kept = kept.difference(loaded_by_segment.get(segment, ()))
        if not kept:
            continue
        twice = _twice(after, segment, kept) - _twice(before, segment, kept)
        if twice > 0:
            which = listed(sorted(kept))
            text = msg("segments.moved", by=by, segment=segment, n=twice, periods=which)
            yield Reason("group_gone", str(segment), "", twice, text)


def _periods(folder: RunTables) -> dict[str | None, set[str]]:
    return {label: set(own.read("periods")["period"]) for label, own in folder.each().items()}


def _twice(folder: RunTables, label: str | None, periods: set[str]) -> int:
    """How many of a segment's rows in some periods are also in another segment."""
    rows = {n: rows_in(own, "scores", periods).select(_KEYS) for n, own in folder.each().items()}
    own = rows.pop(label)
    if not rows:
        return 0
    both = own.join(pl.concat(rows.values()), own.collect_schema().names(), "semi")
    return int(both.select(pl.len()).collect().item())
