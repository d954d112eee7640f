"""The repository's prefect.yaml, and the one that `init` drafts, through a process worker."""

import re
import shutil
import subprocess
import sys

import duckdb
import pytest
import yaml

from tests.support import ROOT, factor_data, invoke

pytestmark = [pytest.mark.xdist_group("prefect"), pytest.mark.long]


def prefect(api, folder, *arguments):
    return subprocess.Popen(
        [sys.executable, "-m", "prefect", "--no-prompt", *arguments],
        cwd=folder,
        env=api.environment,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )


def finish(*processes):
    for process in processes:
        output, _ = process.communicate(timeout=240)
        assert process.returncode == 0, output


def test_deployments_run_with_parameters_on_a_worker(api, tmp_path, monkeypatch):
    clone, drafted = tmp_path / "clone", tmp_path / "drafted"
    credit = clone / "examples" / "credit"
    credit.mkdir(parents=True)
    drafted.mkdir()
    for name in ("credit.yaml", "credit_5c.csv"):
        shutil.copy(ROOT / "examples" / "credit" / name, credit)
    for name in ("prefect.yaml", "pyproject.toml"):
        shutil.copy(ROOT / name, clone)
    factor_data().write_csv(drafted / "firms.csv")
    monkeypatch.chdir(drafted)
    assert invoke("init", "firms.csv", "--rest", "higher").code == 0

    api.post("/work_pools/", name="local", type="process")
    finish(*(prefect(api, folder, "deploy", "--all") for folder in (clone, drafted)))
    published = api.request_run("credit", force=True)
    preview = api.request_run("firms", method="variance_weighted", components="2")
    worker = ["worker", "start", "--pool", "local", "--run-once", "--install-policy", "never"]
    finish(prefect(api, tmp_path, *worker))

    assert api.ended(published)["name"] == "Completed", api.log(published)
    with duckdb.connect(credit / "credit.duckdb", read_only=True) as connection:
        assert connection.sql("SELECT flow_run_id FROM credit_runs").fetchall() == [(published,)]
    assert api.ended(preview)["message"].startswith(
        "Tried with method: variance_weighted and components: 2. Preview of 'firms'"
    ), api.log(preview)
    assert "firms-preview-ranking" in api.artifacts(preview)
    assert not (drafted / "firms_results.duckdb").exists()


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


def test_a_worker_that_clones_refuses_results_that_would_vanish(api, project, tmp_path):
    lasting = tmp_path / "prefect" / "tmp" / "results.duckdb"
    project.index(factor_data(), output=str(lasting))
    project.definition.rename(project.folder / "lasting.yaml")
    project.define(output=None)
    git(project.folder, "init")
    git(project.folder, "add", "index.yaml", "lasting.yaml", "source.duckdb")
    git(project.folder, "commit", "-m", "Add the index")
    deployment = {
        "name": "cloned",
        "entrypoint": "eigenindex.flows.index:run_index",
        "parameters": {"definition": "index.yaml"},
        "work_pool": {"name": "cloning"},
    }
    clone = {"prefect.deployments.steps.git_clone": {"repository": project.folder.as_uri()}}
    text = yaml.safe_dump({"pull": [clone], "deployments": [deployment]})
    (project.folder / "prefect.yaml").write_text(text)

    api.post("/work_pools/", name="cloning", type="process")
    finish(prefect(api, project.folder, "deploy", "--all"))
    vanishing = api.request_run("cloned")
    kept = api.request_run("cloned", definition="lasting.yaml")
    worker = ["worker", "start", "--pool", "cloning", "--run-once", "--install-policy", "never"]
    finish(prefect(api, tmp_path, *worker))
    assert api.ended(vanishing)["name"] == "Failed"
    assert "Set `output`" in api.state(vanishing)["message"]
    assert api.ended(kept)["name"] == "Completed", api.log(kept)
    assert lasting.exists()

    # This is how a container's worker carries out a run.
    executed = api.request_run("cloned")
    prefect(api, tmp_path, "flow-run", "execute", executed).communicate(timeout=240)
    assert "prefect-flow-run-" in api.ended(executed)["message"]


def test_deploying_refuses_a_cron_whose_days_prefect_skips(api, tmp_path):
    def deploy(*crons):
        document = yaml.safe_load((ROOT / "prefect.yaml").read_text(encoding="utf-8"))
        document["build"] = [step for step in document["build"] if "check_schedules" in str(step)]
        document["deployments"][0] |= {
            "name": "skipping",
            "work_pool": {"name": "unmanned"},
            "schedules": [{"cron": cron} for cron in crons],
        }
        (tmp_path / "prefect.yaml").write_text(yaml.safe_dump(document))
        return prefect(api, tmp_path, "deploy", "--all")

    api.post("/work_pools/", name="unmanned", type="process")
    refused = deploy("0 6 1,31 * *")
    output = " ".join(refused.communicate(timeout=240)[0].split())
    assert refused.returncode != 0
    assert "Traceback" not in output
    advised = re.findall(r"'(0 6 [^']*)'", output.rpartition("a schedule for each of")[2])
    assert advised == ["0 6 1,31 1,3,4,5,6,7,8,9,10,11,12 *", "0 6 1 2 *"], output
    finish(deploy(*advised))
    assert len(api.deployment("skipping")["schedules"]) == 2
