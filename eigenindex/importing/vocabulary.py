"""What indicator tables call things: gaps, totals, codes, units and periods."""

import re
import unicodedata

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

TOTALS = frozenset({
    "total", "totals", "grand total", "subtotal", "sum", "all", "overall", "average", "mean",
    "national", "nationwide", "national total", "national average", "world", "world total",
    "nacional", "total nacional", "total general", "totale", "totaal", "insgesamt", "gesamt",
    "summe", "ensemble", "итого", "всего", "合計", "総計", "全國", "總計", "합계", "전국",
    "全国", "合计", "总计", "小计", "共计", "全省", "全市", "平均", "平均值", "均值", "世界",
    "全国总计", "全国合计", "全国平均", "全省合计", "全市合计", "地方合计", "地区合计",
})  # fmt: skip

_CODE_WORDS = {
    "id", "code", "codes", "codigo", "código", "cve", "clave", "fips", "geoid", "iso",
    "zip", "zipcode", "postcode", "adcode", "stkcd", "uuid",
}  # fmt: skip
_CODE = re.compile(
    r"码$|代码|编码|编号|序号|行号|学号|工号|证号|邮编|^(No\.?|Nr\.?|NO\.|#|№)$|^cod_"
)
_PERIODS = {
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
# The units that may follow a number.
UNIT = (
    rf"(?i)^(?:(?:[十百千万亿]|{_CHINESE_UNIT})+|(?:{_LATIN_UNIT})(?: (?:{_LATIN_UNIT}))?)(?:/.+)?$"
)
_OTHER_UNIT = re.compile(
    r"[%％$€£¥円]|gbp|cny|jpy|chf|pc|number|index|ratio|(?:\S+ )?(?:dollar|euro|pound|franc|yen|"
    r"peso|kron[ae]|currency)s?|(?:per ?cent(?:age)?|%)(?: of .*)?|per \d.*",
    re.I,
)

_RATE = re.compile(r"[%％‰]|[(（][^)）]*/|率|[人平户]均|比重|占比|[指系]数|[浓密]度|每|寿命")
_RATE_WORDS = {
    "rate", "ratio", "share", "percent", "percentage", "pct", "per", "index", "average", "mean",
    "median", "density", "expectancy", "gini", "score",
}  # fmt: skip
_STARRED = re.compile(r"(?<=\w\w) ?(?:[*†‡]+|\([¹²³⁴-⁹]+\)|(?<!\b[ck]m)[¹²³⁴-⁹]+)$")
_CAPTIONED = re.compile(r"(?:(.+): |([A-Z0-9_.-]+):(?=\D|\d+[ +-]))(.+)")
_STRAIGHT = str.maketrans("‘’“”–—‐", "''\"\"---")

_YEAR = r"((?:1[89]|20)\d\d)"
_FOOTNOTE = re.compile(
    r"(?:\s*(?:[*＊†‡#①-⑳⑴-⒇¹²³⁴-⁹ᵃᵇᶜᵈᵉᵖʳ]|(?<=\d{4})(?:[efpr]| [a-z])|(?<=[\s年])\d\)|[(\[（]"
    r"(?:[a-z]|\d\d?|est\.?|estimated?|prov\.?|provisional|注\d*|预计|初步\w{0,3})[)\]）])){1,4}$",
    re.I,
)
_YEAR_ALONE = re.compile(rf"(?:X|Y|YR|FY|_)?{_YEAR}(?:\.0| ?年度?| \[YR\d{{4}}\])?", re.I)
_SHORTER = re.compile(rf"{_YEAR}(?:[-_]?[QHS][1-4]|(?:-|-?M)(?:0[1-9]|1[0-2]))")
_YEAR_LAST = re.compile(rf"(.*?[^\d\s_.(/–-])[\s_.(-]*{_YEAR}年?\)?")
_YEAR_FIRST = re.compile(rf"{_YEAR}(?:年[\s_]*|[\s_]+)(\D.*)")


def words(name: str) -> list[str]:
    """The lower-case words of a column's name, split at capitals too."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def uncaptioned(name: str) -> str:
    """The words of a column's name, of which SDMX writes a code and a caption: `SEX:Sex`."""
    return " ".join(words(re.sub(r"(?<=[A-Z]):.*|: .*", "", name)))


def code_and_label(cell: str) -> tuple[str, str]:
    """The halves of `T:Total`, `W: World` or `Sex: Total`. Any other cell is both."""
    found = _CAPTIONED.fullmatch(cell)
    return (found[1] or found[2], found[3]) if found else (cell, cell)


def unfootnoted(name: str) -> str:
    """A name without the stars, daggers or raised digits at its end."""
    return _STARRED.sub("", name)


def is_total(name: str) -> bool:
    """Whether an entity's name is a word for all entities together."""
    plain = name.casefold().strip(" :：*")
    return plain in TOTALS or "".join(plain.split()) in TOTALS


def respellings(names: pl.Series) -> dict[str, str]:
    """Each name with a commoner one that differs only in case, width, spacing or marks."""
    counts = names.drop_nulls().alias("name").value_counts().rows()
    usual: dict[str, str] = {}
    others = {}
    for name, _ in sorted(counts, key=lambda pair: (-pair[1], pair[0])):
        plain = unicodedata.normalize("NFKC", unfootnoted(name)).casefold().translate(_STRAIGHT)
        if (first := usual.setdefault(" ".join(plain.split()).rstrip(".。"), name)) != name:
            others[name] = first
    return others


def is_code_name(name: str) -> bool:
    """Whether a column's name says that it identifies rows instead of measuring them."""
    ends = words(name)[:1] + words(name)[-1:]
    return bool(_CODE.search(name)) or not _CODE_WORDS.isdisjoint(ends)


def ends_like_code(name: str) -> bool:
    """Whether a name ends as `distid` and `provcd18` do. So does `paid`, so this is only a sign."""
    return bool(re.search(r"(?:id|cd|no|nr|num|number|key|号)[\d_]*$", name, re.I))


def is_period_name(name: str) -> bool:
    """Whether a column's name is a word for a period."""
    return uncaptioned(name) in _PERIODS


def are_units(levels: list[str]) -> bool:
    """Whether at least half of a column's first values are units."""
    return 2 * sum(is_unit(code_and_label(one)[1]) for one in levels[:200]) >= len(levels[:200]) > 0


def is_unit(text: str) -> bool:
    """Whether a text is a common unit or magnitude."""
    return bool(re.match(UNIT, text) or _OTHER_UNIT.fullmatch(text))


def is_rate(text: str) -> bool:
    """Whether a name or a unit is that of a share, an average or an amount per something."""
    return bool(_RATE.search(text)) or not _RATE_WORDS.isdisjoint(words(text))


def names_a_measure(text: str) -> bool:
    """Whether a text is a unit or a rate, or ends in a unit, as `Output (tonnes)` does."""
    bracketed = re.search(r"[(（]([^()（）]+)[)）]$", text)
    unit = bracketed[1] if bracketed else text
    # Alone, M and T are more often a sex and a total.
    return is_rate(text) or (is_unit(unit) and not re.fullmatch("[A-Za-z]", unit))


def period_in(name: str) -> bool:
    """Whether a column's name is a year, a half, a quarter or a month, and nothing else."""
    return is_year(name) or bool(_SHORTER.fullmatch(name))


def is_year(name: str) -> bool:
    """Whether a column's name is a year and nothing else."""
    return (found := year_in(name)) is not None and not found[0]


def year_in(name: str) -> tuple[str, int] | None:
    """The indicator and year in a column's name: ``("gdp", 2020)``, or ``("", 2017)``."""
    # Footnote marks go first, since normalising would make ① one more digit.
    bare = unicodedata.normalize("NFKC", _FOOTNOTE.sub("", name))
    if found := _YEAR_ALONE.fullmatch(bare):
        return "", int(found[1])
    if found := _YEAR_LAST.fullmatch(bare):
        return found[1], int(found[2])
    if found := _YEAR_FIRST.fullmatch(unicodedata.normalize("NFKC", name)):
        return found[2], int(found[1])
    return None
