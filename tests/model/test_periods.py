"""The one ordering of periods, and the spellings that name one period."""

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
    ],
)
def test_periods_with_an_order(periods, kind):
    given = sorted(periods.split(";"), key=str if kind == "VARCHAR" else int)
    assert in_time_order(given, kind) == periods.split(";")


@pytest.mark.parametrize(
    "periods",
    [
        "31122019;31012020",
        "1219;0120",
        "Q419;Q120",
        "FY99;FY00",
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
