"""Which columns identify a row."""

from itertools import combinations

import polars as pl

from eigenindex.importing.vocabulary import is_code_name, is_period_name, year_in

_MOST_CANDIDATES = 8


def propose_keys(frame: pl.DataFrame) -> tuple[list[str], str | None]:
    """The entity columns and the period. Names are preferred to codes, and one column to two.

    Where nothing tells all rows apart, they are the columns that come nearest.
    """
    periods = [column.name for column in frame if _is_period(column)]
    periods.sort(key=lambda name: not is_period_name(name))
    labels = [one for one in frame if one.name not in periods and _can_name_rows(one)]
    names = [one.name for one in labels if not is_code(one)][:_MOST_CANDIDATES]
    codes = [one.name for one in labels if is_code(one)][:_MOST_CANDIDATES]
    first = frame.to_series(0)
    if (
        not labels
        and first.dtype.is_integer()
        and first.name not in periods
        and _numbers_rows(first)
    ):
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
    nearest: tuple[int, list[str], str | None] | None = None
    for entity in choices:
        for period in [None, *periods]:
            repeats = repeated_keys(frame, [*entity, period] if period else entity).height
            if not repeats:
                return _readable(frame, entity, names), period or next(iter(steady), None)
            if nearest is None or repeats < nearest[0]:
                nearest = (repeats, entity, period)
    if nearest and 2 * nearest[0] <= frame.height:
        return nearest[1:]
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
    known = pl.DataFrame([frame[name].alias(str(j)) for j, name in enumerate(keys)]).drop_nulls()
    return known.filter(~pl.struct(pl.all()).is_first_distinct())


def is_code(column: pl.Series) -> bool:
    """Whether a column holds codes, going by its name or by text like AFG and 01001."""
    if is_code_name(column.name):
        return True
    if column.dtype != pl.String:
        return False
    return bool(column.drop_nulls().head(1000).str.contains(r"^(?:[A-Z0-9]{1,4}|[0-9.-]+)$").all())


def is_counter(column: pl.Series) -> bool:
    """Whether a column counts the rows: 1, 2, 3 and so on."""
    values = column.drop_nulls()
    return (
        column.dtype.is_integer()
        and len(values) > 3
        and values[0] in (0, 1)
        and bool((values.cast(pl.Int64).diff() == 1).all())
    )


def _numbers_rows(column: pl.Series) -> bool:
    """Whether integers look like the numbers of entities, whatever their column is called."""
    values = column.drop_nulls()
    if values.is_empty():
        return False
    distinct = values.unique().sort()
    return bool(distinct[-1] - distinct[0] < 1.5 * len(distinct)) and (
        values.is_sorted() or len(distinct) == len(values)
    )


def _mostly_filled(column: pl.Series) -> bool:
    return column.null_count() <= max(1, len(column) // 10) and column.count() > 0


def _can_name_rows(column: pl.Series) -> bool:
    textual = column.dtype == pl.String or (is_code_name(column.name) and column.dtype.is_numeric())
    return textual and _mostly_filled(column) and column.n_unique() > 1


def _is_period(column: pl.Series) -> bool:
    if not _mostly_filled(column):
        return False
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
