"""Applying a fitted solution to rows: their scores, the parts of those, and how unusual they are.

A run calls these on every batch once the model is fitted, and explanations call them on single
rows. Most take `centred`, the (p, n) prepared values less the solution's center, which
`Model.centred` gives.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.composite.aggregations import AGGREGATIONS, weighted_sum
from eigenindex.pca_ops.composite.solution import Solution

# A row is unusual if it lies further out than all but this share of normally distributed rows.
UNUSUAL_SHARE = 0.01
# Scores keep this many of a float64's 53 bits, counted from their standard deviation down. The
# other ten leave room for the rounding errors of a sum.
_SCORE_BITS = 43
# What is left when the parts are taken from a score has the errors of both, so it is rounded this
# many times more coarsely. A remainder that should be 0 then is 0.
_REMAINDER_COARSENESS = 1e3
# A residual under this fraction of the row's squared length is the rounding of a subtraction.
_NEGLIGIBLE_RESIDUAL = 1e-13


@dataclass(frozen=True)
class Projection:
    """Where n rows lie with respect to the k kept components.

    Attributes:
        raw: The (k, n) raw component scores.
        t2: Hotelling's T², the squared distance from the center within the kept components.
        residual: The squared distance from the space of the kept components.
    """

    raw: Matrix
    t2: Vector
    residual: Vector


class Contributions(NamedTuple):
    """Scores as sums: the indicators' (p, n) `parts`, and the (n,) `constant` that they lack."""

    parts: Matrix
    constant: Vector


class UnusualLimits(NamedTuple):
    """The values of `Projection.t2` and `Projection.residual` beyond which a row is unusual."""

    t2: float
    residual: float


class Blame(NamedTuple):
    """Each indicator's part of `Projection.t2` and of `Projection.residual`, both (p, n)."""

    t2: Matrix
    residual: Matrix


def score_step(sd: float) -> float:
    """Give the power of two that scores of this standard deviation are multiples of."""
    _, exponent = np.frexp(sd)
    return float(np.ldexp(1.0, int(exponent) - _SCORE_BITS))


def round_scores(scores: Vector, sd: float) -> Vector:
    """Round scores to about 2e-13 of their standard deviation.

    Rows that differ but have the same score in exact arithmetic, such as (1, 2) and (2, 1) under
    equal weights, then tie instead of being ordered by rounding error.

    Example:
        >>> first, second = round_scores(np.array([0.1 + 0.2, 0.3]), sd=1.0)
        >>> bool(first == second)
        True
    """
    step = score_step(sd)
    snapped: Vector = np.rint(scores / step) * step + 0.0  # adding 0.0 turns -0.0 into 0.0
    return snapped


def unrounded(solution: Solution, centred: Matrix) -> Vector:
    """Give the scores of some rows before `round_scores` rounds them."""
    tree = solution.nonlinear
    if tree:
        total = solution.stretch * tree.score(_uncentred(solution, centred))
    else:
        total = weighted_sum(solution.weights / solution.scale, centred)
    return total + solution.constant


def scores_of(solution: Solution, centred: Matrix) -> Vector:
    """Give the scores of some rows as they are published."""
    return round_scores(unrounded(solution, centred), solution.score_sd)


def score_sql(solution: Solution, values: Sequence[str], number: Callable[[float], str]) -> str:
    """Write `scores_of` as SQL, given SQL for each prepared value and a way to write a number."""
    tree = solution.nonlinear
    if tree:
        total = f"{number(solution.stretch)} * {tree.sql(values, number)}"
    else:
        centred = [
            f"({value} - {number(center)})"
            for value, center in zip(values, solution.center, strict=True)
        ]
        weights = [number(weight) for weight in solution.weights / solution.scale]
        total = AGGREGATIONS["mean"].sql(weights, centred)
    step = number(score_step(solution.score_sd))
    return f"round(({number(solution.constant)} + {total}) / {step}) * {step}"


def contributions_of(solution: Solution, centred: Matrix) -> Contributions:
    """Share each row's score out among the indicators. The solution must be `additive`.

    Those of a geometric mean are parts of the score's logarithm, before any `score_scale`.
    """
    rows = centred.shape[1]
    tree = solution.nonlinear
    if not tree:
        terms = solution.terms
        values = centred
        if not solution.shown_centred:
            values = _uncentred(solution, centred)
        parts = values * (terms.weights / terms.scale)[:, None]
        return Contributions(parts, constant=np.full(rows, terms.constant))
    parts = tree.parts(_uncentred(solution, centred))
    if tree.aggregate == "geometric":
        return Contributions(parts, constant=np.zeros(rows))
    parts = solution.stretch * parts
    remainder = unrounded(solution, centred) - parts.sum(axis=0)
    return Contributions(
        parts, constant=round_scores(remainder, _REMAINDER_COARSENESS * solution.score_sd)
    )


