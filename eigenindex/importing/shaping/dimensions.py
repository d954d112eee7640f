"""A table's dimensions: the fewest columns that tell its rows apart.

Labels, flags and row numbers drop out whatever they are called.
"""

import re
from dataclasses import dataclass

import polars as pl

from eigenindex.importing.shaping import roles
from eigenindex.importing.shaping.roles import ATTRIBUTES, SERIES, distinct, role_of
from eigenindex.importing.vocabulary import (
    are_units,
    code_and_label,
    is_code_name,
    is_period_name,
    is_total,
    is_unit,
)

_MOST_DIMENSIONS = 60
_MOST_NUMBERED_LEVELS = 30
_TOTAL = re.compile(
    r"tot|_t|_z|\w+_t|btsx|not applicable|both( ?sex(es)?)?|all(area|age)|ambos sexos|総数|总数",
    re.I,
)
_LIKELY_TOTAL = re.compile(r"(?:total|all|tod[ao]s|tous|toutes)\b.*|.*[合总総][计計]", re.I)
_OPEN_ENDED = re.compile(
    r"Y_GE\d+|(?:aged? )?\d+(?: years?)? ?(?:\+|(?:and|or) (?:over|older|above))|\d+岁及?以上", re.I
)
Levels = list[str]


@dataclass(frozen=True)
class Dimension:
    """Columns that say the same, such as a code and its label. The most readable is first."""

    columns: list[str]
    role: str | None
    size: int

    @property
    def name(self) -> str:
        return self.columns[0]


def levels_of(column: pl.Series) -> Levels:
    """A column's values as text, each once, as they come."""
    return column.drop_nulls().unique(maintain_order=True).cast(pl.String).to_list()


def is_measure(column: pl.Series) -> bool:
    """Whether a column holds amounts, and not codes, periods or facts about other amounts."""
    name = column.name
    if not column.dtype.is_numeric() or column.min() == column.max():
        return False
    if is_code_name(name) or role_of(name) in ATTRIBUTES or roles.is_uncertainty(name):
        return False
    return not roles.counts_rows(column) and not roles.is_period(column.head(10_000))


def hints_at_dimensions(column: pl.Series) -> bool:
    """Whether a column is worth the search: one of series or units, or with a total."""
    if column.dtype != pl.String or not 1 < column.n_unique() <= len(column) / 3:
        return False
    return role_of(column.name) in ("series", "unit") or bool(_total_levels(column))


def dimensions_of(frame: pl.DataFrame, value: str | None, chosen: list[str]) -> list[Dimension]:
    """The columns whose levels repeat, with those that say the same taken together."""
    twins: list[tuple[int, list[str]]] = []
    for column in frame:
        name, kind = column.name, column.dtype
        labelled = is_code_name(name) or is_period_name(name) or role_of(name) or name in chosen
        if name == value or not (kind == pl.String or kind.is_temporal() or kind.is_integer()):
            continue
        size = column.n_unique()
        if kind.is_integer() and not (labelled or roles.is_period(column)):
            if not value or size > _MOST_NUMBERED_LEVELS:
                continue
        elif size > 0.75 * frame.height:
            if kind == pl.String and role_of(name) in ("entity", None) and not twins:
                return []  # each row has a name of its own
            continue
        same = (ns for n, ns in twins if n == size and distinct(frame, [ns[0], name]) == size)
        if names := next(same, None):
            names.append(name)
        elif size > 1 and len(twins) < _MOST_DIMENSIONS:
            twins.append((size, [name]))
    return [_dimension(frame, names, size, chosen) for size, names in twins]


def _dimension(frame: pl.DataFrame, names: list[str], size: int, chosen: list[str]) -> Dimension:
    found = {name: role_of(name) for name in names}
    periods = [n for n in names if found[n] not in ATTRIBUTES and roles.is_period(frame[n])]
    found |= dict.fromkeys(periods, "period")

    def unreadable(name: str) -> tuple[bool, ...]:
        coded = frame[name].dtype != pl.String or roles.is_code(frame[name])
        if name in periods:
            return name not in chosen, False, is_code_name(name), not is_period_name(name)
        return (
            name not in chosen,
            bool(periods) or found[name] in ATTRIBUTES,
            coded,
            not found[name],
        )

    names = sorted(names, key=unreadable)
    order = ("period", "entity", *SERIES, "breakdown", "frequency")
    role = next((one for one in order if one in found.values()), found[names[0]])
    if role is None and "unit" in found.values() and holds_units(frame, names):
        role = "item"
    # Whatever their own heading, names that each go with a unit are those of series.
    if role is None and any(_may_be_units(frame[name]) for name in names[1:]):
        role = "item"
    return Dimension(names, role, size)


