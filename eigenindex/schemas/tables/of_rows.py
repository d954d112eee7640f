"""The views that say something of each row of the source."""

from eigenindex.schemas.tables import queries
from eigenindex.schemas.tables.columns import (
    CLUSTER,
    FIGURE,
    FLAG,
    INTEGER,
    NUMBER,
    ORDINAL,
    PERCENT,
    PILLAR_PLACE,
    RANK,
    SCORE,
    SHARE,
    SIZE,
    TEXT,
    TIME,
)
from eigenindex.schemas.tables.spec import TableSpec

_LABEL = TEXT.or_null().only_with("label")
_T2 = SIZE.meaning("Hotelling's T-squared over the kept components.")
_RESIDUAL = SIZE.meaning("Squared distance from the kept components.")

ROW_TABLES = {
    "scores": TableSpec(
        view="One row per ranked row of the current run.",
        grain="row",
        columns={
            "label": _LABEL,
            "score": SCORE,
            "rank": RANK,
            "percentile": PERCENT.meaning(
                "100 * percent_rank: 0 for the lowest score, 100 for the highest."
            ),
            "rank_low": ORDINAL.only_with("intervals").meaning(
                "Best rank in the 90% interval. It reflects the weights, not measurement error."
            ),
            "rank_high": ORDINAL.only_with("intervals").meaning("Worst rank in the 90% interval."),
            # t2 sums their squares, so its check stands for theirs. A matrix has neither.
            "pc#": FIGURE.if_any(),
            "t2": _T2.if_any(),
            "residual": _RESIDUAL.if_any(),
            "grade": TEXT.only_with("grades"),
            "cluster": CLUSTER.only_with("clusters"),
            "predicted": NUMBER.only_with("regress"),
            "run_id": ORDINAL,
            "peer_group": TEXT.or_null().only_with("peer_group"),
            "peer_rank": ORDINAL.or_null().only_with("peer_group"),
        },
        sheet="ranking",
        depends_on="own_rows",
        by_span=True,
    ),
    "pillar_scores": TableSpec(
        view="One row per ranked row and pillar. Under z-scores, pillar scores have variance 1.",
        grain="row",
        columns={"pillar": TEXT, "score": SCORE, "rank": RANK, **PILLAR_PLACE},
        sheet="rows",
        query=queries.pillar_scores_query,
        option="pillars",
    ),
    "excluded": TableSpec(
        view="One row per source row that was not ranked, with the reason.",
        grain="row",
        columns={"label": _LABEL, "reason": TEXT},
        sheet="rows",
        depends_on="own_rows",
        by_span=True,
    ),
    "unusual": TableSpec(
        view="Rows with a large t2 or residual, and the indicator most responsible.",
        grain="row",
        columns={"t2": _T2, "residual": _RESIDUAL, "reason": TEXT, "indicator": TEXT},
        depends_on="own_rows",
        by_span=True,
    ),
    "contributions": TableSpec(
        view=(
            "One row per ranked row and indicator. "
            "They sum to the score, or to a geometric mean's log."
        ),
        grain="row",
        columns={
            "indicator": TEXT,
            "value": NUMBER.or_null().meaning(
                "As analysed: after any `per`, target, transform, cap and fill, "
                "and any scale but z-scores."
            ),
            "filled": FLAG.meaning(
                "The source has no value: it was filled, carried forward or interpolated."
            ),
            "contribution": FIGURE,
            "of_logarithm": FLAG.only_with("normalize"),
        },
        query=queries.contributions,
    ),
    "obstacles": TableSpec(
        view="One row per ranked row and indicator: its share of what keeps the row from the best.",
        grain="row",
        columns={"indicator": TEXT, "obstacle": SHARE.or_null()},
        query=queries.obstacles,
    ),
    "uncertainty": TableSpec(
        view="Each row's ranks over other ways of building the index: the median and 90% range.",
        grain="row",
        columns={"rank_median": ORDINAL, "rank_low": ORDINAL, "rank_high": ORDINAL},
        sheet="rows",
        option="sensitivity",
    ),
    "changes": TableSpec(
        view="How each row moved since the previous period or run, and why.",
        grain="row",
        columns={
            "previous_period": TEXT.if_any(),
            "previous_run_id": ORDINAL.if_any(),
            "score_before": NUMBER,
            "score_after": NUMBER,
            "score_change": NUMBER,
            "score_from_indicators": NUMBER,
            "score_from_model": NUMBER,
            "rank_before": ORDINAL,
            "rank_after": ORDINAL,
            "rank_change": INTEGER.meaning(
                "rank_after - rank_before: positive means that it fell."
            ),
            "rank_from_own": INTEGER,
            "rank_from_others": INTEGER,
            "rank_from_model": INTEGER,
        },
        reveals_inputs=True,
        depends_on="period_before",
        by_span=True,
        ledger_keeps="model",
    ),
    "change_parts": TableSpec(
        view="Each indicator's part of a row's change of score, under the earlier model.",
        grain="row",
        columns={"score_change": NUMBER, "indicator": TEXT},
        query=queries.change_parts,
    ),
    "ledger": TableSpec(
        view="One row per score and grade that a row has had, with the time during which it stood.",
        grain="row",
        columns={
            "score": SCORE,
            "grade": TEXT.or_null(),
            "run_id": ORDINAL,
            "valid_from": TIME,
            "valid_to": TIME.or_null().meaning("When it was corrected; NULL while it stands."),
        },
        option="accumulate",
        depends_on="own_rows",
        by_span=True,
    ),
}
