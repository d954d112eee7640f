"""What a run has to say besides its scores: figures, and notices in plain words.

Every step that examines the data or the model returns `Findings`. They are added together, and end
up in the views `_diagnostics` and `_notices`. Those of a fit are also stored with its model.
"""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from eigenindex.messages.message import to_data
from eigenindex.messages.notices import notice

# From the most urgent to the least.
Level = Literal["warning", "info", "skipped"]


@dataclass(frozen=True, kw_only=True)
class Figure:
    """A row of the diagnostics.

    Attributes:
        statistic: What is measured, such as "kmo".
        subject: The indicator, component or other thing that it is of. None for the whole index.
        value: The number, or None where it is not defined.
        note: A remark, such as the reason why it is not defined.
    """

    statistic: str
    subject: str | None
    value: float | None
    note: str | None = None


@dataclass(frozen=True, kw_only=True)
class Audited:
    """A row of the audit. It is like a `Figure`, but of one pillar, or None for the whole index."""

    pillar: str | None
    statistic: str
    subject: str | None
    value: float | None
    note: str | None = None


@dataclass(frozen=True)
class Notice:
    """Something that a reader should know.

    Attributes:
        level: How urgent it is.
        kind: Its code, under which the catalogue of messages words it.
        message: Its wording in English.
        facts: What it says, as JSON, so that it can be worded again in another language.
    """

    level: Level
    kind: str
    message: str
    facts: str = "{}"


@dataclass(frozen=True)
class Findings:
    """Some figures and notices. A function fills its own and returns it, and `+` joins them.

    Attributes:
        figures: The figures, in the order in which they were added.
        notices: The notices, likewise.
        period: The period that they are about, or empty if they are about the whole run.
        texts: Messages that were put into tables, so that their translations can be stored too.

    Example:
        >>> findings = Findings()
        >>> findings.figure("kmo", subject=None, value=float("nan"))
        >>> findings.figures
        [Figure(statistic='kmo', subject=None, value=None, note=None)]
        >>> findings.warn("spherical", p=0.4)
        >>> findings.notices[0].facts
        '{"p": 0.4}'
    """

    figures: list[Figure] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    period: str = ""
    texts: list[str] = field(default_factory=list)

    def __add__(self, other: "Findings") -> "Findings":
        return Findings(
            figures=self.figures + other.figures,
            notices=self.notices + other.notices,
            period=self.period,
            texts=self.texts + other.texts,
        )

    def figure(
        self, statistic: str, subject: object, value: float | None, note: str | None = None
    ) -> None:
        """Add a figure. A subject is stored as text, and NaN or infinity as not defined."""
        subject_text = None
        if subject is not None:
            subject_text = str(subject)
        self.figures.append(
            Figure(statistic=statistic, subject=subject_text, value=if_finite(value), note=note)
        )

    def each(self, statistic: str, values: Iterable[tuple[object, float]]) -> None:
        """Add a figure for each pair of a subject and a value."""
        for subject, value in values:
            self.figure(statistic, subject, value)

    def warn(self, kind: str, **facts: object) -> None:
        """Add a notice that needs attention."""
        self.notices.append(notice_of("warning", kind, facts))

    def inform(self, kind: str, **facts: object) -> None:
        """Add a notice that needs no attention."""
        self.notices.append(notice_of("info", kind, facts))

    def skip(self, what: str, why: str) -> None:
        """Record that something that a run normally gives was left out, and why."""
        self.figure("skipped", subject=what, value=None, note=why)
        self.notices.append(notice_of("skipped", what, {"why": why}))


def notice_of(level: Level, kind: str, facts: dict[str, object]) -> Notice:
    """Make a notice, worded from its facts."""
    facts_json = json.dumps(to_data(facts), ensure_ascii=False)
    return Notice(level=level, kind=kind, message=notice(kind, facts), facts=facts_json)


def skipping(what: str, why: str) -> Findings:
    """Give the findings of an analysis that was left out."""
    findings = Findings()
    findings.skip(what, why)
    return findings


def if_finite(value: float | None) -> float | None:
    """Give a number as a plain float, or None for NaN and infinity, which JSON cannot hold."""
    if value is None or not math.isfinite(value):
        return None
    return float(value)
