"""The methods of an index, by name: how each weighs, and what it needs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from eigenindex.errors import refusal
from eigenindex.pca_ops.aggregations import CLOSENESS, WEIGHTED_SUM, Aggregation
from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.moments import Moments

if TYPE_CHECKING:  # reading a definition must not load SciPy
    from eigenindex.pca_ops.composite import Solution


@dataclass(frozen=True)
class Evidence:
    """What a method may weigh p normalized columns by. It gets `pca` and `rows` if it asks."""

    direction: Vector
    moments: Moments
    pca: "Solution"
    rows: Matrix  # (p, n)


@dataclass(frozen=True)
class Weighting:
    """A method. With `components`, its weights are of standardized values, as `matrix` says."""

    weigh: Callable[[Evidence], Vector]
    components: Literal["first", "kept"] | None = None  # those that it depends on
    # Whether `weigh` gives weights of the kept components, to be summed, and not of the columns.
    sums_components: bool = False
    rotation: Literal["never", "optional", "always"] = "never"
    needs_directions: bool = True
    needs_rows: bool = False
    normalization: str = "zscore"
    aggregation: Aggregation = WEIGHTED_SUM
    offered: bool = True  # to definitions; otherwise it is only compared with

    @property
    def from_moments(self) -> bool:
        """Whether moments give its weights, and its score is their weighted sum."""
        return not self.needs_rows and self.aggregation is WEIGHTED_SUM


def _shares(sizes: Vector) -> Vector:
    shares: Vector = sizes / sizes.sum()
    return shares


def _entropy(seen: Evidence) -> Vector:
    """In proportion to one minus each column's normalised Shannon entropy."""
    shares = seen.rows / seen.rows.sum(axis=1, keepdims=True)
    entropy = -(shares * np.log(np.where(shares > 0, shares, 1))).sum(axis=1)
    return _shares(1 - entropy / np.log(shares.shape[1]))


def _critic(seen: Evidence) -> Vector:
    """In proportion to each column's sd times its conflict with the others."""
    conflict = (1 - np.atleast_2d(np.corrcoef(seen.rows))).sum(axis=1)
    information = seen.rows.std(axis=1, ddof=1) * conflict
    if not information.sum() > 1e-9:
        raise refusal("fit.perfectly_correlated")
    return _shares(information)


WEIGHTINGS = {
    "first_component": Weighting(
        lambda seen: np.eye(seen.pca.kept)[0], "first", sums_components=True, needs_directions=False
    ),
    "variance_weighted": Weighting(
        lambda seen: seen.pca.variances / seen.pca.eigenvalues.sum(),
        "kept",
        sums_components=True,
        rotation="optional",
        needs_directions=False,
    ),
    "squared_loadings": Weighting(
        lambda seen: seen.direction * _shares(np.square(seen.pca.loadings).max(axis=1)),
        "kept",
        rotation="always",
    ),
    "equal_weights": Weighting(lambda seen: seen.direction / len(seen.direction), offered=False),
    "entropy": Weighting(_entropy, needs_rows=True, normalization="minmax", offered=False),
    "critic": Weighting(_critic, needs_rows=True, normalization="minmax", offered=False),
    "topsis": Weighting(
        _entropy, needs_rows=True, normalization="minmax", aggregation=CLOSENESS, offered=False
    ),
}
