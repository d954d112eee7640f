"""What a run shows when it ends, for the terminal and for Prefect's artifacts."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import polars as pl

from eigenindex.database import sql
from eigenindex.messages import msg
from eigenindex.model.batch import PERIOD
from eigenindex.results.registry import Run
from eigenindex.results.store import StoredRun
from eigenindex.schemas.definition import Definition

Status = Literal["published", "unchanged", "rolled_back", "checked", "preview"]

TOP_ROWS = 10
_MOST_ROWS = 30


@dataclass(frozen=True)
class SummaryTable:
    """A small table of plain values: text, int, float or None."""

    title: str
    headers: list[str]
    rows: list[tuple[Any, ...]]


@dataclass(frozen=True)
class Summary:
    """The outcome of a run. `tables` may have ranking, variance, weights and excluded."""

    name: str
    status: Status
    run_id: int | None
    results: Path
    headline: str
    tables: dict[str, SummaryTable]
    notices: list[tuple[str, str]]  # level and message
    query: str  # SQL that shows the whole ranking
    files: tuple[Path, ...] = ()  # the report and the workbook, where this run wrote them

    @cached_property
    def charts(self) -> dict[str, str]:
        """The scree and weights charts as self-contained SVG, by title. Drawn on first use."""
        from eigenindex.report import charts

        _, eigenvalues, _, cumulative, kept = zip(*self.tables["variance"].rows, strict=True)
        names, _, weights, shares = zip(*self.tables["weights"].rows, strict=True)
        scree = charts.scree(eigenvalues, [share / 100 for share in cumulative], kept.count("yes"))
        bars = charts.weights(names, [share / 100 for share in shares], weights)
        return {"Scree plot": scree, self.tables["weights"].title: bars}


def summarise(definition: Definition, status: Status, stored: StoredRun) -> Summary:
    """Read the summary of a run from its files. A panel shows its latest period."""
    run, folder, name = stored.run, stored.folder, definition.name
    latest = None
    if run.keys[-1].field == PERIOD:
        latest = folder.read("periods").filter(pl.col("rows_ranked") > 0)["period"][-1]

    def part(name: str) -> tuple[pl.LazyFrame, str]:
        frame = folder.scan(name)
        if PERIOD not in frame.collect_schema():
            return frame, ""
        return frame.filter(pl.col(PERIOD).cast(pl.String) == latest), f" in {latest}"

    tables = {}
    if run.rows_ranked:
        tables["ranking"] = _ranking(stored, *part("scores"))
    tables["variance"] = _variance(*part("components"))
    tables["weights"] = _weights(*part("weights"))
    if run.rows_excluded:
        reasons = folder.scan("excluded").group_by("reason").len("rows")
        top = reasons.sort("rows", "reason", descending=[True, False]).head(TOP_ROWS)
        title = f"{msg('count.rows', n=run.rows_excluded)} left out"
        tables["excluded"] = _table(title, top.select("rows", "reason"))
    notices = [
        (level, message if period is None else f"In period {period}: {message}")
        for level, period, message in folder.read("notices")["level", "period", "message"].rows()
        if period in (None, latest) or level == "warning"
    ]
    view = sql.bare(f"{name}_{'scores' if run.rows_ranked else 'loadings'}")
    order = "rank" if run.rows_ranked else "component"
    if latest is not None:
        order = f"{sql.bare(run.keys[-1].name)} DESC, rank"
    run_id = None if status in ("checked", "preview") else run.run_id
    headline, query = _headline(definition, status, run), f"SELECT * FROM {view} ORDER BY {order}"
    return Summary(name, status, run_id, definition.results, headline, tables, notices, query)


def _headline(definition: Definition, status: Status, run: Run) -> str:
    name = definition.name
    rows = f"{msg('count.rows', n=run.rows_ranked)} ranked, {run.rows_excluded:,} left out"
    if definition.source.holds:
        rows = f"components and weights of a {definition.source.holds} matrix, with no scores"
    return {
        "published": f"Published run {run.run_id} of '{name}': {rows}.",
        "checked": f"Checked '{name}': {rows}. Nothing was published.",
        "preview": f"Preview of '{name}': {rows}. Nothing was published.",
        "unchanged": f"'{name}' is unchanged since run {run.run_id}: {rows}. Nothing was "
        "published; --force runs it anyway.",
        "rolled_back": f"This input of '{name}' was rolled back, so run {run.run_id} stays "
        "current. Nothing was published; --force publishes it again.",
    }[status]


def _table(title: str, frame: pl.LazyFrame, headers: list[str] | None = None) -> SummaryTable:
    rows = frame.collect()
    return SummaryTable(title, headers or rows.columns, rows.rows())


def _ranking(stored: StoredRun, scores: pl.LazyFrame, when: str) -> SummaryTable:
    entity = [key for key in stored.run.keys if key.field != PERIOD]
    fields = [key.field for key in entity]
    top = scores.filter(pl.col("rank") <= TOP_ROWS).sort("rank", *fields).head(TOP_ROWS)
    shown = top.select("rank", pl.col(fields).cast(pl.String), "score")
    return _table(f"Top of the ranking{when}", shown, ["rank", *(k.name for k in entity), "score"])


def _percent(column: str) -> pl.Expr:
    return (pl.col(column) * 100).alias(f"{column.replace('_', ' ')} %")


def _variance(components: pl.LazyFrame, when: str) -> SummaryTable:
    shown = components.filter((pl.col("component") <= 8) | pl.col("kept")).head(_MOST_ROWS)
    kept = pl.when("kept").then(pl.lit("yes")).otherwise(pl.lit("no")).alias("kept")
    columns = "component", "eigenvalue", _percent("share"), _percent("cumulative_share"), kept
    return _table(f"Variance explained{when}", shown.select(columns))


def _weights(weights: pl.LazyFrame, when: str) -> SummaryTable:
    total = weights.select(pl.len()).collect().item()
    if total > _MOST_ROWS:
        weights = weights.sort("weight_share", descending=True).head(_MOST_ROWS)
        when += f" (the {_MOST_ROWS} largest of {total:,})"
    shown = weights.select("indicator", "direction", "weight", _percent("weight_share"))
    return _table(f"Weights{when}", shown)
