"""Which dimension is the entity, the period or the series, and what becomes of the others."""

import re
from dataclasses import dataclass, field

import polars as pl

from eigenindex.errors import InputError, argument, refusal, suggest
from eigenindex.importing.options import ReadingOptions
from eigenindex.importing.shaping import roles
from eigenindex.importing.shaping.dimensions import (
    Dimension,
    Levels,
    dimensions_of,
    hints_at_dimensions,
    holds_units,
    is_measure,
    key_among,
    levels_of,
    lies_within,
    totals_of,
)
from eigenindex.importing.shaping.roles import SERIES, distinct, role_of
from eigenindex.importing.table import among
from eigenindex.importing.vocabulary import is_period_name, is_unit, words
from eigenindex.messages import Message, msg, quoted

_OF_UNITS = re.compile("uni[td]|uom|einheit|currency|[单単]位|币种", re.I)
_SCALES = {"unit": 0, "ten": 1, "hundred": 2, "thousand": 3, "million": 6, "billion": 9}
_SCALES |= {"trillion": 12}


@dataclass
class Shape:
    """How to read a table. Without `series` it is wide, and only `fixed` matters.

    `fixed` has the levels to keep of each further dimension, as text, and `exempt` a column and its
    series that the dimension does not divide. Together the `series` columns name an indicator.
    `scale` is a column, and the power of ten for each of its levels.
    """

    fixed: dict[str, Levels] = field(default_factory=dict)
    exempt: dict[str, tuple[str, Levels]] = field(default_factory=dict)
    entity: list[str] = field(default_factory=list)
    period: str | None = None
    series: list[str] = field(default_factory=list)
    value: str = ""
    units: list[str] = field(default_factory=list)
    scale: tuple[str, dict[str, int]] | None = None
    notes: list[Message] = field(default_factory=list)

    @property
    def keys(self) -> list[str]:
        """The columns that identify a row once the table is wide."""
        return [*self.entity, self.period] if self.period else self.entity

    def within(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The rows at the fixed levels."""
        for name, levels in self.fixed.items():
            column, whole = self.exempt.get(name, (name, []))
            kept = frame[name].cast(pl.String).is_in(levels)
            frame = frame.filter(kept | frame[column].cast(pl.String).is_in(whole))
        return frame

    def fix(self, frame: pl.DataFrame, name: str, levels: Levels, at_total: bool) -> None:
        """Keep some levels of a dimension, and the series that have none.

        A series with one level, as maternal mortality has one sex, is its own total.
        """
        self.fixed[name] = levels
        self.notes.append(msg("shape.fixed", name=name, levels=quoted(levels)))
        named = [one for one in frame if role_of(one.name) == "series" and one.dtype == pl.String]
        if (
            series := max(sorted(named, key=roles.is_code), key=pl.Series.n_unique, default=None)
        ) is None:
            return
        level = pl.col("level")
        pairs = pl.DataFrame({"series": series, "level": frame[name].cast(pl.String)})
        pairs = pairs.unique(maintain_order=True).filter(pl.col("series").is_unique())
        own = level.is_null() | (~level.is_in(levels) & at_total)
        if whole := levels_of(pairs.filter(own)["series"]):
            self.exempt[name] = series.name, whole
            self.notes.append(msg("shape.undivided", name=name, names=quoted(whole)))


def shape_of(table: pl.DataFrame, options: ReadingOptions, value: str | None = None) -> Shape:
    """Find a table's shape, or stop and show the candidates. `value` is its column, if known."""
    shape = Shape()
    for name, levels in _chosen_levels(table, options.where).items():
        shape.fix(table, name, levels, at_total=False)
    frame = shape.within(table)
    measures = [one.name for one in frame if is_measure(one)]
    value = value or _value(frame, measures, options)
    if not (value or options.series or any(map(hints_at_dimensions, frame))):
        _check_units(frame, options)
        return shape
    entity = among(options.entity, frame.columns)
    series = among(options.series, frame.columns)
    every = dimensions_of(frame, value, [*entity, *series])
    key = key_among(frame, every, [*entity, *series])
    others = set(measures) - {value} - {name for one in key for name in one.columns}
    long = any(one.role in (*SERIES, "unit") for one in key)
    if others and not (series or long or options.value):
        value = None
    period = next((one for one in key if one.role == "period" and one.name not in entity), None)
    key = [one for one in key if one is not period]
    entities = _entities(frame, key, entity, series, long=bool(value))
    rest = [one for one in key if one not in entities]
    named = [one for one in rest if one.name in series or one.role in (*SERIES, "unit")]
    if any(one.role == "series" for one in named):
        # Beside the series, a `subject` or `item` with a total is one more breakdown.
        named = [
            one
            for one in named
            if one.role != "item" or one.name in series or not totals_of(frame, one)
        ]
    if not value:
        if entities and not entity:
            _check_wide(frame, every, named, measures)
        _fix_totals(shape, frame, [one for one in rest if one not in named] if entities else [])
        _check_units(shape.within(frame), options)
        return shape
    if not key or not (entities or period):
        named, rest = [], []
    elif not series and all(one.role == "unit" for one in named):
        named += _unnamed_series(frame, [one for one in rest if one not in named], bool(named))
    _settle(shape, frame, [one for one in rest if one not in named])
    shape.entity, shape.period = [one.name for one in entities], period.name if period else None
    if entities and not period:
        steady = (n for n in frame.columns if is_period_name(n) and n not in shape.fixed)
        shape.period = next(
            (n for n in steady if frame[n].n_unique() == 1 and frame[n].count()), None
        )
    named.sort(key=lambda one: (one.role == "unit", frame.columns.index(one.name)))
    shape.value, shape.series = value, [one.name for one in named]
    if shape.keys:
        _complete(shape, frame, every)
    if shape.series and (lost := _lost(table, shape, options)):
        shape.notes.append(msg("shape.series_lost", names=quoted(lost)))
    for one in every if entities and not shape.period else ():
        if one.role == "period" and one not in entities:
            periods = quoted(sorted(levels_of(frame[one.name])))
            shape.notes.append(msg("shape.mixed_periods", name=one.name, levels=periods))
    return shape


def _chosen_levels(frame: pl.DataFrame, where: tuple[str, ...]) -> dict[str, Levels]:
    fixed: dict[str, Levels] = {}
    for wanted, _, level in (one.partition("=") for one in where):
        for name in among([wanted], frame.columns):
            if level not in (levels := levels_of(frame[name])):
                hint = suggest(level, levels) or msg("phrase.it_has", names=quoted(levels, 20))
                raise refusal("shape.no_level", level=level, name=name, hint=hint)
            fixed.setdefault(name, []).append(level)
    return fixed


def _value(frame: pl.DataFrame, measures: list[str], options: ReadingOptions) -> str | None:
    if given := among(filter(None, [options.value]), frame.columns):
        if not frame[given[0]].dtype.is_numeric():
            raise refusal("shape.value_is_text", name=given[0])
        return given[0]
    named = [name for name in measures if role_of(name) == "value"]
    # `FactValueNumeric` and `Value` are one value written twice, but `value1` and `value2` are two.
    if named and len({tuple(words(name)) for name in named}) == len(named):
        return named[0]
    return measures[0] if len(measures) == 1 else None


def _entities(
    frame: pl.DataFrame, key: list[Dimension], chosen: list[str], series: list[str], long: bool
) -> list[Dimension]:
    if chosen:
        return [one for one in key if one.name in chosen]
    free = [one for one in key if one.name not in series]
    places = [one for one in free if one.role == "entity"]
    # Beside the country, a `location` with a total is town and countryside.
    found = [
        one
        for one in places
        if not totals_of(frame, one)
        or all(lies_within(frame, one, other) for other in places if other.size > one.size)
    ]
    workplaces = [one for one in free if one.role == "unit" and not holds_units(frame, one.columns)]
    unnamed = [one for one in free if one.role in (None, "remark")]
    if not found and (candidates := unnamed or workplaces):
        largest, *others = sorted(candidates, key=lambda one: -one.size)
        others = [one for one in others if not lies_within(frame, largest, one)]
        named = bool(series) or any(one.role in SERIES for one in free)
        untotalled = [one for one in others if not totals_of(frame, one)]
        if long and (untotalled or (others and not named and largest.size < 2 * others[0].size)):
            names = [one.name for one in (largest, *others)]
            raise refusal("shape.which_entity", names=quoted(names), option=argument(names[0]))
        found = [largest]
    nested = [one for one in unnamed if any(lies_within(frame, one, other) for other in found)]
    return [one for one in key if one in found or one in nested]


def _unnamed_series(frame: pl.DataFrame, rest: list[Dimension], units: bool) -> list[Dimension]:
    """With no column named like a series, the one dimension that can be it."""
    rest = [one for one in rest if one.role not in ("frequency", "period", "remark")]
    untotalled = [one for one in rest if not one.role and not totals_of(frame, one)]
    candidates = untotalled if units else untotalled or [d for d in rest if not d.role] or rest
    if len(candidates) > 1:
        names = [one.name for one in candidates]
        raise refusal("shape.which_series", names=quoted(names), option=argument(names[0]))
    return candidates


def _fix_totals(shape: Shape, frame: pl.DataFrame, further: list[Dimension]) -> None:
    for one in further:
        if levels := totals_of(frame, one):
            shape.fix(frame, one.name, levels, at_total=one.role != "frequency")


def _settle(shape: Shape, frame: pl.DataFrame, further: list[Dimension]) -> None:
    """Fix each further dimension at its total, or ask about all that have none."""
    _fix_totals(shape, frame, further)
    frame = shape.within(frame)
    if frame.is_empty():
        names = [one.name for one in further]
        raise refusal("shape.which_series", names=quoted(names), option=argument(names[0]))
    problems = [
        msg(
            "shape.which_level",
            name=one.name,
            levels=quoted(levels, 12),
            where=argument(f"{one.name}={levels[0]}"),
            series=argument(one.name),
        )
        for one in further
        if one.name not in shape.fixed and len(levels := levels_of(frame[one.name])) > 1
    ]
    if problems:
        raise InputError(*problems)


def _check_wide(
    frame: pl.DataFrame, every: list[Dimension], named: list[Dimension], measures: list[str]
) -> None:
    """Stop where rows of different series or units would be ranked against each other."""
    mixed = [one for one in named if one.role not in ("item", "unit")]
    mixed += [one for one in every if one.role == "unit" and holds_units(frame, one.columns)]
    if mixed and measures:
        name = mixed[0].name
        raise refusal(
            "shape.which_value",
            name=name,
            names=quoted(measures),
            value=argument(measures[0]),
            where=argument(f"{name}={levels_of(frame[name])[0]}"),
        )


def _check_units(frame: pl.DataFrame, options: ReadingOptions) -> None:
    """Stop a wide table whose rows differ in unit. Nothing shows which columns are in it."""
    for one in () if options.entity else frame:
        scale = role_of(one.name) == "scale"
        if not (scale or _OF_UNITS.search(one.name)) or len(levels := levels_of(one)) < 2:
            continue
        # A column of numbers called `scale` may be an indicator.
        scaled = scale and (one.dtype == pl.String or "mult" in one.name.casefold())
        if (scaled and _powers(one)) or 2 * sum(map(is_unit, levels[:200])) >= len(levels[:200]):
            where = argument(f"{one.name}={levels[0]}")
            raise refusal("shape.mixed_units", name=one.name, levels=quoted(levels), where=where)


def _lost(table: pl.DataFrame, shape: Shape, options: ReadingOptions) -> Levels:
    """The series that have no row at the fixed levels, unless the user chose among series."""
    if any(role_of(name) in SERIES for name in _chosen_levels(table, options.where)):
        return []
    kept = set(levels_of(series_names(shape.within(table), shape)))
    return [name for name in levels_of(series_names(table, shape)) if name not in kept]


def series_names(frame: pl.DataFrame, shape: Shape) -> pl.Series:
    """The indicator that each row of a long table holds."""
    parts = roles.by_place(frame[name].cast(pl.String) for name in shape.series)
    names = parts.select(pl.concat_str(pl.all(), separator=", ", ignore_nulls=True))
    return names.to_series().replace("", None)


def _complete(shape: Shape, table: pl.DataFrame, every: list[Dimension]) -> None:
    """Name a lone series, and see that each series is in one unit and at one scale."""
    frame = shape.within(table)
    frame = frame.filter(frame[shape.value].is_not_null())
    texts = [one for one in frame if one.dtype == pl.String and one.name not in shape.keys]
    constant = [one for one in texts if one.n_unique() == 1 and one.count()]
    lone = [one for one in constant if role_of(one.name) == "series"]
    if not shape.series:
        shape.series = [one.name for one in sorted(lone, key=roles.is_code)[:1]]
    units = (one for one in texts if role_of(one.name) == "unit")
    shape.units = [one.name for one in sorted(units, key=roles.is_code)]
    # Where one label serves several codes, its unit may tell them apart as well.
    worded = [
        one.name for one in every if one.role in SERIES and not roles.is_code(frame[one.name])
    ]
    if worded and any(roles.is_code(frame[name]) for name in set(shape.series) - {*shape.units}):
        worded += shape.units[:1]
        if (
            len({distinct(table, one) for one in (worded, shape.series, worded + shape.series)})
            == 1
        ):
            shape.series = worded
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
    # SDMX writes `3: Thousands`.
    plain = {one: one.partition(":")[0].casefold().removesuffix("s") for one in levels_of(column)}
    return {k: known[v] for k, v in plain.items()} if known.keys() >= {*plain.values()} else None
