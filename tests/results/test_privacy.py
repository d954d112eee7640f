"""`keep_inputs: false` publishes what the score needs, and cleans the runs before it."""

import base64
import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from eigenindex.results.store import placement
from tests.support import factor_data, stored_text

# The deciles of 21 rows are the values of nine of them.
FRAME = factor_data(21, 4, factors=2)
VALUES = FRAME.drop("id").to_numpy().ravel()


def stored_numbers(project):
    """Every number in the arrays of the stored models."""
    found = []

    def note(entry):
        if "float64" in entry:
            found.append(np.frombuffer(base64.b64decode(entry["float64"])))
        return entry

    inside = project.sql("SELECT data FROM _eigenindex.files WHERE file LIKE 'model%'")["data"]
    beside = [file.read_bytes() for file in project.folder.glob("*.runs/*/model*.json")]
    for text in [*inside, *beside]:
        json.loads(text, object_hook=note)
    return np.concatenate(found)


def views(project):
    return set(project.column("SELECT view_name FROM duckdb_views()"))


def components(project):
    columns = project.sql("FROM x_scores").columns
    return [name for name in columns if name.startswith("pc") or name in ("t2", "residual")]


@pytest.mark.parametrize("inside", [True, pytest.param(False, marks=pytest.mark.long)])
def test_no_value_stays_in_a_scale_of_ranks_and_the_scores_are_exact(project, monkeypatch, inside):
    if not inside:
        monkeypatch.setattr(placement, "INSIDE_MOST_BYTES", 0)
    project.index(FRAME, normalize="percent_rank").run()
    scores = project.scores()
    assert np.isin(VALUES, stored_numbers(project)).all()
    assert "Skipped scorer" in project.define(keep_inputs=False).run().out
    assert_array_equal(project.scores(), scores)
    assert not np.isin(VALUES, stored_numbers(project)).any()
    text = stored_text(project)
    assert not any(repr(value) in text for value in VALUES.tolist())
    project.command("rollback")
    assert "x_scorer" not in views(project)
    assert components(project) == ["pc1"]
    assert project.sql("FROM x_unusual").is_empty()


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, ["pc1"]),
        ({"method": "entropy"}, []),
        ({"method": "variance_weighted", "indicators": dict.fromkeys("abcd", "free")}, []),
        ({"components": 2}, ["pc1", "pc2", "t2", "residual"]),
    ],
)
def test_components_are_published_only_on_request(project, keys, expected):
    project.index(FRAME, keep_inputs=False, **keys).run()
    assert components(project) == expected


def test_writing_the_default_share_of_components_republishes(project):
    project.index(FRAME, keep_inputs=False).run()
    project.define(components=0.85).run()
    assert "pc2" in components(project)


def test_a_pillar_of_one_indicator_is_not_published(project):
    project.index(FRAME, pillars={"p": ["a"], "q": ["b", "c", "d"]}, keep_inputs=False)
    assert "Skipped pillar scores" in project.run().out
    assert "x_pillar_scores" not in views(project)


@pytest.mark.long
def test_the_scores_of_other_methods_are_not_published(project):
    project.index(FRAME, keep_inputs=False, sensitivity=True).run()
    assert project.sql("SELECT count(score), max(rank) FROM x_method_ranks").row(0) == (0, 21)


@pytest.mark.long
@pytest.mark.parametrize("keys", [{"normalize": "normal_score"}, {"clusters": "ward"}])
def test_a_frozen_model_that_needs_its_rows_is_pinned_instead(project, keys):
    project.index(FRAME, frozen=True, **keys).run("--refit")
    scores = project.scores()
    assert "frozen: model.json" in project.define(keep_inputs=False).refused()
    project.define(keep_inputs=None).command("export", "--out", project.folder / "model.json")
    project.define(frozen="model.json", keep_inputs=False).run()
    assert_array_equal(project.scores(), scores)
    assert not np.isin(VALUES, stored_numbers(project)).any()
    assert "cannot score rows" in project.define(frozen=True, keep_inputs=None).refused()


