"""Names that stand for many entities together, and several names for one place."""

import re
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
_OWN_LANGUAGES = (
    "pl_PL cs_CZ sk_SK hu_HU ro_RO bg_BG hr_HR sl_SI el_GR tr_TR ru_RU uk_UA sv_SE da_DK nb_NO "
    "fi_FI et_EE lv_LV lt_LT ko_KR vi_VN"
)
_ALSO_CITIES = ("HK", "LU", "MC", "MO", "SG")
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
    return bool(_REGION.fullmatch(bare)) or _territories(("en", "zh")).get(bare, "").isdigit()


def is_aggregate(name: str) -> bool:
    """Whether a name is either."""
    return is_bloc(name) or is_region(name)


def is_country(name: str) -> bool:
    """Whether a name is a country's, in its own language or in one that many offices use."""
    languages = ("en", "zh", "es", "fr", "de", "pt", "it", "nl")
    bare = re.sub("-[A-Z]{2}$", "", unfootnoted(code_and_label(name)[1])).casefold()
    code = _territories(languages).get(bare, "")
    return (code.isalpha() and code not in _ALSO_CITIES) or bare in _own_names()


def countries_over_regions(codes: set[str]) -> set[str]:
    """AU or AUS beside AU1 and AU2, if most codes are those of regions."""
    from babel.core import get_global

    regions = [code[:2] for code in codes if re.fullmatch(r"[A-Z]{2}[A-Z-]?\d\w*", code)]
    if 2 * len(regions) <= len(codes):
        return set()
    two_letters = get_global("territory_aliases")
    return {c for c in codes if c.isalpha() and two_letters.get(c, [c])[0] in regions}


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
def _territories(languages: tuple[str, ...]) -> dict[str, str]:
    """Unicode's names of places, with letters as a country's code and digits as a region's."""
    from babel import Locale

    named = (pair for language in languages for pair in Locale(language).territories.items())
    # Micronesia is also a country, which Unicode's English tells from the region by a word.
    return {name.casefold(): code for code, name in named if code != "057"}


@cache
def _own_names() -> set[str]:
    from babel import Locale

    own = (Locale.parse(one) for one in _OWN_LANGUAGES.split())
    return {one.territories[one.territory].casefold() for one in own}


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
