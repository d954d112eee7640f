"""Footnotes on years and on names, when tables are reshaped and matched."""

import pytest

CLEAN = "地区,产值,人口\n北京,10.5,7\n天津,20.5,8\n河北,3.5,9\n"
HEADER, BODY = CLEAN.split("\n", 1)
PANEL = "地区,年份,a\n北京,2019,1\n北京,2020,2\n天津,2019,3\n天津,2020,4\n"


@pytest.mark.parametrize("year", ["2020年①", "2020*", "2020 (p)", "2020¹", "2020e", "2020年[1]"])
def test_a_year_may_carry_a_footnote(read, year):
    table = read(f"地区,2019,{year}\n北京,1,2\n天津,3,4\n", years_to_rows=True)
    assert table.frame.rows() == read(PANEL).frame.rows()


def test_a_footnote_is_no_part_of_a_name(read, save):
    marked = "Country,a\nBelgium (¹),1\nEstonia*,2\nMalta²,3\n"
    assert read(marked).frame["Country"].to_list() == ["Belgium", "Estonia*", "Malta"]
    joined = read(marked, save("Country,b\nBelgium,4\nEstonia,5\nMalta†,6\n", "b.csv")).frame
    assert joined.rows() == [("Belgium", 1, 4), ("Estonia", 2, 5), ("Malta", 3, 6)]


def test_numbered_footnotes_are_dropped_only_to_match_names(read, save):
    first = "name,a\nChile (1),1\nPeru 2),2\nWard (1),3\nWard (2),4\n"
    second = save("name,b\nChile,5\nPeru[a],6\nWard (1),7\nWard (2),8\n", "b.csv")
    rows = [("Chile", 1, 5), ("Peru 2)", 2, 6), ("Ward (1)", 3, 7), ("Ward (2)", 4, 8)]
    assert read(first, second).frame.rows() == rows
