"""Writing the files of a run into a scratch folder.

Every method checks the rows against their declaration in `schemas.tables`, writes a new file, and
returns a handle to it. No file is ever changed, since an earlier run may share it. The files get
their place in a run only when it is published: see `store/placement.py`.
"""

import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from eigenindex.database import sql
from eigenindex.database.connections import Connection
from eigenindex.model.batch import PERIOD, SEGMENT
from eigenindex.model.index import FittedIndex
from eigenindex.pca_ops.arrays import Matrix
from eigenindex.results.model_json import to_json
from eigenindex.results.tables import MODEL, RunTables, TableFile, tag_of
from eigenindex.schemas.tables import TABLES
from eigenindex.schemas.tables.checks import check_file, check_table

# The columns that repeat a few values, and so are worth a Parquet dictionary.
_REPETITIVE = {"run_id", "component", PERIOD, SEGMENT} | {
    name
    for table in TABLES.values()
    for name, column in table.columns.items()
    if column.dtype == pl.String
}
# The cells of `inputs`, as Parquet names them.
_INPUT_CELLS = ["raw.list.element", "prepared.list.element"]
# A dictionary stores codes and ratings in a byte or less, but for measured values trying one
# doubles the time. So this many rows are looked at, and get one if this share of cells differ.
_SAMPLED_ROWS = 256
_MOST_DISTINCT_SHARE = 0.9
# The columns by which readers filter, so that their extremes let DuckDB skip row groups.
_FILTERED = ("rank", "run_id", "k0")


@dataclass(frozen=True)
class TableWriter:
    """Writes tables into `folder`, which is deleted when the run ends.

    The writer of a `segment` puts that segment's label before every row, as the column `k_by`.
    """

    folder: Path
    segment: str | None = None

    def of(self, segment: str | None) -> "TableWriter":
        """The writer of one segment's tables."""
        return replace(self, segment=segment)

    def write(
        self, table: str, rows: pl.DataFrame | pa.Table, span: int | None = None, piece: int = 0
    ) -> RunTables:
        """Write a table, or one piece of one of its spans."""
        if isinstance(rows, pl.DataFrame):
            rows = arrow_for_parquet(rows)
        check_table(table, rows)
        return self.write_unchecked(table, rows, span, piece)

    def write_all(self, frames: Mapping[str, pl.DataFrame]) -> RunTables:
        """Write several tables, given by their names."""
        tables = RunTables(segment=self.segment)
        for table, rows in frames.items():
            tables += self.write(table, rows)
        return tables

    def write_unchecked(
        self, table: str, rows: pa.Table, span: int | None = None, piece: int = 0
    ) -> RunTables:
        """Write rows that were checked when an earlier run stored them."""
        path = self._new_path(table)
        rows = self._with_segment(rows)
        pq.write_table(rows, path, **_parquet_options(rows))
        return self._handle(table, path, span, piece)

    def write_batches(
        self, table: str, batches: Iterable[pa.Table], span: int | None = None, piece: int = 0
    ) -> RunTables:
        """Write one file from rows that come a batch at a time. Without any, there is no file."""
        remaining = map(self._with_segment, batches)
        first = next(remaining, None)
        if first is None:
            return RunTables(segment=self.segment)
        path = self._new_path(table)
        with pq.ParquetWriter(path, first.schema, **_parquet_options(first)) as file:
            for rows in chain([first], remaining):
                check_table(table, rows)
                file.write_table(rows)
        return self._handle(table, path, span, piece)

    def write_empty(self, table: str, keys: Iterable[pa.Field]) -> RunTables:
        """Write a table that has these keys, its required columns, and no rows."""
        required = arrow_for_parquet(pl.DataFrame(schema=TABLES[table].required)).schema
        return self.write(table, pa.schema([*keys, *required]).empty_table())

    def write_query(self, table: str, connection: Connection, query: str) -> RunTables:
        """Write the rows of a query, which never come into Python."""
        if self.segment is not None:
            query = f"SELECT {sql.text(self.segment)} AS {SEGMENT}, * FROM ({query})"
        path = self._new_path(table)
        connection.execute(f"COPY ({query}) TO {sql.text(path)} (FORMAT parquet)")
        check_file(table, path)
        return self._handle(table, path)

    def write_arrays(self, table: str, span: int, arrays: Mapping[str, Matrix]) -> RunTables:
        """Write the totals of a span, which spare a later run reading its rows."""
        return self.write(table, pa.table({"arrays": [to_json(arrays)]}), span)

    def write_model(self, fitted: FittedIndex) -> RunTables:
        """Write the fitted model."""
        path = self._new_path(MODEL, ".json")
        path.write_text(to_json(fitted), encoding="utf-8")
        return self._handle(MODEL, path)

    def write_mark(self, name: str) -> RunTables:
        """Write an empty file, whose name says what has been done to the run."""
        path = self._new_path(name, "")
        path.touch()
        return self._handle(name, path)

    def _new_path(self, table: str, suffix: str = ".parquet") -> Path:
        return self.folder / f"{table}-{secrets.token_hex(6)}{suffix}"

    def _handle(self, table: str, path: Path, span: int | None = None, piece: int = 0) -> RunTables:
        file = TableFile(table=table, path=path, span=span, piece=piece, tag=tag_of(self.segment))
        return RunTables((file,), self.segment)

    def _with_segment(self, rows: pa.Table) -> pa.Table:
        if self.segment is None:
            return rows
        label = pa.scalar(self.segment or None, pa.string())
        return rows.add_column(0, SEGMENT, pa.repeat(label, len(rows)))


def arrow_for_parquet(frame: pl.DataFrame) -> pa.Table:
    """A frame with the types that every reader of Parquet knows."""
    return frame.to_arrow(compat_level=pl.CompatLevel.oldest())


def _parquet_options(rows: pa.Table) -> dict[str, Any]:
    """How to write rows like these quickly, without making the file much larger."""
    names = rows.schema.names
    with_dictionary = [name for name in names if name in _REPETITIVE]
    if "raw" in names and _cells_repeat(rows["raw"]):
        with_dictionary += _INPUT_CELLS
    return {
        "write_batch_size": 65_536,
        "use_dictionary": with_dictionary,
        "compression": {field.name: _compression(field) for field in rows.schema},
        "write_statistics": [name for name in names if name in _FILTERED],
    }


def _cells_repeat(lists: pa.ChunkedArray) -> bool:
    cells = lists[:_SAMPLED_ROWS].combine_chunks().flatten()
    return bool(len(cells.unique()) < _MOST_DISTINCT_SHARE * len(cells))


def _compression(field: pa.Field) -> str:
    # Ranks and computed floats hardly compress, and trying costs more than the writing.
    if field.type == pa.float64() or field.name == "rank":
        return "none"
    return "snappy"
