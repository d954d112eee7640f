"""Tables with a row for each period, and years in the names of columns."""

import numpy as np
import pytest

from tests.importing.advice import advised

YEARS = range(2001, 2013)
VALUES = np.random.default_rng(0).integers(100, 900, (len(YEARS), 4))
WITH_TOTAL = np.column_stack([VALUES, VALUES.sum(axis=1) + 1])


def by_year(header, values, series=""):
    rows = (",".join(map(str, [year, *row])) for year, row in zip(YEARS, values, strict=True))
    return "\n".join([header, *(row + series for row in rows)]) + "\n"


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("year,N.Amer,Europe,Asia,Africa", VALUES),
        ("年份,北京,天津,河北,山西", VALUES),
        ("Year,Ohio,Utah,Iowa,Maine", VALUES),
        (",Chile,Peru,Brazil,Bolivia", VALUES),
        ("year,NSW,Vic,Qld,SA,Aust", WITH_TOTAL),
    ],
)
def test_years_are_not_ranked_on_places_unasked(draft, question, header, values):
    text = by_year(header, values)
    asked = question(text)
    assert "may be places or parts of one series" in asked
    (answer,) = advised(asked)
    assert draft(text, *answer).definition["entity"] == (header.split(",")[0] or "name")


def test_with_the_advised_column_of_series_the_places_are_ranked(draft):
    phones = by_year("year,NSW,Vic,Qld,SA,indicator", VALUES, ",phones")
    cars = by_year("", VALUES[::-1], ",cars").lstrip()
    definition = draft(phones + cars).definition
    assert set(definition["indicators"]) == {"phones", "cars"}
    assert definition["period"] == "year"


def test_years_are_ranked_only_when_told_whatever_the_columns_are_called(draft, question):
    text = by_year("year,gdp,jobs,exports,loans", VALUES)
    assert advised(question(text)) == [["--entity", "year"]]
    assert draft(text, "--entity", "year").definition["entity"] == "year"


def test_a_time_series_of_counts_and_rates_is_asked_nothing(draft):
    values = [[row[0], row[1], row[2] + 0.25, row[3] + 0.5] for row in VALUES]
    assert draft(by_year("year,jobs,loans,gdp,exports", values)).definition["entity"] == "year"


def test_large_figures_without_decimals_may_be_of_the_same_quantity(question):
    values = [[100 * row[0], row[1] + 0.5, row[2] + 0.5] for row in VALUES]
    assert "may be places" in question(by_year("year,Texas,Utah,Iowa", values))


def test_a_remark_beside_the_years_does_not_spare_the_question(question):
    text = by_year("year,Ohio,Utah,Iowa,Maine,party", VALUES, ",red").replace("red", "blue", 5)
    assert ["--entity", "year"] in advised(question(text))


@pytest.mark.parametrize("pattern", ["{}年", "{}年度", "YR{}", "{}"])
def test_a_column_for_a_year_holds_values_and_no_periods(draft, pattern):
    names = [pattern.format(year) for year in range(2019, 2023)]
    rows = [f"place {chr(97 + n)},{','.join(map(str, row))}" for n, row in enumerate(VALUES)]
    drafted = draft("\n".join([",".join(["地区", *names]), *rows]))
    assert list(drafted.definition["indicators"]) == names
    assert "--years-to-rows" in drafted.out


def test_rest_is_not_advised_where_it_would_add_nothing(question):
    asked = question("region,gdp\nNorth,1.5\nSouth,2.5\nEast,7.5\nWest,3.5\n")
    assert "give several files to combine" in asked
    assert "--rest" not in asked
