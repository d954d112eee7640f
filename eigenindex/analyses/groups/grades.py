"""`grades`: what each grade holds. The grades themselves are given when the rows are scored."""

from collections import Counter

from eigenindex.analyses.analysis import Analysis, Output, RankedSegment
from eigenindex.analyses.joining import scores_with
from eigenindex.database import sql
from eigenindex.model.batch import PERIOD
from eigenindex.model.description.findings import Findings


def _sum_up(ranking: RankedSegment) -> Output:
    """Write the range of scores, the rows and their weight, for each grade that has rows."""
    definition = ranking.definition
    assert definition.grades
    source = ranking.fresh_source()
    tables = ranking.fresh_tables()
    rows = tables.relation("scores")
    weight = "NULL::DOUBLE"
    if definition.grade_weight:
        size = source.columns[definition.grade_weight].as_number()
        rows = scores_with(source, tables, {"size": size})
        weight = "sum(size)"
    period = f"{PERIOD}, " if source.layout.periods else ""
    names = ", ".join(map(sql.text, definition.grades.names))
    # A ledger may keep scores from before there were grades.
    query = f"""
        SELECT {period}grade, list_position([{names}], grade) AS position,
            min(score) AS min_score, max(score) AS max_score, count(*) AS rows, {weight} AS weight
        FROM {rows} WHERE grade IN ({names})
        GROUP BY {period}grade ORDER BY {period}position
    """
    files = ranking.writer.write_query("grades", source.connection, query)
    source.require_unchanged()
    return Output(files=files)


def _empty_grades(ranking: RankedSegment) -> list[Findings]:
    """Name the grades that no row has, and those that only some periods have."""
    definition = ranking.definition
    assert definition.grades
    rows = ranking.tables.read("grades")
    periods = rows[PERIOD].n_unique() if PERIOD in rows.columns else 1
    periods_with = Counter(rows["grade"])
    never = [name for name in definition.grades.names if not periods_with[name]]
    at_times = [name for name in definition.grades.names if 0 < periods_with[name] < periods]
    findings = Findings()
    if never:
        # The periods that a ledger keeps are not here yet, and may have had these grades.
        findings.warn("empty_grades", grades=never, always=not definition.accumulate)
    if at_times:
        findings.inform("empty_grades", grades=at_times, always=False)
    return [findings]


GRADES = Analysis(
    name="grades",
    run=_sum_up,
    tables=("grades",),
    applies=lambda definition, source: definition.grades is not None,
    review=_empty_grades,
)
