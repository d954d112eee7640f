"""The section on methods: what this run did, in paragraphs that can stand in a paper.

The paper opens with it, followed by the indicators. The page and the workbook end with the same
text as one paragraph, which they take from `methods_text` and set beside the run's notices.
"""

from collections.abc import Iterator
from dataclasses import replace

from eigenindex.messages import msg
from eigenindex.messages.language import Language
from eigenindex.report.blocks import Blocks, Rows
from eigenindex.report.published import Published
from eigenindex.report.sections.prose.methods_data import data_sentences
from eigenindex.report.sections.prose.methods_model import model_sentences
from eigenindex.report.sections.prose.methods_scores import score_sentences
from eigenindex.report.sections.section import Material, Section, Sheet, Stage
from eigenindex.report.sections.tables import system
from eigenindex.report.sections.tables.printing import cut_for_print


def methods_text(run: Published, say: Language) -> str:
    """Describe the whole method in one paragraph."""
    return say.joined(*_paragraphs(run, say))


def _paragraphs(run: Published, say: Language) -> list[str]:
    return [
        say.joined(*data_sentences(run, say)),
        say.joined(*model_sentences(run, say)),
        say.joined(*score_sentences(run, say)),
    ]


def _paper(material: Material, say: Language) -> Blocks:
    run = material.run
    yield from _paragraphs(run, say)
    indicators = system.indicator_system(run, say)
    indicators = cut_for_print(indicators, say, most_columns=len(indicators.columns))
    depth = run.settings.structure.level - 1
    yield replace(indicators, rows=list(_pillars_named_once(indicators.rows, depth)))
    if "indicators" in run.tables and run.stored.rows_ranked:
        yield cut_for_print(system.descriptives(run, say), say)


def _pillars_named_once(rows: Rows, depth: int) -> Iterator[list[object]]:
    """Rows that begin with `depth` pillars, with each pillar's name only where it begins."""
    row_above: list[object] = [None] * depth
    for row in rows:
        cells = list(row)
        for level in range(depth):
            if row[level] == row_above[level]:
                cells[level] = None
        yield cells
        row_above = list(row)


SECTION = Section(
    name="methods",
    title=msg("paper.methods"),
    stage=Stage.MODEL,
    views=["weights", "indicators"],
    paper=_paper,
    sheets=[
        Sheet("weights", system.indicator_system),
        Sheet("indicators", system.indicator_details),
    ],
)
