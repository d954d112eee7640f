"""Which columns identify a row of a wide table: its entity and its period.

The keys are the first choice of columns, in an order of preference, that tells all rows apart.
Names go before codes, since people read the ranking, and one column goes before two.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
import polars as pl

from eigenindex.importing.groups import MOST_PLACES, hints_at_total
from eigenindex.importing.shaping.roles import (
    by_place,
    counts_rows,
    counts_within_groups,
    distinct,
    is_code,
    is_period,
    is_readable,
    role_of,
)
from eigenindex.importing.vocabulary import ends_like_code, is_period_name
from eigenindex.pca_ops.arrays import Vector

# This many columns of names, and as many of codes, are tried. Their combinations grow quickly.
_MOST_CANDIDATES = 8
# Keys of numbers stand among this many first columns.
_LEADING_COLUMNS = 6
# Where chance would give this many ties, it gives none once in 400 tables.
_FEWEST_TIES = 6
# Measurements tie about half as often as they lie one step apart. With this many such neighbours,
# they would be without a tie once in a thousand tables.
_FEWEST_NEIGHBOURS = 14
# Serial numbers span at most this many times their count, which allows for dropped rows.
_WIDEST_SPAN = 1.5
# Whole numbers of one length with more digits than this are no amounts.
_MOST_DIGITS_OF_AMOUNT = 8
# R saves its row numbers under no heading, or under this one.
_ROW_NUMBER_HEADINGS = ("column_1", "rownames")


@dataclass(frozen=True)
class Keys:
    """The columns that identify an `entity`, none if nothing does, and the column of periods."""

    entity: list[str]
    period: str | None = None

    @property
    def columns(self) -> list[str]:
        """The columns that identify a row."""
        if self.period:
            return [*self.entity, self.period]
        return self.entity


@dataclass(frozen=True, kw_only=True)
class _Candidates:
    """The columns that could be keys, by kind, each in the order of preference.

    Attributes:
        names: Columns of words.
        repeating: Those of `names` in which some name comes twice.
        codes: Columns of codes, as text or as numbers. Text that nobody could read is the last.
        identifiers: Further columns of numbers whose values show that they name the rows.
        counters: Columns that count within groups, such as a decile or a visit.
        periods: Columns of years or dates.
        dates: Those of `periods` in which no value comes twice.
    """

    names: list[str]
    repeating: list[str]
    codes: list[str]
    identifiers: list[str]
    counters: list[str]
    periods: list[str]
    dates: list[str]


def propose_keys(frame: pl.DataFrame, period: str | None = None) -> Keys:
    """Find the keys of a table. Where nothing tells all rows apart, they come nearest to that.

    `period` is the column of periods, if the user has named it.

    >>> propose_keys(pl.DataFrame({"town": ["Avon", "Bray"] * 2, "year": [2020, 2020, 2021, 2021]}))
    Keys(entity=['town'], period='year')
    """
    candidates = _candidates(frame, period)
    near_misses = []
    for keys in _textual_choices(frame, candidates):
        repeats = repeated_keys(frame, keys.columns).height
        if not repeats:
            entity = _with_name(frame, keys.entity, candidates.names)
            return Keys(entity, keys.period or _only_period(frame, candidates))
        if 2 * repeats <= frame.height:
            near_misses.append((repeats, keys))
    for keys in _numbered_choices(frame, candidates):
        if is_key_by_design(frame, keys.columns):
            return keys
    if near_misses:
        return min(near_misses, key=lambda miss: miss[0])[1]
    # A time series ranks its periods.
    if candidates.dates:
        return Keys(candidates.dates[:1])
    first = frame.to_series(0)
    if (_numbers_entities(first) or _are_serial_numbers(first)) and first.is_unique().all():
        return Keys([first.name])
    return Keys([])


def _candidates(frame: pl.DataFrame, period: str | None) -> _Candidates:
    """Sort the columns that might be keys by their kind, such as names, codes and periods."""
    filled = [column for column in frame if _is_filled(column, frame)]
    periods = periods_among(filled)
    dates = [name for name in periods if frame[name].is_unique().all()]
    others = [column for column in filled if column.name not in (*periods, period)]
    if period:
        periods = [period]
        dates = [name for name in dates if name == period]
    labels = [column for column in others if _is_label(column)]
    labels.sort(key=lambda column: role_of(column.name) == "remark")
    readable = list(filter(is_readable, labels))
    names = [column.name for column in readable if not is_code(column)][:_MOST_CANDIDATES]
    codes = [column.name for column in readable if is_code(column)]
    codes += [column.name for column in labels if not is_readable(column)]
    codes = codes[:_MOST_CANDIDATES]
    first = frame.to_series(0)
    # R's row numbers serve only where nothing else does.
    is_row_number = first.name in _ROW_NUMBER_HEADINGS and counts_rows(first)
    if not labels and not is_row_number and first.name not in periods and _numbers_entities(first):
        codes = [first.name]
    identifiers = []
    # Dates in order make a time series. Others, such as the times of interviews, describe its rows.
    if not any(frame[name].is_sorted() or frame[name].reverse().is_sorted() for name in dates):
        leading = frame.columns[:_LEADING_COLUMNS]
        unlisted = [column.name for column in others if column.name not in codes]
        identifiers = [name for name in leading if name in unlisted and _is_identifier(frame, name)]
    return _Candidates(
        names=names,
        repeating=[name for name in names if frame[name].is_duplicated().any()],
        codes=codes,
        identifiers=identifiers,
        counters=[column.name for column in filled if counts_within_groups(column)],
        periods=periods,
        dates=dates,
    )


def _is_label(column: pl.Series) -> bool:
    """Whether a column is of text, or of numbers under a code's heading, and not constant."""
    is_coded = column.dtype.is_numeric() and is_code(column)
    return (column.dtype == pl.String or is_coded) and column.n_unique() > 1


