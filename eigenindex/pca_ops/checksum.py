"""A checksum of rows that ignores their order, but notices any changed or swapped cell."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from eigenindex.pca_ops.arrays import Matrix

Hashes = NDArray[np.uint64]

_CACHED_CELLS = 64_000


def checksum(x: Matrix, identity: Hashes) -> int:
    """The sum, modulo 2⁶⁴, of a hash of each row of (p, n) data together with its `identity`."""
    bits, multipliers, total = x.view(np.uint64), _multipliers(len(x)), identity.copy()
    spare = np.empty((max(_CACHED_CELLS // x.shape[1], 1), x.shape[1]), np.uint64)
    for start in range(0, len(x), len(spare)):
        some = bits[start : start + len(spare)]
        # Round numbers differ only in their high bits, which a product would mostly lose.
        folded = np.right_shift(some, np.uint64(32), out=spare[: len(some)])
        folded ^= some
        total += np.einsum("j,jn->n", multipliers[start : start + len(spare)], folded)
    return int(_mix(total).sum())


@cache
def _multipliers(count: int) -> Hashes:
    """Odd, so that a change in one cell always changes the sum."""
    return _mix(np.arange(1, count + 1, dtype=np.uint64)) | np.uint64(1)


def _mix(values: Hashes) -> Hashes:
    """The finaliser of SplitMix64."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values = (values ^ (values >> np.uint64(shift))) * np.uint64(factor)
    return values ^ (values >> np.uint64(31))
