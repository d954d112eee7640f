"""Messages as the UI shows them."""

from eigenindex.flows.wording import wording
from eigenindex.messages import msg


def test_flags_become_switches_but_commands_and_names_stay():
    word = wording()
    assert word(msg("gate.not_accepted", reason="x")).startswith("The Accept switch covers")
    assert (
        word("Run with --refit. --force too.") == "Run with the Refit switch. The Force switch too."
    )
    kept = "`eigenindex run x.yaml --force` and '--accept' and a--force"
    assert word(kept) == kept
