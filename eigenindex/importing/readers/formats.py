"""What a workbook says of its numbers that the reader of cells leaves out."""

import io
import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree

Place = tuple[int, int]  # a row and a column, from 0

# In a legacy workbook, the record that sets the 1904 system, and the start of the next one.
_XLS_1904 = bytes.fromhex("22000200 0100 0e000200")
_CELL = re.compile(rb'<(?:\w+:)?c (?=[^>]*?\bs="(\d+)")[^>]*?\br="([A-Z]+)(\d+)"')
_FOOTNOTED = re.compile(r"(?:[0-9%一-鿿]|[^\W\d]{3}) ?[¹²³⁴-⁹]|^[¹²³⁴-⁹]")  # but not km²
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹", ",() ")


def counts_from_1904(path: Path) -> bool:
    """Whether day 0 is in 1904, as in workbooks from older Macs."""
    if not zipfile.is_zipfile(path):
        return _XLS_1904 in path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        return bool(re.search(rb'date1904="(1|true)"', _part(archive, "xl/workbook.xml")))


def as_shown(path: Path, sheet: str) -> tuple[dict[Place, str], dict[Place, int]]:
    """The text of each cell with a raised footnote, and the digits of each padded one."""
    if not zipfile.is_zipfile(path):
        return {}, {}
    with zipfile.ZipFile(path) as archive:
        cells = _part(archive, _file_of(archive, sheet))
        strings, styles = (_part(archive, f"xl/{n}.xml") for n in ("sharedStrings", "styles"))
    return _raised(cells, strings), _padded(cells, styles)


def _padded(cells: bytes, styles: bytes) -> dict[Place, int]:
    """A format like 000000 gives a code its leading zeros."""
    if b'formatCode="000' not in styles:
        return {}
    root = ElementTree.fromstring(styles)
    codes = {f.get("numFmtId"): f.get("formatCode", "") for f in root.findall(".//{*}numFmt")}
    widths = {
        str(n).encode(): len(code)
        for n, style in enumerate(root.findall("{*}cellXfs/{*}xf"))
        if re.fullmatch("0{3,}", code := codes.get(style.get("numFmtId"), ""))
    }
    each = _CELL.finditer(cells)
    return {(int(c[3]) - 1, _position(c[2])): widths[c[1]] for c in each if c[1] in widths}


def _raised(cells: bytes, strings: bytes) -> dict[Place, str]:
    """A footnote's number that is set as a superscript would read as a digit."""
    texts = map(_with_raised, ElementTree.fromstring(strings) if b"superscript" in strings else ())
    shared: dict[str | None, str] = {str(n): text for n, text in enumerate(texts) if text}
    found = {}
    if shared or b"superscript" in cells:
        for _, cell in ElementTree.iterparse(io.BytesIO(cells)):
            if cell.tag.endswith("}c") and (at := re.fullmatch(r"(\D+)(\d+)", cell.get("r", ""))):
                text = shared.get(cell.findtext("{*}v")) if cell.get("t") == "s" else None
                if text := text or _with_raised(cell):
                    found[int(at[2]) - 1, _position(at[1].encode())] = text
                cell.clear()
    return found


def _with_raised(string: ElementTree.Element) -> str | None:
    """A text with its raised digits as such, if they are a footnote."""
    text = ""
    for run in string.iterfind(".//{*}r"):
        raised = run.find(".//{*}vertAlign[@val='superscript']") is not None
        text += run.findtext("{*}t", "").translate(_RAISED if raised else {})
    return text if _FOOTNOTED.search(text) else None


def _part(archive: zipfile.ZipFile, name: str) -> bytes:
    return archive.read(name) if name in archive.namelist() else b""


def _file_of(archive: zipfile.ZipFile, sheet: str) -> str:
    if "xl/workbook.xml" not in archive.namelist():
        return ""
    book, links = (
        ElementTree.fromstring(_part(archive, f"xl/{name}"))
        for name in ("workbook.xml", "_rels/workbook.xml.rels")
    )
    entries = (one for one in book.findall(".//{*}sheet") if one.get("name") == sheet)
    ids = [value for one in entries for key, value in one.items() if key.endswith("}id")]
    target = next((one.get("Target", "") for one in links if one.get("Id") in ids), "")
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _position(letters: bytes) -> int:
    return sum((letter - 64) * 26**n for n, letter in enumerate(reversed(letters))) - 1
