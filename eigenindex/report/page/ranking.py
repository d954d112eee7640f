"""The ranking and each entity's details, as the finished text that the page's script shows."""

import math
from typing import Any

import polars as pl

from eigenindex.messages.language import Language, Number
from eigenindex.report.blocks import Table, fixed, headed, shortened, significant, visible
from eigenindex.report.page.excerpts import Entities
from eigenindex.report.published import Published
from eigenindex.report.sections.exceptions import key_columns, step_name

_WIDEST_NAME = 120
_MOST_STANDINGS = 80_000


def score_places(entities: Entities) -> int:
    """The decimals that tell the scores apart."""
    size = math.floor(math.log10(entities.edges[-1] - entities.edges[0])) if entities.edges else 0
    return max(3 - size, 0) + (entities.count > 1000)


def ranking_table(run: Published, entities: Entities, say: Language) -> Table:
    """The listed entities, with the columns that this run has."""
    rows, places = entities.listed, score_places(entities)
    if "rank_low" in rows.columns:
        ends = rows.select("rank_low", "rank_high").rows()
        spans = [low and say.word(Number(f"{low:,}–{high:,}")) for low, high in ends]
        rows = rows.with_columns(interval=pl.Series(spans, dtype=pl.String))
    columns = headed(say, rank=0) | key_columns(run, rows)
    decimals = max(len(str(entities.count - 1)) - 2, 1)
    more = headed(say, score=places, interval=0, percentile=decimals, grade="text", cluster=0)
    more |= headed(say, peer_group="text", peer_rank=0, predicted="any")
    columns |= {name: column for name, column in more.items() if name in rows.columns}
    cells = [
        [shortened(cell, _WIDEST_NAME) if isinstance(cell, str) else cell for cell in row]
        for row in rows.select(*columns).rows()
    ]
    note = say("page.extent", total=entities.count, each=len(rows) // 2)
    return Table("", list(columns.values()), cells, note if len(rows) < entities.count else "")


def script_data(run: Published, entities: Entities, table: Table, say: Language) -> dict[str, Any]:
    """What the script needs. Lists of details are in the order of the ranking's rows."""
    places, count = score_places(entities), len(entities.listed)
    data: dict[str, Any] = {
        "rows": table.texts(say),
        "numeric": [style != "text" for _, style in table.columns],
        "keys": len(key_columns(run, entities.listed)),
        "places": places,
        "words": {
            "range": say("page.range", first="{0}", last="{1}", total="{2}"),
            "none": say("page.no_match"),
            "heading": say("page.entity", name="{0}", rank="{1}", score="{2}"),
            "filled": say("page.filled"),
        },
    }
    if len(parts := entities.contributions):
        names = {name: n for n, name in enumerate(parts["indicator"].unique(maintain_order=True))}
        details: list[list[Any]] = [[] for _ in range(count)]
        for row, name, value, filled, part in parts.iter_rows():
            shown = "" if value is None else say.word(significant(value))
            details[row].append([names[name], shown, round(part, places), *([1] if filled else [])])
        data["parts"], data["constant"] = details, names.get("(constant)")
        everything = len(run.table("weights")) + ("(constant)" in names)
        sums = parts.group_by("row").agg(pl.col("contribution").sum(), pl.len())
        for row, total, _ in sums.filter(pl.col("len") < everything).iter_rows():
            rest = entities.listed["score"][row] - total
            details[row].append([len(names), "", round(rest, places)])
        data["indicators"] = [
            *(say("page.constant") if n == "(constant)" else shortened(n, 60) for n in names),
            say("page.all_others"),
        ]

    def standings(rows: pl.DataFrame, names: list[str], places: int) -> list[list[Any]]:
        """For each entity, its score and rank under each of some names."""
        found: list[list[Any]] = [[] for _ in range(count)]
        at = {name: n for n, name in enumerate(names)}
        for row, name, score, rank in rows.iter_rows():
            found[row].append([at[name], say.word(fixed(score, places)), say.word(fixed(rank, 0))])
        return found

    if len(pillars := entities.pillar_scores):
        each = pillars["pillar"].unique(maintain_order=True).to_list()
        data["pillarNames"] = [visible(name) for name in each]
        data["pillars"] = standings(pillars[: _MOST_STANDINGS // len(each) * len(each)], each, 3)
    if steps := entities.steps:
        data["steps"] = [visible(step_name(run, step, say)) for step in steps]
        latest_first = entities.history.sort(pl.col("step").cast(pl.Enum(steps)), descending=True)
        data["history"] = standings(latest_first, steps, places)
    return data
