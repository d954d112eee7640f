"""Checking a published correlation or covariance matrix.

A definition's source may be such a matrix in place of rows, as when a paper's analysis is redone.
It is typed in by hand, so it is checked cell by cell before a model is fitted on it.
"""

from dataclasses import dataclass

import numpy as np

from eigenindex.errors import InputError, refusal
from eigenindex.messages import listed, msg, written
from eigenindex.messages.message import term
from eigenindex.pca_ops.arrays import Mask, Matrix

# On the scale of correlations, a smaller difference is rounding and not a typing error.
_ROUNDING = 1e-9
# A diagonal that was computed in single precision may be this far from 1.
_DIAGONAL_TOLERANCE = 1e-6


@dataclass(frozen=True)
class _Fault:
    """Something that can be wrong with cells: the (p, p) cells that have it, and its wording."""

    cells: Mask
    description: str
    way_out: str


def checked_matrix(cells: Matrix, names: tuple[str, ...], holds: str) -> Matrix:
    """Give the full symmetric matrix. One triangle may be empty, as journals print it.

    Args:
        cells: The (p, p) cells as they were read, with NaN for an empty one.
        names: The indicators, for messages.
        holds: What the matrix is said to be, "correlation" or "covariance".

    Raises:
        InputError: If any cells are at fault, which it names, or no data could give this matrix.

    Example:
        >>> checked_matrix(np.array([[1.0, np.nan], [0.4, 1.0]]), ("a", "b"), "correlation")
        array([[1. , 0.4],
               [0.4, 1. ]])
    """
    matrix: Matrix = np.where(np.isnan(cells), cells.T, cells)
    variances = np.diag(matrix)
    with np.errstate(invalid="ignore"):
        # Dividing a covariance by this gives a correlation.
        unit = np.sqrt(np.abs(np.outer(variances, variances)))
        faults = _faults_of_any_matrix(matrix, unit)
    if holds == "correlation":
        faults += _faults_of_correlations(matrix)
    problems = [_worded(fault, matrix, names, holds) for fault in faults if fault.cells.any()]
    if problems:
        raise InputError(*problems)

    matrix = (matrix + matrix.T) / 2
    if np.linalg.eigvalsh(matrix / unit)[0] < -_ROUNDING * len(names):
        lowest_eigenvalue = np.linalg.eigvalsh(matrix)[0]
        raise refusal("matrix.not_semidefinite", kind=term(holds), value=lowest_eigenvalue)
    return matrix


def _faults_of_any_matrix(matrix: Matrix, unit: Matrix) -> list[_Fault]:
    on_diagonal = np.eye(len(matrix), dtype=bool)
    asymmetric = np.abs(matrix - matrix.T) > _ROUNDING * unit
    correct = msg("matrix.correct")
    return [
        _Fault(~np.isfinite(matrix), msg("matrix.no_number"), msg("matrix.fill_in")),
        _Fault(asymmetric, msg("matrix.asymmetric"), correct),
        _Fault(on_diagonal & (matrix <= 0), msg("matrix.variance_not_positive"), correct),
    ]


def _faults_of_correlations(matrix: Matrix) -> list[_Fault]:
    on_diagonal = np.eye(len(matrix), dtype=bool)
    not_one = np.abs(matrix - 1) > _DIAGONAL_TOLERANCE
    beyond_one = np.abs(matrix) > 1 + _ROUNDING
    way_out = msg("matrix.correct_or_covariance")
    return [
        _Fault(on_diagonal & not_one, msg("matrix.diagonal_not_one"), way_out),
        _Fault(~on_diagonal & beyond_one, msg("matrix.out_of_range"), way_out),
    ]


def _worded(fault: _Fault, matrix: Matrix, names: tuple[str, ...], holds: str) -> str:
    """Word a fault, naming each pair of indicators once, and both its cells if they differ."""
    cells = []
    for row, column in np.argwhere(np.triu(fault.cells | fault.cells.T)):
        value = matrix[row, column]
        mirrored = matrix[column, row]
        cell = f"('{names[row]}', '{names[column]}') = {written(value, 'g')}"
        if abs(value - mirrored) > 0:
            cell = msg("matrix.against", cell=cell, other=mirrored)
        cells.append(cell)
    return msg(
        "matrix.bad_cells",
        cells=listed(cells),
        kind=term(holds),
        fault=fault.description,
        way_out=fault.way_out,
    )
