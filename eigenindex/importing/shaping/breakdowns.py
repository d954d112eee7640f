"""Further dimensions, such as sex or age: each is fixed at its total or at a chosen level."""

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


def note_lost_series(shape: Shape, table: pl.DataFrame) -> None:
    """Name the series that have no row at the fixed levels."""
    kept = set(levels_of(series_names(shape.within(table), shape)))
    if lost := [name for name in levels_of(series_names(table, shape)) if name not in kept]:
        shape.notes.append(msg("shape.series_lost", names=quoted(lost)))
