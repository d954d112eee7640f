"""Whether a column could be an indicator, judged by its own heading and values.

This is the first and cheapest test of a column. It turns away text, constants, row numbers, dates,
ranks, coordinates and margins of error.
"""

import re

import polars as pl

from eigenindex.importing.shaping.roles import (
    ATTRIBUTES,
    MOST_NUMBERED_PERIODS,
    counts_rows,
    is_uncertainty,
    role_of,
)
from eigenindex.importing.vocabulary import is_code_name, is_period_name, words
from eigenindex.messages import Message, msg

_RANKS = re.compile(
    r"(.* )?(ranks?|ranking|lugar|lug|rang)( .*)?|quartile|quintile|decile|.*(排名|名次|位次|排序)"
)
_OWN_CURRENCY = re.compile(r"(national|local|domestic) currenc|\b(LCU|XDC)\b|_NAC\b", re.I)
_COORDINATE = re.compile("latitude?|longitude?|lat|lon|lng|[xy]?coord|easting|northing|经度|纬度")
# These are coordinates only as a whole heading: `long term unemployment` is none.
_COORDINATES_ALONE = {"long", "position", "centroid"}
# A flag or a scale factor has no more levels than this.
_MOST_FLAGS = 10
# With fewer different values, marks can be their own ranks by chance.
_FEWEST_RANKS = 10
# Of n numbers drawn evenly from 1 to n, 63% are different. From 20 rows on, chance gives this
# share in under one table in 100, and ranks with a few ties or misprints have it.
_SHARE_OF_RANKS = 0.85
_FEWEST_LOOSE_RANKS = 20
# A quick test looks at this many rows before it looks at all.
_OPENING_ROWS = 1000
# A model squares its inputs, which would overflow beyond this.
_LARGEST_VALUE = 1e150
# Fewer numbers than this may all read as dates by chance.
_FEWEST_DATES = 6
# Periods follow each other by one step, or by a few different ones where some are absent.
_MOST_STEPS = 3


def varies(column: pl.Series) -> bool:
    """Whether a column has finite numbers, or yes and no, that differ between rows."""
    if not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
        return False
    values = column.cast(pl.Float64)
    return values.min() != values.max() and not values.is_infinite().any()


def why_unfit(column: pl.Series, description: str, periods: pl.Series) -> Message | None:
    """Say why a column is no indicator, or None if it could be one.

    Args:
        column: The column, under its heading.
        description: Its label and unit, if the file gives them.
        periods: Each row's period, or one value throughout if the table has none.
    """
    return (
        _why_unusable(column)
        or _why_numbering(column, description, periods)
        or _why_unfit_by_heading(column.name, description)
        or _why_not_of_entities(column, periods)
    )


def _why_unusable(column: pl.Series) -> Message | None:
    """Why no model could use a column."""
    values = column.drop_nulls()
    if values.is_empty():
        return msg("unfit.no_values")
    if column.dtype == pl.String:
        return msg("unfit.text")
    if not column.dtype.is_numeric():
        return msg("unfit.not_numbers")
    if values.min() == values.max():
        return msg("data.constant")
    if column.dtype.is_float() and values.abs().gt(_LARGEST_VALUE).any():
        return msg("unfit.infinite")
    return None


def _why_numbering(column: pl.Series, description: str, periods: pl.Series) -> Message | None:
    """Why a column's numbers only label or order the rows."""
    values = column.drop_nulls()
    is_whole = column.dtype.is_integer() or bool((values % 1 == 0).all())
    if is_whole and is_code_name(column.name):
        return msg("unfit.code")
    if counts_rows(column):
        return msg("unfit.counter")
    if _are_years(values) or (is_whole and _are_periods(values)):
        return msg("unfit.period")
    is_flag = is_whole and role_of(column.name) in ATTRIBUTES
    if is_flag and values.n_unique() <= min(_MOST_FLAGS, len(values) / 3):
        return msg("unfit.attribute")
    headings = (" ".join(words(heading)) for heading in (column.name, description))
    # Tied rows may share the mean of their ranks, such as 2.5.
    is_called_rank = any(map(_RANKS.fullmatch, headings)) and (values % 0.5 == 0).all()
    if is_called_rank or (is_whole and _ranks_rows(column, periods)):
        return msg("unfit.rank")
    return None


