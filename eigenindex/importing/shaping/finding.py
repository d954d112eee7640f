"""Which dimension is the entity, the period or the series."""

from dataclasses import dataclass

import polars as pl

from eigenindex.errors import refusal
from eigenindex.importing import doubts
from eigenindex.importing.options import ReadingOptions
from eigenindex.importing.shaping import breakdowns, roles, units
from eigenindex.importing.shaping.dimensions import (
    Dimension,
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
from eigenindex.importing.shaping.shape import Shape
from eigenindex.importing.table import among
from eigenindex.importing.vocabulary import is_period_name, words
from eigenindex.messages import msg, quoted


def shape_of(table: pl.DataFrame, options: ReadingOptions, value: str | None = None) -> Shape:
    """Find a table's shape, or stop and show the candidates. `value` is its column, if known."""
    shape, chosen = Shape(), breakdowns.chosen_levels(table, options.where)
    for name, levels in chosen.items():
        breakdowns.fix(shape, table, name, levels, at_total=False)
    frame = shape.within(table)
    measures = [one.name for one in frame if is_measure(one)]
    value = value or _value(frame, measures, options)
    if value or options.series or any(map(hints_at_dimensions, frame)):
        found = _sorted_out(frame, options, value, measures)
        if found.value:
            _as_long(shape, frame, found, guess=not options.series)
            if shape.series and not any(role_of(name) in SERIES for name in chosen):
                breakdowns.note_lost_series(shape, table, chosen)
            _check_honoured(shape, options)
            return shape
        if options.series and len(measures) > 1:
            question = msg("shape.which_value", names=quoted(measures))
            raise doubts.DoubtError(question, doubts.as_values(measures))
        if found.entities:
            if not options.entity:
                _require_one_series(frame, found, measures)
            breakdowns.fix_totals(shape, frame, _spare_entities(frame, found))
    _check_honoured(shape, options)
    if not options.entity:
        units.require_one_unit(shape.within(frame))
    return shape


def _check_honoured(shape: Shape, options: ReadingOptions) -> None:
    """An option that says how a table is long is never passed over."""
    if options.series and not shape.series:
        raise refusal("shape.no_series", names=quoted(options.series))
    if options.value and not shape.series:
        raise refusal("shape.not_long", name=options.value)


@dataclass(frozen=True)
class _Found:
    """A table's dimensions. The last four tell its rows apart. Without a `value` it is wide."""

    value: str | None
    every: list[Dimension]
    entities: list[Dimension]
    period: Dimension | None
    series: list[Dimension]
    further: list[Dimension]


def _sorted_out(
    frame: pl.DataFrame, options: ReadingOptions, value: str | None, measures: list[str]
) -> _Found:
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
    return _Found(value, every, entities, period, named, [one for one in rest if one not in named])


def _spare_entities(frame: pl.DataFrame, found: _Found) -> list[Dimension]:
    """The further dimensions at whose total most entities have a row."""
    names = [entity.name for entity in found.entities]
    spared = []
    for dimension in found.further:
        at_total = frame[dimension.name].cast(pl.String).is_in(totals_of(frame, dimension))
        if 2 * distinct(frame.filter(at_total), names) > distinct(frame, names):
            spared.append(dimension)
    return spared


def _as_long(shape: Shape, frame: pl.DataFrame, found: _Found, guess: bool) -> None:
    """Complete the shape of a table with one column of values."""
    entities, period, series, further = found.entities, found.period, found.series, found.further
    if not (entities or period):
        series, further = [], []
    elif guess and all(one.role == "unit" for one in series):
        series = series + _unnamed_series(frame, further, bool(series))
    breakdowns.settle(shape, frame, [one for one in further if one not in series])
    series = sorted(series, key=lambda one: (one.role == "unit", frame.columns.index(one.name)))
    shape.value, shape.series = str(found.value), [one.name for one in series]
    shape.entity, shape.period = [one.name for one in entities], period.name if period else None
    if entities and not period:
        steady = (n for n in frame.columns if is_period_name(n) and n not in shape.fixed)
        shape.period = next(
            (n for n in steady if frame[n].n_unique() == 1 and frame[n].count()), None
        )
    if shape.keys:
        valued = shape.within(frame.filter(frame[shape.value].is_not_null()))
        _name_series(shape, frame, valued, found.every)
        units.part_by_unit(shape, valued, found.every)
    for one in found.every if entities and not shape.period else ():
        if one.role == "period" and one not in entities:
            periods = quoted(sorted(levels_of(frame[one.name])))
            shape.notes.append(msg("shape.mixed_periods", name=one.name, levels=periods))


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
            question = msg("shape.which_entity", names=quoted(names))
            # Men, women and their total are too few to rank.
            enough = [d.name for d in others if d.size - len(totals_of(frame, d)) > 2]
            raise doubts.DoubtError(question, map(doubts.to_rank, [largest.name, *enough]))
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
        raise breakdowns.which_series(names)
    return candidates


def _require_one_series(frame: pl.DataFrame, found: _Found, measures: list[str]) -> None:
    """Stop where rows of different series or units would be ranked against each other."""
    mixed = [one for one in found.series if one.role not in ("item", "unit")]
    mixed += [one for one in found.every if one.role == "unit" and holds_units(frame, one.columns)]
    if mixed and measures:
        name = mixed[0].name
        levels = levels_of(frame[name])
        choices = [*doubts.as_values(measures), *doubts.at_levels(name, levels)]
        choices.append(doubts.to_rank(*(entity.name for entity in found.entities), name))
        question = msg("shape.unlike_rows", name=name, levels=quoted(levels))
        raise doubts.DoubtError(question, choices)


def _name_series(
    shape: Shape, table: pl.DataFrame, frame: pl.DataFrame, every: list[Dimension]
) -> None:
    """Name a lone series, and prefer labels to codes. `frame` has the rows that will be used."""
    texts = [one for one in frame if one.dtype == pl.String and one.name not in shape.keys]
    constant = [one for one in texts if one.n_unique() == 1 and one.count()]
    lone = [one for one in constant if role_of(one.name) == "series"]
    if not shape.series:
        shape.series = [one.name for one in sorted(lone, key=roles.is_code)[:1]]
    of_units = (one for one in texts if role_of(one.name) == "unit")
    shape.units = [one.name for one in sorted(of_units, key=roles.is_code)]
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
