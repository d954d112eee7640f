"""The paths that users pass to the Python API."""

from os import PathLike
from pathlib import Path

from eigenindex.errors import refusal


def as_path(path: object, argument: str) -> Path:
    """Give an argument as a path, with any ``~`` expanded, or raise an `InputError` naming it."""
    if not isinstance(path, str | PathLike):
        raise refusal("api.not_a_path", name=argument, kind=type(path).__name__)
    return Path(path).expanduser()
