"""What a page opens with: the result in a sentence, a few figures, and the ends of the ranking."""

from typing import NamedTuple

import polars as pl

from eigenindex.messages import listed
from eigenindex.messages.language import Language
from eigenindex.report.blocks import Column, Table, fixed, percent, shortened, term_columns
from eigenindex.report.published import Published
from eigenindex.report.published.excerpts import EntityExcerpts
from eigenindex.report.sections.prose.leading import largest_shares
from eigenindex.report.sections.prose.notices import verdicts

_MOST_NAMED = 3  # in the first sentence
_ROWS_AT_EACH_END = 5
_WIDEST_NAME = 60
_SAME_SHARE = 1e-9  # a smaller difference is rounding


class Answer(NamedTuple):
    """The result in a sentence, and what it rests on."""

    lead: str
    basis: str


class KeyFigure(NamedTuple):
    """A figure as text, and what it is."""

    value: str
    label: str


def answer(run: Published, entities: EntityExcerpts, say: Language) -> Answer:
    """Say who ranks first, which indicators count most, and whether other methods agree."""
    weights = _largest_weights(run, say)
    if not entities.count:
        return Answer(weights, say("page.matrix_only"))
    lead = _who_leads(run, entities, say)
    if run.period:
        lead = say("page.in_period", period=say.period(run.period), lead=lead)
    if run.high_is_bad:
        lead = say.joined(lead, say("methods.high_is_bad"))
    return Answer(lead, say.joined(weights, *verdicts(run, say, reassuring=True)))


def _who_leads(run: Published, entities: EntityExcerpts, say: Language) -> str:
    """Say which entity is first, or which tie for first, and which come next."""
    # One row more than is named shows whether the last of them ties with others.
    rows = entities.listed.head(_MOST_NAMED + 1)
    names = [shortened(run.label(row), _WIDEST_NAME) for row in rows.iter_rows(named=True)]
    ranks = rows["rank"].to_list()
    if entities.count == 1:
        return say("page.alone", who=names[0])
    tied = names[: ranks.count(1)]
    if len(tied) > _MOST_NAMED:
        tied[_MOST_NAMED] = say("page.others")
    if len(tied) > 1:
        return say("page.tied_first", who=listed(tied), total=entities.count)
    # Of several that tie for a place, naming only some would be unfair to the rest.
    unnamed_ranks = ranks[_MOST_NAMED:]
    followers = [
        name for name, rank in zip(names[1:], ranks[1:], strict=True) if rank not in unnamed_ranks
    ]
    then = ""
    if followers:
        then = say("page.followed_by", names=listed(followers))
    return say("page.first", who=names[0], total=entities.count, then=then)


def _largest_weights(run: Published, say: Language) -> str:
    weights = run.table("weights")
    shares = weights["weight_share"].to_list()
    if max(shares) - min(shares) < _SAME_SHARE:
        return say("page.equal_weights")
    largest = largest_shares(weights["indicator", "weight_share"].rows())
    if not largest:
        return ""
    return say("page.largest_weights", names=largest)


def key_figures(run: Published, entities: EntityExcerpts, say: Language) -> list[KeyFigure]:
    """Count the entities, the indicators and any pillars, and say how well the components fit."""
    figures = []
    if entities.count:
        figures.append(KeyFigure(fixed(entities.count, 0), say("page.ranked")))
    figures.append(KeyFigure(fixed(len(run.setting("indicators")), 0), say("page.indicators")))
    components = run.table("components")
    components_in_score = run.settings.components_in_score
    pillars = len(list(run.settings.structure.walk())) - 1
    if pillars:
        figures.append(KeyFigure(fixed(pillars, 0), say("page.pillars", n=pillars)))
    elif components_in_score == "first":
        figures.append(KeyFigure(percent(components["share"][0]), say("page.variance_in_first")))
    elif components_in_score:
        share = percent(components["cumulative_share"][run.kept - 1])
        figures.append(KeyFigure(share, say("page.variance_in_kept", n=run.kept)))
    kmo = run.figure("kmo")
    if components_in_score and kmo is not None:
        figures.append(KeyFigure(fixed(kmo), say("page.kmo")))
    return figures


def ends_of_ranking(run: Published, entities: EntityExcerpts, say: Language) -> list[Table]:
    """Give tables of the highest and the lowest, unless they would be the whole ranking."""
    if entities.count <= 2 * _ROWS_AT_EACH_END:
        return []
    name = pl.concat_str((key.field for key in run.entity), separator=" / ")
    if "label" in entities.listed.columns:
        name = pl.coalesce("label", name)
    name_heading = run.setting("label") or " / ".join(key.name for key in run.entity)
    columns = term_columns(say, rank=0)
    columns["name"] = Column(name_heading, "text")
    columns |= term_columns(say, score=entities.places)

    def table(title: str, rows: pl.DataFrame) -> Table:
        names = [shortened(text, _WIDEST_NAME) for text in rows.select(name).to_series()]
        return Table.from_frame(title, rows.with_columns(name=pl.Series(names)), columns)

    return [
        table(say("page.highest"), entities.listed.head(_ROWS_AT_EACH_END)),
        table(say("page.lowest"), entities.listed.tail(_ROWS_AT_EACH_END)),
    ]
