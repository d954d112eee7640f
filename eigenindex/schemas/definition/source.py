"""The `source` section of a definition, which says where the indicators are.

Nothing is opened here, and no address is resolved. The connectors in `sources` do that in a run.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    PrivateAttr,
    SerializationInfo,
    ValidationInfo,
)

from eigenindex.messages import msg
from eigenindex.schemas.definition.fields import Name, StrictModel, beside_definition, relative
from eigenindex.schemas.definition.variables import URL, VARIABLE

# The keys of `source` that say where the data is. Each has a connector.
SOURCE_KINDS = ("database", "parquet", "delta", "postgres")
# The kinds that hold several tables, and so need a `table` or a `query`.
_WITH_TABLES = ("database", "postgres")


class Block(StrictModel):
    """A Prefect Secret block that holds the address."""

    block: str = Field(pattern=r"^[a-z0-9-]+$", description="The block's name.")

    _secret: str | None = PrivateAttr(None)

    @property
    def secret(self) -> str | None:
        """What the block holds, once a run has read it."""
        return self._secret

    def fill(self, secret: str) -> None:
        """Keep what the block holds, where no dump or `repr` shows it."""
        self._secret = secret


def _read_location(value: Any, info: ValidationInfo) -> Path | str | Block:
    """Resolve a plain path. Any other address stays as written until the source is opened.

    A URL or a variable may hold a password, which is then never part of the definition.
    """
    if isinstance(value, dict | Block):
        return Block.model_validate(value)
    if not (value and isinstance(value, str | Path)):
        raise ValueError(msg("address.wanted"))
    path = beside_definition(Path(value), info)  # which also refuses control characters
    if VARIABLE.search(str(value)) or URL.match(str(value)):
        return str(value)
    return path


def _write_location(location: Path | str | Block, info: SerializationInfo) -> Any:
    if isinstance(location, Block):
        return location.model_dump()
    if isinstance(location, Path):
        return relative(location, info)
    return location


# Where data is: a local path, an address as it was written, or a block that holds the address.
Location = Annotated[
    Path | str | Block,
    PlainValidator(_read_location, json_schema_input_type=str | Block),
    PlainSerializer(_write_location),
]


class Long(StrictModel):
    """The columns of a table with one row per entity and indicator."""

    indicator: Name = Field(description="The column that names the indicator.")
    value: Name = Field(description="The column that holds its value.")


class SourceSettings(StrictModel):
    """Where the indicators are."""

    model_config = ConfigDict(title="Source")

    database: Location | None = Field(None, description="A DuckDB file.")
    attach: dict[Name, Location] = Field({}, description="More DuckDB files, by their SQL names.")
    table: Name | None = Field(None, description="A table or view, maybe schema.table.")
    query: Name | None = Field(None, description="One SELECT, instead of `table`.")
    parquet: Location | None = Field(None, description="Parquet files, on disk or at s3://.")
    delta: Location | None = Field(None, description="A Delta table, on disk or at s3://.")
    postgres: Location | None = Field(None, description="A postgresql:// address.")
    long: Long | None = None
    holds: Literal["correlation", "covariance"] | None = Field(
        None, description="The table is this matrix, its rows named by the entity column."
    )
    rows: int | None = Field(None, ge=3, description="How many rows the matrix came from.")

    def _conflicts(self) -> Iterator[str]:
        yield from self._kind_conflicts()
        if self.attach and not self.database:
            yield msg("source.attach_needs_database")
        if self.rows and not self.holds:
            yield msg("source.rows_needs_holds")
        if self.holds and self.long:
            yield msg("source.long_matrix")

    def _kind_conflicts(self) -> Iterator[str]:
        """Require one kind of source, with a `table` or a `query` just if that kind needs one."""
        kinds = [key for key in SOURCE_KINDS if getattr(self, key)]
        if not kinds:
            yield msg("source.give_one")
        elif len(kinds) > 1:
            yield msg("source.two_kinds", one=kinds[0], other=kinds[1])
        elif self.kind in _WITH_TABLES:
            if bool(self.table) == bool(self.query):
                yield msg("source.table_or_query")
        elif self.table or self.query:
            yield msg("source.replaces_database", key=self.kind)

    @property
    def kind(self) -> str:
        """The one of `SOURCE_KINDS` that is given."""
        return next(key for key in SOURCE_KINDS if getattr(self, key))

    @property
    def location(self) -> Path | str | Block:
        """The value of that key, which says where the data is."""
        location: Path | str | Block = getattr(self, self.kind)
        return location

    @property
    def blocks(self) -> list[Block]:
        """The Secret blocks that it names."""
        locations = [self.location, *self.attach.values()]
        return [location for location in locations if isinstance(location, Block)]
