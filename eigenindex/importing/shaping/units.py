"""Keep values in different units, or with different multipliers, from being ranked together.

    Country  Series  Unit     Scale      Value
    Chile    GDP     USD      Billions   301       These two are multiplied out.
    Tonga    GDP     USD      Millions   518
    Chile    GDP     Percent  Units      2.4       This one becomes an indicator of its own.

A wide table does not show which of its columns a unit is for, so there the user is asked.
"""

import re
from dataclasses import replace

import polars as pl

from eigenindex.importing import doubts
from eigenindex.importing.shaping.dimensions import Dimension, holds_units, levels_of
from eigenindex.importing.shaping.roles import by_place, distinct, is_code, role_of
from eigenindex.importing.shaping.shape import Scale, Shape, series_names
from eigenindex.importing.vocabulary import are_units, code_and_label, is_unit
from eigenindex.messages import msg, quoted

_NAMED_FOR_UNITS = re.compile("uni[td]|uom|einheit|currency|[单単]位|币种", re.I)
# A column of another name is checked for units only if its first rows have few levels. That spares
# the columns of names.
_MOST_UNITS = 50
_ROWS_JUDGED = 10_000

# A multiplier is a word, or the power of ten itself, as in SDMX.
_POWERS_OF_TEN = {
    "unit": 0, "ten": 1, "hundred": 2, "thousand": 3, "million": 6, "billion": 9, "trillion": 12,
    **{str(power): power for power in range(-6, 16)},
}  # fmt: skip


def require_one_unit(frame: pl.DataFrame) -> None:
    """Raise `DoubtError` if the rows of a wide table differ in unit or in multiplier.

    The choices are to take the rows in one unit, or to rank them all the same.
    """
    for column in frame:
        if not _has_several_units(column):
            continue
        levels = levels_of(column)
        choices = doubts.at_levels(column.name, levels)
        row_names = [text for text in frame if text.dtype == pl.String and text.is_unique().all()]
        if row_names:
            choices.append(doubts.to_rank(row_names[0].name))
        question = msg("shape.mixed_units", name=column.name, levels=quoted(levels))
        raise doubts.DoubtError(question, choices)


def _has_several_units(column: pl.Series) -> bool:
    """Tell whether a column gives the rows of a wide table different units or multipliers.

    If its heading names a unit or a scale, its levels only have to bear that out. Under any other
    heading, every level must be a unit.
    """
    is_scale = role_of(column.name) == "scale"
    if not is_scale and not _NAMED_FOR_UNITS.search(column.name):
        return _has_only_units(column)
    levels = levels_of(column)
    if len(levels) < 2:
        return False
    # A column of numbers called `scale` may be an indicator.
    may_multiply = is_scale and (column.dtype == pl.String or "mult" in column.name.casefold())
    return bool(may_multiply and _powers_of_ten(column)) or are_units(levels)


def _has_only_units(column: pl.Series) -> bool:
    """Tell whether every level is a unit, and at least two are more than a capital letter."""
    if column.dtype != pl.String or not 1 < column.head(_ROWS_JUDGED).n_unique() <= _MOST_UNITS:
        return False
    levels = levels_of(column)
    spelled_out = [level for level in levels if not re.fullmatch("[A-Z]", level)]
    return all(map(is_unit, levels)) and len(spelled_out) > 1


def separate_units(shape: Shape, frame: pl.DataFrame, dimensions: list[Dimension]) -> Shape:
    """Return the shape of a long table, changed so that each series has one unit and one scale."""
    for dimension in dimensions:
        name = dimension.name
        if dimension.role not in ("unit", "scale") or name in (*shape.series, *shape.keys):
            continue
        varies_within_series = distinct(frame, [*shape.series, name]) > distinct(
            frame, shape.series
        )
        if not varies_within_series:
            continue
        powers = _powers_of_ten(frame[name])
        if dimension.role == "scale" and powers:
            shape = replace(shape, scale=Scale(name, powers))
            shape = shape.with_note(msg("shape.scaled", name=name))
        elif _names_organizations(frame, dimension, shape.entity):
            shape = replace(shape, units=[])
        else:
            shape = replace(shape, series=[*shape.series, name])
            shape = shape.with_note(msg("shape.split_by_unit", name=name))
    return shape


def _names_organizations(frame: pl.DataFrame, dimension: Dimension, entity: list[str]) -> bool:
    """Tell whether a column called `Unit` or 单位 names organizations, and no units of measure.

    Both words can mean either. Such a column has one name for each entity.
    """
    name = dimension.name
    if holds_units(frame, dimension.columns) or name.casefold() not in ("unit", "单位"):
        return False
    return not is_code(frame[name]) and distinct(frame, [*entity, name]) == distinct(frame, entity)


def _powers_of_ten(column: pl.Series) -> dict[str, int] | None:
    """Map each level to the power of ten that it stands for, or return None if one is unknown."""
    powers = {}
    for level in levels_of(column):
        word = code_and_label(level).code.casefold().removesuffix("s")
        if word not in _POWERS_OF_TEN:
            return None
        powers[level] = _POWERS_OF_TEN[word]
    return powers


def units_of(frame: pl.DataFrame, shape: Shape) -> dict[str, str]:
    """Map each indicator of a long table to its unit, unless its name has that already.

    A multiplier that was not multiplied out is part of the unit: "USD (Billions)".
    """
    if not shape.units:
        return {}
    frame = frame.filter(frame[shape.value].is_not_null())
    units = frame[shape.units[0]]
    scales = [column for column in frame if role_of(column.name) == "scale"]
    if scales and not shape.scale:
        # A multiplier in words reads better than its code.
        scale = min(scales, key=lambda column: column.dtype != pl.String)
        units = (units + " (" + _worded_multipliers(scale) + ")").fill_null(units)
    pairs = by_place([series_names(frame, shape), units]).drop_nulls().unique()
    return {name: unit for name, unit in pairs.rows() if unit not in name}


def _worded_multipliers(scale: pl.Series) -> pl.Series:
    """Write the power 6 as "× 1e6", keep a word as it is, and blank a multiplier of one."""
    texts = scale.cast(pl.String).str.replace(r"(?i)^(0|(0: )?units?)$", "")
    return texts.str.replace(r"^(-?\d+)(:.*)?$", "× 1e$1").replace("", None)


def scaled_values(frame: pl.DataFrame, shape: Shape) -> pl.Series:
    """Return a long table's values, with differing multipliers multiplied out."""
    if not shape.scale:
        return frame[shape.value]
    factors = {level: 10.0**power for level, power in shape.scale.powers.items()}
    multipliers = frame[shape.scale.column].cast(pl.String).replace_strict(factors, default=1.0)
    return frame[shape.value] * multipliers
