"""What every section of a definition is built from."""

import os
import re
from collections.abc import Iterable, Mapping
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
    model_validator,
)
from pydantic_core import core_schema

from eigenindex.messages import msg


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


def _beside_definition(path: Path, info: ValidationInfo) -> Path:
    """Paths are relative to the definition file, wherever the process runs."""
    if re.search("[\x00-\x1f\x85\u2028\u2029]", str(path)):
        raise ValueError(msg("yaml.control_character", advice=msg("yaml.backslashes")))
    folder: Path | None = (info.context or {}).get("folder")
    return path if folder is None else (folder / path.expanduser()).resolve()


def _as_written(path: Path, info: SerializationInfo) -> str:
    folder: Path | None = (info.context or {}).get("folder")
    if folder is None or path.drive.lower() != folder.resolve().drive.lower():
        return str(path)
    return os.path.relpath(path, folder.resolve())


Name = Annotated[str, Field(min_length=1, pattern=r"^[^\x00]*$")]
Names = Annotated[tuple[Name, ...], BeforeValidator(as_list)]
Numbers = Annotated[tuple[float, ...], BeforeValidator(as_list)]
FilePath = Annotated[Path, AfterValidator(_beside_definition), PlainSerializer(_as_written)]
OrOff = BeforeValidator(lambda value: None if _is_off(value) else value)