def _may_be_units(column: pl.Series) -> bool:
    """Single letters, such as the M for men, do not count. Under `unit…`, one known unit does."""
    units = [level for level in levels_of(column)[:200] if is_unit(level)]
    if all(re.fullmatch("[A-Za-z]", unit) for unit in units):
        return False
    return "unit" in column.name.casefold() or are_units(levels_of(column))


def holds_units(frame: pl.DataFrame, names: list[str]) -> bool:
    """`Unit` and 单位 also name a place of work."""
    return any(are_units(levels_of(frame[name])) for name in names if role_of(name) == "unit")


def key_among(frame: pl.DataFrame, every: list[Dimension], chosen: list[str]) -> list[Dimension]:
    """The fewest dimensions that tell the rows apart, or none if all of them do not."""
    most = distinct(frame, (one.name for one in every))
    if most < 0.6 * frame.height:
        return []

    def worth(one: Dimension) -> tuple[int, int]:
        if one.role in ("remark", "scale") or (not one.role and frame[one.name].dtype != pl.String):
            return 0, -one.size
        if not one.role:
            return 1, -one.size
        if one.role != "period" and is_code_name(one.name):
            return 2, -one.size
        return (3 if one.role in ("unit", "breakdown") else 4), -one.size

    key = list(every)
    for one in sorted(every, key=worth):
        # Years and quarters in one column tell their rows apart, but are not to be ranked together.
        if one.name in chosen or one.role == "frequency":
            continue
        # A unit or a breakdown may tell the series apart too, but does not name them.
        lone = [other for other in key if other.role == "series"] == [one]
        if lone and (roles.is_code(frame[one.name]) or all(d.role != "item" for d in key)):
            continue
        if [other for other in key if other.role in SERIES] == [one]:
            rows = [other.name for other in key if other.role in ("entity", "period")]
            if rows and distinct(frame, [*rows, one.name]) > distinct(frame, rows):
                continue
        if distinct(frame, (other.name for other in key if other is not one)) == most:
            key.remove(one)
    return key


def lies_within(frame: pl.DataFrame, one: Dimension, other: Dimension) -> bool:
    """Whether two dimensions are like states and counties, and not like states and sexes."""
    pairs = distinct(frame, [one.name, other.name])
    return pairs < 2 * max(one.size, other.size) and pairs <= 0.6 * one.size * other.size


def _total_levels(column: pl.Series) -> Levels:
    levels = levels_of(column)[:1000]
    bare = {one: code_and_label(one)[1] for one in levels}
    sure = [one for one in levels if is_total(bare[one]) or _TOTAL.fullmatch(bare[one])]
    likely = [one for one in levels if _LIKELY_TOTAL.fullmatch(bare[one])]
    likely += ["T"] if "T" in levels and len(levels) < 5 else []
    return sure or (likely if len(likely) == 1 else _covering(bare))


def _covering(labels: dict[str, str]) -> Levels:
    """`15 years and over`, if every other level starts at 15 or later."""
    starts = {one: re.search(r"\d+", label) for one, label in labels.items()}
    lowest = {one: int(found[0]) for one, found in starts.items() if found}
    if not 1 < len(lowest) == len(labels):
        return []
    least = min(lowest.values())
    return [one for one in labels if lowest[one] == least and _OPEN_ENDED.fullmatch(labels[one])]


def totals_of(frame: pl.DataFrame, dimension: Dimension) -> Levels:
    """The levels that stand for all others, going by their labels or their codes."""
    for name in dimension.columns:
        yearly = (n for n in levels_of(frame[name]) if code_and_label(n)[0] in ("A", "Annual"))
        levels = list(yearly) if dimension.role == "frequency" else _total_levels(frame[name])
        if found := levels_of(
            frame[dimension.name].filter(frame[name].cast(pl.String).is_in(levels))
        ):
            return found
    return []
