"""Further dimensions, such as sex or age: each is fixed at its total or at a chosen level."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from eigenindex.errors import refusal, suggest
from eigenindex.importing import doubts
from eigenindex.importing.shaping import roles
from eigenindex.importing.shaping.dimensions import (
    Dimension,
    Levels,
    levels_of,
    totals_of,
)
from eigenindex.importing.shaping.roles import role_of
from eigenindex.importing.shaping.shape import Shape, series_names
from eigenindex.importing.table import among
from eigenindex.messages import msg, quoted


def chosen_levels(frame: pl.DataFrame, where: tuple[str, ...]) -> dict[str, Levels]:
    """The levels that `--where` names, by column."""
    fixed: dict[str, Levels] = {}
    for wanted, _, level in (one.partition("=") for one in where):
        for name in among([wanted], frame.columns):
            if level not in (levels := levels_of(frame[name])):
                hint = suggest(level, levels) or msg("phrase.it_has", names=quoted(levels, 20))
                raise refusal("shape.no_level", level=level, name=name, hint=hint)
            fixed.setdefault(name, []).append(level)
    return fixed


def fix(shape: Shape, frame: pl.DataFrame, name: str, levels: Levels, at_total: bool) -> None:
    """Keep some levels of a dimension, and the series that have none.

    A series with one level, as maternal mortality has one sex, is its own total.
    """
    shape.fixed[name] = levels
    shape.notes.append(msg("shape.fixed", name=name, levels=quoted(levels)))
    if (series := _series_beside(frame, [name])) is None:
        return
    level = pl.col("level")
    pairs = pl.DataFrame({"series": series, "level": frame[name].cast(pl.String)})
    pairs = pairs.unique(maintain_order=True).filter(pl.col("series").is_unique())
    own = level.is_null() | (~level.is_in(levels) & at_total)
    if whole := levels_of(pairs.filter(own)["series"]):
        shape.exempt[name] = series.name, whole
        shape.notes.append(msg("shape.undivided", name=name, names=quoted(whole)))


def _series_beside(frame: pl.DataFrame, names: Collection[str]) -> pl.Series | None:
    """The column, other than these, that is named like one of series."""
    texts = [one for one in frame if one.dtype == pl.String and one.name not in names]
    each = ([one for one in texts if role_of(one.name) == role] for role in roles.SERIES)
    named = sorted(next(filter(None, each), []), key=roles.is_code)
    return max(named, key=pl.Series.n_unique, default=None)


def _totals_by_series(frame: pl.DataFrame, one: Dimension) -> Levels:
    """A dimension's total, and those of the series that lack it, such as `15 years and over`."""
    levels = totals_of(frame, one)
    if one.role == "frequency" or (series := _series_beside(frame, one.columns)) is None:
        return levels
    pairs = frame[[series.name, *one.columns]].unique(maintain_order=True)
    each = [(set(levels_of(own[one.name])), own) for own in pairs.partition_by(series.name)]
    for has, own in each:
        if len(has) > 1 and has.isdisjoint(levels):
            more = [*levels, *totals_of(own, one)]
            # No other series may come to have two.
            if all(
                other.isdisjoint(levels) or other.isdisjoint(more[len(levels) :])
                for other, _ in each
            ):
                levels = more
    return levels


def fix_totals(shape: Shape, frame: pl.DataFrame, further: list[Dimension]) -> None:
    """Fix each further dimension that has a total."""
    for one in further:
        if levels := _totals_by_series(frame, one):
            fix(shape, frame, one.name, levels, at_total=one.role != "frequency")


def settle(shape: Shape, frame: pl.DataFrame, further: list[Dimension]) -> None:
    """Fix each further dimension at its total, or ask about the first that has none."""
    fix_totals(shape, frame, further)
    frame = shape.within(frame)
    if frame.is_empty():
        raise which_series([dimension.name for dimension in further])
    for dimension in further:
        name = dimension.name
        levels = levels_of(frame[name])
        if name not in shape.fixed and len(levels) > 1:
            question = msg("shape.which_level", name=name, levels=quoted(levels, 12))
            choices = [*doubts.at_levels(name, levels), doubts.as_series(name)]
            raise doubts.DoubtError(question, choices)


def which_series(names: list[str]) -> doubts.DoubtError:
    """The question which of some columns name the indicators."""
    choices = [*map(doubts.as_series, names), doubts.as_series(*names)]
    return doubts.DoubtError(msg("shape.which_series", names=quoted(names)), dict.fromkeys(choices))


def note_lost_series(shape: Shape, table: pl.DataFrame, chosen: Collection[str]) -> None:
    """Name the series that have no row at the fixed levels. Ask if a total would lose most."""
    every = levels_of(series_names(table, shape))

    def lost_by(names: Collection[str]) -> Levels:
        only = replace(shape, fixed={n: shape.fixed[n] for n in names})
        kept = set(levels_of(series_names(only.within(table), shape)))
        return [name for name in every if name not in kept]

    for name in (name for name in shape.fixed if name not in chosen):
        if 2 * len(lost := lost_by([name])) >= len(every):
            question = msg("shape.no_total", names=quoted(lost), name=name)
            choices = [doubts.as_series(name), *doubts.at_levels(name, levels_of(table[name]))]
            raise doubts.DoubtError(question, choices)
    lost = lost_by(shape.fixed)
    # With one series left, another dimension has come to name the indicators.
    if (own := _series_beside(table, ())) is not None:
        left = levels_of(shape.within(table)[own.name])
        lost = [name for name in levels_of(own) if name not in left] or lost
    if lost:
        shape.notes.append(msg("shape.series_lost", names=quoted(lost)))
