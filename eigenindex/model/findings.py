"""What a run has to say besides its scores: figures, and notices in plain words."""

import json
import math
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Figure:
    """A row of the diagnostics. A value of None means that it is not defined here."""

    statistic: str
    subject: str | None
    value: float | None
    note: str | None = None


@dataclass(frozen=True)
class Notice:
    """Something that a reader should know.

    `facts` is a JSON object of the names and numbers in the message, so that a report can word
    each `kind` in another language.
    """

    level: Literal["warning", "info", "skipped"]
    kind: str
    message: str
    facts: str = "{}"


@dataclass
class Findings:
    """A growing list of figures and notices."""

    figures: list[Figure] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)

    def figure(
        self, statistic: str, subject: object, value: float | None, note: str | None = None
    ) -> None:
        """Add a figure. NaN and infinity become NULL."""
        number = float(value) if value is not None and math.isfinite(value) else None
        self.figures.append(
            Figure(statistic, None if subject is None else str(subject), number, note)
        )

    def warn(self, kind: str, message: str, **facts: object) -> None:
        """Add a notice that needs attention."""
        self.notices.append(Notice("warning", kind, message, _json(facts)))

    def inform(self, kind: str, message: str, **facts: object) -> None:
        """Add a notice that needs none."""
        self.notices.append(Notice("info", kind, message, _json(facts)))

    def skip(self, what: str, why: str) -> None:
        """Record that something a run normally gives was left out, and why."""
        self.figure("skipped", what, None, why)
        self.notices.append(Notice("skipped", what, f"Skipped {what.replace('_', ' ')}: {why}"))


def _json(facts: dict[str, object]) -> str:
    return json.dumps(facts, ensure_ascii=False, default=lambda number: number.item())
