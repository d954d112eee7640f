"""The sign rule, and how firmly the data support a sign."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from eigenindex.pca_ops.arrays import Matrix, Vector

# An entry or a sum of a unit vector that is this small is zero to rounding.
ZERO = 1e-8


def voters(direction: Vector) -> Vector:
    """What each indicator's entry counts for: its direction, or 1 when none has one."""
    return direction if direction.any() else np.ones(len(direction))


def orientation(vectors: Matrix, direction: Vector, names: Sequence[str]) -> Vector:
    """The ±1 that makes each of (p, k) vectors sum above zero, `lower` indicators reversed.

    `direction` is 1 for higher, -1 for lower and 0 for free. Where the sum is zero, the first
    indicator by name with an entry decides.
    """
    unit = vectors / np.linalg.norm(vectors, axis=0)
    sums = voters(direction) @ unit
    for component in np.flatnonzero(np.abs(sums) < ZERO):
        entered = np.flatnonzero(np.abs(unit[:, component]) >= ZERO).tolist()
        first = min(entered, key=lambda j: names[j])
        sums[component] = unit[first, component] * (direction[first] or 1.0)
    return np.where(sums < 0, -1.0, 1.0)


def flip_chance(
    eigenvalues: Vector, vectors: Matrix, vote: Vector, component: int, rows: int
) -> float:
    """The chance that a fresh sample reverses the sign of ``vote · eigenvector``.

    It uses Anderson's large-sample variance of an eigenvector. `vectors` are all the (p, r)
    eigenvectors that are not null.
    """
    sums = vote @ vectors
    own = eigenvalues[component]
    others = np.delete(eigenvalues[: len(sums)], component)
    gaps = np.maximum(np.abs(own - others), own * 1e-9)
    variance = (own * others / gaps**2 * np.delete(sums, component) ** 2).sum() / rows
    return float(ndtr(-abs(sums[component]) / max(np.sqrt(variance), ZERO)))
