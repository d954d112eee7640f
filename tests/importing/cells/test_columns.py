"""Numbers, codes, dates and gaps."""

from datetime import date, datetime

import pytest

from eigenindex.errors import argument


def file_of(cells, separator=",", name="x"):
    rows = [["name", name, "n"], *([f"row {n}", cell, "1"] for n, cell in enumerate(cells))]
    return "".join(separator.join(f'"{cell}"' for cell in row) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "2", "1.5"], [1.0, 2.0, 1.5]),
        (["12.0", "3"], [12, 3]),
        (["1.203", "952"], [1.203, 952.0]),
        (["1,203", "952"], [1203, 952]),
        (["1,234.5", "1,23,456"], [1234.5, 123456.0]),
        (["48,0", "0,232", "1,203"], [48.0, 0.232, 1.203]),
        (["1.234,5", "1.203"], [1234.5, 1203.0]),
        (["1 234,5", "1\xa0000", "2\u202f000"], [1234.5, 1000.0, 2000.0]),
        (["1'234.5", "2"], [1234.5, 2.0]),
        (["１２３．５", "－４"], [123.5, -4.0]),
        (["−3", "(4)", "+6"], [-3, -4, 6]),
        (["$19,101,353,833 ", "-$5", "($7)", "8"], [19101353833, -5, -7, 8]),
        (["12,5 €", "3 €"], [12.5, 3.0]),
        (["104.00%", "-0.5 %", "0"], [104.0, -0.5, 0.0]),
        (["1e-3", "-2.5E+2", ".5"], [0.001, -250.0, 0.5]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["0.20355189041619276", "1"], [0.20355189041619276, 1.0]),
        (["1", "..", "-", "—", "N/A", "NA", "NaN", "#DIV/0!", ""], [1, *[None] * 8]),
        (["001", "120"], ["001", "120"]),
        (["01", "2A", "30"], ["01", "2A", "30"]),
        (["110101199003070011", "11010119900307002X"], None),
        (["NA", "ZA", "None", "N/A", ".."], ["NA", "ZA", "None", None, None]),
        (["北  京", "内 蒙 古", "北京 上海"], ["北京", "内蒙古", "北京 上海"]),
        (["Re\u0301union", "NO"], ["Réunion", "NO"]),
        (["1", "2", "Total"], None),
        (["TRUE", "false"], [True, False]),
        (["2017年", "2018年"], [2017, 2018]),
        (["2010-11", "2011-12"], None),
        (["1.1.10", "1.2.10"], None),
        (["2020-03-04", "2020/3/4", "2020.3.4", "2020年3月4日"], [date(2020, 3, 4)] * 4),
        (["4 March 2020", "Mar 4, 2020", "04-Mar-20"], [date(2020, 3, 4)] * 3),
        (["03/04/2020", "25/04/2020"], [date(2020, 4, 3), date(2020, 4, 25)]),
        (["03/04/2020", "04/25/2020", "-"], [date(2020, 3, 4), date(2020, 4, 25), None]),
        (["03.04.2020", "05.04.2020"], [date(2020, 4, 3), date(2020, 4, 5)]),
        (["2020-03-04 00:00:00"], [date(2020, 3, 4)]),
        (["2020-03-04 1:30 PM"], [datetime(2020, 3, 4, 13, 30)]),
        (["2020-03-04T10:00:00+08:00"], [datetime(2020, 3, 4, 2)]),
    ],
)
def test_values(read, cells, values):
    """None stands for the cells as they are."""
    result = read(file_of(cells)).frame["x"].to_list()
    assert result == (values or cells)
    assert list(map(type, result)) == list(map(type, values or cells))


@pytest.mark.parametrize(
    ("cells", "message", "option", "values"),
    [
        (["1.203", "952"], "--decimal comma for 1203", {"decimal": "comma"}, [1203, 952]),
        (["1.203", "952"], "--decimal point for 1.203", {"decimal": "point"}, [1.203, 952]),
        (["1,203", "952"], "--decimal point for 1203", {"decimal": "point"}, [1203, 952]),
        (["03/04/2020"], "--dates mdy for 2020-03-04", {"dates": "mdy"}, [date(2020, 3, 4)]),
        (["03/04/2020"], "--dates dmy for 2020-04-03", {"dates": "dmy"}, [date(2020, 4, 3)]),
        (["12%", "0.5"], "--percent fraction", {"percent": "fraction"}, [0.12, 0.5]),
        (["12%", "50"], "--percent points", {"percent": "points"}, [12, 50]),
        (["x", "1", "2"], f"--missing {argument('x')}", {"missing": ("x",)}, [None, 1, 2]),
        (["10²", "1"], f"--text {argument('x')}", {"text": ("X",)}, ["10²", "1"]),
    ],
)
def test_a_doubtful_cell_is_shown_with_the_option_that_settles_it(
    read, refusal, cells, message, option, values
):
    said = refusal(file_of(cells, ";"))
    assert f"'{cells[0]}' (line 2, column 'x')" in said
    assert message in said
    assert read(file_of(cells, ";"), **option).frame["x"].to_list() == values


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["12.5", "12,5"], "needs a decimal comma"),
        (["$1", "€2"], "different units"),
        (["1,2,3", "4", "5"], "is not a number"),
        (["1_000", "4", "5"], "is not a number"),
        (["3-5", "4", "5"], "is not a number"),
        (["1", "x", "x", "x", "x"], "is not a number"),
        (["25/04/2020", "04/25/2020"], "another order"),
        (["2020-02-30", "2020-01-01", "2020-01-02"], "is not a date"),
    ],
)
def test_cells_that_cannot_be_reconciled(refusal, cells, cause):
    assert cause in refusal(file_of(cells))


def test_another_column_can_show_the_decimal_mark(read, refusal):
    assert read("name;a;b\nx;1.203;0,5\ny;952;1\n").frame["a"].to_list() == [1203, 952]
    assert read("name;a;b\nx;1.203;0.5\ny;2.417;1\n").frame["a"].to_list() == [1.203, 2.417]
    assert "--decimal" in refusal("name;a;b\nx;1.203;0.5\ny;952;1\n")


def test_the_decimal_mark_is_asked_for_once(refusal):
    assert refusal("name;a;b\nx;1.203;2.500\n").count("can be") == 1


def test_a_column_name_can_settle_the_type(read):
    assert read(file_of(["1.1", "1.10"], name="item code")).frame["item code"][1] == "1.10"
    for name in ("COD", "NO", "code violations"):
        assert read(file_of(["1.10"], name=name)).frame[name][0] == 1.1
    assert read(file_of(["43894"], name="Date")).frame["Date"][0] == date(2020, 3, 4)
    assert read(file_of(["43894"], name="income")).frame["income"][0] == 43894


def test_changes_are_reported(read):
    remarks = read(file_of(["$1,203", ".."])).readings["x"]
    assert remarks == ["$1,203 is 1203", "$ removed", "'..' as missing"]


def test_an_unknown_column_in_an_option(refusal):
    assert "Did you mean 'name'?" in refusal(file_of(["1"]), text=("nmae",))
