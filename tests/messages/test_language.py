import shutil
import subprocess
import sys

import pytest

from eigenindex.messages import counted, joined, language, listed, msg, plural, quoted
from eigenindex.messages.language import Language, Number
from eigenindex.messages.message import term
from tools import catalogues

ZH = Language("zh")


@pytest.fixture
def polish(tmp_path, monkeypatch):
    """A language with three plural forms and a decimal comma, mostly untranslated."""
    path = tmp_path / "pl.po"
    forms = {(None, "{n:,} row"): ["{n:,} wiersz", "{n:,} wiersze", "{n:,} wierszy"]}
    used = {key: catalogues.Template("{n:,} rows") for key in forms}
    catalogues.write(path, catalogues.read(path)[0], forms, used)
    shutil.copy(language.LOCALES / "zh.po", tmp_path)
    monkeypatch.setattr(language, "LOCALES", tmp_path)
    return Language("pl")


def test_plurals_lists_and_numbers_follow_the_catalogues_language(polish):
    rows = listed(counted(n, "row") for n in (1, 22, 12_000))
    assert rows == "1 row, 22 rows and 12,000 rows"
    assert polish.word(rows) == "1 wiersz, 22 wiersze i 12\xa0000 wierszy"
    assert (polish.word(Number("0.5")), polish.tag) == ("0,5", "pl")


def test_what_a_catalogue_lacks_stays_in_english_around_what_it_has(polish):
    message = plural("{n} is in {name}.", "{n} are in {name}.", 2.5, name="1.5")
    assert polish.word(message) == "2,5 are in 1.5."
    assert polish.word(joined(msg("Look."), counted(1, "row"))) == "Look. 1 wiersz"


def test_chinese_lists_and_sentences():
    assert ZH.word(quoted("abc")) == "“a”、“b”、“c”"
    assert ZH.word(listed("甲乙丙丁", most=2)) == "甲、乙等 4 项"
    assert ZH.joined([ZH("No row was left out."), "", "完。"]) == "所有对象均参与了排名。完。"
    assert (term("kmeans"), ZH.word(term("kmeans")), ZH.term("x")) == ("kmeans", "K 均值法", "x")


def test_a_space_parts_chinese_from_names_in_other_scripts_only():
    def lead(who, then):
        after = ZH(", followed by {names}", names=then)
        return ZH("{who} ranks first of {total:,}{then}.", who=who, total=9, then=after)

    assert lead("id 9", "Égypte") == "id 9 在 9 个对象中排名第一，其后是 Égypte。"
    assert lead("北京", "上海") == "北京在 9 个对象中排名第一，其后是上海。"
    assert lead("{total}", "{0}") == "{total}在 9 个对象中排名第一，其后是{0}。"


def test_english_needs_no_babel():
    code = (
        "import sys, eigenindex.cli; from eigenindex.messages import language, listed;"
        "say = language.Language('en'); say.word(listed('ab')), say('Rank'), say.tag;"
        "sys.exit('babel' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
