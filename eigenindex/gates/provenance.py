"""The gates that judge where a run's data comes from, whatever its values are like.

They hold data from another source than before, data that has long brought nothing new, data that
was once rolled back, and a run that would leave a ledger behind.
"""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

import numpy as np
import polars as pl

from eigenindex.gates.measuring.snapshot import Snapshot
from eigenindex.gates.reasons import Reason
from eigenindex.messages import Message, listed, msg, quoted
from eigenindex.results.novelties import digests_of
from eigenindex.results.origin import origin_table
from eigenindex.results.store.lineage import Fingerprint, Rejection
from eigenindex.results.store.registry import Run
from eigenindex.results.store.results import StoredRun
from eigenindex.results.tables import RunTables
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.operation import in_seconds
from eigenindex.sources.connectors import connector
from eigenindex.sources.connectors.addresses import hashed_address


def source_change(
    definition: Definition, current: StoredRun, data_fingerprint: str
) -> Iterator[Reason]:
    """Find that other data comes from another place, as when two definitions share a name.

    The same data in a new place is no fault, and neither is a source that has any file or table in
    common with the current run's.
    """
    if not definition.gates.source_change or data_fingerprint == current.run.data_fingerprint:
        return
    old = current.tables.read("origin")
    new = origin_table(definition)
    origin = connector(definition).origin()
    former_places = {(hashed_address(address), origin.part) for address in origin.former}
    if _places(old).isdisjoint(_places(new) | former_places):
        text = msg(
            "gate.source_change",
            run=current.run.run_id,
            name=definition.name,
            old=old["text"][0],
            new=origin.text,
        )
        yield Reason(gate="source_change", subject=new["text"][0], text=text)


def _places(origin: pl.DataFrame) -> set[tuple[str, str]]:
    """Give each file or address of an `origin` table, with the part of it that is read."""
    return {(hashed_address(file), part) for file, part in origin["file", "part"].rows()}


def staleness(
    definition: Definition, runs: Sequence[Run], data_fingerprint: str, tables: RunTables
) -> list[Reason]:
    """Find that the source has brought nothing new for longer than `stale_after`.

    Args:
        definition: The index's definition.
        runs: The stored runs, earliest first.
        data_fingerprint: That of the source now.
        tables: The tables that would be published, for their ledger if they have one.
    """
    limit = definition.stale_after
    if not limit:
        return []
    # A window that only loses its oldest period has a new fingerprint, but brings nothing. A ledger
    # shows that, so the earlier of the two times counts.
    times = [_first_published(runs, data_fingerprint), _last_ledger_entry(tables)]
    since = min((time for time in times if time), default=None)
    if not since or (datetime.now(UTC) - since).total_seconds() <= in_seconds(limit):
        return []
    text = msg("gate.stale", since=f"{since:%Y-%m-%d %H:%M} UTC", limit=limit)
    return [Reason(gate="stale_after", text=text)]


def _first_published(runs: Sequence[Run], data_fingerprint: str) -> datetime | None:
    """Give the time since which every run has had this data, or None if the latest had other."""
    since = None
    for run in reversed(runs):
        if run.data_fingerprint != data_fingerprint:
            break
        since = run.finished_at
    return since


def _last_ledger_entry(tables: RunTables) -> datetime | None:
    """Give the time at which any segment's ledger last changed, or None without a ledger."""
    last_change = pl.max_horizontal(pl.col("valid_from", "valid_to").max())
    times: list[datetime] = [
        segment_tables.scan("ledger").select(last_change).collect().item()
        for segment_tables in tables.each().values()
        if segment_tables.has("ledger")
    ]
    return max(times, default=None)


def ledger_dropped(definition: Definition, current: StoredRun | None) -> list[Reason]:
    """Find that the current run has a ledger, and the definition no longer asks to keep one."""
    if definition.accumulate or not (current and current.tables.has("ledger")):
        return []
    return [Reason(gate="accumulate", text=msg("ledger.dropped", run=current.run.run_id))]


def returning(
    rejections: Sequence[Rejection],
    fingerprint: Fingerprint,
    snapshot: Snapshot | None,
    tables: RunTables,
) -> Iterator[Reason]:
    """Give a reason for each rolled-back run whose input is here again, whole or a period of it.

    Args:
        rejections: What is remembered of the runs that were rolled back.
        fingerprint: That of this run.
        snapshot: This run's data. Without it, only a whole input is recognized.
        tables: This run's tables, for the values of single rows.
    """
    for rejection in rejections:
        text = None
        if fingerprint.of_data == rejection.data_fingerprint:
            text = msg("gate.rejected_data", run=rejection.run_id)
        elif fingerprint.of_run == rejection.fingerprint:
            text = msg("gate.rejected_run", run=rejection.run_id)
        elif snapshot:
            text = _returning_values_text(rejection, snapshot, tables)
        if text:
            yield Reason(gate="rolled_back", subject=str(rejection.run_id), text=text)


def _returning_values_text(
    rejection: Rejection, snapshot: Snapshot, tables: RunTables
) -> Message | None:
    """Word which of a rolled-back run's values are here again, if any are."""
    names_by_period = dict(_returning_values(rejection, snapshot, tables))
    if not names_by_period:
        return None
    when = ""
    if any(names_by_period):  # a table without periods has only the empty label
        when = msg("when.in_period", period=listed(names_by_period))
    first_names = next(iter(names_by_period.values()))
    return msg("gate.rejected_values", names=quoted(first_names), when=when, run=rejection.run_id)


def _returning_values(
    rejection: Rejection, snapshot: Snapshot, tables: RunTables
) -> Iterator[tuple[str, list[str]]]:
    """Give each period in which all that a rolled-back run changed is back, and those indicators.

    `results.novelties` describes what the rollback noted of the run.
    """
    positions = {name: position for position, name in enumerate(snapshot.names)}
    for label, noted in json.loads(rejection.novelties).items():
        names = list(noted["columns"])
        period = snapshot.by_label.get(label)
        if not period or not set(names) <= positions.keys():
            continue
        columns = [positions[name] for name in names]
        count, signature, slack = np.array(list(noted["columns"].values())).T
        same_signature = np.abs(period.signature[columns] - signature) <= slack
        if (same_signature & (period.count[columns] == count)).all():
            yield label, names
            continue
        # Other rows may have changed since, so the rows that the run changed are compared alone.
        digests = noted.get("digests")
        if digests:
            digests_now = digests_of(tables, label, list(digests), noted["rows"])
            if digests_now == list(digests.values()):
                yield label, list(digests)
