"""The tables of facts that name indicators agree with the catalogue."""

from eigenindex.messages.renaming import NAMING_COLUMNS, NAMING_OBSERVED
from tools import catalogues


def test_every_fact_to_rename_is_one_that_its_message_shows():
    entries = catalogues.english()
    for code, facts in (NAMING_COLUMNS | NAMING_OBSERVED).items():
        for fact in facts:
            assert f"{{{fact}}}" in entries[code][0], code
