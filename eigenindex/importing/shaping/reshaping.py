"""One table to a row per entity and period: from years as columns, or a row for each series."""

import re
from collections import defaultdict
from dataclasses import replace

import polars as pl

from eigenindex.errors import refusal
from eigenindex.importing.options import ReadingOptions
from eigenindex.importing.period_names import PeriodNames
from eigenindex.importing.shaping.finding import shape_of
from eigenindex.importing.shaping.orientation import sideways
from eigenindex.importing.shaping.roles import ATTRIBUTES, SERIES, by_place, distinct, role_of
from eigenindex.importing.shaping.shape import Shape, series_names
from eigenindex.importing.shaping.units import scaled, units_of
from eigenindex.importing.table import ImportedTable, check_shape, distinct_names
from eigenindex.importing.vocabulary import period_in, respellings, year_in
from eigenindex.messages import listed, msg, quoted
from eigenindex.schemas.definition.settings import fold

_TITLE = re.compile(r"(?:指标|indicator|series)\s*[:：,]\s*(.+)", re.I)

Dated = dict[int | str, str]  # the column of each period


def dated_columns(frame: pl.DataFrame) -> dict[str, Dated]:
    """The columns of each indicator, by period. Plain periods are those of the indicator ''."""
    found: dict[str, Dated] = defaultdict(dict)
    for name in frame.columns:
        if parts := year_in(name):
            stem, year = parts
            if year in found[stem]:
                raise refusal("years.same_year", other=found[stem][year], name=name)
            found[stem][year] = name
    if "" in found:
        return {"": found[""]}
    shorter: Dated = {name: name for name in frame.columns if period_in(name)}
    return {"": shorter} if shorter else found


def are_years(found: dict[str, Dated]) -> bool:
    """Whether such columns are of years, and not of shorter periods."""
    return all(isinstance(when, int) for columns in found.values() for when in columns)


def melted(frame: pl.DataFrame, found: dict[str, Dated], period: str) -> pl.DataFrame:
    """A row for each row and period, with a column for each indicator of `found`."""
    dated = {name for columns in found.values() for name in columns.values()}
    labels = {name: frame[name] for name in frame.columns if name not in dated}
    periods = sorted({one for columns in found.values() for one in columns})
    check_shape(frame.height * len(periods), len(labels) + len(found) + 1)
    slices = []
    for when in periods:
        values = {name: frame[columns[when]] for name, columns in found.items() if when in columns}
        repeated = pl.Series([when]).new_from_index(0, frame.height)
        slices.append(pl.DataFrame(labels | {period: repeated} | values))
    order = pl.int_range(frame.height * len(periods), eager=True) % frame.height
    return pl.concat(slices, how="diagonal_relaxed").sort(pl.lit(order), maintain_order=True)


def years_to_rows(
    table: ImportedTable,
    value_name: str | None,
    file_name: str,
    options: ReadingOptions,
    periods: PeriodNames,
) -> ImportedTable:
    """A panel. A file's one indicator is named by `value_name`, by the file, or after it."""
    frame = table.frame
    if not (found := dated_columns(frame)):
        raise refusal("years.none_found", names=quoted(frame.columns))
    dated = [name for columns in found.values() for name in columns.values()]
    labels = [name for name in frame.columns if name not in dated]
    if not labels:
        raise refusal("years.no_entity")
    titled = next((match[1] for title in table.titles if (match := _TITLE.fullmatch(title))), None)
    value = value_name or titled or file_name
    period = periods.year if are_years(found) else periods.shorter
    by_name = {stem or value: columns for stem, columns in found.items()}
    _check_free([period, *by_name], labels)
    readings = {name: table.readings.get(name, []) for name in labels}
    for name, columns in by_name.items():
        filled = [frame[one] for one in columns.values() if frame[one].count()]
        if len(kinds := {one.dtype.is_numeric(): one for one in filled}) > 1:
            text = kinds[False].drop_nulls()
            raise refusal("years.mixed_types", name=text.name, text=text[0], other=kinds[True].name)
        # One remark of each kind, as the years' would repeat each other.
        remarks = [remark for one in filled for remark in table.readings.get(one.name, [])]
        readings[name] = list({one.code: one for one in reversed(remarks)}.values())[::-1]
    panel = melted(frame, by_name, period)
    notes = [
        *table.notes,
        msg("read.years_to_rows", first=panel[period].min(), last=panel[period].max()),
    ]
    if passed := [name for name in labels if re.search(r"(?<!\d)(?:19|20)\d\d(?!\d)", name)]:
        notes.append(msg("read.not_years", names=quoted(passed)))
    table = ImportedTable(panel, notes, readings)
    units = any(
        role_of(name) in ("unit", "scale") and frame[name].n_unique() > 1 for name in labels
    )
    long = units or options.shapes or any(role_of(name) in SERIES for name in labels)
    if long and len(found) == 1:
        return series_to_columns(table, options, next(iter(by_name)), value_name)
    if options.series or options.value or options.where:
        return series_to_columns(table, options)
    return table


