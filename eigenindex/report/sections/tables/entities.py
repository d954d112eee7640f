"""Tables that have a row for each entity, and begin with the columns that name it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from eigenindex.messages.language import Language
from eigenindex.report.blocks import Column, ColumnGroup, Columns, Table
from eigenindex.report.listed_entities import ListedEntities
from eigenindex.report.published import Published

Row = dict[str, Any]


@dataclass(frozen=True)
class GroupedColumns:
    """Neighbouring columns under one heading, which may be empty."""

    heading: str
    columns: Sequence[Column]


def key_columns(run: Published, rows: pl.DataFrame) -> Columns:
    """Declare the columns that name the entities of some rows: any label, and then the keys."""
    columns = {}
    if "label" in rows.columns:
        columns["label"] = Column(run.setting("label"), "text")
    return columns | {key.field: Column(key.name, "text") for key in run.entity}


def entity_table(
    run: Published, title: str, rows: pl.DataFrame, columns: Columns, note: str = ""
) -> Table:
    """Make a table of some entities by name, with those of the `columns` that the rows have."""
    present = {name: column for name, column in columns.items() if name in rows.columns}
    return Table.from_frame(title, run.labelled(rows), key_columns(run, rows) | present, note)


def standings_table(
    run: Published,
    entity_list: ListedEntities,
    say: Language,
    *,
    title: str,
    rows: pl.DataFrame,
    groups: Sequence[GroupedColumns],
    cells: Callable[[Row], Sequence[Any]],
    notes: Sequence[str],
) -> Table:
    """Make one of a paper's long tables: the entities' names, and then columns in groups.

    `rows` are entities of the `entity_list`, and `cells` gives the values of all the groups for one
    of them. If only the ends of the ranking are listed, a row with an ellipsis parts the two.
    """
    keys = key_columns(run, rows)
    columns = list(keys.values())
    for group in groups:
        columns += group.columns
    body = [(*map(row.get, keys), *cells(row)) for row in rows.iter_rows(named=True)]
    if entity_list.each_end:
        body.insert(entity_list.each_end, ("…", *[None] * (len(columns) - 1)))
        notes = [*notes, say("results.ends", each=entity_list.each_end, total=entity_list.count)]
    upper_headings = [ColumnGroup("", len(keys))]
    upper_headings += [
        ColumnGroup(group.heading, len(group.columns)) for group in groups if group.columns
    ]
    if not any(group.heading for group in upper_headings):
        upper_headings = []
    return Table(title, columns, body, note=say.joined(*notes), groups=upper_headings)
