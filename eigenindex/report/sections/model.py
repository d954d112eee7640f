"""The sections about the model: weights, components and correlations."""

from dataclasses import replace

import numpy as np
import polars as pl

from eigenindex.messages.language import Language, Number
from eigenindex.report import charts
from eigenindex.report.blocks import Chapter, Chart, Columns, Table
from eigenindex.report.content import Entities, Published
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
    cut = say("model.largest_only", most=most, total=total)
    return cut if total > most else ""


def _first(most: int, total: int, say: Language) -> str:
    cut = say("model.first_components", most=most, total=total)
    return cut if total > most else ""


def weights_table(run: Published, say: Language, most: int | None = None) -> Table:
    """Each indicator's weight, and what it is applied to."""
    rows = run.table("weights") if most is None else heaviest(run, most)
    rows = rows.with_columns(
        pl.col("direction").replace({d: say.term(d) for d in rows["direction"].unique()})
    )
    columns: Columns = {
        "indicator": (say.term("indicator"), "text"),
        "direction": (say("model.direction"), "text"),
        "center": (say("model.center"), "any"),
        "scale": (say("model.scale"), "any"),
        "weight": (say.term("weight"), 4),
        "weight_share": (say("model.share"), "percent"),
    }
    if run.setting("source").get("holds"):
        del columns["center"]  # a matrix says nothing about the means
    if (rows["importance"] != 1).any():
        columns["importance"] = (say("model.importance"), "any")
    note = say(
        "model.formula",
        constant=""
        if run.setting("score_scale") in ("raw", "unit")
        else say("model.plus_constant"),
    )
    note = say.joined([note, _cut(run, most, say) if most else ""])
    return Table.of(say("model.weights"), rows, columns, note)


def weights(run: Published, say: Language) -> Chapter:
    """What the score is made of."""
    rows, title = heaviest(run, MOST_DRAWN), say("model.weights")
    axis = say("model.share_of_weights")
    names, shares, signs = (rows[c].to_list() for c in ("indicator", "weight_share", "weight"))
    note = say("model.negative_note") if min(signs) < 0 else ""
    note = say.joined([note, _cut(run, MOST_DRAWN, say)])
    chart = Chart("", charts.weights(names, shares, signs, title, axis), note)
    table = replace(weights_table(run, say, MOST_DRAWN), title="")
    return Chapter("weights", title, [chart, table])


def components(run: Published, entities: Entities, say: Language) -> Chapter:
    """The principal components, and where the entities lie on the first two."""
    every = run.table("components")
    most = min(max(run.kept + 5, 12), 40)
    first, title = every.head(most), say("model.scree")
    cut = _first(most, len(every), say)
    axes = say.term("component"), say("model.eigenvalue")
    values, shares = first["eigenvalue"].to_list(), first["cumulative_share"].to_list()
    note = say("model.scree_note")
    variance = spss.total_variance(run, say)
    apart = say("model.pillars_note")
    blocks: list[Table | Chart | str] = [
        *([apart] if run.setting("pillars") else []),
        Chart(title, charts.scree(values, shares, run.kept, title, axes), say.joined([note, cut])),
        replace(variance, rows=list(variance.rows)[:most], note=say.joined([variance.note, cut])),
        _tests(run, say),
        _loadings(run, say),
    ]
    if run.kept > 1 and entities.count > 1:
        blocks.append(_biplot(run, entities, say))
    makers = {"supplementary": supplementary, "regression": regression}
    blocks += [make(run, say, MOST_DRAWN) for view, make in makers.items() if len(run.table(view))]
    return Chapter("components", say("model.components"), blocks)


def _tests(run: Published, say: Language) -> Table:
    table = spss.adequacy(run, say)
    *rest, (label, p) = table.rows
    return replace(
        table, rows=[*rest, (label, Number("< 0.001") if p is not None and p < 0.001 else p)]
    )


def _loadings(run: Published, say: Language) -> Chart:
    names, count = spss.indicators(run), min(run.kept, _MOST_COMPONENTS)
    drawn = set(heaviest(run, MOST_DRAWN)["indicator"])
    rows = [row for row, name in enumerate(names) if name in drawn]
    title = say("model.loadings")
    if run.rotated:
        title = say("model.rotated_loadings")
    columns = [say("model.pc", n=n) for n in range(1, count + 1)]
    values = spss.by_component(run, "loading")[rows, :count]
    notes = [say("model.loadings_note"), _cut(run, MOST_DRAWN, say), _first(count, run.kept, say)]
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
        say("model.component_axis", n=n, share=percent(share))
        for n, share in enumerate(spss.explained(run)[:2], 1)
    )
    title = say("model.biplot")
    arrows = {names[j]: (loadings[j, 0], loadings[j, 1]) for j in longest}
    notes = [
        say("model.biplot_note"),
        say("model.sample", count=len(points), total=entities.count) if sampled else "",
        say("model.longest_arrows", count=len(arrows)) if len(arrows) < len(names) else "",
    ]
    return Chart(title, charts.biplot(points, named, arrows, title, (one, two)), say.joined(notes))


def supplementary(run: Published, say: Language, most: int | None = None) -> Table:
    """How each supplementary column goes with the score and the components."""
    rows = run.table("supplementary")
    count = run.kept if most is None else min(run.kept, _MOST_COMPONENTS)
    found = {(v, c): r for v, c, r in rows.select("variable", "component", "correlation").rows()}
    order = [None, *range(1, count + 1)]
    heads = [say.term("score"), *(say("model.pc", n=n) for n in order[1:])]
    return Table(
        say("model.supplementary"),
        [(say("model.column"), "text"), *((head, 3) for head in heads)],
        [(v, *(found[v, c] for c in order)) for v in dict.fromkeys(rows["variable"])],
        say("model.supplementary_note"),
    )


def regression(run: Published, say: Language, most: int | None = None) -> Table:
    """The coefficients of the regression on the components."""
    target = run.setting("regress")
    (_, intercept), *terms = run.table("regression").select("term", "coefficient").rows()
    note = say("model.regression_note", target=target)
    cut = say("model.first_terms", most=most) if most and len(terms) > most else ""
    return Table(
        say("model.regression"),
        [(say("model.term"), "text"), (say("model.coefficient"), "any")],
        [(say("model.intercept"), intercept), *terms[:most]],
        say.joined([note, cut]),
    )


def correlations(run: Published, say: Language) -> Chapter | None:
    """How the indicators go together."""
    if run.table("correlations").is_empty():
        return None
    names, title = heaviest(run, 40)["indicator"].to_list(), say("model.correlations")
    svg = charts.heat_map(spss.correlations(run, names), names, names, title)
    note = say("model.correlations_note")
    return Chapter("correlations", title, [Chart("", svg, say.joined([note, _cut(run, 40, say)]))])