def _why_unfit_by_heading(name: str, description: str) -> Message | None:
    """Why a column is no indicator, where its values could not show it."""
    if is_uncertainty(name) or is_uncertainty(description):
        return msg("unfit.uncertainty")
    if is_coordinate(name):
        return msg("unfit.coordinate")
    if _OWN_CURRENCY.search(f"{name} {description}"):
        return msg("unfit.own_currency")
    return None


def is_coordinate(name: str) -> bool:
    """Whether a heading is that of a latitude, a longitude or their like."""
    heading = set(words(name))
    is_alone = bool(heading) and heading <= _COORDINATES_ALONE
    return is_alone or any(map(_COORDINATE.fullmatch, heading))


def _why_not_of_entities(column: pl.Series, periods: pl.Series) -> Message | None:
    """A national rate beside each state's figures changes over time, but parts no two states."""
    rows = pl.DataFrame({"value": column, "period": periods}).drop_nulls()
    # The first rows clear nearly every column, and far sooner than all of a long table.
    if _varies_within_a_period(rows.head(_OPENING_ROWS)) or _varies_within_a_period(rows):
        return None
    # With one row in each period, the table is a time series.
    if rows.height < 2 * rows["period"].n_unique():
        return None
    return msg("unfit.constant_in_period")


def _varies_within_a_period(rows: pl.DataFrame) -> bool:
    return rows.n_unique() > rows["period"].n_unique()


def _are_years(values: pl.Series) -> bool:
    """Whether numbers are years, also with decimals, under a heading with a word for a period."""
    is_called_period = any(map(is_period_name, [values.name, *words(values.name)]))
    return is_called_period and bool(values.cast(pl.Float64).is_between(1800, 2100).all())


def _are_periods(values: pl.Series) -> bool:
    """Whether whole numbers are months or waves by their heading, or dates like 20240131."""
    # Periods are numbered one after another, while durations under a heading like `time` scatter.
    if is_period_name(values.name) and values.n_unique() <= MOST_NUMBERED_PERIODS:
        steps = values.unique().sort().diff().drop_nulls()
        if steps.n_unique() <= _MOST_STEPS:
            return True
    if not values.head(100).cast(pl.Float64).is_between(19000101, 20991231).all():
        return False
    days = values.cast(pl.Int64, strict=False).cast(pl.String).str.to_date("%Y%m%d", strict=False)
    return len(values) >= _FEWEST_DATES and not days.has_nulls()


def _ranks_rows(column: pl.Series, periods: pl.Series) -> bool:
    """Whether a column holds each row's place in its period, whatever it is called."""
    if column.min() != 1 or column.n_unique() < _FEWEST_RANKS:
        return False
    rows = pl.DataFrame({"value": column, "period": periods}).drop_nulls()
    value = pl.col("value")
    by_period = rows.group_by("period").agg(
        is_exact=(value.rank("min") == value).all(),
        is_close=(value.max() <= pl.len() + 1)
        & (value.n_unique() >= _SHARE_OF_RANKS * pl.len())
        & (pl.len() >= _FEWEST_LOOSE_RANKS),
    )
    return bool((by_period["is_exact"] | by_period["is_close"]).all())


def margins_of_error(names: list[str]) -> list[str]:
    """The columns that US surveys put beside their estimates, with an M in place of the E.

    >>> margins_of_error(["B01_001E", "B01_001M", "EP_POV", "MP_POV", "M_ALONE"])
    ['B01_001M', 'MP_POV']
    """
    present = set(names)
    margins = []
    for name in names:
        estimate = re.sub(r"(?<=\d)(P?)M$|^M(?=P?_)", r"\1E", name)
        if estimate != name and estimate in present:
            margins.append(name)
    return margins
