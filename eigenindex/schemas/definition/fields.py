"""The base class of every section of a definition, and the types of field that they share.

The docstring of a section's class and the `description` of its fields are shown to users by their
editors (see `json_schema`). Notes for engineers are therefore comments.

Validating and dumping a definition take a pydantic context with these optional entries:

- ``folder``: the folder of the definition's file, from which relative paths start.
- ``path``: that file.
- ``templates``: for each path or address that had a ``${NAME}``, how it was written. Validation
  fills this in, and a dump uses it, so that no variable's value is ever stored.
"""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    GetPydanticSchema,
    PlainSerializer,
    SerializationInfo,
    ValidationInfo,
    WrapValidator,
    model_validator,
)
from pydantic_core import core_schema

from eigenindex.messages import msg
from eigenindex.schemas.definition.variables import URL, expanded

# The tags of the two branches of a union that `by_shape` picks between. pydantic puts the tag into
# the location of an error, from which the loader removes it.
SHORT_FORM = "<word>"
LONG_FORM = "<mapping>"

# In a path, these are what YAML has made of a Windows backslash in double quotes, as in "C:\new".
_CONTROL_CHARACTER = re.compile("[\x00-\x1f\x85\u2028\u2029]")


@dataclass(frozen=True)
class Shorthand:
    """What may be written in place of a section's mapping, as `grades: 5` is.

    Attributes:
        key: The key whose value may stand alone.
        types: The types that such a value may have.
        words: Words that each stand for a whole mapping.
        can_be_off: Whether it may be `off`, which the section itself then reads.
    """

    key: str | None = None
    types: type | UnionType = str
    words: Mapping[str, dict[str, Any]] = field(default_factory=dict)
    can_be_off: bool = False


class StrictModel(BaseModel):
    """A mapping in the definition. An unknown key is an error."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        # A validator is built when it is first used, which keeps the command's start quick.
        defer_build=True,
    )

    shorthand: ClassVar[Shorthand] = Shorthand()

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: Any) -> Any:
        shorthand = cls.shorthand
        if isinstance(value, str) and value in shorthand.words:
            return shorthand.words[value]
        if shorthand.key and isinstance(value, shorthand.types):
            return {shorthand.key: value}
        return value

    @model_validator(mode="after")
    def _no_conflicts(self) -> Self:
        """Raise the first conflict. pydantic adds the section's place in the definition."""
        for problem in self._conflicts():
            raise ValueError(problem)
        return self

    def _conflicts(self) -> Iterable[str]:
        """Give a message for each combination of the section's keys that makes no sense."""
        return ()


def by_shape(is_short: Callable[[Any], bool]) -> Discriminator:
    """Pick the branch of a union that is tagged `SHORT_FORM` or `LONG_FORM` by a test of the value.

    A bad value then gives one error, where a plain union would give one for each branch.
    """

    def tag_of(value: Any) -> str:
        if is_short(value):
            return SHORT_FORM
        return LONG_FORM

    return Discriminator(tag_of)


def as_list(value: Any) -> Any:
    """Let one value stand for a list of one. A mapping is left for pydantic to refuse."""
    if isinstance(value, list | tuple | dict):
        return value
    return [value]


def one_of(table: Mapping[str, Any]) -> GetPydanticSchema:
    """Make a text field take just the names that a table of operations offers to users."""
    offered = [name for name, entry in table.items() if getattr(entry, "offered", True)]
    return GetPydanticSchema(lambda *_: core_schema.literal_schema(offered))


def repeated(names: Iterable[str]) -> list[str]:
    """Give the names that occur more than once.

    >>> repeated(["a", "b", "a"])
    ['a']
    """
    return [name for name, count in Counter(names).items() if count > 1]


def is_off(value: Any) -> bool:
    """Whether a setting is written as switched off."""
    return value is False or (isinstance(value, str) and value.lower() in ("off", "false", "no"))


def _none_if_off(value: Any) -> Any:
    if is_off(value):
        return None
    return value


def beside_definition(path: Path, info: ValidationInfo) -> Path:
    """Resolve a path from the definition's folder, so that it is the same wherever a run starts."""
    if _CONTROL_CHARACTER.search(str(path)):
        raise ValueError(msg("yaml.control_character", advice=msg("yaml.backslashes")))
    folder: Path | None = (info.context or {}).get("folder")
    if folder is None:
        return path
    return (folder / path.expanduser()).resolve()


def relative(path: Path, info: SerializationInfo) -> str:
    """Write a path from the definition's folder, unless there is none or it is on another drive."""
    folder: Path | None = (info.context or {}).get("folder")
    if folder is None or path.drive.lower() != folder.resolve().drive.lower():
        return str(path)
    return os.path.relpath(path, folder.resolve())


def _expand_variables(value: Any, validate: Callable[[Any], Any], info: ValidationInfo) -> Any:
    """Validate a value with its variables filled in, and remember how it was written."""
    text = value
    if isinstance(value, str):
        text = expanded(value)
    validated = validate(text)
    if isinstance(validated, Path) and URL.match(str(text)):
        raise ValueError(msg("address.not_local"))
    if text != value and info.context is not None:
        info.context.setdefault("templates", {})[validated] = value
    return validated


def _as_written(value: Path | str, info: SerializationInfo) -> str:
    template: str | None = (info.context or {}).get("templates", {}).get(value)
    if template:
        return template
    if isinstance(value, Path):
        return relative(value, info)
    return value


_EXPANDED = WrapValidator(_expand_variables)
_WRITTEN = PlainSerializer(_as_written)

# Any text that SQL can quote.
Name = Annotated[str, Field(min_length=1, pattern=r"^[^\x00]*$")]
Names = Annotated[tuple[Name, ...], BeforeValidator(as_list)]
Numbers = Annotated[tuple[float, ...], BeforeValidator(as_list)]
# A local file and a host's address. Each may have variables.
FilePath = Annotated[Path, AfterValidator(beside_definition), _EXPANDED, _WRITTEN]
NetworkAddress = Annotated[Name, _EXPANDED, _WRITTEN]
# Lets an optional field be set to None with `off`.
OrOff = BeforeValidator(_none_if_off)
