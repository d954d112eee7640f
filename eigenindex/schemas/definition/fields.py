"""What every section of a definition is built from."""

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


@dataclass(frozen=True)
class Shorthand:
    """What may be written in place of a section's mapping. Editors are told the same."""

    key: str | None = None  # a value of one of `types` is this key's
    types: type | UnionType = str
    words: Mapping[str, dict[str, Any]] = field(default_factory=dict)  # each with its mapping
    can_be_off: bool = False  # `off` switches every key off


class StrictModel(BaseModel):
    """A mapping in the definition. An unknown key is an error."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    shorthand: ClassVar[Shorthand] = Shorthand()

    @model_validator(mode="before")
    @classmethod
    def _written_out(cls, value: Any) -> Any:
        short = cls.shorthand
        if short.can_be_off and _is_off(value):
            return dict.fromkeys(cls.model_fields, False)
        if isinstance(value, str) and value in short.words:
            return short.words[value]
        return {short.key: value} if short.key and isinstance(value, short.types) else value

    @model_validator(mode="after")
    def _no_conflicts(self) -> Self:
        for problem in self._conflicts():
            raise ValueError(problem)
        return self

    def _conflicts(self) -> Iterable[str]:
        """Each combination of its keys that makes no sense."""
        return ()


def as_list(value: Any) -> Any:
    """One value stands for a list of one."""
    return value if isinstance(value, list | tuple | dict) else [value]


def one_of(table: Mapping[str, Any]) -> GetPydanticSchema:
    """Makes a text field take just the names that a table of operations offers."""
    offered = [name for name, entry in table.items() if getattr(entry, "offered", True)]
    return GetPydanticSchema(lambda *_: core_schema.literal_schema(offered))


def _is_off(value: Any) -> bool:
    return value is False or (isinstance(value, str) and value.lower() in ("off", "false", "no"))


def beside_definition(path: Path, info: ValidationInfo) -> Path:
    """Paths are relative to the definition file, wherever the process runs."""
    if re.search("[\x00-\x1f\x85\u2028\u2029]", str(path)):
        raise ValueError(msg("yaml.control_character", advice=msg("yaml.backslashes")))
    folder: Path | None = (info.context or {}).get("folder")
    return path if folder is None else (folder / path.expanduser()).resolve()


def relative(path: Path, info: SerializationInfo) -> str:
    """A path from the definition's folder, where there is one."""
    folder: Path | None = (info.context or {}).get("folder")
    if folder is None or path.drive.lower() != folder.resolve().drive.lower():
        return str(path)
    return os.path.relpath(path, folder.resolve())


def _from_environment(value: Any, check: Callable[[Any], Any], info: ValidationInfo) -> Any:
    """The definition remembers how it was written, so that no variable's value is stored."""
    text = expanded(value) if isinstance(value, str) else value
    checked = check(text)
    if isinstance(checked, Path) and URL.match(str(text)):
        raise ValueError(msg("address.not_local"))
    if text != value and info.context is not None:
        info.context.setdefault("templates", {})[checked] = value
    return checked


def _as_written(value: Path | str, info: SerializationInfo) -> str:
    template: str | None = (info.context or {}).get("templates", {}).get(value)
    return template or (relative(value, info) if isinstance(value, Path) else value)


Name = Annotated[str, Field(min_length=1, pattern=r"^[^\x00]*$")]
Names = Annotated[tuple[Name, ...], BeforeValidator(as_list)]
Numbers = Annotated[tuple[float, ...], BeforeValidator(as_list)]
_EXPANDED, _WRITTEN = WrapValidator(_from_environment), PlainSerializer(_as_written)
FilePath = Annotated[Path, AfterValidator(beside_definition), _EXPANDED, _WRITTEN]
NetworkAddress = Annotated[Name, _EXPANDED, _WRITTEN]
OrOff = BeforeValidator(lambda value: None if _is_off(value) else value)


def repeated(names: Iterable[str]) -> list[str]:
    """The names that occur more than once."""
    return [name for name, count in Counter(names).items() if count > 1]
