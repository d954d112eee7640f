"""The report: one HTML file that needs nothing else."""

import base64
import hashlib
from dataclasses import replace
from functools import cache
from pathlib import Path

import polars as pl
from jinja2 import Environment, StrictUndefined, Template
from markupsafe import Markup

from eigenindex.messages import listed
from eigenindex.messages.language import Language
from eigenindex.report import charts
from eigenindex.report.blocks import (
    Chart,
    Series,
    Table,
    fixed,
    headed,
    percent,
    shortened,
    visible,
)
from eigenindex.report.page.excerpts import Entities
from eigenindex.report.page.ranking import ranking_table, score_places, script_data
from eigenindex.report.published import Published
from eigenindex.report.sections import audit, exceptions, groups, model, notices, trust
from eigenindex.report.sections.methods import methods

_FIRST_ROWS = 50  # in the HTML itself, for viewers that run no scripts
_ENDS = 5


def render(run: Published, entities: Entities, say: Language, stamp: str) -> str:
    """The whole page. `stamp` marks the file as ours, and as this run's."""
    ranking = ranking_table(run, entities, say) if entities.count else None
    sections = [
        ("movement", say("movers.title"), [*exceptions.movement(run, entities, say)]),
        ("groups", say("groups.title"), [*groups.groups(run, say)]),
        ("trust", say("trust.title"), [*trust.trust(run, entities, say)]),
        ("weights", say("model.weights"), [*model.weights(run, say)]),
        ("audit", say("audit.title"), [*audit.audit(run, say)]),
        ("components", say("model.components"), [*model.components(run, entities, say)]),
        ("correlations", say("model.correlations"), [*model.correlations(run, say)]),
        ("exceptions", say("unusual.title"), [*exceptions.exceptions(run, entities, say)]),
    ]
    script = Path(__file__).with_name("page.js").read_text("utf-8")
    return _template().render(
        run=run,
        say=say,
        stamp=stamp,
        answer=_answer(run, entities, say),
        figures=_figures(run, entities, say),
        ends=_ends(run, entities, say),
        cautions=[*notices.cautions(run, entities, say)],
        ranking=ranking and replace(ranking, rows=list(ranking.rows)[:_FIRST_ROWS], note=""),
        extent=ranking and ranking.note,
        spread=entities.count >= 100 and entities.edges and _spread(entities, say),
        data=ranking and script_data(run, entities, ranking, say),
        sections=[(anchor, title, blocks) for anchor, title, blocks in sections if blocks],
        methods=methods(run, say),
        notes=notices.notices(run, say, "info", "skipped") + notices.of_other_periods(run, say),
        style=Markup(Path(__file__).with_name("page.css").read_text("utf-8")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


@cache
def _template() -> Template:
    # Whatever is not marked as finished HTML is escaped, with its control characters spelled out.
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else visible(value),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["prose"] = _prose
    environment.filters["drawn"] = lambda chart: charts.draw(chart)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))


def _prose(text: str) -> Markup:
    """A sentence, with what stands between backticks set as code."""
    pieces = visible(text).split("`")
    if len(pieces) % 2 == 0:
        pieces = [visible(text)]
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(p) if n % 2 else p for n, p in enumerate(pieces))


def _answer(run: Published, entities: Entities, say: Language) -> list[str]:
    """The result in a sentence, and then what it rests on."""
    top = model.heaviest(run, 3).sort("weight_share", descending=True)
    weights = listed(
        say("page.name_and_share", name=shortened(name, 60), share=percent(share))
        for name, share in top.select("indicator", "weight_share").rows()
    )
    basis = say("page.largest_weights", weights=weights)
    if not entities.count:
        return [basis, say("page.matrix_only")]
    first = entities.listed.head(4).rows(named=True)
    names = [shortened(run.label(row), 60) for row in first]
    tied = [name for name, row in zip(names, first, strict=True) if row["rank"] == 1]
    if len(tied) > 1:
        who = listed(tied if len(tied) < 4 else [*tied[:3], say("page.others")])
        lead = say("page.tied_first", who=who, total=entities.count)
    else:
        # Of several that tie for a place, naming only some would be unfair to the rest.
        cutoff = first[3]["rank"] if len(first) > 3 else 4
        after = listed(n for n, row in zip(names, first, strict=True) if 1 < row["rank"] < cutoff)
        then = after and say("page.followed_by", names=after)
        lead = say("page.first", who=names[0], total=entities.count, then=then)
    if run.period:
        lead = say("page.in_period", period=say.period(run.period), lead=lead)
    return [lead, say.joined(basis, *notices.verdicts(run, say, reassuring=True))]


def _figures(run: Published, entities: Entities, say: Language) -> list[tuple[str, str]]:
    share = percent(run.table("components")["cumulative_share"][run.kept - 1])
    held = say("page.variance_in_kept", kept=run.kept)
    used = run.settings.components_in_score
    if pillars := run.setting("pillars"):
        share, held = fixed(len(pillars), 0), say("page.pillars")
    elif used == "first":
        share = percent(run.table("components")["share"][0])
        held = say("page.variance_in_first")
    figures = [(fixed(entities.count, 0), say("page.ranked"))] if entities.count else []
    figures += [(fixed(len(run.setting("indicators")), 0), say("page.indicators"))]
    figures += [(share, held)] if used or pillars else []
    if used and (kmo := run.figure("kmo")) is not None:
        figures.append((fixed(kmo), say("page.kmo")))
    return figures


def _ends(run: Published, entities: Entities, say: Language) -> list[Table]:
    if entities.count <= 2 * _ENDS:
        return []
    name = pl.concat_str((key.field for key in run.entity), separator=" / ")
    name = pl.coalesce("label", name) if "label" in entities.listed.columns else name
    columns = headed(say, rank=0, name="text", score=score_places(entities))
    columns["name"] = (" / ".join(key.name for key in run.entity), "text")

    def end(title: str, rows: pl.DataFrame) -> Table:
        names = pl.Series([shortened(one, 60) for one in rows.select(name).to_series()])
        return Table.of(title, rows.with_columns(name=names), columns)

    rows = entities.listed
    return [end(say("page.highest"), rows[:_ENDS]), end(say("page.lowest"), rows[-_ENDS:])]


def _spread(entities: Entities, say: Language) -> Chart:
    title, axes = say("page.distribution"), (say.term("score"), say("page.entities"))
    series: list[Series] = [(axes[0], entities.edges), (axes[1], entities.heights)]
    return Chart("histogram", title, (), series, axes)
