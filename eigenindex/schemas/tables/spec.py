"""What is declared of a table and of a column."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile
from typing import Any, Literal, Self

# The keys go by these names in a part, and get the user's names and types in its view.
_KEYS = {"row": r"k\d+|k_period", "entity": r"k\d+", "period": "k_period", "model": "k_period"}

# Gives the columns of a part of the run at hand, and none if the run lacks that part.
ColumnsOf = Callable[[str], Sequence[str]]


@dataclass(frozen=True)
class ColumnSpec:
    """A column. Its `dtype` stands for every width of that type, and a list for an array too."""

    dtype: Any
    bounds: tuple[float, float] | None = None  # these shut out NaN and the infinities too
    comment: str = ""
    values: tuple[str, ...] = ()  # all that it may hold
    nullable: bool = False
    optional: bool = False
    option: str = ""  # the key of a definition without which it is absent
    hidden: bool = False  # stored, but left out of the view

    def meaning(self, comment: str) -> Self:
        """The column with this comment."""
        return replace(self, comment=comment)

    @property
    def required(self) -> bool:
        """Whether every run has it."""
        return not (self.optional or self.option)


@dataclass(frozen=True)
class TableSpec:
    """A part of a run, a view over its parts, or both.

    `grain` says which keys stand before `columns`: for a *row* the entity and any period, for an
    *entity* or a *period* only that, for a *model* the period under `fit: per_period`, and for
    the *run* none. A column named like ``pc#`` stands for ``pc1``, ``pc2`` and so on.

    `sheet` is the place in the workbook: the *ranking* is first, then come the tables of the
    *model*, each *analysis*, and the other *rows*. Within a place, the order is that of `TABLES`.
    """

    grain: Literal["row", "entity", "period", "model", "run"]
    columns: Mapping[str, ColumnSpec]
    view: str = ""  # the view's comment; without one there is no view
    sheet: Literal["ranking", "model", "analysis", "rows"] | None = None
    # For a view without a part of its own: its SQL, which names parts in braces, or "" for none.
    query: Callable[[ColumnsOf], str] | None = None
    option: str = ""  # the key of a definition without which it is absent
    of_model: bool = False  # made from the fitted model alone, so that `Index.table` has it
    reveals_inputs: bool = False  # deleted under `keep_inputs: false`
    labelled: bool = False  # begins with columns of the source, under the user's names

    def column(self, name: str) -> ColumnSpec | None:
        """The column of this name, if it is declared."""
        return self.columns.get(name) or self.columns.get(re.sub(r"\d+$", "#", name))

    @property
    def required(self) -> dict[str, Any]:
        """The type of each column that every run has."""
        return {name: column.dtype for name, column in self.columns.items() if column.required}

    def shown(self, names: Sequence[str]) -> list[str]:
        """The columns that users see, of these."""
        return [name for name in names if not (name in self.columns and self.columns[name].hidden)]

    def comments(self, names: Sequence[str]) -> dict[str, str]:
        """The comments of these columns, where they have one."""
        return {name: c.comment for name, c in self.columns.items() if c.comment and name in names}

    def without_keys(self, names: Sequence[str]) -> list[str]:
        """The columns that must be declared, of these: all but keys and the user's labels."""
        if self.labelled:
            names = list(dropwhile(lambda name: name not in self.columns, names))
        return [
            name for name in names if not re.fullmatch(f"k_by|{_KEYS.get(self.grain, '')}", name)
        ]
