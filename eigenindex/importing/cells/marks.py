"""Marks on values and in their place: flags, footnotes, top and bottom codes, suppression."""

import re
from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from eigenindex.errors import refusal
from eigenindex.importing.cells.numbers import Numerals, looks_numeric, numerals
from eigenindex.importing.grid import GridColumn, Typed
from eigenindex.importing.vocabulary import is_unit, period_in, unfootnoted
from eigenindex.messages import msg, quoted

# Publishers' signs for a value that is withheld. Stars and letters can be ratings or names too,
# so those are gaps only among numbers.
WITHHELD = (
    r"^(?:: ?[a-z@]{1,3}|[†‡]+|\.{4,}|-{4,}|\((?:[A-Z]|NA|NM|NS)\)|\[(?:[a-z]{1,2}|low)\]|"
    r"(?i:suppressed|unreliable|not (?:available|applicable)|no data))$"
)
WITHHELD_AMONG_NUMBERS = r"^(?:\*+|N|n\.?p\.?)$"

_SIGN = r"[*＊†‡§!①-⑳¹²³⁴-⁹ᵃᵇᶜᵈᵉᶠᵖʳˢᵘ]"
# Without g, h, k, l, m and t, which are units or magnitudes unless the file's notes say otherwise.
_LETTER = "[a-fijn-su-zADEPRU]"
FOOTNOTE = rf"^(?:[a-z](?:, ?[a-z])*|{_SIGN}+|\([a-z]\))$"
_FLAG = (
    rf"(?: *{_SIGN}+| +(?:[bcdefnprsuz]{{2,3}}|{_LETTER}(?:, ?[a-z])*)|"
    rf" *[(\[](?:{_LETTER}|[0-9][0-9.,– -]*|Unreliable)[)\]]| +[0-9]\))+"
)
FLAGGED = rf"^(.*?[0-9%])({_FLAG})$"
# 12.3e is an estimate, but 2a is a district, and 1.2b is a billion.
_JOINED = r"^(.*(?:[0-9]{3}|[.,][0-9]+))([ac-fp-suEPR])$"
_BOUNDS = (r"^(.*[0-9])( ?\+)$", r"^([<>≤≥＜＞]=? ?)(.+)$")
_RAISED_FIRST = r"^([¹²³⁴-⁹]+ ?)([0-9].*)$"
_BRACKETED = r"^\[(.+)\]$"

_KEY = r"[^\w\s]{1,5}|[(\[]\w{1,3}[)\]]"
LEGEND_LINE = re.compile(rf"({_KEY}|[a-z]|[A-Z](?= ?[=:]))(?:[.,]? +| ?[=:] ?)(\D.{{3,}})")
_DEFINITION = re.compile(rf"(?<![^\s:：;,])({_KEY}|[A-Za-z]) ?= ?([^;,]+)")
_ZERO = re.compile(
    r"(?=.*(?:zero|nil|nichts))(?:\W|zero|nil|magnitude|round(?:s|ed)|to|or|represents|true|"
    r"negligible|nichts vorhanden)+",
    re.I,
)
_PARENTHESES = "()"
_ON_PARENTHESES = re.compile(
    r"(?=.*(?:parenthes|括号|\( ?\)))(?!.*(?:negativ|负))"
    r".*(?:cases|sample|reliab|caution|uncertain|provisional|estimate|样本|估[计算]|初步|参考)",
    re.I,
)


def legend_in(notes: Iterable[str]) -> dict[str, str]:
    """The marks that a file's notes explain, as in `† Not applicable`, with their meanings."""
    legend = {}
    for note in notes:
        if found := LEGEND_LINE.fullmatch(note):
            legend[found[1]] = found[2]
        legend |= dict(_DEFINITION.findall(note))
        legend |= {_PARENTHESES: note} if _ON_PARENTHESES.match(note) else {}
    return {mark: meaning for mark, meaning in legend.items() if not is_unit(meaning.rstrip(". "))}


