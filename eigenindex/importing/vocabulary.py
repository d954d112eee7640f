"""The words that tables of indicators use for gaps, totals, codes, units and periods.

Reading, shaping and drafting all ask these questions of a cell or of a column's name. A match is a
sign and no proof, so the callers weigh it with what the values show. Names of places are in
`groups`, and the roles of a long table's columns are in `shaping.roles`.
"""

import re
import unicodedata
from typing import NamedTuple

import polars as pl

# These mean "no value" in any column.
GAPS = (
    ".", "..", "...", "…", "……", "-", "--", "---", "–", "—", "——", "−", "－", "―", "/", ":",
    "N/A", "n/a", "n.a.", "N.A.", "\\N", "<NA>", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!",
    "#NAME?", "#NULL!",
)  # fmt: skip

# These do so only among numbers and dates: NA is also Namibia, and Nan a province of Thailand.
GAP_WORDS = (
    "NA", "na", "N/a", "n.a", "NaN", "nan", "NAN", "NULL", "null", "Null", "None", "none",
    "n.d.", "N.D.", "n/d", "N/D", "s/d", "?", "无", "缺失", "暂无",
)  # fmt: skip

# Names of a row that stands for all entities together, in lower case.
TOTALS = frozenset({
    "total", "totals", "grand total", "subtotal", "sum", "all", "overall", "average", "mean",
    "national", "nationwide", "national total", "national average", "world", "world total",
    "nacional", "total nacional", "total general", "totale", "totaal", "insgesamt", "gesamt",
    "summe", "ensemble", "итого", "всего", "合計", "総計", "全國", "總計", "합계", "전국",
    "全国", "合计", "总计", "小计", "共计", "全省", "全市", "平均", "平均值", "均值", "世界",
    "全国总计", "全国合计", "全国平均", "全省合计", "全市合计", "地方合计", "地区合计",
})  # fmt: skip

# A column of codes has one of these as the first or last word of its name, or matches the pattern.
_CODE_WORDS = {
    "id", "code", "codes", "codigo", "código", "cve", "clave", "fips", "geoid", "iso",
    "zip", "zipcode", "postcode", "adcode", "stkcd", "uuid",
}  # fmt: skip
_CODE_NAME = re.compile(
    r"码$|代码|编码|编号|序号|行号|学号|工号|证号|邮编|^(No\.?|Nr\.?|NO\.|#|№)$|^cod_"
)
_CODE_ENDING = re.compile(r"(?:id|cd|no|nr|num|number|key|号)[\d_]*$", re.I)

# Whole names of a column of periods, as `uncaptioned` writes them.
_PERIOD_NAMES = {
    "year", "yr", "period", "time", "date", "month", "quarter", "wave", "time period",
    "fiscal year", "año", "ano", "anio", "année", "annee", "anno", "jahr", "год", "fecha",
    "datum", "年", "年份", "年度", "时间", "日期", "月份", "季度", "时期", "统计年度",
    "年月", "月度", "periodo", "período", "période", "zeit", "ref date", "時間軸", "時間軸 年次",
}  # fmt: skip

_CHINESE_UNIT = (
    "[美欧日港]?元|人次?|户|个|家|件|张|台|辆|次|所|名|项|床|头|只|岁|天|小时|分钟?|倍|吨|"
    "公?斤|克|升|亩|公顷|(?:平方|立方)?(?:公里|[千厘毫]?米)|瓦时?|度|标准煤"
)
_LATIN_UNIT = (
    "[kcm]?m[²³23]?|[kmµμ]?g|k?t|ha|ml|[kmgt]wh?|k|bn|mn|(?:thousand|million|billion)s?|tonnes?|"
    "tons?|years?|days?|hours?|people|persons?|usd|eur|yuan|dollars?|ppm|‰|°[cf]?|℃|㎡"
)
# The units that may follow a number in a cell: 亿元, kg, million tonnes, t/ha. This is text and not
# a compiled pattern, since polars uses it too.
UNIT = (
    rf"(?i)^(?:(?:[十百千万亿]|{_CHINESE_UNIT})+|(?:{_LATIN_UNIT})(?: (?:{_LATIN_UNIT}))?)(?:/.+)?$"
)
# Further units, as a header or a column of units has them: %, US dollars, per 1,000 people.
_OTHER_UNIT = re.compile(
    r"[%％$€£¥円]|gbp|cny|jpy|chf|pc|number|index|ratio|(?:\S+ )?(?:dollar|euro|pound|franc|yen|"
    r"peso|kron[ae]|currency)s?|(?:per ?cent(?:age)?|%)(?: of .*)?|per \d.*",
    re.I,
)
# A column of units is judged by this many of its levels, which bounds the cost on one of names.
_UNIT_LEVELS_JUDGED = 200

