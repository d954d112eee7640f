"""Which columns could be indicators, and which of them are complete enough."""

import math
import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from eigenindex.database.columns import match_names
from eigenindex.errors import InputError, refusal
from eigenindex.importing.shaping.roles import ATTRIBUTES, counts_rows, is_uncertainty, role_of
from eigenindex.importing.vocabulary import is_code_name, is_period_name, words
from eigenindex.messages import Message, msg, quoted
from eigenindex.pca_ops.arrays import Mask
from eigenindex.schemas.definition.settings import Settings

_MAX_EXCLUDED: float = Settings.model_fields["max_excluded"].default
_RANKS = re.compile(
    r"(.* )?(ranks?|ranking|lugar|lug|rang)( .*)?|quartile|quintile|decile|.*(排名|名次|位次|排序)"
)
_OWN_CURRENCY = re.compile(r"(national|local|domestic) currenc|\b(LCU|XDC)\b|_NAC\b", re.I)
_PLACES = {"latitude", "longitude", "lat", "lon", "lng", "coord", "经度", "纬度"}


def named_directions(frame: pl.DataFrame, named: list[tuple[str, str]]) -> dict[str, str]:
    """The columns that options name, each with its direction."""
    wanted = [name for name, _ in named]
    found, problems = match_names(wanted, frame.columns, msg("noun.column"), msg("noun.the_table"))
    directions: dict[str, str] = {}
    for name, direction in named:
        if name in found and directions.setdefault(found[name], direction) != direction:
            first = directions[found[name]]
            problems.append(msg("init.two_directions", name=name, first=first, direction=direction))
    if unusable := [name for name in directions if not varies(frame[name])]:
        problems.append(msg("init.unusable", names=quoted(unusable)))
    if problems:
        raise InputError(*problems)
    return directions


def varies(column: pl.Series) -> bool:
    if not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
        return False
    values = column.cast(pl.Float64)
    return values.min() != values.max() and not values.is_infinite().any()


def unfit(column: pl.Series, described: str, periods: pl.Series) -> Message | None:
    """Why a column is no indicator, if it is none. It is `described` by a label and a unit."""
    values = column.drop_nulls()
    if values.is_empty():
        return msg("unfit.no_values")
    if not column.dtype.is_numeric():
        return msg("unfit.text") if column.dtype == pl.String else msg("unfit.not_numbers")
    if values.min() == values.max():
        return msg("data.constant")
    if column.dtype.is_float() and values.is_infinite().any():
        return msg("unfit.infinite")
    whole = column.dtype.is_integer() or (column.dtype.is_float() and (values % 1 == 0).all())
    name, named = column.name, set(words(column.name))
    if whole and is_code_name(name):
        return msg("unfit.code")
    if counts_rows(column):
        return msg("unfit.counter")
    dated = any(map(is_period_name, named)) and values.is_between(1900, 2100).all()
    if whole and (dated or is_period_name(name) or _are_dates(values)):
        return msg("unfit.period")
    if role_of(name) in ATTRIBUTES and whole and values.n_unique() <= min(10, len(values) / 3):
        return msg("unfit.attribute")
    called = any(_RANKS.fullmatch(" ".join(words(one))) for one in (name, described))
    if (called and (values % 0.5 == 0).all()) or (whole and _ranks_rows(column, periods)):
        return msg("unfit.rank")
    if is_uncertainty(name) or is_uncertainty(described):
        return msg("unfit.uncertainty")
    if named & _PLACES or (named and named <= {"long", "position", "centroid"}):
        return msg("unfit.coordinate")
    if _OWN_CURRENCY.search(f"{name} {described}"):
        return msg("unfit.own_currency")
    return msg("unfit.total") if name in ("总分", "综合得分") else None


def _are_dates(values: pl.Series) -> bool:
    """Whether whole numbers are written like 20240131."""
    if not values.head(100).cast(pl.Float64).is_between(19000101, 20991231).all():
        return False
    days = values.cast(pl.Int64, strict=False).cast(pl.String).str.to_date("%Y%m%d", strict=False)
    return len(values) > 5 and not days.has_nulls()


def _ranks_rows(column: pl.Series, periods: pl.Series) -> bool:
    """Whether a column holds each row's place in its period, whatever it is called."""
    if column.min() != 1 or column.n_unique() < 10:
        return False
    both, x = pl.DataFrame({"x": column, "period": periods}), pl.col("x")
    return bool(both.select((x.rank("min").over("period") == x).all()).item())


def leaps(column: pl.Series, periods: pl.Series) -> list[object]:
    """The periods in which a column is several times as large, or as small, as before and after."""
    both = pl.DataFrame({"x": column.cast(pl.Float64), "period": periods}).drop_nulls()
    medians = both.group_by("period").median().sort("period")
    before, after = (pl.col("x") / pl.col("x").shift(n) for n in (1, -1))
    odd = ((before > 3) & (after > 3)) | ((before < 1 / 3) & (after < 1 / 3))
    return medians.filter(odd)["period"].to_list()


def margins(names: list[str]) -> list[str]:
    """Columns like B01_001M and MP_POV, which surveys put beside B01_001E and EP_POV."""
    known = set(names)
    twins = (re.sub(r"(?<=\d)(P?)M$|^M(?=P?_)", lambda m: f"{m[1] or ''}E", name) for name in names)
    return [name for name, twin in zip(names, twins, strict=True) if twin != name and twin in known]


@dataclass(frozen=True)
class Coverage:
    """The `columns` to keep, the rows `within` the periods to keep, and those that are `complete`.

    `max_excluded` is the setting that they need, if the default is too low.
    """

    columns: list[str]
    within: Mask
    complete: Mask
    max_excluded: float | None


def coverage(frame: pl.DataFrame, names: list[str], period: str | None, fewest: int) -> Coverage:
    """Give up the emptiest columns, or whole periods, until each period ranks enough rows.

    Of the choices that keep `fewest` columns or more, under the smallest allowance for unranked
    rows that has any, this takes the one with most values.
    """
    periods = frame[period] if period else pl.zeros(frame.height, eager=True)
    numbers = periods.rank("dense").to_numpy().astype(np.int64) - 1
    sizes = np.bincount(numbers)
    names = sorted(names, key=lambda name: frame[name].null_count())
    # Row j says which rows have a gap in any of the j + 1 fullest columns.
    gaps = np.logical_or.accumulate([frame[name].is_null().to_numpy() for name in names])
    lost = np.array([np.bincount(numbers, row, len(sizes)) for row in gaps])
    counts = np.arange(1, len(names) + 1)
    for most in (_MAX_EXCLUDED, 0.4, 0.6, 0.8, 0.95):
        usable = lost <= most * sizes
        enough = (counts >= fewest) & (((sizes - lost) * usable).sum(axis=1) >= 3)
        if enough.any():
            # Rows lost within the allowance do not count against a column.
            best = int(np.argmax(enough * counts * (usable @ sizes)))
            within, worst = usable[best][numbers], (lost[best] / sizes)[usable[best]].max()
            needed = (math.floor(worst * 20) + 1) / 20 if most > _MAX_EXCLUDED else None
            return Coverage(names[: best + 1], within, within & ~gaps[best], needed)
    raise refusal("init.too_many_gaps")
