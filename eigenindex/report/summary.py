"""What a run shows when it ends, for the terminal and for Prefect's artifacts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from eigenindex.analyses.monitoring import outcomes
from eigenindex.analyses.monitoring.latest import latest_rows
from eigenindex.analyses.monitoring.migration import migration_matrix
from eigenindex.database import sql
from eigenindex.messages import listed, msg
from eigenindex.messages.language import Language
from eigenindex.messages.message import term
from eigenindex.model.batch import PERIOD
from eigenindex.model.description.naming import IndicatorNames
from eigenindex.model.description.repeats import said_once
from eigenindex.report.blocks import Chart, migration_chart, scree_chart, weights_chart
from eigenindex.report.verdicts import OF_COMPARISONS, compared_nothing
from eigenindex.results.store.registry import Run
from eigenindex.results.store.results import StoredRun
from eigenindex.results.tables import NO_SEGMENT, RunTables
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
    """The outcome of a run. `tables` are under the names of their artifacts."""

    name: str
    status: Status
    run_id: int | None
    results: Path
    headline: str
    tables: dict[str, SummaryTable]
    notices: list[tuple[str, str]]  # level and message
    query: str  # SQL that shows the whole ranking
    rows_ranked: int = 0
    rows_excluded: int = 0
    files: tuple[Path, ...] = ()  # the report and the workbook, where this run wrote them
    plans: tuple[str, ...] = ()  # of `check`: what a run does with each segment, in words

    @cached_property
    def charts(self) -> dict[str, str]:
        """Its charts as self-contained SVG, by title. Drawn on first use."""
        return self.charts_in(Language("en"))

    def charts_in(self, say: Language) -> dict[str, str]:
        """`charts` in a language."""
        from eigenindex.report.drawing.charts import draw

        return {chart.title: draw(chart) for chart in self._charts(say)}

    def _charts(self, say: Language) -> Iterator[Chart]:
        tables = self.tables
        if "variance" in tables:
            _, eigenvalues, _, cumulative, kept, _ = zip(*tables["variance"].rows, strict=True)
            yield scree_chart(eigenvalues, [s / 100 for s in cumulative], kept.count("yes"), say)
            rows = (
                (name, share / 100, weight) for name, _, weight, share in tables["weights"].rows
            )
            yield weights_chart(say.word(tables["weights"].title), rows, say)
        for view, column in (("drift", -2), ("validation", -1)):
            if table := tables.get(view):
                labels = [" · ".join(map(say.word, row[:-2])) for row in table.rows]
                measure, values = say.word(table.headers[column]), [r[column] for r in table.rows]
                yield Chart(
                    "bar", say.word(table.title), labels, [(measure, values)], (measure, "")
                )
        if table := tables.get("migration"):
            # Segments are added up.
            grades = table.headers[2 if "segments" in tables else 1 :]
            counts = np.array([row[-len(grades) :] for row in table.rows])
            summed = counts.reshape(-1, len(grades), len(grades)).sum(axis=0)
            yield migration_chart(say.word(table.title), grades, summed.tolist())


def headings(*names: str) -> list[str]:
    """The headings of some columns in a terminal."""
    return [msg(f"heading.{name}", name=name) for name in names]


def summarise(definition: Definition, status: Status, stored: StoredRun) -> Summary:
    """Read the summary of a run from its files. A panel shows its latest period."""
    if None not in stored.segments:
        return _of_segments(definition, status, stored)
    run, folder, name = stored.run, stored.tables, definition.name
    latest = None
    if run.keys[-1].field == PERIOD:
        latest = folder.read("periods").filter(pl.col("rows_ranked") > 0)["period"][-1]
        folder = folder.within([latest])

    def part(name: str) -> tuple[pl.LazyFrame, str]:
        frame = folder.scan(name)
        if PERIOD not in frame.collect_schema():
            return frame, ""
        return frame.filter(pl.col(PERIOD).cast(pl.String) == latest), msg(
            "summary.in", period=latest
        )

    tables = {}
    if run.rows_ranked:
        tables["ranking"] = _ranking(definition, stored, *part("scores"))
    tables["variance"] = _variance(definition, *part("components"))
    if folder.has("pillar_weights"):
        tables["pillars"] = _pillars(*part("pillar_weights"))
    tables["weights"] = _weights(definition, *part("weights"))
    watched = ("drift",) if definition.stands_still else ()
    for view in filter(folder.has, (*watched, "migration", "validation")):
        period, rows = latest_rows(folder, view, folder.read("periods")["period"].to_list())
        if len(rows):
            when = msg("summary.in", period=period) if period else ""
            tables[view] = _MONITORED[view](definition, rows, when)
    if run.rows_excluded:
        reasons = _reasons(definition, stored.tables)
        tables["excluded"] = SummaryTable(_left_out(run), headings("rows", "reason"), reasons)
    notices = _notices(folder, status, latest)
    view = sql.bare(f"{name}_{'scores' if run.rows_ranked else 'loadings'}")
    order = "rank" if run.rows_ranked else "component"
    if latest is not None:
        order = f"{_latest_first(run, folder, latest)}, rank"
    run_id = None if status in ("checked", "preview") else run.run_id
    headline, query = _headline(definition, status, run), f"SELECT * FROM {view} ORDER BY {order}"
    counts = run.rows_ranked, run.rows_excluded
    return Summary(
        name, status, run_id, definition.results, headline, tables, notices, query, *counts
    )


def _reasons(definition: Definition, folder: RunTables) -> list[tuple[Any, ...]]:
    """The commonest reasons for leaving out a row, each after its count."""
    reasons = folder.scan("excluded").group_by("reason").len("rows")
    top = reasons.sort("rows", "reason", descending=[True, False]).head(TOP_ROWS).collect()
    names = IndicatorNames(definition)
    return [(count, names.in_message(folder.message(reason))) for reason, count in top.rows()]


def _notices(folder: RunTables, status: Status, latest: str | None) -> list[tuple[str, str]]:
    rows = folder.read("notices")
    if status in ("unchanged", "rolled_back"):
        # What was accepted is news only to the run that accepted it.
        rows = rows.filter(pl.col("kind") != "accepted")
    if folder.has("methods") and compared_nothing(folder.read("methods")):
        rows = rows.filter(~pl.col("kind").is_in(OF_COMPARISONS))
    return list(said_once(rows, latest))


def _latest_first(run: Run, folder: RunTables, latest: str) -> str:
    """SQL that sorts by the period. Text like 'Jan 2020' does not sort by time."""
    key = run.keys[-1]
    column = sql.bare(key.name)
    if key.type == "VARCHAR" and latest != folder.read("periods")["period"].max():
        return f"{column} = {sql.text(latest)} DESC, {column}"
    return f"{column} DESC"


def _left_out(run: Run) -> str:
    return msg("summary.left_out", rows=msg("count.rows", n=run.rows_excluded))


def _of_segments(definition: Definition, status: Status, stored: StoredRun) -> Summary:
    """The first rows of each segment's tables under one another, and each segment's notices."""
    each = {label: summarise(definition, status, own) for label, own in stored.segments.items()}
    by, first, tables = str(definition.by), next(iter(each.values())), {}
    sizes = [(label, own.rows_ranked, own.rows_excluded) for label, own in each.items()]
    tables["segments"] = SummaryTable(
        msg("summary.segments"), [by, *headings("ranked", "left_out")], sizes
    )
    for name in ("ranking", "weights", "drift", "migration", "validation", "excluded"):
        parts = {label: own.tables[name] for label, own in each.items() if name in own.tables}
        most = max(_MOST_ROWS // len(each), 1)
        rows = [(label, *row) for label, table in parts.items() for row in table.rows[:most]]
        heads = {tuple(table.headers) for table in parts.values()}
        whole = name in ("ranking", "drift", "excluded") or all(
            len(table.rows) <= most for table in parts.values()
        )
        if len(heads) == 1 and whole:
            title: str = listed(dict.fromkeys(table.title for table in parts.values()))
            if name == "excluded":
                title = _left_out(stored.run)
            tables[name] = SummaryTable(title, [by, *heads.pop()], rows)
    unplaced = stored.tables.of(NO_SEGMENT)
    if unplaced.has("excluded"):
        rows = [("", *row) for row in _reasons(definition, unplaced)]
        if "excluded" in tables:
            rows = tables["excluded"].rows + rows
        columns = [by, *headings("rows", "reason")]
        tables["excluded"] = SummaryTable(_left_out(stored.run), columns, rows)
    said: dict[tuple[str, str], list[str | None]] = {}
    for label, own in each.items():
        for notice in own.notices:
            said.setdefault(notice, []).append(label)
    notices: list[tuple[str, str]] = [
        (
            level,
            msg("segments.each_says", by=by, message=text)
            if len(labels) == len(each)
            else msg("segments.says", by=by, segment=listed(labels), message=text),
        )
        for (level, text), labels in said.items()
    ]
    run = stored.run
    return replace(
        first,
        headline=_headline(definition, status, run),
        tables=tables,
        notices=notices,
        query=first.query.replace(" ORDER BY ", f" ORDER BY {sql.bare(run.keys[0].name)}, "),
        rows_ranked=run.rows_ranked,
        rows_excluded=run.rows_excluded,
    )


def _drift(definition: Definition, rows: pl.DataFrame, when: str) -> SummaryTable:
    top = rows.sort(
        pl.col("indicator").is_null(), "psi", descending=True, maintain_order=True
    ).head(TOP_ROWS)
    shown = IndicatorNames(definition)
    names = {name: shown.observed(name) for name in top["indicator"].drop_nulls()}
    body = [
        (names.get(n, msg("heading.the_score")), *own)
        for n, *own in top["indicator", "psi", "mean_shift"].rows()
    ]
    return SummaryTable(
        msg("summary.drift", when=when), headings("indicator", "psi", "mean_shift"), body
    )


def _migration(definition: Definition, rows: pl.DataFrame, when: str) -> SummaryTable:
    grades, counts = migration_matrix(rows, definition)
    body = [(grade, *own) for grade, own in zip(grades, counts, strict=True)]
    return SummaryTable(msg("summary.migration", when=when), [*headings("from_to"), *grades], body)


def _validation(definition: Definition, rows: pl.DataFrame, when: str) -> SummaryTable:
    body = [
        (grade or msg("heading.all"), n, rate) for grade, n, rate in outcomes.outcome_rates(rows)
    ]
    title = msg("summary.validation", name=definition.outcome, when=when)
    if not definition.grades:
        title = msg("summary.outcome", name=definition.outcome, when=when)
    return SummaryTable(title, headings("grade", "rows", "outcome_rate"), body)


_MONITORED = {"drift": _drift, "migration": _migration, "validation": _validation}


def _headline(definition: Definition, status: Status, run: Run) -> str:
    rows = msg("summary.rows", rows=msg("count.rows", n=run.rows_ranked), left=run.rows_excluded)
    if holds := definition.source.holds:
        matrix = msg("methods.covariances" if holds == "covariance" else "methods.correlations")
        rows = msg("summary.matrix", matrix=matrix)
    name = definition.title or definition.name
    if run.accepted and status == "published":
        return msg("headline.accepted", run=run.run_id, name=name, rows=rows)
    if run.accepted and status == "checked":
        return msg("headline.checked_accepted", name=name, rows=rows)
    return msg(f"headline.{status}", run=run.run_id, name=name, rows=rows)


def _ranking(
    definition: Definition, stored: StoredRun, scores: pl.LazyFrame, when: str
) -> SummaryTable:
    names = {key.field: key.name for key in stored.run.keys if key.field != PERIOD}
    top = scores.filter(pl.col("rank") <= TOP_ROWS).sort("rank", *names).head(TOP_ROWS)
    names |= {"label": definition.label} if definition.label else {}
    rows = top.select("rank", pl.col(*names).cast(pl.String), "score").collect().rows()
    heads = [*headings("rank"), *names.values(), *headings("score")]
    if definition.high_is_bad:
        return SummaryTable(msg("summary.worst_off", when=when), heads, rows)
    return SummaryTable(msg("summary.top", when=when), heads, rows)


def _variance(definition: Definition, components: pl.LazyFrame, when: str) -> SummaryTable:
    shown = components.filter((pl.col("component") <= 8) | pl.col("kept")).head(_MOST_ROWS)
    figures = shown.select(
        "component", "eigenvalue", pl.col("share", "cumulative_share") * 100, "kept"
    )
    used, words = definition.components_in_score, [msg("trust.no"), msg("trust.yes")]
    rows = [
        (n, *own, words[kept], words[kept if used == "kept" else used == "first" and n == 1])
        for n, *own, kept in figures.collect().rows()
    ]
    title = msg("summary.variance" if used else "summary.variance_unused", when=when)
    heads = headings(
        "component", "eigenvalue", "variance_share", "cumulative_share", "kept", "in_score"
    )
    return SummaryTable(title, heads, rows)


def _pillars(pillars: pl.LazyFrame, when: str) -> SummaryTable:
    shown = pillars.head(_MOST_ROWS).select(
        "pillar", "parent", "method", pl.col("index_share") * 100
    )
    rows = [(name, parent, term(how), share) for name, parent, how, share in shown.collect().rows()]
    return SummaryTable(
        msg("summary.pillars", when=when), headings("pillar", "parent", "method", "share"), rows
    )


def _weights(definition: Definition, weights: pl.LazyFrame, when: str) -> SummaryTable:
    every, title = weights.collect(), msg("summary.weights", when=when)
    if len(every) > _MOST_ROWS:
        title = msg("summary.largest", title=title, most=_MOST_ROWS, total=len(every))
        every = every.sort("weight_share", descending=True, maintain_order=True).head(_MOST_ROWS)
    names = IndicatorNames(definition)
    rows = [
        (names.analysed(name), term(direction), weight, 100 * share)
        for name, direction, weight, share in every[
            "indicator", "direction", "weight", "weight_share"
        ].rows()
    ]
    return SummaryTable(title, headings("indicator", "direction", "weight", "weight_share"), rows)
