"""The ways to combine weighted values into a score, under the names that definitions use.

`AGGREGATIONS` is the one table of them. Every pillar of a fitted index names an entry, which scores
rows in NumPy during a run, and writes the same formula as SQL for the stored scorer.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from eigenindex.pca_ops.arrays import Matrix, Vector

# Stands in for 0 where a logarithm must stay finite. It is near the smallest normal float64.
ALMOST_ZERO = 1e-300
# Dividing by a smaller change of a logarithm would give mostly rounding, so its limit is used.
_LEAST_LOG_CHANGE = 1e-8


@dataclass(frozen=True, kw_only=True)
class Aggregation:
    """A way to combine p weighted values.

    Attributes:
        apply: Gives the scores, from (p,) weights and (p, n) values. Equal rows must get equal
            scores to the last bit, or they would not tie.
        sql: Gives the same as SQL, from SQL for each weight and for each value.
        slopes: Shares out a change of the score. From the weights and the values before and after,
            it gives (p, n) multipliers of each value's change, whose products sum to the score's
            change. None if the score has no additive parts.
        bounded: Whether it takes only values from 0 to 1.
        offered: Whether a definition may name it. Otherwise it comes with a method.
    """

    apply: Callable[[Vector, Matrix], Vector]
    sql: Callable[[Sequence[str], Sequence[str]], str]
    slopes: Callable[[Vector, Matrix, Matrix], Matrix] | None
    bounded: bool = True
    offered: bool = True


def weighted_sum(coefficients: Vector, x: Matrix) -> Vector:
    """Give ``coefficients @ x`` for (p, n) data, such that equal rows get exactly equal sums.

    The ``@`` of BLAS treats the rows at the edge of a block differently from the rest, which would
    split ties. `einsum` adds one column after another, in the same way for every row.

    Example:
        >>> weighted_sum(np.array([0.5, 2.0]), np.array([[2.0, 4.0], [1.0, 0.0]]))
        array([3., 2.])
    """
    rows = x.shape[1]
    # `einsum` takes another route for a single row, and for data that is stored row by row.
    if rows == 1:
        x = x.repeat(2, axis=1)
    total: Vector = np.einsum("i,ij->j", coefficients, np.ascontiguousarray(x))
    return total[:rows]


def _sum_sql(weights: Sequence[str], values: Sequence[str]) -> str:
    terms = [f"{weight} * {value}" for weight, value in zip(weights, values, strict=True)]
    # A list, since a chain of + over hundreds of indicators would nest too deep.
    return "list_sum([\n  " + ",\n  ".join(terms) + "])"


def _sum_slopes(weights: Vector, before: Matrix, after: Matrix) -> Matrix:
    """In a weighted sum, each value's slope is its weight wherever the row lies."""
    return np.broadcast_to(weights[:, None], before.shape)


def logarithm(x: Matrix) -> Matrix:
    """Take logarithms, with minus infinity for 0 and for a new value below the fitted scale."""
    with np.errstate(divide="ignore"):
        return np.log(np.maximum(x, 0.0))


def _geometric(weights: Vector, x: Matrix) -> Vector:
    # A column without weight is left out, since 0 times the logarithm of 0 would be NaN.
    weighted = weights != 0
    return np.exp(weighted_sum(weights[weighted], logarithm(x[weighted])))


def _geometric_sql(weights: Sequence[str], values: Sequence[str]) -> str:
    powers = [
        f"pow(greatest({value}, 0), {weight})"
        for weight, value in zip(weights, values, strict=True)
    ]
    return f"list_product([{', '.join(powers)}])"


def _geometric_slopes(weights: Vector, before: Matrix, after: Matrix) -> Matrix:
    """Share the change in proportion to the weighted changes of the values' logarithms.

    Where a value or the score does not change, the quotient is replaced by the derivative.
    """
    positive_before = np.maximum(before, ALMOST_ZERO)
    log_changes = np.log(np.maximum(after, ALMOST_ZERO)) - np.log(positive_before)
    score_before = _geometric(weights, before)
    with np.errstate(all="ignore"):
        score_change = _geometric(weights, after) - score_before
        log_score_change = weights @ log_changes
        score_moved = np.abs(log_score_change) > _LEAST_LOG_CHANGE
        score_per_log = np.where(score_moved, score_change / log_score_change, score_before)
        log_per_value = np.where(
            after != before, log_changes / (after - before), 1 / positive_before
        )
        return score_per_log * weights[:, None] * log_per_value


def _closeness(weights: Vector, x: Matrix) -> Vector:
    """Give TOPSIS's closeness: the distance from the worst, over that plus that from the best.

    The worst is 0 on every scale, and the best is 1. A new value beyond an end counts as that end,
    or a better value would be further from the best.
    """
    x = np.clip(x, 0, 1)
    from_worst = np.sqrt(weighted_sum(weights**2, np.square(x)))
    from_best = np.sqrt(weighted_sum(weights**2, np.square(x - 1)))
    closeness: Vector = from_worst / (from_worst + from_best)
    return closeness


def _closeness_sql(weights: Sequence[str], values: Sequence[str]) -> str:
    squared_weights = [f"{weight} ** 2" for weight in weights]
    clipped_values = [f"least(greatest({value}, 0), 1)" for value in values]

    def distance_from(end: int) -> str:
        squares = [f"({value} - {end}) ** 2" for value in clipped_values]
        return f"sqrt({_sum_sql(squared_weights, squares)})"

    # The same quotient as in `_closeness`, arranged so that each long distance is written once.
    return f"(1 - 1 / (1 + {distance_from(0)} / {distance_from(1)}))"


AGGREGATIONS = {
    "mean": Aggregation(apply=weighted_sum, sql=_sum_sql, slopes=_sum_slopes, bounded=False),
    "geometric": Aggregation(apply=_geometric, sql=_geometric_sql, slopes=_geometric_slopes),
    "closeness": Aggregation(apply=_closeness, sql=_closeness_sql, slopes=None, offered=False),
}
