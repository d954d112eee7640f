"""Which columns identify a row, and which rows are totals that would distort a ranking."""

import re
from itertools import combinations, product

import numpy as np
import polars as pl

from eigenindex.importing.layout.reshaping import by_place
from eigenindex.importing.vocabulary import is_code_name, is_period_name, is_total, year_in

# The groups that international and Chinese tables list among their members.
_GROUP = re.compile(
    r"(?:(?:low|high|middle|lower middle|upper middle|low & middle) income|arab world|euro area|"
    r"european union|eu-?2[578]|oecd(?: members| total| average)?|north america|south asia|"
    r"sub-saharan africa|(?:east asia|europe|latin america|middle east)(?: &|,| and) .*|"
    r"africa (?:eastern|western) and \w+|central europe and the baltics|.*small states|"
    r".*demographic dividend|(?:ida|ibrd) (?:only|total|blend|& ibrd total)|not classified|"
    r"fragile and conflict.*|heavily indebted poor.*|least developed countries.*|"
    r"(?:东部|中部|西部|东北)地区)(?: \(.*\))?",
    re.I,
)
_MOST_LETTERS = 80
_MOST_CANDIDATES = 8


def propose_keys(frame: pl.DataFrame) -> tuple[list[str], str | None]:
    """The entity columns and the period. Names are preferred to codes, and one column to two.

    Where nothing tells all rows apart, they are the columns that come nearest.
    """
    filled = [one for one in frame if one.null_count() <= max(1, len(one) // 10) and one.count()]
    periods = [one.name for one in filled if _is_period(one)]
    periods.sort(key=lambda name: not is_period_name(name))
    textual = (c for c in filled if c.dtype == pl.String or (c.dtype.is_numeric() and is_code(c)))
    labels = [one for one in textual if one.name not in periods and one.n_unique() > 1]
    names = [one.name for one in labels if not is_code(one)][:_MOST_CANDIDATES]
    codes = [one.name for one in labels if is_code(one)][:_MOST_CANDIDATES]
    first = frame.to_series(0)
    if not labels and first.name not in periods and _numbers_rows(first):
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
    ]
    steady = [name for name in periods if is_period_name(name) and frame[name].n_unique() == 1]
    tried = []
    for entity, period in product(choices, [None, *periods]):
        repeats = repeated_keys(frame, [*entity, period] if period else entity).height
        if not repeats:
            return _readable(frame, entity, names), period or next(iter(steady), None)
        if 2 * repeats <= frame.height:
            tried.append((repeats, entity, period))
    if tried:
        return min(tried, key=lambda one: one[0])[1:]
    # A time series ranks its periods.
    return [name for name in periods if frame[name].is_unique().all()][:1], None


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


def is_code(column: pl.Series) -> bool:
    """Whether a column holds codes, going by its name or by text like AFG and 01001."""
    short = r"^(?:[A-Z0-9]{1,4}|[0-9.-]+)$"
    coded = column.dtype == pl.String and column.drop_nulls().head(1000).str.contains(short).all()
    return bool(coded) or is_code_name(column.name)


def _numbers_rows(column: pl.Series) -> bool:
    """Whether integers look like the numbers of entities, whatever their column is called."""
    values = column.drop_nulls()
    if values.is_empty() or not values.dtype.is_integer():
        return False
    distinct = values.unique().sort()
    dense = bool(distinct[-1] - distinct[0] < 1.5 * len(distinct))
    return dense and (values.is_sorted() or len(distinct) == len(values))


def _is_period(column: pl.Series) -> bool:
    if column.dtype in (pl.Date, pl.Datetime):
        return True
    values = column.drop_nulls().unique()
    if column.dtype.is_float() and not (values % 1 == 0).all():
        return False
    if is_period_name(column.name):
        return True
    if len(values) > len(column) / 3 or len(values) > 400 or column.dtype.is_nested():
        return False
    if column.dtype == pl.String:
        return bool(values.str.contains(r"^(?:19|20)\d\d(?:[-/ ]?[QMH]?\d\d?)?$").all())
    return all(year_in(str(value)) for value in values)


def total_names(names: pl.Series, numbers: list[pl.Series]) -> list[str]:
    """The names in an entity column that stand for a total or a group of the others."""
    distinct = names.drop_nulls().unique(maintain_order=True)
    totals = [name for name in distinct if is_total(name)]
    groups = [name for name in distinct if len(name) < _MOST_LETTERS and _GROUP.fullmatch(name)]
    # In a table of regions or income groups, those are the entities.
    if 2 * len(groups) < len(distinct) - len(totals) and len(distinct) > 15:
        totals += groups
    if not totals and len(distinct) == len(names):
        totals = [names[row] for row in _sums_of_the_rest(numbers)]
    return totals


def _sums_of_the_rest(numbers: list[pl.Series]) -> list[int]:
    """The row, whatever its name, that is the sum of all others in several columns."""
    votes: list[int] = []
    for column in numbers:
        values = column.cast(pl.Float64).fill_null(0).to_numpy()
        if np.isfinite(values).all() and np.count_nonzero(values) > 4 and values.min() >= 0:
            top = int(values.argmax())
            if abs(values.sum() - 2 * values[top]) <= 1e-3 * values[top]:
                votes.append(top)
    return [row for row in set(votes) if votes.count(row) >= max(2, len(numbers) / 5)]
