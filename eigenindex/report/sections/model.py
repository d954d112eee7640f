"""The sections about the model: weights, components and correlations."""

from dataclasses import replace

import numpy as np
import polars as pl

from eigenindex.report import charts
from eigenindex.report.blocks import Chart, Section, Style, Table
from eigenindex.report.content import Entities, Published
from eigenindex.report.language import Language
from eigenindex.report.sections import spss
from eigenindex.report.text import percent

MOST_DRAWN = 50  # indicators in a chart or a table
_MOST_COMPONENTS = 12
_MOST_ARROWS = 12
_MOST_NAMED = 60


def heaviest(run: Published, most: int) -> pl.DataFrame:
    """The weights of so many of the weightiest indicators, in the definition's order."""
    place = pl.col("weight_share").rank("ordinal", descending=True)
    return run.table("weights").filter(place <= most)


def _cut(run: Published, most: int, say: Language) -> str:
    total = len(run.table("weights"))
    return (total > most) * say(
        f"The {most} indicators with the largest weights, of {total:,}.",
        f"共 {total:,} 个指标，只列出权重最大的 {most} 个。",
    )


def weights_table(run: Published, say: Language, most: int | None = None) -> Table:
    """Each indicator's weight, and what it is applied to."""
    rows = run.table("weights") if most is None else heaviest(run, most)
    rows = rows.with_columns(
        pl.col("direction").replace({d: say.term(d) for d in rows["direction"].unique()})
    )
    columns: dict[str, tuple[str, Style]] = {
        "indicator": (say.term("indicator"), "text"),
        "direction": (say("Direction", "方向"), "text"),
        "center": (say("Center", "中心"), "any"),
        "scale": (say("Scale", "尺度"), "any"),
        "weight": (say.term("weight"), 4),
        "weight_share": (say("Share", "权重占比"), "percent"),
    }
    if run.setting("source").get("holds"):
        del columns["center"]  # a matrix says nothing about the means
    if (rows["importance"] != 1).any():
        columns["importance"] = (say("Importance", "重要性系数"), "any")
    shifted = run.setting("score_scale") not in ("raw", "unit")
    note = say(
        f"Score = Σ weight × (value − center) / scale{' + a constant' * shifted}, with values "
        "taken after any transform.",
        f"综合得分 = Σ 权重 ×（指标值 − 中心）÷ 尺度{' + 常数' * shifted}；指标值为变换之后的值。",
    )
    note = say.joined([note, _cut(run, most, say) if most else ""])
    title = say("Weights", "指标权重")
    return Table(title, list(columns.values()), rows.select(*columns).rows(), note)


def weights(run: Published, say: Language) -> Section:
    """What the score is made of."""
    rows, title = heaviest(run, MOST_DRAWN), say("Weights", "指标权重")
    axis = say("Share of the weights", "权重占比")
    names, shares, signs = (rows[c].to_list() for c in ("indicator", "weight_share", "weight"))
    note = (min(signs) < 0) * say(
        "Orange (−): more of the indicator lowers the score.", "橙色（−）：指标值越大，得分越低。"
    )
    note = say.joined([note, _cut(run, MOST_DRAWN, say)])
    chart = Chart("", charts.weights(names, shares, signs, title, axis), note)
    table = replace(weights_table(run, say, MOST_DRAWN), title="")
    return Section("weights", title, [chart, table])


def components(run: Published, entities: Entities, say: Language) -> Section:
    """The principal components, and where the entities lie on the first two."""
    every = run.table("components")
    most = min(max(run.kept + 5, 12), 40)
    first, title = every.head(most), say("Scree plot", "碎石图")
    cut = (len(every) > most) * say(
        f"The first {most} of {len(every):,} components.",
        f"共 {len(every):,} 个成分，只列出前 {most} 个。",
    )
    axes = say.term("component"), say("Eigenvalue", "特征值")
    values, shares = first["eigenvalue"].to_list(), first["cumulative_share"].to_list()
    note = say(
        "Filled points are kept; the percentages are cumulative shares of the variance.",
        "实心点为保留的成分，百分数为累积方差贡献率。",
    )
    variance = spss.total_variance(run, say)
    apart = say(
        "This analysis of all indicators together describes the data. The score is built pillar "
        "by pillar, and does not use these components.",
        "以下对全部指标的整体分析仅用于描述数据；综合得分按维度逐层合成，不使用这些成分。",
    )
    blocks: list[Table | Chart | str] = [
        *[apart] * bool(run.setting("pillars")),
        Chart(title, charts.scree(values, shares, run.kept, title, axes), say.joined([note, cut])),
        replace(variance, rows=list(variance.rows)[:most], note=say.joined([variance.note, cut])),
        _tests(run, say),
        _loadings(run, say),
    ]
    if run.kept > 1 and entities.count > 1:
        blocks.append(_biplot(run, entities, say))
    return Section(
        "components", say("Components", "主成分"), [*blocks, *side_tables(run, say, MOST_DRAWN)]
    )


