"""The weighting schemes that a PCA ranking is most often compared with.

Each takes (p, n) data scaled by `min_max`, so that more is better.
"""

import numpy as np

from eigenindex.pca_ops.arrays import Mask, Matrix, Vector
from eigenindex.pca_ops.scoring import weighted_sum


def min_max(x: Matrix, sign: Vector, fitted: Mask) -> Matrix:
    """Each column from 0 for the worst fitted row to 1 for the best."""
    turned = x * sign[:, None]
    low, high = (f(turned[:, fitted], axis=1, keepdims=True) for f in (np.min, np.max))
    scaled: Matrix = (turned - low) / (high - low)
    return scaled


def entropy_weights(y: Matrix) -> Vector:
    """Weights in proportion to one minus each column's normalised Shannon entropy."""
    shares = y / y.sum(axis=1, keepdims=True)
    entropy = -(shares * np.log(np.where(shares > 0, shares, 1))).sum(axis=1) / np.log(y.shape[1])
    weights: Vector = (1 - entropy) / (1 - entropy).sum()
    return weights


def critic_weights(y: Matrix) -> Vector:
    """Weights in proportion to each column's sd times its conflict with the others.

    They are NaN when all columns are perfectly correlated.
    """
    information = y.std(axis=1, ddof=1) * (1 - np.corrcoef(y)).sum(axis=1)
    weights: Vector = information / (information.sum() if information.sum() > 1e-9 else np.nan)
    return weights


def topsis(y: Matrix, weights: Vector) -> Vector:
    """Closeness to the ideal: distance from the worst, over that plus distance from the best."""
    worst, best = (np.sqrt(weighted_sum(weights**2, np.square(y - ideal))) for ideal in (0, 1))
    closeness: Vector = worst / (worst + best)
    return closeness
