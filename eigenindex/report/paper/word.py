"""Writing a paper's outline as a Word file.

Captions and equations are numbered by fields, so Word renumbers them when the author adds or moves
one. python-docx has no interface for fields or for ready XML, hence the uses of its `_p`.
"""

import io
import re
from collections import Counter
from typing import Any

from docx.oxml import parse_xml
from docx.oxml.ns import qn
from docx.shared import Pt

from eigenindex.messages.language import Language
from eigenindex.report.blocks import Chart, Table, visible, width
from eigenindex.report.paper import figures
from eigenindex.report.paper.column_widths import TEXT_WIDTH
from eigenindex.report.paper.outline import Paper
from eigenindex.report.paper.styles import blank_document, word_element
from eigenindex.report.paper.tables import table_parts_xml
from eigenindex.report.sections.tables.equations import Equations

_TALLEST_FIGURE = 600.0  # points, which leaves room on the page for a caption and a note
_LARGEST_SCALE = 0.85  # so that a narrow chart's letters are no larger than a table's
# A text that is this much wider than its length has more than a fifth of wide characters.
_WIDTH_OF_CHINESE_TEXT = 1.2
# The pieces of an equation: a letter with any index, a power, or anything else.
_EQUATION_PIECE = re.compile(r"([A-Zc])(\d*)|\^([\d.]+)|([^A-Zc^]+)")
_SYMBOL_IN_NOTE = re.compile(r"\b([XZx]j|Fk?|P\d+|D)\b", re.ASCII)


def render(paper: Paper, say: Language) -> tuple[bytes, list[str]]:
    """Give the content of the Word file, and a warning if figures had to be left out."""
    drawn, warnings = figures.pictures(paper.printed_charts)
    pictures = iter(drawn)
    writer = _Writer(paper.title, say)
    for number, chapter in enumerate(paper.chapters, 1):
        writer.add_paragraph(f"{number}  {chapter.heading}", "Heading 1")
        for block in chapter.blocks:
            if isinstance(block, Equations):
                writer.add_equations(block)
            elif isinstance(block, Table):
                writer.add_table(block)
            elif isinstance(block, Chart):
                writer.add_figure(block, next(pictures))
            else:
                writer.add_paragraph(block, "Body Text")
    cautions = [*map(say.word, warnings), *paper.cautions]
    if cautions:
        writer.add_page_for_author(cautions)
    return writer.content(), warnings


