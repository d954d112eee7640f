"""An indicator sheet: the table in which an index's authors list its indicators and pillars."""

import math
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from eigenindex.database.columns import match_names
from eigenindex.errors import InputError, refusal
from eigenindex.importing.files import naming, read_file
from eigenindex.importing.grid import Grid, shown
from eigenindex.importing.options import ReadingOptions
from eigenindex.messages import msg, quoted
from eigenindex.schemas.definition.settings import fold

# A heading, in lower case and without spaces. Several columns may name pillars, the widest first.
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
_DIRECTIONS = {
    "higher": r"\+?1|\+|higher( is better)?|positive|benefit|up|正向?(指标)?|效益型|极大型|↑",
    "lower": r"[-−–—]1?|lower( is better)?|negative|cost|down|[负逆反]向?(指标)?|成本型|极小型|↓",
    "free": "free",
    "": "|适[度中]型?(指标)?|区间型",
}
_WEIGHED = re.compile(r"(.+?) ?[(（](0?\.\d+|[\d.]+%)[)）]")  # 经济(0.7)


@dataclass(frozen=True)
class Entry:
    """A row of the sheet. A pillar is an entry that is another's parent."""

    code: str
    label: str = ""
    direction: str = ""
    unit: str = ""
    weight: float | None = None
    per: str = ""
    parent: str = ""
    kind: str = ""


@dataclass(frozen=True)
class Outline:
    """The index that a sheet describes. `groups` are columns within which gaps could be filled."""

    indicators: list[Entry]
    weighted: bool
    title: str = ""
    pillars: dict[str, Any] = field(default_factory=dict)
    pillar_weights: dict[str, float] = field(default_factory=dict)
    groups: list[str] = field(default_factory=list)


def read_sheet(path: Path) -> list[Entry]:
    """The rows of COINr's metadata, or of a plain table with English or Chinese headings."""
    with naming(path.name):
        read = read_file(path, ReadingOptions())
        if isinstance(read, Grid):
            rows = [[shown(cell or "") for cell in row] for row in read.cells.rows()]
        else:
            texts = read.frame.select(pl.all().cast(pl.String).fill_null(""))
            rows = [texts.columns, *map(list, texts.rows())]
        for n, row in enumerate(rows[:20]):
            roles = [_role(cell) for cell in row]
            if len(found := set(roles) - {""}) > 1 and found & {"code", "label", "pillar"}:
                return _entries(roles, rows[n + 1 :])
        raise refusal("outline.no_headings")


def _role(heading: str) -> str:
    plain = re.sub(r"[\s_-]|\(.*\)", "", unicodedata.normalize("NFKC", heading).casefold())
    return next((role for role, words in _HEADINGS.items() if re.fullmatch(words, plain)), "")


def _entries(roles: list[str], rows: list[list[str]]) -> list[Entry]:
    levels = [j for j, role in enumerate(roles) if role == "pillar"]
    # Of 一级指标 and 二级指标, the last names the indicators.
    last = [row[levels[-1]] for row in rows if sum(map(bool, row)) > 1] if levels else []
    if (
        last
        and "label" not in roles
        and ("code" not in roles or len(set(last) - {""}) == len(last))
    ):
        roles[levels.pop()] = "label"
    # A weight right after a column of pillars, with another weight to come, is that pillar's.
    weights = [j for j, role in enumerate(roles) if role == "weight"]
    own = {role: j for j, role in enumerate(roles) if role not in ("", "pillar")}
    entries, pillars, path = [], dict[str, Entry](), [""] * len(levels)
    for row in rows:
        cells = {role: "" if row[j] in ("NA", "/") else row[j] for role, j in own.items()}
        code = cells.get("code") or cells.get("label")
        if not code or (sum(map(bool, row)) == 1 and re.search("[:：]", code)):
            continue
        for n, j in enumerate(levels):
            # A pillar is written once, beside the first of its indicators.
            name, weight = found.groups() if (found := _WEIGHED.fullmatch(row[j])) else (row[j], "")
            if name and name != path[n]:
                path[n:] = [name, *[""] * (len(levels) - n - 1)]
                weight = row[j + 1] if j + 1 in weights[:-1] else weight
                pillar = Entry(name, weight=_weight(weight, name), parent=path[n - 1] if n else "")
                if pillars.setdefault(name, pillar).parent != pillar.parent:
                    raise refusal("outline.twice", names=quoted([name]))
        said, kind = cells.get("direction", ""), cells.get("kind", "")
        entry = Entry(
            code,
            cells.get("label", ""),
            _direction(said or kind, code, strict=bool(said)),
            cells.get("unit", "").strip("-—"),
            _weight(cells.get("weight", ""), code),
            cells.get("per", "").strip("-—"),
            cells.get("parent") or next(filter(None, reversed(path)), ""),
            kind.casefold(),
        )
        entries.append(entry)
    # A pillar may have a row of its own, but an indicator may also be named like its pillar.
    for n, one in enumerate(entries):
        others = (other for other in entries if other is not one)
        if one.code in pillars and any(other.parent == one.code for other in others):
            entries[n] = replace(one, parent=pillars.pop(one.code).parent)
    return [*entries, *pillars.values()]


