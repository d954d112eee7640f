"""The sections about entities: their moves and obstacles, and who is left out or stands out."""

from dataclasses import replace

import polars as pl

from eigenindex.messages.language import Language
from eigenindex.report.blocks import Blocks, Chart, Columns, Table, fixed, headed
from eigenindex.report.page.excerpts import Entities
from eigenindex.report.published import Published
from eigenindex.report.sections.periods import absent_periods

_MOST_LINES = 8
_MOST_OBSTACLES = 20


def key_columns(run: Published, rows: pl.DataFrame) -> Columns:
    """The columns that name the entities of some rows."""
    names = {"label": run.setting("label")} if "label" in rows.columns else {}
    names |= {key.field: key.name for key in run.entity}
    return {field: (name, "text") for field, name in names.items()}


def entity_table(
    run: Published, title: str, rows: pl.DataFrame, columns: Columns, note: str = ""
) -> Table:
    """Some entities by name, with those of the columns that the rows have."""
    present = {name: column for name, column in columns.items() if name in rows.columns}
    return Table.of(title, run.labelled(rows), key_columns(run, rows) | present, note)


def step_name(run: Published, step: str, say: Language) -> str:
    """A period, or a run."""
    return step if run.periods else say("when.step", step=step)


def movement(run: Published, entities: Entities, say: Language) -> Blocks:
    """Who rose and fell, and the leaders' course."""
    if not (steps := entities.steps):
        return
    since = step_name(run, entities.movers["since"][0] if len(entities.movers) else steps[-2], say)
    axis = run.stored.keys[-1].name if run.periods else say("movers.run_axis")
    measures = []
    # An entity that is ranked alone is always first.
    if entities.count > 1:
        yield _movers(run, entities.movers, since, say)
        measures.append("rank")
    # Scores of different runs, or of different periods' models, are not on one scale.
    if run.one_model:
        measures.append("score")
    for measure in measures:
        lines = []
        for leader in entities.listed.head(_MOST_LINES).iter_rows(named=True):
            values = dict(entities.history.filter(row=leader["row"]).select("step", measure).rows())
            lines.append((run.label(leader), [values.get(step) for step in steps]))
        chart = Chart(
            "line",
            say("movers.top_scores", n=len(lines)),
            steps,
            lines,
            axes=(axis, say.term(measure)),
            note=absent_periods(run, say),
            times=run.places_in_time(steps),
        )
        if measure == "rank":
            chart = replace(chart, kind="ranks", title=say("movers.top_ranks", count=len(lines)))
        yield chart


def places_heading(run: Published, say: Language) -> str:
    """The heading of places moved towards rank 1, which are a gain only if a high score is good."""
    if run.high_is_bad:
        return say("movers.towards_first")
    return say.term("rank_change")


def _movers(run: Published, movers: pl.DataFrame, since: str, say: Language) -> Table | str:
    if movers.is_empty():
        return say("movers.none", since=since)
    gains = headed(say, rank_change=0, rank_from_own=0, rank_from_others=0, rank_from_model=0)
    gains["rank_change"] = (places_heading(run, say), 0)
    rows = movers.with_columns(
        pl.Series(name, [("+" if n < 0 else "") + say.word(fixed(-n, 0)) for n in movers[name]])
        for name in gains.keys() & movers.columns
    )
    columns = headed(say, rank_before=0, rank_after=0) | gains
    note = say("movers.note") if "rank_from_own" in movers.columns else ""
    return entity_table(run, say("movers.largest", since=since), rows, columns, note)


def best_values(run: Published, say: Language) -> str:
    """Which end of each indicator an obstacle is measured from."""
    if run.high_is_bad:
        return say("hindrance.best_is_lowest")
    return say("hindrance.best_is_highest")


def obstacles(run: Published, entities: Entities, say: Language) -> Blocks:
    """The indicators that hold the entities back most."""
    if len(rows := entities.obstacles.head(_MOST_OBSTACLES)):
        axis, total = say("hindrance.mean"), len(entities.obstacles)
        cut = say("hindrance.largest", most=len(rows), total=total) if total > len(rows) else ""
        note = in_its_period(
            run, say.joined(say("hindrance.note"), best_values(run, say), cut), say
        )
        names, series = rows["indicator"].to_list(), [(axis, rows["obstacle"].to_list())]
        yield Chart("bar", say("hindrance.title"), names, series, (axis, ""), note, "percent")


def in_its_period(run: Published, text: str, say: Language) -> str:
    """A text that says which period it is about, if there are several."""
    if len(run.periods) < 2:
        return text
    return say("caution.in_period", period=run.period, text=text)


def exceptions(run: Published, entities: Entities, say: Language) -> Blocks:
    """The rows that were left out, and those that the components describe badly."""

    def worded(rows: pl.DataFrame) -> pl.DataFrame:
        reasons = [say.word(run.message(text)) for text in rows["reason"]]
        return rows.with_columns(reason=pl.Series(reasons))

    if (count := entities.excluded_count) > 20:
        columns = headed(say, reason="text", rows=0)
        title = in_its_period(run, say("unusual.commonest_reasons"), say)
        yield Table.of(title, worded(entities.reasons), columns)
    if count:
        title = in_its_period(run, say("unusual.left_out", count=count), say)
        rows = worded(entities.excluded)
        note = say("unusual.first_only", count=len(rows)) if len(rows) < count else ""
        yield entity_table(run, title, rows, headed(say, reason="text"), note)
    elif entities.count:
        yield in_its_period(run, say("unusual.none_left_out"), say)
    if len(entities.unusual):
        columns = headed(say, t2=1, residual=2) | {"indicator": (say("unusual.because_of"), "text")}
        yield entity_table(run, say("unusual.rows"), entities.unusual, columns, say("unusual.note"))
