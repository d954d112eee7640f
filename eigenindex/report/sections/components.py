"""The section on the principal components: their variance, their loadings and the biplot.

Every run has components, since they describe the data. The paper prints them only where the score
is made of them, and then goes on to the weights under the same heading.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from eigenindex.messages import msg
from eigenindex.messages.language import Language
from eigenindex.pca_ops.arrays import Matrix
from eigenindex.report.blocks import Blocks, Chart, Table, fixed, percent, scree_chart
from eigenindex.report.listed_entities import MOST_COMPONENTS
from eigenindex.report.published import Published
from eigenindex.report.published.excerpts import EntityExcerpts
from eigenindex.report.sections import correlations, weights
from eigenindex.report.sections.prose import treatments
from eigenindex.report.sections.prose.leading import names_with_figures
from eigenindex.report.sections.section import Material, Section, Sheet, Stage
from eigenindex.report.sections.tables import spss
from eigenindex.report.sections.tables.other_columns import tables_of_other_columns
from eigenindex.report.sections.tables.printing import cut_for_print

# A scree plot goes a little beyond the kept components, so that its elbow can be seen.
_SCREE_BEYOND_KEPT = 5
_SCREE_FEWEST = 12
_SCREE_MOST = 40
# These keep a biplot readable. Of more points than can be named, the outermost are.
_MOST_ARROWS = 12
_MOST_POINTS_NAMED = 60
_OUTERMOST_NAMED = 10
# A paper describes so many components in words, each by so many indicators at most.
_MOST_DESCRIBED = 8
_MOST_LEADING_INDICATORS = 3


def _page(material: Material, say: Language) -> Blocks:
    run = material.run
    if not run.settings.components_in_score:
        yield say("model.pillars_note")
    yield _scree(run, say)
    variance = spss.total_variance(run, say)
    most = _scree_length(run)
    cut = _first_only_note(most, len(run.table("components")), say)
    yield replace(variance, rows=list(variance.rows)[:most], note=say.joined(variance.note, cut))
    yield spss.printed_adequacy(run, say)
    yield _loadings_chart(run, say)
    if len(material.entities.points) > 1:
        yield biplot_chart(run, material.entities, say)
    yield from tables_of_other_columns(run, say, weights.MOST_DRAWN)


def _paper(material: Material, say: Language) -> Blocks:
    run = material.run
    if not run.settings.components_in_score:
        return
    yield from correlations.correlations_in_paper(material, say)
    yield spss.printed_adequacy(run, say)
    yield cut_for_print(spss.communalities(run, say), say)
    yield cut_for_print(spss.total_variance(run, say), say)
    yield _scree(run, say)
    yield _description(run, say)
    for table in _matrices(run, say):
        yield cut_for_print(table, say)
    yield from weights.weights_in_paper(material, say)


def _matrices(run: Published, say: Language) -> list[Table]:
    return [
        spss.component_matrix(run, say),
        spss.rotated_matrix(run, say) or spss.eigenvectors(run, say),
        spss.score_coefficients(run, say),
    ]


def _figures(material: Material, say: Language) -> Iterator[Chart]:
    if material.run.settings.components_in_score:
        yield _loadings_chart(material.run, say)


def _first_only_note(most: int, total: int, say: Language) -> str:
    if total <= most:
        return ""
    return say("model.first_components", most=most, total=total)


def _scree_length(run: Published) -> int:
    return min(max(run.kept + _SCREE_BEYOND_KEPT, _SCREE_FEWEST), _SCREE_MOST)


def _scree(run: Published, say: Language) -> Chart:
    all_components = run.table("components")
    first = all_components.head(_scree_length(run))
    eigenvalues = first["eigenvalue"].to_list()
    chart = scree_chart(eigenvalues, first["cumulative_share"].to_list(), run.kept, say)
    note = say.joined(
        say("model.scree_note"),
        spss.first_only_note(run, say),
        _first_only_note(len(first), len(all_components), say),
    )
    return replace(chart, note=note)


def _description(run: Published, say: Language) -> str:
    """Each component's share of the variance, and the indicators that load on it most."""
    sentences = []
    if spss.is_visibly_rotated(run):
        sentences.append(say("paper.after_rotation"))
    names = spss.loading_indicators(run)
    loadings = spss.by_component(run, "loading")
    for position, share in enumerate(spss.explained_shares(run)[:_MOST_DESCRIBED]):
        which = _leading_indicators(names, loadings[:, position].tolist())
        sentences.append(say("paper.component", n=position + 1, share=percent(share), which=which))
    return say.joined(*sentences)


