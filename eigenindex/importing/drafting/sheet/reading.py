"""Reads an indicator sheet into entries, before anything is known of the data.

A sheet gives its pillars in one of two ways. COINr's `iMeta` has a row for each pillar, and a
`Parent` column. A paper's table has a column for each level, with merged cells:

    一级指标     二级指标   属性
    经济(0.7)    产值       +
                 就业       +
    环境(0.3)    排放       -

Both give the same entries, in which an indicator or a pillar names its parent.
"""

import re
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from eigenindex.errors import refusal
from eigenindex.importing.files import naming_file, read_file
from eigenindex.importing.grid import Grid, as_seen
from eigenindex.importing.options import ReadingOptions
from eigenindex.messages import quoted

# The headings of each role, in lower case and without spaces.
_HEADINGS = {
    "code": "i?code|indicator(code|id)|id|column|variable|"
    "(指标|变量)?(代码|编码|编号|符号)|变量名?|列名",
    "label": "i?name|label|indicator(name|label)?|(具体|基础)?指标(名称|层)?|名称",
    "direction": "direction|polarity|sign|(指标)?(方向|属性|性质)|正负向?",
    "unit": "units?|(计量|指标)?单位",
    "weight": "weights?|(指标)?权[重数]",
    "per": "denominator|per|分母",
    "parent": "parent|(上级|父级?)(指标)?",
    "pillar": r"(sub)?(pillar|dimension|domain|theme|index|category|group)|level\d|"
    "[一二三四]级指标|(所属)?维度|支柱|类别|子系统|(目标|准则|系统|要素)层",
    "kind": "type|(指标)?类型",
}
# An indicator that is best in the middle needs a target, so it gets no direction.
_DIRECTIONS = {
    "higher": r"\+?1|\+|higher( is better)?|positive|benefit|up|正向?(指标)?|效益型|极大型|↑",
    "lower": r"[-−–—]1?|lower( is better)?|negative|cost|down|[负逆反]向?(指标)?|成本型|极小型|↓",
    "free": "free",
    "": "|适[度中]型?(指标)?|区间型",
}
_NAME_WITH_WEIGHT = re.compile(r"(?P<name>.+?) ?[(（](?P<weight>0?\.\d+|[\d.]+%)[)）]")
_WEIGHT = re.compile(
    r"(?P<number>\d*[.,]?\d+(?:e-?\d+)?)(?: ?(?P<percent>%)|/(?P<divisor>[1-9]\d*))?"
)
_BLANKS = ("NA", "/")
# Titles and notes may stand above the headings, but no more rows of them than this.
_MOST_ROWS_ABOVE = 20


@dataclass(frozen=True, kw_only=True)
class SheetEntry:
    """An indicator or a pillar. A pillar is an entry that is another's parent.

    Attributes:
        code: An indicator's column, or a pillar's name.
        label: What reports call it.
        direction: `higher`, `lower` or `free`, or empty if the sheet gives none.
        unit: Its unit.
        weight: Its weight, if the sheet gives one.
        per: The column by which it is divided.
        parent: The code of the pillar that it belongs to.
        kind: COINr's `Type` in lower case, such as `aggregate` or `group`.
    """

    code: str
    label: str = ""
    direction: str = ""
    unit: str = ""
    weight: float | None = None
    per: str = ""
    parent: str = ""
    kind: str = ""

    @property
    def details(self) -> dict[str, str | float]:
        """An indicator's keys in a definition, but for its direction and for any defaults."""
        details: dict[str, str | float] = {}
        if self.label not in ("", self.code):
            details["label"] = self.label
        if self.unit:
            details["unit"] = self.unit
        if self.per:
            details["per"] = self.per
        if self.weight and self.weight != 1:
            details["weight"] = self.weight
        return details


@dataclass(frozen=True, kw_only=True)
class _Columns:
    """Where a sheet has what, by position.

    Attributes:
        by_role: The column of each role that describes a row's own entry.
        levels: The columns that name pillars, the widest first.
        pillar_weights: The columns of weights that are not the indicators' own.
    """

    by_role: dict[str, int]
    levels: list[int]
    pillar_weights: list[int]


def read_sheet(path: Path) -> list[SheetEntry]:
    """Read COINr's metadata, or a plain table with English or Chinese headings.

    Raises:
        InputError: If no row has the headings of a sheet, or a direction or weight is unreadable.
    """
    with naming_file(path.name):
        rows = _cells(path)
        for position, row in enumerate(rows[:_MOST_ROWS_ABOVE]):
            roles = [_role(heading) for heading in row]
            recognised = set(roles) - {""}
            if len(recognised) > 1 and recognised & {"code", "label", "pillar"}:
                body = rows[position + 1 :]
                return _entries(_columns(roles, body), body)
        raise refusal("outline.no_headings")


def _cells(path: Path) -> list[list[str]]:
    """All the rows of a file as text, headings included."""
    content = read_file(path, ReadingOptions())
    if isinstance(content, Grid):
        return [_shown_row(row) for row in content.cells.rows()]
    texts = content.frame.select(pl.all().cast(pl.String).fill_null(""))
    return [texts.columns, *map(list, texts.rows())]


def _shown_row(row: tuple[str | None, ...]) -> list[str]:
    return [as_seen(cell or "") for cell in row]


def _role(heading: str) -> str:
    """What a column with this heading holds, or an empty text."""
    plain = re.sub(r"[\s_-]|\(.*\)", "", unicodedata.normalize("NFKC", heading).casefold())
    return next((role for role, words in _HEADINGS.items() if re.fullmatch(words, plain)), "")


