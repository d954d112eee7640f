"""A load must name its entities as the ledger does."""

import polars as pl
import pytest

from tests.sources.loads import LEDGER, load, paste, with_text_keys


@pytest.mark.parametrize(
    ("change", "shown", "by"),
    [
        (lambda key: key + " ", "'e0' beside 'e0 '", {"by": "zone"}),
        (lambda key: "\ufeff" + key, "'e0' beside '\\ufeffe0'", {}),
        (lambda key: key.str.to_uppercase(), "'e0' beside 'E0'", {}),
    ],
)
def test_an_entity_in_another_spelling_than_the_ledgers_is_refused(project, change, shown, by):
    keys = LEDGER | by | {"gates": {"source_change": False}}
    project.index(with_text_keys(load("2020Q4")), **keys).run("--refit")
    error = project.load(with_text_keys(load("2021Q1"), change)).refused()
    assert shown in error
    paste(project, error, "id", **keys).run()
    assert project.value("SELECT count(*) FROM x_changes") == 40


def test_an_entity_that_returns_with_a_space_is_refused(project):
    frame = with_text_keys(load("2020Q3", "2020Q4"))
    project.index(frame.remove(id="e1", when="2020Q4"), **LEDGER).run("--refit")
    project.load(with_text_keys(load("2021Q1")).with_columns(pl.col("id").replace("e1", "e1 ")))
    assert "'e1' beside 'e1 '" in project.refused()


def test_keys_that_case_tells_apart_may_come_and_go(project):
    def named(period, names):
        return with_text_keys(load(period)).with_columns(pl.col("id").replace(names))

    project.index(named("2020Q4", {"e1": "E0"}), **LEDGER).run("--refit")
    project.load(named("2021Q1", {"e1": "E0", "e2": "E2"})).run()
