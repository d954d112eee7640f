"""A paper as a Word file. Captions and equations are numbered by fields, which Word renumbers."""

import io
import re
from collections import Counter
from typing import Any

from docx.oxml import parse_xml
from docx.oxml.ns import qn
from docx.shared import Pt

from eigenindex.messages.language import Language
from eigenindex.report.blocks import Chart, Table, visible, width
from eigenindex.report.paper import figures, tables
from eigenindex.report.paper.outline import Paper
from eigenindex.report.paper.styles import blank, element
from eigenindex.report.sections.equations import Equations

_TALLEST = 600.0  # points, which leaves room for a caption and a note
_LARGEST_SCALE = 0.85  # so that a narrow chart's letters are no larger than a table's
_SYMBOL = re.compile(r"([A-Zc])(\d*)|\^([\d.]+)|([^A-Zc^]+)")
_SYMBOL_IN_TEXT = re.compile(r"\b([XZx]j|Fk?|P\d+|D)\b", re.A)


def render(paper: Paper, say: Language) -> tuple[bytes, list[str]]:
    """The file, and a warning if figures had to be left out."""
    printed = [one for _, blocks in paper.sections for one in blocks if isinstance(one, Chart)]
    drawn, warnings = figures.pictures(printed)
    writer, pictures = _Writer(paper.title, say), iter(drawn)
    for number, (heading, blocks) in enumerate(paper.sections, 1):
        writer.paragraph(f"{number}  {heading}", "Heading 1")
        for block in blocks:
            if isinstance(block, Equations):
                writer.equations(block)
            elif isinstance(block, Table):
                writer.table(block)
            elif isinstance(block, Chart):
                writer.figure(block, next(pictures))
            else:
                writer.paragraph(block, "Body Text")
    if cautions := [*map(say.word, warnings), *paper.cautions]:
        heading = writer.paragraph(say("paper.for_author"), "Heading 1")
        heading.paragraph_format.page_break_before = True
        for caution in cautions:
            writer.paragraph(caution.replace("`", ""), "List Bullet")
    writer.document.save(file := io.BytesIO())
    return file.getvalue(), warnings


def _field(paragraph: Any, code: str, shown: object) -> None:
    field = element("fldSimple", instr=code)
    field.append(paragraph.add_run(str(shown)).element)
    paragraph._p.append(field)


def _write(paragraph: Any, text: str) -> None:
    """Among Chinese characters, quotation marks come from the Chinese font too."""
    run = paragraph.add_run(text := visible(text))
    if width(text) > 1.2 * len(text):
        run.element.get_or_add_rPr().get_or_add_rFonts().set(qn("w:hint"), "eastAsia")


def _symbol(paragraph: Any, letter: str, index: str) -> None:
    paragraph.add_run(letter).italic = True
    if index:
        paragraph.add_run(index).font.subscript = True


class _Writer:
    """A document that grows at its end."""

    def __init__(self, title: str, say: Language) -> None:
        self.document, self.say = blank(visible(title), say), say
        self._counts: Counter[str] = Counter()
        self.paragraph(title, "Title")
        _field(self.document.sections[0].footer.paragraphs[0], "PAGE", 1)

    def paragraph(self, text: str, style: str) -> Any:
        paragraph = self.document.add_paragraph(style=style)
        if text:
            _write(paragraph, text)
        return paragraph

    def _numbered(self, paragraph: Any, kind: str, again: bool = False) -> None:
        self._counts[kind] += not again
        _field(paragraph, f"SEQ {kind} \\{'c' if again else '* ARABIC'}", self._counts[kind])

    def _caption(self, kind: str, title: str, again: bool = False) -> Any:
        caption = self.paragraph(f"{kind} ", "Caption")
        self._numbered(caption, kind, again)
        title = self.say("paper.continued", title=title) if again else title
        caption.add_run(visible(self.say("paper.after_number", title=title)))
        return caption

    def _note(self, note: str) -> Any:
        return self.paragraph(note and self.say("paper.note", note=note), "Note")

    def table(self, table: Table) -> None:
        for part, xml in enumerate(tables.parts(table, self.say)):
            if part:
                self._note("")
            self._caption(self.say("paper.table"), table.title, again=part > 0)._p.addnext(
                parse_xml(xml)
            )
        self._note(table.note)

    def figure(self, chart: Chart, picture: bytes | None) -> None:
        holder = self.paragraph("" if picture else self.say("fonts.placeholder"), "Figure")
        if picture:
            shape = holder.add_run().add_picture(io.BytesIO(picture))
            across, up = shape.width.pt, shape.height.pt
            scale = min(tables.TEXT_WIDTH / across, _TALLEST / up, _LARGEST_SCALE)
            shape.width, shape.height = Pt(across * scale), Pt(up * scale)
            shape._inline.attrib.update(dict.fromkeys(("distL", "distR", "distT", "distB"), "0"))
            shape._inline.docPr.set("descr", visible(chart.title))
        layout = self._caption(self.say("paper.figure"), chart.title).paragraph_format
        layout.space_before, layout.keep_with_next = Pt(4), bool(chart.note)
        if chart.note:
            self._note(chart.note)

    def equations(self, equations: Equations) -> None:
        for (line,) in equations.rows:
            paragraph = self.paragraph("", "Equation")
            # A line may break before a sign, and not after it.
            for letter, index, power, rest in _SYMBOL.findall(re.sub("([+−×=]) ", "\\1\xa0", line)):
                if letter:
                    _symbol(paragraph, letter, index)
                else:
                    paragraph.add_run(power or rest).font.superscript = bool(power) or None
            paragraph.add_run("\t(")
            self._numbered(paragraph, self.say("paper.equation"))
            paragraph.add_run(")")
        paragraph = self.paragraph("", "Body Text")
        for place, piece in enumerate(_SYMBOL_IN_TEXT.split(equations.note)):
            if place % 2:
                _symbol(paragraph, piece[0], piece[1:])
            else:
                _write(paragraph, piece)
