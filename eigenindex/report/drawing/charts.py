"""The charts as they are printed, in self-contained SVG or in PNG."""

from collections.abc import Callable
from itertools import cycle, product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator

from eigenindex.pca_ops.arrays import Matrix
from eigenindex.report.blocks import MOST_LEAVES, Chart, shortened, shown, significant
from eigenindex.report.drawing.canvas import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    SIZE,
    axes_in,
    png,
    styled,
    svg,
    text_points,
)
from eigenindex.report.drawing.fonts import families_for

WIDE = 600.0
_ROW = 17.0
_AREA = np.array([WIDE - 76, 354])  # of the biplot, inside its margins
_DIVERGING = LinearSegmentedColormap.from_list("diverging", [ORANGE, "#ffffff", BLUE])
_LINES = (BLUE, ORANGE, "#2f855a", "#805ad5", "#b83280", "#00838f", "#8d6e00", "#52606d")


def draw(chart: Chart) -> str:
    """A chart of any kind, as SVG."""
    with styled(chart.title):
        return svg(_KINDS[chart.kind](chart), chart.title)


def picture(chart: Chart) -> bytes:
    """A chart as PNG for print. Raises `NoFontError` rather than draw a box for a character."""
    labels = [chart.labels[n] for n in chart.marked] if chart.kind == "biplot" else chart.labels
    names = [name for name, *_ in (*chart.series, *chart.arrows)]
    texts = [*chart.axes, *(shortened(name, 36) for name in (*labels, *names))]
    with styled(chart.title, families_for("".join(texts))):
        return png(_KINDS[chart.kind](chart))


def _numbers(chart: Chart) -> list[Matrix]:
    """Each series, with NaN for its gaps."""
    return [np.array(values, dtype=float) for _, values in chart.series]


def _scree(chart: Chart) -> Axes:
    """Eigenvalues in order. The kept ones are filled, and show their cumulative share."""
    (eigenvalues, cumulative), kept, axes = _numbers(chart), len(chart.marked), chart.axes
    numbers = np.arange(1, len(eigenvalues) + 1)
    plot = axes_in((WIDE, 220), (70, 36, 24, 14))
    plot.plot(numbers, eigenvalues, "o-", color=GREY, markerfacecolor="white", markersize=5)
    plot.plot(numbers[:kept], eigenvalues[:kept], "o-", color=BLUE, markersize=6)
    for place in range(kept) if len(numbers) <= 15 else sorted({0, kept - 1}):
        point = (place + 1, eigenvalues[place])
        share = f"{cumulative[place]:.1%}"
        plot.annotate(share, point, (4, 6), textcoords="offset points", color=BLUE)
    plot.set(xlabel=axes[0], ylabel=axes[1], ylim=(0, max(eigenvalues) * 1.12))
    plot.xaxis.set_major_locator(MaxNLocator(15, integer=True))
    plot.yaxis.set_major_formatter(lambda value, _: significant(value))
    plot.grid(axis="y")
    return plot


def _bars(chart: Chart) -> Axes:
    """A bar across for each label, orange where the last series is negative."""
    numbers, labels = _numbers(chart), [shortened(name, 36) for name in chart.labels]
    sizes, signs, places = np.nan_to_num(numbers[0]), numbers[-1], range(len(labels))
    size = (WIDE, 44 + _ROW * len(labels))
    plot = axes_in(size, (text_points(labels) + 14, 38, 16, 6))
    bars = plot.barh(places, sizes, 0.68, color=[ORANGE if x < 0 else BLUE for x in signs])
    texts = [
        shown(x, chart.style) + (" (−)" if sign < 0 <= (x or 0) else "")
        for x, sign in zip(chart.series[0][1], signs, strict=True)
    ]
    plot.bar_label(bars, texts, padding=4)
    plot.set_yticks(places, labels)
    low, high = min(sizes.min(), 0), max(sizes.max(), 0)
    room = 0.16 * (high - low) or 1
    plot.set(xlabel=chart.axes[0], ylim=(len(labels) - 0.4, -0.6))
    plot.set_xlim(low and low - room, high + room)
    plot.xaxis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10]))
    if chart.style == "percent":
        plot.xaxis.set_major_formatter(lambda value, _: f"{100 * value:.3g}%")
    plot.tick_params(axis="y", length=0)
    plot.grid(axis="x")
    return plot


