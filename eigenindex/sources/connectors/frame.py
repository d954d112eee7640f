"""An Arrow table in memory, as the Python API is given one."""

from dataclasses import dataclass

import pyarrow as pa

from eigenindex.database.connections import Connection, Notify
from eigenindex.messages import Message, msg
from eigenindex.sources.connectors.protocol import Connector, SourceOrigin
from eigenindex.sources.relations import Relation, columns_of


@dataclass(frozen=True)
class Frame(Connector):
    """A source with no settings. Its rows have no numbers, so a run reads a scratch copy."""

    table: pa.Table

    def describe(self) -> Message:
        return msg("source.the_frame")

    def open(self, connection: Connection, notify: Notify | None) -> Relation:
        connection.register("frame", self.table)
        return Relation("frame", columns_of(connection, "frame"))

    def origin(self) -> SourceOrigin:
        return SourceOrigin([""], "", self.describe())
