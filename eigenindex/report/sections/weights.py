"""The section on weights: what the score is made of.

In a paper whose score comes from the principal components, the weights are the last step of the
section on components, which takes them from `weights_in_paper`.
"""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from eigenindex.messages import msg
from eigenindex.messages.language import Language
from eigenindex.report.blocks import Blocks, Chart, Column, Table, term_columns, weights_chart
from eigenindex.report.listed_entities import ListedEntities
from eigenindex.report.published import Published
from eigenindex.report.sections import audit, groups
from eigenindex.report.sections.prose import treatments
from eigenindex.report.sections.prose.leading import largest_shares
from eigenindex.report.sections.section import Material, Section, Sheet, Stage
from eigenindex.report.sections.tables.equations import score_equations
from eigenindex.report.sections.tables.other_columns import tables_of_other_columns
from eigenindex.report.sections.tables.printing import MOST_PRINTED_ROWS, cut_for_print

# More indicators do not fit into a chart, or on a screen.
MOST_DRAWN = 50


def heaviest(run: Published, most: int) -> pl.DataFrame:
    """Give the `most` rows of the weights with the largest shares, in the definition's order."""
    place = pl.col("weight_share").rank("ordinal", descending=True)
    return run.table("weights").filter(place <= most)


def heaviest_only_note(run: Published, most: int, say: Language) -> str:
    """Say that only the `heaviest` indicators are shown. Empty if those are all."""
    total = len(run.table("weights"))
    if total <= most:
        return ""
    return say("model.largest_only", most=most, total=total)


def _page(material: Material, say: Language) -> Blocks:
    yield _chart(material.run, say)
    yield replace(_table(material.run, say, MOST_DRAWN), title="")


def _paper(material: Material, say: Language) -> Blocks:
    run = material.run
    if run.settings.components_in_score:
        return
    if run.has_rows("pillar_weights"):
        yield cut_for_print(groups.pillar_weights(run, say), say)
    for table in audit.tables_of_parts(run, say):
        yield cut_for_print(table, say)
    yield from weights_in_paper(material, say)


def weights_in_paper(material: Material, say: Language) -> Blocks:
    """Give the equations, the weights, and how columns outside the index go with it."""
    run = material.run
    equations = score_equations(run, material.entity_list, say)
    if equations:
        yield say("paper.equations")
        yield equations
    else:
        yield say("paper.no_equations")
    largest = largest_shares(run.table("weights")["indicator", "weight_share"].rows())
    if largest:
        yield say("paper.largest_weights", names=largest)
    yield _table(run, say, MOST_PRINTED_ROWS)
    yield _chart(run, say)
    yield from tables_of_other_columns(run, say, MOST_PRINTED_ROWS)


def _summary_sheets(run: Published, entity_list: ListedEntities, say: Language) -> Iterator[Table]:
    equations = score_equations(run, entity_list, say)
    if equations:
        yield equations


def _chart(run: Published, say: Language) -> Chart:
    rows = heaviest(run, MOST_DRAWN)
    notes = [treatments.reversed_note(run, say)]
    if (rows["weight"] < 0).any():
        notes.append(say("model.negative_note"))
    notes.append(heaviest_only_note(run, MOST_DRAWN, say))
    bars = rows["indicator", "weight_share", "weight"].rows()
    return replace(weights_chart(say("model.weights"), bars, say), note=say.joined(*notes))


def _table(run: Published, say: Language, most: int | None = None) -> Table:
    """Each indicator's weight, and the centre and scale that it is applied with."""
    rows = run.table("weights")
    if most is not None:
        rows = heaviest(run, most)
    rows = rows.with_columns(direction=pl.Series(map(say.term, rows["direction"])))
    uncentred = not rows["center"].abs().sum() and bool((rows["scale"] == 1).all())

    columns = term_columns(say, indicator="text", direction="text")
    if run.settings.normalization == "zscore" or not uncentred:
        if not run.setting("source").get("holds"):  # a matrix says nothing about the means
            columns |= term_columns(say, center="any")
        columns |= term_columns(say, scale="any")
    columns |= term_columns(say, weight=4, weight_share="percent")
    if _is_linear(run) and run.setting("score_scale") != "raw":  # the scale stretches the weights
        columns["weight"] = Column(say("model.coefficient"), 4)
    if (rows["importance"] != 1).any():
        columns |= term_columns(say, importance="any")

    notes = [
        _formula(run, say, uncentred=uncentred),
        treatments.reversed_note(run, say),
        treatments.values_note(run, say),
        treatments.weighted_note(run, say),
    ]
    if most is not None:
        notes.append(heaviest_only_note(run, most, say))
    return Table.from_frame(say("model.weights"), rows, columns, say.joined(*notes))


def _is_linear(run: Published) -> bool:
    return all(branch.aggregate == "mean" for branch in run.settings.structure.walk())


def _formula(run: Published, say: Language, *, uncentred: bool) -> str:
    """How a reader gets the score from the table."""
    if not _is_linear(run):
        return say("model.shares_only")
    constant = say("model.plus_constant")
    scale = run.settings.score_scale
    # Scores of variance 1 have mean 0, which a sum of uncentred values has only with a constant.
    if scale == "raw" or (scale == "unit" and not uncentred):
        constant = ""
    if run.settings.normalization == "zscore":
        return say("model.formula", constant=constant)
    if uncentred:
        return say("model.mean", constant=constant)
    return say("model.centred_mean", constant=constant)


SECTION = Section(
    name="weights",
    title=msg("model.weights"),
    paper_title=msg("paper.weights"),
    stage=Stage.MODEL,
    views=["weights"],
    page=_page,
    paper=_paper,
    sheets=[Sheet("weights", _table)],
    summary_sheets=_summary_sheets,
)
