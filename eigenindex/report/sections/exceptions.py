"""The sections about entities: how they moved, and which were left out or stand out."""

import polars as pl

from eigenindex.messages.language import Language
from eigenindex.report import charts
from eigenindex.report.blocks import Chapter, Chart, Columns, Table, headed
from eigenindex.report.content import Entities, Published
from eigenindex.report.text import signed

_MOST_LINES = 8


def entity_table(
    run: Published, title: str, rows: pl.DataFrame, columns: Columns, note: str = ""
) -> Table:
    """Some entities by name, with those of the columns that the rows have."""
    named: Columns = {key.field: (key.name, "text") for key in run.entity}
    named |= {name: column for name, column in columns.items() if name in rows.columns}
    return Table.of(title, rows, named, note)


def step_name(run: Published, step: str, say: Language) -> str:
    """A period, or a run."""
    return step if run.periods else say("when.step", step=step)


def movement(run: Published, entities: Entities, say: Language) -> Chapter | None:
    """Who rose and fell, and the leaders' course."""
    if not entities.steps:
        return None
    movers = entities.table("movers")
    since = step_name(run, movers["since"][0] if len(movers) else entities.steps[-2], say)
    blocks: list[Table | Chart | str] = [
        _movers(run, movers, since, say) if len(movers) else say("movers.none", since=since)
    ]
    # Scores of different runs, or of different periods' models, are not on one scale.
    for measure in ["rank", "score"] if run.periods and not run.per_period else ["rank"]:
        lines = []
        for leader in entities.listed.head(_MOST_LINES).iter_rows(named=True):
            own = entities.table("history").filter(pl.col("row") == leader["row"])
            values = dict(own.select("step", measure).rows())
            lines.append((run.label(leader), [values.get(step) for step in entities.steps]))
        title = say("movers.top_ranks", count=len(lines))
        if measure == "score":
            title = say("movers.top_scores", count=len(lines))
        axes = run.keys[-1].name if run.periods else say("movers.run_axis"), say.term(measure)
        svg = charts.trends(entities.steps, lines, title, axes, measure == "rank")
        blocks.append(Chart(title, svg))
    return Chapter("movement", say("movers.title"), blocks)


def _movers(run: Published, movers: pl.DataFrame, since: str, say: Language) -> Table:
    gains = {
        "rank_change": say("movers.gained"),
        "rank_from_own": say("movers.own_data"),
        "rank_from_others": say("movers.others_data"),
        "rank_from_model": say("movers.weights"),
    }
    rows = movers.with_columns(
        pl.Series(name, [say.word(signed(-change, 0)) for change in movers[name]])
        for name in gains
        if name in movers.columns
    )
    columns: Columns = {
        "rank_before": (say("movers.rank_before"), 0),
        "rank_after": (say("movers.rank_now"), 0),
    }
    columns |= {name: (heading, 0) for name, heading in gains.items()}
    note = say("movers.note")
    title = say("movers.largest", since=since)
    return entity_table(
        run, title, rows, columns, note if "rank_from_own" in movers.columns else ""
    )


def exceptions(run: Published, entities: Entities, say: Language) -> Chapter | None:
    """The rows that were left out, and those that the components describe badly."""
    blocks: list[Table | Chart | str] = []
    if count := entities.excluded_count:
        reasons = [say.word(run.message(text)) for text in entities.excluded["reason"]]
        rows = entities.excluded.with_columns(reason=pl.Series(reasons))
        if count > 20:
            counts = [(say.word(run.message(text)), n) for text, n in entities.reasons.rows()]
            heads = list(headed(say, reason="text", rows=0).values())
            blocks.append(Table(say("unusual.commonest_reasons"), heads, counts))
        note = say("unusual.first_only", count=len(rows))
        title = say("unusual.left_out", count=count)
        blocks.append(
            entity_table(
                run, title, rows, headed(say, reason="text"), note if len(rows) < count else ""
            )
        )
    elif entities.count:
        blocks.append(say("unusual.none_left_out"))
    if len(unusual := entities.table("unusual")):
        columns = headed(say, t2=1, residual=2)
        columns["indicator"] = (say("unusual.because_of"), "text")
        note = say("unusual.note")
        blocks.append(entity_table(run, say("unusual.rows"), unusual, columns, note))
    title = say("unusual.title")
    return Chapter("exceptions", title, blocks) if blocks else None
