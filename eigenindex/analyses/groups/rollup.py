"""`rollup`: a score and a rank for each larger unit, such as the province of some cities."""

import polars as pl

from eigenindex.analyses.analysis import Analysis, Output, RankedSegment
from eigenindex.analyses.joining import scores_with
from eigenindex.database import sql
from eigenindex.model.batch import PERIOD
from eigenindex.model.description.findings import Findings


def _roll_up(ranking: RankedSegment) -> Output:
    """Write each unit's weighted mean score, and count the ranked rows that have no unit."""
    rollup = ranking.definition.rollup
    assert rollup
    source = ranking.fresh_source()
    units = {f"unit{place}": source.columns[name] for place, name in enumerate(rollup.by)}
    columns = {unit: column.as_group() for unit, column in units.items()}
    has_unit = " AND ".join(f"{group} IS NOT NULL" for group in columns.values())
    weight = source.columns[rollup.weight].as_number() if rollup.weight else "1::DOUBLE"
    # `size` is a row's weight. That of an invalid row may be negative or infinite.
    columns["size"] = f"CASE WHEN isfinite({weight}) THEN greatest({weight}, 0) END"
    columns["has_unit"] = has_unit
    rows = scores_with(source, ranking.fresh_tables(), columns, unranked_too=True)

    period = [PERIOD] if source.layout.periods else []
    groups = ", ".join([*units, *period])
    # The sums are taken in a fixed order, so that units with the same rows tie exactly.
    means = f"""
        SELECT {groups},
            sum(size * score ORDER BY score, size)
                / sum(size ORDER BY score, size) FILTER (score IS NOT NULL) AS score,
            count(score) AS rows,
            sum(size) FILTER (score IS NOT NULL) AS weight,
            sum(size) AS whole_weight
        FROM {rows} WHERE has_unit GROUP BY {groups}
    """
    labels = [f"{unit} AS {sql.name(column.name)}" for unit, column in units.items()]
    ranked_within = PERIOD if source.layout.periods else "NULL"
    ranked = f"""
        SELECT {", ".join([*labels, *period])}, score,
            rank() OVER (PARTITION BY {ranked_within} ORDER BY score DESC) AS rank,
            rows, weight, weight / whole_weight AS coverage
        FROM ({means}) WHERE weight > 0 ORDER BY {", ".join([*period, "rank"])}
    """
    counts = ", ".join([*period, "count(score) FILTER (NOT has_unit) AS rows"])
    strays = f"SELECT {counts} FROM {rows} GROUP BY ALL"

    files = ranking.writer.write_query("rollup", source.connection, ranked)
    files += ranking.writer.write_query("rollup_strays", source.connection, strays)
    source.require_unchanged()
    return Output(files=files)


def _rows_without_unit(ranking: RankedSegment) -> list[Findings]:
    assert ranking.definition.rollup
    findings = Findings()
    strays = ranking.tables.scan("rollup_strays").select(pl.sum("rows")).collect().item()
    if strays:
        findings.warn("rollup_without_unit", rows=strays, by=ranking.definition.rollup.by)
    return [findings]


ROLLUP = Analysis(
    name="rollup",
    run=_roll_up,
    tables=("rollup", "rollup_strays"),
    applies=lambda definition, source: definition.rollup is not None,
    review=_rows_without_unit,
)
