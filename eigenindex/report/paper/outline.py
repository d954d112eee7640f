"""What a paper holds, and in which order."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from eigenindex.messages import listed, msg
from eigenindex.messages.language import Language, Number
from eigenindex.report.blocks import Blocks, Chart, Table, fixed, percent, shortened
from eigenindex.report.listed_entities import MOST_COMPONENTS, MOST_IN_TREE, Standings
from eigenindex.report.page.excerpts import Entities
from eigenindex.report.page.opening import spread
from eigenindex.report.published import Published, Views
from eigenindex.report.sections import (
    audit,
    equations,
    exceptions,
    groups,
    methods,
    model,
    monitoring,
    notices,
    results,
    spss,
    system,
    trust,
)
from eigenindex.report.sections.leading import largest_shares

_MOST_ENTITIES, _EACH_END, _MOST_PERIODS = 400, 30, 30
_MOST_ROWS = 100  # of a table that is not about entities
_MOST_CORRELATED = 15  # more are drawn, not printed
_MOST_NAMED = 8  # components that are described in words


@dataclass(frozen=True)
class Paper:
    """Sections under their headings, and notes that are for the author alone."""

    title: str
    sections: list[tuple[str, list[Table | Chart | str]]]
    cautions: list[str]
    extra: list[Chart]  # written as files, but not printed

    @property
    def charts(self) -> list[Chart]:
        """Every chart."""
        blocks = (block for _, own in self.sections for block in own)
        return [block for block in blocks if isinstance(block, Chart)] + self.extra


def paper(views: Views, run: Published, say: Language) -> Paper:
    """The paper on a run, as seen in its shown period."""
    entities = Entities(views, run)
    standings = Standings(views, run, _MOST_ENTITIES, _EACH_END, _MOST_PERIODS)
    drawn: dict[str, Chart] = {
        one.kind: one for one in _charts(model.components(run, entities, say))
    }
    by_components = bool(run.settings.components_in_score)
    analysis = _components(run, drawn, say) if by_components else _pillars(run, say)
    sections = {
        say("paper.methods"): _methods(run, say),
        say("paper.components" if by_components else "paper.weights"): (
            *analysis,
            *_weights(run, standings, say),
        ),
        say("paper.results"): _results(run, entities, standings, drawn, say),
        say("groups.title"): _groups(run, standings, say),
        say("paper.obstacles"): _obstacles(run, standings, say),
        say("monitoring.title"): monitoring.monitoring(run, say, titled=True),
        say("paper.robustness"): _robustness(run, entities, say),
    }
    filled = [(title, own) for title, blocks in sections.items() if (own := list(blocks))]
    extra = [drawn["heat_map"]] if by_components else []
    extra += _charts(exceptions.obstacles(run, entities, say))
    if len(run.table("weights")) <= _MOST_CORRELATED or not by_components:
        extra += _charts(model.correlations(run, say))
    return Paper(run.title, filled, list(notices.cautions(run, entities, say)), extra)


def _charts(blocks: Blocks) -> list[Chart]:
    return [block for block in blocks if isinstance(block, Chart)]


def _cut(table: Table, say: Language, most_columns: int = 1 + MOST_COMPONENTS) -> Table:
    """A table of the model, within the size that can be printed."""
    rows, columns = list(table.rows), table.columns[:most_columns]
    notes = [say("paper.first_rows", most=_MOST_ROWS, total=len(rows)) if rows[_MOST_ROWS:] else ""]
    if len(columns) < len(table.columns):
        notes.append(say("paper.first_columns", most=most_columns, total=len(table.columns)))
        table = replace(table, groups=[table.groups[0], (table.groups[1][0], len(columns) - 1)])
    body = [row[: len(columns)] for row in rows[:_MOST_ROWS]]
    return replace(table, columns=columns, rows=body, note=say.joined(table.note, *notes))


def _methods(run: Published, say: Language) -> Blocks:
    yield from methods.paragraphs(run, say)
    table = system.indicator_system(run, say)
    table = _cut(table, say, len(table.columns))
    yield replace(table, rows=_named_once(table, run.settings.structure.level - 1))
    if "indicators" in run.tables and run.stored.rows_ranked:
        yield _cut(system.descriptives(run, say), say)


def _named_once(table: Table, depth: int) -> Iterator[list[object]]:
    """The rows, with each pillar's name only where it begins."""
    above: list[object] = [None] * depth
    for row in map(list, table.rows):
        yield [None if a == b else a for a, b in zip(row, above, strict=False)] + row[depth:]
        above = row[:depth]


def _components(run: Published, drawn: dict[str, Chart], say: Language) -> Blocks:
    if len(run.table("weights")) > _MOST_CORRELATED:
        yield from model.correlations(run, say)
    elif len(run.table("correlations")):
        table, symbol = spss.correlation_matrix(run, say), system.symbols(run)
        rows = ((symbol[name], *values) for name, *values in table.rows)
        yield Table.grid(table.title, ["", *symbol.values()], 3, rows, table.note)
    *rest, (label, p) = (tests := spss.adequacy(run, say)).rows
    yield replace(
        tests, rows=[*rest, (label, Number("< 0.001") if (p or 0) < 0.001 and p is not None else p)]
    )
    yield _cut(spss.communalities(run, say), say)
    yield from (_cut(spss.total_variance(run, say), say), drawn["scree"])
    yield _meaning(run, say)
    makers = [spss.component_matrix, spss.rotated_matrix]
    if not run.rotated or run.kept == 1:
        makers.append(spss.eigenvectors)
    makers.append(spss.score_coefficients)
    yield from (_cut(made, say) for make in makers if (made := make(run, say)))


