"""What a task raises in Prefect's sight has no value of a row, and the real fault is kept."""

import pickle

import pytest

from eigenindex.discreet_errors import TaskError, discreet_error, hiding_faults, revealing_faults
from eigenindex.errors import InputError
from eigenindex.messages import msg


def test_an_error_that_loses_a_password_is_still_a_message():
    error = InputError(msg("source.no_database", file="postgresql://ann:hunter2@host/x"))
    assert str(discreet_error(error)).startswith("There is no database 'postgresql://***@host/x'")
    assert b"hunter2" not in pickle.dumps(error)


def test_a_stand_in_has_neither_the_faults_text_nor_a_link_to_it():
    task = hiding_faults(lambda income: float(income))
    with pytest.raises(TaskError, match="ValueError") as raised:
        task("7351 euros")
    assert "7351" not in str(raised.value)
    assert raised.value.__context__ is None
    with pytest.raises(ValueError, match="7351 euros"):
        revealing_faults(lambda: task("7351 euros"))
