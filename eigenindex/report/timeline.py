"""The periods that a ranking lacks, which a report has to account for.

A period may have rows of which none could be ranked, or be absent from the data altogether.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from eigenindex.model.periods import positions

# A step this many times the shortest skips a period. That lies between the ratio of two months'
# lengths, at most 31 / 28, and the 2 of one skipped period.
_SKIPPING = 1.5


@dataclass(frozen=True)
class UnrankedPeriod:
    """A period that has rows, of which none could be ranked. The reason is as it is stored."""

    label: str
    commonest_reason: str


@dataclass(frozen=True)
class Gap:
    """Two neighbouring periods with room for another between them."""

    before: str
    after: str


def gaps_between(periods: Sequence[str]) -> list[Gap]:
    """Where some periods, in order of time, skip one. The shortest step is taken as the usual.

    >>> gaps_between(["2008", "2009", "2011"])
    [Gap(before='2009', after='2011')]
    """
    if len(periods) < 3:
        return []
    steps = [later - earlier for earlier, later in pairwise(positions(periods))]
    shortest = min(steps)
    return [
        Gap(before, after)
        for (before, after), step in zip(pairwise(periods), steps, strict=True)
        if step >= _SKIPPING * shortest
    ]
