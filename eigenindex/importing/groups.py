"""What a name says about a place: whether it is a country, a group of them, or a total.

Published tables put rows such as `World`, `Euro area` and 东部地区 among their entities. Drafting
weighs these tests with the figures to find such rows, and `layout` uses them to tell headings from
entities. `same_places` matches the forms of one place's name, such as 北京 and 北京市.

The names of countries and continents are Unicode's (CLDR), through Babel. Babel is imported only
when it is needed, to keep the commands quick to start.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from eigenindex.importing.vocabulary import code_and_label, is_total, unfootnoted

# A longer list is taken to be of firms or people, among which there are no regions or short names.
MOST_PLACES = 10_000

# Text of this length is a description and no group's name. It is kept from the slow patterns.
_TOO_LONG_FOR_A_NAME = 80
# A total with a qualifier: "Total, all areas", "OECD - Total", 东部合计, "Weighted average".
_QUALIFIED_TOTAL = re.compile(
    r"total ?[,:(-].*|.* - total|.*[(（](?:total|合计|小计)[)）]|.*[合小总]计|"
    r"(?:simple|(?:un)?weighted|overall|regional|sample) (?:mean|average)",
    re.I,
)
# These are ordinary words, which may stand in the title of a journal or a fund too.
_BY_DEVELOPMENT = r".*(?:developed|developing|advanced|emerging) (?:countries|economies|regions).*"
# Groups of countries by income, treaty or development, as international publishers name them.
_BLOC = re.compile(
    r"(?:(?:low|high|(?:lower|upper|low &)?[ -]?middle)[ -]income(?: countries| economies)?|"
    r"(?:euro ?(?:area|zone)|european union)\b.*|(?:eu|e?ea)[-_ ]?\d\d(?:_\d{4})?|eu|efta|"
    r"oavg|oecd(?:[ _-].*)?|g-?(?:7|20)|asean(?:-\d)?|brics|.*small (?:island developing )?states|"
    r".*demographic dividend|(?:ida|ibrd) (?:only|total|blend|& ibrd total)|not classified|"
    r"extra-regio.*|"
    r"fragile and conflict.*|heavily indebted poor.*|.* human development|"
    rf"{_BY_DEVELOPMENT}|"
    r"global|(?:low|high|middle)(?:-middle)? sdi|organisation for economic co.*)(?: \(.*\))?",
    re.I,
)
# Regions of the world and of China that publishers use, and that Unicode does not name so.
_REGION = re.compile(
    r"(?:arab (?:world|states)|(?:north|south) america|sub-saharan africa|"
    r"(?:(?:north|south|east|west|central)(?:ern)?[ -]?)+(?:asia|europe)|"
    r"(?:east asia|europe|latin america|middle east)(?: &|,| and) .*|central europe and the \w+|"
    r"africa (?:eastern|western) and \w+|(?:东部|中部|西部|东北|华[北东中南]|西[南北])地区)",
    re.I,
)
# Headings over rows that are groups: "Regions", "Memorandum items", 按地区分.
_HEADING_OVER_GROUPS = re.compile(
    r"(?:\w+ )?(?:regions|aggregates?|groups|groupings)|memo(?:randum)?(?: items?)?|按.{1,8}分组?",
    re.I,
)
# The World Bank's codes for its groups, which stand among ISO's codes for countries.
_GROUP_CODES = frozenset({
    "AFE", "AFW", "ARB", "CEB", "CSS", "EAP", "EAR", "EAS", "ECA", "ECS", "EMU", "EUU", "FCS",
    "HIC", "HPC", "IBD", "IBT", "IDA", "IDB", "IDX", "INX", "LAC", "LCN", "LDC", "LIC", "LMC",
    "LMY", "LTE", "MEA", "MIC", "MNA", "NAC", "OED", "OSS", "PRE", "PSS", "PST", "SAS", "SSA",
    "SSF", "SST", "TEA", "TEC", "TLA", "TMN", "TSA", "TSS", "UMC", "WLD",
})  # fmt: skip
# The code of a region within a country: AU1, DE21, FR-75.
_REGION_CODE = re.compile(r"[A-Z]{2}[A-Z-]?\d\w*")

# The languages in which the names of countries are looked up.
_LANGUAGES = (
    "en", "zh", "es", "fr", "de", "pt", "it", "nl", "pl", "cs", "sk", "hu", "ro", "bg", "hr", "sl",
    "el", "tr", "ru", "uk", "sv", "da", "nb", "fi", "et", "lv", "lt", "ko", "vi", "ja", "id",
)  # fmt: skip
# This region is left out of the names, so that it is not confused with the country Micronesia.
_MICRONESIAN_REGION = "057"
# Countries and territories whose names are also listed as cities, or among the states or provinces
# of another country: Georgia, Luxembourg, Puerto Rico.
_ALSO_PARTS = (
    "AS", "AX", "GE", "GF", "GP", "GU", "HK", "LU", "MC", "MO", "MP", "MQ", "PR", "RE", "SG", "TW",
    "VI", "YT",
)  # fmt: skip
# Unicode names countries, but not their parts, so China's provinces are listed here.
_PROVINCE = re.compile(
    "(?:北京|天津|河北|山西|内蒙古|辽宁|吉林|黑龙江|上海|江苏|浙江|安徽|福建|江西|山东|河南|湖北|湖南|广东|"
    "广西|海南|重庆|四川|贵州|云南|西藏|陕西|甘肃|青海|宁夏|新疆)(?:省|市|.{0,3}自治区)?"
)
# These match `_PROVINCE`, but are cities too.
_MUNICIPALITIES = ("北京", "天津", "上海", "重庆", "吉林市")
_CHINESE_PLACE = re.compile("[一-鿿]{2,4}[省市县区]")
# A part of a whole by the compass, or by town and country: Northeast, Sud, Rural, 苏南.
_COMPASS_PART = re.compile(
    r"(?:(?:north|south|east|west|mid|cent(?:ral|re|er|ro)|nord|norte?|s[uü]d|sur|sul|o?u?este?|"
    r"ovest|ost|isole)(?:ern)?[ -]?)+(?:region)?|"
    r"urban[oa]?|rural|城镇|农村|乡村|.?[东南西北中][部翼]?(?:地区|片区?)?",
    re.I,
)
# A word for a total anywhere in a name, or a code of zeros before it.
_TOTAL_WORD = re.compile(
    r"\b(?:totals?|totale|totaal|subtotal|sum|all|overall|average|mean|median|combined|national|"
    r"nationwide|statewide|whole|todos|todas|tous|toutes|ensemble|\w*gesamt|итого|всего)\b|^00+ |"
    r"^全(?:[国省市区县州镇乡校体部]|行业)(?!县)|[合小总總]计|汇总|平均|总[体和数]",
    re.I,
)

# Footnotes at the end of a name: Estonia (1), Estonia*, Estonia 1). `Ward (1)` may be another place
# than `Ward (2)`, so these are dropped only to match names between lists.
_FOOTNOTES = re.compile(
    r"(?<=\D\D)(?: ?(?:[(\[](?:\d\d?|[a-z¹²³⁴-⁹])[)\]]|[*†‡¹²³⁴-⁹ᵃᵇᶜᵈ])| \d[)/])+$"
)
# The kind of a Chinese place, which its short name leaves out: the 市 of 北京市.
_PLACE_SUFFIX = re.compile(
    r"(?<=..)(?:(?:壮族|回族|维吾尔)?自治区|特别行政区|地区|省|市|盟|县|区)$"
)


def is_bloc(name: str) -> bool:
    """Tell whether a name is that of a total, or of a group of countries by treaty or income.

    >>> is_bloc("Euro area (19 countries)"), is_bloc("OECD - Total"), is_bloc("Austria")
    (True, True, False)
    """
    if len(name) >= _TOO_LONG_FOR_A_NAME:
        return False
    code, label = code_and_label(unfootnoted(name))
    if any(is_total(text) or _QUALIFIED_TOTAL.fullmatch(text) for text in (name, label)):
        return True
    return any(_BLOC.fullmatch(text) for text in {name, code, label})


def may_be_title(name: str) -> bool:
    """Tell whether the name of a bloc only describes countries, as a journal's title may.

    >>> may_be_title("Developing Economies"), may_be_title("EU27")
    (True, False)
    """
    return bool(re.fullmatch(_BY_DEVELOPMENT, name, re.I)) and not hints_at_total(name)


def is_region(name: str) -> bool:
    """Tell whether a name is that of a continent, or of a large part of one or of China.

    >>> is_region("Sub-Saharan Africa (IDA only)"), is_region("South Africa")
    (True, False)
    """
    without_qualifier = name.partition(" (")[0]
    bare = unfootnoted(code_and_label(without_qualifier).label).casefold()
    code = _territory_codes("en").get(bare) or _territory_codes("zh").get(bare, "")
    return bool(_REGION.fullmatch(bare)) or code.isdigit()


def is_aggregate(name: str) -> bool:
    """Tell whether a name is that of a total, a bloc or a region."""
    return is_bloc(name) or is_region(name)


def hints_at_total(name: str) -> bool:
    """Tell whether a name has a word for a total in it, as `All causes` and `All Saints` do."""
    return bool(_TOTAL_WORD.search(name))


def begins_or_ends_as_total(name: str) -> bool:
    """Tell whether a word for a total is at either end of a name.

    >>> begins_or_ends_as_total("Ohio total"), begins_or_ends_as_total("First National Bank")
    (True, False)
    """
    bare = name.strip(" .:()（）")
    return any(word.start() == 0 or word.end() == len(bare) for word in _TOTAL_WORD.finditer(bare))


def heads_aggregates(heading: str) -> bool:
    """Tell whether a heading, such as `Regions:`, says that the rows under it are groups."""
    return bool(_HEADING_OVER_GROUPS.fullmatch(heading.rstrip(":：")))


def is_quarter(name: str) -> bool:
    """Tell whether a name only says which part of a whole it is: `Northeast`, `Rural`, 苏南."""
    return bool(_COMPASS_PART.fullmatch(name))


def is_province(name: str) -> bool:
    """Tell whether a name is that of a province of China, and not also that of a city."""
    return bool(_PROVINCE.fullmatch(name)) and not name.startswith(_MUNICIPALITIES)


def is_whole_country(name: str) -> bool:
    """Tell whether a name is what a country's own office would call its national row.

    The name must be the country's in English, in Chinese or in one of its own languages. So
    `Island` is none, since it means Iceland in German and not in Icelandic. It must also be no
    name of a state or a city.

    >>> is_whole_country("Italia"), is_whole_country("Mainland China"), is_whole_country("Georgia")
    (True, True, False)
    """
    from babel.languages import get_official_languages

    countries = _countries_called(name)
    name_words = name.split()
    # `France métropolitaine` and `Mainland China` are a country's name and one more word.
    if not countries and len(name_words) == 2:
        countries = _countries_called(name_words[0]) or _countries_called(name_words[1])
    for language, code in countries.items():
        is_spoken = language in ("en", "zh", *get_official_languages(code, de_facto=True))
        if is_spoken and code not in _ALSO_PARTS:
            return True
    return False


def is_place(name: str) -> bool:
    """Tell whether a name is that of a country, or of a Chinese province, city or county."""
    is_chinese = _PROVINCE.fullmatch(name) or _CHINESE_PLACE.fullmatch(name)
    return bool(is_chinese or _countries_called(name))


def initials(name: str) -> str:
    """Return the first letter of a name, in lower case and without its accent.

    It shows whether a list is in alphabetical order. Publishers agree on little after that letter.
    """
    return unicodedata.normalize("NFD", name.lstrip(". ")).casefold()[:1]


def _countries_called(name: str) -> dict[str, str]:
    """Map each language in which this is the name of a country to that country's code."""
    label = short_name(unfootnoted(code_and_label(name).label))
    # Some publishers add the country's code, as in `Italia-IT`.
    bare = re.sub("-[A-Z]{2}$", "", label).casefold()
    codes = {language: _territory_codes(language).get(bare, "") for language in _LANGUAGES}
    return {language: code for language, code in codes.items() if code.isalpha()}


