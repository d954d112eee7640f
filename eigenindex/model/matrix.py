"""Checks of a published correlation or covariance matrix."""

import numpy as np

from eigenindex.errors import InputError, refusal
from eigenindex.messages import listed, msg, written
from eigenindex.messages.message import term
from eigenindex.pca_ops.arrays import Matrix


def checked_matrix(cells: Matrix, names: tuple[str, ...], holds: str) -> Matrix:
    """The full matrix. One triangle may be empty, as journals print it."""
    matrix: Matrix = np.where(np.isnan(cells), cells.T, cells)
    diagonal = np.diag(matrix)
    on_diagonal = np.eye(len(names), dtype=bool)
    correct = msg("matrix.correct")
    with np.errstate(invalid="ignore"):
        size = np.sqrt(np.abs(np.outer(diagonal, diagonal)))
        faults = [
            (~np.isfinite(matrix), msg("matrix.no_number"), msg("matrix.fill_in")),
            (np.abs(matrix - matrix.T) > 1e-9 * size, msg("matrix.asymmetric"), correct),
            (on_diagonal & (matrix <= 0), msg("matrix.variance_not_positive"), correct),
        ]
    if holds == "correlation":
        way_out = msg("matrix.correct_or_covariance")
        faults += [
            (on_diagonal & (np.abs(matrix - 1) > 1e-6), msg("matrix.diagonal_not_one"), way_out),
            (~on_diagonal & (np.abs(matrix) > 1 + 1e-9), msg("matrix.out_of_range"), way_out),
        ]

    def cell(i: int, j: int) -> str:
        own = f"('{names[i]}', '{names[j]}') = {written(matrix[i, j], 'g')}"
        differs = abs(matrix[i, j] - matrix[j, i]) > 0
        return msg("matrix.against", cell=own, other=matrix[j, i]) if differs else own

    problems = []
    for where, fault, way_out in faults:
        if bad := [cell(i, j) for i, j in np.argwhere(np.triu(where | where.T))]:
            facts = {"kind": term(holds), "fault": fault, "way_out": way_out}
            problems.append(msg("matrix.bad_cells", cells=listed(bad), **facts))
    if problems:
        raise InputError(*problems)
    matrix = (matrix + matrix.T) / 2
    if np.linalg.eigvalsh(matrix / size)[0] < -1e-9 * len(names):
        raise refusal(
            "matrix.not_semidefinite", kind=term(holds), value=np.linalg.eigvalsh(matrix)[0]
        )
    return matrix
