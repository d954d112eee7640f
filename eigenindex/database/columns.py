"""Finding a definition's columns in a table, and reading them as keys and numbers."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from eigenindex.database import sql
from eigenindex.errors import suggest
from eigenindex.messages import listed, msg, quoted
from eigenindex.schemas.definition.settings import fold

_NUMERIC = re.compile(
    r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|BOOLEAN|BIGNUM|.?NULL.?|DECIMAL\(.*\)"
)
# These come back from Arrow and Parquet unchanged. Other keys travel as text.
_PORTABLE = re.compile(r"U?(TINY|SMALL|BIG)INT|U?INTEGER|VARCHAR|DATE|BOOLEAN|DOUBLE|FLOAT")
# Stricter than a cast, which also reads 1_000, 0x10 and nan.
_PLAIN_NUMBER = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"
_MOST_SUGGESTIONS = 20


@dataclass(frozen=True)
class Column:
    """A column of the source: its own name, its SQL type, and how a query refers to it."""

    name: str
    type: str
    ref: str

    @property
    def is_text(self) -> bool:
        """Whether it holds text."""
        return self.type == "VARCHAR" or self.type.startswith("ENUM(")

    @property
    def can_be_number(self) -> bool:
        """Whether `as_number` can read it."""
        return self.is_text or bool(_NUMERIC.fullmatch(self.type))

    def as_text(self) -> str:
        """SQL for its trimmed text; blank is NULL."""
        return f"nullif(trim(CAST({self.ref} AS VARCHAR), {sql.text(sql.SPACES)}), '')"

    def as_number(self) -> str:
        """SQL for a DOUBLE. Text that is not a number becomes infinity, which fails validation."""
        if not self.is_text:
            return self.ref if self.type == "DOUBLE" else f"CAST({self.ref} AS DOUBLE)"
        text = self.as_text()
        number = f"coalesce(TRY_CAST({text} AS DOUBLE), 'inf'::DOUBLE)"
        return (
            f"CASE regexp_full_match({text}, {sql.text(_PLAIN_NUMBER)}) "
            f"WHEN true THEN {number} WHEN false THEN 'inf'::DOUBLE END"
        )

    def as_key(self) -> str:
        """SQL for its value as a key travels."""
        if self.type == "TIMESTAMP WITH TIME ZONE":  # its text would follow the machine's zone
            return f"(CAST({self.ref} AT TIME ZONE 'UTC' AS VARCHAR) || '+00')"
        return f"CAST({self.ref} AS {travel_type(self.type)})"

    def as_group(self) -> str:
        """SQL for the group that it puts a row in, or NULL. Text loses its outer spaces."""
        if self.is_text:
            return self.as_text()
        return f"CASE WHEN NOT {self.is_blank()} THEN {self.as_key()} END"

    def is_blank(self) -> str:
        """SQL that is true where it cannot name a row."""
        if self.type in ("DOUBLE", "FLOAT"):
            return f"({self.ref} IS NULL OR isnan({self.ref}))"
        if self.type == "VARCHAR":
            return f"({self.ref} IS NULL OR {self.ref} = '')"
        return f"{self.ref} IS NULL"


def without_codes(ref: str, codes: Sequence[float]) -> str:
    """SQL for a value of any type, or NULL where it is one of these numbers."""
    if not codes:
        return ref
    doubles = ", ".join(map(sql.number, codes))
    floats = ", ".join(f"TRY_CAST({sql.number(code)} AS FLOAT)" for code in codes)
    value = f"TRY_CAST({ref} AS DOUBLE)"
    return (
        f"(CASE WHEN {value} IN ({doubles}) OR (typeof({ref}) = 'FLOAT' AND {value} IN ({floats})) "
        f"THEN NULL ELSE {ref} END)"
    )


def category(ref: str) -> str:
    """SQL for a value of any type as a category. Equal numbers are one: 1, 1.0 and 1.00."""
    text = Column("", "", ref).as_text()
    number = rf"regexp_replace(nullif({text}, 'nan'), '^(-?\d+)(\.0+|(\.\d*[1-9])0+)$', '\1\3')"
    return (
        f"CASE WHEN regexp_matches(typeof({ref}), '^(VARCHAR|ENUM)') THEN {text} ELSE {number} END"
    )


def travel_type(key_type: str) -> str:
    """The type under which a key of this type is held between the source and the views."""
    return key_type if _PORTABLE.fullmatch(key_type) else "VARCHAR"


def match_names(
    wanted: Iterable[str], present: Iterable[str], noun: str, place: str
) -> tuple[dict[str, str], list[str]]:
    """Match names exactly, or else regardless of case and outer spaces when only one fits.

    Returns the matches, and a problem for each name without one.
    """
    exact = dict.fromkeys(present)
    alike = defaultdict(list)
    for name in exact:
        alike[fold(name)].append(name)
    problems: list[str] = []
    found, absent = {}, []
    for name in wanted:
        fits = [name] if name in exact else alike.get(fold(name), [])
        if len(fits) == 1:
            found[name] = fits[0]
        elif fits:
            problems.append(msg("column.ambiguous", name=name, names=quoted(fits), place=place))
        else:
            absent.append(name)
    for name in absent[:_MOST_SUGGESTIONS]:
        has = msg("phrase.it_has", names=quoted(exact, 25) or msg("phrase.none"))
        hint = suggest(name, exact) or has
        problems.append(msg("column.absent", noun=noun, name=name, place=place, hint=hint))
    if rest := absent[_MOST_SUGGESTIONS:]:
        problems.append(msg("column.also_absent", place=place, names=listed(rest)))
    return found, problems


def clash(key: str) -> str:
    """The problem of a key whose name the results need for a column of their own."""
    return msg("keys.reserved", key=key, old=sql.name(key), new=sql.name(f"{key}_id"))
