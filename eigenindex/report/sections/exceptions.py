"""The section on exceptions: the rows that were left out, and those that stand out.

Only the page has it. The paper's methods count the rows that were left out, and the workbook has
all of them on the sheet of the view `excluded`.
"""

import polars as pl

from eigenindex.messages import msg
from eigenindex.messages.language import Language
from eigenindex.report.blocks import Blocks, Column, Table, term_columns
from eigenindex.report.published import Published
from eigenindex.report.published.excerpts import EntityExcerpts
from eigenindex.report.sections.prose.periods import dated
from eigenindex.report.sections.section import Material, Section
from eigenindex.report.sections.tables.entities import entity_table

# A reader takes in so many excluded rows without a summary of their reasons.
_MOST_WITHOUT_SUMMARY = 20


def _page(material: Material, say: Language) -> Blocks:
    """Give the tables of the excluded rows, of their reasons, and of the unusual rows.

    The numbers that are given to `term_columns` are each column's decimals.
    """
    run = material.run
    entities = material.entities
    if entities.excluded_count > _MOST_WITHOUT_SUMMARY:
        title = dated(run, say("unusual.commonest_reasons"), say)
        columns = term_columns(say, reason="text", rows=0)
        yield Table.from_frame(title, _with_worded_reasons(run, entities.reasons, say), columns)
    if entities.excluded_count:
        yield _excluded_rows(run, entities, say)
    elif entities.count:
        yield dated(run, say("unusual.none_left_out"), say)
    if len(entities.unusual):
        columns = term_columns(say, t2=1, residual=2)
        columns["indicator"] = Column(say("unusual.because_of"), "text")
        yield entity_table(run, say("unusual.rows"), entities.unusual, columns, say("unusual.note"))


def _excluded_rows(run: Published, entities: EntityExcerpts, say: Language) -> Table:
    title = dated(run, say("unusual.left_out", count=entities.excluded_count), say)
    rows = _with_worded_reasons(run, entities.excluded, say)
    note = ""
    if len(rows) < entities.excluded_count:
        note = say("unusual.first_only", count=len(rows))
    return entity_table(run, title, rows, term_columns(say, reason="text"), note)


def _with_worded_reasons(run: Published, rows: pl.DataFrame, say: Language) -> pl.DataFrame:
    reasons = [say.word(run.message(reason)) for reason in rows["reason"]]
    return rows.with_columns(reason=pl.Series(reasons))


SECTION = Section(
    name="exceptions",
    title=msg("unusual.title"),
    views=["excluded", "unusual"],
    page=_page,
)
