"""The small tables of a summary, read from the stored tables of one run or one segment."""

from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from eigenindex.analyses.monitoring import outcomes
from eigenindex.analyses.monitoring.latest import latest_rows
from eigenindex.analyses.monitoring.migration import migration_matrix
from eigenindex.messages import msg
from eigenindex.messages.message import term
from eigenindex.model.batch import PERIOD
from eigenindex.model.description.naming import IndicatorNames
from eigenindex.report.summary.contents import MOST_ROWS, TOP_ROWS, SummaryTable, headings
from eigenindex.results.store.results import StoredRun
from eigenindex.results.tables import RunTables
from eigenindex.schemas.definition import Definition

# Beside the kept components, these first ones show where the eigenvalues level off.
_FIRST_COMPONENTS = 8


@dataclass(frozen=True)
class _Shown:
    """The rows of a stored table that a summary shows, and their period, if any."""

    rows: pl.LazyFrame
    period: str | None

    @property
    def when(self) -> str:
        """The words for the period in a title."""
        return _when(self.period)


def _when(period: str | None) -> str:
    if not period:
        return ""
    return msg("summary.in", period=period)


def summary_tables(
    definition: Definition, stored: StoredRun, latest: str | None
) -> dict[str, SummaryTable]:
    """The tables that apply to a run, by name. Those of a panel show its period `latest`."""
    stored_tables = stored.tables
    if latest is not None:
        stored_tables = stored_tables.within([latest])

    def shown(table: str) -> _Shown:
        rows = stored_tables.scan(table)
        # A pooled model's tables have no period.
        if PERIOD not in rows.collect_schema():
            return _Shown(rows, None)
        is_latest = pl.col(PERIOD).cast(pl.String) == latest
        return _Shown(rows.filter(is_latest), latest)

    tables = {}
    if stored.run.rows_ranked:
        tables["ranking"] = _ranking(definition, stored, shown("scores"))
    tables["variance"] = _variance(definition, shown("components"))
    if stored_tables.has("pillar_weights"):
        tables["pillars"] = _pillars(shown("pillar_weights"))
    tables["weights"] = _weights(definition, shown("weights"))
    tables |= _monitoring_tables(definition, stored_tables)
    if stored.run.rows_excluded:
        title = left_out_title(stored.run.rows_excluded)
        reasons = commonest_reasons(definition, stored.tables)
        tables["excluded"] = SummaryTable(title, headings("rows", "reason"), reasons)
    return tables


def left_out_title(rows: int) -> str:
    """The title of the table of reasons, given how many rows were left out."""
    return msg("summary.left_out", rows=msg("count.rows", n=rows))


def commonest_reasons(definition: Definition, tables: RunTables) -> list[tuple[Any, ...]]:
    """The commonest reasons for leaving a row out, in all periods, each after its count."""
    counts = tables.scan("excluded").group_by("reason").len("rows")
    commonest = counts.sort("rows", "reason", descending=[True, False]).head(TOP_ROWS).collect()
    names = IndicatorNames(definition)
    return [(rows, names.in_message(tables.message(reason))) for reason, rows in commonest.rows()]


def _ranking(definition: Definition, stored: StoredRun, scores: _Shown) -> SummaryTable:
    """The leaders: rank, keys, any label, and score."""
    user_names = {key.field: key.name for key in stored.run.keys if key.field != PERIOD}
    leaders = scores.rows.filter(pl.col("rank") <= TOP_ROWS).sort("rank", *user_names)
    if definition.label:
        user_names["label"] = definition.label
    cells = leaders.head(TOP_ROWS).select("rank", pl.col(*user_names).cast(pl.String), "score")
    headers = [*headings("rank"), *user_names.values(), *headings("score")]
    title = msg("summary.top", when=scores.when)
    if definition.high_is_bad:
        title = msg("summary.worst_off", when=scores.when)
    return SummaryTable(title, headers, cells.collect().rows(), scores.period)


