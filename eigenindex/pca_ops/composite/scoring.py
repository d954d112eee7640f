"""Scores of rows under a solution, and how unusual each row is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.composite.aggregations import AGGREGATIONS, weighted_sum
from eigenindex.pca_ops.composite.solution import Solution

UNUSUAL = 0.01


@dataclass(frozen=True)
class Projection:
    """Where n rows lie with respect to the kept components."""

    raw: Matrix  # (k, n) raw component scores
    t2: Vector
    residual: Vector


def score_step(sd: float) -> float:
    """The power of two that scores are multiples of."""
    return float(np.ldexp(1.0, int(np.frexp(sd)[1]) - 43))


def snap(scores: Vector, sd: float) -> Vector:
    """Round to about 2e-13 standard deviations.

    Rows that differ but have the same score in exact arithmetic, such as (1, 2) and (2, 1)
    under equal weights, then tie instead of being ordered by rounding error.
    """
    step = score_step(sd)
    snapped: Vector = np.rint(scores / step) * step + 0.0  # adding 0.0 turns -0.0 into 0.0
    return snapped


def unrounded(solution: Solution, centred: Matrix) -> Vector:
    """The scores of (p, n) data from which the solution's center has been taken."""
    if solution.nonlinear:
        total = solution.stretch * solution.nonlinear.score(centred + solution.center[:, None])
    else:
        total = weighted_sum(solution.weights / solution.scale, centred)
    return total + solution.constant


def scores_of(solution: Solution, centred: Matrix) -> Vector:
    """The scores as they are published."""
    return snap(unrounded(solution, centred), solution.score_sd)


def contributions_of(solution: Solution, centred: Matrix) -> tuple[Matrix, Vector]:
    """The (p, n) parts of the scores, and the constant that completes each sum.

    Those of a geometric mean are parts of its logarithm, before any `score_scale`.
    """
    x = centred + solution.center[:, None]
    if not (tree := solution.nonlinear):
        weights, center, scale, constant = solution.terms
        shifted = centred if center is solution.center else x
        return shifted * (weights / scale)[:, None], np.full(x.shape[1], constant)
    if tree.aggregate == "geometric":
        return tree.parts(x), np.zeros(x.shape[1])
    parts = solution.stretch * tree.parts(x)
    return parts, snap(unrounded(solution, centred) - parts.sum(axis=0), 1e3 * solution.score_sd)


def steps_of(solution: Solution, start: Matrix, end: Matrix) -> Matrix:
    """The (p, n) parts of the change of score between two sets of centred values."""
    slopes = (solution.weights / solution.scale)[:, None]
    if tree := solution.nonlinear:
        center = solution.center[:, None]
        slopes = solution.stretch * tree.slopes(start + center, end + center)
    steps: Matrix = (end - start) * slopes
    return steps


def pillar_scores(solution: Solution, centred: Matrix) -> Matrix:
    """The score of each of the tree's pillars, as (pillars, n)."""
    pillars = solution.tree.pillars if solution.tree else []
    if solution.nonlinear:
        x = centred + solution.center[:, None]
        return snap(np.array([pillar.score(x) for pillar in pillars]), 1.0)
    each = ((one, sorted(one.columns), one.coefficients(len(centred))) for one in pillars)
    return snap(np.array([weighted_sum(w[j], centred[j]) + one.mean for one, j, w in each]), 1.0)


def score_sql(solution: Solution, values: Sequence[str], number: Callable[[float], str]) -> str:
    """`scores_of` as SQL, given SQL for each value and a way to write a number."""
    if solution.nonlinear:
        total = f"{number(solution.stretch)} * {solution.nonlinear.sql(values, number)}"
    else:
        centred = [f"({x} - {number(c)})" for x, c in zip(values, solution.center, strict=True)]
        weights = list(map(number, solution.weights / solution.scale))
        total = AGGREGATIONS["mean"].sql(weights, centred)
    step = number(score_step(solution.score_sd))
    return f"round(({number(solution.constant)} + {total}) / {step}) * {step}"


def project(solution: Solution, centred: Matrix) -> Projection:
    """Project centred (p, n) data. It is overwritten with ``importance · z``."""
    centred *= (solution.importance / solution.scale)[:, None]
    raw = solution.vectors.T @ centred
    squares = np.square(raw)
    t2 = (1 / solution.eigenvalues[: solution.kept]) @ squares
    length = np.einsum("ij,ij->j", centred, centred)
    residual = length - squares.sum(axis=0)
    residual[residual < length * 1e-13] = 0.0
    return Projection(raw, t2, residual)


def reconstruct(solution: Solution, x: Matrix, count: int) -> Matrix:
    """(p, n) data as the first `count` unrotated components describe it, in its own units."""
    multiplier = (solution.importance / solution.scale)[:, None]
    vectors = solution.vectors[:, :count]
    center = solution.center[:, None]
    return vectors @ (vectors.T @ ((x - center) * multiplier)) / multiplier + center


def unusual_limits(solution: Solution, rows: int) -> tuple[float, float]:
    """The `t2` and the `residual` that 1% of normally distributed fitted rows exceed.

    The first is exact (Tracy, Young and Mason); the second is Box's approximation.
    """
    from scipy.special import betaincinv, chdtri

    k, rest = solution.kept, solution.eigenvalues[solution.kept :]
    t2 = residual = np.inf
    if rows > k + 1:
        t2 = (rows - 1) ** 2 / rows * betaincinv(k / 2, (rows - k - 1) / 2, 1 - UNUSUAL)
    if rest.any():
        size = np.square(rest).sum() / rest.sum()
        residual = size * chdtri(rest.sum() / size, UNUSUAL)
    return float(t2), float(residual)


def blame(solution: Solution, analysed: Matrix, raw: Matrix) -> tuple[Matrix, Matrix]:
    """Each indicator's part of `t2` and of `residual`, both (p, n), from what `project` left."""
    leverage = solution.vectors @ (raw / solution.eigenvalues[: solution.kept, None])
    return analysed * leverage, np.square(analysed - solution.vectors @ raw)
