"""Prefect's Retry, on a flow run that had switches."""

import os
from datetime import timedelta

import polars as pl
import pytest

from eigenindex import HeldError, InputError
from tests.flows.harness import eventually
from tests.support import factor_data

pytestmark = [pytest.mark.xdist_group("prefect"), pytest.mark.long]

DRIFT = "UPDATE t SET a = a + b / 20"
MODELS = "SELECT count(*) FROM _eigenindex.runs WHERE is_current AND model_run_id = run_id"


def press_retry(api, run):
    """The request that the UI's button sends."""
    state = {"type": "SCHEDULED", "name": "AwaitingRetry", "message": "Retry from the UI"}
    assert api.post(f"/flow_runs/{run}/set_state", state=state, force=True)["status"] == "ACCEPT"


@pytest.fixture
def retry(flows, api):
    """Retry a flow run in this process, as a worker would. Gives its last state."""
    from prefect import get_client
    from prefect.flow_engine import run_flow

    def again(run, flow=flows.run_index):
        press_retry(api, run["id"])
        api.post(f"/flow_runs/{run['id']}/set_state", state={"type": "PENDING"}, force=True)
        with get_client(sync_client=True) as client:
            flow_run = client.read_flow_run(run["id"])
        run_flow(flow, flow_run=flow_run, parameters=run["parameters"], return_type="state")
        return api.state(run["id"])

    return again


@pytest.fixture
def frozen(project):
    project.index(factor_data(), frozen=True).run("--refit")
    return project


def is_refitted(project):
    return project.value(MODELS) == 1


def failed_refit(flows, api, project):
    """A flow run with `refit` that failed for want of its table, which is back and has changed."""
    project.change("ALTER TABLE t RENAME TO away")
    with pytest.raises(InputError):
        flows.run_index(project.definition, refit=True)
    project.change("ALTER TABLE away RENAME TO t").change(DRIFT)
    return api.runs(project)[-1]


def test_under_serve_a_published_refit_is_not_replayed(served, api, frozen):
    run = api.request_run("loaded", definition=str(frozen.definition), refit=True)
    assert api.ended(run)["name"] == "Completed"
    before = frozen.scores()
    frozen.load(pl.concat([factor_data(), factor_data(70, seed=1)[60:]]))
    press_retry(api, run)
    eventually(lambda: api.get(f"/flow_runs/{run}")["run_count"] == 2)
    message = api.ended(run)["message"]
    assert "goes without `refit`" in message
    assert "Published run 3" in message
    assert frozen.scores()[:60] == pytest.approx(before, abs=1e-12)


@pytest.mark.parametrize("since", ["pruned", "rolled back", "lost"])
def test_whatever_became_of_the_run_that_it_published(flows, api, frozen, retry, since):
    frozen.change(DRIFT)
    flows.run_index(frozen.definition, refit=True, force=True, start=True)
    if since == "pruned":
        frozen.run("--refit")
        frozen.command("prune", "--keep", "1")
        assert frozen.value("SELECT count(flow_run_id) FROM x_runs") == 0
    elif since == "rolled back":
        frozen.command("rollback")
    else:
        frozen.results.unlink()
    state = retry(api.runs(frozen)[0])
    assert "goes without `force`, `refit` and `start`" in state["message"]
    assert state["name"] == {"lost": "Failed"}.get(since, "Unchanged")


def test_an_old_accept_does_not_cover_todays_hold(flows, api, project, retry):
    project.index(factor_data()).run()
    assert flows.run_index(project.definition, accept=True).status == "unchanged"
    project.change("UPDATE t SET a = a * 1000").run(code=3)
    assert retry(api.runs(project)[0])["name"] == "Held"


def test_a_held_run_does_not_accept_its_own_hold(flows, api, project, retry):
    project.index(factor_data()).run()
    project.change("UPDATE t SET a = a * 1000").run(code=3)
    project.change("UPDATE t SET b = b * 1000")
    with pytest.raises(HeldError):
        flows.run_index(project.definition, accept=True)
    assert retry(api.runs(project)[0])["name"] == "Held"


def test_a_recent_failure_is_finished_with_its_switches_once(flows, api, frozen, retry):
    run = failed_refit(flows, api, frozen)
    assert retry(run)["message"].startswith("Published run 2")
    assert is_refitted(frozen)
    frozen.change(DRIFT)
    assert "Published run 3" in retry(run)["message"]
    assert not is_refitted(frozen)


def test_a_failure_of_long_ago_is_not(flows, api, frozen, retry, monkeypatch):
    run = failed_refit(flows, api, frozen)
    monkeypatch.setattr("eigenindex.flows.retries.SWITCHES_LAST", timedelta(0))
    assert "goes without `refit`" in retry(run)["message"]
    assert not is_refitted(frozen)


@pytest.mark.parametrize("command", ["run", "rollback"])
def test_nor_one_that_the_index_has_moved_on_from(flows, api, frozen, retry, command):
    frozen.change(DRIFT).run()
    run = failed_refit(flows, api, frozen)
    frozen.command(command)
    assert "goes without `refit`" in retry(run)["message"]


def test_nor_one_that_failed_after_it_had_published(flows, api, frozen, retry, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr("eigenindex.flows.execution.announce_publication", os.rmdir)
        assert flows.run_index(frozen.definition, refit=True, return_state=True).is_failed()
    frozen.change(DRIFT)
    assert "Published run 3" in retry(api.runs(frozen)[0])["message"]
    assert not is_refitted(frozen)


def test_retrying_a_caller_does_not_replay_its_subflows_switches(flows, api, frozen, retry):
    from prefect import flow

    @flow
    def yearly(definition):
        flows.run_index(definition, refit=True)

    yearly(str(frozen.definition))
    assert frozen.value("SELECT max(model_run_id) FROM _eigenindex.runs") == 2
    frozen.change(DRIFT)
    assert retry(api.runs(frozen)[0], yearly)["name"] == "Completed"
    assert frozen.value("SELECT max(run_id) FROM x_runs") == 3
    assert not is_refitted(frozen)