def _is_identifier(frame: pl.DataFrame, name: str) -> bool:
    """Whether whole numbers give each row a code, under a heading like `idno` or `bcode`.

    Such a heading is only a hint, so the values must be unlike an amount's too.
    """
    column = frame[name]
    if not column.dtype.is_integer() or column.has_nulls() or counts_rows(column):
        return False
    is_called_code = name.casefold().endswith("code")
    is_hinted = is_called_code or ends_like_code(name)
    if not (is_hinted or name == frame.columns[0]) or not column.is_unique().all():
        return False
    leads_in_order = name == frame.columns[0] and column.is_sorted()
    if is_called_code or (is_hinted and (leads_in_order or _are_serial_numbers(column))):
        return True
    return avoids_ties(column.sort().to_numpy().astype(float))


def avoids_ties(ascending: Vector) -> bool:
    """Whether different numbers lie so close together that measurements would have tied."""
    steps = np.diff(ascending)
    return bool(len(steps) and (steps == steps.min()).sum() >= _FEWEST_NEIGHBOURS)


def _textual_choices(frame: pl.DataFrame, candidates: _Candidates) -> Iterator[Keys]:
    """The choices of keys made of names and codes, best first.

    Dates that nearly all differ, such as days of birth, leave nobody to be ranked within a period.
    They may still tell rows apart, so they come last, as a part of the entity.
    """
    with_sparse_dates = []
    for entity, period in product(_entity_choices(frame, candidates), [None, *candidates.periods]):
        # Where each date comes once, a few names beside it describe a time series.
        if period in candidates.dates and 2 * distinct(frame, entity) <= frame.height:
            continue
        if period and 2 * frame[period].n_unique() > frame.height:
            with_sparse_dates.append(Keys([*entity, period]))
        else:
            yield Keys(entity, period)
    yield from with_sparse_dates


def _entity_choices(frame: pl.DataFrame, candidates: _Candidates) -> Iterator[list[str]]:
    """The sets of columns that could name an entity, best first."""
    names = candidates.names
    codes = candidates.codes
    if not names:
        # Of several codes, a table puts its own key first.
        alone = sorted([*codes, *candidates.identifiers], key=frame.columns.index)
        alone.sort(key=lambda name: not is_readable(frame[name]))
        yield from ([name] for name in alone)
    # Where the first names nearly tell the rows apart, later ones (a capital) only describe them.
    if names and 2 * frame[names[0]].n_unique() > frame.height:
        yield names[:1]
    else:
        yield from ([name] for name in names)
    yield from map(list, combinations(candidates.repeating, 2))
    yield from ([code] for code in codes)
    yield from map(list, product(names, codes))
    yield from ([name] for name in candidates.identifiers)
    yield from map(list, combinations(codes, 2))
    yield from map(list, combinations(candidates.repeating, 3))
    for name, counter in product([*candidates.repeating, *codes], candidates.counters):
        if name != counter:
            yield [name, counter]


def _numbered_choices(frame: pl.DataFrame, candidates: _Candidates) -> Iterator[Keys]:
    """The leading columns of whole numbers, alone, together and beside names or codes.

    A survey's cluster and household are such keys, whatever their headings.
    """
    leading = [
        column
        for column in frame[:, :_LEADING_COLUMNS]
        if column.name not in candidates.periods and not counts_rows(column)
    ]
    complete = (column for column in leading if not column.has_nulls())
    numbers = {column.name for column in complete if column.dtype.is_integer()}
    allowed = {*numbers, *candidates.repeating, *candidates.codes}
    usable = [column.name for column in leading if column.name in allowed]
    for count in (1, 2, 3):
        # Keys come first in a table, with at most one other column among them.
        for entity in combinations(usable[: count + 1], count):
            if not numbers.isdisjoint(entity):
                yield from (Keys(list(entity), period) for period in [None, *candidates.periods])
    # Wherever it stands, a number that comes once in every period names the entities of a panel.
    for period, column in product(candidates.periods, frame):
        if column.dtype.is_integer() and column.name not in candidates.periods:
            is_grid = column.n_unique() * frame[period].n_unique() == frame.height
            if is_grid:
                yield Keys([column.name], period)


