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