def _histogram(chart: Chart) -> Axes:
    """How many rows have each score."""
    (edges, counts), axes = _numbers(chart), chart.axes
    plot = axes_in((WIDE, 170), (70, 36, 24, 8))
    plot.bar(edges[:-1], counts, np.diff(edges), align="edge", color=BLUE, edgecolor="white")
    plot.set(xlabel=axes[0], ylabel=axes[1])
    plot.yaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    plot.yaxis.set_major_formatter("{x:,.0f}")
    plot.grid(axis="y")
    return plot


def _heat_map(chart: Chart) -> Axes:
    """Cells from orange through white at 0 to blue, with their values where there is room."""
    values, reach = np.array(_numbers(chart)), max(map(abs, chart.limits))
    rows = [shortened(name, 30) for name, _ in chart.series]
    columns = [shortened(name, 24) for name in chart.labels]
    left = text_points(rows) + 14
    cell = min(60.0, (WIDE - left - 64) / len(columns))
    tall = min(22.0 if len(rows) <= 20 else 14.0, max(cell, 11.0))
    slanted = text_points(columns) > cell - 2
    top = text_points(columns) * 0.9 + 20 if slanted else 24
    height = tall * len(rows)
    size = (left + cell * len(columns) + 64, top + max(height, 60) + 8)
    plot = axes_in(size, (left, size[1] - top - height, 64, top))
    mesh = plot.pcolormesh(
        np.ma.masked_invalid(values),
        cmap=_DIVERGING,
        vmin=-reach,
        vmax=reach,
        ec="white",
        lw=0.5,
    )
    small = SIZE if min(cell, tall) >= 13 else 7.5
    plot.set_yticks(np.arange(len(rows)) + 0.5, rows, size=small)
    plot.xaxis.tick_top()
    plot.set_xticks(np.arange(len(columns)) + 0.5, columns, size=small)
    for label in plot.get_xticklabels() if slanted else []:
        label.set(rotation=60 if cell > 14 else 90, rotation_mode="anchor", ha="left", va="center")
    plot.invert_yaxis()
    plot.tick_params(length=0, pad=6)
    plot.spines[:].set_visible(False)
    for (row, column), value in np.ndenumerate(values if cell >= 26 else values[:0]):
        colour = "white" if abs(value) > 0.75 * reach else INK
        text = shown(float(value), chart.style)
        plot.text(column + 0.5, row + 0.5, text, ha="center", va="center", size=8, c=colour)
    bar = min(max(height, 56), 110)
    box = 1 - 50 / size[0], 1 - (top + bar) / size[1], 8 / size[0], bar / size[1]
    key = plot.figure.colorbar(mesh, plot.figure.add_axes(box), ticks=sorted({0, *chart.limits}))
    key.ax.set_ylim(chart.limits)
    key.outline.set_visible(False)
    return plot


