"""The rows of a table's data and its column names, as the steps of layout pass them on."""

from typing import NamedTuple

from eigenindex.importing.grid import Grid


class Body(NamedTuple):
    """A grid that has only rows of data, and a name for each of its columns.

    The names are still as the header has them, so some may be empty or repeated.
    """

    grid: Grid
    names: list[str]
