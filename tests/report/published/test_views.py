"""The views are read as each period and each model had them."""

import pytest

from tests.report import reading
from tests.report.panels import states_panel, yearly_panel
from tests.report.reading import embedded, part, report

pytestmark = pytest.mark.usefixtures("drawn")


def test_a_panel_shows_one_periods_model_movers_and_history(project):
    keys = {"entity": ["state", "id"], "period": "year", "fit": "per_period"}
    project.index(states_panel(), **keys, method="squared_loadings", components=2).run()
    out = report(project, "--period", "2020")

    best = project.sql("FROM x_scores WHERE year = 2020 AND rank = 1").row(0, named=True)
    assert f"In 2020, {best['state']} / {best['id']} ranks first of 20" in part(out, "answer")
    assert "cannot be compared across periods" in part(out, "cautions")
    kmo = "FROM x_diagnostics SELECT value WHERE statistic = 'kmo' AND subject IS NULL"
    assert f"{project.value(f'{kmo} AND year = 2020'):.3f}" in part(out, "paragraph")
    mover = project.sql("FROM x_changes WHERE year = 2020 ORDER BY rank_change, state, id LIMIT 1")
    state, name, before, after = mover.select("state", "id", "rank_before", "rank_after").row(0)
    assert f"{state} {name} {before} {after} +{before - after}" in part(out, "movement")
    earlier = project.value(f"SELECT rank FROM x_scores WHERE year = 2019 AND id = {best['id']}")
    data = embedded(out)
    assert [period["label"] for period in data["periods"]] == ["2019", "2020", "2021"]
    first, shown, _ = data["periods"]
    assert data["shown"] == 1
    assert first["rank"][first["id"].index(shown["id"][0])] == earlier
    assert "2019, 2020 and 2021" in project.command("report", "--period", "1999", code=2).err


def test_text_periods_are_taken_in_order_of_time(project):
    project.index(states_panel(["2020-9", "2020-10"]), period="year", components=1).run()
    out = report(project)
    assert "In 2020-10," in part(out, "answer")
    assert "since 2020-9" in part(out, "movement")


@pytest.mark.long
def test_a_ledger_says_that_it_mixes_models_in_later_runs_too(project):
    project.index(
        yearly_panel([2019, 2020]), period="year", accumulate=True, frozen=True, gates="off"
    )
    project.run("--refit")
    project.load(yearly_panel([2021])).run()
    assert "One model scored every period" in part(report(project), "paragraph")
    project.load(yearly_panel([2022])).run("--refit")
    project.load(yearly_panel([2023])).run()
    page = report(project)
    assert "keep the scores of an earlier model" in part(page, "paragraph")
    assert "pooled" not in part(page, "paragraph")
    assert "Scores of the top 8 over time" not in reading.charts(page)
