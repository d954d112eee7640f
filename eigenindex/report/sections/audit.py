"""The audit: the indicators' own figures, and how well the parts of each pillar go together.

A *part* is what a pillar or the index combines: its indicators, or the pillars under it. The paper
has these tables with the weights, and the workbook has them after the correlations.
"""

from collections.abc import Iterator

import polars as pl

from eigenindex.messages import listed, msg
from eigenindex.messages.language import Language
from eigenindex.report.blocks import Blocks, Column, Columns, Table, term_columns
from eigenindex.report.published import Published
from eigenindex.report.sections.section import Material, Section, Stage
from eigenindex.report.sections.tables.system import indicator_details

_MOST_ROWS = 100  # of a table on the page
_MOST_WEAKEST_NAMED = 3
_SAME_CORRELATION = 1e-9  # a smaller difference is rounding


def _page(material: Material, say: Language) -> Blocks:
    if "indicators" in material.run.tables:
        yield indicator_details(material.run, say, _MOST_ROWS)
    yield from tables_of_parts(material.run, say, _MOST_ROWS)


def tables_of_parts(run: Published, say: Language, most: int | None = None) -> Iterator[Table]:
    """Give those of the tables from the view `audit` that have rows, up to `most` each."""
    if not run.has_rows("audit"):
        return
    for table in (coherence(run, say, most), entropies(run, say, most)):
        if table and table.rows:
            yield table


def coherence(run: Published, say: Language, most: int | None = None) -> Table:
    """List how well the parts go together, for the index and each pillar that has several."""
    rows = []
    for (pillar,), figures in run.table("audit").group_by("pillar", maintain_order=True):
        parts = figures.filter(statistic="correlation").drop_nulls("value").sort("value")
        if len(parts) < 2:
            continue
        overall = dict(figures.filter(pl.col("subject").is_null())["statistic", "value"].rows())
        lowest = parts["value"][0]
        weakest = parts.filter(pl.col("value") < lowest + _SAME_CORRELATION)["subject"]
        weakest_names = [_part_name(run, pillar, part) for part in weakest]
        row = [
            pillar or say("audit.the_index"),
            len(parts),
            overall.get("alpha"),
            overall.get("kmo"),
            overall.get("first_share"),
            say.word(listed(weakest_names, _MOST_WEAKEST_NAMED)),
            lowest,
        ]
        rows.append(row)
    columns = term_columns(say, pillar="text", parts=0, alpha=3)
    columns["kmo"] = Column("KMO", 3)
    columns |= term_columns(say, first_share="percent", weakest="text", correlation=3)
    return Table(say.term("audit"), list(columns.values()), rows[:most], note=say("audit.note"))


def entropies(run: Published, say: Language, most: int | None = None) -> Table | None:
    """List the steps from each part's entropy to its weight, or give None without entropies."""
    rows = run.table("audit").filter(statistic="entropy")
    if rows.is_empty():
        return None
    names = [_part_name(run, pillar, part) for pillar, part in rows["pillar", "subject"].rows()]
    divergence = 1 - pl.col("value")
    if run.settings.pillars and not run.settings.weighs_once:
        total_divergence = divergence.sum().over("pillar")
        note = say("audit.entropy_note")
    else:
        total_divergence = divergence.sum()
        note = say("audit.entropy_once_note")
    rows = rows.with_columns(
        pl.col("pillar").fill_null(say("audit.the_index")),
        subject=pl.Series(names),
        divergence=divergence,
        weight=divergence / total_divergence,
    )
    columns: Columns = {}
    if rows["pillar"].n_unique() > 1:
        columns |= term_columns(say, pillar="text")
    if any(branch.name in names for branch in run.settings.structure.walk()):
        columns["subject"] = Column(say("audit.part"), "text")
    else:
        columns["subject"] = Column(say.term("indicator"), "text")
    columns["value"] = Column(say("audit.entropy"), 4)
    columns["divergence"] = Column(say("audit.divergence"), 4)
    columns["weight"] = Column(say("audit.entropy_weight"), 4)
    return Table.from_frame(say("audit.entropies"), rows[:most], columns, note)


def _part_name(run: Published, pillar: str | None, part: str) -> str:
    """What a part of a pillar, or of the index, is called. A pillar may be named like a column."""
    for branch in run.settings.structure.walk():
        if branch.name == (pillar or "") and part in (child.name for child in branch.children):
            return part
    return run.names.analysed(part)


SECTION = Section(
    name="audit",
    title=msg("audit.title"),
    stage=Stage.MODEL,
    views=["indicators", "audit"],
    page=_page,
)
