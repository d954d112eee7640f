"""The section on whether a rating holds up: drift, moves between grades, and outcomes.

Its views have rows for each *step*, which is a period or, in an index without periods, a run. Each
topic is a chart followed by the table of its latest step.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from eigenindex.analyses.monitoring.drift import FEWEST_FOR_PSI
from eigenindex.analyses.monitoring.migration import migration_matrix
from eigenindex.analyses.monitoring.outcomes import outcome_rates
from eigenindex.messages import msg
from eigenindex.messages.language import Language
from eigenindex.model.batch import PERIOD
from eigenindex.report.blocks import Blocks, Chart, Column, Table, migration_chart, term_columns
from eigenindex.report.published import Published
from eigenindex.report.sections.prose.periods import steps_axis
from eigenindex.report.sections.section import Material, Section, Sheet, Stage

# These keep the table and the chart of drift readable.
_MOST_ROWS = 20
_MOST_LINES = 5
_MOST_STEPS = 36


class _Topic(NamedTuple):
    chart: Chart
    table: Table


def _page(material: Material, say: Language) -> Blocks:
    for topic in _topics(material.run, say):
        yield topic.chart
        yield replace(topic.table, title="")  # it stands under the chart's title


def _paper(material: Material, say: Language) -> Blocks:
    for topic in _topics(material.run, say):
        yield topic.chart
        yield topic.table


def _topics(run: Published, say: Language) -> Iterator[_Topic]:
    # A model that is fitted anew to all periods has nothing but its own rows to drift from.
    fitted_to_all = run.periods and run.setting("fit") == "pooled" and not run.setting("frozen")
    if not fitted_to_all and len(_rows_by_step(run, "drift")) > 1:
        yield _drift_topic(run, say)
    if _rows_by_step(run, "migration"):
        yield _migration_topic(run, say)
    if _rows_by_step(run, "validation"):
        yield _validation_topic(run, say)


def _rows_by_step(run: Published, view: str) -> dict[str, pl.DataFrame]:
    """A view's rows for each period up to the shown one, or for each run, earliest first."""
    rows = run.over_time(view)
    if rows.is_empty():
        return {}
    if PERIOD not in rows.columns:
        by_run = rows.sort("run_id").group_by("run_id", maintain_order=True)
        return {str(run_id): run_rows for (run_id,), run_rows in by_run}
    by_period = {period: period_rows for (period,), period_rows in rows.group_by(PERIOD)}
    so_far = run.periods[: run.periods.index(str(run.period)) + 1]
    return {period: by_period[period] for period in so_far if period in by_period}


def _latest_rows(run: Published, view: str) -> pl.DataFrame:
    return list(_rows_by_step(run, view).values())[-1]


def _with_latest_step(run: Published, view: str, table: Table, say: Language) -> Table:
    """A table whose note names the view's latest step, which need not be the shown one."""
    step = list(_rows_by_step(run, view))[-1]
    when = say("when.step", step=step)
    if run.periods:
        when = say.period(step)
    return replace(table, note=say.joined(say("results.of_period", period=when), table.note))


def _drift_table(run: Published, say: Language, most: int | None = None) -> Table:
    """How far the score, and then each indicator, is from the fitted rows, the furthest first."""
    is_score = pl.col("indicator").is_null()
    rows = _latest_rows(run, "drift").sort(is_score, "psi", descending=True)
    rows = rows.with_columns(pl.col("indicator").fill_null(say.term("score")))
    columns = term_columns(say, indicator="text", psi=3)
    columns["mean_shift"] = Column(say("monitoring.shift"), 2)
    limits = say("monitoring.drift_limits")
    if run.stored.rows_ranked < FEWEST_FOR_PSI * max(len(run.periods), 1):
        limits = say("monitoring.drift_by_chance", rows=FEWEST_FOR_PSI)
    note = say.joined(say("monitoring.drift_note"), limits)
    return Table.from_frame(say.term("drift"), rows[:most], columns, note)


