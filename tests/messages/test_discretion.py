"""What is left of a message when it goes to a Prefect server."""

import pickle
from string import Formatter

import pytest

from eigenindex.messages import Message, joined, listed, msg, quoted
from eigenindex.messages.discretion import LEFT_OUT, STAND_INS, discreet, without_values
from eigenindex.messages.language import Language
from eigenindex.messages.message import part_of
from eigenindex.messages.notices import worded_notice
from eigenindex.messages.public_facts import PUBLIC_EVERYWHERE, PUBLIC_IN
from tools import catalogues

ENTRIES = catalogues.english()

# Facts that hold a value or a library's text somewhere, or that are only ever other messages.
NOT_PUBLIC = set(
    """
    a as_gaps as_values b c cases cell cells change clause clusters code codes domain each effects
    error evidence examples fault finding first high items kinds last low mended message new noise
    now old one other others places problem ranks reason row scores second shown start text unit
    value values was way_out weights what where which why
    """.split()  # noqa: SIM905
)


def facts_of(code):
    return {name for text in ENTRIES[code] for _, name, _, _ in Formatter().parse(text) if name}


def test_every_fact_that_a_run_can_state_has_been_judged():
    """A fact that fails here is left out on a server. Add it to `public_facts` or to NOT_PUBLIC."""
    unjudged = []
    for code in ENTRIES:
        subject = code.partition(".")[0]
        in_a_run = part_of(subject) in ("runs", "model", "sources", "common")
        if in_a_run or subject in ("summary", "headline", "export"):
            judged = PUBLIC_EVERYWHERE | NOT_PUBLIC | PUBLIC_IN.get(code, set())
            unjudged += [f"{code}: {name}" for name in facts_of(code) - judged]
    assert not unjudged, unjudged
    assert not PUBLIC_EVERYWHERE & NOT_PUBLIC


def test_the_lists_name_only_messages_and_facts_that_exist():
    for code, names in PUBLIC_IN.items():
        assert names <= facts_of(code), code
    for code, stand_in in STAND_INS.items():
        assert facts_of(f"discreet.{stand_in}") <= facts_of(code), code


@pytest.mark.parametrize("language", ["en", "zh"])
def test_every_message_can_be_worded_without_its_private_facts(language):
    for code in ENTRIES:
        public = PUBLIC_EVERYWHERE | PUBLIC_IN.get(code, set())
        facts = {name: 2 if name in public else 7351 for name in facts_of(code) | {"n"}}
        shown = without_values(Message(code, facts))
        assert "7351" not in Language(language).word(shown).replace(",", ""), code
        assert "7351" not in repr(shown.facts), code


def test_a_value_is_left_out_however_deep_it_lies():
    example = msg("values.text_example", name="Ann", cell="SECRET")
    problems = joined(listed([example, "SECRET"]), quoted(["SECRET"]))
    shown = discreet(msg("when.period_says", period="2020", message=problems))
    assert shown.startswith(f"In period 2020: 'Ann' has '{LEFT_OUT}'")
    assert shown.endswith("`eigenindex check` shows them.")
    assert b"SECRET" not in pickle.dumps(shown)


def test_a_message_without_values_stays_as_it_is():
    message = msg("data.cannot_standardize", names=quoted("ab"), fault=msg("data.constant"))
    assert discreet(message) == message


def test_the_english_that_an_early_run_stored_is_left_out():
    assert without_values("invalid: 'a' is infinite: 7351") == LEFT_OUT
    accepted = worded_notice("accepted", '{"reason": "Its mean went to 7351."}')
    assert without_values(accepted) == f"Accepted past a gate: {LEFT_OUT}"


def test_a_fault_of_the_query_is_shown_but_not_one_of_a_row():
    def shown(reason):
        return without_values(msg("source.cannot_read", place="the query", reason=reason))

    assert "no column b" in shown("Binder Error: no column b")
    assert "SECRET" not in shown("Conversion Error: Could not convert string 'SECRET'")
