"""Find a table's dimensions, and the fewest of them that tell its rows apart.

    LOCATION  Country    Indicator  Flag  Value
    AUS       Australia  Income     e     37433
    AUS       Australia  Life span        83.0
    AUT       Austria    Income           37001

Here `LOCATION` and `Country` say the same, and are one dimension. It and `Indicator` are the key.
Labels, flags and row numbers drop out whatever they are called, because the key does not need them.
`finding` then decides what each dimension of the key is.
"""

import re
from dataclasses import dataclass

import polars as pl

from eigenindex.importing.shaping import roles
from eigenindex.importing.shaping.roles import ATTRIBUTES, SERIES, distinct, role_of
from eigenindex.importing.shaping.total_levels import total_levels
from eigenindex.importing.vocabulary import (
    are_units,
    code_and_label,
    is_code_name,
    is_period_name,
    is_unit,
)

# The search for the key takes time in the square of the dimensions. No download has more.
_MOST_DIMENSIONS = 60
# Integers without a telling name may be a dimension, such as deciles, if they have this few levels.
_MOST_NUMBERED_LEVELS = 30
# A dimension's levels repeat. A column with more levels per row than this names single rows.
_MOST_LEVELS_PER_ROW = 0.75
# A column hints that its table is long only if its levels have this many rows each, on average.
_FEWEST_ROWS_PER_LEVEL = 3
# A key may leave some rows repeated, which is reported later. If it tells fewer than this share
# apart, the rows are records, such as a survey's, and the table has no key of dimensions.
_LEAST_SHARE_TOLD_APART = 0.6
# Crossed dimensions have nearly all their pairs of levels. Nested ones have at most this share.
_MOST_SHARE_OF_PAIRS_NESTED = 0.6
# These bound the cost of judging a long column.
_ROWS_JUDGED = 10_000
_LEVELS_JUDGED = 200

# If the columns of a dimension differ in role, the first of these that one has is the dimension's.
_ROLE_PRECEDENCE = ("period", "entity", *SERIES, "breakdown", "frequency")

# The distinct values of a column, as text.
Levels = list[str]


@dataclass(frozen=True)
class Dimension:
    """Columns that say the same, such as a code and its label.

    Attributes:
        columns: Their names, with the most readable first.
        role: "period", or a role of `roles.role_of`, or None if nothing shows one.
        size: The number of levels.
    """

    columns: list[str]
    role: str | None
    size: int

    @property
    def name(self) -> str:
        """The column that stands for the dimension."""
        return self.columns[0]


def names_of(dimensions: list[Dimension]) -> list[str]:
    """Return the column that stands for each dimension."""
    return [dimension.name for dimension in dimensions]


def levels_of(column: pl.Series) -> Levels:
    """List a column's distinct values as text, in the order in which they first come."""
    return column.drop_nulls().unique(maintain_order=True).cast(pl.String).to_list()


def is_measure(column: pl.Series) -> bool:
    """Tell whether a column holds amounts, and not codes, periods or facts about other amounts."""
    name = column.name
    if not column.dtype.is_numeric() or column.min() == column.max():
        return False
    if is_code_name(name) or role_of(name) in ATTRIBUTES or roles.is_uncertainty(name):
        return False
    return not roles.counts_rows(column) and not roles.is_period(column.head(_ROWS_JUDGED))


def hints_at_dimensions(column: pl.Series) -> bool:
    """Tell whether a column makes the search worthwhile: it has series, units, or a total."""
    if column.dtype != pl.String:
        return False
    if not 1 < column.n_unique() <= len(column) / _FEWEST_ROWS_PER_LEVEL:
        return False
    return role_of(column.name) in ("series", "unit") or bool(total_levels(levels_of(column)))


def find_dimensions(frame: pl.DataFrame, value: str | None, chosen: list[str]) -> list[Dimension]:
    """Find the columns whose levels repeat, and take those that say the same together.

    Args:
        frame: The table.
        value: Its column of values, if it may be long.
        chosen: The columns that `--entity` and `--series` name.

    Returns:
        The dimensions. There are none if the first column of names has a name for each row.
    """
    groups: list[Dimension] = []
    for column in frame:
        dtype = column.dtype
        can_have_levels = dtype == pl.String or dtype.is_temporal() or dtype.is_integer()
        if column.name == value or not can_have_levels:
            continue
        size = column.n_unique()
        if _is_plain_integers(column, chosen):
            if not value or size > _MOST_NUMBERED_LEVELS:
                continue
        elif size > _MOST_LEVELS_PER_ROW * frame.height:
            if dtype == pl.String and role_of(column.name) in ("entity", None) and not groups:
                return []
            continue
        twin = _saying_the_same(frame, column.name, size, groups)
        if twin:
            twin.columns.append(column.name)
        elif size > 1 and len(groups) < _MOST_DIMENSIONS:
            groups.append(Dimension(columns=[column.name], role=None, size=size))
    return [_describe(frame, group, chosen) for group in groups]


def _is_plain_integers(column: pl.Series, chosen: list[str]) -> bool:
    """Tell whether a column has integers, and nothing to show that they are codes or periods."""
    name = column.name
    if not column.dtype.is_integer():
        return False
    is_named = is_code_name(name) or is_period_name(name) or role_of(name) or name in chosen
    return not is_named and not roles.is_period(column)


