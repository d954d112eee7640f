"""Validating each table of a run with pandera before it is stored.

pandera takes about a millisecond for a column, however short. A run writes dozens of tables, and
one with segments writes thousands. But every check of a stored column is on its type, its NULLs,
its distinct labels or an interval. So pandera is given a sketch of each column, which has only
those, and it is not asked again about a sketch that lies within one that it has passed. A table
with a column that fails goes to pandera whole, which says where the fault is.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from eigenindex.errors import EigenindexError
from eigenindex.messages import msg
from eigenindex.schemas.tables import TABLES
from eigenindex.schemas.tables.spec import ColumnSpec, TableSpec
from eigenindex.schemas.verdicts import errors_of

if TYPE_CHECKING:
    import pandera.polars as pandera

# How far a value may lie beyond its bounds. It is meant to let a correlation of 1 + 1e-15 pass, or
# a share that was summed in single precision, and no real mistake.
_ROUNDING = 1e-6
# Beyond any usual value, and exact both as an integer and as a float.
_LARGE = 2**53


class _Sketch(NamedTuple):
    """All that decides whether a column passes.

    Attributes:
        dtype: Its type, at the greatest width.
        has_nulls: Whether any value is NULL.
        labels: Its distinct values, if only some are allowed.
        extremes: Its lowest and highest value, if it has bounds and any value. They are NaN if any
            value is.
    """

    dtype: pl.DataType
    has_nulls: bool
    labels: frozenset[Any] = frozenset()
    extremes: tuple[float, ...] = ()

    def as_column(self) -> pl.Series:
        """Give a few values that pass just when the whole column does."""
        values = [*self.labels, *self.extremes]
        if self.has_nulls:
            values.append(None)
        return pl.Series("value", values, self.dtype, strict=False)  # a bound may be a float


# By a column's rule and the rest of its sketch, the widest extremes that pandera has passed.
# Threads may overwrite each other's entries, which only costs asking again.
_PASSED: dict[tuple[Any, ...], tuple[float, ...]] = {}


def check_table(table_name: str, rows: pa.Table) -> None:
    """Raise unless a table of this name is declared, and these rows pass its pandera schema.

    Raises:
        EigenindexError: With pandera's account of the fault. Nothing is then published.
    """
    table = TABLES.get(table_name)
    if table is None or table.query:
        raise _refusal(table_name, msg("results.undeclared"))
    if table.grain in ("row", "entity") and "k0" not in rows.column_names:
        raise _refusal(table_name, msg("results.no_keys"))
    rows = rows.select(table.without_keys(rows.column_names))
    types = _widest_types(rows.schema)
    if _sketches_pass(table, rows, types):
        return
    errors = errors_of(pandera_schema(table), pl.DataFrame(rows).cast(types))
    if errors:
        raise _refusal(table_name, str(errors.schema_errors[0]))


def check_file(table_name: str, file: Path) -> None:
    """Do `check_table` for a Parquet file, reading only rows that its statistics leave in doubt."""
    with pq.ParquetFile(file) as written:
        check_table(table_name, written.schema_arrow.empty_table())
        types = _widest_types(written.schema_arrow)
        for number in range(written.num_row_groups):
            if not _statistics_pass(TABLES[table_name], written.metadata.row_group(number), types):
                check_table(table_name, written.read_row_group(number))


def pandera_schema(table: TableSpec) -> "pandera.DataFrameSchema":
    """Give the schema of a table's columns beside its keys. It allows no others."""
    import pandera.polars as pandera

    columns = {}
    for name, column in table.columns.items():
        if name.endswith("#"):
            columns[rf"^{name[:-1]}\d+$"] = _pandera_column(column, regex=True)
        else:
            columns[name] = _pandera_column(column)
    return pandera.DataFrameSchema(columns, strict=True)


def widest_type(dtype: pl.DataType) -> pl.DataType:
    """Give the declared type that stands for this one: Int64 for any integer, and so on."""
    if isinstance(dtype, pl.List | pl.Array):
        return pl.List(widest_type(dtype.inner))  # type: ignore[arg-type]
    if dtype.is_integer():
        return pl.Int64()
    if dtype.is_float():
        return pl.Float64()
    return dtype


def _widest_types(schema: pa.Schema) -> pl.Schema:
    return pl.Schema({name: widest_type(dtype) for name, dtype in pl.Schema(schema).items()})


