"""How each type of Postgres is fetched, and the type that it gets in DuckDB.

Most types come as they are, or as text. The hard one is `numeric`, whose digits have no limit:
as an indicator it becomes a double, and as a key it gets a type that loses nothing.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from eigenindex.database import sql
from eigenindex.database.columns import SourceColumn
from eigenindex.database.connections import Connection
from eigenindex.errors import refusal
from eigenindex.messages import Message, msg
from eigenindex.sources.relations import StoredTable, Stream

# The types that travel as they are, with DuckDB's names. The driver turns `infinity` into a date
# long before the year 1, which is refused as in any source.
_PLAIN_TYPES = {
    "bool": "BOOLEAN",
    "int2": "SMALLINT",
    "int4": "INTEGER",
    "int8": "BIGINT",
    "float4": "FLOAT",
    "float8": "DOUBLE",
    "date": "DATE",
    "timestamp": "TIMESTAMP",
    "timestamptz": "TIMESTAMP WITH TIME ZONE",
}
# The most digits that each of DuckDB's types always holds exactly.
_BIGINT_DIGITS = 18
_DECIMAL_DIGITS = 38
_DOUBLE_DIGITS = 15


@dataclass(frozen=True)
class Fetched:
    """How one column is fetched.

    Attributes:
        sql: What Postgres is asked for in place of the column.
        type: The type that this gets in DuckDB.
        is_unsized: Whether it is a `numeric` that comes as text, because only its values can tell
            which type fits.
    """

    sql: str
    type: str
    is_unsized: bool = False


def how_to_fetch(field: pa.Field, *, is_measure: bool) -> Fetched:
    """Decide how a column is read. A measure may be rounded to a double, and a key may not."""
    name = sql.name(field.name)
    kind = field.metadata[b"POSTGRESQL:type"].decode()
    if kind in _PLAIN_TYPES:
        return Fetched(name, _PLAIN_TYPES[kind])
    if kind == "uuid":
        return Fetched(f"{name}::text", "UUID")
    if kind not in ("numeric", "money"):
        return Fetched(f"{name}::text", "VARCHAR")
    if is_measure:
        return Fetched(f"{name}::numeric::float8", "DOUBLE")
    # As in a column of doubles, NaN names nothing.
    digits = f"nullif({name}::numeric, 'NaN')::text"
    # Postgres packs both figures into one number, after a header of 4.
    precision, scale = divmod(int(field.metadata.get(b"POSTGRESQL:typmod", -1)) - 4, 2**16)
    if scale <= precision <= _DECIMAL_DIGITS:
        return Fetched(digits, f"DECIMAL({precision},{scale})")
    return Fetched(digits, "VARCHAR", is_unsized=True)


@dataclass(frozen=True)
class PostgresRows(Stream):
    """A stream from Postgres, whose `numeric` keys get their types once they have all arrived.

    Attributes:
        unsized: The names of those columns.
        place: The source as messages name it.
    """

    unsized: Collection[str]
    place: Message

    def store(
        self,
        connection: Connection,
        name: str,
        old: Sequence[SourceColumn],
        new: dict[str, SourceColumn],
    ) -> StoredTable:
        """Copy the rows into a scratch table, and then give the unsized columns their types."""
        table = super().store(connection, name, old, new)
        sized = {
            column.name: self._sized(connection, table.sql, column)
            for column in new.values()
            if column.name in self.unsized
        }
        return StoredTable(table.sql, new | sized)

    def _sized(self, connection: Connection, table: str, column: SourceColumn) -> SourceColumn:
        """Give a column of numbers in text the plainest type that holds each of them exactly."""
        # 2020.0 and 2020 are one number.
        text = column.ref
        plain = f"CASE WHEN '.' IN {text} THEN rtrim(rtrim({text}, '0'), '.') ELSE {text} END"
        infinite, has_fractions, digits = connection.sql(
            "SELECT count(*) FILTER (suffix(number, 'Infinity')), bool_or('.' IN number), "
            "coalesce(max(strlen(replace(ltrim(number, '-'), '.', ''))), 0) "
            f"FROM (SELECT {plain} AS number FROM {table})"
        ).fetchall()[0]
        if infinite:
            rows = msg("count.rows", n=infinite)
            raise refusal("column.infinite", name=column.name, place=self.place, rows=rows)
        sql_type = _exact_type(digits, has_fractions=has_fractions)
        connection.execute(f"ALTER TABLE {table} ALTER {column.ref} TYPE {sql_type} USING {plain}")
        return replace(column, type=sql_type)


def _exact_type(digits: int, *, has_fractions: bool) -> str:
    """Choose the plainest type for numbers of this many digits, or text if none holds them."""
    if has_fractions:
        if digits <= _DOUBLE_DIGITS:
            return "DOUBLE"
    elif digits <= _BIGINT_DIGITS:
        return "BIGINT"
    elif digits <= _DECIMAL_DIGITS:
        return f"DECIMAL({_DECIMAL_DIGITS},0)"
    return "VARCHAR"
