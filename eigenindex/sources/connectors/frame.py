"""An Arrow table in memory, as the Python API and the public tasks are given their rows."""

from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from eigenindex.database.connections import Connection, Notify
from eigenindex.messages import Message, msg
from eigenindex.sources.connectors.protocol import Connector, SourceOrigin
from eigenindex.sources.relations import Relation, in_arrow


@dataclass(frozen=True)
class Frame(Connector):
    """A table in memory as a source. It is read in place."""

    table: pa.Table

    def describe(self) -> Message:
        """Call it "the frame", since it has no name."""
        return msg("source.the_frame")

    def open(self, connection: Connection, notify: Notify | None, scratch: Path) -> Relation:
        """Make the table readable in SQL, without copying it."""
        return in_arrow(connection, self.table)

    def origin(self) -> SourceOrigin:
        """Give the one origin that all frames share."""
        return SourceOrigin(addresses=[""], part="", text=self.describe())
