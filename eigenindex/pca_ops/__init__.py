"""Principal components and ranking on plain arrays, by the same code that a run uses.

The steps are `standardize`, `decompose`, `orient`, optionally `rotate`, then `score` and `rank`.
They take data as (n, p) arrays, with a row for each entity and a column for each indicator. They
never change their arguments, and raise `eigenindex.InputError` on bad input.

Example:
    >>> from eigenindex.pca_ops import decompose, orient, rank, score, standardize
    >>> income_and_crime = [[31, 5.1], [24, 7.4], [40, 3.9], [28, 5.0]]
    >>> z = standardize(income_and_crime).values
    >>> components = orient(decompose(z), ["higher", "lower"])
    >>> scores = score(z, components)
    >>> scores.round(2)
    array([ 0.15, -1.69,  1.66, -0.12])
    >>> rank(scores).ranks
    array([2, 4, 1, 3])

The subpackages are internal. They hold data as (p, n) arrays, so that the values of each
indicator lie together in memory. Their docstrings still say "column" for an indicator and "row"
for an entity, as in the source table. Nothing here knows of frames, files, logging or the clock.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eigenindex.pca_ops.decomposition.components import Components
    from eigenindex.pca_ops.public import (
        Ranking,
        Standardized,
        component_scores,
        decompose,
        index_weights,
        orient,
        rank,
        rotate,
        score,
        standardize,
    )

__all__ = [
    "Components",
    "Ranking",
    "Standardized",
    "component_scores",
    "decompose",
    "index_weights",
    "orient",
    "rank",
    "rotate",
    "score",
    "standardize",
]


def __getattr__(name: str) -> Any:
    # Imported on first use, since every command imports a few submodules and must start quickly.
    if name in __all__:
        from eigenindex.pca_ops import public

        return getattr(public, name)
    raise AttributeError(f"module 'eigenindex.pca_ops' has no attribute '{name}'")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
