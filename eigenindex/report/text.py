"""Users' text and numbers as a page or a chart shows them."""

import math
import re
from unicodedata import east_asian_width

from eigenindex.messages.language import Number

# XML forbids most of these, and the rest reorder the text around them.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


def visible(value: object) -> str:
    """The text of a value, with control characters spelled out."""
    return _CONTROL.sub(lambda match: ascii(match.group())[1:-1], str(value))


def width(text: str) -> int:
    """The room that a text takes, in Latin letters. A Chinese character takes two."""
    return sum(2 if east_asian_width(letter) in "WF" else 1 for letter in text)


def shortened(value: object, most: int) -> str:
    """A one-line label no wider than `most`. Names often differ only at the end, so that stays."""
    text = " ".join(visible(value).split())
    if width(text) <= most:
        return text
    head, tail = text[: most * 2 // 3], text[-(most // 3 - 1) :]
    while width(head) > most * 2 // 3:
        head = head[:-1]
    while width(tail) > most // 3 - 1:
        tail = tail[1:]
    return f"{head}…{tail}"


def fixed(value: float | None, places: int = 3) -> str:
    """A number with so many decimals and a true minus sign, or a dash for none."""
    if value is None or not math.isfinite(value):
        return "–"
    style = ".3e" if abs(value) >= 1e12 else f"z,.{places}f"
    return Number(format(value, style).replace("-", "−"))


def signed(value: float | None, places: int = 3) -> str:
    """Like `fixed`, with a plus sign too."""
    return Number(("+" if value and round(value, places) > 0 else "") + fixed(value, places))


def significant(value: float | None, digits: int = 4) -> str:
    """A number of unknown size."""
    if value is None or not math.isfinite(value):
        return "–"
    if 10 ** (digits - 1) <= abs(value) < 1e12:
        return fixed(value, 0)
    return Number(f"{value:z.{digits}g}".replace("-", "−"))


def percent(share: float | None, places: int = 1) -> str:
    """A fraction as a percentage."""
    return "–" if share is None else Number(f"{fixed(100 * share, places)}%")


def places_for(spread: float) -> int:
    """The decimals that tell apart numbers with this range."""
    if not spread > 0:
        return 3
    return max(3 - math.floor(math.log10(spread)), 0)
