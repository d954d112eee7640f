"""The stored tables that have no view of their own."""

from eigenindex.schemas.tables.columns import (
    COUNT,
    FIGURE,
    FIGURES,
    FLAG,
    FLAGS,
    NUMBER,
    ORDINAL,
    PILLAR_PLACE,
    SHARE,
    SIZE,
    TEXT,
)
from eigenindex.schemas.tables.spec import TableSpec

# What several views, the reports and `explain` are made from.
_BEHIND_VIEWS = {
    # Each ranked row's values, as lists in the order of the model's indicators.
    "inputs": TableSpec(
        grain="row",
        columns={
            "score": NUMBER,
            "raw": FIGURES,
            "prepared": FIGURES.if_any(),
            "gaps": FLAGS.if_any(),
            "constant": NUMBER.if_any(),
            "denominators": FIGURES.if_any(),
            "parts": FIGURES.if_any(),
            "log_parts": FIGURES.if_any(),
            "fill_by": TEXT.or_null().if_any(),
            "indivisible": FLAG.if_any(),
        },
        reveals_inputs=True,
        depends_on="own_rows",
        by_span=True,
        ledger_keeps="model",
    ),
    # Each indicator's best and worst prepared value among the fitted rows.
    "ranges": TableSpec(
        grain="model",
        columns={"position": ORDINAL, "best": NUMBER, "worst": NUMBER},
        reveals_inputs=True,
    ),
    # How each category's 0/1 column is had from the code that `inputs` stores.
    "dummies": TableSpec(
        grain="model",
        columns={"position": ORDINAL, "source": ORDINAL, "code": FIGURE, "fill": FIGURE},
        reveals_inputs=True,
    ),
    # Each indicator's part of a row's change of score.
    "steps": TableSpec(
        grain="row",
        columns={"parts": FIGURES},
        reveals_inputs=True,
        depends_on="period_before",
        by_span=True,
        ledger_keeps="model",
    ),
    # Where one linear model without categories serves all periods, `inputs` gives the steps, and
    # this says which periods to compare.
    "period_pairs": TableSpec(
        grain="run", columns={"period": TEXT, "previous": TEXT}, reveals_inputs=True
    ),
    # The names of the places in the lists of `inputs` and `steps`.
    "sources": TableSpec(
        grain="run", columns={"indicator": TEXT, "position": ORDINAL}, reveals_inputs=True
    ),
    # Each row's pillar scores, and the names of their places.
    "pillar_lists": TableSpec(
        grain="row",
        columns={"scores": FIGURES},
        depends_on="own_rows",
        by_span=True,
        ledger_keeps="pillars",
    ),
    "pillar_names": TableSpec(
        grain="run", columns={"position": ORDINAL, "pillar": TEXT, **PILLAR_PLACE}
    ),
    # Each English text that the run stores, and as JSON the message that it was made from.
    "wordings": TableSpec(grain="run", columns={"text": TEXT, "message": TEXT}),
    # Under `by`: the fields of the list of runs in which each segment differs, as JSON.
    "segments": TableSpec(grain="run", columns={"segment": TEXT, "run": TEXT}),
}

# What spares the next run the rows of unchanged periods, or of those that have left the source.
_FOR_REUSE = {
    # Each period's span and checksum. `pipeline/planning/reuse.py` explains the columns.
    "spans": TableSpec(
        grain="run",
        columns={
            "period": TEXT,
            "span": COUNT,
            "checksum": TEXT,
            "basis": TEXT,
            "opening": TEXT,
            "bytes": COUNT.if_any(),
        },
    ),
    # Each span's totals of the first pass, which depend on no model.
    "totals": TableSpec(
        grain="run",
        columns={"arrays": TEXT},
        reveals_inputs=True,
        depends_on="own_rows",
        by_span=True,
        ledger_keeps="never",
    ),
    "cluster_totals": TableSpec(
        grain="run",
        columns={"arrays": TEXT},
        reveals_inputs=True,
        depends_on="own_rows",
        by_span=True,
        ledger_keeps="never",
    ),
    # The ranked rows that belong to no unit of the roll-up.
    "rollup_strays": TableSpec(
        grain="period", columns={"rows": COUNT}, depends_on="own_rows", ledger_keeps="never"
    ),
    # The rows whose rank an end of a scale decides: the kind of notice, and its facts as JSON.
    "scale_ends": TableSpec(
        grain="period",
        columns={"kind": TEXT, "facts": TEXT},
        reveals_inputs=True,
        depends_on="own_rows",
        ledger_keeps="never",
    ),
    # Under `accumulate`: the values from which later runs fill gaps.
    "observed": TableSpec(
        grain="row",
        columns={"value#": FIGURE.if_any(), "level#": TEXT.or_null().if_any()},
        reveals_inputs=True,
        depends_on="own_rows",
        by_span=True,
    ),
}

# What the gates of the next run compare with. `gates/memory.py` writes and reads most of it.
_FOR_GATES = {
    # Each way of naming the source, with the table or query in it and how a message names it.
    "origin": TableSpec(grain="run", columns={"file": TEXT, "part": TEXT, "text": TEXT}),
    # The first three columns are known once the rows are ranked, and the gates add the others.
    "periods": TableSpec(
        grain="run",
        columns={
            "period": TEXT,
            "rows_ranked": COUNT,
            "ordered": FLAG,
            "rows": COUNT.if_any(),
            "peak_rows": COUNT.if_any(),
            "peak_place": TEXT.if_any(),
        },
    ),
    "profile": TableSpec(
        grain="run",
        columns={
            "period": TEXT,
            "indicator": TEXT,
            "count": FIGURE,
            "mean": FIGURE,
            "sd": FIGURE,
            "signature": FIGURE,
        },
    ),
    "ties": TableSpec(
        grain="run", columns={"period": TEXT, "indicator": TEXT, "correlations": FIGURES}
    ),
    "group_rows": TableSpec(
        grain="run", columns={"period": TEXT, "of": TEXT, "name": TEXT, "rows": COUNT}
    ),
    "readings": TableSpec(
        grain="run", columns={"step": COUNT, "period": TEXT, "measure": TEXT, "figures": FIGURES}
    ),
    "sample": TableSpec(
        grain="run",
        columns={"draw": SHARE, "values": FIGURES, "period": TEXT, "share": SIZE, "age": COUNT},
        reveals_inputs=True,
    ),
}

INTERNAL_TABLES = _BEHIND_VIEWS | _FOR_REUSE | _FOR_GATES
