"""Drafting the source: the query and `source.long` that give a row per entity and period."""

from dataclasses import replace

import polars as pl

from eigenindex.database import sql
from eigenindex.errors import argument
from eigenindex.importing.drafting.draft import Draft
from eigenindex.importing.groups import MOST_PLACES, same_places, short_name
from eigenindex.importing.options import ReadingOptions
from eigenindex.importing.shaping import reshaping, units
from eigenindex.importing.shaping.dimensions import is_measure
from eigenindex.importing.shaping.finding import shape_of
from eigenindex.importing.shaping.orientation import sideways
from eigenindex.importing.shaping.roles import by_place, distinct, is_code, role_of
from eigenindex.importing.shaping.shape import Shape, series_names
from eigenindex.importing.vocabulary import period_in, respellings, year_in
from eigenindex.messages import joined, listed, msg, quoted

Spellings = dict[str, dict[str, str]]


def unify_spellings(draft: Draft) -> Spellings:
    """Where a column's names repeat, some may be typed a little differently. Say which."""
    frame = draft.frame
    texts = (one for one in frame if one.dtype == pl.String and not is_code(one))
    repeating = (one for one in texts if 3 * one.n_unique() <= 2 * len(one))
    spellings = {one.name: found for one in repeating if (found := respellings(one))}
    draft.frame = frame.with_columns(frame[n].replace(found) for n, found in spellings.items())
    return spellings


def unify_places(draft: Draft, entity: list[str], apart: list[str], spellings: Spellings) -> None:
    """Take 北京 and 北京市 for one place, if no period or series in `apart` has both."""
    for name in entity if apart else ():
        names = draft.frame[name]
        if names.dtype != pl.String or names.n_unique() > MOST_PLACES:
            continue
        if names.n_unique() == len(set(map(short_name, names.drop_nulls().unique()))):
            continue
        rows = by_place(draft.frame[one] for one in apart).with_columns(name=names)
        lists = rows.drop_nulls("name").group_by(pl.exclude("name"), maintain_order=True).all()
        if places := same_places(lists["name"].to_list()):
            draft.frame = draft.frame.with_columns(names.replace(places))
            typed = {old: places.get(new, new) for old, new in spellings.get(name, {}).items()}
            spellings[name] = typed | places


def respell(draft: Draft, column: str, spellings: dict[str, str]) -> None:
    """Have the query do to a column what was done to the frame."""
    name = sql.name(column)
    cases = " ".join(f"WHEN {sql.text(old)} THEN {sql.text(new)}" for old, new in spellings.items())
    draft.query.replaced.append(f"CASE {name} {cases} ELSE {name} END AS {name}")
    pairs = listed(msg("read.pair", old=old, new=new) for old, new in spellings.items())
    draft.source_notes.append(msg("draft.respelled", pairs=pairs, name=column))


def widen(draft: Draft, options: ReadingOptions, spellings: Spellings) -> Shape:
    """Fix further dimensions, and make a long table wide as `source.long` will."""
    shape = _unpivoted(draft, options) or _transposed(draft, options)
    shape = shape or shape_of(draft.frame, options)
    draft.frame = shape.within(draft.frame)
    for name, levels in shape.fixed.items():
        kept = filter(None, [(name, levels), shape.exempt.get(name)])
        either = " OR ".join(f"{sql.name(n)} IN ({', '.join(map(sql.text, of))})" for n, of in kept)
        draft.query.conditions.append(f"({either})" if name in shape.exempt else either)
    draft.source_notes += shape.notes
    if not shape.series:
        return shape
    draft.frame = draft.frame.filter(series_names(draft.frame, shape).is_not_null())
    apart = [name for name in (*shape.series, shape.period) if name]
    unify_places(draft, shape.entity, apart, spellings)
    draft.long = _series_column(draft, shape), _value_column(draft, shape)
    draft.source_notes.append(msg("draft.long", names=quoted(shape.series)))
    draft.describe("unit", units.units_of(draft.frame, shape))
    draft.repeated_cells = reshaping.repeated_cells(draft.frame, shape)
    draft.frame = reshaping.spread(draft.frame, shape)
    # A time series ranks its periods.
    draft.entity, draft.period = shape.entity or shape.keys, shape.period if shape.entity else None
    return shape


