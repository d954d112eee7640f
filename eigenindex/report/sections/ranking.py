"""The section on the ranking itself: the scores and ranks, and how they moved over time.

The paper and the workbook print the ranking as tables. The page has a ranking of its own that can
be searched, so there this section shows only who moved.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import polars as pl

from eigenindex.messages import msg
from eigenindex.messages.language import Language
from eigenindex.model.batch import PERIOD
from eigenindex.report.blocks import Blocks, Chart, Column, Series, Table, fixed, term_columns
from eigenindex.report.listed_entities import ListedEntities
from eigenindex.report.published import Published
from eigenindex.report.published.excerpts import EntityExcerpts
from eigenindex.report.sections import components
from eigenindex.report.sections.prose import periods
from eigenindex.report.sections.prose.leading import names_with_figures
from eigenindex.report.sections.section import Material, Section
from eigenindex.report.sections.tables.entities import (
    GroupedColumns,
    Row,
    entity_table,
    standings_table,
)
from eigenindex.report.sections.tables.spss import first_only_note

Measure = Literal["score", "rank"]

# A histogram of fewer scores is mostly noise.
_FEWEST_FOR_HISTOGRAM = 100
# These keep a chart, a table and a sentence readable.
_MOST_LINES = 8
_MOST_PILLARS = 24
_MOST_NAMED_AT_EACH_END = 3


def _page(material: Material, say: Language) -> Blocks:
    entities = material.entities
    # An entity that is ranked alone is always first.
    if entities.steps and entities.count > 1:
        yield _movers(material.run, entities, say)
    yield from _leaders_over_time(material.run, entities, say)


def _paper(material: Material, say: Language) -> Blocks:
    run = material.run
    entity_list = material.entity_list
    if not entity_list.count:
        return
    yield _highest_and_lowest(run, entity_list, say)
    yield _scores_and_ranks(run, entity_list, say)
    histogram = score_histogram(material.entities, say)
    if histogram:
        yield histogram
    if run.settings.components_in_score and len(material.entities.points) > 1:
        yield components.biplot_chart(run, material.entities, say)
    if len(entity_list.history):
        yield _by_period(run, entity_list, "score", say)
        yield _by_period(run, entity_list, "rank", say)
        for chart in _leaders_over_time(run, material.entities, say):
            yield _with_translated_year(chart, say)


def _summary_sheets(run: Published, entity_list: ListedEntities, say: Language) -> Iterator[Table]:
    if entity_list.count:
        yield _scores_and_ranks(run, entity_list, say)
    if len(entity_list.history):
        yield _by_period(run, entity_list, "score", say)
        yield _by_period(run, entity_list, "rank", say)


def score_histogram(entities: EntityExcerpts, say: Language) -> Chart | None:
    """Chart how the scores are distributed, or give None if they are few or all equal."""
    if entities.count < _FEWEST_FOR_HISTOGRAM or not entities.edges:
        return None
    score = say.term("score")
    count = say("page.entities")
    series: list[Series] = [(score, entities.edges), (count, entities.heights)]
    return Chart("histogram", say("page.distribution"), (), series, axes=(score, count))


def places_heading(run: Published, say: Language) -> str:
    """Head a column of places moved towards rank 1, which are no gain if a high score is bad."""
    if run.high_is_bad:
        return say("movers.towards_first")
    return say.term("rank_change")


def _highest_and_lowest(run: Published, entity_list: ListedEntities, say: Language) -> str:
    """A paragraph on who is at each end of the ranking."""
    rows = entity_list.ranked.rows(named=True)
    sentences = [say("paper.ranked", n=entity_list.count, when=periods.in_shown_period(run, say))]
    highest = _first_names(run, rows)
    if highest:
        sentences.append(say("paper.highest", names=highest))
    lowest = _first_names(run, rows[::-1])
    if lowest:
        sentences.append(say("paper.lowest", names=lowest))
    if run.high_is_bad:
        sentences.append(say("methods.high_is_bad"))
    return say.joined(*sentences)


def _first_names(run: Published, rows: list[Row]) -> str:
    """The first entities with their scores. Of those that tie, none is named without the rest."""
    count = min(_MOST_NAMED_AT_EACH_END, len(rows) // 2)
    first_unnamed = rows[count]
    return names_with_figures(
        (run.label(row), fixed(row["score"]))
        for row in rows[:count]
        if row["rank"] != first_unnamed["rank"]
    )


def _scores_and_ranks(run: Published, entity_list: ListedEntities, say: Language) -> Table:
    """The score and rank of each entity, after those on each component or pillar."""
    rows = entity_list.ranked
    shown_components = []
    if run.settings.components_in_score:
        shown_components = entity_list.components
    all_pillars = []
    if len(entity_list.pillars):
        all_pillars = [branch.name for branch in run.settings.structure.walk() if branch.name]
    pillars = all_pillars
    if len(all_pillars) > _MOST_PILLARS:
        pillars = [branch.name for branch in run.settings.structure.children][:_MOST_PILLARS]
    on_pillar = {
        (row, pillar): (score, rank) for row, pillar, score, rank in entity_list.pillars.iter_rows()
    }
    classes = [name for name in ("grade", "cluster") if name in rows.columns]

    def cells(row: Row) -> list[Any]:
        values = []
        for component in shown_components:
            values += [row[component], row[f"{component}_rank"]]
        for pillar in pillars:
            values += on_pillar[row["row"], pillar]
        return values + [row[name] for name in ("score", "rank", *classes)]

    notes = [periods.shown_period_note(run, say), _components_note(run, say)]
    if len(pillars) < len(all_pillars) or 0 < len(shown_components) < run.kept:
        notes.append(say("results.some_parts"))
    title = say("results.plain")
    if shown_components:
        title = say("results.by_component")
    elif pillars:
        title = say("results.by_pillar")
    symbols = [f"F{number}" for number in range(1, len(shown_components) + 1)]
    groups = _score_and_rank_columns([*symbols, *pillars], say)
    groups.append(GroupedColumns("", [Column(say.term(name), "text") for name in classes]))
    return standings_table(
        run, entity_list, say, title=title, rows=rows, groups=groups, cells=cells, notes=notes
    )


def _score_and_rank_columns(parts: list[str], say: Language) -> list[GroupedColumns]:
    """A score and a rank under the name of each part, and then for the whole index."""
    pair = [Column(say("results.score"), 3), Column(say.term("rank"), 0)]
    if not parts:
        return [GroupedColumns("", pair)]
    return [GroupedColumns(heading, pair) for heading in (*parts, say("results.index"))]


def _components_note(run: Published, say: Language) -> str:
    """How the components stand to the score, if it does not sum them all."""
    if not run.settings.components_in_score:
        return ""
    if run.settings.structure.weighting.sums_components:
        return first_only_note(run, say)
    return say("results.weights_only")


def _by_period(
    run: Published, entity_list: ListedEntities, measure: Measure, say: Language
) -> Table:
    """A table of entities by periods, with each entity's mean where that has a meaning."""
    labels = entity_list.periods
    history = entity_list.history["row", PERIOD, measure]
    value_at = {(row, period): value for row, period, value in history.iter_rows()}
    if measure == "score":
        title = say("results.scores_by_period")
        columns = [Column(label, 3) for label in labels]
        mean_column = Column(say.term("mean"), 3)
    else:
        title = say("results.ranks_by_period")
        columns = [Column(label, 0) for label in labels]
        mean_column = Column(say.term("mean"), 1)
    # A mean of scores from different models would mislead.
    has_mean = measure == "rank" or run.one_model
    if has_mean:
        columns.append(mean_column)

    def cells(row: Row) -> list[Any]:
        values: list[Any] = [value_at.get((row["row"], label)) for label in labels]
        if not has_mean:
            return values
        if None in values:  # so would a mean over fewer periods than the others have
            return [*values, None]
        return [*values, float(np.mean(values))]

    rows = entity_list.listed
    notes = [say("results.in_order", period=say.period(str(run.period)))]
    if len(value_at) < len(rows) * len(labels):
        notes.append(say("results.gaps"))
    if not has_mean:
        notes.append(periods.incomparable_scores(run, say))
    notes.append(periods.absent_periods(run, say))
    if len(labels) < len(run.periods):
        notes.append(say("results.some_periods", count=len(labels), total=len(run.periods)))
    groups = [GroupedColumns("", columns)]
    return standings_table(
        run, entity_list, say, title=title, rows=rows, groups=groups, cells=cells, notes=notes
    )


