"""Dividing the periods into spans: runs of periods whose results are stored in files of their own.

A later run shares the files of each span whose rows have not changed, and redoes only the others.
That is why appending a month to a long panel costs little.
"""

import hashlib
from collections.abc import Mapping
from itertools import pairwise

# A smaller table is one span: it is ranked in a moment, and refitted as a whole for its intervals.
FEWEST_ROWS = 20_001
# The usual span has at least this many rows. Smaller files would cost more than they save.
SHORTEST = 8_192
# A judgement between the work that one change causes and the number of files in a run.
_MOST_SPANS = 128
# Each span keeps a matrix of cross-products, which grows with the square of this.
_MOST_INDICATORS = 500


def spans(periods: Mapping[str, int], indicators: int) -> tuple[range, ...]:
    """Group periods into spans. A large period is a span of its own.

    Whether a span ends at a small period depends on that period alone: a hash of its label is
    compared with its size. So adding, dropping or correcting one period leaves the other spans as
    they were, which cutting after every so many rows would not.

    Args:
        periods: The number of rows in each period, in order.
        indicators: How many columns the model has.

    Returns:
        For each span, the places of its periods.

    >>> spans({"2019": 50_000, "2020": 50_000}, indicators=10)
    (range(0, 1), range(1, 2))
    >>> spans({"2019": 50, "2020": 50}, indicators=10)
    (range(0, 2),)
    """
    total_rows = sum(periods.values())
    cuts = {0, len(periods)}
    if total_rows >= FEWEST_ROWS and indicators <= _MOST_INDICATORS:
        # A power of two, so that it changes only when the table has doubled.
        usual_rows = max(2 ** (total_rows // _MOST_SPANS).bit_length(), SHORTEST)
        for place, (label, rows) in enumerate(periods.items()):
            if rows >= usual_rows:
                cuts.add(place)
            if rows > usual_rows * _hashed_fraction(label):
                cuts.add(place + 1)
    return tuple(range(start, stop) for start, stop in pairwise(sorted(cuts)))


def _hashed_fraction(label: str) -> float:
    """Give a number from 0 to 1 that looks random, but is always the same for one label."""
    return int.from_bytes(hashlib.sha256(label.encode()).digest()[:4]) / 2**32
