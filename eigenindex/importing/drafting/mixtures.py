"""Wide tables in which each entity has several rows that must not be ranked against each other.

    state   what               murder   theft
    Ohio    Number                540   91000
    Ohio    Rate per 100,000      4.6     780

`state` and `what` together tell the rows apart, so they would pass for keys, and counts would be
ranked against rates. This check runs once keys are proposed, and asks about a column like `what`.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from eigenindex.importing import doubts
from eigenindex.importing.drafting.keys import Keys, periods_among, repeated_keys
from eigenindex.importing.shaping.dimensions import is_measure, levels_of
from eigenindex.importing.shaping.roles import ATTRIBUTES, describes, distinct, role_of
from eigenindex.importing.vocabulary import names_a_measure
from eigenindex.messages import msg, quoted

# A column with more levels than this names entities, and not series.
_MOST_LEVELS = 200
# A column that parts the rows into series has each level under at least this many entities' names.
_FEWEST_NAMES = 3
# This many columns, or levels of a column, are looked at, to save time.
_MOST_TRIED = 12
# Two columns cross if each level of either comes with this many of the other on average, and this
# share of all their pairs occurs. A column that is nested in another meets neither.
_LEVELS_PER_LEVEL = 1.5
_SHARE_OF_PAIRS = 0.6
# A level stands for the whole table if it has this share of the entities.
_SHARE_OF_ENTITIES = 0.8
# Levels are different quantities if they lie this many powers of ten apart, which is threefold,
# and account for this share of the variation.
_POWERS_APART = 0.5
_SHARE_EXPLAINED = 0.7


@dataclass(frozen=True, order=True, kw_only=True)
class _SeriesColumn:
    """A column that may part the rows into series. The likeliest such column sorts first."""

    lacks_units: bool
    level_count: int
    name: str


def require_like_rows(frame: pl.DataFrame, keys: Keys) -> None:
    """Check that the rows under the proposed `keys` are of one kind.

    Raises:
        DoubtError: For a column that crosses the entities and may part them into series.
    """
    texts = [column for column in frame if column.dtype == pl.String][:_MOST_TRIED]
    if len(texts) < 2:
        return
    are_unique = bool(keys.entity) and repeated_keys(frame, keys.columns).is_empty()
    if are_unique and len(keys.entity) == 1:
        return
    if are_unique:
        suspects = _series_among_keys(frame, keys)
    else:
        suspects = _series_among_texts(frame, keys, texts)
    if not suspects:
        return
    name = min(suspects).name
    levels = levels_of(frame[name])
    choices = [doubts.as_series(name), *doubts.at_levels(name, levels)]
    if are_unique:
        choices.append(doubts.to_rank(*keys.entity))
    elif keys.entity and not frame[name].has_nulls():
        choices.append(doubts.to_rank(*dict.fromkeys([*keys.entity, name])))
    raise doubts.DoubtError(msg("shape.unlike_rows", name=name, levels=quoted(levels)), choices)


def _series_among_keys(frame: pl.DataFrame, keys: Keys) -> list[_SeriesColumn]:
    """The keys that cross another key, and whose levels are different quantities."""
    columns = [frame[name] for name in keys.entity]
    crossing = [column for column in columns if _crossed_by(frame, column, columns)]
    # A key with figures of its own, such as a region's voters beside each candidate, is an entity.
    without_figures = [column for column in crossing if not _has_own_figures(frame, keys, column)]
    if 0 < len(without_figures) < len(crossing):
        return [_described(column) for column in without_figures]
    return [_described(column) for column in crossing if _are_quantities(frame, keys, column)]


def _has_own_figures(frame: pl.DataFrame, keys: Keys, key: pl.Series) -> bool:
    """Whether most measures are only repeated on all the rows that a name has in a period."""
    owner = [key.name, *keys.columns[len(keys.entity) :]]
    measures = [column.name for column in frame if is_measure(column)][:_MOST_TRIED]
    return 2 * sum(describes(frame, name, owner) for name in measures) > len(measures)


def _series_among_texts(
    frame: pl.DataFrame, keys: Keys, texts: list[pl.Series]
) -> list[_SeriesColumn]:
    """The columns that explain why the keys repeat, or why none were found."""
    suspects = []
    for column in texts:
        crossed = _crossed_by(frame, column, texts)
        if not crossed or not _has_level_without_repeats(frame, column, crossed):
            continue
        # Where the keys repeat, a run would stop. So any column that explains that is asked about.
        if keys.entity or _are_quantities(frame, keys, column):
            suspects.append(_described(column))
    return suspects


def _described(column: pl.Series) -> _SeriesColumn:
    return _SeriesColumn(
        lacks_units=not _names_units(column), level_count=column.n_unique(), name=column.name
    )


def _crossed_by(frame: pl.DataFrame, column: pl.Series, others: list[pl.Series]) -> list[pl.Series]:
    """Those of `others` that cross `column`, so that its levels recur under each of their names."""
    level_count = column.n_unique()
    if not 1 < level_count <= min(_MOST_LEVELS, frame.height / _FEWEST_NAMES):
        return []
    crossed = []
    for other in others:
        name_count = other.n_unique()
        if (
            other.name == column.name
            or role_of(other.name) in ATTRIBUTES
            or name_count < _FEWEST_NAMES
        ):
            continue
        pairs = distinct(frame, [column.name, other.name])
        repeat = pairs >= _LEVELS_PER_LEVEL * max(level_count, name_count)
        if repeat and pairs >= _SHARE_OF_PAIRS * level_count * name_count:
            crossed.append(other)
    return crossed


def _has_level_without_repeats(
    frame: pl.DataFrame, column: pl.Series, crossed: list[pl.Series]
) -> bool:
    """Whether one level of a column has a single row for each name and period."""
    period = periods_among(frame.get_columns())[:1]
    for level in levels_of(column)[:_MOST_TRIED]:
        rows = frame.filter(column.cast(pl.String) == level)
        for names in crossed:
            has_most_names = rows[names.name].n_unique() >= _SHARE_OF_ENTITIES * names.n_unique()
            if has_most_names and distinct(rows, [names.name, *period]) == rows.height:
                return True
    return False


def _names_units(column: pl.Series) -> bool:
    """Whether a third of a column's levels are worded like a unit or a rate."""
    levels = levels_of(column)
    return 3 * sum(map(names_a_measure, levels)) >= len(levels)


def _are_quantities(frame: pl.DataFrame, keys: Keys, column: pl.Series) -> bool:
    """Whether a column's levels are different quantities, by their words or their values' sizes."""
    if _names_units(column):
        return True
    measures = [other for other in frame if other.name not in keys.columns and is_measure(other)]
    verdicts = []
    for measure in measures[:_MOST_TRIED]:
        powers = measure.cast(pl.Float64).abs().log10()
        rows = pl.DataFrame({"level": column, "power": powers}).filter(pl.col("power").is_finite())
        if rows.height:
            level_means = rows.select(pl.col("power").mean().over("level")).to_series().to_numpy()
            explains = level_means.var() >= _SHARE_EXPLAINED * rows["power"].to_numpy().var()
            verdicts.append(explains and np.ptp(level_means) >= _POWERS_APART)
    return 2 * sum(verdicts) > len(verdicts)
