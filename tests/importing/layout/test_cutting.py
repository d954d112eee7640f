"""Finding the table in a text file."""

import pytest

CLEAN = "region,gdp,jobs\nNorth,1234.5,7\nSouth,20.25,8\nEast,3.0,9\n"
HEADER, BODY = CLEAN.split("\n", 1)
EXPECTED = {"region": ["North", "South", "East"], "gdp": [1234.5, 20.25, 3.0], "jobs": [7, 8, 9]}

SAVED_AS = {
    "clean": CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "byte-order mark": "\ufeff" + CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "declared separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "padding": CLEAN.replace(",", " , ").replace("North", "\u3000North\xa0"),
    "title": "Regional accounts\n\n" + CLEAN,
    "padded title": "Regional accounts,,\n,,\n" + CLEAN,
    "title with commas": "Table 1, regions, 2020\n" + CLEAN,
    "details": "Source,Office\nRows,3\n" + CLEAN,
    "group names": ",Economy,\n" + CLEAN,
    "repeated group names": "Place,Economy,Economy\n" + CLEAN,
    "units": f"{HEADER}\n,million,%\n{BODY}",
    "labelled units": f"{HEADER}\nUnit,%,%\n{BODY}",
    "dashes for units": f"{HEADER}\n,-,-\n{BODY}",
    "translated header": f"{HEADER}\n地区,产值,就业\n{BODY}",
    "column numbers": f"{HEADER}\n甲,(1),(2)\n{BODY}",
    "blank rows": CLEAN.replace("South", "\n,,\n  \nSouth") + ",,\n",
    "blank columns": "".join(f",{line.replace(',', ',,', 1)},\n" for line in CLEAN.splitlines()),
    "repeated header": CLEAN.replace("East", f"{HEADER}\nEast"),
    "bare note": CLEAN + "Provisional figures\n",
    "padded notes": CLEAN + "注：按当年价格计算。,,\nand so on,,\n",
    "note with a year": CLEAN + "Source: Office, 2020\n",
    "note after a blank": CLEAN + ",,\nProvisional,,\n",
    "code fence": f"```csv\n{CLEAN}```\n",
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_form_gives_the_clean_table(read, form):
    assert read(SAVED_AS[form]).frame.to_dict(as_series=False) == EXPECTED


def test_skipped_lines_are_quoted_with_their_numbers(read):
    notes = read("Accounts\n\n" + CLEAN + "Source: Office\n").notes
    assert "Skipped line 1, above the header: Accounts" in notes
    assert "Skipped line 7, below the table: Source: Office" in notes


@pytest.mark.parametrize("row", ["Tibet,,", "Tibet,..,.."])
def test_an_entity_without_values_stays_at_either_end(read, row):
    assert read(f"{CLEAN}{row}\nSource: Office\n").frame.row(-1) == ("Tibet", None, None)
    assert read(f"{HEADER}\n{row}\n{BODY}").frame.row(0) == ("Tibet", None, None)


@pytest.mark.parametrize("row", ["Tibet,x,x", "Tibet,3-5,7x"])
def test_a_first_row_of_odd_values_is_not_taken_for_units(refusal, row):
    assert "(line 2, column 'gdp') is not a number" in refusal(f"{HEADER}\n{row}\n{BODY}")


def test_a_last_row_is_not_a_note_for_a_colon_or_an_odd_value(read, refusal):
    assert read(CLEAN + "China: Macao,,\n").frame["region"][-1] == "China: Macao"
    assert "'x' (line 6" in refusal(CLEAN + "\nWest,x,\n")


def test_a_total_is_kept_and_pointed_out(read):
    table = read(CLEAN + "Total,1257.75,24\n")
    assert table.frame.height == 4
    assert "'Total' in 'region' may be a total. It stays in the table" in " ".join(table.notes)


@pytest.mark.parametrize(
    ("head", "names"),
    [
        ("region,2019,2020,2021,2022", ["region", "2019", "2020", "2021", "2022"]),
        (",a,b,c,d", ["column_1", "a", "b", "c", "d"]),
        ("region,a,A,a_2,", ["region", "a", "A_3", "a_2", "column_5"]),
        (
            "region,gdp,,jobs,\n,2019,2020,2019,2020",
            ["region", "gdp 2019", "gdp 2020", "jobs 2019", "jobs 2020"],
        ),
        (
            ",gdp,,jobs,\nregion,2019,2020,2019,2020",
            ["region", "gdp 2019", "gdp 2020", "jobs 2019", "jobs 2020"],
        ),
        (
            "地  区,产值,收入,,人口\n,,城镇,农村,",
            ["地区", "产值", "收入 城镇", "收入 农村", "人口"],
        ),
    ],
)
def test_column_names(read, head, names):
    frame = read(f"{head}\nNorth,1,2,3,4\nSouth,5,6,7,8\n").frame
    assert frame.columns == names
    assert frame.rows() == [("North", 1, 2, 3, 4), ("South", 5, 6, 7, 8)]


@pytest.mark.parametrize("details", ["Title,Output\nRows,2\n\n", "Source,Office\n"])
def test_details_above_a_table_of_two_columns(read, details):
    frame = read(details + "region,gdp\nNorth,1\nSouth,2\n").frame
    assert frame.to_dict(as_series=False) == {"region": ["North", "South"], "gdp": [1, 2]}


def test_a_first_line_of_numbers_needs_header_row(read, refusal):
    assert "--header-row 1 if it does name" in refusal(BODY)
    assert read(BODY, header_row=0).frame.shape == (3, 3)
    assert read("age,5,10\nNorth,1,2\n", header_row=1).frame.columns == ["age", "5", "10"]
    assert "blank or past the end" in refusal(CLEAN, header_row=9)


def test_short_lines_are_padded_on_request(read):
    assert read(CLEAN + "West,4\n", pad_rows=True).frame.row(-1) == ("West", 4.0, None)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "It is empty"),
        ("\n,,\n", "It is empty"),
        (HEADER, "no rows of data"),
        ("a b c\n1 2 3\n", "--separator"),
        (CLEAN.replace("1234.5", "1,234.5"), "Line 2 has 4 cells, but the header has 3"),
        (CLEAN + "West,4", "Line 5 has 2 of the header's 3 cells"),
        (CLEAN.replace("South", '"South'), "Line 3 opens a quote"),
        (CLEAN + "\nregion,cars,bikes\nNorth,1,2\n", "'cars' (line 6, column 'gdp')"),
        ("<html><body><table><tr><td>1</td></tr></table>", "HTML"),
        (bytes(range(256)) * 4, "It is not plain text"),
        (b"PK\x03\x04 cut off", "cannot be read as a workbook"),
        (b"PAR1 cut off", "cannot be read as Parquet"),
    ],
)
def test_refusals_name_the_file_and_the_cause(refusal, content, cause):
    message = refusal(content)
    assert "table.csv: " in message
    assert cause in message
