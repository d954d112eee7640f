"""Wording the refusal of a value that is written in two ways, with SQL that mends it.

`spellings` finds such values. The SQL is made for the spellings that were found, so that it works
when it is pasted into `source.query`.
"""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple
from unicodedata import category

from eigenindex.database import sql
from eigenindex.database.columns import SourceColumn
from eigenindex.errors import InputError, refusal
from eigenindex.messages import Message, listed, msg

# Unicode's class of the characters that only steer layout, such as the zero-width space.
INVISIBLE = "Cf"
# Enough pairs to meet every stray character among them, and few enough for a CASE to paste.
MENDED_PAIRS = 50
_SHOWN_PAIRS = 5


class Spellings(NamedTuple):
    """Two ways to write one value: the one that came first or is stored, and the other."""

    first: str
    other: str


def without_invisible(text: str) -> str:
    """Remove the characters that take no room, such as the zero-width space."""
    return "".join(character for character in text if not _is_invisible(character))


def _is_invisible(character: str) -> bool:
    return category(character) == INVISIBLE


def two_spellings(
    column: SourceColumn, place: Message, pairs: Sequence[Spellings], total: int
) -> Message:
    """Word the problem of a column that has `total` pairs of spellings, of which these are some."""
    return msg(
        "keys.spellings",
        name=column.name,
        place=place,
        shown=_side_by_side(pairs, total),
        mended=_mending_sql(column, pairs, keeps_first=False),
    )


def other_spelling(column: SourceColumn, pairs: Sequence[Spellings]) -> InputError:
    """Make the error for a load that spells some of a ledger's values in another way."""
    return refusal(
        "ledger.other_spelling",
        name=column.name,
        shown=_side_by_side(pairs, len(pairs)),
        mended=_mending_sql(column, pairs, keeps_first=True),
    )


def _side_by_side(pairs: Sequence[Spellings], total: int) -> Message:
    shown = [
        msg("keys.beside", one=_made_visible(first), other=_made_visible(other))
        for first, other in pairs[:_SHOWN_PAIRS]
    ]
    return listed(shown, _SHOWN_PAIRS, total)


def _made_visible(text: str) -> str:
    shown = []
    for character in text:
        if character == "\t" or _is_invisible(character):
            shown.append(character.encode("unicode_escape").decode())
        else:
            shown.append(character)
    return "".join(shown)


def _mending_sql(column: SourceColumn, pairs: Sequence[Spellings], *, keeps_first: bool) -> str:
    """Write an item of a SELECT that gives each pair one spelling, for DuckDB and Postgres alike.

    The simplest expression that mends all the pairs is chosen. With `keeps_first` it must give the
    first spelling of each, which a ledger has stored.
    """
    name = sql.name(column.name)
    if not column.is_text:
        return f"{_mapped(name, pairs)} AS {name}"
    characters = set("".join(first + other for first, other in pairs))
    invisible = "".join(sorted(filter(_is_invisible, characters)))
    spaces = "".join(space for space in sql.SPACES if space in characters or space == " ")
    text = name
    if column.type != "VARCHAR":
        text = f"CAST({name} AS text)"
    cleaned = text
    if invisible:
        cleaned = f"translate({text}, {_pasteable(invisible)}, '')"
    cleaned = f"trim({_pasteable(spaces)} FROM {cleaned})"

    candidates: dict[str, Callable[[str], str]] = {
        cleaned: str,
        f"lower({cleaned})": str.lower,
        f"upper({cleaned})": str.upper,
    }
    for expression, change_case in candidates.items():
        if all(_is_mended(pair, change_case, spaces, keeps_first=keeps_first) for pair in pairs):
            return f"{expression} AS {name}"
    return f"{_mapped(text, pairs)} AS {name}"


def _is_mended(
    pair: Spellings, change_case: Callable[[str], str], spaces: str, *, keeps_first: bool
) -> bool:
    """Whether two spellings agree once invisible characters, outer spaces and case are mended."""

    def mended(text: str) -> str:
        return change_case(without_invisible(text).strip(spaces))

    if keeps_first:
        return mended(pair.other) == pair.first
    return mended(pair.other) == mended(pair.first)


def _mapped(value: str, pairs: Sequence[Spellings]) -> str:
    """Write a CASE that turns each other spelling into the first."""
    branches = [
        f"WHEN {_pasteable(other)} THEN {_pasteable(first)}"
        for first, other in pairs[:MENDED_PAIRS]
    ]
    return f"CASE {value} {' '.join(branches)} ELSE {value} END"


def _pasteable(text: str) -> str:
    r"""Write text as SQL that survives being copied from a terminal.

    >>> _pasteable("n\u200b")
    "'n' || chr(8203)"
    """
    parts = []
    for is_printable, characters in groupby(text, str.isprintable):
        if is_printable:
            parts.append(sql.text("".join(characters)))
        else:
            parts += [f"chr({ord(character)})" for character in characters]
    return " || ".join(parts) or "''"
