"""`eigenindex serve`, as a real process."""

import asyncio
import signal
import socket
import subprocess
import uuid
from contextlib import closing
from datetime import UTC, datetime
from itertools import islice

import duckdb
import pytest
from cronsim import CronSim
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from eigenindex.flows.names import deployment_name
from eigenindex.flows.startup import NO_TELEMETRY
from tests.flows.harness import Serve, alive, eventually, free_port
from tests.support import COMMAND, factor_data, invoke, posix_only

pytestmark = pytest.mark.xdist_group("prefect")


def emit(api, event, resource):
    body = {
        "id": str(uuid.uuid4()),
        "occurred": datetime.now(UTC).isoformat(),
        "event": event,
        "resource": {"prefect.resource.id": resource},
    }
    api.http.post("/events", json=[body]).raise_for_status()


def triggers(api, name):
    return api.get(f"/automations/related-to/prefect.deployment.{api.deployment(name)['id']}")


def waiting_run(api, name):
    """A run that is under way, and stays so while the test holds its source."""
    run = api.request_run(name)
    eventually(lambda: "Waiting up to" in api.log(run))
    return run


def test_broken_definitions_do_not_stop_the_others(served, api):
    output = served.serve.output
    assert "Unknown key `metod`" in output
    assert "have the same `name`" in output
    assert f"Prefect UI: http://127.0.0.1:{api.port}\n" in output
    names = {deployment["name"] for deployment in api.post("/deployments/filter")}
    assert "loaded" in names
    assert not names & {"broken", "tw", "TW"}
    assert deployment_name("地区 & co") in names
    (schedule,) = api.deployment("loaded")["schedules"]
    assert schedule["schedule"] == {"cron": "0 0 1 7 *", "timezone": "Etc/GMT-8", "day_or": True}


def test_with_no_sound_definition_nothing_starts(project):
    outcome = project.index(factor_data(), metod="x").command("serve", "absent.yaml", code=2)
    assert "`metod`" in outcome.err
    assert "absent.yaml" in outcome.err


def test_a_port_in_use_is_named(project):
    project.index(factor_data())
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        outcome = invoke("serve", project.definition, "--port", port)
    assert outcome.code == 1
    assert f"port {port}" in outcome.err
    assert "--port" in outcome.err


def test_the_server_is_on_loopback_with_telemetry_off(served, api):
    (server,) = [p for p in served.serve.descendants() if "server_process" in str(p.cmdline())]
    listening = [c.laddr for c in server.net_connections() if c.status == "LISTEN"]
    assert listening == [("127.0.0.1", api.port)]
    assert NO_TELEMETRY.items() <= server.environ().items()
    assert api.get("/admin/settings")["server"]["analytics_enabled"] is False
    page = api.http.get(f"http://127.0.0.1:{api.port}/", follow_redirects=True)
    assert "<html" in page.text


def test_other_web_sites_are_refused(api):
    def status(**headers):
        return api.http.post("/flows/filter", json={}, headers=headers).status_code

    own, other = f"localhost:{api.port}", f"example.org:{api.port}"
    assert status(host=own, origin=f"http://{own}") == 200
    assert status(origin="http://example.org") == 403
    assert status(origin="null") == 403
    assert status(host=other, origin=f"http://{other}") == 403
    events = f"ws://127.0.0.1:{api.port}/api/events/in"
    options = {"subprotocols": ["prefect"], "proxy": None}
    with connect(events, origin=f"http://127.0.0.1:{api.port}", **options):
        pass
    with pytest.raises(InvalidStatus, match="403"), connect(events, origin="http://example.org"):
        pass


@pytest.mark.long
def test_an_event_during_a_run_waits_its_turn(served, api):
    project = served.loaded
    with closing(duckdb.connect(project.source)):
        first = waiting_run(api, "loaded")
        emit(api, "load.done", "another table")
        emit(api, "load.done", "t")
        (second,) = eventually(
            lambda: [r for r in api.runs(project) if r["state_name"] == "AwaitingConcurrencySlot"]
        )
    assert api.ended(first)["type"] == "COMPLETED"
    assert "unchanged" in api.ended(second["id"])["message"]
    asked_for = [run["id"] for run in api.runs(project) if not run["auto_scheduled"]]
    assert asked_for[-2:] == [first, second["id"]]  # and none for the other table


@posix_only
@pytest.mark.long
def test_a_schedule_publishes_on_a_given_server_until_ctrl_c(api, project, tmp_path):
    project.index(factor_data(), name="often", schedule={"interval": 4})
    serve = Serve(tmp_path / "serve.log", [project.definition], api.environment)
    with closing(serve):
        serve.start()
        done = eventually(lambda: [r for r in api.runs(project) if r["state_name"] == "Completed"])
        assert serve.stop(signal.SIGINT) == 0
        assert done[0]["auto_scheduled"]
        assert project.value("SELECT flow_run_id FROM often_runs") == done[0]["id"]
        assert api.deployment("often")["paused"]


