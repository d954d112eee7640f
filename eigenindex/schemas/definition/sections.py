"""The nested sections of an index definition."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, ClassVar, Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    PlainSerializer,
    SerializationInfo,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import core_schema

from eigenindex.messages import msg
from eigenindex.messages.language import Lang
from eigenindex.pca_ops.transforms import TRANSFORMS
from eigenindex.schemas.definition.cron import plain_cron

# The direction that a draft gives an indicator of which the user has said nothing.
UNSET = "unset"

# The keys of `source` that say where the data is. Each has a connector.
SOURCE_KINDS = ("database", "parquet")

BACKSLASHES = msg(
    "In double quotes a backslash starts an escape, so write a Windows path in single quotes, "
    "as in 'D:\\data\\regions.duckdb', or with forward slashes"
)


@dataclass(frozen=True)
class Shorthand:
    """What may be written in place of a section's mapping. Editors are told the same."""

    key: str | None = None  # a value of one of `types` is this key's
    types: type | UnionType = str
    words: Mapping[str, dict[str, Any]] = field(default_factory=dict)  # each with its mapping
    can_be_off: bool = False  # `off` switches every key off


class StrictModel(BaseModel):
    """A mapping in the definition. An unknown key is an error."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    shorthand: ClassVar[Shorthand] = Shorthand()

    @model_validator(mode="before")
    @classmethod
    def _written_out(cls, value: Any) -> Any:
        short = cls.shorthand
        if short.can_be_off and is_off(value):
            return dict.fromkeys(cls.model_fields, False)
        if isinstance(value, str) and value in short.words:
            return short.words[value]
        return {short.key: value} if short.key and isinstance(value, short.types) else value


def as_list(value: Any) -> Any:
    """One value stands for a list of one."""
    return value if isinstance(value, list | tuple | dict) else [value]


def offered(table: Mapping[str, Any]) -> list[str]:
    """The names in a table of operations that a definition may use."""
    return [name for name, entry in table.items() if getattr(entry, "offered", True)]


def one_of(table: Mapping[str, Any]) -> GetPydanticSchema:
    """Makes a text field take just those names."""
    return GetPydanticSchema(lambda *_: core_schema.literal_schema(offered(table)))


def is_off(value: Any) -> bool:
    """Whether a YAML value switches something off."""
    return value is False or (isinstance(value, str) and value.lower() in ("off", "false", "no"))


def beside_definition(path: Path, info: ValidationInfo) -> Path:
    """Paths are relative to the definition file, wherever the process runs."""
    if re.search("[\x00-\x1f\x85\u2028\u2029]", str(path)):
        raise ValueError(
            msg("it has a tab or another control character. {advice}", advice=BACKSLASHES)
        )
    folder: Path | None = (info.context or {}).get("folder")
    return path if folder is None else (folder / path.expanduser()).resolve()


def _as_written(path: Path, info: SerializationInfo) -> str:
    folder: Path | None = (info.context or {}).get("folder")
    if folder is None or path.drive.lower() != folder.resolve().drive.lower():
        return str(path)
    return os.path.relpath(path, folder.resolve())


Name = Annotated[str, Field(min_length=1, pattern=r"^[^\x00]*$")]
Names = Annotated[tuple[Name, ...], BeforeValidator(as_list)]
Codes = Annotated[tuple[float, ...], BeforeValidator(as_list)]
FilePath = Annotated[Path, AfterValidator(beside_definition), PlainSerializer(_as_written)]
OrOff = BeforeValidator(lambda value: None if is_off(value) else value)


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


class Schedule(StrictModel):
    """When `eigenindex serve` runs the index."""

    cron: str | None = None
    interval: float | None = Field(None, ge=1, description="Seconds between runs.")
    timezone: str | None = Field(None, description="Such as Asia/Shanghai. UTC by default.")

    shorthand = Shorthand("cron")

    @field_validator("cron")
    @classmethod
    def _readable_cron(cls, cron: str | None) -> str | None:
        return cron if cron is None else plain_cron(cron)

    @field_validator("timezone")
    @classmethod
    def _known_timezone(cls, timezone: str | None) -> str | None:
        try:
            if timezone is not None:
                ZoneInfo(timezone)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(
                msg("'{timezone}' is not a time zone like Asia/Shanghai", timezone=timezone)
            ) from None
        return timezone

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if (self.cron is None) == (self.interval is None):
            raise ValueError(msg("give either `cron` or `interval`"))
        return self


class Trigger(StrictModel):
    """A Prefect event that starts a run."""

    event: Name = Field(description="The event's name, such as warehouse.loaded.")
    resource: Name | None = Field(None, description="Only events with this resource id.")

    shorthand = Shorthand("event")


class Dask(StrictModel):
    """A Dask cluster that shares this machine's paths to the source and the results."""

    scheduler: Name = Field(description="Its address, such as tcp://scheduler:8786.")
    timeout: float = Field(30.0, gt=0, description="Seconds to wait for it, or for a worker.")

    shorthand = Shorthand("scheduler")


