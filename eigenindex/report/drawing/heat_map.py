"""The heat map, which shows correlations, loadings and migration between grades."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import LinearSegmentedColormap

from eigenindex.pca_ops.arrays import Matrix
from eigenindex.report.blocks import Chart, cell_text
from eigenindex.report.drawing.canvas import (
    BLUE,
    FONT_SIZE,
    INK,
    LABEL_PADDING,
    ORANGE,
    WIDTH,
    empty_plot,
    series_values,
    short_labels,
    text_points,
)

_COLOURS = LinearSegmentedColormap.from_list("diverging", [ORANGE, "#ffffff", BLUE])
# The margin at the right, which holds the key to the colours.
_KEY_MARGIN = 64
# A narrower cell has no room for a value like −0.75.
_NARROWEST_WITH_VALUE = 26
# Beyond this share of the strongest colour, white text is easier to read than dark.
_DARK_FROM = 0.75

_WIDEST_CELL = 60.0
_LOWEST_CELL = 11.0
_TALLEST_CELL = 22.0
# With more rows than this, the cells are lower.
_MANY_ROWS = 20
_TALLEST_CELL_OF_MANY_ROWS = 14.0

# A column's label lies flat if it leaves this much of its cell's width free.
_GAP_BETWEEN_LABELS = 2
_TOP_MARGIN_FOR_FLAT_LABELS = 24.0
# A slanted label rises by about this share of its length, and needs some padding as well.
_SLANTED_RISE = 0.9
_SLANTED_PADDING = 20
_SLANT_DEGREES = 60
_UPRIGHT_DEGREES = 90
# Over cells no wider than this, slanted labels would touch, so they stand upright.
_WIDEST_WITH_UPRIGHT_LABELS = 14
# Cells that are narrower or lower than this have their labels in the small font.
_SMALL_CELL = 13
_SMALL_FONT_SIZE = 7.5

# The key is as tall as the grid, within these limits. A low grid leaves room below it for the key.
_LOWEST_KEY = 56
_TALLEST_KEY = 110
_ROOM_FOR_KEY = 60
_KEY_WIDTH = 8
_KEY_FROM_RIGHT = 50
_BOTTOM_MARGIN = 8


@dataclass(frozen=True, kw_only=True)
class _Layout:
    """The sizes of a heat map, in points."""

    cell_width: float
    cell_height: float
    grid_height: float
    left: float
    top: float
    width: float
    height: float
    has_slanted_labels: bool  # of the columns, because they are wider than their cells


def heat_map(chart: Chart) -> Axes:
    """Cells from orange through white at 0 to blue, with their values where there is room."""
    values = np.array(series_values(chart))
    strongest = max(map(abs, chart.limits))
    rows = short_labels((name for name, _ in chart.series), most=30)
    columns = short_labels(chart.labels, most=24)
    layout = _layout(rows, columns)
    plot = empty_plot(
        width=layout.width,
        height=layout.height,
        left=layout.left,
        bottom=layout.height - layout.top - layout.grid_height,
        right=_KEY_MARGIN,
        top=layout.top,
    )
    cells = plot.pcolormesh(
        np.ma.masked_invalid(values),
        cmap=_COLOURS,
        vmin=-strongest,
        vmax=strongest,
        edgecolor="white",
        linewidth=0.5,
    )
    _add_labels(plot, rows, columns, layout)
    if layout.cell_width >= _NARROWEST_WITH_VALUE:
        _add_values(plot, chart, values, strongest)
    _add_key(plot, cells, chart.limits, layout)
    return plot


def _layout(rows: Sequence[str], columns: Sequence[str]) -> _Layout:
    """Cells as large as fit, up to a comfortable size. Many rows are set closer."""
    left = text_points(rows) + LABEL_PADDING
    cell_width = min(_WIDEST_CELL, (WIDTH - left - _KEY_MARGIN) / len(columns))
    tallest = _TALLEST_CELL if len(rows) <= _MANY_ROWS else _TALLEST_CELL_OF_MANY_ROWS
    cell_height = min(tallest, max(cell_width, _LOWEST_CELL))
    has_slanted_labels = text_points(columns) > cell_width - _GAP_BETWEEN_LABELS
    top = _TOP_MARGIN_FOR_FLAT_LABELS
    if has_slanted_labels:
        top = text_points(columns) * _SLANTED_RISE + _SLANTED_PADDING
    grid_height = cell_height * len(rows)
    return _Layout(
        cell_width=cell_width,
        cell_height=cell_height,
        grid_height=grid_height,
        left=left,
        top=top,
        width=left + cell_width * len(columns) + _KEY_MARGIN,
        height=top + max(grid_height, _ROOM_FOR_KEY) + _BOTTOM_MARGIN,
        has_slanted_labels=has_slanted_labels,
    )


def _add_labels(plot: Axes, rows: Sequence[str], columns: Sequence[str], layout: _Layout) -> None:
    """Name the rows at the left, from the top down, and the columns above."""
    font_size = FONT_SIZE
    if min(layout.cell_width, layout.cell_height) < _SMALL_CELL:
        font_size = _SMALL_FONT_SIZE
    plot.set_yticks(np.arange(len(rows)) + 0.5, rows, size=font_size)
    plot.xaxis.tick_top()
    plot.set_xticks(np.arange(len(columns)) + 0.5, columns, size=font_size)
    if layout.has_slanted_labels:
        angle = _UPRIGHT_DEGREES
        if layout.cell_width > _WIDEST_WITH_UPRIGHT_LABELS:
            angle = _SLANT_DEGREES
        for label in plot.get_xticklabels():
            label.set(rotation=angle, rotation_mode="anchor", ha="left", va="center")
    plot.invert_yaxis()
    plot.tick_params(length=0, pad=6)
    plot.spines[:].set_visible(False)


def _add_values(plot: Axes, chart: Chart, values: Matrix, strongest: float) -> None:
    for (row, column), value in np.ndenumerate(values):
        colour = INK
        if abs(value) > _DARK_FROM * strongest:
            colour = "white"
        text = cell_text(float(value), chart.style)
        plot.text(column + 0.5, row + 0.5, text, ha="center", va="center", size=8, color=colour)


def _add_key(plot: Axes, cells: QuadMesh, limits: tuple[float, float], layout: _Layout) -> None:
    """A bar of the colours at the top right, cut to the values that can occur."""
    height = min(max(layout.grid_height, _LOWEST_KEY), _TALLEST_KEY)
    left = 1 - _KEY_FROM_RIGHT / layout.width
    bottom = 1 - (layout.top + height) / layout.height
    bar = plot.figure.add_axes((left, bottom, _KEY_WIDTH / layout.width, height / layout.height))
    key = plot.figure.colorbar(cells, bar, ticks=sorted({0, *limits}))
    key.ax.set_ylim(limits)
    key.outline.set_visible(False)
