"""Which runs stood, which were rolled back, and which of them retention lets go.

A run *stands* if the current run descends from it: it is the current one, or the one that this
replaced, and so on back. A run that a rollback has cut off from that line is *rejected*.
"""

import json
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from datetime import UTC, datetime, timedelta
from enum import Enum
from typing import Any

from eigenindex.database.connections import Connection
from eigenindex.results.store.registry import Run, has_table
from eigenindex.schemas.definition.operation import Retention

# Under `by`, a rejection's novelties are by segment, under this key, which no period can have.
SEGMENTS = " by "
# Retention in days beyond this, which is 270 years, would overflow a date.
_MOST_DAYS = 100_000

# The `novelties` of a run that brought in nothing known, as JSON.
NO_NOVELTIES = "{}"


class Hasher(Enum):
    """What hashed the rows. DuckDB is the quicker on long tables, and NumPy on small or wide ones.

    The value is the number of digits in its fingerprints, by which a stored one is known.
    """

    DUCKDB = 40
    NUMPY = 32

    @classmethod
    def of(cls, fingerprint: str) -> "Hasher":
        """The hasher that made a stored fingerprint."""
        return cls(len(fingerprint))

    @property
    def digits(self) -> int:
        """The length of its fingerprints."""
        return self.value


@dataclass(frozen=True, kw_only=True)
class Fingerprint:
    """Hashes that identify an input, whatever the order of its rows."""

    of_run: str  # of the definition and the data
    of_data: str


@dataclass(frozen=True)
class Rejection:
    """What identifies the input of a run that was rolled back. It outlives the run.

    A fingerprint is None if a standing run has the same, or once the user has let that input in
    again. `results/novelties.py` explains the JSON of `novelties`.
    """

    run_id: int
    fingerprint: str | None
    data_fingerprint: str | None
    novelties: str = NO_NOVELTIES

    def of(self, segment: str | None) -> "Rejection":
        """What concerns one segment. None is the only segment of an index without `by`."""
        novelties = json.loads(self.novelties)
        if segment is not None:
            # The fingerprints are those of the whole table.
            of_segment = novelties.get(SEGMENTS, {}).get(segment, {})
            return Rejection(self.run_id, None, None, json.dumps(of_segment, ensure_ascii=False))
        if SEGMENTS in novelties:
            return replace(self, novelties=NO_NOVELTIES)
        return self

    def without_rows(self) -> "Rejection":
        """The rejection with totals only, since the digest of one row's value gives that away."""
        totals = _totals_only(json.loads(self.novelties))
        return replace(self, novelties=json.dumps(totals, ensure_ascii=False))


def list_rejections(connection: Connection, index: str) -> list[Rejection]:
    """The recorded rejections of an index."""
    if not has_table(connection, "rejections"):
        return []
    query = "SELECT * EXCLUDE (index_name) FROM _eigenindex.rejections WHERE index_name = ?"
    return [Rejection(*row) for row in connection.sql(query, params=[index]).fetchall()]


def rejection_of(run: Run, instead: Sequence[Run], novelties: str = NO_NOVELTIES) -> Rejection:
    """A run's rejection, without any fingerprint that a run which stands in its place has too."""
    rejection = Rejection(run.run_id, run.fingerprint, run.data_fingerprint, novelties)
    if any(other.fingerprint == run.fingerprint for other in instead):
        rejection = replace(rejection, fingerprint=None)
    if any(other.data_fingerprint == run.data_fingerprint for other in instead):
        rejection = replace(rejection, data_fingerprint=None)
    return rejection


def save_rejections(connection: Connection, index: str, rejections: Sequence[Rejection]) -> None:
    """Replace the rejections of an index."""
    connection.execute(
        "CREATE TABLE IF NOT EXISTS _eigenindex.rejections (index_name VARCHAR, run_id BIGINT, "
        "fingerprint VARCHAR, data_fingerprint VARCHAR, novelties VARCHAR)"
    )
    connection.execute("DELETE FROM _eigenindex.rejections WHERE index_name = ?", [index])
    insert = "INSERT INTO _eigenindex.rejections VALUES (?, ?, ?, ?, ?)"
    for rejection in rejections:
        connection.execute(insert, [index, *astuple(rejection)])


def standing_runs(runs: Sequence[Run], current: Run, rejections: Sequence[Rejection]) -> list[Run]:
    """The runs that stand while `current` is the current one, latest first.

    Where the line leads to a run that was deleted, it goes on with the latest earlier run that was
    not rejected.
    """
    rejected = {rejection.run_id for rejection in rejections}
    line = [current]
    for run in reversed(runs):
        replaced_id = line[-1].replaced_run_id or 0
        bridges_a_gap = run.run_id < replaced_id and run.run_id not in rejected
        if run.run_id == replaced_id or bridges_a_gap:
            line.append(run)
    return line


def expired(
    runs: Sequence[Run], current: Run, rejections: Sequence[Rejection], retention: Retention
) -> list[Run]:
    """The runs that a retention rule lets go.

    Runs that stood take its places first. The run that fitted the current model needs no place,
    and nor do those rolled back since the current one, so that the rollback can be undone.
    """
    stood = {run.run_id for run in standing_runs(runs, current, rejections)}
    earlier = [run for run in runs if run.run_id < current.run_id]
    if retention.runs:
        by_claim = sorted(earlier, key=lambda run: (run.run_id in stood, run.run_id), reverse=True)
        # The current run has one of the places.
        kept = by_claim[: retention.runs - 1]
        earlier = [run for run in earlier if run not in kept]
    if retention.days:
        oldest = datetime.now(UTC) - timedelta(days=min(retention.days, _MOST_DAYS))
        earlier = [run for run in earlier if run.finished_at and run.finished_at < oldest]
    return [run for run in earlier if run.run_id != current.model_run_id]


def _totals_only(novelties: dict[str, Any]) -> dict[str, Any]:
    if SEGMENTS in novelties:
        segments = novelties[SEGMENTS]
        return {SEGMENTS: {label: _totals_only(segments[label]) for label in segments}}
    return {period: {"columns": changes["columns"]} for period, changes in novelties.items()}