def _biplot(chart: Chart) -> Axes:
    """Component scores, with arrows for loadings. Marked points are named, if there is room.

    The arrows share one arbitrary scale, so only their directions and relative lengths count.
    """
    points, axes = np.array(_numbers(chart)).T, chart.axes
    named = {row: chart.labels[row] for row in chart.marked}
    arrows = np.array([tip for _, *tip in chart.arrows])
    reach = np.maximum(np.quantile(np.abs(points), 0.99, axis=0), 1e-300)
    arrows = arrows * reach * 0.9 / max(np.abs(arrows).max(), 1e-12)
    everything = np.vstack([points, arrows, [[0, 0]]])
    low, high = everything.min(axis=0), everything.max(axis=0)
    low, high = low - (high - low) * [0.2, 0.07], high + (high - low) * [0.2, 0.07]
    plot = axes_in((WIDE, 400), (60, 38, 16, 8))
    plot.axhline(0, color=GREY, linewidth=0.6)
    plot.axvline(0, color=GREY, linewidth=0.6)
    size, alpha = (5, 0.75) if len(points) <= 300 else (2.6, 0.3)
    plot.plot(*points.T, "o", color=BLUE, markersize=size, alpha=alpha, markeredgewidth=0)
    taken = [(x - 2, x + 2, y) for x, y in (points[list(named)] - low) / (high - low) * _AREA]

    def label(name: str, at: Matrix, colour: str, tries: int) -> None:
        text = shortened(name, 36)
        place = (at - low) / (high - low) * _AREA
        if spot := _free_spot(text, place, bool(at[0] >= 0), tries, taken):
            side, shift = spot
            line = {"arrowstyle": "-", "color": colour, "lw": 0.4, "shrinkA": 0, "shrinkB": 2}
            plot.annotate(
                text, (at[0], at[1]), shift, textcoords="offset points", ha=side, va="center",
                color=colour, size=8.5,
                arrowprops=line | {"relpos": (side == "right", 0.5)} if shift[1] else None,
            )  # fmt: skip

    for (name, _, _), tip in zip(chart.arrows, arrows, strict=True):
        style = {"arrowstyle": "-|>", "color": ORANGE, "shrinkA": 0, "shrinkB": 0, "lw": 0.9}
        plot.annotate("", tip, (0, 0), arrowprops=style)
        label(name, tip, "#9c4a12", 6)
    for row, name in named.items():
        label(name, points[row], INK, 3)
    plot.set(xlabel=axes[0], ylabel=axes[1], xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    return plot


def _free_spot(
    text: str, at: Matrix, rightward: bool, tries: int, taken: list[tuple[float, float, float]]
) -> tuple[str, tuple[float, float]] | None:
    """Take a place, in points, where a label covers no other. Gives its alignment and offset."""
    length = text_points([text]) * 0.95
    spots = product(range(1 - tries, tries), (rightward, not rightward))
    # The nearest first. Facing the origin, where the arrows are, is a last resort.
    for step, right in sorted(spots, key=lambda s: abs(s[0]) + (s[1] != rightward) * tries):
        gap, y = 9 if step else 5, at[1] + 11 * step
        start = at[0] + gap if right else at[0] - gap - length
        inside = 0 <= start <= _AREA[0] - length and 4 <= y <= _AREA[1] - 4
        level = ((begin, end) for begin, end, other in taken if abs(y - other) < 10)
        if inside and not any(start < end and begin < start + length for begin, end in level):
            taken.append((start, start + length, y))
            return ("left", (gap, 11 * step)) if right else ("right", (-gap, 11 * step))
    return None


def _spaced(times: list[float], room: float) -> list[int]:
    """The steps whose labels fit, each with so much room. The last one is always among them."""
    named = [len(times) - 1]
    for step in reversed(range(len(times) - 1)):
        if times[named[-1]] - times[step] >= room:
            named.append(step)
    return named


def _lines(chart: Chart) -> Axes:
    """A line for each series over periods or runs, named at its right end."""
    names = [shortened(name, 26) for name, _ in chart.series]
    series, axes = np.array(_numbers(chart)), chart.axes
    steps = [shortened(step, 20) for step in chart.labels]
    right = max(text_points(names) + 22, text_points(steps) / 2)
    plot = axes_in((WIDE, 250), (64, 36, right, 12))
    times = list(chart.times or range(len(steps)))
    span = times[-1] - times[0]
    for values, colour in zip(series, cycle(_LINES)):
        plot.plot(times, values, "o-", color=colour, markersize=3.5, linewidth=1.4, clip_on=False)
    named = _spaced(times, span * (text_points(steps) + 12) / (WIDE - 64 - right))
    plot.set_xticks([times[step] for step in named], [steps[step] for step in named])
    plot.set(xlabel=axes[0], ylabel=axes[1], xlim=(times[0] - 0.03 * span, times[-1]))
    if chart.style == "percent":
        plot.yaxis.set_major_formatter(lambda value, _: f"{100 * value:.3g}%")
    if chart.kind == "ranks":
        worst = max(float(np.nanmax(series)), 2)
        plot.set_ylim(worst + 0.05 * worst, 1 - 0.05 * worst)
        marks = MaxNLocator(6, integer=True).tick_values(1, worst)
        plot.set_yticks([1, *(mark for mark in marks if 1 + worst / 20 < mark <= worst)])
    plot.grid(axis="y")
    bottom, top = plot.get_ylim()
    last = [[bottom, *values[~np.isnan(values)]][-1] for values in series]
    ends = (np.array(last) - bottom) / (top - bottom)
    order, gap = np.argsort(-ends, kind="stable"), 0.058
    ceiling = 1.0 + gap
    for place, line in enumerate(order):
        ceiling = max(min(ends[line], ceiling - gap), gap * (len(order) - 1 - place))
        plot.text(
            1.02,
            ceiling,
            names[line],
            transform=plot.transAxes,
            va="center",
            c=_LINES[line % len(_LINES)],
        )
    return plot


def _intervals(chart: Chart) -> Axes:
    """Each entity's rank as a dot, on a line from its low to its high rank."""
    labels = [shortened(name, 36) for name in chart.labels]
    (rank, low, high), axis = _numbers(chart), chart.axes[0]
    size = (WIDE, 44 + 14 * len(labels))
    plot = axes_in(size, (text_points(labels) + 14, 38, 16, 6))
    plot.hlines(range(len(labels)), low, high, color=GREY, linewidth=4, capstyle="round")
    plot.plot(rank, range(len(labels)), "o", color=BLUE, markersize=5)
    plot.set_yticks(range(len(labels)), labels)
    plot.set(xlabel=axis, ylim=(len(labels) - 0.4, -0.6), xlim=(0.4, None))
    plot.xaxis.set_major_locator(MaxNLocator(12, integer=True))
    plot.tick_params(axis="y", length=0)
    plot.grid(axis="x")
    return plot


def _dendrogram(chart: Chart) -> Axes:
    """The tree of merges, lying on its side, with a dashed line where it was cut."""
    from scipy.cluster.hierarchy import dendrogram

    merges, count = np.array(_numbers(chart)).T, len(chart.marked)
    whole = len(chart.labels) <= MOST_LEAVES
    tree = dendrogram(merges, MOST_LEAVES if whole else 40, "lastp", no_plot=True)
    # A leaf that is itself a merge goes by the number of its entities.
    labels = [
        shortened(chart.labels[leaf], 36) if leaf < len(chart.labels) else size
        for leaf, size in zip(tree["leaves"], tree["ivl"], strict=True)
    ]
    plot = axes_in((WIDE, 44 + 13 * len(labels)), (text_points(labels) + 14, 38, 16, 6))
    cut = merges[-count : len(merges) - count + 2, 2].mean() if 1 < count <= len(merges) else 0.0
    for places, heights in zip(tree["icoord"], tree["dcoord"], strict=True):
        plot.plot(heights, places, color=GREY if heights[1] > cut > 0 else BLUE, linewidth=1.1)
    if cut:
        plot.axvline(cut, color=ORANGE, linestyle="--", linewidth=0.9)
    plot.set_yticks(np.arange(len(labels)) * 10 + 5, labels)
    plot.set(xlabel=chart.axes[0], xlim=(0, None), ylim=(10 * len(labels), 0))
    plot.tick_params(axis="y", length=0)
    return plot


_KINDS: dict[str, Callable[[Chart], Axes]] = {
    "line": _lines,
    "ranks": _lines,
    "bar": _bars,
    "weights": _bars,
    "heat_map": _heat_map,
    "histogram": _histogram,
    "scree": _scree,
    "intervals": _intervals,
    "biplot": _biplot,
    "dendrogram": _dendrogram,
}
