"""What the gates carry from one run to the next, and the tables in which a run stores it.

| table | one row for each | holds |
| --- | --- | --- |
| `periods` | period | its counts of rows, and the peak of the whole memory |
| `profile` | period and indicator | the figures of `Period` |
| `ties` | sampled period and indicator | its correlations with the first indicators |
| `group_rows` | period, column and group | the group's rows |
| `moves` | remembered step | the figures of `Move` |
| `sample` | sampled entity of the latest period | its draw and its values |

The last four are absent when they would be empty. The next run may have other indicators, so
`read_memory` rearranges the figures for that run's.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from eigenindex.gates.group_sizes import GroupSizes
from eigenindex.gates.snapshot import Period, Sampled, Snapshot
from eigenindex.gates.steps import Move
from eigenindex.messages import msg
from eigenindex.model.description.tables import crossed, table_of
from eigenindex.pca_ops.arrays import Matrix
from eigenindex.results.store.results import StoredRun
from eigenindex.results.tables import RunTables

# These are both the fields of `Period` and `Move`, and the columns in which they are stored.
_PERIOD_FIGURES = ("count", "mean", "sd", "signature", "sampled", "zeros", "negatives", "varied")
_MOVE_FIGURES_OF_ROWS = ("overlap", "row_ratio", "zero_rows", "groups_lost")
_MOVE_FIGURES_OF_COLUMNS = ("shift", "stretch", "persistence", "unchanged", "coverage", "zeros")


@dataclass(frozen=True, kw_only=True)
class Memory:
    """What a run knows for the gates of the next.

    Attributes:
        snapshot: The run's data.
        moves: The latest steps that led to it, earliest first.
        peak_rows: The most rows that the table, or its latest period, has had since a loss of rows
            was last accepted.
        peak_place: The period that had them, or for a table without periods the run's number.
    """

    snapshot: Snapshot
    moves: list[Move]
    peak_rows: int
    peak_place: str


def memory_tables(memory: Memory, ranked: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """Give the tables that store a memory, by name.

    Args:
        memory: What to store.
        ranked: The run's table `periods` so far, which gets more columns.
    """
    snapshot = memory.snapshot
    tables = {
        "periods": ranked.join(_row_counts_table(memory), "period", maintain_order="left"),
        "profile": _profile_table(snapshot),
        "ties": _correlations_table(snapshot),
        "group_rows": _groups_table(snapshot),
        "moves": _moves_table(memory.moves),
        "sample": _sample_table(snapshot.last),
    }
    return {name: table for name, table in tables.items() if table is not None}


def _row_counts_table(memory: Memory) -> pl.DataFrame:
    periods = memory.snapshot.periods
    return pl.DataFrame(
        {
            "period": [period.label for period in periods],
            "zero_rows": [period.zero_rows for period in periods],
            "rows": [period.rows for period in periods],
            "peak_rows": [memory.peak_rows] * len(periods),
            "peak_place": [memory.peak_place] * len(periods),
        }
    )


def _profile_table(snapshot: Snapshot) -> pl.DataFrame:
    labels = [period.label for period in snapshot.periods]
    columns = crossed(period=labels, indicator=snapshot.names)
    for figure in _PERIOD_FIGURES:
        by_period = [getattr(period, figure) for period in snapshot.periods]
        columns[figure] = np.concatenate(by_period, dtype=np.float64)
    return pl.DataFrame(columns)


def _correlations_table(snapshot: Snapshot) -> pl.DataFrame | None:
    by_label = {
        period.label: period.correlations
        for period in snapshot.periods
        if period.correlations is not None
    }
    if not by_label:
        return None
    # The periods that a ledger keeps from earlier runs may have another number of anchors.
    anchors = min(matrix.shape[1] for matrix in by_label.values())
    matrices = [matrix[:, :anchors] for matrix in by_label.values()]
    columns = crossed(period=list(by_label), indicator=snapshot.names)
    columns["correlations"] = np.concatenate(matrices, dtype=np.float32)
    return pl.DataFrame(columns)


def _groups_table(snapshot: Snapshot) -> pl.DataFrame | None:
    rows = []
    for period in snapshot.periods:
        for column, sizes in period.groups.items():
            rows += [(period.label, column, group, size) for group, size in sizes.items()]
    if not rows:
        return None
    return table_of("group_rows", rows)


def _moves_table(moves: list[Move]) -> pl.DataFrame | None:
    if not moves:
        return None
    columns: dict[str, Any] = {"period": [move.label for move in moves]}
    for figure in (*_MOVE_FIGURES_OF_ROWS, *_MOVE_FIGURES_OF_COLUMNS):
        columns[figure] = np.array([getattr(move, figure) for move in moves], float)
    return pl.DataFrame(columns)


def _sample_table(period: Period) -> pl.DataFrame | None:
    sample = period.sample
    if not sample or not len(sample.draw):
        return None
    columns: dict[str, Any] = {
        "draw": sample.draw,
        "values": sample.values.T.copy(),
        "period": period.label,
        "share": sample.share,
    }
    return pl.DataFrame(columns)


@dataclass(frozen=True)
class _Indicators:
    """The indicators of a stored run, and those of the new run that reads its memory."""

    stored: tuple[str, ...]
    new: tuple[str, ...]

    def rearranged(self, figures: pl.Series) -> Matrix:
        """Turn runs of figures for the stored indicators into rows for the new ones.

        The series has either a list in each row, or one number in each. An indicator that the
        stored run did not have gets NaN.
        """
        rows = figures.to_numpy().reshape(-1, len(self.stored))
        with_unknown = np.column_stack([rows, np.full(len(rows), np.nan)])
        stored_position = {name: position for position, name in enumerate(self.stored)}
        return with_unknown[:, [stored_position.get(name, -1) for name in self.new]]


def read_memory(stored: StoredRun, new: Snapshot) -> Memory | None:
    """Read what a stored run knew, arranged for the indicators of a new one.

    Returns:
        None if the run stored no memory, or if only one of the two has periods.
    """
    tables = stored.tables
    if not tables.has("profile"):
        return None
    period_rows = tables.read("periods").rows(named=True)
    if not period_rows or bool(period_rows[0]["period"]) != new.is_panel:
        return None
    profile = tables.read("profile")
    indicators = _Indicators(tuple(profile["indicator"].unique(maintain_order=True)), new.names)
    periods = _read_periods(stored, new, period_rows, profile, indicators)
    first_row = period_rows[0]  # every row repeats what is said of the whole memory
    snapshot = Snapshot(
        names=new.names, keys=stored.run.keys, periods=periods, ordered=first_row["ordered"]
    )
    return Memory(
        snapshot=snapshot.in_order(),
        moves=_read_moves(tables, indicators),
        peak_rows=first_row["peak_rows"],
        peak_place=first_row["peak_place"],
    )


def _read_periods(
    stored: StoredRun,
    new: Snapshot,
    period_rows: list[dict[str, Any]],
    profile: pl.DataFrame,
    indicators: _Indicators,
) -> list[Period]:
    """Make a `Period` of each row of the table `periods`, without what cannot be compared."""
    positions = {row["period"]: position for position, row in enumerate(period_rows)}
    profile = profile.sort(pl.col("period").replace_strict(positions), maintain_order=True)
    figures = {figure: indicators.rearranged(profile[figure]) for figure in _PERIOD_FIGURES}
    groups = _read_groups(stored.tables)
    correlations = {}
    if indicators.stored == indicators.new:  # or else the anchors would be other columns
        correlations = _read_correlations(stored.tables)
    samples = {}
    if stored.run.keys == new.keys:  # or else the draws would be those of other entities
        samples = _read_samples(stored.tables, indicators)
    # A row of zeros in the stored indicators may not be one in the new ones.
    zero_rows_compare = set(indicators.stored) == set(indicators.new)

    periods = []
    for position, row in enumerate(period_rows):
        label = row["period"]
        period = Period(
            label=label,
            place=msg("when.run", run=stored.run.run_id),
            rows=row["rows"],
            zero_rows=row["zero_rows"] if zero_rows_compare else np.nan,
            correlations=correlations.get(label),
            sample=samples.get(label),
            groups=groups.get(label, {}),
            **{figure: by_period[position] for figure, by_period in figures.items()},
        )
        periods.append(period)
    return periods


def _by_period(tables: RunTables, name: str) -> dict[str, pl.DataFrame]:
    """Give the rows of a table for each period. A table that is absent has none."""
    if not tables.has(name):
        return {}
    return {label: rows for (label,), rows in tables.read(name).group_by("period")}


def _read_correlations(tables: RunTables) -> dict[str, Matrix]:
    return {
        label: rows["correlations"].to_numpy().astype(float)
        for label, rows in _by_period(tables, "ties").items()
    }


def _read_samples(tables: RunTables, indicators: _Indicators) -> dict[str, Sampled]:
    return {
        label: Sampled(
            share=rows["share"][0],
            draw=rows["draw"].to_numpy(),
            values=indicators.rearranged(rows["values"]).T,
        )
        for label, rows in _by_period(tables, "sample").items()
    }


def _read_groups(tables: RunTables) -> dict[str, GroupSizes]:
    by_period: dict[str, GroupSizes] = {}
    if tables.has("group_rows"):
        for label, column, group, size in tables.read("group_rows").rows():
            sizes = by_period.setdefault(label, {}).setdefault(column, {})
            sizes[group] = size
    return by_period


def _read_moves(tables: RunTables, indicators: _Indicators) -> list[Move]:
    if not tables.has("moves"):
        return []
    table = tables.read("moves")
    by_move: dict[str, Any] = {figure: table[figure].to_list() for figure in _MOVE_FIGURES_OF_ROWS}
    for figure in _MOVE_FIGURES_OF_COLUMNS:
        by_move[figure] = indicators.rearranged(table[figure])
    moves = []
    for position, label in enumerate(table["period"]):
        figures = {figure: values[position] for figure, values in by_move.items()}
        moves.append(Move(label=label, **figures))
    return moves
