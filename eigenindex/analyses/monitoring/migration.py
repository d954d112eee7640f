"""Migration: how many entities went from each grade to each, between two periods or two runs."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import polars as pl

from eigenindex.analyses.analysis import Analysis, Output, RankedSegment, left_out
from eigenindex.analyses.changes.comparing import comparable, same_entity
from eigenindex.database import sql
from eigenindex.database.connections import scratch_database
from eigenindex.model.batch import PERIOD
from eigenindex.model.index import WHOLE
from eigenindex.results.periods import PeriodPair, period_pairs
from eigenindex.results.store.results import StoredRun
from eigenindex.schemas.definition.settings import Settings


def migration_matrix(rows: pl.DataFrame, settings: Settings) -> tuple[list[str], list[list[int]]]:
    """One period's rows of `migration` as a matrix: the grades, and the counts from each."""
    counts = {
        (before, after): count
        for before, after, count in rows["grade_before", "grade_after", "rows"].rows()
    }
    declared = settings.grades.names if settings.grades else ()
    # A period from before the grades were changed may have others.
    grades = list(dict.fromkeys([*declared, *(grade for move in counts for grade in move)]))
    return grades, [[counts.get((before, after), 0) for after in grades] for before in grades]


def _migrate(ranking: RankedSegment) -> Output:
    current = ranking.stored
    if ranking.layout.periods:
        standing = ranking.standing.of_table("migration", ranking.tables)
        pairs = [pair for pair in period_pairs(ranking.tables) if pair.after not in standing.labels]
        return Output(frames={"migration": _moves(current, current, pairs, ranking.writer.folder)})
    if not ranking.previous:
        return left_out()
    earlier = ranking.previous.stored
    if "grade" not in earlier.tables.columns("scores") or not comparable(earlier, current):
        return left_out()
    moves = _moves(earlier, current, [PeriodPair(WHOLE, WHOLE)], ranking.writer.folder)
    return Output(frames={"migration": moves})


def _moves(
    before: StoredRun, after: StoredRun, pairs: Sequence[PeriodPair], scratch: Path
) -> pl.DataFrame:
    """Count the moves from each pair's earlier period in one run to its later one in another."""
    old_scores = before.tables.within(pair.before for pair in pairs).relation("scores")
    new_scores = after.tables.within(pair.after for pair in pairs).relation("scores")
    period = ""
    condition = same_entity(before, after)
    if after.run.has_periods:
        label = f"CAST(a.{PERIOD} AS VARCHAR)"
        period = f"{label} AS {PERIOD}, "
        condition += f" AND CAST(b.{PERIOD} AS VARCHAR) = {_period_before(label, pairs)}"
    query = f"""
        SELECT {period}b.grade AS grade_before, a.grade AS grade_after, count(*) AS rows
        FROM {new_scores} AS a JOIN {old_scores} AS b ON {condition}
        WHERE a.grade IS NOT NULL AND b.grade IS NOT NULL
        GROUP BY ALL ORDER BY ALL
    """
    with closing(scratch_database(scratch)) as connection:
        return pl.DataFrame(connection.sql(query).pl())


def _period_before(label: str, pairs: Sequence[PeriodPair]) -> str:
    """SQL for the period that is paired with a given one, which is NULL if none is."""
    if not pairs:
        return "NULL"
    cases = [f"WHEN {sql.text(pair.after)} THEN {sql.text(pair.before)}" for pair in pairs]
    return f"CASE {label} {' '.join(cases)} END"


MIGRATION = Analysis(
    name="migration",
    run=_migrate,
    tables=("migration",),
    applies=lambda definition, source: definition.grades is not None,
    stage="monitor",
)
