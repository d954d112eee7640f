"""One value written in two ways, which would split a period, a group or an entity in two."""

from collections.abc import Iterable

from eigenindex.database import sql
from eigenindex.database.columns import Column
from eigenindex.database.connections import Connection, one
from eigenindex.messages import Message, listed, msg

# A collation that makes any two texts equal makes two of these equal.
_PROBES = ", ".join(map(sql.text, ["a", "A", "\u00e1", "a\u0301"]))
_EXAMPLES = 5


def spelling_problems(
    connection: Connection,
    relation: str,
    keys: Iterable[Column],
    groups: Iterable[Column],
    place: Message,
) -> list[Message]:
    """Values that differ only by outer spaces, or only in ways that their collation ignores.

    Outer spaces are no fault in `groups`, which are always read without them.
    """
    trimmed = dict.fromkeys(groups, True) | dict.fromkeys(keys, False)
    problems = []
    for column in (column for column in trimmed if column.is_text):
        padded = not trimmed[column] and _is_padded(connection, relation, column)
        if not (padded or _is_collated(connection, relation, column)):
            continue
        written = column.as_text() if trimmed[column] else f"CAST({column.ref} AS VARCHAR)"
        rows = connection.sql(
            f"SELECT min(bytes), max(bytes), count(*) OVER () FROM (SELECT encode({written}) AS "
            f"bytes, {column.as_text()} AS meant FROM {relation}) WHERE meant IS NOT NULL "
            f"GROUP BY meant HAVING min(bytes) <> max(bytes) ORDER BY 1 LIMIT {_EXAMPLES}"
        ).fetchall()
        if rows:
            pairs = [(first.decode(), second.decode()) for first, second, _ in rows]
            problems.append(two_spellings(column, place, pairs, rows[0][-1]))
    return problems


def two_spellings(
    column: Column, place: Message, pairs: list[tuple[str, str]], total: int
) -> Message:
    """The problem of a column with these pairs of spellings."""
    shown = listed(
        (
            msg("keys.beside", one=a.replace("\t", "\\t"), other=b.replace("\t", "\\t"))
            for a, b in pairs
        ),
        total=total,
    )
    return msg("keys.spellings", name=column.name, place=place, shown=shown)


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
