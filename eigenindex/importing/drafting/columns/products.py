"""Columns that are the product of two others, as GDP is of the population and GDP per head.

A count beside its rate and the population says again what those two say, and mostly measures size.
So a draft leaves it out, as it does a sum. In logarithms a product is a sum, and a factor such as
"per 1,000" is a constant.
"""

from itertools import chain

import numpy as np
import polars as pl

from eigenindex.pca_ops.arrays import Matrix

# These two limits save time. Every pair of columns is tried for every third.
_MOST_ROWS = 500
_MOST_COLUMNS = 100
# With fewer rows, or fewer different values, a column may match a formula by chance.
_FEWEST_VALUES = 10
# Rounding spoils small figures most, so a relation need hold only in this share of the rows.
_SHARE_OF_ROWS = 0.9
# In those, it may miss by this share of the standard deviation of its steadiest column.
_LARGEST_MISS = 0.05


def products_among(frame: pl.DataFrame, names: list[str]) -> dict[str, list[str]]:
    """Find the columns among `names` that are products, each with its two factors.

    A factor of another product is not among them, though it may be one: the population stays
    beside the death rate, even if the area and the density give it.
    """
    rows = frame.gather_every(frame.height // _MOST_ROWS + 1)
    names = [name for name in names if rows[name].n_unique() >= _FEWEST_VALUES][:_MOST_COLUMNS]
    if len(names) < 3:
        return {}
    values = pl.DataFrame([rows[name].cast(pl.Float64) for name in names]).to_numpy()
    # A zero has no logarithm, and so counts as a gap.
    logs = np.log(np.where(values == 0, np.nan, np.abs(values)))
    products = {}
    for position, name in enumerate(names):
        factors = _likeliest_factors(logs, position)
        if factors and _is_sum(logs[:, [position, *factors]]):
            products[name] = [names[factor] for factor in factors]
    all_factors = set(chain.from_iterable(products.values()))
    return {name: pair for name, pair in products.items() if name not in all_factors}


def _likeliest_factors(logs: Matrix, position: int) -> tuple[int, int] | None:
    """The two other columns whose sum comes nearest to a column, for how much they vary.

    For all pairs at once, this takes the variance of `column - first - second` over the rows in
    which the three have values.
    """
    rows = logs[~np.isnan(logs[:, position])]
    present = (~np.isnan(rows)).astype(float)
    seconds = np.nan_to_num(rows)
    rests = np.nan_to_num(rows[:, [position]] - rows)
    counts = np.maximum(present.T @ present, 1)

    def variances(sums: Matrix, squares: Matrix) -> Matrix:
        return np.asarray(squares / counts - np.square(sums / counts))

    rest_squares = np.square(rests).T @ present
    second_squares = present.T @ np.square(seconds)
    second_sums = present.T @ seconds
    misses = variances(
        rests.T @ present - second_sums, rest_squares + second_squares - 2 * rests.T @ seconds
    )
    spreads = variances(second_sums, second_squares)
    shares = misses / np.maximum(np.minimum(spreads, spreads.T), 1e-12)
    is_possible = np.triu(counts >= _FEWEST_VALUES, 1)
    is_possible[position, :] = False
    is_possible[:, position] = False
    if not is_possible.any():
        return None
    first, second = np.unravel_index(np.where(is_possible, shares, np.inf).argmin(), shares.shape)
    return int(first), int(second)


def _is_sum(terms: Matrix) -> bool:
    """Whether the first of three columns is the sum of the others and a constant, in most rows."""
    terms = terms[~np.isnan(terms).any(axis=1)]
    constants = terms @ [1, -1, -1]
    misses = np.abs(constants - np.median(constants))
    return bool(np.quantile(misses, _SHARE_OF_ROWS) < _LARGEST_MISS * terms.std(axis=0).min())
