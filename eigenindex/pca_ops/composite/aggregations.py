"""The ways to combine weighted values into a score, by name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from eigenindex.pca_ops.arrays import Matrix, Vector


@dataclass(frozen=True)
class Aggregation:
    """A function of (p,) weights and (p, n) values, and the same of their SQL.

    Equal rows must get equal bits. `slopes` takes the weights and the values before and after a
    change, and gives (p, n) multipliers of each value's change that sum to the score's.
    """

    apply: Callable[[Vector, Matrix], Vector]
    sql: Callable[[Sequence[str], Sequence[str]], str]
    slopes: Callable[[Vector, Matrix, Matrix], Matrix] | None
    bounded: bool = True  # it takes values from 0 to 1
    offered: bool = True  # to definitions; otherwise it comes with a method


def weighted_sum(coefficients: Vector, x: Matrix) -> Vector:
    """``coefficients · x`` for (p, n) data, the same to the bit for equal rows.

    BLAS treats the rows at a block's edge differently from the rest, which would split ties.
    `einsum` adds one column after another, unless it sees a single row or a row-major table.
    """
    rows = x.shape[1]
    columns = np.ascontiguousarray(x.repeat(2, axis=1) if rows == 1 else x)
    total: Vector = np.einsum("i,ij->j", coefficients, columns)
    return total[:rows]


def _sum_sql(weights: Sequence[str], values: Sequence[str]) -> str:
    terms = ",\n  ".join(f"{w} * {x}" for w, x in zip(weights, values, strict=True))
    return f"list_sum([\n  {terms}])"


def logarithm(x: Matrix) -> Matrix:
    """Minus infinity for 0, and for a new value that has fallen below the fitted scale."""
    with np.errstate(divide="ignore"):
        return np.log(np.maximum(x, 0.0))


def _geometric(weights: Vector, x: Matrix) -> Vector:
    used = weights != 0
    return np.exp(weighted_sum(weights[used], logarithm(x[used])))


def _geometric_sql(weights: Sequence[str], values: Sequence[str]) -> str:
    powers = (f"pow(greatest({x}, 0), {w})" for w, x in zip(weights, values, strict=True))
    return f"list_product([{', '.join(powers)}])"


def _geometric_slopes(weights: Vector, before: Matrix, after: Matrix) -> Matrix:
    """The change is shared in proportion to the weighted changes of the logarithms."""
    old, new = np.maximum(before, 1e-300), np.maximum(after, 1e-300)
    logs, start = np.log(new) - np.log(old), _geometric(weights, before)
    with np.errstate(all="ignore"):
        whole = weights @ logs
        size = np.where(np.abs(whole) > 1e-8, (_geometric(weights, after) - start) / whole, start)
        return size * weights[:, None] * np.where(after != before, logs / (after - before), 1 / old)


def _closeness(weights: Vector, y: Matrix) -> Vector:
    """Distance from the worst (0), over that plus distance from the best (1).

    A new value beyond an end counts as that end, or a better one would be further from the best.
    """
    y = np.clip(y, 0, 1)
    worst, best = (np.sqrt(weighted_sum(weights**2, np.square(y - ideal))) for ideal in (0, 1))
    closeness: Vector = worst / (worst + best)
    return closeness


def _closeness_sql(weights: Sequence[str], values: Sequence[str]) -> str:
    squares = [f"{weight} ** 2" for weight in weights]
    values = [f"least(greatest({y}, 0), 1)" for y in values]
    worst, best = (
        f"sqrt({_sum_sql(squares, [f'({y} - {ideal}) ** 2' for y in values])})" for ideal in (0, 1)
    )
    return f"(1 - 1 / (1 + {worst} / {best}))"


AGGREGATIONS = {
    "mean": Aggregation(
        weighted_sum, _sum_sql, lambda w, x, _: np.broadcast_to(w[:, None], x.shape), bounded=False
    ),
    "geometric": Aggregation(_geometric, _geometric_sql, _geometric_slopes),
    "closeness": Aggregation(_closeness, _closeness_sql, None, offered=False),
}
