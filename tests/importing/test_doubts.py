"""A shape that is in doubt stops a draft, with advice that works. No option is passed over."""

from pathlib import Path

import polars as pl
import pytest

from tests.importing.advice import advised
from tests.importing.publishers import PLACES, SERIES, VALUES, text

CASES = Path(__file__).parent / "cases"
SCALES = [1000, 1, 30]
WIDE = text([["place", *SERIES], *zip(PLACES, *VALUES[:, :, 0].T, strict=True)])


@pytest.mark.parametrize("options", [(), ("--series", "column_1")])
def test_provinces_as_columns_are_the_entities(draft, options):
    drafted = draft(CASES / "across_zh.csv", *options)
    assert list(drafted.definition["indicators"]) == ["研发人员", "研发经费", "专利数"]
    assert (drafted.definition["entity"], drafted.definition["period"]) == ("entity", "year")
    assert drafted.rows.select("entity", "year").n_unique() == 30


def test_an_import_turns_such_a_table_when_told(read):
    frame = read(CASES / "across_zh.csv", series=("column_1",)).frame
    assert frame.shape == (30, 5)
    assert (2020, "北京", 15.76, 403.13, 69.08) in frame.rows()


def test_unknown_places_as_columns_are_asked_about(draft, question):
    rows = [[name, *VALUES[:, number, 0] * SCALES[number]] for number, name in enumerate(SERIES)]
    file = text([["", *PLACES], *rows])
    turned, as_it_is = advised(question(file))
    assert list(draft(file, *turned).definition["indicators"]) == SERIES
    assert list(draft(file, *as_it_is).definition["indicators"]) == PLACES


def test_series_in_different_units_are_never_ranked_together(draft):
    definition = draft(CASES / "series_units_it.csv").definition
    assert (definition["entity"], definition["period"]) == ("TERRITORIO", "year")
    assert list(definition["indicators"]) == ["Speranza di vita", "Reddito", "Laureati"]


def test_series_of_different_sizes_under_an_unknown_heading_are_asked_about(draft, question):
    rows = [
        [place, name, *VALUES[row, number] * SCALES[number]]
        for row, place in enumerate(PLACES)
        for number, name in enumerate(SERIES)
    ]
    file = text([["gmina", "cecha", "miasto", "wieś"], *rows])
    assert draft(file, "--where", "cecha=Output").rows.height == 9
    assert ["--where", "cecha=Output"] in advised(question(file))


def test_rates_among_counts_are_offered_and_nothing_that_cannot_run(draft, question):
    where, as_they_are = advised(question(CASES / "state_total.csv"))
    assert draft(CASES / "state_total.csv", *as_they_are).rows.height
    assert where == ["--where", "column_3=Rate per 100,000"]
    drafted = draft(CASES / "state_total.csv", *where)
    assert (drafted.definition["entity"], drafted.rows.height) == ("State", 8)


def test_where_no_choice_works_the_obstacle_is_named(question):
    said = question(CASES / "state_total.csv", "--higher", "Arson")
    assert "no column 'Arson'" in said
    assert not advised(said)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--series", "place", "--entity", "place"], "--series"),
        (["--value", "Output"], "no column names its series"),
        (["--missing", "Outpt=9"], "Did you mean 'Output'"),
    ],
)
def test_an_option_that_cannot_be_honoured_is_an_error(question, options, cause):
    assert cause in question(WIDE, *options)


def test_an_option_for_another_format_is_an_error(refusal, tmp_path):
    pl.DataFrame({"a": [1]}).write_parquet(tmp_path / "t.parquet")
    assert "--header-row does not apply" in refusal(tmp_path / "t.parquet", header_row=2)
