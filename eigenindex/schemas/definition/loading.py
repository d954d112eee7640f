"""Reading a definition from YAML, with every problem in it reported at once."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from eigenindex.errors import InputError, refusal, suggest
from eigenindex.messages import Message, listed, msg
from eigenindex.schemas.definition import Definition

MOST_BYTES = 16 * 2**20
_MOST_VALUES = 1_000_000
_MOST_DEPTH = 20
_NULLS = ("", "~", "null")

M = TypeVar("M", bound=BaseModel)


def load_definition(path: str | Path, overrides: Mapping[str, Any] | None = None) -> Definition:
    """Read and check a definition file. `overrides` replace its top-level keys."""
    path = Path(path).expanduser().absolute()
    if not path.is_file():
        meant = suggest(path.name, [f.name for f in path.parent.glob("*.yaml")])
        raise refusal("yaml.no_file", path=path, hint=meant or msg("yaml.draft_one"))
    if path.stat().st_size > MOST_BYTES:
        raise refusal("yaml.too_large", path=path, most=MOST_BYTES >> 20)
    reader = _Reader()
    try:
        root = yaml.compose(path.read_bytes(), getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        if not isinstance(root, yaml.MappingNode):
            raise refusal("yaml.not_a_definition")
        values = reader.value(root, ()) | dict(overrides or {})
        definition = validated(Definition, values, {"folder": path.parent, "path": path})
        definition.require_directions(reader.indicator_lines)
        if not reader.problems:
            return definition
    except yaml.YAMLError as error:
        reader.problems.append(_syntax_problem(error))
    except InputError as error:
        reader.problems += error.problems
    raise InputError(
        *(msg("phrase.in_file", file=path.name, problem=one) for one in reader.problems)
    )


def name_in(path: Path) -> str:
    """The name of the index in a file that may have faults, or else the file's."""
    with suppress(OSError, yaml.YAMLError, LookupError, TypeError):
        if path.stat().st_size <= MOST_BYTES:
            return str(yaml.load(path.read_bytes(), yaml.BaseLoader)["name"])
    return path.stem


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
        self.indicator_lines: dict[str, int] = {}
        self._values = 0

    def value(self, node: yaml.Node, place: tuple[str, ...]) -> Any:
        """`place` has a step for each node above this one: its key, or a dash in a list."""
        self._values += 1
        if self._values > _MOST_VALUES or len(place) > _MOST_DEPTH:
            raise refusal("yaml.too_deep")
        if isinstance(node, yaml.SequenceNode):
            return [self.value(item, (*place, "-")) for item in node.value]
        if not isinstance(node, yaml.MappingNode):
            return node.value
        values: dict[str, Any] = {}
        lines: dict[str, int] = {}
        for key, item in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise refusal("yaml.brackets", line=line)
            if key.value == "<<" and isinstance(item, yaml.MappingNode):
                values = self.value(item, (*place, "<<")) | values
                continue
            if key.value in lines:
                self.problems.append(
                    msg("yaml.repeated_key", key=key.value, first=lines[key.value], line=line)
                )
            lines[key.value] = line
            empty = isinstance(item, yaml.ScalarNode) and not item.style and item.value in _NULLS
            values[key.value] = None if empty else self.value(item, (*place, key.value))
        if place in (("indicators",), ("indicators", "-")):
            self.indicator_lines |= lines
        return values


def _syntax_problem(error: yaml.YAMLError) -> Message:
    if not (isinstance(error, yaml.MarkedYAMLError) and error.problem_mark):
        return msg("yaml.not_utf8")
    # A key without its colon is found out only on the next line.
    mark = error.context_mark if "simple key" in str(error.context) else None
    mark = mark or error.problem_mark
    line = mark.line + 1
    if re.search("escape|hexdecimal", str(error.problem)):
        return msg("yaml.bad_escape", line=line, advice=msg("yaml.backslashes"))
    return msg("yaml.invalid", line=line, column=mark.column + 1)


def _problem(model: type[BaseModel], details: ErrorDetails) -> Message:
    location = [str(part) for part in details["loc"] if part not in ("<word>", "<mapping>")]
    key, given, hint = ".".join(location), details["input"], ""
    # The only lists of a fixed length are pairs of numbers.
    short = details["type"] == "missing" and isinstance(details["loc"][-1], int)
    if short or details["type"] == "too_long":
        key = ".".join(location[:-1]) if short else key
        return msg(
            "yaml.wrong_value", key=key, value=_as_typed(given), wanted=msg("yaml.pair"), hint=""
        )
    match details["type"]:
        case "extra_forbidden":
            known = list(_section(model, location[:-1]).model_fields)
            others = msg("yaml.known_keys", keys=listed(known, 60))
            hint = suggest(location[-1], known) or others
            return msg("yaml.unknown_key", key=key, hint=hint)
        case "missing":
            return msg("yaml.missing_key", key=key)
        case "value_error":
            error = details["ctx"]["error"]
            why = error.args[0] if type(error) is ValueError else str(error)
            return msg("yaml.refused", key=key, reason=why)
        case _ if given is None:
            return msg("yaml.no_value", key=key)
        case "too_short":
            return msg("yaml.too_few_items", key=key)
        case "literal_error":
            hint = suggest(str(given), details["ctx"]["expected"].split("'")[1::2])
    return msg(
        "yaml.wrong_value", key=key, value=_as_typed(given), wanted=_wanted(details), hint=hint
    )


def _as_typed(value: Any) -> str:
    """A value as it stands in YAML, without Python's quotes around each item."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_item(one)}" for key, one in value.items()) + "}"
    return f"[{', '.join(map(_item, value))}]" if isinstance(value, list | tuple) else repr(value)


def _item(value: Any) -> str:
    return value if isinstance(value, str) else _as_typed(value)


def _wanted(details: ErrorDetails) -> str:
    """What a value should have been."""
    facts = details.get("ctx", {})
    match details["type"]:
        case "literal_error":
            most, _, last = facts["expected"].rpartition(" or ")
            choices = msg("phrase.or_last", most=most, last=last) if most else last
            return msg("yaml.choices", choices=choices)
        case "model_type" | "dict_type":
            return msg("yaml.mapping")
    fault = re.sub("_(parsing|type)$", "", details["type"])
    return msg(f"should.{fault}", **facts)


def _section(kind: Any, keys: list[str]) -> Any:
    """The model, within a type, that validates the mapping that these keys lead to."""
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return _section(kind.model_fields[keys[0]].annotation, keys[1:]) if keys else kind
    inner = keys[1:] if get_origin(kind) is dict else keys
    return next(filter(None, (_section(one, inner) for one in get_args(kind))), None)
