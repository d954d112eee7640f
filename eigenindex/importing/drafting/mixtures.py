"""Wide tables in which each entity has several rows that must not be ranked against each other."""

import numpy as np
import polars as pl

from eigenindex.importing import doubts
from eigenindex.importing.drafting.keys import periods_among, repeated_keys
from eigenindex.importing.shaping.dimensions import is_measure, levels_of
from eigenindex.importing.shaping.roles import ATTRIBUTES, distinct, role_of
from eigenindex.importing.vocabulary import names_a_measure
from eigenindex.messages import msg, quoted

_MOST_LEVELS = 200
_MOST_COLUMNS = 12
# Levels are different quantities if they lie this many powers of ten apart, which is threefold,
# and account for this share of the variation.
_POWERS_APART = 0.5
_SHARE_EXPLAINED = 0.7


def require_like_rows(frame: pl.DataFrame, entity: list[str], period: str | None) -> None:
    """Raise `DoubtError` for a column that crosses the entities and parts them into series.

    Without `entity`, no columns were found that tell the rows apart.
    """
    keys = [*entity, period] if period else entity
    texts = [column for column in frame if column.dtype == pl.String][:_MOST_COLUMNS]
    if len(texts) < 2:
        return
    unsettled = not entity or not repeated_keys(frame, keys).is_empty()
    if len(entity) == 1 and not unsettled:
        return
    periods = periods_among(frame.get_columns())[:1]
    measures = [column for column in frame if column.name not in keys and is_measure(column)]
    names = [frame[name] for name in entity] if not unsettled else texts
    questions = []
    for column in names:
        size = column.n_unique()
        if not 1 < size <= min(_MOST_LEVELS, frame.height / 3):
            continue
        crossed = [name for name in names if _cross(frame, column.name, name.name)]
        if not crossed or (unsettled and not _settles(frame, column, crossed, periods)):
            continue
        levels = levels_of(column)
        worded = 3 * sum(map(names_a_measure, levels)) >= len(levels)
        if worded or _differ_in_kind(column, measures) or (unsettled and entity):
            questions.append((not worded, size, column.name))
    if not questions:
        return
    name = min(questions)[-1]
    levels = levels_of(frame[name])
    choices = [doubts.as_series(name), *doubts.at_levels(name, levels)]
    if not unsettled:
        choices.append(doubts.to_rank(*entity))
    elif entity and not frame[name].has_nulls():
        choices.append(doubts.to_rank(*dict.fromkeys([*entity, name])))
    raise doubts.DoubtError(msg("shape.unlike_rows", name=name, levels=quoted(levels)), choices)


def _cross(frame: pl.DataFrame, name: str, other: str) -> bool:
    """Whether the same levels of a column come again under each of three or more `other` names."""
    if name == other or role_of(other) in ATTRIBUTES:
        return False
    size = frame[name].n_unique()
    others = frame[other].n_unique()
    pairs = distinct(frame, [name, other])
    return others > 2 and pairs >= 1.5 * max(size, others) and pairs >= 0.6 * size * others


def _settles(
    frame: pl.DataFrame, column: pl.Series, crossed: list[pl.Series], periods: list[str]
) -> bool:
    """Whether one level of a column has a single row for each name and period."""
    for level in levels_of(column)[:_MOST_COLUMNS]:
        rows = frame.filter(column.cast(pl.String) == level)
        for names in crossed:
            most = rows[names.name].n_unique() >= 0.8 * names.n_unique()
            if most and distinct(rows, [names.name, *periods]) == rows.height:
                return True
    return False


def _differ_in_kind(column: pl.Series, measures: list[pl.Series]) -> bool:
    """Whether in most columns of numbers the level, and little else, sets the size of a value."""
    apart = []
    for measure in measures[:_MOST_COLUMNS]:
        powers = measure.cast(pl.Float64).abs().log10()
        rows = pl.DataFrame({"level": column, "power": powers}).filter(pl.col("power").is_finite())
        means = rows.select(pl.col("power").mean().over("level")).to_series().to_numpy()
        if len(means):
            explained = means.var() >= _SHARE_EXPLAINED * rows["power"].to_numpy().var()
            apart.append(explained and np.ptp(means) >= _POWERS_APART)
    return 2 * sum(apart) > len(apart)
