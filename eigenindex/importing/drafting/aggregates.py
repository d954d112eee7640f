"""The rows that are totals or averages of others, and would distort a ranking."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from eigenindex.importing.groups import (
    MOST_PLACES,
    countries_over_regions,
    group_codes,
    heads_aggregates,
    is_bloc,
    is_country,
    is_region,
)
from eigenindex.importing.shaping.roles import distinct, is_code
from eigenindex.importing.vocabulary import code_and_label, is_total
from eigenindex.pca_ops.arrays import Integers, Matrix, Vector

_OF_WHICH = re.compile(r"其中|[#＃] ?[一-鿿]|of which\b", re.I)


def aggregates(
    frame: pl.DataFrame, entity: list[str], period: str | None
) -> dict[str, list[object]]:
    """The values of each entity column that stand for a total or a group of the others."""
    count = distinct(frame, entity)
    finest = max(entity, key=lambda name: frame[name].n_unique())
    found: dict[str, list[object]] = {name: [] for name in entity}
    known = pl.repeat(False, frame.height, eager=True)
    for name in entity:
        if frame[name].dtype == pl.String:
            found[name] += _by_name(frame[name])
            known |= frame[name].is_in(found[name])
    if frame[finest].n_unique() == count:
        texts = (one for one in frame if one.dtype == pl.String)
        about = [one for one in texts if distinct(frame, [*entity, one.name]) == count]
        rows = _shown_by(about, frame[finest], known)
        if not rows.all():
            rows |= frame[finest].is_in(_by_values(frame.filter(~rows), finest, about, period))
        found[finest] += frame[finest].filter(rows & ~known).unique(maintain_order=True).to_list()
    return {name: one for name, one in found.items() if 0 < len(one) < frame[name].n_unique()}


def _shown_by(about: list[pl.Series], key: pl.Series, known: pl.Series) -> pl.Series:
    """The rows that any of the columns `about` an entity shows to be aggregates."""
    rows, count = known.clone(), key.n_unique()
    names = [one for one in about if count < 2 * one.n_unique() <= 2 * MOST_PLACES]
    for column in names:
        # As a code, ALL is a currency or a company.
        found = [] if is_code(column) else _by_name(column)
        codes = column.replace(
            {one: code_and_label(one)[0] for one in column.drop_nulls().unique()}
        )
        coded = codes.is_in(_by_code(codes.filter(~known)) if is_code(codes) else [])
        rows |= (column.is_in(found) | coded).fill_null(False)
    for column in about:
        groups = pl.DataFrame({"level": column, "key": key, "known": rows}).unique()
        sizes = groups.group_by("level").agg(size=pl.len(), found=pl.col("known").sum())
        for level, size, found in sizes.filter(pl.col("size").is_between(2, count / 2)).rows():
            if heads_aggregates(level or "") or 2 * found >= max(size, 3):
                rows |= column.eq_missing(level)
    return rows


def _by_name(column: pl.Series) -> list[str]:
    names = column.drop_nulls().unique(maintain_order=True).to_list()
    if len(names) > MOST_PLACES:
        return list(filter(is_total, names))
    blocs = [name for name in names if is_bloc(name)]
    regions = [name for name in names if name not in blocs and is_region(name)]
    others = len(names) - len(blocs) - len(regions)
    # In a table of regions or of income groups, those are the entities.
    few = len(regions) < (others if len(names) > 15 else others / 3)
    totals = blocs if len(blocs) < others else list(filter(is_total, blocs))
    totals += [name.removesuffix(", mainland") for name in names if name.endswith(", mainland")]
    totals += [*filter(_OF_WHICH.match, names), *(regions if few else ())]
    return [name for name in names if name in totals]


def _by_code(column: pl.Series) -> list[str]:
    """Codes like AT1 among AT11 and AT12, or 01 and 01000 among 01001 and 01003."""
    codes = set(column.drop_nulls().unique()) if column.n_unique() <= MOST_PLACES else set()
    if all(map(str.isdecimal, codes)) and not any(code.endswith("99") for code in codes):
        ways = [{c: c[:-n] + "0" * n for c in codes if c[-n:].strip("0")} for n in (2, 3, 4)]
    else:
        ways = [{c: c[:-1] for c in codes if len(c) > 2 and c[:2].isalpha()}]
    found, numbers = set(group_codes(list(codes))), set(filter(str.isdecimal, codes))
    found |= countries_over_regions(codes)
    # Mere numbers have every length up to the longest.
    if (sizes := {len(code) for code in numbers}) and max(sizes) - min(sizes) >= len(sizes):
        starts = [{code[:n] for n in range(1, len(code))} & numbers for code in numbers]
        found = found.union(*starts) if 2 * sum(map(bool, starts)) > len(numbers) else found
    for parents in ways:
        present = [parent for parent in parents.values() if parent in codes]
        if len(present) >= 0.9 * len(parents) and 1 < len(set(present)) <= len(present) / 1.5:
            found |= set(present)
    return sorted(found)


def _by_values(
    frame: pl.DataFrame, key: str, about: list[pl.Series], period: str | None
) -> list[object]:
    """The rows that are sums of others, or a mean or a country that heads or ends its parts."""
    names = max((one for one in about if not is_code(one)), key=pl.Series.n_unique, default=None)
    if period:
        frame = frame.filter(frame[period] == frame[period].mode().max())
    numbers = [one for one in frame if one.dtype.is_numeric() and one.name not in (key, period)]
    columns = [one.cast(pl.Float64).to_numpy() for one in numbers if one.count() > 4]
    columns = [x for x in columns if not np.isinf(x).any() and np.nanmin(x) < np.nanmax(x)]
    if (
        columns
        and len(keys := frame[key]) <= MOST_PLACES
        and (groups := _subtotals(np.array(columns)))
    ):
        rest = frame.filter(~keys.is_in(keys[groups].to_list()))
        return [*keys[groups], *_by_values(rest, key, about, period)]
    sums = [_sum_of_the_rest(x) for x in columns]
    rows = [
        row for row in set(sums) if row is not None and sums.count(row) >= max(2, len(sums) / 5)
    ]
    if rows or names is None or not columns or not 4 < frame.height <= 500:
        return [frame[key][row] for row in rows]
    ends = [
        frame[key][row] for row in _wholes_at_the_ends(frame[names.name].fill_null(""), columns)
    ]
    return ends and [*ends, *_by_values(frame.filter(~frame[key].is_in(ends)), key, about, period)]


def _wholes_at_the_ends(places: pl.Series, columns: list[Vector]) -> Iterator[int]:
    """A first or last row that is the others' mean, or typical of them and named like a whole."""
    for row in (0, len(places) - 1):
        if len(columns) > 2 and all(_is_mean_of_the_rest(x, row) for x in columns):
            yield row
        elif np.mean([_could_be_whole(x, row) for x in columns]) >= 0.8:
            few = max(2, len(places) / 10)
            country = is_country(places[row]) and sum(map(is_country, places)) <= few
            if country or re.match("00+ ", places[row]):
                yield row


