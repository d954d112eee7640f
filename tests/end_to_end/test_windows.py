"""The commands as processes, wherever Windows has rules of its own.

`.ci/wine -m pytest tests/end_to_end/test_windows.py` runs them under Wine.
"""

import os
import shutil
import subprocess
from contextlib import closing

import duckdb
import pytest

from tests.flows.harness import Api, Serve, alive, eventually, free_port
from tests.support import (
    COMMAND,
    ROOT,
    Project,
    factor_data,
    holding,
    invoke,
    plain_environment,
    windows_only,
)

pytestmark = pytest.mark.long


def eigenindex(folder, *arguments):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], cwd=folder, env=plain_environment(), capture_output=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.decode(errors="replace")


def test_the_demo_and_a_command_that_it_suggests(tmp_path):
    said = eigenindex(tmp_path, "demo", "my states & more")
    assert "Minnesota" in said
    (line,) = [line.strip() for line in said.splitlines() if "eigenindex run" in line]
    pasted = line.replace("eigenindex", " ".join(f'"{word}"' for word in COMMAND), 1)
    again = subprocess.run(
        pasted, shell=True, cwd=tmp_path, env=plain_environment(), capture_output=True
    )
    assert b"is unchanged" in again.stdout, again.stderr


def test_init_drafts_a_definition_that_runs(tmp_path):
    factor_data().rename({"a": "收入"}).write_csv(tmp_path / "地区.csv")
    eigenindex(tmp_path, "init", "地区.csv", "--rest", "higher")
    assert "Published run 1" in eigenindex(tmp_path, "run", "地区.yaml")


@pytest.mark.parametrize("output", [None, "source.duckdb"])
def test_the_life_of_an_index(project, output):
    """At this size, the second run goes to side files."""
    project.index(factor_data(40_000, 16), output=output)

    def command(name, *arguments):
        return eigenindex(project.folder, name, project.definition, *arguments)

    for run in range(1, 5):
        assert f"Published run {run}" in command("run", "--force")
    assert len(list(project.folder.glob("*.runs/*"))) == 3
    assert "Deleted 2 runs" in command("prune", "--run", 1, "--run", 3)
    assert len(list(project.folder.glob("*.runs/*"))) == 2
    assert "Run 2 is current" in command("rollback", "--to", 2)
    assert project.value("SELECT count(*) FROM x_history") == 80_000
    assert not list(project.folder.glob(".*"))


def test_reports_and_exports_replace_their_earlier_selves(project):
    project.index(factor_data()).run()
    files = [project.folder / f"out.{end}" for end in ("html", "xlsx", "csv", "parquet")]
    for file in files:
        name = "report" if file.suffix == ".html" else "export"
        eigenindex(project.folder, name, project.definition, "--out", file)
        before = file.read_bytes()
        file.chmod(0o444)
        project.run("--force")
        project.command(name, "--out", file)
        assert file.read_bytes() != before


@pytest.mark.parametrize(
    ("held", "mode", "output"),
    [
        ("source", "write", None),
        ("results", "read", "source.duckdb"),
        pytest.param("results", "read", None, marks=windows_only),
    ],
)
def test_a_holder_is_named_and_waited_for(project, held, mode, output):
    project.index(factor_data(), output=output, lock_timeout=0.2).run()
    with holding(getattr(project, held), mode) as pid:
        assert f"(PID {pid}), and stayed locked" in project.run("--force", code=1).err
        waiting = project.define(lock_timeout=120).start("run", "--force")
        assert any(f"(PID {pid})" in line for line in waiting.stderr)
    waiting.communicate()
    assert waiting.returncode == 0
    assert project.value("SELECT max(run_id) FROM x_runs") == 2
    assert not list(project.folder.glob(".*"))


@windows_only
def test_an_export_that_is_open_is_left_whole(project):
    out = project.folder / "ranking.csv"
    project.index(factor_data(), lock_timeout=0).run()
    project.command("export", "--out", out)
    project.run("--force")
    with out.open():
        assert f"(PID {os.getpid()})" in project.command("export", "--out", out, code=1).err
    project.command("export", "--out", out)


@windows_only
def test_a_name_that_no_file_can_have_is_refused(project):
    assert "part of a file name" in project.index(factor_data(), name="sales:2020").refused()


@windows_only
def test_a_source_and_an_output_on_another_drive(tmp_path):
    if ROOT.drive == tmp_path.drive:
        pytest.skip("the clone is on the drive of the temporary folder")
    other = ROOT / ".pytest_cache" / "other-drive"
    shutil.rmtree(other, ignore_errors=True)
    data = Project(tmp_path).load(factor_data())
    try:
        assert invoke("init", data.source, "--rest", "higher", "--dir", other).code == 0
        with (other / "t.yaml").open("a") as definition:
            definition.write(f"output: '{tmp_path / 'out.duckdb'}'\n")
        assert "Published run 1" in eigenindex(other, "run", "t.yaml")
    finally:
        shutil.rmtree(other)
    with duckdb.connect(tmp_path / "out.duckdb", read_only=True) as connection:
        assert connection.sql("SELECT count(*) FROM t_scores").fetchall() == [(60,)]


@windows_only
def test_a_scheduled_run_under_serve(project, tmp_path):
    project.index(factor_data(), schedule={"interval": 10, "timezone": "Asia/Shanghai"})
    api = Api(free_port(), tmp_path / "home")
    environment = plain_environment() | {"PREFECT_HOME": str(tmp_path / "home")}
    serve = Serve(tmp_path / "serve.log", [project.definition, "--port", api.port], environment)
    with closing(serve):
        serve.start()
        done = eventually(lambda: [r for r in api.runs(project) if r["state_name"] == "Completed"])
        started = serve.descendants()
        server = [p for p in started if alive(p) and "server_process" in str(p.cmdline())]
        serve.process.kill()
        eventually(lambda: server and not any(map(alive, server)))
        for process in filter(alive, started):
            process.kill()
    assert project.value("SELECT flow_run_id FROM x_runs") == done[0]["id"]
