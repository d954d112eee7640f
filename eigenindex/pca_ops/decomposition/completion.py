"""Filling gaps from a regularised low-rank model, after Josse and Husson's missMDA.

Under `missing: pca`, a run learns a `Completion` before it fits the index. A gap is then filled
with what the row's other values predict through a few principal components. The model is stored,
so later rows are filled in the same way.
"""

from dataclasses import dataclass

import numpy as np

from eigenindex.pca_ops.arrays import Mask, Matrix, Vector
from eigenindex.pca_ops.composite.aggregations import weighted_sum

# Filling a row solves a system of this size, also in the SQL scorer, whose text grows as its cube.
MOST_RANK = 15

# A rank is tried by hiding this share of the observed cells and predicting them. A small table has
# several trials, so that about `_HIDDEN_CELLS` are predicted in all and luck does not choose.
_HIDDEN_SHARE = 0.1
_HIDDEN_CELLS = 5000
_MOST_TRIALS = 10
# The search ends after this many ranks that are no better than an earlier one.
_RANKS_WITHOUT_GAIN = 3
# The lowest rank within this factor of the best error is taken. A smaller gain is within the noise.
_ERROR_MARGIN = 1.02

# The iteration ends when the fills move by less than this many standard deviations. Trials only
# compare ranks, and so need less.
_TRIAL_TOLERANCE = 1e-2
_FINAL_TOLERANCE = 1e-7
_MOST_ITERATIONS = 500
# These floors keep a row's system solvable: when the data has exactly the model's rank, and when a
# component is all noise.
_LEAST_NOISE = 1e-4
_LEAST_SHRINKAGE = 1e-9
# A standard deviation under this fraction of the mean is the rounding of a constant column.
_LEAST_RELATIVE_SD = 1e-13


@dataclass(frozen=True, kw_only=True)
class Completion:
    """A model of rank r for p columns. At rank 0 it fills with the means.

    Attributes:
        mean: The (p,) means of the completed columns.
        sd: Their (p,) standard deviations, with 1 for a constant column.
        vectors: The (p, r) leading eigenvectors of their correlations.
        shrinkage: For each component, the share of its variance that is signal and not noise.
    """

    mean: Vector
    sd: Vector
    vectors: Matrix
    shrinkage: Vector

    def fill(self, x: Matrix) -> None:
        """Fill the NaN cells of (p, n) data in place.

        Each row gets the fixed point of the iteration that fitted the model, found by solving an
        r × r system. Equal rows get equal fills, whatever rows they come with.
        """
        rows = np.flatnonzero(np.isnan(x).any(axis=0))
        incomplete = x[:, rows]
        gaps = np.isnan(incomplete)
        observed_z = np.where(gaps, 0.0, (incomplete - self.mean[:, None]) / self.sd[:, None])
        rank = len(self.shrinkage)

        # A row's component scores s solve (1 / shrinkage - Σ v v') s = Σ v z. The first sum is over
        # the columns that it lacks, and the second over those that it has.
        systems = np.tile(np.diag(1 / self.shrinkage), (len(rows), 1, 1))
        for entries, lacking in zip(self.vectors, gaps, strict=True):
            systems[lacking] -= np.outer(entries, entries)
        right_sides = np.array([weighted_sum(vector, observed_z) for vector in self.vectors.T])
        right_sides = right_sides.reshape(rank, len(rows))  # at rank 0 the list is empty
        scores = np.linalg.solve(systems, right_sides.T[:, :, None])[:, :, 0].T

        for column, lacking in enumerate(gaps):
            predicted_z = weighted_sum(self.vectors[column], scores[:, lacking])
            x[column, rows[lacking]] = self.mean[column] + self.sd[column] * predicted_z


@dataclass(frozen=True)
class _Trial:
    """A copy of the data in which some observed cells are hidden, to be predicted.

    Attributes:
        values: The (p, n) copy. Each rank refills its gaps, starting from the last rank's fills.
        gaps: The real gaps and the hidden cells.
        hidden: The hidden cells alone.
    """

    values: Matrix
    gaps: Mask
    hidden: Mask


def fit_completion(x: Matrix, weights: Vector) -> Completion:
    """Learn how to fill gaps from (p, n) data in which they are NaN. Every column needs a value.

    The rank is the one that best predicts cells hidden at random, so it does not fit noise. Which
    cells are hidden follows the order of `x`, so pass rows and columns in a fixed order.

    Example:
        >>> level = np.arange(30.0)
        >>> x = np.array([level, 2 * level, 100 - level])
        >>> x[1, 20] = np.nan
        >>> fit_completion(x, weights=np.ones(30)).fill(x)
        >>> float(x[1, 20].round(1))
        40.0
    """
    rank = _best_rank(x, weights)
    return _fit_and_fill(x.copy(), np.isnan(x), weights, rank=rank, tolerance=_FINAL_TOLERANCE)


