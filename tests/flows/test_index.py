"""The flow, against a real server."""

import base64
import json
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import pairwise
from xml.etree import ElementTree

import polars as pl
import pytest

from eigenindex import HeldError, InputError
from eigenindex.sources.opening import open_source
from tests.flows.harness import eventually, free_port
from tests.support import ROOT, Project, factor_data

pytestmark = pytest.mark.xdist_group("prefect")


def held_project(folder):
    project = Project(folder).index(factor_data())
    project.run()
    return project.change("UPDATE t SET a = a * 1000")


def bad_project(folder):
    return Project(folder).index(factor_data().with_columns(b=1.0))


def test_a_run_publishes_in_tasks_and_leaves_artifacts(flows, api, project):
    gap = pl.when(pl.col("id") != 7).then("a")
    project.index(factor_data().with_columns(gap))
    summary = flows.run_index(project.definition)

    (run,) = api.runs(project)
    assert (run["state_name"], run["state"]["message"]) == ("Completed", summary.headline)
    assert run["tags"] == ["x"]
    assert project.value("SELECT flow_run_id FROM x_runs") == run["id"]
    steps = {"load", "validate", "standardize", "fit", "score", "rank", "publish"}
    eventually(lambda: steps <= api.tasks(run["id"]).keys())
    tasks = api.tasks(run["id"])
    for later, earlier in pairwise(["rank", "score", "fit", "standardize", "validate", "load"]):
        inputs = [one["id"] for given in tasks[later]["task_inputs"].values() for one in given]
        assert tasks[earlier]["id"] in inputs

    artifacts = api.artifacts(run["id"])
    top = project.sql("SELECT rank, id::TEXT AS id, round(score, 4) AS score FROM x_scores")
    assert json.loads(artifacts["x-ranking"]) == top.sort("rank").head(10).to_dicts()
    weights = {row["indicator"]: row["weight"] for row in json.loads(artifacts["x-weights"])}
    stored = dict(project.sql("SELECT indicator, weight FROM x_weights").rows())
    assert weights == pytest.approx(stored, abs=1e-4)
    assert json.loads(artifacts["x-variance"])[-1]["cumulative share %"] == 100
    assert json.loads(artifacts["x-excluded"]) == [{"rows": 1, "reason": "missing a"}]
    assert "59 rows ranked, 1 left out" in artifacts["x-summary"]
    for chart in ("x-scree-chart", "x-weights-chart"):
        svg = base64.b64decode(artifacts[chart].removeprefix("data:image/svg+xml;base64,"))
        assert ElementTree.fromstring(svg).tag.endswith("svg")


def test_an_override_is_a_preview_that_publishes_nothing(flows, api, project):
    project.index(factor_data(factors=2))
    summary = flows.run_index(str(project.definition), method="squared_loadings", components=3)

    assert summary.status == "preview"
    assert not project.results.exists()
    artifacts = api.artifacts(api.runs(project)[0]["id"])
    assert "x-ranking" not in artifacts
    project.define(method="squared_loadings", components=3).run()
    best = json.loads(artifacts["x-preview-ranking"])[0]["score"]
    assert best == pytest.approx(project.scores().max(), abs=1e-4)


def test_bad_data_fails_with_the_cause_and_no_retry(flows, api, tmp_path):
    project = bad_project(tmp_path)
    with pytest.raises(InputError, match="'b'") as raised:
        flows.run_index(str(project.definition))

    (run,) = api.runs(project)
    assert (run["state_name"], run["state"]["message"]) == ("Failed", str(raised.value))
    assert "'b'" in api.artifacts(run["id"])["x-problems"]
    failed = eventually(
        lambda: [t for t in api.tasks(run["id"]).values() if t["state_type"] == "FAILED"]
    )
    assert [task["run_count"] for task in failed] == [1]
    assert not project.results.exists()


def test_a_gate_ends_in_held_until_accepted(flows, api, tmp_path):
    project = held_project(tmp_path)
    with pytest.raises(HeldError):
        flows.run_index(str(project.definition))

    (run,) = api.runs(project)
    assert (run["state_type"], run["state_name"]) == ("FAILED", "Held")
    said = [api.artifacts(run["id"])["x-held"], run["state"]["message"]]
    assert all("standard deviation" in text and "Accept switch" in text for text in said)
    assert "--accept" not in str(said)
    assert project.value("SELECT count(*) FROM x_runs") == 1
    assert flows.run_index(str(project.definition), accept=True).run_id == 2


