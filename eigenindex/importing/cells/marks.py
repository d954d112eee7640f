"""Read the marks that publishers put on values and in their place.

    76.0 p   76*   76¹   [76]     a flag or a footnote     read as the number
    250,000+   <5   2,500-        a top or bottom code     read as the bound
    : c   (X)   **   suppressed   a withheld value         read as a gap

A mark is removed only if it cannot be part of the value, so `1.2b` and `3 m` are left for the user
to settle. A file's own notes, its legend, can add marks and change what they mean. `columns` calls
this module for a column that has cells that are not plain numbers.

The patterns that are text, and not compiled, are for polars.
"""

import re
from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from eigenindex.errors import refusal
from eigenindex.importing.cells.numbers import Numerals, looks_numeric, parse_numerals
from eigenindex.importing.grid import GridColumn, TypedColumn
from eigenindex.importing.vocabulary import is_unit, period_in, unfootnoted
from eigenindex.messages import Message, msg, quoted

# Publishers' signs for a value that is withheld: ": c", †, (X), [x], "suppressed".
WITHHELD = (
    r"^(?:: ?[a-z@]{1,3}|[†‡]+|\.{4,}|-{4,}|\((?:[A-Z]|NA|NM|NS)\)|\[(?:[a-z]{1,2}|low)\]|"
    r"(?i:suppressed|unreliable|not (?:available|applicable)|no data))$"
)
# Stars and letters can be ratings or names too, so these are gaps only beside numbers.
_WITHHELD_AMONG_NUMBERS = r"^(?:\*+|N|n\.?p\.?)$"

_SIGN = r"[*＊†‡§!①-⑳¹²³⁴-⁹ᵃᵇᶜᵈᵉᶠᵖʳˢᵘ]"
# Without g, h, k, l, m and t, which are units or magnitudes unless the file's notes say otherwise.
_FLAG_LETTER = "[a-fijn-su-zADEPRU]"
# A cell that has only a footnote's mark: "a", "b, c", "*", "(d)".
FOOTNOTE = rf"^(?:[a-z](?:, ?[a-z])*|{_SIGN}+|\([a-z]\))$"
# What may follow a number: signs, letters after a space, a letter or figures in brackets, or "1)".
_FLAGS = (
    rf"(?: *{_SIGN}+| +(?:[bcdefnprsuz]{{2,3}}|{_FLAG_LETTER}(?:, ?[a-z])*)|"
    rf" *[(\[](?:{_FLAG_LETTER}|[0-9][0-9.,– -]*|Unreliable)[)\]]| +[0-9]\))+"
)

# Each of these patterns has a group for the number, and most have another for its mark.
FLAGGED = rf"^(.*?[0-9%])({_FLAGS})$"
# 12.3e is an estimate, but 2a is a district, and 1.2b is a billion.
_FLAG_WITHOUT_SPACE = r"^(.*(?:[0-9]{3}|[.,][0-9]+))([ac-fp-suEPR])$"
_IN_SQUARE_BRACKETS = r"^\[(.+)\]$"
_FOOTNOTE_FIRST = r"^([¹²³⁴-⁹]+ ?)([0-9].*)$"
_FLAG_PATTERNS = (FLAGGED, _FLAG_WITHOUT_SPACE, _IN_SQUARE_BRACKETS, _FOOTNOTE_FIRST)
# 85+ and <5
_BOUND_PATTERNS = (r"^(.*[0-9])( ?\+)$", r"^([<>≤≥＜＞]=? ?)(.+)$")
# A column has few different bounds, and each changes a value, so this many are reported one by one.
_MOST_BOUNDS_REPORTED = 3
# 5-9, 5 to 9
_RANGE = r"^[0-9]+ ?(?:[-–]|to) ?[0-9]"

_LEGEND_KEY = r"[^\w\s]{1,5}|[(\[]\w{1,3}[)\]]"
# A line of notes that explains one mark: "† Not applicable", "p: provisional".
LEGEND_LINE = re.compile(rf"({_LEGEND_KEY}|[a-z]|[A-Z](?= ?[=:]))(?:[.,]? +| ?[=:] ?)(\D.{{3,}})")
# One of several definitions in a line: "Notes: e = estimate; x = secret".
_DEFINITION = re.compile(rf"(?<![^\s:：;,])({_LEGEND_KEY}|[A-Za-z]) ?= ?([^;,]+)")
# A meaning that says "zero" and nothing else. "Zero or not available" is no such meaning.
_MEANS_ZERO = re.compile(
    r"(?=.*(?:zero|nil|nichts))(?:\W|zero|nil|magnitude|round(?:s|ed)|to|or|represents|true|"
    r"negligible|nichts vorhanden)+",
    re.I,
)
# In a legend and in `--mark`, this stands for parentheses around a number.
_PARENTHESES = "()"
# A note which says that figures in parentheses are uncertain, and not that they are negative.
_PARENTHESES_MEAN_UNCERTAIN = re.compile(
    r"(?=.*(?:parenthes|括号|\( ?\)))(?!.*(?:negativ|负))"
    r".*(?:cases|sample|reliab|caution|uncertain|provisional|estimate|样本|估[计算]|初步|参考)",
    re.I,
)


