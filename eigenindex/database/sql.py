"""Names and values as SQL text."""

import glob
import math
import re
from collections.abc import Iterable
from pathlib import Path

# What is trimmed from text cells, the no-break and the full-width space included.
SPACES = " \t\r\n\u00a0\u3000"


def name(identifier: str) -> str:
    """A quoted identifier."""
    return '"' + identifier.replace('"', '""') + '"'


def bare(identifier: str) -> str:
    """An identifier to show to a user: quoted unless it is plainly safe."""
    plain = re.fullmatch(r"[^\W\d]\w*_\w+|year|period|month|date", identifier)
    return identifier if plain else name(identifier)


def text(value: object) -> str:
    """A string literal."""
    return "'" + str(value).replace("'", "''") + "'"


def among(value: str, texts: Iterable[str]) -> str:
    """A condition: that the text of a value is one of these."""
    return f"CAST({value} AS VARCHAR) IN ({', '.join(map(text, texts)) or 'NULL'})"


def number(value: float) -> str:
    """A DOUBLE literal that reads back as the same bits. A bare ``0.1`` would be a DECIMAL."""
    return f"{value:.17e}" if math.isfinite(value) else f"'{value}'::DOUBLE"


def literally(file: Path | str) -> str:
    """A path as a pattern that matches only itself. DuckDB reads every path as a pattern."""
    return glob.escape(str(file))


def path(file: Path) -> str:
    """A literal for a file to read."""
    return text(literally(file))
