"""Decide whether a table is long, and which dimension is its entity, its period and its series.

    Country   Year     Indicator   Sex        Unit    Value
    Chile     2020     Life span   Total      Years   80.2
    entity    period   series      further    unit    value

`shape_of` is the entry, for both an import and a draft. It goes by the user's options, then by the
roles of the columns' names, and then by what is left over. Where that leaves several candidates, it
raises a `DoubtError` that offers each.
"""

from dataclasses import dataclass, replace

import polars as pl

from eigenindex.errors import refusal
from eigenindex.importing import doubts
from eigenindex.importing.options import ReadingOptions
from eigenindex.importing.shaping import breakdowns, units
from eigenindex.importing.shaping.dimensions import (
    Dimension,
    are_nested,
    find_dimensions,
    find_key,
    hints_at_dimensions,
    holds_units,
    is_measure,
    levels_of,
    names_of,
    totals_of,
)
from eigenindex.importing.shaping.roles import SERIES, describes, distinct, is_code, role_of
from eigenindex.importing.shaping.shape import Shape
from eigenindex.importing.table import existing_columns
from eigenindex.importing.vocabulary import is_period_name, words
from eigenindex.messages import msg, quoted

# Men, women and their total are too few to be offered as what is ranked.
_FEWEST_ENTITIES = 3
# Of unnamed dimensions, the largest is taken for the entity if it is this many times the next.
_CLEARLY_LARGER = 2


@dataclass(frozen=True, kw_only=True)
class _Assignment:
    """What each dimension of a table is. The last four fields together tell its rows apart.

    Attributes:
        value: The column of values, or None if the table is wide.
        dimensions: All its dimensions, also those that the key does not need.
        entities: Those that name an entity.
        period: That of the periods.
        series: Those that name an indicator or its unit.
        further: The rest of the key, such as sex and age.
    """

    value: str | None
    dimensions: list[Dimension]
    entities: list[Dimension]
    period: Dimension | None
    series: list[Dimension]
    further: list[Dimension]


def shape_of(table: pl.DataFrame, options: ReadingOptions, value: str | None = None) -> Shape:
    """Find a table's shape. `value` is its column of values, if the caller made that column.

    Raises:
        DoubtError: If the shape is in doubt, or rows in different units would be ranked together.
        InputError: If an option cannot be honoured.
    """
    shape = Shape()
    chosen_levels = breakdowns.chosen_levels(table, options.where)
    for name, levels in chosen_levels.items():
        shape = breakdowns.fix_levels(shape, table, name, levels, at_total=False)
    if options.numbers_rows:
        _check_honoured(shape, options)
        return shape
    frame = shape.within(table)
    measures = [column.name for column in frame if is_measure(column)]
    value = value or _value_column(frame, measures, options)

    # An ordinary wide table has no sign of dimensions, and is spared the search.
    if value or options.series or any(map(hints_at_dimensions, frame)):
        assignment = _assign_dimensions(frame, options, value, measures)
        if assignment.value:
            shape = _long_shape(shape, frame, assignment, options)
            user_chose_series = any(role_of(name) in SERIES for name in chosen_levels)
            if shape.series and not user_chose_series:
                shape = breakdowns.note_lost_series(shape, table, chosen_levels)
            _check_honoured(shape, options)
            return shape
        shape = _wide_shape(shape, frame, assignment, options, measures)
    _check_honoured(shape, options)
    if not options.entity:
        units.require_one_unit(shape.within(frame))
    return shape


def _check_honoured(shape: Shape, options: ReadingOptions) -> None:
    """Refuse an option that says how a table is long, if it was not found to be."""
    if options.series and not shape.series:
        raise refusal("shape.no_series", names=quoted(options.series))
    if options.value and not shape.series:
        raise refusal("shape.not_long", name=options.value)


