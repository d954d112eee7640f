"""What is declared of a table and of a column.

From one `TableSpec` follow the table's pandera schema, its view with its comments, its sheet in
the workbook, and what later runs and a ledger do with it.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile
from typing import Any, Literal, Self

# Gives the columns of a table of the run at hand, and none if the run lacks that table.
ColumnsOf = Callable[[str], Sequence[str]]

# The keys that stand before a table's own columns, by its grain. They go by these names when
# stored, and get the user's names and types in the view.
_KEY_PATTERNS = {
    "row": r"k_by|k\d+|k_period",
    "entity": r"k_by|k\d+",
    "period": "k_by|k_period",
    "model": "k_by|k_period",
    "run": "k_by",
}


@dataclass(frozen=True)
class ColumnSpec:
    """A column of a stored table or of a view.

    Attributes:
        dtype: A polars type. It stands for every width of that type, and a list for an array too.
        bounds: The lowest and the highest value. Any bounds shut out NaN and the infinities.
        comment: What the view says of the column.
        values: All that the column may hold, if that is a short list.
        nullable: Whether it may hold NULL.
        optional: Whether some runs lack it.
        option: The key of a definition without which it is absent.
        hidden: Whether it is stored, but left out of the view.
    """

    dtype: Any
    bounds: tuple[float, float] | None = None
    comment: str = ""
    values: tuple[str, ...] = ()
    nullable: bool = False
    optional: bool = False
    option: str = ""
    hidden: bool = False

    def meaning(self, comment: str) -> Self:
        """The column with this comment."""
        return replace(self, comment=comment)

    def or_null(self) -> Self:
        """The column, which may also hold NULL."""
        return replace(self, nullable=True)

    def if_any(self) -> Self:
        """The column, which some runs lack."""
        return replace(self, optional=True)

    def only_with(self, option: str) -> Self:
        """The column, which a run has only if its definition has this key."""
        return replace(self, option=option)

    @property
    def required(self) -> bool:
        """Whether every run has it."""
        return not (self.optional or self.option)


@dataclass(frozen=True, kw_only=True)
class TableSpec:
    """A stored table of a run, a view over stored tables, or both.

    Attributes:
        grain: Which keys stand before `columns`. A *row* has the entity and any period, an *entity*
            or a *period* only that, a *model* the period under `fit: per_period`, the *run* none.
        columns: By name. One named like ``pc#`` stands for ``pc1``, ``pc2`` and so on.
        view: The comment of its view. Without one there is no view.
        sheet: Its place in the workbook. The *ranking* is first, then come the tables of the
            *model*, each *analysis*, and the other *rows*, each in the order of `TABLES`.
        query: For a view that is not stored as it is shown: gives its SQL, which names stored
            tables in braces, or "" if this run has no such view.
        option: The key of a definition without which it is absent.
        of_model: Whether it is made from the fitted model alone, so that `Index.table` has it.
        reveals_inputs: Whether `keep_inputs: false` deletes it.
        labelled: Whether it begins with columns of the source, under the user's names.
        depends_on: What a period's rows in it are computed from: that period's *own_rows* and
            model, also the *period_before*, or the *whole_run*. A later run takes over the rows of
            each period for which none of that has changed.
        by_span: Whether it has files for each span, which a later run can share without reading.
        ledger_keeps: Whether a ledger keeps its rows of periods that have left the source:
            *always*, *never*, or only while the *model* or the list of *pillars* stays the same,
            since they are read through that.
    """

    grain: Literal["row", "entity", "period", "model", "run"]
    columns: Mapping[str, ColumnSpec]
    view: str = ""
    sheet: Literal["ranking", "model", "analysis", "rows"] | None = None
    query: Callable[[ColumnsOf], str] | None = None
    option: str = ""
    of_model: bool = False
    reveals_inputs: bool = False
    labelled: bool = False
    depends_on: Literal["own_rows", "period_before", "whole_run"] = "whole_run"
    by_span: bool = False
    ledger_keeps: Literal["always", "model", "pillars", "never"] = "always"

    def column(self, name: str) -> ColumnSpec | None:
        """The column of this name, if it is declared."""
        return self.columns.get(name) or self.columns.get(re.sub(r"\d+$", "#", name))

    @property
    def required(self) -> dict[str, Any]:
        """The type of each column that every run has."""
        return {name: column.dtype for name, column in self.columns.items() if column.required}

    def shown(self, names: Sequence[str]) -> list[str]:
        """Those of some columns that users see."""
        hidden = {name for name, column in self.columns.items() if column.hidden}
        return [name for name in names if name not in hidden]

    def comments(self, names: Sequence[str]) -> dict[str, str]:
        """The comments of some columns, where they have one."""
        return {
            name: column.comment
            for name, column in self.columns.items()
            if column.comment and name in names
        }

    def without_keys(self, names: Sequence[str]) -> list[str]:
        """Those of some columns that must be declared: all but the keys and the user's labels."""
        if self.labelled:
            names = list(dropwhile(lambda name: name not in self.columns, names))
        return [name for name in names if not re.fullmatch(_KEY_PATTERNS[self.grain], name)]
