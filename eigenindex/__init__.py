"""Turn a table of indicators into a ranking that you can defend."""

from typing import TYPE_CHECKING, Any

from eigenindex.errors import EigenindexError, HeldError, InputError, LockedError
from eigenindex.version import VERSION

if TYPE_CHECKING:
    from eigenindex.api.index import Index, fit, load, run

__version__ = VERSION
__all__ = [
    "EigenindexError",
    "HeldError",
    "Index",
    "InputError",
    "LockedError",
    "fit",
    "load",
    "run",
]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the command line starts without the numerical libraries.
    if name in ("Index", "fit", "load", "run"):
        from eigenindex.api import index

        return getattr(index, name)
    raise AttributeError(f"module 'eigenindex' has no attribute '{name}'")
