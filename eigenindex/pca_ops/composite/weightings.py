"""The methods of an index, by name: how each weighs, and what it needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from eigenindex.errors import refusal
from eigenindex.pca_ops.arrays import Vector
from eigenindex.pca_ops.decomposition.factor import one_factor
from eigenindex.pca_ops.decomposition.moments import Moments
from eigenindex.pca_ops.decomposition.rotation import orientation

if TYPE_CHECKING:  # reading a definition must not load SciPy
    from eigenindex.pca_ops.composite.solution import Solution


@dataclass(frozen=True)
class Evidence:
    """What a method may weigh p columns by. It gets `pca` and `x_log_x` if it asks."""

    names: Sequence[str]
    direction: Vector
    given: Vector  # NaN where the definition gives no weight
    moments: Moments
    pca: "Solution" = None  # type: ignore[assignment]
    x_log_x: Vector = None  # type: ignore[assignment]


@dataclass(frozen=True)
class Weighting:
    """A method. Unless it `standardizes`, its weights are shares of the normalized values."""

    weigh: Callable[[Evidence], Vector]
    components: Literal["first", "kept"] | None = None  # those that it depends on
    # Whether `weigh` gives weights of the kept components, to be summed, and not of the columns.
    sums_components: bool = False
    rotation: Literal["never", "optional", "always"] = "never"
    standardizes: bool = False
    needs_directions: bool = True
    needs_entropy: bool = False
    bounded: bool = False  # it takes values from 0 to 1
    takes_weights: bool = False
    estimated: bool = True  # its weights come from the data
    aggregate: str | None = None  # where it has its own
    compared: bool = True  # every ranking is compared with it
    across_pillars: bool = False  # by default it weighs all indicators at once, despite pillars


def shares(sizes: Vector) -> Vector:
    """Sizes over their sum."""
    parts: Vector = sizes / sizes.sum()
    return parts


def _given(seen: Evidence) -> Vector:
    return seen.direction * shares(np.nan_to_num(seen.given, nan=1.0))


def divergence(moments: Moments, x_log_x: Vector) -> Vector:
    """One minus each column's normalised Shannon entropy."""
    nats: Vector = x_log_x / moments.weight / moments.mean - np.log(moments.mean)
    return nats / float(np.log(moments.rows))


def _entropy(seen: Evidence) -> Vector:
    return shares(divergence(seen.moments, seen.x_log_x))


def _critic(seen: Evidence) -> Vector:
    """In proportion to each column's sd times its conflict with the others."""
    information = seen.moments.sd() * (1 - seen.moments.correlation()).sum(axis=1)
    if not information.sum() > 1e-9:
        raise refusal("fit.perfectly_correlated")
    return shares(information)


def _factor(seen: Evidence) -> Vector:
    """Thomson's regression scores."""
    correlation = seen.moments.correlation()
    loadings = one_factor(correlation)[0]
    if not loadings.any():
        raise refusal("fit.no_common_factor")
    sign = orientation(loadings[:, None], seen.direction, seen.names)
    return np.linalg.solve(correlation, loadings * sign).astype(float)


WEIGHTINGS = {
    "first_component": Weighting(
        lambda seen: np.eye(seen.pca.kept)[0],
        "first",
        sums_components=True,
        standardizes=True,
        needs_directions=False,
    ),
    "variance_weighted": Weighting(
        lambda seen: seen.pca.variances / seen.pca.eigenvalues.sum(),
        "kept",
        sums_components=True,
        rotation="optional",
        standardizes=True,
        needs_directions=False,
    ),
    "squared_loadings": Weighting(
        lambda seen: seen.direction * shares(np.square(seen.pca.loadings).max(axis=1)),
        "kept",
        rotation="always",
        standardizes=True,
    ),
    "equal_weights": Weighting(lambda seen: seen.direction / len(seen.direction), estimated=False),
    "given_weights": Weighting(_given, takes_weights=True, estimated=False, compared=False),
    "entropy": Weighting(_entropy, needs_entropy=True, bounded=True, across_pillars=True),
    "critic": Weighting(_critic, bounded=True, across_pillars=True),
    "topsis": Weighting(
        lambda seen: _entropy(seen) if np.isnan(seen.given).all() else _given(seen),
        needs_entropy=True,
        bounded=True,
        takes_weights=True,
        aggregate="closeness",
        across_pillars=True,
    ),
    "factor": Weighting(_factor, standardizes=True, needs_directions=False, compared=False),
}
