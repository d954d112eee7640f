"""Reading the summary of a run from its stored tables, as the run's last step.

The same is done for a run that was unchanged or rolled back to, so nothing here needs the source.
"""

from dataclasses import replace

import polars as pl

from eigenindex.database import sql
from eigenindex.messages import msg
from eigenindex.model.description.repeats import said_once
from eigenindex.report.summary.contents import Status, Summary
from eigenindex.report.summary.segments import merged_notices, merged_tables
from eigenindex.report.summary.tables import summary_tables
from eigenindex.results.store.registry import Run
from eigenindex.results.store.results import StoredRun
from eigenindex.results.tables import RunTables
from eigenindex.results.upgrade.report_tables import upgrade_report_tables
from eigenindex.schemas.definition import Definition


def summarise(definition: Definition, status: Status, stored: StoredRun) -> Summary:
    """The summary of a run that ended in this way. A panel shows its latest ranked period."""
    if None in stored.segments:
        return _of_one_ranking(definition, status, stored)
    summaries = {
        segment: _of_one_ranking(definition, status, segment_run)
        for segment, segment_run in stored.segments.items()
    }
    first = next(iter(summaries.values()))
    by_column = sql.bare(stored.run.keys[0].name)
    return replace(
        first,
        headline=_headline(definition, status, stored.run),
        tables=merged_tables(definition, stored, summaries),
        notices=merged_notices(str(definition.by), summaries),
        query=first.query.replace(" ORDER BY ", f" ORDER BY {by_column}, "),
        rows_ranked=stored.run.rows_ranked,
        rows_excluded=stored.run.rows_excluded,
    )


def _of_one_ranking(definition: Definition, status: Status, stored: StoredRun) -> Summary:
    """The summary of a run without segments, or of one segment."""
    run = stored.run
    latest = None
    if run.has_periods:
        latest = stored.tables.read("periods").filter(pl.col("rows_ranked") > 0)["period"][-1]
    run_id = None
    if status not in ("checked", "preview"):
        run_id = run.run_id
    return Summary(
        name=definition.name,
        status=status,
        run_id=run_id,
        results=definition.results,
        headline=_headline(definition, status, run),
        tables=summary_tables(definition, stored, latest),
        notices=_notices(stored.tables, status, latest),
        query=_query(definition.name, stored, latest),
        rows_ranked=run.rows_ranked,
        rows_excluded=run.rows_excluded,
    )


def _headline(definition: Definition, status: Status, run: Run) -> str:
    """What happened to the run, and how many rows it ranked or what matrix it analysed."""
    if definition.source.holds == "covariance":
        rows = msg("summary.matrix", matrix=msg("methods.covariances"))
    elif definition.source.holds:
        rows = msg("summary.matrix", matrix=msg("methods.correlations"))
    else:
        ranked = msg("count.rows", n=run.rows_ranked)
        rows = msg("summary.rows", rows=ranked, left=run.rows_excluded)
    name = definition.title or definition.name
    if run.accepted and status == "published":
        return msg("headline.accepted", run=run.run_id, name=name, rows=rows)
    if run.accepted and status == "checked":
        return msg("headline.checked_accepted", name=name, rows=rows)
    return msg(f"headline.{status}", run=run.run_id, name=name, rows=rows)


def _notices(tables: RunTables, status: Status, latest: str | None) -> list[tuple[str, str]]:
    """The level and the text of each notice. One that many periods have is given once."""
    notices = tables.read("notices")
    if tables.has("methods"):
        # An early run may have stored a verdict that rests on no comparison.
        others = {name: tables.read(name) for name in ("methods", "diagnostics")}
        notices = upgrade_report_tables({"notices": notices, **others}, latest)["notices"]
    if status in ("unchanged", "rolled_back"):
        # What was accepted is news only to the run that accepted it.
        notices = notices.filter(pl.col("kind") != "accepted")
    return list(said_once(notices, latest))


def _query(name: str, stored: StoredRun, latest: str | None) -> str:
    """SQL that shows the ranking, with the latest period first. A matrix has only loadings."""
    if not stored.run.rows_ranked:
        return f"SELECT * FROM {sql.bare(f'{name}_loadings')} ORDER BY component"
    order = "rank"
    if latest is not None:
        order = f"{_latest_first(stored, latest)}, rank"
    return f"SELECT * FROM {sql.bare(f'{name}_scores')} ORDER BY {order}"


def _latest_first(stored: StoredRun, latest: str) -> str:
    """SQL that sorts the latest period first, also where it is text like 'Jan 2020'."""
    key = stored.run.period_key
    column = sql.bare(key.name)
    if key.type == "VARCHAR" and latest != stored.tables.read("periods")["period"].max():
        return f"{column} = {sql.text(latest)} DESC, {column}"
    return f"{column} DESC"
