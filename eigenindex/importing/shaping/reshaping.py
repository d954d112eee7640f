"""Bring one table to a row per entity and period, with a column for each indicator.

`years_to_rows` is for a table with a column for each year:

    region  2019  2020               region  year  gdp
    North   12    13      becomes    North   2019  12
                                     North   2020  13

`series_to_columns` is for a long table:

    region  series  value            region  gdp  jobs
    North   gdp     12    becomes    North   12   7
    North   jobs    7

`files` calls both. Drafting uses their parts, to see a table as its source will give it.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from eigenindex.errors import refusal
from eigenindex.importing.limits import check_shape
from eigenindex.importing.options import ReadingOptions
from eigenindex.importing.period_names import PeriodNames
from eigenindex.importing.shaping.finding import shape_of
from eigenindex.importing.shaping.orientation import sideways
from eigenindex.importing.shaping.roles import ATTRIBUTES, SERIES, by_place, distinct, role_of
from eigenindex.importing.shaping.shape import Shape, series_names
from eigenindex.importing.shaping.units import scaled_values, units_of
from eigenindex.importing.table import ImportedTable, distinct_names
from eigenindex.importing.vocabulary import period_in, respellings, year_in
from eigenindex.messages import Message, listed, msg, quoted
from eigenindex.schemas.definition.settings import fold

# A title that names the table's one indicator, as China's bureau of statistics writes it.
_INDICATOR_TITLE = re.compile(r"(?:指标|indicator|series)\s*[:：,]\s*(.+)", re.I)
_YEAR_ANYWHERE = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
# A season, a month or a quarter beside an indicator's name: 2021-22, 2021/2022, 2021M03, 2021-Q1.
_SEASON = r"(?P<period>(?:19|20)\d\d(?:[-/–M]\d\d|[-/–]\d{4}|-?[QH][1-4]))"
_SEASON_FIRST = re.compile(rf"{_SEASON}[\s_]+(?P<indicator>\D.*)")
_SEASON_LAST = re.compile(rf"(?P<indicator>.*?[^\d\s_])[\s_]*{_SEASON}")

# One indicator's columns, by their period. A year is an integer, and a shorter period is text.
Dated = dict[int | str, str]


def dated_columns(frame: pl.DataFrame) -> dict[str, Dated]:
    """Group the columns that have a period in their names by indicator.

    Columns that are named by a period alone belong to the indicator "", and are then the only ones.

    >>> dated_columns(pl.DataFrame(schema=["region", "gdp_2019", "gdp_2020"]))
    {'gdp': {2019: 'gdp_2019', 2020: 'gdp_2020'}}

    Raises:
        InputError: If two columns are of the same indicator and year.
    """
    by_indicator: dict[str, Dated] = defaultdict(dict)
    for name in frame.columns:
        dated = year_in(name)
        if dated:
            columns = by_indicator[_as_first_spelled(dated.indicator, by_indicator)]
            if dated.year in columns:
                raise refusal("years.same_year", other=columns[dated.year], name=name)
            columns[dated.year] = name
    if "" in by_indicator:
        return {"": by_indicator[""]}
    shorter_periods: Dated = {name: name for name in frame.columns if period_in(name)}
    if shorter_periods:
        return {"": shorter_periods}
    return dict(by_indicator) or _by_season(frame.columns)


def _by_season(names: list[str]) -> dict[str, Dated]:
    """Group columns like `2021-22 goals` and `sales_2020-Q1`, whose periods are no plain years."""
    by_indicator: dict[str, Dated] = defaultdict(dict)
    for name in names:
        match = _SEASON_FIRST.fullmatch(name) or _SEASON_LAST.fullmatch(name)
        if match:
            indicator = _as_first_spelled(match["indicator"], by_indicator)
            by_indicator[indicator][match["period"]] = name
    return dict(by_indicator)


def _as_first_spelled(indicator: str, earlier: Iterable[str]) -> str:
    """Give an indicator the name of an earlier one that differs only in letter case."""
    return next((name for name in earlier if fold(name) == fold(indicator)), indicator)


def are_years(by_indicator: dict[str, Dated]) -> bool:
    """Tell whether the result of `dated_columns` is of years, and not of shorter periods."""
    return all(isinstance(period, int) for period in _periods(by_indicator))


def _periods(by_indicator: dict[str, Dated]) -> set[int | str]:
    return {period for columns in by_indicator.values() for period in columns}


def _undated_columns(frame: pl.DataFrame, by_indicator: dict[str, Dated]) -> list[str]:
    dated = {name for columns in by_indicator.values() for name in columns.values()}
    return [name for name in frame.columns if name not in dated]


def melted(frame: pl.DataFrame, by_indicator: dict[str, Dated], period: str) -> pl.DataFrame:
    """Make a row for each row and period, with a column for each indicator.

    The periods go into a column called `period`. The rows of an entity stay together, in order of
    time, and the other columns are repeated on each.
    """
    labels = {name: frame[name] for name in _undated_columns(frame, by_indicator)}
    periods = sorted(_periods(by_indicator))
    check_shape(frame.height * len(periods), len(labels) + len(by_indicator) + 1)
    slices = []
    for when in periods:
        values = {
            indicator: frame[columns[when]]
            for indicator, columns in by_indicator.items()
            if when in columns
        }
        repeated = pl.Series([when]).new_from_index(0, frame.height)
        slices.append(pl.DataFrame(labels | {period: repeated} | values))
    original_row = pl.int_range(frame.height * len(periods), eager=True) % frame.height
    return pl.concat(slices, how="diagonal_relaxed").sort(pl.lit(original_row), maintain_order=True)


def years_to_rows(
    table: ImportedTable,
    options: ReadingOptions,
    *,
    value_name: str | None,
    file_stem: str,
    periods: PeriodNames,
) -> ImportedTable:
    """Turn columns of periods into rows. If the rows were of several series, those become columns.

    A file's one indicator is called `value_name`, or what its title says, or else `file_stem`.

    Raises:
        InputError: If no column has a period or every one has, if an indicator's columns differ in
            type, or if the name of a new column is taken.
    """
    frame = table.frame
    dated = dated_columns(frame)
    if not dated:
        raise refusal("years.none_found", names=quoted(frame.columns))
    labels = _undated_columns(frame, dated)
    if not labels:
        raise refusal("years.no_entity")
    lone_name = value_name or _indicator_in_titles(table.titles) or file_stem
    by_indicator = {indicator or lone_name: columns for indicator, columns in dated.items()}
    period = periods.year if are_years(dated) else periods.shorter
    _check_names_are_free([period], labels, may_rename=False)
    _check_names_are_free(list(by_indicator), [*labels, period], may_rename="" in dated)

    readings = {name: table.readings.get(name, []) for name in labels}
    for indicator, columns in by_indicator.items():
        filled = [frame[name] for name in columns.values() if frame[name].count()]
        _check_one_type(filled)
        readings[indicator] = _merged_remarks(table, filled)
    rows = melted(frame, by_indicator, period)
    notes = [
        *table.notes,
        msg("read.years_to_rows", first=rows[period].min(), last=rows[period].max()),
    ]
    passed_over = [name for name in labels if _YEAR_ANYWHERE.search(name)]
    if passed_over:
        notes.append(msg("read.not_years", names=quoted(passed_over)))
    panel = ImportedTable(frame=rows, notes=notes, readings=readings)

    if len(by_indicator) == 1 and (options.shapes or _has_series_or_units(frame, labels)):
        return series_to_columns(panel, options, value=next(iter(by_indicator)), rename=value_name)
    if options.series or options.value or options.where:
        return series_to_columns(panel, options)
    return panel


def _indicator_in_titles(titles: list[str]) -> str | None:
    for title in titles:
        match = _INDICATOR_TITLE.fullmatch(title)
        if match:
            return match[1]
    return None


def _check_one_type(columns: list[pl.Series]) -> None:
    """Refuse an indicator that has numbers for some periods and text for others."""
    numeric = [column for column in columns if column.dtype.is_numeric()]
    others = [column for column in columns if not column.dtype.is_numeric()]
    if numeric and others:
        text = others[-1].drop_nulls()
        raise refusal("years.mixed_types", name=text.name, text=text[0], other=numeric[-1].name)


def _merged_remarks(table: ImportedTable, columns: list[pl.Series]) -> list[Message]:
    """Keep the first remark of each kind on some columns, since the years' repeat each other."""
    remarks = []
    for column in columns:
        remarks += table.readings.get(column.name, [])
    earliest_of_kind = {remark.code: remark for remark in reversed(remarks)}
    return list(reversed(earliest_of_kind.values()))


