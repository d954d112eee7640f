"""The charts that need no layout of their own: scree, bars, histogram, intervals and dendrogram."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from eigenindex.pca_ops.arrays import Vector
from eigenindex.report.blocks import MOST_LEAVES, Chart, cell_text, significant
from eigenindex.report.drawing.canvas import (
    BLUE,
    GREY,
    ORANGE,
    as_percent,
    empty_plot,
    plot_with_rows,
    series_values,
    short_labels,
)

# In a scree plot with more components, labels on neighbouring points would overlap.
_MOST_LABELLED_COMPONENTS = 15
# A tree with too many entities to name shows only its last merges, as this many leaves.
_LEAVES_OF_A_CUT_TREE = 40
# Ticks fall on these times a power of ten.
_ROUND_STEPS = [1, 2, 5, 10]
# The axis of a scree plot ends at this multiple of the first eigenvalue, to leave room for a label.
_SCREE_HEADROOM = 1.12
# The room for the text at a bar's tip, as a share of the range that the bars cover.
_ROOM_AT_TIPS = 0.16
# The room above the middle of the first row and below that of the last, counted in rows.
_ROW_PADDING = 0.6
# An axis of ranks starts a little before rank 1.
_RANK_AXIS_START = 0.4
# SciPy gives each leaf of a tree this much of the axis, and puts the leaf in the middle of it.
_ROOM_PER_LEAF = 10


def scree(chart: Chart) -> Axes:
    """Eigenvalues in order. The kept ones are filled, and show their cumulative share."""
    eigenvalues, cumulative_shares = series_values(chart)
    kept = len(chart.marked)
    numbers = np.arange(1, len(eigenvalues) + 1)
    plot = empty_plot(height=220, left=70, bottom=36, right=24, top=14)
    plot.plot(numbers, eigenvalues, "o-", color=GREY, markerfacecolor="white", markersize=5)
    plot.plot(numbers[:kept], eigenvalues[:kept], "o-", color=BLUE, markersize=6)
    labelled = list(range(kept))
    if len(numbers) > _MOST_LABELLED_COMPONENTS:
        labelled = sorted({0, kept - 1})
    for position in labelled:
        point = (position + 1, eigenvalues[position])
        share = f"{cumulative_shares[position]:.1%}"
        plot.annotate(share, point, xytext=(4, 6), textcoords="offset points", color=BLUE)
    plot.set(
        xlabel=chart.axes[0], ylabel=chart.axes[1], ylim=(0, max(eigenvalues) * _SCREE_HEADROOM)
    )
    plot.xaxis.set_major_locator(MaxNLocator(nbins=15, integer=True))
    plot.yaxis.set_major_formatter(lambda value, _: significant(value))
    plot.grid(axis="y")
    return plot


def bars(chart: Chart) -> Axes:
    """A bar across for each label, as long as the first series. The last series gives its sign."""
    series = series_values(chart)
    lengths = np.nan_to_num(series[0])
    labels = short_labels(chart.labels)
    colours = []
    texts = []
    for value, sign in zip(chart.series[0][1], series[-1], strict=True):
        colours.append(ORANGE if sign < 0 else BLUE)
        text = cell_text(value, chart.style)
        # The share of a negative weight is positive, and colour alone is lost in print.
        if sign < 0 <= (value or 0):
            text += " (−)"
        texts.append(text)

    plot = plot_with_rows(labels, row_height=17)
    rows = range(len(labels))
    plot.bar_label(plot.barh(rows, lengths, height=0.68, color=colours), texts, padding=4)
    plot.set_yticks(rows, labels)
    plot.set(xlabel=chart.axes[0], ylim=_row_limits(len(labels)))
    plot.set_xlim(*_bar_limits(lengths))
    plot.xaxis.set_major_locator(MaxNLocator(nbins=8, steps=_ROUND_STEPS))
    if chart.style == "percent":
        plot.xaxis.set_major_formatter(as_percent)
    plot.grid(axis="x")
    return plot


def _row_limits(rows: int) -> tuple[float, float]:
    """The bottom and the top of an axis that has row 0 at its top."""
    last_row = rows - 1
    return last_row + _ROW_PADDING, -_ROW_PADDING


def _bar_limits(lengths: Vector) -> tuple[float, float]:
    """The ends of an axis that includes 0, with room for the text at each bar's tip."""
    low = min(lengths.min(), 0)
    high = max(lengths.max(), 0)
    room = _ROOM_AT_TIPS * (high - low) or 1
    if low < 0:
        low -= room
    return low, high + room