@cache
def _territory_codes(language: str) -> dict[str, str]:
    """Map Unicode's names of places to their codes: letters for a country, digits for a region."""
    from babel import Locale

    territories = Locale(language).territories.items()
    return {name.casefold(): code for code, name in territories if code != _MICRONESIAN_REGION}


def countries_over_regions(codes: set[str]) -> dict[str, list[str]]:
    """Map the code of each country in a list of regions to the codes of its regions.

    A country's code may have two letters or three. The result is empty unless most of the codes
    are those of regions.

    >>> sorted(countries_over_regions({"AUS", "AU1", "AU2"})["AUS"])
    ['AU1', 'AU2']
    """
    from babel.core import get_global

    region_codes = [code for code in codes if _REGION_CODE.fullmatch(code)]
    if len(region_codes) <= len(codes) / 2:
        return {}
    regions_of_country = defaultdict(list)
    for code in region_codes:
        regions_of_country[code[:2]].append(code)

    two_letter_codes = get_global("territory_aliases")
    countries = {}
    for code in filter(str.isalpha, codes):
        country = two_letter_codes.get(code, [code])[0]
        if country in regions_of_country:
            countries[code] = regions_of_country[country]
    return countries


def group_codes(codes: list[str]) -> list[str]:
    """Pick the World Bank's codes for groups, if most of the other codes are those of countries.

    Among airports or shares, the same three letters mean something else.

    >>> group_codes(["CHL", "PER", "WLD"]), group_codes(["LHR", "JFK", "SSA"])
    (['WLD'], [])
    """
    from babel.core import get_global

    groups = [code for code in codes if code in _GROUP_CODES]
    if not groups:
        return []
    countries = get_global("territory_aliases").keys() & set(codes)
    if len(countries) > (len(codes) - len(groups)) / 2:
        return groups
    return []


