"""Matching the rows of two runs, or of two periods, by their keys.

A definition may be edited between two runs, so their entity columns may differ in name, order and
type. In SQL here, `b` is a row from before and `a` one from after.
"""

from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import polars as pl

from eigenindex.database import sql
from eigenindex.database.columns import travel_type
from eigenindex.database.connections import scratch_database
from eigenindex.model.batch import PERIOD, Key, row_label
from eigenindex.model.index import FittedIndex
from eigenindex.pca_ops.arrays import Integers
from eigenindex.results.periods import ranked_rows_by_period
from eigenindex.results.store.results import StoredRun
from eigenindex.schemas.definition.settings import fold

# Scores that differ by less than this many standard deviations differ only by rounding.
_ROUNDING = 1e-9
# The points of `percentile` beyond which a row's move in the ranking is a leap, and a long one.
_LEAP = 20
_LONG_LEAP = 50
# A row that moves by fewer points has only made way for a few others.
_SHIFT = 0.1
_MOVE = "abs(a.percentile - b.percentile)"
_COUNTS_OF_MOVES = (
    f"count(*) AS rows, count(*) FILTER ({_MOVE} > {_SHIFT}) AS moved, "
    f"count(*) FILTER ({_MOVE} > {_LEAP}) AS leaps, "
    f"count(*) FILTER ({_MOVE} > {_LONG_LEAP}) AS long_leaps"
)


class RankMoves(NamedTuple):
    """How many rows two rankings share, and how many moved: at all, by a fifth, by a half."""

    rows: int
    moved: int
    leaps: int
    long_leaps: int


class RankedPeriod(NamedTuple):
    """One period of a run. That of a run without periods has the empty label."""

    stored: StoredRun
    label: str

    @property
    def relation(self) -> str:
        """SQL for its rows of `scores`."""
        scores = self.stored.tables.within([self.label]).relation("scores")
        if not self.label:
            return scores
        return f"(FROM {scores} WHERE CAST({PERIOD} AS VARCHAR) = {sql.text(self.label)})"


class FittedRun(NamedTuple):
    """A run with its models."""

    stored: StoredRun
    fitted: FittedIndex


@dataclass(frozen=True, kw_only=True)
class Overlap:
    """How the rows of one period that two runs both rank have changed."""

    period: str
    rows: int
    rank_correlation: float | None = 1.0  # None if all of them tie in either run
    scores_revised: int = 0
    ranks_revised: int = 0
    largest_revision: float = 0.0  # of a score
    moved: int = 0  # as in `RankMoves`
    leaps: int = 0
    long_leaps: int = 0


def score_tolerance(fitted: FittedIndex) -> float:
    """How far two of its scores may differ and still count as the same."""
    return _ROUNDING * min(model.solution.score_sd for model in fitted.models.values())


def keys_match(before: tuple[Key, ...], after: tuple[Key, ...]) -> bool:
    """Whether rows can be matched: both have as many keys, and both or neither have a period."""
    return len(before) == len(after) and _has_period(before) == _has_period(after)


def comparable(before: StoredRun, after: StoredRun) -> bool:
    """Whether the rows of two runs can be matched."""
    return keys_match(before.run.keys, after.run.keys)


def same_entity(before: StoredRun, after: StoredRun) -> str:
    """SQL for whether a row `b` of one run and a row `a` of the other are of the same entity."""
    return " AND ".join(_equal(old, new) for old, new in _entity_keys(before, after))


def overlaps(
    before: StoredRun, after: StoredRun, standing: Collection[str], tolerance: float, scratch: Path
) -> list[Overlap]:
    """Compare each period that two runs both rank. The `standing` ones are known to be equal."""
    if not comparable(before, after):
        return []
    counts = ranked_rows_by_period(after.tables)
    results = [Overlap(period=period, rows=counts[period]) for period in counts.keys() & standing]
    to_compare = (counts.keys() & ranked_rows_by_period(before.tables)).difference(standing)
    if to_compare:
        query = _overlaps_query(before, after, to_compare, tolerance)
        with closing(scratch_database(scratch)) as connection:
            rows = connection.sql(query).to_arrow_table().to_pylist()
        results += [Overlap(**row) for row in rows if row["period"] in to_compare]
    return sorted(results, key=lambda overlap: overlap.period)


def rank_moves(
    pairs: Sequence[tuple[RankedPeriod, RankedPeriod]], scratch: Path
) -> list[RankMoves]:
    """Count how the same entities moved from the first to the second period of each pair."""
    if not pairs:
        return []
    queries = [f"SELECT {_COUNTS_OF_MOVES} FROM {_joined('JOIN', *pair)}" for pair in pairs]
    with closing(scratch_database(scratch)) as connection:
        return [RankMoves(*connection.sql(query).fetchall()[0]) for query in queries]


