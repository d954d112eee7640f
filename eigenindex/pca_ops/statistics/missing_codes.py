"""Finding numbers such as -999 that stand for "missing", and wording what is found.

Left in a column, such a code would put its rows first or last. Validation and importing both look
for them. A value is suspect if it is a customary code, lies at an end of its column, and is far
from the column's other values.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from eigenindex.messages import listed, msg
from eigenindex.pca_ops.arrays import Vector

# To keep a message readable, it names this many rows of a code, and details this many codes.
EXAMPLES = 5
MOST_DETAILED = 12

# The codes of surveys for "refused", "does not know" and the like.
_SHORT_CODES = (-1, -7, -8, -9, -66, -77, -88, -97, -98, -99, 9, 77, 88, 97, 98, 99)
# The ends of 16-bit and 32-bit integers and of 32-bit floats, which instruments and rasters write.
_INTEGER_LIMITS = (-(2**15), 2**15 - 1, -(2**31), 2**31 - 1)
_FLOAT32_LIMITS = (-3.4028235e38, 3.4028235e38)
_SHORT_DECIMAL_CODES = (-9.9, -9.99, -99.9, -99.99, 99.9, 99.99, -999.25)
# A float64 holds every whole number of up to 15 digits.
_MOST_DIGITS = 15
_MOST_DIGITS_BEFORE_DECIMALS = 6
# The length of 999, the shortest of the long codes.
_FEWEST_DIGITS = 3
# A 32-bit float has seven sure digits. From this size on, a code like 999999.99 may need eight.
_EIGHT_DIGITS_FROM = 10_000

# These limits were chosen by judgement, to tell codes from real values that look like them. A code
# of one or two digits is often a real value, so it has to lie further out than a long one.
_SHORT_BELOW = 100
_ONE_DIGIT_BELOW = 10
# A negative code stands out if it is this many times as negative as any other value.
_TIMES_MORE_NEGATIVE = 5
# How far a code must lie outside the other values, as a multiple of their range. For any code that
# none of these describes, the multiple is 1.
_DISTANCE_IF_SHORT_AND_POSITIVE = 3
_DISTANCE_IF_VERY_NEGATIVE = 1 / 2
_DISTANCE_IF_LONG_AND_REPEATED = 1 / 4
# So many rows would hardly share the very value of a long code by chance.
_FEWEST_REPEATS = 3


def _customary_codes() -> frozenset[float]:
    """List the short codes, the limits of types, and long codes like 999, -8888 and 9999.99."""
    whole = {*_SHORT_CODES, *_INTEGER_LIMITS}
    decimal = {*_SHORT_DECIMAL_CODES, *_FLOAT32_LIMITS}
    for length in range(_FEWEST_DIGITS, _MOST_DIGITS + 1):
        ones = int("1" * length)
        nines = 9 * ones
        sizes = {digit * ones for digit in (6, 7, 8)}  # such as 666
        sizes |= {nines - less for less in (0, 1, 2, 3)}  # such as 999 down to 996
        if length > _FEWEST_DIGITS:  # 111 to 555 are too often real
            sizes |= {digit * ones for digit in range(1, 6)}
        whole |= sizes | {-size for size in sizes}
        if length <= _MOST_DIGITS_BEFORE_DECIMALS:
            decimal |= {nines + 0.9, nines + 0.99, -(nines + 0.9), -(nines + 0.99)}
    # A column of 32-bit floats holds a slightly different number for each decimal code.
    as_float32 = {float(np.float32(code)) for code in decimal}
    return frozenset({float(code) for code in whole} | decimal | as_float32)


CODES = _customary_codes()


@dataclass(frozen=True, kw_only=True)
class Suspect:
    """A customary code at an end of a column.

    Attributes:
        column: The column's position.
        code: The value.
        rows: How many rows have it.
        low: The lowest of the column's values that is no code. NaN if there is none.
        high: The highest such value.
    """

    column: int
    code: float
    rows: int
    low: float
    high: float

    @property
    def is_far(self) -> bool:
        """Whether it lies too far from the other values to be one of them."""
        distance = max(self.low - self.code, self.code - self.high)
        extent = self.high - self.low
        if not 0 < distance < np.inf:
            return False
        if self.code == -1:
            # It is a common real value, unless all the others are well above zero.
            return self.low >= _ONE_DIGIT_BELOW
        if 0 < self.code < _SHORT_BELOW:
            return self.code > self.high and distance > _DISTANCE_IF_SHORT_AND_POSITIVE * extent
        if self.code < _TIMES_MORE_NEGATIVE * min(self.low, 0):
            return self._stands_out_by_sign or distance > _DISTANCE_IF_VERY_NEGATIVE * extent
        if self.rows >= _FEWEST_REPEATS and abs(self.code) > _SHORT_BELOW:
            return distance > _DISTANCE_IF_LONG_AND_REPEATED * extent
        return distance > extent

    @property
    def _stands_out_by_sign(self) -> bool:
        """Whether a code far below zero is suspect however wide its column is."""
        if self.code < -_SHORT_BELOW:
            return True
        is_only_negative = self.low >= 0
        return is_only_negative and (self.code < -_ONE_DIGIT_BELOW or self.rows > 1)


@dataclass(frozen=True)
class Tails:
    """The codes at either end of each of p columns, and the extremes of what lies between them.

    Attributes:
        low: The (p,) lowest values once the codes are set aside, or NaN if none is left.
        high: The (p,) highest such values.
        codes: The number of rows, by the column's position and the code.

    Example:
        >>> ages = np.array([34.0, 51.0, -999.0, 27.0])
        >>> Tails.of([ages], low=np.array([-999.0]), high=np.array([51.0])).suspects()
        [Suspect(column=0, code=-999.0, rows=1, low=27.0, high=51.0)]
    """

    low: Vector
    high: Vector
    codes: Counter[tuple[int, float]]

    @classmethod
    def of(cls, x: Sequence[Vector], low: Vector, high: Vector) -> Self:
        """Find the tails of some columns, given their extremes.

        Only a column that has a code for an extreme is read, so this usually costs nothing.
        """
        inner_low = low.copy()
        inner_high = high.copy()
        codes = Counter[tuple[int, float]]()
        for column, extremes in enumerate(zip(low.tolist(), high.tolist(), strict=True)):
            if CODES.isdisjoint(extremes):
                continue
            values = x[column]
            for inner_end, outermost in ((inner_low, np.fmin), (inner_high, np.fmax)):
                # One code can hide another behind it, as 999 does 998.
                while float(inner_end[column]) in CODES:
                    code = float(inner_end[column])
                    others = values[values != code]
                    codes[column, code] += len(values) - len(others)
                    values = others
                    inner_end[column] = outermost.reduce(values, initial=np.nan)
        return cls(inner_low, inner_high, codes)

    def merge(self, other: "Tails") -> "Tails":
        """Give the tails of both sets of rows."""
        return Tails(
            low=np.fmin(self.low, other.low),
            high=np.fmax(self.high, other.high),
            codes=self.codes + other.codes,
        )

    def suspects(self) -> list[Suspect]:
        """List the codes that lie far outside the rest of their column."""
        suspects = []
        for (column, code), rows in sorted(self.codes.items()):
            low = float(self.low[column])
            high = float(self.high[column])
            suspect = Suspect(column=column, code=code, rows=rows, low=low, high=high)
            if suspect.is_far:
                suspects.append(suspect)
        return suspects


def code_as_typed(code: float) -> str:
    """Write a code as a user would type it, without the stray digits of a 32-bit float.

    Example:
        >>> code_as_typed(-999.0), code_as_typed(float(np.float32(99.99)))
        ('-999', '99.99')
    """
    if code % 1 == 0 and abs(code) < 10 ** (_MOST_DIGITS + 1):
        return f"{code:.0f}"
    if abs(code) < _EIGHT_DIGITS_FROM:
        return f"{code:.7g}"
    return f"{code:.8g}"


def describe_suspect(name: str, suspect: Suspect, rows: Sequence[str]) -> str:
    """Word a suspect code, given its column's name and the names of the first rows that have it."""
    return msg(
        "codes.found",
        name=name,
        code=code_as_typed(suspect.code),
        rows=msg("count.rows", n=suspect.rows),
        which=listed(rows, EXAMPLES, suspect.rows),
        low=suspect.low,
        high=suspect.high,
    )
