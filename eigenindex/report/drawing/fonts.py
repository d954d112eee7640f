"""Finding fonts that have the characters of a figure."""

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


class NoFontError(EigenindexError):
    """No installed font has some characters."""

    def __init__(self, characters: set[str]) -> None:
        self.characters = characters
        chinese = any(category(c) == "Lo" and east_asian_width(c) == "W" for c in characters)
        some = "".join(sorted(characters)[:8])
        super().__init__(msg("fonts.chinese" if chinese else "fonts.other", characters=some))


def families_for(text: str) -> list[str]:
    """Fonts that together have every character of a text."""
    lacking, found = {c for c in text if category(c) != "Cf"}, list[str]()
    for family in _families():
        with suppress(OSError, RuntimeError, ValueError):  # a font that is gone, or unreadable
            wanted = font_manager.FontProperties(family=[family])
            font = font_manager.get_font(font_manager.findfont(wanted, fallback_to_default=False))
            has = {c for c in lacking if font.get_char_index(ord(c))}
            if has or not found:
                found.append(family)
            if not (lacking := lacking - has):
                return found
    raise NoFontError(lacking)


def _families() -> Iterator[str]:
    yield _ALWAYS_THERE
    manager = font_manager.fontManager
    # Matplotlib's list is cached, and would lack a font that was installed on our advice.
    for file in set(font_manager.findSystemFonts()) - {one.fname for one in manager.ttflist}:
        with suppress(OSError, RuntimeError, ValueError):
            manager.addfont(file)
    names = {one.name for one in manager.ttflist}
    yield from (name for name in _PREFERRED if name in names)
    # A font of last resort has a box for every character.
    yield from sorted(n for n in names if "lastresort" not in n.lower().replace(" ", ""))
