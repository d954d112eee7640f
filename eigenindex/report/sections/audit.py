"""The audit: the indicators' own figures, how they go together, and what holds entities back."""

import polars as pl

from eigenindex.messages.language import Language
from eigenindex.report.blocks import Blocks, Table, headed
from eigenindex.report.published import Published

_MOST_ROWS = 100


def indicators(run: Published, say: Language, most: int | None = None) -> Table:
    """What each indicator is, and its descriptive statistics."""
    every = run.tables["indicators"]
    rows = every[:most].with_columns(direction=pl.Series(map(say.term, every["direction"][:most])))
    columns = headed(say, indicator="text", label="text", unit="text", per="text", pillar="text")
    columns = {name: column for name, column in columns.items() if rows[name].count()}
    columns |= headed(say, direction="text", mean="any", sd="any", min="any", max="any", skewness=2)
    columns["coverage"] = (say("audit.coverage"), "percent")
    note = say("audit.all_periods" if len(run.periods) > 1 else "audit.all_rows")
    cut = say("groups.part_only") if len(rows) < len(every) else ""
    return Table.of(say.term("indicators"), rows, columns, say.joined(note, cut))


def coherence(run: Published, say: Language, most: int | None = None) -> Table:
    """For the index and each pillar, how well its parts go together."""
    rows, body = run.table("audit"), []
    shown = run.settings.shown_names(rows["subject"].drop_nulls())
    for (pillar,), own in rows.group_by("pillar", maintain_order=True):
        figures = dict(own.filter(pl.col("subject").is_null())["statistic", "value"].rows())
        parts = own.filter(statistic="correlation").drop_nulls("value").sort("value")
        if len(parts) > 1:
            weakest = shown[parts["subject"][0]], parts["value"][0]
            values = map(figures.get, ("alpha", "kmo", "first_share"))
            body.append((pillar or say("audit.the_index"), len(parts), *values, *weakest))
    columns = headed(say, pillar="text", parts=0, alpha=3)
    columns["kmo"] = ("KMO", 3)
    columns |= headed(say, first_share="percent", weakest="text", correlation=3)
    return Table(say.term("audit"), list(columns.values()), body[:most], say("audit.note"))


def entropies(run: Published, say: Language, most: int | None = None) -> Table | None:
    """The steps from each part's entropy to its weight, as papers print them."""
    rows, spread = run.table("audit").filter(statistic="entropy"), 1 - pl.col("value")
    if rows.is_empty():
        return None
    shown = run.settings.shown_names(rows["subject"])
    rows = rows.with_columns(
        pl.col("pillar").fill_null(say("audit.the_index")),
        pl.col("subject").replace(shown),
        divergence=spread,
        weight=spread / spread.sum().over("pillar"),
    )
    columns = headed(say, pillar="text") if rows["pillar"].n_unique() > 1 else {}
    columns["subject"] = (say.term("indicator"), "text")
    columns["value"], columns["divergence"] = (
        (say("audit.entropy"), 4),
        (say("audit.divergence"), 4),
    )
    columns["weight"] = (say("audit.entropy_weight"), 4)
    return Table.of(say("audit.entropies"), rows[:most], columns, say("audit.entropy_note"))


def audit(run: Published, say: Language) -> Blocks:
    """Whichever of these the run has."""
    if "indicators" in run.tables:
        yield indicators(run, say, _MOST_ROWS)
    yield from of_parts(run, say, _MOST_ROWS)


def of_parts(run: Published, say: Language, most: int | None = None) -> list[Table]:
    """Whichever tables the view `audit` gives."""
    makers = (coherence, entropies) if len(run.table("audit")) else ()
    return [table for make in makers if (table := make(run, say, most)) and table.rows]
