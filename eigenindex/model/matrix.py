"""Checks of a published correlation or covariance matrix."""

import numpy as np

from eigenindex.errors import InputError, refusal
from eigenindex.messages import listed, msg
from eigenindex.pca_ops.arrays import Matrix


def checked_matrix(cells: Matrix, names: tuple[str, ...], holds: str) -> Matrix:
    """The full matrix. One triangle may be empty, as journals print it."""
    matrix: Matrix = np.where(np.isnan(cells), cells.T, cells)
    diagonal = np.diag(matrix)
    on_diagonal = np.eye(len(names), dtype=bool)
    with np.errstate(invalid="ignore"):
        size = np.sqrt(np.abs(np.outer(diagonal, diagonal)))
        faults = [
            (~np.isfinite(matrix), msg("have no number"), msg("Fill them in.")),
            (
                np.abs(matrix - matrix.T) > 1e-9 * size,
                msg("are not symmetric"),
                msg("Correct them."),
            ),
            (
                on_diagonal & (matrix <= 0),
                msg("are variances, but not above 0"),
                msg("Correct them."),
            ),
        ]
    if holds == "correlation":
        way_out = msg("Correct them, or write `holds: covariance`.")
        faults += [
            (on_diagonal & (np.abs(matrix - 1) > 1e-6), msg("should be 1"), way_out),
            (~on_diagonal & (np.abs(matrix) > 1 + 1e-9), msg("are outside -1 to 1"), way_out),
        ]

    def cell(i: int, j: int) -> str:
        own = f"('{names[i]}', '{names[j]}') = {matrix[i, j]:g}"
        differs = abs(matrix[i, j] - matrix[j, i]) > 0
        return msg("{cell} against {other:g}", cell=own, other=matrix[j, i]) if differs else own

    problems = [
        msg(
            "These cells of the {kind} matrix {fault}: {cells}. {way_out}",
            kind=holds,
            fault=fault,
            cells=listed(cell(i, j) for i, j in np.argwhere(np.triu(where | where.T))),
            way_out=way_out,
        )
        for where, fault, way_out in faults
        if where.any()
    ]
    if problems:
        raise InputError(*problems)
    matrix = (matrix + matrix.T) / 2
    if np.linalg.eigvalsh(matrix / size)[0] < -1e-9 * len(names):
        raise refusal(
            "The {kind} matrix is not positive semidefinite: it has the eigenvalue {value:.6g}, "
            "which no data can give. Look for a misprinted cell, or give more decimals.",
            kind=holds,
            value=np.linalg.eigvalsh(matrix)[0],
        )
    return matrix
