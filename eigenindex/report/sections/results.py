"""The tables with a row for each entity: components or pillars, periods, and obstacles."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from eigenindex.messages import listed
from eigenindex.messages.language import Language
from eigenindex.model.batch import PERIOD
from eigenindex.report.blocks import MOST_LEAVES, Chart, Style, Table
from eigenindex.report.listed_entities import MOST_OBSTACLES, Standings
from eigenindex.report.published import Published
from eigenindex.report.sections.exceptions import key_columns
from eigenindex.report.sections.periods import absent_periods, incomparable_scores
from eigenindex.report.sections.spss import first_only
from eigenindex.report.sections.system import symbols

_MOST_PILLARS = 24
_MOST_MEMBERS = 60

Row = dict[str, Any]


def _of_entities(
    title: str,
    run: Published,
    standings: Standings,
    rows: pl.DataFrame,
    groups: Sequence[tuple[str, Sequence[tuple[str, Style]]]],
    cells: Callable[[Row], Sequence[Any]],
    say: Language,
    *notes: str,
) -> Table:
    """The entities' names, and then columns in groups, of which some may have a heading."""
    keys = key_columns(run, rows)
    columns = [*keys.values(), *(column for _, own in groups for column in own)]
    body = [(*map(row.get, keys), *cells(row)) for row in rows.iter_rows(named=True)]
    cut = ""
    if ends := standings.each_end:
        body.insert(ends, ("…", *[None] * (len(columns) - 1)))
        cut = say("results.ends", each=ends, total=standings.count)
    heads = [("", len(keys)), *((head, len(own)) for head, own in groups if own)]
    grouped = any(head for head, _ in heads)
    return Table(title, columns, body, say.joined(*notes, cut), heads if grouped else ())


def _when(run: Published, say: Language) -> str:
    return say("results.of_period", period=say.period(run.period)) if run.period else ""


def scores_and_ranks(run: Published, standings: Standings, say: Language) -> Table:
    """The score and rank of each entity, after those on each component or pillar."""
    rows, used = standings.ranked, run.settings.components_in_score
    pair: list[tuple[str, Style]] = [(say("results.score"), 3), (say.term("rank"), 0)]
    components = standings.components if used else []
    every = (
        [one.name for one in run.settings.structure.walk()][1:] if len(standings.pillars) else []
    )
    pillars = every
    if len(every) > _MOST_PILLARS:
        pillars = [one.name for one in run.settings.structure.children][:_MOST_PILLARS]
    found = {(row, pillar): own for row, pillar, *own in standings.pillars.iter_rows()}
    classes = [name for name in ("grade", "cluster") if name in rows.columns]

    def cells(row: Row) -> list[Any]:
        own = [row[name] for pc in components for name in (pc, f"{pc}_rank")]
        own += [value for pillar in pillars for value in found[row["row"], pillar]]
        return [*own, *map(row.get, ("score", "rank", *classes))]

    parts = [*(f"F{n}" for n, _ in enumerate(components, 1)), *pillars]
    groups = [*((part, pair) for part in parts), (say("results.index") if parts else "", pair)]
    groups.append(("", [(say.term(name), "text") for name in classes]))
    title = say(
        "results.by_component"
        if components
        else "results.by_pillar"
        if pillars
        else "results.plain"
    )
    part = len(pillars) < len(every) or 0 < len(components) < run.kept
    notes = _when(run, say), _components_note(run, say), say("results.some_parts") if part else ""
    return _of_entities(title, run, standings, rows, groups, cells, say, *notes)


def _components_note(run: Published, say: Language) -> str:
    """How the components stand to the score, if it does not sum them all."""
    if not run.settings.components_in_score:
        return ""
    sums = run.settings.structure.weighting.sums_components
    return first_only(run, say) if sums else say("results.weights_only")


def over_time(run: Published, standings: Standings, measure: str, say: Language) -> Table:
    """An entity × period table of the `score` or the `rank`, with each entity's mean."""
    periods, history = standings.periods, standings.history
    found = {(row, period): x for row, period, x in history["row", PERIOD, measure].iter_rows()}
    scores = measure == "score"
    # A mean of scores from different models, or over different periods, would mislead.
    averaged = run.one_model or not scores

    def cells(row: Row) -> list[Any]:
        own: list[Any] = [found.get((row["row"], period)) for period in periods]
        mean = None if None in own else float(np.mean(own))
        return [*own, mean] if averaged else own

    columns: list[tuple[str, Style]] = [(period, 3 if scores else 0) for period in periods]
    columns += [(say.term("mean"), 3 if scores else 1)] if averaged else []
    rows = standings.listed
    notes = [say("results.in_order", period=say.period(str(run.period)))]
    notes += [say("results.gaps") if len(found) < len(rows) * len(periods) else ""]
    notes += ["" if averaged else incomparable_scores(run, say), absent_periods(run, say)]
    if len(periods) < len(run.periods):
        notes.append(say("results.some_periods", count=len(periods), total=len(run.periods)))
    title = say("results.scores_by_period" if scores else "results.ranks_by_period")
    return _of_entities(title, run, standings, rows, [("", columns)], cells, say, *notes)


