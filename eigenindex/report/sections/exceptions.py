"""The sections about entities: how they moved, and which were left out or stand out."""

import polars as pl

from eigenindex.report import charts
from eigenindex.report.blocks import Chart, Section, Style, Table
from eigenindex.report.content import Entities, Published
from eigenindex.report.language import Language
from eigenindex.report.sections.notices import reason
from eigenindex.report.text import signed

_MOST_LINES = 8


def entity_table(
    run: Published,
    title: str,
    rows: pl.DataFrame,
    columns: dict[str, tuple[str, Style]],
    note: str = "",
) -> Table:
    """Some entities by name, with those of the columns that the rows have."""
    named: dict[str, tuple[str, Style]] = {key.field: (key.name, "text") for key in run.entity}
    named |= {name: column for name, column in columns.items() if name in rows.columns}
    return Table(title, list(named.values()), rows.select(*named).rows(), note)


def step_name(run: Published, step: str, say: Language) -> str:
    """A period, or a run."""
    return step if run.periods else say(f"run {step}", f"第 {step} 次运行")


def movement(run: Published, entities: Entities, say: Language) -> Section | None:
    """Who rose and fell, and the leaders' course."""
    if not entities.steps:
        return None
    movers = entities.table("movers")
    since = step_name(run, movers["since"][0] if len(movers) else entities.steps[-2], say)
    blocks: list[Table | Chart | str] = [
        _movers(run, movers, since, say)
        if len(movers)
        else say(f"No rank has changed since {since}.", f"与上期（{since}）相比，排名没有变化。")
    ]
    # Scores of different runs, or of different periods' models, are not on one scale.
    for measure in ["rank", "score"] if run.periods and not run.per_period else ["rank"]:
        lines = []
        for leader in entities.listed.head(_MOST_LINES).iter_rows(named=True):
            own = entities.table("history").filter(pl.col("row") == leader["row"])
            values = dict(own.select("step", measure).rows())
            lines.append((run.label(leader), [values.get(step) for step in entities.steps]))
        term = say.term(measure)
        title = say(f"{term}s of the top {len(lines)} over time", f"前 {len(lines)} 名的{term}走势")
        axes = run.keys[-1].name if run.periods else say("Run", "运行序号"), term
        svg = charts.trends(entities.steps, lines, title, axes, measure == "rank")
        blocks.append(Chart(title, svg))
    return Section("movement", say("Movers and trends", "变动与趋势"), blocks)


def _movers(run: Published, movers: pl.DataFrame, since: str, say: Language) -> Table:
    gains = {
        "rank_change": say("Places gained", "上升位次"),
        "rank_from_own": say("by own data", "自身数据"),
        "rank_from_others": say("by others' data", "其他对象"),
        "rank_from_model": say("by the weights", "权重变化"),
    }
    rows = movers.with_columns(
        pl.Series(name, [signed(-change, 0) for change in movers[name]])
        for name in gains
        if name in movers.columns
    )
    columns: dict[str, tuple[str, Style]] = {
        "rank_before": (say("Rank before", "上期排名"), 0),
        "rank_after": (say("Rank now", "本期排名"), 0),
    }
    columns |= {name: (heading, 0) for name, heading in gains.items()}
    note = ("rank_from_own" in movers.columns) * say(
        "The last three columns sum to the places gained.",
        "后三列是位次变动的来源，合计等于上升位次。",
    )
    title = say(f"Largest moves since {since}", f"与上期（{since}）相比变动最大的对象")
    return entity_table(run, title, rows, columns, note)


def exceptions(run: Published, entities: Entities, say: Language) -> Section | None:
    """The rows that were left out, and those that the components describe badly."""
    blocks: list[Table | Chart | str] = []
    names, count = run.setting("indicators"), entities.excluded_count
    if count:
        rows = entities.excluded
        rows = rows.with_columns(reason=pl.Series([reason(r, names, say) for r in rows["reason"]]))
        cut = (len(rows) < count) * say(
            f"The first {len(rows)}. The workbook lists all.",
            f"只列出前 {len(rows)} 个，全部见工作簿。",
        )
        if count > 20:
            blocks.append(
                Table(
                    say("Commonest reasons for leaving out", "未参与排名的主要原因"),
                    [(say.term("reason"), "text"), (say.term("rows"), 0)],
                    [(reason(text, names, say), n) for text, n in entities.reasons.rows()],
                )
            )
        title = say(f"Left out: {count:,}", f"未参与排名的对象（{count:,} 个）")
        blocks.append(entity_table(run, title, rows, {"reason": (say.term("reason"), "text")}, cut))
    elif entities.count:
        blocks.append(say("No row was left out.", "所有对象均参与了排名。"))
    if len(unusual := entities.table("unusual")):
        columns: dict[str, tuple[str, Style]] = {
            "t2": (say.term("t2"), 1),
            "residual": (say.term("residual"), 2),
            "indicator": (say("Mostly because of", "主要相关指标"), "text"),
        }
        note = say(
            "These are ranked, but lie far out on the kept components (T²) or far from them "
            "(residual). At most ten are shown, by T².",
            "这些对象参与了排名，但在所保留的成分上过于极端（T²），或难以由这些成分解释（残差）。"
            "按 T² 至多列出十个。",
        )
        blocks.append(entity_table(run, say("Unusual rows", "异常对象"), unusual, columns, note))
    title = say("Left out and unusual", "剔除与异常")
    return Section("exceptions", title, blocks) if blocks else None
