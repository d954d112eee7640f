"""What a typed column is for, going by its name and its values."""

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
ATTRIBUTES = ("scale", "unit", "remark")
SERIES = ("series", "item")

_UNCERTAINTY = re.compile(
    r".*\b(margins? of error|moe|(standard|std) (error|err)s?|stderr|coefficients? of variation|"
    r"coeficiente de variaci[oó]n|error est[aá]ndar|l[ií]mite (inferior|superior)|"
    r"(lower|upper) (bound|limit)|"
    r"confidence (interval|limit)s?|ci (low|high|upp)\w*|(low|high|upp)\w* ci)\b.*|"
    r"(.+ )?(se|s e|rse|cv|c v)|(se|rse) .+|lower|upper|conf|sample size|"
    r".*value( numeric)? (low|high)|.*(标准误|误差范围|抽样误差|置信).*"
)


def role_of(name: str) -> str | None:
    """What tables of statistics use a column of this name for."""
    plain = uncaptioned(name)
    return next((role for role, pattern in _PATTERNS.items() if pattern.fullmatch(plain)), None)


def is_uncertainty(name: str) -> bool:
    """Whether a name is that of a margin of error, a standard error or a confidence limit."""
    return "±" in name or bool(_UNCERTAINTY.fullmatch(" ".join(words(name))))


def is_code(column: pl.Series) -> bool:
    """Whether a column holds codes, going by its name or by text like AFG, EU27_2020 and 01001."""
    short = r"^(?:[A-Z0-9]{1,4}|[0-9.-]+|[A-Z0-9_.]*[0-9_.][A-Z0-9_.]*)$"
    coded = column.dtype == pl.String and column.drop_nulls().head(1000).str.contains(short).all()
    return bool(coded) or is_code_name(column.name)


def is_period(column: pl.Series) -> bool:
    """Whether a column holds years, quarters, months or dates."""
    if column.dtype in (pl.Date, pl.Datetime):
        return True
    values = column.drop_nulls().unique()
    if column.dtype.is_float() and not (values % 1 == 0).all():
        return False
    if is_period_name(column.name):
        return True
    if column.dtype.is_integer() and len(values) > 5 and _are_months(values):
        return True
    if column.dtype.is_nested() or not 0 < len(values) <= min(len(column) / 3, 400):
        return False
    if column.dtype == pl.String:
        return bool(values.str.contains(r"^(?:19|20)\d\d(?:[-/ ]?[QMHSW]?\d\d?|年度?)?$").all())
    return all(year_in(str(value)) for value in values)


def _are_months(values: pl.Series) -> bool:
    """Whether integers are written like 202403."""
    years = values.is_between(190001, 209912).all()
    return bool(years and (values % 100).is_between(1, 12).all())


def counts_rows(column: pl.Series) -> bool:
    """Whether a column is the rows' numbers, of which a filter may have left gaps."""
    values = column.drop_nulls()
    if not values.dtype.is_integer() or len(values) < 4:
        return False
    steps = values.cast(pl.Int64, strict=False).diff()
    if re.fullmatch(r"column_1|unnamed: 0|row|rownames", column.name.lower()):
        return bool((steps > 0).all())
    least = 4 if column.name in ("index", "n") else 10
    return values[0] in (0, 1) and len(values) >= least and bool((steps == 1).all())


def counts_within_groups(column: pl.Series) -> bool:
    """Whether the same few rising integers come round again and again, as deciles do."""
    n = column.n_unique()
    if not column.dtype.is_integer() or not 1 < n <= len(column) / 2:
        return False
    return column.head(n).is_sorted() and column[n:].equals(column[:-n])


def by_place(columns: Iterable[pl.Series]) -> pl.DataFrame:
    """Columns under their positions, since polars takes a name such as `*` for a pattern."""
    return pl.DataFrame({f"key{j}": column for j, column in enumerate(columns)})


def distinct(frame: pl.DataFrame, names: Iterable[str]) -> int:
    """How many combinations of these columns there are."""
    columns = by_place(frame[name] for name in names)
    return columns.n_unique() if columns.width else 1
