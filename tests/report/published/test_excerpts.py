"""The excerpts of long views are those of the whole."""

import polars as pl
import pytest

from eigenindex.report.published import excerpts
from tests.report.reading import embedded, part, report
from tests.support import factor_data

pytestmark = pytest.mark.usefixtures("drawn")


def test_a_long_ranking_is_summarised_and_moves_need_no_stored_inputs(project, monkeypatch):
    monkeypatch.setattr(excerpts, "MOST_LISTED", 100)
    monkeypatch.setattr(excerpts, "EACH_END", 20)
    monkeypatch.setattr(excerpts, "MOST_POINTS", 50)
    project.index(factor_data(400), keep_inputs=False, components=2).run()
    last = project.value("SELECT id FROM x_scores WHERE rank = 400")
    project.change(f"UPDATE t SET a = 12, b = 12, c = 12, d = 12, e = 12 WHERE id = {last}").run()
    out = report(project, "--lang", "zh")

    earlier, shown = embedded(out)["periods"]
    assert shown["rank"] == [*range(1, 21), *range(381, 401)]
    assert (shown["count"], shown["ends"], len(earlier["id"])) == (400, 20, 40)
    assert shown["profile"] == {"pillars": []}
    assert "400 个对象中抽取的 50 个" in part(out, "components")
    now = project.value(f"SELECT rank FROM x_scores WHERE id = {last}")
    assert f"{last} 400 {now} +{400 - now}" in part(out, "movement")
    assert "超过 2,000,000 个单元格" in part(out, "notes")


@pytest.mark.long
def test_a_missing_category_is_one_filled_value(project):
    kind = pl.when(pl.col("id") > 0).then(pl.format("k{}", pl.col("id") % 3))
    indicators = {"a": {}, "b": {}, "kind": "categorical"}
    project.index(factor_data(30).with_columns(kind=kind), indicators=indicators, missing="mean")
    project.run()
    assert "1 missing value was filled in" in part(report(project), "cautions")
