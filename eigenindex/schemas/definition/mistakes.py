"""Wording pydantic's errors about a definition for the person who wrote it.

Each message names the key as it stands in the file, says what it should have been, and where it
can, suggests the word that was meant.
"""

import re
from datetime import date
from numbers import Number
from pathlib import PurePath
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from eigenindex.errors import suggest
from eigenindex.messages import Message, listed, msg
from eigenindex.schemas.definition.fields import LONG_FORM, SHORT_FORM

# Enough to list every key of the largest section.
_MOST_LISTED_KEYS = 60
# The values that an error quotes. Any other is shown by its type.
_PLAIN_TYPES = (str, bytes, Number, date, PurePath, set, frozenset, range)


def describe_errors(model: type[BaseModel], error: ValidationError) -> list[Message]:
    """Give a message for each thing that was wrong with the values for a model."""
    every = error.errors()
    # A bad item also leaves its list too short. The item is what the user has to mend.
    causes = [details for details in every if details["type"] != "too_short"]
    return [_describe(model, details) for details in causes or every]


def _describe(model: type[BaseModel], details: ErrorDetails) -> Message:
    """Put one of pydantic's errors into our own words."""
    location = [str(step) for step in details["loc"] if step not in (SHORT_FORM, LONG_FORM)]
    key = ".".join(location)
    kind = details["type"]
    given = details["input"]

    # The only lists of a fixed length are pairs of numbers.
    if kind == "missing" and isinstance(details["loc"][-1], int):
        return _wrong_value(".".join(location[:-1]), given, msg("yaml.pair"))
    if kind == "too_long":
        return _wrong_value(key, given, msg("yaml.pair"))
    if kind == "extra_forbidden":
        return _unknown_key(model, location)
    if kind == "missing":
        return msg("yaml.missing_key", key=key)
    if kind == "value_error":
        return msg("yaml.refused", key=key, reason=_reason(details["ctx"]["error"]))
    if given is None:
        return msg("yaml.no_value", key=key)
    if kind == "too_short":
        return msg("yaml.too_few_items", key=key)
    if kind == "literal_error":
        return _unknown_choice(key, given, details["ctx"]["expected"])
    return _wrong_value(key, given, _expectation(details))


def _wrong_value(key: str, given: Any, expected: str, hint: str = "") -> Message:
    return msg("yaml.wrong_value", key=key, value=_as_typed(given), wanted=expected, hint=hint)


def _unknown_key(model: type[BaseModel], location: list[str]) -> Message:
    *parents, unknown = location
    keys = list(_section_at(model, parents).model_fields)
    hint = suggest(unknown, keys) or msg("yaml.known_keys", keys=listed(keys, _MOST_LISTED_KEYS))
    return msg("yaml.unknown_key", key=".".join(location), hint=hint)


def _unknown_choice(key: str, given: Any, expected: str) -> Message:
    """Word a bad choice. pydantic gives the choices as text, such as ``'a', 'b' or 'c'``."""
    hint = suggest(str(given), re.findall("'([^']*)'", expected))
    most, _, choices = expected.rpartition(" or ")
    if most:
        choices = msg("phrase.or_last", most=most, last=choices)
    return _wrong_value(key, given, msg("yaml.choices", choices=choices), hint)


def _reason(error: ValueError) -> str:
    """Give what a validator raised. One of ours raises a message, which `str` would flatten."""
    if type(error) is ValueError:
        message: str = error.args[0]
        return message
    return str(error)


def _expectation(details: ErrorDetails) -> Message:
    """Say what a value should have been. The catalogue words each of pydantic's types."""
    if details["type"] in ("model_type", "dict_type"):
        return msg("yaml.mapping")
    kind = re.sub("_(parsing|type)$", "", details["type"])
    return msg(f"should.{kind}", **details.get("ctx", {}))


def _as_typed(value: Any) -> str:
    """Write a value as it stands in YAML, without Python's quotes around each item.

    >>> _as_typed({"base": ["2020", "2021"]})
    '{base: [2020, 2021]}'
    """
    if isinstance(value, dict):
        entries = ", ".join(f"{key}: {_item_as_typed(item)}" for key, item in value.items())
        return f"{{{entries}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_item_as_typed, value))}]"
    if value is None or isinstance(value, _PLAIN_TYPES):
        return repr(value)
    # A dict from Python may hold anything, such as a frame, which would print its rows.
    return f"<{type(value).__name__}>"


def _item_as_typed(value: Any) -> str:
    if isinstance(value, str):
        return value
    return _as_typed(value)


def _section_at(annotation: Any, keys: list[str]) -> Any:
    """Find the model, within a type, that validates the mapping to which these keys lead.

    Gives None if the type has no model in it.
    """
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        if not keys:
            return annotation
        return _section_at(annotation.model_fields[keys[0]].annotation, keys[1:])
    if get_origin(annotation) is dict:  # the first key is the user's own, such as a column's name
        keys = keys[1:]
    for argument in get_args(annotation):
        section = _section_at(argument, keys)
        if section:
            return section
    return None
