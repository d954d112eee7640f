"""Putting the tables of several periods or segments under one another, to share one sheet."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from eigenindex.messages import listed
from eigenindex.messages.language import Language
from eigenindex.report.blocks import Column, ColumnGroup, Table

# A sheet has one cell for its notes.
_MOST_NOTES = 12


class Labelled(NamedTuple):
    """A table with the period or the segment that it is about."""

    label: str
    table: Table


def stack_tables(heading: str, tables: Sequence[Labelled], say: Language) -> Table:
    """Join tables into one, with their labels in a first column under `heading`.

    Periods may keep different components or categories, so columns are matched by their headings.
    A table has empty cells in the columns that it lacks.
    """
    widest = max((table for _, table in tables), key=lambda table: len(table.columns))
    all_columns = dict.fromkeys(_identities(widest))
    for _, table in tables:
        all_columns |= dict.fromkeys(_identities(table))
    rows = []
    for label, table in tables:
        identities = _identities(table)
        for row in table.rows:
            value_in = dict(zip(identities, row, strict=True))
            rows.append((label, *map(value_in.get, all_columns)))
    groups = widest.groups
    if groups:
        groups = [ColumnGroup("", 1), *groups]
    return replace(
        widest,
        columns=[Column(heading, "text"), *(column for column, _ in all_columns)],
        rows=rows,
        note=_joint_note(tables, say),
        groups=groups,
    )


def _identities(table: Table) -> list[tuple[Column, int]]:
    """Each column with the number of those before it that have its heading, such as "Total"."""
    earlier: Counter[str] = Counter()
    identities = []
    for column in table.columns:
        identities.append((column, earlier[column.heading]))
        earlier[column.heading] += 1
    return identities


def _joint_note(tables: Sequence[Labelled], say: Language) -> str:
    """The note that all the tables share, or else each note after the labels that it holds for."""
    labels_of = defaultdict(list)
    for label, table in tables:
        labels_of[table.note].append(label)
    if len(labels_of) == 1:
        return next(iter(labels_of))
    notes = [
        say("caution.in_period", period=listed(labels, _MOST_NOTES), text=note)
        for note, labels in labels_of.items()
        if note
    ]
    if len(notes) > _MOST_NOTES:
        notes = [*notes[:_MOST_NOTES], say("sheet.more_notes")]
    return say.joined(*notes)
