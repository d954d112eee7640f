"""Drawing with Matplotlib into PNG, or into SVG whose text is left to the reader's fonts.

In SVG labels stay text, so Chinese renders anywhere, whatever fonts this machine has.
The price is that Matplotlib cannot measure them: margins come from `text_points` instead.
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
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eigenindex.report.blocks import visible, width

BLUE, ORANGE, GREY, INK, FAINT = "#2a6496", "#c8641e", "#a9b2bc", "#1f2933", "#e4e8ec"
SIZE = 9.0
_DPI = 300

_FONTS = (
    "system-ui, 'Segoe UI', Helvetica, Arial, 'PingFang SC', 'Microsoft YaHei', "
    "'Noto Sans CJK SC', sans-serif"
)
_STYLE: dict[str, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,  # or "$1 to $2" would be read as a formula
    "font.size": SIZE,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 9),
    "grid.color": FAINT,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
}
# Matplotlib's settings are global, and flow runs may draw at the same time.
_DRAWING = threading.Lock()


def text_points(labels: Iterable[str]) -> float:
    """Room for the longest of some labels."""
    widest = max((width(text) + 0.3 * sum(map(str.isupper, text)) for text in labels), default=0)
    return widest * SIZE * 0.6


@contextmanager
def styled(title: str, families: Sequence[str] = ()) -> Iterator[None]:
    """Our style. Fonts are needed only for PNG; each character comes from the first that has it."""
    own = {"svg.hashsalt": title, "font.family": [*families] or "DejaVu Sans"}
    styles: list[Any] = ["default", _STYLE | own]
    with _DRAWING, matplotlib.style.context(styles), warnings.catch_warnings():
        if not families:
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
        yield


def axes_in(size: tuple[float, float], margins: tuple[float, float, float, float]) -> Axes:
    """A plot of this size in points, with margins at the left, bottom, right and top."""
    (across, up), (left, bottom, right, top) = size, margins
    box = left / across, bottom / up, 1 - (left + right) / across, 1 - (bottom + top) / up
    return Figure((across / 72, up / 72)).add_axes(box)


def png(plot: Axes) -> bytes:
    """A plot, while it is `styled`, at print resolution."""
    figure: Any = plot.figure
    figure.savefig(
        file := io.BytesIO(), format="png", dpi=_DPI, bbox_inches="tight", pad_inches=0.04
    )
    return file.getvalue()


def svg(plot: Axes, title: str) -> str:
    """A plot, while it is `styled`, as SVG that serves as a file and beside others in a page."""
    figure: Any = plot.figure
    figure.savefig(file := io.BytesIO(), format="svg")
    root = ElementTree.fromstring(file.getvalue())
    for parent in root.iter():
        parent.tag = parent.tag.rpartition("}")[2]
        parent[:] = [child for child in parent if not child.tag.endswith(("}metadata", "}style"))]
        parent.attrib = {name.rpartition("}")[2]: value for name, value in parent.items()}
        parent.tail = None
        if parent.tag == "text":
            parent.set("style", re.sub(r"font-family: [^;]*;? ?", "", parent.get("style", "")))
        else:
            parent.text = None
        if parent.tag == "g":
            parent.attrib.pop("id", None)
    root.attrib |= {
        "xmlns": "http://www.w3.org/2000/svg",
        "role": "img",
        "aria-label": visible(title),
        "font-family": _FONTS,
        "stroke-linejoin": "round",
    }
    return ElementTree.tostring(root, encoding="unicode")
