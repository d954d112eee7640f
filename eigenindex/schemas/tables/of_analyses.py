"""The views of the analyses: groups, monitoring, and how far the ranking can be trusted."""

from eigenindex.schemas.tables.columns import (
    CLUSTER,
    CORRELATION,
    COUNT,
    FIGURE,
    FLAG,
    NUMBER,
    ORDINAL,
    PILLAR_PLACE,
    RANK,
    SCORE,
    SHARE,
    SIZE,
    TEXT,
)
from eigenindex.schemas.tables.spec import TableSpec

# In an index without periods, each run adds its own rows, and this stands in place of the period.
_RUN_ID = ORDINAL.if_any()

# How another ranking differs from the published one.
_SHIFTS = {
    "rank_correlation": CORRELATION.or_null(),
    "mean_shift": SIZE.or_null(),
    "largest_shift": COUNT.or_null(),
}

ANALYSIS_TABLES = {
    "grades": TableSpec(
        view="One row per grade that has rows, highest first.",
        grain="period",
        columns={
            "grade": TEXT,
            "position": ORDINAL,
            "min_score": NUMBER,
            "max_score": NUMBER,
            "rows": ORDINAL,
            "weight": SIZE.or_null(),
        },
        sheet="analysis",
        option="grades",
        depends_on="own_rows",
    ),
    "clusters": TableSpec(
        view="One row per cluster and indicator, with its mean in original units, after any `per`.",
        grain="model",
        columns={
            "cluster": CLUSTER,
            "rows": ORDINAL,
            "mean_score": NUMBER,
            "dimension": COUNT.or_null(),
            "indicator": TEXT,
            "mean": NUMBER.or_null(),
        },
        sheet="analysis",
        option="clusters",
        depends_on="own_rows",
    ),
    "pillars": TableSpec(
        view="One row per indicator. Its weight is weight_in_pillar * pillar_weight.",
        grain="model",
        columns={
            "pillar": TEXT,
            "indicator": TEXT,
            "weight_in_pillar": NUMBER,
            "pillar_weight": NUMBER,
            "share_in_pillar": SHARE,
            "pillar_share": SHARE.meaning("The pillar's, of the index."),
        },
        sheet="analysis",
        option="pillars",
        of_model=True,
    ),
    "pillar_weights": TableSpec(
        view="One row per pillar of any level: how it is made, and how much it counts.",
        grain="model",
        columns={
            "pillar": TEXT,
            **PILLAR_PLACE,
            "method": TEXT,
            "aggregate": TEXT,
            "share": SHARE.meaning("Of its parent."),
            "index_share": SHARE,
        },
        sheet="analysis",
        option="pillars",
        of_model=True,
    ),
    "rollup": TableSpec(
        view="One row per larger unit, with the weighted mean score of its rows.",
        grain="period",
        columns={"score": SCORE, "rank": RANK, "rows": ORDINAL, "weight": SIZE, "coverage": SHARE},
        sheet="analysis",
        option="rollup",
        labelled=True,
        depends_on="own_rows",
    ),
    "drift": TableSpec(
        view="One row per period, or run, and indicator: how far it is from the fitted rows.",
        grain="period",
        columns={
            "indicator": TEXT.or_null().meaning("NULL is the score."),
            "psi": SIZE,
            "mean_shift": NUMBER.or_null().meaning("In standard deviations of the fitted rows."),
            "run_id": _RUN_ID,
        },
        sheet="analysis",
        depends_on="own_rows",
    ),
    "migration": TableSpec(
        view=(
            "One row per period, or run, and pair of grades: "
            "the entities that went from one to the other."
        ),
        grain="period",
        columns={"grade_before": TEXT, "grade_after": TEXT, "rows": ORDINAL, "run_id": _RUN_ID},
        sheet="analysis",
        option="grades",
        depends_on="period_before",
    ),
    "validation": TableSpec(
        view="One row per period, or run, grade and statistic: the score against the outcome.",
        grain="period",
        columns={
            "grade": TEXT.or_null().meaning("NULL is all grades."),
            "statistic": TEXT,
            "value": NUMBER,
            "run_id": _RUN_ID,
        },
        sheet="analysis",
        option="outcome",
        depends_on="own_rows",
    ),
    "methods": TableSpec(
        view="One row per method, compared with the published ranking.",
        grain="run",
        columns={
            "method": TEXT,
            "is_published": FLAG,
            **_SHIFTS,
            "same_top": FLAG.or_null(),
            "skipped": TEXT.or_null(),
            "borrows_signs": FLAG,
            "same_as": TEXT.or_null()
            .if_any()
            .meaning(
                "The method whose scores this one repeats, but for their scale. "
                "The verdict leaves it out."
            ),
        },
        sheet="analysis",
    ),
    "method_ranks": TableSpec(
        view="One row per ranked row and method.",
        grain="row",
        columns={
            "method": TEXT,
            "score": FIGURE.meaning("NULL under `keep_inputs: false`."),
            "rank": RANK,
        },
        option="sensitivity",
    ),
    "method_correlations": TableSpec(
        view="One row per pair of methods: Spearman's correlation.",
        grain="run",
        columns={"method": TEXT, "other": TEXT, "rank_correlation": CORRELATION.or_null()},
        sheet="analysis",
    ),
    "leave_one_out": TableSpec(
        view="How the ranks move when one indicator is left out.",
        grain="run",
        columns={"indicator": TEXT, **_SHIFTS, "skipped": TEXT.or_null()},
        sheet="analysis",
    ),
    "influence": TableSpec(
        view="How the others' ranks move when one entity is left out of the fit.",
        grain="entity",
        columns=_SHIFTS,
        option="sensitivity",
    ),
}
