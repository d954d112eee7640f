"""Laying out a period's sections as finished HTML.

The page has a *slot* for each section. Every block is a numbered *part*, and a period's *sheet*
says which parts go into which slot. Parts that several periods have alike are held once, and the
script swaps them when the reader chooses another period.
"""

from typing import Any

from markupsafe import Markup

from eigenindex.messages.language import Language
from eigenindex.report.page import opening
from eigenindex.report.page.templates import templates
from eigenindex.report.sections import SECTIONS
from eigenindex.report.sections.methods import methods_text
from eigenindex.report.sections.prose.notices import scoped_cautions, scoped_notes
from eigenindex.report.sections.ranking import score_histogram
from eigenindex.report.sections.section import Material

PartsBySlot = dict[str, list[int]]


class HtmlParts:
    """The distinct parts of the periods that have been added.

    Attributes:
        parts: Their HTML, by number.
        size: Their bytes in all.
        titles: The heading of each section, by its slot, in the order of the page.
        macros: The macros of blocks.html, which lay out a block.
    """

    def __init__(self, say: Language) -> None:
        self._say = say
        self._number_of: dict[tuple[str, Markup], int] = {}
        self.parts: list[Markup] = []
        self.size = 0
        self.titles = {
            section.name: say.word(section.title) for section in SECTIONS if section.page
        }
        self.macros: Any = templates().get_template("blocks.html").make_module({"say": say})

    def add_period(self, material: Material) -> PartsBySlot:
        """Lay out the shown period of a run, and give its sheet."""
        sheet = {}
        for slot, parts in self._html_by_slot(material).items():
            sheet[slot] = [self._number(slot, part) for part in parts]
        return sheet

    def _html_by_slot(self, material: Material) -> dict[str, list[Markup]]:
        """Render the opening, each section and the methods, by their place on the page."""
        say = self._say
        run = material.run
        entities = material.entities
        answer = self.macros.opening(
            opening.answer(run, entities, say),
            opening.key_figures(run, entities, say),
            opening.ends_of_ranking(run, entities, say),
            scoped_cautions(run, entities, say),
        )
        html = {"answer": [answer]}
        histogram = score_histogram(entities, say)
        if histogram:
            html["spread"] = [self.macros.piece(histogram, "")]
        for section in SECTIONS:
            if not section.page:
                continue
            html[section.name] = []
            if section.applies_to(material.views):
                title = self.titles[section.name]
                blocks = section.page(material, say)
                html[section.name] = [self.macros.piece(block, title) for block in blocks]
        html["methods"] = [self.macros.methods(methods_text(run, say), scoped_notes(run, say))]
        return html

    def _number(self, slot: str, part: Markup) -> int:
        """An element can be in only one place at a time, so parts are shared only within a slot."""
        if (slot, part) not in self._number_of:
            self._number_of[slot, part] = len(self.parts)
            self.parts.append(part)
            self.size += len(part.encode())
        return self._number_of[slot, part]
