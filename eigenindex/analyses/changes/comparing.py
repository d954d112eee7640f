"""Joining the rows of two runs, or of two periods."""

from collections.abc import Collection
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from eigenindex.database import sql
from eigenindex.database.columns import travel_type
from eigenindex.database.connections import scratch_database
from eigenindex.model.batch import PERIOD, Key
from eigenindex.model.index import FittedIndex
from eigenindex.pca_ops.arrays import Integers
from eigenindex.results.store.results import StoredRun
from eigenindex.schemas.definition.settings import fold

Fitted = tuple[StoredRun, FittedIndex]


@dataclass(frozen=True)
class Overlap:
    """The rows of one period that two runs both rank."""

    period: str
    rows: int
    rank_correlation: float | None
    scores_revised: int
    ranks_revised: int
    largest_revision: float


def _entity_keys(before: StoredRun, after: StoredRun) -> list[tuple[Key, Key]] | None:
    """The entity columns of two runs in pairs, or None if their keys are of different kinds."""
    was, now = before.run.keys, after.run.keys
    if len(was) != len(now) or (was[-1].field == PERIOD) != (now[-1].field == PERIOD):
        return None
    old, new = ([key for key in keys if key.field != PERIOD] for keys in (was, now))
    if {fold(key.name) for key in old} == {fold(key.name) for key in new}:
        old, new = (sorted(keys, key=lambda key: fold(key.name)) for keys in (old, new))
    return list(zip(old, new, strict=True))


def _kind(key: Key) -> str:
    """Keys of one kind are compared as they are, so that 1 matches 1.0. Others, as text."""
    kind = travel_type(key.type)
    return kind if kind in ("VARCHAR", "DATE", "BOOLEAN") else "number"


def comparable(before: StoredRun, after: StoredRun) -> bool:
    """Whether the rows of two runs can be matched."""
    return _entity_keys(before, after) is not None


def matching(before: StoredRun, after: StoredRun, period_too: bool = False) -> str:
    """SQL for whether a row `b` of one run and a row `a` of the other are of the same entity."""
    keys = _entity_keys(before, after) or []
    keys += [(before.run.keys[-1], after.run.keys[-1])] if period_too else []
    return " AND ".join(
        f"b.{b.field} = a.{a.field}"
        if _kind(b) == _kind(a)
        else f"CAST(b.{b.field} AS VARCHAR) = CAST(a.{a.field} AS VARCHAR)"
        for b, a in keys
    )


def ranked_rows(run: StoredRun) -> dict[str, int]:
    """The periods of a run that have ranked rows, earliest first, with how many."""
    rows = run.folder.read("periods")["period", "rows_ranked"].rows() if run.run.rows_ranked else []
    return {period: count for period, count in rows if count}


def overlaps(
    before: StoredRun, after: StoredRun, same: Collection[str], tolerance: float, scratch: Path
) -> list[Overlap]:
    """How each period's rows compare between two runs, which share those of the `same` periods."""
    if not comparable(before, after):
        return []
    counts = ranked_rows(after)
    found = [Overlap(one, counts[one], 1.0, 0, 0, 0.0) for one in counts.keys() & same]
    if periods := (counts.keys() & ranked_rows(before)) - set(same):
        panel = after.run.keys[-1].field == PERIOD
        label, match = f"a.{PERIOD}" if panel else "''", matching(before, after, panel)
        old, new = (run.folder.within(periods).relation("scores") for run in (before, after))
        with closing(scratch_database(scratch)) as connection:
            rows = connection.sql(
                f"SELECT CAST({label} AS VARCHAR), count(*), "
                "nullif(corr(a.rank, b.rank), 'nan'::DOUBLE), "
                f"count(*) FILTER (abs(a.score - b.score) > {sql.number(tolerance)}), "
                "count(*) FILTER (a.rank != b.rank), max(abs(a.score - b.score)) "
                f"FROM {new} AS a JOIN {old} AS b ON {match} GROUP BY {label}"
            ).fetchall()
        found += [Overlap(*row) for row in rows if row[0] in periods]
    return sorted(found, key=lambda one: one.period)


def earlier_places(
    before: StoredRun, after: StoredRun, was: pl.DataFrame, now: pl.DataFrame
) -> Integers:
    """For each row of `now`, the place of its entity and `pair` in `was`, or -1."""
    left, right = [pl.col("pair")], [pl.col("pair")]
    for b, a in _entity_keys(before, after) or ():
        types = {was.schema[b.field], now.schema[a.field]}
        common = pl.Int128 if all(one.is_integer() for one in types) else pl.Float64
        kind = types.pop() if len(types) == 1 else common if _kind(b) == _kind(a) else pl.String
        left.append(pl.col(a.field).cast(kind))
        right.append(pl.col(b.field).cast(kind).alias(a.field))
    own, theirs = now.select(left), was.select(right).with_row_index("place")
    places = own.join(theirs, own.columns, "left", maintain_order="left")["place"]
    return places.cast(pl.Int64).fill_null(-1).to_numpy()
