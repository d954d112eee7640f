"""Every table of a run, declared once, under its name. `spec` says what the fields mean."""

import math
from dataclasses import replace
from functools import partial

import polars as pl

from eigenindex.schemas.tables import queries
from eigenindex.schemas.tables.spec import ColumnSpec, TableSpec

TEXT, FLAG, WHOLE = ColumnSpec(pl.String), ColumnSpec(pl.Boolean), ColumnSpec(pl.Int64)
NUMBER, SIZE = ColumnSpec(pl.Float64, (-math.inf, math.inf)), ColumnSpec(pl.Float64, (0, math.inf))
SHARE, CORRELATION = ColumnSpec(pl.Float64, (0, 1)), ColumnSpec(pl.Float64, (-1, 1))
COUNT, ORDINAL = ColumnSpec(pl.Int64, (0, math.inf)), ColumnSpec(pl.Int64, (1, math.inf))
FIGURE = ColumnSpec(pl.Float64, nullable=True)  # any float: NaN where it is not known
FIGURES = ColumnSpec(pl.List(pl.Float64))

_or_null, _optional = partial(replace, nullable=True), partial(replace, optional=True)

_per_row, _per_entity = partial(TableSpec, "row"), partial(TableSpec, "entity")
_per_period, _per_model = partial(TableSpec, "period"), partial(TableSpec, "model")
_per_run = partial(TableSpec, "run")
_of_model = partial(_per_model, sheet="model", of_model=True)

_SCORE = NUMBER.meaning("The composite score. Higher is better, unless `high_score` is bad.")
_RANK = ORDINAL.meaning("1 is the highest score; ties share the best rank.")
_T2 = SIZE.meaning("Hotelling's T-squared over the kept components.")
_RESIDUAL = SIZE.meaning("Squared distance from the kept components.")
_CLUSTER = _or_null(ORDINAL).meaning("1 has the highest mean score; NULL belongs to no cluster.")
_PERCENT, _BOUND = ColumnSpec(pl.Float64, (0, 100)), replace(ORDINAL, option="intervals")
_LABEL = replace(TEXT, nullable=True, option="label")
_PLACE = {"level": ORDINAL.meaning("1 is just above the indicators."), "parent": _or_null(TEXT)}
_TIME = ColumnSpec(pl.Datetime("us", "UTC"))
_OF_RUN = {"run_id": _optional(ORDINAL)}  # in place of the period
_ANALYSED = _or_null(NUMBER).meaning(
    "As analysed: after any `per`, target, transform, cap and fill, and any scale but z-scores."
)
_FILLED = FLAG.meaning("The source has no value: it was filled, carried forward or interpolated.")
_SAME_AS = _optional(_or_null(TEXT)).meaning(
    "The method whose scores this one repeats, but for their scale. The verdict leaves it out."
)
_SHIFTS = {
    "rank_correlation": _or_null(CORRELATION),
    "mean_shift": _or_null(SIZE),
    "largest_shift": _or_null(COUNT),
}

