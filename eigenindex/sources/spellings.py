"""One value written in two ways, which would split a period, a group or an entity in two."""

from collections.abc import Callable, Collection, Hashable, Iterable
from unicodedata import normalize

from eigenindex.database import sql
from eigenindex.database.columns import Column
from eigenindex.database.connections import Connection, one
from eigenindex.messages import Message, listed, msg

# A collation that makes any two texts equal makes two of these equal.
_PROBES = ", ".join(map(sql.text, ["a", "A", "\u00e1", "a\u0301"]))
_EXAMPLES = 5

# Two spellings of one value.
Pair = tuple[str, str]


def name_meant(name: str) -> str:
    """A group's name without what typists vary: letter case, spaces and full-width letters."""
    return " ".join(normalize("NFKC", name).casefold().split())


def respelled(
    labels: Iterable[str], meant: Callable[[str], Hashable], stored: Collection[str] = ()
) -> list[Pair]:
    """Each label that spells an earlier or a stored one in another way, after that other one.

    >>> respelled(["n", "s", "N"], name_meant)
    [('n', 'N')]
    """
    first_spellings = {meant(label): label for label in stored}
    pairs = []
    for label in labels:
        first = first_spellings.setdefault(meant(label), label)
        if first != label and label not in stored:
            pairs.append((first, label))
    return pairs


def spelling_problems(
    connection: Connection,
    relation: str,
    keys: Collection[Column],
    groups: Iterable[Column],
    place: Message,
) -> list[Message]:
    """A problem for each column of text that writes one value in two ways.

    Keys may differ by letter case, as codes often do, but not only by outer spaces or in ways that
    their collation ignores. Groups are read without outer spaces, and may not differ only by case.
    """
    problems = []
    for column in dict.fromkeys([*groups, *keys]):
        if not column.is_text:
            continue
        is_key = column in keys
        padded = is_key and _is_padded(connection, relation, column)
        problem = None
        if padded or _is_collated(connection, relation, column):
            problem = _equal_in_sql(connection, relation, column, is_key, place)
        if not (problem or is_key):
            problem = _respelled_groups(connection, relation, column, place)
        if problem:
            problems.append(problem)
    return problems


def _equal_in_sql(
    connection: Connection, relation: str, column: Column, is_key: bool, place: Message
) -> Message | None:
    """Values that differ in their bytes, but are equal once trimmed and collated."""
    written = column.as_text()
    if is_key:
        written = f"CAST({column.ref} AS VARCHAR)"
    rows = connection.sql(
        f"SELECT min(bytes), max(bytes), count(*) OVER () FROM (SELECT encode({written}) AS "
        f"bytes, {column.as_text()} AS meant FROM {relation}) WHERE meant IS NOT NULL "
        f"GROUP BY meant HAVING min(bytes) <> max(bytes) ORDER BY 1 LIMIT {_EXAMPLES}"
    ).fetchall()
    if not rows:
        return None
    pairs = [(first.decode(), second.decode()) for first, second, _ in rows]
    return two_spellings(column, place, pairs, total=rows[0][-1])


def _respelled_groups(
    connection: Connection, relation: str, column: Column, place: Message
) -> Message | None:
    query = f"SELECT DISTINCT {column.ref} FROM {relation} WHERE {column.ref} IS NOT NULL"
    names = {name.strip(sql.SPACES) for (name,) in connection.sql(query).fetchall()}
    pairs = respelled(sorted(names - {""}), name_meant)
    if not pairs:
        return None
    return two_spellings(column, place, pairs, len(pairs))


def two_spellings(column: Column, place: Message, pairs: list[Pair], total: int) -> Message:
    """The problem of a column with these pairs of spellings."""
    return msg("keys.spellings", name=column.name, place=place, shown=side_by_side(pairs, total))


def side_by_side(pairs: list[Pair], total: int) -> Message:
    """The first few pairs of spellings, as a list in prose."""
    shown = (
        msg("keys.beside", one=first.replace("\t", "\\t"), other=second.replace("\t", "\\t"))
        for first, second in pairs
    )
    return listed(shown, _EXAMPLES, total)


def _is_padded(connection: Connection, relation: str, column: Column) -> bool:
    text = f"CAST({column.ref} AS VARCHAR)"
    # A third of the time that comparing with trim() takes.
    ends = [f"{end}({text}, {sql.text(c)})" for c in sql.SPACES for end in ("prefix", "suffix")]
    return bool(one(connection, f"SELECT bool_or({' OR '.join(ends)}) FROM {relation}"))


def _is_collated(connection: Connection, relation: str, column: Column) -> bool:
    """DuckDB does not list a column's collation, but a union takes it on."""
    if column.type != "VARCHAR":
        return False
    probes = (
        f"SELECT {column.ref} AS v FROM {relation} WHERE false UNION ALL SELECT unnest([{_PROBES}])"
    )
    return bool(one(connection, f"SELECT count(DISTINCT v) < count(*) FROM ({probes})"))