def _variance(definition: Definition, components: _Shown) -> SummaryTable:
    """Each component's eigenvalue and percentages, and whether it is kept and enters the score."""
    is_shown = (pl.col("component") <= _FIRST_COMPONENTS) | pl.col("kept")
    percents = pl.col("share", "cumulative_share") * 100
    figures = components.rows.filter(is_shown).select("component", "eigenvalue", percents, "kept")
    in_score = definition.components_in_score
    rows = []
    for number, eigenvalue, share, cumulative, is_kept in figures.head(MOST_ROWS).collect().rows():
        is_used = (in_score == "kept" and is_kept) or (in_score == "first" and number == 1)
        rows.append((number, eigenvalue, share, cumulative, _yes_no(is_kept), _yes_no(is_used)))
    title = msg("summary.variance_unused", when=components.when)
    if in_score:
        title = msg("summary.variance", when=components.when)
    headers = headings(
        "component", "eigenvalue", "variance_share", "cumulative_share", "kept", "in_score"
    )
    return SummaryTable(title, headers, rows)


def _yes_no(answer: bool) -> str:
    if answer:
        return msg("trust.yes")
    return msg("trust.no")


def _pillars(pillars: _Shown) -> SummaryTable:
    """Each pillar with its parent, its method and its percentage of the whole index."""
    columns = pillars.rows.head(MOST_ROWS).select("pillar", "parent", "method", "index_share")
    rows = [
        (pillar, parent, term(method), share * 100)
        for pillar, parent, method, share in columns.collect().rows()
    ]
    title = msg("summary.pillars", when=pillars.when)
    return SummaryTable(title, headings("pillar", "parent", "method", "share"), rows)


def _weights(definition: Definition, weights: _Shown) -> SummaryTable:
    """Each indicator's direction, weight and percentage of all weights. Of many, the largest."""
    frame = weights.rows.select("indicator", "direction", "weight", "weight_share").collect()
    title = msg("summary.weights", when=weights.when)
    if len(frame) > MOST_ROWS:
        title = msg("summary.largest", title=title, most=MOST_ROWS, total=len(frame))
        frame = frame.sort("weight_share", descending=True, maintain_order=True).head(MOST_ROWS)
    names = IndicatorNames(definition)
    rows = [
        (names.analysed(name), term(direction), weight, 100 * share)
        for name, direction, weight, share in frame.rows()
    ]
    headers = headings("indicator", "direction", "weight", "weight_share")
    return SummaryTable(title, headers, rows, weights.period)


def _monitoring_tables(definition: Definition, stored: RunTables) -> dict[str, SummaryTable]:
    """Drift, migration and validation, each for the latest period that has any."""
    makers = {"drift": _drift, "migration": _migration, "validation": _validation}
    if not definition.stands_still:
        # A model that follows the data cannot be left behind by them.
        del makers["drift"]
    tables = {}
    for name, make_table in makers.items():
        if not stored.has(name):
            continue
        period, rows = latest_rows(stored, name, stored.read("periods")["period"].to_list())
        if len(rows):
            table = make_table(definition, rows, _when(period))
            tables[name] = replace(table, period=period or None)
    return tables


def _drift(definition: Definition, drift: pl.DataFrame, when: str) -> SummaryTable:
    """The PSI and the shift of the score, and then of the indicators that drifted most."""
    is_the_score = pl.col("indicator").is_null()
    largest = drift.sort(is_the_score, "psi", descending=True, maintain_order=True).head(TOP_ROWS)
    names = IndicatorNames(definition)
    rows = []
    for indicator, psi, shift in largest["indicator", "psi", "mean_shift"].rows():
        name: str = msg("heading.the_score")
        if indicator is not None:
            name = names.observed(indicator)
        rows.append((name, psi, shift))
    headers = headings("indicator", "psi", "mean_shift")
    return SummaryTable(msg("summary.drift", when=when), headers, rows)


def _migration(definition: Definition, migration: pl.DataFrame, when: str) -> SummaryTable:
    """For each earlier grade, how many of its entities are now in each grade."""
    grades, matrix = migration_matrix(migration, definition)
    rows = [(grade, *counts) for grade, counts in zip(grades, matrix, strict=True)]
    return SummaryTable(msg("summary.migration", when=when), [*headings("from_to"), *grades], rows)


def _validation(definition: Definition, validation: pl.DataFrame, when: str) -> SummaryTable:
    """The number of rows and the rate of the outcome, in each grade and in all."""
    rows = [
        (grade or msg("heading.all"), count, rate)
        for grade, count, rate in outcomes.outcome_rates(validation)
    ]
    title = msg("summary.outcome", name=definition.outcome, when=when)
    if definition.grades:
        title = msg("summary.validation", name=definition.outcome, when=when)
    return SummaryTable(title, headings("grade", "rows", "outcome_rate"), rows)