def series_to_columns(
    table: ImportedTable,
    options: ReadingOptions,
    value: str | None = None,
    rename: str | None = None,
) -> ImportedTable:
    """A long table as a wide one. A lone series is called `rename`, if that is given."""
    frame, notes = table.frame, list(table.notes)
    for column in frame:
        if role_of(column.name) in SERIES and column.dtype == pl.String:
            spellings = respellings(column)
            frame = frame.with_columns(column.replace(spellings))
            notes += [msg("read.respelled", old=old, new=new) for old, new in spellings.items()]
    turned = sideways(frame, options) if options.series and not value else None
    if turned:
        entity, value = distinct_names([*frame.columns, "entity", "value"], [])[-2:]
        frame = melted(frame, {value: {name: name for name in turned.places}}, entity)
        options = replace(options, entity=(entity,))
    shape = shape_of(frame, options, value)
    frame, notes = shape.within(frame), notes + shape.notes
    if not shape.series:
        frame = frame.with_columns(scaled(frame, shape)) if shape.scale else frame
        return replace(table, frame=frame, notes=notes)
    which = series_names(frame, shape)
    if which.has_nulls():
        raise refusal("years.no_series", name=shape.series[0])
    if (twice := repeated_cells(frame, shape)).height:
        *key, series = twice.row(0)
        raise refusal("years.series_twice", key=listed(key), series=series)
    names = which.unique(maintain_order=True).to_list()
    _check_free([rename] if rename and len(names) == 1 else names, shape.keys)
    wide = spread(frame, shape)
    if rename and len(names) == 1:
        wide.columns, names = [*wide.columns[:-1], rename], [rename]
    notes.append(msg("read.spread", names=quoted(shape.series), value=shape.value))
    readings = table.readings | {names[0]: table.readings.get(shape.value, [])}
    return ImportedTable(wide, notes, readings, units=units_of(frame, shape))


def _check_free(new: list[str], labels: list[str]) -> None:
    taken = set(map(fold, labels))
    for name in new:
        if fold(name) in taken:
            raise refusal("years.name_taken", name=name)
        taken.add(fold(name))


def repeated_cells(frame: pl.DataFrame, shape: Shape) -> pl.DataFrame:
    """The keys and the indicator of each row that repeats an earlier one's."""
    cells = by_place([*(frame[name] for name in shape.keys), series_names(frame, shape)])
    return cells.drop_nulls().filter(~pl.struct(pl.all()).is_first_distinct())


def spread(frame: pl.DataFrame, shape: Shape) -> pl.DataFrame:
    """A row for each key, with the columns that describe its entity and one for each series."""
    which, values = series_names(frame, shape), scaled(frame, shape)
    names = which.unique(maintain_order=True).to_list()
    taken = set(map(fold, [*names, *shape.series, *shape.fixed, shape.value]))
    entities = distinct(frame, shape.entity)

    def describes(name: str) -> bool:
        if fold(name) in taken or role_of(name) in (*ATTRIBUTES, *SERIES, "frequency", "value"):
            return False
        telling = role_of(name) == "entity" or frame[name].n_unique() > 1
        return telling and distinct(frame, [*shape.entity, name]) == entities

    keys = [name for name in frame.columns if name in shape.keys or describes(name)]
    long = by_place(frame[name] for name in keys).with_columns(
        which=which.rank("dense"), value=values
    )
    wide = long.pivot("which", values="value", aggregate_function="first")
    wide.columns = [*keys, *names]
    return wide
