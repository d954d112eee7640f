"""Whether a rating holds up: moves between grades, the test against an outcome, and verdicts."""

from collections.abc import Collection, Sequence
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from eigenindex.analyses.changes.comparing import matching
from eigenindex.analyses.groups.grouping import joined_scores
from eigenindex.database import sql
from eigenindex.database.connections import scratch_database
from eigenindex.model.batch import PERIOD
from eigenindex.model.description.findings import Findings
from eigenindex.model.description.tables import table_of
from eigenindex.pca_ops.statistics.stability import discrimination
from eigenindex.results.run_folder import RunFolder
from eigenindex.results.store.results import StoredRun
from eigenindex.schemas.definition.settings import Settings
from eigenindex.sources.source import Source

HIGH_PSI = 0.25
# Among fewer rows, chance alone gives such an index.
FEWEST_FOR_PSI = 300


def validation_table(
    source: Source, folder: RunFolder, outcome: str, grades: Sequence[str]
) -> pl.DataFrame:
    """For each period, and each grade in it, what the ranked rows with an outcome show."""
    known = {"outcome": f"nullif({source.columns[outcome].as_number()}, 'nan'::DOUBLE)"}
    period = f"CAST({PERIOD} AS VARCHAR)" if source.layout.periods else "''"
    grade_sql = "grade" if grades else "NULL::VARCHAR"
    rows = source.connection.sql(
        f"SELECT {period} AS period, {grade_sql} AS grade, score, outcome "
        f"FROM {joined_scores(source, folder, known)} WHERE outcome IS NOT NULL"
    ).pl()
    source.require_unchanged()
    found, labels = list[tuple[str | None, str, float]](), list[object]()
    for (label,), own in rows.partition_by("period", as_dict=True).items():
        figures = discrimination(own["score"].to_numpy(), own["outcome"].to_numpy())
        found += [(None, name, value) for name, value in figures.items()]
        by_grade = own.partition_by("grade", as_dict=True) | {(None,): own}
        for grade in (grade for grade in [None, *grades] if (grade,) in by_grade):
            values = np.sort(by_grade[grade,]["outcome"].to_numpy())
            found += [(grade, "outcome_rate", values.mean()), (grade, "rows", len(values))]
        labels += [label] * (len(found) - len(labels))
    table = table_of("validation", found)
    return (
        table.insert_column(0, pl.Series(PERIOD, labels, pl.String))
        if source.layout.periods
        else table
    )


def migration_table(
    before: StoredRun, after: StoredRun, pairs: Collection[tuple[str, str]], scratch: Path
) -> pl.DataFrame:
    """How many entities went from each grade to each, between some periods or else two runs."""
    panel, sides = after.run.keys[-1].field == PERIOD, zip((before, after), (0, 1), strict=True)
    old, new = (run.folder.within(pair[n] for pair in pairs).relation("scores") for run, n in sides)
    period, earlier = "", ""
    if panel:
        cases = " ".join(f"WHEN {sql.text(b)} THEN {sql.text(a)}" for a, b in pairs or [("", "")])
        period = f"CAST(a.{PERIOD} AS VARCHAR) AS {PERIOD}, "
        earlier = f" AND CAST(b.{PERIOD} AS VARCHAR) = CASE CAST(a.{PERIOD} AS VARCHAR) {cases} END"
    with closing(scratch_database(scratch)) as connection:
        rows = connection.sql(
            f"SELECT {period}b.grade AS grade_before, a.grade AS grade_after, count(*) AS rows "
            f"FROM {new} AS a JOIN {old} AS b ON {matching(before, after)}{earlier} "
            "WHERE a.grade IS NOT NULL AND b.grade IS NOT NULL GROUP BY ALL ORDER BY ALL"
        )
        return pl.DataFrame(rows.pl())


def latest(folder: RunFolder, part: str, periods: Sequence[str]) -> tuple[str, pl.DataFrame]:
    """The latest of some periods that a part has, or else the latest run, with its rows."""
    rows = folder.read(part)
    if PERIOD not in rows.columns:
        return "", rows.filter(pl.col("run_id") == pl.col("run_id").max())
    if part == "validation":  # outcomes come late, and may at first be all of one kind
        rows = rows.filter((pl.col("statistic") == "spearman").any().over(PERIOD))
    label = next((one for one in reversed(periods) if one in rows[PERIOD]), "")
    return label, rows.filter(pl.col(PERIOD) == label)


def migration_matrix(rows: pl.DataFrame, settings: Settings) -> tuple[list[str], list[list[int]]]:
    """The grades, and for each earlier one the entities that now have each."""
    counts = {(a, b): n for a, b, n in rows["grade_before", "grade_after", "rows"].rows()}
    declared = settings.grades.names if settings.grades else ()
    grades = list(dict.fromkeys([*declared, *(grade for pair in counts for grade in pair)]))
    return grades, [[counts.get((a, b), 0) for b in grades] for a in grades]


def outcome_rates(rows: pl.DataFrame) -> list[tuple[str | None, int, float]]:
    """Each grade, and last None for all, with its rows that have an outcome, and their mean."""
    found = {
        (grade, name): value for grade, name, value in rows["grade", "statistic", "value"].rows()
    }
    grades = sorted(dict.fromkeys(rows["grade"]), key=lambda grade: grade is None)
    return [(grade, int(found[grade, "rows"]), found[grade, "outcome_rate"]) for grade in grades]


def verdicts(
    folder: RunFolder, ranked: dict[str, int], outcome: str | None, still: bool
) -> list[Findings]:
    """What the latest figures mean."""
    found = []
    if still and folder.has("drift"):
        period, rows = latest(folder, "drift", list(ranked))
        moved = rows.filter(pl.col("psi") > HIGH_PSI).sort("psi", descending=True)[
            "indicator", "psi"
        ]
        if len(moved) and ranked.get(period, 0) >= FEWEST_FOR_PSI:
            found.append(Findings(period=period))
            found[-1].warn("drift", cases=moved.head(20).rows(), total=len(moved))
    if folder.has("validation"):
        period, rows = latest(folder, "validation", list(ranked))
        found.append(said := Findings(period=period))
        whole = dict(rows.filter(pl.col("grade").is_null())["statistic", "value"].rows())
        if "spearman" not in whole:
            said.inform("no_outcomes", name=outcome)
        elif "auc" in whole:
            said.inform("auc", name=outcome, auc=whole["auc"])
        else:
            said.inform("spearman", name=outcome, spearman=whole["spearman"])
        rates = rows.filter(pl.col("grade").is_not_null(), statistic="outcome_rate")[
            "grade", "value"
        ]
        way = -1 if whole.get("spearman", 0) > 0 else 1
        if turned := [(a, b) for (a, x), (b, y) in pairwise(rates.rows()) if way * (y - x) < 0]:
            said.warn("grades_out_of_order", name=outcome, pairs=turned[:20])
    return found
