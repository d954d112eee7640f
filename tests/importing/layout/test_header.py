"""Headers of several rows, and headings and footnote letters among the data."""

import pytest

BODY = "Arvon,80.7,45\nBelmark,78.5,48\nCorvia,70.5,36\n"


@pytest.mark.parametrize(
    "head",
    [
        ",life,income\ncountry,(years),(dollars)\n,2022,2021",
        ",life,income\ncountry,years,dollars",
        "country,life,income\n,31.12.2022,31.12.2022",
        "country,life,income\nDate,2022-12-31,2022-06-30",
        "country,life,income\n31 March 2022,,",
    ],
)
def test_names_stand_above_units_and_dates(read, head):
    assert read(f"{head}\n{BODY}").frame.equals(read(f"country,life,income\n{BODY}").frame)


def test_several_years_under_a_name_and_a_unit_stay_in_the_names(read):
    frame = read(f",life,\ncountry,(years),(years)\n,2021,2022\n{BODY}").frame
    assert frame.columns == ["country", "life 2021", "life 2022"]


def test_labels_and_units_are_kept(read):
    table = read(f"NAME,T_1,T_2\nArea,Life span,Income\n,(years),%\n{BODY}")
    assert table.frame.columns == ["NAME", "T_1", "T_2"]
    assert table.labels == {"T_1": "Life span", "T_2": "Income"}
    assert table.units == {"T_1": "years", "T_2": "%"}
    single = read("NAME,T01_1E\nArea name,Estimate!!Share\nA,1\nB,2\n")
    assert (single.frame.height, single.labels) == (2, {"T01_1E": "Estimate!!Share"})


def test_an_annex_table(read, workbook):
    rows = [
        ["", "Table 1"],
        [],
        ["", "", "Life span", "", "Income", "", "Rank"],
        ["Rank", "Country", "(years)", "", "(dollars)"],
        ["", "", 2022, "a", 2022, "", 2021],
        ["", "TOP GROUP"],
        [1, "Arvon", 80.7, "c,d", 45, "", 2],
        [2, "Belmark", 78.5, "", 48, "e", 1],
        ["", "SECOND GROUP"],
        *([n, f"Land {n}", 70.5, "", 36, "", n] for n in range(3, 7)),
    ]
    frame = read(workbook({"s": rows})).frame
    assert frame.columns == ["Rank", "Country", "Life span", "Income", "Rank 2021", "heading"]
    assert frame.row(1) == (2, "Belmark", 78.5, 48, 1, "TOP GROUP")
    assert frame.height == 6


@pytest.mark.parametrize(("first", "second"), [("Uplands", "Coast"), (2021, 2022)])
def test_headings_become_a_column(read, first, second):
    frame = read(f"country,a,b\n{first},,\n{BODY}{second},,\n{BODY}").frame
    assert frame["heading"].to_list() == [first] * 3 + [second] * 3


def test_entities_without_values_are_no_headings(read):
    frame = read(f"country,a,b\nAland,,\n{BODY}Dunland,,\nEstora,1,2\nFarrow,3,4\n").frame
    assert frame.shape == (7, 3)


def test_a_group_of_numbered_rows_is_filled_down(read):
    text = ",Decile,a\nMales,1,5\n,2,9\n,3,4\nFemales,1,7\n,2,1\n,3,8\n"
    assert read(text).frame["column_1"].to_list() == ["Males"] * 3 + ["Females"] * 3
