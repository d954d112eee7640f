"""The sections on what is ranked: the source and the indicators."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

from eigenindex.messages import msg
from eigenindex.pca_ops.transforms import TRANSFORMS
from eigenindex.schemas.definition.fields import (
    Codes,
    FilePath,
    Name,
    Names,
    Shorthand,
    StrictModel,
    one_of,
)

# The direction that a draft gives an indicator of which the user has said nothing.
UNSET = "unset"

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

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        given = [key for key in SOURCE_KINDS if getattr(self, key)]
        if not given:
            raise ValueError(
                msg("give a `database` with a `table` or a `query`, or give `parquet`")
            )
        if given[-1] != "database" and (given[1:] or self.table or self.query):
            raise ValueError(
                msg("`{key}` takes the place of `database`, `table` and `query`", key=given[-1])
            )
        if self.database and bool(self.table) == bool(self.query):
            raise ValueError(msg("give either a `table` or a `query`"))
        if self.rows and not self.holds:
            raise ValueError(msg("`rows` goes with `holds`; remove it"))
        if self.holds and self.long:
            raise ValueError(msg("a matrix (`holds`) cannot be `long`; remove one of them"))
        return self

    @property
    def kind(self) -> str:
        """The key that says where the data is."""
        return next(key for key in SOURCE_KINDS if getattr(self, key))

    @property
    def location(self) -> str:
        """Where that is."""
        return str(getattr(self, self.kind))


class Indicator(StrictModel):
    """How one column enters the index."""

    direction: Literal["higher", "lower", "free", "unset"] = Field(
        "higher",
        description="Whether more of it raises or lowers the score, or the data decide. "
        "A run refuses `unset`.",
    )
    importance: float = Field(1.0, gt=0, description="Multiplies the standardized column.")
    min: float | None = Field(None, description="A smaller value is an error.")
    max: float | None = Field(None, description="A larger value is an error.")
    transform: Annotated[str, one_of(TRANSFORMS)] | None = None
    winsorize: float | None = Field(None, gt=0, lt=0.5, description="The share capped per tail.")
    target: tuple[float, float] | None = Field(
        None, description="The best value or interval; distance from it lowers the score."
    )
    categorical: bool = Field(False, description="Each category becomes a 0/1 indicator.")
    missing_codes: Codes | None = Field(None, description="Replaces the definition's list.")

    shorthand = Shorthand("direction", words={"categorical": {"categorical": True}})

    @field_validator(
        "target", mode="before", json_schema_input_type=tuple[float, float] | float | None
    )
    @classmethod
    def _point_target(cls, value: Any) -> Any:
        return (value, value) if isinstance(value, str | int | float) else value

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        given = {key for key in self.model_fields_set if getattr(self, key) is not None}
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(
                msg("`min` ({min:g}) is above `max` ({max:g})", min=self.min, max=self.max)
            )
        if self.categorical:
            if numeric := given & {"min", "max", "transform", "winsorize", "target"}:
                raise ValueError(msg("categories have no `{key}`; remove it", key=min(numeric)))
            if "direction" in given and self.direction != "free":
                raise ValueError(msg("categories have no order, so their direction is `free`"))
        if self.target:
            if "direction" in given:
                raise ValueError(msg("with a `target`, nearer is better; remove `direction`"))
            if self.target[0] > self.target[1]:
                raise ValueError(msg("write the `target` interval as [low, high]"))
            if self.transform == "log":
                raise ValueError(
                    msg("the distance from a `target` can be 0; use `log1p`, not `log`")
                )
        return self

    @property
    def role(self) -> str:
        """The direction as results show it."""
        return "free" if self.categorical else "target" if self.target else self.direction


class MeanAndSd(StrictModel):
    """Scores shifted and stretched to this mean and standard deviation."""

    mean: float
    sd: float = Field(gt=0)


class Base(StrictModel):
    """Fit on these periods only."""

    base: Names = Field(min_length=1)
