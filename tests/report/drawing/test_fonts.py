"""A picture is drawn only with fonts that have its characters."""

import pytest
from matplotlib import font_manager

from eigenindex.report.blocks import Chart
from eigenindex.report.drawing import charts, fonts


def test_no_box_is_drawn_for_a_character_that_no_font_has(monkeypatch):
    bundled = [one for one in font_manager.fontManager.ttflist if "mpl-data" in one.fname]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", bundled)
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    with pytest.raises(fonts.NoFontError, match=r"京北.*fonts-noto-cjk"):
        charts.picture(Chart("bar", "", ["北京"], [("", [1.0])]))
    assert fonts.families_for("São Paulo − α") == ["DejaVu Sans"]
