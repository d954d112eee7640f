"""The section on how far the ranks can be trusted.

It shows how the ranks move with the estimated weights, under other ways of building the index,
and without each indicator or entity.
"""

from collections.abc import Iterator

import polars as pl

from eigenindex.messages import listed, msg
from eigenindex.messages.language import Language
from eigenindex.report.blocks import Blocks, Chart, Column, Columns, Table, term_columns
from eigenindex.report.published import Published
from eigenindex.report.published.excerpts import MOST_INTERVALS, EntityExcerpts
from eigenindex.report.sections.prose import notices
from eigenindex.report.sections.prose.methods_scores import varied_choices
from eigenindex.report.sections.prose.periods import lone_periods_note
from eigenindex.report.sections.section import Material, Section, Sheet, Stage
from eigenindex.report.sections.tables.entities import entity_table
from eigenindex.report.verdicts import repeated_methods

# These keep the tables and charts of a page or a paper readable.
_MOST_INDICATORS = 15
_MOST_INFLUENTIAL = 5
_LEADERS_OF_A_LONG_RANKING = 20

_WAS_COMPUTED = pl.col("skipped").is_null()


def _page(material: Material, say: Language) -> Blocks:
    yield from _charts(material.run, material.entities, say)
    yield from _tables(material.run, material.entities, say)


def _paper(material: Material, say: Language) -> Blocks:
    yield from notices.verdicts(material.run, say, reassuring=True)
    yield from notices.verdicts(material.run, say, reassuring=False)
    yield from _tables(material.run, material.entities, say)
    yield from _charts(material.run, material.entities, say)


def _charts(run: Published, entities: EntityExcerpts, say: Language) -> Iterator[Chart]:
    """Give the charts of rank intervals, and of the ranks under other choices of method."""
    # An entity that is ranked alone is first under any weights.
    if entities.count < 2:
        return
    if "rank_low" in entities.listed.columns and entities.listed["rank_low"].count():
        yield _intervals_chart(
            run,
            entities,
            say,
            title=say("trust.intervals"),
            note=say("trust.intervals_note"),
            ranks=entities.listed.select("row", "rank", "rank_low", "rank_high"),
        )
    if len(entities.uncertainty):
        yield _intervals_chart(
            run,
            entities,
            say,
            title=say("trust.over_choices"),
            note=say("trust.over_choices_note", choices=varied_choices(run, say)),
            ranks=entities.uncertainty.select("row", "rank_median", "rank_low", "rank_high"),
        )


def _intervals_chart(
    run: Published,
    entities: EntityExcerpts,
    say: Language,
    *,
    title: str,
    note: str,
    ranks: pl.DataFrame,
) -> Chart:
    """The leaders' ranks between their ends. `ranks` has the `row`, the dot, and the two ends."""
    if entities.count > MOST_INTERVALS:
        ranks = ranks.head(_LEADERS_OF_A_LONG_RANKING)
    if len(ranks) < entities.count:
        note = say.joined(note, say("trust.top_only", count=len(ranks)))
    names = [run.label(entities.listed.row(row, named=True)) for row in ranks["row"]]
    series = [(say.term(column.name), column.to_list()) for column in ranks.drop("row")]
    return Chart("intervals", title, names, series, axes=(say.term("rank"), ""), note=note)


def _tables(run: Published, entities: EntityExcerpts, say: Language) -> Iterator[Table]:
    if run.has_rows("methods"):
        yield _other_methods(run, say)
        # A ledger compares only the periods that its run has read.
        if entities.count > 1 and len(entities.method_ranks):
            yield _leaders_by_method(run, entities, say)
    if run.has_rows("leave_one_out"):
        yield _without_each_indicator(run, say, _MOST_INDICATORS)
    if len(entities.influence):
        influential = entities.influence.head(_MOST_INFLUENTIAL).filter(pl.col("largest_shift") > 0)
        if len(influential):
            yield _without_each_entity(run, influential, say)


def _shift_columns(say: Language) -> Columns:
    return term_columns(say, rank_correlation=3, mean_shift=1, largest_shift=0)


def _coverage_note(run: Published, names: pl.Series, skipped: pl.Series, say: Language) -> str:
    """Which periods a comparison covers, and what it had to skip for which reason."""
    notes = []
    if run.has_notice("ledger"):
        notes.append(say("trust.read_periods"))
    elif len(run.periods) > 1 and not run.lone_periods:
        notes.append(say("trust.all_periods"))
    notes.append(lone_periods_note(run, say))
    for name, why in zip(names, skipped, strict=True):
        if why:
            notes.append(say("trust.not_computed", name=name, why=run.message(why)))
    return say.joined(*notes)


def _other_methods(run: Published, say: Language) -> Table:
    """Each other method against the published ranking."""
    verdict = run.notice_facts("verdict")[0]
    remarks = _why_not_counted(run, verdict.get("borrowing", []), say)
    rows = run.table("methods").filter(~pl.col("is_published"))
    answers = []
    for method, same_top in rows["method", "same_top"].rows():
        answer = say("trust.yes") if same_top else say("trust.no")
        answers.append(answer + remarks.get(method, ""))
    rows = rows.with_columns(
        method=pl.Series([say.term(method) for method in rows["method"]]),
        same_top=pl.Series(answers),
    )
    question = say("trust.same_top", top=verdict["top"])
    if run.periods:
        question += say("trust.in_latest", latest=verdict["of_period"])
    columns = term_columns(say, method="text") | _shift_columns(say)
    columns["same_top"] = Column(question, "text")
    notes = []
    if run.settings.pillars and not run.settings.weighs_once:
        notes.append(say("trust.without_pillars"))
    if run.frozen:
        notes.append(say("trust.fitted_anew"))
    notes.append(_own_method_note(run, say))
    if remarks:
        notes.append(say("trust.not_counted"))
    notes.append(_coverage_note(run, rows["method"], rows["skipped"], say))
    computed = rows.filter(_WAS_COMPUTED)
    return Table.from_frame(say("trust.other_methods"), computed, columns, say.joined(*notes))


