"""Read the formatting of a workbook where it changes what a cell means.

calamine, which reads the cells for `workbooks`, gives their values and leaves out their formats.
Three formats matter to an import, and this module reads them from the file itself:

    stored                        shown      without its format it would be
    1, in the format 000000       000001     a number, and no longer a code
    "76" and a raised "1"         76¹        761
    42432, counted from 1904      2020-03-04 four years earlier

The first two are read only from xlsx files, which are zip archives of XML parts.
"""

import io
import re
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

# In a legacy xls file, the record that sets the 1904 system, and the start of the next record.
_XLS_1904 = bytes.fromhex("22000200 0100 0e000200")
# The opening tag of a cell that has a style, such as <c r="B7" s="3">. Searching the bytes for it
# spares parsing a large sheet.
_STYLED_CELL = re.compile(
    rb'<(?:\w+:)?c (?=[^>]*?\bs="(?P<style>\d+)")[^>]*?\br="(?P<letters>[A-Z]+)(?P<row>\d+)"'
)
# Raised digits are a footnote at the start of a text, or after a number or a word. In km² they
# are not.
_FOOTNOTED = re.compile(r"(?:[0-9%一-鿿]|[^\W\d]{3}) ?[¹²³⁴-⁹]|^[¹²³⁴-⁹]")
# Raises digits, and drops the punctuation around them, as in a raised "1,2)".
_RAISE_DIGITS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹", ",() ")


class CellPosition(NamedTuple):
    """Where a cell is in its sheet. A1 is row 0 and column 0."""

    row: int
    column: int


@dataclass(frozen=True)
class SheetFormats:
    """The cells of a sheet that show something else than their stored value.

    Attributes:
        footnoted_texts: The text of each cell that has a footnote, with its digits raised.
        code_lengths: For each cell that is padded with zeros, how many digits it shows.
    """

    footnoted_texts: dict[CellPosition, str] = field(default_factory=dict)
    code_lengths: dict[CellPosition, int] = field(default_factory=dict)


def counts_from_1904(path: Path) -> bool:
    """Tell whether a workbook counts its days from 1904, as those from older Macs do."""
    if not zipfile.is_zipfile(path):
        return _XLS_1904 in path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        return bool(re.search(rb'date1904="(1|true)"', _read_part(archive, "xl/workbook.xml")))


def read_formats(path: Path, sheet_name: str) -> SheetFormats:
    """Find the footnoted and the padded cells of a sheet. Only an xlsx file has any."""
    if not zipfile.is_zipfile(path):
        return SheetFormats()
    with zipfile.ZipFile(path) as archive:
        sheet_xml = _read_part(archive, _part_of_sheet(archive, sheet_name))
        strings_xml = _read_part(archive, "xl/sharedStrings.xml")
        styles_xml = _read_part(archive, "xl/styles.xml")
    return SheetFormats(
        footnoted_texts=_footnoted_texts(sheet_xml, strings_xml),
        code_lengths=_code_lengths(sheet_xml, styles_xml),
    )


def _code_lengths(sheet_xml: bytes, styles_xml: bytes) -> dict[CellPosition, int]:
    """Find the cells whose number format is three or more zeros, and count those zeros."""
    if b'formatCode="000' not in styles_xml:
        return {}
    styles = ElementTree.fromstring(styles_xml)
    number_formats = {
        number_format.get("numFmtId"): number_format.get("formatCode", "")
        for number_format in styles.findall(".//{*}numFmt")
    }
    length_of_style = {}
    for style_number, style in enumerate(styles.findall("{*}cellXfs/{*}xf")):
        number_format = number_formats.get(style.get("numFmtId"), "")
        if re.fullmatch("0{3,}", number_format):
            length_of_style[str(style_number).encode()] = len(number_format)

    lengths = {}
    for cell in _STYLED_CELL.finditer(sheet_xml):
        if cell["style"] in length_of_style:
            position = _position(cell["letters"].decode(), int(cell["row"]))
            lengths[position] = length_of_style[cell["style"]]
    return lengths


def _footnoted_texts(sheet_xml: bytes, strings_xml: bytes) -> dict[CellPosition, str]:
    """Find the cells with a footnote's number in superscript, which would read as a digit.

    A cell holds its text itself, or the number of one of the workbook's shared strings.
    """
    shared_texts = _footnoted_shared_strings(strings_xml)
    if not shared_texts and b"superscript" not in sheet_xml:
        return {}
    texts = {}
    for _, element in ElementTree.iterparse(io.BytesIO(sheet_xml)):
        if not element.tag.endswith("}c"):
            continue
        reference = re.fullmatch(r"(\D+)(\d+)", element.get("r", ""))
        if not reference:
            continue
        if element.get("t") == "s":
            text = shared_texts.get(element.findtext("{*}v", ""))
        else:
            text = _text_if_footnoted(element)
        if text:
            texts[_position(reference[1], int(reference[2]))] = text
        # This keeps a large sheet from piling up in memory.
        element.clear()
    return texts


def _footnoted_shared_strings(strings_xml: bytes) -> dict[str, str]:
    """Map the number of each shared string that has a footnote to its text."""
    if b"superscript" not in strings_xml:
        return {}
    texts = map(_text_if_footnoted, ElementTree.fromstring(strings_xml))
    return {str(number): text for number, text in enumerate(texts) if text}


def _text_if_footnoted(rich_text: ElementTree.Element) -> str | None:
    """Join the runs of a rich text with its superscript digits raised, if those are a footnote."""
    text = ""
    for run in rich_text.iterfind(".//{*}r"):
        run_text = run.findtext("{*}t", "")
        if run.find(".//{*}vertAlign[@val='superscript']") is not None:
            run_text = run_text.translate(_RAISE_DIGITS)
        text += run_text
    if _FOOTNOTED.search(text):
        return text
    return None


def _read_part(archive: zipfile.ZipFile, name: str) -> bytes:
    """Read a member of the archive. One that is absent reads as empty."""
    if name not in archive.namelist():
        return b""
    return archive.read(name)


def _part_of_sheet(archive: zipfile.ZipFile, sheet_name: str) -> str:
    """Name the member of the archive that holds a sheet, or return "" if it is no xlsx file.

    The workbook lists its sheets with the ids of relationships, which lead to the members.
    """
    if "xl/workbook.xml" not in archive.namelist():
        return ""
    workbook = ElementTree.fromstring(_read_part(archive, "xl/workbook.xml"))
    relationships = ElementTree.fromstring(_read_part(archive, "xl/_rels/workbook.xml.rels"))
    ids = []
    for sheet in workbook.findall(".//{*}sheet"):
        if sheet.get("name") == sheet_name:
            ids += [value for attribute, value in sheet.items() if attribute.endswith("}id")]
    targets = (link.get("Target", "") for link in relationships if link.get("Id") in ids)
    target = next(targets, "")
    if target.startswith("/"):
        return target[1:]
    return f"xl/{target}"


def _position(letters: str, row_number: int) -> CellPosition:
    """Convert a reference such as AB7, whose letters count in base 26 from A = 1."""
    column_number = 0
    for letter in letters:
        column_number = 26 * column_number + ord(letter) - ord("A") + 1
    return CellPosition(row=row_number - 1, column=column_number - 1)
