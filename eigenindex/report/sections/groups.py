"""The section on groups: grades, clusters, pillars, and the roll-up to larger units.

A table that takes `whole` is cut to a readable length without it. The workbook has it whole.
"""

from collections.abc import Iterator

import polars as pl

from eigenindex.messages import listed, msg
from eigenindex.messages.language import Language
from eigenindex.model.batch import PERIOD
from eigenindex.report.blocks import (
    MOST_LEAVES,
    Blocks,
    Chart,
    Column,
    Table,
    percent,
    term_columns,
)
from eigenindex.report.listed_entities import MOST_IN_TREE, ListedEntities
from eigenindex.report.published import Published
from eigenindex.report.sections.prose.periods import shown_period_note
from eigenindex.report.sections.prose.treatments import unweighted_note
from eigenindex.report.sections.section import Material, Section, Sheet

# These keep the tables of a page or a paper readable.
_MOST_ROWS = 50
_MOST_PILLAR_ROWS = 100
_MOST_CLUSTERS = 10
_MOST_MEMBERS = 60


def _page(material: Material, say: Language) -> Blocks:
    run = material.run
    if run.has_rows("grades"):
        yield _grades(run, say)
    if run.has_rows("clusters"):
        yield _clusters(run, say, whole=False)
    if run.has_rows("pillar_weights"):
        yield pillar_weights(run, say, whole=False)
    if run.has_rows("pillars"):
        yield _weights_by_pillar(run, say, whole=False)
    if run.has_rows("rollup"):
        yield _rollup(run, say, whole=False)


def _paper(material: Material, say: Language) -> Blocks:
    """A paper has the pillars with the weights, and so not here."""
    run = material.run
    entity_list = material.entity_list
    if run.has_rows("grades"):
        yield _grades(run, say)
    if run.has_rows("clusters"):
        yield from _cluster_members(run, entity_list, say)
        yield _clusters(run, say, whole=False)
    if len(entity_list.clustered):
        yield _dendrogram(run, entity_list, say)
    elif run.settings.clusters and run.settings.clusters.method == "ward":
        yield say("paper.no_dendrogram", most=MOST_IN_TREE)
    if run.has_rows("rollup"):
        yield _rollup(run, say, whole=False)


def _grades(run: Published, say: Language) -> Table:
    """Each grade's range of scores, and its share of the rows and of any weight."""
    rows = run.table("grades").sort("position")
    rows = rows.with_columns(
        rows_share=pl.col("rows") / pl.col("rows").sum(),
        weight_share=pl.col("weight") / pl.col("weight").sum(),
    )
    columns = term_columns(say, grade="text", min_score=3, max_score=3)
    columns |= term_columns(say, rows=0, rows_share="percent")
    weight = run.settings.grade_weight
    if weight and rows["weight"].count():
        weight = run.names.in_source(weight)
        columns["weight"] = Column(weight, "any")
        columns["weight_share"] = Column(say("groups.share_of", weight=weight), "percent")
    note = ""
    if run.setting("grades").get("quantiles") and (run.pooled or run.frozen):
        note = say("groups.same_cuts")
    return Table.from_frame(say("groups.grades"), rows, columns, note)


def _clusters(run: Published, say: Language, *, whole: bool = True) -> Table:
    """A column for each cluster, with its size, its mean score and its mean of each indicator."""
    rows = run.table("clusters").sort("cluster", nulls_last=True, maintain_order=True)
    clusters = rows.partition_by("cluster")
    indicators = clusters[0]["indicator"].to_list()
    notes = _clusters_notes(run, say)
    if not whole and (len(clusters) > _MOST_CLUSTERS or len(indicators) > _MOST_ROWS):
        clusters = clusters[:_MOST_CLUSTERS]
        indicators = indicators[:_MOST_ROWS]
        notes.append(say("groups.part_only"))
    figures = ["rows", "mean_score"]
    if rows["dimension"].count():
        figures.append("dimension")
    body = []
    for figure in figures:
        body.append([say.term(figure), *(cluster[figure][0] for cluster in clusters)])
    for position, indicator in enumerate(indicators):
        body.append([indicator, *(cluster["mean"][position] for cluster in clusters)])
    headings = ["", *(_cluster_name(cluster["cluster"][0], say) for cluster in clusters)]
    return Table.grid(say("groups.clusters"), headings, "any", body, say.joined(*notes))


def _clusters_notes(run: Published, say: Language) -> list[str]:
    notes = [say("groups.clusters_note")]
    if run.settings.fills_in_time and run.figures("filled_cells"):
        notes.append(say("groups.with_filled"))
    if run.pooled and run.has_notice("ledger"):
        notes.append(say("trust.read_periods"))
    elif run.pooled:
        notes.append(say("groups.pooled"))
    notes.append(unweighted_note(run, say))
    return notes


def _cluster_name(number: int | None, say: Language) -> str:
    if number is None:
        return say("groups.in_none")
    return say("groups.cluster", number=number)


def _cluster_members(run: Published, entity_list: ListedEntities, say: Language) -> Iterator[Table]:
    """Who is in each cluster, in the order of their ranks, if the whole ranking is listed."""
    if "cluster" not in entity_list.listed.columns or entity_list.each_end:
        return
    rows = []
    by_cluster = entity_list.ranked.sort("cluster", nulls_last=True, maintain_order=True)
    for (number,), members in by_cluster.group_by("cluster", maintain_order=True):
        names = listed(map(run.label, members.iter_rows(named=True)), _MOST_MEMBERS)
        rows.append((_cluster_name(number, say), len(members), say.word(names)))
    columns = list(term_columns(say, cluster="text", rows=0).values())
    columns.append(Column(say("results.members"), "text"))
    yield Table(say("results.cluster_members"), columns, rows, note=shown_period_note(run, say))


