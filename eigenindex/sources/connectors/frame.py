"""An Arrow table in memory, as the Python API is given one."""

from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from eigenindex.database.connections import Connection, Notify
from eigenindex.messages import Message, msg
from eigenindex.sources.connectors.protocol import Connector, SourceOrigin
from eigenindex.sources.relations import Relation, in_arrow


@dataclass(frozen=True)
class Frame(Connector):
    """A source with no settings."""

    table: pa.Table

    def describe(self) -> Message:
        return msg("source.the_frame")

    def open(self, connection: Connection, notify: Notify | None, scratch: Path) -> Relation:
        return in_arrow(connection, self.table)

    def origin(self) -> SourceOrigin:
        return SourceOrigin([""], "", self.describe())
