"""A table, a view or a query in Postgres, read by one statement in a read-only transaction."""

import os
import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from eigenindex.database import sql
from eigenindex.database.columns import match_names
from eigenindex.database.connections import Connection, Notify
from eigenindex.errors import EigenindexError, InputError, redacted, refusal
from eigenindex.messages import Message, msg
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.settings import fold
from eigenindex.sources.connectors.addresses import concealed, located
from eigenindex.sources.connectors.protocol import Connector, SourceOrigin
from eigenindex.sources.connectors.remote import dropped, library
from eigenindex.sources.relations import Relation, Stream, typed_columns

# Stricter than libpq, which takes the rest of a password with a bare @ or / for the host.
_HOST = r"(?:[\w.%-]*|\[[\w:.%]+\])(?::\d+)?"
_ADDRESS = re.compile(
    r"postgres(?:ql)?://(?:(?P<user>[^\s:@/]*)(?::(?P<password>[^\s@/]*))?@)?"
    rf"(?P<host>{_HOST}(?:,{_HOST})*)(?:/(?P<dbname>[^@?]*))?"
    r"(?:\?(?P<options>(?:\w+=[^\s&]*(?:&|$))*))?"
)
# What says which database it is, each with the variable that libpq falls back on.
_WHERE = {"host": "PGHOST", "port": "PGPORT", "dbname": "PGDATABASE", "service": "PGSERVICE"}
# Without these, a server that falls silent is waited for during hours.
_DEFAULTS = {"connect_timeout": 15, "keepalives_idle": 30, "keepalives_interval": 10}
_PASSING = re.compile(
    "closed the connection|connection (refused|reset)|Is the server running|timeout expired|"
    "timed out|could not (translate host|receive data|send data)|SSL SYSCALL|SSL error: unexp|"
    "has been closed unexp|no connection to|terminating connection|conflict with recovery|"
    "database system is|too many (clients|connections)|connection slots",
    re.IGNORECASE,
)
# The types that travel as they are, with DuckDB's names. Any other is read as its text.
_TYPES = {
    "bool": "BOOLEAN", "int2": "SMALLINT", "int4": "INTEGER", "int8": "BIGINT", "float4": "FLOAT",
    "float8": "DOUBLE", "date": "DATE", "timestamp": "TIMESTAMP",
    "timestamptz": "TIMESTAMP WITH TIME ZONE",
}  # fmt: skip
_TABLES = """SELECT nspname::text, relname::text, pg_table_is_visible(c.oid)
FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace
WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^(pg_|information_schema$)'
ORDER BY 1, 2"""


