"""The tables and the model of one run, as immutable files in a folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from eigenindex.database import sql
from eigenindex.model.fitted import FittedIndex
from eigenindex.results.stored import from_json, to_json
from eigenindex.schemas.outputs import check_output

MODEL_FILE = "model.json"


@dataclass(frozen=True)
class RunFolder:
    """Each table is a *part*: one or more files named ``<part>.<number>.parquet``."""

    path: Path

    def file(self, part: str, number: int = 0) -> Path:
        """The path of one file of a part."""
        return self.path / f"{part}.{number:05}.parquet"

    def files(self, part: str = "*") -> list[Path]:
        """The files of a part, in order."""
        return sorted(self.path.glob(f"{part}.*.parquet"))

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

    def scan(self, part: str) -> pl.LazyFrame:
        """A part, not yet read."""
        return pl.scan_parquet(self.files(part), glob=False, hive_partitioning=False)

    def read(self, part: str) -> pl.DataFrame:
        """A part, in memory."""
        return self.scan(part).collect()

    def write(self, part: str, frame: pl.DataFrame, number: int = 0) -> None:
        """Check a table against its schema, if it has one, and write it."""
        check_output(part, frame)
        self.write_arrow(part, frame.to_arrow(compat_level=pl.CompatLevel.oldest()), number)

    def write_arrow(self, part: str, table: pa.Table, number: int = 0) -> None:
        """Write one file of a part."""
        with self.writer(part, table.schema, number) as writer:
            writer.write_table(table)

    def writer(self, part: str, schema: pa.Schema, number: int = 0) -> pq.ParquetWriter:
        """Open one file of a part for writing batch by batch."""
        # Ranks and computed floats hardly compress, and trying costs more than the writing.
        options: dict[str, Any] = {
            "write_batch_size": 65_536,
            "use_dictionary": [f.name for f in schema if f.name in _REPETITIVE] + _CELLS,
            "compression": {
                f.name: "none" if f.type == pa.float64() or f.name == "rank" else "snappy"
                for f in schema
            },
            "write_statistics": [f.name for f in schema if f.name in ("rank", "run_id", "k0")],
        }
        return pq.ParquetWriter(self.file(part, number), schema, **options)

    def save_model(self, fitted: FittedIndex) -> None:
        """Store the fitted model."""
        (self.path / MODEL_FILE).write_text(to_json(fitted), encoding="utf-8")

    def model(self) -> FittedIndex:
        """The fitted model."""
        return from_json(FittedIndex, (self.path / MODEL_FILE).read_text(encoding="utf-8"))


# Codes and ratings take a byte or less a cell. For other values the writer soon gives up.
_CELLS = ["raw.list.element", "prepared.list.element"]
_REPETITIVE = {
    "run_id",
    "k_period",
    "reason",
    "indicator",
    "other",
    "statistic",
    "component",
    "method",
    "grade",
}


def read_part(folder: str, part: str) -> str:
    """SQL that reads a part, given SQL for its folder as a pattern that ends in a slash."""
    return read_files(f"{folder} || '{part}.*.parquet'")


def read_files(patterns: str) -> str:
    """SQL that reads Parquet files, given SQL for a pattern or a list of them."""
    return f"read_parquet({patterns}, hive_partitioning = false)"
