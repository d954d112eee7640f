"""The two ways in which components are turned: the rule for their signs, and varimax rotation.

An eigenvector is as valid with its sign reversed, and libraries differ in which one they give.
Every fit applies the sign rule, so that a ranking never turns upside down between runs. Rotation
is optional, and makes each indicator load mostly on one component.
"""

from collections.abc import Sequence

import numpy as np

from eigenindex.pca_ops.arrays import Integers, Matrix, Vector

# An entry of a unit vector, or a sum of entries, that is this small is zero but for rounding.
NEGLIGIBLE_ENTRY = 1e-8

# Varimax ends when no pair of components turns by more than such an angle, in radians. The rough
# one is enough for a refit that only gives ranks.
PRECISE_ANGLE = 1e-12
ROUGH_ANGLE = 1e-5
# R's iteration ends when its criterion grows by less than this fraction, or at all by rounding.
_LEAST_RELATIVE_GAIN = 1e-14
_ROUNDING = 1e-12
# These only bound the time that loadings without a clear optimum can take.
_MOST_ITERATIONS = 300
_MOST_SWEEPS = 2000


def sign_votes(direction: Vector) -> Vector:
    """Give what each indicator counts for in the sign rule: its direction, or 1 if none has one."""
    if direction.any():
        return direction
    return np.ones(len(direction))


def orientation(vectors: Matrix, direction: Vector, names: Sequence[str]) -> Vector:
    """Choose the signs that make the entries of each vector sum above zero.

    The entries of indicators of which less is better are reversed first. Where the sum is zero,
    the first indicator by name that has an entry decides, so the order of columns never matters.

    Args:
        vectors: The (p, k) eigenvectors or loadings.
        direction: For each indicator, 1 if more is better, -1 if less is, and 0 if it is free.
        names: The indicators' names.

    Returns:
        The (k,) factors, 1 or -1, to multiply the vectors by.

    Example:
        >>> vectors = np.array([[-0.6], [0.8]])
        >>> orientation(vectors, np.array([1.0, -1.0]), ["income", "crime"])
        array([-1.])
    """
    unit = vectors / np.linalg.norm(vectors, axis=0)
    sums = sign_votes(direction) @ unit
    for component in np.flatnonzero(np.abs(sums) < NEGLIGIBLE_ENTRY):
        with_entry = np.flatnonzero(np.abs(unit[:, component]) >= NEGLIGIBLE_ENTRY).tolist()
        decider = min(with_entry, key=lambda indicator: names[indicator])
        sums[component] = unit[decider, component]
        if direction[decider] < 0:
            sums[component] *= -1
    return np.where(sums < 0, -1.0, 1.0)


def varimax(loadings: Matrix, tolerance: float = PRECISE_ANGLE) -> Matrix:
    """Find the (k, k) varimax rotation of (p, k) loadings, with Kaiser normalisation.

    It runs to convergence, and equals ``varimax(loadings, eps = 1e-14)$rotmat`` in R but for the
    order and the signs of its columns. The rotated loadings are ``loadings @ rotation``.

    Example:
        >>> loadings = np.array([[0.6, 0.6], [0.5, 0.5], [0.6, -0.6]])
        >>> rotated = loadings @ varimax(loadings)
        >>> np.sort(np.abs(rotated), axis=1).round(2)
        array([[0.  , 0.85],
               [0.  , 0.71],
               [0.  , 0.85]])
    """
    if loadings.shape[1] == 1:
        return np.eye(1)
    length = np.linalg.norm(loadings, axis=1, keepdims=True)
    # An indicator outside the kept components has a direction made only of rounding.
    normalised = loadings / np.where(length > NEGLIGIBLE_ENTRY, length, np.inf)
    rotation = _rotate_as_r_does(normalised, tolerance)
    return _rotate_pairs(normalised, rotation, tolerance)


def _rotate_as_r_does(normalised: Matrix, tolerance: float) -> Matrix:
    """Follow R's iteration, so that among several optima the same one is reached."""
    least_gain = max(tolerance**2, _LEAST_RELATIVE_GAIN)
    rotation = np.eye(normalised.shape[1])
    criterion = 0.0
    for _ in range(_MOST_ITERATIONS):
        rotated = normalised @ rotation
        squares = rotated * rotated
        gradient = normalised.T @ (rotated * (squares - squares.mean(axis=0)))
        left, singular_values, right = np.linalg.svd(gradient)
        if singular_values.sum() <= criterion * (1 + least_gain) + _ROUNDING:
            break
        rotation = left @ right
        criterion = singular_values.sum()
    return rotation


def _rotate_pairs(normalised: Matrix, rotation: Matrix, tolerance: float) -> Matrix:
    """Finish a rotation with Kaiser's own method, which turns two components at a time.

    R's iteration stalls or swings on symmetric loadings, such as those of two indicators. These
    steps never lower the criterion.
    """
    indicators, components = normalised.shape
    # The rotation so far is stacked under the loadings, so that each step turns both.
    stacked = np.vstack([normalised @ rotation, rotation])
    rounds = _round_robin(components)
    for _ in range(_MOST_SWEEPS):
        largest_angle = 0.0
        for first_columns, second_columns in rounds:
            first = stacked[:, first_columns]
            second = stacked[:, second_columns]
            angle = _best_angles(first[:indicators], second[:indicators])
            stacked[:, first_columns] = first * np.cos(angle) + second * np.sin(angle)
            stacked[:, second_columns] = second * np.cos(angle) - first * np.sin(angle)
            largest_angle = max(largest_angle, float(np.abs(angle).max()))
        if largest_angle < tolerance:
            break
    return stacked[indicators:]


def _best_angles(first: Matrix, second: Matrix) -> Vector:
    """Give the angle that maximises the criterion, for each pair of columns of loadings.

    With a pair's loadings as complex numbers, it is a quarter of the argument of the sum below.
    """
    squares = np.square(first + 1j * second)
    pull = np.square(squares).sum(axis=0) - squares.sum(axis=0) ** 2 / len(first)
    return np.where(np.abs(pull) > _ROUNDING, np.angle(pull) / 4, 0.0)


def _round_robin(components: int) -> list[tuple[Integers, Integers]]:
    """Arrange all pairs of components in rounds, as a tournament does.

    No component occurs twice in a round, so all its pairs can be turned at once. A round is the
    first members of its pairs, and the second members.
    """
    # An odd number gets a spare seat, and whoever faces it sits that round out.
    seats = np.arange(components + components % 2)
    half = len(seats) // 2
    rounds = []
    for _ in range(len(seats) - 1):
        first = seats[:half]
        second = seats[::-1][:half]
        playing = (first < components) & (second < components)
        rounds.append((first[playing], second[playing]))
        seats = np.concatenate([seats[:1], np.roll(seats[1:], 1)])
    return rounds
