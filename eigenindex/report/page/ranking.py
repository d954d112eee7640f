"""The ranking and each entity's details, as the finished text that the page's script shows."""

from typing import Any

import polars as pl

from eigenindex.messages.language import Language, Number
from eigenindex.report.blocks import Table, headed
from eigenindex.report.content import Entities, Published
from eigenindex.report.sections.exceptions import step_name
from eigenindex.report.text import fixed, places_for, shortened, significant, visible

_WIDEST_NAME = 120
_MOST_PILLAR_SCORES = 80_000


def score_places(entities: Entities) -> int:
    """The decimals to which scores are shown."""
    spread = entities.edges[-1] - entities.edges[0] if entities.edges else 0
    return places_for(spread) + (entities.count > 1000)


def ranking_table(run: Published, entities: Entities, say: Language) -> Table:
    """The listed entities, with the columns that this run has."""
    rows, places = entities.listed, score_places(entities)
    columns = headed(say, rank=0)
    columns |= {key.field: (key.name, "text") for key in run.entity}
    columns["score"] = (say.term("score"), places)
    if "rank_low" in rows.columns:
        ends = rows.select("rank_low", "rank_high").rows()
        spans = [
            None if low is None else say.word(Number(f"{low:,}–{high:,}")) for low, high in ends
        ]
        rows = rows.with_columns(interval=pl.Series(spans, dtype=pl.String))
        columns["interval"] = (say("page.interval"), 0)
    optional = headed(say, percentile=max(len(str(entities.count - 1)) - 2, 1), grade="text")
    optional |= headed(say, cluster=0, peer_group="text", peer_rank=0, predicted="any")
    columns |= {name: column for name, column in optional.items() if name in rows.columns}
    cells = [
        [shortened(cell, _WIDEST_NAME) if isinstance(cell, str) else cell for cell in row]
        for row in rows.select(*columns).rows()
    ]
    note = say("page.extent", total=entities.count, each=len(rows) // 2)
    return Table("", list(columns.values()), cells, note if len(rows) < entities.count else "")


def script_data(run: Published, entities: Entities, table: Table, say: Language) -> dict[str, Any]:
    """What the script needs. Lists of details are in the order of the ranking's rows."""
    places, count = score_places(entities), len(entities.listed)
    details: list[list[Any]]
    data: dict[str, Any] = {
        "rows": table.texts(say),
        "numeric": [style != "text" for _, style in table.columns],
        "keys": len(run.entity),
        "places": places,
        "words": {
            "range": say("page.range", first="{0}", last="{1}", total="{2}"),
            "none": say("page.no_match"),
            "heading": say("page.entity", name="{0}", rank="{1}", score="{2}"),
            "filled": say("page.filled"),
        },
    }
    if len(parts := entities.table("contributions")):
        names = {name: n for n, name in enumerate(parts["indicator"].unique(maintain_order=True))}
        data["parts"] = details = [[] for _ in range(count)]
        for row, name, value, filled, part in parts.iter_rows():
            shown = "" if value is None else say.word(significant(value))
            details[row].append([names[name], shown, round(part, places), *([1] if filled else [])])
        data["constant"] = names.get("(constant)")
        everything = len(run.table("weights")) + ("(constant)" in names)
        sums = parts.group_by("row").agg(pl.col("contribution").sum(), pl.len())
        for row, total, _ in sums.filter(pl.col("len") < everything).iter_rows():
            rest = entities.listed["score"][row] - total
            details[row].append([len(names), "", round(rest, places)])
        data["indicators"] = [
            *(say("page.constant") if n == "(constant)" else shortened(n, 60) for n in names),
            say("page.all_others"),
        ]
    if len(pillars := entities.table("pillar_scores")):
        names = {name: n for n, name in enumerate(pillars["pillar"].unique(maintain_order=True))}
        data["pillarNames"] = [visible(name) for name in names]
        data["pillars"] = details = [[] for _ in range(count)]
        for row, name, score, rank in pillars.head(
            _MOST_PILLAR_SCORES // len(names) * len(names)
        ).iter_rows():
            details[row].append([names[name], say.word(fixed(score)), say.word(fixed(rank, 0))])
    if entities.steps:
        place = {step: n for n, step in enumerate(entities.steps)}
        data["steps"] = [visible(step_name(run, step, say)) for step in entities.steps]
        data["history"] = details = [[] for _ in range(count)]
        history = entities.table("history").sort(
            pl.col("step").replace_strict(place), descending=True
        )
        for row, step, score, rank in history.iter_rows():
            details[row].append(
                [place[step], say.word(fixed(score, places)), say.word(fixed(rank, 0))]
            )
    return data
