"""`matrix: polychoric`: which indicators are ratings, and the correlations behind them."""

from collections.abc import Iterator

import numpy as np

from eigenindex.errors import refusal
from eigenindex.learning.caps_and_fills import Preparations, Preparer, applied
from eigenindex.learning.row_statistics import Rows, for_each_model
from eigenindex.model.batch import Batch
from eigenindex.model.description.findings import Findings
from eigenindex.model.preparation.steps import Preparation
from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.composite.tree import SufficientStatistics
from eigenindex.pca_ops.decomposition import polychoric
from eigenindex.sources.scan.passes import Accumulator

_TOO_MANY = polychoric.MOST_LEVELS + 1


def _observed(preparation: Preparation, rows: Batch) -> Matrix:
    """A fill is no answer, and would count as one more level."""
    gaps = np.isnan(rows.observed)
    return np.where(gaps, np.nan, applied(preparation, rows))


def distinct_values(preparer: Preparer, preparations: Preparations) -> Accumulator:
    """Each column's values, but no more than show that it is continuous."""
    if (width := len(preparer.settings.indicators)) > polychoric.MOST_INDICATORS:
        raise refusal("fit.polychoric_too_wide", most=polychoric.MOST_INDICATORS, count=width)

    def update(rows: Rows) -> Iterator[tuple[int, Vector]]:
        for j, x in enumerate(rows.x):
            for some in (x[:100], x):
                if len(found := np.unique(some[~np.isnan(some)])) >= _TOO_MANY:
                    break
            yield j, found[:_TOO_MANY]

    split = preparer.split(preparations, _observed)
    return for_each_model(split, update, lambda a, b: np.union1d(a, b)[:_TOO_MANY])


def latent_correlations(
    preparer: Preparer,
    preparations: Preparations,
    seen: dict[str, SufficientStatistics],
    distinct: dict[str, dict[int, Vector]],
) -> dict[str, tuple[Matrix, Findings]]:
    """Each model's matrix, with what there is to say of it. It takes a pass."""
    levels = {
        key: [x if len(x) < _TOO_MANY else x[:0] for _, x in sorted(own.items())]
        for key, own in distinct.items()
    }

    def update(rows: Rows) -> Iterator[tuple[str, Matrix]]:
        center = seen[rows.key].moments.mean
        yield "", polychoric.tabulate(rows.x, rows.counts, levels[rows.key], center)

    split, found = preparer.split(preparations, _observed), {}
    for key, totals in preparer.passes.gather({"": for_each_model(split, update, np.add)})[
        ""
    ].items():
        moments, said = seen[key].moments, Findings()
        matrix = polychoric.mixed_correlation(
            totals[""] * moments.rows / moments.weight, levels[key]
        )
        nearest = polychoric.nearest_correlation(matrix)
        said.figure("polychoric_adjustment", None, moved := np.abs(nearest - matrix).max())
        said.inform("polychoric", ratings=sum(len(x) > 0 for x in levels[key]), of=len(matrix))
        if moved:
            said.warn("indefinite", largest=moved)
        found[key] = nearest, said
    return found
