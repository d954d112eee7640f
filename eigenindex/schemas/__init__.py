"""The rules that a definition, an input table and the results must meet.

`Settings` (pydantic) says what is ranked and how. `input_schema` and `output_schema` give the
pandera schemas of the tables that go into a run and come out of it, for use on your own frames.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eigenindex.schemas.definition.settings import Settings
    from eigenindex.schemas.input_frames import input_schema
    from eigenindex.schemas.output_frames import output_schema

__all__ = ["Settings", "input_schema", "output_schema"]

# Each is imported on first use, so that the command starts without pandera and polars.
_MODULES = {
    "Settings": "definition.settings",
    "input_schema": "input_frames",
    "output_schema": "output_frames",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
