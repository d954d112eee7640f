"""The sections about the model: weights, components and correlations."""

from dataclasses import replace

import numpy as np
import polars as pl

from eigenindex.messages.language import Language, Number
from eigenindex.report.blocks import (
    Blocks,
    Chart,
    Table,
    headed,
    percent,
    scree_chart,
    weights_chart,
)
from eigenindex.report.page.excerpts import Entities
from eigenindex.report.published import Published
from eigenindex.report.sections import spss, treatments

MOST_DRAWN = 50  # indicators in a chart or a table
_MOST_COMPONENTS = 12
_MOST_ARROWS = 12
_MOST_NAMED = 60


def heaviest(run: Published, most: int) -> pl.DataFrame:
    """The weights of so many of the weightiest indicators, in the definition's order."""
    place = pl.col("weight_share").rank("ordinal", descending=True)
    return run.table("weights").filter(place <= most)


def _cut(run: Published, most: int | None, say: Language) -> str:
    total = len(run.table("weights"))
    return say("model.largest_only", most=most, total=total) if most and total > most else ""


def _first(most: int, total: int, say: Language) -> str:
    return say("model.first_components", most=most, total=total) if total > most else ""


def weights_table(run: Published, say: Language, most: int | None = None) -> Table:
    """Each indicator's weight, and what it is applied to."""
    rows = run.table("weights") if most is None else heaviest(run, most)
    rows = rows.with_columns(direction=pl.Series(map(say.term, rows["direction"])))
    columns = headed(say, indicator="text", direction="text", center="any", scale="any")
    columns |= headed(say, weight=4, weight_share="percent")
    linear = all(branch.aggregate == "mean" for branch in run.settings.structure.walk())
    if linear and run.setting("score_scale") != "raw":  # the scale stretches them
        columns["weight"] = (say("model.coefficient"), 4)
    if run.setting("source").get("holds"):
        del columns["center"]  # a matrix says nothing about the means
    if (rows["importance"] != 1).any():
        columns |= headed(say, importance="any")
    uncentred = not rows["center"].abs().sum() and (rows["scale"] == 1).all()
    normalized = run.settings.normalization != "zscore"
    constant = say("model.plus_constant")
    # Scores of variance 1 have mean 0, which a sum of uncentred values has only with a constant.
    if run.settings.score_scale == "raw" or (run.settings.score_scale == "unit" and not uncentred):
        constant = ""
    if normalized and uncentred:
        del columns["center"], columns["scale"]
    if not linear:
        formula = say("model.shares_only")
    elif not normalized:
        formula = say("model.formula", constant=constant)
    elif uncentred:
        formula = say("model.mean", constant=constant)
    else:
        formula = say("model.centred_mean", constant=constant)
    turned = say("treatments.turned") if treatments.are_turned(run) else ""
    note = say.joined(formula, turned, treatments.values_note(run, say), _cut(run, most, say))
    return Table.of(say("model.weights"), rows, columns, note)


def weights(run: Published, say: Language) -> Blocks:
    """What the score is made of."""
    rows = heaviest(run, MOST_DRAWN)
    note = say("model.negative_note") if (rows["weight"] < 0).any() else ""
    if treatments.are_turned(run):
        note = say.joined(say("treatments.turned"), note)
    chart = weights_chart(
        say("model.weights"), rows["indicator", "weight_share", "weight"].rows(), say
    )
    yield replace(chart, note=say.joined(note, _cut(run, MOST_DRAWN, say)))
    yield replace(weights_table(run, say, MOST_DRAWN), title="")


def components(run: Published, entities: Entities, say: Language) -> Blocks:
    """The principal components, and where the entities lie on the first two."""
    if not run.settings.components_in_score:
        yield say("model.pillars_note")
    every, most = run.table("components"), min(max(run.kept + 5, 12), 40)
    values, shares = (every[name][:most].to_list() for name in ("eigenvalue", "cumulative_share"))
    chart, cut = scree_chart(values, shares, run.kept, say), _first(most, len(every), say)
    only = spss.first_only(run, say)
    yield replace(chart, note=say.joined(say("model.scree_note"), only, cut))
    variance = spss.total_variance(run, say)
    yield replace(variance, rows=list(variance.rows)[:most], note=say.joined(variance.note, cut))
    *rest, (label, p) = (tests := spss.adequacy(run, say)).rows
    chance = Number("< 0.001") if p is not None and p < 0.001 else p
    yield replace(tests, rows=[*rest, (label, chance)])
    yield _loadings(run, say)
    if len(entities.points) > 1:
        yield _biplot(run, entities, say)
    makers = {"supplementary": supplementary, "regression": regression}
    yield from (make(run, say, MOST_DRAWN) for view, make in makers.items() if len(run.table(view)))


