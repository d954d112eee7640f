"""Frozen values as JSON and back: versioned data, never a pickle.

The field names of the dataclasses that pass through here are part of the stored format. A field
may be added with a default; any other change needs a new format version and a migration.
"""

import base64
import dataclasses
import json
import types
import typing
from functools import cache
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


def to_json(value: object) -> str:
    """Dataclasses, tuples, lists, dicts, plain values and float arrays as JSON."""
    return json.dumps(value, default=_encode, ensure_ascii=False)


def from_json(kind: type[T], text: str) -> T:
    """The value that `to_json` was given, led by the type hints of `kind`."""
    value: T = _decode(kind, json.loads(text))
    return value


def _encode(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        data = base64.b64encode(value.astype("<f8").tobytes()).decode()
        return {"shape": value.shape, "float64": data}
    if isinstance(value, np.generic):
        return value.item()
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


_hints = cache(typing.get_type_hints)


def _decode(kind: Any, value: Any) -> Any:
    if not isinstance(value, dict | list):
        return value
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        return _decode(arguments[0], value)
    if isinstance(value, list):
        return origin(_decode(arguments[0], item) for item in value)
    if origin is dict:
        return {key: _decode(arguments[1], item) for key, item in value.items()}
    if dataclasses.is_dataclass(kind) and isinstance(kind, type):
        return kind(**{key: _decode(_hints(kind)[key], item) for key, item in value.items()})
    return np.frombuffer(base64.b64decode(value["float64"]), "<f8").reshape(value["shape"])
