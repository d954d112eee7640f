"""Real panels growing a year at a time pass the default gates."""

import polars as pl
import pytest
from numpy.testing import assert_array_equal

from tests.reference.test_published import MARGINALISATION, conapo
from tests.support import shared

DEVELOPMENT = {
    "electricity_access_pct": "higher",
    "internet_pct": "higher",
    "gdp_pc_usd": "higher",
    "infant_mortality": "lower",
    "life_expectancy": "higher",
}


def countries():
    return shared("wdi_panel_2000_2015.csv").filter(pl.col("region").fill_null("") != "")


def add_each_year(project, frame, true_break, reason):
    """Every year passes but the one in which the data themselves break."""
    for year in frame["year"].unique().sort():
        project.load(frame.filter(pl.col("year") <= year))
        if year == true_break:
            assert reason in project.run(code=3).err
            project.run("--accept")
        else:
            project.run()


@pytest.mark.long
def test_states(project):
    project.define(entity="CVE_ENT", period="year", indicators=MARGINALISATION)
    add_each_year(project, conapo("conapo_states_1990_2015.csv"), 2015, "'PL<5000' repeats")
    assert project.value("SELECT scores_revised FROM x_runs WHERE is_current") == 5 * 32


@pytest.mark.long
def test_countries(project):
    project.define(entity="iso3", period="year", indicators=DEVELOPMENT)
    # After the earthquake, Haiti's life expectancy is 46 years in place of 62.
    add_each_year(project, countries(), 2010, "Look at HTI.")


def test_a_base_year_keeps_the_past_and_changes_add_up(project):
    project.define(entity="iso3", period="year", indicators=DEVELOPMENT, fit={"base": [2005]})
    query = "SELECT score FROM x_scores WHERE year < 2015 ORDER BY iso3, year"
    project.load(countries().filter(pl.col("year") < 2015)).run()
    before = project.column(query)
    assert "revised 0 scores and 0 ranks" in project.load(countries()).run().out
    assert abs(project.column(query) - before).max() < 1e-12
    changes = project.sql(
        "FROM x_changes JOIN (SELECT iso3, year, sum(score_change) AS parts "
        "FROM x_change_parts GROUP BY ALL) USING (iso3, year)"
    )
    assert len(changes) > 2500
    assert (
        changes["parts"] + changes["score_from_model"] - changes["score_change"]
    ).abs().max() < 1e-9
    causes = changes["rank_from_own"] + changes["rank_from_others"] + changes["rank_from_model"]
    assert_array_equal(causes, changes["rank_after"] - changes["rank_before"])


def test_a_suspect_cell_is_reported_without_holding(project):
    indicators = DEVELOPMENT | {"edu_spend_pct_gdp": "higher"}
    project.index(
        countries(), entity="country", period="year", indicators=indicators, missing="mean"
    )
    assert "suspect cell" in project.run().out
    assert project.figure("suspect_cell", "Senegal / 2010: edu_spend_pct_gdp") < 0.6
    assert project.value("SELECT count(*) FROM x_diagnostics WHERE statistic = 'suspect_cell'") < 20
