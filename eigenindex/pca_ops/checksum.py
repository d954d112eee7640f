"""A checksum of rows that ignores their order, but notices any changed or swapped cell."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from eigenindex.pca_ops.arrays import Matrix

Hashes = NDArray[np.uint64]


def checksum(x: Matrix, identity: Hashes, spare: Matrix) -> int:
    """The sum, modulo 2⁶⁴, of a hash of each row of (p, n) data together with its `identity`.

    `spare` has the shape of `x` and is overwritten.
    """
    bits, folded = x.view(np.uint64), spare.view(np.uint64)
    # Round numbers differ only in their high bits, which a product modulo 2⁶⁴ would mostly lose.
    np.right_shift(bits, np.uint64(32), out=folded)
    folded ^= bits
    return int(_mix(np.einsum("j,jn->n", _multipliers(len(x)), folded) + identity).sum())


@cache
def _multipliers(count: int) -> Hashes:
    """Odd, so that a change in one cell always changes the sum."""
    return _mix(np.arange(1, count + 1, dtype=np.uint64)) | np.uint64(1)


def _mix(values: Hashes) -> Hashes:
    """The finaliser of SplitMix64."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values = (values ^ (values >> np.uint64(shift))) * np.uint64(factor)
    return values ^ (values >> np.uint64(31))
