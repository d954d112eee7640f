"""Hashes of rows, from which a run tells whether its source has changed.

A scan hashes each batch that it reads, and adds the hashes up modulo 2⁶⁴. That sum ignores the
order of the rows, but notices a changed cell, and values that swapped rows or columns. It guards
against accidents and is not cryptographic. Sums are stored, so the arithmetic must not change.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from eigenindex.pca_ops.arrays import Matrix

Hashes = NDArray[np.uint64]


def row_hashes(x: Matrix, identity: Hashes) -> Hashes:
    """Hash the bits of each row of (p, n) data, together with a hash that identifies the row.

    Example:
        >>> x = np.array([[1.0, 2.0], [3.0, 4.0]])
        >>> keys = np.array([10, 20], np.uint64)
        >>> total = row_hashes(x, keys).sum()
        >>> bool(total == row_hashes(x[:, ::-1].copy(), keys[::-1]).sum())  # in another order
        True
        >>> bool(total == row_hashes(x[:, ::-1].copy(), keys).sum())  # under each other's keys
        False
    """
    bits = x.view(np.uint64)
    # Round numbers differ only in their high bits, which a product modulo 2⁶⁴ would mostly lose.
    # So the high half is folded onto the low half.
    folded = bits >> np.uint64(32)
    folded ^= bits
    weighted_sums = np.einsum("j,jn->n", _column_multipliers(len(x)), folded)
    return _scramble(weighted_sums + identity)


@cache
def _column_multipliers(columns: int) -> Hashes:
    """Give each column a multiplier. It is odd, so that a change in one cell changes the sum."""
    return _scramble(np.arange(1, columns + 1, dtype=np.uint64)) | np.uint64(1)


def _scramble(values: Hashes) -> Hashes:
    """Let every bit affect all the others. The shifts and factors are those of SplitMix64."""
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))
