"""Counting the rows in each group of a column, so that the gates can miss a group."""

from dataclasses import replace

from eigenindex.database.columns import category
from eigenindex.database.connections import one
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
