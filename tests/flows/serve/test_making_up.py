"""Runs that fell due while `serve` was down."""

import signal
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from tests.flows.harness import Serve, eventually
from tests.support import factor_data, posix_only

pytestmark = pytest.mark.xdist_group("prefect")


@posix_only
@pytest.mark.long
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_missed_runs_are_made_up_once(api, project, tmp_path, stop):
    name = f"missed{stop.lower()}"
    project.index(factor_data(), name=name, schedule={"interval": 10**8})
    serve = Serve(tmp_path / "serve.log", [project.definition], api.environment)

    def due():
        now = datetime.now(UTC)
        runs = api.runs(project)
        return [run for run in runs if datetime.fromisoformat(run["expected_start_time"]) < now]

    with closing(serve):
        serve.start()
        eventually(lambda: api.deployment(name)["last_polled"])
        serve.stop(getattr(signal, stop))
        # As if the schedule had been every second all along.
        deployment = api.deployment(name)
        path = f"/deployments/{deployment['id']}/schedules/{deployment['schedules'][0]['id']}"
        api.http.patch(path, json={"schedule": {"interval": 1}}).raise_for_status()
        later = datetime.now(UTC) + timedelta(seconds=2)
        eventually(lambda: len(due()) > 1 if stop == "SIGKILL" else datetime.now(UTC) > later)
        serve.start()
        assert "runs once now" in serve.output
        (run,) = due()
        assert (api.ended(run["id"])["name"], run["tags"]) == ("Completed", [name])
        serve.stop(signal.SIGINT)
        serve.start()
        assert "runs once now" not in serve.output
        assert len(due()) == 1
        serve.stop(signal.SIGINT)
