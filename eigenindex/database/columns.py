"""Finding a definition's columns in a table, and reading them as keys, groups and numbers.

A source's columns may be of any SQL type. A `SourceColumn` gives the SQL that brings one into the
few forms that a run works with, so that every query reads it in the same way.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from eigenindex.database import sql
from eigenindex.errors import suggest
from eigenindex.messages import listed, msg, quoted
from eigenindex.schemas.definition.settings import fold

_NUMERIC = re.compile(
    r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|BOOLEAN|BIGNUM|.?NULL.?|DECIMAL\(.*\)"
)
# The types that come back from Arrow and Parquet unchanged.
_PORTABLE = re.compile(r"U?(TINY|SMALL|BIG)INT|U?INTEGER|VARCHAR|DATE|BOOLEAN|DOUBLE|FLOAT")
# Stricter than a cast, which also reads 1_000, 0x10 and nan.
_PLAIN_NUMBER = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"
# A number whose decimals end in zeros. Group 1 is its whole part, and group 3 is the point with any
# decimals that are to be kept.
_TRAILING_ZEROS = r"^(-?\d+)(\.0+|(\.\d*[1-9])0+)$"
# Beyond this many absent names the table is probably the wrong one, and the rest are only listed.
_MOST_SUGGESTIONS = 20
_MOST_NAMES_SHOWN = 25


@dataclass(frozen=True)
class SourceColumn:
    """A column of the source.

    Attributes:
        name: Its name as the source spells it.
        type: Its type in DuckDB, such as ``VARCHAR``.
        ref: The SQL that reads it. That is its quoted name, its alias in a scratch copy, or an
            expression.
    """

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
        """Give SQL for its text without outer spaces, which is NULL where it is blank."""
        return f"nullif(trim(CAST({self.ref} AS VARCHAR), {sql.text(sql.SPACES)}), '')"

    def as_number(self) -> str:
        """Give SQL for its value as a DOUBLE.

        Text that is not a number becomes infinity. Validation then refuses it, where a NULL would
        have passed for a gap.
        """
        if self.type == "DOUBLE":
            return self.ref
        if not self.is_text:
            return f"CAST({self.ref} AS DOUBLE)"
        text = self.as_text()
        number = f"coalesce(TRY_CAST({text} AS DOUBLE), 'inf'::DOUBLE)"
        return (
            f"CASE regexp_full_match({text}, {sql.text(_PLAIN_NUMBER)}) "
            f"WHEN true THEN {number} WHEN false THEN 'inf'::DOUBLE END"
        )

    def as_key(self) -> str:
        """Give SQL for its value as a key, in the type that `travel_type` gives."""
        if self.type == "TIMESTAMP WITH TIME ZONE":
            # A plain cast would write the time in the machine's zone.
            return f"(CAST({self.ref} AT TIME ZONE 'UTC' AS VARCHAR) || '+00')"
        return f"CAST({self.ref} AS {travel_type(self.type)})"

    def as_group(self) -> str:
        """Give SQL for the group that it puts a row in, or NULL. Text loses its outer spaces."""
        if self.is_text:
            return self.as_text()
        return f"CASE WHEN NOT {self.is_blank()} THEN {self.as_key()} END"

    def is_blank(self) -> str:
        """Give SQL that is true where it cannot name a row: NULL, NaN or empty text."""
        if self.type in ("DOUBLE", "FLOAT"):
            return f"({self.ref} IS NULL OR isnan({self.ref}))"
        if self.type == "VARCHAR":
            return f"({self.ref} IS NULL OR {self.ref} = '')"
        return f"{self.ref} IS NULL"


def without_codes(ref: str, codes: Sequence[float]) -> str:
    """Give SQL for a value of any type, which is NULL where it is one of the `missing_codes`.

    A FLOAT column is also compared with each code as a FLOAT, since it cannot hold -99.9 exactly.
    """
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
    """Give SQL for a value of any type as the text of a category, which is NULL where it is blank.

    Equal numbers are one category, so 1, 1.0 and 1.00 all become '1'. Text keeps its zeros.
    """
    text = SourceColumn(name="", type="", ref=ref).as_text()
    number = rf"regexp_replace(nullif({text}, 'nan'), '{_TRAILING_ZEROS}', '\1\3')"
    return (
        f"CASE WHEN regexp_matches(typeof({ref}), '^(VARCHAR|ENUM)') THEN {text} ELSE {number} END"
    )


def travel_type(key_type: str) -> str:
    """Give the type in which a key is held on its way from the source to the views.

    Keys pass through Arrow and Parquet. One whose type would not survive that is held as text, and
    the views cast it back.

    >>> travel_type("BIGINT"), travel_type("UUID")
    ('BIGINT', 'VARCHAR')
    """
    if _PORTABLE.fullmatch(key_type):
        return key_type
    return "VARCHAR"


def match_names(
    wanted: Iterable[str], present: Iterable[str], noun: str, place: str
) -> tuple[dict[str, str], list[str]]:
    """Match names exactly or, when only one fits, regardless of case and outer spaces.

    Args:
        wanted: The names as the definition writes them.
        present: The names that the source has.
        noun: What the problems call such a name, such as "column".
        place: What they call the source.

    Returns:
        The source's spelling of each name that has a match, and the problems of the others.

    >>> match_names(["income"], ["Income ", "age"], "column", "the table")
    ({'income': 'Income '}, [])
    """
    present_names = dict.fromkeys(present)
    by_folded_name = defaultdict(list)
    for name in present_names:
        by_folded_name[fold(name)].append(name)
    matches = {}
    absent = []
    problems: list[str] = []
    for name in wanted:
        candidates = by_folded_name.get(fold(name), [])
        if name in present_names:
            matches[name] = name
        elif len(candidates) == 1:
            matches[name] = candidates[0]
        elif candidates:
            names = quoted(candidates)
            problems.append(msg("column.ambiguous", name=name, names=names, place=place))
        else:
            absent.append(name)
    return matches, problems + _absence_problems(absent, present_names, noun, place)


def _absence_problems(
    absent: Sequence[str], present: Collection[str], noun: str, place: str
) -> list[str]:
    """Word each absent name, with the likeliest one that was meant or else those that there are."""
    problems: list[str] = []
    for name in absent[:_MOST_SUGGESTIONS]:
        hint = suggest(name, present)
        if not hint:
            names = quoted(present, _MOST_NAMES_SHOWN) or msg("phrase.none")
            hint = msg("phrase.it_has", names=names)
        problems.append(msg("column.absent", noun=noun, name=name, place=place, hint=hint))
    others = absent[_MOST_SUGGESTIONS:]
    if others:
        problems.append(msg("column.also_absent", place=place, names=listed(others)))
    return problems


def reserved_key_problem(key: str) -> str:
    """Word the problem of a key whose name the results need for a column of their own."""
    return msg("keys.reserved", key=key, old=sql.name(key), new=sql.name(f"{key}_id"))
