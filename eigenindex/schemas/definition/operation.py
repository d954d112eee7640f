"""The sections on when and where a run happens, what holds it, and what is kept and delivered."""

from pathlib import Path
from typing import Annotated, ClassVar, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import (
    Field,
    field_validator,
    model_validator,
)

from eigenindex.messages import msg
from eigenindex.messages.language import Lang
from eigenindex.schemas.definition.cron import plain_cron
from eigenindex.schemas.definition.fields import FilePath, Name, OrOff, Shorthand, StrictModel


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
