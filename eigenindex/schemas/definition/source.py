"""The section on where the indicators are."""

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


def _location(value: Any, info: ValidationInfo) -> Path | str | Block:
    """A plain path is resolved. Any other address stays as written until the source is opened."""
    if isinstance(value, dict | Block):
        return Block.model_validate(value)
    if not (value and isinstance(value, str | Path)):
        raise ValueError(msg("address.wanted"))
    path = beside_definition(Path(value), info)
    return str(value) if VARIABLE.search(str(value)) or URL.match(str(value)) else path


def _written(location: Path | str | Block, info: SerializationInfo) -> Any:
    if isinstance(location, Block):
        return location.model_dump()
    return relative(location, info) if isinstance(location, Path) else location


Location = Annotated[
    Path | str | Block,
    PlainValidator(_location, json_schema_input_type=str | Block),
    PlainSerializer(_written),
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
        given = [key for key in SOURCE_KINDS if getattr(self, key)]
        if not given:
            yield msg("source.give_one")
        elif given[1:]:
            yield msg("source.two_kinds", one=given[0], other=given[1])
        elif self.kind not in _WITH_TABLES:
            if self.table or self.query:
                yield msg("source.replaces_database", key=self.kind)
        elif bool(self.table) == bool(self.query):
            yield msg("source.table_or_query")
        if self.attach and not self.database:
            yield msg("source.attach_needs_database")
        if self.rows and not self.holds:
            yield msg("source.rows_needs_holds")
        if self.holds and self.long:
            yield msg("source.long_matrix")

    @property
    def kind(self) -> str:
        """The key that says where the data is."""
        return next(key for key in SOURCE_KINDS if getattr(self, key))

    @property
    def location(self) -> Path | str | Block:
        """Where that is."""
        location: Path | str | Block = getattr(self, self.kind)
        return location

    @property
    def blocks(self) -> list[Block]:
        """The Secret blocks that it names."""
        return [one for one in (self.location, *self.attach.values()) if isinstance(one, Block)]
