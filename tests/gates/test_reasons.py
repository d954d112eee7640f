"""What `--accept` covers."""

import duckdb
import pytest

from tests.gates.samples import months
from tests.support import factor_data


def test_accept_needs_a_hold_that_is_pending(project):
    project.index(factor_data()).run()
    project.change("UPDATE t SET a = a * 100")
    assert "and none is pending" in project.run("--accept", code=3).err
    project.run("--accept")
    project.change("UPDATE t SET b = b * 100")
    assert "and none is pending" in project.run("--accept", code=3).err
    assert project.value("SELECT count(*) FROM x_runs") == 2


@pytest.mark.long
def test_accept_covers_only_what_was_shown(project):
    project.index(months(1, 400)[0]).run()
    project.change("DELETE FROM t WHERE rowid < 99").run(code=3)
    project.change("DELETE FROM t WHERE rowid < 332")
    assert "new or worse since then: 332 of the 400" in project.run("--accept", code=3).err
    assert (
        "`gates.sd_ratio`" in project.change("UPDATE t SET c = c * 50").run("--accept", code=3).err
    )
    project.change("UPDATE t SET d = d + 0.1").run("--accept")
    project.run()
    project.define(indicators=["a", "nothing"]).refused()
    attempts = project.sql("SELECT status, run_id, reasons FROM x_attempts ORDER BY finished_at")
    expected = ["published", "held", "held", "held", "published", "unchanged", "failed"]
    assert attempts["status"].to_list() == expected
    assert attempts["run_id"].to_list() == [1, None, None, None, 2, 2, None]
    assert "99 of the 400" in attempts["reasons"][1]
    assert "no column 'nothing'" in attempts["reasons"][6]


@pytest.mark.long
def test_a_hold_is_remembered_when_it_cannot_be_written(project):
    project.index(months(1, 400)[0], output="own.duckdb")
    duckdb.connect(project.results).close()
    project.run()
    with duckdb.connect(project.results, read_only=True):
        held = project.change("DELETE FROM t WHERE rowid < 99").start()
        assert (held.communicate(), held.returncode)[1] == 3
    assert project.value("SELECT count(*) FROM x_attempts") == 1
    project.change("DELETE FROM t WHERE rowid < 332").run("--accept", code=3)
    assert project.column("SELECT status FROM x_attempts").tolist() == ["published", "held", "held"]
    assert not list(project.folder.glob(".*"))


@pytest.mark.long
def test_accept_covers_neither_the_opposite_fault_nor_more_than_check_showed(project):
    project.index(months(1)[0]).run()
    project.change("UPDATE t SET c = c * 10").run(code=3)
    project.change("UPDATE t SET c = c / 100").run("--accept", code=3)
    project.run("--accept")
    project.change("DELETE FROM t WHERE rowid < 50").command("check", code=3)
    project.change("DELETE FROM t WHERE rowid < 170").run("--accept", code=3)
    assert project.value("SELECT count(*) FROM x_attempts WHERE status = 'checked'") == 0
