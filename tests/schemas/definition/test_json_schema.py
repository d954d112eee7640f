"""The editors' schema agrees with the loader."""

import pytest
import yaml
from jsonschema import Draft202012Validator

from eigenindex.errors import InputError
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.json_schema import json_schema
from eigenindex.schemas.definition.loading import load_definition

BASE = {"name": "n", "source": "{database: d, table: t}", "entity": "e", "indicators": "[a, b]"}


@pytest.fixture(scope="module")
def validator():
    Draft202012Validator.check_schema(json_schema())
    return Draft202012Validator(json_schema())


def written(tmp_path, changes):
    path = tmp_path / "index.yaml"
    path.write_text("".join(f"{key}: {value}\n" for key, value in (BASE | changes).items()))
    return path


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"name": "2020", "entity": "[true, 7]", "period": "no", "indicators": "[2019, 2020.5]"},
        {"source": "{database: d, table: 2020, long: {indicator: i, value: 2022}}"},
        {"indicators": "[a, {b: lower}, {c: {transform: log}}]"},
        {"indicators": "{a: free, b: categorical, c: {target: 7}, d: {target: [1, 2]}}"},
        {"components": "3", "orient": "{2: a}", "supplementary": "s"},
        {"components": "kaiser", "score_scale": "{mean: 100, sd: 15}"},
        {"period": "year", "fit": "{base: 2005}", "frozen": "yes"},
        {"period": "year", "fit": "{base: [2005, 2010]}"},
        {"schedule": "'0 2 * * *'", "trigger": "loaded", "retention": "5", "gates": "off"},
        {"gates": "{rows_gone: off, sd_ratio: 3, component_flip: off}"},
        {"grades": "4", "clusters": "ward", "rollup": "[state, zone]"},
        {"dask": "tcp://scheduler:8786", "rollup": "state", "report": "a.html"},
    ],
    ids=str,
)
def test_what_loads_is_valid(validator, tmp_path, changes):
    path = written(tmp_path, changes)
    load_definition(path)
    validator.validate(yaml.safe_load(path.read_text()))


@pytest.mark.parametrize(
    "changes",
    [
        {"metod": "first_component"},
        {"method": "best"},
        {"indicators": "{a: up, b: lower}"},
        {"indicators": "{a: {heft: 2}, b: lower}"},
        {"max_excluded": "20"},
        {"gates": "{rows_gone: 20}"},
        {"source": "d.duckdb"},
        {"grades": "1"},
        {"clusters": "best"},
    ],
    ids=str,
)
def test_a_mistake_is_marked(validator, tmp_path, changes):
    path = written(tmp_path, changes)
    with pytest.raises(InputError):
        load_definition(path)
    assert not validator.is_valid(yaml.safe_load(path.read_text()))


def test_every_key_is_there():
    assert set(json_schema()["properties"]) == set(Definition.model_fields)