class _Writer:
    """A document that grows at its end."""

    def __init__(self, title: str, say: Language) -> None:
        self._document = blank_document(visible(title), say)
        self.say = say
        self._last_number: Counter[str] = Counter()  # of tables, figures and equations
        self.add_paragraph(title, "Title")
        _add_field(self._document.sections[0].footer.paragraphs[0], "PAGE", 1)

    def content(self) -> bytes:
        """Give the file as it stands."""
        file = io.BytesIO()
        self._document.save(file)
        return file.getvalue()

    def add_paragraph(self, text: str, style: str) -> Any:
        """Add a paragraph in one of the styles of `styles.py`, and give it."""
        paragraph = self._document.add_paragraph(style=style)
        if text:
            _add_text(paragraph, text)
        return paragraph

    def add_page_for_author(self, cautions: list[str]) -> None:
        """Add a list on a page of its own, which is easy to delete before handing in."""
        heading = self.add_paragraph(self.say("paper.for_author"), "Heading 1")
        heading.paragraph_format.page_break_before = True
        for caution in cautions:
            self.add_paragraph(caution.replace("`", ""), "List Bullet")

    def add_table(self, table: Table) -> None:
        """Add a table under its caption. Each further part of a wide one is marked as continued."""
        kind = self.say("paper.table")
        for part, xml in enumerate(table_parts_xml(table, self.say)):
            if part:
                self._add_note("")  # for the space between the parts
            caption = self._add_caption(kind, table.title, continued=part > 0)
            caption._p.addnext(parse_xml(xml))
        self._add_note(table.note)

    def add_figure(self, chart: Chart, picture: bytes | None) -> None:
        """Add a chart's picture over its caption or, without one, a line that says why."""
        if picture:
            _add_picture(self.add_paragraph("", "Figure"), picture, chart.title)
        else:
            self.add_paragraph(self.say("fonts.placeholder"), "Figure")
        caption = self._add_caption(self.say("paper.figure"), chart.title)
        caption.paragraph_format.space_before = Pt(4)
        caption.paragraph_format.keep_with_next = bool(chart.note)
        if chart.note:
            self._add_note(chart.note)

    def add_equations(self, equations: Equations) -> None:
        """Add each equation as a numbered line, and then the note that explains the symbols."""
        for (equation,) in equations.rows:
            paragraph = self.add_paragraph("", "Equation")
            _add_equation(paragraph, equation)
            paragraph.add_run("\t(")
            self._add_number(paragraph, self.say("paper.equation"))
            paragraph.add_run(")")
        paragraph = self.add_paragraph("", "Body Text")
        # Splitting on a group gives text and symbols in turn.
        for position, piece in enumerate(_SYMBOL_IN_NOTE.split(equations.note)):
            if position % 2:
                _add_symbol(paragraph, piece[0], piece[1:])
            else:
                _add_text(paragraph, piece)

    def _add_number(self, paragraph: Any, kind: str) -> None:
        self._last_number[kind] += 1
        _add_field(paragraph, rf"SEQ {kind} \* ARABIC", self._last_number[kind])

    def _add_caption(self, kind: str, title: str, *, continued: bool = False) -> Any:
        caption = self.add_paragraph(f"{kind} ", "Caption")
        if continued:
            # The switch \c repeats the last number.
            _add_field(caption, rf"SEQ {kind} \c", self._last_number[kind])
            title = self.say("paper.continued", title=title)
        else:
            self._add_number(caption, kind)
        caption.add_run(visible(self.say("paper.after_number", title=title)))
        return caption

    def _add_note(self, note: str) -> None:
        if note:
            note = self.say("paper.note", note=note)
        self.add_paragraph(note, "Note")


def _add_field(paragraph: Any, code: str, current_value: int) -> None:
    """Add a field, which shows `current_value` until Word updates it."""
    field = word_element("fldSimple", instr=code)
    field.append(paragraph.add_run(str(current_value)).element)
    paragraph._p.append(field)


def _add_text(paragraph: Any, text: str) -> None:
    """Add plain text. Among Chinese characters, quotation marks come from the Chinese font too."""
    text = visible(text)
    run = paragraph.add_run(text)
    if width(text) > _WIDTH_OF_CHINESE_TEXT * len(text):
        run.element.get_or_add_rPr().get_or_add_rFonts().set(qn("w:hint"), "eastAsia")


def _add_symbol(paragraph: Any, letter: str, index: str) -> None:
    paragraph.add_run(letter).italic = True
    if index:
        paragraph.add_run(index).font.subscript = True


def _add_equation(paragraph: Any, equation: str) -> None:
    # A line may break before a sign, and not after it.
    equation = re.sub("([+−×=]) ", "\\1\xa0", equation)
    for letter, index, power, other in _EQUATION_PIECE.findall(equation):
        if letter:
            _add_symbol(paragraph, letter, index)
        elif power:
            paragraph.add_run(power).font.superscript = True
        else:
            paragraph.add_run(other).font.superscript = None  # as in the paragraph's style


def _add_picture(paragraph: Any, picture: bytes, description: str) -> None:
    """Add a picture at a size that fits the page, with a description for screen readers."""
    shape = paragraph.add_run().add_picture(io.BytesIO(picture))
    full_width = shape.width.pt
    full_height = shape.height.pt
    scale = min(TEXT_WIDTH / full_width, _TALLEST_FIGURE / full_height, _LARGEST_SCALE)
    shape.width = Pt(full_width * scale)
    shape.height = Pt(full_height * scale)
    no_margins = dict.fromkeys(("distL", "distR", "distT", "distB"), "0")
    shape._inline.attrib.update(no_margins)
    shape._inline.docPr.set("descr", visible(description))
