"""Drawing a chart of any kind, as self-contained SVG or as PNG.

What the labels and series of each kind mean is told by `Chart`.
"""

from collections.abc import Callable

from matplotlib.axes import Axes

from eigenindex.report.blocks import Chart
from eigenindex.report.drawing import simple_plots
from eigenindex.report.drawing.biplot import biplot
from eigenindex.report.drawing.canvas import png, short_labels, styled, svg
from eigenindex.report.drawing.fonts import families_for
from eigenindex.report.drawing.heat_map import heat_map
from eigenindex.report.drawing.lines import lines

_PLOTTERS: dict[str, Callable[[Chart], Axes]] = {
    "line": lines,
    "ranks": lines,
    "bar": simple_plots.bars,
    "weights": simple_plots.bars,
    "heat_map": heat_map,
    "histogram": simple_plots.histogram,
    "scree": simple_plots.scree,
    "intervals": simple_plots.intervals,
    "biplot": biplot,
    "dendrogram": simple_plots.dendrogram,
}


def draw(chart: Chart) -> str:
    """A chart as SVG. Its text is left to the reader's fonts."""
    with styled(chart.title):
        return svg(_PLOTTERS[chart.kind](chart), chart.title)


def picture(chart: Chart) -> bytes:
    """A chart as PNG for print.

    Raises:
        NoFontError: If no installed font has one of its characters, which would be drawn as a box.
    """
    with styled(chart.title, families_for(_drawn_text(chart))):
        return png(_PLOTTERS[chart.kind](chart))


def _drawn_text(chart: Chart) -> str:
    """All the text that a chart may show, but for numbers."""
    labels = chart.labels
    if chart.kind == "biplot":
        labels = [chart.labels[position] for position in chart.marked]
    names = [name for name, _ in chart.series]
    names += [name for name, _, _ in chart.arrows]
    return "".join([*chart.axes, *short_labels([*labels, *names])])
