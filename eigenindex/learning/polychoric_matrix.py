"""The correlation matrix under `matrix: polychoric`, for indicators that are ratings.

Pearson's correlation understates how closely two ratings are related, since each has only a few
levels. The polychoric correlation estimates that of the continuous traits behind them. It takes two
passes before the fit: `distinct_values` tells the ratings from the continuous columns, and
`latent_correlations` tabulates the columns against each other.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from eigenindex.errors import refusal
from eigenindex.learning.preparer import Preparer, applied
from eigenindex.learning.row_statistics import Preparations, Rows, for_each_model
from eigenindex.model.batch import Batch
from eigenindex.model.description.findings import Findings
from eigenindex.model.preparation.steps import Preparation
from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.composite.tree import SufficientStatistics
from eigenindex.pca_ops.decomposition import polychoric
from eigenindex.sources.scan.passes import Accumulator

# A column with this many distinct values is continuous, so no more of them are kept.
_CONTINUOUS_FROM = polychoric.MOST_LEVELS + 1
# A continuous column nearly always shows that in its first rows, which spares sorting the rest.
_FIRST_ROWS = 100


class LatentCorrelations(NamedTuple):
    """A model's (p, p) correlation matrix, and the figures and notices about how it was found."""

    matrix: Matrix
    findings: Findings


def distinct_values(preparer: Preparer, preparations: Preparations) -> Accumulator:
    """Make an accumulator of each column's distinct values, up to as many as make it continuous.

    Its result is `{model key: {column position: sorted values}}`.

    Raises:
        InputError: If there are too many indicators for a polychoric matrix.
    """
    width = len(preparer.settings.indicators)
    if width > polychoric.MOST_INDICATORS:
        raise refusal("fit.polychoric_too_wide", most=polychoric.MOST_INDICATORS, count=width)

    def update(rows: Rows) -> Iterator[tuple[int, Vector]]:
        for position, column in enumerate(rows.x):
            values = _distinct(column[:_FIRST_ROWS])
            if len(values) < _CONTINUOUS_FROM:
                values = _distinct(column)
            yield position, values[:_CONTINUOUS_FROM]

    def merge(first: Vector, second: Vector) -> Vector:
        return np.union1d(first, second)[:_CONTINUOUS_FROM]

    return for_each_model(preparer.split(preparations, _without_fills), update, merge)


def latent_correlations(
    preparer: Preparer,
    preparations: Preparations,
    statistics: dict[str, SufficientStatistics],
    distinct: dict[str, dict[int, Vector]],
) -> dict[str, LatentCorrelations]:
    """Estimate each model's correlation matrix. It takes a pass.

    Args:
        preparer: The way to the fitted rows.
        preparations: Each model's preparation, by its key.
        statistics: The moments of each model's prepared rows.
        distinct: What `distinct_values` gathered.
    """
    levels = {key: _rating_levels(values) for key, values in distinct.items()}

    def update(rows: Rows) -> Iterator[tuple[str, Matrix]]:
        center = statistics[rows.key].moments.mean
        yield "table", polychoric.tabulate(rows.x, rows.weights_or_ones, levels[rows.key], center)

    accumulator = for_each_model(preparer.split(preparations, _without_fills), update, np.add)
    totals_by_model = preparer.passes.gather({"tables": accumulator})["tables"]
    correlations = {}
    for key, totals in totals_by_model.items():
        # The weights are scaled to sum to the number of rows, so that their unit does not matter.
        moments = statistics[key].moments
        table = totals["table"] * moments.rows / moments.weight
        correlations[key] = _estimate(table, levels[key])
    return correlations


def _without_fills(preparation: Preparation, rows: Batch) -> Matrix:
    """Give the prepared values with their gaps open again: a fill would count as one more level."""
    gaps = np.isnan(rows.observed)
    return np.where(gaps, np.nan, applied(preparation, rows))


def _distinct(column: Vector) -> Vector:
    return np.unique(column[~np.isnan(column)])


def _rating_levels(distinct: dict[int, Vector]) -> list[Vector]:
    """List each column's levels. A continuous column has none."""
    levels = []
    for position in sorted(distinct):
        values = distinct[position]
        if len(values) >= _CONTINUOUS_FROM:
            values = np.empty(0)
        levels.append(values)
    return levels


def _estimate(table: Matrix, levels: list[Vector]) -> LatentCorrelations:
    """Estimate the correlations pair by pair, and mend them if together they are impossible."""
    pairwise = polychoric.mixed_correlation(table, levels)
    matrix = polychoric.nearest_correlation(pairwise)
    adjustment = np.abs(matrix - pairwise).max()
    ratings = sum(len(column_levels) > 0 for column_levels in levels)
    findings = Findings()
    findings.figure("polychoric_adjustment", None, adjustment)
    findings.inform("polychoric", ratings=ratings, of=len(matrix))
    if adjustment:
        findings.warn("indefinite", largest=adjustment)
    return LatentCorrelations(matrix, findings)
