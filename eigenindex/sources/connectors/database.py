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
from typing import NamedTuple

import duckdb

from eigenindex.database import sql
from eigenindex.database.columns import SourceColumn, match_names
from eigenindex.database.connections import (
    BUILT_IN,
    Connection,
    Notify,
    attach,
    error_summary,
    first_value,
    in_memory,
    reading,
)
from eigenindex.errors import EigenindexError, InputError, redacted, refusal
from eigenindex.messages import Message, msg
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.settings import fold
from eigenindex.sources.connectors.addresses import hashed_address, located
from eigenindex.sources.connectors.protocol import (
    QUOTED_QUERY_LENGTH,
    Connector,
    SourceOrigin,
    same_file,
)
from eigenindex.sources.relations import SCRATCH, Relation, StoredTable, columns_of, typed_columns

# All threads share the working directory, so only one at a time may change it.
_working_directory = threading.Lock()


class _CatalogEntry(NamedTuple):
    """A table or a view of a database."""

    schema: str
    name: str
    is_table: bool


class Database(Connector):
    """The source that `database` names, with a `table` or a `query`."""

    locks = True

    def __init__(self, definition: Definition) -> None:
        source = definition.source
        self.table = source.table
        self.query = source.query
        self.address = located(definition)
        self.attached_addresses = {
            name: located(definition, location) for name, location in source.attach.items()
        }
        self.file = self.address.path("database")
        self.attached_files = {
            name: address.path(f"attach.{name}")
            for name, address in self.attached_addresses.items()
        }
        stand_ins = dict(self.address.stand_ins)
        for address in self.attached_addresses.values():
            stand_ins.update(address.stand_ins)
        self.stand_ins = stand_ins
        self.definition_folder = definition.path.parent
        self.results = definition.results
        self.lock_timeout = definition.lock_timeout

    def describe(self) -> Message:
        """Name the table, or say "the query"."""
        if self.table:
            return msg("source.table", name=self.table)
        return msg("source.the_query")

    def require(self) -> None:
        """Raise if a file is missing, or is given twice."""
        if not self.file.is_file():
            raise refusal("source.no_database", file=self.file)
        earlier_files = [self.file]
        for name, file in self.attached_files.items():
            if not file.is_file():
                raise refusal("source.no_attached", name=name, file=file)
            if any(same_file(file, earlier) for earlier in earlier_files):
                raise refusal("source.attached_twice", name=name, file=file)
            earlier_files.append(file)

    def open(self, connection: Connection, notify: Notify | None, scratch: Path) -> Relation:
        """Attach the files, waiting for any writer, and find the table or bind the query."""
        catalog = self._attach_all(connection, notify)
        relation = self._relation(connection, catalog)
        if not isinstance(relation, StoredTable) and self.private:
            # Imported here, so that a run on a stored table does without the Parquet connector.
            from eigenindex.sources.connectors.query_files import require_sound_reads

            with self.reading():
                require_sound_reads(connection, self.query or f"FROM {relation.sql}")
        return relation

    def reopen(self, connection: Connection) -> None:
        """Attach the files under the same names."""
        self._attach_all(connection, notify=None)

    def _attach_all(self, connection: Connection, notify: Notify | None) -> str:
        """Attach every file read-only, and give the catalog name of the main one."""
        catalog = attach(connection, self.file, self.lock_timeout, notify)
        taken_names = {*BUILT_IN, SCRATCH, catalog.lower()}
        for name, file in self.attached_files.items():
            if name.lower() in taken_names:
                raise refusal("source.attached_name_taken", name=name)
            attach(connection, file, self.lock_timeout, notify, name)
            taken_names.add(name.lower())
        return catalog

    def _relation(self, connection: Connection, catalog: str) -> Relation:
        if self.table:
            entry = self._find(connection, catalog, self.table)
            relation = ".".join(map(sql.name, [catalog, entry.schema, entry.name]))
            if entry.is_table:
                return StoredTable(relation, _table_columns(connection, catalog, entry))
        else:
            # query() takes exactly one SELECT, and no data-modifying CTE inside it.
            relation = f"query({sql.text(self.query)})"
        with self.reading():
            return Relation(relation, columns_of(connection, relation))

    def _find(self, connection: Connection, catalog: str, table: str) -> _CatalogEntry:
        """Look up a table or view, whose name may have its schema in front."""
        rows = connection.sql(
            "SELECT schema_name, table_name, true FROM duckdb_tables() WHERE database_name = $1 "
            "UNION ALL SELECT schema_name, view_name, false FROM duckdb_views() "
            "WHERE database_name = $1 AND NOT internal ORDER BY 1, 2",
            params=[catalog],
        ).fetchall()
        # These names are also what an error suggests, so `main.` is added only if the user did.
        entries = {}
        for entry in map(_CatalogEntry._make, rows):
            if entry.schema == "main":
                entries[entry.name] = entry
            needs_schema = entry.schema != "main" or table.lower().startswith("main.")
            if needs_schema and entry.schema != "_eigenindex":
                entries.setdefault(f"{entry.schema}.{entry.name}", entry)
        place = msg("phrase.quoted", name=self.file)
        matches, problems = match_names([table], entries, msg("noun.table_or_view"), place)
        if problems:
            raise InputError(*problems)
        return entries[matches[table]]

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Run a user's view or query so that its relative paths start at the definition's folder.

        DuckDB looks in the working directory before any search path, so only moving there will do.
        """
        with super().reading(), _working_directory, chdir(self.definition_folder):
            try:
                yield
            except duckdb.Error as error:
                if not re.search("single SELECT|data-modifying", error_summary(error)):
                    raise
                raise refusal("source.query_writes") from None

    @cached_property
    def private(self) -> bool:  # type: ignore[override]
        """Whether a view or a query reads files by itself, whose permissions are then unknown.

        The test is whether it can still be bound with DuckDB's access to other files shut off.
        """
        try:
            if self._is_plain_table():
                return False
            with closing(in_memory()) as connection:
                catalog = self._attach_all(connection, notify=None)
                connection.execute("SET enable_external_access = false")
                self._relation(connection, catalog)
        except EigenindexError:
            return True
        return False

    def _is_plain_table(self) -> bool:
        if not self.table:
            return False
        with reading(self.file, self.lock_timeout) as connection:
            catalog = first_value(connection, "SELECT current_database()")
            return self._find(connection, catalog, self.table).is_table

    def files(self) -> list[Path]:
        """List the database and the attached ones, as far as they exist."""
        return [file for file in (self.file, *self.attached_files.values()) if file.exists()]

    def role_of(self, path: Path) -> Message | None:
        """Protect the databases, and any file whose name the query has in quotes."""
        if any(same_file(path, file) for file in (self.file, *self.attached_files.values())):
            return msg("source.itself")
        if re.search(rf"['\"/\\]{re.escape(path.name)}['\"]", self.query or ""):
            return msg("source.queried_file")
        return None

    def origin(self) -> SourceOrigin:
        """Identify the source by all its files, and by its table or the text of its query."""
        addresses, files = self.address.stored_path(self.results)
        for name, address in sorted(self.attached_addresses.items()):
            attached = address.stored_path(self.results)
            # One form has all the files by their full paths, and one by their relative paths.
            addresses = [
                hashed_address(name + hashed_address(so_far) + hashed_address(added))
                for so_far, added in zip(addresses, attached.forms, strict=False)
            ]
            files = f"{files} + {attached.name}"
        if self.table:
            text = msg("source.table_of_file", name=self.table, file=files)
            return SourceOrigin(addresses, fold(self.table).removeprefix("main."), text)
        query = " ".join(redacted(self.query or "").split())
        text = msg("source.query_on_file", query=query[:QUOTED_QUERY_LENGTH], file=files)
        return SourceOrigin(addresses, query, text)


def _table_columns(
    connection: Connection, catalog: str, table: _CatalogEntry
) -> dict[str, SourceColumn]:
    """Ask the catalog, which answers at once where binding 20,000 columns takes half a second."""
    types = connection.sql(
        "SELECT column_name, data_type FROM duckdb_columns() WHERE database_name = ? "
        "AND schema_name = ? AND table_name = ? ORDER BY column_index",
        params=[catalog, table.schema, table.name],
    )
    return typed_columns(types.fetchall())
