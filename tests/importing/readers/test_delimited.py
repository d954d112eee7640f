"""Text files: their encodings, their quotes and their limits."""

import pytest

CLEAN = "region,gdp,jobs\nNorth,1234.5,7\nSouth,20.25,8\nEast,3.0,9\n"
HEADER, BODY = CLEAN.split("\n", 1)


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


def test_a_line_break_in_quotes_is_part_of_the_cell(read):
    assert read(CLEAN.replace("South", '"Deep\nSouth"')).frame["region"][1] == "Deep\nSouth"


def test_limits(refusal, save):
    huge = save("a,b\n")
    with huge.open("r+b") as stream:
        stream.truncate(501 * 2**20)
    assert "the limit for a text file is 500 MB" in refusal(huge)
    assert "20,001 columns; the limit is 20,000" in refusal("a," * 20_000 + "a\n")
