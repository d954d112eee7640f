"""What the gates carry from one run to the next, and how a run's folder holds it."""

from collections import defaultdict
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import polars as pl

from eigenindex.gates.snapshot import Period, Sampled, Snapshot
from eigenindex.gates.steps import Move
from eigenindex.messages import msg
from eigenindex.model.description.tables import crossed, table_of
from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.results.store.results import StoredRun

_FIGURES = [one.name for one in fields(Period) if one.type is Vector]
_OF_STEP = [one.name for one in fields(Move) if one.type is float]
_OF_COLUMNS = [one.name for one in fields(Move) if one.type is Vector]


@dataclass(frozen=True)
class Memory:
    """A run's data, the latest steps that led to it, and the peak of its rows."""

    snapshot: Snapshot
    moves: list[Move]
    peak_rows: int  # the most that the table, or its latest period, had since a hold was accepted
    peak_place: str  # the period, or without periods the run


def memory_tables(memory: Memory, ranked: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """The tables that hold a memory, by name. `ranked` is the run's table `periods` so far."""
    tables = {}
    names, periods = memory.snapshot.names, memory.snapshot.periods

    def by_indicator(part: str, some: list[Period], figures: list[str], dtype: Any) -> None:
        values = {f: np.concatenate([getattr(p, f) for p in some], dtype=dtype) for f in figures}
        keys = crossed(period=[one.label for one in some], indicator=names)
        tables[part] = pl.DataFrame(keys | values)

    whole = [(p.label, p.zero_rows, p.rows, memory.peak_rows, memory.peak_place) for p in periods]
    columns = ["period", "zero_rows", "rows", "peak_rows", "peak_place"]
    own = pl.DataFrame(whole, columns, orient="row")
    tables["periods"] = ranked.join(own, "period", maintain_order="left")
    by_indicator("profile", periods, _FIGURES, np.float64)
    if tied := [one for one in periods if one.correlations is not None]:
        anchors = min(np.asarray(one.correlations).shape[1] for one in tied)
        tied = [
            replace(one, correlations=np.asarray(one.correlations)[:, :anchors]) for one in tied
        ]
        by_indicator("ties", tied, ["correlations"], np.float32)
    groups = [
        (one.label, column, name, rows)
        for one in periods
        for column, sizes in one.groups.items()
        for name, rows in sizes.items()
    ]
    if groups:
        tables["group_rows"] = table_of("group_rows", groups)
    if moves := memory.moves:
        steps = {f: np.array([getattr(m, f) for m in moves], float) for f in _OF_STEP + _OF_COLUMNS}
        tables["moves"] = pl.DataFrame({"period": [move.label for move in moves]} | steps)
    last = memory.snapshot.last
    if last.sample and len(last.sample.draw):
        sample: dict[str, Any] = {"draw": last.sample.draw, "values": last.sample.values.T.copy()}
        sample |= {"period": last.label, "share": last.sample.share}
        tables["sample"] = pl.DataFrame(sample)
    return tables


def read_memory(stored: StoredRun, new: Snapshot) -> Memory | None:
    """What a run knew, for the indicators of a later one."""
    folder, run = stored.tables, stored.run
    periods = folder.read("periods").rows(named=True) if folder.has("profile") else []
    if not periods or bool(periods[0]["period"]) != new.is_panel:
        return None
    profile = folder.read("profile")
    names = {name: j for j, name in enumerate(profile["indicator"].unique(maintain_order=True))}
    places = [names.get(name, -1) for name in new.names]

    def aligned(values: pl.Series) -> Matrix:
        """A row of the later indicators for each of the earlier ones, NaN for one that is new."""
        rows = values.to_numpy().reshape(-1, len(names))
        return np.column_stack([rows, np.full(len(rows), np.nan)])[:, places]

    def stored_rows(part: str, usable: bool = True) -> pl.DataFrame:
        return folder.read(part) if usable and folder.has(part) else table_of(part, [])

    place = pl.col("period").replace_strict({one["period"]: n for n, one in enumerate(periods)})
    profile = profile.sort(place, maintain_order=True)
    figures = [aligned(profile[name]) for name in _FIGURES]
    ties = {
        label: rows["correlations"].to_numpy().astype(float)
        for (label,), rows in stored_rows("ties", tuple(names) == new.names).group_by("period")
    }
    samples = {
        label: Sampled(rows["share"][0], rows["draw"].to_numpy(), aligned(rows["values"]).T)
        for (label,), rows in stored_rows("sample", run.keys == new.keys).group_by("period")
    }
    groups: dict[str, Any] = defaultdict(lambda: defaultdict(dict))
    for label, column, name, size in stored_rows("group_rows").rows():
        groups[label][column][name] = size
    old = [
        Period(
            label := one["period"],
            msg("when.run", run=run.run_id),
            one["rows"],
            one["zero_rows"] if names.keys() == set(new.names) else np.nan,
            ties.get(label),
            samples.get(label),
            dict(groups[label]),
            *(values[n] for values in figures),
        )
        for n, one in enumerate(periods)
    ]
    snapshot = Snapshot(new.names, run.keys, old, periods[0]["ordered"]).in_order()
    steps = stored_rows("moves")
    moves = list(map(Move, *steps["period", *_OF_STEP], *(aligned(steps[f]) for f in _OF_COLUMNS)))
    return Memory(snapshot, moves, periods[0]["peak_rows"], periods[0]["peak_place"])