def _loadings(run: Published, say: Language) -> Chart:
    names, count = spss.indicators(run), min(run.kept, _MOST_COMPONENTS)
    drawn = set(heaviest(run, MOST_DRAWN)["indicator"])
    rows = [row for row, name in enumerate(names) if name in drawn]
    title = say("model.rotated_loadings" if run.rotated and run.kept > 1 else "model.loadings")
    columns = [say("model.pc", n=n) for n in range(1, count + 1)]
    values = spss.by_component(run, "loading")[rows, :count]
    notes = [say("model.loadings_note"), treatments.analysed_note(run, say)]
    notes += [_cut(run, MOST_DRAWN, say), _first(count, run.kept, say)]
    series = list(zip((names[row] for row in rows), values.tolist(), strict=True))
    return Chart("heat_map", title, columns, series, note=say.joined(*notes), style=2)


def _biplot(run: Published, entities: Entities, say: Language) -> Chart:
    loadings, names = spss.by_component(run, "loading")[:, :2], spss.indicators(run)
    longest = np.argsort(-np.square(loadings).sum(axis=1), kind="stable")[:_MOST_ARROWS]
    points = entities.points.select("pc1", "pc2").to_numpy()
    outermost = np.argsort(-np.square(points / (points.std(axis=0) + 1e-300)).sum(axis=1))
    sampled = len(points) < entities.count
    most = 0 if sampled else _MOST_NAMED if len(points) <= _MOST_NAMED else 10
    labels = [run.label(row) for row in entities.points.iter_rows(named=True)]
    shares = map(percent, spss.explained(run)[:2])
    one, two = (say("model.component_axis", n=n, share=share) for n, share in enumerate(shares, 1))
    title, arrows = say("model.biplot"), [(names[j], *loadings[j].tolist()) for j in longest]
    sample = say("model.sample", count=len(points), total=entities.count) if sampled else ""
    cut = say("model.longest_arrows", count=len(arrows)) if len(arrows) < len(names) else ""
    turned = say("treatments.turned") if treatments.are_turned(run) else ""
    note = say.joined(say("model.biplot_note"), turned, sample, cut)
    series = [(say("model.pc", n=n), scores) for n, scores in enumerate(points.T.tolist(), 1)]
    named = outermost[:most].tolist()
    return Chart("biplot", title, labels, series, (one, two), note, marked=named, arrows=arrows)


def supplementary(run: Published, say: Language, most: int | None = None) -> Table:
    """How each supplementary column goes with the score and the components."""
    rows = run.table("supplementary")
    count = run.kept if most is None else min(run.kept, _MOST_COMPONENTS)
    found = {(v, c): r for v, c, r in rows.select("variable", "component", "correlation").rows()}
    order = [None, *range(1, count + 1)]
    heads = [say("model.column"), say.term("score"), *(say("model.pc", n=n) for n in order[1:])]
    body = ((v, *(found[v, c] for c in order)) for v in dict.fromkeys(rows["variable"]))
    return Table.grid(say("model.supplementary"), heads, 3, body, say("model.supplementary_note"))


def regression(run: Published, say: Language, most: int | None = None) -> Table:
    """The coefficients of the regression on the components."""
    (_, intercept), *terms = run.table("regression").select("term", "coefficient").rows()
    cut = say("model.first_terms", most=most) if most and len(terms) > most else ""
    units = say("model.regression_note", target=run.settings.regress)
    if run.settings.normalization != "zscore":
        units = say("model.regression_normalized", target=run.settings.regress)
        units = say.joined(units, treatments.signs_note(run, say))
    note = say.joined(units, treatments.values_note(run, say), cut)
    heads = [say("model.term"), say("model.coefficient")]
    rows = [(say("model.intercept"), intercept), *terms[:most]]
    return Table.grid(say("model.regression"), heads, "any", rows, note)


def correlations(run: Published, say: Language) -> Blocks:
    """How the indicators go together."""
    if len(run.table("correlations")):
        names, title = heaviest(run, 40)["indicator"].to_list(), say("model.correlations")
        series = list(zip(names, spss.correlations(run, names).tolist(), strict=True))
        note = say.joined(spss.correlations_note(run, say), _cut(run, 40, say))
        yield Chart("heat_map", title, names, series, note=note, style=2)
