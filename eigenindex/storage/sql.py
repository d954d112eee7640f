"""Names and values as SQL text."""

import math


def name(identifier: str) -> str:
    """A quoted identifier."""
    return '"' + identifier.replace('"', '""') + '"'


def text(value: object) -> str:
    """A string literal."""
    return "'" + str(value).replace("'", "''") + "'"


def number(value: float) -> str:
    """A DOUBLE literal that reads back as the same bits. A bare ``0.1`` would be a DECIMAL."""
    return f"{value:.17e}" if math.isfinite(value) else f"'{value}'::DOUBLE"
