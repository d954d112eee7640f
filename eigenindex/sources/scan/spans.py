"""Dividing the periods into spans, each of which a later run can share or redo."""

import hashlib
from collections.abc import Mapping
from itertools import pairwise

# A smaller table is one span: it is ranked in a moment, and refitted as a whole for its intervals.
FEWEST_ROWS = 20_001
SHORTEST = 8_192
# Each span keeps a matrix of cross-products.
_MOST_INDICATORS = 500


def spans(periods: Mapping[str, int], indicators: int) -> tuple[range, ...]:
    """About 128 spans at most, given each period's rows. A large period is a span of its own.

    Whether a span ends at a small period depends on that period alone, so that adding, dropping
    or correcting one leaves the other spans as they were.
    """
    total, cuts = sum(periods.values()), {0, len(periods)}
    usual = max(1 << (total // 128).bit_length(), SHORTEST)
    if total >= FEWEST_ROWS and indicators <= _MOST_INDICATORS:
        for place, (label, rows) in enumerate(periods.items()):
            if rows >= usual:
                cuts.add(place)
            if rows > usual * _draw(label):
                cuts.add(place + 1)
    return tuple(range(start, stop) for start, stop in pairwise(sorted(cuts)))


def _draw(label: str) -> float:
    return int.from_bytes(hashlib.sha256(label.encode()).digest()[:4]) / 2**32
