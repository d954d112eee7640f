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


def test_an_ordinary_time_series_is_asked_nothing(draft):
    assert draft(by_year("year,gdp,jobs,exports,loans", VALUES)).definition["entity"] == "year"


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
