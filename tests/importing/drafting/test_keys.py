"""The rows are named by what a reader can read, and crossed keys are asked about."""

import numpy as np
import polars as pl
import pytest

from tests.importing.advice import advised
from tests.importing.drafting.regions import NAMES, regions


@pytest.mark.parametrize(
    "form", ["POLYGON ((-89.{} 39.97, -89.1 40.2))", "https://example.org/{}", "word " * 20 + "{}"]
)
def test_shapes_links_and_prose_name_no_rows(draft, form):
    table = regions().select(pl.format(form, pl.int_range(20)).alias("what"), pl.all())
    assert draft(table.write_csv()).definition["entity"] == "region"


def ballots():
    """Four candidates in each region, beside figures of the region alone."""
    candidates = pl.DataFrame({"place_on_list": [1, 2, 3, 4], "who": ["Ash", "Elm", "Fir", "Oak"]})
    table = regions().join(candidates, how="cross", maintain_order="left_right")
    return table.with_columns(votes=np.random.default_rng(0).uniform(5, 40, 80).round(2))


@pytest.mark.long
def test_a_key_with_figures_of_its_own_is_the_entity(draft, question):
    file = ballots().write_csv()
    as_series, *_, both = advised(question(file))
    (value,) = advised(question(file, *as_series))
    drafted = draft(file, *as_series, *value)
    assert list(drafted.definition["indicators"]) == ["Ash", "Elm", "Fir", "Oak"]
    assert list(draft(file, *both).definition["indicators"]) == ["a", "b", "c", "votes"]


@pytest.mark.parametrize("separator", [" ", "\t"])
def test_a_table_of_r_has_no_heading_over_its_names(read, separator):
    rows = regions().write_csv(include_header=False, separator=separator, quote_style="non_numeric")
    frame = read(separator.join(['"a"', '"b"', '"c"']) + "\n" + rows).frame
    assert frame.columns[1:] == list("abc")
    assert frame.to_series(0).to_list() == NAMES


def test_a_footnote_with_a_slash_is_no_part_of_a_name(read):
    frame = read("state,a\nAlaska 3/,1\nOhio,2\nUtah,4\n").frame
    assert frame["state"].to_list() == ["Alaska", "Ohio", "Utah"]


def test_one_more_skipped_line_is_no_range(read):
    notes = read("Title\n" * 13 + regions().write_csv()).notes
    assert "Skipped line 13, above the header: Title" in map(str, notes)


def test_a_number_that_crosses_the_entities_may_be_the_period(draft, question):
    farms = regions(3).with_columns(farm=pl.int_range(1, 21))
    waves = [farms.with_columns(pl.col(*"abc") + wave / 4, t=wave) for wave in (1, 2, 3)]
    file = pl.concat(waves).select("t", "farm", *"abc").write_csv()
    by_period, together = advised(question(file))
    panel = draft(file, *by_period).definition
    assert (panel["entity"], panel["period"]) == ("farm", "t")
    assert draft(file, *together).definition["entity"] == ["t", "farm"]


def test_an_answer_that_begins_with_all_is_no_total_among_records(draft):
    generator = np.random.default_rng(0)
    levels = {
        "history": ["all paid back", "late", "critical"],
        "purpose": ["car", "radio", "repairs", "school"],
        "savings": ["little", "some", "much"],
        "job": ["clerk", "farmer", "driver"],
        "housing": ["own", "rent", "free"],
    }
    answers = {name: generator.choice(choices, 120) for name, choices in levels.items()}
    figures = {name: generator.uniform(10, 90, 120).round(2) for name in "ab"}
    drafted = draft(pl.DataFrame(answers | figures).write_csv())
    assert drafted.definition["entity"] == "row"
    assert drafted.rows.height == 120


def test_rows_can_be_ranked_as_they_are_where_no_other_answer_keeps_them(draft, question):
    units = pl.Series("unit", ["kg", "tonnes"] * 10)
    file = regions().drop("region").with_columns(units).write_csv()
    *_, as_they_are = advised(question(file))
    assert as_they_are == ["--entity", "none"]
    drafted = draft(file, *as_they_are)
    assert drafted.definition["entity"] == "row"
    assert drafted.rows.height == 20


def test_headings_that_differ_in_case_are_one_series(read):
    file = "town,Score 2019,score 2020,jobs 2019,jobs 2020\nAvon,1,2,3,4\nBray,5,6,7,8\n"
    frame = read(file, years_to_rows=True).frame
    assert frame.columns == ["town", "year", "Score", "jobs"]
    assert frame["Score"].to_list() == [1, 2, 5, 6]


def test_a_name_for_the_values_is_advised_only_where_it_helps(refusal):
    file = "town,jobs,jobs 2019,jobs 2020\nAvon,1,2,3\nBray,5,6,7\n"
    message = refusal(file, years_to_rows=True)
    assert "second column called 'jobs'" in message
    assert "--value-name" not in message


def departments():
    """Five departments over twelve years, under keys like `1_95`."""
    keys = pl.DataFrame({"id": ["1_1", "1_3", "1_8", "1_38", "1_95"], "Dept": [1, 3, 8, 38, 95]})
    table = keys.join(pl.DataFrame({"year": range(2001, 2013)}), how="cross")
    sales, visits = np.random.default_rng(0).uniform(10, 90, (2, 60)).round(2)
    return table.with_columns(sales=sales, visits=visits)


def test_a_number_that_is_part_of_the_key_is_a_code(draft):
    drafted = draft(departments().write_csv())
    assert list(drafted.definition["indicators"]) == ["sales", "visits"]
    assert "'Dept' (a code)" in drafted.out


def test_numbered_entities_are_not_offered_as_indicators(question):
    asked = question(departments().drop("visits").write_csv(), "--drop-column", "Dept")
    assert "needs 2 or more indicators, and has 'sales'" in asked
    assert not advised(asked)


def test_numbers_that_pass_over_a_few_rows_are_still_the_key(draft):
    rows = regions().with_columns(region=pl.int_range(20)).write_csv(include_header=False)
    file = "label,a,b,c\ntest_year,2010,2010,2010\n" + rows
    drafted = draft(file, "--missing", "test_year")
    assert drafted.rows["label"].to_list() == list(range(20))


def test_data_to_the_right_of_their_headings_are_refused(refusal):
    rows = regions().select(pl.lit(None), pl.all()).write_csv(include_header=False)
    assert "'region' is empty, and column 5 has values" in refusal("region,a,b,c,\n" + rows)


def test_an_empty_column_alone_is_no_shift(read):
    table = regions().select(pl.lit(None).alias("notes"), pl.all())
    assert read(table.write_csv()).frame.height == 20