def furthest_movers(
    before: RankedPeriod, after: RankedPeriod, count: int, scratch: Path
) -> list[tuple[str, int]]:
    """Name the entities that moved furthest in the ranking, each with its move in places."""
    query = (
        f"SELECT abs(a.rank - b.rank), {_entity_of(before)} FROM {_joined('JOIN', before, after)} "
        f"ORDER BY {_MOVE} DESC, b.rank LIMIT {count}"
    )
    with closing(scratch_database(scratch)) as connection:
        return [(row_label(keys), places) for places, *keys in connection.sql(query).fetchall()]


def gone_rows(before: RankedPeriod, after: RankedPeriod, count: int, scratch: Path) -> list[str]:
    """Name the highest ranked of the entities that only the earlier period has."""
    query = (
        f"SELECT {_entity_of(before)} FROM {_joined('ANTI JOIN', before, after)} "
        f"ORDER BY b.rank LIMIT {count}"
    )
    with closing(scratch_database(scratch)) as connection:
        return [row_label(keys) for keys in connection.sql(query).fetchall()]


def _joined(join: str, before: RankedPeriod, after: RankedPeriod) -> str:
    condition = same_entity(before.stored, after.stored)
    return f"{before.relation} AS b {join} {after.relation} AS a ON {condition}"


def _entity_of(period: RankedPeriod) -> str:
    return ", ".join(f"b.{key.field}" for key in period.stored.run.keys if key.field != PERIOD)


def earlier_places(
    before: StoredRun, after: StoredRun, old_rows: pl.DataFrame, new_rows: pl.DataFrame
) -> Integers:
    """For each of the new rows, the place among the old ones of the same entity, or else -1.

    Both frames have their run's keys, and a column `pair`, which numbers the pairs of periods that
    are compared. Two rows match only if they have the same number there.
    """
    old_keys = [pl.col("pair")]
    new_keys = [pl.col("pair")]
    for old, new in _entity_keys(before, after):
        common = _common_type(old, new, old_rows.schema[old.field], new_rows.schema[new.field])
        old_keys.append(pl.col(old.field).cast(common).alias(new.field))
        new_keys.append(pl.col(new.field).cast(common))
    wanted = new_rows.select(new_keys)
    numbered = old_rows.select(old_keys).with_row_index("place")
    places = wanted.join(numbered, on=wanted.columns, how="left", maintain_order="left")["place"]
    return places.cast(pl.Int64).fill_null(-1).to_numpy()


def _overlaps_query(
    before: StoredRun, after: StoredRun, periods: Collection[str], tolerance: float
) -> str:
    """Write the query that compares, in each period, the scores and ranks that both runs have."""
    period = "''"
    condition = same_entity(before, after)
    if after.run.has_periods:
        period = f"a.{PERIOD}"
        condition += f" AND {_equal(before.run.period_key, after.run.period_key)}"
    return f"""
        SELECT CAST({period} AS VARCHAR) AS period,
            {_COUNTS_OF_MOVES},
            nullif(corr(a.rank, b.rank), 'nan'::DOUBLE) AS rank_correlation,
            count(*) FILTER (abs(a.score - b.score) > {sql.number(tolerance)}) AS scores_revised,
            count(*) FILTER (a.rank != b.rank) AS ranks_revised,
            max(abs(a.score - b.score)) AS largest_revision
        FROM {after.tables.within(periods).relation("scores")} AS a
        JOIN {before.tables.within(periods).relation("scores")} AS b ON {condition}
        GROUP BY {period}
    """


def _has_period(keys: tuple[Key, ...]) -> bool:
    return any(key.field == PERIOD for key in keys)


def _entity_keys(before: StoredRun, after: StoredRun) -> list[tuple[Key, Key]]:
    """The entity columns of two comparable runs in pairs: by name, or else by their order."""
    old = [key for key in before.run.keys if key.field != PERIOD]
    new = [key for key in after.run.keys if key.field != PERIOD]
    if {fold(key.name) for key in old} == {fold(key.name) for key in new}:
        old.sort(key=lambda key: fold(key.name))
        new.sort(key=lambda key: fold(key.name))
    return list(zip(old, new, strict=True))


def _kind(key: Key) -> str:
    """Keys of one kind are compared as they are, so that 1 matches 1.0. Others go as text."""
    kind = travel_type(key.type)
    if kind in ("VARCHAR", "DATE", "BOOLEAN"):
        return kind
    return "number"


def _equal(old: Key, new: Key) -> str:
    if _kind(old) == _kind(new):
        return f"b.{old.field} = a.{new.field}"
    return f"CAST(b.{old.field} AS VARCHAR) = CAST(a.{new.field} AS VARCHAR)"


def _common_type(old: Key, new: Key, old_type: pl.DataType, new_type: pl.DataType) -> pl.DataType:
    """The type in which polars compares two keys as `_equal` does."""
    if old_type == new_type:
        return old_type
    if _kind(old) != _kind(new):
        return pl.String()
    if old_type.is_integer() and new_type.is_integer():
        return pl.Int128()
    return pl.Float64()
