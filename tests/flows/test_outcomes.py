"""What people and machines are told of a run: previews, states, events and make-up runs."""

import json
import signal
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from scipy.stats import spearmanr

from eigenindex import InputError
from eigenindex.messages import msg
from tests.flows.harness import Serve, eventually, free_port
from tests.support import ROOT, Project, factor_data, posix_only, stored_text

pytestmark = pytest.mark.xdist_group("prefect")


def descriptions(api, run):
    found = api.every("/artifacts/filter", artifacts={"flow_run_id": {"any_": [run["id"]]}})
    return {artifact["key"]: artifact["description"] for artifact in found}


def test_flags_become_switches_but_commands_and_names_stay():
    from eigenindex.flows.wording import wording

    word = wording()
    assert word(msg("gate.not_accepted", reason="x")).startswith("The Accept switch covers")
    assert (
        word("Run with --refit. --force too.") == "Run with the Refit switch. The Force switch too."
    )
    kept = "`eigenindex run x.yaml --force` and '--accept' and a--force"
    assert word(kept) == kept


@pytest.mark.long
def test_a_preview_compares_itself_and_foresees_a_hold(flows, api, project, tmp_path):
    frame = pl.concat([factor_data(factors=2, seed=n).with_columns(year=2020 + n) for n in (0, 1)])
    tried = {"method": "squared_loadings", "components": 3}
    real = Project(tmp_path / "real").index(frame, period="year", **tried)
    for one in (real, project.index(frame, period="year")):
        one.run()
    ranks = "SELECT rank FROM x_scores WHERE year = 2021 ORDER BY id"
    old, new = project.column(ranks).astype(int), real.column(ranks).astype(int)
    before = project.results.read_bytes()

    flows.run_index(project.definition, **tried)
    (run,) = api.runs(project)
    said = run["state"]["message"]
    assert (run["state_type"], run["state_name"]) == ("COMPLETED", "Preview")
    assert said.startswith("Tried with method: squared_loadings and components: 3.")
    assert f"{(old != new).sum()} of 60 ranks differ" in said
    assert f"correlation is {spearmanr(old, new).statistic:.3f}" in said
    assert "would pass" in said
    assert all("components: 3" in text for text in descriptions(api, run).values())
    first = json.loads(api.artifacts(run["id"])["x-preview-moves"])[0]
    assert abs(first["places up"]) == abs(old - new).max()
    assert (first["published rank"], first["preview rank"]) == (
        old[int(first["id"])],
        new[int(first["id"])],
    )

    project.change("UPDATE t SET a = a * 1000")
    assert "would be held" in flows.run_index(project.definition, **tried).headline
    assert "standard deviation" in api.artifacts(api.runs(project)[1]["id"])["x-preview-summary"]
    assert project.results.read_bytes() == before
    project.define(**tried).run(code=3)


@pytest.mark.long
@pytest.mark.parametrize("components", ["plenty", "40"])
def test_a_bad_parameter_is_not_blamed_on_the_file(flows, api, project, components):
    with pytest.raises(InputError):
        flows.run_index(project.index(factor_data()).definition, components=components)
    (run,) = api.runs(project)
    assert run["state"]["message"].startswith(f"Tried with components: {components}.")
    assert "index.yaml" not in run["state"]["message"]
    assert list(api.artifacts(run["id"])) == ["x-preview-problems"]


@pytest.mark.long
def test_artifacts_say_where_the_rest_is_in_the_language_asked(flows, api, project, monkeypatch):
    flows.run_index(project.index(factor_data()).definition)
    about = descriptions(api, api.runs(project)[0])["x-ranking"]
    assert "top 10 only" in about
    assert project.sql(about.splitlines()[-1])["rank"].to_list() == list(range(1, 61))

    monkeypatch.setenv("EIGENINDEX_LANG", "zh")
    flows.run_index(project.definition, force=True)
    english, chinese = (descriptions(api, run) for run in api.runs(project))
    assert chinese.keys() == english.keys()
    assert not any(text.isascii() for text in chinese.values())
    with pytest.raises(InputError):
        flows.run_index(project.change("UPDATE t SET a = 1").define(gates="off").definition)
    run = api.runs(project)[2]
    assert "未能完成排名" in api.artifacts(run["id"])["x-problems"]
    assert not run["state"]["message"].isascii()