def read_legend(notes: Iterable[str]) -> dict[str, str]:
    """Collect the marks that the lines around a table explain, with their meanings.

    A mark that stands for a unit is left out, since removing it would change the value.

    >>> read_legend(["† Not applicable", "Key: e = estimate; m = million"])
    {'†': 'Not applicable', 'e': 'estimate'}
    """
    legend = {}
    for note in notes:
        whole_line = LEGEND_LINE.fullmatch(note)
        if whole_line:
            legend[whole_line[1]] = whole_line[2]
        legend.update(_DEFINITION.findall(note))
        if _PARENTHESES_MEAN_UNCERTAIN.match(note):
            legend[_PARENTHESES] = note
    return {mark: meaning for mark, meaning in legend.items() if not is_unit(meaning.rstrip(". "))}


def remove_marks(column: GridColumn, strays: pl.Series) -> GridColumn:
    """Take the marks off a column's numbers, and blank the marks that stand in place of one.

    Args:
        column: The column, without its gaps.
        strays: True at the cells that are not plain numbers.

    Returns:
        The column with remarks on what was removed, or the very same object if it does not seem to
        be one of numbers.
    """
    stray_texts = column.plain.filter(strays).unique(maintain_order=True)
    has_plain_numbers = column.cells.count() > strays.sum()
    # `<5` and `85+` are the names of classes beside `5-9`, or with no plain number beside them.
    bound_patterns: tuple[str, ...] = ()
    if has_plain_numbers and not stray_texts.str.contains(_RANGE).any():
        bound_patterns = _BOUND_PATTERNS
    numbers = _numbers_under_usual_marks(stray_texts, bound_patterns)
    numbers |= _numbers_under_declared_marks(stray_texts, column)
    if not has_plain_numbers and not _are_measurements(list(numbers.values()), column):
        return column

    is_withheld = stray_texts.str.contains(_WITHHELD_AMONG_NUMBERS)
    gaps = stray_texts.filter(is_withheld | stray_texts.is_in(list(column.body.legend)))
    cells = column.cells.replace(dict.fromkeys(gaps, None) | numbers)
    remarks = _remarks_on_marks(column, numbers, bound_patterns)
    return replace(column, cells=cells, remarks=tuple(remarks))


def _numbers_under_usual_marks(texts: pl.Series, bound_patterns: Iterable[str]) -> dict[str, str]:
    """Map each text that is a number with one of the usual flags or bounds to that number."""
    numbers = _extract_numbers(texts, [*bound_patterns, *_FLAG_PATTERNS])
    return {text: number for text, number in numbers.items() if not _is_magnitude(text, number)}


def _numbers_under_declared_marks(texts: pl.Series, column: GridColumn) -> dict[str, str]:
    """Do the same for the legend's marks after a number, and for `--mark`s on either side."""
    given = [re.escape(mark) for mark in column.options.mark]
    explained = [re.escape(mark) for mark in column.body.legend]
    after_number = [rf"^(.*[0-9%]) ?({mark})$" for mark in given + explained]
    before_number = [rf"^({mark}) ?(.+)$" for mark in given]
    return _extract_numbers(texts, after_number + before_number)


def _extract_numbers(texts: pl.Series, patterns: list[str]) -> dict[str, str]:
    """Map each text to the group that looks like a number, in the first pattern that has one."""
    numbers: dict[str, str] = {}
    texts = texts.filter(texts.str.contains("[0-9]"))
    for pattern in patterns:
        groups = texts.str.extract_groups(pattern).struct.unnest()
        numeric_group = pl.coalesce(
            pl.when(looks_numeric(pl.col(group))).then(group) for group in groups.columns
        )
        for text, number in zip(texts, groups.select(numeric_group).to_series(), strict=True):
            if number:
                numbers.setdefault(text, number)
    return numbers


def _is_magnitude(text: str, number: str) -> bool:
    """Tell whether what looks like a flag is a unit, Indian crores, or a power as in 10³."""
    mark = text.replace(number, "").strip(" ()[]")
    return is_unit(mark) or mark == "cr" or (number == "10" and mark in "²³⁴⁵⁶⁷⁸⁹")


