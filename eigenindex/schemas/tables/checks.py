"""Checking a table against its pandera schema before it is stored."""

from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from eigenindex.errors import EigenindexError
from eigenindex.messages import msg
from eigenindex.schemas.tables import TABLES
from eigenindex.schemas.tables.spec import ColumnSpec, TableSpec

if TYPE_CHECKING:
    import pandera.polars as pandera

_ROUNDING = 1e-6


def check_table(part: str, rows: pa.Table) -> None:
    """Raise unless a part of this name is declared, and these rows pass its schema.

    pandera takes 2 ms a column, and a run writes over a hundred. But a column passes exactly when
    its type, its count of NULLs and its extremes do, so only a table that fails on those goes on
    to pandera, which decides and says where.
    """
    table = TABLES.get(part)
    if table is None or table.query:
        raise _refusal(part, msg("results.undeclared"))
    if table.grain in ("row", "entity") and "k0" not in rows.column_names:
        raise _refusal(part, msg("results.no_keys"))
    own = rows.select(table.without_keys(rows.column_names))
    types = {name: _widest(dtype) for name, dtype in pl.Schema(own.schema).items()}
    if types.keys() >= set(table.required) and all(
        (column := table.column(name)) and column.dtype == dtype and _admits(column, own[name])
        for name, dtype in types.items()
    ):
        return
    from pandera.errors import SchemaError

    try:
        pandera_schema(table).validate(pl.DataFrame(own).cast(pl.Schema(types)))
    except SchemaError as error:
        raise _refusal(part, str(error)) from None


def check_file(part: str, file: Path) -> None:
    """`check_table` for a Parquet file. Only rows that its statistics leave in doubt are read."""
    with pq.ParquetFile(file) as written:
        check_table(part, written.schema_arrow.empty_table())
        for number in range(written.num_row_groups):
            group = written.metadata.row_group(number)
            if any(_in_doubt(TABLES[part], group.column(n)) for n in range(group.num_columns)):
                check_table(part, written.read_row_group(number))


def pandera_schema(table: TableSpec) -> "pandera.DataFrameSchema":
    """The schema of a table's columns beside its keys. It allows no others."""
    import pandera.polars as pandera

    columns = {}
    for name, column in table.columns.items():
        checks = [pandera.Check.isin(column.values)] if column.values else []
        if column.bounds:
            checks.append(pandera.Check.in_range(*_open(column.bounds), False, False))
        if column.bounds and column.nullable:  # where pandera would take NaN for NULL
            checks.append(pandera.Check(_has_no_nan, name="not_nan"))
        numbered = name.endswith("#")
        columns[rf"^{name[:-1]}\d+$" if numbered else name] = pandera.Column(
            column.dtype, checks, column.nullable, required=column.required, regex=numbered
        )
    return pandera.DataFrameSchema(columns, strict=True)


def _has_no_nan(data: "pandera.PolarsData") -> pl.LazyFrame:
    return data.lazyframe.select(pl.col(data.key).cast(pl.Float64).is_not_nan().all())


def _open(bounds: tuple[float, float]) -> tuple[float, float]:
    return bounds[0] - _ROUNDING, bounds[1] + _ROUNDING


def _widest(dtype: pl.DataType) -> pl.DataType:
    if isinstance(dtype, pl.List | pl.Array):
        return pl.List(_widest(dtype.inner))  # type: ignore[arg-type]
    return pl.Int64() if dtype.is_integer() else pl.Float64() if dtype.is_float() else dtype


def _admits(column: ColumnSpec, values: pa.ChunkedArray) -> bool:
    if values.null_count and not column.nullable:
        return False
    if column.values:
        return set(pc.unique(values).to_pylist()) <= set(column.values)
    if not column.bounds:
        return True
    # NumPy's extremes, unlike Arrow's, are NaN if any value is.
    chunks = [chunk.drop_null().to_numpy() for chunk in values.chunks]
    low, high = _open(column.bounds)
    return all(low < chunk.min() and chunk.max() < high for chunk in chunks if len(chunk))


def _in_doubt(table: TableSpec, chunk: pq.ColumnChunkMetaData) -> bool:
    column, known = table.column(chunk.path_in_schema.partition(".")[0]), chunk.statistics
    if column is None:
        return False
    # DuckDB gives no extremes where there is a NaN.
    if column.values or not (known and known.has_min_max):
        return True
    extremes = [known.min, known.max, None] if known.null_count else [known.min, known.max]
    return not _admits(column, pa.chunked_array([extremes]))


def _refusal(part: str, why: str) -> EigenindexError:
    return EigenindexError(msg("results.failed_check", table=part, why=why))
