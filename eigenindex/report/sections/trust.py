"""The section on how far the ranks can be trusted."""

import json

import polars as pl

from eigenindex.messages import listed
from eigenindex.messages.language import Language
from eigenindex.report.blocks import Blocks, Chart, Columns, Table, headed
from eigenindex.report.page.excerpts import MOST_INTERVALS, Entities
from eigenindex.report.published import Published
from eigenindex.report.sections.exceptions import entity_table
from eigenindex.report.verdicts import repeated_methods

_MOST_LEFT_OUT = 15
_COMPUTED = pl.col("skipped").is_null()


def _shifts(say: Language) -> Columns:
    return headed(say, rank_correlation=3, mean_shift=1, largest_shift=0)


def _not_computed(run: Published, names: list[str], whys: list[str | None], say: Language) -> str:
    """The note under a comparison: what it covers, and what it had to skip."""
    pooled = ""
    if run.has_notice("ledger"):
        pooled = say("trust.read_periods")
    elif len(run.periods) > 1:
        pooled = say("trust.all_periods")
    skipped = ((name, run.message(why)) for name, why in zip(names, whys, strict=True) if why)
    return say.joined(pooled, *(say("trust.not_computed", name=n, why=why) for n, why in skipped))


def varied_choices(run: Published, say: Language) -> str:
    """What the uncertainty analysis varied. An early run does not say."""
    tried = run.figures("uncertainty_choices")
    if not tried:
        return say("trust.any_choices")
    words = {
        "fills": say("trust.the_fill"),
        "scales": say("trust.the_scale"),
        "methods": say("trust.the_method"),
    }
    varied = [word for choice, word in words.items() if (tried.get(choice) or 0) > 1]
    return listed([*varied, say("trust.the_weights")])


def methods(run: Published, say: Language) -> Table:
    """Each other method against the published ranking."""
    every = run.table("methods")
    rows = every.filter(~pl.col("is_published"))
    names = [say.term(method) for method in rows["method"]]
    verdict = json.loads(run.tables["notices"].filter(kind="verdict")["facts"][0])
    remarks = dict.fromkeys(verdict.get("borrowing", ()), say("trust.borrows_signs"))
    for method, other in repeated_methods(every).items():
        is_published = every.filter(method=other)["is_published"].item()
        remarks[method] = say(
            "trust.repeats", other=say.term("published" if is_published else other)
        )
    same = [
        say("trust.yes" if agrees else "trust.no") + remarks.get(method, "")
        for method, agrees in rows.select("method", "same_top").rows()
    ]
    shown = rows.with_columns(method=pl.Series(names), same_top=pl.Series(same))
    columns = headed(say, method="text") | _shifts(say)
    when = ""
    if run.periods:
        when = say("trust.in_latest", latest=verdict.get("of_period", run.periods[-1]))
    columns["same_top"] = (say("trust.same_top", top=verdict["top"]) + when, "text")
    note = say.joined(
        say("trust.without_pillars")
        if run.settings.pillars and not run.settings.weighs_once
        else "",
        say("trust.not_counted") if remarks else "",
        _not_computed(run, names, rows["skipped"].to_list(), say),
    )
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
        title = say("trust.over_choices")
        note = say("trust.over_choices_note", choices=varied_choices(run, say))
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
    # An entity that is ranked alone is first under any weights.
    has_rivals = entities.count > 1
    if has_rivals and "rank_low" in entities.listed.columns and entities.listed["rank_low"].count():
        yield _spans(run, entities, entities.listed, "rank", say)
    if has_rivals and len(entities.uncertainty):
        yield _spans(run, entities, entities.uncertainty, "rank_median", say)
    if len(run.table("methods")):
        yield methods(run, say)
        # A ledger compares only the periods that its run has read.
        if has_rivals and len(entities.method_ranks):
            yield _leaders(run, entities, say)
    if len(run.table("leave_one_out")):
        yield leave_one_out(run, say, _MOST_LEFT_OUT)
    influence = entities.influence.head(5)
    if len(influence) and len(influence := influence.filter(pl.col("largest_shift") > 0)):
        title, note = say("trust.without_entity"), say("trust.influence_note")
        for facts in run.tables["notices"].filter(kind="influence")["facts"]:
            tried = json.loads(facts).get("tried")
            if tried:
                note = say.joined(note, say("notice.entities_tried", count=tried))
        yield entity_table(run, title, influence, _shifts(say), note)
