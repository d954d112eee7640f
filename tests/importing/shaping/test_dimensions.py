"""Long tables, and the rows and columns that are not to be ranked."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

from eigenindex.errors import InputError
from tests.importing.publishers import PLACES, SERIES, VALUES, cells, text
from tests.support import invoke

pytestmark = pytest.mark.long

WIDE = pl.DataFrame({"place": PLACES, **{name: VALUES[:, n, 0] for n, name in enumerate("abc")}})


def long(header, row):
    return text([header.split(","), *(row(*cell) for cell in cells("") if cell[0])])


def test_a_packed_key_is_split(read):
    rows = "".join(f"A,{unit},{geo}\t1.5 p\t: c\n" for unit in ("PC", "NR") for geo in ("XA", "XB"))
    packed = "freq,unit,geo\\TIME_PERIOD\t2021-Q4 \t2022-Q1 \n" + rows
    assert read(packed).frame.row(0) == ("A", "PC", "XA", 1.5, None)
    frame = read(packed, years_to_rows=True).frame
    assert frame.columns == ["geo", "period", "PC", "NR"]
    assert frame.row(0) == ("XA", "2021-Q4", 1.5, 1.5)


def test_a_refreshed_table_brings_its_new_years(draft, save):
    rows = [
        [place, name, *VALUES[p, s]]
        for p, place in enumerate(PLACES)
        for s, name in enumerate(SERIES)
    ]
    drafted = draft(text([["Country", "Subject", 2021, 2022], *rows]))
    newer = save(text([["Country", "Subject", 2022, 2023], *rows]))
    assert invoke("import", newer, "--into", "x.duckdb", "--table", "x", "--replace").code == 0
    assert set(drafted.rows["year"]) == {2022, 2023}


def test_values_in_different_units_are_never_one_indicator(draft):
    def row(n, area, s, series, year, x):
        return [area, series, year, "Years" if s else "Euro" if n < 5 else "Dollars", x]

    drafted = draft(long("Country,Indicator,Year,Unit,Value", row))
    assert list(drafted.definition["indicators"]) == ["Schooling, Years", "Life span, Years"]
    assert "each unit makes an indicator of its own" in drafted.out


def test_national_currencies_are_not_proposed(draft):
    def row(n, area, s, series, year, x):
        return [area, series, year, "Years" if s else "National currency", x]

    drafted = draft(long("Country,Indicator,Year,Units,Value", row))
    assert list(drafted.definition["indicators"]) == SERIES[1:]


def test_a_place_of_work_is_no_unit(draft):
    file = long("单位,指标,年份,数值", lambda n, area, s, series, year, x: [area, series, year, x])
    definition = draft(file).definition
    assert (definition["entity"], list(definition["indicators"])) == ("单位", SERIES)


def test_a_doubtful_shape_shows_its_candidates(draft):
    file = long("p,q,year,value", lambda n, area, s, series, year, x: [area, series, year, x])
    with pytest.raises(InputError, match="Any of 'p' and 'q' could be what is ranked"):
        draft(file)
    assert list(draft(file, "--entity", "p").definition["indicators"]) == SERIES
    file = long(
        "country,indicator,year,men,women", lambda n, a, s, name, y, x: [a, name, y, x, x + n]
    )
    with pytest.raises(InputError, match=r"add --value 'men'.*add --value 'women'"):
        draft(file)
    assert draft(file, "--value", "women").definition["source"]["long"]["value"] == "women"
    with pytest.raises(InputError, match="Did you mean 'Output'"):
        draft(file, "--where", "indicator=Outpt")


def test_a_wide_table_is_fixed_at_its_total_but_counties_are_not(draft):
    by_sex = pl.concat(WIDE.with_columns(sex=pl.lit(one)) for one in ("Men", "Women", "Total"))
    assert draft(by_sex.write_csv()).rows["sex"].to_list() == ["Total"] * 9
    states = pl.Series("state", [*"PPPQQQRRR"])
    totals = WIDE.head(3).with_columns(states.unique(), place=pl.lit("Total"))
    nested = pl.concat([WIDE.with_columns(states), totals])
    assert draft(nested.write_csv()).rows["place"].to_list() == PLACES


@pytest.mark.parametrize(
    "more",
    [
        "Regions,,,\nNorthlands,50,20,70\nSouthlands,51,21,71\n",
        "Least developed countries: UN classification,50,20,70\nW: World,51,21,71\n",
        "Euro area (19 countries),50,20,70\n",
    ],
)
def test_aggregates_are_left_out(draft, more):
    assert draft(WIDE.write_csv() + more).rows["place"].drop_nulls().to_list() == PLACES


def test_an_aggregate_is_found_by_its_name_when_the_key_is_a_code(draft):
    frame = WIDE.with_columns(
        pl.col("place").replace("Ilmar", "World"), id=pl.Series(range(11, 20))
    )
    drafted = draft(frame.write_csv(), "--entity", "id")
    assert (drafted.definition["label"], drafted.rows["id"].max()) == ("place", 18)


@pytest.mark.parametrize(
    "codes",
    ["AT AT1 AT2 AT3 BE BE1 BE2 BE3 BE4", "01000 01001 01003 01005 02000 02013 02016 02020 02050"],
)
def test_a_code_above_others_is_an_aggregate(draft, codes):
    codes = codes.split()
    values = WIDE.drop("place").to_numpy().copy()
    values[0] = values[1:4].mean(axis=0)
    values[4] = values[5:].mean(axis=0)
    rows = draft(text([WIDE.columns, *zip(codes, *values.round().T, strict=True)])).rows
    assert set(codes) - set(rows["place"]) == {codes[0], codes[4]}


def test_columns_that_are_no_indicators(draft):
    x = np.random.default_rng(1).normal(50, 10, (30, 6)).round(1)
    frame = pl.DataFrame(x, ["a", "b", "Average", "a (s.e.)", "T_1E", "T_1M"]).select(
        pl.format("place {}", pl.int_range(30)).alias("place"),
        (pl.col("a") + pl.col("b")).round(1).alias("both"),
        pl.all(),
        standing=pl.col("a").rank("min"),
        score=(pl.col("a") / 3 + pl.col("T_1E") / 7).round(2),
    )
    drafted = draft(frame.write_csv())
    assert list(drafted.definition["indicators"]) == ["a", "b", "Average", "T_1E"]
    assert "# both: unset  # follows from 'a' and 'b'" in drafted.text


def test_labels_reach_a_draft_through_the_database(draft, save):
    header, body = WIDE.write_csv().split("\n", 1)
    assert invoke("import", save(f"{header}\nArea,It's A,Bee,Sea\n{body}")).code == 0
    assert draft(Path("table.duckdb")).definition["indicators"]["a"]["label"] == "It's A"


def test_one_label_in_several_units_is_several_indicators(draft):
    series = [("GDP", "National currency"), ("GDP", "Dollars"), ("Population", "Persons")]
    rows = [
        [place, f"S{s}", *one, "Billions", *VALUES[p, s]]
        for p, place in enumerate(PLACES)
        for s, one in enumerate(series)
    ]
    header = ["Country", "WEO Subject Code", "Subject Descriptor", "Units", "Scale", 2021, 2022]
    indicators = draft(text([header, *rows])).definition["indicators"]
    assert list(indicators) == ["GDP, Dollars", "Population, Persons"]
    assert indicators["GDP, Dollars"]["unit"] == "Dollars (Billions)"


def test_indicators_as_rows_are_not_ranked_against_each_other(draft):
    rows = [[name, *VALUES[:, s, 0]] for s, name in enumerate(SERIES)]
    drafted = draft(text([["Indicator", *PLACES], *rows]))
    assert list(drafted.definition["indicators"]) == SERIES
    assert drafted.rows.row(1) == ("Output", "Belmark", VALUES[1, 0, 0])
    assert draft(text([["Indicator", *range(2001, 2010)], *rows])).definition["entity"] == "year"


def test_sdmx_with_captions_is_multiplied_out(draft):
    def row(n, area, s, series, year, x):
        scale, x = ("6: Millions", x / 1000) if n == 1 else ("3: Thousands", x)
        return [f"X{n}: {area}", series, year, scale, x]

    header = "REF_AREA:Area,INDICATOR:Indicator,TIME_PERIOD:Time,UNIT_MULT:Scale,OBS_VALUE:Value"
    rows = draft(long(header, row)).rows
    np.testing.assert_allclose(rows["scaled"].sort(), np.sort(VALUES.ravel()) * 1000)


@pytest.mark.parametrize(
    ("name", "levels"), [("Scale", ["Millions", "Billions"]), ("金额单位", ["万元", "亿元"])]
)
def test_a_wide_table_in_two_units_is_refused(draft, name, levels):
    table = WIDE.with_columns(pl.Series(name, np.resize(levels, len(WIDE))))
    with pytest.raises(InputError, match=f"The rows differ in '{name}'"):
        draft(table.write_csv())


@pytest.mark.parametrize(
    ("where", "kept"), [((), SERIES), (("--where", "Sex=BOTHSEX"), SERIES[:2])]
)
def test_a_series_without_the_dimension_is_kept(draft, where, kept):
    sexes = [["BOTHSEX", "MALE", "FEMALE"], [""], ["FEMALE"]]
    places = [[""], ["ALLAREA", "URBAN"], [""]]
    rows = [
        [area, series, sex, place, year, x + 0.5 * (a + b)]
        for _, area, s, series, year, x in cells("")
        for a, sex in enumerate(sexes[s])
        for b, place in enumerate(places[s])
        if area in PLACES
    ]
    header = ["GeoAreaName", "SeriesDescription", "Sex", "Location", "TimePeriod", "Value"]
    drafted = draft(text([header, *rows]), *where)
    assert list(drafted.definition["indicators"]) == kept
    assert sorted(drafted.rows["Value"]) == sorted(VALUES[:, : len(kept)].ravel())
    assert (f"'{SERIES[2]}' has no such rows" in drafted.out) == bool(where)


@pytest.mark.parametrize("order", [1, -1])
def test_subtotals_are_left_out(draft, order):
    parts = np.random.default_rng(0).integers(1000, 90_000, (3, 4, 2))
    rows = [["Land", *parts.sum(axis=(0, 1))]]
    for g, group in enumerate(parts):
        rows += [[f"Shire {g}", *group.sum(axis=0)]]
        rows += [[f"Town {g}{n}", *own] for n, own in enumerate(group)]
    names = draft(text([["name", "jobs", "firms"], *rows[::order]])).rows["name"]
    assert len(names) == 12 == names.str.starts_with("Town").sum()


@pytest.mark.parametrize(
    ("codes", "left"),
    [
        ("WLD HIC AUT BEL CZE DNK EST FIN", 6),
        ("LAC HIC AAPL MSFT NVDA IBM ORCL SAP", 8),
    ],
)
def test_the_codes_of_groups_are_left_out(draft, codes, left):
    assert (
        len(draft(WIDE[:8].with_columns(place=pl.Series(codes.split())).write_csv()).rows) == left
    )


def test_codes_match_without_their_zeros(read, save):
    one = save("fips,a\n01001,1\n01003,2\n13001,3\n", "one.csv")
    other = save("fips,b\n1001,4\n1003,5\n13001,6\n", "other.csv")
    assert read(one, other).frame.rows() == [("01001", 1, 4), ("01003", 2, 5), ("13001", 3, 6)]


def test_a_code_and_its_label_in_one_cell_are_each_understood(draft):
    rows = [["freq", "indic", "sex", "geo", "TIME_PERIOD", "OBS_VALUE"]]
    for n, area, s, series, year, x in cells("European Union - 27 countries (from 2020)"):
        code = ["EU27_2020", "AT", "AT1", "AT2", "BE", "BE1", "BE2", "DE", "DE1", "DE2"][n]
        for sex, value in (("F:Females", n), ("T:Total", x)):
            rows.append(["A:Annual", f"S{s}:{series}", sex, f"{code}:{area}", year, value])
    found = draft(text(rows)).rows
    assert set(found["sex"]) == {"T:Total"}
    assert {geo[2] for geo in found["geo"]} == {"1", "2"}
    assert found["geo"].n_unique() == 6


def test_series_with_ages_of_their_own_are_not_lost_to_another_total(draft):
    ages = [["Total"], ["From 15 to 24 years", "25 years or over"], ["0 years", "65 years"]]
    rows = [["Reference area", "Measure", "Age", "TIME_PERIOD", "OBS_VALUE"]]
    for n, area, s, series, year, x in cells("OECD"):
        rows += [
            [area, series, age, year, x + a * (n * n % (6 + s))] for a, age in enumerate(ages[s])
        ]
    with pytest.raises(
        InputError, match=r"no total for 'Schooling' and 'Life span'.*--series 'Age'"
    ):
        draft(text(rows))
    names = [f"{series}, {age}" for series, own in zip(SERIES, ages, strict=True) for age in own]
    assert list(draft(text(rows), "--series", "Age").definition["indicators"]) == names


def test_a_coefficient_of_variation_is_not_proposed(draft):
    table = WIDE.with_columns((pl.col("a") % 3).alias("a CV (%)"))
    assert list(draft(table.write_csv()).definition["indicators"]) == ["a", "b", "c"]


def test_each_series_is_taken_at_its_own_total(draft):
    ages = [["Total", "0 to 14"], ["15 years and over", "15 to 24"], ["18+", "65+"]]
    rows = [["Reference area", "Measure", "Age", "TIME_PERIOD", "OBS_VALUE"]]
    for n, area, s, series, year, x in cells("OECD"):
        rows += [[area, series, age, year, n if a else x] for a, age in enumerate(ages[s])]
    assert set(draft(text(rows)).rows["Age"]) == {"Total", "15 years and over", "18+"}


def test_countries_are_not_ranked_among_their_regions(draft):
    codes = ["AU1", "AUS", "AU2", "AU3", "CA24", "CAN", "CA35", "CA59", "LU00"]
    found = draft(WIDE.with_columns(code=pl.Series(codes)).write_csv()).rows
    assert set(codes) - set(found["code"]) == {"AUS", "CAN"}