def _has_series_or_units(frame: pl.DataFrame, labels: list[str]) -> bool:
    """Tell whether a column is named like one of series, or has several units or multipliers."""
    for name in labels:
        role = role_of(name)
        if role in SERIES or (role in ("unit", "scale") and frame[name].n_unique() > 1):
            return True
    return False


def series_to_columns(
    table: ImportedTable,
    options: ReadingOptions,
    *,
    value: str | None = None,
    rename: str | None = None,
) -> ImportedTable:
    """Make a long table wide. One that is wide already only has its further dimensions fixed.

    Args:
        table: The table.
        options: What the user said of its shape.
        value: Its column of values, if that is known.
        rename: What to call the series if there is only one.

    Raises:
        DoubtError: If its shape is in doubt.
        InputError: If a row has no series, or two rows have the same keys and series.
    """
    table = _respell_series(table)
    frame = table.frame
    if options.series and not value:
        turned = sideways(frame, options)
        if turned:
            entity, value = distinct_names([*frame.columns, "entity", "value"]).names[-2:]
            frame = melted(frame, {value: {name: name for name in turned.places}}, entity)
            options = replace(options, entity=(entity,))
    shape = shape_of(frame, options, value)
    frame = shape.within(frame)
    notes = table.notes + shape.notes
    if not shape.series:
        if shape.scale:
            frame = frame.with_columns(scaled_values(frame, shape))
        return replace(table, frame=frame, notes=notes)

    names = _checked_series_names(frame, shape)
    if rename and len(names) == 1:
        names = [rename]
    _check_names_are_free(names, shape.keys, may_rename=len(names) == 1)
    wide = spread(frame, shape)
    wide.columns = [*wide.columns[: -len(names)], *names]
    return ImportedTable(
        frame=wide,
        notes=[*notes, msg("read.spread", names=quoted(shape.series), value=shape.value)],
        # The remarks on the values are shown once, beside the first indicator.
        readings=table.readings | {names[0]: table.readings.get(shape.value, [])},
        units=units_of(frame, shape),
    )


