"""Which runs stood, which were rolled back, and which of them retention lets go."""

import json
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from eigenindex.database.connections import Connection
from eigenindex.results.store.registry import Run, has_table
from eigenindex.schemas.definition.operation import Retention

SEGMENTS = " by "


@dataclass(frozen=True)
class Rejection:
    """What identifies the input of a run that was rolled back. It outlives the run."""

    run_id: int
    fingerprint: str | None  # None once the user has let that input in again
    data_fingerprint: str | None
    novelties: str = "{}"  # JSON: by period and indicator, the values that the run brought in

    def of(self, segment: str | None) -> "Rejection":
        """What concerns one segment of an index. Under `by`, `novelties` has each one's own."""
        found = json.loads(self.novelties)
        if segment is None:
            return self if SEGMENTS not in found else replace(self, novelties="{}")
        own = json.dumps(found.get(SEGMENTS, {}).get(segment, {}), ensure_ascii=False)
        return Rejection(self.run_id, None, None, own)

    def without_rows(self) -> "Rejection":
        """With totals only. The digest of one row's value gives that value away."""

        def totals(found: dict[str, Any]) -> dict[str, Any]:
            if SEGMENTS in found:
                return {SEGMENTS: {label: totals(own) for label, own in found[SEGMENTS].items()}}
            return {period: {"columns": own["columns"]} for period, own in found.items()}

        return replace(
            self, novelties=json.dumps(totals(json.loads(self.novelties)), ensure_ascii=False)
        )


def list_rejections(connection: Connection, index: str, runs: Sequence[Run]) -> list[Rejection]:
    """The rejections of an index, with one for any run that an early version rolled back."""
    rows = []
    if has_table(connection, "rejections"):
        query = "SELECT * EXCLUDE (index_name) FROM _eigenindex.rejections WHERE index_name = ?"
        rows = connection.sql(query, params=[index]).fetchall()
    found = {row[0]: Rejection(*row) for row in rows}
    for current in (run for run in runs if run.is_current):
        stood = standing(runs, current, list(found.values()))
        for run in (run for run in runs if run not in stood):
            found.setdefault(run.run_id, rejection_of(run, stood))
    return sorted(found.values(), key=lambda one: one.run_id)


def rejection_of(run: Run, instead: Sequence[Run], novelties: str = "{}") -> Rejection:
    """A run's rejection, but for what it shares with the runs that stand in its place."""
    return Rejection(
        run.run_id,
        None if any(run.fingerprint == one.fingerprint for one in instead) else run.fingerprint,
        None
        if any(run.data_fingerprint == one.data_fingerprint for one in instead)
        else run.data_fingerprint,
        novelties,
    )


def save_rejections(connection: Connection, index: str, rejections: Sequence[Rejection]) -> None:
    """Replace the rejections of an index."""
    connection.execute(
        "CREATE TABLE IF NOT EXISTS _eigenindex.rejections (index_name VARCHAR, run_id BIGINT, "
        "fingerprint VARCHAR, data_fingerprint VARCHAR, novelties VARCHAR)"
    )
    connection.execute("DELETE FROM _eigenindex.rejections WHERE index_name = ?", [index])
    for one in rejections:
        connection.execute(
            "INSERT INTO _eigenindex.rejections VALUES (?, ?, ?, ?, ?)", [index, *astuple(one)]
        )


def standing(runs: Sequence[Run], current: Run, rejections: Sequence[Rejection]) -> list[Run]:
    """The current run, the one that it replaced, and so on back, as far as they are stored."""
    rejected = {one.run_id for one in rejections}
    line = [current]
    for run in reversed(runs):
        wanted = line[-1].replaced_run_id or 0
        if run.run_id == wanted or (run.run_id < wanted and run.run_id not in rejected):
            line.append(run)
    return line


def expired(
    runs: Sequence[Run], current: Run, rejections: Sequence[Rejection], retention: Retention
) -> list[Run]:
    """The runs that a retention rule lets go.

    Runs that stood take its places first. The run that fitted the current model needs no place,
    and nor do those rolled back since the current one, so that the rollback can be undone.
    """
    stood = [run.run_id for run in standing(runs, current, rejections)]
    earlier = [run for run in runs if run.run_id < current.run_id]
    if retention.runs:
        by_claim = sorted(earlier, key=lambda run: (run.run_id in stood, run.run_id), reverse=True)
        earlier = [run for run in earlier if run not in by_claim[: retention.runs - 1]]
    if retention.days:
        oldest = datetime.now(UTC) - timedelta(days=min(retention.days, 100_000))
        earlier = [run for run in earlier if run.finished_at and run.finished_at < oldest]
    return [run for run in earlier if run.run_id != current.model_run_id]
