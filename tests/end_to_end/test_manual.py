"""The demo through the real command, and the manual's own SQL and Python on its results."""

import os
import re
import shlex
import shutil
import subprocess
import sys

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


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """The current folder has the examples, as the root of a clone does."""
    for folder in ("examples", "eigenindex/cli/starter"):
        shutil.copytree(
            ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("*.duckdb*")
        )
    monkeypatch.chdir(tmp_path)
    return tmp_path


def typed(lines):
    """What some commands of the manual print. Each must succeed."""
    printed = []
    for line in lines.splitlines():
        outcome = invoke(*shlex.split(line, comments=True)[1:])
        assert outcome.code == 0, outcome.err
        printed.append(outcome.out)
    return printed


def test_the_tutorial(clone):
    _, rank, ask, last, feed = blocks("../README.md", "sh")
    assert "146 rows ranked, 4 left out" in typed(rank)[1]
    assert "rose from 5th to 2nd" in typed(ask)[0]
    with (clone / "towns.yaml").open("a") as definition:
        definition.write(*blocks("../README.md", "yaml"))
    run = last.splitlines()[0]
    assert typed(run)[0].startswith("Published run 2")
    assert "is unchanged since run 2" in typed(feed + run)[1]
    with duckdb.connect("towns_results.duckdb", read_only=True) as connection:
        ranking = connection.sql(*blocks("../README.md", "sql")).fetchall()
    assert [(rank, town, grade) for rank, town, _, grade in ranking[:1]] == [(1, "Heath", "A")]


@pytest.mark.long
def test_the_rating_by_hand(clone, monkeypatch):
    monkeypatch.chdir("examples/rating")
    for line in "".join(blocks("production.md", "sh")).splitlines():
        if line.startswith("python"):
            subprocess.run([sys.executable, *shlex.split(line, comments=True)[1:]], check=True)
        else:
            typed(line)
    with duckdb.connect("rating_results.duckdb", read_only=True) as connection:
        assert len(connection.sql(*blocks("production.md", "sql")).fetchall()) == 2


@pytest.mark.long
def test_every_recipe_runs(clone):
    typed(blocks("recipes.md", "sh")[0])
    printed = {file.stem: invoke("run", file).out for file in clone.glob("examples/[!r]*/*.yaml")}
    page = (ROOT / "docs/recipes.md").read_text(encoding="utf-8")
    assert printed.keys() == set(re.findall(r"(\w+)\.yaml\)", page))
    assert len(typed("\n".join(re.findall(r"`(eigenindex \w+ .+?)`", page)))) == 2
    assert all(text.startswith("Published run 1") for text in printed.values())
    assert re.search(r" 1 +Mississippi +1,225\.5", printed["deprivation"])
    tables = [printed[name].split("\n\n")[1:4] for name in ("credit", "by_rater")]
    assert tables[0] == tables[1]
