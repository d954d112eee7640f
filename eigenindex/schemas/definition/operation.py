"""The sections of a definition on how the index is operated.

They say when and where a run happens, what holds it, and what is kept and delivered. None of them
changes a score, so none is part of the definition's digest.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, ClassVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    GetPydanticSchema,
    Tag,
    field_validator,
    model_validator,
)

from eigenindex.messages import msg
from eigenindex.messages.language import Lang
from eigenindex.messages.message import either
from eigenindex.schemas.definition.cron import plain_cron
from eigenindex.schemas.definition.fields import (
    LONG_FORM,
    SHORT_FORM,
    FilePath,
    Name,
    NetworkAddress,
    OrOff,
    Shorthand,
    StrictModel,
    by_shape,
    is_off,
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


def _switch(when: str) -> Any:
    """Declare a gate's field, whose description completes the sentence "Hold when …"."""
    return Field(True, description=f"Hold when {when}.")


def _is_switch(value: Any) -> bool:
    return isinstance(value, bool) or str(value).lower() in _SWITCH_WORDS


def _or_limit(**bounds: Any) -> GetPydanticSchema:
    """Let a gate be on, off, or a number within bounds."""
    switch = Annotated[bool, Tag(SHORT_FORM)]
    limit = Annotated[float, Field(**bounds), Tag(LONG_FORM)]
    either_one = Annotated[switch | limit, by_shape(_is_switch), BeforeValidator(_false_if_none)]
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(either_one))


def _false_if_none(value: Any) -> Any:
    return False if value is None else value


_SWITCH_WORDS = ("true", "false", "yes", "no", "on", "off")
_OrShare = Annotated[bool | float, _or_limit(gt=0, le=1)]


class Gates(StrictModel):
    """When a run is held instead of published.

    Each gate can be `off`. Those that take a number then hold by that fixed limit, and no longer by
    what is usual for the index.
    """

    sensitivity: float = Field(
        1.0, ge=0.1, le=10, description="Above 1 the gates hold more, and below 1 less."
    )

    # The causes that the gates may give for data that is unlike the index's history.
    rows_gone: Annotated[bool | float, _or_limit(ge=0, le=1)] = _switch("published rows are gone")
    new_period_rows: _OrShare = _switch("a new period lacks rows")
    extra_rows: bool = _switch("there are more rows than there should be")
    new_keys: _OrShare = _switch("the entities have other keys")
    group_gone: bool = _switch("a whole group or category is gone")
    empty: _OrShare = _switch("a column lacks values")
    zeros: _OrShare = _switch("a column has zeros in place of values")
    copied: _OrShare = _switch("values were not updated")
    swapped: bool = _switch("two columns have each other's values")
    negated: bool = _switch("a column's sign or order is reversed")
    sd_ratio: Annotated[bool | float, _or_limit(gt=1)] = _switch("a column changed its unit")
    shift: Annotated[bool | float, _or_limit(gt=0)] = _switch("a column changed its level")
    wrong_keys: Annotated[bool | float, _or_limit(gt=0, le=2)] = _switch("values changed rows")
    values: bool = _switch("some values are odd in any other way")

    # The other gates.
    broken_period: bool = _switch("a period of a first run breaks from the others")
    skipped_period: bool = _switch("a regular series skips a period")
    drain: bool = _switch("small losses of rows add up")
    rank_correlation: Annotated[float | None, OrOff] = Field(
        0.5, ge=-1, le=1, description="Hold when old and new ranks correlate below this."
    )
    component_flip: bool = _switch("a component in the score flips or changes places")
    source_change: bool = _switch("the definition names another source")

    @model_validator(mode="before")
    @classmethod
    def _all_off(cls, value: Any) -> Any:
        """Let `gates: off` stand for every gate switched off."""
        if not is_off(value):
            return value
        return dict.fromkeys(cls.model_fields.keys() - {"sensitivity"}, False)

    shorthand = Shorthand(can_be_off=True)

    @property
    def are_off(self) -> bool:
        """Whether every gate is off."""
        settings = self.model_dump(exclude={"sensitivity"}).values()
        return all(setting is None or setting is False for setting in settings)

    def fixed_limit(self, gate: str) -> float | None:
        """Give the number that the definition sets for a gate, if it sets one."""
        setting: bool | float = getattr(self, gate)
        return None if isinstance(setting, bool) else setting

    def goes_by_history(self, gate: str) -> bool:
        """Whether a gate is on, and has no fixed limit."""
        return getattr(self, gate) is True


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