def _columns(roles: list[str], body: list[list[str]]) -> _Columns:
    levels = [column for column, role in enumerate(roles) if role == "pillar"]
    weights = [column for column, role in enumerate(roles) if role == "weight"]
    by_role = {role: column for column, role in enumerate(roles) if role not in ("", "pillar")}
    # Of 一级指标 and 二级指标, the last names the indicators, unless it groups their codes.
    if levels and "label" not in by_role:
        finest = [row[levels[-1]] for row in body if _filled_cells(row) > 1]
        all_differ = len(set(finest) - {""}) == len(finest)
        if finest and ("code" not in by_role or all_differ):
            by_role["label"] = levels.pop()
    return _Columns(by_role=by_role, levels=levels, pillar_weights=weights[:-1])


def _filled_cells(row: list[str]) -> int:
    return sum(cell != "" for cell in row)


def _entries(columns: _Columns, body: list[list[str]]) -> list[SheetEntry]:
    """An entry for each row, and then one for each pillar that only the levels name."""
    entries = []
    pillars: dict[str, SheetEntry] = {}
    # These are the pillars that the current row stands under, one for each level.
    path = [""] * len(columns.levels)
    for row in body:
        cells = {role: row[column] for role, column in columns.by_role.items()}
        cells = {role: cell for role, cell in cells.items() if cell not in _BLANKS}
        code = cells.get("code") or cells.get("label")
        if not code or _is_footnote(row, code):
            continue
        path, opened = _follow_levels(columns, row, path)
        for pillar in opened:
            if pillars.setdefault(pillar.code, pillar).parent != pillar.parent:
                raise refusal("outline.twice", names=quoted([pillar.code]))
        entries.append(_entry(code, cells, path))
    return _with_pillars(entries, pillars)


def _is_footnote(row: list[str], code: str) -> bool:
    return _filled_cells(row) == 1 and bool(re.search("[:：]", code))


def _follow_levels(
    columns: _Columns, row: list[str], path_above: list[str]
) -> tuple[list[str], list[SheetEntry]]:
    """The pillars that a row stands under, and entries for those of them that it opens.

    A pillar is written once, beside the first of its indicators. Its weight is in its name, or in
    the next column.
    """
    path = list(path_above)
    opened = []
    for depth, column in enumerate(columns.levels):
        name = row[column]
        weight = ""
        weighted = _NAME_WITH_WEIGHT.fullmatch(name)
        if weighted:
            name = weighted["name"]
            weight = weighted["weight"]
        if not name or name == path[depth]:
            continue
        if column + 1 in columns.pillar_weights:
            weight = row[column + 1]
        parent = ["", *path][depth]
        opened.append(SheetEntry(code=name, weight=_weight(weight, name), parent=parent))
        # The levels below start afresh.
        path[depth:] = [name] + [""] * (len(path) - depth - 1)
    return path, opened


def _entry(code: str, cells: dict[str, str], path: list[str]) -> SheetEntry:
    """A row's own entry, from its `cells` by role and the pillars that it stands under."""
    kind = cells.get("kind", "")
    # Some sheets give the direction as the indicator's type, such as 成本型.
    direction = _direction(cells.get("direction") or kind)
    if direction is None and cells.get("direction"):
        raise refusal("outline.direction", name=code, cell=cells["direction"])
    return SheetEntry(
        code=code,
        label=cells.get("label", ""),
        direction=direction or "",
        unit=cells.get("unit", "").strip("-—"),
        weight=_weight(cells.get("weight", ""), code),
        per=cells.get("per", "").strip("-—"),
        parent=cells.get("parent") or next(filter(None, reversed(path)), ""),
        kind=kind.casefold(),
    )


def _with_pillars(entries: list[SheetEntry], pillars: dict[str, SheetEntry]) -> list[SheetEntry]:
    """The entries, and then the pillars that have no row of their own among them.

    An indicator may also be named like its pillar. Only a pillar has other rows under it.
    """
    merged = []
    without_row = dict(pillars)
    for entry in entries:
        has_members = any(other.parent == entry.code for other in entries if other is not entry)
        if entry.code in without_row and has_members:
            merged.append(replace(entry, parent=without_row.pop(entry.code).parent))
        else:
            merged.append(entry)
    return [*merged, *without_row.values()]


def _direction(cell: str) -> str | None:
    """The direction that a cell gives, an empty text if it leaves that open, or None.

    >>> _direction("正向指标 (+)"), _direction("-1.0"), _direction("sideways")
    ('higher', 'lower', None)
    """
    plain = unicodedata.normalize("NFKC", cell).casefold().removesuffix(".0")
    plain = re.sub(r" ?\([+-]\)$", "", plain) or plain.strip("()")
    return next((way for way, words in _DIRECTIONS.items() if re.fullmatch(words, plain)), None)


def _weight(cell: str, code: str) -> float | None:
    """The weight of the entry `code`, from a number, a percentage or a fraction.

    >>> _weight("0,5", "a"), _weight("30%", "a"), _weight("1/4", "a")
    (0.5, 0.3, 0.25)
    """
    if not cell:
        return None
    parts = _WEIGHT.fullmatch(cell)
    if parts:
        number = float(parts["number"].replace(",", "."))
        if number and parts["percent"]:
            return number / 100
        if number:
            return number / int(parts["divisor"] or 1)
    raise refusal("outline.weight", name=code, cell=cell)
