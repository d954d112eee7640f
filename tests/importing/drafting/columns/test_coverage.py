"""A draft gives up the emptiest columns or periods, and fills nothing in."""

import numpy as np
import polars as pl
import pytest

from tests.importing.drafting.regions import blank, directions, drafted, panel, regions


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_named_column_stays_whatever_its_gaps():
    frame = regions().with_columns(blank("b", pl.int_range(20) > 13))
    definition, _, _ = drafted(frame, lower=["b"], rest="higher")
    assert directions(definition) == {"a": "higher", "b": "lower", "c": "higher"}
    assert definition.max_excluded == 0.35


def test_a_column_with_many_gaps_is_left_out_and_one_with_few_stays():
    row = pl.int_range(20)
    definition, text, _ = drafted(regions().with_columns(blank("a", row < 2), blank("b", row > 9)))
    assert list(definition.indicators) == ["a", "c"]
    assert "# b: unset  # missing in 10 of 20 rows" in text
    assert "Unranked for a gap: 2 of 20 rows" in text
    assert "uncomment it" in text
    assert "To fill gaps instead" in text


def test_a_column_that_costs_many_rows_is_left_out_with_a_note_and_can_be_kept(draft):
    file = regions().with_columns(blank("b", pl.int_range(20) > 14)).write_csv()
    unasked = draft(file)
    assert list(unasked.definition["indicators"]) == ["a", "c"]
    assert "Left out so that more rows are ranked: 'b'. To use" in unasked.out
    kept = draft(file, "--keep-column", "b").definition
    assert list(kept["indicators"]) == ["a", "b", "c"]
    assert kept["max_excluded"] == 0.3


def test_an_empty_period_is_left_out():
    early = pl.col("year") == 2019
    definition, _, rows = drafted(panel().with_columns(blank("a", early), blank("b", early)))
    assert list(definition.indicators) == ["a", "b", "c"]
    assert set(rows["year"]) == {2020, 2021}


def test_gaps_everywhere_raise_the_allowance():
    row = pl.int_range(20)
    definition, _, _ = drafted(regions().with_columns(blank(name, row < 6) for name in "abc"))
    assert definition.max_excluded == 0.35


def test_filling_is_advised_only_for_rows_that_it_would_rank():
    row = pl.int_range(20)
    _, text, _ = drafted(regions().with_columns(blank(name, row < 2) for name in "ab"))
    assert "Unranked for a gap: 2 of 20 rows" in text
    assert "set `missing`" not in text


def decade_with_gaps_in_b(years):
    table = pl.concat(regions(year).with_columns(year=year) for year in range(2010, 2020))
    return table.with_columns(blank("b", pl.col("year").is_in(years)))


def test_the_latest_periods_go_before_a_column_that_has_ended():
    definition, _, rows = drafted(decade_with_gaps_in_b([2018, 2019]))
    assert list(definition.indicators) == ["a", "c"]
    assert rows["year"].n_unique() == 10


def test_a_latest_period_that_lacks_most_columns_is_left_out():
    table = decade_with_gaps_in_b([2019]).with_columns(blank("c", pl.col("year") == 2019))
    definition, text, rows = drafted(table)
    assert list(definition.indicators) == ["a", "b", "c"]
    assert rows["year"].max() == 2018
    assert "set `missing`" not in text


def test_filling_a_period_is_advised_with_the_edit_that_it_needs(draft):
    out = " ".join(draft(decade_with_gaps_in_b([2010]).write_csv()).out.split())
    assert "To rank 2010 too, take each off the query's list and set `missing`" in out
    assert "`gates.source_change`" in out
    assert "To fill gaps instead" not in out


def test_the_advice_to_fill_columns_gives_the_min_observed_that_loses_no_row(draft):
    generator = np.random.default_rng(1)
    table = regions().with_columns(d=generator.random(20), e=generator.random(20))
    gappy = table.with_columns(blank(name, pl.int_range(20) > 5) for name in "cde")
    printed = " ".join(draft(gappy.write_csv()).out.split())
    assert "14 rows would have too few values" in printed
    assert "`min_observed: 0.4`" in printed
    assert "min_observed" not in draft(gappy.drop("d", "e").write_csv()).out
