"""Sheets of workbooks, and the formats of their cells."""

from datetime import date

import xlsxwriter

ROWS = [["region", "gdp", "jobs"], ["North", 1.203, 7], ["South", 952, 8], ["East", 1 / 3, 9]]
DATA = [tuple(row) for row in ROWS[1:]]


def test_stored_numbers_are_exact_and_never_ambiguous(read, workbook):
    assert read(workbook({"Data": ROWS}), decimal="comma").frame.rows() == DATA


def test_a_table_among_titles_and_notes(read, workbook):
    rows = [[], ["", "Accounts"], [], *(["", *row] for row in ROWS), [], ["", "Provisional"]]
    table = read(workbook({"Data": rows}, merge=[(1, 1, 1, 3)]))
    assert table.frame.rows() == DATA
    assert "Skipped row 9, below the table: Provisional" in table.notes


def test_text_among_stored_numbers(read, refusal, workbook):
    typed = [*ROWS, ["West", "1,234.5", ".."]]
    assert read(workbook({"Data": typed})).frame.row(-1) == ("West", 1234.5, None)
    late = [*ROWS, *[["Other", 1, 2]] * 1200, ["West", "about 4", 1]]
    assert "'about 4' (row 1205, column 'gdp')" in refusal(workbook({"Data": late}))
    assert "--decimal" in refusal(workbook({"Data": [*ROWS, ["West", "1.203", 1]]}))


def test_codes_dates_and_merged_names(read, workbook):
    rows = [["region", "code", "day", "n"], ["North", "01", date(2020, 3, 4), 1]]
    rows.append(["", 11, date(2021, 3, 4), 2])
    assert read(workbook({"Data": rows}, merge=[(1, 0, 2, 0)])).frame.rows() == [
        ("North", "01", date(2020, 3, 4), 1),
        ("North", "11", date(2021, 3, 4), 2),
    ]


def test_choice_of_sheet(read, refusal, workbook):
    book = workbook({"Cover": [["Accounts"], ["Edition", 3]], "Data": ROWS, "Old": ROWS[:2]})
    table = read(book)
    assert table.frame.rows() == DATA
    assert "Did not read 'Cover' and 'Old'; --sheet chooses another sheet." in table.notes
    assert read(book, sheet="old").frame.height == read(book, sheet="3").frame.height == 1
    assert "'Cover', 'Data' and 'Old'" in refusal(book, sheet="New")


def test_the_contents_decide_the_format(read, save, workbook):
    assert read(workbook({"Data": ROWS}, name="book.csv")).frame.rows() == DATA
    assert read(save("a\tb\nx\t1\n", "download.xls")).frame.rows() == [("x", 1)]


def test_a_stray_cell_in_the_far_corner(refusal, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "a")
        sheet.write(1_048_575, 16_383, "b")
    assert "stray cells" in refusal(tmp_path / "far.xlsx")


def test_a_workbook_from_1904_and_codes_shown_with_zeros(read, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "mac.xlsx", {"date_1904": True}) as book:
        book.add_worksheet("Cover")
        sheet, padded = book.add_worksheet(), book.add_format({"num_format": "000000"})
        sheet.write_row(1, 1, ["stock", "date", "x"])
        for row, code in enumerate([1, 600519], 2):
            sheet.write(row, 1, code, padded)
            sheet.write_row(row, 2, [42432, 7])
    day = date(2020, 3, 4)
    assert read(tmp_path / "mac.xlsx").frame.rows() == [("000001", day, 7), ("600519", day, 7)]