def _dendrogram(run: Published, entity_list: ListedEntities, say: Language) -> Chart:
    """Ward's tree, built again from the very points of the fit, since rounding decides ties."""
    # Most papers have no tree, and need not wait for SciPy to load.
    from eigenindex.pca_ops.clustering.ward import ward_tree

    rows = entity_list.clustered
    labels = [run.label(row) for row in rows.iter_rows(named=True)]
    if PERIOD in rows.columns and rows[PERIOD].n_unique() > 1:
        labels = [f"{name} {period}" for name, period in zip(labels, rows[PERIOD], strict=True)]
    notes = [say("results.tree_note")]
    fit = run.setting("fit")
    if isinstance(fit, dict):
        notes.append(say("methods.base", base=listed(fit["base"])))
    elif run.per_period:
        notes.append(shown_period_note(run, say))
    if len(labels) > MOST_LEAVES:
        notes.append(say("results.tree_cut"))
    linkage = ward_tree(entity_list.points)
    return Chart(
        "dendrogram",
        say("results.dendrogram"),
        labels,
        [("", column) for column in linkage.T.tolist()],
        axes=(say("results.distance"), ""),
        note=say.joined(*notes),
        marked=rows["cluster"].arg_unique().to_list(),
    )


def pillar_weights(run: Published, say: Language, *, whole: bool = True) -> Table:
    """List how each pillar is made, and how much it counts in its parent and in the index."""
    rows = run.table("pillar_weights")
    notes = []
    if run.settings.weighs_once:
        notes.append(say("groups.summed_shares"))
    notes.append(_rescaled_pillars_note(run, say))
    if not whole and len(rows) > _MOST_PILLAR_ROWS:
        rows = rows.head(_MOST_PILLAR_ROWS)
        notes.append(say("groups.part_only"))
    methods = [
        _method_name(method, aggregate, say)
        for method, aggregate in rows["method", "aggregate"].rows()
    ]
    rows = rows.with_columns(method=pl.Series(methods))
    if rows["parent"].count():
        columns = term_columns(say, pillar="text", parent="text", method="text", share="percent")
    else:
        columns = term_columns(say, pillar="text", method="text")
    columns |= term_columns(say, index_share="percent")
    return Table.from_frame(say.term("pillar_weights"), rows, columns, say.joined(*notes))


def _rescaled_pillars_note(run: Published, say: Language) -> str:
    """A note, if a reader who adds up a pillar's weights would not get the pillar's share."""
    share_of = dict(run.table("weights")["indicator", "weight_share"].rows())
    for members in run.table("pillars").drop_nulls("pillar_share").partition_by("pillar"):
        summed = sum(share_of[name] for name in members["indicator"])
        if percent(summed) != percent(members["pillar_share"][0]):
            return say("groups.rescaled_pillars")
    return ""


def _method_name(method: str, aggregate: str, say: Language) -> str:
    if aggregate == "geometric":
        return say("groups.geometric", method=say.term(method))
    return say.term(method)


def _weights_by_pillar(run: Published, say: Language, *, whole: bool = True) -> Table:
    """How each indicator's weight comes about, from its own in its pillar and the pillar's."""
    branches = run.settings.structure.walk()
    position_of = {branch.name: position for position, branch in enumerate(branches)}
    position = pl.col("pillar").replace_strict(position_of)
    rows = run.table("pillars").sort(position, maintain_order=True)
    notes = [say("groups.pillars_note"), _rescaled_pillars_note(run, say)]
    if not whole and len(rows) > _MOST_PILLAR_ROWS:
        rows = rows.head(_MOST_PILLAR_ROWS)
        notes.append(say("groups.part_only"))
    columns = term_columns(say, pillar="text", indicator="text", share_in_pillar="percent")
    columns |= term_columns(say, pillar_share="percent", weight_in_pillar=4, pillar_weight=4)
    with_values = {name: column for name, column in columns.items() if rows[name].count()}
    return Table.from_frame(say("groups.pillars"), rows, with_values, say.joined(*notes))


def _rollup(run: Published, say: Language, *, whole: bool = True) -> Table:
    """The larger units in the order of their mean scores."""
    rows = run.table("rollup")
    # The view begins with the user's columns that name the units.
    unit_columns = rows.columns[: rows.columns.index("score")]
    # By position, since polars would read some names as patterns.
    rows = rows.sort("rank", pl.nth(range(len(unit_columns))))
    columns = term_columns(say, rank=0)
    columns |= {name: Column(name, "text") for name in unit_columns}
    columns["score"] = Column(say.term("mean_score"), 3)
    columns |= term_columns(say, rows=0)
    notes = []
    weight = run.setting("rollup").get("weight")
    if weight:
        weight = run.names.in_source(weight)
        columns["weight"] = Column(weight, "any")
        notes.append(say("groups.weighted_means", weight=weight))
    columns |= term_columns(say, coverage="percent")
    if not whole and len(rows) > _MOST_ROWS:
        rows = rows.head(_MOST_ROWS)
        notes.append(say("groups.part_only"))
    return Table.from_frame(say("groups.rollup"), rows, columns, say.joined(*notes))


SECTION = Section(
    name="groups",
    title=msg("groups.title"),
    views=["grades", "clusters", "pillar_weights", "pillars", "rollup"],
    page=_page,
    paper=_paper,
    sheets=[
        Sheet("grades", _grades),
        Sheet("clusters", _clusters),
        Sheet("pillar_weights", pillar_weights),
        Sheet("pillars", _weights_by_pillar),
        Sheet("rollup", _rollup),
    ],
    summary_sheets=_cluster_members,
)
