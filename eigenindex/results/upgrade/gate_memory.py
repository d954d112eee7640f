"""Turning what earlier gates remembered, in a table `moves`, into the readings of today's measures.

Only some measures have a counterpart there. The gates work out the others again, from the periods
that the source still has.
"""

import numpy as np
import polars as pl

from eigenindex.results.table_writer import TableWriter
from eigenindex.results.tables import RunTables
from eigenindex.schemas.tables import TABLES

_EACH = pl.element()
# Each measure's figures, from a row of `moves`.
_FROM_MOVES = {
    "fewer_rows": pl.concat_list((1 - pl.col("row_ratio")).clip(lower_bound=0)),
    "gone_entities": pl.concat_list(
        1 - pl.col("overlap") * pl.col("row_ratio").clip(upper_bound=1)
    ),
    "new_entities": pl.concat_list(1 - pl.col("overlap") / pl.col("row_ratio").clip(lower_bound=1)),
    "gone_groups": pl.concat_list("groups_lost"),
    "mean_shift": pl.col("shift").list.eval(_EACH.abs()),
    "spread_change": pl.col("stretch").list.eval(_EACH.abs().replace(np.inf, np.nan)),
    "lost_order": pl.col("persistence").list.eval(1 - _EACH),
    "repeats": pl.col("unchanged"),
    "stale_rows": pl.concat_list(pl.col("unchanged").list.min()),
    "gaps": pl.col("coverage").list.eval(1 - _EACH),
    "zeros": pl.col("zeros"),
}


def with_readings(tables: RunTables, writer: TableWriter) -> RunTables:
    """Give a run that has no table `readings` one, and drop what no gate reads any more."""
    upgraded = tables
    for label, segment in tables.each().items():
        if not segment.has("profile"):
            continue
        frames = {
            "readings": _readings(segment),
            "profile": segment.read("profile").select(*TABLES["profile"].columns),
            "periods": segment.read("periods").drop("zero_rows", strict=False),
        }
        if segment.has("sample"):
            frames["sample"] = segment.read("sample").with_columns(age=pl.lit(0, pl.Int64))
        upgraded = upgraded | writer.of(label).write_all(frames)
    return upgraded.without("moves")


def _readings(tables: RunTables) -> pl.DataFrame:
    if not tables.has("moves"):
        return pl.DataFrame(schema=TABLES["readings"].required)
    moves = tables.read("moves")
    lists = [name for name, dtype in moves.schema.items() if dtype.is_nested()]
    moves = moves.with_columns(pl.col(lists).cast(pl.List(pl.Float64)))
    by_measure = [
        moves.select(
            step=pl.int_range(pl.len()), period="period", measure=pl.lit(name), figures=figures
        )
        for name, figures in _FROM_MOVES.items()
    ]
    return pl.concat(by_measure)
