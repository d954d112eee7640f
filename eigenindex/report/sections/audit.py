"""The audit: the indicators' own figures, how they go together, and what holds entities back."""

import polars as pl

from eigenindex.messages import listed
from eigenindex.messages.language import Language
from eigenindex.report.blocks import Blocks, Table, headed
from eigenindex.report.published import Published
from eigenindex.report.sections.system import observed_note

_MOST_ROWS = 100
_SAME_CORRELATION = 1e-9  # a smaller difference is rounding


def indicators(run: Published, say: Language, most: int | None = None) -> Table:
    """What each indicator is, and its descriptive statistics."""
    every = run.tables["indicators"]
    rows = every[:most]
    names = rows["indicator"].to_list()
    shown = [run.names.observed(name) for name in names]
    units = [say.word(run.names.unit(name)) or None for name in names]
    rows = rows.with_columns(
        indicator=pl.Series(shown),
        column=pl.Series(names),
        unit=pl.Series(units, dtype=pl.String),
        direction=pl.Series(map(say.term, rows["direction"])),
    )
    columns = headed(say, indicator="text")
    if shown != names:
        columns["column"] = (say("audit.column"), "text")
    columns |= headed(say, unit="text", pillar="text")
    columns = {name: column for name, column in columns.items() if rows[name].count()}
    columns |= headed(say, direction="text", mean="any", sd="any", min="any", max="any", skewness=2)
    columns["coverage"] = (say("audit.coverage"), "percent")
    note = observed_note(run, say)
    cut = say("groups.part_only") if len(rows) < len(every) else ""
    return Table.of(say.term("indicators"), rows, columns, say.joined(note, cut))


def _part_name(run: Published, pillar: str | None, part: str) -> str:
    """What a part of a pillar, or of the index, is called. A pillar may be named like a column."""
    for branch in run.settings.structure.walk():
        if branch.name == (pillar or "") and part in (child.name for child in branch.children):
            return part
    return run.names.analysed(part)


def coherence(run: Published, say: Language, most: int | None = None) -> Table:
    """For the index and each pillar, how well its parts go together."""
    rows, body = run.table("audit"), []
    for (pillar,), own in rows.group_by("pillar", maintain_order=True):
        figures = dict(own.filter(pl.col("subject").is_null())["statistic", "value"].rows())
        parts = own.filter(statistic="correlation").drop_nulls("value").sort("value")
        if len(parts) > 1:
            lowest = parts["value"][0]
            tied = parts.filter(pl.col("value") < lowest + _SAME_CORRELATION)["subject"]
            weakest = say.word(listed((_part_name(run, pillar, part) for part in tied), 3)), lowest
            values = map(figures.get, ("alpha", "kmo", "first_share"))
            body.append((pillar or say("audit.the_index"), len(parts), *values, *weakest))
    columns = headed(say, pillar="text", parts=0, alpha=3)
    columns["kmo"] = ("KMO", 3)
    columns |= headed(say, first_share="percent", weakest="text", correlation=3)
    return Table(say.term("audit"), list(columns.values()), body[:most], say("audit.note"))


def entropies(run: Published, say: Language, most: int | None = None) -> Table | None:
    """The steps from each part's entropy to its weight, as papers print them."""
    rows = run.table("audit").filter(statistic="entropy")
    if rows.is_empty():
        return None
    shown = [_part_name(run, pillar, part) for pillar, part in rows["pillar", "subject"].rows()]
    divergence = 1 - pl.col("value")
    total = divergence.sum().over("pillar")
    note = say("audit.entropy_note")
    if run.settings.weighs_once or not run.settings.pillars:
        total = divergence.sum()
        note = say("audit.entropy_once_note")
    rows = rows.with_columns(
        pl.col("pillar").fill_null(say("audit.the_index")),
        subject=pl.Series(shown),
        divergence=divergence,
        weight=divergence / total,
    )
    columns = headed(say, pillar="text") if rows["pillar"].n_unique() > 1 else {}
    columns["subject"] = (say.term("indicator"), "text")
    if any(branch.name in shown for branch in run.settings.structure.walk()):
        columns["subject"] = (say("audit.part"), "text")
    columns["value"], columns["divergence"] = (
        (say("audit.entropy"), 4),
        (say("audit.divergence"), 4),
    )
    columns["weight"] = (say("audit.entropy_weight"), 4)
    return Table.of(say("audit.entropies"), rows[:most], columns, note)


def audit(run: Published, say: Language) -> Blocks:
    """Whichever of these the run has."""
    if "indicators" in run.tables:
        yield indicators(run, say, _MOST_ROWS)
    yield from of_parts(run, say, _MOST_ROWS)


def of_parts(run: Published, say: Language, most: int | None = None) -> list[Table]:
    """Whichever tables the view `audit` gives."""
    makers = (coherence, entropies) if len(run.table("audit")) else ()
    return [table for make in makers if (table := make(run, say, most)) and table.rows]