def _tests(run: Published, say: Language) -> Table:
    table = spss.adequacy(run, say)
    *rest, (label, p) = table.rows
    return replace(table, rows=[*rest, (label, "< 0.001" if p is not None and p < 0.001 else p)])


def _loadings(run: Published, say: Language) -> Chart:
    names, count = spss.indicators(run), min(run.kept, _MOST_COMPONENTS)
    drawn = set(heaviest(run, MOST_DRAWN)["indicator"])
    rows = [row for row, name in enumerate(names) if name in drawn]
    title = say("Loadings", "成分矩阵（载荷）")
    if run.rotated:
        title = say("Rotated loadings", "旋转后的成分矩阵（载荷）")
    columns = [say(f"PC{n}", f"成分{n}") for n in range(1, count + 1)]
    values = spss.by_component(run, "loading")[rows, :count]
    notes = [
        say(
            "Each indicator's correlation with each kept component.",
            "各指标与所保留成分的相关系数。",
        ),
        _cut(run, MOST_DRAWN, say),
        (count < run.kept)
        * say(f"The first {count} of {run.kept:,} components.", f"只列出前 {count} 个成分。"),
    ]
    svg = charts.heat_map(values, [names[row] for row in rows], columns, title)
    return Chart(title, svg, say.joined(notes))


def _biplot(run: Published, entities: Entities, say: Language) -> Chart:
    loadings, names = spss.by_component(run, "loading")[:, :2], spss.indicators(run)
    longest = np.argsort(-np.square(loadings).sum(axis=1), kind="stable")[:_MOST_ARROWS]
    points = entities.points.select("pc1", "pc2").to_numpy()
    outermost = np.argsort(-np.square(points / (points.std(axis=0) + 1e-300)).sum(axis=1))
    sampled = len(points) < entities.count
    most = 0 if sampled else _MOST_NAMED if len(points) <= _MOST_NAMED else 10
    named = {n: run.label(entities.points.row(n, named=True)) for n in outermost[:most].tolist()}
    one, two = (
        say(f"Component {n} ({percent(share)})", f"成分 {n}（{percent(share)}）")
        for n, share in enumerate(spss.explained(run)[:2], 1)
    )
    title = say("Biplot", "双标图")
    arrows = {names[j]: (loadings[j, 0], loadings[j, 1]) for j in longest}
    notes = [
        say(
            "Points are entities. Each arrow shows the way in which an indicator rises.",
            "点为评价对象，箭头指向该指标增大的方向。",
        ),
        sampled
        * say(
            f"A sample of {len(points):,} of {entities.count:,} entities.",
            f"图中为从 {entities.count:,} 个对象中抽取的 {len(points):,} 个。",
        ),
        (len(arrows) < len(names))
        * say(f"Only the {len(arrows)} longest arrows.", f"只画出最长的 {len(arrows)} 个箭头。"),
    ]
    return Chart(title, charts.biplot(points, named, arrows, title, (one, two)), say.joined(notes))


def side_tables(run: Published, say: Language, most: int | None = None) -> list[Table]:
    """The supplementary columns and the regression, where the definition asks for them."""
    tables = []
    if len(rows := run.table("supplementary")):
        count = run.kept if most is None else min(run.kept, _MOST_COMPONENTS)
        found = {
            (v, c): r for v, c, r in rows.select("variable", "component", "correlation").rows()
        }
        order = [None, *range(1, count + 1)]
        heads = [say.term("score"), *(say(f"PC{n}", f"成分{n}") for n in order[1:])]
        tables.append(
            Table(
                say("Supplementary columns", "补充变量"),
                [(say("Column", "变量"), "text"), *((head, 3) for head in heads)],
                [(v, *(found[v, c] for c in order)) for v in dict.fromkeys(rows["variable"])],
                say(
                    "Correlations. These columns do not enter the score.",
                    "表中为相关系数；这些变量不计入得分。",
                ),
            )
        )
    if len(rows := run.table("regression")):
        target = run.setting("regress")
        terms = rows.select("term", "coefficient").rows()
        cut = say(f" The first {most} terms.", f"只列出前 {most} 项。") * (
            len(terms) - 1 > (most or len(terms))
        )
        tables.append(
            Table(
                say("Regression", "主成分回归"),
                [(say("Term", "项"), "text"), (say("Coefficient", "系数"), "any")],
                [(say("(intercept)", "（常量）"), terms[0][1]), *terms[1:][:most]],
                say(
                    f"Of '{target}', in the indicators' own units.",
                    f"因变量为“{target}”，系数按原始单位给出。",
                )
                + cut,
            )
        )
    return tables


def correlations(run: Published, say: Language) -> Section | None:
    """How the indicators go together."""
    if run.table("correlations").is_empty():
        return None
    names, title = heaviest(run, 40)["indicator"].to_list(), say("Correlations", "相关性矩阵")
    svg = charts.heat_map(spss.correlations(run, names), names, names, title)
    note = say(
        "Pearson correlations, before any indicator is reversed.", "同向化之前的皮尔逊相关系数。"
    )
    return Section("correlations", title, [Chart("", svg, say.joined([note, _cut(run, 40, say)]))])
