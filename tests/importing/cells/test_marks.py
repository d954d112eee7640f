"""Flags, footnotes, limits and suppression marks, and the advice about those that are unknown."""

import re
import shlex

import pytest
import xlsxwriter

from tests.support import invoke


def table_of(cells, notes=""):
    return "name;x;n\n" + "".join(f"row {n};{cell};1\n" for n, cell in enumerate(cells)) + notes


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["76.0 p", "71.5 bep", ": c", "3"], [76, 71.5, None, 3]),
        (["76.5 p", "71.5 p", "70.5 p"], [76.5, 71.5, 70.5]),
        (
            ["1.5*", "2†", "3ᵃ", "4¹", "5①", "6.5e", "7 (p)", "[8]", "9"],
            [1.5, 2, 3, 4, 5, 6.5, 7, 8, 9],
        ),
        (["12.5 [10.1-14.0]", "3.5"], [12.5, 3.5]),
        (["250 000+", "<5", "≥95", "40"], [250_000, 5, 95, 40]),
        (["**", "***", "N", "(X)", "(D)", "[c]", "†", "Suppressed", "7"], [*[None] * 8, 7]),
        (["2500-", "2500-", "39312"], [2500, 2500, 39312]),
        (["3-", "12-", "7"], [-3, -12, 7]),
        (["*", "**", "***"], None),
        (["Y", "N", "N"], None),
        (["(A)", "(B)", "(A)"], None),
        (["<5", "5-9", "10-14", "85+"], None),
        (["1 (a)", "1 (b)", "2 (a)"], None),
    ],
)
def test_values(read, cells, values):
    """None stands for the cells as they are."""
    assert read(table_of(cells)).frame["x"].to_list() == (values or cells)


def test_what_was_done_is_said(read):
    assert read(table_of(["250000+", "1.5 p", "2 e", "**", "4"])).readings["x"] == [
        "250000+ is 250000, a limit",
        "2 marks removed: 1.5 p is 1.5",
        "'**' as missing",
    ]


@pytest.mark.parametrize("cell", ["12k", "12 k", "1.2b", "5 m", "3 bn", "5 (m)", "10²"])
def test_a_magnitude_is_never_taken_for_a_flag(refusal, cell):
    said = refusal(table_of([cell, "700", "800"]))
    assert f"Mend '{cell}'" in said
    assert "--missing" not in said


def test_a_lone_trailing_minus_that_cannot_be_a_floor_is_asked_about(read, refusal):
    text = table_of(["5-", "1", "7"])
    assert "--trailing-minus negative" in refusal(text)
    assert read(text, trailing_minus="negative").frame["x"][0] == -5
    assert read(text, trailing_minus="floor").frame["x"][0] == 5


@pytest.mark.parametrize("end", ["\n", ";;\n"])
def test_the_notes_explain_further_marks(read, end):
    notes = end.join(["m Data are not available.", "# Rounds to zero.", "k. Refers to 2019.", ""])
    table = read(table_of(["m", "#", "12.5 k", "4"], notes))
    assert table.frame["x"].to_list() == [None, 0, 12.5, 4]


def test_one_refusal_lists_every_mark_and_its_advice_works_when_pasted(save, read, monkeypatch):
    long = "withheld to avoid disclosing the operations of any individual company, as it's law"
    rows = [f"r{n};{n};{n}.5;{n}" for n in range(9)] + [f"a;x;{long};about 4", "b;7 hh;q;x"]
    file = save("\n".join(["name;p;q;r", *rows]))
    monkeypatch.chdir(file.parent)
    other = save("name;s\nr1;1\nr2;2\n", "other.csv")
    said = invoke("import", file, other).err
    settle, as_text = (shlex.split(one) for one in re.findall(r"(?:add|with) (--.*?')[.]", said))
    assert invoke("import", file, other, *as_text, "--table", "text").code == 0
    assert invoke("import", file, other, *settle).code == 0
    given = {
        k: tuple(v for o, v in zip(settle[::2], settle[1::2], strict=True) if o == f"--{k}")
        for k in ("missing", "mark")
    }
    assert read(file, **given).frame.rows()[-2:] == [("a", None, None, 4), ("b", 7, None, None)]


@pytest.mark.parametrize(
    ("cells", "note", "values"),
    [
        (["(70.4)", "3.5"], "( ) Figures in parentheses are based on few cases.", [70.4, 3.5]),
        (["(70.4)", "3.5"], "Figures in parentheses indicate a decrease.", [-70.4, 3.5]),
        (["-", "..", "4"], "- Nil (magnitude zero)", [0, None, 4]),
        (["-", "4", "5"], "- Zero or not available", [None, 4, 5]),
        (["412 1)", "7", "9"], "1) Provisional.", [412, 7, 9]),
    ],
)
def test_the_notes_say_what_a_mark_means(read, cells, note, values):
    assert read(table_of(cells, note)).frame["x"].to_list() == values


def test_parentheses_can_be_named_as_a_mark(read):
    assert read(table_of(["(3)", "4"]), mark=("()",)).frame["x"].to_list() == [3, 4]


@pytest.mark.parametrize("inline", [False, True])
def test_a_raised_digit_is_a_footnote(read, tmp_path, inline):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"constant_memory": inline}) as book:
        sheet = book.add_worksheet()
        for n, row in enumerate([["name", "x"], ["a", 5], ["b", "4121"], ["c"]]):
            sheet.write_row(n, 0, row)
        sheet.write_rich_string(3, 1, "412", book.add_format({"font_script": 1}), "1")
        sheet.write(4, 0, "d")
        sheet.write_rich_string(4, 1, book.add_format({"font_script": 1}), "3", "67")
    assert read(tmp_path / "a.xlsx").frame["x"].to_list() == [5, 4121, 412, 67]
