"""Finding dates that are in no calendar, such as ``infinity``, among a source's keys and groups.

DuckDB and Postgres can hold them, but Python cannot, so they could name no row or period.
"""

from collections.abc import Iterable

from eigenindex.database.columns import SourceColumn
from eigenindex.database.connections import Connection, first_value
from eigenindex.messages import Message, msg

# The first and the last value of each type in the years that Python's dates can have.
_CALENDAR = {
    "DATE": "'0001-01-01' AND '9999-12-31'",
    "TIMESTAMP": "'0001-01-01' AND '9999-12-31 23:59:59.999999'",
    "TIMESTAMP WITH TIME ZONE": "'0001-01-01 00:00:00+00' AND '9999-12-31 23:59:59.999999+00'",
}


def date_problems(
    connection: Connection, relation: str, columns: Iterable[SourceColumn], place: Message
) -> list[Message]:
    """Give a problem for each column of dates or times with values outside the years 1 to 9999."""
    problems = []
    for column in columns:
        if column.type not in _CALENDAR:
            continue
        outside = f"{column.ref} NOT BETWEEN {_CALENDAR[column.type]}"
        count = first_value(connection, f"SELECT count(*) FROM {relation} WHERE {outside}")
        if count:
            rows = msg("count.rows", n=count)
            problems.append(msg("column.not_dates", name=column.name, place=place, rows=rows))
    return problems
