"""The period of a draft, where the table does not simply have a column for it.

A year and a month in two columns are joined into one. Where the table leaves open whether its rows
belong to periods at all, that is asked about, and `--period` is the answer.
"""

import math
from dataclasses import dataclass, replace
from itertools import islice

import polars as pl

from eigenindex.database import sql
from eigenindex.errors import InputError, refusal
from eigenindex.importing import doubts
from eigenindex.importing.drafting.draft import Draft
from eigenindex.importing.drafting.keys import Keys, periods_among
from eigenindex.importing.options import ReadingOptions
from eigenindex.importing.shaping.dimensions import is_measure
from eigenindex.importing.shaping.reshaping import dated_columns
from eigenindex.importing.shaping.roles import (
    by_place,
    counts_rows,
    distinct,
    is_code,
    is_period,
    role_of,
)
from eigenindex.importing.table import existing_columns
from eigenindex.importing.vocabulary import is_period_name, is_year, words
from eigenindex.messages import msg, quoted

# Fewer different values than this may all be whole by chance.
_FEWEST_COUNTS = 10
# In a panel, an entity has a row in at least this share of the periods on average. Events, each
# with a date of its own, fill far less.
_LEAST_FILLED = 0.25
# A period is worth a ranking of its own if it has this many rows on average.
_FEWEST_ROWS_PER_PERIOD = 3
# Groups differ beyond chance if their statistic lies this many standard errors above its mean.
_STANDARD_ERRORS = 3
# This many measures are looked at, to save time.
_MOST_MEASURES = 12
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]


@dataclass(frozen=True)
class _Part:
    """A year, or a part of one, as it is written in a period: its `values`, and their `sql`."""

    values: pl.Series
    sql: str


def join_period_columns(draft: Draft, options: ReadingOptions) -> ReadingOptions:
    """Make one column like `2020-03` of a year and its month, quarter or day.

    Returns:
        The options, in which `--period` names the new column if it named the parts.

    Raises:
        InputError: If `--period` names several columns that are no year and its parts.
    """
    names = existing_columns(options.period_columns, draft.frame.columns)
    if not options.period:
        names = _year_and_parts(draft.frame, options)
    if len(names) < 2:
        return options
    year, *finer = (draft.frame[name] for name in names)
    parts = [_year(year), *map(_part_of_year, finer)]
    readable = [part for part in parts if part]
    if len(readable) < len(parts):
        raise refusal("init.period_parts", names=quoted(names))

    name = draft.free_name(msg("made.period"))
    values = readable[0].values
    for part in readable[1:]:
        values = values + "-" + part.values
    draft.frame = draft.frame.drop(names).with_columns(values.alias(name))
    expression = " || '-' || ".join(part.sql for part in readable)
    draft.query.added.append(f"{expression} AS {sql.name(name)}")
    draft.source_notes.append(msg("draft.joined_period", names=quoted(names), name=name))
    if options.period:
        return replace(options, period=(name,))
    return options


def _year_and_parts(frame: pl.DataFrame, options: ReadingOptions) -> list[str]:
    """A column of years and the finer one that is needed to tell rows apart, or else nothing."""
    filtered = [condition.partition("=")[0] for condition in options.where]
    taken = existing_columns([*options.entity, *options.series, *filtered], frame.columns)
    timed = [column for column in frame if is_period_name(column.name) and column.name not in taken]
    years = [column.name for column in timed if _year(column)]
    parts = [column.name for column in timed if _part_of_year(column)]
    if not years or not parts:
        return []
    finest = max(parts, key=lambda name: frame[name].n_unique())
    labels = [
        column.name
        for column in frame
        if not (is_measure(column) or counts_rows(column) or is_period_name(column.name))
    ]
    if distinct(frame, [*labels, years[0], finest]) == distinct(frame, [*labels, years[0]]):
        return []
    days = [column.name for column in frame if _is_day(column) and column.name not in taken]
    return [years[0], finest, *days[:1]]


def _is_day(column: pl.Series) -> bool:
    return words(column.name) in (["day"], ["日"]) and bool(_part_of_year(column))