def _leading_indicators(names: list[str], loadings: list[float]) -> str:
    """The indicators with the largest loadings, as far as those are half of the very largest."""
    by_size = sorted(zip(names, loadings, strict=True), key=lambda pair: -abs(pair[1]))
    largest = max(map(abs, loadings))
    return names_with_figures(
        (name, fixed(loading))
        for name, loading in by_size[:_MOST_LEADING_INDICATORS]
        if abs(loading) >= largest / 2
    )


def _loadings_chart(run: Published, say: Language) -> Chart:
    count = min(run.kept, MOST_COMPONENTS)
    drawn = set(weights.heaviest(run, weights.MOST_DRAWN)["indicator"])
    loadings = spss.by_component(run, "loading")[:, :count]
    series = [
        (name, row.tolist())
        for name, row in zip(spss.loading_indicators(run), loadings, strict=True)
        if name in drawn
    ]
    title = say("model.loadings")
    if spss.is_visibly_rotated(run):
        title = say("model.rotated_loadings")
    note = say.joined(
        say("model.loadings_note"),
        treatments.analysed_note(run, say),
        weights.heaviest_only_note(run, weights.MOST_DRAWN, say),
        _first_only_note(count, run.kept, say),
    )
    labels = [say("model.pc", n=number) for number in range(1, count + 1)]
    return Chart("heat_map", title, labels, series, note=note, style=2)


def biplot_chart(run: Published, entities: EntityExcerpts, say: Language) -> Chart:
    """Chart the entities on the first two components, with arrows for the longest loadings."""
    names = spss.loading_indicators(run)
    loadings = spss.by_component(run, "loading")[:, :2]
    longest = np.argsort(-np.square(loadings).sum(axis=1), kind="stable")[:_MOST_ARROWS]
    arrows = [(names[position], *loadings[position].tolist()) for position in longest]
    points = entities.points.select("pc1", "pc2").to_numpy()
    notes = [say("model.biplot_note"), treatments.reversed_note(run, say)]
    if len(points) < entities.count:
        notes.append(say("model.sample", count=len(points), total=entities.count))
        named = []  # the outermost of a sample are not those of all entities
    else:
        named = _points_to_name(points)
    if len(arrows) < len(names):
        notes.append(say("model.longest_arrows", count=len(arrows)))
    first_share, second_share = spss.explained_shares(run)[:2]
    return Chart(
        "biplot",
        say("model.biplot"),
        [run.label(row) for row in entities.points.iter_rows(named=True)],
        [(say("model.pc", n=number), scores) for number, scores in enumerate(points.T.tolist(), 1)],
        axes=(
            say("model.component_axis", n=1, share=percent(first_share)),
            say("model.component_axis", n=2, share=percent(second_share)),
        ),
        note=say.joined(*notes),
        marked=named,
        arrows=arrows,
    )


def _points_to_name(points: Matrix) -> list[int]:
    """The positions of the points that get a name, the outermost first."""
    # The tiny term keeps a component without spread from dividing by zero.
    standardized = points / (points.std(axis=0) + 1e-300)
    outermost: list[int] = np.argsort(-np.square(standardized).sum(axis=1)).tolist()
    if len(points) <= _MOST_POINTS_NAMED:
        return outermost
    return outermost[:_OUTERMOST_NAMED]


SECTION = Section(
    name="components",
    title=msg("model.components"),
    paper_title=msg("paper.components"),
    stage=Stage.MODEL,
    views=["components", "loadings", "diagnostics"],
    page=_page,
    paper=_paper,
    figures=_figures,
    sheets=[
        Sheet("diagnostics", spss.adequacy),
        Sheet("loadings", spss.communalities),
        Sheet("components", spss.total_variance),
        Sheet("loadings", spss.component_matrix),
        Sheet("loadings", spss.rotated_matrix),
        Sheet("loadings", spss.eigenvectors),
        Sheet("loadings", spss.score_coefficients),
    ],
)