def _why_not_counted(run: Published, borrowing: list[str], say: Language) -> dict[str, str]:
    """A remark for each method that is no independent check, and that the verdict leaves out."""
    methods = run.table("methods")
    remarks = dict.fromkeys(borrowing, say("trust.borrows_signs"))
    for method, repeated in repeated_methods(methods).items():
        if not methods.filter(method=repeated)["is_published"].item():
            remarks[method] = say("trust.repeats", other=say.term(repeated))
        elif run.frozen:
            # It repeats what the published method gives today, and not the frozen model's scores.
            remarks[method] = say("trust.repeats_refit")
        else:
            remarks[method] = say("trust.repeats", other=say.term("published"))
    return remarks


def _own_method_note(run: Published, say: Language) -> str:
    """Why the index's own method is among the others, and can disagree with it.

    Methods are compared in their plain form. An index that departs from that is another ranking.
    """
    settings = run.settings
    root = settings.structure
    methods = run.table("methods")
    others = methods.filter(_WAS_COMPUTED, ~pl.col("is_published"))["method"]
    if root.method not in others or root.method in repeated_methods(methods):
        return ""
    differences = []
    if root.weighting.bounded and settings.normalization != "minmax":
        differences.append(say("trust.with_minmax"))
    standardizes = not (root.weighting.bounded or root.weighting.components)
    if standardizes and settings.normalization != "zscore":
        differences.append(say("trust.with_zscores"))
    if any(branch.aggregate == "geometric" for branch in root.walk()):
        differences.append(say("trust.with_plain_mean"))
    if settings.pillars:
        differences.append(say("trust.with_no_pillars"))
    if any(indicator.weight for indicator in settings.indicators.values()):
        differences.append(say("trust.with_no_given_weights"))
    if not differences:
        return ""
    return say("trust.own_method", method=say.term(root.method), differences=listed(differences))


def _leaders_by_method(run: Published, entities: EntityExcerpts, say: Language) -> Table:
    """The leaders' ranks under each method. The published one is first in the view."""
    rank_under = {(row, method): rank for row, method, rank in entities.method_ranks.rows()}
    methods = run.table("methods").filter(_WAS_COMPUTED)["method"].to_list()
    leaders = entities.listed.head(entities.method_ranks["row"].n_unique())
    rows = []
    for leader in leaders.iter_rows(named=True):
        rows.append([run.label(leader), *(rank_under[leader["row"], name] for name in methods)])
    headings = ["", say.term("published"), *map(say.term, methods[1:])]
    return Table.grid(say("trust.top_by_method", count=len(leaders)), headings, 0, rows)


def _between_methods(run: Published, say: Language) -> Table:
    """Spearman's correlation between every two methods."""
    pairs = run.table("method_correlations")["method", "other", "rank_correlation"].rows()
    correlation_of = {(method, other): value for method, other, value in pairs}
    methods = list(dict.fromkeys(method for method, _ in correlation_of))
    rows = []
    for method in methods:
        rows.append([say.term(method), *(correlation_of[method, other] for other in methods)])
    headings = [say.term("method"), *map(say.term, methods)]
    return Table.grid(say("trust.between_methods"), headings, 3, rows)


def _without_each_indicator(run: Published, say: Language, most: int | None = None) -> Table:
    """How the ranks move without each indicator, the largest effect first."""
    all_rows = run.table("leave_one_out")
    rows = all_rows.filter(_WAS_COMPUTED).sort("mean_shift", descending=True, maintain_order=True)
    notes = []
    if most and len(rows) > most:
        notes.append(say("trust.most_only", most=most))
    notes.append(_coverage_note(run, all_rows["indicator"], all_rows["skipped"], say))
    columns = {"indicator": Column(say("trust.without"), "text")} | _shift_columns(say)
    title = say("trust.without_indicator")
    return Table.from_frame(title, rows[:most], columns, say.joined(*notes))


def _without_each_entity(run: Published, influential: pl.DataFrame, say: Language) -> Table:
    """How the others' ranks move when an entity is left out of the fit."""
    notes = [say("trust.influence_note")]
    for facts in run.notice_facts("influence"):
        if facts.get("tried"):
            notes.append(say("notice.entities_tried", count=facts["tried"]))
    title = say("trust.without_entity")
    return entity_table(run, title, influential, _shift_columns(say), say.joined(*notes))


SECTION = Section(
    name="trust",
    title=msg("trust.title"),
    paper_title=msg("paper.robustness"),
    stage=Stage.CHECKS,
    views=[
        "scores",  # which has the rank intervals
        "uncertainty",
        "methods",
        "method_ranks",
        "method_correlations",
        "leave_one_out",
        "influence",
    ],
    page=_page,
    paper=_paper,
    sheets=[
        Sheet("methods", _other_methods),
        Sheet("method_correlations", _between_methods),
        Sheet("leave_one_out", _without_each_indicator),
    ],
)