class Postgres(Connector):
    """The source that `postgres` names, with a `table` or a `query`."""

    private = True

    def __init__(self, definition: Definition) -> None:
        source = definition.source
        self.address, self.table, self.query = located(definition), source.table, source.query
        if not (found := _ADDRESS.fullmatch(self.address.value)):
            raise refusal("postgres.bad_address")
        parts = {name: text for name, text in found.groupdict().items() if text}
        self._parts = parts | dict(re.findall(r"(\w+)=([^&]*)", parts.pop("options", "")))
        self.stand_ins = self.address.stand_ins
        numbers = [*definition.indicators, *definition.side_columns()]
        numbers += [source.long.value] if source.long else []
        self._numbers = set(map(fold, numbers)) - set(map(fold, definition.keys))

    def describe(self) -> Message:
        if self.table:
            return msg("source.table_of_file", name=self.table, file=self.address.shown)
        return msg("source.the_query_on", address=self.address.shown)

    def require(self) -> None:
        library("adbc_driver_postgresql", "postgres")

    def open(self, connection: Connection, notify: Notify | None, scratch: Path) -> Relation:
        with self._cursor() as cursor:
            # As a subquery it cannot be several statements, or have a data-modifying CTE.
            query = (self.query or "").rstrip("; \t\r\n")
            relation = self._find(cursor, self.table) if self.table else f"({query}\n) AS query"
            fields = cursor.adbc_execute_schema(f"SELECT * FROM {relation}")
        read = {field.name: self._reading(field) for field in fields}
        columns = typed_columns((name, kind) for name, (_, kind) in read.items())
        select = {name: value for name, (value, _) in read.items()}
        return Stream("", columns, partial(self._batches, relation, select))

    def _batches(
        self, relation: str, select: dict[str, str], names: Sequence[str]
    ) -> Generator[pa.RecordBatch, None, None]:
        with self._cursor() as cursor:
            cursor.execute(f"SELECT {', '.join(select[name] for name in names)} FROM {relation}")
            yield from cursor.fetch_record_batch()

    def _reading(self, field: pa.Field) -> tuple[str, str]:
        """How Postgres is asked for a column, and the type that it gets in DuckDB."""
        name, kind = sql.name(field.name), field.metadata[b"POSTGRESQL:type"].decode()
        if kind in _TYPES:
            return name, _TYPES[kind]
        if kind in ("numeric", "money") and fold(field.name) in self._numbers:
            return f"{name}::numeric::float8", "DOUBLE"
        # A key or a label keeps all its digits.
        precision, scale = divmod(int(field.metadata.get(b"POSTGRESQL:typmod", -1)) - 4, 2**16)
        if kind == "numeric" and scale <= precision <= 38:
            return f"{name}::text", f"DECIMAL({precision},{scale})"
        return f"{name}::text", "UUID" if kind == "uuid" else "VARCHAR"

    def _find(self, cursor: Any, wanted: str) -> str:
        spellings = {}
        for schema, table, is_visible in cursor.execute(_TABLES).fetchall():
            relation = f"{sql.name(schema)}.{sql.name(table)}"
            if is_visible:
                spellings[table] = relation
            if not is_visible or "." in wanted:
                spellings.setdefault(f"{schema}.{table}", relation)
        place = msg("phrase.quoted", name=self.address.shown)
        matches, problems = match_names([wanted], spellings, msg("noun.table_or_view"), place)
        if problems:
            raise InputError(*problems)
        return spellings[matches[wanted]]

    @contextmanager
    def _cursor(self) -> Iterator[Any]:
        driver, url = library("adbc_driver_postgresql.dbapi", "postgres"), self.address.value
        for name, seconds in _DEFAULTS.items():
            if name not in self._parts and f"PG{name.upper()}" not in os.environ:
                url = f"{url.rstrip('?&')}{'&' if '?' in url.rstrip('?') else '?'}{name}={seconds}"
        try:
            with (
                closing(driver.connect(url, autocommit=True)) as server,
                closing(server.cursor()) as cursor,
            ):
                cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
                yield cursor
        except (driver.Error, OSError, pa.ArrowException) as error:
            raise self._fault(str(error)) from None

    def _fault(self, text: str) -> EigenindexError:
        """Our error for the driver's, whose first line has the cause after some prefixes."""
        prefixes = r"^.*(?:ERROR: |FATAL: | failed: |Failed to connect: |^': )"
        lines = text.partition("\n\nQuery was")[0].splitlines()
        line = next(filter(_PASSING.search, lines[:1] + lines[-3:]), lines[0])
        why, place = re.sub(prefixes, "", line).strip(" .\t"), self.describe()
        connecting = "Failed to connect" in text
        secret = self._parts if connecting and self.stand_ins else ("password", "sslpassword")
        values = [self._parts[name] for name in secret if name in self._parts]
        values += re.split(r"[,:]", self._parts.get("host", "")) if "host" in secret else []
        why = concealed(why, dict.fromkeys([*values, *map(unquote, values)], "***"))
        if _PASSING.search(line):
            return dropped(place, why)
        if connecting:
            return refusal("postgres.refused", address=self.address.shown, reason=why)
        if re.search('data-modifying|multiple commands|read-only transaction|near ";"', why):
            return refusal("source.query_writes")
        return refusal("source.cannot_read", place=place, reason=why)

    def origin(self) -> SourceOrigin:
        host, port, database, service = (
            self._parts.get(name) or os.environ.get(variable, "")
            for name, variable in _WHERE.items()
        )
        server = ":".join(filter(None, [service, host.lower(), port])).removesuffix(":5432")
        ways, name = self.address.stored([f"postgresql://{server}/{database}"])
        if self.table:
            text = msg("source.table_of_file", name=self.table, file=name)
            return SourceOrigin(ways, fold(self.table).removeprefix("public."), text)
        query = " ".join(redacted(self.query or "").split())
        return SourceOrigin(ways, query, msg("source.query_on_file", query=query[:300], file=name))
