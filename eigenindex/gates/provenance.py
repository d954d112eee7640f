"""Judging where the data comes from: another source, or a run that was rolled back."""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import takewhile

import numpy as np
import polars as pl

from eigenindex.gates.reasons import Reason
from eigenindex.gates.snapshot import Snapshot
from eigenindex.messages import listed, msg, quoted
from eigenindex.results.novelties import digests_of
from eigenindex.results.origin import origin_table
from eigenindex.results.store.lineage import Fingerprint, Rejection
from eigenindex.results.store.registry import Run
from eigenindex.results.store.results import StoredRun
from eigenindex.results.tables import RunTables
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.operation import in_seconds
from eigenindex.sources.connectors import connector
from eigenindex.sources.connectors.addresses import sealed


def source_change(
    definition: Definition, current: StoredRun, data_fingerprint: str
) -> Iterator[Reason]:
    """A reason if other data comes from another place, as when two definitions share a name."""
    run, folder = current.run, current.tables
    if not definition.gates.source_change or data_fingerprint == run.data_fingerprint:
        return
    new = origin_table(definition)
    old = folder.read("origin")
    was, now = (
        {(sealed(file), part) for file, part in one["file", "part"].rows()} for one in (old, new)
    )
    found = connector(definition).origin()
    now |= {(sealed(address), found.part) for address in found.former}
    if not was & now:
        text = msg(
            "gate.source_change",
            run=run.run_id,
            name=definition.name,
            old=old["text"][0],
            new=found.text,
        )
        yield Reason("source_change", new["text"][0], "", 1.0, text)


def staleness(
    definition: Definition, runs: Sequence[Run], data_fingerprint: str, folder: RunTables
) -> list[Reason]:
    """A reason if this very data came too long ago, or the last entry of the ledger in `folder`."""
    if not (limit := definition.stale_after):
        return []
    same = list(takewhile(lambda run: run.data_fingerprint == data_fingerprint, reversed(runs)))
    times = [run.finished_at for run in same[-1:] if run.finished_at]
    # A window that only loses its oldest period is new data, but brings nothing.
    if ledgers := [own.scan("ledger") for own in folder.each().values() if own.has("ledger")]:
        last = pl.max_horizontal(pl.col("valid_from", "valid_to").max())
        times.append(max(one.select(last).collect().item() for one in ledgers))
    if not times or (datetime.now(UTC) - min(times)).total_seconds() <= in_seconds(limit):
        return []
    text = msg("gate.stale", since=f"{min(times):%Y-%m-%d %H:%M} UTC", limit=limit)
    return [Reason("stale_after", "", "", 1.0, text)]


def ledger_dropped(definition: Definition, current: StoredRun | None) -> list[Reason]:
    """A reason if the run would leave behind the ledger that the current one has."""
    if definition.accumulate or not (current and current.tables.has("ledger")):
        return []
    return [Reason("accumulate", "", "", 1.0, msg("ledger.dropped", run=current.run.run_id))]


def returning(
    rejections: Sequence[Rejection],
    fingerprint: Fingerprint,
    snapshot: Snapshot | None,
    folder: RunTables,
) -> Iterator[Reason]:
    """A reason for each rolled-back run whose input is here again, whole or a period of it."""
    for one in rejections:
        run = one.run_id
        if fingerprint.of_data == one.data_fingerprint:
            text = msg("gate.rejected_data", run=run)
        elif fingerprint.of_run == one.fingerprint:
            text = msg("gate.rejected_run", run=run)
        elif snapshot and (again := dict(_periods_again(one, snapshot, folder))):
            text = msg(
                "gate.rejected_values",
                names=quoted(next(iter(again.values()))),
                when=msg("when.in_period", period=listed(again)) if any(again) else "",
                run=run,
            )
        else:
            continue
        yield Reason("rolled_back", str(run), "", 1.0, text)


def _periods_again(
    rejection: Rejection, snapshot: Snapshot, folder: RunTables
) -> Iterator[tuple[str, list[str]]]:
    place = {name: j for j, name in enumerate(snapshot.names)}
    for label, own in json.loads(rejection.novelties).items():
        names = list(own["columns"])
        if not ((period := snapshot.by_label.get(label)) and set(names) <= place.keys()):
            continue
        at = [place[name] for name in names]
        count, signature, slack = np.array([*own["columns"].values()]).T
        close = np.abs(period.signature[at] - signature) <= slack
        if (close & (period.count[at] == count)).all():
            yield label, names
        elif digests := own.get("digests"):
            now = digests_of(folder, label, list(digests), own["rows"])
            if list(digests.values()) == now:
                yield label, list(digests)
