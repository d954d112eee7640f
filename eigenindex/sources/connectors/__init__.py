"""A connector for each kind of source. Nothing outside this package asks which kind it has."""

from collections.abc import Callable

from eigenindex.schemas.definition import Definition
from eigenindex.sources.connectors.database import Database
from eigenindex.sources.connectors.parquet import Parquet
from eigenindex.sources.connectors.protocol import Connector

# By the key of `source` that says where the data is.
CONNECTORS: dict[str, Callable[[Definition], Connector]] = {
    "database": Database,
    "parquet": Parquet,
}


def connector(definition: Definition) -> Connector:
    """The connector of a definition's source. Nothing is opened yet."""
    return CONNECTORS[definition.source.kind](definition)
