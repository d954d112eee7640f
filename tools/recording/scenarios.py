"""Definitions that use every option, and the sequences of loads and commands that each meets."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from tools.recording.recorder import Recorder

Keys = dict[str, Any]

SMALL = 60
# With this many rows a month, runs are stored beside the database and share their files.
LARGE = 26_000

INDICATORS = {"a": "higher", "b": "higher", "c": "lower", "d": "higher", "e": "free", "f": "higher"}
DIRECTED = INDICATORS | {"e": "higher"}
PILLARS = {"p": ["a", "b", "c"], "q": {"r": ["d", "e"], "s": ["f"]}}
PREPARED = INDICATORS | {
    "a": {"transform": "log", "label": "Income", "unit": "euros", "min": 0},
    "b": {"per": "size", "winsorize": 0.05},
    "d": {"target": [20, 21]},
    "kind": "categorical",
}
TRUST = {"intervals": True, "sensitivity": True}
GROUPS = {"grades": 4, "peer_group": "zone", "rollup": {"by": "zone", "weight": "size"}}
RATING = {"grades": {"cuts": [-1, 0, 1]}, "outcome": "defaulted", "on_invalid": "exclude"}

WITHOUT_PERIODS: dict[str, Keys] = {
    "default": TRUST,
    "prepared": {"indicators": PREPARED, "missing": "median", "fill_by": "zone", "label": "name"},
    "rotated": {"method": "variance_weighted", "rotation": "varimax", "components": 2} | TRUST,
    "loadings": {"method": "squared_loadings", "indicators": DIRECTED}
    | {"components": "parallel", "score_scale": "percent"},
    "factor": {"method": "factor", "missing": "pca", "fit_weight": "size", "grades": 3},
    "covariance": {"matrix": "covariance", "regress": "size", "supplementary": ["defaulted"]},
    "polychoric": {"matrix": "polychoric", "indicators": ["stars", "marks", "points"]},
    "entropy": {"method": "entropy", "indicators": DIRECTED, "pillars": PILLARS} | TRUST,
    "topsis": {"method": "topsis", "indicators": DIRECTED, "high_score": "bad"},
    "geometric": {"method": "equal_weights", "indicators": DIRECTED, "aggregate": "geometric"}
    | {"normalize": "percent_rank"},
    "pillars": {"pillars": PILLARS, "pillar_weights": {"p": 2, "q": 1}} | GROUPS,
    "kmeans": {"clusters": {"count": "auto"}, "score_scale": {"mean": 500, "sd": 100}},
    "ward": {"clusters": {"method": "ward", "count": 3}, "normalize": "normal_score"},
    "withheld": {"keep_inputs": False, "clusters": {"count": 2}} | RATING,
    "frozen": {"frozen": True, "output": "source.duckdb"} | RATING | TRUST,
    "segments": {"by": "market"} | GROUPS | RATING,
}
WITH_PERIODS: dict[str, Keys] = {
    "pooled": GROUPS | TRUST,
    "base": {"fit": {"base": [1]}, "missing": "interpolate", "clusters": {"count": 2}} | RATING,
    "per-period": {"fit": "per_period", "pillars": PILLARS, "clusters": {"count": 2}} | GROUPS,
    "frozen": {"frozen": True, "indicators": PREPARED, "retention": 3} | GROUPS | RATING,
    "segments": {"by": "market", "frozen": True, "missing": "carry_forward"} | GROUPS | RATING,
    "withheld": {"fit": {"base": [1]}, "keep_inputs": False} | RATING,
}


def month(number: int, rows: int) -> pl.DataFrame:
    """One month of the same entities, which have moved a little, and a few of which have gaps."""
    lasting = np.random.default_rng(0)
    passing = np.random.default_rng(number)
    factors = lasting.normal(size=(2, rows))
    loadings = np.array([[1.5, 1.2, -1, 0.9, 0.7, 0.8], [0.5, 0.4, 0.3, -0.8, -0.9, 0.1]])
    values = loadings.T @ factors + lasting.normal(0, 0.6, (6, rows)) + 20
    values += passing.normal(0, 0.2, values.shape)
    ratings = np.clip(np.round(values[[0, 1, 3]] - 17), 1, 5)
    values[:2][passing.random((2, rows)) < 0.02] = np.nan
    ids = np.arange(rows)
    columns = {"id": ids, "month": np.full(rows, number), "size": lasting.uniform(9, 11, rows)}
    columns |= dict(zip("abcdef", values, strict=True))
    columns |= dict(zip(["stars", "marks", "points"], ratings, strict=True))
    columns["defaulted"] = factors[0] + passing.normal(size=rows) < -1
    return pl.DataFrame(columns).with_columns(
        name=pl.format("Town {}", "id"),
        zone=pl.format("zone {}", pl.col("id") % 5),
        kind=pl.Series(["x", "y", "z"]).gather(ids % 3),
        market=pl.Series(["north", "南"]).gather(ids % 2),
    )


def months(*numbers: int, rows: int) -> pl.DataFrame:
    """Several months in one table."""
    return pl.concat(month(number, rows) for number in numbers)


def corrected(frame: pl.DataFrame, number: int) -> pl.DataFrame:
    """A table with one cell of a month changed."""
    cell = (pl.col("month") == number) & (pl.col("id") == 3)
    return frame.with_columns(d=pl.col("d") + 0.5 * cell)


def broken(frame: pl.DataFrame, number: int) -> pl.DataFrame:
    """A table with an indicator in another unit in one month."""
    return frame.with_columns(pl.when(month=number).then(pl.col("c") * 100).otherwise("c"))


def first_run(project: Recorder, keys: Keys) -> None:
    """Define the index and run it, with the switch that its first run needs."""
    project.define(**{"indicators": INDICATORS} | keys)
    if keys.get("frozen"):
        project.run("--refit")
    else:
        project.run("--start")


def table_replaced(keys: Keys, project: Recorder) -> None:
    """A table without periods, which is loaded anew, once wrongly."""
    project.load(month(1, SMALL))
    first_run(project, keys)
    project.load(month(2, SMALL))
    project.run()
    project.command("explain", "3", "--reach", "1")
    project.documents()


def operated(project: Recorder) -> None:
    """Unchanged, refused, held, accepted and rolled-back loads, and a pinned model."""
    project.load(month(1, SMALL))
    first_run(project, {"grades": 3})
    project.load(month(1, SMALL).reverse())
    project.run()
    project.load(month(2, SMALL).with_columns(id=pl.col("id") // 2, a=np.inf, b=pl.lit("n/a")))
    project.run()
    project.load(broken(month(2, SMALL), 2))
    project.command("check")
    project.run("--accept")
    project.command("rollback")
    project.run()
    project.load(month(3, SMALL))
    project.run("--json")
    project.command("explain", "3", "--from-run", "1")
    project.command("export", "--out", "model.json")
    project.define(frozen="model.json", keep_inputs=False)
    project.load(month(4, SMALL))
    project.run("--lang", "zh")
    project.command("prune", "--keep", "1")
    project.command("history")


def panel_grows(keys: Keys, rows: int, project: Recorder) -> None:
    """A panel that gains a month, has one corrected, and then loses its first."""
    project.load(months(1, 2, 3, rows=rows))
    first_run(project, keys | {"period": "month"})
    project.load(months(1, 2, 3, 4, rows=rows))
    project.run()
    project.load(corrected(months(1, 2, 3, 4, rows=rows), 3))
    project.run()
    project.run()
    project.load(broken(months(1, 2, 3, 4, 5, rows=rows), 5))
    project.run()
    project.command("explain", "3")
    if rows == SMALL:
        project.documents("--lang", "zh")


def ledger_grows(keys: Keys, rows: int, project: Recorder) -> None:
    """A ledger that gets a month at a time, with a correction, a rollback and a new model."""
    project.load(months(1, 2, rows=rows))
    first_run(project, keys | {"period": "month", "accumulate": True})
    for load in (month(3, rows), months(3, 4, rows=rows), corrected(month(2, rows), 2)):
        project.load(load)
        project.run()
    project.command("rollback")
    project.load(month(5, rows).filter(market="north"))
    project.run()
    project.load(months(1, 5, rows=rows))
    project.run("--refit")
    project.command("explain", "4")
    if rows == SMALL:
        project.documents()


def matrix(project: Recorder) -> None:
    """A published correlation matrix."""
    correlations = month(1, SMALL).select(*"cdef").corr()
    project.load(correlations.with_columns(id=pl.Series(list("cdef"))))
    source = {"database": "source.duckdb", "table": "t", "holds": "correlation", "rows": SMALL}
    first_run(project, {"source": source, "indicators": dict.fromkeys("cdef", "free")})
    project.run()
    project.documents()


def long_table(project: Recorder) -> None:
    """A row for each indicator, with periods in text."""
    wide = months(9, 10, 11, rows=SMALL).select(
        "id", pl.format("2020-{}", "month").alias("month"), *"abcdef"
    )
    project.load(wide.unpivot(index=["id", "month"]))
    long = {"indicator": "variable", "value": "value"}
    source = {"database": "source.duckdb", "table": "t", "long": long}
    first_run(project, {"source": source, "period": "month"})


def _scenarios() -> dict[str, Callable[[Recorder], None]]:
    scenarios = {"operated": operated, "matrix": matrix, "long": long_table}
    for name, keys in WITHOUT_PERIODS.items():
        scenarios[f"small-table-{name}"] = partial(table_replaced, keys)
    for size, rows in {"small": SMALL, "large": LARGE}.items():
        for name, keys in WITH_PERIODS.items():
            scenarios[f"{size}-panel-{name}"] = partial(panel_grows, keys, rows)
            if name != "pooled":
                scenarios[f"{size}-ledger-{name}"] = partial(ledger_grows, keys, rows)
    return scenarios


SCENARIOS = _scenarios()
