"""The SQL that a draft puts under `source.query`.

A draft never changes the user's table. Whatever it does to its own copy, such as leaving out a
total, it also records here, so that each run does the same to the table as it then is.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from eigenindex.database import sql


@dataclass
class Query:
    """The parts of a query, each as SQL. They apply in the order in which they are listed.

    Attributes:
        unpivoted: The table with some columns turned into rows, if that is needed.
        replaced: Expressions like `lower(a) AS a`, which replace a column's values.
        conditions: What a row must meet to be kept.
        added: Expressions for new columns.
        renames: Expressions like `a AS b`.

    >>> query = Query()
    >>> query.leave_out("town", ["Total"])
    >>> print(*query.lines("towns"))
    SELECT * FROM towns WHERE "town" NOT IN ('Total')
    """

    unpivoted: str | None = None
    replaced: list[str] = field(default_factory=list)
    conditions: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    renames: list[str] = field(default_factory=list)

    def leave_out(self, column: str, values: Sequence[object]) -> None:
        """Drop the rows with any of these values."""
        self.conditions.append(f"{sql.name(column)} NOT IN {in_brackets(values)}")

    def leave_out_rows(self, columns: list[str], rows: Sequence[Sequence[object]]) -> None:
        """Drop the rows with any of these combinations of values."""
        names = ", ".join(map(sql.name, columns))
        self.conditions.append(f"({names}) NOT IN ({', '.join(map(in_brackets, rows))})")

    def unpivot_periods(
        self, table: str, columns: list[str], *, period: str, value: str, are_years: bool
    ) -> None:
        """Turn a column for each period into rows, under the new columns `period` and `value`.

        The columns are matched by a pattern, so that next year's is taken too once the table has
        it. If they `are_years`, a heading like `YR2020` becomes the number 2020.
        """
        patterns = dict.fromkeys(re.sub(r"[0-9]", r"\\d", re.escape(name)) for name in columns)
        pattern = sql.text(f"^({'|'.join(patterns)})$")
        self.unpivoted = _unpivot(table, f"COLUMNS({pattern})", period, value)
        if are_years:
            year = rf"regexp_extract({sql.name(period)}, '\d{{4}}')::INTEGER AS {sql.name(period)}"
            self.unpivoted = f"(SELECT * REPLACE ({year}) FROM {self.unpivoted})"

    def unpivot_entities(self, table: str, columns: list[str], *, entity: str, value: str) -> None:
        """Turn a column for each entity into rows, under the new columns `entity` and `value`."""
        self.unpivoted = _unpivot(table, ", ".join(map(sql.name, columns)), entity, value)

    def lines(self, table: str) -> list[str]:
        """The query on a `table` given as SQL, or no lines if the table serves as it is."""
        if self == Query():
            return []
        table = self.unpivoted or table
        if self.replaced:
            table = f"(SELECT * REPLACE ({', '.join(self.replaced)}) FROM {table})"
        all_columns = "*"
        if self.renames:
            all_columns = f"* RENAME ({', '.join(self.renames)})"
        lines = [f"SELECT {', '.join([*self.added, all_columns])}", f"FROM {table}"]
        lines += [f"WHERE {condition}" for condition in self.conditions[:1]]
        return lines + [f"AND {condition}" for condition in self.conditions[1:]]


def in_brackets(values: Sequence[object]) -> str:
    """A list for `IN`. Anything but a whole number is text, which DuckDB casts as needed."""
    return f"({', '.join(map(_literal, values))})"


def _literal(value: object) -> str:
    if isinstance(value, int):
        return str(value)
    return sql.text(value)


def _unpivot(table: str, columns: str, key: str, value: str) -> str:
    return f"{table} UNPIVOT INCLUDE NULLS ({sql.name(value)} FOR {sql.name(key)} IN ({columns}))"