@pytest.mark.long
def test_a_ledger_keeps_its_periods_when_their_components_go(project):
    def year(number):
        return factor_data(21, 4, seed=number).with_columns(year=pl.lit(2020 + number))

    keys = {"period": "year", "accumulate": True, "fit": "per_period", "gates": False}
    project.index(year(0), normalize="percent_rank", **keys).run("--start")
    project.load(year(1)).define(keep_inputs=False).run()
    project.load(year(2)).run()
    assert project.value("SELECT count(score) FROM x_scores") == 63
    assert components(project) == ["pc1"]


@pytest.mark.long
@pytest.mark.parametrize("pinned", [False, True])
def test_explain_has_a_withheld_scale_again(project, pinned):
    project.index(FRAME, normalize="percent_rank", winsorize="auto").run()
    expected = project.command("explain", 3, "--reach", 1).out
    if pinned:
        project.command("export", "--out", project.folder / "model.json")
        project.define(frozen="model.json")
    project.define(keep_inputs=False).run()
    explained = project.command("explain", 3, "--reach", 1).out
    assert explained == expected.replace("run 1", "run 2")


def test_a_model_without_its_scale_is_not_exported(project):
    project.index(FRAME, normalize="percent_rank", keep_inputs=False).run()
    refused = project.command("export", "--out", project.folder / "model.json", code=2)
    assert "cannot score rows" in refused.err


@pytest.mark.long
def test_earlier_runs_keep_the_components_that_the_definition_asks_for(project):
    project.index(FRAME, components=2).run()
    project.define(keep_inputs=False).run()
    project.command("rollback")
    assert "pc2" in components(project)
    project.define(components=None).run("--force")
    project.command("rollback", "--to", 2)
    assert components(project) == ["pc1"]


@pytest.mark.long
def test_a_base_model_without_its_scale_is_fitted_again_for_a_new_period(project):
    frame = factor_data(36_000, 3).with_columns(year=pl.col("id") % 3, id=pl.col("id") // 3)
    keys = {"period": "year", "fit": {"base": [0]}, "normalize": "percent_rank", "gates": False}
    project.index(frame.filter(pl.col("year") < 2), keep_inputs=False, **keys).run()
    project.load(frame).run()
    query = "SELECT score FROM x_scores ORDER BY id, year"
    scores = project.column(query)
    project.define(keep_inputs=True).run()
    assert_array_equal(project.column(query), scores)


def stored_files(project):
    inside = project.sql("SELECT run_id, file, data FROM _eigenindex.files ORDER BY ALL").rows()
    return inside, {file: file.read_bytes() for file in project.folder.glob("*.runs/*/*")}


@pytest.mark.long
@pytest.mark.parametrize("inside", [True, False])
def test_a_missing_model_file_costs_no_stored_model(project, monkeypatch, inside):
    if not inside:
        monkeypatch.setattr(placement, "INSIDE_MOST_BYTES", 0)
    keys = {"period": "year", "accumulate": True, "fit": {"base": [1]}, "gates": False}
    project.index(FRAME.with_columns(year=1), normalize="percent_rank", **keys).run("--start")
    project.load(FRAME.with_columns(year=2)).run()
    before = stored_files(project)
    project.load(FRAME.with_columns(year=3)).define(keep_inputs=False, frozen="model.json")
    for command in (["run"], ["rollback"], ["prune", "--keep", 5]):
        assert "no model file" in project.command(*command, code=2).err
        assert stored_files(project) == before

    project.command("export", "--out", project.folder / "model.json")
    project.run()
    assert project.value("SELECT count(DISTINCT (id, score)) FROM x_scores") == 21
    assert project.value("SELECT count(*) FROM x_scores") == 63
    assert not np.isin(VALUES, stored_numbers(project)).any()


@pytest.mark.long
@pytest.mark.parametrize("inside", [True, False])
def test_only_a_command_that_succeeds_takes_the_inputs_out(project, monkeypatch, inside):
    if not inside:
        monkeypatch.setattr(placement, "INSIDE_MOST_BYTES", 0)
    project.index(FRAME, normalize="percent_rank").run()
    before = stored_files(project)
    project.define(keep_inputs=False)
    project.load(FRAME.drop("a")).run(code=2)
    project.load(FRAME.head(10)).run(code=3)
    project.command("rollback", code=2)
    project.command("prune", "--run", 1, code=2)
    assert stored_files(project) == before
    project.command("prune", "--keep", 5)
    assert not np.isin(VALUES, stored_numbers(project)).any()
