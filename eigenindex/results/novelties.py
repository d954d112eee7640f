"""What a rolled-back run had brought in, so that the gates know that data if it comes again.

A fingerprint only recognizes the very same table. Bad values may also come back among new rows,
so a rollback notes them period by period. The note outlives the run, and is JSON of this form:

    {"2024": {"columns": {"income": [count, signature, slack]},
              "rows": ["key", ...],
              "digests": {"income": "..."}}}

`columns` has the totals of each changed indicator. If the run kept its inputs, `rows` has the keys
of the changed rows, and `digests` a hash of each changed indicator's values in those rows.
"""

import hashlib
import json
from typing import Any

import numpy as np
import polars as pl

from eigenindex.model.batch import PERIOD, from_lists
from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.results.store.lineage import SEGMENTS
from eigenindex.results.tables import RunTables

# Up to this many changed rows of a period are remembered by their keys, which takes a few MB.
_MOST_ROWS = 200_000


def novelties(rejected: RunTables, restored: RunTables) -> str:
    """As JSON, what a rejected run has that the run which is put in its place lacks."""
    if not rejected.has("segments"):
        return json.dumps(_novelties(rejected, restored), ensure_ascii=False)
    by_segment = {
        label: _novelties(tables, restored.of(label)) for label, tables in rejected.each().items()
    }
    return json.dumps({SEGMENTS: by_segment}, ensure_ascii=False)


def digests_of(tables: RunTables, period: str, names: list[str], keys: list[str]) -> list[str]:
    """A hash of each named indicator's values in the rows of a period that have these keys."""
    _, values = _inputs(tables, period, names, keys)
    return [_digest(column) for column in values]


def rounding(mean: Vector, sd: Vector, count: Vector) -> Vector:
    """How far two signatures of the same values can differ, by the order of their sums."""
    size: Vector = np.nan_to_num(np.abs(mean)) + np.nan_to_num(sd, nan=1.0)
    return 1e-12 * size * np.sqrt(count + 1)


def _novelties(rejected: RunTables, restored: RunTables) -> dict[str, Any]:
    if restored.has("segments"):
        return {}
    if _has_totals(rejected) and _has_totals(restored):
        changed = _changed_totals(rejected, restored)
    else:
        changed = _unknown_totals(rejected, restored)
    by_period = {}
    for period, columns in changed.items():
        by_period[period] = {"columns": columns}
        if rejected.has("inputs"):
            by_period[period] |= _changed_rows(rejected, restored, period, list(columns))
    return by_period


def _has_totals(tables: RunTables) -> bool:
    return tables.has("profile") and bool(tables.read("profile")["mean"].is_not_nan().any())


def _changed_totals(rejected: RunTables, restored: RunTables) -> dict[str, dict[str, Any]]:
    """By period and indicator, the count, signature and slack of the columns that differ."""
    old = restored.read("profile")
    both = rejected.read("profile").join(
        old, ["period", "indicator"], how="left", maintain_order="left"
    )
    slack = rounding(both["mean"].to_numpy(), both["sd"].to_numpy(), both["count"].to_numpy())
    # An indicator that only the rejected definition had joins as NULL, and is no change of data.
    other_values = (pl.col("signature") - pl.col("signature_right")).abs() > slack
    other_count = pl.col("count") != pl.col("count_right")
    new_period = ~pl.col("period").is_in(old["period"].unique().implode())
    differs = other_values.fill_null(False) | other_count.fill_null(False) | new_period
    rows = both.with_columns(slack=slack).filter(differs, pl.col("signature").is_not_nan())
    changed: dict[str, dict[str, Any]] = {}
    for period, name, *totals in rows["period", "indicator", "count", "signature", "slack"].rows():
        changed.setdefault(period, {})[name] = totals
    return changed


def _unknown_totals(rejected: RunTables, restored: RunTables) -> dict[str, dict[str, Any]]:
    """Without totals to compare, any column may have changed, and only the inputs can tell."""
    if not (rejected.has("sources") and restored.has("sources")):
        return {}
    names = rejected.read("sources").join(restored.read("sources"), "indicator")["indicator"]
    unknown = {name: [np.nan] * 3 for name in names}
    return dict.fromkeys(rejected.read("periods")["period"], unknown)


def _changed_rows(
    rejected: RunTables, restored: RunTables, period: str, names: list[str]
) -> dict[str, Any]:
    """The `rows` and `digests` of one period, unless none or too many rows changed."""
    keys, values = _inputs(rejected, period, names)
    _, before = _inputs(restored, period, names, keys)
    changed = (values != before) & ~(np.isnan(values) & np.isnan(before))
    rows = np.flatnonzero(changed.any(axis=0))
    if not 0 < len(rows) <= _MOST_ROWS:
        return {}
    columns = np.flatnonzero(changed.any(axis=1))
    return {
        "rows": [keys[row] for row in rows],
        "digests": {names[column]: _digest(values[column, rows]) for column in columns},
    }


def _inputs(
    tables: RunTables, period: str, names: list[str], keys: list[str] | None = None
) -> tuple[list[str], Matrix]:
    """The keys of a period's rows as text, and the (names, rows) values of some indicators.

    Given `keys`, the rows are just those. A value that the run lacks is NaN.
    """
    sources = []
    if tables.has("sources"):
        sources = tables.read("sources")["indicator"].to_list()
    if not set(names) <= set(sources):
        return keys or [], np.full((len(names), len(keys or [])), np.nan)
    inputs = tables.scan("inputs")
    if PERIOD in inputs.collect_schema():
        inputs = inputs.filter(pl.col(PERIOD).cast(pl.String) == period)
    key = pl.concat_str(pl.col(r"^k\d+$").cast(pl.String), separator="\t")
    rows = inputs.select("raw", key=key).collect().unique("key")
    if keys is not None:
        wanted = pl.DataFrame({"key": keys}, {"key": pl.String})
        rows = wanted.join(rows, on="key", how="left", maintain_order="left")
    values = from_lists(rows["raw"].to_arrow(), len(sources))
    return rows["key"].to_list(), values[[sources.index(name) for name in names]]


def _digest(values: Vector) -> str:
    # Adding zero turns -0.0 into 0.0, and every NaN gets the same bytes.
    canonical = np.nan_to_num(values + 0.0, nan=np.inf)
    return hashlib.sha256(canonical.tobytes()).hexdigest()[:16]
