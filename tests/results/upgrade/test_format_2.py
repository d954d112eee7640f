"""Results as version 2 of the format stored them. Every later version must pass this.

format_2.tar.xz is never written again. It holds a ledger `x` with two segments, whose source had
two years at a time. Run 1 is stored inside its results file, and the others beside it, by span.
Run 3 corrected a row of year 3 and is current. Run 4, with year 5, was rolled back. expected.json
has the rows of every view at that time, and later.parquet the rows of years 5 and 6.
"""

import json
import re

import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import eigenindex
from eigenindex.sources.scan import spans
from tests.results.upgrade.archives import unpacked, views


@pytest.fixture
def stored(project, monkeypatch, beside):
    monkeypatch.setattr(spans, "FEWEST_ROWS", 0)
    monkeypatch.setattr(spans, "SHORTEST", 10)
    return unpacked("format_2.tar.xz", project)


def test_every_view_reads_as_it_did_also_when_written_again(stored):
    expected = json.loads((stored.folder / "expected.json").read_text())
    assert views(stored.results) == expected
    assert "unchanged since run 3" in stored.run().out
    stored.command("rollback", "--to", 1)
    stored.command("rollback", "--to", 3)
    del expected["x_attempts"]
    assert views(stored.results).items() >= expected.items()


def test_the_ledger_goes_on_and_keeps_all_that_it_had(stored):
    kept = ["scores", "ledger", "changes", "contributions", "grades", "rollup", "migration"]

    def past_rows(view):
        rows = stored.sql(f"FROM x_{view} WHERE year < 5")
        return rows.drop("run_id") if view == "scores" else rows

    before = {view: past_rows(view) for view in kept}
    stored.load(pl.read_parquet(stored.folder / "later.parquet"))
    assert "are those of run 4" in stored.run(code=3).err
    stored.run("--accept")

    years = stored.column("SELECT DISTINCT year FROM x_scores ORDER BY 1")
    assert years.tolist() == [1, 2, 3, 4, 5, 6]
    assert stored.value("SELECT max(model_run_id) FROM x_runs") == 1
    for view in kept:
        assert_frame_equal(past_rows(view), before[view], check_row_order=False)
    assert "between 2 and 6" in stored.command("explain", 7, "--from", 2).out
    stored.command("report", "--out", stored.folder / "paper.docx", "--segment", "north")


def test_the_exported_model_gives_the_stored_scores(stored):
    index = eigenindex.load(stored.folder / "model.json")
    with_gaps = pl.read_parquet(stored.folder / "later.parquet").filter(year=5)
    rows = with_gaps.drop_nulls().sort("id")
    history = stored.sql("SELECT id, score FROM x_history WHERE run_id = 4 AND year = 5")
    expected = history.join(rows, "id", "semi").sort("id")
    assert_allclose(index.score(rows), expected["score"], atol=1e-9)


def test_the_gates_remember_what_was_usual(stored):
    later = pl.read_parquet(stored.folder / "later.parquet").filter(year=5)
    held = stored.load(later.with_columns(pl.col("b") * 100)).run(code=3).err
    assert re.search(r"deviation of 'b' in period 5 .*; up to 1\.\d+ is usual", held)
