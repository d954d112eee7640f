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
        "min_score": (say("Lowest score"), 3),
        "max_score": (say("Highest score"), 3),
        "rows": (say.term("rows"), 0),
        "rows_share": (say("Share of rows"), "percent"),
    }
    if weight := run.setting("grades").get("weight"):
        columns["weight"] = (weight, "any")
        columns["weight_share"] = (say("Share of {weight}", weight=weight), "percent")
    note = say("The cuts are the same in every period, so one period's shares need not be equal.")
    unequal = run.pooled and run.setting("grades").get("quantiles")
    return Table.of(say("Grades"), rows, columns, note if unequal else "")


def clusters(run: Published, say: Language, whole: bool = True) -> Table:
    """Each cluster's size, mean score and mean of each indicator."""
    rows = run.table("clusters").sort("cluster", nulls_last=True, maintain_order=True)
    every = rows.partition_by("cluster")
    each = every if whole else every[:_MOST_CLUSTERS]
    names = each[0]["indicator"].to_list()
    shown = names if whole else names[:_MOST_ROWS]
    heads = [
        say("In none") if number is None else say("Cluster {number}", number=number)
        for number in (one["cluster"][0] for one in each)
    ]
    labels = {"rows": say.term("rows"), "mean_score": say("Mean score")}
    if rows["dimension"].count():
        labels["dimension"] = say("Dimension of the subspace")
    body = [(label, *(one[column][0] for one in each)) for column, label in labels.items()]
    body += [(name, *(one["mean"][n] for one in each)) for n, name in enumerate(shown)]
    notes = [
        say(
            "Clusters are numbered by mean score, highest first. Indicators' means are in their "
            "original units."
        ),
        say("All periods are counted together.") if run.pooled else "",
        _see_workbook(say) if len(each) < len(every) or len(shown) < len(names) else "",
    ]
    columns: list[tuple[str, Style]] = [("", "text"), *((head, "any") for head in heads)]
    return Table(say("Clusters"), columns, body, say.joined(notes))


def pillars(run: Published, say: Language, whole: bool = True) -> Table:
    """How the weights come about, pillar by pillar."""
    order = {name: n for n, name in enumerate(run.setting("pillars"))}
    every = run.table("pillars").sort(pl.col("pillar").replace_strict(order), maintain_order=True)
    rows = every if whole else every.head(2 * _MOST_ROWS)
    note = say("An indicator's weight is its weight in the pillar times the pillar's weight.")
    columns = headed(say, pillar="text", indicator="text")
    columns["weight_in_pillar"] = (say("Weight in the pillar"), 4)
    columns["pillar_weight"] = (say("Pillar's weight"), 4)
    cut = _see_workbook(say) if len(rows) < len(every) else ""
    return Table.of(say("Pillars"), rows, columns, say.joined([note, cut]))


def rollup(run: Published, say: Language, whole: bool = True) -> Table:
    """The larger units' mean scores."""
    every = run.table("rollup")
    units = every.columns[: every.columns.index("score")]
    rows = every.sort("rank", pl.nth(range(len(units)))).head(len(every) if whole else _MOST_ROWS)
    columns = headed(say, rank=0)
    columns |= {unit: (unit, "text") for unit in units}
    columns |= {"score": (say("Mean score"), 3), "rows": (say.term("rows"), 0)}
    note = ""
    if weight := run.setting("rollup").get("weight"):
        columns["weight"] = (weight, "any")
        note = say("Means are weighted by '{weight}'.", weight=weight)
    columns["coverage"] = (say("Share that is ranked"), "percent")
    cut = _see_workbook(say) if len(rows) < len(every) else ""
    return Table.of(say("Roll-up"), rows, columns, say.joined([note, cut]))


def _see_workbook(say: Language) -> str:
    return say("This is a part; the workbook has it all.")


def groups(run: Published, say: Language) -> Chapter | None:
    """Whichever of these the run has."""
    tables = [grades(run, say)] if len(run.table("grades")) else []
    makers = {"clusters": clusters, "pillars": pillars, "rollup": rollup}
    tables += [make(run, say, False) for view, make in makers.items() if len(run.table(view))]
    return Chapter("groups", say("Groups"), tables) if tables else None
