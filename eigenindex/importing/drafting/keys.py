"""Which columns identify a row."""

import math
from collections.abc import Iterator
from itertools import combinations, product

import polars as pl

from eigenindex.importing.groups import MOST_PLACES, hints_at_total
from eigenindex.importing.shaping.roles import (
    by_place,
    counts_rows,
    counts_within_groups,
    distinct,
    is_code,
    is_period,
    role_of,
)
from eigenindex.importing.vocabulary import ends_like_code, is_period_name

_MOST_CANDIDATES = 8
_LEADING = 6
# Where chance would give this many ties, it gives none once in 400 tables.
_FEWEST_TIES = 6


def propose_keys(frame: pl.DataFrame) -> tuple[list[str], str | None]:
    """The entity columns and the period. Names are preferred to codes, and one column to two.

    Where nothing tells all rows apart, they are the columns that come nearest.
    """
    filled = [column for column in frame if _is_filled(column, frame)]
    periods = periods_among(filled)
    textual = (c for c in filled if c.dtype == pl.String or (c.dtype.is_numeric() and is_code(c)))
    labels = [one for one in textual if one.name not in periods and one.n_unique() > 1]
    labels.sort(key=lambda one: role_of(one.name) == "remark")
    names = [one.name for one in labels if not is_code(one)][:_MOST_CANDIDATES]
    codes = [one.name for one in labels if is_code(one)][:_MOST_CANDIDATES]
    first = frame.to_series(0)
    # R saves its row numbers without a heading. They serve only where nothing else does.
    unheaded = first.name in ("column_1", "rownames") and counts_rows(first)
    if not labels and not unheaded and first.name not in periods and _numbers_rows(first):
        codes = [first.name]
    # Where the first names nearly tell the rows apart, later ones (a capital) only describe them.
    leading = names[:1] if names and 2 * frame[names[0]].n_unique() > frame.height else names
    shared = [name for name in names if frame[name].is_duplicated().any()]
    choices = [
        *([name] for name in leading),
        *map(list, combinations(shared, 2)),
        *([code] for code in codes),
        *([name, code] for name in names for code in codes),
        *map(list, combinations(codes, 2)),
        *map(list, combinations(shared, 3)),
        *(
            [name, one.name]
            for name in (*shared, *codes)
            for one in filled
            if counts_within_groups(one)
        ),
    ]
    steady = [name for name in periods if is_period_name(name) and frame[name].n_unique() == 1]
    dated = [name for name in periods if frame[name].is_unique().all()]
    tried = []
    for entity, period in product(choices, [None, *periods]):
        # Where each date comes once, a few names beside it describe a time series.
        if period in dated and 2 * distinct(frame, entity) <= frame.height:
            continue
        repeats = repeated_keys(frame, [*entity, period] if period else entity).height
        if not repeats:
            return _readable(frame, entity, names), period or next(iter(steady), None)
        if 2 * repeats <= frame.height:
            tried.append((repeats, entity, period))
    numbered = _numbered_choices(frame, [*shared, *codes], periods)
    for entity, period in product(numbered, [None, *periods]):
        if is_key_by_design(frame, [*entity, period] if period else entity):
            return entity, period
    if tried:
        return min(tried, key=lambda one: one[0])[1:]
    # A time series ranks its periods.
    numbers = _numbers_rows(first) or _are_serial_numbers(first)
    if not dated and numbers and first.is_unique().all():
        return [first.name], None
    return dated[:1], None


