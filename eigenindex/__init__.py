"""Turn a table of indicators into a ranking that you can defend.

These names are the Python API, which needs no server. `eigenindex.tasks` has the same steps as
Prefect tasks, `eigenindex.sklearn` has a transformer, `eigenindex.schemas` has the pandera schemas
and `eigenindex.pca_ops` has the statistics on arrays.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from eigenindex.errors import EigenindexError, HeldError, InputError, LockedError
from eigenindex.version import VERSION

if TYPE_CHECKING:
    from eigenindex.api.definitions import run
    from eigenindex.api.fitting import fit
    from eigenindex.api.index import Index, load
    from eigenindex.api.settings import Settings

__version__ = VERSION
__all__ = [
    "EigenindexError",
    "HeldError",
    "Index",
    "InputError",
    "LockedError",
    "Settings",
    "fit",
    "load",
    "run",
]

# These are imported on first use, so that the command line starts without the numerical libraries.
_MODULE_OF = {
    "Index": "eigenindex.api.index",
    "Settings": "eigenindex.api.settings",
    "fit": "eigenindex.api.fitting",
    "load": "eigenindex.api.index",
    "run": "eigenindex.api.definitions",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'eigenindex' has no attribute '{name}'")
    return getattr(import_module(_MODULE_OF[name]), name)


def __dir__() -> list[str]:
    """Offer the lazily imported names to a notebook's completion too."""
    return sorted({*globals(), *__all__})
