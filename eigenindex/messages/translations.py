"""Reading a language's catalogue from its folder of gettext files in locales/.

Whatever differs by language is in that folder. The `Language` header of its files gives Babel the
plural rule, the list patterns and the number symbols, and the entries ``typography.*`` the rest.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from eigenindex.messages.message import LOCALES

LANGUAGES = ("en", *sorted(file.parent.name for file in LOCALES.glob("*/common.po")))


@dataclass(frozen=True, kw_only=True)
class Translation:
    """One part of a language's catalogue, with that language's rules.

    Attributes:
        tag: The language as HTML names it.
        forms: For each translated code, its pattern in each of the language's plural forms.
        plural_form: Gives the position among those forms of the one for a count.
        symbols: For `str.translate`: what stands for a number's English comma and point.
        list_patterns: Babel's patterns for joining the items of a list, by style.
    """

    tag: str
    forms: dict[str, list[str]] = field(default_factory=dict)
    plural_form: Callable[[int], int] = int  # never called for English, which has no `forms`
    symbols: dict[int, str] = field(default_factory=dict)
    list_patterns: Any = None


@cache
def translation(language: str, part: str = "common") -> Translation:
    """One part of a language's catalogue. Reading all of them would slow every start."""
    if language == "en":
        return Translation(tag="en")
    # Imported here, so that English does not wait for Babel.
    from gettext import c2py

    from babel import numbers
    from babel.messages.pofile import read_po

    with (LOCALES / language / f"{part}.po").open("rb") as file:
        catalogue: Any = read_po(file)
    forms = {}
    for entry in catalogue:
        patterns = [entry.string]
        if entry.pluralizable:
            patterns = list(entry.string)
        # A fuzzy entry was translated from an English text that has changed since.
        if all(patterns) and not entry.fuzzy:
            forms[entry.context] = patterns
    return Translation(
        tag=catalogue.locale_identifier.replace("_", "-"),
        forms=forms,
        plural_form=c2py(catalogue.plural_expr),
        symbols={
            ord(","): numbers.get_group_symbol(catalogue.locale),
            ord("."): numbers.get_decimal_symbol(catalogue.locale),
        },
        list_patterns=catalogue.locale.list_patterns,
    )