def _saying_the_same(
    frame: pl.DataFrame, name: str, size: int, groups: list[Dimension]
) -> Dimension | None:
    """Find the group whose levels go one to one with those of a column."""
    for group in groups:
        if group.size == size and distinct(frame, [group.name, name]) == size:
            return group
    return None


def _describe(frame: pl.DataFrame, group: Dimension, chosen: list[str]) -> Dimension:
    """Put the most readable of a group's columns first, and give the group its role."""
    column_roles = {name: role_of(name) for name in group.columns}
    for name in group.columns:
        if column_roles[name] not in ATTRIBUTES and roles.is_period(frame[name]):
            column_roles[name] = "period"
    has_period = "period" in column_roles.values()

    def drawbacks(name: str) -> tuple[bool, ...]:
        """List what speaks against a column, with the weightiest first."""
        role = column_roles[name]
        if role == "period":
            return name not in chosen, False, is_code_name(name), not is_period_name(name)
        only_describes = has_period or role in ATTRIBUTES
        is_unreadable = not roles.is_readable(frame[name])
        is_coded = frame[name].dtype != pl.String or roles.is_code(frame[name]) or is_unreadable
        return name not in chosen, only_describes, is_coded, is_unreadable, not role

    names = sorted(group.columns, key=drawbacks)
    present = (role for role in _ROLE_PRECEDENCE if role in column_roles.values())
    role = next(present, column_roles[names[0]])
    # Whatever their own heading, names that each go with a unit are those of series.
    if role is None and (
        holds_units(frame, names) or any(_may_be_units(frame[name]) for name in names[1:])
    ):
        role = "item"
    return Dimension(columns=names, role=role, size=group.size)


def _may_be_units(column: pl.Series) -> bool:
    """Tell whether half of a column's levels are units, or one is and its name has `unit` in it."""
    levels = levels_of(column)
    units = [level for level in levels[:_LEVELS_JUDGED] if is_unit(level)]
    # Single letters, such as the M for men, do not count.
    if all(re.fullmatch("[A-Za-z]", unit) for unit in units):
        return False
    return "unit" in column.name.casefold() or are_units(levels)


def holds_units(frame: pl.DataFrame, names: list[str]) -> bool:
    """Tell whether a column named like one of units has them. `Unit` may be an employer."""
    return any(are_units(levels_of(frame[name])) for name in names if role_of(name) == "unit")


def find_key(
    frame: pl.DataFrame, dimensions: list[Dimension], chosen: list[str]
) -> list[Dimension]:
    """Pick the fewest dimensions that tell the rows apart, or none if all of them do not.

    Each dimension is dropped in turn, the least likely first, if the rest do as well without it.
    """
    combinations = distinct(frame, names_of(dimensions))
    if combinations < _LEAST_SHARE_TOLD_APART * frame.height:
        return []
    key = list(dimensions)
    for dimension in sorted(dimensions, key=lambda part: (_likelihood(frame, part), -part.size)):
        # Years and quarters in one column tell their rows apart, but are not to be ranked together.
        if dimension.name in chosen or dimension.role == "frequency":
            continue
        if _alone_names_series(frame, dimension, key):
            continue
        others = [other for other in key if other is not dimension]
        if distinct(frame, names_of(others)) == combinations:
            key = others
    return key


def _likelihood(frame: pl.DataFrame, dimension: Dimension) -> int:
    """Rank how likely a dimension is to belong in the key, from 0 for flags to 4 for places."""
    is_text = frame[dimension.name].dtype == pl.String
    if dimension.role in ("remark", "scale") or (not dimension.role and not is_text):
        return 0
    if not dimension.role:
        return 1
    if dimension.role != "period" and is_code_name(dimension.name):
        return 2
    if dimension.role in ("unit", "breakdown"):
        return 3
    return 4


def _alone_names_series(frame: pl.DataFrame, dimension: Dimension, key: list[Dimension]) -> bool:
    """Tell whether a dimension must stay to name the series, though a unit tells them apart."""
    series = [other for other in key if other.role == "series"]
    items = [other for other in key if other.role == "item"]
    if series == [dimension] and (roles.is_code(frame[dimension.name]) or not items):
        return True
    if series + items != [dimension]:
        return False
    row_keys = [other.name for other in key if other.role in ("entity", "period")]
    if not row_keys:
        return False
    return distinct(frame, [*row_keys, dimension.name]) > distinct(frame, row_keys)


def are_nested(frame: pl.DataFrame, first: Dimension, second: Dimension) -> bool:
    """Tell whether two dimensions are like states and counties, and not like states and sexes.

    A few counties share a name, so there may be more pairs than counties, but not twice as many.
    """
    pairs = distinct(frame, [first.name, second.name])
    is_sparse = pairs <= _MOST_SHARE_OF_PAIRS_NESTED * first.size * second.size
    return is_sparse and pairs < 2 * max(first.size, second.size)


def totals_of(frame: pl.DataFrame, dimension: Dimension) -> Levels:
    """Find a dimension's levels that stand for all others, by their labels or by their codes.

    They are given as levels of `dimension.name`. Among frequencies, the annual one is the total.
    """
    for name in dimension.columns:
        levels = levels_of(frame[name])
        if dimension.role == "frequency":
            totals = [level for level in levels if code_and_label(level).code in ("A", "Annual")]
        else:
            totals = total_levels(levels)
        is_total_row = frame[name].cast(pl.String).is_in(totals)
        readable_totals = levels_of(frame[dimension.name].filter(is_total_row))
        if readable_totals:
            return readable_totals
    return []
