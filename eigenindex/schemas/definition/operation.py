"""The sections of a definition on how the index is operated.

They say when and where a run happens, what holds it, and what is kept and delivered. None of them
changes a score, so none is part of the definition's digest.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, ClassVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, Field, field_validator

from eigenindex.messages import msg
from eigenindex.messages.language import Lang
from eigenindex.messages.message import either
from eigenindex.schemas.definition.cron import plain_cron
from eigenindex.schemas.definition.fields import (
    FilePath,
    Name,
    NetworkAddress,
    OrOff,
    Shorthand,
    StrictModel,
)

_SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def _known_timezone(timezone: str) -> str:
    try:
        return ZoneInfo(timezone).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(msg("schedule.bad_timezone", timezone=timezone)) from None


def in_seconds(duration: str) -> float:
    """Read a duration such as 90m, 36h, 35d or 6w.

    >>> in_seconds("1.5h")
    5400.0

    Raises:
        ValueError: If it is no number with one of those units, or `s`.
    """
    match = re.fullmatch(r"(?P<number>\d+\.?\d*) ?(?P<unit>[smhdw])", duration.strip().lower())
    if not match:
        raise ValueError(msg("setting.duration", word=duration))
    return float(match["number"]) * _SECONDS_IN[match["unit"]]


def _require_duration(duration: str) -> str:
    in_seconds(duration)
    return duration


# A duration stays as it was written, for messages to quote.
Duration = Annotated[str, AfterValidator(_require_duration)]
_Timezone = Annotated[str, AfterValidator(_known_timezone)]
# A gate's threshold, or None if the gate is off.
_Limit = Annotated[float | None, OrOff]


class Schedule(StrictModel):
    """When `eigenindex serve` runs the index."""

    cron: Annotated[str, AfterValidator(plain_cron)] | None = None
    interval: float | None = Field(None, ge=1, description="Seconds between runs.")
    timezone: _Timezone | None = Field(None, description="Such as Asia/Shanghai. UTC by default.")

    shorthand = Shorthand("cron")

    def _conflicts(self) -> Iterator[str]:
        if (self.cron is None) == (self.interval is None):
            yield msg("schedule.cron_or_interval")


class Trigger(StrictModel):
    """A Prefect event that starts a run."""

    event: Name = Field(description="The event's name, such as warehouse.loaded.")
    resource: Name | None = Field(None, description="Only events with this resource id.")

    shorthand = Shorthand("event")


class Dask(StrictModel):
    """A Dask cluster that shares this machine's paths to the source and the results."""

    scheduler: NetworkAddress = Field(description="Its address, such as tcp://scheduler:8786.")
    timeout: float = Field(30.0, gt=0, description="Seconds to wait for it, or for a worker.")

    shorthand = Shorthand("scheduler")


def _gate(default: float, when: str, **bounds: Any) -> Any:
    """Declare a gate's field, whose description completes the sentence "Hold when …"."""
    return Field(default, description=f"Hold when {when}.", **bounds)


class Gates(StrictModel):
    """When a run is held instead of published. Each can be `off`."""

    rows_gone: _Limit = _gate(0.2, "a larger share of the ranked rows is gone", ge=0, le=1)
    sd_ratio: _Limit = _gate(5.0, "a standard deviation changes by this factor", gt=1)
    rank_correlation: _Limit = _gate(0.5, "old and new ranks correlate below this", ge=-1, le=1)
    component_flip: bool = _gate(True, "a component in the score flips or changes places")
    new_period_rows: _Limit = _gate(0.8, "a new period has under this share of rows", gt=0, le=1)

    drain: bool = _gate(True, "small losses of rows add up to those limits")
    shift: _Limit = _gate(3.0, "a mean moves by more standard deviations", gt=0)
    swapped: bool = _gate(True, "two columns have each other's values")
    negated: bool = _gate(True, "a column's sign or order is reversed")
    wrong_keys: _Limit = _gate(0.35, "entities' rank correlation over time falls more", gt=0, le=2)
    new_keys: _Limit = _gate(0.5, "under this share of the usual entities stay", gt=0, le=1)
    copied: _Limit = _gate(0.98, "this share of moving values is unchanged", gt=0, le=1)
    zeros: _Limit = _gate(0.25, "a column's share of zeros rises by more", gt=0, le=1)
    empty: _Limit = _gate(0.5, "a column has under this share of its values", gt=0, le=1)
    group_gone: bool = _gate(True, "a whole group or category is gone")
    skipped_period: bool = _gate(True, "a regular series skips a period")
    broken_period: bool = _gate(True, "a period breaks from both neighbours")
    source_change: bool = _gate(True, "the definition names another source")

    shorthand = Shorthand(can_be_off=True)


class Retention(StrictModel):
    """Which earlier runs are kept. A run stays while either rule keeps it."""

    runs: int | None = Field(None, ge=1, description="Keep this many of the latest runs.")
    days: float | None = Field(None, gt=0, description="Keep the runs of this many days.")

    shorthand = Shorthand("runs", str | int)

    def _conflicts(self) -> Iterator[str]:
        if self.runs is None and self.days is None:
            yield msg("setting.retention")


class Deliverable(StrictModel):
    """A file that is kept up to date with the published run."""

    # The suffixes that the file may have. Each subclass gives its own.
    endings: ClassVar[tuple[str, ...]]

    out: FilePath = Field(description="The file to write.")
    lang: Lang = Field("en", description="The language.")

    shorthand = Shorthand("out")

    @field_validator("out")
    @classmethod
    def _fitting_ending(cls, out: Path) -> Path:
        if out.suffix.lower() not in cls.endings:
            usual = either(ending for ending in cls.endings if ending != ".htm")
            raise ValueError(msg("setting.file_ending", name=out.name, ending=usual))
        return out


class Report(Deliverable):
    """The report, as a page or as a paper for Word, written after each published run."""

    endings = (".html", ".htm", ".docx")


class Workbook(Deliverable):
    """The workbook, written after each published run."""

    endings = (".xlsx",)
