"""Names written only on the first row of their group, as merged cells are saved."""

import re
from itertools import takewhile

import polars as pl

from eigenindex.errors import argument, refusal
from eigenindex.importing.grid import GridColumn
from eigenindex.importing.table import ImportedTable
from eigenindex.importing.vocabulary import is_code_name, is_period_name
from eigenindex.messages import msg

_ROW_NUMBERS = re.compile(r"序号|行号|no\.?|nr\.?|#|№", re.I)


def fill_groups(table: ImportedTable, columns: list[GridColumn], as_written: list[str]) -> None:
    """Fill a leading column down, where the rows cannot be told apart without it."""
    frame = table.frame
    usable = [one for one in columns if not _ROW_NUMBERS.fullmatch(one.name)]
    leading = list(takewhile(lambda one: _is_key(frame[one.name]), usable))
    sparse = {one.name: one for one in leading if _heads_groups(one.cells)}
    keys = {one.name for one in leading} | set(filter(is_period_name, frame.columns))
    inner = [name for name in frame.columns if name in keys and name not in sparse]
    # From the right, since a city lies within its province.
    pending = [one for one in reversed(sparse.values()) if one.name not in as_written]
    if not pending or (inner and not _repeats(frame[inner]).any()):
        return
    for column in pending:
        blank = column.cells.is_null()
        heads = pl.int_range(len(blank), eager=True).set(blank, None).forward_fill()
        values = frame[column.name].gather(heads)
        if inner:
            # A row with no label at all, such as a total, belongs to no group.
            bare = frame[inner].select(pl.all_horizontal(pl.all().is_null())).to_series()
            values = values.zip_with(~(blank & bare), frame[column.name])
        table.frame = table.frame.with_columns(values)
        table.notes.append(
            f"Filled {msg('count.blank_cells', n=values.count() - frame[column.name].count())} of "
            f"'{column.name}' from above, since it is written once for each group of rows."
        )
    first = pending[-1]
    doubtful = _repeats(table.frame[[*inner, *sparse]])
    doubtful |= first.cells.forward_fill().is_null() & first.cells.is_null().cum_sum().gt(1)
    if doubtful.any():
        raise refusal(
            "layout.merged_cells",
            name=first.name,
            place=first.body.place(doubtful.arg_true()[0]),
            argument=argument(first.name),
        )


def _is_key(values: pl.Series) -> bool:
    if values.dtype in (pl.String, pl.Date, pl.Datetime):
        return True
    if is_period_name(values.name) or is_code_name(values.name):
        return True
    return values.dtype.is_integer() and bool(values.is_between(1900, 2099).all())


def _heads_groups(cells: pl.Series) -> bool:
    """Whether blanks follow most of a column's names, and none is written twice running."""
    followed = int((cells.is_not_null() & cells.shift(-1, fill_value="").is_null()).sum())
    return followed > 1 and 2 * followed >= cells.count() and not (cells == cells.shift()).any()


def _repeats(keys: pl.DataFrame) -> pl.Series:
    labelled = pl.any_horizontal(pl.all().is_not_null())
    return keys.select(labelled & ~pl.struct(pl.all()).is_first_distinct()).to_series()