def _movers(run: Published, entities: EntityExcerpts, say: Language) -> Table | str:
    """Who rose and fell most, with the causes where the run has them."""
    movers = entities.movers
    if movers.is_empty():
        return say("movers.none", since=periods.step_name(run, entities.steps[-2], say))
    moves = {"rank_change": Column(places_heading(run, say), 0)}
    moves |= term_columns(say, rank_from_own=0, rank_from_others=0, rank_from_model=0)
    for name in moves.keys() & movers.columns:
        gains = [_places_gained(change, say) for change in movers[name]]
        movers = movers.with_columns(pl.Series(name, gains))
    columns = term_columns(say, rank_before=0, rank_after=0) | moves
    note = ""
    if "rank_from_own" in movers.columns:
        note = say("movers.note")
    title = say("movers.largest", since=periods.step_name(run, movers["since"][0], say))
    return entity_table(run, title, movers, columns, note)


def _places_gained(rank_change: int, say: Language) -> str:
    """A change of rank as readers count it, with a plus for a move towards rank 1."""
    places = say.word(fixed(-rank_change, 0))
    if rank_change < 0:
        return f"+{places}"
    return places


def _leaders_over_time(run: Published, entities: EntityExcerpts, say: Language) -> Iterator[Chart]:
    """The course of the shown period's leaders, in ranks and in scores."""
    if not entities.steps:
        return
    count = min(len(entities.listed), _MOST_LINES)
    if entities.count > 1:
        ranks = _course(run, entities, "rank", say("movers.top_ranks", count=count), say)
        yield replace(ranks, kind="ranks")
    # Scores of different runs, or of different periods' models, are not on one scale.
    if run.one_model:
        yield _course(run, entities, "score", say("movers.top_scores", n=count), say)


def _course(
    run: Published, entities: EntityExcerpts, measure: Measure, title: str, say: Language
) -> Chart:
    lines = []
    for leader in entities.listed.head(_MOST_LINES).iter_rows(named=True):
        value_at = dict(entities.history.filter(row=leader["row"])["step", measure].rows())
        lines.append((run.label(leader), [value_at.get(step) for step in entities.steps]))
    return Chart(
        "line",
        title,
        entities.steps,
        lines,
        axes=(periods.steps_axis(run, say), say.term(measure)),
        note=periods.absent_periods(run, say),
        times=run.places_in_time(entities.steps),
    )


def _with_translated_year(chart: Chart, say: Language) -> Chart:
    """An import may have named the period column `year`, whatever the table's language."""
    across, up = chart.axes
    if across != "year":
        return chart
    return replace(chart, axes=(say("paper.year"), up))


SECTION = Section(
    name="movement",
    title=msg("movers.title"),
    paper_title=msg("paper.results"),
    views=["scores", "pillar_scores", "changes"],
    page=_page,
    paper=_paper,
    summary_sheets=_summary_sheets,
)
