"""Reading a stored model of any format."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from eigenindex.model.index import FittedIndex, Model
from eigenindex.pca_ops.arrays import Matrix
from eigenindex.pca_ops.composite.nodes import Node
from eigenindex.results.model_json import from_plain


def read_model(text: str) -> FittedIndex:
    """The fitted model in a run's ``model.json``."""
    stored = json.loads(text)
    flat_pillars = {key: model.pop("pillars", None) for key, model in stored["models"].items()}
    fitted = from_plain(FittedIndex, stored)
    models = dict(fitted.models)
    for key, pillars in flat_pillars.items():
        if pillars:
            models[key] = _with_tree(models[key], pillars)
    return replace(fitted, models=models)


def _with_tree(model: Model, pillars: dict[str, Any]) -> Model:
    """Turn the pillars of format 1 into a tree.

    That format had one level of pillars. `within` holds each pillar's weights of the standardized
    indicators, `across` the weights of the pillars, and `member` the pillar of each indicator.
    """
    solution = model.solution
    within = from_plain(Matrix, pillars["within"])
    across = from_plain(Matrix, pillars["across"])
    children = []
    for number, name in enumerate(pillars["names"]):
        columns = np.flatnonzero(np.equal(pillars["member"], number))
        weights = within[columns, number] / solution.scale[columns]
        sizes = np.abs(weights) * solution.sd[columns]
        pillar = Node(
            name=name,
            columns=tuple(columns.tolist()),
            weights=weights,
            shares=sizes / sizes.sum(),
            method="",
            constant=-float(weights @ solution.center[columns]),
            kept=pillars["kept"][number],
        )
        children.append(pillar)
    tree = Node(
        name="",
        columns=tuple(column for child in children for column in child.columns),
        weights=across,
        shares=np.abs(across) / np.abs(across).sum(),
        method="",
        children=tuple(children),
        kept=pillars["kept"][-1],
    )
    return replace(model, solution=replace(solution, tree=tree))
