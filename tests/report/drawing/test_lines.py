"""Lines over time, as they are printed."""

from eigenindex.report.blocks import Chart
from eigenindex.report.drawing.lines import lines


def test_a_printed_line_puts_each_step_at_its_time():
    chart = Chart("line", "", ["2008", "2009", "2011"], [("x", [1, 2, 3])], times=[0, 1, 3])
    plot = lines(chart)
    assert list(plot.lines[0].get_xdata()) == [0, 1, 3]
    ticks = dict(zip(plot.get_xticks(), plot.get_xticklabels(), strict=True))
    assert {place: label.get_text() for place, label in ticks.items()}[3] == "2011"
