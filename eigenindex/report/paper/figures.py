"""Drawing a paper's charts as pictures, for the Word file or as files of their own.

A picture needs a font with all of its characters. Without one the chart is left out, with a
warning, since boxes in place of letters would pass unnoticed into print.
"""

import re
from collections.abc import Sequence

from eigenindex.messages import joined, msg
from eigenindex.report.blocks import Chart
from eigenindex.report.delivery import marks
from eigenindex.report.drawing import charts as drawing
from eigenindex.report.drawing.fonts import NoFontError


def pictures(charts: Sequence[Chart]) -> tuple[list[bytes | None], list[str]]:
    """Draw each chart as PNG.

    Returns:
        A picture for each chart, or None where no font has its characters, and any warning.
    """
    drawn: list[bytes | None] = []
    missing_characters: set[str] = set()
    for chart in charts:
        try:
            drawn.append(drawing.picture(chart))
        except NoFontError as error:
            drawn.append(None)
            missing_characters |= error.characters
    if not missing_characters:
        return drawn, []
    return drawn, [joined(msg("fonts.left_out"), *NoFontError(missing_characters).problems)]


def files(charts: Sequence[Chart], period: str | None) -> tuple[dict[str, bytes], list[str]]:
    """Draw each chart as PNG and as SVG. An SVG file holds its text as text, and needs no font.

    Returns:
        The contents by file names, which follow the titles and the period, and any warning.
    """
    drawn, warnings = pictures(charts)
    contents = {}
    for chart, picture in zip(charts, drawn, strict=True):
        stem = re.sub(r"[^\w.-]+", "_", f"{chart.title} {period or ''}").strip("_")
        if picture:
            contents[f"{stem}.png"] = marks.sealed_picture(picture)
        contents[f"{stem}.svg"] = marks.with_checksum(drawing.draw(chart).encode())
    return contents, warnings
