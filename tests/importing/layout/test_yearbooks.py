"""Column numbers, signatures and vague names, as yearbooks have them."""

import pytest

CLEAN = "地区,产值,人口\n北京,10.5,7\n天津,20.5,8\n河北,3.5,9\n"
HEADER, BODY = CLEAN.split("\n", 1)


@pytest.mark.parametrize("row", ["栏次,1,2", "栏次,1,2=1+3", "甲,1,2", "1,2,3"])
def test_column_numbers_are_part_of_the_header(read, row):
    assert read(f"{HEADER}\n{row}\n{BODY}").frame.equals(read(CLEAN).frame)


def test_column_numbers_do_not_name_columns(read):
    frame = read(f"地区,收入,\n,城镇,农村\n栏次,1,2\n{BODY}").frame
    assert frame.columns == ["地区", "收入 城镇", "收入 农村"]


@pytest.mark.parametrize("rows", ["甲,1,2,3\n乙,5,4,6\n", "北京,1,2,3\n天津,5,4,6\n"])
def test_an_entity_whose_values_count_up_stays(read, rows):
    assert read(f"地区,a,b,c\n{rows}丙,7,9,8\n").frame.height == 3


@pytest.mark.parametrize(
    "footer", [["制表人：", "张三", 88886666], ["经办：", "张三", "盖章："], ["填表人", "张三"]]
)
def test_a_signature_is_a_note(read, workbook, footer):
    clean = read(CLEAN).frame
    table = read(workbook({"s": [clean.columns, *clean.rows(), [], footer]}))
    assert table.frame.equals(clean)
    assert any(f"Skipped row 6, below the table: {footer[0]}" in note for note in table.notes)


def test_a_name_that_says_nothing_alone_keeps_its_group(read, workbook):
    rows = [["地区", "收入", "", "寿命"], ["", "绝对数", "位次", ""]]
    rows += [["北京", 30.5, 1, 81], ["天津", 20.5, 2, 80], ["河北", 10.5, 3, 77]]
    book = workbook({"表": rows}, merge=[(0, 0, 1, 0), (0, 1, 0, 2), (0, 3, 1, 3)])
    assert read(book).frame.columns == ["地区", "收入 绝对数", "收入 位次", "寿命"]
