"""Loads of a few periods, for the tests of spellings and of ledgers."""

import numpy as np
import polars as pl

from tests.support import factor_data

LEDGER = {"period": "when", "accumulate": True, "frozen": True, "indicators": list("abc")}


def load(*periods):
    frames = []
    for period in periods:
        noise = np.random.default_rng(list(period.encode())).normal(0, 0.15, (3, 40))
        moved = [pl.col(name) + pl.Series(by) for name, by in zip("abc", noise, strict=True)]
        zone = pl.Series(["n", "s"] * 20)
        frames.append(factor_data(40, 3).with_columns(*moved, when=pl.lit(period), zone=zone))
    return pl.concat(frames)


def ledger(project, *periods, **keys):
    project.index(load(*periods), period="when", accumulate=True, frozen=True, grades=2, **keys)
    project.run("--refit")
    return project


def in_capitals(frame):
    return frame.with_columns(zone=pl.when(pl.col("id") < 10).then(pl.lit("N")).otherwise("zone"))


def with_text_keys(frame, change=None):
    """Name the entities e0, e1 and so on, and write the first ten in another way."""
    key = pl.format("e{}", "id")
    if change is None:
        return frame.with_columns(id=key)
    return frame.with_columns(id=pl.when(pl.col("id") < 10).then(change(key)).otherwise(key))


def paste(project, error, column, **keys):
    """Put the SQL with which an error ends into the source's query."""
    mended = error.rpartition("in place of the column: ")[2].strip()
    query = f"SELECT * EXCLUDE ({column}), {mended} FROM t"
    return project.define(source={"database": "source.duckdb", "query": query}, **keys)