TABLES = {
    "scores": _per_row(
        {
            "label": _LABEL,
            "score": _SCORE,
            "rank": _RANK,
            "percentile": _PERCENT.meaning(
                "100 * percent_rank: 0 for the lowest score, 100 for the highest."
            ),
            "rank_low": _BOUND.meaning(
                "Best rank in the 90% interval. It reflects the weights, not measurement error."
            ),
            "rank_high": _BOUND.meaning("Worst rank in the 90% interval."),
            # t2 sums their squares, so its check stands for theirs. A matrix has neither.
            "pc#": _optional(FIGURE),
            "t2": _optional(_T2),
            "residual": _optional(_RESIDUAL),
            "grade": replace(TEXT, option="grades"),
            "cluster": replace(_CLUSTER, option="clusters"),
            "predicted": replace(NUMBER, option="regress"),
            "run_id": ORDINAL,
            "peer_group": replace(TEXT, nullable=True, option="peer_group"),
            "peer_rank": replace(ORDINAL, nullable=True, option="peer_group"),
        },
        "One row per ranked row of the current run.",
        sheet="ranking",
    ),
    "pillar_scores": _per_row(
        {"pillar": TEXT, "score": _SCORE, "rank": _RANK, **_PLACE},
        "One row per ranked row and pillar. Under z-scores, pillar scores have variance 1.",
        sheet="rows",
        query=queries.pillar_scores,
        option="pillars",
    ),
    "excluded": _per_row(
        {"label": _LABEL, "reason": TEXT},
        "One row per source row that was not ranked, with the reason.",
        sheet="rows",
    ),
    "unusual": _per_row(
        {"t2": _T2, "residual": _RESIDUAL, "reason": TEXT, "indicator": TEXT},
        "Rows with a large t2 or residual, and the indicator most responsible.",
    ),
    "contributions": _per_row(
        {"indicator": TEXT, "value": _ANALYSED, "filled": _FILLED, "contribution": FIGURE}
        | {"of_logarithm": replace(FLAG, option="normalize")},
        "One row per ranked row and indicator. They sum to the score, or to a geometric mean's "
        "log.",
        query=queries.contributions,
    ),
    "obstacles": _per_row(
        {"indicator": TEXT, "obstacle": _or_null(SHARE)},
        "One row per ranked row and indicator: its share of what keeps the row from the best.",
        query=queries.obstacles,
    ),
    "uncertainty": _per_row(
        dict.fromkeys(["rank_median", "rank_low", "rank_high"], ORDINAL),
        "Each row's ranks over other ways of building the index: the median and 90% range.",
        sheet="rows",
        option="sensitivity",
    ),
    "changes": _per_row(
        {
            "previous_period": _optional(TEXT),
            "previous_run_id": _optional(ORDINAL),
            **dict.fromkeys(["score_before", "score_after", "score_change"], NUMBER),
            **dict.fromkeys(["score_from_indicators", "score_from_model"], NUMBER),
            **dict.fromkeys(["rank_before", "rank_after"], ORDINAL),
            "rank_change": WHOLE.meaning("rank_after - rank_before: positive means that it fell."),
            **dict.fromkeys(["rank_from_own", "rank_from_others", "rank_from_model"], WHOLE),
        },
        "How each row moved since the previous period or run, and why.",
        reveals_inputs=True,
    ),
    "change_parts": _per_row(
        {"score_change": NUMBER, "indicator": TEXT},
        "Each indicator's part of a row's change of score, under the earlier model.",
        query=queries.change_parts,
    ),
    "indicators": _per_run(
        {"indicator": TEXT, "label": _or_null(TEXT)}
        | {"unit": _or_null(TEXT).meaning("Of the source's column, before any `per`.")}
        | dict.fromkeys(["per", "pillar"], _or_null(TEXT))
        | {"direction": TEXT, "coverage": SHARE.meaning("The share of rows that have a value.")}
        | dict.fromkeys(["mean", "sd", "min", "max", "skewness"], _or_null(NUMBER))
        | {"transform": _optional(_or_null(TEXT))}
        | dict.fromkeys(["target_low", "target_high"], _optional(_or_null(NUMBER))),
        "One row per indicator, with its observed values in all rows, after any `per`.",
        sheet="model",
    ),
    "weights": _of_model(
        {
            "indicator": TEXT,
            "direction": replace(TEXT, values=("higher", "lower", "free", "target")),
            "center": NUMBER,
            "scale": SIZE,
            "weight": NUMBER.meaning("Multiplies z; includes direction and importance."),
            "weight_share": SHARE,
            "importance": SIZE,
            "position": replace(ORDINAL, hidden=True),
        },
        "One row per indicator. score = sum of weight * (value - center) / scale.",
    ),
    "loadings": _of_model(
        {
            "indicator": TEXT,
            "component": ORDINAL,
            "eigenvector": CORRELATION.meaning("Unit-length coefficient."),
            "loading": CORRELATION.meaning("Correlation of the indicator with the component."),
            "coefficient": NUMBER,
        },
        "One row per indicator and kept component.",
    ),
    "components": _of_model(
        {
            "component": ORDINAL,
            "eigenvalue": SIZE,
            "share": SHARE.meaning("Fraction of the total variance."),
            "cumulative_share": SHARE,
            "kept": FLAG,
            "leading_indicators": _or_null(TEXT),
            "rotated_variance": _optional(_or_null(SIZE)),
        },
        "One row per component, largest variance first.",
    ),
    "diagnostics": _of_model(
        {"statistic": TEXT, "subject": _or_null(TEXT), "value": FIGURE, "note": _or_null(TEXT)},
        "One row per figure about the fit.",
    ),
    "audit": _of_model(
        {"pillar": _or_null(TEXT).meaning("NULL is the whole index."), "statistic": TEXT}
        | {"subject": _or_null(TEXT), "value": FIGURE, "note": _or_null(TEXT)},
        "One row per figure about how well a pillar's parts go together.",
    ),
    "correlations": _of_model(
        {"indicator": TEXT, "other": TEXT, "correlation": CORRELATION},
        "One row per pair of indicators.",
    ),
    "grades": _per_period(
        {"grade": TEXT, "position": ORDINAL, "min_score": NUMBER, "max_score": NUMBER}
        | {"rows": ORDINAL, "weight": _or_null(SIZE)},
        "One row per grade that has rows, highest first.",
        sheet="analysis",
        option="grades",
    ),
    "clusters": _per_model(
        {"cluster": _CLUSTER, "rows": ORDINAL, "mean_score": NUMBER, "dimension": _or_null(COUNT)}
        | {"indicator": TEXT, "mean": _or_null(NUMBER)},
        "One row per cluster and indicator, with its mean in original units, after any `per`.",
        sheet="analysis",
        option="clusters",
    ),
    "pillars": _per_model(
        {"pillar": TEXT, "indicator": TEXT, "weight_in_pillar": NUMBER, "pillar_weight": NUMBER}
        | {"share_in_pillar": SHARE, "pillar_share": SHARE.meaning("The pillar's, of the index.")},
        "One row per indicator. Its weight is weight_in_pillar * pillar_weight.",
        sheet="analysis",
        option="pillars",
        of_model=True,
    ),
    "pillar_weights": _per_model(
        {"pillar": TEXT, **_PLACE, "method": TEXT, "aggregate": TEXT}
        | {"share": SHARE.meaning("Of its parent."), "index_share": SHARE},
        "One row per pillar of any level: how it is made, and how much it counts.",
        sheet="analysis",
        option="pillars",
        of_model=True,
    ),
    "rollup": _per_period(
        {"score": _SCORE, "rank": _RANK, "rows": ORDINAL, "weight": SIZE, "coverage": SHARE},
        "One row per larger unit, with the weighted mean score of its rows.",
        sheet="analysis",
        option="rollup",
        labelled=True,
    ),
    "drift": _per_period(
        {"indicator": _or_null(TEXT).meaning("NULL is the score."), "psi": SIZE}
        | {"mean_shift": _or_null(NUMBER).meaning("In standard deviations of the fitted rows.")}
        | _OF_RUN,
        "One row per period, or run, and indicator: how far it is from the fitted rows.",
        sheet="analysis",
    ),
    "migration": _per_period(
        {"grade_before": TEXT, "grade_after": TEXT, "rows": ORDINAL} | _OF_RUN,
        "One row per period, or run, and pair of grades: the entities that went from one to the "
        "other.",
        sheet="analysis",
        option="grades",
    ),
    "validation": _per_period(
        {"grade": _or_null(TEXT).meaning("NULL is all grades."), "statistic": TEXT, "value": NUMBER}
        | _OF_RUN,
        "One row per period, or run, grade and statistic: the score against the outcome.",
        sheet="analysis",
        option="outcome",
    ),
    "ledger": _per_row(
        {"score": _SCORE, "grade": _or_null(TEXT), "run_id": ORDINAL, "valid_from": _TIME}
        | {"valid_to": _or_null(_TIME).meaning("When it was corrected; NULL while it stands.")},
        "One row per score and grade that a row has had, with the time during which it stood.",
        option="accumulate",
    ),
    "regression": _of_model(
        {"term": TEXT, "coefficient": NUMBER},
        "Principal component regression coefficients, in original units.",
    ),
    "supplementary": _of_model(
        {"variable": TEXT, "component": _or_null(ORDINAL), "correlation": _or_null(CORRELATION)},
        "Correlations with each component, and with the score (NULL).",
    ),
    "methods": _per_run(
        {"method": TEXT, "is_published": FLAG, **_SHIFTS}
        | {"same_top": _or_null(FLAG), "skipped": _or_null(TEXT), "borrows_signs": FLAG}
        | {"same_as": _SAME_AS},
        "One row per method, compared with the published ranking.",
        sheet="analysis",
    ),
    "method_ranks": _per_row(
        {
            "method": TEXT,
            "score": FIGURE.meaning("NULL under `keep_inputs: false`."),
            "rank": _RANK,
        },
        "One row per ranked row and method.",
        option="sensitivity",
    ),
    "method_correlations": _per_run(
        {"method": TEXT, "other": TEXT, "rank_correlation": _or_null(CORRELATION)},
        "One row per pair of methods: Spearman's correlation.",
        sheet="analysis",
    ),
    "leave_one_out": _per_run(
        {"indicator": TEXT, **_SHIFTS, "skipped": _or_null(TEXT)},
        "How the ranks move when one indicator is left out.",
        sheet="analysis",
    ),
    "influence": _per_entity(
        _SHIFTS,
        "How the others' ranks move when one entity is left out of the fit.",
        option="sensitivity",
    ),
    "notices": _per_run(
        {"level": replace(TEXT, values=("warning", "info", "skipped")), "kind": TEXT}
        | {"period": _or_null(TEXT), "message": TEXT, "facts": TEXT},
        "What the current run has to say, in plain words.",
    ),
    "scorer": _per_run(
        {"sql": TEXT}, "A query that scores the rows of a table named new_rows in plain DuckDB."
    ),
    # What the views above, the reports and `explain` are made from.
    "inputs": _per_row(
        {"score": NUMBER, "raw": FIGURES, "prepared": _optional(FIGURES)}
        | {"gaps": ColumnSpec(pl.List(pl.Boolean), optional=True), "constant": _optional(NUMBER)}
        | dict.fromkeys(["denominators", "parts", "log_parts"], _optional(FIGURES))
        | {"fill_by": _optional(_or_null(TEXT)), "indivisible": _optional(FLAG)},
        reveals_inputs=True,
    ),
    # Under `accumulate`: the values from which later runs fill gaps.
    "observed": _per_row(
        {"value#": _optional(_or_null(FIGURE)), "level#": _optional(_or_null(TEXT))},
        reveals_inputs=True,
    ),
    "ranges": _per_model(
        {"position": ORDINAL, "best": NUMBER, "worst": NUMBER}, reveals_inputs=True
    ),
    "dummies": _per_model(
        {"position": ORDINAL, "source": ORDINAL, "code": FIGURE, "fill": FIGURE},
        reveals_inputs=True,
    ),
    "steps": _per_row({"parts": FIGURES}, reveals_inputs=True),
    # In place of `steps` where one model, without categories, serves all the periods.
    "period_pairs": _per_run({"period": TEXT, "previous": TEXT}, reveals_inputs=True),
    "sources": _per_run({"indicator": TEXT, "position": ORDINAL}, reveals_inputs=True),
    "pillar_lists": _per_row({"scores": FIGURES}),
    "pillar_names": _per_run(
        {"position": ORDINAL, "pillar": TEXT} | {k: _optional(v) for k, v in _PLACE.items()}
    ),
    # Each English text that the run stores, and as JSON the message that it was made from.
    "wordings": _per_run({"text": TEXT, "message": TEXT}),
    # What tells the next run which spans it can share, and spares it their rows.
    "spans": _per_run(
        {"period": TEXT, "span": COUNT, "checksum": TEXT, "basis": TEXT, "opening": TEXT}
        | {"bytes": _optional(COUNT)}
    ),
    "totals": _per_run({"arrays": TEXT}, reveals_inputs=True),
    "cluster_totals": _per_run({"arrays": TEXT}, reveals_inputs=True),
    # Under `by`: each segment's own row of the list of runs, as JSON.
    "segments": _per_run({"segment": TEXT, "run": TEXT}),
    # What the gates of the next run compare with. Early runs stored only some of it.
    "origin": _per_run({"file": TEXT, "part": TEXT, "text": TEXT}),
    "periods": _per_run(
        {"period": TEXT, "rows_ranked": COUNT, "ordered": FLAG, "zero_rows": _optional(FIGURE)}
        | {"rows": _optional(COUNT), "peak_rows": _optional(COUNT), "peak_place": _optional(TEXT)}
    ),
    "profile": _per_run(
        {"period": TEXT, "indicator": TEXT}
        | dict.fromkeys(["count", "mean", "sd", "signature"], _optional(FIGURE))
        | dict.fromkeys(["sampled", "zeros", "negatives", "varied"], _optional(FIGURE))
    ),
    "ties": _per_run({"period": TEXT, "indicator": TEXT, "correlations": FIGURES}),
    "group_rows": _per_run({"period": TEXT, "of": TEXT, "name": TEXT, "rows": COUNT}),
    "moves": _per_run(
        {"period": TEXT}
        | dict.fromkeys(["overlap", "row_ratio", "zero_rows", "groups_lost"], FIGURE)
        | dict.fromkeys(["shift", "stretch", "persistence", "unchanged"], FIGURES)
        | {"coverage": FIGURES, "zeros": FIGURES}
    ),
    "sample": _per_run(
        {"draw": SHARE, "values": FIGURES, "period": TEXT, "share": SIZE}, reveals_inputs=True
    ),
}
VIEWS = {name: table for name, table in TABLES.items() if table.view}
