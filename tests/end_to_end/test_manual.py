"""The demo through the real command, and the manual's own SQL and Python on its results."""

import os
import re
import shlex
import shutil
import subprocess

import duckdb
import pytest

from tests.support import COMMAND, ROOT, invoke, plain_environment


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.S)


def test_the_demo_runs_without_prefect_and_answers_the_recipes(tmp_path):
    for name in ("flows", "tasks", "prefect"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text("raise SystemExit('imported by mistake')")
    environment = plain_environment() | {"PYTHONPATH": os.pathsep.join(map(str, (tmp_path, ROOT)))}
    definition = "eigenindex-demo/states.yaml"
    for command in (["demo"], ["run", definition, "--force"]):
        done = subprocess.run(
            [*COMMAND, *command], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        assert re.search(r"1 +Minnesota +2\.2025", done.stdout)
    results = tmp_path / "eigenindex-demo/states_results.duckdb"
    with duckdb.connect(results, read_only=True) as connection:
        answers = [connection.sql(recipe).fetchall() for recipe in blocks("views.md", "sql")]
        weights = connection.sql("SELECT weight, center, scale FROM states_weights").fetchall()
    assert [len(rows) for rows in answers] == [50, 50, 5, 10, 2, 1]
    values = answers[-1][0]
    atlantis = sum(
        w * (float(x) - mean) / sd for x, (w, mean, sd) in zip(values[1:], weights, strict=False)
    )
    assert values[-1] == pytest.approx(atlantis)


def test_the_python_example():
    names = {}
    exec(*blocks("python.md", "python"), names)
    assert names["index"].rank(names["frame"])["town"].to_list() == [
        "Cork",
        "Ely",
        "Ayr",
        "Deal",
        "Bute",
    ]


def test_every_recipe_runs(tmp_path, monkeypatch):
    for folder in ("examples", "eigenindex/cli/starter"):
        shutil.copytree(
            ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("*.duckdb*")
        )
    monkeypatch.chdir(tmp_path)
    for line in blocks("recipes.md", "sh")[0].splitlines():
        assert invoke(*shlex.split(line)[1:]).code == 0
    printed = {
        file.stem: invoke("run", file).out for file in tmp_path.glob("examples/[!r]*/*.yaml")
    }
    assert len(printed) == 8
    assert all(text.startswith("Published run 1") for text in printed.values())
    assert re.search(r" 1 +Mississippi +1,225\.5", printed["deprivation"])
    tables = [printed[name].split("\n\n")[1:4] for name in ("credit", "by_rater")]
    assert tables[0] == tables[1]
