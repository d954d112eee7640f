"""The section on whether a rating holds up: drift, moves between grades, and outcomes."""

from dataclasses import replace

import polars as pl

from eigenindex.analyses.monitoring.outcomes import FEWEST_FOR_PSI, migration_matrix, outcome_rates
from eigenindex.messages.language import Language
from eigenindex.model.batch import PERIOD
from eigenindex.report.blocks import Blocks, Chart, Table, headed, migration_chart
from eigenindex.report.published import Published

_MOST_ROWS, _MOST_LINES, _MOST_STEPS = 20, 5, 36


def _steps(run: Published, view: str) -> dict[str, pl.DataFrame]:
    """A view's rows for each period up to the shown one, or for each run."""
    rows = run.labelled(run.tables.get(view, pl.DataFrame()), view)
    if rows.is_empty():
        return {}
    if PERIOD not in rows.columns:
        return {
            str(key): own
            for (key,), own in rows.sort("run_id").group_by("run_id", maintain_order=True)
        }
    found = {key: own for (key,), own in rows.group_by(PERIOD)}
    periods = run.periods[: run.periods.index(str(run.period)) + 1]
    return {period: found[period] for period in periods if period in found}


def _latest(run: Published, view: str) -> pl.DataFrame:
    return [*_steps(run, view).values()][-1]


def _which_step(run: Published, view: str, say: Language) -> str:
    """The period or run of `_latest`, which need not be the one that is shown."""
    step = list(_steps(run, view))[-1]
    if run.periods:
        return say("results.of_period", period=say.period(step))
    return say("results.of_period", period=say("when.step", step=step))


def drift(run: Published, say: Language, most: int | None = None) -> Table:
    """How far the score and each indicator are from the fitted rows, the furthest first."""
    rows = _latest(run, "drift").sort(pl.col("indicator").is_null(), "psi", descending=True)
    rows = rows.with_columns(pl.col("indicator").fill_null(say.term("score")))[:most]
    columns = headed(say, indicator="text", psi=3) | {"mean_shift": (say("monitoring.shift"), 2)}
    few = run.stored.rows_ranked < FEWEST_FOR_PSI * max(len(run.periods), 1)
    note = (
        say("monitoring.drift_by_chance", rows=FEWEST_FOR_PSI)
        if few
        else say("monitoring.drift_limits")
    )
    return Table.of(
        say.term("drift"), rows, columns, say.joined(say("monitoring.drift_note"), note)
    )


def migration(run: Published, say: Language) -> Table:
    """How many entities went from each grade to each."""
    grades, counts = migration_matrix(_latest(run, "migration"), run.settings)
    rows = ((grade, *own) for grade, own in zip(grades, counts, strict=True))
    heads = [say.word(say("heading.from_to")), *grades]
    return Table.grid(say.term("migration"), heads, 0, rows, say("monitoring.migration_note"))


def validation(run: Published, say: Language) -> Table:
    """The mean outcome in each grade, and how well the score tells outcomes apart."""
    rows, name = _latest(run, "validation"), run.setting("outcome")
    body = [(grade or say("heading.all"), *own) for grade, *own in outcome_rates(rows)]
    figures = dict(rows.filter(pl.col("grade").is_null())["statistic", "value"].rows())
    note = say("notice.auc", name=name, auc=figures["auc"]) if "auc" in figures else ""
    if not note and "spearman" in figures:
        note = say("notice.spearman", name=name, spearman=figures["spearman"])
    columns = [
        *headed(say, grade="text", rows=0).values(),
        (say("monitoring.mean_of", name=name), 4),
    ]
    title = say.term("validation") if run.settings.grades else say("monitoring.outcomes")
    return Table(title, columns, body, note)


def monitoring(run: Published, say: Language, titled: bool = False) -> Blocks:
    """Whichever of these the run has. Unless `titled`, a table goes by its chart's title."""
    for make in (_drift, _migration, _validation):
        if made := make(run, say):
            chart, table = made
            yield from (chart, table if titled else replace(table, title=""))


def _drift(run: Published, say: Language) -> tuple[Chart, Table] | None:
    """It needs something other than the fitted rows."""
    if run.periods and run.setting("fit") == "pooled" and not run.setting("frozen"):
        return None
    if len(steps := dict([*_steps(run, "drift").items()][-_MOST_STEPS:])) < 2:
        return None
    values = [dict(own["indicator", "psi"].rows()) for own in steps.values()]
    names = sorted(values[-1], key=lambda name: (name is not None, -values[-1][name]))
    lines = [(n or say.term("score"), [own.get(n) for own in values]) for n in names[:_MOST_LINES]]
    axes = run.stored.keys[-1].name if run.periods else say("movers.run_axis"), say.term("psi")
    times = run.places_in_time(list(steps))
    chart = Chart("line", say.term("drift"), list(steps), lines, axes, style=3, times=times)
    table = drift(run, say, _MOST_ROWS)
    return chart, replace(table, note=say.joined(_which_step(run, "drift", say), table.note))


def _migration(run: Published, say: Language) -> tuple[Chart, Table] | None:
    if not _steps(run, "migration"):
        return None
    table, matrix = migration(run, say), migration_matrix(_latest(run, "migration"), run.settings)
    note = say.joined(_which_step(run, "migration", say), table.note)
    return migration_chart(table.title, *matrix), replace(table, note=note)


def _validation(run: Published, say: Language) -> tuple[Chart, Table] | None:
    if not (steps := _steps(run, "validation")):
        return None
    # Outcomes come late, so the latest period may have only one kind.
    step = max(reversed(steps), key=lambda one: "spearman" in steps[one]["statistic"])
    table = validation(replace(run, period=step) if run.periods else run, say)
    if run.periods:
        table = replace(table, title=say("monitoring.in_period", title=table.title, period=step))
    (labels, _, rates), name = zip(*table.rows, strict=True), table.columns[-1][0]
    return Chart("bar", table.title, labels, [(name, rates)], (name, ""), style=4), table