def _value_column(frame: pl.DataFrame, measures: list[str], options: ReadingOptions) -> str | None:
    """Find the column that `--value` names, or one named like `Value`, or the only measure."""
    if options.value:
        for name in existing_columns([options.value], frame.columns):
            if not frame[name].dtype.is_numeric():
                raise refusal("shape.value_is_text", name=name)
            return name
    named = [name for name in measures if role_of(name) == "value"]
    # `FactValueNumeric` and `Value` are one value written twice, but `value1` and `value2` are two.
    if named and len({tuple(words(name)) for name in named}) == len(named):
        return named[0]
    if len(measures) == 1:
        return measures[0]
    return None


def _assign_dimensions(
    frame: pl.DataFrame, options: ReadingOptions, value: str | None, measures: list[str]
) -> _Assignment:
    """Find the key, and take from it the period, then the entities, and then the series."""
    given_entity = existing_columns(options.entity, frame.columns)
    given_series = existing_columns(options.series, frame.columns)
    given_period = existing_columns(options.period_columns, frame.columns)
    given = [*given_entity, *given_series, *given_period]
    dimensions = find_dimensions(frame, value, given)
    key = find_key(frame, dimensions, given)

    # With other measures beside it and nothing to name series, `value` is one indicator of many.
    other_measures = set(measures).difference([value], *(part.columns for part in key))
    has_series = any(part.role in (*SERIES, "unit") for part in key)
    if other_measures and not (given_series or has_series or options.value):
        value = None

    periods = [part for part in key if part.role == "period" and part.name not in given_entity]
    if options.period:
        periods = [part for part in key if part.name in given_period]
    period = next(iter(periods), None)
    key = [part for part in key if part is not period]
    if given_entity:
        entities = [part for part in key if part.name in given_entity]
    else:
        entities = _find_entities(frame, key, given_series, is_long=bool(value))
    rest = [part for part in key if part not in entities]
    series = _named_series(frame, rest, given_series)
    return _Assignment(
        value=value,
        dimensions=dimensions,
        entities=entities,
        period=period,
        series=series,
        further=[part for part in rest if part not in series],
    )


def _find_entities(
    frame: pl.DataFrame, key: list[Dimension], given_series: list[str], *, is_long: bool
) -> list[Dimension]:
    """Take the dimensions named like places, or else the largest unnamed one, with any nested."""
    free = [part for part in key if part.name not in given_series]
    places = [part for part in free if part.role == "entity"]
    entities = [place for place in places if not _is_breakdown(frame, place, places)]
    unnamed = [part for part in free if part.role in (None, "remark")]
    workplaces = [
        part for part in free if part.role == "unit" and not holds_units(frame, part.columns)
    ]
    candidates = unnamed or workplaces
    if candidates and not entities:
        largest, *smaller = sorted(candidates, key=lambda part: -part.size)
        if is_long:
            rivals = [part for part in smaller if not are_nested(frame, largest, part)]
            has_series = bool(given_series) or any(part.role in SERIES for part in free)
            _require_clear_entity(frame, largest, rivals, has_series=has_series)
        entities = [largest]
    nested = [part for part in unnamed if _is_nested_with_any(frame, part, entities)]
    return [part for part in key if part in entities or part in nested]


def _is_nested_with_any(frame: pl.DataFrame, dimension: Dimension, others: list[Dimension]) -> bool:
    return any(are_nested(frame, dimension, other) for other in others)


def _is_breakdown(frame: pl.DataFrame, place: Dimension, places: list[Dimension]) -> bool:
    """Tell whether a place has a total and crosses a larger one, as town and countryside do."""
    larger = [other for other in places if other.size > place.size]
    has_total = bool(totals_of(frame, place))
    return has_total and not all(are_nested(frame, place, other) for other in larger)


