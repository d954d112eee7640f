"""Files as statistical offices saved them. Their terms keep them out of the repository."""

from pathlib import Path

import polars as pl
import pytest

FILES = Path(__file__).parents[3] / "shared" / "files"

pytestmark = pytest.mark.skipif(not FILES.is_dir(), reason="the publishers' files are not here")


def cell(frame, entity, column):
    return frame.filter(pl.any_horizontal(pl.col(pl.String) == entity))[column][0]


@pytest.mark.parametrize(
    ("file", "shape", "entity", "column", "value"),
    [
        ("nbs_province_gdp_gbk.csv", (31, 26), "北京市", "2017年", 28014.94),
        ("nbs_province_annual.xls", (31, 20), "北京市", "2023年", 43760.7),
        ("worldbank_API_SP.POP.TOTL.csv", (266, 69), "Aruba", "1960", 54922),
        ("worldbank_databank_extract.xlsx", (860, 5), "AFG", "2022 [YR2022]", 0.20355189041619276),
        ("conapo_states_latin1.csv", (197, 18), "Michoacán de Ocampo", "AÑO", 1990),
        ("conapo_states_latin1.csv", (197, 18), "Nacional", "IM", None),
        ("countries_decimal_comma.csv", (226, 20), "Albania", "Agriculture", 0.232),
        ("world_2023_percent_dollar.csv", (195, 36), "Afghanistan", "GDP", 19_101_353_833),
        (
            "world_2023_percent_dollar.csv",
            (195, 36),
            "AF",
            "Gross primary education enrollment (%)",
            104,
        ),
    ],
)
def test_the_right_reading(read, file, shape, entity, column, value):
    frame = read(FILES / file).frame
    assert frame.shape == shape
    assert cell(frame, entity, column) == value


def test_points_between_thousands_are_asked_about(read, refusal):
    file = FILES / "ipeadata_semicolon_dot_thousands.csv"
    assert "--decimal comma" in refusal(file)
    frame = read(file, decimal="comma").frame
    assert cell(frame, "Alagoas", "homicidiossexo_masculino_2020") == 1203
    assert cell(frame, "Alagoas", "homicidiossexo_masculino_2021") == 952


def test_stata_floats_keep_their_written_value(read):
    frame = read(FILES / "china_provinces_panel.dta").frame
    assert frame.shape == (217, 8)
    assert frame["urban_rate"][0] == 86.2


def test_two_yearbook_downloads_combine(read):
    files = FILES / "nbs_province_gdp_gbk.csv", FILES / "nbs_province_annual.xls"
    frame = read(*files, years_to_rows=True).frame
    assert frame.shape == (31 * 31, 4)
    assert frame.filter(地区="北京市", year=2017).row(0)[2:] == (28014.94, 29883.0)


def test_a_databank_extract_becomes_a_column_per_series(read):
    frame = read(FILES / "worldbank_databank_extract.xlsx", years_to_rows=True).frame
    assert frame.shape == (215, 7)
    assert cell(frame, "Afghanistan", "Urban population (% of total population)") == 26.616
    assert cell(frame, "Afghanistan", "Energy use (kg of oil equivalent per capita)") is None
