"""Judging where the data comes from: another source, or a run that was rolled back."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import takewhile
from typing import Any

import numpy as np
import polars as pl

from eigenindex.analyses.changes.row_changes import from_lists
from eigenindex.gates.reasons import Reason
from eigenindex.gates.snapshot import Snapshot, rounding
from eigenindex.messages import listed, msg, quoted
from eigenindex.model.batch import PERIOD
from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.results.run_folder import RunFolder
from eigenindex.results.store.lineage import SEGMENTS, Rejection
from eigenindex.results.store.registry import Run
from eigenindex.results.store.results import StoredRun
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.operation import in_seconds
from eigenindex.schemas.definition.source import SourceSettings
from eigenindex.sources.connectors import connector
from eigenindex.sources.connectors.addresses import sealed

# Up to this many changed rows of a period are remembered by their keys.
_MOST_ROWS = 200_000


def source_change(
    definition: Definition, current: StoredRun, data_fingerprint: str
) -> Iterator[Reason]:
    """A reason if other data comes from another place, as when two definitions share a name."""
    run, folder = current.run, current.folder
    if not definition.gates.source_change or data_fingerprint == run.data_fingerprint:
        return
    new = origin(definition)
    old = folder.read("origin") if folder.has("origin") else origin(definition, run.definition)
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
    definition: Definition, runs: Sequence[Run], data_fingerprint: str, folder: RunFolder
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
    if definition.accumulate or not (current and current.folder.has("ledger")):
        return []
    return [Reason("accumulate", "", "", 1.0, msg("ledger.dropped", run=current.run.run_id))]


def origin(definition: Definition, stored: str | None = None) -> pl.DataFrame:
    """A source in each way that survives some move of its file or of the results.

    `stored` is the definition of an early run, which is taken to have been in the same folder.
    """
    if stored:
        written, context = json.loads(stored)["source"], {"folder": definition.path.parent}
        source = SourceSettings.model_validate(written, context=context)
        definition = definition.model_copy(update={"source": source})
    found = connector(definition).origin()
    return pl.DataFrame({"file": found.addresses, "part": found.part, "text": str(found.text)})


def novelties(rejected: RunFolder, restored: RunFolder) -> str:
    """As JSON, what a rejected run brought in that the one put in its place lacks.

    By period, `columns` has each changed indicator's totals. With kept inputs, `rows` has the keys
    of the changed rows, and `digests` each such indicator's values in them.
    """
    if rejected.has("segments"):
        each = ((label, own, restored.of(label)) for label, own in rejected.each().items())
        by_segment = {label: json.loads(novelties(own, other)) for label, own, other in each}
        return json.dumps({SEGMENTS: by_segment}, ensure_ascii=False)
    found = {} if restored.has("segments") else _changed_totals(rejected, restored)
    for period, own in list(found.items()) if rejected.has("inputs") else ():
        names = list(own["columns"])
        keys, values = _inputs(rejected, period, names)
        before = _inputs(restored, period, names, keys)[1]
        changed = (values != before) & ~(np.isnan(values) & np.isnan(before))
        if 0 < len(at := np.flatnonzero(changed.any(axis=0))) <= _MOST_ROWS:
            own["rows"] = [keys[row] for row in at]
            columns = np.flatnonzero(changed.any(axis=1))
            own["digests"] = {names[j]: _digest(values[j, at]) for j in columns}
    return json.dumps(found, ensure_ascii=False)


def _changed_totals(rejected: RunFolder, restored: RunFolder) -> dict[str, Any]:
    if not all("mean" in folder.columns("profile") for folder in (rejected, restored)):
        # An early run has no totals to compare, so its inputs alone must tell.
        if not (rejected.has("sources") and restored.has("sources")):
            return {}
        names = rejected.read("sources").join(restored.read("sources"), "indicator")["indicator"]
        unknown = {name: [np.nan] * 3 for name in names}
        return {period: {"columns": unknown} for period in rejected.read("periods")["period"]}
    new, old = (folder.read("profile") for folder in (rejected, restored))
    both = new.join(old, ["period", "indicator"], how="left", maintain_order="left")
    slack = rounding(*(both[name].to_numpy() for name in ("mean", "sd", "count")))
    differs = ((pl.col("signature") - pl.col("signature_right")).abs() > slack).fill_null(False)
    differs |= (pl.col("count") != pl.col("count_right")).fill_null(False)
    # An indicator that only the rejected definition had is no change of the data.
    differs |= ~pl.col("period").is_in(old["period"].unique().implode())
    found: dict[str, Any] = {}
    rows = both.with_columns(slack=slack).filter(differs, pl.col("signature").is_not_nan())
    for period, name, *marks in rows["period", "indicator", "count", "signature", "slack"].rows():
        found.setdefault(period, {"columns": {}})["columns"][name] = marks
    return found


def _inputs(
    folder: RunFolder, period: str, names: list[str], keys: list[str] | None = None
) -> tuple[list[str], Matrix]:
    """Some indicators in a period's rows, or in those with these keys: NaN where there is none."""
    sources = folder.read("sources")["indicator"].to_list() if folder.has("sources") else []
    if not set(names) <= set(sources):
        return keys or [], np.full((len(names), len(keys or [])), np.nan)
    rows = folder.scan("inputs")
    if PERIOD in rows.collect_schema():
        rows = rows.filter(pl.col(PERIOD).cast(pl.String) == period)
    key = pl.concat_str(pl.col(r"^k\d+$").cast(pl.String), separator="\t")
    table = rows.select("raw", key=key).collect().unique("key")
    if keys is not None:
        wanted = pl.DataFrame({"key": keys}, {"key": pl.String})
        table = wanted.join(table, "key", "left", maintain_order="left")
    values = from_lists(table["raw"].to_arrow(), len(sources))
    return table["key"].to_list(), values[[sources.index(name) for name in names]]


def _digest(values: Vector) -> str:
    return hashlib.sha256(np.nan_to_num(values + 0.0, nan=np.inf).tobytes()).hexdigest()[:16]


def returning(
    rejections: Sequence[Rejection],
    fingerprints: tuple[str, str],
    snapshot: Snapshot | None,
    folder: RunFolder,
) -> Iterator[Reason]:
    """A reason for each rolled-back run whose input is here again, whole or a period of it."""
    for one in rejections:
        run = one.run_id
        if fingerprints[1] == one.data_fingerprint:
            text = msg("gate.rejected_data", run=run)
        elif fingerprints[0] == one.fingerprint:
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
    rejection: Rejection, snapshot: Snapshot, folder: RunFolder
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
            values = _inputs(folder, label, list(digests), own["rows"])[1]
            if list(digests.values()) == list(map(_digest, values)):
                yield label, list(digests)
