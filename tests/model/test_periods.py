"""The one ordering of periods, and the spellings that name one period."""

from datetime import date, timedelta

import pytest

from eigenindex.model.periods import (
    in_time_order,
    is_written_unlike,
    period_meant,
    positions,
    skips_a_period,
)


@pytest.mark.parametrize(
    ("periods", "kind"),
    [
        ("112019;122019;012020", "VARCHAR"),
        ("112019;122019;12020", "INTEGER"),
        ("20209;202010;20211", "VARCHAR"),
        ("201912;202001", "BIGINT"),
        ("-2;-1;0;10", "INTEGER"),
        ("M9;M10;M11", "VARCHAR"),
        ("1912;2001", "VARCHAR"),
        ("12/2019;01/2020", "VARCHAR"),
        ("Nov 2019;Dec 2019;Jan 2020;Apr 2020", "VARCHAR"),
        ("August 2019;Sept 2019;MAY 2020", "VARCHAR"),
        ("2019-Dec;2020-Jan;2020-Feb", "VARCHAR"),
        ("31 Dec 2019;2 Jan 2020;15 Jan 2020", "VARCHAR"),
        ("Q3 2019;Q4 2019;Q1 2020", "VARCHAR"),
        ("4Q2019;1Q2020", "VARCHAR"),
        ("2021Q1;2021q2;2021Q3", "VARCHAR"),
        ("Jan-20;Feb-20;Mar-20;Apr-20", "VARCHAR"),
        ("Dec 19;Jan 20", "VARCHAR"),
        ("19-Nov;19-Dec;20-Jan", "VARCHAR"),
        ("Nov-99;Dec-99;Jan-00", "VARCHAR"),
        ("Jun-16;Jun-18;Jun-20", "VARCHAR"),
        ("Q3 19;Q4 19;Q1 20", "VARCHAR"),
        ("Q419;Q120", "VARCHAR"),
        ("FY19 Q4;FY20 Q1", "VARCHAR"),
        ("W52 19;W01 20", "VARCHAR"),
        ("11/19;12/19;01/20", "VARCHAR"),
        ("FY98;FY99;FY00", "VARCHAR"),
        ("30/11/2019;31/12/2019;31/01/2020", "VARCHAR"),
        ("11/30/2019 00:00;12/31/2019 00:00;1/31/2020 00:00", "VARCHAR"),
        ("01.11.2019;01.12.2019;01.01.2020", "VARCHAR"),
        ("30-Nov-19;31-Dec-19;31-Jan-20", "VARCHAR"),
        ("31122019;31012020", "VARCHAR"),
        ("31122019;1022020", "INTEGER"),
        ("-2;-1;0", "VARCHAR"),
    ],
)
def test_periods_with_an_order(periods, kind):
    given = sorted(periods.split(";"), key=str if kind == "VARCHAR" else int)
    assert in_time_order(given, kind) == periods.split(";")


@pytest.mark.parametrize(
    "periods",
    [
        "01022020;02012020",
        "1219;0120",
        "FY95;FY05",
        "Jan 22;Jan 29;Feb 05",
        "Jan 31;Feb 28;Mar 31",
        "Jan;Feb",
        "FY2019 Jul;FY2019 Jan",
        "FY19 Jul;FY19 Jan",
        "Wave 1 Day 10;Wave 1 Day 11;Wave 2 Day 10",
        "2020-5;2020-05",
        "05/01/2020;06/03/2020;04/09/2020",
        "01/02/2020;02/01/2020",
        "H1 2020;Q3 2020",
        "Marketing 2020;Junior 2020",
        "before;BEFORE",
    ],
)
def test_periods_without_one(periods):
    assert in_time_order(sorted(periods.split(";")), "VARCHAR") is None


@pytest.mark.parametrize(
    "spellings",
    [
        "2020-5;2020-05;2020/05;202005;20205;May 2020;5/2020;２０２０-５",
        "2019Q1;2019q1;2019-Q1;Q1 2019",
        "FY2020;FY 2020;fy2020",
        "Wave 1;wave 01",
    ],
)
def test_spellings_of_one_period(spellings):
    assert len(set(map(period_meant, spellings.split(";")))) == 1