def _are_measurements(numbers: list[str], column: GridColumn) -> bool:
    """Tell whether a column in which every number has a mark holds values, and not names like 12 a.

    It does if it is headed by a period, if a number has decimals, or if the user gave `--mark`.
    """
    if not numbers:
        return False
    has_decimals = any(re.search("[.,]", number) for number in numbers)
    return period_in(column.name) or has_decimals or bool(column.options.mark)


def _remarks_on_marks(
    column: GridColumn, numbers: dict[str, str], bound_patterns: tuple[str, ...]
) -> list[Message]:
    """Report the first few bounds, and count the flags with one example."""
    bounds = []
    flagged = []
    for text in numbers:
        if any(re.match(pattern, text) for pattern in bound_patterns):
            bounds.append(text)
        else:
            flagged.append(text)
    remarks = [
        msg("mark.bound", cell=text, value=numbers[text]) for text in bounds[:_MOST_BOUNDS_REPORTED]
    ]
    if flagged:
        count = int(column.plain.is_in(flagged).sum())
        remarks.append(msg("mark.flags", n=count, cell=flagged[0], value=numbers[flagged[0]]))
    return remarks


def apply_legend(original: GridColumn, numerals: Numerals) -> Numerals:
    """Follow the file's notes where they say that a mark is 0, or that (70.4) is not negative.

    Args:
        original: The column as it is in the file, where marks such as `-` are not yet blanked.
        numerals: What was read from it.
    """
    column = numerals.column
    cells = column.cells
    remarks = []
    zero_marks = _marks_for_zero(original)
    if zero_marks:
        cells = cells.set(original.plain.is_in(zero_marks).fill_null(False), "0")
        remarks.append(msg("mark.zero", marks=quoted(zero_marks)))
    if _PARENTHESES in original.body.legend or _PARENTHESES in original.options.mark:
        bare = cells.str.replace_all("[()（）]", "")
        rows = (bare != cells).arg_true()
        if len(rows):
            remarks.append(msg("mark.flags", n=len(rows), cell=cells[rows[0]], value=bare[rows[0]]))
            cells = bare
    if not remarks:
        return numerals
    explained = replace(column, cells=cells, remarks=(*column.remarks, *remarks))
    return parse_numerals(explained, numerals.removed_unit)


def _marks_for_zero(column: GridColumn) -> list[str]:
    """List the marks in a column that the legend calls zero, unless `--missing` overrules it."""
    overruled = column.options.missing_in(column.name)
    return [
        mark
        for mark, meaning in column.body.legend.items()
        if _MEANS_ZERO.fullmatch(meaning) and mark in column.plain and mark not in overruled
    ]


def settle_trailing_minus(column: GridColumn, typed: TypedColumn) -> TypedColumn:
    """Decide whether a cell like `2,500-`, so far read as negative, is a floor: 2,500 or less.

    A ledger ends every negative amount with a minus, so several different amounts are negatives. A
    column has only one floor, and it lies under all the other values.

    Raises:
        InputError: If only one amount ends so, it cannot be a floor, and `--trailing-minus` is not
            given.
    """
    is_trailing = column.plain.str.contains(r"[0-9%] ?[-−–－]$").fill_null(False)
    if not is_trailing.any():
        return typed
    values, remarks = typed
    amounts = values.filter(is_trailing).abs()
    meaning = column.options.trailing_minus
    if meaning is None and amounts.n_unique() == 1:
        if (values.filter(~is_trailing) < amounts[0]).any():
            raise refusal("mark.trailing_minus", cell=column.cite(is_trailing), value=amounts[0])
        meaning = "floor"

    example = column.plain.filter(is_trailing)[0]
    if meaning == "floor":
        remark = msg("mark.floor", cell=example, value=amounts[0])
        return TypedColumn(values.abs().zip_with(is_trailing, values), (*remarks, remark))
    return TypedColumn(values, (*remarks, msg("remark.negative", cell=example)))


def remove_raised_digits(names: pl.Series) -> TypedColumn:
    """Take footnotes like the ² of `Chile²` off entities' names, as they change between editions.

    The names stay as they are if that would make two of them the same.
    """
    raised = names.filter(names.str.contains(r"[¹²³⁴-⁹]\)?$| \d\d?/$")).unique(maintain_order=True)
    replacements = {name: unfootnoted(name) for name in raised if unfootnoted(name) != name}
    if not replacements:
        return TypedColumn(names)
    plain = names.replace(replacements)
    if plain.n_unique() < names.n_unique():
        return TypedColumn(names)
    example = next(iter(replacements))
    return TypedColumn(plain, (msg("remark.is", cell=example, value=replacements[example]),))
