"""A table, a view or a query in a DuckDB file, to which others may be attached.

A table is read in place: the read-only connection keeps writers out. A view or a query might
answer differently twice, so it cannot be partitioned, and is run once into a scratch table.
"""

import re
import threading
from collections.abc import Iterator
from contextlib import chdir, closing, contextmanager
from functools import cached_property
from pathlib import Path

import duckdb

from eigenindex.database import sql
from eigenindex.database.columns import match_names
from eigenindex.database.connections import (
    BUILT_IN,
    Connection,
    Notify,
    attach,
    in_memory,
    one,
    reading,
    reason,
)
from eigenindex.errors import EigenindexError, InputError, redacted, refusal
from eigenindex.messages import Message, msg
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.settings import fold
from eigenindex.sources.connectors.addresses import located, sealed
from eigenindex.sources.connectors.protocol import Connector, SourceOrigin, same_file
from eigenindex.sources.relations import SCRATCH, Relation, StoredTable, columns_of, typed_columns

_working_directory = threading.Lock()


class Database(Connector):
    """The source that `database` names, with a `table` or a `query`."""

    locks = True

    def __init__(self, definition: Definition) -> None:
        source = definition.source
        self.address, self.table, self.query = located(definition), source.table, source.query
        self.others = {name: located(definition, one) for name, one in source.attach.items()}
        self.file = self.address.path("database")
        self.attached = {name: one.path(f"attach.{name}") for name, one in self.others.items()}
        every = [self.address, *self.others.values()]
        self.stand_ins = {text: shown for one in every for text, shown in one.stand_ins.items()}
        self.folder, self.results = definition.path.parent, definition.results
        self.wait = definition.lock_timeout

    def describe(self) -> Message:
        return msg("source.table", name=self.table) if self.table else msg("source.the_query")

    def require(self) -> None:
        if not self.file.is_file():
            raise refusal("source.no_database", file=self.file)
        earlier = [self.file]
        for name, file in self.attached.items():
            if not file.is_file():
                raise refusal("source.no_attached", name=name, file=file)
            if any(same_file(file, other) for other in earlier):
                raise refusal("source.attached_twice", name=name, file=file)
            earlier.append(file)

    def _attach(self, connection: Connection, notify: Notify | None) -> str:
        catalog = attach(connection, self.file, self.wait, notify)
        taken = {*BUILT_IN, SCRATCH, catalog.lower()}
        for name, file in self.attached.items():
            if name.lower() in taken:
                raise refusal("source.attached_name_taken", name=name)
            taken.add(attach(connection, file, self.wait, notify, name).lower())
        return catalog

    def open(self, connection: Connection, notify: Notify | None, scratch: Path) -> Relation:
        return self._relation(connection, self._attach(connection, notify))

    def _relation(self, connection: Connection, catalog: str) -> Relation:
        # query() takes exactly one SELECT, and no data-modifying CTE inside it.
        relation = f"query({sql.text(self.query)})"
        if self.table:
            schema, table, is_table = self._find(connection, catalog, self.table)
            path = [catalog, schema, table]
            relation = ".".join(map(sql.name, path))
            if is_table:
                # The catalog answers at once, where binding 20,000 columns takes half a second.
                types = connection.sql(
                    "SELECT column_name, data_type FROM duckdb_columns() WHERE database_name = ? "
                    "AND schema_name = ? AND table_name = ? ORDER BY column_index",
                    params=path,
                )
                return StoredTable(relation, typed_columns(types.fetchall()))
        with self.reading():
            return Relation(relation, columns_of(connection, relation))

    def _find(self, connection: Connection, catalog: str, wanted: str) -> tuple[str, str, bool]:
        """The schema and name of a table or view, and whether it is a table."""
        rows = connection.sql(
            "SELECT schema_name, table_name, true FROM duckdb_tables() WHERE database_name = $1 "
            "UNION ALL SELECT schema_name, view_name, false FROM duckdb_views() "
            "WHERE database_name = $1 AND NOT internal ORDER BY 1, 2",
            params=[catalog],
        ).fetchall()
        spellings = {}
        for schema, table, is_table in rows:
            found = (schema, table, is_table)
            if schema == "main":
                spellings[table] = found
            if schema != "_eigenindex" and (schema != "main" or wanted.lower().startswith("main.")):
                spellings.setdefault(f"{schema}.{table}", found)
        place = msg("phrase.quoted", name=self.file)
        matches, problems = match_names([wanted], spellings, msg("noun.table_or_view"), place)
        if problems:
            raise InputError(*problems)
        return spellings[matches[wanted]]

    def reopen(self, connection: Connection) -> None:
        self._attach(connection, None)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """The relative paths in a user's view or query start at the definition's folder.

        DuckDB looks in the working directory before any search path, so only moving there will do.
        """
        with super().reading(), _working_directory, chdir(self.folder):
            try:
                yield
            except duckdb.Error as error:
                if not re.search("single SELECT|data-modifying", reason(error)):
                    raise
                raise refusal("source.query_writes") from None

    @cached_property
    def private(self) -> bool:  # type: ignore[override]
        """Whether a view or a query reads files by itself, whose permissions are then unknown."""
        try:
            if self.table:
                with reading(self.file, self.wait) as connection:
                    catalog = one(connection, "SELECT current_database()")
                    _, _, is_table = self._find(connection, catalog, self.table)
                if is_table:
                    return False
            with closing(in_memory()) as connection:
                catalog = self._attach(connection, None)
                connection.execute("SET enable_external_access = false")
                self._relation(connection, catalog)
        except EigenindexError:
            return True
        return False

    def files(self) -> list[Path]:
        return list(filter(Path.exists, [self.file, *self.attached.values()]))

    def role_of(self, path: Path) -> Message | None:
        if any(same_file(path, file) for file in (self.file, *self.attached.values())):
            return msg("source.itself")
        named = re.search(rf"['\"/\\]{re.escape(path.name)}['\"]", self.query or "")
        return msg("source.queried_file") if named else None

    def origin(self) -> SourceOrigin:
        ways, file = self.address.stored_path(self.results)
        for name, address in sorted(self.others.items()):
            own, shown = address.stored_path(self.results)
            # All the files by their whole paths, or all by their paths from the results.
            ways = [sealed(name + sealed(a) + sealed(b)) for a, b in zip(ways, own, strict=False)]
            file = f"{file} + {shown}"
        if self.table:
            text = msg("source.table_of_file", name=self.table, file=file)
            return SourceOrigin(ways, fold(self.table).removeprefix("main."), text)
        query = " ".join(redacted(self.query or "").split())
        text = msg("source.query_on_file", query=query[:300], file=file)
        return SourceOrigin(ways, query, text)
