"""The section on obstacles: the indicators that hold the entities back most.

An indicator's obstacle degree is its share of what keeps a row from the best values. A run has
them only if it kept its inputs.
"""

from collections.abc import Iterator
from typing import Any

from eigenindex.messages import msg
from eigenindex.messages.language import Language
from eigenindex.report.blocks import Blocks, Chart, Column, Table
from eigenindex.report.listed_entities import MOST_OBSTACLES, ListedEntities
from eigenindex.report.published import Published
from eigenindex.report.sections.prose import periods
from eigenindex.report.sections.prose.leading import largest_shares
from eigenindex.report.sections.section import Material, Section
from eigenindex.report.sections.tables.entities import GroupedColumns, Row, standings_table
from eigenindex.report.sections.tables.printing import cut_for_print
from eigenindex.report.sections.tables.system import symbols

_MOST_BARS = 20


def best_values_note(run: Published, say: Language) -> str:
    """Say which end of each indicator an obstacle is measured from."""
    if run.high_is_bad:
        return say("hindrance.best_is_lowest")
    return say("hindrance.best_is_highest")


def _chart(material: Material, say: Language) -> Iterator[Chart]:
    """Each indicator's mean obstacle degree in the shown period."""
    run = material.run
    means = material.entities.obstacles
    if means.is_empty():
        return
    notes = [say("hindrance.note"), best_values_note(run, say)]
    if len(means) > _MOST_BARS:
        notes.append(say("hindrance.largest", most=_MOST_BARS, total=len(means)))
    largest = means.head(_MOST_BARS)
    axis = say("hindrance.mean")
    yield Chart(
        "bar",
        say("hindrance.title"),
        largest["indicator"].to_list(),
        [(axis, largest["obstacle"].to_list())],
        axes=(axis, ""),
        note=periods.dated(run, say.joined(*notes), say),
        style="percent",
    )


def _paper(material: Material, say: Language) -> Blocks:
    run = material.run
    entity_list = material.entity_list
    if not len(entity_list.obstacles):
        return
    sentences = [say("paper.obstacle_model"), best_values_note(run, say)]
    shown_means = entity_list.mean_obstacles.filter(step=run.period or "").drop("step")
    largest = largest_shares(sorted(shown_means.rows()))
    if largest:
        when = periods.in_shown_period(run, say)
        sentences.append(say("paper.largest_obstacles", when=when, names=largest))
    yield say.joined(*sentences)
    means = _means_by_period(run, entity_list, say)
    yield cut_for_print(means, say, most_columns=len(means.columns))
    yield _largest_by_entity(run, entity_list, say)


def _summary_sheets(run: Published, entity_list: ListedEntities, say: Language) -> Iterator[Table]:
    if len(entity_list.obstacles):
        yield _means_by_period(run, entity_list, say)
        yield _largest_by_entity(run, entity_list, say)


def _means_by_period(run: Published, entity_list: ListedEntities, say: Language) -> Table:
    """Each indicator's obstacle degree, averaged over the entities of each period."""
    mean_at = {(name, step): mean for name, step, mean in entity_list.mean_obstacles.iter_rows()}
    steps = entity_list.periods or [""]
    # Other periods' models may have categories that the shown period's lacks.
    names = dict.fromkeys([*symbols(run), *sorted(name for name, _ in mean_at)])
    rows = []
    for name in names:
        rows.append([name, *(mean_at.get((name, step)) for step in steps)])
    headings = [say.term("indicator"), *(entity_list.periods or [say("results.degree")])]
    note = say.joined(say("results.all_rows"), say("hindrance.none_for_the_best"))
    return Table.grid(say("results.mean_obstacles"), headings, "percent", rows, note)


def _largest_by_entity(run: Published, entity_list: ListedEntities, say: Language) -> Table:
    """The indicators that hold each entity back most, by their symbols."""
    symbol_of = symbols(run)
    obstacle_at = {
        (row, place): (symbol_of[name], degree)
        for row, name, degree, place in entity_list.obstacles.iter_rows()
    }
    places = range(1, min(MOST_OBSTACLES, len(symbol_of)) + 1)

    def cells(row: Row) -> list[Any]:
        values: list[Any] = []
        for place in places:
            values += obstacle_at.get((row["row"], place), (None, None))
        return values

    pair = [Column(say("results.factor"), "text"), Column(say("results.degree"), "percent")]
    return standings_table(
        run,
        entity_list,
        say,
        title=say("results.obstacles"),
        rows=entity_list.ranked,
        groups=[GroupedColumns(say("results.place", n=place), pair) for place in places],
        cells=cells,
        notes=[periods.shown_period_note(run, say), say("results.obstacles_note")],
    )


SECTION = Section(
    name="obstacles",
    title=msg("hindrance.title"),
    paper_title=msg("paper.obstacles"),
    views=["obstacles"],
    page=_chart,
    paper=_paper,
    figures=_chart,
    summary_sheets=_summary_sheets,
)
