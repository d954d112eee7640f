"""Results as version 1 of the format stored them. Every later version must pass this.

format_1.tar.xz is never written again. It holds a project with a frozen panel index `x`, whose
run 1 is stored inside its results file and runs 2 and 3 beside it, and an index `y` that wrote two
runs back into the source database. expected.json has the rows of every view at that time.
"""

import json

import duckdb
import pytest
from numpy.testing import assert_allclose

from eigenindex.sources.scan import passes
from tests.results.upgrade.archives import unpacked, views
from tests.support import invoke


@pytest.fixture
def stored(project):
    return unpacked("format_1.tar.xz", project)


def test_every_view_reads_as_it_did(stored):
    expected = json.loads((stored.folder / "expected.json").read_text())
    assert views(stored.results) | views(stored.source) == expected


def test_the_frozen_index_runs_on(stored):
    query = "SELECT id, year, score, grade, cluster FROM x_scores WHERE year < 4 ORDER BY id, year"
    before = stored.sql(query)
    assert "unchanged since run 3" in stored.run().out
    stored.change("UPDATE t SET b = b * 100 WHERE year = 1")
    assert "`gates.sd_ratio`" in stored.run(code=3).err
    stored.change("UPDATE t SET b = b / 100 WHERE year = 1")
    moved = ", ".join(f"{name} + sin(id) / 10 AS {name}" for name in "abcde")
    stored.change(f"INSERT INTO t SELECT * REPLACE (4 AS year, {moved}) FROM t WHERE year = 3")
    assert "Published run 4" in stored.run().out
    after = stored.sql(query)
    assert_allclose(after["score"], before["score"], atol=1e-9)
    assert after.drop("score").equals(before.drop("score"))
    assert stored.value("SELECT max(model_run_id) FROM x_runs") == 1
    assert (
        "between 1 (run 1) and 4 (run 4)"
        in stored.command("explain", 5, "--from-run", 1, "--from", 1).out
    )
    for run in (1, 2):
        stored.command("rollback", "--to", run)
        assert stored.value("SELECT max(year) FROM x_scores") == run
    stored.command("report", "--out", stored.folder / "report.html")
    assert stored.column("SELECT DISTINCT run_id FROM x_history ORDER BY 1").tolist() == [
        1,
        2,
        3,
        4,
    ]


def test_a_large_table_keeps_its_fingerprint_and_the_format_moves_on(stored, monkeypatch):
    monkeypatch.setattr(passes, "REMEMBERED_CELLS", 0)  # so DuckDB hashes the rows
    history = stored.sql("FROM x_history ORDER BY ALL")
    assert "unchanged since run 3" in stored.run().out
    stored.command("rollback")
    assert stored.value("SELECT version FROM _eigenindex.format") == 2
    assert stored.sql("FROM x_history ORDER BY ALL").equals(history)
    assert "was rolled back" in stored.run().out
    stored.define(intervals=False)
    assert "This is the data of run 3" in stored.run(code=3).err


def test_the_written_back_index_runs_on(stored):
    stored.change("UPDATE t SET c = c + 0.2 WHERE id = 3")
    outcome = invoke("run", stored.folder / "y.yaml")
    assert "Published run 3 of 'y'" in outcome.out
    with duckdb.connect(stored.source, read_only=True) as connection:
        assert connection.sql("SELECT count(*) FROM y_changes").fetchall() == [(30,)]


def test_a_run_that_was_rolled_back_then_stays_out(stored):
    stored.results.chmod(0o600)
    with duckdb.connect(stored.results) as connection:
        connection.execute("UPDATE _eigenindex.runs SET is_current = (run_id = 2)")
    moved = ", ".join(f"{name} + sin(id) / 10 AS {name}" for name in "abcde")
    stored.change(f"INSERT INTO t SELECT * REPLACE (4 AS year, {moved}) FROM t WHERE year = 3")
    assert "in period 3 are those of run 3" in stored.run(code=3).err
