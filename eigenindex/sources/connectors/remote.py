"""What the connectors to other systems share: their optional libraries, and lost connections.

A connector raises `DroppedError` for a fault that may pass, and `opening` then tries again.
"""

from importlib import import_module
from typing import Any

from eigenindex.errors import EigenindexError
from eigenindex.messages import Message, msg


class DroppedError(EigenindexError):
    """A connection failed in a way that may pass. The source is then read again from its start."""


def dropped_connection(place: Message, reason: str) -> DroppedError:
    """Make the error for a connection that was lost, or never made."""
    return DroppedError(msg("source.dropped", place=place, reason=reason))


def import_extra(module: str, extra: str) -> Any:
    """Import a module that one of our extras installs, or say which extra is missing."""
    try:
        return import_module(module)
    except ModuleNotFoundError:
        raise EigenindexError(msg("source.needs_extra", extra=extra)) from None
