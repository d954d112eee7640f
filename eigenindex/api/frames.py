"""Taking a user's table, from whichever library, into the forms that the API works on.

Inside the API a table is a polars frame, and DuckDB reads it as an Arrow table. A user's column may
be named ``*`` or ``^a$``, which polars' expressions would read as a pattern, so the API takes such
columns by subscript and never through `pl.col`.
"""

from collections.abc import Collection, Iterable
from typing import Any

import polars as pl
import pyarrow as pa

from eigenindex.api.settings import Settings
from eigenindex.errors import refusal
from eigenindex.schemas.definition.settings import Settings as StatisticalSettings
from eigenindex.schemas.definition.settings import fold
from eigenindex.sources.relations import wanted_columns

_TIME_TYPES = pl.Datetime | pl.Time | pl.Duration


class StandardizedValues(pl.DataFrame):
    """The `values` of a standardized table. Its type tells an index not to standardize it again."""


def as_polars(frame: Any, needed: Collection[str] | None = None) -> pl.DataFrame:
    """Give a polars, pandas or Arrow table as a polars frame. A LazyFrame is collected.

    Args:
        frame: The user's table. A named pandas index counts among its columns.
        needed: If given, a pandas frame's other columns are left out. Converting them would take
            time, and one that mixes types could not be converted at all.

    Raises:
        InputError: If it is no table, or a pandas column cannot be converted.
    """
    if isinstance(frame, pl.DataFrame):
        return frame
    if isinstance(frame, pl.LazyFrame):
        return frame.collect()
    # pandas is no dependency, so its types are known by their module.
    library = type(frame).__module__.partition(".")[0]
    if library == "pandas" and hasattr(frame, "columns"):
        return _from_pandas(frame, needed)
    # `standardize` is in a module above this one, so its result is known by name.
    if library == "eigenindex" and type(frame).__name__ == "StandardizedTable":
        raise refusal("api.standardized")
    is_series = isinstance(frame, pl.Series) or library == "pandas"
    if is_series or not hasattr(frame, "__arrow_c_stream__"):
        kind = f"{library}.{type(frame).__name__}".removeprefix("builtins.")
        raise refusal("api.not_a_frame", kind=kind)
    return pl.DataFrame(pa.table(frame))


def input_frame(frame: Any, settings: Settings, also: Iterable[str] = ()) -> pl.DataFrame:
    """A user's table as a polars frame with the columns that the settings name, and `also`."""
    return as_polars(frame, [*wanted_columns(settings), *also])


def _from_pandas(frame: Any, needed: Collection[str] | None) -> pl.DataFrame:
    index_columns = [name for name in frame.index.names if name and name not in frame.columns]
    if index_columns:
        frame = frame.reset_index(index_columns)
    frame = frame.rename(columns=str)
    if needed is not None:
        frame = frame[_columns_to_convert(list(frame.columns), needed)]
    try:
        return pl.DataFrame(pa.Table.from_pandas(frame, preserve_index=False))
    except (pa.ArrowException, ValueError) as error:
        raise refusal("api.mixed_column", why=error.args[-1]) from None


def _columns_to_convert(columns: list[str], needed: Collection[str]) -> list[str]:
    """The needed columns. If one is absent all are kept, so that the error can suggest another."""
    needed_names = {fold(name) for name in needed}
    if not needed_names <= {fold(name) for name in columns}:
        return columns
    return [name for name in columns if fold(name) in needed_names]


def find_column(frame: pl.DataFrame, name: str) -> pl.Series | None:
    """The column of this name or, failing that, one that differs only by case or outer spaces."""
    if name in frame.columns:
        return frame[name]
    for column in frame:
        if fold(column.name) == fold(name):
            return column
    return None


def without_int128(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame with decimals for its 128-bit integers, which Arrow does not have."""
    return frame.cast({pl.Int128: pl.Decimal(38, 0)})


def arrow_for_duckdb(frame: pl.DataFrame, settings: StatisticalSettings) -> pa.Table:
    """The frame in types that DuckDB reads without loss.

    DuckDB would round some times to microseconds, which could make two entities one, so an entity
    that is a time becomes text.
    """
    entity_names = {fold(name) for name in settings.entity}
    columns = []
    for column in without_int128(frame):
        if isinstance(column.dtype, _TIME_TYPES) and fold(column.name) in entity_names:
            columns.append(column.dt.to_string())
        else:
            columns.append(column)
    return pl.DataFrame(columns).to_arrow()


def concatenated(tables: list[pl.DataFrame]) -> pl.DataFrame:
    """The rows of several tables, with nulls where one lacks a column of another.

    The columns are in the order of the widest table, so that a component which only some segments
    keep stands beside the other components.
    """
    if len(tables) == 1:  # joining would copy it
        return tables[0]
    widest = max(tables, key=lambda table: table.width)
    return pl.concat([widest.clear(), *tables], how="diagonal_relaxed")
