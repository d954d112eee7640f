"""The kinds of column that the stored tables are made of."""

import math

import polars as pl

from eigenindex.schemas.tables.spec import ColumnSpec

TEXT = ColumnSpec(pl.String)
FLAG = ColumnSpec(pl.Boolean)
TIME = ColumnSpec(pl.Datetime("us", "UTC"))

INTEGER = ColumnSpec(pl.Int64)
COUNT = ColumnSpec(pl.Int64, (0, math.inf))
ORDINAL = ColumnSpec(pl.Int64, (1, math.inf))

NUMBER = ColumnSpec(pl.Float64, (-math.inf, math.inf))
SIZE = ColumnSpec(pl.Float64, (0, math.inf))
SHARE = ColumnSpec(pl.Float64, (0, 1))
PERCENT = ColumnSpec(pl.Float64, (0, 100))
CORRELATION = ColumnSpec(pl.Float64, (-1, 1))

# A figure is any float, and is NULL or NaN where it is not known.
FIGURE = ColumnSpec(pl.Float64, nullable=True)
FIGURES = ColumnSpec(pl.List(pl.Float64))
FLAGS = ColumnSpec(pl.List(pl.Boolean))

SCORE = NUMBER.meaning("The composite score. Higher is better, unless `high_score` is bad.")
RANK = ORDINAL.meaning("1 is the highest score; ties share the best rank.")
CLUSTER = ORDINAL.or_null().meaning("1 has the highest mean score; NULL belongs to no cluster.")

# Where a pillar stands in the tree.
PILLAR_PLACE = {
    "level": ORDINAL.meaning("1 is just above the indicators."),
    "parent": TEXT.or_null(),
}
