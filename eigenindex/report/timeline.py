"""A run's periods as points in time, and those that its ranking lacks."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from eigenindex.model.periods import positions

# A step this many times the shortest skips a period. Months and years differ by far less.
_SKIPPING = 1.5


@dataclass(frozen=True)
class UnrankedPeriod:
    """A period that has rows, of which none could be ranked."""

    label: str
    commonest_reason: str


@dataclass(frozen=True)
class Gap:
    """Two neighbouring periods with room for another between them."""

    before: str
    after: str


def gaps_between(periods: Sequence[str]) -> list[Gap]:
    """Where some ordered periods skip one."""
    if len(periods) < 3:
        return []
    steps = [later - earlier for earlier, later in pairwise(positions(periods))]
    shortest = min(steps)
    neighbours = zip(pairwise(periods), steps, strict=True)
    return [Gap(*pair) for pair, step in neighbours if step >= _SKIPPING * shortest]
