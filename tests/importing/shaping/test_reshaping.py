"""Years into rows, and series into columns."""

import pytest

GDP = "地区,2017年,2016年\n北京,3,2\n天津,1.5,..\n"


@pytest.mark.parametrize("years", ["2017,2016", "2017年,2016年", "2017 [YR2017],2016 [YR2016]"])
def test_years_become_rows(read, save, years):
    frame = read(save(GDP.replace("2017年,2016年", years), "gdp.csv"), years_to_rows=True).frame
    assert frame.columns == ["地区", "year", "gdp"]
    assert frame.rows() == [
        ("北京", 2016, 2),
        ("北京", 2017, 3),
        ("天津", 2016, None),
        ("天津", 2017, 1.5),
    ]


def test_the_values_are_named_by_the_title_or_the_option(read):
    titled = "指标：生产总值(亿元)\n" + GDP
    assert read(titled, years_to_rows=True).frame.columns[-1] == "生产总值(亿元)"
    assert read(titled, years_to_rows=True, value_name=("gdp",)).frame.columns[-1] == "gdp"


def test_indicators_with_a_year_in_their_names(read):
    frame = read("id,gdp_2019,gdp_2020,2020年人口\nA,1,2,3\n", years_to_rows=True).frame
    assert frame.columns == ["id", "year", "gdp", "人口"]
    assert frame.rows() == [("A", 2019, 1, None), ("A", 2020, 2, 3)]


def test_a_column_of_series_names_becomes_columns(read, refusal):
    text = "Country,Series Name,Series Code,2020,2021\nA,pop,P,1,2\nA,gdp,G,3,4\nB,gdp,G,5,6\n"
    frame = read(text, years_to_rows=True).frame
    assert frame.columns == ["Country", "year", "pop", "gdp"]
    assert frame.rows() == [
        ("A", 2020, 1, 3),
        ("A", 2021, 2, 4),
        ("B", 2020, None, 5),
        ("B", 2021, None, 6),
    ]
    assert read(text + "C,GDP,G,7,8\n", years_to_rows=True).frame["gdp"][-1] == 8
    assert "has 'gdp' twice" in refusal(text + "B,gdp,G,7,8\n", years_to_rows=True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,a,b\nx,1,2\n", "found no column named like 2017"),
        ("id,2017,2017年\nx,1,2\n", "the same year"),
        ("id,Year,2017\nx,1,2\n", "a second column called 'year'"),
    ],
)
def test_years_that_cannot_become_rows(refusal, text, cause):
    assert cause in refusal(text, years_to_rows=True)
