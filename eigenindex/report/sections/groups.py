"""The section on groups: grades, clusters, pillars and roll-ups."""

import polars as pl

from eigenindex.messages.language import Language
from eigenindex.report.blocks import Blocks, Table, headed
from eigenindex.report.published import Published

_MOST_ROWS = 50
_MOST_CLUSTERS = 10


def grades(run: Published, say: Language) -> Table:
    """What each grade holds."""
    rows = run.table("grades").sort("position")
    rows = rows.with_columns(
        (pl.col(name) / pl.col(name).sum()).alias(f"{name}_share") for name in ("rows", "weight")
    )
    columns = headed(say, grade="text", min_score=3, max_score=3, rows=0, rows_share="percent")
    weight = run.settings.grade_weight
    if weight and rows["weight"].count():
        columns["weight"] = (weight, "any")
        columns["weight_share"] = (say("groups.share_of", weight=weight), "percent")
    note = ""
    if run.setting("grades").get("quantiles") and (run.pooled or run.frozen):
        note = say("groups.same_cuts")
    return Table.of(say("groups.grades"), rows, columns, note)


def clusters(run: Published, say: Language, whole: bool = True) -> Table:
    """Each cluster's size, mean score and mean of each indicator."""
    rows = run.table("clusters").sort("cluster", nulls_last=True, maintain_order=True)
    every = rows.partition_by("cluster")
    each = every if whole else every[:_MOST_CLUSTERS]
    names = each[0]["indicator"].to_list()
    shown = names if whole else names[:_MOST_ROWS]
    numbers = (one["cluster"][0] for one in each)
    heads = [say("groups.in_none" if n is None else "groups.cluster", number=n) for n in numbers]
    figures = ["rows", "mean_score", *(["dimension"] if rows["dimension"].count() else [])]
    body = [(say.term(name), *(one[name][0] for one in each)) for name in figures]
    body += [(name, *(one["mean"][n] for one in each)) for n, name in enumerate(shown)]
    cut = say("groups.part_only") if len(each) < len(every) or len(shown) < len(names) else ""
    notes = [say("groups.clusters_note")]
    if run.settings.fills_in_time and run.figures("filled_cells"):
        notes.append(say("groups.with_filled"))
    if run.pooled and run.has_notice("ledger"):
        notes.append(say("trust.read_periods"))
    elif run.pooled:
        notes.append(say("groups.pooled"))
    note = say.joined(*notes, cut)
    return Table.grid(say("groups.clusters"), ["", *heads], "any", body, note)


def pillar_weights(run: Published, say: Language, whole: bool = True) -> Table:
    """How each pillar is made, and how much it counts."""
    every = run.table("pillar_weights")
    rows = every if whole else every.head(2 * _MOST_ROWS)
    how = zip(rows["method"], rows["aggregate"], strict=True)
    rows = rows.with_columns(method=pl.Series([how_combined(*own, say) for own in how]))
    columns = headed(say, pillar="text", parent="text", method="text", share="percent")
    if not rows["parent"].count():
        columns = headed(say, pillar="text", method="text")
    cut = say("groups.part_only") if len(rows) < len(every) else ""
    note = say.joined(say("groups.summed_shares") if run.settings.weighs_once else "", cut)
    columns |= headed(say, index_share="percent")
    return Table.of(say.term("pillar_weights"), rows, columns, note)


def how_combined(method: str, aggregate: str, say: Language) -> str:
    """A method, with its aggregation if that is not the usual."""
    name = say.term(method)
    return say("groups.geometric", method=name) if aggregate == "geometric" else name


def pillars(run: Published, say: Language, whole: bool = True) -> Table:
    """How the weights come about, pillar by pillar."""
    order = {one.name: n for n, one in enumerate(run.settings.structure.walk())}
    every = run.table("pillars").sort(pl.col("pillar").replace_strict(order), maintain_order=True)
    rows = every if whole else every.head(2 * _MOST_ROWS)
    columns = headed(say, pillar="text", indicator="text", share_in_pillar="percent")
    columns |= headed(say, pillar_share="percent", weight_in_pillar=4, pillar_weight=4)
    cut = say("groups.part_only") if len(rows) < len(every) else ""
    note = say.joined(say("groups.pillars_note"), cut)
    # Early runs have no shares.
    columns = {name: column for name, column in columns.items() if name in rows.columns}
    return Table.of(say("groups.pillars"), rows, columns, note)


def rollup(run: Published, say: Language, whole: bool = True) -> Table:
    """The larger units' mean scores."""
    every = run.table("rollup")
    units = every.columns[: every.columns.index("score")]
    rows = every.sort("rank", pl.nth(range(len(units)))).head(len(every) if whole else _MOST_ROWS)
    columns = headed(say, rank=0)
    columns |= {unit: (unit, "text") for unit in units}
    columns |= {"score": (say.term("mean_score"), 3), **headed(say, rows=0)}
    note = say("groups.part_only") if len(rows) < len(every) else ""
    if weight := run.setting("rollup").get("weight"):
        columns["weight"] = (weight, "any")
        note = say.joined(say("groups.weighted_means", weight=weight), note)
    return Table.of(say("groups.rollup"), rows, columns | headed(say, coverage="percent"), note)


def groups(run: Published, say: Language) -> Blocks:
    """Whichever of these the run has."""
    if len(run.table("grades")):
        yield grades(run, say)
    makers = {"clusters": clusters, "pillar_weights": pillar_weights, "pillars": pillars}
    makers["rollup"] = rollup
    yield from (make(run, say, False) for view, make in makers.items() if len(run.table(view)))