def short_name(name: str) -> str:
    """Remove the footnotes from a place's name, and the word for its kind if it is Chinese.

    >>> short_name("北京市"), short_name("Estonia (1)")
    ('北京', 'Estonia')
    """
    return _PLACE_SUFFIX.sub("", _FOOTNOTES.sub("", name))


def same_places(lists: Iterable[Iterable[str]]) -> dict[str, str]:
    """Map the forms that a place's name has in several lists to the first without a footnote.

    The lists are the names in each file, or in each period. Forms are left alone if they may be
    two places: if one list has both, or if they are of two kinds, as 吉林省 and 吉林市 are.

    >>> same_places([["北京市", "Chile (1)"], ["北京", "Chile"]])
    {'北京': '北京市', 'Chile (1)': 'Chile'}
    >>> same_places([["吉林省"], ["吉林市"], ["吉林"]])
    {}
    """
    lists_with: dict[str, set[int]] = defaultdict(set)
    for list_number, names in enumerate(lists):
        for name in names:
            lists_with[name].add(list_number)
    forms_of: dict[str, list[str]] = defaultdict(list)
    for name in lists_with:
        forms_of[short_name(name)].append(name)

    replacements: dict[str, str] = {}
    for short, forms in forms_of.items():
        appearances = [list_number for form in forms for list_number in lists_with[form]]
        share_a_list = len(set(appearances)) < len(appearances)
        unmarked = {_FOOTNOTES.sub("", form) for form in forms}
        of_several_kinds = len(unmarked - {short}) > 1
        if not share_a_list and not of_several_kinds:
            preferred, *others = sorted(forms, key=lambda form: form not in unmarked)
            replacements |= dict.fromkeys(others, preferred)
    return replacements
