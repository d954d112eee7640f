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


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("gbk", ["北京市", "内蒙古自治区", "黑龙江省", "新疆维吾尔自治区"]),
        ("cp1252", ["Michoacán", "Nuevo León", "Querétaro", "Yucatán"]),
        ("cp1251", ["Московская область", "Татарстан", "Приморский край", "Якутия"]),
        ("cp1252", ["London", "Paris", "Berlin", "Madrid", "Rome", "Zürich"] * 4),
        ("cp1250", ["Łódź", "Kraków", "Gdańsk", "Poznań", "Wrocław"]),
        ("cp1254", ["Ağrı", "Aydın", "Balıkesir", "Eskişehir"]),
        ("cp1253", ["Αθήνα", "Πάτρα", "Βόλος"]),
        ("cp1256", ["الرياض", "جدة", "مكة"]),
        ("big5", ["臺北市", "新北市", "桃園市", "高雄市"]),
        ("cp1252", ["München", "Köln", "Düsseldorf", "Nürnberg"]),
        ("cp1252", ["Bern", "Basel", "Genève", "Zürich"]),
        ("cp932", ["ブルガリア", "カナダ", "①東京都", "髙松市"]),
        ("cp949", ["서울특별시", "부산광역시", "경기도", "똠방"]),
        ("cp874", ["กรุงเทพมหานคร", "เชียงใหม่", "ภูเก็ต"]),
        ("gb18030", ["北京市", "深圳市", "黑龙江省", "内蒙古自治区", "𠀀"]),
    ],
)
def test_encodings(read, encoding, names):
    text = "name,a,b\n" + "".join(f"{name},1,2\n" for name in names)
    table = read(text.encode(encoding))
    assert table.frame["name"].to_list() == names
    shown = next(name for name in names if not name.isascii())
    assert any(shown in note and "--encoding" in note for note in table.notes)


def test_the_only_accent_may_come_late(read):
    text = "name,a\n" + "somewhere,1\n" * 20_000 + "Querétaro,2\n"
    assert read(text.encode("cp1252")).frame["name"][-1] == "Querétaro"


@pytest.mark.parametrize(
    ("locale", "encoding", "name"),
    [("zh_CN.UTF-8", "gbk", "银行"), ("fr_FR", "cp1252", "Isère"), ("pl_PL", "cp1250", "Łódź")],
)
def test_the_users_country_settles_a_lone_word(read, monkeypatch, locale, encoding, name):
    monkeypatch.setenv("LC_ALL", locale)
    assert read(f"{name},ROE\nA01,48\n".encode(encoding)).frame.columns[0] == name


@pytest.mark.parametrize("locale", ["C", "zh_CN.UTF-8"])
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_settles_the_encoding(read, monkeypatch, locale, encoding):
    monkeypatch.setenv("LC_ALL", locale)
    table = read("\ufeff地区\tgdp\r\n南京\t1\r\nŁódź\t2\r\n".encode(encoding))
    assert table.frame.to_dict(as_series=False) == {"地区": ["南京", "Łódź"], "gdp": [1, 2]}


def test_utf_16_without_a_mark_is_read_with_the_option_that_is_advised(read, refusal):
    text = CLEAN.replace("North", "Łódź")
    data = text.encode("utf-16-le")
    assert "add --encoding utf-16-le" in refusal(data)
    assert read(data, encoding="utf-16-le").frame.equals(read(text).frame)


def test_latin_letters_between_zero_bytes_are_read_as_the_imf_saves_them(read):
    text = "Country\ta\nChad\t1\nChile\t2\nCôte d'Ivoire\t3\nSão Tomé and Príncipe\t4\n"
    assert read(text.encode("utf-16-le")).frame.equals(read(text).frame)


def test_a_stray_zero_byte_is_dropped(read):
    assert read("地区,a\n南\0京,1\n无锡,2\n").frame["地区"].to_list() == ["南京", "无锡"]


def test_encoding_option(read, refusal):
    data = "name,a\nŁódź,1\n".encode("cp1250")
    assert read(data, encoding="cp1250").frame["name"][0] == "Łódź"
    assert "not utf-8 text" in refusal(data, encoding="utf-8")
    assert "'klingon' is not an encoding" in refusal(data, encoding="klingon")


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


def test_a_line_break_in_quotes_is_part_of_the_cell(read):
    assert read(CLEAN.replace("South", '"Deep\nSouth"')).frame["region"][1] == "Deep\nSouth"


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


def test_limits(refusal, save):
    huge = save("a,b\n")
    with huge.open("r+b") as stream:
        stream.truncate(501 * 2**20)
    assert "the limit for a text file is 500 MB" in refusal(huge)
    assert "20,001 columns; the limit is 20,000" in refusal("a," * 20_000 + "a\n")
