"""Results by group: ranks among peers, roll-ups, and what each grade holds."""

from collections import Counter
from dataclasses import replace

from eigenindex.database import sql
from eigenindex.database.columns import category
from eigenindex.database.connections import one
from eigenindex.model.batch import PERIOD
from eigenindex.model.description.findings import Findings
from eigenindex.results.run_folder import RunFolder
from eigenindex.schemas.definition.sections import Grades, Rollup
from eigenindex.sources.source import Source

# A column with more values than this names entities, not groups.
_MOST_GROUPS = 2_000
_MOST_SIZES = 250_000


def group_sizes(source: Source, names: list[str]) -> dict[str, dict[str, dict[str, int]]]:
    """The rows in each group of some columns, by period and then by column."""
    sizes: dict[str, dict[str, dict[str, int]]] = {}
    period = source.keys[-1] if source.layout.periods else "''"
    for name in names:
        column = source.columns[name]
        # Made into text after grouping, where there are few.
        group = replace(column, ref="own")
        label = category("own") if name in source.layout.levels else group.as_group()
        first = f"SELECT {column.ref} AS own FROM {source.relation} LIMIT {10 * _MOST_GROUPS}"
        if one(source.connection, f"SELECT count(DISTINCT own) FROM ({first})") > _MOST_GROUPS:
            continue
        rows = source.connection.sql(
            f"SELECT CAST(period AS VARCHAR), CAST({label} AS VARCHAR) AS label, sum(n) FROM ("
            f"SELECT {period} AS period, {column.ref} AS own, count(*) AS n FROM {source.relation} "
            f"GROUP BY 1, 2) WHERE label IS NOT NULL GROUP BY 1, 2 LIMIT {_MOST_SIZES}"
        ).fetchall()
        if len(rows) < _MOST_SIZES:
            for when in source.layout.periods or [""]:
                sizes.setdefault(when, {})[name] = {}
            for when, value, count in (row for row in rows if row[0] in sizes):
                sizes[when][name][value] = count
    return sizes


def joined_scores(source: Source, folder: RunFolder, columns: dict[str, str], how: str = "") -> str:
    """SQL for the scores, as `s`, beside some expressions of the source, as `own`."""
    fields = [key.field for key in source.layout.keys]
    select = dict(zip(fields, source.keys, strict=True)) | columns
    own = ", ".join(f"{value} AS {name}" for name, value in select.items())
    return (
        f"(SELECT {own} FROM {source.relation}) AS own {how} JOIN {folder.relation('scores')} AS s "
        f"USING ({', '.join(fields)})"
    )


def _write(source: Source, folder: RunFolder, part: str, query: str) -> None:
    folder.write_query(part, source.connection, query)
    source.require_unchanged()


def write_rollup(source: Source, folder: RunFolder, rollup: Rollup) -> int:
    """Write each unit's weighted mean score. Gives the number of ranked rows without a unit."""
    by = {f"unit{n}": source.columns[name] for n, name in enumerate(rollup.by)}
    weight = source.columns[rollup.weight].as_number() if rollup.weight else "1::DOUBLE"
    # A row that was set aside may have any weight.
    weight = f"CASE WHEN isfinite({weight}) THEN greatest({weight}, 0) END"
    columns = {unit: column.as_group() for unit, column in by.items()}
    named = " AND ".join(f"{group} IS NOT NULL" for group in columns.values())
    joined = joined_scores(source, folder, columns | {"size": weight, "named": named}, "LEFT")
    period = [PERIOD] if source.layout.periods else []
    units = [f"{unit} AS {sql.name(column.name)}" for unit, column in by.items()]
    # Summed in a fixed order, so that units with the same rows tie exactly.
    means = (
        f"SELECT {', '.join([*by, *period])}, sum(size * score ORDER BY score, size) / "
        "sum(size ORDER BY score, size) FILTER (score IS NOT NULL) AS score, count(score) AS rows, "
        "sum(size) FILTER (score IS NOT NULL) AS weight, sum(size) AS whole "
        f"FROM {joined} WHERE named GROUP BY {', '.join([*by, *period])}"
    )
    rank = f"rank() OVER (PARTITION BY {PERIOD if period else 'NULL'} ORDER BY score DESC)"
    query = (
        f"SELECT {', '.join([*units, *period])}, score, {rank} AS rank, rows, weight, "
        f"weight / whole AS coverage FROM ({means}) WHERE weight > 0 "
        f"ORDER BY {', '.join([*period, 'rank'])}"
    )
    _write(source, folder, "rollup", query)
    return int(one(source.connection, f"SELECT count(score) FROM {joined} WHERE NOT named"))


def write_grades(source: Source, folder: RunFolder, grades: Grades, column: str | None) -> None:
    """Write the rows, the sum of `column` and the range of scores in each grade that has rows."""
    rows, weight = folder.relation("scores"), "NULL::DOUBLE"
    if column:
        rows = joined_scores(source, folder, {"size": source.columns[column].as_number()})
        weight = "sum(size)"
    period = f"{PERIOD}, " if source.layout.periods else ""
    position = f"list_position([{', '.join(map(sql.text, grades.names))}], grade)"
    query = (
        f"SELECT {period}grade, {position} AS position, min(score) AS min_score, max(score) AS "
        f"max_score, count(*) AS rows, {weight} AS weight FROM {rows} "
        f"GROUP BY {period}grade ORDER BY {period}position"
    )
    _write(source, folder, "grades", query)


def empty_grades(folder: RunFolder, grades: Grades, every_period: bool) -> Findings:
    """The grades that no row has, and those that some period lacks.

    A ledger's folder does not have `every_period` yet, only those of the source.
    """
    found, rows = Findings(), folder.read("grades")
    periods = rows[PERIOD].n_unique() if PERIOD in rows.columns else 1
    held = Counter(rows["grade"])
    if never := [name for name in grades.names if not held[name]]:
        found.warn("empty_grades", grades=never, always=every_period)
    if at_times := [name for name in grades.names if 0 < held[name] < periods]:
        found.inform("empty_grades", grades=at_times, always=False)
    return found