def steps_of(solution: Solution, start: Matrix, end: Matrix) -> Matrix:
    """Share the change of score between two sets of centred values out, as (p, n) parts."""
    tree = solution.nonlinear
    if tree:
        tree_slopes = tree.slopes(_uncentred(solution, start), _uncentred(solution, end))
        slopes = solution.stretch * tree_slopes
    else:
        slopes = (solution.weights / solution.scale)[:, None]
    steps: Matrix = (end - start) * slopes
    return steps


def pillar_scores(solution: Solution, centred: Matrix) -> Matrix:
    """Give the (pillars, n) scores of every pillar, in the order of `Node.pillars`."""
    if not solution.tree:
        return np.empty((0, centred.shape[1]))
    if solution.nonlinear:
        x = _uncentred(solution, centred)
        return round_scores(np.array([pillar.score(x) for pillar in solution.tree.pillars]), sd=1.0)
    scores = []
    for pillar in solution.tree.pillars:
        columns = sorted(pillar.columns)
        coefficients = pillar.coefficients(len(centred))[columns]
        scores.append(weighted_sum(coefficients, centred[columns]) + pillar.mean)
    return round_scores(np.array(scores), sd=1.0)


def project(solution: Solution, centred: Matrix) -> Projection:
    """Project some rows onto the kept components.

    To spare a copy of every batch, `centred` is overwritten with the values as they are analysed,
    ``importance * z``. `blame` takes those.
    """
    analysed = centred
    analysed *= (solution.importance / solution.scale)[:, None]
    raw = solution.vectors.T @ analysed
    squares = np.square(raw)
    t2 = (1 / solution.eigenvalues[: solution.kept]) @ squares
    squared_length = np.einsum("ij,ij->j", analysed, analysed)
    residual = squared_length - squares.sum(axis=0)
    residual[residual < squared_length * _NEGLIGIBLE_RESIDUAL] = 0.0
    return Projection(raw, t2, residual)


def reconstruct(solution: Solution, x: Matrix, count: int) -> Matrix:
    """Give (p, n) prepared values as the first `count` unrotated components describe them."""
    multiplier = (solution.importance / solution.scale)[:, None]
    vectors = solution.vectors[:, :count]
    center = solution.center[:, None]
    component_scores = vectors.T @ ((x - center) * multiplier)
    return vectors @ component_scores / multiplier + center


def unusual_limits(solution: Solution, rows: int) -> UnusualLimits:
    """Give the limits that `UNUSUAL_SHARE` of so many normally distributed fitted rows exceed.

    That of T² is exact, from Tracy, Young and Mason's beta distribution. That of the residual is
    Box's approximation by a scaled chi-squared distribution. A limit is infinite where the figure
    cannot tell rows apart.
    """
    from scipy.special import betaincinv, chdtri

    k = solution.kept
    t2 = np.inf
    if rows > k + 1:
        t2 = (rows - 1) ** 2 / rows * betaincinv(k / 2, (rows - k - 1) / 2, 1 - UNUSUAL_SHARE)
    dropped_eigenvalues = solution.eigenvalues[k:]
    residual = np.inf
    if dropped_eigenvalues.any():
        scale = np.square(dropped_eigenvalues).sum() / dropped_eigenvalues.sum()
        df = dropped_eigenvalues.sum() / scale
        residual = scale * chdtri(df, UNUSUAL_SHARE)
    return UnusualLimits(t2=float(t2), residual=float(residual))


def blame(solution: Solution, analysed: Matrix, raw: Matrix) -> Blame:
    """Share the T² and the residual of some rows out among the indicators.

    Args:
        solution: The solution that the rows were projected under.
        analysed: The (p, n) values that `project` left in its argument.
        raw: The (k, n) raw component scores of its result.
    """
    leverage = solution.vectors @ (raw / solution.eigenvalues[: solution.kept, None])
    return Blame(t2=analysed * leverage, residual=np.square(analysed - solution.vectors @ raw))


def _uncentred(solution: Solution, centred: Matrix) -> Matrix:
    """Give back the prepared values, which a tree's nodes take."""
    return centred + solution.center[:, None]
