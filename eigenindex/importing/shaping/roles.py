"""What a typed column is for, going by its name and its values.

Statistical offices give the columns of their downloads much the same names. This is an example of
each role that `role_of` knows:

    entity     series      item     breakdown  frequency  unit   scale      value      remark
    REF_AREA   Indicator   Subject  Sex        FREQ       Unit   UNIT_MULT  OBS_VALUE  Flags

An `item` may name the series, but may also be a breakdown of one. A role is only a sign: the values
decide which columns are dimensions (see `dimensions`).
"""

import re
from collections.abc import Iterable

import polars as pl

from eigenindex.importing.vocabulary import (
    is_code_name,
    is_period_name,
    uncaptioned,
    words,
    year_in,
)

# Each is matched against a whole name, less a last word such as `code` or `label`.
_ROLES = {
    "value": r"(obs |observation |data |fact )?values?( numeric)?|val|valore?|valeur|wert|"
    r"[数指标]*值|値",
    "scale": r"scale|scalar( factor)?|(unit )?mult(iplier)?|power code",
    "unit": r"(data )?(value )?units?( of)?( measure(ment)?)?|uom|unidad|einheit|unité|"
    r"(计量)?单位|単位",
    "remark": r"(.* )?(flags?|footnotes?|annotation)( .*)?|(.* )?(notes?|comments?)|status|symbol|"
    r"(obs|observation|conf|confidentiality) (status|conf)|source|decimals|terminated|vector|"
    r"sample size|coordinate|last updated?|estimates start after|"
    r"(base|reference) per(iod)?|备注|注释?|.*来源",
    "series": r"(weo )?(indicator|series|variable|indicador|indicateur|indikator)s?|indic( \w+)?|"
    r"subject descriptor|指标|变量|表章項目",
    "item": r"(na |weo )?(item|subject|measure|metric|element|statistic|description|"
    r"transaction|question)s?|项目|科目",
    "entity": r"(ref |reference |geo )?(country|area|region|state|province|county|city|district|"
    r"municipality|location|economy|territory|entity|geo|geography|firm|company|name)"
    r"( (or )?(country|area))*|geo fips|iso|pa[ií]s|pays|land|provincias?|municipios?|"
    r"地区|地域|省份?|城市|国家|区县|公司|企业|姓名",
    "breakdown": r"sexo?|sexe|gender|geschlecht|age( group)?|edad|性别|男女別?|年[龄齢]",
    "frequency": r"freq(uency)?( of observation)?",
}
_PATTERNS = {
    role: re.compile(
        rf"(?:{pattern})(?: ?(?:codes?|id|name|label|description|名称|代码)(?: \w+)?)?"
    )
    for role, pattern in _ROLES.items()
}
# The roles of columns that describe a value, and of those that may name an indicator.
ATTRIBUTES = ("scale", "unit", "remark")
SERIES = ("series", "item")

# Matched against the words of a name: "margin of error", "income se", "ci low".
_UNCERTAINTY = re.compile(
    r".*\b(margins? of error|moe|(standard|std) (error|err)s?|stderr|coefficients? of variation|"
    r"coeficiente de variaci[oó]n|error est[aá]ndar|l[ií]mite (inferior|superior)|"
    r"(lower|upper) (bound|limit)|"
    r"confidence (interval|limit)s?|ci (low|high|upp)\w*|(low|high|upp)\w* ci)\b.*|"
    r"(.+ )?(se|s e|rse|cv|c v)|(se|rse) .+|lower|upper|conf|sample size|"
    r".*value( numeric)? (low|high)|.*(标准误|误差范围|抽样误差|置信).*"
)

# A code in capitals and digits, such as AFG, 01001 or EU27_2020. The first cells show that.
_CODE = r"^(?:[A-Z0-9]{1,4}|[0-9.-]+|[A-Z0-9_.]*[0-9_.][A-Z0-9_.]*)$"
_CELLS_JUDGED = 1000
# A longer text does not fit on a line beside its score.
_LONGEST_NAME = 80
# Text that is written for programs: a link, a pair of coordinates, JSON or markup, or a hash.
_FOR_MACHINES = r"://|\d\.\d+[ ,]+-?\d+\.\d|^[{<].*[}>]$|^[0-9a-f-]{24,}$"

# 2020, 2020-Q1, 2020M01, 2020年
_PERIOD_TEXT = r"^(?:19|20)\d\d(?:[-/ ]?[QMHSW]?\d\d?|年度?)?$"
# Without a telling name, years are periods only if each has several rows, and if there are no more
# of them than the months of a long panel. Otherwise they may be amounts, or years of founding.
_FEWEST_ROWS_PER_PERIOD = 3
_MOST_PERIODS = 400
# With more values than a year has weeks, a column called `time` may be a duration.
MOST_NUMBERED_PERIODS = 53
# Fewer integers than this could look like 202403 by chance.
_FEWEST_MONTHS = 6

# What R, pandas and an import call a column of row numbers that had no name.
_UNNAMED_INDEX = re.compile(r"column_1|unnamed: 0|row|rownames")
# A count of 1, 2, 3... is no chance from this length on. A telling name needs a shorter one.
_SHORTEST_COUNT = 10
_SHORTEST_NAMED_COUNT = 4


