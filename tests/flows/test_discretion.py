"""Values are planted in the source, and all that the server stores is searched for them."""

import logging
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import partial

import numpy as np
import polars as pl
import pytest

from eigenindex import EigenindexError, HeldError, InputError
from tests.end_to_end.cluster import dask_cluster
from tests.flows.harness import eventually
from tests.support import factor_data

pytestmark = [pytest.mark.xdist_group("prefect"), pytest.mark.long]

VALUE = 73519.0
TEXT = "PLANTED"
ONE_ROW = pl.col("id") == 7
# The value as messages round it, but not within a time, an id or another number.
PLANTED = re.compile(rf"{TEXT}|(?<![\w.:-])-?(73,?5[12]\d(\.0)?|7\.35\d*e\+0?4)(?![\w-])")


def server_text(api):
    """Every cell of the server's database, and its log, once it has all that was sent."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    EventsWorker.drain_all()
    APILogWorker.drain_all()
    uri = f"{(api.server_home / 'prefect.db').as_uri()}?mode=ro"
    with closing(sqlite3.connect(uri, uri=True, timeout=60)) as database:
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        rows = [database.execute(f'SELECT * FROM "{name}"').fetchall() for (name,) in tables]
    return f"{rows} {(api.server_home / 'server.log').read_text()}"


def assert_nothing_planted(api, project):
    """Events are written last, so this waits for that of the project's last run."""
    run = api.runs(project)[-1]
    only = {"resource": {"id": [f"prefect.flow-run.{run['id']}"]}}
    only["event"] = {"name": [f"prefect.flow-run.{run['state_name']}"]}
    server_text(api)
    eventually(lambda: api.post("/events/filter", filter=only)["events"])
    text = server_text(api)
    assert run["id"] in text
    assert [text[max(m.start() - 150, 0) : m.end()] for m in PLANTED.finditer(text)] == []


@pytest.fixture(autouse=True)
def _every_log_line(flows, caplog):
    for name in ("prefect", "prefect.flow_runs", "prefect.task_runs"):
        caplog.set_level(logging.DEBUG, name)


def with_cell(frame, value, where=ONE_ROW):
    column = pl.col("a").cast(pl.String) if isinstance(value, str) else pl.col("a")
    return frame.with_columns(a=pl.when(where).then(pl.lit(value)).otherwise(column))


def panel():
    base = factor_data(60)
    noise = np.random.default_rng(0).normal(0, 0.05, (5, 60))
    years = [base.with_columns(pl.col("a") + noise[n], year=2020 + n) for n in range(5)]
    return with_cell(pl.concat(years), VALUE, (pl.col("id") == 7) & (pl.col("year") == 2022))


def limited(**keys):
    indicators = {"a": {"direction": "higher", "max": 100}, "b": "higher", "c": "higher"}
    return {"indicators": indicators} | keys


CATEGORIES = {"a": {"direction": "free", "categorical": True}, "b": "higher", "c": "higher"}
CAST = {"database": "source.duckdb", "query": "SELECT * REPLACE (a::DOUBLE AS a) FROM t"}
HALVES = factor_data().with_columns(half=pl.col("id") % 2)
REFUSED = {
    "above its max": (with_cell(factor_data(), VALUE), limited(), "in 1 row"),
    "in a segment": (with_cell(HALVES, VALUE), limited(by="half"), "In half 1"),
    "text": (with_cell(factor_data(), TEXT), {}, "not a number in 1 row"),
    "too many invalid": (
        with_cell(factor_data(), VALUE, pl.col("id") < 30),
        limited(on_invalid="exclude"),
        "30 of 60 rows",
    ),
    "a library's text": (with_cell(factor_data(), TEXT), {"source": CAST}, "Cannot read"),
    "beside a code": (
        with_cell(factor_data().with_columns(a=VALUE - pl.col("id")), -9999.0),
        {},
        "`missing_codes`",
    ),
    "categories": (
        factor_data(600).with_columns(a=pl.format(TEXT + "{}", "id")),
        {"indicators": CATEGORIES},
        "too many for categories",
    ),
}