def unmarked(column: GridColumn, strays: pl.Series) -> GridColumn:
    """A column of numbers without the marks among its `strays`. Any other stays as it is."""
    odd = column.plain.filter(strays).unique(maintain_order=True)
    plain = column.cells.count() - int(strays.sum())
    legend, given = column.body.legend, column.body.options.mark
    # `<5` and `85+` beside `5-9` name classes.
    bounds = _BOUNDS if plain and not odd.str.contains(r"^[0-9]+ ?(?:[-–]|to) ?[0-9]").any() else ()
    guessed = _numbers_in(odd, [*bounds, FLAGGED, _JOINED, _BRACKETED, _RAISED_FIRST])
    kept = {cell: value for cell, value in guessed.items() if not _is_magnitude(cell, value)}
    patterns = [rf"^(.*[0-9%]) ?({re.escape(mark)})$" for mark in (*given, *legend)]
    kept |= _numbers_in(odd, [*patterns, *(rf"^({re.escape(mark)}) ?(.+)$" for mark in given)])
    measured = period_in(column.name) or any(re.search("[.,]", one) for one in kept.values())
    if not (plain or (kept and (measured or given))):
        return column
    alone = odd.filter(odd.str.contains(WITHHELD_AMONG_NUMBERS) | odd.is_in(list(legend)))
    limits = [cell for cell in kept if any(re.match(one, cell) for one in bounds)]
    remarks = [msg("mark.bound", cell=cell, value=kept[cell]) for cell in limits[:3]]
    if flagged := [cell for cell in kept if cell not in limits]:
        n = int(column.plain.is_in(flagged).sum())
        remarks.append(msg("mark.flags", n=n, cell=flagged[0], value=kept[flagged[0]]))
    cells = column.cells.replace(dict.fromkeys(alone) | kept)
    return replace(column, cells=cells, remarks=tuple(remarks))


def as_explained(whole: GridColumn, one: Numerals) -> Numerals:
    """Follow the file's notes where they say that a mark is 0, or that (70.4) is not negative."""
    column, legend = one.column, whole.body.legend
    cells, remarks = column.cells, list(column.remarks)
    zeros = [mark for mark in legend if _ZERO.fullmatch(legend[mark]) and mark in whole.plain]
    zeros = [mark for mark in zeros if mark not in whole.body.options.missing_in(whole.name)]
    if zeros:
        cells = cells.set(whole.plain.is_in(zeros).fill_null(False), "0")
        remarks.append(msg("mark.zero", marks=quoted(zeros)))
    if _PARENTHESES in (*legend, *whole.body.options.mark):
        bare = cells.str.replace_all("[()（）]", "")
        if len(rows := (bare != cells).arg_true()):
            first = {"cell": cells[rows[0]], "value": bare[rows[0]]}
            cells, remarks = bare, [*remarks, msg("mark.flags", n=len(rows), **first)]
    if cells is column.cells:
        return one
    return numerals(replace(column, cells=cells, remarks=tuple(remarks)), one.suffix)


def _numbers_in(cells: pl.Series, patterns: list[str]) -> dict[str, str]:
    """The number in each cell that a pattern parts into a number and a mark."""
    found: dict[str, str] = {}
    cells = cells.filter(cells.str.contains("[0-9]"))
    for pattern in patterns:
        parts = cells.str.extract_groups(pattern).struct.unnest()
        number = pl.coalesce(pl.when(looks_numeric(pl.col(n))).then(n) for n in parts.columns)
        for cell, value in zip(cells, parts.select(number).to_series(), strict=True):
            if value:
                found.setdefault(cell, value)
    return found


def _is_magnitude(cell: str, value: str) -> bool:
    mark = cell.replace(value, "").strip(" ()[]")
    return is_unit(mark) or mark == "cr" or (value == "10" and mark in "²³⁴⁵⁶⁷⁸⁹")


def with_trailing_minus(column: GridColumn, read: Typed) -> Typed:
    """Settle `2,500-`, which was `read` as negative: it may be a floor, 2,500 or less."""
    values, remarks = read
    trailing = column.plain.str.contains(r"[0-9%] ?[-−–－]$").fill_null(False)
    if not trailing.any():
        return read
    way, amounts = column.body.options.trailing_minus, values.filter(trailing).abs()
    # A column has one floor, under all its other values. Ledgers end every negative with a minus.
    if way is None and amounts.n_unique() == 1:
        if (values.filter(~trailing) < amounts[0]).any():
            raise refusal("mark.trailing_minus", cell=column.cite(trailing), value=amounts[0])
        way = "floor"
    cell = column.plain.filter(trailing)[0]
    if way == "floor":
        remark = msg("mark.floor", cell=cell, value=amounts[0])
        return values.abs().zip_with(trailing, values), [*remarks, remark]
    return values, [*remarks, msg("remark.negative", cell=cell)]


def unraised(names: pl.Series) -> Typed:
    """Entities' names without their footnotes' raised digits, which change between editions."""
    raised = names.filter(names.str.contains(r"[¹²³⁴-⁹]\)?$")).unique(maintain_order=True)
    bare = {name: unfootnoted(name) for name in raised if unfootnoted(name) != name}
    if not bare or (plain := names.replace(bare)).n_unique() < names.n_unique():
        return names, []
    cell, value = next(iter(bare.items()))
    return plain, [msg("remark.is", cell=cell, value=value)]
