"""Periods and units as yearbooks write them."""

from datetime import date

import pytest

CLEAN = "地区,产值,人口\n北京,10.5,7\n天津,20.5,8\n河北,3.5,9\n"
HEADER, BODY = CLEAN.split("\n", 1)


def column_of(name, cells):
    return f"地区,{name},n\n" + "".join(f"区{n},{cell},7\n" for n, cell in enumerate(cells))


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
