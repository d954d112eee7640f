"""Numbers such as -999 that stand for "missing": finding them, and what is said of them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from eigenindex.messages import listed, msg
from eigenindex.pca_ops.arrays import Vector

EXAMPLES = 5
MOST_DETAILED = 12


def _known() -> frozenset[float]:
    whole = {-1, 9, 99, 98, 97, 88, 77, -9, -8, -7, -99, -98, -97, -88, -77, -66}
    whole |= {-(2**15), 2**15 - 1, -(2**31), 2**31 - 1}
    fractions = {-9.9, -9.99, -99.9, -99.99, 99.9, 99.99, -999.25, -3.4028235e38, 3.4028235e38}
    for length in range(3, 16):
        ones, nines = int("1" * length), int("9" * length)
        digits = range(1, 10) if length > 3 else (6, 7, 8, 9)
        sizes = {digit * ones for digit in digits} | {nines - less for less in (1, 2, 3)}
        whole |= sizes | {-size for size in sizes}
        if length < 7:
            fractions |= {sign * (nines + part) for sign in (1, -1) for part in (0.9, 0.99)}
    return frozenset([*map(float, whole), *fractions, *(float(np.float32(f)) for f in fractions)])


CODES = _known()


@dataclass(frozen=True)
class Suspect:
    """A code in a column, and the range of that column's other values."""

    column: int
    code: float
    rows: int
    low: float
    high: float

    @property
    def is_far(self) -> bool:
        """Whether it lies too far out to be a value. A short code has to lie further."""
        gap, span = max(self.low - self.code, self.code - self.high), self.high - self.low
        if not 0 < gap < np.inf:
            return False
        if self.code == -1:
            return self.low >= 10
        if 0 < self.code < 100:
            return self.code > self.high and gap > 3 * span
        # However wide a column is, a lone minus sign in it stands out.
        if self.code < 5 * min(self.low, 0):
            if self.code < -100 or (self.low >= 0 and (self.code < -10 or self.rows > 1)):
                return True
            return gap > span / 2
        return gap > span / (4 if self.rows > 2 and abs(self.code) > 100 else 1)


@dataclass(frozen=True)
class Tails:
    """The codes at either end of each column, and the extremes of what lies between."""

    low: Vector
    high: Vector
    codes: Counter[tuple[int, float]]

    @classmethod
    def of(cls, x: Sequence[Vector], low: Vector, high: Vector) -> Self:
        """The tails of some columns. Only a column with a code for an extreme is read."""
        tails = cls(low.copy(), high.copy(), Counter())
        ends = enumerate(zip(low.tolist(), high.tolist(), strict=True))
        for j in [j for j, both in ends if not CODES.isdisjoint(both)]:
            values = x[j]
            for end, pick in ((tails.low, np.fmin), (tails.high, np.fmax)):
                while (code := float(end[j])) in CODES:
                    others = values[values != code]
                    tails.codes[j, code] += len(values) - len(others)
                    values, end[j] = others, pick.reduce(others, initial=np.nan)
        return tails

    def merge(self, other: "Tails") -> "Tails":
        """The tails of both sets of rows."""
        low, high = np.fmin(self.low, other.low), np.fmax(self.high, other.high)
        return Tails(low, high, self.codes + other.codes)

    def suspects(self) -> list[Suspect]:
        """The codes that lie far outside the rest of their column."""
        found = (
            Suspect(j, code, rows, float(self.low[j]), float(self.high[j]))
            for (j, code), rows in sorted(self.codes.items())
        )
        return [one for one in found if one.is_far]


def written(code: float) -> str:
    """A code as it is typed."""
    digits = 7 if abs(code) < 1e4 else 8
    return f"{code:.0f}" if code % 1 == 0 and abs(code) < 1e16 else f"{code:.{digits}g}"


def described(name: str, suspect: Suspect, rows: Sequence[str]) -> str:
    """The column, the value and the first rows that have it."""
    return msg(
        "codes.found",
        name=name,
        code=written(suspect.code),
        rows=msg("count.rows", n=suspect.rows),
        which=listed(rows, EXAMPLES, suspect.rows),
        low=suspect.low,
        high=suspect.high,
    )
