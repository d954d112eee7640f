"""The repository's prefect.yaml, and the one that `init` drafts, through a process worker."""

import shutil
import subprocess
import sys

import duckdb
import pytest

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
