"""The section on groups: grades, clusters, pillars and roll-ups."""

import polars as pl

from eigenindex.messages.language import Language
from eigenindex.report.blocks import Chapter, Columns, Style, Table, headed
from eigenindex.report.content import Published

_MOST_ROWS = 50
_MOST_CLUSTERS = 10


def grades(run: Published, say: Language) -> Table:
    """What each grade holds."""
    rows = run.table("grades").sort("position")
    rows = rows.with_columns(
        (pl.col(name) / pl.col(name).sum()).alias(f"{name}_share") for name in ("rows", "weight")
    )
    columns: Columns = {
        "grade": (say.term("grade"), "text"),
        "min_score": (say("groups.lowest_score"), 3),
        "max_score": (say("groups.highest_score"), 3),
        "rows": (say.term("rows"), 0),
        "rows_share": (say("groups.share_of_rows"), "percent"),
    }
    if weight := run.setting("grades").get("weight"):
        columns["weight"] = (weight, "any")
        columns["weight_share"] = (say("groups.share_of", weight=weight), "percent")
    note = say("groups.same_cuts")
    unequal = run.pooled and run.setting("grades").get("quantiles")
    return Table.of(say("groups.grades"), rows, columns, note if unequal else "")


def clusters(run: Published, say: Language, whole: bool = True) -> Table:
    """Each cluster's size, mean score and mean of each indicator."""
    rows = run.table("clusters").sort("cluster", nulls_last=True, maintain_order=True)
    every = rows.partition_by("cluster")
    each = every if whole else every[:_MOST_CLUSTERS]
    names = each[0]["indicator"].to_list()
    shown = names if whole else names[:_MOST_ROWS]
    heads = [
        say("groups.in_none") if number is None else say("groups.cluster", number=number)
        for number in (one["cluster"][0] for one in each)
    ]
    labels = {"rows": say.term("rows"), "mean_score": say("groups.mean_score")}
    if rows["dimension"].count():
        labels["dimension"] = say("groups.dimension")
    body = [(label, *(one[column][0] for one in each)) for column, label in labels.items()]
    body += [(name, *(one["mean"][n] for one in each)) for n, name in enumerate(shown)]
    notes = [
        say("groups.clusters_note"),
        say("groups.pooled") if run.pooled else "",
        _see_workbook(say) if len(each) < len(every) or len(shown) < len(names) else "",
    ]
    columns: list[tuple[str, Style]] = [("", "text"), *((head, "any") for head in heads)]
    return Table(say("groups.clusters"), columns, body, say.joined(notes))


def pillars(run: Published, say: Language, whole: bool = True) -> Table:
    """How the weights come about, pillar by pillar."""
    order = {name: n for n, name in enumerate(run.setting("pillars"))}
    every = run.table("pillars").sort(pl.col("pillar").replace_strict(order), maintain_order=True)
    rows = every if whole else every.head(2 * _MOST_ROWS)
    note = say("groups.pillars_note")
    columns = headed(say, pillar="text", indicator="text")
    columns["weight_in_pillar"] = (say("groups.weight_in_pillar"), 4)
    columns["pillar_weight"] = (say("groups.pillar_weight"), 4)
    cut = _see_workbook(say) if len(rows) < len(every) else ""
    return Table.of(say("groups.pillars"), rows, columns, say.joined([note, cut]))


def rollup(run: Published, say: Language, whole: bool = True) -> Table:
    """The larger units' mean scores."""
    every = run.table("rollup")
    units = every.columns[: every.columns.index("score")]
    rows = every.sort("rank", pl.nth(range(len(units)))).head(len(every) if whole else _MOST_ROWS)
    columns = headed(say, rank=0)
    columns |= {unit: (unit, "text") for unit in units}
    columns |= {"score": (say("groups.mean_score"), 3), "rows": (say.term("rows"), 0)}
    note = ""
    if weight := run.setting("rollup").get("weight"):
        columns["weight"] = (weight, "any")
        note = say("groups.weighted_means", weight=weight)
    columns["coverage"] = (say("groups.share_ranked"), "percent")
    cut = _see_workbook(say) if len(rows) < len(every) else ""
    return Table.of(say("groups.rollup"), rows, columns, say.joined([note, cut]))


def _see_workbook(say: Language) -> str:
    return say("groups.part_only")


def groups(run: Published, say: Language) -> Chapter | None:
    """Whichever of these the run has."""
    tables = [grades(run, say)] if len(run.table("grades")) else []
    makers = {"clusters": clusters, "pillars": pillars, "rollup": rollup}
    tables += [make(run, say, False) for view, make in makers.items() if len(run.table(view))]
    return Chapter("groups", say("groups.title"), tables) if tables else None