def _respell_series(table: ImportedTable) -> ImportedTable:
    """Give each series its commonest spelling, so that `GDP` and `gdp` make one column."""
    frame = table.frame
    notes = list(table.notes)
    for column in table.frame:
        if role_of(column.name) in SERIES and column.dtype == pl.String:
            spellings = respellings(column)
            frame = frame.with_columns(column.replace(spellings))
            notes += [msg("read.respelled", old=old, new=new) for old, new in spellings.items()]
    return replace(table, frame=frame, notes=notes)


def _checked_series_names(frame: pl.DataFrame, shape: Shape) -> list[str]:
    """List a long table's indicators, and refuse it unless each row has its own cell to go to."""
    indicators = series_names(frame, shape)
    if indicators.has_nulls():
        raise refusal("years.no_series", name=shape.series[0])
    repeats = repeated_cells(frame, shape)
    if repeats.height:
        *key, series = repeats.row(0)
        raise refusal("years.series_twice", key=listed(key), series=series)
    return indicators.unique(maintain_order=True).to_list()


def _check_names_are_free(new_names: list[str], existing: list[str], *, may_rename: bool) -> None:
    """Refuse a name that is taken. `may_rename` says whether `--value-name` would change it."""
    taken = set(map(fold, existing))
    for name in new_names:
        if fold(name) in taken and may_rename:
            raise refusal("years.name_taken", name=name)
        if fold(name) in taken:
            raise refusal("years.second_column", name=name)
        taken.add(fold(name))


def repeated_cells(frame: pl.DataFrame, shape: Shape) -> pl.DataFrame:
    """Return the keys and the indicator of each row that repeats an earlier one's."""
    cells = by_place([*(frame[name] for name in shape.keys), series_names(frame, shape)])
    return cells.drop_nulls().filter(~pl.struct(pl.all()).is_first_distinct())


def spread(frame: pl.DataFrame, shape: Shape) -> pl.DataFrame:
    """Pivot a long table to a row for each key, with a column for each series.

    The columns that describe an entity, such as its code or its region, are kept. Of repeated cells
    the first is taken.
    """
    indicators = series_names(frame, shape)
    names = indicators.unique(maintain_order=True).to_list()
    used_up = set(map(fold, [*names, *shape.series, *shape.fixed, shape.value]))
    entity_count = distinct(frame, shape.entity)

    def describes_entity(name: str) -> bool:
        if fold(name) in used_up or role_of(name) in (*ATTRIBUTES, *SERIES, "frequency", "value"):
            return False
        is_telling = role_of(name) == "entity" or frame[name].n_unique() > 1
        return is_telling and distinct(frame, [*shape.entity, name]) == entity_count

    kept = [name for name in frame.columns if name in shape.keys or describes_entity(name)]
    # The pivot is on numbers and positions, since polars takes some names for patterns.
    long = by_place(frame[name] for name in kept).with_columns(
        indicator=indicators.rank("dense"), value=scaled_values(frame, shape)
    )
    wide = long.pivot("indicator", values="value", aggregate_function="first")
    wide.columns = [*kept, *names]
    return wide