def _only_period(frame: pl.DataFrame, candidates: _Candidates) -> str | None:
    """A column like `year` with one value throughout. Later periods can then be appended."""
    named = filter(is_period_name, candidates.periods)
    return next((name for name in named if frame[name].n_unique() == 1), None)


def _is_filled(column: pl.Series, frame: pl.DataFrame) -> bool:
    """Whether nine rows in ten have a value, apart from subtotals such as `East Total`."""
    allowed = max(1, len(column) // 10)
    if column.null_count() <= allowed:
        return column.count() > 0
    if column.dtype != pl.String or column.null_count() > min(len(column) / 2, MOST_PLACES):
        return False
    for earlier in frame[:, : frame.columns.index(column.name)]:
        if earlier.dtype == pl.String:
            beside_gaps = earlier.filter(column.is_null())
            if sum(not hints_at_total(name or "") for name in beside_gaps) <= allowed:
                return True
    return False


def is_key_by_design(frame: pl.DataFrame, names: list[str]) -> bool:
    """Whether no two rows share these columns, where many would if they held measurements."""
    level_counts = [frame[name].n_unique() for name in names]
    if len(names) < 2 or min(level_counts) < 2:
        return False
    ordered_pairs = frame.height * (frame.height - 1)
    expected_ties = ordered_pairs / 2
    for name in names:
        sizes = frame[name].unique_counts().to_numpy().astype(float)
        expected_ties *= (sizes * (sizes - 1)).sum() / ordered_pairs
    is_full_grid = math.prod(level_counts) == frame.height > _FEWEST_TIES
    is_telling = is_full_grid or expected_ties >= _FEWEST_TIES
    return is_telling and distinct(frame, names) == frame.height


def periods_among(columns: list[pl.Series]) -> list[str]:
    """The columns that could be the period. Those that are called one come first."""
    unremarked = (column for column in columns if role_of(column.name) != "remark")
    periods = [column.name for column in unremarked if is_period(column)]
    return sorted(periods, key=lambda name: not is_period_name(name))


def names_for(frame: pl.DataFrame, key: str) -> str | None:
    """The column that gives each code of `key` a name, if most of those names differ."""
    count = frame[key].n_unique()
    for column in _texts_describing(frame, key):
        if not is_code(column) and is_readable(column) and 2 * column.n_unique() > count:
            return column.name
    return None


def codes_for(frame: pl.DataFrame, key: str) -> str | None:
    """The column that gives each name of `key` a code of its own."""
    count = frame[key].n_unique()
    for column in _texts_describing(frame, key):
        if is_code(column) and column.n_unique() == count and not column.has_nulls():
            return column.name
    return None


def _texts_describing(frame: pl.DataFrame, key: str) -> Iterator[pl.Series]:
    """The other columns of text that have one value for each value of `key`."""
    count = frame[key].n_unique()
    for column in frame:
        is_other_text = column.name != key and column.dtype == pl.String
        if is_other_text and distinct(frame, [key, column.name]) == count:
            yield column


def _with_name(frame: pl.DataFrame, entity: list[str], names: list[str]) -> list[str]:
    """Put a name beside a lone code, if each code has one name and most names differ."""
    if not names or len(entity) > 1 or entity[0] in names:
        return entity
    finest = max(names, key=lambda name: frame[name].n_unique())
    codes = frame[entity[0]].n_unique()
    fits = distinct(frame, [finest, *entity]) == codes < 2 * frame[finest].n_unique()
    if fits and not frame[finest].has_nulls():
        return [finest, *entity]
    return entity


def repeated_keys(frame: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """The keys of the rows that repeat an earlier row's. Rows with a gap in a key do not count."""
    keys = by_place(frame[name] for name in names).drop_nulls()
    return keys.filter(~pl.struct(pl.all()).is_first_distinct())


def _are_serial_numbers(column: pl.Series) -> bool:
    """Whether whole numbers have one length, and are too long or too plainly named for amounts."""
    if not column.dtype.is_integer() or column.has_nulls():
        return False
    digits = len(str(column.max()))
    is_no_amount = digits > _MOST_DIGITS_OF_AMOUNT or ends_like_code(column.name)
    return digits == len(str(column.min())) and is_no_amount


def _numbers_entities(column: pl.Series) -> bool:
    """Whether whole numbers count the entities, in order or each once, whatever their heading."""
    values = column.drop_nulls()
    if values.is_empty() or not values.dtype.is_integer():
        return False
    numbers = values.unique().sort()
    are_dense = bool(numbers[-1] - numbers[0] < _WIDEST_SPAN * len(numbers))
    return are_dense and (values.is_sorted() or len(numbers) == len(values))
