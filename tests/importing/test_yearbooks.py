"""Tables as yearbooks print them and offices keep them."""

from datetime import date

import pytest

CLEAN = "地区,产值,人口\n北京,10.5,7\n天津,20.5,8\n河北,3.5,9\n"
HEADER, BODY = CLEAN.split("\n", 1)
PANEL = "地区,年份,a\n北京,2019,1\n北京,2020,2\n天津,2019,3\n天津,2020,4\n"


def column_of(name, cells):
    return f"地区,{name},n\n" + "".join(f"区{n},{cell},7\n" for n, cell in enumerate(cells))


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


@pytest.mark.parametrize("row", ["栏次,1,2", "栏次,1,2=1+3", "甲,1,2", "1,2,3"])
def test_column_numbers_are_part_of_the_header(read, row):
    assert read(f"{HEADER}\n{row}\n{BODY}").frame.equals(read(CLEAN).frame)


def test_column_numbers_do_not_name_columns(read):
    frame = read(f"地区,收入,\n,城镇,农村\n栏次,1,2\n{BODY}").frame
    assert frame.columns == ["地区", "收入 城镇", "收入 农村"]


@pytest.mark.parametrize("rows", ["甲,1,2,3\n乙,5,4,6\n", "北京,1,2,3\n天津,5,4,6\n"])
def test_an_entity_whose_values_count_up_stays(read, rows):
    assert read(f"地区,a,b,c\n{rows}丙,7,9,8\n").frame.height == 3


@pytest.mark.parametrize(
    ("name", "cells", "values"),
    [
        ("月份", ["2020.1", "2020.10", "2020.11"], ["2020-01", "2020-10", "2020-11"]),
        ("ym", ["2020.1", "2020.10"], ["2020-01", "2020-10"]),
        ("month", ["2020.09", "2020.1"], ["2020-09", "2020-10"]),
        ("时间", ["2019.12", "2020.1"], ["2019-12", "2020-01"]),
        ("季度", ["2020.1", "2020.4"], ["2020-Q1", "2020-Q4"]),
        ("产值", ["2020.1", "1999.5"], [2020.1, 1999.5]),
        ("调查日期", ["20200304", "20201231"], [date(2020, 3, 4), date(2020, 12, 31)]),
        ("人口", ["20200304", "20201231"], [20200304, 20201231]),
        ("产值", ["1394.89亿元", "920 亿元", "0", "-"], [1394.89, 920.0, 0.0, None]),
        ("area", ["12 km²", "-3 km²"], [12, -3]),
        ("产量", ["1.5担", "2担", "3担"], [1.5, 2.0, 3.0]),
        ("班级", ["1班", "2班", "3班"], ["1班", "2班", "3班"]),
    ],
)
def test_periods_and_units(read, name, cells, values):
    assert read(column_of(name, cells)).frame[name].to_list() == values


def test_a_month_that_lost_its_zero_stops(refusal, workbook):
    months = [2020.1, 2020.9, 2020.1, 2020.11]
    book = workbook({"s": [["地区", "月份", "a"], *(["北京", month, 5] for month in months)]})
    assert "'2020.1' (row 2, column '月份') can be January or October" in refusal(book)
    assert "January or October" in refusal(column_of("月份", months))


def test_a_removed_unit_is_reported(read):
    assert read(column_of("x", ["1亿元", "2亿元"])).readings["x"] == ["亿元 removed"]


@pytest.mark.parametrize(
    ("odd", "cause"),
    [("3万元", "different units"), ("3元", "different units"), ("9000", "different units"),
     ("不详", "is not a number")],
)  # fmt: skip
def test_a_cell_without_the_columns_unit_stops(refusal, odd, cause):
    message = refusal(column_of("x", ["1亿元", "2亿元", odd]))
    assert f"'{odd}' (line 4" in message
    assert cause in message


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


@pytest.mark.parametrize("year", ["2020年①", "2020*", "2020 (p)", "2020¹", "2020e", "2020年[1]"])
def test_a_year_may_carry_a_footnote(read, year):
    table = read(f"地区,2019,{year}\n北京,1,2\n天津,3,4\n", years_to_rows=True)
    assert table.frame.rows() == read(PANEL).frame.rows()


@pytest.mark.parametrize(
    "footer", [["制表人：", "张三", 88886666], ["经办：", "张三", "盖章："], ["填表人", "张三"]]
)
def test_a_signature_is_a_note(read, workbook, footer):
    clean = read(CLEAN).frame
    table = read(workbook({"s": [clean.columns, *clean.rows(), [], footer]}))
    assert table.frame.equals(clean)
    assert any(f"Skipped row 6, below the table: {footer[0]}" in note for note in table.notes)


def test_a_footnote_is_no_part_of_a_name(read, save):
    marked = "Country,a\nBelgium (¹),1\nEstonia*,2\nMalta²,3\n"
    assert read(marked).frame["Country"].to_list() == ["Belgium", "Estonia*", "Malta"]
    joined = read(marked, save("Country,b\nBelgium,4\nEstonia,5\nMalta†,6\n", "b.csv")).frame
    assert joined.rows() == [("Belgium", 1, 4), ("Estonia", 2, 5), ("Malta", 3, 6)]


def test_a_name_that_says_nothing_alone_keeps_its_group(read, workbook):
    rows = [["地区", "收入", "", "寿命"], ["", "绝对数", "位次", ""]]
    rows += [["北京", 30.5, 1, 81], ["天津", 20.5, 2, 80], ["河北", 10.5, 3, 77]]
    book = workbook({"表": rows}, merge=[(0, 0, 1, 0), (0, 1, 0, 2), (0, 3, 1, 3)])
    assert read(book).frame.columns == ["地区", "收入 绝对数", "收入 位次", "寿命"]


def test_numbered_footnotes_are_dropped_only_to_match_names(read, save):
    first = "name,a\nChile (1),1\nPeru 2),2\nWard (1),3\nWard (2),4\n"
    second = save("name,b\nChile,5\nPeru[a],6\nWard (1),7\nWard (2),8\n", "b.csv")
    rows = [("Chile", 1, 5), ("Peru 2)", 2, 6), ("Ward (1)", 3, 7), ("Ward (2)", 4, 8)]
    assert read(first, second).frame.rows() == rows
