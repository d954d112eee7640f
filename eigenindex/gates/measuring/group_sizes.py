"""Counting the rows in each group of a column, so that the gates can tell when a group is gone."""

from dataclasses import replace

from eigenindex.database.columns import category
from eigenindex.database.connections import first_value
from eigenindex.model.index import WHOLE
from eigenindex.sources.source import Source

# A column with more values than this names entities, not groups.
_MOST_GROUPS = 2_000
# So many of its first rows are looked at to tell that, which spares grouping a whole large table.
_ROWS_LOOKED_AT = 10 * _MOST_GROUPS
# The sizes are stored with every run, so a column is left out if it has this many over all periods.
_MOST_SIZES = 250_000

# The number of rows, by the name of a column and then by the name of a group in it.
GroupSizes = dict[str, dict[str, int]]


def group_sizes(source: Source, names: list[str]) -> dict[str, GroupSizes]:
    """Count the rows in each group of some columns, by period.

    A column with too many groups is left out. Any other is in every period, even in one where it
    has no group at all. A table without periods has the one period `WHOLE`.
    """
    by_period: dict[str, GroupSizes] = {}
    for name in names:
        if _names_entities(source, name):
            continue
        counts = _count_rows(source, name)
        if len(counts) >= _MOST_SIZES:
            continue
        for period in source.layout.periods or [WHOLE]:
            by_period.setdefault(period, {})[name] = {}
        for period, group, rows in counts:
            if period in by_period:
                by_period[period][name][group] = rows
    return by_period


def _names_entities(source: Source, name: str) -> bool:
    column = source.columns[name]
    first_rows = f"SELECT {column.ref} AS member FROM {source.relation} LIMIT {_ROWS_LOOKED_AT}"
    distinct: int = first_value(
        source.connection, f"SELECT count(DISTINCT member) FROM ({first_rows})"
    )
    return distinct > _MOST_GROUPS


def _count_rows(source: Source, name: str) -> list[tuple[str, str, int]]:
    """List each period and group of a column with its number of rows, up to `_MOST_SIZES`."""
    column = source.columns[name]
    period = "''"
    if source.layout.periods:
        period = source.keys[-1]
    label = replace(column, ref="member").as_group()
    if name in source.layout.levels:
        label = category("member")
    # The values are grouped as they are, and only the few that remain are made into text.
    by_value = (
        f"SELECT {period} AS period, {column.ref} AS member, count(*) AS n "
        f"FROM {source.relation} GROUP BY 1, 2"
    )
    return source.connection.sql(
        f"SELECT CAST(period AS VARCHAR), CAST({label} AS VARCHAR) AS label, sum(n) "
        f"FROM ({by_value}) WHERE label IS NOT NULL GROUP BY 1, 2 LIMIT {_MOST_SIZES}"
    ).fetchall()
