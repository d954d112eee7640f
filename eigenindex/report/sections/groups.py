"""The section on groups: grades, clusters, pillars and roll-ups."""

import polars as pl

from eigenindex.report.blocks import Section, Style, Table
from eigenindex.report.content import Published
from eigenindex.report.language import Language

_MOST_ROWS = 50
_MOST_CLUSTERS = 10


def grades(run: Published, say: Language) -> Table:
    """What each grade holds."""
    rows = run.table("grades").sort("position")
    rows = rows.with_columns(
        (pl.col(name) / pl.col(name).sum()).alias(f"{name}_share") for name in ("rows", "weight")
    )
    columns: dict[str, tuple[str, Style]] = {
        "grade": (say.term("grade"), "text"),
        "min_score": (say("Lowest score", "最低得分"), 3),
        "max_score": (say("Highest score", "最高得分"), 3),
        "rows": (say.term("rows"), 0),
        "rows_share": (say("Share of rows", "数量占比"), "percent"),
    }
    if weight := run.setting("grades").get("weight"):
        columns["weight"] = (weight, "any")
        columns["weight_share"] = (say(f"Share of {weight}", f"{weight}占比"), "percent")
    note = (len(run.periods) > 1 and not run.per_period) * say(
        "The cuts are the same in every period, so one period's shares need not be equal.",
        "各期使用相同的分界点，因此某一期各等级的占比不一定相等。",
    )
    note *= bool(run.setting("grades").get("quantiles"))
    return Table(say("Grades", "等级"), list(columns.values()), rows.select(*columns).rows(), note)


def clusters(run: Published, say: Language, whole: bool = True) -> Table:
    """Each cluster's size, mean score and mean of each indicator."""
    rows = run.table("clusters").sort("cluster", nulls_last=True, maintain_order=True)
    every = rows.partition_by("cluster")
    each = every if whole else every[:_MOST_CLUSTERS]
    names = each[0]["indicator"].to_list()
    shown = names if whole else names[:_MOST_ROWS]
    heads = [
        say("In none", "未归类") if number is None else say(f"Cluster {number}", f"第 {number} 类")
        for number in (one["cluster"][0] for one in each)
    ]
    labels = {"rows": say.term("rows"), "mean_score": say("Mean score", "平均得分")}
    if rows["dimension"].count():
        labels["dimension"] = say("Dimension of the subspace", "子空间维数")
    body = [(label, *(one[column][0] for one in each)) for column, label in labels.items()]
    body += [(name, *(one["mean"][n] for one in each)) for n, name in enumerate(shown)]
    notes = [
        say(
            "Clusters are numbered by mean score, highest first. Indicators' means are in their "
            "original units.",
            "各类按平均得分从高到低编号；指标均值按原始单位给出。",
        ),
        (len(run.periods) > 1 and not run.per_period)
        * say("All periods are counted together.", "各期的观测合并统计。"),
        (len(each) < len(every) or len(shown) < len(names)) * _see_workbook(say),
    ]
    columns: list[tuple[str, Style]] = [("", "text"), *((head, "any") for head in heads)]
    return Table(say("Clusters", "聚类"), columns, body, say.joined(notes))


def pillars(run: Published, say: Language, whole: bool = True) -> Table:
    """How the weights come about, pillar by pillar."""
    order = {name: n for n, name in enumerate(run.setting("pillars"))}
    every = run.table("pillars").sort(pl.col("pillar").replace_strict(order), maintain_order=True)
    rows = every if whole else every.head(2 * _MOST_ROWS)
    note = say(
        "An indicator's weight is its weight in the pillar times the pillar's weight.",
        "指标权重 = 维度内权重 × 维度权重。",
    )
    return Table(
        say("Pillars", "维度"),
        [
            (say.term("pillar"), "text"),
            (say.term("indicator"), "text"),
            (say("Weight in the pillar", "维度内权重"), 4),
            (say("Pillar's weight", "维度权重"), 4),
        ],
        rows.select("pillar", "indicator", "weight_in_pillar", "pillar_weight").rows(),
        say.joined([note, (len(rows) < len(every)) * _see_workbook(say)]),
    )


def rollup(run: Published, say: Language, whole: bool = True) -> Table:
    """The larger units' mean scores."""
    every = run.table("rollup")
    units = every.columns[: every.columns.index("score")]
    rows = every.sort("rank", pl.nth(range(len(units)))).head(len(every) if whole else _MOST_ROWS)
    columns: dict[str, tuple[str, Style]] = {"rank": (say.term("rank"), 0)}
    columns |= {unit: (unit, "text") for unit in units}
    columns |= {"score": (say("Mean score", "平均得分"), 3), "rows": (say.term("rows"), 0)}
    note = ""
    if weight := run.setting("rollup").get("weight"):
        columns["weight"] = (weight, "any")
        note = say(f"Means are weighted by '{weight}'.", f"均值按“{weight}”加权。")
    columns["coverage"] = (say("Share that is ranked", "已排名部分占比"), "percent")
    return Table(
        say("Roll-up", "分组汇总"),
        list(columns.values()),
        list(zip(*(rows[name].to_list() for name in columns), strict=True)),
        say.joined([note, (len(rows) < len(every)) * _see_workbook(say)]),
    )


def _see_workbook(say: Language) -> str:
    return say("This is a part; the workbook has it all.", "此处只列出一部分，全部见工作簿。")


def groups(run: Published, say: Language) -> Section | None:
    """Whichever of these the run has."""
    tables = [grades(run, say)] if len(run.table("grades")) else []
    makers = {"clusters": clusters, "pillars": pillars, "rollup": rollup}
    tables += [make(run, say, False) for view, make in makers.items() if len(run.table(view))]
    return Section("groups", say("Groups", "分级与分组"), tables) if tables else None
