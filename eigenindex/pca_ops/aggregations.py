"""The ways to combine weighted values into a score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from eigenindex.pca_ops.arrays import Matrix, Vector


@dataclass(frozen=True)
class Aggregation:
    """A function of (p,) weights and (p, n) values, and the same of their SQL.

    Equal rows must get equal bits. Only `WEIGHTED_SUM` has parts that add up to the score.
    """

    apply: Callable[[Vector, Matrix], Vector]
    sql: Callable[[Sequence[str], Sequence[str]], str]


def weighted_sum(coefficients: Vector, x: Matrix) -> Vector:
    """``coefficients · x`` for (p, n) data, the same to the bit for equal rows.

    BLAS treats the rows at a block's edge differently from the rest, which would split ties.
    """
    total, term = np.zeros(x.shape[1]), np.empty(x.shape[1])
    for coefficient, column in zip(coefficients.tolist(), x, strict=True):
        total += np.multiply(column, coefficient, out=term)
    return total


def _sum_sql(weights: Sequence[str], values: Sequence[str]) -> str:
    terms = ",\n  ".join(f"{w} * {x}" for w, x in zip(weights, values, strict=True))
    return f"list_sum([\n  {terms}])"


def _closeness(weights: Vector, y: Matrix) -> Vector:
    """Distance from the worst (0), over that plus distance from the best (1)."""
    worst, best = (np.sqrt(weighted_sum(weights**2, np.square(y - ideal))) for ideal in (0, 1))
    closeness: Vector = worst / (worst + best)
    return closeness


def _closeness_sql(weights: Sequence[str], values: Sequence[str]) -> str:
    squares = [f"{weight} ** 2" for weight in weights]
    worst, best = (
        f"sqrt({_sum_sql(squares, [f'({y} - {ideal}) ** 2' for y in values])})" for ideal in (0, 1)
    )
    return f"{worst} / ({worst} + {best})"


WEIGHTED_SUM = Aggregation(weighted_sum, _sum_sql)
CLOSENESS = Aggregation(_closeness, _closeness_sql)
