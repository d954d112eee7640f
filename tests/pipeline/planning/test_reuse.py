"""A run costs what changed, and gives what a run from nothing gives."""

from unittest import mock

import duckdb
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from eigenindex.analyses import suspects
from eigenindex.pipeline.planning import planner
from eigenindex.pipeline.planning.reuse import Unchanged
from eigenindex.sources import relations
from eigenindex.sources.scan import passes, reader, spans
from tests.support import Project, invoke

ENTITIES = 40
KINDS = {
    "base": {"fit": {"base": [3]}, "peer_group": "zone", "grades": 3, "rollup": {"by": "zone"}},
    "frozen": {"frozen": True, "output": "source.duckdb", "missing": "carry_forward"},
    "per_period": {"fit": "per_period", "missing": "median", "score_scale": "percent"},
    "pooled": {"pillars": {"p": ["a", "b"], "q": ["c", "d"]}, "keep_inputs": False},
    "two_bases": {
        "fit": {"base": [2, 3]},
        "fit_weight": "size",
        "clusters": {"method": "kmeans", "count": 2},
    },
    "categories": {
        "fit": {"base": [3]},
        "indicators": {**dict.fromkeys("abcd", "higher"), "kind": "categorical"},
    },
    "withheld": {"fit": "per_period", "keep_inputs": False},
}
EDITS = "append", "append", "roll", "correct", "gap", "drop_row", "shuffle", "rollback", "prune"


@pytest.fixture(autouse=True)
def as_if_large(monkeypatch, beside):
    monkeypatch.setattr(spans, "FEWEST_ROWS", 0)
    monkeypatch.setattr(spans, "SHORTEST", 30)
    monkeypatch.setattr(passes, "REMEMBERED_CELLS", 300)
    monkeypatch.setattr(suspects, "MOST_CELLS", 0)
    monkeypatch.setattr(relations, "PARTITION_ROWS", 128)


def month(number, rows=ENTITIES):
    lasting, own = np.random.default_rng(0), np.random.default_rng(number)
    x = lasting.normal(size=(ENTITIES, 1)) + 0.5 * lasting.normal(size=(ENTITIES, 4)) + 10
    x += 0.1 * own.normal(size=x.shape)
    x[own.integers(ENTITIES), own.integers(4)] = np.nan
    ids = np.arange(ENTITIES)
    keys = {"id": ids, "month": number, "zone": ids % 3, "size": ids % 4 + 1.0, "kind": ids % 2}
    return pl.DataFrame(keys | dict(zip("abcd", x.T, strict=True)), nan_to_null=True).head(rows)


def edited(table, edit, generator):
    months = table["month"].unique().sort().to_list()
    row = (pl.col("month") == generator.choice(months)) & (pl.col("id") == generator.integers(20))
    if edit == "roll" and months[0] < 2:
        table = table.filter(pl.col("month") != months[0])
    if edit in ("append", "roll"):
        return pl.concat([table, month(months[-1] + 1, generator.choice([ENTITIES, 25]))])
    if edit in ("correct", "gap"):
        value = pl.col("b") + 0.3 if edit == "correct" else None
        return table.with_columns(b=pl.when(row).then(value).otherwise("b"))
    if edit == "shuffle":
        return edited(table.sample(fraction=1, shuffle=True, seed=1), "correct", generator)
    return table.filter(~row)


def views(project):
    names = project.column("SELECT view_name FROM duckdb_views() WHERE view_name LIKE 'x_%'")
    with duckdb.connect(project.results, read_only=True) as connection:
        found = {name: connection.sql(f"FROM {name}").pl() for name in names}
    found["x_notices"] = found["x_notices"].drop("facts")
    del found["x_scorer"]
    return {
        name: table.drop("finished_at", "definition", strict=False) for name, table in found.items()
    }


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    for name, table in expected.items():
        exact = [c for c, kind in table.schema.items() if not kind.is_float()]
        assert_frame_equal(found[name].sort(exact), table.sort(exact), rel_tol=1e-9, abs_tol=1e-9)


def started(folder, table, kind):
    keys = {"period": "month", "max_excluded": 0.3, "indicators": dict.fromkeys("abcd", "higher")}
    project = Project(folder).index(table, **keys | KINDS[kind])
    project.run("--refit")
    return project


def outcome(project, *command):
    """Past any hold, whose reasons are part of the outcome."""
    done = invoke(command[0], project.definition, *command[1:])
    if done.code == 3:
        project.accept()
    return done.code, done.err if done.code == 3 else ""


def cases(seeds, kinds, marks=()):
    return [pytest.param(kind, seed, marks=marks) for kind in kinds for seed in seeds]