def _require_clear_entity(
    frame: pl.DataFrame, largest: Dimension, rivals: list[Dimension], *, has_series: bool
) -> None:
    """Ask what is ranked if a rival has no total, or is about as large and could be the series."""
    if not rivals:
        return
    all_have_totals = all(totals_of(frame, rival) for rival in rivals)
    if all_have_totals and (has_series or largest.size >= _CLEARLY_LARGER * rivals[0].size):
        return
    question = msg("shape.which_entity", names=quoted(names_of([largest, *rivals])))
    rankable = [
        rival for rival in rivals if rival.size - len(totals_of(frame, rival)) >= _FEWEST_ENTITIES
    ]
    raise doubts.DoubtError(question, map(doubts.to_rank, names_of([largest, *rankable])))


def _named_series(
    frame: pl.DataFrame, rest: list[Dimension], given_series: list[str]
) -> list[Dimension]:
    """Pick the dimensions that `--series` names, or that are named like series or units."""
    named = [part for part in rest if part.name in given_series or part.role in (*SERIES, "unit")]
    if not any(part.role == "series" for part in named):
        return named
    # Beside the series, a `subject` or `item` with a total is one more breakdown.
    return [
        part
        for part in named
        if part.role != "item" or part.name in given_series or not totals_of(frame, part)
    ]


def _wide_shape(
    shape: Shape,
    frame: pl.DataFrame,
    assignment: _Assignment,
    options: ReadingOptions,
    measures: list[str],
) -> Shape:
    """Complete the shape of a table with several columns of values, by fixing its breakdowns."""
    if options.series and len(measures) > 1:
        values = _differing_by_series(frame, assignment, measures) or measures
        question = msg("shape.which_value", names=quoted(values))
        raise doubts.DoubtError(question, doubts.as_values(values))
    if not assignment.entities:
        return shape
    if not options.entity:
        _require_one_series(frame, assignment, measures)

    # A total stands beside its parts, so most combinations of the other keys have a row at it.
    # Among records, an answer like `all paid back` has only rows of its own.
    keys = names_of([*assignment.entities, *assignment.further])
    fixable = []
    for dimension in assignment.further:
        others = [name for name in keys if name != dimension.name]
        at_total = frame[dimension.name].cast(pl.String).is_in(totals_of(frame, dimension))
        if distinct(frame.filter(at_total), others) > distinct(frame, others) / 2:
            fixable.append(dimension)
    return breakdowns.fix_totals(shape, frame, fixable)


def _differing_by_series(
    frame: pl.DataFrame, assignment: _Assignment, measures: list[str]
) -> list[str]:
    """Keep the measures that could be the values: they describe neither entities nor series."""
    series = names_of(assignment.series)
    others = names_of([*assignment.entities, *assignment.further])
    if assignment.period:
        others.append(assignment.period.name)
    return [
        name
        for name in measures
        if not describes(frame, name, series) and not describes(frame, name, others)
    ]


def _require_one_series(frame: pl.DataFrame, assignment: _Assignment, measures: list[str]) -> None:
    """Ask what to do where a wide table's rows of different series or units would be ranked."""
    unlike = [part for part in assignment.series if part.role not in ("item", "unit")]
    unlike += [
        dimension
        for dimension in assignment.dimensions
        if dimension.role == "unit" and holds_units(frame, dimension.columns)
    ]
    if not unlike or not measures:
        return
    name = unlike[0].name
    levels = levels_of(frame[name])
    choices = [
        *doubts.as_values(measures),
        *doubts.at_levels(name, levels),
        doubts.to_rank(*names_of(assignment.entities), name),
    ]
    raise doubts.DoubtError(msg("shape.unlike_rows", name=name, levels=quoted(levels)), choices)