class Gates(StrictModel):
    """When a run is held instead of published. Each can be `off`."""

    rows_gone: Annotated[float | None, OrOff] = Field(
        0.2, ge=0, le=1, description="Hold when a larger share of the ranked rows is gone."
    )
    sd_ratio: Annotated[float | None, OrOff] = Field(
        5.0, gt=1, description="Hold when a standard deviation changes by this factor."
    )
    rank_correlation: Annotated[float | None, OrOff] = Field(
        0.5, ge=-1, le=1, description="Hold when old and new ranks correlate below this."
    )
    component_flip: bool = Field(
        True, description="Hold when a component in the score flips or changes places."
    )
    new_period_rows: Annotated[float | None, OrOff] = Field(
        0.8, gt=0, le=1, description="Hold when a new period has under this share of rows."
    )

    drain: bool = Field(True, description="Hold when small losses of rows add up to those limits.")
    shift: Annotated[float | None, OrOff] = Field(
        3.0, gt=0, description="Hold when a mean moves by more standard deviations."
    )
    swapped: bool = Field(True, description="Hold when two columns have each other's values.")
    negated: bool = Field(True, description="Hold when a column's sign or order is reversed.")
    wrong_keys: Annotated[float | None, OrOff] = Field(
        0.35, gt=0, le=2, description="Hold when entities' rank correlation over time falls more."
    )
    new_keys: Annotated[float | None, OrOff] = Field(
        0.5, gt=0, le=1, description="Hold when under this share of the usual entities stay."
    )
    copied: Annotated[float | None, OrOff] = Field(
        0.98, gt=0, le=1, description="Hold when this share of moving values is unchanged."
    )
    zeros: Annotated[float | None, OrOff] = Field(
        0.25, gt=0, le=1, description="Hold when a column's share of zeros rises by more."
    )
    empty: Annotated[float | None, OrOff] = Field(
        0.5, gt=0, le=1, description="Hold when a column has under this share of its values."
    )
    group_gone: bool = Field(True, description="Hold when a whole group or category is gone.")
    skipped_period: bool = Field(True, description="Hold when a regular series skips a period.")
    broken_period: bool = Field(True, description="Hold when a period breaks from both neighbours.")
    source_change: bool = Field(True, description="Hold when the definition names another source.")

    shorthand = Shorthand(can_be_off=True)


class Retention(StrictModel):
    """Which earlier runs are kept. A run stays while either rule keeps it."""

    runs: int | None = Field(None, ge=1, description="Keep this many of the latest runs.")
    days: float | None = Field(None, gt=0, description="Keep the runs of this many days.")

    shorthand = Shorthand("runs", str | int)

    @model_validator(mode="after")
    def _some_rule(self) -> Self:
        if self.runs is None and self.days is None:
            raise ValueError(msg("give `runs`, `days` or both"))
        return self


class Deliverable(StrictModel):
    """A file that is kept up to date with the published run."""

    endings: ClassVar[tuple[str, ...]]

    out: FilePath = Field(description="The file to write.")
    lang: Lang = Field("en", description="The language.")

    shorthand = Shorthand("out")

    @field_validator("out")
    @classmethod
    def _fitting_ending(cls, out: Path) -> Path:
        if out.suffix.lower() not in cls.endings:
            raise ValueError(
                msg(
                    "'{name}' should be a file name that ends in {ending}",
                    name=out.name,
                    ending=cls.endings[0],
                )
            )
        return out


class Report(Deliverable):
    """The HTML report, written after each published run."""

    endings = (".html", ".htm")


class Workbook(Deliverable):
    """The workbook, written after each published run."""

    endings = (".xlsx",)