@pytest.mark.parametrize(
    ("kind", "seed"), cases([0], ["base"]) + cases([1, 2], KINDS, pytest.mark.long)
)
@pytest.mark.long
def test_random_edits_give_what_runs_from_nothing_give(tmp_path, kind, seed):
    generator = np.random.default_rng([seed, len(kind)])
    table = pl.concat(month(n, 25 if n in (4, 5) else ENTITIES) for n in range(7))
    own, twin = (started(tmp_path / name, table, kind) for name in ("own", "twin"))
    for edit in generator.permutation(EDITS)[: 9 if seed else 3]:
        command = {"rollback": ["rollback"], "prune": ["prune", "--keep", 1]}.get(edit, ["run"])
        if command == ["run"]:
            table = edited(table, edit, generator)
            own.load(table), twin.load(table)
        found = outcome(own, *command)
        with mock.patch.object(planner, "unchanged_rows", return_value=Unchanged()):
            assert found == outcome(twin, *command)
        assert_same(views(own), views(twin))
    if kind != "frozen":
        own.load(table := edited(table, "append", generator))
        outcome(own, "run")
        found, fresh = views(own), views(started(tmp_path / "fresh", table, kind))
        for each in (found, fresh):
            each["x_scores"] = each["x_scores"].drop("run_id")
            for name in ("runs", "history", "attempts", "notices"):
                del each[f"x_{name}"]
        assert_same(found, fresh)


@pytest.fixture
def months_read(monkeypatch):
    """The periods whose rows have left DuckDB."""
    seen, batch = set(), reader.Scan._batch

    def watched(*arguments):
        seen.update((found := batch(*arguments)).keys["k_period"].to_pylist())
        return found

    monkeypatch.setattr(reader.Scan, "_batch", watched)
    return seen


def months_written(project, part):
    """The periods in the latest run's files that no other run shares."""
    latest = max(project.folder.glob("*.runs/*"))
    files = [file for file in latest.glob(f"{part}.*") if file.stat().st_nlink == 1]
    return set(pl.read_parquet(files)["k_period"])


@pytest.mark.parametrize("kind", ["base", "per_period"])
def test_a_new_month_and_a_correction_each_cost_that_month(tmp_path, months_read, kind):
    project = started(tmp_path, table := pl.concat(map(month, range(6))), kind)
    months_read.clear()
    project.load(table := pl.concat([table, month(6)])).run()
    assert months_read == months_written(project, "scores") == {6}
    assert project.column("SELECT DISTINCT run_id FROM x_scores").tolist() == [2]
    counts = project.column("SELECT count(*) FROM x_history GROUP BY run_id ORDER BY run_id")
    assert counts.tolist() == project.column("SELECT rows_ranked FROM x_runs").tolist()

    months_read.clear()
    project.change("UPDATE t SET a = a + 0.1 WHERE month = 1 AND id = 7").run()
    assert months_read == months_written(project, "inputs") == {1}
    assert months_written(project, "changes") == {1, 2}


def test_a_span_with_a_lost_file_is_done_again(tmp_path):
    project = started(tmp_path, table := pl.concat(map(month, range(6))), "withheld")
    next(tmp_path.glob("*.runs/*/excluded.00002-*")).unlink()
    project.load(pl.concat([table, month(6)])).run()
    assert project.value("SELECT count(*) FROM x_excluded") == 7


def test_without_hard_links_the_files_are_copied(tmp_path, months_read):
    project = started(tmp_path, table := pl.concat(map(month, range(6))), "frozen")
    months_read.clear()
    with mock.patch("pathlib.Path.hardlink_to", side_effect=OSError):
        project.load(pl.concat([table, month(6)])).run()
    assert (months_read, months_written(project, "scores")) == ({6}, set(range(7)))
    assert project.value("SELECT count(*) FROM x_scores") == project.value(
        "SELECT max(rows_ranked) FROM x_runs"
    )


def test_a_bad_value_or_code_is_found_beside_stored_totals(tmp_path):
    project = started(tmp_path, pl.concat(map(month, range(6))), "base")
    project.change("UPDATE t SET a = -999 WHERE month = 4 AND id = 7")
    assert "-999" in project.refused()
    project.change("UPDATE t SET a = 10, id = 8 WHERE month = 4 AND id = 7")
    assert "Duplicate keys" in project.refused()
    project.change("UPDATE t SET month = NULL WHERE month = 4 AND id = 8")
    assert "'month' is NULL" in project.refused()


@pytest.mark.long
def test_the_same_rows_in_another_order_are_unchanged(tmp_path):
    project = started(tmp_path, table := pl.concat(map(month, range(6))), "pooled")
    assert "unchanged" in project.run().out
    assert "unchanged" in project.load(table.reverse()).run().out
    swapped = pl.when(pl.col("id") < 2).then(
        pl.col("d").head(2).reverse().extend_constant(None, len(table) - 2)
    )
    project.load(table.with_columns(d=pl.coalesce(swapped, "d")))
    assert "Published run 2" in project.run().out
