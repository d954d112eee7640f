"""A table, a view or a query in Postgres.

Opening it fetches only the names and types of its columns. The rows of the columns in use are then
streamed into a scratch table by one statement, so they are all of one moment. `postgres_server`
logs in and judges errors, and `postgres_types` says how each type is fetched.
"""

import re
from collections.abc import Generator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from eigenindex.database import sql
from eigenindex.database.columns import match_names
from eigenindex.database.connections import Connection, Notify
from eigenindex.errors import InputError, redacted, refusal
from eigenindex.messages import Message, msg
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.settings import fold
from eigenindex.sources.connectors.addresses import located
from eigenindex.sources.connectors.postgres_server import Server
from eigenindex.sources.connectors.postgres_types import Fetched, PostgresRows, how_to_fetch
from eigenindex.sources.connectors.protocol import QUOTED_QUERY_LENGTH, Connector, SourceOrigin
from eigenindex.sources.connectors.remote import import_extra
from eigenindex.sources.relations import Relation, typed_columns

_TABLES = """SELECT nspname::text, relname::text, pg_table_is_visible(c.oid)
FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace
WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^(pg_|information_schema$)'
ORDER BY 1, 2"""
# The SQLSTATE of a write in a read-only transaction.
_READ_ONLY = "25006"
# That of a data-modifying CTE in a subquery, and of much else.
_NOT_SUPPORTED = "0A000"
_WRITING_WORD = re.compile(r"\b(insert|update|delete|merge)\b", re.IGNORECASE)


class Postgres(Connector):
    """The source that `postgres` names, with a `table` or a `query`."""

    private = True

    def __init__(self, definition: Definition) -> None:
        source = definition.source
        self.address = located(definition)
        self.server = Server(self.address)
        self.table = source.table
        self.query = source.query
        self.stand_ins = self.address.stand_ins
        # The columns that are read as doubles. Keys and groups must keep all their digits.
        measures = [*definition.indicators, *definition.side_columns()]
        measures += definition.check_only_columns()
        if source.long:
            measures.append(source.long.value)
        self._measures = set(map(fold, measures)) - set(map(fold, definition.key_names))

    def describe(self) -> Message:
        """Name the table or the query, with the address as the definition writes it."""
        if self.table:
            return msg("source.table_of_file", name=self.table, file=self.address.shown)
        return msg("source.the_query_on", address=self.address.shown)

    def require(self) -> None:
        """Raise if the driver is not installed."""
        import_extra("adbc_driver_postgresql", "postgres")

    def open(self, connection: Connection, notify: Notify | None, scratch: Path) -> Relation:
        """Ask the server for the columns. The rows are fetched when they are stored."""
        with self._cursor() as cursor:
            if self.table:
                relation = self._find(cursor, self.table)
            else:
                # As a subquery it cannot be several statements, or have a data-modifying CTE.
                relation = f"({_without_semicolon(self.query or '')}\n) AS query"
            fields = cursor.adbc_execute_schema(f"SELECT * FROM {relation}")
        select = {
            field.name: how_to_fetch(field, is_measure=fold(field.name) in self._measures)
            for field in fields
        }
        return PostgresRows(
            sql="",
            columns=typed_columns((name, column.type) for name, column in select.items()),
            batches=partial(self._batches, relation, select),
            unsized={name for name, column in select.items() if column.is_unsized},
            place=self.describe(),
        )

    def _batches(
        self, relation: str, select: dict[str, Fetched], names: Sequence[str]
    ) -> Generator[pa.RecordBatch, None, None]:
        """Stream some columns of the relation, on a connection of their own."""
        columns = ", ".join(select[name].sql for name in names)
        with self._cursor() as cursor:
            cursor.execute(f"SELECT {columns} FROM {relation}")
            # The public `fetch_record_batch` unwraps this reader, and loses an error's SQLSTATE.
            yield from cursor._results.reader

    def _find(self, cursor: Any, table_name: str) -> str:
        """Look up a table or view, and give its quoted name with its schema."""
        relations = {}
        for schema, table, is_visible in cursor.execute(_TABLES).fetchall():
            relation = f"{sql.name(schema)}.{sql.name(table)}"
            if is_visible:
                relations[table] = relation
            if not is_visible or "." in table_name:
                relations.setdefault(f"{schema}.{table}", relation)
        place = msg("phrase.quoted", name=self.address.shown)
        matches, problems = match_names([table_name], relations, msg("noun.table_or_view"), place)
        if problems:
            raise InputError(*problems)
        return relations[matches[table_name]]

    def _cursor(self) -> AbstractContextManager[Any]:
        """Log in, and say which of the server's errors mean that the query tried to write.

        "Not supported" has many causes, so it counts only if the query has a word like DELETE.
        """
        if _WRITING_WORD.search(self.query or ""):
            return self.server.cursor(self.describe(), writing=(_READ_ONLY, _NOT_SUPPORTED))
        return self.server.cursor(self.describe(), writing=(_READ_ONLY,))

    def origin(self) -> SourceOrigin:
        """Identify the source by its database, and by its table or the text of its query."""
        addresses, name = self.address.stored([self.server.identity()])
        if self.table:
            part = fold(self.table).removeprefix("public.")
            text = msg("source.table_of_file", name=self.table, file=name)
        else:
            part = " ".join(redacted(self.query or "").split())
            text = msg("source.query_on_file", query=part[:QUOTED_QUERY_LENGTH], file=name)
        return SourceOrigin(addresses, part, text, former=[self.server.identity(as_written=True)])


def _without_semicolon(query: str) -> str:
    """Cut a query at its semicolon, after which only comments may follow.

    DuckDB has the same strings, names and comments as Postgres, so its tokens serve here.
    """
    text = query.encode()  # The tokens' offsets count bytes.
    end = None
    for offset, kind in duckdb.tokenize(query):
        if text.startswith(b";", offset):
            end = end or offset
        elif end and kind != duckdb.token_type.comment:
            raise refusal("source.query_writes")
    return text[:end].decode()