def _meaning(run: Published, say: Language) -> str:
    """Each component's share of the variance, and the indicators that load on it most."""
    names, sentences = spss.indicators(run), []
    each = zip(spss.by_component(run, "loading").T.tolist(), spss.explained(run), strict=True)
    for n, (loadings, share) in enumerate(list(each)[:_MOST_NAMED], 1):
        top = sorted(zip(names, loadings, strict=True), key=lambda one: -abs(one[1]))[:3]
        strong = [(name, x) for name, x in top if abs(x) >= abs(top[0][1]) / 2]
        which = _with_figures((name, fixed(x)) for name, x in strong)
        sentences.append(say("paper.component", n=n, share=percent(share), which=which))
    return say.joined(
        say("paper.after_rotation") if run.rotated and run.kept > 1 else "", *sentences
    )


def _with_figures(pairs: Iterable[tuple[str, str]]) -> str:
    return listed(msg("phrase.with_figure", name=shortened(n, 80), figure=x) for n, x in pairs)


def _pillars(run: Published, say: Language) -> Blocks:
    """A score that does not come from the overall components shows none of them."""
    if len(run.table("pillar_weights")):
        yield _cut(groups.pillar_weights(run, say), say)
    yield from (_cut(table, say) for table in audit.of_parts(run, say))


def _weights(run: Published, standings: Standings, say: Language) -> Blocks:
    if written := equations.equations(run, standings, say):
        yield from (say("paper.equations"), written)
    else:
        yield say("paper.no_equations")
    largest = largest_shares(run.table("weights")["indicator", "weight_share"].rows())
    if largest:
        yield say("paper.largest_weights", names=largest)
    yield model.weights_table(run, say, _MOST_ROWS)
    yield from _charts(model.weights(run, say))
    makers = {"supplementary": model.supplementary, "regression": model.regression}
    yield from (make(run, say, _MOST_ROWS) for view, make in makers.items() if len(run.table(view)))


def _results(
    run: Published, entities: Entities, standings: Standings, drawn: dict[str, Chart], say: Language
) -> Blocks:
    if not standings.count:
        return
    yield _lead(run, standings, say)
    now, *over_time = results.of_scores(run, standings, say)
    yield now
    if standings.count >= 100 and entities.edges:
        yield spread(entities, say)
    if run.settings.components_in_score and "biplot" in drawn:
        yield drawn["biplot"]
    if over_time:
        yield from over_time
        for chart in _charts(exceptions.movement(run, entities, say)):
            # `import` gives this name to the years of a table in any language.
            yearly = chart.axes[0] == "year"
            yield replace(chart, axes=(say("paper.year"), chart.axes[1])) if yearly else chart


def _lead(run: Published, standings: Standings, say: Language) -> str:
    """Who is at each end. Of entities that tie, none is named without the others."""
    rows = standings.ranked.rows(named=True)
    size = min(3, len(rows) // 2)
    ends = [(rows[:size], rows[size]), (rows[: -size - 1 : -1], rows[-size - 1])]
    highest, lowest = (
        _with_figures(
            (run.label(row), fixed(row["score"])) for row in end if row["rank"] != after["rank"]
        )
        for end, after in ends
    )
    when = say("paper.in_period", period=say.period(run.period)) if run.period else ""
    return say.joined(
        say("paper.ranked", n=standings.count, when=when),
        highest and say("paper.highest", names=highest),
        lowest and say("paper.lowest", names=lowest),
        say("methods.high_is_bad") if run.high_is_bad else "",
    )


def _groups(run: Published, standings: Standings, say: Language) -> Blocks:
    if len(run.table("grades")):
        yield groups.grades(run, say)
    if len(run.table("clusters")):
        yield from results.of_clusters(run, standings, say)
        yield groups.clusters(run, say, whole=False)
    if len(standings.clustered):
        yield results.dendrogram(run, standings, say)
    elif run.settings.clusters and run.settings.clusters.method == "ward":
        yield say("paper.no_dendrogram", most=MOST_IN_TREE)
    if len(run.table("rollup")):
        yield groups.rollup(run, say, whole=False)


def _obstacles(run: Published, standings: Standings, say: Language) -> Blocks:
    if tables := list(results.of_obstacles(run, standings, say)):
        means, each = tables
        now = standings.mean_obstacles.filter(step=run.period or "").drop("step").rows()
        sentences = [say("paper.obstacle_model"), exceptions.best_values(run, say)]
        largest = largest_shares(sorted(now))
        if largest:
            when = say("paper.in_period", period=say.period(run.period)) if run.period else ""
            sentences.append(say("paper.largest_obstacles", when=when, names=largest))
        yield say.joined(*sentences)
        yield from (_cut(means, say, len(means.columns)), each)


def _robustness(run: Published, entities: Entities, say: Language) -> Blocks:
    for reassuring in (True, False):
        yield from notices.verdicts(run, say, reassuring)
    blocks = list(trust.trust(run, entities, say))
    yield from sorted(blocks, key=lambda block: isinstance(block, Chart))
