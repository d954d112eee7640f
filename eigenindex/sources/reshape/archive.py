"""The values that a ledger keeps, so that they can fill gaps after they have left the source.

A ledger's source may hold only the newest period, while `carry_forward` needs the ones before it.
So each run stores its periods' own values, and `time_fill` reads them back beside the source's.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from zlib import crc32

from eigenindex.database import sql
from eigenindex.database.columns import travel_type
from eigenindex.model.batch import Layout
from eigenindex.schemas.definition.settings import Settings
from eigenindex.sources.scan.partitions import row_hash
from eigenindex.sources.scan.reader import Scan


@dataclass(frozen=True)
class ArchivedValues:
    """What a ledger has stored of its periods' own values.

    Attributes:
        periods: The stored periods.
        columns: The names of the stored columns.
        rows: Gives SQL for the files that hold some of the periods, and maybe others.
    """

    periods: Sequence[str]
    columns: Sequence[str]
    rows: Callable[[Sequence[str]], str]


class _ArchiveColumn(NamedTuple):
    """How one value of a scan is stored.

    Attributes:
        name: The stored column's name.
        categories: For a categorical indicator, SQL for the list of its categories. They are stored
            as text, since their numbers change when a new one appears.
    """

    name: str
    categories: str | None = None


def observed_values_query(
    relation: str, scan: Scan, settings: Settings, periods: Sequence[str]
) -> str:
    """Write the query for what a ledger stores of some periods: their values before any filling."""
    fields = scan.fields
    selected = [
        f"{value} AS {key.field}" for value, key in zip(fields.keys, scan.layout.keys, strict=True)
    ]
    for value, column in zip(fields.values, _archive_columns(scan.layout, settings), strict=True):
        if column.categories:
            selected.append(f"{column.categories}[CAST({value} AS INTEGER) + 1] AS {column.name}")
        else:
            selected.append(f"{value} AS {column.name}")
    in_periods = sql.among(fields.period, periods)
    query = f"SELECT {', '.join(selected)} FROM {relation} WHERE {in_periods}"
    if scan.row_filter:
        # Rows with a repeated key are set aside, and must fill no later gap either.
        query += f" QUALIFY count(*) OVER (PARTITION BY {', '.join(fields.keys)}) = 1"
    return query


def archived_rows(
    archive: ArchivedValues, layout: Layout, settings: Settings, all_periods: Sequence[str]
) -> str | None:
    """Write the query for the stored rows that are near enough to fill the source's gaps.

    Its columns are those of `time_fill`'s rows. `all_periods` are the ledger's and the source's
    together, in order. Gives None if no stored period is within `max_age` of one in the source.
    """
    loaded = set(layout.periods)
    reach = settings.max_age
    near = []
    for place, period in enumerate(all_periods):
        neighbours = all_periods[max(place - reach, 0) : place + reach + 1]
        if period not in loaded and loaded.intersection(neighbours):
            near.append(period)
    if not near:
        return None
    keys = [f"TRY_CAST({key.field} AS {travel_type(key.type)})" for key in layout.keys]
    selected = [f"{key} AS keys{place}" for place, key in enumerate(keys)]
    for place, column in enumerate(_archive_columns(layout, settings)):
        selected.append(f"CAST({_stored_value(archive, column)} AS DOUBLE) AS values{place}")
    *_entity, period = keys
    return (
        f"SELECT {', '.join(selected)}, {row_hash(keys)} AS row, true AS archived "
        f"FROM {archive.rows(near)} WHERE {sql.among(period, near)}"
    )


def _stored_value(archive: ArchivedValues, column: _ArchiveColumn) -> str:
    """Give SQL that reads a value back as a scan has it, or NULL if it was never stored."""
    if column.name not in archive.columns:
        return "NULL"
    if column.categories:
        return f"list_position({column.categories}, {column.name}) - 1"
    return column.name


def _archive_columns(layout: Layout, settings: Settings) -> list[_ArchiveColumn]:
    """Give the stored column of each value that a scan reads."""
    columns = []
    for name in layout.indicators:
        number = _column_number(name, settings.indicators[name].per)
        if name in layout.levels:
            categories = ", ".join(map(sql.text, layout.levels[name]))
            columns.append(_ArchiveColumn(f"level{number}", f"([{categories}]::VARCHAR[])"))
        else:
            columns.append(_ArchiveColumn(f"value{number}"))
    for name in layout.side:
        columns.append(_ArchiveColumn(f"value{_column_number(name, per='')}"))
    return columns


def _column_number(name: str, per: str | None) -> int:
    """Number a column by what it holds, so that it is found again after others come or go.

    This is part of the stored format. `per` is None for an indicator without a denominator, and
    empty for a side column.
    """
    return crc32(repr((name, per)).encode())