def _subtotals(x: Matrix) -> list[int]:
    """Rows that sum the next few, or the last few, in two columns, if most rows are summed so."""
    x = np.nan_to_num(x[~(x < 0).any(axis=1)][:20])
    count = x.shape[1]
    for rows in (np.arange(count), np.arange(count)[::-1]):
        ends = np.array([_end_of_parts(column[rows]) for column in x], int).reshape(-1, count)
        ends = np.sort(ends, axis=0)
        ends = np.where(ends[1:] == ends[:-1], ends[1:], 0).max(axis=0, initial=0)
        heads = np.flatnonzero(ends)
        if len(heads) > 1 and 2 * (ends[heads] - heads).sum() > count:
            return sorted(rows[heads].tolist())
    return []


def _end_of_parts(x: Vector) -> Integers:
    """For each row, the last of the two or more after it that add up to it, or 0."""
    total, row = x.cumsum(), np.arange(len(x))
    end = np.minimum(np.searchsorted(total, total + x * (1 - 2e-4)), len(x) - 1)
    return np.where((abs(total[end] - total - x) < 2e-4 * x) & (end > row + 1), end, 0)


def _sum_of_the_rest(column: Vector) -> int | None:
    x = np.nan_to_num(column)
    top = int(x.argmax())
    counts = np.count_nonzero(x) > 4 and x.min() >= 0
    return top if counts and abs(x.sum() - 2 * x[top]) <= 1e-3 * x[top] else None


def _is_mean_of_the_rest(x: Vector, row: int) -> bool:
    """As nearly as rounding allows. It is then the mean of all, too."""
    return bool(abs(x[row] - np.nanmean(x)) < 0.03 * np.nanstd(x))


def _could_be_whole(x: Vector, row: int) -> bool:
    """A country's rate is typical of its parts, and its count is as large as theirs together."""
    return bool(abs(x[row] - np.nanmean(x)) < np.nanstd(x) or 2.001 * x[row] >= np.nansum(x))
