"""Notices use the names that readers know."""

import json

import polars as pl

from eigenindex.messages.language import Language
from eigenindex.messages.notices import worded_notice
from tests.model.samples import notice
from tests.support import factor_data


def test_a_frozen_models_warnings_follow_new_labels(project):
    frame = factor_data(30, 3).with_columns(d=pl.col("a") * 3, people=2)
    indicators = {"a": {"per": "people", "transform": "log"}, "b": {}, "c": {}, "d": {}}
    project.index(frame, indicators=indicators, frozen=True).run("--refit")
    indicators["a"]["label"] = "产值"
    project.define(indicators=indicators).run()
    found = notice(project, "near_duplicates")
    assert "'ln(产值 / people)' with 'd'" in found["message"]
    assert json.loads(found["facts"])["pairs"][0][:2] == ["a", "d"]
    assert "ln(产值 / people)" in Language("zh").word(worded_notice(found["kind"], found["facts"]))
    described = project.sql("SELECT per, transform FROM x_indicators WHERE indicator = 'a'")
    assert described.row(0) == ("people", "log")
