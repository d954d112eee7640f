"""Reading a user's table so that a definition can be drafted from it."""

from dataclasses import dataclass
from pathlib import Path

import duckdb
import polars as pl

from eigenindex.database import sql
from eigenindex.database.connections import Connection, Notify, connect, one, reason
from eigenindex.errors import refusal, suggest
from eigenindex.messages import msg, quoted
from eigenindex.schemas.definition.settings import fold

MOST_CELLS = 40_000_000

_FLOATS = ("DECIMAL", "FLOAT", "DOUBLE", "HUGEINT", "UHUGEINT")
_AS_THEY_ARE = ("INT", "INTEGER", "BOOLEAN", "DATE", "TIMESTAMP", "VARCHAR")


@dataclass(frozen=True)
class Profile:
    """A table's rows, or a random sample of them when it has more than `MOST_CELLS` cells."""

    schema: str
    table: str
    rows: int
    frame: pl.DataFrame

    @property
    def name(self) -> str:
        """The table as a definition names it."""
        return self.table if self.schema == "main" else f"{self.schema}.{self.table}"

    @property
    def sql(self) -> str:
        """The table as a query names it."""
        table = sql.name(self.table)
        return table if self.schema == "main" else f"{sql.name(self.schema)}.{table}"


def profile_table(database: Path, table: str | None, notify: Notify | None = None) -> Profile:
    """Read a table or view. Without a name, the database must have just one."""
    with connect(database.absolute(), read_only=True, notify=notify) as connection:
        schema, name = _choose(connection, database, table)
        catalog = one(connection, "SELECT current_database()")
        relation = ".".join(map(sql.name, (catalog, schema, name)))
        try:
            rows = one(connection, f"SELECT count(*) FROM {relation}")
            described = connection.sql(f"FROM {relation}")
            columns = list(map(_readable, described.columns, map(str, described.types)))
            most = max(MOST_CELLS // len(columns), 1)
            sample = f"USING SAMPLE reservoir({most} ROWS) REPEATABLE (0)" if rows > most else ""
            frame = connection.sql(f"SELECT {', '.join(columns)} FROM {relation} {sample}").pl()
        except duckdb.Error as error:
            raise refusal(
                "init.cannot_read", name=name, database=database, reason=reason(error)
            ) from None
    if not rows:
        raise refusal("init.no_rows", name=name, database=database)
    if patterns := [one for one in frame.columns if one.startswith("^") and one.endswith("$")]:
        raise refusal("init.column_name", names=quoted(patterns))
    return Profile(schema, name, rows, frame)


def _choose(connection: Connection, database: Path, wanted: str | None) -> tuple[str, str]:
    found = connection.sql(
        "SELECT table_schema, table_name FROM information_schema.tables "
        "WHERE table_catalog = current_database() AND table_schema <> '_eigenindex' ORDER BY ALL"
    ).fetchall()
    by_name = {
        name if schema == "main" else f"{schema}.{name}": (schema, name) for schema, name in found
    }
    if not by_name:
        raise refusal("init.no_tables", database=database)
    if wanted is None:
        if len(by_name) > 1:
            raise refusal("init.choose_table", database=database, names=quoted(by_name, 20))
        return next(iter(by_name.values()))
    for name, place in by_name.items():
        if fold(wanted) in (fold(name), fold(".".join(place))):
            return place
    hint = suggest(wanted, list(by_name)) or msg("phrase.it_has", names=quoted(by_name, 20))
    raise refusal("init.no_table", wanted=wanted, database=database, hint=hint)


def _readable(name: str, kind: str) -> str:
    column = sql.name(name)
    if kind.startswith(_FLOATS) and not kind.endswith("]"):
        return f"nullif({column}::DOUBLE, 'nan') AS {column}"
    return column if kind.endswith(_AS_THEY_ARE) else f"{column}::VARCHAR AS {column}"