@posix_only
@pytest.mark.long
@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM"])
def test_a_signal_as_soon_as_it_is_ready_stops_it_in_good_order(api, project, stop):
    project.index(factor_data(), name=stop, schedule={"interval": 10**8})
    with subprocess.Popen(
        [*COMMAND, "serve", project.definition],
        env=api.environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as serve:
        try:
            assert any("Press Ctrl-C" in line for line in serve.stdout)
            serve.send_signal(getattr(signal, stop))
            assert serve.wait(120) == 0
        finally:
            serve.kill()
        assert serve.stdout.read().endswith("Stopped.\n")
    assert api.deployment(deployment_name(stop))["paused"]


@posix_only
@pytest.mark.long
def test_serve_recovers_from_a_kill_and_stops_all_it_started(served, api):
    serve, yearly = served.serve, deployment_name("地区 & co")
    api.post(f"/deployments/{api.deployment('loaded')['id']}/pause_deployment")
    assert len(triggers(api, yearly)) == 1
    with closing(duckdb.connect(served.loaded.source)):
        interrupted = waiting_run(api, "loaded")
        started = serve.descendants()
        serve.process.kill()
        serve.process.wait()
        for process in started:
            if "spawn_main" in str(process.cmdline()):  # the run, but not the server
                process.kill()
        eventually(lambda: not any(map(alive, started)))

        served.yearly.define(schedule=None, trigger=None)
        serve.start()
        assert api.state(interrupted)["name"] == "Crashed"
        assert (api.deployment(yearly)["schedules"], triggers(api, yearly)) == ([], [])
        loaded = api.deployment("loaded")
        assert not loaded["paused"]
        assert (len(loaded["schedules"]), len(triggers(api, "loaded"))) == (1, 1)
        waiting_run(api, "loaded")  # so the interrupted run gave up the only slot
        assert serve.stop(signal.SIGTERM) == 0
    assert "Traceback" not in serve.output


@pytest.mark.long
def test_recovery_reaches_past_the_first_page(flows, api):
    from eigenindex.flows.serve.recovery import recover

    flow = api.deployment("loaded")["flow_id"]
    served = [uuid.UUID(one["id"]) for one in api.every("/deployments/filter")]
    stale = [api.post("/deployments/", name=f"stale{n}", flow_id=flow)["id"] for n in range(206)]
    running = {"flow_id": flow, "deployment_id": stale[-1], "state": {"type": "RUNNING"}}
    for _ in range(201):
        api.post("/flow_runs/", **running)
    asyncio.run(recover(served))
    runs = api.every("/flow_runs/filter", deployments={"id": {"any_": stale[-1:]}})
    assert [run["state_name"] for run in runs] == ["Crashed"] * 201
    assert all(one["paused"] for one in api.every("/deployments/filter") if one["id"] in stale)
    for deployment in stale:
        api.http.delete(f"/deployments/{deployment}").raise_for_status()


@posix_only
@pytest.mark.long
def test_no_password_reaches_a_log_or_an_artifact(api, project, tmp_path):
    source = {"database": f"postgresql://ann:hunter2@127.0.0.1:{free_port()}/x", "table": "t"}
    project.index(factor_data(), name="guarded", source=source)
    environment = api.environment | {"PREFECT_API_URL": api.url.replace("//", f"//{api.password}@")}
    serve = Serve(tmp_path / "serve.log", [project.definition], environment)
    with closing(serve):
        serve.start()
        assert api.ended(api.request_run("guarded"))["name"] == "Failed"
        assert serve.stop(signal.SIGINT) == 0
    said = [serve.output, *project.start(env=environment).communicate()]
    runs = api.runs(project)
    assert len(runs) == 2
    for run in runs:
        said += [run, api.log(run["id"]), api.artifacts(run["id"])["guarded-problems"]]
    assert "hunter2" not in str(said)
    assert api.password.partition(":")[2] not in str(said)


@posix_only
@pytest.mark.long
def test_a_list_of_days_is_served_with_1_march(api, project, tmp_path):
    project.index(factor_data(), name="march", schedule="0 6 */5 2,3 *")
    with closing(Serve(tmp_path / "serve.log", [project.definition], api.environment)) as serve:
        serve.start()
        start = datetime(2099, 1, 1, tzinfo=UTC)
        window = {"start_time": start.isoformat(), "end_time": "2099-04-01T00:00:00Z"}
        path = f"/deployments/{api.deployment('march')['id']}/schedule"
        api.http.post(path, json=window | {"min_runs": 20}).raise_for_status()
        due = [datetime.fromisoformat(run["expected_start_time"]) for run in api.runs(project)]
        wanted = list(islice(CronSim("0 6 */5 2,3 *", start), 13))
        assert [date for date in due if date > start] == wanted
        assert serve.stop(signal.SIGINT) == 0
