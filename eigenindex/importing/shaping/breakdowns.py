"""Fix each further dimension of a table, such as sex or age, at its total or at a chosen level.

    Country  Indicator           Sex     Value
    Chile    Life span           Total   80.2     kept
    Chile    Life span           Women   82.6
    Chile    Maternal mortality  Women   15       kept: this series has only one level

A ranking needs one value for each entity, period and series. `finding` calls this module for the
dimensions that are none of those. Where there is no total, the user is asked.
"""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from eigenindex.errors import refusal, suggest
from eigenindex.importing import doubts
from eigenindex.importing.shaping.dimensions import (
    Dimension,
    Levels,
    levels_of,
    names_of,
    totals_of,
)
from eigenindex.importing.shaping.roles import SERIES, is_code, role_of
from eigenindex.importing.shaping.shape import Exemption, Shape, series_names
from eigenindex.importing.table import existing_columns
from eigenindex.messages import msg, quoted


def chosen_levels(frame: pl.DataFrame, where: tuple[str, ...]) -> dict[str, Levels]:
    """Collect the levels that `--where` names, by column. A column of another file is passed over.

    Raises:
        InputError: If a column does not have the level.
    """
    chosen: dict[str, Levels] = {}
    for condition in where:
        requested, _, level = condition.partition("=")
        for name in existing_columns([requested], frame.columns):
            levels = levels_of(frame[name])
            if level not in levels:
                hint = suggest(level, levels) or msg("phrase.it_has", names=quoted(levels, 20))
                raise refusal("shape.no_level", level=level, name=name, hint=hint)
            chosen.setdefault(name, []).append(level)
    return chosen


def fix_levels(
    shape: Shape, frame: pl.DataFrame, name: str, levels: Levels, *, at_total: bool
) -> Shape:
    """Return the shape with a dimension fixed at some levels.

    A series that has no level of it is kept too. If the levels are `at_total`, so is a series with
    a single other level, since that is its own total.
    """
    shape = replace(shape, fixed=shape.fixed | {name: levels})
    shape = shape.with_note(msg("shape.fixed", name=name, levels=quoted(levels)))
    series = _series_column(frame, other_than=[name])
    if series is None:
        return shape

    pairs = pl.DataFrame({"series": series, "level": frame[name].cast(pl.String)})
    with_one_level = pairs.unique(maintain_order=True).filter(pl.col("series").is_unique())
    is_exempt = pl.col("level").is_null()
    if at_total:
        is_exempt |= ~pl.col("level").is_in(levels)
    undivided = levels_of(with_one_level.filter(is_exempt)["series"])
    if not undivided:
        return shape
    shape = replace(shape, exempt=shape.exempt | {name: Exemption(series.name, undivided)})
    return shape.with_note(msg("shape.undivided", name=name, names=quoted(undivided)))


def _series_column(frame: pl.DataFrame, other_than: Collection[str] = ()) -> pl.Series | None:
    """Find the finest column that is named like one of series, preferring labels to codes."""
    texts = [
        column for column in frame if column.dtype == pl.String and column.name not in other_than
    ]
    for role in SERIES:
        candidates = [column for column in texts if role_of(column.name) == role]
        if candidates:
            return max(sorted(candidates, key=is_code), key=pl.Series.n_unique)
    return None


def fix_totals(shape: Shape, frame: pl.DataFrame, further: list[Dimension]) -> Shape:
    """Return the shape with each of the `further` dimensions that has a total fixed at it."""
    for dimension in further:
        levels = _totals_by_series(frame, dimension)
        if levels:
            # A monthly series is not its own annual total.
            at_total = dimension.role != "frequency"
            shape = fix_levels(shape, frame, dimension.name, levels, at_total=at_total)
    return shape


def _totals_by_series(frame: pl.DataFrame, dimension: Dimension) -> Levels:
    """Find a dimension's total, and those of the series that lack it, such as `15+`."""
    totals = totals_of(frame, dimension)
    series = _series_column(frame, other_than=dimension.columns)
    if dimension.role == "frequency" or series is None:
        return totals
    pairs = frame[[series.name, *dimension.columns]].unique(maintain_order=True)
    rows_by_series = pairs.partition_by(series.name)
    levels_by_series = [set(levels_of(rows[dimension.name])) for rows in rows_by_series]
    for rows, levels in zip(rows_by_series, levels_by_series, strict=True):
        if len(levels) > 1 and levels.isdisjoint(totals):
            its_totals = totals_of(rows, dimension)
            gives_a_series_two = any(
                other.intersection(totals) and other.intersection(its_totals)
                for other in levels_by_series
            )
            if not gives_a_series_two:
                totals = [*totals, *its_totals]
    return totals


def fix_all(shape: Shape, frame: pl.DataFrame, further: list[Dimension]) -> Shape:
    """Return the shape with every one of the `further` dimensions fixed at its total.

    Raises:
        DoubtError: If one has several levels and no total, or no row is at all the totals.
    """
    shape = fix_totals(shape, frame, further)
    rows = shape.within(frame)
    if rows.is_empty():
        raise ask_which_series(names_of(further))
    for name in names_of(further):
        levels = levels_of(rows[name])
        if name not in shape.fixed and len(levels) > 1:
            question = msg("shape.which_level", name=name, levels=quoted(levels, 12))
            choices = [*doubts.at_levels(name, levels), doubts.as_series(name)]
            raise doubts.DoubtError(question, choices)
    return shape


def ask_which_series(names: list[str]) -> doubts.DoubtError:
    """Make the question which of some columns names the indicators: any one, or all together."""
    choices = [*map(doubts.as_series, names), doubts.as_series(*names)]
    return doubts.DoubtError(msg("shape.which_series", names=quoted(names)), dict.fromkeys(choices))


def note_lost_series(shape: Shape, table: pl.DataFrame, chosen: Collection[str]) -> Shape:
    """Return the shape with a note on the series that have no row at its fixed levels.

    Raises:
        DoubtError: If fixing a dimension at its total loses half of the series. The dimensions that
            the user has `chosen` a level of are not asked about.
    """
    all_series = levels_of(series_names(table, shape))

    def lost_by_fixing(names: Collection[str]) -> Levels:
        partly_fixed = replace(shape, fixed={name: shape.fixed[name] for name in names})
        kept = set(levels_of(series_names(partly_fixed.within(table), shape)))
        return [series for series in all_series if series not in kept]

    for name in shape.fixed:
        if name in chosen:
            continue
        lost = lost_by_fixing([name])
        if len(lost) >= len(all_series) / 2:
            question = msg("shape.no_total", names=quoted(lost), name=name)
            choices = [doubts.as_series(name), *doubts.at_levels(name, levels_of(table[name]))]
            raise doubts.DoubtError(question, choices)

    lost = lost_by_fixing(shape.fixed)
    # With one series left, another dimension has come to name the indicators. The user knows the
    # lost ones by the table's own column of series.
    series_column = _series_column(table)
    if series_column is not None:
        remaining = levels_of(shape.within(table)[series_column.name])
        lost = [series for series in levels_of(series_column) if series not in remaining] or lost
    if not lost:
        return shape
    return shape.with_note(msg("shape.series_lost", names=quoted(lost)))
