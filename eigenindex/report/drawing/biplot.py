"""The biplot: entities by their scores on two components, with an arrow for each indicator."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from matplotlib.axes import Axes

from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.report.blocks import Chart, shortened
from eigenindex.report.drawing.canvas import (
    BLUE,
    GREY,
    INK,
    LONGEST_LABEL,
    ORANGE,
    WIDTH,
    empty_plot,
    series_values,
    text_points,
)

_HEIGHT = 400
_MARGINS = {"left": 60, "bottom": 38, "right": 16, "top": 8}
# The width and the height inside those margins.
_AREA = np.array(
    [WIDTH - _MARGINS["left"] - _MARGINS["right"], _HEIGHT - _MARGINS["bottom"] - _MARGINS["top"]]
)
# Room for labels beyond the outermost point, across and up, as shares of the points' range.
_PADDING = np.array([0.2, 0.07])
_DARK_ORANGE = "#9c4a12"
# More points than this are drawn small and faint, so that their density shows.
_MOST_BOLD_POINTS = 300
_LINE_HEIGHT = 11

# The edge of the cloud is this quantile of the points' distances from 0, which leaves out outliers.
_EDGE_QUANTILE = 0.99
# The longest arrow reaches this share of the way to that edge.
_ARROW_REACH = 0.9
# These floors keep a flat cloud, or loadings that are all 0, from causing a division by 0.
_LEAST_EDGE = 1e-300
_LEAST_LOADING = 1e-12

_LABEL_FONT_SIZE = 8.5
# `text_points` is for the usual font size, and a label in the smaller one takes this share of that.
_LABEL_LENGTH_SHARE = 0.95
# The middle of a label stays this far from the plot's top and bottom.
_HALF_LETTER_HEIGHT = 4
# No label comes nearer than this to a named point.
_POINT_RADIUS = 2
# The gap between a point and its label, which is wider if a line has to lead from one to the other.
_GAP = 5
_GAP_WITH_LEADER = 9


def biplot(chart: Chart) -> Axes:
    """Component scores, with arrows for loadings. Marked points are named, if there is room.

    The arrows share one arbitrary scale, so only their directions and relative lengths count.
    """
    points = np.array(series_values(chart)).T
    tips = _arrow_tips(chart, points)
    everything = np.vstack([points, tips, [[0, 0]]])
    padding = np.ptp(everything, axis=0) * _PADDING
    low = everything.min(axis=0) - padding
    high = everything.max(axis=0) + padding

    plot = empty_plot(height=_HEIGHT, **_MARGINS)
    plot.axhline(0, color=GREY, linewidth=0.6)
    plot.axvline(0, color=GREY, linewidth=0.6)
    if len(points) <= _MOST_BOLD_POINTS:
        plot.plot(*points.T, "o", color=BLUE, markersize=5, alpha=0.75, markeredgewidth=0)
    else:
        plot.plot(*points.T, "o", color=BLUE, markersize=2.6, alpha=0.3, markeredgewidth=0)

    named_rows = list(dict.fromkeys(chart.marked))
    labels = _Labels(plot, low, high, keep_clear=points[named_rows])
    arrow = {"arrowstyle": "-|>", "color": ORANGE, "shrinkA": 0, "shrinkB": 0, "lw": 0.9}
    # The indicators matter more, so they choose first and may move further.
    for (name, _, _), tip in zip(chart.arrows, tips, strict=True):
        plot.annotate("", tip, (0, 0), arrowprops=dict(arrow))
        labels.add(name, tip, _DARK_ORANGE, most_lines_away=5)
    for row in named_rows:
        labels.add(chart.labels[row], points[row], INK, most_lines_away=2)
    plot.set(xlabel=chart.axes[0], ylabel=chart.axes[1])
    plot.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    return plot


def _arrow_tips(chart: Chart, points: Matrix) -> Matrix:
    """The loadings, stretched so that the longest nearly reaches the edge of the cloud."""
    loadings = np.array([tip for _, *tip in chart.arrows])
    edge = np.maximum(np.quantile(np.abs(points), _EDGE_QUANTILE, axis=0), _LEAST_EDGE)
    tips: Matrix = loadings * edge * _ARROW_REACH / max(np.abs(loadings).max(), _LEAST_LOADING)
    return tips


@dataclass(frozen=True)
class _Strip:
    """The room that a line of text takes, in points from the plot's lower left corner."""

    start: float
    end: float
    level: float

    @property
    def is_inside(self) -> bool:
        """Whether it lies wholly within the plot."""
        width, height = _AREA
        fits_across = self.start >= 0 and self.end <= width
        fits_up = _HALF_LETTER_HEIGHT <= self.level <= height - _HALF_LETTER_HEIGHT
        return bool(fits_across and fits_up)

    def overlaps(self, other: "_Strip") -> bool:
        """Whether the two texts would touch."""
        is_level = abs(self.level - other.level) < _LINE_HEIGHT - 1
        return is_level and self.start < other.end and other.start < self.end


class _Labels:
    """Writes labels beside points, each where it covers no earlier one."""

    def __init__(self, plot: Axes, low: Vector, high: Vector, keep_clear: Matrix) -> None:
        self._plot = plot
        self._low = low
        self._high = high
        self._taken = [
            _Strip(x - _POINT_RADIUS, x + _POINT_RADIUS, y) for x, y in self._in_points(keep_clear)
        ]

    def _in_points(self, coordinates: Matrix) -> Matrix:
        scaled: Matrix = (coordinates - self._low) / (self._high - self._low) * _AREA
        return scaled

    def add(self, name: str, point: Vector, colour: str, *, most_lines_away: int) -> None:
        """Label a point, unless there is no room for that within so many lines above or below."""
        text = shortened(name, LONGEST_LABEL)
        offset = self._take_room(text, point, most_lines_away)
        if offset is None:
            return
        across, up = offset
        is_at_the_left = across < 0
        leader = None
        if up:
            leader = {"arrowstyle": "-", "color": colour, "lw": 0.4, "shrinkA": 0, "shrinkB": 2}
            leader["relpos"] = (is_at_the_left, 0.5)
        self._plot.annotate(
            text,
            (point[0], point[1]),
            offset,
            textcoords="offset points",
            ha="right" if is_at_the_left else "left",
            va="center",
            color=colour,
            size=_LABEL_FONT_SIZE,
            arrowprops=leader,
        )

    def _take_room(self, text: str, point: Vector, most_lines_away: int) -> tuple[int, int] | None:
        """Reserve the nearest free room for a label, and give its offset from the point."""
        x, y = self._in_points(point)
        length = text_points([text]) * _LABEL_LENGTH_SHARE
        outward = 1 if point[0] >= 0 else -1
        nearest_first = sorted(range(-most_lines_away, most_lines_away + 1), key=abs)
        # The side that faces the origin, where the arrows are, is a last resort.
        for side, lines_away in product((outward, -outward), nearest_first):
            gap = _GAP_WITH_LEADER if lines_away else _GAP
            start = x + gap
            if side < 0:
                start = x - gap - length
            strip = _Strip(start, start + length, y + _LINE_HEIGHT * lines_away)
            if strip.is_inside and not any(strip.overlaps(other) for other in self._taken):
                self._taken.append(strip)
                return side * gap, _LINE_HEIGHT * lines_away
        return None
