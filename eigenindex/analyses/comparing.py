"""Joining the rows of two runs, or of two periods."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from eigenindex.database import sql
from eigenindex.database.columns import travel_type
from eigenindex.database.connections import scratch_database
from eigenindex.model.batch import PERIOD, Key
from eigenindex.model.fitted import FittedIndex
from eigenindex.results.store import StoredRun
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


def _same_entity(before: Sequence[Key], after: Sequence[Key]) -> str | None:
    """SQL that matches entities of `b` and `a`, or None if their keys are of different kinds."""
    if len(before) != len(after) or (before[-1].field == PERIOD) != (after[-1].field == PERIOD):
        return None
    old, new = ([key for key in keys if key.field != PERIOD] for keys in (before, after))
    if {fold(key.name) for key in old} == {fold(key.name) for key in new}:
        old, new = (sorted(keys, key=lambda key: fold(key.name)) for keys in (old, new))
    return " AND ".join(
        f"b.{b.field} = a.{a.field}"
        if _kind(b) == _kind(a)
        else f"CAST(b.{b.field} AS VARCHAR) = CAST(a.{a.field} AS VARCHAR)"
        for b, a in zip(old, new, strict=True)
    )


def _kind(key: Key) -> str:
    """Keys of one kind are compared as they are, so that 1 matches 1.0. Others, as text."""
    kind = travel_type(key.type)
    return kind if kind in ("VARCHAR", "DATE", "BOOLEAN") else "number"


def comparable(before: StoredRun, after: StoredRun) -> bool:
    """Whether the rows of two runs can be matched."""
    return _same_entity(before.run.keys, after.run.keys) is not None


def _label(run: StoredRun, alias: str) -> str:
    return f"CAST({alias}.{PERIOD} AS VARCHAR)" if run.run.keys[-1].field == PERIOD else "''"


def overlaps(before: StoredRun, after: StoredRun, tolerance: float, scratch: Path) -> list[Overlap]:
    """How each period's rows compare between two runs."""
    same = _same_entity(before.run.keys, after.run.keys)
    if same is None:
        return []
    with closing(scratch_database(scratch)) as connection:
        rows = connection.sql(
            f"SELECT {_label(after, 'a')}, count(*), nullif(corr(a.rank, b.rank), 'nan'::DOUBLE), "
            f"count(*) FILTER (abs(a.score - b.score) > {sql.number(tolerance)}), "
            "count(*) FILTER (a.rank != b.rank), max(abs(a.score - b.score)) "
            f"FROM {after.folder.relation('scores')} AS a JOIN {before.folder.relation('scores')} "
            f"AS b ON {same} AND {_label(before, 'b')} = {_label(after, 'a')} GROUP BY 1 ORDER BY 1"
        ).fetchall()
    return [Overlap(*row) for row in rows]


def paired_inputs(
    before: StoredRun, after: StoredRun, pairs: Sequence[tuple[str, str]], scratch: Path
) -> Iterator[pa.RecordBatch]:
    """The stored inputs of every row that is in either period of a pair, side by side.

    Columns: the later keys, `pair`, `score_before`, `score_after`, `raw_before`, `raw_after`.
    """

    def side(run: StoredRun, which: int) -> str:
        labels = ", ".join(f"({sql.text(pair[which])}, {n})" for n, pair in enumerate(pairs))
        return (
            f"(SELECT i.*, pair FROM {run.folder.relation('inputs')} AS i "
            f"JOIN (VALUES {labels}) AS pairs(label, pair) ON label = {_label(run, 'i')})"
        )

    keys = ", ".join(f"a.{key.field}" for key in after.run.keys)
    with closing(scratch_database(scratch)) as connection:
        yield from connection.sql(
            f"SELECT {keys}, CAST(coalesce(a.pair, b.pair) AS BIGINT) AS pair, "
            "b.score AS score_before, a.score AS score_after, "
            "b.raw AS raw_before, a.raw AS raw_after "
            f"FROM {side(after, 1)} AS a FULL JOIN {side(before, 0)} AS b "
            f"ON a.pair = b.pair AND {_same_entity(before.run.keys, after.run.keys)}"
        ).to_arrow_reader(16_384)
