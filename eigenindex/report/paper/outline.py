"""Putting the sections of a report together as a paper, before anything is drawn or written.

The outline holds plain blocks and no connection, so the slow work on pictures and on Word's XML
can be done after the results have been closed.
"""

from dataclasses import dataclass
from typing import NamedTuple

from eigenindex.messages.language import Language
from eigenindex.report.blocks import Block, Chart
from eigenindex.report.published import Published, Views
from eigenindex.report.sections import SECTIONS
from eigenindex.report.sections.prose.notices import cautions
from eigenindex.report.sections.section import Material


class Chapter(NamedTuple):
    """A section as it stands in a paper."""

    heading: str
    blocks: list[Block]


@dataclass(frozen=True, kw_only=True)
class Paper:
    """All that a paper holds.

    Attributes:
        title: The index's title.
        chapters: The sections that have something to say, in their order.
        cautions: Notes for the author alone, which go on a last page.
        unprinted_charts: Charts that are written as files with the others, but are not printed.
    """

    title: str
    chapters: list[Chapter]
    cautions: list[str]
    unprinted_charts: list[Chart]

    @property
    def printed_charts(self) -> list[Chart]:
        """The charts of the chapters, in their order."""
        charts = []
        for chapter in self.chapters:
            charts += [block for block in chapter.blocks if isinstance(block, Chart)]
        return charts

    @property
    def charts(self) -> list[Chart]:
        """Every chart, printed or not."""
        return self.printed_charts + self.unprinted_charts


def paper(views: Views, run: Published, say: Language) -> Paper:
    """Outline the paper on a run, as seen in its shown period."""
    material = Material(views, run)
    chapters = []
    unprinted_charts: list[Chart] = []
    for section in sorted(SECTIONS, key=lambda section: section.stage):
        if not section.applies_to(views):
            continue
        blocks = list(section.paper(material, say))
        if blocks:
            chapters.append(Chapter(say.word(section.paper_title or section.title), blocks))
        unprinted_charts += section.figures(material, say)
    return Paper(
        title=run.title,
        chapters=chapters,
        cautions=list(cautions(run, material.entities, say)),
        unprinted_charts=unprinted_charts,
    )
