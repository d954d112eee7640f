"""What all charts share: the style, the colours, an empty plot, and saving one as PNG or SVG.

In SVG labels stay text, so Chinese renders anywhere, whatever fonts this machine has. The price is
that Matplotlib cannot measure them, and so cannot lay a figure out. Each chart sets its own margins
instead, from the estimate of `text_points`. All lengths are in points, and were chosen by eye.
"""

import io
import re
import threading
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from xml.etree import ElementTree

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eigenindex.pca_ops.arrays import Vector
from eigenindex.report.blocks import Chart, shortened, visible, width

BLUE = "#2a6496"
ORANGE = "#c8641e"
GREY = "#a9b2bc"
INK = "#1f2933"
_FAINT = "#e4e8ec"

WIDTH = 600.0
FONT_SIZE = 9.0
# No chart shows more of a name than this many narrow characters.
LONGEST_LABEL = 36
# What the margin at the left needs beyond the width of the rows' labels.
LABEL_PADDING = 14

_POINTS_PER_INCH = 72
_PRINT_DPI = 300
# A narrow character's width in font sizes, and how much wider a capital is.
_CHARACTER_WIDTH = 0.6
_CAPITAL_EXTRA = 0.3

_SVG_FONTS = (
    "system-ui, 'Segoe UI', Helvetica, Arial, 'PingFang SC', 'Microsoft YaHei', "
    "'Noto Sans CJK SC', sans-serif"
)
_STYLE: dict[str, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,  # or "$1 to $2" would be read as a formula
    "font.size": FONT_SIZE,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 9),
    "grid.color": _FAINT,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
}
# Matplotlib's settings are global, and flow runs may draw at the same time.
_DRAWING = threading.Lock()


def series_values(chart: Chart) -> list[Vector]:
    """Each of a chart's series as an array, with NaN for its gaps."""
    return [np.array(values, dtype=float) for _, values in chart.series]


def short_labels(names: Iterable[str], most: int = LONGEST_LABEL) -> list[str]:
    """Names cut to the width of so many narrow characters."""
    return [shortened(name, most) for name in names]


def text_points(labels: Iterable[str]) -> float:
    """An estimate of the room that the longest of some labels takes."""
    widths = (width(text) + _CAPITAL_EXTRA * sum(map(str.isupper, text)) for text in labels)
    return max(widths, default=0) * FONT_SIZE * _CHARACTER_WIDTH


def as_percent(share: float, _position: float) -> str:
    """The label of a tick on an axis of shares."""
    return f"{100 * share:.3g}%"


@contextmanager
def styled(title: str, families: Sequence[str] = ()) -> Iterator[None]:
    """Draw and save one chart within this, to give it our style.

    Args:
        title: Makes the ids within its SVG the same each time, and unlike those of other charts.
        families: For PNG, the fonts to use. Each character comes from the first that has it.
    """
    chart_style = {"svg.hashsalt": title, "font.family": list(families) or "DejaVu Sans"}
    styles: list[Any] = ["default", _STYLE | chart_style]
    with _DRAWING, matplotlib.style.context(styles), warnings.catch_warnings():
        if not families:
            # SVG has no glyphs, so it does not matter that a font lacks some.
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
        yield


def empty_plot(
    *, height: float, left: float, bottom: float, right: float, top: float, width: float = WIDTH
) -> Axes:
    """A figure with one plot, given the figure's size and the margins around the plot."""
    figure = Figure((width / _POINTS_PER_INCH, height / _POINTS_PER_INCH))
    plot_width = 1 - (left + right) / width
    plot_height = 1 - (bottom + top) / height
    return figure.add_axes((left / width, bottom / height, plot_width, plot_height))


def plot_with_rows(labels: Sequence[str], row_height: float) -> Axes:
    """An empty plot with room for a row for each label, and for those labels at its left."""
    top = 6
    bottom = 38
    plot = empty_plot(
        height=top + bottom + row_height * len(labels),
        left=text_points(labels) + LABEL_PADDING,
        bottom=bottom,
        right=16,
        top=top,
    )
    plot.tick_params(axis="y", length=0)
    return plot


def png(plot: Axes) -> bytes:
    """A plot, while it is `styled`, at print resolution."""
    figure: Any = plot.figure
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=_PRINT_DPI, bbox_inches="tight", pad_inches=0.04)
    return file.getvalue()


def svg(plot: Axes, title: str) -> str:
    """A plot, while it is `styled`, as SVG that serves as a file and beside others in a page."""
    figure: Any = plot.figure
    file = io.BytesIO()
    figure.savefig(file, format="svg")
    root = ElementTree.fromstring(file.getvalue())
    for element in root.iter():
        _simplify(element)
    root.attrib |= {
        "xmlns": "http://www.w3.org/2000/svg",
        "role": "img",
        "aria-label": visible(title),
        "font-family": _SVG_FONTS,
        "stroke-linejoin": "round",
    }
    return ElementTree.tostring(root, encoding="unicode")


def _simplify(element: ElementTree.Element) -> None:
    """Take out of an element, in place, what would clash within a page or differ between runs.

    That is namespaces, the date in the metadata, a style sheet that would apply to the whole page,
    ids that every chart has, and fonts that the reader may lack.
    """
    element.tag = _without_namespace(element.tag)
    element[:] = [child for child in element if not child.tag.endswith(("}metadata", "}style"))]
    element.attrib = {_without_namespace(name): value for name, value in element.items()}
    element.tail = None
    if element.tag == "text":
        element.set("style", re.sub(r"font-family: [^;]*;? ?", "", element.get("style", "")))
    else:
        element.text = None
    if element.tag == "g":
        element.attrib.pop("id", None)


def _without_namespace(name: str) -> str:
    return name.rpartition("}")[2]