def _is_filled(column: pl.Series, frame: pl.DataFrame) -> bool:
    """Whether nearly all rows have a value, apart from subtotals such as `East Total`."""
    allowed = max(1, len(column) // 10)
    if column.null_count() <= allowed:
        return column.count() > 0
    if column.dtype != pl.String or column.null_count() > min(len(column) / 2, MOST_PLACES):
        return False
    gaps = column.is_null()
    before = frame[:, : frame.columns.index(column.name)]
    for names in (other.filter(gaps) for other in before if other.dtype == pl.String):
        if sum(not hints_at_total(name or "") for name in names) <= allowed:
            return True
    return False


def _numbered_choices(
    frame: pl.DataFrame, names: list[str], periods: list[str]
) -> Iterator[list[str]]:
    """The leading columns of whole numbers, alone, together and beside repeating `names`."""
    leading = [column for column in frame[:, :_LEADING] if column.name not in periods]
    leading = [column for column in leading if not counts_rows(column)]
    numbers = [n.name for n in leading if n.dtype.is_integer() and not n.has_nulls()]
    usable = [column.name for column in leading if column.name in (*numbers, *names)]
    for count in (1, 2, 3):
        # Keys come first in a table, with at most one other column among them.
        for choice in combinations(usable[: count + 1], count):
            if not set(choice).isdisjoint(numbers):
                yield list(choice)


def is_key_by_design(frame: pl.DataFrame, keys: list[str]) -> bool:
    """Whether no two rows share these columns, where many would if they held measurements."""
    if len(keys) < 2 or min(frame[name].n_unique() for name in keys) < 2:
        return False
    expected = frame.height * (frame.height - 1) / 2
    for name in keys:
        counts = frame[name].unique_counts().to_numpy().astype(float)
        expected *= (counts * (counts - 1)).sum() / (frame.height * (frame.height - 1))
    grid = math.prod(frame[name].n_unique() for name in keys) == frame.height > _FEWEST_TIES
    return (grid or expected >= _FEWEST_TIES) and distinct(frame, keys) == frame.height


def periods_among(columns: list[pl.Series]) -> list[str]:
    """The columns that could be the period, likeliest first."""
    periods = (one.name for one in columns if role_of(one.name) != "remark" and is_period(one))
    return sorted(periods, key=lambda name: not is_period_name(name))


def twin(frame: pl.DataFrame, key: str, code: bool) -> str | None:
    """The column of names for a key of codes, or of codes for a key of names."""
    count = frame[key].n_unique()
    for column in frame:
        if column.name == key or column.dtype != pl.String or is_code(column) != code:
            continue
        enough = (
            column.n_unique() == count and not column.has_nulls()
            if code
            else 2 * column.n_unique() > count
        )
        if enough and distinct(frame, [key, column.name]) == count:
            return column.name
    return None


def _readable(frame: pl.DataFrame, entity: list[str], names: list[str]) -> list[str]:
    """Put a name beside a lone code, if each code has one name throughout."""
    if not names or len(entity) > 1 or entity[0] in names:
        return entity
    name = max(names, key=lambda one: frame[one].n_unique())
    codes = frame[entity[0]].n_unique()
    fits = frame[[name, *entity]].n_unique() == codes < 2 * frame[name].n_unique()
    return [name, *entity] if fits and not frame[name].has_nulls() else entity


def repeated_keys(frame: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """The keys of the rows that repeat an earlier row's."""
    known = by_place(frame[name] for name in keys).drop_nulls()
    return known.filter(~pl.struct(pl.all()).is_first_distinct())


def _are_serial_numbers(column: pl.Series) -> bool:
    """Whether whole numbers have one length, and are too long or too plainly named for amounts."""
    if not column.dtype.is_integer() or column.has_nulls():
        return False
    digits = len(str(column.max()))
    return digits == len(str(column.min())) and (digits > 8 or ends_like_code(column.name))


def _numbers_rows(column: pl.Series) -> bool:
    """Whether integers look like the numbers of entities, whatever their column is called."""
    values = column.drop_nulls()
    if values.is_empty() or not values.dtype.is_integer():
        return False
    distinct = values.unique().sort()
    dense = bool(distinct[-1] - distinct[0] < 1.5 * len(distinct))
    return dense and (values.is_sorted() or len(distinct) == len(values))
