"""Judging the segments of a panel side by side: one that lags, or whose rows have moved."""

from collections.abc import Iterator, Sequence

import polars as pl

from eigenindex.analyses.gates.reasons import Reason
from eigenindex.analyses.ledger import rows_in
from eigenindex.messages import listed, msg
from eigenindex.model.batch import PERIOD
from eigenindex.results.run_folder import RunFolder

_KEYS = pl.col(r"^k\d+$", PERIOD).cast(pl.String)


def segment_reasons(
    by: str, before: RunFolder, after: RunFolder, source: dict[str | None, Sequence[str]]
) -> Iterator[Reason]:
    """Each reason, given the periods that the source has of each segment, and of all under None."""
    if not (source[None] and before.has("segments")):
        return
    old, new = (_periods(folder) for folder in (before, after))
    latest, known = source[None][-1], set().union(*old.values())
    for label in filter(new.__contains__, old):
        if latest not in known | new[label] and old[label] == known:
            text = msg("segments.late", by=by, segment=label, period=latest)
            yield Reason("group_gone", str(label), latest, 1.0, text)
        kept = (
            (old[label] & new[label]).intersection(source[None]).difference(source.get(label, ()))
        )
        if kept and (twice := _twice(after, label, kept) - _twice(before, label, kept)) > 0:
            text = msg(
                "segments.moved", by=by, segment=label, n=twice, periods=listed(sorted(kept))
            )
            yield Reason("group_gone", str(label), "", twice, text)


def _periods(folder: RunFolder) -> dict[str | None, set[str]]:
    return {label: set(own.read("periods")["period"]) for label, own in folder.each().items()}


def _twice(folder: RunFolder, label: str | None, periods: set[str]) -> int:
    """How many of a segment's rows in some periods are also in another segment."""
    rows = {n: rows_in(own, "scores", periods).select(_KEYS) for n, own in folder.each().items()}
    own = rows.pop(label)
    if not rows:
        return 0
    both = own.join(pl.concat(rows.values()), own.collect_schema().names(), "semi")
    return int(both.select(pl.len()).collect().item())
