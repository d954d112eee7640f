"""Wording messages in a language, from its folder of gettext files in locales/.

Whatever differs by language is in that folder. The `Language` header gives Babel the plural rule,
the list patterns and the number symbols, and the entries `typography.*` give the rest.
"""

import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from string import Formatter
from typing import TYPE_CHECKING, Any, Literal
from unicodedata import east_asian_width

from eigenindex.messages.message import (
    LIST,
    LOCALES,
    SENTENCES,
    TERM,
    Message,
    english,
    filled,
    how_many,
    joined,
    part_of,
    written,
)

LANGUAGES = ("en", *sorted(file.parent.name for file in LOCALES.glob("*/common.po")))
if TYPE_CHECKING:
    Lang = str
else:
    Lang = Literal[LANGUAGES]


class Number(str):
    """A number written with English symbols, which a language replaces by its own."""

    __slots__ = ()


@dataclass(frozen=True)
class _Catalogue:
    tag: str
    forms: dict[str, list[str]]  # by code
    plural_form: Callable[[int], int]
    symbols: dict[int, str]
    lists: Any  # Babel's patterns, by style


@cache
def _catalogue(code: str, part: str = "common") -> _Catalogue:
    """One part of a language's catalogue. Reading all of them would slow every start."""
    if code == "en":
        return _Catalogue("en", {}, int, {}, {})
    from gettext import c2py

    from babel import numbers
    from babel.messages.pofile import read_po

    with (LOCALES / code / f"{part}.po").open("rb") as file:
        read: Any = read_po(file)
    forms = {
        one.context: texts
        for one in read
        if all(texts := list(one.string) if one.pluralizable else [one.string]) and not one.fuzzy
    }
    group, point = numbers.get_group_symbol(read.locale), numbers.get_decimal_symbol(read.locale)
    tag, symbols = read.locale_identifier.replace("_", "-"), {ord(","): group, ord("."): point}
    return _Catalogue(tag, forms, c2py(read.plural_expr), symbols, read.locale.list_patterns)


@dataclass(frozen=True)
class Language:
    """Words messages. What its catalogue lacks stays in English."""

    code: Lang

    @classmethod
    def usual(cls) -> "Language":
        """That of EIGENINDEX_LANG, or else of the locale, if there is a catalogue for it."""
        names = ("EIGENINDEX_LANG", "LC_ALL", "LC_MESSAGES", "LANG")
        given = next(filter(None, map(os.environ.get, names)), "")
        if not given and sys.platform == "win32":
            import ctypes
            from locale import windows_locale

            given = windows_locale.get(ctypes.windll.kernel32.GetUserDefaultUILanguage(), "")
        code = re.split("[_.@-]", given.lower())[0]
        return cls(code if code in LANGUAGES else "en")

    @property
    def tag(self) -> str:
        """The language as HTML names it."""
        return _catalogue(self.code).tag

    def __call__(self, code: str, /, **facts: Any) -> str:
        """`msg` and `word` in one."""
        return self._worded(code, facts)

    def _worded(self, code: str, facts: dict[str, Any]) -> str:
        code, pattern = english(code, facts)
        subject = code.partition(".")[0]
        catalogue = _catalogue(self.code, part_of(subject))
        if forms := catalogue.forms.get(code):
            whole = len(forms) > 1 and how_many(facts) % 1 == 0
            pattern = forms[catalogue.plural_form(int(how_many(facts))) if whole else -1]
        return self._filled(pattern, facts)

    def word(self, text: str) -> str:
        """A `Message` or a `Number` in this language. Any other text stays as it is."""
        if self.code == "en":
            return text
        if isinstance(text, Number):
            return text.translate(_catalogue(self.code).symbols)
        if not isinstance(text, Message):
            return text
        if text.code == TERM:
            return self.term(text)
        if text.code == LIST:
            return self._list([self.word(item) for item in text.facts["items"]], text.facts["more"])
        if text.code == SENTENCES:
            between = self("typography.between_sentences", one="", other="")
            return between.join(self.word(item).strip(" ") for item in text.facts["items"])
        return self._worded(text.code, text.facts)

    def term(self, name: str) -> str:
        """The label of a method, a table or a column, as SPSS has it. Without one, its name."""
        return self(f"term.{name}", name=str(name))

    def joined(self, *sentences: str) -> str:
        """Sentences as a paragraph. Empty ones are left out."""
        return self.word(joined(*sentences))

    def period(self, label: str) -> str:
        """A period in running text, where some languages put a word after a bare number."""
        if re.fullmatch(r"(19|20)\d\d", label):
            return self("typography.year", label=label)
        return self("typography.period", label=label) if label.isdecimal() else label

    def _list(self, items: list[str], more: int) -> str:
        styles = _catalogue(self.code).lists
        style = self("typography.list_style")
        # A style may hold only the patterns in which it differs.
        patterns = {**styles["standard"], **styles.get(style, {})}
        text = items[-1] if items else ""
        for n in reversed(range(len(items) - 1)):
            last = n == len(items) - 2
            place = ("end" if n else "2") if last else "middle" if n else "start"
            text = self._filled(patterns[place], {"0": items[n], "1": text})
        return self("phrase.in_all", items=text, total=len(items) + more) if more else text

    def _filled(self, pattern: str, facts: dict[str, Any]) -> str:
        if self.code == "en":
            return filled(pattern, facts)
        catalogue, text, after_name = _catalogue(self.code), "", False
        for literal, name, style, conversion in Formatter().parse(pattern):
            text = self._beside(text, literal) if after_name else text + literal
            if name is None:
                continue
            fact = self.word(facts[name]) if isinstance(facts[name], str) else facts[name]
            piece = written(Formatter().convert_field(fact, conversion), style or "")
            # A translator knows how a number looks, but not in which script a name is.
            if after_name := not isinstance(fact, int | float):
                text = self._beside(text, piece)
            else:
                text += piece.translate(catalogue.symbols)
        return text

    def _beside(self, left: str, right: str) -> str:
        """Two pieces of a sentence, with any space that parts wide letters from narrow ones."""
        seam = left[-1:] + right[:1]
        if seam.isalnum() and sorted(east_asian_width(c) == "W" for c in seam) == [False, True]:
            left += self("typography.between_scripts", one="", other="")
        return left + right
