"""Further dimensions, such as sex or age: each is fixed at its total or at a chosen level."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from eigenindex.errors import InputError, argument, refusal, suggest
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
    texts = [one for one in frame if one.dtype == pl.String and one.name != name]
    each = ([one for one in texts if role_of(one.name) == role] for role in roles.SERIES)
    if not (named := next(filter(None, each), None)):
        return
    series = max(sorted(named, key=roles.is_code), key=pl.Series.n_unique)
    level = pl.col("level")
    pairs = pl.DataFrame({"series": series, "level": frame[name].cast(pl.String)})
    pairs = pairs.unique(maintain_order=True).filter(pl.col("series").is_unique())
    own = level.is_null() | (~level.is_in(levels) & at_total)
    if whole := levels_of(pairs.filter(own)["series"]):
        shape.exempt[name] = series.name, whole
        shape.notes.append(msg("shape.undivided", name=name, names=quoted(whole)))


def fix_totals(shape: Shape, frame: pl.DataFrame, further: list[Dimension]) -> None:
    """Fix each further dimension that has a total."""
    for one in further:
        if levels := totals_of(frame, one):
            fix(shape, frame, one.name, levels, at_total=one.role != "frequency")


def settle(shape: Shape, frame: pl.DataFrame, further: list[Dimension]) -> None:
    """Fix each further dimension at its total, or ask about all that have none."""
    fix_totals(shape, frame, further)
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


def note_lost_series(shape: Shape, table: pl.DataFrame, chosen: Collection[str]) -> None:
    """Name the series that have no row at the fixed levels. Ask if a total would lose most."""
    every = levels_of(series_names(table, shape))

    def lost_by(names: Collection[str]) -> Levels:
        only = replace(shape, fixed={n: shape.fixed[n] for n in names})
        kept = set(levels_of(series_names(only.within(table), shape)))
        return [name for name in every if name not in kept]

    for name in (name for name in shape.fixed if name not in chosen):
        if 2 * len(lost := lost_by([name])) >= len(every):
            where, series = argument(f"{name}={shape.fixed[name][0]}"), argument(name)
            raise refusal(
                "shape.no_total", names=quoted(lost), name=name, series=series, where=where
            )
    if lost := lost_by(shape.fixed):
        shape.notes.append(msg("shape.series_lost", names=quoted(lost)))
