"""Turning stored lists into matrices, and vectors into short lists for the page's script."""

import math
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from eigenindex.model.batch import from_lists
from eigenindex.pca_ops.arrays import Integers, Matrix, Vector

# A float holds every whole number below this exactly.
_LARGEST_EXACT = 1e15


def plain_arrow_column(column: pl.Series) -> pa.Array:
    """Give a column with the plain Arrow types that the model's functions take."""
    return column.to_arrow(compat_level=pl.CompatLevel.oldest())


def as_matrix(lists: pl.Series, length: int) -> Matrix:
    """Give a column of lists of one length as a matrix of shape (length, rows)."""
    return from_lists(plain_arrow_column(lists), length)


def sum_by_line(values: Matrix, line_of: Integers) -> Matrix:
    """Add up the rows of `values` that share a line of a profile.

    >>> sum_by_line(np.array([1.0, 2.0, 4.0]), np.array([1, 0, 1])).tolist()
    [2.0, 5.0]
    """
    sums = np.zeros((line_of.max() + 1, *values.shape[1:]))
    np.add.at(sums, line_of, values)
    return sums


def rounded(values: Vector, places: int) -> list[Any]:
    """Round numbers for JSON, which has None for NaN and infinity. No places give integers.

    >>> rounded(np.array([1.26, np.inf]), 1)
    [1.3, None]
    """
    finite = np.where(np.isfinite(values), np.round(values, places), np.nan)
    column = pl.Series(finite).fill_nan(None)
    if places == 0:
        column = column.cast(pl.Int64)
    return column.to_list()


def six_digits(values: Vector) -> list[float | None]:
    """Round values of any size to six significant digits, but keep every digit before the point.

    >>> six_digits(np.array([0.12345678, 12345678.9, np.nan]))
    [0.123457, 12345679, None]
    """
    return [_six_digits(value) for value in values.tolist()]


def _six_digits(value: float) -> float | None:
    if math.isnan(value):
        return None
    pattern = ".6g" if abs(value) < 1e6 else ".0f"
    value = float(format(value, pattern))
    if value.is_integer() and abs(value) < _LARGEST_EXACT:
        return int(value)  # which JSON writes without ".0"
    return value
