"""Filling gaps from a regularised low-rank model, after Josse and Husson's missMDA."""

from dataclasses import dataclass

import numpy as np

from eigenindex.pca_ops.arrays import Mask, Matrix, Vector
from eigenindex.pca_ops.composite.aggregations import weighted_sum

MOST_RANK = 15
_HIDDEN_SHARE = 0.1
_HIDDEN_CELLS = 5000


@dataclass(frozen=True)
class Completion:
    """A rank-r model of p standardized columns. At rank 0 it fills with the means."""

    mean: Vector  # (p,)
    sd: Vector  # (p,)
    vectors: Matrix  # (p, r)
    shrinkage: Vector  # (r,) the share of each component that is signal and not noise

    def fill(self, x: Matrix) -> None:
        """Fill the NaN cells of (p, n) data in place.

        Each row gets the fixed point of the iteration that fitted the model, found by solving
        an r × r system. Equal rows get equal fills, whatever rows they come with.
        """
        rows = np.flatnonzero(np.isnan(x).any(axis=0))
        part = x[:, rows]
        gaps = np.isnan(part)
        z = np.where(gaps, 0.0, (part - self.mean[:, None]) / self.sd[:, None])
        rank = len(self.shrinkage)
        system = np.tile(np.diag(1 / self.shrinkage), (len(rows), 1, 1))
        for vector, missing in zip(self.vectors, gaps, strict=True):
            system[missing] -= np.outer(vector, vector)
        seen = np.array([weighted_sum(v, z) for v in self.vectors.T]).reshape(rank, len(rows))
        scores = np.linalg.solve(system, seen.T[:, :, None])[:, :, 0].T
        for j, missing in enumerate(gaps):
            fitted = weighted_sum(self.vectors[j], scores[:, missing])
            x[j, rows[missing]] = self.mean[j] + self.sd[j] * fitted


def fit_completion(x: Matrix, weights: Vector) -> Completion:
    """Learn from (p, n) data with NaN gaps. Every column needs a value.

    The rank is the one that best predicts cells hidden at random, so it does not fit noise.
    Which cells are hidden follows the order of `x`: pass rows and columns in a fixed order.
    """
    p, n = x.shape
    seen = ~np.isnan(x)
    generator = np.random.default_rng(0)
    repeats = int(np.clip(np.ceil(_HIDDEN_CELLS / (_HIDDEN_SHARE * seen.sum())), 1, 10))
    hidden = [seen & (generator.random(x.shape) < _HIDDEN_SHARE) for _ in range(repeats)]
    for mask in hidden:
        mask[(seen & ~mask).sum(axis=1) < 2] = False
    trials = [np.where(mask, np.nan, x) for mask in hidden]
    gaps = [np.isnan(trial) for trial in trials]
    sd = _iterate(x.copy(), ~seen, weights, 0, 0.0).sd[:, None]
    errors: list[float] = []
    for rank in range(min(MOST_RANK, p - 1, n - 2) + 1):
        for trial, missing in zip(trials, gaps, strict=True):
            _iterate(trial, missing, weights, rank, 1e-2)
        pairs = zip(trials, hidden, strict=True)
        errors.append(sum(np.square(((trial - x) / sd)[mask]).sum() for trial, mask in pairs))
        if rank >= np.argmin(errors) + 3:
            break
    # The lowest rank within 2% of the best: a smaller gain is within the noise of the trial.
    rank = int(np.argmax(np.array(errors) <= min(errors) * 1.02))
    return _iterate(x.copy(), ~seen, weights, rank, 1e-7)


def _iterate(x: Matrix, gaps: Mask, weights: Vector, rank: int, tolerance: float) -> Completion:
    """Alternate between fitting the model and refilling `gaps` of `x`, in place."""
    p, n = x.shape
    share = weights / weights.sum()
    if np.isnan(x).any():
        x[gaps] = 0.0
        x += gaps * ((x @ share) / (~gaps @ share))[:, None]
    columns, rows = np.nonzero(gaps)
    for _ in range(500):
        mean = x @ share
        z = x - mean[:, None]
        covariance = (z * share) @ z.T
        sd = np.sqrt(np.diag(covariance))
        sd = np.where(sd > 1e-13 * np.abs(mean), sd, 1.0)
        ascending, vectors = np.linalg.eigh(covariance / np.outer(sd, sd))
        values, vectors = ascending[::-1], vectors[:, ::-1][:, :rank]
        noise = n * p / min(p, n - 1) * values[rank:].sum() / max((n - 1 - rank) * (p - rank), 1)
        # The floor keeps a row's system solvable when the data have exactly this rank.
        noise = max(min(noise, values[rank]), 1e-4)
        shrinkage = np.maximum(1 - noise / np.maximum(values[:rank], noise), 1e-9)
        scores = ((vectors * shrinkage / sd[:, None]).T @ z).T
        fitted = mean[columns] + sd[columns] * np.einsum("ij,ij->i", vectors[columns], scores[rows])
        step = (fitted - x[columns, rows]) / sd[columns]
        x[columns, rows] = fitted
        if not len(step) or np.sqrt(np.mean(step**2)) <= tolerance:
            break
    return Completion(mean, sd, vectors.copy(), shrinkage)
