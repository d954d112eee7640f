"""The section on where the indicators are."""

from collections.abc import Iterator
from typing import Literal

from pydantic import ConfigDict, Field

from eigenindex.messages import msg
from eigenindex.schemas.definition.fields import FilePath, Name, StrictModel

# The keys of `source` that say where the data is. Each has a connector.
SOURCE_KINDS = ("database", "parquet")


class Long(StrictModel):
    """The columns of a table with one row per entity and indicator."""

    indicator: Name = Field(description="The column that names the indicator.")
    value: Name = Field(description="The column that holds its value.")


class SourceSettings(StrictModel):
    """Where the indicators are."""

    model_config = ConfigDict(title="Source")

    database: FilePath | None = Field(None, description="A DuckDB file.")
    table: Name | None = Field(None, description="A table or view, maybe schema.table.")
    query: Name | None = Field(None, description="One SELECT, instead of `table`.")
    parquet: FilePath | None = Field(None, description="Parquet files, instead of a database.")
    long: Long | None = None
    holds: Literal["correlation", "covariance"] | None = Field(
        None, description="The table is this matrix, its rows named by the entity column."
    )
    rows: int | None = Field(None, ge=3, description="How many rows the matrix came from.")

    def _conflicts(self) -> Iterator[str]:
        given = [key for key in SOURCE_KINDS if getattr(self, key)]
        if not given:
            yield msg("source.give_one")
        elif given[-1] != "database" and (given[1:] or self.table or self.query):
            yield msg("source.replaces_database", key=given[-1])
        if self.database and bool(self.table) == bool(self.query):
            yield msg("source.table_or_query")
        if self.rows and not self.holds:
            yield msg("source.rows_needs_holds")
        if self.holds and self.long:
            yield msg("source.long_matrix")

    @property
    def kind(self) -> str:
        """The key that says where the data is."""
        return next(key for key in SOURCE_KINDS if getattr(self, key))

    @property
    def location(self) -> str:
        """Where that is."""
        return str(getattr(self, self.kind))