def _direction(cell: str, code: str, strict: bool) -> str:
    plain = unicodedata.normalize("NFKC", cell).casefold().removesuffix(".0")
    plain = re.sub(r" ?\([+-]\)$", "", plain) or plain.strip("()")
    found = [way for way, words in _DIRECTIONS.items() if re.fullmatch(words, plain)]
    if strict and not found:
        raise refusal("outline.direction", name=code, cell=cell)
    return found[0] if found else ""


def _weight(cell: str, code: str) -> float | None:
    if not cell:
        return None
    found = re.fullmatch(r"(\d*[.,]?\d+(?:e-?\d+)?)(?: ?(%)|/([1-9]\d*))?", cell)
    if not found or not (number := float(found[1].replace(",", "."))):
        raise refusal("outline.weight", name=code, cell=cell)
    return number / (100 if found[2] else int(found[3] or 1))


def outline_of(entries: list[Entry], columns: list[str]) -> Outline:
    """The sheet's index, with each indicator and denominator under its name in the table."""
    codes = [one.code for one in entries]
    if twice := sorted({code for code in codes if codes.count(code) > 1}):
        raise refusal("outline.twice", names=quoted(twice))
    parents = {one.parent for one in entries}
    apart = ("aggregate", "group", "denominator", "other")
    leaves = [one for one in entries if one.code not in parents and one.kind not in apart]
    if not leaves:
        raise refusal("outline.empty")
    wanted = {one.code: _column([one.code, one.label], columns) for one in leaves}
    wanted |= {one.per: _column([one.per], columns) for one in leaves if one.per}
    found, problems = match_names(
        wanted.values(), columns, msg("noun.column"), msg("noun.the_table")
    )
    if problems:
        raise InputError(*problems)
    column = {code: found[name] for code, name in wanted.items()}
    leaves = [replace(one, code=column[one.code], per=column.get(one.per, "")) for one in leaves]
    groups = [one.code for one in entries if one.kind == "group" and one.code in columns]
    weighted = any(one.weight is not None for one in entries)
    pillars = {code: Entry(code) for code in (one.parent for one in entries) if code}
    pillars |= {one.code: one for one in entries if one.code in pillars}
    if turned := [one.code for one in pillars.values() if one.direction == "lower"]:
        raise refusal("outline.pillar_direction", names=quoted(turned))
    members = [*leaves, *pillars.values()]
    weighed = {one.parent for one in members if one.weight}
    if blank := [one.code for one in members if one.parent in weighed and not one.weight]:
        raise refusal("outline.no_weight", names=quoted(blank))
    return _with_pillars(Outline(leaves, weighted, groups=groups), list(pillars.values()))


def _column(names: list[str], columns: list[str]) -> str:
    """The first of these names that the table has, maybe with a unit: 产值 for 产值(亿元)."""
    for plain in (fold, lambda name: fold(re.sub(r" ?[(（][^(（]*[)）]$", "", name))):
        for name in filter(None, names):
            if len(fits := [one for one in columns if plain(one) == plain(name)]) == 1:
                return fits[0]
    return names[0]


def _with_pillars(outline: Outline, pillars: list[Entry]) -> Outline:
    leaves, below = defaultdict[str, list[Entry]](list), defaultdict[str, list[Entry]](list)
    for one in outline.indicators:
        leaves[one.parent].append(one)
    for one in pillars:
        below[one.parent].append(one)
    if mixed := [one.code for parent in below for one in leaves.get(parent, [])]:
        raise refusal("outline.uneven", names=quoted(mixed))
    # The one pillar at the top is the index itself.
    root = Entry("")
    while len(below.get(root.code, [])) == 1:
        (root,) = below[root.code]
    # Weights that add up to 1 or 100 over all indicators are shares of the index.
    total = sum(one.weight or 0 for one in outline.indicators)
    shares = any(math.isclose(total, whole, rel_tol=0.02) for whole in (1, 100))
    weights: dict[str, float] = {}
    reached: list[Entry] = []

    def share(pillar: Entry) -> float:
        own = sum(one.weight or 0 for one in leaves.get(pillar.code, []))
        return own + sum(map(share, below.get(pillar.code, [])))

    def nested(code: str) -> Any:
        if code not in below:
            reached.extend(leaves[code])
            return [one.code for one in leaves[code]]
        own = {
            one.code: one.weight or (round(share(one), 10) if shares else 1) for one in below[code]
        }
        weights.update(own if len(set(own.values())) > 1 else {})
        return {one.code: nested(one.code) for one in below[code]}

    tree = nested(root.code)
    if lost := [one.code for one in outline.indicators if one not in reached]:
        raise refusal("outline.circle", names=quoted(lost))
    tree = tree if isinstance(tree, dict) else {}
    return replace(outline, title=root.label or root.code, pillars=tree, pillar_weights=weights)
