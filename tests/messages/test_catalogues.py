"""The catalogues against the source. `python dev.py messages` adds and removes their entries."""

import pytest

from tools import catalogues


@pytest.mark.parametrize("path", sorted(catalogues.LOCALES.glob("*.po")), ids=lambda p: p.name)
def test_every_template_is_translated_and_every_translation_used(path):
    assert catalogues.faults(catalogues.read(path)[1], catalogues.templates()) == []


def test_every_error_is_a_message():
    assert catalogues.plain_errors() == []


def test_each_fault_is_found_and_updating_keeps_translations(tmp_path):
    (tmp_path / "report").mkdir()
    (tmp_path / "report" / "p.html").write_text("{{ say('Top', context='page') }}")
    (tmp_path / "report" / "a.py").write_text(
        "class Mine(EigenindexError): pass\n"
        "say('{share:.0%} of it'), counted(2, 'row'), plural('one {x}', '{n} {x}s', 2)\n"
        "raise Mine(f'plain {x}')\n"
        "raise Mine(msg('Fine.'))\n"
    )
    used = catalogues.templates(tmp_path)
    forms = {
        (None, "{share:.0%} of it"): ["{share}"],
        (None, "{n:,} row"): ["eine Zeile", "{n:,} Zeilen"],
        (None, "one {x}"): ["ein {x}", "{n} {y}"],
        (None, "Fine."): ["Gut."],
        (None, "Gone."): ["Weg."],
    }
    assert catalogues.faults(forms, used) == [
        "unused: 'Gone.'",
        "other placeholders, in report/a.py: '{share:.0%} of it'",
        "other placeholders, in report/a.py: 'one {x}'",
        "untranslated, in report/p.html: 'Top'",
    ]
    assert catalogues.plain_errors(tmp_path) == ["report/a.py:3"]

    path = tmp_path / "de.po"
    catalogues.write(path, catalogues.read(path)[0], forms, used)
    del forms[None, "Gone."]
    assert catalogues.read(path)[1] == forms | {("page", "Top"): [""]}

    (tmp_path / "b.py").write_text("msg(f'{x}')")
    with pytest.raises(ValueError, match=r"b\.py:1: a template must be a literal"):
        catalogues.templates(tmp_path)
