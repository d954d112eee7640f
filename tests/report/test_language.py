from eigenindex.report.language import spaced


def test_a_space_parts_chinese_from_letters_and_digits_only():
    assert spaced("id 9", "在前", "，其后是", "id 1", "。") == "id 9 在前，其后是 id 1。"
    assert spaced("北京", "在前", "", "，其后是", "上海", "。") == "北京在前，其后是上海。"
