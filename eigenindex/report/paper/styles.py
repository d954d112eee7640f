"""An empty Word document with the page and the paragraph styles of a paper.

All formatting is in named styles, so that an author can change it to a journal's in one place.
"""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH as Align
from docx.enum.text import WD_TAB_ALIGNMENT
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Mm, Pt, RGBColor

from eigenindex.messages.language import Language
from eigenindex.report.paper.column_widths import FONT_SIZE, SMALL_FONT_SIZE, TEXT_WIDTH

_LATIN_FONT = "Times New Roman"
_BODY_SIZE = 10.5
_LONGEST_PROPERTY = 255  # characters, which is all that python-docx accepts


@dataclass(frozen=True, kw_only=True)
class _Style:
    """A paragraph style. The size, and the space before and after, are in points."""

    size: float = _BODY_SIZE
    before: float = 0
    after: float = 0
    alignment: Align = Align.LEFT
    is_heading: bool = False  # bold, in the headings' font, and on the page of what follows


_STYLES = {
    "Normal": _Style(),
    "Body Text": _Style(before=6, after=6, alignment=Align.JUSTIFY),
    "Title": _Style(size=16, after=14, alignment=Align.CENTER, is_heading=True),
    "Heading 1": _Style(size=13, before=16, after=6, is_heading=True),
    "Caption": _Style(size=9.5, before=10, after=4, alignment=Align.CENTER, is_heading=True),
    "List Bullet": _Style(after=4),
    "Footer": _Style(size=9, alignment=Align.CENTER),
    "Table Text": _Style(size=FONT_SIZE, before=1.5, after=1.5),
    "Small Table Text": _Style(size=SMALL_FONT_SIZE, before=1.5, after=1.5),
    "Note": _Style(size=8.5, before=3, after=8),
    "Figure": _Style(before=10, alignment=Align.CENTER),
    "Equation": _Style(before=3, after=3),
}


def word_element(name: str, **attributes: str) -> Any:
    """Make an element of Word's XML. Its name and attributes get Word's namespace."""
    return OxmlElement(f"w:{name}", {qn(f"w:{key}"): value for key, value in attributes.items()})


def blank_document(title: str, say: Language) -> Any:
    """Make an A4 document, with Times for Latin letters and the language's fonts for the rest."""
    document: Any = docx.Document()
    page = document.sections[0]
    page.page_width = Mm(210)
    page.page_height = Mm(297)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(25)
    _define_styles(document.styles, say)
    for language in document.styles.element.xpath("w:docDefaults//w:lang"):
        language.set(qn("w:eastAsia"), "zh-CN")
    # Without this, Word opens the file in the compatibility mode of an old version.
    compatibility_mode = "w:compat/w:compatSetting[@w:name='compatibilityMode']"
    for setting in document.settings.element.xpath(compatibility_mode):
        setting.set(qn("w:val"), "15")

    # The template names python-docx as the author.
    properties = document.core_properties
    properties.title = title[:_LONGEST_PROPERTY]
    properties.language = say.tag
    properties.comments = properties.author = properties.last_modified_by = ""
    properties.created = properties.modified = datetime.now(UTC)
    return document


def _define_styles(styles: Any, say: Language) -> None:
    for name, style in _STYLES.items():
        if name not in styles:
            styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        _apply(style, styles[name], say)
    styles["Figure"].paragraph_format.keep_with_next = True

    body = styles["Body Text"].paragraph_format
    body.line_spacing = 1.3
    body.first_line_indent = Pt(_BODY_SIZE * int(say("typography.indent")))

    # The later lines of a long equation hang, and its number stands at the right margin.
    equation = styles["Equation"].paragraph_format
    equation.left_indent = Pt(45)
    equation.first_line_indent = Pt(-24)
    equation.tab_stops.add_tab_stop(Pt(TEXT_WIDTH), WD_TAB_ALIGNMENT.RIGHT)
    equation.keep_together = True


def _apply(style: _Style, word_style: Any, say: Language) -> None:
    """Set a style of the document, in place of the template's fonts, colours and borders."""
    for inherited in word_style.element.xpath("w:rPr | w:pPr/w:pBdr | w:pPr/w:contextualSpacing"):
        inherited.getparent().remove(inherited)
    font = word_style.font
    font.name = _LATIN_FONT
    font.size = Pt(style.size)
    font.bold = style.is_heading
    font.color.rgb = RGBColor(0, 0, 0)
    wide_font = say("typography.text_font")
    if style.is_heading:
        wide_font = say("typography.heading_font")
    word_style.element.rPr.rFonts.set(qn("w:eastAsia"), wide_font)

    layout = word_style.paragraph_format
    layout.space_before = Pt(style.before)
    layout.space_after = Pt(style.after)
    layout.alignment = style.alignment
    layout.line_spacing = 1.0
    layout.keep_with_next = style.is_heading