@pytest.mark.parametrize("case", REFUSED)
def test_an_error_shows_its_values_only_to_the_command(flows, api, project, case):
    frame, keys, said = REFUSED[case]
    project.index(frame, **keys)
    with pytest.raises(InputError) as raised:
        flows.run_as_flow(project.definition)
    assert PLANTED.search(str(raised.value))
    assert PLANTED.search(project.command("check", code=2).err)
    message = api.runs(project)[0]["state"]["message"]
    assert said in message
    assert "`eigenindex check`" in message
    assert_nothing_planted(api, project)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_suspect_cells_fresh_stored_and_previewed(flows, api, project, monkeypatch, language):
    monkeypatch.setenv("EIGENINDEX_LANG", language)
    project.index(panel(), period="year", method="equal_weights", gates="off")
    for status in ("published", "unchanged"):
        summary = flows.run_as_flow(project.definition)
        assert summary.status == status
        assert PLANTED.search(str(summary.notices))
    assert not PLANTED.search(str(flows.run_index(project.definition, components=2)))
    count = {"en": "1 suspect cell", "zh": "1 个可疑"}[language]
    for run in api.runs(project)[:2]:
        assert count in api.artifacts(run["id"])["x-summary"]
    assert_nothing_planted(api, project)


@pytest.mark.parametrize("by", [None, "half"])
def test_rows_that_are_set_aside_are_counted(flows, api, project, by):
    frame = HALVES.with_columns(
        a=pl.when(pl.col("id") < 12).then(VALUE + pl.col("id") / 100).otherwise("a")
    )
    project.index(frame, **limited(on_invalid="exclude", max_invalid=0.5, max_excluded=0.5, by=by))
    assert PLANTED.search(str(flows.run_as_flow(project.definition).tables["excluded"]))
    listed = pl.read_json(api.artifacts(api.runs(project)[0]["id"])["x-excluded"].encode())
    assert listed["rows"].sum() == 12
    assert listed["reason"][0] == "invalid: 'a' is above its `max` of 100"
    assert_nothing_planted(api, project)


def test_a_hold_and_its_acceptance(flows, api, project):
    project.index(factor_data(), method="equal_weights").run()
    project.change(f"UPDATE t SET a = {VALUE} + a / 10")
    with pytest.raises(HeldError) as held:
        flows.run_as_flow(project.definition)
    assert PLANTED.search(str(held.value))
    assert "would be held" in flows.run_index(project.definition, components=2).headline
    accepted = str(flows.run_as_flow(project.definition, accept=True).notices)
    assert "Accepted past a gate" in accepted
    assert not PLANTED.search(accepted)
    flows.run_as_flow(project.definition)
    assert "'a'" in api.runs(project)[0]["state"]["message"]
    assert_nothing_planted(api, project)


@pytest.mark.parametrize(
    "place",
    ["eigenindex.pipeline.loading.open_source", "eigenindex.pipeline.order.require_same_periods"],
)
@pytest.mark.parametrize("kind", [ValueError, pl.exceptions.PanicException])
def test_an_unexpected_exception_in_a_task_or_between(
    flows, api, project, monkeypatch, place, kind
):
    def fail(*_):
        raise kind(TEXT) from KeyError(VALUE)

    monkeypatch.setattr(place, fail)
    with pytest.raises(kind, match=TEXT):
        flows.run_as_flow(project.index(factor_data()).definition)
    message = api.runs(project)[0]["state"]["message"]
    assert kind.__name__ in message
    assert "in fail" in message
    assert_nothing_planted(api, project)


def test_a_caller_that_fails_with_it_and_logs_its_prints(flows, api, project, tmp_path):
    project.index(with_cell(factor_data(), VALUE), **limited())
    script = tmp_path / "nightly.py"
    script.write_text(
        "from prefect import flow\n"
        "from eigenindex.flows.index import run_index\n"
        "@flow\n"
        "def nightly():\n"
        f"    run_index({str(project.definition)!r})\n"
        "nightly()\n"
    )
    settings = {
        "PREFECT_LOGGING_LEVEL": "DEBUG",
        "PREFECT_LOGGING_LOG_PRINTS": "true",
        "PREFECT_RESULTS_PERSIST_BY_DEFAULT": "true",
    }
    ended = subprocess.run(
        [sys.executable, script], env=api.environment | settings, capture_output=True, text=True
    )
    assert "InputError" in ended.stderr
    assert PLANTED.search(ended.stderr)
    assert_nothing_planted(api, project)


def test_a_fault_on_a_dask_worker(flows, api, project, tmp_path):
    from prefect import flow

    from eigenindex.schemas.definition.operation import Dask
    from eigenindex.tasks.stages import PrefectRunner

    def spread(runner, address):
        return runner.on_cluster(Dask(scheduler=address), [partial(float, TEXT)])

    @flow
    def on_cluster(definition, address):
        runner = PrefectRunner()
        with pytest.raises(EigenindexError, match=TEXT):
            runner(spread, runner, address)

    with dask_cluster(tmp_path) as cluster:
        on_cluster(str(project.definition), cluster.address)
        run = api.runs(project)[0]["id"]
        eventually(lambda: any(name.startswith("partition") for name in api.tasks(run)))
    assert_nothing_planted(api, project)
