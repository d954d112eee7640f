"""The fields of `ReadingOptions` as the options of a command."""

from collections.abc import Callable
from dataclasses import Field, fields
from functools import wraps
from inspect import Parameter, signature
from typing import Annotated, Any, get_args

import typer

from eigenindex.importing.options import ReadingOptions


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer an option for each field, in place of the command's parameter `options`."""

    @wraps(command)
    def gathering(*positional: Any, **named: Any) -> None:
        given = {one.name: named.pop(one.name, None) for one in fields(ReadingOptions)}
        given = {
            k: tuple(v) if isinstance(v, list) else v for k, v in given.items() if v is not None
        }
        command(*positional, **named, options=ReadingOptions(**given))

    own = [one for one in signature(command).parameters.values() if one.name != "options"]
    shown = signature(command).replace(parameters=[*own, *map(_parameter, fields(ReadingOptions))])
    gathering.__signature__ = shown  # type: ignore[attr-defined]
    return gathering


def _parameter(field: Field[Any]) -> Parameter:
    kind, default = field.type, field.default
    if default == ():  # Typer repeats an option whose type is a list
        kind, default = list[get_args(kind)[0]] | None, None  # type: ignore[misc]
    option = typer.Option("--" + field.name.replace("_", "-"), **field.metadata)
    return Parameter(
        field.name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, option]
    )
