"""The section on how far the ranks can be trusted."""

import json

import polars as pl

from eigenindex.report import charts
from eigenindex.report.blocks import Chart, Section, Style, Table
from eigenindex.report.content import Entities, Published
from eigenindex.report.language import Language
from eigenindex.report.sections.exceptions import entity_table
from eigenindex.report.sections.notices import obstacle

_MOST_INTERVALS = 35
_MOST_LEFT_OUT = 15


def _shifts(say: Language) -> dict[str, tuple[str, Style]]:
    places = {"rank_correlation": 3, "mean_shift": 1, "largest_shift": 0}
    return {name: (say.term(name), decimals) for name, decimals in places.items()}


def _not_computed(run: Published, names: list[str], whys: list[str | None], say: Language) -> str:
    """The note under a comparison: what it covers, and what it had to skip."""
    pooled = say("The figures cover all periods.", "各项数字涵盖所有时期。") * (
        len(run.periods) > 1
    )
    skipped = (
        say(f"{name}: not computed ({why}).", f"{name}：未计算（{obstacle(why)}）。")
        for name, why in zip(names, whys, strict=True)
        if why
    )
    return say.joined([pooled, *skipped])


def methods(run: Published, say: Language) -> Table:
    """Each other method against the published ranking."""
    rows = run.table("methods").filter(~pl.col("is_published"))
    names = [say.term(method) for method in rows["method"]]
    verdict = json.loads(run.tables["notices"].filter(pl.col("kind") == "verdict")["facts"][0])
    borrows = say(" (borrows signs)", "（沿用符号）")
    same = [
        (say("yes", "是") if agrees else say("no", "否"))
        + borrows * (method in verdict.get("borrowing", ()))
        for method, agrees in rows.select("method", "same_top").rows()
    ]
    shown = rows.with_columns(method=pl.Series(names), same_top=pl.Series(same))
    columns: dict[str, tuple[str, Style]] = {"method": (say.term("method"), "text"), **_shifts(say)}
    top, latest = verdict["top"], "".join(run.periods[-1:])
    when = latest and say(f" in {latest}", f"（{latest}）")
    columns["same_top"] = (say(f"Same top {top}", f"前 {top} 名相同") + when, "text")
    return Table(
        say("Other methods", "与其他方法比较"),
        list(columns.values()),
        shown.filter(pl.col("skipped").is_null()).select(*columns).rows(),
        _not_computed(run, names, rows["skipped"].to_list(), say),
    )


def method_correlations(run: Published, say: Language) -> Table:
    """Spearman's correlation between every two methods."""
    rows = run.table("method_correlations").select("method", "other", "rank_correlation").rows()
    found = {(one, other): value for one, other, value in rows}
    names = list(dict.fromkeys(one for one, _ in found))
    return Table(
        say("Correlations between methods", "方法间的秩相关"),
        [(say.term("method"), "text"), *((say.term(name), 3) for name in names)],
        [(say.term(one), *(found[one, other] for other in names)) for one in names],
    )


def leave_one_out(run: Published, say: Language, most: int | None = None) -> Table:
    """How the ranks move without each indicator, the largest effect first."""
    every = run.table("leave_one_out")
    rows = every.filter(pl.col("skipped").is_null())
    rows = rows.sort("mean_shift", descending=True, maintain_order=True)
    cut = (len(rows) > (most or len(rows))) * say(
        f"The {most} that matter most.", f"只列出影响最大的 {most} 个。"
    )
    note = _not_computed(run, every["indicator"].to_list(), every["skipped"].to_list(), say)
    return Table(
        say("Leaving out one indicator", "逐一剔除指标"),
        [(say("Without", "剔除的指标"), "text"), *_shifts(say).values()],
        rows.select("indicator", *_shifts(say)).rows()[:most],
        say.joined([cut, note]),
    )


def _intervals(run: Published, entities: Entities, say: Language) -> Chart:
    top = entities.listed.head(_MOST_INTERVALS if entities.count <= _MOST_INTERVALS else 20)
    title = say("90% rank intervals", "90% 排名区间")
    names = [run.label(row) for row in top.iter_rows(named=True)]
    ranks = top.select("rank", "rank_low", "rank_high").rows()
    notes = [
        say(
            "From refitting on bootstrap samples of entities. They show how much a rank depends "
            "on the estimated weights, not measurement error in the data.",
            "由对评价对象作自助抽样并重新估计得到，反映排名对权重估计的依赖程度，不包含数据的测量误差。",
        ),
        (len(top) < entities.count) * say(f"The top {len(top)}.", f"图中为前 {len(top)} 名。"),
    ]
    return Chart(title, charts.intervals(names, ranks, title, say.term("rank")), say.joined(notes))


def _leaders(run: Published, entities: Entities, say: Language) -> Table:
    found = {(row, method): rank for row, method, rank in entities.table("method_ranks").rows()}
    names = run.table("methods").filter(pl.col("skipped").is_null())["method"].to_list()
    top = entities.listed.head(len({row for row, _ in found}))
    return Table(
        say(f"The top {len(top)} under each method", f"前 {len(top)} 名在各方法下的排名"),
        [("", "text"), *((say.term(name), 0) for name in ["published", *names[1:]])],
        [(run.label(r), *(found[r["row"], name] for name in names)) for r in top.rows(named=True)],
    )


def trust(run: Published, entities: Entities, say: Language) -> Section | None:
    """Rank intervals and sensitivity, where the run has them."""
    blocks: list[Table | Chart] = []
    if "rank_low" in entities.listed.columns:
        blocks.append(_intervals(run, entities, say))
    if len(run.table("methods")):
        blocks += [methods(run, say), _leaders(run, entities, say)]
    if len(run.table("leave_one_out")):
        blocks.append(leave_one_out(run, say, _MOST_LEFT_OUT))
    influence = entities.table("influence").head(5)
    if len(influence) and len(influence := influence.filter(pl.col("largest_shift") > 0)):
        title = say("Leaving out one entity", "逐一剔除对象")
        note = say(
            "The entities whose removal from the fit moves the others' ranks most.",
            "从建模样本中剔除后，对其余对象的排名影响最大的对象。",
        )
        blocks.append(entity_table(run, title, influence, _shifts(say), note))
    return Section("trust", say("Robustness", "稳健性"), blocks) if blocks else None
