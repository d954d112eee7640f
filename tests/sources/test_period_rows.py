"""The periods of a source have one order, or a run says that they have none."""

import polars as pl
import pytest

import eigenindex
from tests.pipeline.test_time import panel
from tests.sources.loads import ledger, load


def test_equal_periods_with_different_text_are_refused(project):
    frame = panel([-1.0, 0.0]).with_columns(year=pl.when(id=3, year=0).then(-0.0).otherwise("year"))
    project.index(frame, period="year")
    assert "equal values that are written differently" in project.refused()


def test_months_before_years_are_compared_in_order(project):
    out = project.index(panel(["112019", "122019", "012020"]), period="year").run().out
    assert "Top of the ranking in 012020" in out
    since = "SELECT DISTINCT previous_period FROM x_changes WHERE year = '012020'"
    assert project.value(since) == "122019"


@pytest.mark.parametrize(
    "periods",
    [
        ("Nov 2019", "Dec 2019", "Jan 2020"),
        ("Q3 2019", "Q4 2019", "Q1 2020"),
        ("Jan-20", "Feb-20", "Mar-20"),
    ],
)
def test_periods_that_end_in_their_year_have_one_order_everywhere(project, periods):
    first, second, last = periods
    out = ledger(project, first, second).load(load(last)).run().out
    assert f"Top of the ranking in {last}" in out
    steps = project.sql('SELECT DISTINCT previous_period, "when" FROM x_changes').rows()
    assert set(steps) == {(first, second), (second, last)}
    assert set(project.column('SELECT "when" FROM x_migration')) == {second, last}
    assert second in project.command("explain", "3").out
    index = eigenindex.fit(load(*periods), entity="id", period="when", indicators=list("abc"))
    assert tuple(index.rank(load(*periods))["when"].unique(maintain_order=True)) == periods


def test_a_period_that_takes_the_order_from_a_ledger_is_held_and_then_warned_of(project):
    ledger(project, "2020-3", "2020-4").load(load("2020-5-1"))
    assert "become empty for all of them" in project.run(code=3).err
    assert "no known order" in project.run("--accept").out


def test_periods_without_an_order_are_warned_of(project):
    project.index(load("Spring 2020", "Fall 2020"), period="when").run()
    assert "unordered_periods" in project.column("SELECT kind FROM x_notices WHERE level='warning'")


def test_two_spellings_of_a_period_in_one_load_are_refused(project):
    project.index(load("2020-4", "2020-5", "2020-05"), period="when")
    assert "'2020-05' beside '2020-5'" in project.refused()