def _long_shape(
    shape: Shape, frame: pl.DataFrame, assignment: _Assignment, options: ReadingOptions
) -> Shape:
    """Complete the shape of a table with one column of values."""
    shape = replace(shape, value=str(assignment.value), entity=names_of(assignment.entities))
    if not assignment.entities and not assignment.period:
        # Nothing would be left to identify a row, so the table stays as it is.
        return shape

    series = assignment.series
    if not options.series and all(part.role == "unit" for part in series):
        series = series + _unnamed_series(frame, assignment.further, has_units=bool(series))
    further = [part for part in assignment.further if part not in series]
    shape = breakdowns.fix_all(shape, frame, further)
    # An indicator's name has its parts in the table's order, and its unit last.
    series = sorted(series, key=lambda part: (part.role == "unit", frame.columns.index(part.name)))
    shape = replace(shape, series=names_of(series), period=_period_column(shape, frame, assignment))

    used_rows = shape.within(frame.filter(frame[shape.value].is_not_null()))
    shape = _add_constant_names(shape, used_rows)
    shape = _prefer_labels(shape, frame, used_rows, assignment.dimensions)
    shape = units.separate_units(shape, used_rows, assignment.dimensions)
    if not shape.period:
        shape = _note_mixed_periods(shape, frame, assignment)
    return shape


def _unnamed_series(
    frame: pl.DataFrame, further: list[Dimension], *, has_units: bool
) -> list[Dimension]:
    """Find the dimension that names the series, where no column is named like one.

    The likeliest has no role and no total. If units name the series already, no other will do.
    """
    possible = [part for part in further if part.role not in ("frequency", "period", "remark")]
    unnamed = [part for part in possible if not part.role]
    candidates = [part for part in unnamed if not totals_of(frame, part)]
    if not has_units:
        candidates = candidates or unnamed or possible
    if len(candidates) > 1:
        raise breakdowns.ask_which_series(names_of(candidates))
    return candidates


def _period_column(shape: Shape, frame: pl.DataFrame, assignment: _Assignment) -> str | None:
    """Name the dimension of periods, or else a column of periods that has only one."""
    if assignment.period:
        return assignment.period.name
    for column in frame:
        is_candidate = is_period_name(column.name) and column.name not in shape.fixed
        if is_candidate and _is_constant(column):
            return column.name
    return None


def _is_constant(column: pl.Series) -> bool:
    return column.n_unique() == 1 and column.count() > 0


def _add_constant_names(shape: Shape, used_rows: pl.DataFrame) -> Shape:
    """Add the columns of units, and that of a lone series, which need not be dimensions."""
    texts = [
        column
        for column in used_rows
        if column.dtype == pl.String and column.name not in shape.keys
    ]
    lone = [column for column in texts if role_of(column.name) == "series" and _is_constant(column)]
    if lone and not shape.series:
        shape = replace(shape, series=[min(lone, key=is_code).name])
    unit_columns = [column for column in texts if role_of(column.name) == "unit"]
    return replace(shape, units=[column.name for column in sorted(unit_columns, key=is_code)])


def _prefer_labels(
    shape: Shape, frame: pl.DataFrame, used_rows: pl.DataFrame, dimensions: list[Dimension]
) -> Shape:
    """Name the series by label and unit in place of codes, if that tells the same ones apart."""
    labels = [
        dimension.name
        for dimension in dimensions
        if dimension.role in SERIES and not is_code(used_rows[dimension.name])
    ]
    is_coded = any(is_code(used_rows[name]) for name in shape.series if name not in shape.units)
    if not labels or not is_coded:
        return shape
    labels += shape.units[:1]
    together = distinct(frame, labels + shape.series)
    if distinct(frame, labels) == distinct(frame, shape.series) == together:
        return replace(shape, series=labels)
    return shape


def _note_mixed_periods(shape: Shape, frame: pl.DataFrame, assignment: _Assignment) -> Shape:
    """Point out years that differ between rows but are no key, as with each one's latest value."""
    for dimension in assignment.dimensions:
        if dimension.role == "period" and dimension not in assignment.entities:
            periods = quoted(sorted(levels_of(frame[dimension.name])))
            shape = shape.with_note(msg("shape.mixed_periods", name=dimension.name, levels=periods))
    return shape
