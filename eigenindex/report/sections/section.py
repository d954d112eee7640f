"""How a section of a report is declared, and what it is written from.

A `Section` says when it applies and gives its blocks for each document. The page, the paper and
the workbook go through the one list of sections and lay those blocks out.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import Self

from eigenindex.messages.language import Language
from eigenindex.model.batch import PERIOD
from eigenindex.report.blocks import Block, Chart, Table
from eigenindex.report.listed_entities import ListedEntities
from eigenindex.report.published import Published, Views
from eigenindex.report.published.excerpts import EntityExcerpts
from eigenindex.report.sections.prose.periods import shown_period_note
from eigenindex.report.sections.tables.printing import cut_for_print

# A paper lists a whole ranking up to about ten printed pages, and of a longer one its two ends.
_MOST_PRINTED_ENTITIES = 400
_EACH_PRINTED_END = 30
_MOST_PRINTED_PERIODS = 30


class Stage(IntEnum):
    """The stages of a paper's argument, in their order."""

    MODEL = 1  # how the index is built
    RESULTS = 2  # what it finds
    CHECKS = 3  # how far that can be trusted


@dataclass(frozen=True)
class Material:
    """What a section of a page or a paper is written from: one segment, in one period.

    The excerpts are read when a section first asks for them, so the views must still be open.
    """

    views: Views
    run: Published

    @cached_property
    def entities(self) -> EntityExcerpts:
        """Excerpts of the views that have a row per entity."""
        return EntityExcerpts(self.views, self.run)

    @cached_property
    def entity_list(self) -> ListedEntities:
        """The entities that a paper's long tables list."""
        return ListedEntities(
            self.views,
            self.run,
            most=_MOST_PRINTED_ENTITIES,
            each_end=_EACH_PRINTED_END,
            most_periods=_MOST_PRINTED_PERIODS,
        )


MakeBlocks = Callable[[Material, Language], Iterable[Block]]
MakeTable = Callable[[Published, Language], Table | None]


@dataclass(frozen=True)
class Sheet:
    """A workbook's sheet about one view that has no row per entity.

    `table` is called for each period and segment in which the view has rows, and the tables are
    put under one another. It may give None for no sheet.
    """

    view: str
    table: MakeTable


def _nothing(*_: object) -> tuple[()]:
    return ()


@dataclass(frozen=True, kw_only=True)
class Section:
    """One topic of a report. A document leaves it out if it gives that document no blocks.

    Attributes:
        name: The section's anchor in the page.
        title: Its heading, as a message that is translated when a document is written.
        paper_title: Another heading for the paper.
        stage: Where it stands in the paper.
        views: The views that it reads. It applies to a run that has any of them.
        page: Gives its blocks for the page. With None, the page has no place for the section.
        paper: Gives its blocks for the paper.
        figures: Gives charts that are written as files with the paper's, but are not printed.
        sheets: Its sheets in the workbook. A view that is declared with a `sheet`, and that no
            section lays out, gets a sheet with its rows as they are.
        summary_sheets: Gives further sheets, which are about the latest period or have a column
            for each period, and so are not repeated for every period.
    """

    name: str
    title: str
    paper_title: str | None = None
    stage: Stage = Stage.RESULTS
    views: Sequence[str]
    page: MakeBlocks | None = None
    paper: MakeBlocks = _nothing
    figures: Callable[[Material, Language], Iterable[Chart]] = _nothing
    sheets: Sequence[Sheet] = ()
    summary_sheets: Callable[[Published, ListedEntities, Language], Iterable[Table]] = _nothing

    @classmethod
    def of_view(cls, view: str, title: str, table: MakeTable, stage: Stage = Stage.RESULTS) -> Self:
        """Declare a section that shows one small view as the same table in all three documents.

        The page and the paper have the table for the shown period, cut to a length that can be
        read, and a note names that period. The workbook has it whole, for every period.

        Args:
            view: The name of the view's table in `schemas.tables`.
            title: The section's heading, as a message.
            table: Makes the table from a run, as seen in one period and segment, in a language.
            stage: Where the section stands in the paper.
        """

        def blocks(material: Material, say: Language) -> list[Block]:
            if not material.run.has_rows(view):
                return []
            whole = table(material.run, say)
            if whole is None:
                return []
            # The rows of a pooled model, or of the whole run, are about no single period.
            if PERIOD in material.run.over_time(view).columns:
                period_note = shown_period_note(material.run, say)
                whole = replace(whole, note=say.joined(period_note, whole.note))
            return [cut_for_print(whole, say, most_columns=len(whole.columns))]

        return cls(
            name=view,
            title=title,
            stage=stage,
            views=[view],
            page=blocks,
            paper=blocks,
            sheets=[Sheet(view, table)],
        )

    def applies_to(self, views: Views) -> bool:
        """Tell whether a run has any of the views that the section reads."""
        return not views.present.isdisjoint(self.views)
