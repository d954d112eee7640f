"""Units and multipliers, which keep values from being ranked against each other."""

import re

import polars as pl

from eigenindex.importing import doubts
from eigenindex.importing.shaping import roles
from eigenindex.importing.shaping.dimensions import (
    Dimension,
    holds_units,
    levels_of,
)
from eigenindex.importing.shaping.roles import by_place, distinct, role_of
from eigenindex.importing.shaping.shape import Shape, series_names
from eigenindex.importing.vocabulary import are_units, code_and_label, is_unit
from eigenindex.messages import msg, quoted

_OF_UNITS = re.compile("uni[td]|uom|einheit|currency|[单単]位|币种", re.I)
_MOST_UNITS = 50
_SCALES = {"unit": 0, "ten": 1, "hundred": 2, "thousand": 3, "million": 6, "billion": 9}
_SCALES |= {"trillion": 12}


def require_one_unit(frame: pl.DataFrame) -> None:
    """Stop a wide table whose rows differ in unit. Nothing shows which columns are in it."""
    for column in frame:
        if not _has_several_units(column):
            continue
        levels = levels_of(column)
        choices = doubts.at_levels(column.name, levels)
        names = (text for text in frame if text.dtype == pl.String and text.is_unique().all())
        choices += [doubts.to_rank(text.name) for text in names][:1]
        question = msg("shape.mixed_units", name=column.name, levels=quoted(levels))
        raise doubts.DoubtError(question, choices)


def _has_several_units(column: pl.Series) -> bool:
    scale = role_of(column.name) == "scale"
    if not (scale or _OF_UNITS.search(column.name)):
        # Under any other name, every level has to be a unit, and no mere letter.
        if column.dtype != pl.String or not 1 < column.head(10_000).n_unique() <= _MOST_UNITS:
            return False
        levels = levels_of(column)
        return all(map(is_unit, levels)) and sum(not re.fullmatch("[A-Z]", n) for n in levels) > 1
    levels = levels_of(column)
    # A column of numbers called `scale` may be an indicator.
    multiplies = scale and (column.dtype == pl.String or "mult" in column.name.casefold())
    return len(levels) > 1 and bool((multiplies and _powers(column)) or are_units(levels))


def part_by_unit(shape: Shape, frame: pl.DataFrame, every: list[Dimension]) -> None:
    """See that each series of a long table is in one unit and at one scale."""
    for one in every:
        if one.role not in ("unit", "scale") or one.name in (*shape.series, *shape.keys):
            continue
        if distinct(frame, [*shape.series, one.name]) == distinct(frame, shape.series):
            continue
        if one.role == "scale" and (powers := _powers(frame[one.name])):
            shape.scale = one.name, powers
            shape.notes.append(msg("shape.scaled", name=one.name))
        elif not holds_units(frame, one.columns) and _describes(frame, one, shape.entity):
            shape.units = []
        else:
            shape.series.append(one.name)
            shape.notes.append(msg("shape.split_by_unit", name=one.name))


def _describes(frame: pl.DataFrame, one: Dimension, entity: list[str]) -> bool:
    ambiguous = one.name.casefold() in ("unit", "单位") and not roles.is_code(frame[one.name])
    return ambiguous and distinct(frame, [*entity, one.name]) == distinct(frame, entity)


def _powers(column: pl.Series) -> dict[str, int] | None:
    """The power of ten that each level stands for, if all are known."""
    known = _SCALES | {str(n): n for n in range(-6, 16)}
    plain = {one: code_and_label(one)[0].casefold().removesuffix("s") for one in levels_of(column)}
    return {k: known[v] for k, v in plain.items()} if known.keys() >= {*plain.values()} else None


def units_of(frame: pl.DataFrame, shape: Shape) -> dict[str, str]:
    """The unit of each indicator, with any multiplier that its values still have."""
    if not shape.units:
        return {}
    scales = [n for n in frame.columns if role_of(n) == "scale" and not shape.scale]
    scales.sort(key=lambda name: frame[name].dtype != pl.String)
    frame = frame.filter(frame[shape.value].is_not_null())
    units = frame[shape.units[0]]
    for name in scales[:1]:
        scale = frame[name].cast(pl.String).str.replace(r"(?i)^(0|(0: )?units?)$", "")
        scale = scale.str.replace(r"^(-?\d+)(:.*)?$", "× 1e$1").replace("", None)
        units = (units + " (" + scale + ")").fill_null(units)
    pairs = by_place([series_names(frame, shape), units])
    return {name: unit for name, unit in pairs.drop_nulls().unique().rows() if unit not in name}


def scaled(frame: pl.DataFrame, shape: Shape) -> pl.Series:
    """The values, with differing multipliers multiplied out."""
    if not shape.scale:
        return frame[shape.value]
    name, powers = shape.scale
    factors = {level: 10.0**power for level, power in powers.items()}
    return frame[shape.value] * frame[name].cast(pl.String).replace_strict(factors, default=1.0)
