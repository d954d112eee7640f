"""The section on how far the ranks can be trusted."""

import json

import polars as pl

from eigenindex.messages.language import Language
from eigenindex.report.blocks import Blocks, Chart, Columns, Table, headed
from eigenindex.report.page.excerpts import MOST_INTERVALS, Entities
from eigenindex.report.published import Published
from eigenindex.report.sections.exceptions import entity_table

_MOST_LEFT_OUT = 15
_COMPUTED = pl.col("skipped").is_null()


def _shifts(say: Language) -> Columns:
    return headed(say, rank_correlation=3, mean_shift=1, largest_shift=0)


def _not_computed(run: Published, names: list[str], whys: list[str | None], say: Language) -> str:
    """The note under a comparison: what it covers, and what it had to skip."""
    pooled = say("trust.all_periods") if len(run.periods) > 1 else ""
    skipped = ((name, run.message(why)) for name, why in zip(names, whys, strict=True) if why)
    return say.joined(pooled, *(say("trust.not_computed", name=n, why=why) for n, why in skipped))


def methods(run: Published, say: Language) -> Table:
    """Each other method against the published ranking."""
    rows = run.table("methods").filter(~pl.col("is_published"))
    names = [say.term(method) for method in rows["method"]]
    verdict = json.loads(run.tables["notices"].filter(kind="verdict")["facts"][0])
    same = [
        say("trust.yes" if agrees else "trust.no")
        + (say("trust.borrows_signs") if method in verdict.get("borrowing", ()) else "")
        for method, agrees in rows.select("method", "same_top").rows()
    ]
    shown = rows.with_columns(method=pl.Series(names), same_top=pl.Series(same))
    columns = headed(say, method="text") | _shifts(say)
    when = say("trust.in_latest", latest=run.periods[-1]) if run.periods else ""
    columns["same_top"] = (say("trust.same_top", top=verdict["top"]) + when, "text")
    note = _not_computed(run, names, rows["skipped"].to_list(), say)
    note = say.joined(say("trust.without_pillars") if run.setting("pillars") else "", note)
    return Table.of(say("trust.other_methods"), shown.filter(_COMPUTED), columns, note)


def method_correlations(run: Published, say: Language) -> Table:
    """Spearman's correlation between every two methods."""
    rows = run.table("method_correlations").select("method", "other", "rank_correlation").rows()
    found = {(one, other): value for one, other, value in rows}
    names = list(dict.fromkeys(one for one, _ in found))
    body = ((say.term(one), *(found[one, other] for other in names)) for one in names)
    return Table.grid(say("trust.between_methods"), [*map(say.term, ["method", *names])], 3, body)


def leave_one_out(run: Published, say: Language, most: int | None = None) -> Table:
    """How the ranks move without each indicator, the largest effect first."""
    every = run.table("leave_one_out")
    rows = every.filter(_COMPUTED).sort("mean_shift", descending=True, maintain_order=True)
    cut = say("trust.most_only", most=most) if len(rows) > (most or len(rows)) else ""
    note = _not_computed(run, every["indicator"].to_list(), every["skipped"].to_list(), say)
    columns: Columns = {"indicator": (say("trust.without"), "text"), **_shifts(say)}
    return Table.of(say("trust.without_indicator"), rows[:most], columns, say.joined(cut, note))


def _spans(
    run: Published, entities: Entities, rows: pl.DataFrame, dot: str, say: Language
) -> Chart:
    """The leaders' ranks in the column `dot`, between their low and high ends."""
    top = rows.head(MOST_INTERVALS if entities.count <= MOST_INTERVALS else 20)
    names = [run.label(entities.listed.row(row, named=True)) for row in top["row"]]
    ranks = [(say.term(name), top[name].to_list()) for name in (dot, "rank_low", "rank_high")]
    cut = say("trust.top_only", count=len(top)) if len(top) < entities.count else ""
    title, note = say("trust.intervals"), say("trust.intervals_note")
    if dot == "rank_median":
        title, note = say("trust.over_choices"), say("trust.over_choices_note")
    return Chart("intervals", title, names, ranks, (say.term("rank"), ""), say.joined(note, cut))


def _leaders(run: Published, entities: Entities, say: Language) -> Table:
    found = {(row, method): rank for row, method, rank in entities.method_ranks.rows()}
    names = run.table("methods").filter(_COMPUTED)["method"].to_list()
    top = entities.listed.head(len({row for row, _ in found})).rows(named=True)
    heads = ["", *map(say.term, ["published", *names[1:]])]
    rows = ((run.label(one), *(found[one["row"], name] for name in names)) for one in top)
    return Table.grid(say("trust.top_by_method", count=len(top)), heads, 0, rows)


def trust(run: Published, entities: Entities, say: Language) -> Blocks:
    """Rank intervals, uncertainty and sensitivity, where the run has them."""
    if "rank_low" in entities.listed.columns:
        yield _spans(run, entities, entities.listed, "rank", say)
    if len(entities.uncertainty):
        yield _spans(run, entities, entities.uncertainty, "rank_median", say)
    if len(run.table("methods")):
        yield from (methods(run, say), _leaders(run, entities, say))
    if len(run.table("leave_one_out")):
        yield leave_one_out(run, say, _MOST_LEFT_OUT)
    influence = entities.influence.head(5)
    if len(influence) and len(influence := influence.filter(pl.col("largest_shift") > 0)):
        title, note = say("trust.without_entity"), say("trust.influence_note")
        yield entity_table(run, title, influence, _shifts(say), note)
