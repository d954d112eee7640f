"""Fitted values in the stored format, which is JSON and never a pickle.

A dataclass is stored as an object of its fields, and an array as its shape and its bytes, so that
every digit survives. Reading is led by the type hints of the classes.

The field names are part of the stored format. To rename a field, map its stored name in `_NAMES`.
A field may be added with a default. Any other change needs a new format version and an upgrade.
"""

import base64
import json
import types
import typing
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np

from eigenindex.model.batch import Key
from eigenindex.model.description.findings import Audited, Figure, Findings, Notice
from eigenindex.model.index import FittedIndex, Model
from eigenindex.model.preparation.steps import Preparation
from eigenindex.pca_ops.arrays import Vector
from eigenindex.pca_ops.clustering.methods import Clustering
from eigenindex.pca_ops.composite.nodes import Node
from eigenindex.pca_ops.composite.solution import Solution
from eigenindex.pca_ops.decomposition.completion import Completion
from eigenindex.pca_ops.decomposition.regression import Regression
from eigenindex.pca_ops.statistics.stability import Baseline, Bins

T = TypeVar("T")

# Each class's stored names. One is written `stored=field` if the field has another name.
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


class _Field(NamedTuple):
    name: str
    hint: Any


def to_json(value: object) -> str:
    """Fitted values as JSON. They may stand in any tuples, lists and dicts, beside float arrays.

    >>> text = to_json({"center": np.array([0.1, 2.0])})
    >>> from_json(dict[str, Vector], text)
    {'center': array([0.1, 2. ])}
    """
    return json.dumps(value, default=_encode, ensure_ascii=False)


def from_json(kind: type[T], text: str) -> T:
    """The value of type `kind` that `to_json` was given."""
    return from_plain(kind, json.loads(text))


def to_plain(value: object) -> Any:
    """Fitted values as plain lists and dicts, for people to read.

    Arrays become lists. NaN and the infinities become text, since strict JSON has no such numbers.
    """
    return json.loads(json.dumps(value, default=_encode_readably), parse_constant=str)


def from_plain(kind: type[T], plain: Any) -> T:
    """The value of type `kind` that `to_plain` was given, or that parsed JSON stands for."""
    value: T = _decode(kind, plain)
    return value


@cache
def _fields(kind: type) -> dict[str, _Field]:
    """The fields of a stored class, by their stored names."""
    hints = typing.get_type_hints(kind)
    fields = {}
    for entry in _NAMES[kind].split():
        stored_name, _, field_name = entry.partition("=")
        field_name = field_name or stored_name
        fields[stored_name] = _Field(field_name, hints[field_name])
    return fields


def _encode(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        data = base64.b64encode(value.astype("<f8").tobytes()).decode()
        return {"shape": value.shape, "float64": data}
    if isinstance(value, np.generic):
        return value.item()
    kind: type = type(value)
    return {stored: getattr(value, field.name) for stored, field in _fields(kind).items()}


def _encode_readably(value: Any) -> Any:
    # As a list, an empty array would lose its shape.
    if isinstance(value, np.ndarray) and value.size:
        return value.tolist()
    return _encode(value)


def _decode(kind: Any, value: Any) -> Any:
    if isinstance(value, str) and kind in (float, float | None):
        return float(value)
    if not isinstance(value, dict | list):
        return value
    container = typing.get_origin(kind)
    arguments = typing.get_args(kind)
    if container in (types.UnionType, typing.Union):
        # Every union here is of one type and None.
        return _decode(arguments[0], value)
    if container in (list, tuple):
        return container(_decode(arguments[0], item) for item in value)
    if container is dict:
        return {key: _decode(arguments[1], value[key]) for key in value}
    if kind in _NAMES:
        fields = _fields(kind)
        return kind(**{fields[key].name: _decode(fields[key].hint, value[key]) for key in value})
    return _decode_array(value)


def _decode_array(value: list[Any] | dict[str, Any]) -> Vector:
    if isinstance(value, list):
        return np.array(value, float)
    return np.frombuffer(base64.b64decode(value["float64"]), "<f8").reshape(value["shape"])
