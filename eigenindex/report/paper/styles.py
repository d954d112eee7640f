"""An empty Word document with the page and the styles of a paper."""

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
from eigenindex.report.paper.tables import SIZE, SMALL_SIZE, TEXT_WIDTH

_LATIN = "Times New Roman"
# Each style's size, its space before and after, and its alignment.
_STYLES = {
    "Normal": (10.5, 0, 0, Align.LEFT),
    "Body Text": (10.5, 6, 6, Align.JUSTIFY),
    "Title": (16, 0, 14, Align.CENTER),
    "Heading 1": (13, 16, 6, Align.LEFT),
    "Caption": (9.5, 10, 4, Align.CENTER),
    "List Bullet": (10.5, 0, 4, Align.LEFT),
    "Footer": (9, 0, 0, Align.CENTER),
    "Table Text": (SIZE, 1.5, 1.5, Align.LEFT),
    "Small Table Text": (SMALL_SIZE, 1.5, 1.5, Align.LEFT),
    "Note": (8.5, 3, 8, Align.LEFT),
    "Figure": (10.5, 10, 0, Align.CENTER),
    "Equation": (10.5, 3, 3, Align.LEFT),
}
_PROMINENT = ("Title", "Heading 1", "Caption")


def element(name: str, **values: str) -> Any:
    """An element of Word's XML."""
    return OxmlElement(f"w:{name}", {qn(f"w:{key}"): value for key, value in values.items()})


def blank(title: str, say: Language) -> Any:
    """A4, with Times for Latin letters and the language's own fonts for the rest."""
    document: Any = docx.Document()
    page = document.sections[0]
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(25)
    for name in _STYLES:
        _style(document.styles, name, say)
    body, equation = (document.styles[name].paragraph_format for name in ("Body Text", "Equation"))
    body.line_spacing, body.first_line_indent = 1.3, Pt(10.5 * int(say("typography.indent")))
    equation.left_indent, equation.first_line_indent = Pt(45), Pt(-24)  # later lines hang
    equation.tab_stops.add_tab_stop(Pt(TEXT_WIDTH), WD_TAB_ALIGNMENT.RIGHT)
    equation.keep_together = True
    for language in document.styles.element.xpath("w:docDefaults//w:lang"):
        language.set(qn("w:eastAsia"), "zh-CN")
    # Without this, Word opens the file in the compatibility mode of an old version.
    for old in document.settings.element.xpath(
        "w:compat/w:compatSetting[@w:name='compatibilityMode']"
    ):
        old.set(qn("w:val"), "15")
    about = document.core_properties
    about.title, about.language, about.comments = title[:255], say.tag, ""
    about.author = about.last_modified_by = ""
    about.created = about.modified = datetime.now(UTC)
    return document


def _style(styles: Any, name: str, say: Language) -> None:
    size, before, after, side = _STYLES[name]
    style = styles[name] if name in styles else styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
    for inherited in style.element.xpath("w:rPr | w:pPr/w:pBdr | w:pPr/w:contextualSpacing"):
        inherited.getparent().remove(inherited)
    prominent = name in _PROMINENT
    style.font.name, style.font.size, style.font.bold = _LATIN, Pt(size), prominent
    style.font.color.rgb = RGBColor(0, 0, 0)
    wide = say("typography.heading_font" if prominent else "typography.text_font")
    style.element.rPr.rFonts.set(qn("w:eastAsia"), wide)
    layout = style.paragraph_format
    layout.space_before, layout.space_after, layout.alignment = Pt(before), Pt(after), side
    layout.line_spacing, layout.keep_with_next = 1.0, prominent or name == "Figure"
