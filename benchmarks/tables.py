"""The generated tables that every program is timed on."""

import os
import re
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa

WORK = Path(os.environ.get("BENCHMARK_WORK") or Path(__file__).with_name("work")).resolve()

FACTORS = 4
GAP_SHARE = 0.002
PERSISTENCE = 0.99  # the correlation of a value with that of the month before
BLOCK = 122_880

# Columns beside the indicators: a group, a weight, a category and an outcome.
_EXTRAS = [
    "'region ' || hash(id, 1) % 50 AS region",
    "(1 + hash(id, 2) % 1000)::INTEGER AS size",
    "['a', 'b', 'c', 'd', 'e'][1 + (hash(id, 3) % 5)::INTEGER] AS kind",
    "coalesce(x1, 0) * (1 + hash(id, 4) % 100 / 100) AS outcome",
]
_MIXED_TYPES = ["DOUBLE", "INTEGER", "DECIMAL(12, 2)", "FLOAT"]
# Each month a few entities join and a few leave. A quarter of a year's rows are absent.
_PRESENT = "step + 28 >= hash(id, 5) % 40 AND step <= hash(id, 6) % 60"


@dataclass(frozen=True)
class Shape:
    """Table t has the key `id`, with months also `month`, and the indicators x0, x1 and so on.

    A panel with one more month has the same rows in the others.
    """

    entities: int
    indicators: int
    months: int = 0
    text_keys: bool = False
    gaps: bool = False
    extras: bool = False
    # Integer and decimal columns, every fourth one skewed, an unbalanced panel, rows in no order.
    untidy: bool = False
    revised: range = range(0)  # the months, counted from 0, whose values have since moved a little
    form: str = "wide"  # or a key of `_FORMS`

    @property
    def name(self):
        size, given = f"{self.entities}x{self.indicators}", list(vars(self).items())[2:]
        marks = [k if v is True else f"{k}={v}" for k, v in given if v != getattr(Shape, k)]
        return re.sub(r"range\((\d+), (\d+)\)", r"\1..\2", " ".join([size, *marks]))

    @property
    def columns(self):
        return [f"x{j}" for j in range(self.indicators)]

    @property
    def keys(self):
        return ["id", "month"] if self.months else ["id"]


def _batches(shape):
    """Four hidden factors and noise, in units that differ by indicator. All rise with the first."""
    generator, reviser, p = np.random.default_rng(0), np.random.default_rng(1), shape.indicators
    loadings = generator.uniform(-0.8, 0.8, (p, FACTORS))
    loadings[:, 0] = generator.uniform(0.9, 1.3, p)
    units = 10 ** generator.uniform(1 if shape.untidy else -1, 3, (p, 1))

    def draw(source, rows):
        common = loadings @ source.standard_normal((FACTORS, rows))
        return common + 0.4 * source.standard_normal(common.shape)

    def drifted(source, z):
        return PERSISTENCE * z + np.sqrt(1 - PERSISTENCE**2) * draw(source, z.shape[1])

    latest = {}
    for step in range(shape.months or 1):
        for start in range(0, shape.entities, BLOCK):
            ids = np.arange(start, min(start + BLOCK, shape.entities))
            z = drifted(generator, latest[start]) if step else draw(generator, len(ids))
            if shape.months:
                latest[start] = z
            x = (drifted(reviser, z) if step in shape.revised else z) + 8
            if shape.untidy:
                x[::4] = np.exp(x[::4] / 2)
            gaps = generator.random(x.shape) < GAP_SHARE if shape.gaps else [None] * p
            values = [pa.array(one, mask=mask) for one, mask in zip(x * units, gaps, strict=True)]
            steps = np.full(len(ids), step, np.int32)
            yield pa.record_batch([ids, steps, *values], ["id", "step", *shape.columns])


def _generate(connection, shape, target):
    reader = pa.RecordBatchReader.from_batches(next(_batches(shape)).schema, _batches(shape))
    connection.register("generated", reader)
    select = ["'customer-' || printf('%016x', hash(id)) AS id" if shape.text_keys else "id"]
    if shape.months:
        select.append("(DATE '2020-01-01' + to_months(step))::DATE AS month")
    types = _MIXED_TYPES if shape.untidy else ["DOUBLE"]
    select += [f"{x}::{types[j % len(types)]} AS {x}" for j, x in enumerate(shape.columns)]
    query = f"SELECT {', '.join(select + _EXTRAS if shape.extras else select)} FROM generated"
    if shape.untidy:
        query += f" WHERE {_PRESENT if shape.months else 'true'} ORDER BY hash(generated.id, step)"
    _store(connection, connection.sql(query), target)


def _store(connection, rows, target):
    connection.execute(f"ATTACH '{target}' AS made; USE made")
    rows.create("made.main.t")


def _long(connection, shape, target):
    cells = f"SELECT {', '.join(shape.keys)}, COLUMNS('^x')::DOUBLE FROM wide.t"
    query = f"UNPIVOT ({cells}) ON COLUMNS('^x') INTO NAME series VALUE amount"
    _store(connection, connection.sql(query), target)


def _matrix(connection, shape, target):
    values = connection.sql("SELECT COLUMNS('^x')::DOUBLE FROM wide.t").pl().drop_nulls()
    matrix = values.corr().to_arrow().append_column("id", [shape.columns])
    _store(connection, connection.from_arrow(matrix), target)


def _copy(options):
    return lambda connection, _, target: connection.execute(f"COPY wide.t TO '{target}' {options}")


def _workbook(connection, shape, target):
    connection.sql("FROM wide.t").pl().write_excel(target)


# The file that each form is saved as, and what makes it from the wide table.
_FORMS = {
    "wide": ("source.duckdb", _generate),
    "long": ("source.duckdb", _long),
    "matrix": ("source.duckdb", _matrix),
    "parquet": ("source.parquet", _copy("")),
    "partitioned": ("source", _copy("(FORMAT parquet, PARTITION_BY month)")),
    "csv": ("source.csv", _copy("")),
    "xlsx": ("source.xlsx", _workbook),
}


def saved(shape):
    """The folder that holds a table. It is generated once, and never changed."""
    folder = WORK / "tables" / shape.name
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        file, make = _FORMS[shape.form]
        with tempfile.TemporaryDirectory(dir=WORK) as scratch:
            (draft := Path(scratch, "table")).mkdir()
            with duckdb.connect(config={"temp_directory": scratch}) as connection:
                if shape.form != "wide":
                    wide = saved(replace(shape, form="wide")) / "source.duckdb"
                    connection.execute(f"ATTACH '{wide}' AS wide (READ_ONLY)")
                make(connection, shape, draft / file)
            draft.rename(folder)
    return folder