# Signs and words in the name of a share, an average or an amount per something.
_RATE_SIGN = re.compile(r"[%％‰]|[(（][^)）]*/|率|[人平户]均|比重|占比|[指系]数|[浓密]度|每|寿命")
_RATE_WORDS = {
    "rate", "ratio", "share", "percent", "percentage", "pct", "per", "index", "average", "mean",
    "median", "density", "expectancy", "gini", "score",
}  # fmt: skip

# A footnote's mark at the end of a name: Chile*, Chile², Chile (²), Chile 2/. That of km² is none.
_NAME_FOOTNOTE = re.compile(r"(?<=\w\w) ?(?:[*†‡]+|\([¹²³⁴-⁹]+\)|(?<!\b[ck]m)[¹²³⁴-⁹]+| \d\d?/)$")
# A code and its label in one cell, as SDMX files have them: "W: World", "T:Total". 12:30 is none.
_CAPTIONED = re.compile(r"(?:(.+): |([A-Z0-9_.-]+):(?=\D|\d+[ +-]))(.+)")
_PLAIN_PUNCTUATION = str.maketrans("‘’“”–—‐", "''\"\"---")

_YEAR = r"((?:1[89]|20)\d\d)"
# Marks after a year in a header: 2020*, 2020e, 2020 1), 2020 (est.), 2020年（预计）.
_YEAR_FOOTNOTE = re.compile(
    r"(?:\s*(?:[*＊†‡#①-⑳⑴-⒇¹²³⁴-⁹ᵃᵇᶜᵈᵉᵖʳ]|(?<=\d{4})(?:[efpr]| [a-z])|(?<=[\s年])\d\)|[(\[（]"
    r"(?:[a-z]|\d\d?|est\.?|estimated?|prov\.?|provisional|注\d*|预计|初步\w{0,3})[)\]）])){1,4}$",
    re.I,
)
# 2020, X2020, FY2020, 2020年, 2020 [YR2020]
_YEAR_ALONE = re.compile(rf"(?:X|Y|YR|FY|_)?{_YEAR}(?:\.0| ?年度?| \[YR\d{{4}}\])?", re.I)
# 2020-Q1, 2020H2, 2020M01, 2020-01
_SHORTER_PERIOD = re.compile(rf"{_YEAR}(?:[-_]?[QHS][1-4]|(?:-|-?M)(?:0[1-9]|1[0-2]))")
# gdp_2020, GDP (2020)
_YEAR_LAST = re.compile(rf"(.*?[^\d\s_.(/–-])[\s_.(-]*{_YEAR}年?\)?")
# 2020 GDP, 2020年人口
_YEAR_FIRST = re.compile(rf"{_YEAR}(?:年[\s_]*|[\s_]+)(\D.*)")


class CodeAndLabel(NamedTuple):
    """The two halves of a cell such as `W: World`."""

    code: str
    label: str


class DatedName(NamedTuple):
    """The parts of a column's name such as `gdp_2020`. A year alone has "" for its indicator."""

    indicator: str
    year: int


def words(name: str) -> list[str]:
    """Split a column's name into lower-case words, at capitals too. Digits are dropped.

    >>> words("FactValue_2020 (US$)")
    ['fact', 'value', 'us']
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W\d_]+", spaced.casefold())


def uncaptioned(name: str) -> str:
    """Reduce a column's name to its words, without the caption that SDMX files put after it.

    >>> uncaptioned("REF_AREA:Reference area")
    'ref area'
    """
    without_caption = re.sub(r"(?<=[A-Z]):.*|: .*", "", name)
    return " ".join(words(without_caption))


def code_and_label(cell: str) -> CodeAndLabel:
    """Split a cell that holds a code and its label. Any other cell is both.

    >>> code_and_label("T:Total")
    CodeAndLabel(code='T', label='Total')
    >>> code_and_label("Chile")
    CodeAndLabel(code='Chile', label='Chile')
    """
    match = _CAPTIONED.fullmatch(cell)
    if not match:
        return CodeAndLabel(cell, cell)
    return CodeAndLabel(match[1] or match[2], match[3])


def unfootnoted(name: str) -> str:
    """Remove the stars, daggers or raised digits at the end of a name.

    >>> unfootnoted("Chile²"), unfootnoted("Area in km²")
    ('Chile', 'Area in km²')
    """
    return _NAME_FOOTNOTE.sub("", name)


def is_total(name: str) -> bool:
    """Tell whether a name is a word for all entities together, such as `Total:` or 合 计."""
    plain = name.casefold().strip(" :：*")
    return plain in TOTALS or "".join(plain.split()) in TOTALS


def respellings(names: pl.Series) -> dict[str, str]:
    """Map each rarer spelling of a name to its commonest.

    Spellings are of one name if they differ only in letter case, character width, spacing, the
    style of quotes and dashes, a footnote's mark or a final full stop.

    >>> respellings(pl.Series(["Chile", "CHILE*", "Chile", "Peru"]))
    {'CHILE*': 'Chile'}
    """
    counts = dict(names.drop_nulls().alias("name").value_counts().rows())
    commonest_first = sorted(counts, key=lambda name: (-counts[name], name))
    usual_spellings: dict[str, str] = {}
    corrections = {}
    for name in commonest_first:
        usual = usual_spellings.setdefault(_spelling_key(name), name)
        if usual != name:
            corrections[name] = usual
    return corrections


def _spelling_key(name: str) -> str:
    """Reduce a name to what all its spellings have in common."""
    plain = unicodedata.normalize("NFKC", unfootnoted(name)).casefold()
    plain = plain.translate(_PLAIN_PUNCTUATION)
    return " ".join(plain.split()).rstrip(".。")


def is_code_name(name: str) -> bool:
    """Tell whether a column's name says that it identifies rows, as `Country Code` and 序号 do."""
    name_words = words(name)
    outer_words = name_words[:1] + name_words[-1:]
    return bool(_CODE_NAME.search(name)) or not _CODE_WORDS.isdisjoint(outer_words)


