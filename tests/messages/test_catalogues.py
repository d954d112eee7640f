"""The catalogues against the source. `python dev.py messages` adds and removes their entries."""

import pytest

from eigenindex.messages.message import english
from tools import catalogues


def test_every_code_has_an_entry_that_its_facts_fill_and_every_entry_is_used():
    assert catalogues.source_faults(catalogues.english()) == []


def test_a_subject_read_alone_is_as_in_the_whole_catalogue():
    for code, forms in catalogues.english().items():
        assert english(code, {"n": 2}) == (code, forms[-1])


@pytest.mark.parametrize("path", catalogues.translations(), ids=lambda p: p.name)
def test_every_entry_is_translated_and_every_translation_used(path):
    assert catalogues.faults(catalogues.read(path), catalogues.english()) == []


def test_every_error_is_a_message():
    assert catalogues.plain_errors() == []


def test_each_fault_in_the_source_is_found(tmp_path):
    (tmp_path / "report").mkdir()
    (tmp_path / "report" / "p.html").write_text("<p>\n{{ say('page.top') }}")
    (tmp_path / "report" / "a.py").write_text(
        "class Mine(EigenindexError): pass\n"
        "raise Mine(f'plain {x}')\n"
        "raise Mine(msg('a.fine' if x else 'a.rows'))\n"
        "say(f'way.{way}', name='up')\n"
        "say(f'open.{way}')\n"
        "found.warn('spherical', kom=1)\n"
    )
    entries = {"a.fine": ["Fine."], "a.rows": ["a row", "rows"], "a.gone": ["Gone."]}
    entries |= {"way.*": ["{name}"], "way.up": ["up {far}"], "way.down": ["down"]}
    entries |= {"notice.spherical": ["{kmo}"]}
    assert sorted(catalogues.source_faults(entries, tmp_path)) == [
        "facts are missing, at report/a.py:3: a.rows",
        "facts are missing, at report/a.py:4: way.up",
        "facts are missing, at report/a.py:6: notice.spherical",
        "no entry, at report/a.py:5: open.*",
        "no entry, at report/p.html:2: page.top",
        "unused: a.gone",
        "unused: way.down",
    ]
    assert catalogues.plain_errors(tmp_path) == ["report/a.py:2"]


def test_each_fault_of_a_translation_is_found_and_updating_keeps_the_work(tmp_path):
    catalog = catalogues.read(path := tmp_path / "de")
    catalog.add("{share:.0%} of it", "{share}", context="count.share")
    catalog.add(("{n} row", "{n} rows"), ("eine Zeile", "{n} Zeilen"), context="count.rows")
    catalog.add("Fine.", "Gut.", context="count.fine")
    catalog.add("Gone.", "Weg.", context="count.gone")
    entries = {"count.share": ["{share:.0%} of it"], "count.rows": ["{n} row", "{n} rows"]}
    entries |= {"count.fine": ["Very fine."], "count.new": ["New."]}
    left = [
        "other placeholders: count.share",
        "the English has changed: count.fine",
        "untranslated: count.new",
    ]
    assert catalogues.faults(catalog, entries) == ["unused: count.gone", *left]
    for _ in range(2):
        catalogues.write(path, catalog, entries)
        catalog = catalogues.read(path)
        assert catalogues.faults(catalog, entries) == left
        fine = catalog.get("Very fine.", "count.fine")
        assert (fine.string, fine.auto_comments) == ("Gut.", ["The English was: Fine."])


def test_a_translation_in_one_file_is_spread_over_the_parts(tmp_path):
    folder = tmp_path / "de"
    folder.mkdir()
    header = 'msgid ""\nmsgstr "Language: de\\n"\n\n'
    entry = 'msgctxt "file.empty"\nmsgid "It is empty."\nmsgstr "Sie ist leer."\n'
    (folder / "de.po").write_text(header + entry)
    catalogues.write(folder, catalogues.read(folder), catalogues.english())
    assert "Sie ist leer." in (folder / "importing.po").read_text(encoding="utf-8")
    assert not (folder / "de.po").exists()
