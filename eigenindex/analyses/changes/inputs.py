"""What is kept of each row's values, for contributions, changes and explanations."""

from typing import Any

import numpy as np

from eigenindex.model.batch import Batch, as_lists
from eigenindex.model.index import Model
from eigenindex.pca_ops.arrays import Matrix
from eigenindex.pca_ops.composite.scoring import contributions_of
from eigenindex.pca_ops.composite.solution import Solution


def has_constant(solution: Solution) -> bool:
    """Whether the indicators' parts leave something of the score."""
    if not (tree := solution.nonlinear):
        return bool(solution.terms[3])
    shifted = solution.constant or any(node.constant for node in tree.walk())
    return bool(shifted) and tree.aggregate == "mean"


def with_inputs(model: Model, rows: Batch, constant: bool) -> tuple[Matrix, dict[str, Any]]:
    """Some rows' centred values, and their columns of the part `inputs`. Overwrites the rows."""
    solution, preparation = model.solution, model.preparation
    inputs: dict[str, Any] = {"raw": as_lists(rows.raw)}
    gaps = np.isnan(rows.observed)
    x = preparation.apply(rows.raw, rows.groups)
    if not preparation.keeps_values:
        # `apply` leaves the codes of categories in `raw` as they are.
        compact = preparation.stores_codes
        inputs["prepared"] = as_lists(preparation.by_source(x, rows.raw) if compact else x)
        inputs["gaps"] = as_lists(gaps if compact else gaps[preparation.origin])
    if preparation.per:
        inputs["denominators"] = as_lists(
            np.array([rows.side[n] for n in preparation.denominators])
        )
    if rows.groups is not None:
        inputs["fill_by"] = rows.groups
    x -= solution.center[:, None]
    rest = np.full(len(rows), solution.terms[3])
    if not solution.additive:
        inputs["indivisible"] = np.ones(len(rows), bool)
    elif tree := solution.nonlinear:
        parts, rest = contributions_of(solution, x)
        inputs["log_parts" if tree.aggregate == "geometric" else "parts"] = as_lists(parts)
    return x, inputs | ({"constant": rest} if constant else {})