def main_obstacles(run: Published, standings: Standings, say: Language) -> Table:
    """The indicators that hold each entity back most."""
    symbol, found = symbols(run), {}
    for row, name, share, place in standings.obstacles.iter_rows():
        found[row, place] = symbol[name], share
    places = range(1, min(MOST_OBSTACLES, len(symbol)) + 1)
    pair: list[tuple[str, Style]] = [(say("results.factor"), "text")]
    pair.append((say("results.degree"), "percent"))

    def cells(row: Row) -> list[Any]:
        return [cell for place in places for cell in found.get((row["row"], place), (None, None))]

    groups = [(say("results.place", n=place), pair) for place in places]
    title, notes = say("results.obstacles"), (_when(run, say), say("results.obstacles_note"))
    return _of_entities(title, run, standings, standings.ranked, groups, cells, say, *notes)


def mean_obstacles(run: Published, standings: Standings, say: Language) -> Table:
    """Each indicator's obstacle degree, averaged over the entities of each period."""
    found = {(name, step): mean for name, step, mean in standings.mean_obstacles.iter_rows()}
    steps = standings.periods or [""]
    names = dict.fromkeys([*symbols(run), *sorted(name for name, _ in found)])
    heads = [say.term("indicator"), *(standings.periods or [say("results.degree")])]
    rows = ((name, *(found.get((name, step)) for step in steps)) for name in names)
    note = say.joined(say("results.all_rows"), say("hindrance.none_for_the_best"))
    return Table.grid(say("results.mean_obstacles"), heads, "percent", rows, note)


def members(run: Published, standings: Standings, say: Language) -> Table:
    """Who is in each cluster, in the order of their ranks."""
    rows = []
    clusters = standings.ranked.sort("cluster", nulls_last=True, maintain_order=True)
    for (number,), own in clusters.group_by("cluster", maintain_order=True):
        names = say.word(listed(map(run.label, own.iter_rows(named=True)), _MOST_MEMBERS))
        cluster = say("groups.in_none" if number is None else "groups.cluster", number=number)
        rows.append((cluster, len(own), names))
    columns: list[tuple[str, Style]] = [(say.term("cluster"), "text"), (say.term("rows"), 0)]
    columns.append((say("results.members"), "text"))
    return Table(say("results.cluster_members"), columns, rows, _when(run, say))


def dendrogram(run: Published, standings: Standings, say: Language) -> Chart:
    """Ward's tree, built again from the very points of the fit, since rounding decides ties."""
    from eigenindex.pca_ops.clustering.ward import ward_tree

    rows = standings.clustered
    merges = ward_tree(standings.points)
    labels = [run.label(row) for row in rows.iter_rows(named=True)]
    if PERIOD in rows.columns and rows[PERIOD].n_unique() > 1:
        labels = [f"{name} {period}" for name, period in zip(labels, rows[PERIOD], strict=True)]
    series = [("", column) for column in merges.T.tolist()]
    title, axes = say("results.dendrogram"), (say("results.distance"), "")
    marked = rows["cluster"].arg_unique().to_list()
    cut = say("results.tree_cut") if len(labels) > MOST_LEAVES else ""
    fit, when = run.setting("fit"), _when(run, say) if run.per_period else ""
    when = say("methods.base", base=listed(fit["base"])) if isinstance(fit, dict) else when
    note = say.joined(say("results.tree_note"), when, cut)
    return Chart("dendrogram", title, labels, series, axes, note, marked=marked)


def of_scores(run: Published, standings: Standings, say: Language) -> Iterator[Table]:
    """The scores and ranks of the shown period, and of all."""
    if standings.count:
        yield scores_and_ranks(run, standings, say)
    if len(standings.history):
        yield from (over_time(run, standings, measure, say) for measure in ("score", "rank"))


def of_clusters(run: Published, standings: Standings, say: Language) -> Iterator[Table]:
    """The clusters' members, if all are listed."""
    if "cluster" in standings.listed.columns and not standings.each_end:
        yield members(run, standings, say)


def of_obstacles(run: Published, standings: Standings, say: Language) -> Iterator[Table]:
    """The obstacles, where the run kept its inputs."""
    if len(standings.obstacles):
        yield from (make(run, standings, say) for make in (mean_obstacles, main_obstacles))


def tables(run: Published, standings: Standings, say: Language) -> Iterator[Table]:
    """Whichever of these the run has."""
    for make in (of_scores, of_clusters, of_obstacles):
        yield from make(run, standings, say)
