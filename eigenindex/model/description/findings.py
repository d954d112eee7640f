"""What a run has to say besides its scores: figures, and notices in plain words."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from eigenindex.messages.message import to_data
from eigenindex.messages.notices import notice

Level = Literal["warning", "info", "skipped"]


@dataclass(frozen=True)
class Figure:
    """A row of the diagnostics. A value of None means that it is not defined here."""

    statistic: str
    subject: str | None
    value: float | None
    note: str | None = None


@dataclass(frozen=True)
class Audited:
    """A row of the audit. A `pillar` of None is the whole index."""

    pillar: str | None
    statistic: str
    subject: str | None
    value: float | None
    note: str | None = None


@dataclass(frozen=True)
class Notice:
    """Something that a reader should know: its kind, its facts as JSON, and both in English."""

    level: Level
    kind: str
    message: str
    facts: str = "{}"


@dataclass(frozen=True)
class Findings:
    """Figures and notices, about one period's model if `period` is set.

    A function fills its own and returns it. `texts` are the messages that it put into tables.
    """

    figures: list[Figure] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    period: str = ""
    texts: list[str] = field(default_factory=list)

    def __add__(self, other: "Findings") -> "Findings":
        figures, notices = self.figures + other.figures, self.notices + other.notices
        return Findings(figures, notices, self.period, self.texts + other.texts)

    def figure(
        self, statistic: str, subject: object, value: float | None, note: str | None = None
    ) -> None:
        """Add a figure. NaN and infinity become NULL."""
        number = float(value) if value is not None and math.isfinite(value) else None
        named = None if subject is None else str(subject)
        self.figures.append(Figure(statistic, named, number, note))

    def each(self, statistic: str, values: Iterable[tuple[object, float]]) -> None:
        """Add a figure for each subject."""
        for subject, value in values:
            self.figure(statistic, subject, value)

    def warn(self, kind: str, **facts: object) -> None:
        """Add a notice that needs attention."""
        self._note("warning", kind, facts)

    def inform(self, kind: str, **facts: object) -> None:
        """Add a notice that needs none."""
        self._note("info", kind, facts)

    def skip(self, what: str, why: str) -> None:
        """Record that something a run normally gives was left out, and why."""
        self.figure("skipped", what, None, why)
        self._note("skipped", what, {"why": why})

    def _note(self, level: Level, kind: str, facts: dict[str, object]) -> None:
        self.notices.append(notice_of(level, kind, facts))


def notice_of(level: Level, kind: str, facts: dict[str, object]) -> Notice:
    """A notice, worded from its facts."""
    as_json = json.dumps(to_data(facts), ensure_ascii=False)
    return Notice(level, kind, notice(kind, facts), as_json)


def skipping(what: str, why: str) -> Findings:
    """The findings of an analysis that was left out."""
    found = Findings()
    found.skip(what, why)
    return found
