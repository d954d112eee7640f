"""The tables and the model of one run, as immutable files in a folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from eigenindex.database import sql
from eigenindex.database.connections import Connection
from eigenindex.model.fitted import FittedIndex
from eigenindex.results.stored import from_json, to_json
from eigenindex.schemas.tables import TABLES
from eigenindex.schemas.tables.checks import check_file, check_table

MODEL_FILE = "model.json"

# Codes and ratings take a byte or less a cell. For other values the writer soon gives up.
_CELLS = ["raw.list.element", "prepared.list.element"]
_REPETITIVE = {"run_id", "k_period", "component"} | {
    name for table in TABLES.values() for name, c in table.columns.items() if c.dtype == pl.String
}


@dataclass(frozen=True)
class RunFolder:
    """Each table is a *part*: one or more files named ``<part>.<number>.parquet``.

    Every way of writing one checks it against its declaration in `schemas.tables`.
    """

    path: Path

    def file(self, part: str, number: int = 0) -> Path:
        """The path of one file of a part."""
        return self.path / f"{part}.{number:05}.parquet"

    def files(self, part: str = "*") -> list[Path]:
        """The files of a part, in order."""
        return sorted(self.path.glob(f"{part}.*.parquet"))

    def parts(self) -> set[str]:
        """The parts that the run has."""
        return {file.name.partition(".")[0] for file in self.files()}

    def has(self, part: str) -> bool:
        """Whether the run has this part."""
        return bool(self.files(part))

    def size(self, part: str | None = None) -> int:
        """The bytes of a part, or of the whole run."""
        return sum(f.stat().st_size for f in (self.files(part) if part else self.path.iterdir()))

    def rows(self, part: str) -> int:
        """The number of rows in a part."""
        return sum(pq.read_metadata(file).num_rows for file in self.files(part))

    def relation(self, part: str) -> str:
        """SQL that reads a part."""
        return read_part(sql.text(f"{sql.literally(self.path)}/"), part)

    def schema(self, part: str) -> pa.Schema:
        """The columns of a part."""
        return pq.read_schema(self.files(part)[0])

    def columns(self, part: str) -> list[str]:
        """The names of a part's columns, or none if the run lacks it."""
        return list(self.schema(part).names) if self.has(part) else []

    def scan(self, part: str) -> pl.LazyFrame:
        """A part, not yet read."""
        return pl.scan_parquet(self.files(part), glob=False, hive_partitioning=False)

    def read(self, part: str) -> pl.DataFrame:
        """A part, in memory."""
        return self.scan(part).collect()

    def write(self, part: str, frame: pl.DataFrame, number: int = 0) -> None:
        """Write a frame as one file of a part."""
        self.write_arrow(part, _as_arrow(frame), number)

    def write_arrow(self, part: str, table: pa.Table, number: int = 0) -> None:
        """Write one file of a part."""
        check_table(part, table)
        pq.write_table(table, self.file(part, number), **_options(table.schema))

    def writer(self, part: str, schema: pa.Schema, number: int = 0) -> pq.ParquetWriter:
        """Open one file of a part for writing batch by batch."""
        check_table(part, schema.empty_table())
        return _CheckingWriter(part, self.file(part, number), schema)

    def write_empty(self, part: str, keys: pa.Schema) -> None:
        """Write a part that has these keys, its required columns, and no rows."""
        own = _as_arrow(pl.DataFrame(schema=TABLES[part].required)).schema
        self.write_arrow(part, pa.schema([*keys, *own]).empty_table())

    def write_query(self, part: str, connection: Connection, query: str) -> None:
        """Replace a part with the rows of a query, which may read that part."""
        draft = self.path / "draft"
        connection.execute(f"COPY ({query}) TO {sql.text(draft)} (FORMAT parquet)")
        check_file(part, draft)
        for file in self.files(part):
            file.unlink()
        draft.rename(self.file(part))

    def save_model(self, fitted: FittedIndex) -> None:
        """Store the fitted model."""
        (self.path / MODEL_FILE).write_text(to_json(fitted), encoding="utf-8")

    def model(self) -> FittedIndex:
        """The fitted model."""
        return from_json(FittedIndex, (self.path / MODEL_FILE).read_text(encoding="utf-8"))


class _CheckingWriter(pq.ParquetWriter):  # type: ignore[misc]
    def __init__(self, part: str, file: Path, schema: pa.Schema) -> None:
        super().__init__(file, schema, **_options(schema))
        self.part = part

    def write_table(self, table: pa.Table, row_group_size: int | None = None) -> None:
        """`write_batch` comes through here too."""
        check_table(self.part, table)
        super().write_table(table, row_group_size)


def _as_arrow(frame: pl.DataFrame) -> pa.Table:
    return frame.to_arrow(compat_level=pl.CompatLevel.oldest())


def _options(schema: pa.Schema) -> dict[str, Any]:
    return {
        "write_batch_size": 65_536,
        "use_dictionary": [name for name in schema.names if name in _REPETITIVE] + _CELLS,
        # Ranks and computed floats hardly compress, and trying costs more than the writing.
        "compression": {
            f.name: "none" if f.type == pa.float64() or f.name == "rank" else "snappy"
            for f in schema
        },
        "write_statistics": [name for name in schema.names if name in ("rank", "run_id", "k0")],
    }


def read_part(folder: str, part: str) -> str:
    """SQL that reads a part, given SQL for its folder as a pattern that ends in a slash."""
    return read_files(f"{folder} || '{part}.*.parquet'")


def read_files(patterns: str) -> str:
    """SQL that reads Parquet files, given SQL for a pattern or a list of them."""
    return f"read_parquet({patterns}, hive_partitioning = false)"
