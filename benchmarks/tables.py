"""The generated tables that every program is timed on."""

from dataclasses import dataclass
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa

FACTORS = 4
GAP_SHARE = 0.002


@dataclass(frozen=True)
class Shape:
    rows: int
    indicators: int
    text_keys: bool = False
    gaps: bool = False

    @property
    def name(self):
        rows = f"{self.rows // 10**6}M" if self.rows >= 10**6 else self.rows
        return f"{rows}x{self.indicators}" + "-text" * self.text_keys + "-gaps" * self.gaps


def batches(shape):
    """Four hidden factors and noise, in units that differ by indicator. All rise with the first."""
    generator, p = np.random.default_rng(0), shape.indicators
    loadings = generator.uniform(-0.8, 0.8, (p, FACTORS))
    loadings[:, 0] = generator.uniform(0.9, 1.3, p)
    units = 10 ** generator.uniform(-1, 3, (p, 1))
    for start in range(0, shape.rows, 122_880):
        ids = pa.array(np.arange(start, min(start + 122_880, shape.rows)))
        x = loadings @ generator.standard_normal((FACTORS, len(ids)))
        x = (x + 0.4 * generator.standard_normal(x.shape) + 8) * units
        gaps = generator.random(x.shape) < GAP_SHARE if shape.gaps else [None] * p
        columns = [pa.array(column, mask=mask) for column, mask in zip(x, gaps, strict=True)]
        yield pa.record_batch([ids, *columns], ["id", *(f"x{j}" for j in range(p))])


def prepare(shape, work: Path) -> Path:
    """A folder with source.duckdb and index.yaml. The table is generated once."""
    folder = work / shape.name
    definition = folder / "index.yaml"
    if definition.exists():
        return folder
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "source.duckdb").unlink(missing_ok=True)
    reader = pa.RecordBatchReader.from_batches(next(batches(shape)).schema, batches(shape))
    key = "'customer-' || printf('%016x', hash(id))" if shape.text_keys else "id"
    with duckdb.connect(folder / "source.duckdb") as connection:
        connection.register("generated", reader)
        connection.execute(f"CREATE TABLE t AS SELECT * REPLACE ({key} AS id) FROM generated")
    names = ", ".join(f"x{j}" for j in range(shape.indicators))
    definition.write_text(
        "name: bench\nsource: {database: source.duckdb, table: t}\nentity: id\n"
        f"indicators: [{names}]\n"
    )
    return folder
