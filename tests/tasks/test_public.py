"""Flows of a user's own, made of the public tasks, on a real Prefect server."""

import logging
import runpy
import subprocess
import sys
from itertools import pairwise

import polars as pl
import pytest

import eigenindex
from tests.api.recipes import PLAIN, RECIPES, assert_same_rows, published, table
from tests.end_to_end.test_manual import blocks
from tests.flows.harness import eventually
from tests.flows.test_discretion import PLANTED, TEXT, VALUE, server_text
from tests.support import Project

pytestmark = [pytest.mark.xdist_group("prefect"), pytest.mark.long]

SETTINGS = {"entity": "id", "indicators": PLAIN}


@pytest.fixture
def warehouse(tmp_path, monkeypatch):
    """The current folder has the database of the manual's examples."""
    project = Project(tmp_path)
    project.source = tmp_path / "warehouse.duckdb"
    names = {"id": "region", "a": "income", "d": "murder", "e": "population"}
    monkeypatch.chdir(tmp_path)
    return project.load(table().rename(names), "regions")


def last_run(api, flow_name):
    only = {"name": {"any_": [flow_name]}}
    return api.every("/flow_runs/filter", flows=only, sort="START_TIME_ASC")[-1]


def test_the_manuals_flow_runs_as_a_script_and_equals_a_run(api, warehouse):
    script = warehouse.folder / "regions.py"
    script.write_text(blocks("tasks.md", "python")[0])
    done = subprocess.run(
        [sys.executable, script], env=api.environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "WARNING" not in done.stderr
    assert "Warning" not in done.stderr

    run = last_run(api, "regions")
    assert run["state_name"] == "Completed"
    eventually(lambda: len(api.tasks(run["id"])) == 6)
    by_name = {name.rpartition("-")[0]: task for name, task in api.tasks(run["id"]).items()}
    chain = "load_table validate_table standardize fit_components rank_entities write_results"
    for earlier, later in pairwise(chain.split()):
        inputs = [link["id"] for links in by_name[later]["task_inputs"].values() for link in links]
        assert by_name[earlier]["id"] in inputs

    source = {"database": "warehouse.duckdb", "table": "regions"}
    indicators = {"income": "higher", "murder": "lower"}
    warehouse.define(name="regions", source=source, entity="region", indicators=indicators).run()
    marts = Project(warehouse.folder).define(output="marts.duckdb")
    for view in ("scores", "weights", "loadings"):
        assert_same_rows(marts.sql(f"FROM regions_{view}"), warehouse.sql(f"FROM regions_{view}"))


def test_the_manuals_other_examples(tasks, warehouse):
    script = warehouse.folder / "examples.py"
    script.write_text("\n".join(blocks("tasks.md", "python")))
    names = runpy.run_path(str(script))
    assert names["table"].height == 90
    first_component, entropy = names["by_method"]()
    assert first_component.height == entropy.height == 90
    assert not first_component["score"].equals(entropy["score"])


def test_submitted_tasks_with_persisted_results_are_right_and_never_stale(tasks, project, caplog):
    from prefect import flow

    recipe = RECIPES["everything"]
    marts = Project(project.folder).define(output="marts.duckdb")

    @flow(persist_result=True)
    def twice(settings: eigenindex.Settings):
        states = []
        for _ in range(2):
            rows = tasks.validate_table.submit(
                tasks.load_table.submit(project.source, "t"), settings
            )
            index = tasks.fit_components.submit(tasks.standardize.submit(rows, settings))
            scores = tasks.rank_entities.submit(index, rows)
            writes = [
                tasks.write_results.submit(index, scores, marts.results, name=n) for n in "xy"
            ]
            assert all(write.result() for write in writes)
            states.append(index.state)
            published(project, rows.result(), recipe | {"gates": "off"})
            assert_same_rows(marts.sql("FROM y_weights"), project.sql("FROM x_weights"))
            project.change("UPDATE t SET a = a + b / 2")
        return states

    project.load(table(recipe))
    before, after = twice(eigenindex.Settings(entity="id", **recipe), return_state=True).result()
    assert before.data.metadata.storage_key != after.data.metadata.storage_key
    assert not before.result().table("weights").equals(after.result().table("weights"))
    warnings = [record.message for record in caplog.records if record.levelno >= logging.WARNING]
    assert [text for text in warnings if "Waiting up to" not in text] == []  # one write may queue


def test_they_work_outside_a_flow_and_on_arrow(tasks):
    rows = tasks.validate_table(table().to_arrow(), SETTINGS)
    index = tasks.fit_components(tasks.standardize.fn(rows, SETTINGS))
    assert tasks.rank_entities(index, rows).equals(eigenindex.fit(rows, **SETTINGS).rank(rows))


def test_no_value_reaches_the_server_through_an_error(tasks, api, project, capsys, monkeypatch):
    import pandera.polars as pandera
    from prefect import flow

    planted = table().with_columns(a=pl.when(pl.col("id") == 7).then(VALUE).otherwise("a"))
    limited = SETTINGS | {"indicators": PLAIN | {"a": {"max": 100}}}
    index = eigenindex.fit(table(), **limited)
    schema = pandera.DataFrameSchema({"a": pandera.Column(checks=pandera.Check.le(100))})
    project.load(table().with_columns(a=pl.lit(TEXT))).change(
        "CREATE VIEW v AS SELECT a::DOUBLE FROM t"
    )
    spoiled = index.rank(table()).with_columns(percentile=VALUE)
    calls = [
        lambda: tasks.load_table(project.source, "v"),
        lambda: tasks.validate_table(planted, limited),
        lambda: tasks.validate_table(planted, SETTINGS, schema),
        lambda: tasks.standardize(planted, limited),
        lambda: tasks.rank_entities(index, planted),
        lambda: tasks.write_results(index, spoiled, project.folder / "m.duckdb", name="x"),
    ]

    @flow(log_prints=True)
    def careless():
        for call in calls:
            with pytest.raises(eigenindex.InputError, match="output of the flow's process"):
                call()
            assert PLANTED.search(capsys.readouterr().err)
        monkeypatch.setattr("eigenindex.api.stages.fit_rows", lambda *_: float(TEXT))
        tasks.fit_components(tasks.standardize(table(), SETTINGS))

    assert "An unexpected ValueError" in careless(return_state=True).message
    run = last_run(api, "careless")
    server_text(api)
    eventually(lambda: len(api.tasks(run["id"])) == len(calls) + 2)
    assert "is above its `max` of 100 in 1 row" in server_text(api)
    assert PLANTED.findall(server_text(api)) == []