def ends_like_code(name: str) -> bool:
    """Tell whether a name ends as `distid` and `provcd18` do. So does `paid`: it is a weak sign."""
    return bool(_CODE_ENDING.search(name))


def is_period_name(name: str) -> bool:
    """Tell whether a column's name is a word for a period, such as `Year` or 年份.

    2022年 and `YR2022` have such a word too, but head the values of one year and not periods.
    """
    return uncaptioned(name) in _PERIOD_NAMES and not is_year(name)


def is_unit(text: str) -> bool:
    """Tell whether a text is a common unit or magnitude, such as `kg`, `%` or `million`."""
    return bool(re.match(UNIT, text) or _OTHER_UNIT.fullmatch(text))


def are_units(levels: list[str]) -> bool:
    """Tell whether at least half of a column's distinct values are units."""
    judged = levels[:_UNIT_LEVELS_JUDGED]
    units = sum(is_unit(code_and_label(level).label) for level in judged)
    return bool(judged) and units >= len(judged) / 2


def is_rate(text: str) -> bool:
    """Tell whether a name or a unit is that of a share, an average or an amount per something."""
    return bool(_RATE_SIGN.search(text)) or not _RATE_WORDS.isdisjoint(words(text))


def names_a_measure(text: str) -> bool:
    """Tell whether a text is a unit or a rate, or ends in a unit, as `Output (tonnes)` does."""
    if is_rate(text):
        return True
    bracketed = re.search(r"[(（]([^()（）]+)[)）]$", text)
    unit = bracketed[1] if bracketed else text
    # Alone, M and T are more often a sex and a total than metres and tonnes.
    return is_unit(unit) and not re.fullmatch("[A-Za-z]", unit)


def period_in(name: str) -> bool:
    """Tell whether a column's name is a year, a half, a quarter or a month, and nothing else.

    >>> period_in("2020-Q1"), period_in("gdp_2020"), period_in("year")
    (True, False, False)
    """
    return is_year(name) or bool(_SHORTER_PERIOD.fullmatch(name))


def is_year(name: str) -> bool:
    """Tell whether a column's name is a year and nothing else, such as `2020*` or 2020年."""
    dated = year_in(name)
    return dated is not None and not dated.indicator


def year_in(name: str) -> DatedName | None:
    """Split a column's name into an indicator and a year, or return None if it has no year.

    >>> year_in("gdp_2020")
    DatedName(indicator='gdp', year=2020)
    >>> year_in("2017年")
    DatedName(indicator='', year=2017)
    """
    # Footnote marks go first, since normalizing would make ① one more digit.
    bare = unicodedata.normalize("NFKC", _YEAR_FOOTNOTE.sub("", name))
    alone = _YEAR_ALONE.fullmatch(bare)
    if alone:
        return DatedName("", int(alone[1]))
    year_last = _YEAR_LAST.fullmatch(bare)
    if year_last:
        return DatedName(year_last[1], int(year_last[2]))
    # Here the end of the name is the indicator's, and what looks like a mark may be its unit.
    year_first = _YEAR_FIRST.fullmatch(unicodedata.normalize("NFKC", name))
    if year_first:
        return DatedName(year_first[2], int(year_first[1]))
    return None
