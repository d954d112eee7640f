"""The section on correlations: how the indicators go together.

In the workbook it also has the sheets on how the parts of pillars, and columns outside the index,
go with the rest. In the paper, the correlations open the section on components.
"""

from collections.abc import Iterator

from eigenindex.messages import msg
from eigenindex.messages.language import Language
from eigenindex.report.blocks import Blocks, Chart, Table
from eigenindex.report.published import Published
from eigenindex.report.sections import audit, weights
from eigenindex.report.sections.section import Material, Section, Sheet, Stage
from eigenindex.report.sections.tables import other_columns, spss
from eigenindex.report.sections.tables.system import symbols

# A paper prints the matrix of so many indicators as numbers, and draws that of more.
_MOST_PRINTED = 15
_MOST_DRAWN = 40


def correlations_in_paper(material: Material, say: Language) -> Blocks:
    """Give the correlations as a table under the indicators' symbols or, of many, as a chart."""
    run = material.run
    if _are_too_many_to_print(run):
        yield from _heat_map(material, say)
    elif run.has_rows("correlations"):
        table = spss.correlation_matrix(run, say)
        symbol_of = symbols(run)
        rows = [(symbol_of[name], *values) for name, *values in table.rows]
        yield Table.grid(table.title, ["", *symbol_of.values()], 3, rows, table.note)


def _are_too_many_to_print(run: Published) -> bool:
    return len(run.table("weights")) > _MOST_PRINTED


def _figures(material: Material, say: Language) -> Iterator[Chart]:
    """The chart, unless the paper has printed it already."""
    run = material.run
    if not (run.settings.components_in_score and _are_too_many_to_print(run)):
        yield from _heat_map(material, say)


def _heat_map(material: Material, say: Language) -> Iterator[Chart]:
    run = material.run
    if not run.has_rows("correlations"):
        return
    names = weights.heaviest(run, _MOST_DRAWN)["indicator"].to_list()
    series = list(zip(names, spss.correlations_among(run, names).tolist(), strict=True))
    cut = weights.heaviest_only_note(run, _MOST_DRAWN, say)
    note = say.joined(spss.correlations_note(run, say), cut)
    yield Chart("heat_map", say("model.correlations"), names, series, note=note, style=2)


SECTION = Section(
    name="correlations",
    title=msg("model.correlations"),
    stage=Stage.MODEL,
    views=["correlations", "audit", "supplementary", "regression"],
    page=_heat_map,
    figures=_figures,
    sheets=[
        Sheet("correlations", spss.correlation_matrix),
        Sheet("audit", audit.coherence),
        Sheet("audit", audit.entropies),
        Sheet("supplementary", other_columns.supplementary),
        Sheet("regression", other_columns.regression),
    ],
)
