"""What every kind of source offers to the rest of a run.

A run asks its connector to `require` the source before it creates anything, and later to `open` it.
The gates ask for its `origin`, and whatever writes a file asks for its `files` and their `role_of`.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Protocol

import duckdb

from eigenindex.database.connections import Connection, Notify, error_summary
from eigenindex.errors import InputError
from eigenindex.messages import Message, msg
from eigenindex.sources.relations import Relation

# How much of a query the name of an origin quotes: enough to recognize it in a message.
QUOTED_QUERY_LENGTH = 300


@dataclass(frozen=True)
class SourceOrigin:
    """Where data came from, as a run stores it: without credentials.

    Two origins are the same if they share one of their `addresses` and have the same `part`.

    Attributes:
        addresses: The ways to name the file or the server, such as an absolute and a relative path.
        part: The table or the query within it, or nothing if it is read whole.
        text: How a message names it.
        former: Vaguer addresses under which an earlier version stored it. They are recognized, but
            never stored.
    """

    addresses: list[str]
    part: str
    text: Message
    former: Sequence[str] = ()


class Connector(Protocol):
    """One kind of source. It holds no connection, so it can be sent to another process.

    A connector inherits from this, and needs its own `describe`, `open` and `origin`.
    """

    # Whether writers are kept out while it is open. If not, a run watches its `version`.
    locks: ClassVar[bool] = False
    # Whether its `files` cannot tell who may read it. New results are then for their owner alone.
    private: bool = False
    # What errors say in place of some texts, such as the values of variables.
    stand_ins: Mapping[str, str] = {}

    def describe(self) -> Message:
        """Name the source as messages do."""

    def open(self, connection: Connection, notify: Notify | None, scratch: Path) -> Relation:
        """Make the rows readable on a connection.

        `notify` is told of any wait for a lock, and `scratch` is a folder for downloads. The
        relation that is returned knows whether it can be read in place.
        """

    def origin(self) -> SourceOrigin:
        """Say what tells this source from another in a later run."""

    def require(self) -> None:
        """Raise for a fault that should stop a run before it creates anything."""
        return

    def reopen(self, connection: Connection) -> None:
        """Make the SQL of an opened relation work on a worker's connection too."""
        return

    def files(self) -> Sequence[Path]:
        """List its files that are there now. What a run writes is no more readable than they."""
        return ()

    def role_of(self, path: Path) -> Message | None:
        """Say what a path is to this source if nothing may be written there, or else give None."""
        if any(same_file(path, file) for file in self.files()):
            return msg("source.itself")
        return None

    def version(self) -> object:
        """Give a value that changes when the data does: by default, its files' sizes and times."""
        stamps = []
        try:
            for file in self.files():
                status = file.stat()
                stamps.append((file, status.st_size, status.st_mtime_ns))
        except OSError:
            return None
        return stamps

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Surround SQL that reads the relation, so that the source is blamed for its own faults.

        A lack of memory or of room in the scratch folder is not the source's fault, and passes.
        """
        try:
            yield
        except duckdb.Error as error:
            why = error_summary(error)
            is_ours = isinstance(error, duckdb.OutOfMemoryException | duckdb.FatalException)
            if is_ours or "Could not write" in why:
                raise
            problem = msg("source.cannot_read", place=self.describe(), reason=why)
            raise InputError(problem) from None


def same_file(path: Path, other: Path) -> bool:
    """Whether a resolved path is another, also by a link. Neither has to exist."""
    if path.exists() and other.exists():
        return path.samefile(other)
    return path == other.resolve()
