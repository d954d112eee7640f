"""A table, recipes that use its awkward parts, and a run to compare the API's results with."""

import datetime as dt

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

from tests.support import factor_data

CAPPED = {"a": {"winsorize": 0.05}, "b": {"transform": "log"}, "c": "higher", "d": "lower"}
PLAIN = {"a": "higher", "b": "higher", "c": "higher", "d": "lower"}
RECIPES = {
    "plain": {"indicators": PLAIN},
    "caps, fills and grades": {"indicators": CAPPED, "missing": "median", "grades": 4},
    "per period": {"indicators": CAPPED, "period": "day", "fit": "per_period", "missing": "mean"},
    "segments": {"indicators": PLAIN, "by": "zone", "pillars": {"p": ["a", "b"], "q": ["c", "d"]}},
    "everything": {
        "indicators": CAPPED,
        "period": "day",
        "by": "zone",
        "fit": {"base": ["2020-01-01"]},
        "missing": "carry_forward",
        "grades": 3,
        "clusters": {"count": 2},
        "regress": "e",
    },
}


def table(recipe=None):
    """90 entities in three zones, on two days if the recipe has periods. `c` has gaps."""
    first = factor_data(90).with_columns(d=20 - pl.col("d"), day=dt.date(2020, 1, 1))
    rows = first
    if "period" in (recipe or {}):
        noise = np.random.default_rng(1).normal(0, 0.2, 90)
        second = first.with_columns(pl.col("a") + noise, day=dt.date(2021, 1, 1))
        rows = pl.concat([first, second])
    is_gap = pl.int_range(pl.len()) % 23 == 5
    rows = rows.with_columns(zone=pl.col("id") % 3 + 9, c=pl.when(~is_gap).then("c"))
    return rows.sample(fraction=1, shuffle=True, seed=0)


def published(project, rows, recipe):
    """Run a recipe as a definition."""
    project.index(rows, **recipe).run()
    return project


def assert_same_rows(ours, view):
    """The same columns and figures, in any order of rows."""
    assert ours.columns == view.columns
    exact = [name for name, dtype in view.schema.items() if not dtype.is_float()]
    assert_frame_equal(ours.sort(exact), view.sort(exact), check_dtypes=False, abs_tol=1e-9)
