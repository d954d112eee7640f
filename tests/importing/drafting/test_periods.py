"""A period is taken where the table proves it, and is asked about where it does not."""

import calendar

import numpy as np
import polars as pl
import pytest

from tests.importing.advice import advised
from tests.importing.drafting.regions import NAMES, regions
from tests.support import invoke


def stacked(**levels):
    """The regions once for each combination of the levels of some further columns."""
    table = pl.DataFrame({"region": NAMES})
    for name, values in levels.items():
        table = table.join(pl.DataFrame({name: values}), how="cross", maintain_order="left_right")
    generator = np.random.default_rng(0)
    level = generator.normal(size=table.height)
    measures = {name: (9 + level + generator.normal(size=table.height)).round(2) for name in "abc"}
    return table.with_columns(**measures)


@pytest.mark.parametrize(
    ("parts", "last"),
    [
        ({"month": [9, 10, 11]}, "2021-11"),
        ({"month": calendar.month_name[9:12]}, "2021-11"),
        ({"quarter": [1, 2, 3]}, "2021-Q3"),
        ({"month": [1, 2], "day": [1, 15]}, "2021-02-15"),
    ],
)
def test_a_year_and_its_parts_are_one_period(draft, parts, last):
    drafted = draft(stacked(year=[2020, 2021], **parts).write_csv())
    assert (drafted.definition["entity"], drafted.definition["period"]) == ("region", "period")
    assert list(drafted.definition["indicators"]) == list("abc")
    assert drafted.rows["period"].max() == last


@pytest.mark.long
def test_a_long_table_with_a_year_and_a_month_runs(draft):
    table = stacked(year=[2020, 2021], month=[1, 2, 3])
    long = table.unpivot(list("abc"), index=["region", "year", "month"], variable_name="indicator")
    assert draft(long.write_csv()).definition["period"] == "period"
    assert invoke("run", "x.yaml").code == 0


def test_a_date_with_decimals_is_no_indicator(draft):
    table = stacked(year=[2020, 2021], month=[1, 2, 3])
    table = table.with_columns(date=pl.col("year") + (pl.col("month") - 1) / 12)
    assert list(draft(table.write_csv()).definition["indicators"]) == list("abc")


def test_the_period_can_be_named(draft, question):
    file = stacked(jaar=[2020, 2021], maand=[1, 2]).write_csv()
    assert draft(file, "--period", "jaar", "--period", "maand").rows["period"].min() == "2020-01"
    assert "a year and then its month" in question(file, "--period", "a", "--period", "jaar")
    rounds = draft(stacked(stage=["first", "second"]).write_csv(), "--period", "stage").definition
    assert (rounds["entity"], rounds["period"]) == ("region", "stage")


def test_dates_of_events_are_asked_about(draft, question):
    days = pl.Series(np.arange(60) * 7 % 20).cast(pl.Date)
    file = stacked(visit=[1, 2, 3]).drop("visit").with_columns(laid=days)
    file = file.with_columns(pl.col("region").shuffle(seed=0)).unique(
        ["region", "laid"], maintain_order=True
    )
    together, within = advised(question(file.write_csv()))
    assert draft(file.write_csv(), *together).definition["entity"] == ["region", "laid"]
    assert draft(file.write_csv(), *within).definition["period"] == "laid"


def test_the_years_of_unnamed_rows_are_asked_about(draft, question):
    file = stacked(year=[2020, 2021]).drop("region").write_csv()
    within, together = advised(question(file))
    assert draft(file, *within).definition["period"] == "year"
    assert "period" not in draft(file, *together).definition


def test_seasons_in_a_header_saved_by_pandas(draft, question):
    seasons = regions(0).hstack(regions(1).drop("region").rename(str.upper))
    header = ",2021-22,2021-22,2021-22,2022-23,2022-23,2022-23\n,a,b,c,a,b,c\nTeam,,,,,,\n"
    file = header + seasons.write_csv(include_header=False)
    assert "add --years-to-rows" in question(file)
    turned = draft(file, "--years-to-rows")
    assert (turned.definition["entity"], turned.definition["period"]) == ("Team", "period")
    assert (list(turned.definition["indicators"]), turned.rows.height) == (list("abc"), 40)
    assert len(draft(file, "--period", "none").definition["indicators"]) == 6


def test_a_few_series_under_any_heading_are_offered_where_one_measure_is_too_few(draft, question):
    table = stacked(source=["Coal", "Wind", "Sun"]).select("source", "a")
    file = table.with_columns(year=2000 + pl.int_range(60) // 3).write_csv()
    (as_series,) = advised(question(file))
    assert list(draft(file, *as_series).definition["indicators"]) == ["Coal", "Wind", "Sun"]


def test_years_of_two_digits_are_asked_about_too(question):
    assert "--period 'year'" in question(stacked(year=[78, 85]).drop("region").write_csv())


def test_a_duration_is_no_key(draft):
    days = np.random.default_rng(0).integers(10, 2500, 120)
    table = stacked(grade=["low", "mid", "top"], arm=["drug", "none"]).drop("region")
    drafted = draft(table.with_columns(time=days).write_csv(), "--keep-column", "time")
    assert drafted.definition["entity"] == "row"
    assert list(drafted.definition["indicators"]) == [*"abc", "time"]


def test_the_number_of_a_panels_entity_may_stand_last(draft):
    table = stacked(year=[2020, 2021, 2022]).drop("region")
    cubes = {name * 2: pl.col(name) ** 3 for name in "abc"}
    definition = draft(table.with_columns(**cubes, v=pl.int_range(60) // 3).write_csv()).definition
    assert (definition["entity"], definition["period"]) == ("v", "year")


def test_a_year_in_which_hardly_any_entity_recurs_is_asked_about(question):
    journals = regions().with_columns(
        pl.col("region").replace("Region B", "Region A"), year=1990 + pl.int_range(20) % 6
    )
    assert "'year' may be the period" in question(journals.write_csv())
