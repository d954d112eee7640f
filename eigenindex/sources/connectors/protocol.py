"""What every kind of source offers."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Protocol

import duckdb

from eigenindex.database.connections import Connection, Notify, reason
from eigenindex.errors import InputError
from eigenindex.messages import Message, msg
from eigenindex.sources.relations import Relation


@dataclass(frozen=True)
class SourceOrigin:
    """Where data came from, as a run stores it: without credentials.

    Two origins are the same if they share one of their `addresses` and the `part` within it.
    """

    addresses: list[str]
    part: str
    text: Message
    # Vaguer addresses under which an earlier version stored it. They are recognized, never stored.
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
        """The source as messages name it."""

    def open(self, connection: Connection, notify: Notify | None, scratch: Path) -> Relation:
        """Make the rows readable on a connection. The relation knows how it is partitioned."""

    def origin(self) -> SourceOrigin:
        """What tells this source from another in a later run."""

    def require(self) -> None:
        """Raise for a fault that should stop a run before it creates anything."""
        return

    def reopen(self, connection: Connection) -> None:
        """Make the SQL of an opened relation work on a worker's connection too."""
        return

    def files(self) -> Sequence[Path]:
        """Its files that are there now. What a run writes is no more readable than they are."""
        return ()

    def role_of(self, path: Path) -> Message | None:
        """What a path is to this source, if nothing may be written there."""
        return msg("source.itself") if any(same_file(path, file) for file in self.files()) else None

    def version(self) -> object:
        """A value that changes when the data does."""
        try:
            return [(one, (stat := one.stat()).st_size, stat.st_mtime_ns) for one in self.files()]
        except OSError:
            return None

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Surrounds SQL that reads the relation, to blame the source for its own faults."""
        try:
            yield
        except duckdb.Error as error:
            why = reason(error)
            ours = isinstance(error, duckdb.OutOfMemoryException | duckdb.FatalException)
            if ours or "Could not write" in why:
                raise
            problem = msg("source.cannot_read", place=self.describe(), reason=why)
            raise InputError(problem) from None


def same_file(path: Path, other: Path) -> bool:
    """Whether a resolved path is another, also by a link. Neither has to exist."""
    return path.samefile(other) if path.exists() and other.exists() else path == other.resolve()
