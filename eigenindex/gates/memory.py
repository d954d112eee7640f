"""What the gates carry from one run to the next, and the tables in which a run stores it.

| table | one row for each | holds |
| --- | --- | --- |
| `periods` | period | its counts of rows, and the peak of the whole memory |
| `profile` | period and indicator | the figures of `Period` |
| `ties` | sampled period and indicator | its correlations with the first indicators |
| `group_rows` | period, column and group | the group's rows |
| `readings` | remembered step and measure | its figures |
| `sample` | sampled entity of the latest periods | its draw and its values |

`ties`, `group_rows` and `sample` are absent when they would be empty. The next run may have other
indicators, so
`read_memory` rearranges the figures for that run's.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from eigenindex.gates.measuring import MEASURES
from eigenindex.gates.measuring.group_sizes import GroupSizes
from eigenindex.gates.measuring.readings import Figures
from eigenindex.gates.measuring.snapshot import Period, Sampled, Snapshot
from eigenindex.messages import msg
from eigenindex.model.description.tables import crossed, table_of
from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.statistics.ranks import rows_by_group
from eigenindex.results.store.results import StoredRun
from eigenindex.results.tables import RunTables
from eigenindex.validation.tally import PERIODS_LOOKED_BACK

# These are both the fields of `Period`, and the columns in which they are stored.
_PERIOD_FIGURES = ("count", "mean", "sd", "signature")


class Record(NamedTuple):
    """The figures of a step, with the label of the period that it led to."""

    label: str
    figures: Figures


@dataclass(frozen=True, kw_only=True)
class Memory:
    """What a run knows for the gates of the next.

    Attributes:
        snapshot: The run's data.
        older: The periods, or the loads, just before it, earliest first. Only their labels, rows
            and samples are stored.
        records: The latest steps that led to it, earliest first.
        peak_rows: The most rows that the table, or its latest period, has had since a loss of rows
            was last accepted.
        peak_place: The period that had them, or for a table without periods the run's number.
        is_complete: False if the records lack a measure or an indicator that the next run has.
    """

    snapshot: Snapshot
    older: list[Period]
    records: list[Record]
    peak_rows: int
    peak_place: str
    is_complete: bool = True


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
        "readings": _readings_table(memory.records),
        "sample": _sample_table([*memory.older, *snapshot.by_label.values()]),
    }
    return {name: table for name, table in tables.items() if table is not None}


def _row_counts_table(memory: Memory) -> pl.DataFrame:
    periods = memory.snapshot.periods
    return pl.DataFrame(
        {
            "period": [period.label for period in periods],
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


def _readings_table(records: list[Record]) -> pl.DataFrame:
    steps: list[int] = []
    labels: list[str] = []
    measures: list[str] = []
    figures: list[Vector] = []
    for step, record in enumerate(records):
        steps += [step] * len(record.figures)
        labels += [record.label] * len(record.figures)
        measures += record.figures.keys()
        figures += record.figures.values()
    ends = np.cumsum([0, *map(len, figures)], dtype=np.int32)
    lists = pa.ListArray.from_arrays(ends, np.concatenate([np.empty(0), *figures]))
    columns = {"step": steps, "period": labels, "measure": measures, "figures": pl.Series(lists)}
    return pl.DataFrame(
        columns, schema_overrides={"step": pl.Int64, "period": pl.String, "measure": pl.String}
    )


def _sample_table(periods: list[Period]) -> pl.DataFrame | None:
    """Give the samples of the last of some periods. The very last has the age 0."""
    samples = []
    labels = []
    ages = []
    for age, period in enumerate(reversed(periods[-PERIODS_LOOKED_BACK:])):
        if period.sample and len(period.sample.draw):
            samples.append(period.sample)
            labels.append(period.label)
            ages.append(age)
    if not samples:
        return None
    sample_of_row = np.repeat(range(len(samples)), [len(sample.draw) for sample in samples])
    columns = {
        "draw": np.concatenate([sample.draw for sample in samples]),
        "values": np.hstack([sample.values for sample in samples]).T.copy(),
        "period": pl.Series(labels).gather(sample_of_row),
        "share": np.array([sample.share for sample in samples])[sample_of_row],
        "age": np.array(ages)[sample_of_row],
    }
    return pl.DataFrame(columns)


@dataclass(frozen=True)
class _Indicators:
    """The indicators of a stored run, and those of the new run that reads its memory."""

    stored: tuple[str, ...]
    new: tuple[str, ...]

    def rearranged(self, figures: Matrix) -> Matrix:
        """Turn runs of figures for the stored indicators into rows for the new ones.

        An indicator that the stored run did not have gets NaN.
        """
        rows = figures.reshape(-1, len(self.stored))
        if self.stored == self.new:
            return rows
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
    sampled = []
    if stored.run.keys == new.keys:  # or else the draws would be those of other entities
        sampled = _read_samples(tables, indicators)
    # Of several loads with the same label, the last is the stored run's own.
    samples = {period.label: period.sample for period in sampled}
    periods = _read_periods(stored, period_rows, profile, indicators, samples)
    first_row = period_rows[0]  # every row repeats what is said of the whole memory
    snapshot = Snapshot(
        names=new.names, keys=stored.run.keys, periods=periods, ordered=first_row["ordered"]
    )
    records = _read_records(tables, indicators)
    measures = {name for name, measure in MEASURES.items() if measure.about != "ranks"}
    has_measures = bool(records) and all(measures <= record.figures.keys() for record in records)
    return Memory(
        snapshot=snapshot.in_order(),
        older=sampled[: max(len(sampled) - len(snapshot.by_label), 0)],
        records=records,
        is_complete=has_measures and set(indicators.new) <= set(indicators.stored),
        peak_rows=first_row["peak_rows"],
        peak_place=first_row["peak_place"],
    )


def _read_periods(
    stored: StoredRun,
    period_rows: list[dict[str, Any]],
    profile: pl.DataFrame,
    indicators: _Indicators,
    samples: dict[str, Sampled | None],
) -> list[Period]:
    """Make a `Period` of each row of the table `periods`, without what cannot be compared."""
    positions = {row["period"]: position for position, row in enumerate(period_rows)}
    profile = profile.sort(pl.col("period").replace_strict(positions), maintain_order=True)
    figures = {
        figure: indicators.rearranged(profile[figure].to_numpy()) for figure in _PERIOD_FIGURES
    }
    groups = _read_groups(stored.tables)
    correlations = {}
    if indicators.stored == indicators.new:  # or else the anchors would be other columns
        correlations = _read_correlations(stored.tables, len(indicators.stored))

    periods = []
    for position, row in enumerate(period_rows):
        label = row["period"]
        period = Period.known_by(
            label=label,
            place=msg("when.run", run=stored.run.run_id),
            rows=row["rows"],
            width=len(indicators.new),
            correlations=correlations.get(label),
            sample=samples.get(label),
            groups=groups.get(label, {}),
            **{figure: by_period[position] for figure, by_period in figures.items()},
        )
        periods.append(period)
    return periods


def _read_correlations(tables: RunTables, width: int) -> dict[str, Matrix]:
    if not tables.has("ties"):
        return {}
    table = tables.read("ties")
    labels = table["period"].to_list()[::width]
    matrices = np.split(table["correlations"].to_numpy().astype(float), len(labels))
    return dict(zip(labels, matrices, strict=True))


def _read_samples(tables: RunTables, indicators: _Indicators) -> list[Period]:
    """Give the periods whose samples are stored, earliest first, as far as those show them."""
    if not tables.has("sample"):
        return []
    periods = []
    table = tables.read("sample")
    all_values = indicators.rearranged(table["values"].to_numpy())
    all_draws = table["draw"].to_numpy()
    for _, rows in reversed(rows_by_group(table["age"].to_numpy())):
        label, share = table["period", "share"].row(rows[0])
        values = all_values[rows].T.copy()
        sample = Sampled(share=share, draw=all_draws[rows], values=values)
        period = Period.known_by(
            label=label,
            place="",
            rows=round(len(rows) / sample.share),
            width=len(values),
            sample=sample,
        )
        periods.append(period)
    return periods


def _read_groups(tables: RunTables) -> dict[str, GroupSizes]:
    by_period: dict[str, GroupSizes] = {}
    if tables.has("group_rows"):
        for label, column, group, size in tables.read("group_rows").rows():
            sizes = by_period.setdefault(label, {}).setdefault(column, {})
            sizes[group] = size
    return by_period


def _read_records(tables: RunTables, indicators: _Indicators) -> list[Record]:
    table = tables.read("readings")
    lists = table["figures"].to_arrow()
    all_figures = lists.values.to_numpy()
    ends = pairwise(lists.offsets.to_pylist())
    by_step: dict[int, Record] = {}
    for (step, label, name), (start, stop) in zip(
        table["step", "period", "measure"].rows(), ends, strict=True
    ):
        figures = all_figures[start:stop]
        if MEASURES[name].is_by_column:
            figures = indicators.rearranged(figures)[0]
        by_step.setdefault(step, Record(label, {})).figures[name] = figures
    return [by_step[step] for step in sorted(by_step)]