def _year(column: pl.Series) -> _Part | None:
    """A column of years as the start of a period, or None if it holds anything else."""
    if not column.dtype.is_integer() or not column.count():
        return None
    if not is_year(str(column.min())) or not is_year(str(column.max())):
        return None
    return _Part(column.cast(pl.String), sql.name(column.name))


def _part_of_year(column: pl.Series) -> _Part | None:
    """A column of quarters, months, weeks or days, written so that it sorts by time."""
    quoted_name = sql.name(column.name)
    if not column.count():
        return None
    if column.dtype == pl.String:
        if column.str.contains("^[QH][1-4]$").all():
            return _Part(column, quoted_name)
        openings = column.str.head(3).str.to_lowercase()
        if not openings.is_in(_MONTHS).all():
            return None
        numbers = openings.replace(_MONTHS, [f"{month:02}" for month in range(1, 13)])
        return _Part(numbers, f"strftime(strptime(left({quoted_name}, 3), '%b'), '%m')")
    if not column.dtype.is_integer() or not column.is_between(1, 53).all():
        return None
    if words(column.name) in (["quarter"], ["季度"]):
        return _Part("Q" + column.cast(pl.String), f"'Q' || {quoted_name}")
    return _Part(column.cast(pl.String).str.zfill(2), f"lpad({quoted_name}::VARCHAR, 2, '0')")


def require_clear_period(frame: pl.DataFrame, keys: Keys) -> None:
    """Check that the table proves the period of the proposed `keys`, or that it has none.

    Raises:
        DoubtError: If a column could be the period, but could as well only describe the rows.
    """
    if keys.period:
        _require_panel(frame, keys.entity, keys.period)
    elif not keys.entity:
        _require_undated(frame)
    else:
        _require_no_numbered_period(frame, keys.entity)


def require_more_than_periods(frame: pl.DataFrame, keys: Keys) -> None:
    """Ask before periods are ranked, in a table that has no other key.

        year   Ohio   Utah   Iowa
        1970   121.6  65.5   108.5

    No name proves that such columns are indicators, and not places. Only counts beside measured
    values do, since one quantity is written in one way.

    Raises:
        DoubtError: If the only one of the proposed `keys` is a period that never repeats.
    """
    if len(keys.columns) != 1:
        return
    key = frame[keys.columns[0]].drop_nulls()
    # Years under a blank or unknown heading are periods if they come first.
    leads_with_years = key.name == frame.columns[0] and all(is_year(str(label)) for label in key)
    if not (is_period(key) or leads_with_years) or key.is_duplicated().any():
        return
    measures = [column for column in frame if column.name != key.name and is_measure(column)]
    # A lone column gives no index whatever the answer, and that is said instead.
    if len(measures) < 2 or _are_different_quantities(measures):
        return
    names = [column.name for column in measures]
    question = msg("shape.one_series", name=key.name, columns=quoted(names, 3))
    raise doubts.DoubtError(question, [doubts.to_rank(key.name)])


def _are_different_quantities(measures: list[pl.Series]) -> bool:
    """Whether a column holds counts, while another has decimals and more significant digits.

    One quantity may lose its decimals where it is large, as with 1250 beside 12.5.
    """
    columns = [column.drop_nulls().cast(pl.Float64) for column in measures]
    counts = [
        column
        for column in columns
        if (column % 1 == 0).all() and column.n_unique() >= _FEWEST_COUNTS
    ]
    if not counts:
        return False
    digits = min(len(f"{abs(column.to_numpy()).max():.0f}") for column in counts)
    for column in columns:
        is_finer = (column % 1 != 0) & (column.round_sig_figs(digits) != column)
        if is_finer.sum() > len(column) / 2:
            return True
    return False


def _require_panel(frame: pl.DataFrame, entity: list[str], period: str) -> None:
    """Ask about dates that few entities share. A heading like `year` counts if entities recur."""
    entities = distinct(frame, entity)
    is_named_panel = is_period_name(period) and 2 * entities <= frame.height
    if is_named_panel or frame.height >= _LEAST_FILLED * entities * frame[period].n_unique():
        return
    question = msg("shape.sparse_period", name=period, names=quoted(entity))
    choices = [doubts.all_together(), doubts.within_periods(period)]
    keys = [*entity, period]
    if distinct(frame, keys) < frame.height:
        texts = [column.name for column in frame if column.dtype == pl.String]
        completing = [name for name in texts if distinct(frame, [*keys, name]) == frame.height]
        choices += [doubts.to_rank(*entity, name, period) for name in completing[:1]]
    raise doubts.DoubtError(question, choices)