@pytest.mark.long
def test_a_locked_database_is_tried_again(flows, api, project, monkeypatch):
    project.index(factor_data(), lock_timeout=0)
    hold = (
        "import duckdb, sys; c = duckdb.connect(sys.argv[1]); print(flush=True); sys.stdin.read()"
    )
    command = [sys.executable, "-c", hold, project.source]
    threads = []

    def release_on_retry(*arguments):
        threads.append(threading.current_thread())
        if len(threads) == 2:
            holder.communicate()
        return open_source(*arguments)

    monkeypatch.setattr("eigenindex.pipeline.loading.open_source", release_on_retry)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        summary = flows.run_as_flow(project.definition)

    assert summary.status == "published"
    assert threads == [threading.current_thread()] * 2
    (run,) = api.runs(project)
    assert eventually(lambda: api.tasks(run["id"]).get("load"))["run_count"] == 2


@pytest.mark.long
def test_it_is_a_subflow(flows, api, project, tmp_path):
    from prefect import flow

    project.index(factor_data())
    bad = bad_project(tmp_path / "bad")

    @flow
    def nightly():
        with pytest.raises(InputError):
            flows.run_index(str(bad.definition))
        return flows.run_index(str(project.definition)).run_id

    assert nightly() == 1
    assert api.runs(project)[0]["parent_task_run_id"]


def test_the_form_has_flat_fields_with_titles(api):
    fields = api.deployment("loaded")["parameter_openapi_schema"]["properties"]
    assert {name: field["type"] for name, field in fields.items()} == {
        **dict.fromkeys(["definition", "method", "components"], "string"),
        **dict.fromkeys(["force", "refit", "accept", "start"], "boolean"),
    }
    assert fields["method"]["enum"][:2] == ["", "first_component"]
    assert all(field["title"][0].isupper() and field["description"] for field in fields.values())


@pytest.fixture
def webhook():
    """The address of a mock chat service, and the texts posted to it."""
    texts = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            texts.append(json.loads(self.rfile.read(int(self.headers["content-length"])))["text"])
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/hook", texts
        server.shutdown()


@pytest.fixture
def alerts(flows, api, webhook):
    """What the manual's automation posts."""
    address, texts = webhook
    manual = (ROOT / "docs" / "scheduling.md").read_text(encoding="utf-8")
    (code,) = [c for c in re.findall(r"```python\n(.*?)```", manual, re.S) if "Automation(" in c]
    exec(code.replace("https://chat.example.org/hook", address), {})
    yield texts
    for automation in api.post("/automations/filter"):
        if automation["name"] == "eigenindex-alerts":
            api.http.delete(f"/automations/{automation['id']}")


@pytest.mark.long
def test_the_command_keeps_its_exit_codes_and_the_manuals_alerts_fire(api, alerts, tmp_path):
    good = Project(tmp_path / "good").index(factor_data())
    bad, held = bad_project(tmp_path / "bad"), held_project(tmp_path / "held")
    started = [project.start(env=api.environment) for project in (good, bad, held)]
    outputs = [process.communicate() for process in started]

    assert [process.returncode for process in started] == [0, 2, 3]
    assert "Published run 1 of 'x'" in outputs[0][0]
    assert good.value("SELECT flow_run_id FROM x_runs") == api.runs(good)[0]["id"]
    progress = r"\[\d+ s\] .*\n"
    said = [re.sub(progress, "", err) for _, err in outputs]
    assert said == ["", *(re.sub(progress, "", e) for e in (bad.refused(), held.run(code=3).err))]

    eventually(lambda: len(alerts) >= 2)
    failed, holding = sorted(alerts)
    assert failed.startswith(f"Failed: {bad.definition}\n")
    assert "'b'" in failed
    assert holding.startswith(f"Held: {held.definition}\n")
    assert "standard deviation" in holding
    assert f"127.0.0.1:{api.port}/v2/runs/flow-run/{api.runs(held)[0]['id']}" in holding


@pytest.mark.parametrize(
    ("address", "advice"),
    [("http://me:secret@127.0.0.1:{free}/api", "Start it"), ("http://127.0.0.1:{used}", "/api")],
)
def test_an_unusable_server_is_named(flows, api, project, address, advice):
    from prefect.settings import PREFECT_API_URL, temporary_settings

    from eigenindex import EigenindexError

    project.index(factor_data())
    with (
        temporary_settings({PREFECT_API_URL: address.format(free=free_port(), used=api.port)}),
        pytest.raises(EigenindexError, match=r"Prefect server at http://127\.0\.0\.1") as raised,
    ):
        flows.run_as_flow(project.definition)
    assert raised.value.exit_code == 1
    assert advice in str(raised.value)
    assert "secret" not in str(raised.value)
    assert not project.results.exists()
