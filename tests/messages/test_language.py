import json
import shutil
import subprocess
import sys

import pytest

from eigenindex.messages import joined, listed, msg, quoted, translations
from eigenindex.messages.language import Language, Number
from eigenindex.messages.message import message_from_json, term, to_data
from eigenindex.messages.notices import worded_notice
from tools import catalogues

ZH = Language("zh")


@pytest.fixture
def polish(tmp_path, monkeypatch):
    """A language with three plural forms and a decimal comma, mostly untranslated."""
    path = tmp_path / "pl"
    catalog, entries = catalogues.read(path), catalogues.english()
    forms = ("{n:,} wiersz", "{n:,} wiersze", "{n:,} wierszy")
    catalog.add(tuple(entries["count.rows"]), forms, context="count.rows")
    catalogues.write(path, catalog, entries)
    shutil.copytree(translations.LOCALES / "zh", tmp_path / "zh")
    monkeypatch.setattr(translations, "LOCALES", tmp_path)
    return Language("pl")


def test_plurals_lists_and_numbers_follow_the_catalogues_language(polish):
    rows = listed(msg("count.rows", n=n) for n in (1, 22, 12_000))
    assert rows == "1 row, 22 rows and 12,000 rows"
    assert polish.word(rows) == "1 wiersz, 22 wiersze i 12\xa0000 wierszy"
    assert (polish.word(Number("0.5")), polish.tag) == ("0,5", "pl")


def test_what_a_catalogue_lacks_stays_in_english_around_what_it_has(polish):
    message = msg("methods.clusters", n=2.5, method="1.5", on=msg("count.rows", n=1))
    assert polish.word(message) == "Applying 1.5 to 1 wiersz gave 2,5 clusters."
    assert polish.word(joined(msg("file.empty"), msg("count.rows", n=1))) == "It is empty. 1 wiersz"


def test_a_stored_message_is_worded_unless_its_code_or_facts_have_changed():
    stored = json.dumps(to_data({"why": msg("skip.too_many_rows", most=1000)}))
    assert ZH.word(message_from_json(stored)["why"]) == ZH("skip.too_many_rows", most=1000)
    assert worded_notice("influence", stored) == "Skipped influence: counted for up to 1,000 rows."
    for old in (stored.replace("too_many_rows", "gone"), stored.replace("most", "least")):
        assert message_from_json(old) is None
        assert worded_notice("influence", old) is None


def test_chinese_lists_and_sentences():
    assert ZH.word(quoted("abc")) == "“a”、“b”、“c”"
    assert ZH.word(listed("甲乙丙丁", most=2)) == "甲、乙等 4 项"
    assert ZH.joined(ZH("unusual.none_left_out"), "", "完。") == "所有对象均参与了排名。完。"
    assert (term("kmeans"), ZH.word(term("kmeans")), ZH.term("x")) == ("kmeans", "K 均值法", "x")


def test_a_space_parts_chinese_from_names_in_other_scripts_only():
    def lead(who, then):
        after = ZH("page.followed_by", names=then)
        return ZH("page.first", who=who, total=9, then=after)

    assert lead("id 9", "Égypte") == "id 9 在 9 个对象中排名第一，其后是 Égypte。"
    assert lead("北京", "上海") == "北京在 9 个对象中排名第一，其后是上海。"
    assert lead("{total}", "{0}") == "{total}在 9 个对象中排名第一，其后是{0}。"


def test_english_needs_no_babel():
    code = (
        "import sys, eigenindex.cli; from eigenindex.messages import language, listed;"
        "say = language.Language('en'); say.word(listed('ab')), say('term.rank'), say.tag;"
        "sys.exit('babel' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
