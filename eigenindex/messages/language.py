"""Putting messages into the reader's language, which is the last step before any output."""

import os
import re
import sys
from dataclasses import dataclass
from string import Formatter
from typing import TYPE_CHECKING, Any, Literal
from unicodedata import east_asian_width

from eigenindex.messages.message import (
    LIST,
    SENTENCES,
    TERM,
    Message,
    english,
    filled,
    how_many,
    joined,
    part_of,
    period_name,
    written,
)
from eigenindex.messages.translations import LANGUAGES, translation

__all__ = ["LANGUAGES", "Lang", "Language", "Number"]

# A language's code. The command line and definitions take only those that have a catalogue, which
# a type checker cannot know.
if TYPE_CHECKING:
    Lang = str
else:
    Lang = Literal[LANGUAGES]

# The first of these that is set names the user's language.
_VARIABLES = ("EIGENINDEX_LANG", "LC_ALL", "LC_MESSAGES", "LANG")


class Number(str):
    """A number written with English symbols, which a language replaces by its own."""

    __slots__ = ()


@dataclass(frozen=True)
class Language:
    """Words messages in one language. What its catalogue lacks stays in English.

    In the reports an instance goes by the name `say`, and is called like `msg`:

    >>> say = Language("zh")
    >>> say("count.rows", n=3)
    '3 条记录'
    """

    code: Lang

    @classmethod
    def usual(cls) -> "Language":
        """Give the language of EIGENINDEX_LANG or the locale, or English if it has no catalogue."""
        code = re.split("[_.@-]", _users_locale().lower())[0]
        if code in LANGUAGES:
            return cls(code)
        return cls("en")

    @property
    def tag(self) -> str:
        """The language as HTML names it."""
        return translation(self.code).tag

    def __call__(self, code: str, /, **facts: Any) -> str:
        """Make a message as `msg` does, and give its text in this language."""
        return self._worded(code, facts)

    def word(self, text: str) -> str:
        """A `Message` or a `Number` in this language. Any other text stays as it is."""
        if self.code == "en":
            return text
        if isinstance(text, Number):
            return text.translate(translation(self.code).symbols)
        if not isinstance(text, Message):
            return text
        if text.code == TERM:
            return self.term(text)
        if text.code == LIST:
            return self._list([self.word(item) for item in text.facts["items"]], text.facts["more"])
        if text.code == SENTENCES:
            # The entry joins two sentences. Filled with empty ones, it is just their separator.
            separator = self("typography.between_sentences", one="", other="")
            return separator.join(self.word(item).strip(" ") for item in text.facts["items"])
        return self._worded(text.code, text.facts)

    def term(self, name: str) -> str:
        """The label of a method, a table or a column, as SPSS has it. Without one, its name."""
        return self(f"term.{name}", name=str(name))

    def joined(self, *sentences: str) -> str:
        """Sentences as a paragraph. Empty ones are left out."""
        return self.word(joined(*sentences))

    def period(self, label: str) -> str:
        """A period in running text, where some languages put a word after a bare number."""
        return str(self.word(period_name(label)))

    def _worded(self, code: str, facts: dict[str, Any]) -> str:
        """An entry of the catalogue, in the plural form that the facts need, and filled."""
        entry = english(code, facts)
        subject = entry.code.partition(".")[0]
        part = translation(self.code, part_of(subject))
        forms = part.forms.get(entry.code, [entry.pattern])
        # Gettext's rules are for whole numbers. The last form is the most general one.
        pattern = forms[-1]
        if len(forms) > 1 and how_many(facts) % 1 == 0:
            pattern = forms[part.plural_form(int(how_many(facts)))]
        return self._filled(pattern, facts)

    def _list(self, items: list[str], more: int) -> str:
        """Worded items as one list, by Unicode's patterns, which join them from the end."""
        styles = translation(self.code).list_patterns
        # A style may hold only the patterns in which it differs from the standard one.
        patterns = {**styles["standard"], **styles.get(self("typography.list_style"), {})}
        text = "".join(items[-1:])
        for position in reversed(range(len(items) - 1)):
            pattern = patterns[_list_pattern_name(position, len(items))]
            text = self._filled(pattern, {"0": items[position], "1": text})
        if more:
            return self("phrase.in_all", items=text, total=len(items) + more)
        return text

    def _filled(self, pattern: str, facts: dict[str, Any]) -> str:
        """A pattern with its facts put in, each of them in this language too."""
        if self.code == "en":
            return filled(pattern, facts)
        symbols = translation(self.code).symbols
        formatter = Formatter()
        text = ""
        # A translator knows how a number looks, and spaces it in the pattern. Nobody knows in
        # advance which script a name is in, so the spaces around one are decided here.
        follows_a_name = False
        for literal, field, style, conversion in formatter.parse(pattern):
            if follows_a_name:
                text = self._beside(text, literal)
            else:
                text += literal
            if field is None:
                continue
            fact = facts[field]
            if isinstance(fact, str):
                fact = self.word(fact)
            piece = written(formatter.convert_field(fact, conversion), style or "")
            is_number = isinstance(fact, int | float)
            if is_number:
                text += piece.translate(symbols)
            else:
                text = self._beside(text, piece)
            follows_a_name = not is_number
        return text

    def _beside(self, left: str, right: str) -> str:
        """Join two pieces of a sentence.

        Where a wide letter meets a narrow one, as a Chinese word meets a Latin name, the language
        may put a space between them.
        """
        seam = left[-1:] + right[:1]
        is_wide = [east_asian_width(letter) == "W" for letter in seam]
        mixes_widths = any(is_wide) and not all(is_wide)
        if seam.isalnum() and mixes_widths:
            separator = self("typography.between_scripts", one="", other="")
            return left + separator + right
        return left + right


def _list_pattern_name(position: int, length: int) -> str:
    """Unicode's name for the pattern that joins a list's item to all those after it."""
    if length == 2:
        return "2"
    if position == length - 2:
        return "end"
    if position == 0:
        return "start"
    return "middle"


def _users_locale() -> str:
    """The user's locale, such as ``zh_CN.UTF-8``. Empty if nothing names one."""
    for variable in _VARIABLES:
        if os.environ.get(variable):
            return os.environ[variable]
    if sys.platform == "win32":
        import ctypes
        from locale import windows_locale

        return windows_locale.get(ctypes.windll.kernel32.GetUserDefaultUILanguage(), "")
    return ""
