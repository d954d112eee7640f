"""The ranking and each entity's details, as the finished text that the page's script shows."""

from typing import Any

import polars as pl

from eigenindex.report.blocks import Style, Table
from eigenindex.report.content import Entities, Published
from eigenindex.report.language import Language
from eigenindex.report.sections.exceptions import step_name
from eigenindex.report.text import fixed, places_for, shortened, significant, visible

_WIDEST_NAME = 120
_MOST_PILLAR_SCORES = 80_000


def score_places(entities: Entities) -> int:
    """The decimals to which scores are shown."""
    spread = entities.edges[-1] - entities.edges[0] if entities.edges else 0
    return places_for(spread) + (entities.count > 1000)


def ranking_table(run: Published, entities: Entities, say: Language) -> Table:
    """The listed entities, with the columns that this run has."""
    rows, places = entities.listed, score_places(entities)
    columns: dict[str, tuple[str, Style]] = {"rank": (say.term("rank"), 0)}
    columns |= {key.field: (key.name, "text") for key in run.entity}
    columns["score"] = (say.term("score"), places)
    if "rank_low" in rows.columns:
        ends = rows.select("rank_low", "rank_high").rows()
        spans = [None if low is None else f"{low:,}–{high:,}" for low, high in ends]
        rows = rows.with_columns(interval=pl.Series(spans, dtype=pl.String))
        columns["interval"] = (say("90% interval", "90% 排名区间"), 0)
    optional: dict[str, Style] = {
        "percentile": max(len(str(entities.count - 1)) - 2, 1),
        "grade": "text", "cluster": 0, "peer_group": "text", "peer_rank": 0, "predicted": "any",
    }  # fmt: skip
    columns |= {c: (say.term(c), style) for c, style in optional.items() if c in rows.columns}
    cells = [
        [shortened(cell, _WIDEST_NAME) if isinstance(cell, str) else cell for cell in row]
        for row in rows.select(*columns).rows()
    ]
    note = (len(rows) < entities.count) * say(
        f"Of {entities.count:,} entities, this page holds the first and the last "
        f"{len(rows) // 2:,}, and searches only those. `eigenindex export` gives them all.",
        f"共 {entities.count:,} 个对象，本页只包含最前和最后各 {len(rows) // 2:,} 个，"
        "搜索也限于这些对象。完整排名可用 `eigenindex export` 导出。",
    )
    return Table("", list(columns.values()), cells, note)


def script_data(run: Published, entities: Entities, table: Table, say: Language) -> dict[str, Any]:
    """What the script needs. Lists of details are in the order of the ranking's rows."""
    places, count = score_places(entities), len(entities.listed)
    details: list[list[Any]]
    data: dict[str, Any] = {
        "rows": table.texts(),
        "numeric": [style != "text" for _, style in table.columns],
        "keys": len(run.entity),
        "places": places,
        "words": {
            "range": say("{0}–{1} of {2}", "第 {0}–{1} 条，共 {2} 条"),
            "none": say("Nothing matches.", "没有匹配的对象。"),
            "heading": say("{0}: rank {1}, score {2}", "{0}：排名第 {1}，综合得分 {2}"),
            "filled": say(" (filled in)", "（填补）"),
        },
    }
    if len(parts := entities.table("contributions")):
        names = {name: n for n, name in enumerate(parts["indicator"].unique(maintain_order=True))}
        data["parts"] = details = [[] for _ in range(count)]
        for row, name, value, filled, part in parts.iter_rows():
            shown = "" if value is None else significant(value)
            details[row].append([names[name], shown, round(part, places), *[1] * bool(filled)])
        data["constant"] = names.get("(constant)")
        everything = len(run.table("weights")) + ("(constant)" in names)
        sums = parts.group_by("row").agg(pl.col("contribution").sum(), pl.len())
        for row, total, _ in sums.filter(pl.col("len") < everything).iter_rows():
            rest = entities.listed["score"][row] - total
            details[row].append([len(names), "", round(rest, places)])
        data["indicators"] = [
            *(say(n, "（常数）") if n == "(constant)" else shortened(n, 60) for n in names),
            say("(all others)", "（其余指标）"),
        ]
    if len(pillars := entities.table("pillar_scores")):
        names = {name: n for n, name in enumerate(pillars["pillar"].unique(maintain_order=True))}
        data["pillarNames"] = [visible(name) for name in names]
        data["pillars"] = details = [[] for _ in range(count)]
        for row, name, score, rank in pillars.head(
            _MOST_PILLAR_SCORES // len(names) * len(names)
        ).iter_rows():
            details[row].append([names[name], fixed(score), fixed(rank, 0)])
    if entities.steps:
        place = {step: n for n, step in enumerate(entities.steps)}
        data["steps"] = [visible(step_name(run, step, say)) for step in entities.steps]
        data["history"] = details = [[] for _ in range(count)]
        history = entities.table("history").sort(
            pl.col("step").replace_strict(place), descending=True
        )
        for row, step, score, rank in history.iter_rows():
            details[row].append([place[step], fixed(score, places), fixed(rank, 0)])
    return data
