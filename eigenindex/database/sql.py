"""Writing names and values into SQL text.

Whatever a user has chosen, such as a column's name or a file's path, enters a query only through
these functions. That keeps it text, whichever quotes or wildcards it holds.
"""

import glob
import math
import re
from collections.abc import Iterable
from pathlib import Path

from eigenindex.schemas import text_cells

SPACES = text_cells.SPACES

# Names that are safe without quotes: those with an inner underscore, and the usual periods.
_PLAIN_NAME = re.compile(r"[^\W\d]\w*_\w+|year|period|month|date")


def name(identifier: str) -> str:
    """Quote the name of a column, table or schema.

    >>> print(name('size "L" only'))
    "size ""L"" only"
    """
    return '"' + identifier.replace('"', '""') + '"'


def bare(identifier: str) -> str:
    """Write a name for SQL that a user will read, with quotes only if it might need them."""
    if _PLAIN_NAME.fullmatch(identifier):
        return identifier
    return name(identifier)


def text(value: object) -> str:
    """Write any value as a string literal.

    >>> print(text("Côte d'Ivoire"))
    'Côte d''Ivoire'
    """
    return "'" + str(value).replace("'", "''") + "'"


def among(value: str, texts: Iterable[str]) -> str:
    """Write the condition that an SQL value, read as text, is one of some texts.

    >>> among("year", ["2019", "2020"])
    "CAST(year AS VARCHAR) IN ('2019', '2020')"
    """
    literals = ", ".join(map(text, texts))
    if not literals:
        literals = "NULL"  # SQL has no empty list, and nothing equals NULL.
    return f"CAST({value} AS VARCHAR) IN ({literals})"


def number(value: float) -> str:
    """Write a DOUBLE literal that reads back as the same bits.

    It has an exponent, because DuckDB would take a bare ``0.1`` for a DECIMAL.
    """
    if math.isfinite(value):
        return f"{value:.17e}"
    return f"'{value}'::DOUBLE"


def is_integer_type(sql_type: str) -> bool:
    """Whether a type holds whole numbers, as its ending in INT or INTEGER tells.

    >>> is_integer_type("BIGINT"), is_integer_type("UINTEGER"), is_integer_type("INTERVAL")
    (True, True, False)
    """
    return "INT" in sql_type[-len("INTEGER") :]


def exact_pattern(file: Path | str) -> str:
    """Turn a path into a pattern that matches only itself. DuckDB reads every path as a pattern."""
    return glob.escape(str(file))


def path(file: Path) -> str:
    """Write the literal with which DuckDB reads exactly this file."""
    return text(exact_pattern(file))
