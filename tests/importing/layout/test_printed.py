"""Blocks side by side, and names that are written once for a group."""

import pytest

CLEAN = "地区,产值,人口\n北京,10.5,7\n天津,20.5,8\n河北,3.5,9\n"
HEADER, BODY = CLEAN.split("\n", 1)
PANEL = "地区,年份,a\n北京,2019,1\n北京,2020,2\n天津,2019,3\n天津,2020,4\n"


@pytest.mark.parametrize("title", ["", "表1,,,,,,单位：亿元\n"])
def test_blocks_side_by_side_are_stacked(read, title):
    table = read(f"{title}{HEADER},,{HEADER}\n北京,10.5,7,,河北,3.5,9\n天津,20.5,8,,,,\n")
    assert table.frame.equals(read(CLEAN).frame)
    assert any("Stacked 2 blocks" in note for note in table.notes)


def test_a_province_may_continue_in_the_next_block(read):
    assert read("省,市,x,省,市,x\n冀,保定,1,冀,唐山,3\n冀,沧州,2,晋,大同,4\n").frame.shape == (4, 3)


def test_blocks_about_the_same_entities_are_not_stacked(read, refusal):
    assert read("name,x,name,x\nA,1,A,2\nB,3,B,4\n").frame.shape == (2, 4)
    assert "2 blocks side by side" in refusal("name,x,name,x\nA,1,B,2\nB,3,A,4\n")


def test_a_name_or_year_written_once_is_filled_down(read):
    table = read("地区,年份,a\n北京,2019,1\n,2020,2\n天津,2019,3\n,2020,4\n")
    assert table.frame.equals(read(PANEL).frame)
    assert any("Filled 2 blank cells of '地区'" in note for note in table.notes)
    by_year = read("年份,地区,a\n2019,北京,1\n,天津,3\n2020,北京,2\n,天津,4\n")
    assert by_year.frame["年份"].to_list() == [2019, 2019, 2020, 2020]


def test_blanks_that_may_not_be_groups_are_not_filled(read, refusal):
    doubtful = "地区,年份,a\n北京,2019,1\n,2019,2\n天津,2019,3\n,2020,4\n"
    assert "merged cells" in refusal(doubtful)
    assert read(doubtful, text=("地区",)).frame["地区"].null_count() == 2
    assert read(PANEL + ",2021,5\n").frame["地区"][-1] is None
    assert read("bloc,name,a\nEU,FR,1\n,US,2\nAU,KE,3\n,JP,4\n").frame["bloc"].null_count() == 2