def histogram(chart: Chart) -> Axes:
    """How many rows have each score."""
    edges, counts = series_values(chart)
    plot = empty_plot(height=170, left=70, bottom=36, right=24, top=8)
    plot.bar(edges[:-1], counts, np.diff(edges), align="edge", color=BLUE, edgecolor="white")
    plot.set(xlabel=chart.axes[0], ylabel=chart.axes[1])
    plot.yaxis.set_major_locator(MaxNLocator(nbins=5, integer=True, steps=_ROUND_STEPS))
    plot.yaxis.set_major_formatter("{x:,.0f}")
    plot.grid(axis="y")
    return plot


def intervals(chart: Chart) -> Axes:
    """Each entity's rank as a dot, on a line from its low to its high rank."""
    ranks, lows, highs = series_values(chart)
    labels = short_labels(chart.labels)
    rows = range(len(labels))
    plot = plot_with_rows(labels, row_height=14)
    plot.hlines(rows, lows, highs, color=GREY, linewidth=4, capstyle="round")
    plot.plot(ranks, rows, "o", color=BLUE, markersize=5)
    plot.set_yticks(rows, labels)
    plot.set(xlabel=chart.axes[0], ylim=_row_limits(len(labels)), xlim=(_RANK_AXIS_START, None))
    plot.xaxis.set_major_locator(MaxNLocator(nbins=12, integer=True))
    plot.grid(axis="x")
    return plot


def dendrogram(chart: Chart) -> Axes:
    """The tree of merges, lying on its side, with a dashed line where it was cut into clusters."""
    from scipy.cluster import hierarchy  # slow to import, and few charts need it

    linkage = np.array(series_values(chart)).T
    leaves = MOST_LEAVES
    if len(chart.labels) > MOST_LEAVES:
        leaves = _LEAVES_OF_A_CUT_TREE
    tree = hierarchy.dendrogram(linkage, leaves, "lastp", no_plot=True)
    names = []
    for leaf, size in zip(tree["leaves"], tree["ivl"], strict=True):
        # A leaf that is itself a merge goes by the number of its entities.
        is_entity = leaf < len(chart.labels)
        names.append(chart.labels[leaf] if is_entity else size)
    labels = short_labels(names)

    plot = plot_with_rows(labels, row_height=13)
    _left, _right, merge_heights, _size = linkage.T
    cut = _cut_height(merge_heights, clusters=len(chart.marked))
    for positions, heights in zip(tree["icoord"], tree["dcoord"], strict=True):
        # Each merge is drawn as a bracket, whose crossbar lies at the height of the merge.
        _, crossbar, _, _ = heights
        joins_clusters = crossbar > cut > 0
        plot.plot(heights, positions, color=GREY if joins_clusters else BLUE, linewidth=1.1)
    if cut:
        plot.axvline(cut, color=ORANGE, linestyle="--", linewidth=0.9)
    plot.set_yticks((np.arange(len(labels)) + 0.5) * _ROOM_PER_LEAF, labels)
    plot.set(xlabel=chart.axes[0], xlim=(0, None), ylim=(_ROOM_PER_LEAF * len(labels), 0))
    return plot


def _cut_height(merge_heights: Vector, clusters: int) -> float:
    """Halfway between the last merge within a cluster and the first between two. 0 for no cut."""
    if not 1 < clusters <= len(merge_heights):
        return 0.0
    last_within = len(merge_heights) - clusters
    return float(merge_heights[last_within : last_within + 2].mean())
