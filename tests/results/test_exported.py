"""A model that travels: exported, pinned elsewhere, and loaded in Python."""

import json

import polars as pl
import pytest
from numpy.testing import assert_array_equal

import eigenindex
from tests.support import Project, factor_data

RICH = {
    "indicators": {
        "a": {"winsorize": 0.05},
        "b": {"transform": "log"},
        "c": "higher",
        "k": "categorical",
    },
    "pillars": {"p": ["a", "b"], "q": ["c", "k"]},
    "missing": "median",
    "grades": 3,
    "clusters": {"count": 2},
}
KINDS = {
    "rich": RICH,
    "ranks": {"normalize": "percent_rank", "method": "topsis"},
    "by": {"by": "zone"},
}


def table(seed=0):
    return factor_data(seed=seed, indicators=3).with_columns(
        k=pl.col("id") % 2, zone=pl.col("id") % 3
    )


def exported(project, **keys):
    keys = {"indicators": list("abc"), "frozen": True} | keys
    project.index(table(), **keys).run("--refit")
    project.command("export", "--out", file := project.folder / "model.json")
    return file


@pytest.mark.parametrize("kind", KINDS)
def test_a_pinned_model_scores_as_it_did_at_home(project, tmp_path, kind):
    file = exported(project, gates="off", **KINDS[kind])
    project.load(table(1)).run()
    elsewhere = Project(tmp_path / "elsewhere").load(table(1))
    # As git on Windows checks it out.
    (elsewhere.folder / "m.json").write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert "model in" in elsewhere.define(**project.keys | {"frozen": "m.json"}).run().out
    scores = "SELECT * EXCLUDE (run_id) FROM x_scores ORDER BY id"
    assert elsewhere.sql(scores).equals(project.sql(scores))
    assert "unchanged" in elsewhere.run().out.lower()
    elsewhere.command("export", "--out", again := tmp_path / "again.json")
    assert again.read_bytes() == file.read_bytes()
    rows = table(1).filter(zone=0) if kind == "by" else table(1)
    index = eigenindex.load(file, "0" if kind == "by" else None)
    assert_array_equal(index.score(rows), project.scores()[rows["id"]])


def test_a_file_that_does_not_fit_is_refused(project):
    file = exported(project)
    text = file.read_text(encoding="utf-8")
    project.define(frozen="model.json")
    assert "nothing to refit" in project.refused("--refit")
    for content, said in [
        (text[:200], "cut short"),
        (json.dumps(json.loads(text) | {"format_version": 2}), "Upgrade eigenindex"),
        (text.replace('"rows": 60', '"rows": 61'), "changed after it was exported"),
    ]:
        file.write_text(content, encoding="utf-8")
        assert said in project.refused()
    assert "--replace" in project.command("export", "--out", file, code=2).err
    file.write_text(text, encoding="utf-8")
    assert "differ in `indicators` ('c')" in project.define(indicators=list("ab")).refused()
    assert "no model file" in project.define(frozen="absent.json").refused()
    assert project.value("SELECT count(*) FROM x_runs") == 1


def test_python_saves_what_a_definition_can_pin(project):
    index = eigenindex.fit(table(), entity="id", **RICH)
    index.save(project.folder / "m.json")
    assert eigenindex.load(project.folder / "m.json").rank(table(1)).equals(index.rank(table(1)))
    summary = eigenindex.run(project.index(table(1), frozen="m.json", **RICH).definition)
    assert (summary.status, summary.rows_ranked) == ("published", 60)
    assert_array_equal(project.scores(), index.score(table(1)))
