"""A small invented table, and its draft, for the tests of `init`."""

import json
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import yaml
from jsonschema import validate

from eigenindex.cli.init import init
from eigenindex.schemas.definition.loading import load_definition

NAMES = [f"Region {letter}" for letter in "ABCDEFGHIJKLMNOPQRST"]


def regions(seed=0):
    """Twenty regions in which `a`, `b` and `c` rise together."""
    generator = np.random.default_rng(seed)
    level = generator.normal(size=20)
    values = {name: (10 + level + generator.normal(0, 0.3, 20)).round(2) for name in "abc"}
    return pl.DataFrame({"region": NAMES, **values})


def panel():
    return pl.concat(regions(year).with_columns(year=year) for year in (2019, 2020, 2021))


def blank(column, where):
    return pl.when(~where).then(pl.col(column)).alias(column)


def drafted(frame, **options):
    """The definition for a table, its text, and the rows that its source gives."""
    frame.write_csv("data.csv")
    init([Path("data.csv")], **options or {"rest": "higher"})
    text = Path("data.yaml").read_text(encoding="utf-8")
    validate(yaml.safe_load(text), json.loads(Path("eigenindex.schema.json").read_text()))
    definition = load_definition("data.yaml")
    source = definition.source
    with duckdb.connect(str(source.database), read_only=True) as connection:
        return definition, text, connection.sql(source.query or f"FROM {source.table}").pl()


def directions(definition):
    return {name: one.direction for name, one in definition.indicators.items()}
