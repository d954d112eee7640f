"""A connector for each kind of source. Nothing outside this package asks which kind it has."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from eigenindex.database.connections import Connection, Notify
from eigenindex.errors import InputError
from eigenindex.schemas.definition import Definition
from eigenindex.sources.connectors.addresses import located
from eigenindex.sources.connectors.protocol import Connector

# By the key of `source` that says where the data is: its class for a path, and for a URL.
CONNECTORS = {
    "database": ("database.Database", "database.Database"),
    "parquet": ("parquet.Parquet", "s3.ParquetOnS3"),
    "delta": ("delta.Delta", "delta.Delta"),
    "postgres": ("postgres.Postgres", "postgres.Postgres"),
}


def connector(definition: Definition) -> Connector:
    """The connector of a definition's source. Nothing is opened yet."""
    try:
        module, name = CONNECTORS[definition.source.kind][located(definition).is_url].split(".")
        kind: Callable[[Definition], Connector] = getattr(
            import_module(f"{__name__}.{module}"), name
        )
        return kind(definition)
    except InputError as error:
        return _Unlocated(error)


class _Unlocated(Connector):
    """A source whose address is faulty or not known here. Stored results can be used without it."""

    private = True

    def __init__(self, error: InputError) -> None:
        self.error = error

    def require(self) -> NoReturn:
        raise self.error

    def open(self, connection: Connection, notify: Notify | None, scratch: Path) -> NoReturn:
        raise self.error

    describe = origin = require