def test_other_periods_are_told_apart():
    periods = "2020;2020+;2020-1;2020-10;2020Q1;2020H1;2020-1-11;2020-11-1;t1;t-1;t+1;-1;1;10;100"
    assert len(set(map(period_meant, periods.split(";")))) == len(periods.split(";"))


@pytest.mark.parametrize(
    ("period", "others", "unlike"),
    [
        ("2021Q2", ["2021Q1"], False),
        ("2021q2", ["2021Q1"], True),
        ("2021-Q2", ["2020Q4", "2021Q1"], True),
        ("21Q2", ["2020Q4", "2021Q1"], True),
        ("Feb 2020", ["Jan 2020"], False),
        ("2020-10", ["2020-9"], False),
        ("follow-up", ["baseline"], False),
    ],
)
def test_a_period_that_breaks_the_pattern(period, others, unlike):
    assert is_written_unlike(period, others) == unlike


def test_steps_between_periods_that_end_in_their_year():
    months = ["Oct 2019", "Nov 2019", "Dec 2019", "Jan 2020"]
    assert not skips_a_period([*months, "Feb 2020"])
    assert skips_a_period([*months, "Mar 2020"])
    first, second, third = positions(["Q3 2019", "Q4 2019", "Q2 2020"])
    assert third - second == 2 * (second - first)


@pytest.mark.parametrize(
    "style", ["%b-%y", "%y %B", "%m/%y", "%d/%m/%Y", "%m/%d/%Y", "%d-%b-%y", "%d.%m.%y", "%y-%m-%d"]
)
def test_months_are_in_order_however_many_there_are(style):
    months = [date(1998 + count // 12, count % 12 + 1, 1) for count in range(12 * 29)]
    for first in (0, 23, 155, 263):
        for count in (2, 3, 14, 80):
            labels = [month.strftime(style) for month in months[first : first + count]]
            assert in_time_order(sorted(labels), "VARCHAR") == labels
            assert not skips_a_period(labels)


@pytest.mark.parametrize("style", ["%b %d", "%d-%b", "%m/%d", "%d/%m/%y", "%m/%d/%Y"])
@pytest.mark.parametrize("step", [1, 7, 14])
def test_days_are_never_put_in_a_wrong_order(style, step):
    for first in range(0, 365, 11):
        for count in (2, 3, 6, 25):
            days = [date(2019, 1, 1) + timedelta(first + step * n) for n in range(count)]
            labels = [day.strftime(style) for day in days]
            assert in_time_order(sorted(labels), "VARCHAR") in (labels, None)


def test_steps_between_periods_with_a_short_year():
    assert skips_a_period(["Oct-19", "Nov-19", "Dec-19", "Jan-20", "Mar-20"])
    first, second, third = positions(["31/12/2019", "02/01/2020", "06/01/2020"])
    assert third - second == 2 * (second - first)


@pytest.mark.parametrize(
    ("periods", "skips"),
    [
        ("2000 2005 2010 2020", True),
        ("2000 2005 2020", False),
        ("201910 201911 201912 202001", False),
        ("201910 201911 201912 202002", True),
        ("102019 112019 122019 012020", False),
        ("2019Q2 2019Q3 2019Q4 2020Q1", False),
        ("2019Q2 2019Q3 2019Q4 2020Q2", True),
        ("2019-W50 2019-W51 2019-W52 2020-W01", False),
        ("2019-12-31 2020-01-31 2020-02-29 2020-03-31", False),
        ("2019-12-31 2020-01-31 2020-02-29 2020-04-30", True),
        ("2024-01-01 2024-01-08 2024-01-15 2024-01-29", True),
        ("2024-01-03 2024-01-04 2024-01-05 2024-01-09", False),
        ("20240127 20240128 20240129 20240131", True),
        ("20240129 20240130 20240131 20240201", False),
    ],
)
def test_skipped_periods(periods, skips):
    assert skips_a_period(periods.split()) == skips
