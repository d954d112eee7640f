"""What the gates carry from one run to the next, and how a run's folder holds it."""

from collections import defaultdict
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import polars as pl

from eigenindex.analyses.gates.snapshot import (
    Figures,
    Period,
    Sampled,
    Snapshot,
    aligned,
    picked,
    places_of,
)
from eigenindex.analyses.gates.steps import Move
from eigenindex.messages import msg
from eigenindex.pca_ops.arrays import Matrix
from eigenindex.results.run_folder import RunFolder
from eigenindex.results.store import StoredRun

_FIGURES = [one.name for one in fields(Figures)]
_OF_STEP = [one.name for one in fields(Move)][1:5]
_OF_COLUMNS = [one.name for one in fields(Move)][5:]


@dataclass(frozen=True)
class Peak:
    """The most rows that the table, or its latest period, had since a hold was last accepted."""

    rows: int
    place: str  # the period, or without periods the run


@dataclass(frozen=True)
class Memory:
    """A run's data, the latest steps that led to it, and the peak of its rows."""

    snapshot: Snapshot
    moves: list[Move]
    peak: Peak


def write_memory(folder: RunFolder, memory: Memory) -> None:
    """Write the parts."""
    snapshot, periods = memory.snapshot, memory.snapshot.periods
    whole = [(one.label, one.zero_rows, one.rows) for one in periods]
    own = pl.DataFrame(whole, ["period", "zero_rows", "rows"], orient="row")
    own = own.with_columns(
        peak_rows=pl.lit(memory.peak.rows, pl.Int64), peak_place=pl.lit(memory.peak.place)
    )
    folder.write("periods", folder.read("periods").join(own, "period", maintain_order="left"))
    figures = {
        name: np.concatenate([getattr(one.figures, name) for one in periods]) for name in _FIGURES
    }
    places = _each([one.label for one in periods], snapshot.names)
    folder.write("profile", places.hstack(pl.DataFrame(figures)))
    if tied := [one for one in periods if one.correlations is not None]:
        values = np.concatenate([np.asarray(one.correlations, np.float32) for one in tied])
        places = _each([one.label for one in tied], snapshot.names)
        folder.write("ties", places.with_columns(pl.Series("correlations", values)))
    groups = [
        (one.label, column, name, rows)
        for one in periods
        for column, sizes in one.groups.items()
        for name, rows in sizes.items()
    ]
    if groups:
        folder.write(
            "group_rows", pl.DataFrame(groups, ["period", "of", "name", "rows"], orient="row")
        )
    if moves := memory.moves:
        columns = {name: [float(getattr(move, name)) for move in moves] for name in _OF_STEP}
        arrays = [pl.Series(n, np.array([getattr(m, n) for m in moves])) for n in _OF_COLUMNS]
        folder.write(
            "moves", pl.DataFrame({"period": [m.label for m in moves]} | columns).hstack(arrays)
        )
    last = list(snapshot.by_label.values())[-1]
    if last.sample and len(last.sample.draw):
        sample = {"draw": last.sample.draw, "values": pl.Series(last.sample.values.T.copy())}
        folder.write(
            "sample", pl.DataFrame(sample | {"period": last.label, "share": last.sample.share})
        )


def _each(labels: list[str], names: tuple[str, ...]) -> pl.DataFrame:
    periods, indicators = pl.DataFrame({"period": labels}), pl.DataFrame({"indicator": names})
    return periods.join(indicators, how="cross", maintain_order="left_right")


def read_memory(stored: StoredRun, new: Snapshot) -> Memory | None:
    """What a run knew, for the indicators of a later one. Early runs stored only some of it."""
    folder, run = stored.folder, stored.run
    if not folder.has("profile"):
        return None
    periods = folder.read("periods").rows(named=True)
    profile = folder.read("profile")
    names = tuple(profile["indicator"].unique(maintain_order=True))
    place = pl.col("period").replace_strict({one["period"]: n for n, one in enumerate(periods)})
    profile = profile.sort(place, maintain_order=True)
    shape = len(periods), len(names)
    figures = [
        profile[name].to_numpy().reshape(shape) if name in profile else np.full(shape, np.nan)
        for name in _FIGURES
    ]
    ties = {label: _matrix(rows["correlations"]) for label, rows in _by_period(folder, "ties")}
    samples = {
        label: Sampled(rows["share"][0], rows["draw"].to_numpy(), _matrix(rows["values"]).T)
        for label, rows in _by_period(folder, "sample")
    }
    groups: dict[str, Any] = defaultdict(lambda: defaultdict(dict))
    for label, rows in _by_period(folder, "group_rows"):
        for column, name, size in rows.drop("period").rows():
            groups[label][column][name] = size
    old = [
        Period(
            label := one["period"],
            msg("when.run", run=run.run_id),
            one.get("rows", one["rows_ranked"]),
            one.get("zero_rows", np.nan),
            Figures(*(values[n] for values in figures)),
            ties.get(label),
            samples.get(label),
            dict(groups[label]),
        )
        for n, one in enumerate(periods)
    ]
    snapshot = Snapshot(names, np.ones(len(names), bool), run.keys, old, periods[0]["ordered"])
    snapshot = snapshot.in_order()
    moves, places = [], places_of(new.names, names)
    if folder.has("moves"):
        table = folder.read("moves")
        arrays = [picked(_matrix(table[name]).T, places).T for name in _OF_COLUMNS]
        whole = table.select("period", *_OF_STEP).rows()
        moves = [Move(*row, *(values[n] for values in arrays)) for n, row in enumerate(whole)]
    last = [one for one in snapshot.periods if one.rows][-1]
    peak = Peak(
        periods[0].get("peak_rows", last.rows),
        periods[0].get("peak_place", last.label or str(run.run_id)),
    )
    return Memory(aligned(snapshot, new), moves, peak)


def _by_period(folder: RunFolder, part: str) -> list[tuple[str, pl.DataFrame]]:
    parts = folder.read(part).partition_by("period") if folder.has(part) else []
    return [(rows["period"][0], rows) for rows in parts]


def _matrix(lists: pl.Series) -> Matrix:
    return lists.to_numpy().astype(float)
