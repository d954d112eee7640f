"""`outcome`: how well the scores and the grades foretell what really happened, such as default."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from eigenindex.analyses.analysis import Analysis, Output, RankedSegment
from eigenindex.analyses.joining import scores_with
from eigenindex.analyses.monitoring.latest import latest_rows
from eigenindex.model.batch import PERIOD
from eigenindex.model.description.findings import Findings
from eigenindex.model.description.tables import table_of
from eigenindex.pca_ops.statistics.stability import discrimination
from eigenindex.results.periods import ranked_rows_by_period

_MOST_PAIRS_NAMED = 20


def outcome_rates(rows: pl.DataFrame) -> list[tuple[str | None, int, float]]:
    """One period's rows of `validation` as the count and the mean of the outcomes in each grade.

    The grade None, which is all of them together, comes last.
    """
    figures = {
        (grade, statistic): value
        for grade, statistic, value in rows["grade", "statistic", "value"].rows()
    }
    grades = sorted(dict.fromkeys(rows["grade"]), key=lambda grade: grade is None)
    return [
        (grade, int(figures[grade, "rows"]), figures[grade, "outcome_rate"]) for grade in grades
    ]


def _validate(ranking: RankedSegment) -> Output:
    """For each period, and each grade in it, write what the ranked rows with an outcome show."""
    definition = ranking.definition
    source = ranking.fresh_source()
    grades = definition.grades.names if definition.grades else ()
    outcome = f"nullif({source.columns[str(definition.outcome)].as_number()}, 'nan'::DOUBLE)"
    period = f"CAST({PERIOD} AS VARCHAR)" if source.layout.periods else "''"
    grade = "grade" if grades else "NULL::VARCHAR"
    rows = source.connection.sql(
        f"SELECT {period} AS period, {grade} AS grade, score, outcome "
        f"FROM {scores_with(source, ranking.fresh_tables(), {'outcome': outcome})} "
        "WHERE outcome IS NOT NULL"
    ).pl()
    source.require_unchanged()

    figures = []
    labels = []
    for (label,), period_rows in rows.partition_by("period", as_dict=True).items():
        for figure in _figures(period_rows, grades):
            figures.append(figure)
            labels.append(label)
    table = table_of("validation", figures)
    if source.layout.periods:
        table = table.insert_column(0, pl.Series(PERIOD, labels, pl.String))
    return Output(frames={"validation": table})


def _figures(rows: pl.DataFrame, grades: Sequence[str]) -> Iterator[tuple[str | None, str, float]]:
    """The grade, statistic and value of each figure of one period."""
    statistics = discrimination(rows["score"].to_numpy(), rows["outcome"].to_numpy())
    for statistic, value in statistics.items():
        yield None, statistic, value
    by_grade = rows.partition_by("grade", as_dict=True) | {(None,): rows}
    for grade in [None, *grades]:
        if (grade,) in by_grade:
            # Sorted, the sum does not depend on the order of the rows.
            outcomes = np.sort(by_grade[grade,]["outcome"].to_numpy())
            yield grade, "outcome_rate", outcomes.mean()
            yield grade, "rows", len(outcomes)


def _verdict(ranking: RankedSegment) -> list[Findings]:
    """Say what the latest figures show, and warn if a grade's outcomes break the order."""
    name = ranking.definition.outcome
    period, rows = latest_rows(
        ranking.tables, "validation", list(ranked_rows_by_period(ranking.tables))
    )
    findings = Findings(period=period)
    overall = dict(rows.filter(pl.col("grade").is_null())["statistic", "value"].rows())
    if "spearman" not in overall:
        findings.inform("no_outcomes", name=name)
    elif "auc" in overall:
        findings.inform("auc", name=name, auc=overall["auc"])
    else:
        findings.inform("spearman", name=name, spearman=overall["spearman"])

    # The grades run from the highest score down, so an outcome that rises with the score falls.
    expected_sign = -1 if overall.get("spearman", 0) > 0 else 1
    rates = rows.filter(pl.col("grade").is_not_null(), statistic="outcome_rate")
    out_of_order = []
    for (grade, rate), (next_grade, next_rate) in pairwise(rates["grade", "value"].rows()):
        if expected_sign * (next_rate - rate) < 0:
            out_of_order.append((grade, next_grade))
    if out_of_order:
        findings.warn("grades_out_of_order", name=name, pairs=out_of_order[:_MOST_PAIRS_NAMED])
    return [findings]


VALIDATION = Analysis(
    name="validation",
    run=_validate,
    tables=("validation",),
    applies=lambda definition, source: definition.outcome is not None,
    stage="monitor",
    review=_verdict,
)
