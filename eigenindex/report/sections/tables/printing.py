"""Cutting a table to a size that can be printed. The workbook has every table whole."""

from dataclasses import replace

from eigenindex.messages.language import Language
from eigenindex.report.blocks import ColumnGroup, Table
from eigenindex.report.listed_entities import MOST_COMPONENTS

# About two printed pages, for a table that is not about entities.
MOST_PRINTED_ROWS = 100


def cut_for_print(table: Table, say: Language, most_columns: int = 1 + MOST_COMPONENTS) -> Table:
    """Give the first rows and columns of a table, with a note on what was cut.

    The default number of columns suits a matrix with labels and a column for each component. Only
    such a table may lose columns: one with a column of labels, and one group of further columns.
    """
    rows = list(table.rows)
    notes = [table.note]
    if len(rows) > MOST_PRINTED_ROWS:
        notes.append(say("paper.first_rows", most=MOST_PRINTED_ROWS, total=len(rows)))
    groups = table.groups
    if len(table.columns) > most_columns:
        notes.append(say("paper.first_columns", most=most_columns, total=len(table.columns)))
        over_labels, over_numbers = table.groups
        groups = [over_labels, ColumnGroup(over_numbers.heading, most_columns - 1)]
    return replace(
        table,
        columns=table.columns[:most_columns],
        rows=[row[:most_columns] for row in rows[:MOST_PRINTED_ROWS]],
        note=say.joined(*notes),
        groups=groups,
    )
