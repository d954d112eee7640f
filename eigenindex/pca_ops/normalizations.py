"""The ways to put indicators on one scale, by name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from eigenindex.pca_ops.arrays import Vector


@dataclass(frozen=True)
class Normalization:
    """A scale that is learned from one column, and on which more is better.

    `learn` takes the column's fitted values, their weights, and -1 if less is better or else 1.
    It gives the numbers that `apply` takes, and that `sql` takes as literals.
    """

    learn: Callable[[Vector, Vector, float], Sequence[float]]
    apply: Callable[[Vector, Sequence[float]], Vector]
    sql: Callable[[str, Sequence[str]], str]
    offered: bool = True  # to definitions; otherwise only other methods are compared on it


# `zscore` has no step of its own: a solution's center and scale carry it, from the moments.
NORMALIZATIONS: dict[str, Normalization | None] = {
    "zscore": None,
    "minmax": Normalization(
        learn=lambda x, weights, sign: (x.min(), x.max())[:: int(sign)],
        apply=lambda x, ends: (x - ends[0]) / (ends[1] - ends[0]),
        sql=lambda x, ends: f"({x} - {ends[0]}) / ({ends[1]} - {ends[0]})",
        offered=False,
    ),
}
