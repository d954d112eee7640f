"""Drafts the query and `source.long` that give a table one row for each entity and period.

`importing.shaping` finds out how a table is shaped. This module acts on that twice over: it
reshapes the draft's frame, and writes the SQL with which a run will do the same. It is the first
step of a draft, since everything else needs a column for each indicator.
"""

from dataclasses import replace

import polars as pl

from eigenindex.database import sql
from eigenindex.errors import argument
from eigenindex.importing.drafting.draft import Draft, LongColumns
from eigenindex.importing.drafting.query import in_brackets
from eigenindex.importing.drafting.spellings import Respellings, unify_places
from eigenindex.importing.options import ReadingOptions
from eigenindex.importing.shaping import reshaping, units
from eigenindex.importing.shaping.dimensions import is_measure
from eigenindex.importing.shaping.finding import shape_of
from eigenindex.importing.shaping.orientation import sideways
from eigenindex.importing.shaping.roles import distinct, role_of
from eigenindex.importing.shaping.shape import Shape, series_names
from eigenindex.importing.vocabulary import period_in, year_in
from eigenindex.messages import joined, msg, quoted
from eigenindex.schemas.definition.settings import fold


def widen_for_draft(draft: Draft, options: ReadingOptions, respellings: Respellings) -> Shape:
    """Fix further dimensions such as sex, and make a long table wide as `source.long` will.

    For a long table this sets the draft's keys too, and may add to `respellings`.

    Raises:
        DoubtError: If the table can be read in several ways.
    """
    shape = (
        _unpivoted(draft, options) or _transposed(draft, options) or shape_of(draft.frame, options)
    )
    draft.frame = shape.within(draft.frame)
    draft.query.conditions += [_condition(shape, name) for name in shape.fixed]
    draft.source_notes += shape.notes
    if shape.series:
        _spread_series(draft, shape, respellings)
    return shape


def _condition(shape: Shape, name: str) -> str:
    """The SQL that keeps a dimension's fixed levels, and any series that it does not divide."""
    at_levels = f"{sql.name(name)} IN {in_brackets(shape.fixed[name])}"
    if name not in shape.exempt:
        return at_levels
    series_column, undivided = shape.exempt[name]
    return f"({at_levels} OR {sql.name(series_column)} IN {in_brackets(undivided)})"


def _spread_series(draft: Draft, shape: Shape, respellings: Respellings) -> None:
    """Give each series of a long table a column."""
    draft.frame = draft.frame.filter(series_names(draft.frame, shape).is_not_null())
    list_keys = [name for name in (*shape.series, shape.period) if name]
    unify_places(draft, shape.entity, list_keys, respellings)
    draft.long = LongColumns(_series_column(draft, shape), _value_column(draft, shape))
    draft.source_notes.append(msg("draft.long", names=quoted(shape.series)))
    draft.set_details("unit", units.units_of(draft.frame, shape))
    draft.repeated_cells = reshaping.repeated_cells(draft.frame, shape)
    draft.frame = reshaping.spread(draft.frame, shape)
    if shape.entity:
        draft.entity = list(shape.entity)
        draft.period = shape.period
    else:
        # A time series ranks its periods.
        draft.entity = list(shape.keys)


def _unpivoted(draft: Draft, options: ReadingOptions) -> Shape | None:
    """Turn a column for each period into rows, if the rows are of several series.

    The World Bank's downloads are such: a row for each country and series, and a column for each
    year. Any other table is left as it is, and gives None.
    """
    frame = draft.frame
    if options.value or not _has_columns_for_periods(frame):
        return None
    texts = [column for column in frame if column.dtype == pl.String and column.n_unique() > 1]
    if not any(role_of(text.name) == "series" or text.n_unique() < len(text) for text in texts):
        return None
    dated = reshaping.dated_columns(frame)
    (columns,) = dated.values()
    are_years = reshaping.are_years(dated)
    period = draft.free_name(msg("made.period"))
    if are_years:
        period = draft.free_name(msg("made.year"))
    value = draft.free_name("value")
    rows = reshaping.melted(frame, {value: columns}, period)
    shape = shape_of(rows, options, value)
    if distinct(shape.within(rows), shape.series) < 2:
        return None
    draft.frame = rows
    draft.query.unpivot_periods(
        draft.profile.sql, list(columns.values()), period=period, value=value, are_years=are_years
    )
    draft.source_notes.append(msg("draft.unpivoted", name=period))
    return shape


def _has_columns_for_periods(frame: pl.DataFrame) -> bool:
    """Whether there are columns of numbers for plain periods, or none but `V_2019` and its like."""
    plain = [column for column in frame if period_in(column.name)]
    if plain:
        return all(column.dtype.is_numeric() for column in plain)
    dated = [column for column in frame if year_in(column.name)]
    stems = {fold(stem) for stem, _ in filter(None, map(year_in, frame.columns))}
    if len(dated) < 2 or len(stems) > 1:
        return False
    undated = (column for column in frame if not year_in(column.name))
    return all(column.dtype.is_numeric() for column in dated) and not any(map(is_measure, undated))


def _transposed(draft: Draft, options: ReadingOptions) -> Shape | None:
    """Turn a column for each entity into rows, if the rows are nothing but series and periods.

    Any other table is left as it is, and gives None.
    """
    turned = sideways(draft.frame, options)
    if not turned:
        return None
    entity = draft.free_name(msg("made.entity"))
    value = draft.free_name("value")
    columns: reshaping.Dated = {name: name for name in turned.places}
    draft.frame = reshaping.melted(draft.frame, {value: columns}, entity)
    draft.query.unpivot_entities(draft.profile.sql, turned.places, entity=entity, value=value)
    series = turned.series[0]
    note = msg("draft.transposed", name=series, names=quoted(turned.places, 3))
    if not options.series:
        note = joined(note, msg("draft.rank_the_rows", option=argument(series)))
    draft.source_notes.append(note)
    as_turned = replace(options, entity=(entity,), series=tuple(turned.series))
    return shape_of(draft.frame, as_turned, value)


def _series_column(draft: Draft, shape: Shape) -> str:
    """The one column of text that names the series. The query makes it if there is none."""
    if len(shape.series) == 1 and draft.frame[shape.series[0]].dtype == pl.String:
        return shape.series[0]
    name = draft.free_name("series")
    parts = ", ".join(map(sql.name, shape.series))
    draft.query.added.append(f"concat_ws(', ', {parts}) AS {sql.name(name)}")
    return name


def _value_column(draft: Draft, shape: Shape) -> str:
    """The column of values. The query makes one if another column says `thousands` of some."""
    if not shape.scale:
        return shape.value
    scale_column, powers = shape.scale
    scale = sql.name(scale_column)
    cases = " ".join(f"WHEN {sql.text(level)} THEN 1e{power}" for level, power in powers.items())
    factor = f"if({scale} IS NULL, 1, CASE {scale}::VARCHAR {cases} END)"
    name = draft.free_name("scaled")
    draft.query.added.append(f"{sql.name(shape.value)} * {factor} AS {sql.name(name)}")
    return name
