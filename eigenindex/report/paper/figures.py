"""A paper's charts as pictures."""

import re
from collections.abc import Sequence

from eigenindex.messages import joined, msg
from eigenindex.report.blocks import Chart
from eigenindex.report.delivery import marks
from eigenindex.report.drawing import charts
from eigenindex.report.drawing.fonts import NoFontError


def pictures(wanted: Sequence[Chart]) -> tuple[list[bytes | None], list[str]]:
    """Each chart as PNG, or None if no font has its characters, and then a warning."""
    drawn: list[bytes | None] = []
    lacking: set[str] = set()
    for chart in wanted:
        try:
            drawn.append(charts.picture(chart))
        except NoFontError as error:
            drawn.append(None)
            lacking |= error.characters
    if not lacking:
        return drawn, []
    return drawn, [joined(msg("fonts.left_out"), *NoFontError(lacking).problems)]


def files(wanted: Sequence[Chart], period: str | None) -> tuple[dict[str, bytes], list[str]]:
    """The contents of PNG and SVG files, by names that follow the titles, and any warning."""
    drawn, warnings = pictures(wanted)
    found = {}
    for chart, picture in zip(wanted, drawn, strict=True):
        name = re.sub(r"[^\w.-]+", "_", f"{chart.title} {period or ''}").strip("_")
        if picture:
            found[f"{name}.png"] = marks.sealed_picture(picture)
        found[f"{name}.svg"] = marks.sealed(charts.draw(chart).encode())
    return found, warnings
