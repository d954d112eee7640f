"""Hashes of rows, whose sum ignores their order but notices any changed or swapped cell."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from eigenindex.pca_ops.arrays import Matrix

Hashes = NDArray[np.uint64]


def row_hashes(x: Matrix, identity: Hashes) -> Hashes:
    """A hash of each row of (p, n) data together with its `identity`."""
    bits = x.view(np.uint64)
    # Round numbers differ only in their high bits, which a product modulo 2⁶⁴ would mostly lose.
    folded = bits >> np.uint64(32)
    folded ^= bits
    return _mix(np.einsum("j,jn->n", _multipliers(len(x)), folded) + identity)


@cache
def _multipliers(count: int) -> Hashes:
    """Odd, so that a change in one cell always changes the sum."""
    return _mix(np.arange(1, count + 1, dtype=np.uint64)) | np.uint64(1)


def _mix(values: Hashes) -> Hashes:
    """The finaliser of SplitMix64."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values = (values ^ (values >> np.uint64(shift))) * np.uint64(factor)
    return values ^ (values >> np.uint64(31))