def _pandera_column(column: ColumnSpec, *, regex: bool = False) -> "pandera.Column":
    """State a column's rule. A check of another kind would need a field in `_Sketch`."""
    import pandera.polars as pandera

    checks = []
    if column.values:
        checks.append(pandera.Check.isin(column.values))
    if column.bounds:
        low, high = column.bounds
        checks.append(
            pandera.Check.in_range(
                low - _ROUNDING, high + _ROUNDING, include_min=False, include_max=False
            )
        )
    if column.bounds and column.nullable:  # where pandera would take NaN for NULL
        checks.append(pandera.Check(_has_no_nan, name="not_nan"))
    return pandera.Column(
        column.dtype, checks, nullable=column.nullable, required=column.required, regex=regex
    )


def _has_no_nan(data: "pandera.PolarsData") -> pl.LazyFrame:
    return data.lazyframe.select(pl.col(data.key).cast(pl.Float64).is_not_nan().all())


def _sketches_pass(table: TableSpec, rows: pa.Table, types: pl.Schema) -> bool:
    """Tell whether a table has the declared columns, and pandera passes the sketch of each."""
    if not types.keys() >= table.required.keys():
        return False
    for name, dtype in types.items():
        column = table.column(name)
        if column is None or not _passes(column, _sketch_of_values(column, rows[name], dtype)):
            return False
    return True


def _sketch_of_values(column: ColumnSpec, values: pa.ChunkedArray, dtype: pl.DataType) -> _Sketch:
    nulls = values.null_count
    if column.values:
        labels = frozenset(pc.unique(values).drop_null().to_pylist())
        return _Sketch(dtype, has_nulls=nulls > 0, labels=labels)
    if not (column.bounds and dtype == column.dtype and nulls < len(values)):
        return _Sketch(dtype, has_nulls=nulls > 0)
    if nulls:
        values = values.drop_null()
    # NumPy's extremes, unlike Arrow's, are NaN if any value is.
    numbers = values.to_numpy()
    return _Sketch(
        dtype, has_nulls=nulls > 0, extremes=(numbers.min().item(), numbers.max().item())
    )


def _statistics_pass(table: TableSpec, group: pq.RowGroupMetaData, types: pl.Schema) -> bool:
    """Tell whether a row group's statistics give a sketch of each column that pandera passes."""
    for number in range(group.num_columns):
        chunk = group.column(number)
        name = chunk.path_in_schema.partition(".")[0]
        column = table.column(name)
        if column is None:  # a key
            continue
        statistics = chunk.statistics
        # DuckDB gives no extremes where there is a NaN.
        if column.values or not (statistics and statistics.has_min_max):
            return False
        sketch = _Sketch(dtype=types[name], has_nulls=bool(statistics.null_count))
        if column.bounds:
            sketch = sketch._replace(extremes=(statistics.min, statistics.max))
        if not _passes(column, sketch):
            return False
    return True


def _passes(column: ColumnSpec, sketch: _Sketch) -> bool:
    """Tell whether pandera passes a sketch. It is not asked if it has passed a wider one."""
    rule = (column.dtype, column.bounds, column.values, column.nullable)
    key = (rule, sketch.dtype, sketch.has_nulls, sketch.labels)
    passed = _PASSED.get(key)
    if passed is not None and _lies_within(sketch.extremes, passed):
        return True

    # Asking about the declared bounds as well spares asking again for each slightly wider column.
    if sketch.extremes:
        sketch = sketch._replace(extremes=(*sketch.extremes, *_finite_bounds(column)))
    values = sketch.as_column()
    if errors_of(_pandera_column(column).set_name(values.name), values.to_frame()):
        return False
    all_passed = [*(passed or ()), *sketch.extremes]
    if all_passed:
        _PASSED[key] = (min(all_passed), max(all_passed))
    else:
        _PASSED[key] = ()  # a sketch without extremes
    return True


def _finite_bounds(column: ColumnSpec) -> list[float]:
    """Give a column's bounds, with a large whole number in place of an infinity."""
    return [min(max(bound, -_LARGE), _LARGE) for bound in column.bounds or ()]


def _lies_within(extremes: tuple[float, ...], passed: tuple[float, ...]) -> bool:
    if not extremes:
        return True
    return bool(passed) and passed[0] <= extremes[0] and extremes[1] <= passed[1]


def _refusal(table_name: str, why: str) -> EigenindexError:
    return EigenindexError(msg("results.failed_check", table=table_name, why=why))
