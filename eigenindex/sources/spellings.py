"""Finding one value that is written in two ways, such as ``'north'`` beside ``'North '``.

Two spellings would split a period, a group or an entity in two, and nothing later in a run could
notice. So a source is checked when it is opened, and a ledger also checks each load against what
it has stored.
"""

from collections.abc import Callable, Collection, Hashable, Iterable
from unicodedata import normalize

from eigenindex.database import sql
from eigenindex.database.columns import SourceColumn
from eigenindex.database.connections import Connection, first_value
from eigenindex.messages import Message
from eigenindex.sources.spelling_advice import (
    INVISIBLE,
    MENDED_PAIRS,
    Spellings,
    two_spellings,
    without_invisible,
)

# A collation that makes any two texts equal makes two of these equal.
_COLLATION_PROBES = ", ".join(map(sql.text, ["a", "A", "\u00e1", "a\u0301"]))


def name_meant(name: str) -> str:
    """Give a group's name without what typists vary: case, spaces and full-width letters."""
    return " ".join(normalize("NFKC", name).casefold().split())


def respelled(
    labels: Iterable[str], meant: Callable[[str], Hashable], stored: Collection[str] = ()
) -> list[Spellings]:
    """Find each label that spells an earlier or a stored one in another way.

    Args:
        labels: The labels to check.
        meant: Gives the same value for all spellings. It never sees an invisible character.
        stored: The labels of a ledger. They are taken as they are, even if two of them clash.

    >>> respelled(["n", "s", "N"], name_meant)
    [Spellings(first='n', other='N')]
    """
    first_spellings = {meant(without_invisible(label)): label for label in stored}
    pairs = []
    for label in labels:
        first = first_spellings.setdefault(meant(without_invisible(label)), label)
        if first != label and label not in stored:
            pairs.append(Spellings(first, label))
    return pairs


def spelling_problems(
    connection: Connection,
    relation: str,
    keys: Collection[SourceColumn],
    groups: Iterable[SourceColumn],
    place: Message,
) -> list[Message]:
    """Give a problem for each column of text that writes one value in two ways.

    Keys may differ by letter case, as codes often do. They may not differ only by outer spaces, by
    invisible characters, or in ways that their collation ignores. Groups are read without outer
    spaces, and may not differ only by case either.
    """
    problems = []
    for column in dict.fromkeys([*groups, *keys]):
        if not column.is_text:
            continue
        if column in keys:
            problem = _key_problem(connection, relation, column, place)
        else:
            problem = _group_problem(connection, relation, column, place)
        if problem:
            problems.append(problem)
    return problems


def _key_problem(
    connection: Connection, relation: str, column: SourceColumn, place: Message
) -> Message | None:
    # Grouping all the keys is costly, so it is done only if a cheap look finds a reason to.
    text = f"CAST({column.ref} AS VARCHAR)"
    has_strays = first_value(
        connection, f"SELECT bool_or({_has_stray_characters(text)}) FROM {relation}"
    )
    if not (has_strays or _is_collated(connection, relation, column)):
        return None
    return _equal_in_sql(connection, relation, column, text, place)


def _group_problem(
    connection: Connection, relation: str, column: SourceColumn, place: Message
) -> Message | None:
    # Under a collation, DISTINCT would show only one of the spellings that it takes as equal.
    if _is_collated(connection, relation, column):
        problem = _equal_in_sql(connection, relation, column, column.as_text(), place)
        if problem:
            return problem
    query = f"SELECT DISTINCT {column.ref} FROM {relation} WHERE {column.ref} IS NOT NULL"
    names = {name.strip(sql.SPACES) for (name,) in connection.sql(query).fetchall()}
    pairs = respelled(sorted(names - {""}), name_meant)
    if not pairs:
        return None
    return two_spellings(column, place, pairs, len(pairs))


def _equal_in_sql(
    connection: Connection, relation: str, column: SourceColumn, text: str, place: Message
) -> Message | None:
    """Report the values of `text` that differ in their bytes, but not once cleaned and collated."""
    rows = connection.sql(
        f"SELECT decode(min(bytes)), decode(max(bytes)), count(*) OVER () "
        f"FROM (SELECT encode({text}) AS bytes, {cleaned_text(text)} AS meant FROM {relation}) "
        f"WHERE meant <> '' GROUP BY meant HAVING min(bytes) <> max(bytes) "
        f"ORDER BY min(bytes) LIMIT {MENDED_PAIRS}"
    ).fetchall()
    if not rows:
        return None
    pairs = [Spellings(first, other) for first, other, _ in rows]
    return two_spellings(column, place, pairs, total=rows[0][-1])


def _has_stray_characters(text: str) -> str:
    """Give SQL that is true for text with outer spaces or invisible characters."""
    # This takes a third of the time that comparing with trim() does.
    conditions = []
    for space in map(sql.text, sql.SPACES):
        conditions += [f"prefix({text}, {space})", f"suffix({text}, {space})"]
    # Plain ASCII has as many bytes as characters, and is spared the regular expression.
    has_invisible = rf"regexp_matches({text}, '\p{{{INVISIBLE}}}')"
    conditions.append(f"CASE WHEN strlen({text}) > length({text}) THEN {has_invisible} END")
    return " OR ".join(conditions)


def cleaned_text(text: str) -> str:
    """Give SQL for text without outer spaces and invisible characters."""
    return rf"trim(regexp_replace({text}, '\p{{{INVISIBLE}}}', '', 'g'), {sql.text(sql.SPACES)})"


def _is_collated(connection: Connection, relation: str, column: SourceColumn) -> bool:
    """DuckDB does not list a column's collation, but a union with the column takes it on."""
    if column.type != "VARCHAR":
        return False
    no_rows = f"SELECT {column.ref} AS probe FROM {relation} WHERE false"
    probes = f"{no_rows} UNION ALL SELECT unnest([{_COLLATION_PROBES}])"
    return bool(first_value(connection, f"SELECT count(DISTINCT probe) < count(*) FROM ({probes})"))