def role_of(name: str) -> str | None:
    """Return the role that statistical tables give a column of this name, or None.

    >>> role_of("Country Code"), role_of("SEX:Sex"), role_of("gdp")
    ('entity', 'breakdown', None)
    """
    plain = uncaptioned(name)
    return next((role for role, pattern in _PATTERNS.items() if pattern.fullmatch(plain)), None)


def is_uncertainty(name: str) -> bool:
    """Tell whether a name is that of a margin of error, a standard error or a confidence limit."""
    return "±" in name or bool(_UNCERTAINTY.fullmatch(" ".join(words(name))))


def is_code(column: pl.Series) -> bool:
    """Tell whether a column holds codes, by its name or by text like AFG, EU27_2020 and 01001."""
    if is_code_name(column.name):
        return True
    if column.dtype != pl.String:
        return False
    return bool(column.drop_nulls().head(_CELLS_JUDGED).str.contains(_CODE).all())


def is_readable(column: pl.Series) -> bool:
    """Tell whether a column's cells could stand in a ranking, as links, shapes and prose could not.

    >>> is_readable(pl.Series(["Côte d'Ivoire"])), is_readable(pl.Series(["POINT (-89.58 39.97)"]))
    (True, False)
    """
    if column.dtype != pl.String:
        return True
    cells = column.drop_nulls().head(_CELLS_JUDGED)
    is_unreadable = (cells.str.len_chars() > _LONGEST_NAME) | cells.str.contains(_FOR_MACHINES)
    return 2 * is_unreadable.sum() <= len(cells)


def is_period(column: pl.Series) -> bool:
    """Tell whether a column holds years, quarters, months or dates."""
    if column.dtype in (pl.Date, pl.Datetime):
        return True
    values = column.drop_nulls().unique()
    if column.dtype.is_float() and not (values % 1 == 0).all():
        return False
    if _are_months(values):
        return True
    if is_period_name(column.name):
        return not _are_durations(column)
    most_periods = min(len(column) / _FEWEST_ROWS_PER_PERIOD, _MOST_PERIODS)
    if column.dtype.is_nested() or not 0 < len(values) <= most_periods:
        return False
    if column.dtype == pl.String:
        return bool(values.str.contains(_PERIOD_TEXT).all())
    return all(year_in(str(value)) for value in values)


def _are_durations(column: pl.Series) -> bool:
    """Tell whether numbers under a name like `time` are amounts: scattered, and seldom shared."""
    values = column.drop_nulls()
    if not values.dtype.is_numeric() or values.n_unique() <= MOST_NUMBERED_PERIODS:
        return False
    # Years, and dates like 20240131, start with a year.
    are_dated = values.cast(pl.String).str.contains(r"^(?:1[89]|20)\d\d").all()
    are_in_order = values.is_sorted() or values.reverse().is_sorted()
    are_shared = _FEWEST_ROWS_PER_PERIOD * values.n_unique() <= len(values)
    are_consecutive = values.unique().sort().diff().n_unique() <= 2
    return not (are_dated or are_in_order or are_shared or are_consecutive)


def _are_months(values: pl.Series) -> bool:
    """Tell whether a column's distinct values are integers written like 202403."""
    if not values.dtype.is_integer() or len(values) < _FEWEST_MONTHS:
        return False
    return bool(values.is_between(190001, 209912).all() and (values % 100).is_between(1, 12).all())


def counts_rows(column: pl.Series) -> bool:
    """Tell whether a column only numbers the rows.

    It must count up in ones from 0 or 1. A data frame's saved index need only rise, since a filter
    may have left gaps in it.
    """
    values = column.drop_nulls()
    if not values.dtype.is_integer() or len(values) < _SHORTEST_NAMED_COUNT:
        return False
    steps = values.cast(pl.Int64, strict=False).diff()
    if _UNNAMED_INDEX.fullmatch(column.name.lower()):
        return bool((steps > 0).all())
    is_long_enough = column.name in ("index", "n") or len(values) >= _SHORTEST_COUNT
    return values[0] in (0, 1) and is_long_enough and bool((steps == 1).all())


def counts_within_groups(column: pl.Series) -> bool:
    """Tell whether the same few rising integers come round again and again, as deciles do.

    >>> counts_within_groups(pl.Series([1, 2, 3, 1, 2, 3]))
    True
    """
    cycle = column.n_unique()
    if not column.dtype.is_integer() or not 1 < cycle <= len(column) / 2:
        return False
    return column.head(cycle).is_sorted() and column[cycle:].equals(column[:-cycle])


def by_place(columns: Iterable[pl.Series]) -> pl.DataFrame:
    """Make a frame whose columns are named by position: `key0`, `key1` and so on.

    Expressions are safe on it. On the user's names they are not, since polars takes one such as `*`
    for a pattern.
    """
    return pl.DataFrame({f"key{position}": column for position, column in enumerate(columns)})


def distinct(frame: pl.DataFrame, names: Iterable[str]) -> int:
    """Count the distinct combinations of these columns. Of no columns there is one."""
    columns = by_place(frame[name] for name in names)
    if not columns.width:
        return 1
    return columns.n_unique()


def describes(frame: pl.DataFrame, name: str, keys: list[str]) -> bool:
    """Tell whether a column has just one value for each combination of `keys`."""
    return distinct(frame, [*keys, name]) == distinct(frame, keys)
