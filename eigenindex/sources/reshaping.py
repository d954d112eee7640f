"""Reshaping a source before it is scanned: long to wide, and carrying values forward."""

from collections.abc import Sequence
from dataclasses import replace

from eigenindex.database import sql
from eigenindex.database.columns import Column, match_names
from eigenindex.database.connections import Connection, budget
from eigenindex.errors import InputError
from eigenindex.messages import Message, listed, msg, quoted
from eigenindex.model.batch import row_label
from eigenindex.schemas.definition.sections import Long
from eigenindex.schemas.definition.settings import Settings, fold
from eigenindex.sources.relations import (
    Relation,
    copied,
    required_columns,
    snapshot,
    wanted_columns,
)
from eigenindex.sources.spellings import spelling_problems


def widen(
    connection: Connection,
    relation: Relation,
    settings: Settings,
    long: Long,
    place: Message,
    problems: list[str],
) -> Relation:
    """A scratch table with a row per entity and period, from one with a row per value."""
    # A side column may be a column of the table, or one more series.
    columns = {fold(name) for name in relation.columns}
    others = [name for name in wanted_columns(settings) if name not in settings.indicators]
    labels = [*settings.keys, *settings.label_columns()]
    by = [name for name in others if name in labels or fold(name) in columns]
    needed = [*by, long.indicator, long.value]
    found = required_columns(relation, needed, needed, place, problems)
    relation = copied(connection, relation, set(found.values()))
    *keys, series, value = (relation.columns[found[name]] for name in needed)
    count = len(settings.keys)
    groups = [*keys[count:], series]
    if misspelt := spelling_problems(connection, relation.sql, keys[:count], groups, place):
        raise InputError(*problems, *misspelt)
    wanted = [name for name in wanted_columns(settings) if name not in by]
    budget(connection, len(wanted))
    return _pivot(connection, relation.sql, keys, series, value, wanted, place)


def _pivot(
    connection: Connection,
    table: str,
    by: Sequence[Column],
    series: Column,
    value: Column,
    wanted: Sequence[str],
    place: Message,
) -> Relation:
    """One row for each value of the `by` columns, with a column for each `wanted` series."""
    label = f"CAST({series.ref} AS VARCHAR)"
    present = connection.sql(f"SELECT DISTINCT {label} FROM {table} WHERE {label} IS NOT NULL")
    where = msg("source.column_of", name=series.name, place=place)
    labels = sorted(row[0] for row in present.fetchall())
    found, problems = match_names(wanted, labels, msg("noun.series"), where)
    names = list(dict.fromkeys(found.values()))
    code = f"list_position([{', '.join(map(sql.text, names))}]::VARCHAR[], {label})"
    keys = ", ".join(column.ref for column in by)
    twice = connection.sql(
        f"SELECT {keys}, {label}, count(*) OVER () FROM {table} WHERE {code} IS NOT NULL "
        f"GROUP BY {keys}, {label} HAVING count(*) > 1 ORDER BY ALL LIMIT 8"
    ).fetchall()
    if twice:
        shown = listed((quoted([row_label(row[:-1])]) for row in twice), total=twice[0][-1])
        problems.append(msg("source.repeated_value", place=place, shown=shown))
    if problems:
        raise InputError(*problems)
    codes = ", ".join(f"{number} AS v{number}" for number in range(1, len(names) + 1))
    columns = {name: Column(name, value.type, f"v{n}") for n, name in enumerate(names, 1)}
    return snapshot(
        connection,
        "wide",
        f"PIVOT (SELECT {keys}, {code} AS code, {value.ref} AS cell FROM {table}) "
        f"ON code IN ({codes}) USING first(cell) GROUP BY {keys}",
        columns | {column.name: column for column in by},
    )


def carry_forward(
    connection: Connection,
    relation: Relation,
    keys: Sequence[Column],
    periods: Sequence[str],
    indicators: Sequence[Column],
    max_age: int,
) -> tuple[Relation, tuple[str, ...]]:
    """Fill each gap from the entity's latest value of at most `max_age` periods before.

    Returns the filled relation and, for each indicator, SQL that marks the carried cells.
    """
    label = f"CAST({keys[-1].as_key()} AS VARCHAR)"
    step = f"list_position([{', '.join(map(sql.text, periods))}], {label})"
    select, columns = ["*"], dict(relation.columns)
    for number, column in enumerate(indicators):
        own = column.as_text() if column.is_text else column.ref
        if column.type in ("DOUBLE", "FLOAT"):
            own = f"nullif({own}, 'nan'::{column.type})"
        latest = f"last_value({own} IGNORE NULLS) OVER recent"
        select += [f"{latest} AS w{number}", f"{own} IS NULL AND {latest} IS NOT NULL AS m{number}"]
        columns[column.name] = replace(column, ref=f"w{number}")
    table = snapshot(
        connection,
        "carried",
        f"SELECT {', '.join(select)} FROM {relation.sql} WINDOW recent AS ("
        f"PARTITION BY {', '.join(key.ref for key in keys[:-1])} ORDER BY {step} "
        f"RANGE BETWEEN {max_age} PRECEDING AND CURRENT ROW)",
        columns,
    )
    return table, tuple(f"m{number}" for number in range(len(indicators)))