def note_repeats(draft: Draft) -> None:
    """Name the keys that several rows share. A series that the index does not use may repeat."""
    cells = draft.repeated_cells
    if cells.height:
        cells = cells.filter(cells[:, -1].is_in([*draft.indicators, *draft.denominators]))
    for repeats in (cells, draft.repeated_rows):
        if repeats.height:
            keys = repeats.unique(maintain_order=True)
            shown = (quoted([", ".join(map(str, key))]) for key in keys.head(8).rows())
            draft.key_notes.append(msg("draft.repeats", keys=listed(shown, total=keys.height)))


def _unpivoted(draft: Draft, options: ReadingOptions) -> Shape | None:
    """Turn a column for each period into rows, if the rows are of several series."""
    frame = draft.frame
    if options.value or not _has_one_dated_series(frame):
        return None
    texts = [one for one in frame if one.dtype == pl.String and one.n_unique() > 1]
    if not any(role_of(one.name) == "series" or one.n_unique() < len(one) for one in texts):
        return None
    found = reshaping.dated_columns(frame)
    (columns,) = found.values()
    years = reshaping.are_years(found)
    period = draft.free_name(msg("made.year") if years else msg("made.period"))
    value = draft.free_name("value")
    rows = reshaping.melted(frame, {value: columns}, period)
    shape = shape_of(rows, options, value)
    if distinct(shape.within(rows), shape.series) < 2:
        return None
    draft.frame = rows
    draft.query.unpivot(draft.profile.sql, list(columns.values()), period, value, years)
    draft.source_notes.append(msg("draft.unpivoted", name=period))
    return shape


def _has_one_dated_series(frame: pl.DataFrame) -> bool:
    """Whether there are columns of numbers for plain periods, or none but `V_2019` and its like."""
    plain = [column for column in frame if period_in(column.name)]
    if plain:
        return all(column.dtype.is_numeric() for column in plain)
    stems = {column.name: year_in(column.name) for column in frame}
    dated = [name for name in stems if stems[name]]
    if len(dated) < 2 or len({found[0] for found in stems.values() if found}) > 1:
        return False
    others = (column for column in frame if column.name not in dated)
    return all(frame[name].dtype.is_numeric() for name in dated) and not any(
        map(is_measure, others)
    )


def _transposed(draft: Draft, options: ReadingOptions) -> Shape | None:
    """Turn a column for each entity into rows, if the rows are nothing but series and periods."""
    turned = sideways(draft.frame, options)
    if not turned:
        return None
    entity = draft.free_name(msg("made.entity"))
    value = draft.free_name("value")
    columns: reshaping.Dated = {name: name for name in turned.places}
    draft.frame = reshaping.melted(draft.frame, {value: columns}, entity)
    draft.query.transpose(draft.profile.sql, turned.places, entity, value)
    series = turned.series[0]
    note = msg("draft.transposed", name=series, names=quoted(turned.places, 3))
    if not options.series:
        note = joined(note, msg("draft.rank_the_rows", option=argument(series)))
    draft.source_notes.append(note)
    return shape_of(
        draft.frame, replace(options, entity=(entity,), series=(*turned.series,)), value
    )


def _series_column(draft: Draft, shape: Shape) -> str:
    if len(shape.series) == 1 and draft.frame[shape.series[0]].dtype == pl.String:
        return shape.series[0]
    name = draft.free_name("series")
    parts = ", ".join(map(sql.name, shape.series))
    draft.query.added.append(f"concat_ws(', ', {parts}) AS {sql.name(name)}")
    return name


def _value_column(draft: Draft, shape: Shape) -> str:
    if not shape.scale:
        return shape.value
    name, (column, powers) = draft.free_name("scaled"), shape.scale
    cases = " ".join(f"WHEN {sql.text(level)} THEN 1e{power}" for level, power in powers.items())
    factor = f"CASE {sql.name(column)}::VARCHAR {cases} END"
    unscaled = f"if({sql.name(column)} IS NULL, 1, {factor})"
    draft.query.added.append(f"{sql.name(shape.value)} * {unscaled} AS {sql.name(name)}")
    return name
