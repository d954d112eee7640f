"""Names that stand for many entities together, and several names for one place."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from eigenindex.importing.vocabulary import code_and_label, is_total, unfootnoted

# A longer list is of firms or people, among which there are no regions or short names.
MOST_PLACES = 10_000

_MOST_LETTERS = 80
_TOTAL = re.compile(
    r"total ?[,:(-].*|.* - total|.*[(（](?:total|合计|小计)[)）]|.*[合小总]计|"
    r"(?:simple|(?:un)?weighted|overall|regional|sample) (?:mean|average)",
    re.I,
)
_BLOC = re.compile(
    r"(?:(?:low|high|(?:lower|upper|low &)?[ -]?middle)[ -]income(?: countries| economies)?|"
    r"(?:euro ?(?:area|zone)|european union)\b.*|(?:eu|e?ea)[-_ ]?\d\d(?:_\d{4})?|eu|efta|"
    r"oavg|oecd(?:[ _-].*)?|g-?(?:7|20)|asean(?:-\d)?|brics|.*small (?:island developing )?states|"
    r".*demographic dividend|(?:ida|ibrd) (?:only|total|blend|& ibrd total)|not classified|"
    r"extra-regio.*|"
    r"fragile and conflict.*|heavily indebted poor.*|.* human development|"
    r".*(?:developed|developing|advanced|emerging) (?:countries|economies|regions).*|"
    r"global|(?:low|high|middle)(?:-middle)? sdi|organisation for economic co.*)(?: \(.*\))?",
    re.I,
)
_REGION = re.compile(
    r"(?:arab (?:world|states)|(?:north|south) america|sub-saharan africa|"
    r"(?:(?:north|south|east|west|central)(?:ern)?[ -]?)+(?:asia|europe)|"
    r"(?:east asia|europe|latin america|middle east)(?: &|,| and) .*|central europe and the \w+|"
    r"africa (?:eastern|western) and \w+|(?:东部|中部|西部|东北|华[北东中南]|西[南北])地区)",
    re.I,
)
_HEADING = re.compile(
    r"(?:\w+ )?(?:regions|aggregates?|groups|groupings)|memo(?:randum)?(?: items?)?|按.{1,8}分组?",
    re.I,
)
# The World Bank's codes for its groups, which stand among those of ISO for countries.
_GROUP_CODES = (
    "AFE AFW ARB CEB CSS EAP EAR EAS ECA ECS EMU EUU FCS HIC HPC IBD IBT IDA IDB IDX INX LAC LCN "
    "LDC LIC LMC LMY LTE MEA MIC MNA NAC OED OSS PRE PSS PST SAS SSA SSF SST TEA TEC TLA TMN TSA "
    "TSS UMC WLD"
)
_LANGUAGES = (
    "en", "zh", "es", "fr", "de", "pt", "it", "nl", "pl", "cs", "sk", "hu", "ro", "bg", "hr", "sl",
    "el", "tr", "ru", "uk", "sv", "da", "nb", "fi", "et", "lv", "lt", "ko", "vi", "ja", "id",
)  # fmt: skip
# These are also listed as cities, or among the states or provinces of another country.
_ALSO_PARTS = (
    "AS", "AX", "GE", "GF", "GP", "GU", "HK", "LU", "MC", "MO", "MP", "MQ", "PR", "RE", "SG", "TW",
    "VI", "YT",
)  # fmt: skip
# Unicode names countries, but not their parts.
_PROVINCE = re.compile(
    "(?:北京|天津|河北|山西|内蒙古|辽宁|吉林|黑龙江|上海|江苏|浙江|安徽|福建|江西|山东|河南|湖北|湖南|广东|"
    "广西|海南|重庆|四川|贵州|云南|西藏|陕西|甘肃|青海|宁夏|新疆)(?:省|市|.{0,3}自治区)?"
)
_MUNICIPALITIES = ("北京", "天津", "上海", "重庆", "吉林市")
_QUARTER = re.compile(
    r"(?:(?:north|south|east|west|mid|cent(?:ral|re|er|ro)|nord|norte?|s[uü]d|sur|sul|o?u?este?|"
    r"ovest|ost|isole)(?:ern)?[ -]?)+(?:region)?|"
    r"urban[oa]?|rural|城镇|农村|乡村|.?[东南西北中][部翼]?(?:地区|片区?)?",
    re.I,
)
_TOTAL_WORD = re.compile(
    r"\b(?:totals?|totale|totaal|subtotal|sum|all|overall|average|mean|median|combined|national|"
    r"nationwide|statewide|whole|todos|todas|tous|toutes|ensemble|\w*gesamt|итого|всего)\b|^00+ |"
    r"^全(?:[国省市区县州镇乡校体部]|行业)(?!县)|[合小总總]计|汇总|平均|总[体和数]",
    re.I,
)
# `Ward (1)` may be no `Ward (2)`, so these are dropped only to match names between lists.
_NOTES = re.compile(r"(?<=\D\D)(?: ?(?:[(\[](?:\d\d?|[a-z¹²³⁴-⁹])[)\]]|[*†‡¹²³⁴-⁹ᵃᵇᶜᵈ])| \d[)/])+$")
_SUFFIX = re.compile(r"(?<=..)(?:(?:壮族|回族|维吾尔)?自治区|特别行政区|地区|省|市|盟|县|区)$")


def is_bloc(name: str) -> bool:
    """Whether a name is that of a total, or of a group by treaty or income."""
    if len(name) >= _MOST_LETTERS:
        return False
    code, label = code_and_label(unfootnoted(name))
    total = any(is_total(one) or _TOTAL.fullmatch(one) for one in (name, label))
    return total or any(map(_BLOC.fullmatch, {name, code, label}))


def is_region(name: str) -> bool:
    """Whether a name is that of a continent or a large part of one."""
    bare = unfootnoted(code_and_label(name.partition(" (")[0])[1]).casefold()
    code = _territories("en").get(bare) or _territories("zh").get(bare, "")
    return bool(_REGION.fullmatch(bare)) or code.isdigit()


def is_aggregate(name: str) -> bool:
    """Whether a name is either."""
    return is_bloc(name) or is_region(name)


def hints_at_total(name: str) -> bool:
    """Whether a name has a word for a total in it, as `All causes` and `All Saints` both do."""
    return bool(_TOTAL_WORD.search(name))


def begins_or_ends_as_total(name: str) -> bool:
    """Whether that word stands as it does in `Ohio total`, and not in `First National Bank`."""
    bare = name.strip(" .:()（）")
    return any(word.start() == 0 or word.end() == len(bare) for word in _TOTAL_WORD.finditer(bare))


def is_quarter(name: str) -> bool:
    """Whether a name says only which part of a whole it is, like `Northeast`, `Rural` and 苏南."""
    return bool(_QUARTER.fullmatch(name))


def is_province(name: str) -> bool:
    """Whether a name is that of a province of China, and not also of a city."""
    return bool(_PROVINCE.fullmatch(name)) and not name.startswith(_MUNICIPALITIES)


def is_whole_country(name: str) -> bool:
    """Whether a name is one that a country's own office would give its row, and no part's.

    So `Island` is none: it is Iceland only in German.
    """
    from babel.languages import get_official_languages

    # `France métropolitaine` and `Mainland China` are a country's name and one more word.
    words = name.split()
    countries = _countries_called(name)
    if not countries and len(words) == 2:
        countries = _countries_called(words[0]) or _countries_called(words[1])
    for language, code in countries.items():
        spoken = language in ("en", "zh", *get_official_languages(code, de_facto=True))
        if spoken and code not in _ALSO_PARTS:
            return True
    return False


def is_place(name: str) -> bool:
    """Whether a name is that of a country, or of a Chinese province, city or county."""
    chinese = _PROVINCE.fullmatch(name) or re.fullmatch("[一-鿿]{2,4}[省市县区]", name)
    return bool(chinese or _countries_called(name))


def initials(name: str) -> str:
    """The letters by which a name is sorted. Publishers agree on little after the first."""
    return unicodedata.normalize("NFD", name.lstrip(". ")).casefold()[:1]


def _countries_called(name: str) -> dict[str, str]:
    """For each language in which this is a country's name, that country's code."""
    bare = re.sub("-[A-Z]{2}$", "", short_name(unfootnoted(code_and_label(name)[1]))).casefold()
    codes = {language: _territories(language).get(bare, "") for language in _LANGUAGES}
    return {language: code for language, code in codes.items() if code.isalpha()}


def countries_over_regions(codes: set[str]) -> dict[str, list[str]]:
    """AU or AUS with its regions AU1 and AU2, if most codes are those of regions."""
    from babel.core import get_global

    regions = defaultdict(list)
    for code in codes:
        if re.fullmatch(r"[A-Z]{2}[A-Z-]?\d\w*", code):
            regions[code[:2]].append(code)
    if 2 * sum(map(len, regions.values())) <= len(codes):
        return {}
    two_letters = get_global("territory_aliases")
    countries = {code: two_letters.get(code, [code])[0] for code in codes if code.isalpha()}
    return {code: regions[country] for code, country in countries.items() if country in regions}


def group_codes(codes: list[str]) -> list[str]:
    """Those that stand for groups, if most of the others are the three letters of a country."""
    from babel.core import get_global

    groups = [code for code in codes if len(code) == 3 and code in _GROUP_CODES]
    countries = get_global("territory_aliases").keys() & set(codes) if groups else ()
    return groups if 2 * len(countries) > len(codes) - len(groups) else []


def heads_aggregates(heading: str) -> bool:
    """Whether a heading says that the rows under it are groups."""
    return bool(_HEADING.fullmatch(heading.rstrip(":：")))


@cache
def _territories(language: str) -> dict[str, str]:
    """Unicode's names of places, with letters as a country's code and digits as a region's."""
    from babel import Locale

    # Micronesia is also a country, which Unicode's English tells from the region by a word.
    places = Locale(language).territories.items()
    return {name.casefold(): code for code, name in places if code != "057"}


def short_name(name: str) -> str:
    """北京 for 北京市, and Estonia for Estonia (1)."""
    return _SUFFIX.sub("", _NOTES.sub("", name))


def same_places(lists: Iterable[Iterable[str]]) -> dict[str, str]:
    """Each name like 北京市 or Chile (1) with its first plain form, if no list has two forms.

    吉林 is left alone beside both 吉林省 and 吉林市.
    """
    spellings: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    for n, names in enumerate(lists):
        for name in names:
            spellings[short_name(name)][name].add(n)
    found: dict[str, str] = {}
    for short, where in spellings.items():
        unmarked = {_NOTES.sub("", name) for name in where}
        apart = sum(map(len, where.values())) == len(set().union(*where.values()))
        if apart and len(unmarked - {short}) <= 1:
            first, *others = sorted(where, key=lambda name: name not in unmarked)
            found |= dict.fromkeys(others, first)
    return found
