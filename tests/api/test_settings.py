import pickle

import pytest

import eigenindex
from eigenindex import schemas
from eigenindex.api.settings import as_settings


def test_settings_are_a_frozen_value_that_can_be_pickled():
    settings = eigenindex.Settings(entity="id", indicators=["a", "b"], by="zone", grades=3)
    assert pickle.loads(pickle.dumps(settings)) == settings
    assert as_settings(settings.model_dump(exclude_unset=True)) == settings
    with pytest.raises(ValueError, match="frozen"):
        settings.by = None


def test_every_bad_key_is_a_problem_with_its_way_out():
    with pytest.raises(eigenindex.InputError) as raised:
        eigenindex.Settings(indicators=["a", "b"], metod="x", missing="meen")
    assert len(raised.value.problems) == 3
    assert "Did you mean 'method'?" in str(raised.value)
    assert "Did you mean 'mean'?" in str(raised.value)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"by": "A"}, "`by` names 'A'"),
        ({"fit": "per_period"}, "`period`"),
        ({"indicators": {"a": "unset", "b": "higher"}}, "'a'"),
        ({"schedule": {"interval": 60}}, "schedule"),
    ],
)
def test_keys_that_make_no_sense_are_refused(keys, said):
    with pytest.raises(eigenindex.InputError, match=said):
        eigenindex.Settings(**{"entity": "id", "indicators": ["a", "b"]} | keys)


def test_the_settings_of_the_schemas_will_do_too():
    keys = {"entity": "id", "indicators": ["a", "b"], "grades": 3}
    assert as_settings(schemas.Settings(**keys)) == eigenindex.Settings(**keys)


def test_what_is_no_settings_is_named():
    with pytest.raises(eigenindex.InputError, match="not as a str"):
        as_settings("index.yaml")
