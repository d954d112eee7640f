"""Reading a definition from its YAML file, with every problem in it reported at once.

This is the first step of every command. The file is read as plain text values, pydantic validates
them, and `mistakes` words what pydantic refuses.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from eigenindex.errors import InputError, refusal, suggest
from eigenindex.messages import Message, msg
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.mistakes import describe_errors

# These lie well beyond a definition with the most indicators allowed. They stop a data file that
# was given by mistake, and YAML aliases that refer to themselves or multiply without end.
MOST_BYTES = 16 * 2**20
_MOST_VALUES = 1_000_000
_MOST_DEPTH = 20

# Without quotes, these mean that a key has no value.
_NULLS = ("", "~", "null")
# YAML's key for taking in the entries of another mapping.
_MERGE_KEY = "<<"
# Where the names of indicators stand: in a mapping, or in mappings that are items of a list.
_INDICATOR_PLACES = (("indicators",), ("indicators", "-"))

Model = TypeVar("Model", bound=BaseModel)


def load_definition(path: str | Path, overrides: Mapping[str, Any] | None = None) -> Definition:
    """Read and validate a definition's file.

    Args:
        path: The file. Relative paths within it start from its folder.
        overrides: Values that replace the file's top-level keys.

    Raises:
        InputError: With every problem that was found, each after the name of the file.
    """
    path = Path(path).expanduser().absolute()
    _require_plausible_file(path)
    reader = _Reader()
    try:
        values = reader.read(path.read_bytes()) | dict(overrides or {})
        definition = validated(Definition, values, {"folder": path.parent, "path": path})
        definition.require_directions(reader.indicator_lines)
    except yaml.YAMLError as error:
        problems = [*reader.problems, _syntax_problem(error)]
    except InputError as error:
        problems = [*reader.problems, *error.problems]
    else:
        if not reader.problems:
            return definition
        problems = reader.problems
    in_file = [msg("phrase.in_file", file=path.name, problem=problem) for problem in problems]
    raise InputError(*in_file)


def name_in(path: Path) -> str:
    """Give the name of the index in a file that may have faults, or else the file's own name."""
    with suppress(OSError, yaml.YAMLError, LookupError, TypeError):
        if path.stat().st_size <= MOST_BYTES:
            return str(yaml.load(path.read_bytes(), yaml.BaseLoader)["name"])
    return path.stem


def validated(model: type[Model], values: Any, context: dict[str, Any] | None = None) -> Model:
    """Build a pydantic model from plain data. The module `fields` describes the `context`.

    Raises:
        InputError: With a problem for every bad key, in our own words and not pydantic's.
    """
    try:
        return model.model_validate(values, context=context)
    except ValidationError as error:
        raise InputError(*describe_errors(model, error)) from None


def _require_plausible_file(path: Path) -> None:
    if not path.is_file():
        meant = suggest(path.name, [file.name for file in path.parent.glob("*.yaml")])
        raise refusal("yaml.no_file", path=path, hint=meant or msg("yaml.draft_one"))
    if path.stat().st_size > MOST_BYTES:
        raise refusal("yaml.too_large", path=path, most=MOST_BYTES // 2**20)


class _Reader:
    """Turns YAML into plain data in which every scalar is text.

    YAML's own typing would make a number of a column named 2020, and false of Norway's code `no`.

    Attributes:
        problems: The keys that were given twice. A plain load would silently keep the last.
        indicator_lines: The line on which each indicator stands, for messages.
    """

    def __init__(self) -> None:
        self.problems: list[str] = []
        self.indicator_lines: dict[str, int] = {}
        self._values_read = 0

    def read(self, text: bytes) -> dict[str, Any]:
        """Read a whole file, which must be a mapping."""
        # The loader in C is much faster on thousands of indicators, but not always installed.
        root = yaml.compose(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        if not isinstance(root, yaml.MappingNode):
            raise refusal("yaml.not_a_definition")
        return self._mapping(root, ())

    def _value(self, node: yaml.Node, place: tuple[str, ...]) -> Any:
        """Read a node. `place` has a step for each node above it: a key, or a dash in a list."""
        self._values_read += 1
        if self._values_read > _MOST_VALUES or len(place) > _MOST_DEPTH:
            raise refusal("yaml.too_deep")
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, (*place, "-")) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, place)
        return node.value

    def _mapping(self, node: yaml.MappingNode, place: tuple[str, ...]) -> dict[str, Any]:
        """Read a mapping, and note its repeated keys and the lines of any indicators."""
        values: dict[str, Any] = {}
        lines: dict[str, int] = {}
        for key_node, item in node.value:
            line = key_node.start_mark.line + 1
            if not isinstance(key_node, yaml.ScalarNode):
                raise refusal("yaml.brackets", line=line)
            key = key_node.value
            if key == _MERGE_KEY and isinstance(item, yaml.MappingNode):
                values = self._value(item, (*place, key)) | values
                continue
            if key in lines:
                self.problems.append(msg("yaml.repeated_key", key=key, first=lines[key], line=line))
            lines[key] = line
            if isinstance(item, yaml.ScalarNode) and not item.style and item.value in _NULLS:
                values[key] = None
            else:
                values[key] = self._value(item, (*place, key))
        if place in _INDICATOR_PLACES:
            self.indicator_lines |= lines
        return values


def _syntax_problem(error: yaml.YAMLError) -> Message:
    """Say where a file is no valid YAML."""
    if not (isinstance(error, yaml.MarkedYAMLError) and error.problem_mark):
        return msg("yaml.not_utf8")
    mark = error.problem_mark
    # A key without its colon is found out only on the next line, so point to where it began.
    if error.context_mark and "simple key" in str(error.context):
        mark = error.context_mark
    line = mark.line + 1
    if re.search("escape|hexdecimal", str(error.problem)):  # libyaml spells it so
        return msg("yaml.bad_escape", line=line, advice=msg("yaml.backslashes"))
    return msg("yaml.invalid", line=line, column=mark.column + 1)
