"""Finding installed fonts that have the characters of a chart, before it is drawn as PNG.

Matplotlib draws a box for a character that its fonts lack, and only warns. A paper with boxes for
its Chinese labels is worse than one that leaves the figure out and says which font to install.
"""

from collections.abc import Iterator
from contextlib import suppress
from unicodedata import category, east_asian_width

from matplotlib import font_manager

from eigenindex.errors import EigenindexError
from eigenindex.messages import msg

_ALWAYS_THERE = "DejaVu Sans"  # it comes with Matplotlib
# Tried before any other. Older Matplotlib sees only the Japanese face of Noto's collection.
_PREFERRED = (
    "Microsoft YaHei", "SimHei", "PingFang SC", "Hiragino Sans GB", "Noto Sans CJK SC",
    "Noto Sans SC", "Source Han Sans SC", "WenQuanYi Micro Hei", "Noto Sans CJK JP",
)  # fmt: skip
# What Matplotlib raises for a font that is gone, or that it cannot read.
_UNUSABLE_FONT = (OSError, RuntimeError, ValueError)
_MOST_CHARACTERS_NAMED = 8


class NoFontError(EigenindexError):
    """No installed font has some characters, which are in the attribute `characters`."""

    def __init__(self, characters: set[str]) -> None:
        self.characters = characters
        examples = "".join(sorted(characters)[:_MOST_CHARACTERS_NAMED])
        if any(map(_is_chinese, characters)):
            super().__init__(msg("fonts.chinese", characters=examples))
        else:
            super().__init__(msg("fonts.other", characters=examples))


def _is_chinese(character: str) -> bool:
    """Whether it is a wide letter without case, for which a CJK font is the cure."""
    return category(character) == "Lo" and east_asian_width(character) == "W"


def families_for(text: str) -> list[str]:
    """Fonts that together have every character of a text, in the order in which to try them.

    Raises:
        NoFontError: If some character is in no installed font.
    """
    # Formatting characters, such as a joiner, are not drawn.
    lacking = {character for character in text if category(character) != "Cf"}
    families: list[str] = []
    for family in _families():
        try:
            supplied = _characters_in(family, lacking)
        except _UNUSABLE_FONT:
            continue
        # The first font draws the numbers, even if it has nothing of the text.
        if supplied or not families:
            families.append(family)
        lacking -= supplied
        if not lacking:
            return families
    raise NoFontError(lacking)


def _characters_in(family: str, characters: set[str]) -> set[str]:
    """Those of some characters that a font has."""
    properties = font_manager.FontProperties(family=[family])
    font = font_manager.get_font(font_manager.findfont(properties, fallback_to_default=False))
    return {character for character in characters if font.get_char_index(ord(character))}


def _families() -> Iterator[str]:
    """The fonts, best first. The system is searched only if the first one is not enough."""
    yield _ALWAYS_THERE
    manager = font_manager.fontManager
    # Matplotlib's list is cached, and would lack a font that was installed on our advice.
    listed_files = {font.fname for font in manager.ttflist}
    for file in set(font_manager.findSystemFonts()) - listed_files:
        with suppress(*_UNUSABLE_FONT):
            manager.addfont(file)
    names = {font.name for font in manager.ttflist}
    yield from (name for name in _PREFERRED if name in names)
    # A font of last resort has a box for every character.
    yield from sorted(name for name in names if "lastresort" not in name.lower().replace(" ", ""))
