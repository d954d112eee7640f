"""What a page opens with: the result in a sentence, a few figures, and the two ends."""

import polars as pl

from eigenindex.messages import listed
from eigenindex.messages.language import Language
from eigenindex.report.blocks import Chart, Series, Table, fixed, headed, percent, shortened
from eigenindex.report.page.excerpts import Entities
from eigenindex.report.published import Published
from eigenindex.report.sections import notices
from eigenindex.report.sections.leading import largest_shares

_ENDS = 5


def answer(run: Published, entities: Entities, say: Language) -> list[str]:
    """The result in a sentence, and then what it rests on."""
    basis = _largest_weights(run, say)
    if not entities.count:
        return [basis, say("page.matrix_only")]
    first = entities.listed.head(4).rows(named=True)
    names = [shortened(run.label(row), 60) for row in first]
    tied = [name for name, row in zip(names, first, strict=True) if row["rank"] == 1]
    if entities.count == 1:
        lead = say("page.alone", who=names[0])
    elif len(tied) > 1:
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
    if run.high_is_bad:
        lead = say.joined(lead, say("methods.high_is_bad"))
    return [lead, say.joined(basis, *notices.verdicts(run, say, reassuring=True))]


def _largest_weights(run: Published, say: Language) -> str:
    weights = run.table("weights")
    shares = weights["weight_share"].to_list()
    if max(shares) - min(shares) < 1e-9:
        return say("page.equal_weights")
    largest = largest_shares(weights["indicator", "weight_share"].rows())
    if not largest:
        return ""
    return say("page.largest_weights", names=largest)


def figures(run: Published, entities: Entities, say: Language) -> list[tuple[str, str]]:
    """A few figures, each with what it is."""
    share = percent(run.table("components")["cumulative_share"][run.kept - 1])
    held = say("page.variance_in_kept", n=run.kept)
    used = run.settings.components_in_score
    pillars = list(run.settings.structure.walk())[1:]
    if pillars:
        share, held = fixed(len(pillars), 0), say("page.pillars", n=len(pillars))
    elif used == "first":
        share = percent(run.table("components")["share"][0])
        held = say("page.variance_in_first")
    figures = [(fixed(entities.count, 0), say("page.ranked"))] if entities.count else []
    figures += [(fixed(len(run.setting("indicators")), 0), say("page.indicators"))]
    figures += [(share, held)] if used or pillars else []
    if used and (kmo := run.figure("kmo")) is not None:
        figures.append((fixed(kmo), say("page.kmo")))
    return figures


def ends(run: Published, entities: Entities, say: Language) -> list[Table]:
    """The highest and the lowest."""
    if entities.count <= 2 * _ENDS:
        return []
    name = pl.concat_str((key.field for key in run.entity), separator=" / ")
    name = pl.coalesce("label", name) if "label" in entities.listed.columns else name
    columns = headed(say, rank=0, name="text", score=entities.places)
    columns["name"] = (run.setting("label") or " / ".join(key.name for key in run.entity), "text")

    def end(title: str, rows: pl.DataFrame) -> Table:
        names = pl.Series([shortened(one, 60) for one in rows.select(name).to_series()])
        return Table.of(title, rows.with_columns(name=names), columns)

    rows = entities.listed
    return [end(say("page.highest"), rows[:_ENDS]), end(say("page.lowest"), rows[-_ENDS:])]


def spread(entities: Entities, say: Language) -> Chart:
    """How the scores are distributed."""
    title, axes = say("page.distribution"), (say.term("score"), say("page.entities"))
    series: list[Series] = [(axes[0], entities.edges), (axes[1], entities.heights)]
    return Chart("histogram", title, (), series, axes)
