"""The fixed pandera schemas that results must pass before they are published."""

import math
import re
from functools import cache

import pandera.polars as pa
import polars as pl
from pandera.errors import SchemaError

from eigenindex.errors import EigenindexError
from eigenindex.schemas.definition.settings import Settings

_ROUNDING = 1e-6


def _number(low: float = -math.inf, high: float = math.inf, required: bool = True) -> pa.Column:
    """A finite number. The bounds are open, which also shuts out NaN and the infinities."""
    check = pa.Check.in_range(low - _ROUNDING, high + _ROUNDING, False, False)
    return pa.Column(pl.Float64, check, required=required)


def _count(required: bool = True) -> pa.Column:
    return pa.Column(pl.Int64, pa.Check.ge(1), required=required)


@cache
def _schemas() -> dict[str, pa.DataFrameSchema]:
    columns = {
        "scores": {
            "score": _number(),
            "rank": _count(),
            "percentile": _number(0, 100),
            # Sums the squares of every component score, so it is finite only if they all are.
            "t2": _number(0),
            "residual": _number(0),
            "predicted": _number(required=False),
            "rank_low": _count(required=False),
            "rank_high": _count(required=False),
            "run_id": _count(),
        },
        "loadings": {
            "indicator": pa.Column(pl.String),
            "component": _count(),
            "eigenvector": _number(-1, 1),
            "loading": _number(-1, 1),
        },
        "components": {
            "component": _count(),
            "eigenvalue": _number(0),
            "share": _number(0, 1),
            "cumulative_share": _number(0, 1),
            "kept": pa.Column(pl.Boolean),
        },
        "weights": {
            "indicator": pa.Column(pl.String),
            "direction": pa.Column(pl.String, pa.Check.isin(["higher", "lower", "free", "target"])),
            "center": _number(),
            "scale": _number(0),
            "weight": _number(),
        },
        "excluded": {"reason": pa.Column(pl.String)},
    }
    return {table: pa.DataFrameSchema(fields) for table, fields in columns.items()}


def check_output(table: str, frame: pl.DataFrame) -> None:
    """Raise if a result table breaks its schema."""
    try:
        if table in _schemas():
            _schemas()[table].validate(frame)
    except SchemaError as error:
        raise EigenindexError(
            f"The computed {table} failed their check, so nothing was published: {error}"
        ) from None


_ROW_COLUMNS = {
    "score", "rank", "percentile", "run_id", "t2", "residual", "reason", "indicator", "value",
    "filled", "contribution", "score_before", "score_after", "score_change", "rank_before",
    "rank_after", "rank_change", "score_from_indicators", "score_from_model", "rank_from_own",
    "rank_from_others", "rank_from_model", "previous_period", "previous_run_id",
}  # fmt: skip

_OPTIONAL_COLUMNS = {
    "regress": {"predicted"},
    "grades": {"grade"},
    "clusters": {"cluster"},
    "pillars": {"pillar"},
    "peer_group": {"peer_group", "peer_rank"},
    "intervals": {"rank_low", "rank_high"},
    "sensitivity": {"method", "rank_correlation", "mean_shift", "largest_shift"},
}

_MODEL_COLUMNS = {
    "component", "eigenvector", "loading", "coefficient", "eigenvalue", "share", "kept", "weight",
    "cumulative_share", "rotated_variance", "leading_indicators", "direction", "center", "scale",
    "statistic", "subject", "note", "other", "correlation", "variable", "term", "position",
    "importance", "weight_share", "communality",
}  # fmt: skip


def clashing_keys(settings: Settings) -> list[str]:
    """The entity and period columns that are named like a column of the views."""
    taken = set(_ROW_COLUMNS)
    for key, columns in _OPTIONAL_COLUMNS.items():
        if getattr(settings, key, None):
            taken |= columns
    return [
        key
        for key in settings.keys
        if (name := key.strip().lower()) in taken
        or re.fullmatch(r"pc\d+", name)
        or (key == settings.period and settings.fit == "per_period" and name in _MODEL_COLUMNS)
    ]
