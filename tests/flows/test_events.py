"""The events on which downstream flows run."""

import signal
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from tests.flows.harness import eventually, free_port
from tests.support import ROOT, Project, factor_data, posix_only

pytestmark = pytest.mark.xdist_group("prefect")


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
