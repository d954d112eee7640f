"""Reading a definition from YAML, with every problem in it reported at once."""

import re
import typing
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from eigenindex.errors import InputError, suggest
from eigenindex.messages import listed
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.sections import BACKSLASHES

MOST_BYTES = 16 * 2**20
_MOST_VALUES = 1_000_000
_MOST_DEPTH = 20

M = TypeVar("M", bound=BaseModel)


def load_definition(path: str | Path, overrides: Mapping[str, Any] | None = None) -> Definition:
    """Read and check a definition file. `overrides` replace its top-level keys."""
    path = Path(path).expanduser().absolute()
    if not path.is_file():
        raise InputError(f"There is no definition file '{path}'. `eigenindex init` drafts one.")
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"'{path}' is over {MOST_BYTES >> 20} MB, too large for a definition.")
    reader = _Reader()
    try:
        root = yaml.compose(path.read_bytes(), getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        if not isinstance(root, yaml.MappingNode):
            raise InputError("A definition needs `name`, `source`, `entity` and `indicators`.")
        values = reader.value(root, 0) | dict(overrides or {})
        definition = validated(Definition, values, {"folder": path.parent, "path": path})
        definition.require_directions(_indicator_lines(root))
        if not reader.problems:
            return definition
    except yaml.YAMLError as error:
        reader.problems.append(_syntax_problem(error))
    except InputError as error:
        reader.problems += error.problems
    raise InputError(*(f"{path.name}: {problem}" for problem in reader.problems))


def _indicator_lines(root: yaml.MappingNode) -> dict[str, int]:
    sections = [item for key, item in root.value if key.value == "indicators"]
    return {
        name.value: name.start_mark.line + 1
        for section in sections
        for mapping in (section.value if isinstance(section, yaml.SequenceNode) else [section])
        if isinstance(mapping, yaml.MappingNode)
        for name, _ in mapping.value
    }


def validated(model: type[M], values: Any, context: dict[str, Any] | None = None) -> M:
    """Build a model from plain data, or raise an `InputError` that lists every bad key."""
    try:
        return model.model_validate(values, context=context)
    except ValidationError as error:
        errors = error.errors()
        # A bad item also leaves its list short; the item is the news.
        news = [e for e in errors if e["type"] != "too_short"] or errors
        raise InputError(*(_problem(model, details) for details in news)) from None


class _Reader:
    """YAML nodes to plain data. Scalars stay text, so `2020` and `no` are names like any other."""

    def __init__(self) -> None:
        self.problems: list[str] = []
        self._values = 0

    def value(self, node: yaml.Node, depth: int) -> Any:
        self._values += 1
        if self._values > _MOST_VALUES or depth > _MOST_DEPTH:
            raise InputError("It nests or repeats (through aliases) far more than a definition.")
        if isinstance(node, yaml.SequenceNode):
            return [self.value(item, depth + 1) for item in node.value]
        return self._mapping(node, depth) if isinstance(node, yaml.MappingNode) else node.value

    def _mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, Any]:
        values: dict[str, Any] = {}
        lines: dict[str, int] = {}
        for key, item in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise InputError(f"Line {line}: put a name with brackets in quotes.")
            if key.value == "<<" and isinstance(item, yaml.MappingNode):
                values = self.value(item, depth + 1) | values
                continue
            if key.value in lines:
                self.problems.append(
                    f"`{key.value}` is repeated, on lines {lines[key.value]} and {line}. Keep one."
                )
            lines[key.value] = line
            empty = isinstance(item, yaml.ScalarNode) and not item.style and item.value in _NULLS
            values[key.value] = None if empty else self.value(item, depth + 1)
        return values


_NULLS = ("", "~", "null")


def _syntax_problem(error: yaml.YAMLError) -> str:
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        if re.search("escape|hexdecimal", str(error.problem)):
            return f"Line {error.problem_mark.line + 1} is not valid YAML. {BACKSLASHES}."
        return (
            f"Line {error.problem_mark.line + 1} is not valid YAML: {error.problem}. Indent with "
            "spaces, follow each key by ': ' (not a full-width colon), and put quotes around "
            "text that has * : # [ or {."
        )
    return "It is not UTF-8 text. Save it as UTF-8."


def _problem(model: type[BaseModel], details: ErrorDetails) -> str:
    location = [str(part) for part in details["loc"] if part not in ("<word>", "<mapping>")]
    key = f"`{'.'.join(location)}`"
    given = details["input"]
    match details["type"]:
        case "extra_forbidden":
            known = list(_section(model, location[:-1]).model_fields)
            hint = suggest(location[-1], known) or f" The keys here are {listed(known, 60)}."
            return f"Unknown key {key}.{hint}"
        case "missing":
            return f"{key} is missing. Add it."
        case "value_error":
            return f"{key}: {details['ctx']['error']}."
        case _ if given is None:
            return f"{key} has no value. Give it one, or remove it."
        case "literal_error":
            choices = details["ctx"]["expected"]
            hint = suggest(str(given), choices.split("'")[1::2])
            return f"{key} is {given!r}, but should be {choices}.{hint}"
        case "model_type" | "dict_type":
            return f"{key} is {given!r}, but should hold keys with values."
        case "too_short":
            return f"{key} has too few items."
    wanted = details["msg"].removeprefix("Input ").split(", unable to")[0]
    return f"{key} is {given!r}, but {wanted[0].lower()}{wanted[1:]}."


def _section(model: type[BaseModel], location: list[str]) -> type[BaseModel]:
    """The model that validates the mapping at a location."""
    parts = iter(location)
    for part in parts:
        hints = [model.model_fields[part].annotation]
        for hint in hints:
            if typing.get_origin(hint) is dict:
                next(parts, None)
            if isinstance(hint, type) and issubclass(hint, BaseModel):
                model = hint
                break
            hints += typing.get_args(hint)
    return model
