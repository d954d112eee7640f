"""Turning components: the sign rule, and varimax rotation."""

from collections.abc import Sequence

import numpy as np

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


def varimax(loadings: Matrix, tolerance: float = 1e-12) -> Matrix:
    """The (k, k) rotation of (p, k) loadings, with Kaiser normalisation, to convergence.

    It equals ``varimax(loadings, eps = 1e-14)$rotmat`` in R, up to order and sign.
    """
    k = loadings.shape[1]
    if k == 1:
        return np.eye(1)
    length = np.linalg.norm(loadings, axis=1, keepdims=True)
    # An indicator outside the kept components has a direction made only of rounding.
    x = loadings / np.where(length > 1e-8, length, np.inf)
    rotation, reached = np.eye(k), 0.0
    for _ in range(300):
        z = x @ rotation
        squares = z * z
        left, values, right = np.linalg.svd(x.T @ (z * (squares - squares.mean(axis=0))))
        if values.sum() <= reached * (1 + max(tolerance**2, 1e-14)) + 1e-12:
            break
        rotation, reached = left @ right, values.sum()
    return _polish(x, rotation, tolerance)


def _polish(x: Matrix, rotation: Matrix, tolerance: float) -> Matrix:
    """Kaiser's rotations of pairs of components.

    R's iteration, used above to reach the same optimum as R, stalls or swings on symmetric
    loadings such as those of two indicators. These steps never lower the criterion.
    """
    p, k = x.shape
    both = np.vstack([x @ rotation, rotation])
    seats = np.arange(k + k % 2)
    rounds = []
    for _ in range(len(seats) - 1):
        a, b = seats[: len(seats) // 2], seats[::-1][: len(seats) // 2]
        rounds.append((a[(a < k) & (b < k)], b[(a < k) & (b < k)]))
        seats = np.concatenate([seats[:1], np.roll(seats[1:], 1)])
    for _ in range(2000):
        largest = 0.0
        for a, b in rounds:
            first, second = both[:, a], both[:, b]
            square = np.square(first[:p] + 1j * second[:p])
            pull = np.square(square).sum(axis=0) - square.sum(axis=0) ** 2 / p
            angle = np.where(np.abs(pull) > 1e-12, np.angle(pull) / 4, 0.0)
            both[:, a] = first * np.cos(angle) + second * np.sin(angle)
            both[:, b] = second * np.cos(angle) - first * np.sin(angle)
            largest = max(largest, float(np.abs(angle).max()))
        if largest < tolerance:
            break
    return both[p:]