def _best_rank(x: Matrix, weights: Vector) -> int:
    """Try ranks from 0 upwards, and give the lowest that predicts about as well as any."""
    columns, rows = x.shape
    trials = _hide_cells(x)
    sd = _fit_and_fill(x.copy(), np.isnan(x), weights, rank=0, tolerance=0.0).sd[:, None]
    errors: list[float] = []
    for rank in range(min(MOST_RANK, columns - 1, rows - 2) + 1):
        error = 0.0
        for trial in trials:
            _fit_and_fill(trial.values, trial.gaps, weights, rank=rank, tolerance=_TRIAL_TOLERANCE)
            error += np.square(((trial.values - x) / sd)[trial.hidden]).sum()
        errors.append(error)
        if rank >= np.argmin(errors) + _RANKS_WITHOUT_GAIN:
            break
    return int(np.argmax(np.array(errors) <= min(errors) * _ERROR_MARGIN))


def _hide_cells(x: Matrix) -> list[_Trial]:
    """Make the trials, with a fixed seed."""
    observed = ~np.isnan(x)
    generator = np.random.default_rng(0)
    hidden_per_trial = _HIDDEN_SHARE * observed.sum()
    trial_count = int(np.clip(np.ceil(_HIDDEN_CELLS / hidden_per_trial), 1, _MOST_TRIALS))
    trials = []
    for _ in range(trial_count):
        hidden = observed & (generator.random(x.shape) < _HIDDEN_SHARE)
        # A column must keep two values to have a standard deviation.
        hidden[(observed & ~hidden).sum(axis=1) < 2] = False
        values = np.where(hidden, np.nan, x)
        trials.append(_Trial(values, gaps=np.isnan(values), hidden=hidden))
    return trials


def _fit_and_fill(
    x: Matrix, gaps: Mask, weights: Vector, *, rank: int, tolerance: float
) -> Completion:
    """Alternate between fitting the model and refilling the `gaps` of `x`, which is changed.

    Gaps that are still NaN start at their column's mean.
    """
    row_shares = weights / weights.sum()
    if np.isnan(x).any():
        x[gaps] = 0.0
        observed_means = (x @ row_shares) / (~gaps @ row_shares)
        x += gaps * observed_means[:, None]
    gap_columns, gap_rows = np.nonzero(gaps)
    for _ in range(_MOST_ITERATIONS):
        model, scores = _fit_to_filled(x, row_shares, rank)
        predicted_z = np.einsum("ij,ij->i", model.vectors[gap_columns], scores[gap_rows])
        fills = model.mean[gap_columns] + model.sd[gap_columns] * predicted_z
        moves = (fills - x[gap_columns, gap_rows]) / model.sd[gap_columns]
        x[gap_columns, gap_rows] = fills
        if not len(moves) or np.sqrt(np.mean(moves**2)) <= tolerance:
            break
    return model


def _fit_to_filled(x: Matrix, row_shares: Vector, rank: int) -> tuple[Completion, Matrix]:
    """Fit the model to data without gaps, and give it with the (n, r) shrunken component scores."""
    p, n = x.shape
    mean = x @ row_shares
    centred = x - mean[:, None]
    covariance = (centred * row_shares) @ centred.T
    sd = np.sqrt(np.diag(covariance))
    sd = np.where(sd > _LEAST_RELATIVE_SD * np.abs(mean), sd, 1.0)
    ascending, all_vectors = np.linalg.eigh(covariance / np.outer(sd, sd))
    values = ascending[::-1]
    vectors = all_vectors[:, ::-1][:, :rank]
    # The variance of the noise is the residual sum of squares over its degrees of freedom.
    residual_squares = n * p / min(p, n - 1) * values[rank:].sum()
    noise = residual_squares / max((n - 1 - rank) * (p - rank), 1)
    noise = max(min(noise, values[rank]), _LEAST_NOISE)
    shrinkage = np.maximum(1 - noise / np.maximum(values[:rank], noise), _LEAST_SHRINKAGE)
    scores = ((vectors * shrinkage / sd[:, None]).T @ centred).T
    return Completion(mean=mean, sd=sd, vectors=vectors.copy(), shrinkage=shrinkage), scores