def _drift_topic(run: Published, say: Language) -> _Topic:
    """Lines for the score and for the indicators that have drifted most by the latest step."""
    rows_by_step = _rows_by_step(run, "drift")
    steps = list(rows_by_step)[-_MOST_STEPS:]
    psi_by_step = [dict(rows_by_step[step]["indicator", "psi"].rows()) for step in steps]
    latest = psi_by_step[-1]
    # The score has no name in the view, and comes first.
    names = sorted(latest, key=lambda name: (name is not None, -latest[name]))
    lines = []
    for name in names[:_MOST_LINES]:
        lines.append((name or say.term("score"), [psi.get(name) for psi in psi_by_step]))
    chart = Chart(
        "line",
        say.term("drift"),
        steps,
        lines,
        axes=(steps_axis(run, say), say.term("psi")),
        style=3,
        times=run.places_in_time(steps),
    )
    return _Topic(chart, _with_latest_step(run, "drift", _drift_table(run, say, _MOST_ROWS), say))


def _migration_table(run: Published, say: Language) -> Table:
    """How many entities went from each grade to each."""
    grades, counts = migration_matrix(_latest_rows(run, "migration"), run.settings)
    rows = [(grade, *moved_to) for grade, moved_to in zip(grades, counts, strict=True)]
    headings = [say("heading.from_to"), *grades]
    return Table.grid(say.term("migration"), headings, 0, rows, say("monitoring.migration_note"))


def _migration_topic(run: Published, say: Language) -> _Topic:
    table = _migration_table(run, say)
    grades, counts = migration_matrix(_latest_rows(run, "migration"), run.settings)
    chart = migration_chart(table.title, grades, counts)
    return _Topic(chart, _with_latest_step(run, "migration", table, say))


def _validation_table(run: Published, say: Language) -> Table:
    """The mean outcome in each grade, and how well the score tells outcomes apart."""
    rows = _latest_rows(run, "validation")
    outcome = run.names.in_source(run.setting("outcome"))
    body = [
        (grade or say("heading.all"), count, mean) for grade, count, mean in outcome_rates(rows)
    ]
    columns = list(term_columns(say, grade="text", rows=0).values())
    columns.append(Column(say("monitoring.mean_of", name=outcome), 4))
    overall = dict(rows.filter(pl.col("grade").is_null())["statistic", "value"].rows())
    note = ""
    if "auc" in overall:
        note = say("notice.auc", name=outcome, auc=overall["auc"])
    elif "spearman" in overall:
        note = say("notice.spearman", name=outcome, spearman=overall["spearman"])
    title = say("monitoring.outcomes")
    if run.settings.grades:
        title = say.term("validation")
    return Table(title, columns, body, note=note)


def _validation_topic(run: Published, say: Language) -> _Topic:
    if run.periods:
        period = _latest_with_varied_outcomes(run)
        table = _validation_table(replace(run, period=period), say)
        table = replace(table, title=say("monitoring.in_period", title=table.title, period=period))
    else:
        table = _validation_table(run, say)
    grades, _, means = zip(*table.rows, strict=True)
    name = table.columns[-1].heading
    chart = Chart("bar", table.title, grades, [(name, means)], axes=(name, ""), style=4)
    return _Topic(chart, table)


def _latest_with_varied_outcomes(run: Published) -> str:
    """Outcomes come late, so the latest periods may have only one kind, and no correlation."""
    rows_by_period = _rows_by_step(run, "validation")
    for period, rows in reversed(rows_by_period.items()):
        if "spearman" in rows["statistic"]:
            return period
    return list(rows_by_period)[-1]


SECTION = Section(
    name="monitoring",
    title=msg("monitoring.title"),
    stage=Stage.CHECKS,
    views=["drift", "migration", "validation"],
    page=_page,
    paper=_paper,
    sheets=[
        Sheet("drift", _drift_table),
        Sheet("migration", _migration_table),
        Sheet("validation", _validation_table),
    ],
)
