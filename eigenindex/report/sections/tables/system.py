"""The indicator system and the descriptive statistics, laid out as papers print them."""

from collections.abc import Iterator

import polars as pl

from eigenindex.messages.language import Language
from eigenindex.report.blocks import Column, Columns, Table, term_columns
from eigenindex.report.published import Published
from eigenindex.report.sections.prose.treatments import unweighted_note
from eigenindex.schemas.definition.structure import Branch


def symbols(run: Published) -> dict[str, str]:
    """Give the symbols X1, X2, … by the indicators' shown names, in the order of the weights."""
    names = run.table("weights")["indicator"]
    return {name: f"X{number}" for number, name in enumerate(names, 1)}


def indicator_system(run: Published, say: Language) -> Table:
    """List each indicator under its pillars, with its symbol, unit, direction and weight.

    A column that would be empty, such as the units where none is given, is left out.
    """
    depth = run.settings.structure.level - 1
    if depth == 1:
        headings = [say.term("pillar")]
    else:
        headings = [say("system.level", n=level) for level in range(1, depth + 1)]
    headings += [say.term("indicator"), say("system.symbol")]
    headings += [say.term("unit"), say.term("direction")]
    columns = [Column(heading, "text") for heading in headings]
    columns.append(Column(say("system.weight"), "percent"))

    rows = list(_system_rows(run, depth, say))
    used = []
    for position in range(len(columns)):
        if any(row[position] is not None for row in rows):
            used.append(position)
    return Table(
        say("system.title"),
        [columns[position] for position in used],
        [[row[position] for position in used] for row in rows],
        note=_system_note(run, say),
    )


def _system_rows(run: Published, depth: int, say: Language) -> Iterator[list[object]]:
    """A row for each weight, in the order of the pillars. A category has one for each value."""
    names = run.names
    symbol_of = symbols(run)
    pillars_of = dict(_pillars_above(run.settings.structure))
    position_of = {source: position for position, source in enumerate(pillars_of)}
    # `tables` has the stored names of the model's columns, and `table` those that readers see.
    model_columns = run.tables["weights"]["indicator"].unique()
    source_of = {names.analysed(column): names.source_of(column) for column in model_columns}
    weights = run.table("weights").rows(named=True)
    weights.sort(key=lambda weight: position_of[source_of[weight["indicator"]]])
    for weight in weights:
        name = weight["indicator"]
        pillars = pillars_of[source_of[name]]
        yield [
            *pillars,
            *[None] * (depth - len(pillars)),
            name,
            symbol_of[name],
            say.word(names.unit(source_of[name])) or None,
            say.term(weight["direction"]),
            weight["weight_share"],
        ]


def _pillars_above(
    branch: Branch, above: tuple[str, ...] = ()
) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each indicator under a branch, with the pillars that lead down to it."""
    for name in branch.indicators:
        yield name, above
    for child in branch.children:
        yield from _pillars_above(child, (*above, child.name))


def _system_note(run: Published, say: Language) -> str:
    notes = [say("system.note")]
    if (run.table("weights").filter(direction="free")["weight"] < 0).any():
        notes.append(say("system.signs"))
    indicators = run.settings.indicators.values()
    if any(indicator.unit and indicator.transform for indicator in indicators):
        notes.append(say("system.units"))
    return say.joined(*notes)


def descriptives(run: Published, say: Language) -> Table:
    """Give the statistics of each indicator's observed values, for the paper."""
    columns = term_columns(say, indicator="text") | _statistics_columns(say)
    rows = run.table("indicators")
    return Table.from_frame(say("system.descriptives"), rows, columns, _observed_note(run, say))


def indicator_details(run: Published, say: Language, most: int | None = None) -> Table:
    """Say what each of the first `most` indicators is, and give its statistics."""
    all_rows = run.tables["indicators"]
    rows = all_rows[:most]
    source_names = rows["indicator"].to_list()
    shown_names = [run.names.observed(name) for name in source_names]
    units = [say.word(run.names.unit(name)) or None for name in source_names]
    rows = rows.with_columns(
        indicator=pl.Series(shown_names),
        column=pl.Series(source_names),
        unit=pl.Series(units, dtype=pl.String),
        direction=pl.Series(map(say.term, rows["direction"])),
    )
    columns = term_columns(say, indicator="text")
    if shown_names != source_names:
        columns["column"] = Column(say("audit.column"), "text")
    columns |= term_columns(say, unit="text", pillar="text")
    columns = {name: column for name, column in columns.items() if rows[name].count()}
    columns |= term_columns(say, direction="text") | _statistics_columns(say)
    notes = [_observed_note(run, say)]
    if len(rows) < len(all_rows):
        notes.append(say("groups.part_only"))
    return Table.from_frame(say.term("indicators"), rows, columns, say.joined(*notes))


def _statistics_columns(say: Language) -> Columns:
    columns = term_columns(say, mean="any", sd="any", min="any", max="any", skewness=2)
    return columns | {"coverage": Column(say("audit.coverage"), "percent")}


def _observed_note(run: Published, say: Language) -> str:
    """Which rows the descriptive statistics are of, and how those count."""
    if run.has_notice("ledger"):
        notes = [say("audit.read_periods")]
    elif len(run.periods) > 1:
        notes = [say("audit.all_periods")]
    else:
        notes = [say("audit.all_rows")]
    if run.left_out.invalid:
        notes.append(say("audit.invalid_as_missing"))
    return say.joined(*notes, unweighted_note(run, say))