def _require_no_numbered_period(frame: pl.DataFrame, entity: list[str]) -> None:
    """Ask about a key that counts in even steps and crosses the others fully, as waves do.

    A survey's clusters and the numbers of their households may fill a grid too. But the third
    households of all clusters have nothing in common, while a panel's entities keep their level.
    """
    if len(entity) < 2:
        return
    unkeyed = (column for column in frame if column.name not in entity)
    measures = list(islice(filter(is_measure, unkeyed), _MOST_MEASURES))
    for name in sorted(entity, key=lambda name: frame[name].n_unique()):
        others = [other for other in entity if other != name]
        steps = frame[name].n_unique()
        entities = distinct(frame, others)
        if steps * entities != distinct(frame, entity) or not _could_count_time(frame[name]):
            continue
        is_like_time = steps <= entities or _differ_by(frame, [name], measures)
        if is_like_time and _differ_by(frame, others, measures):
            question = msg("shape.numbered_period", name=name, names=quoted(others))
            raise doubts.DoubtError(question, [doubts.within_periods(name), doubts.all_together()])


def _differ_by(frame: pl.DataFrame, keys: list[str], measures: list[pl.Series]) -> bool:
    """Whether a third of the measures differ between the levels of `keys`, by Kruskal-Wallis."""
    levels = by_place(frame[name] for name in keys)
    freedom = levels.n_unique() - 1
    beyond_chance = freedom + _STANDARD_ERRORS * math.sqrt(2 * freedom)
    rank = pl.col("rank")
    share_between = rank.mean().over(levels.columns).var() / rank.var()
    differing = 0
    for measure in measures:
        rows = levels.with_columns(rank=measure.rank()).drop_nulls()
        statistic = rows.select((pl.len() - 1) * share_between).item() or 0
        differing += statistic > beyond_chance
    return 3 * differing >= len(measures) > 0


def _could_count_time(column: pl.Series) -> bool:
    """Whether whole numbers go up in even steps, under a heading that gives them no other role."""
    if not column.dtype.is_integer() or is_code(column) or role_of(column.name):
        return False
    steps = column.drop_nulls().unique().sort().diff().drop_nulls()
    return steps.n_unique() == 1


def _require_undated(frame: pl.DataFrame) -> None:
    """Ask about rows without names that have a year, as the waves of a survey do."""
    most_periods = frame.height / _FEWEST_ROWS_PER_PERIOD
    for name in periods_among(frame.get_columns()):
        column = frame[name]
        # Text must look like periods too, since `time` may be lunch or dinner.
        is_dated = column.dtype != pl.String or is_period(column.alias(""))
        if is_period_name(name) and is_dated and 1 < column.n_unique() <= most_periods:
            question = msg("shape.unnamed_in_periods", name=name)
            raise doubts.DoubtError(question, [doubts.within_periods(name), doubts.all_together()])


def require_no_periods_across(frame: pl.DataFrame) -> None:
    """Check that the columns of a table without periods are not the same series, period by period.

    Raises:
        DoubtError: If most measures are like `gdp_2019`, `gdp_2020`, `jobs_2019` and `jobs_2020`.
    """
    measures = [column for column in frame if is_measure(column)]
    try:
        by_indicator = dated_columns(pl.DataFrame(measures))
    except InputError:
        # A year comes twice for one indicator, so the columns cannot be turned into rows.
        return
    series = {name: columns for name, columns in by_indicator.items() if len(columns) > 1}
    if len(series) < 2 or 2 * sum(map(len, series.values())) <= len(measures):
        return
    question = msg("shape.periods_across", names=quoted(series))
    raise doubts.DoubtError(question, [doubts.years_as_rows(), doubts.all_together()])