@posix_only
@pytest.mark.long
def test_the_manuals_downstream_flow_runs_only_on_a_publication(flows, api, project, tmp_path):
    manual = (ROOT / "docs" / "scheduling.md").read_text(encoding="utf-8")
    (code,) = [c.partition("```")[0] for c in manual.split("```python\n") if "def refresh" in c]
    (script := tmp_path / "downstream.py").write_text(code)
    environment = api.environment | {"PREFECT_RUNNER_POLL_FREQUENCY": "1"}
    started = datetime.now(UTC).isoformat()

    def downstream():
        return api.every("/flow_runs/filter", flows={"name": {"any_": ["refresh"]}})

    def events(name, resource):
        only = {
            "event": {"name": [name]},
            "resource": {"id": resource},
            "occurred": {"since": started},
        }
        return api.post("/events/filter", filter=only)["events"]

    with subprocess.Popen([sys.executable, script], env=environment, cwd=tmp_path) as served:
        try:
            eventually(lambda: "refresh" in str(api.post("/automations/filter")))
            definition = project.index(factor_data(), name="regions").definition
            flows.run_index(definition)
            flows.run_index(definition)
            flows.run_index(definition, components=2)
            project.change("UPDATE t SET a = a * 1000")
            flows.run_index(definition, return_state=True)
            flows.run_index(Project(tmp_path / "other").index(factor_data()).definition)
            flows.run_index(definition, accept=True)
            eventually(lambda: [run["state_name"] for run in downstream()] == ["Completed"] * 2)
        finally:
            served.send_signal(signal.SIGINT)
    assert sorted(run["parameters"]["run_id"] for run in downstream()) == [1, 2]
    assert len(events("eigenindex.published", ["eigenindex.regions"])) == 2
    runs = api.runs(project)
    states = [run["state_name"] for run in runs]
    assert states == ["Completed", "Unchanged", "Preview", "Held", "Completed"]
    assert (
        len(events("prefect.flow-run.Completed", [f"prefect.flow-run.{r['id']}" for r in runs]))
        == 4
    )


@pytest.mark.long
def test_a_rollback_tells_downstream_flows_once_the_server_answers(api, project):
    project.index(factor_data(), name="undone").run()
    project.change("UPDATE t SET a = a + b / 20").run()
    absent = api.environment | {"PREFECT_API_URL": f"http://127.0.0.1:{free_port()}/api"}
    unheard = project.start("rollback", env=absent)
    assert "roll back again with --to 1" in unheard.communicate()[1]
    assert unheard.returncode == 0
    assert project.start("rollback", "--to", "1", env=api.environment).communicate()[1] == ""

    def events():
        only = {"resource": {"id": ["eigenindex.undone"]}, "order": "ASC"}
        found = api.post("/events/filter", filter=only)["events"]
        return [(event["event"], event["payload"]["run_id"]) for event in found]

    eventually(lambda: len(events()) == 2)
    assert events() == [("eigenindex.rolled-back", 1), ("eigenindex.published", 1)]
    assert "rolled back" in project.run().out


@pytest.mark.long
def test_an_address_comes_from_a_secret_block(flows, api, project, tmp_path):
    from prefect.blocks.system import Secret

    data = Project(tmp_path / "hunter2").load(factor_data())
    project.define(
        source={"database": {"block": "warehouse"}, "table": "t"}, indicators=list("abc")
    )
    with pytest.raises(InputError, match="no Secret block 'warehouse'"):
        flows.run_index(project.definition)
    Secret(value=str(data.source)).save("warehouse")
    assert flows.run_index(project.definition).run_id == 1
    assert "Checked" in project.start("check", env=api.environment).communicate()[0]
    assert "Set PREFECT_API_URL" in project.start("check").communicate()[1]
    data.source.unlink()
    with pytest.raises(InputError, match=r"no database '\{block: warehouse\}'"):
        flows.run_index(project.definition)
    runs = api.runs(project)
    eventually(lambda: "no database" in api.log(runs[-1]["id"]))
    said = [(r, api.log(r["id"]), api.artifacts(r["id"]), api.tasks(r["id"])) for r in runs]
    assert "hunter2" not in str(said) + stored_text(project)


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
