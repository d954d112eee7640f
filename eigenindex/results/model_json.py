"""Fitted values in the stored format, which is JSON and never a pickle.

Only this module knows that format. To rename a field, map its stored name here. A field may be
added with a default; any other change to what is stored needs a new version and a migration.
"""

import base64
import json
import types
import typing
from functools import cache
from typing import Any, TypeVar

import numpy as np

from eigenindex.model.batch import Key
from eigenindex.model.description.findings import Audited, Figure, Findings, Notice
from eigenindex.model.index import FittedIndex, Model
from eigenindex.model.preparation.steps import Preparation
from eigenindex.pca_ops.clustering.methods import Clustering
from eigenindex.pca_ops.composite.nodes import Node
from eigenindex.pca_ops.composite.solution import Solution
from eigenindex.pca_ops.decomposition.completion import Completion
from eigenindex.pca_ops.decomposition.regression import Regression
from eigenindex.pca_ops.statistics.stability import Baseline, Bins

T = TypeVar("T")

# Each class's stored names, as `stored=field` where the field has another.
_NAMES = {
    Key: "field name type",
    FittedIndex: "models recipe run_id",
    Model: "preparation solution directions rows findings weak_signs correlation regression "
    "supplementary cuts clustering replicates audit extremes baseline",
    Baseline: "indicators score",
    Bins: "edges counts mean sd",
    Audited: "pillar statistic subject value note",
    Node: "name columns weights shares method aggregate constant mean kept children entropies",
    Preparation: "sources missing targets transforms levels caps fills completion normalization "
    "scales per min_observed groups group_fills treatments",
    Completion: "mean sd vectors shrinkage",
    Solution: "center scale sd importance eigenvalues vectors mix loadings variances "
    "component_weights weights constant score_sd rotated tree stretch",
    Regression: "intercept coefficients rows r_squared rmse cv_rmse folds",
    Clustering: "method anchors labels whitening log_prior dimensions silhouette side",
    Findings: "figures notices",
    Figure: "statistic subject value note",
    Notice: "level kind message facts",
}


def to_json(value: object) -> str:
    """Fitted values, with any tuples, lists, dicts and float arrays around them, as JSON."""
    return json.dumps(value, default=_encode, ensure_ascii=False)


def to_plain(value: object) -> Any:
    """The same for people to read: arrays as lists, and only numbers that JSON has."""

    def readable(one: Any) -> Any:
        return one.tolist() if isinstance(one, np.ndarray) and one.size else _encode(one)

    return json.loads(json.dumps(value, default=readable), parse_constant=str)


def from_plain(kind: type[T], plain: Any) -> T:
    """The value that `to_plain` was given."""
    value: T = _decode(kind, plain)
    return value


def from_json(kind: type[T], text: str) -> T:
    """The value that `to_json` was given, led by the type hints of `kind`."""
    return from_plain(kind, json.loads(text))


@cache
def _fields(kind: type) -> dict[str, tuple[str, Any]]:
    """By stored name, the field and its type."""
    hints, pairs = typing.get_type_hints(kind), (one.split("=") for one in _NAMES[kind].split())
    return {pair[0]: (pair[-1], hints[pair[-1]]) for pair in pairs}


def _encode(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        data = base64.b64encode(value.astype("<f8").tobytes()).decode()
        return {"shape": value.shape, "float64": data}
    if isinstance(value, np.generic):
        return value.item()
    kind: type = type(value)
    return {name: getattr(value, field) for name, (field, _) in _fields(kind).items()}


def _decode(kind: Any, value: Any) -> Any:
    if not isinstance(value, dict | list):
        return float(value) if isinstance(value, str) and kind in (float, float | None) else value
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        return _decode(arguments[0], value)
    if isinstance(value, list) and origin not in (list, tuple):
        return np.array(value, float)
    if isinstance(value, list):
        return origin(_decode(arguments[0], item) for item in value)
    if origin is dict:
        return {key: _decode(arguments[1], item) for key, item in value.items()}
    if kind in _NAMES:
        known = _fields(kind)
        return kind(**{known[k][0]: _decode(known[k][1], item) for k, item in value.items()})
    return np.frombuffer(base64.b64decode(value["float64"]), "<f8").reshape(value["shape"])
