"""The indicator system and the descriptive statistics, as papers lay them out."""

from collections.abc import Iterator

from eigenindex.messages.language import Language
from eigenindex.report.blocks import Style, Table, headed
from eigenindex.report.published import Published
from eigenindex.schemas.definition.structure import Branch


def symbols(run: Published) -> dict[str, str]:
    """X1, X2, … for the indicators as they are shown, and in the order of the weights."""
    return {name: f"X{n}" for n, name in enumerate(run.table("weights")["indicator"], 1)}


def _paths(branch: Branch, above: tuple[str, ...] = ()) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each indicator, with the pillars that lead down to it."""
    yield from ((name, above) for name in branch.indicators)
    for child in branch.children:
        yield from _paths(child, (*above, child.name))


def indicator_system(run: Published, say: Language) -> Table:
    """Each indicator under its pillars, with its symbol, unit, direction and weight."""
    settings, symbol = run.settings, symbols(run)
    paths, depth = dict(_paths(settings.structure)), settings.structure.level - 1
    place = {name: n for n, name in enumerate(paths)}
    names = run.names
    columns_of_model = run.tables["weights"]["indicator"].unique()
    source = {names.analysed(name): names.source_of(name) for name in columns_of_model}
    weights = run.table("weights")["indicator", "direction", "weight_share"].rows()
    rows = []
    for name, direction, share in sorted(weights, key=lambda row: place[source[row[0]]]):
        path = paths[source[name]]
        unit = say.word(names.unit(source[name])) or None
        pillars = [*path, *[None] * (depth - len(path))]
        rows.append((*pillars, name, symbol[name], unit, say.term(direction), share))
    levels = [say("system.level", n=n + 1) for n in range(depth)]
    columns: list[tuple[str, Style]] = [
        (head, "text") for head in (levels if depth > 1 else [say.term("pillar")] * depth)
    ]
    columns += [(say.term("indicator"), "text"), (say("system.symbol"), "text")]
    columns += headed(say, unit="text", direction="text").values()
    columns.append((say("system.weight"), "percent"))
    used = [n for n in range(len(columns)) if any(row[n] is not None for row in rows)]
    body = [[row[n] for n in used] for row in rows]
    negative = (run.table("weights").filter(direction="free")["weight"] < 0).any()
    transformed = any(keys.unit and keys.transform for keys in settings.indicators.values())
    note = say.joined(
        say("system.note"),
        say("system.signs") if negative else "",
        say("system.units") if transformed else "",
    )
    return Table(say("system.title"), [columns[n] for n in used], body, note)


def observed_note(run: Published, say: Language) -> str:
    """Which rows the descriptive statistics are of."""
    if run.has_notice("ledger"):
        return say("audit.read_periods")
    if len(run.periods) > 1:
        return say("audit.all_periods")
    return say("audit.all_rows")


def descriptives(run: Published, say: Language) -> Table:
    """The observed values of each indicator."""
    columns = headed(say, indicator="text", mean="any", sd="any", min="any", max="any", skewness=2)
    columns["coverage"] = (say("audit.coverage"), "percent")
    note = observed_note(run, say)
    return Table.of(say("system.descriptives"), run.table("indicators"), columns, note)
