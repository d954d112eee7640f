"""A connector for each kind of source. Nothing outside this package asks which kind it has.

`protocol.Connector` says what they all offer. To add a kind, write its connector, and name it in
`CONNECTORS` and among the keys of the definition's `source`.
"""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, NoReturn

from eigenindex.database.connections import Connection, Notify
from eigenindex.errors import InputError
from eigenindex.schemas.definition import Definition
from eigenindex.sources.connectors.addresses import located
from eigenindex.sources.connectors.protocol import Connector


class ConnectorClasses(NamedTuple):
    """The classes that read one kind of source, as ``module.Class`` within this package.

    They are named and not imported, so that a run loads only the connector that it uses.
    """

    for_path: str
    for_url: str


# By the key of `source` that says where the data is.
CONNECTORS = {
    "database": ConnectorClasses("database.Database", "database.Database"),
    "parquet": ConnectorClasses("parquet.Parquet", "s3.ParquetOnS3"),
    "delta": ConnectorClasses("delta.Delta", "delta.Delta"),
    "postgres": ConnectorClasses("postgres.Postgres", "postgres.Postgres"),
}


def connector(definition: Definition) -> Connector:
    """Make the connector of a definition's source. Nothing is opened yet.

    A faulty address raises only once the source is used, so that commands which need just the
    stored results work without the source's credentials.
    """
    try:
        return _connector_class(definition)(definition)
    except InputError as error:
        return _Unlocated(error)


def _connector_class(definition: Definition) -> Callable[[Definition], Connector]:
    classes = CONNECTORS[definition.source.kind]
    qualified_name = classes.for_path
    if located(definition).is_url:
        qualified_name = classes.for_url
    module_name, class_name = qualified_name.split(".")
    module = import_module(f"{__name__}.{module_name}")
    connector_class: Callable[[Definition], Connector] = getattr(module, class_name)
    return connector_class


class _Unlocated(Connector):
    """Stands for a source whose address is faulty or not known here, and raises when it is used."""

    private = True

    def __init__(self, error: InputError) -> None:
        self.error = error

    def require(self) -> NoReturn:
        raise self.error

    def describe(self) -> NoReturn:
        raise self.error

    def origin(self) -> NoReturn:
        raise self.error

    def open(self, connection: Connection, notify: Notify | None, scratch: Path) -> NoReturn:
        raise self.error
