"""Lines over periods or runs, of ranks or of any other figure."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.report.blocks import Chart
from eigenindex.report.drawing.canvas import (
    BLUE,
    ORANGE,
    WIDTH,
    as_percent,
    empty_plot,
    series_values,
    short_labels,
    text_points,
)

_COLOURS = (BLUE, ORANGE, "#2f855a", "#805ad5", "#b83280", "#00838f", "#8d6e00", "#52606d")
_LEFT_MARGIN = 64
# The height of a line of text, as a share of the plot's.
_NAME_HEIGHT = 0.058
# Where the lines' names begin, as a share of the plot's width, and the margin's room beyond them.
_NAMES_START = 1.02
_NAME_PADDING = 22
_GAP_BETWEEN_STEP_LABELS = 12
# The room before the first step, as a share of the time that the lines cover.
_LEAD_IN = 0.03
# The room above rank 1 and below the worst rank, as a share of that rank.
_RANK_PADDING = 0.05
# No other tick is nearer to that of rank 1 than one of this many parts of the axis.
_PARTS_OF_THE_RANK_AXIS = 20


def lines(chart: Chart) -> Axes:
    """A line for each series, named at its right end. Each step lies at its time, if it has one."""
    names = short_labels((name for name, _ in chart.series), most=26)
    steps = short_labels(chart.labels, most=20)
    series = np.array(series_values(chart))
    times = list(chart.times or range(len(steps)))
    duration = times[-1] - times[0]

    right = max(text_points(names) + _NAME_PADDING, text_points(steps) / 2)
    plot = empty_plot(height=250, left=_LEFT_MARGIN, bottom=36, right=right, top=12)
    for values, colour in zip(series, cycle(_COLOURS)):
        plot.plot(times, values, "o-", color=colour, markersize=3.5, linewidth=1.4, clip_on=False)

    label_width = text_points(steps) + _GAP_BETWEEN_STEP_LABELS
    time_per_label = duration * label_width / (WIDTH - _LEFT_MARGIN - right)
    labelled = _steps_with_room(times, time_per_label)
    plot.set_xticks([times[step] for step in labelled], [steps[step] for step in labelled])
    plot.set(xlabel=chart.axes[0], ylabel=chart.axes[1])
    plot.set_xlim(times[0] - _LEAD_IN * duration, times[-1])
    if chart.style == "percent":
        plot.yaxis.set_major_formatter(as_percent)
    if chart.kind == "ranks":
        _put_rank_1_on_top(plot, series)
    plot.grid(axis="y")
    _name_lines(plot, names, series)
    return plot


def _steps_with_room(times: Sequence[float], room: float) -> list[int]:
    """The steps whose labels fit, each with so much room. The last one is always among them."""
    labelled = [len(times) - 1]
    for step in reversed(range(len(times) - 1)):
        if times[labelled[-1]] - times[step] >= room:
            labelled.append(step)
    return labelled


def _put_rank_1_on_top(plot: Axes, ranks: Matrix) -> None:
    worst = max(float(np.nanmax(ranks)), 2)
    plot.set_ylim(worst + _RANK_PADDING * worst, 1 - _RANK_PADDING * worst)
    # Rank 1 always has a tick, so a round number too near to it has none.
    round_ranks = MaxNLocator(nbins=6, integer=True).tick_values(1, worst)
    too_near = 1 + worst / _PARTS_OF_THE_RANK_AXIS
    plot.set_yticks([1, *(rank for rank in round_ranks if too_near < rank <= worst)])


def _name_lines(plot: Axes, names: Sequence[str], series: Matrix) -> None:
    """Write each name level with its line's last value, or as near to that as the others allow."""
    bottom, top = plot.get_ylim()
    last_values = np.array([_last_value(values, default=bottom) for values in series])
    ends = (last_values - bottom) / (top - bottom)
    height = 1.0 + _NAME_HEIGHT
    for names_above, line in enumerate(np.argsort(-ends, kind="stable")):
        room_for_the_rest = _NAME_HEIGHT * (len(names) - 1 - names_above)
        height = max(min(ends[line], height - _NAME_HEIGHT), room_for_the_rest)
        colour = _COLOURS[line % len(_COLOURS)]
        plot.text(
            _NAMES_START, height, names[line], transform=plot.transAxes, va="center", color=colour
        )


def _last_value(values: Vector, default: float) -> float:
    present = values[~np.isnan(values)]
    if not len(present):
        return default
    return float(present[-1])
