"""Where results go, and what happens to earlier runs."""

import os
import shutil
import stat

import duckdb
import pytest
from numpy.testing import assert_array_equal

from eigenindex.database.disk import remove_folder
from tests.support import Project, factor_data, posix_only

VIEWS = ["scores", "loadings", "components", "weights", "excluded", "runs", "history"]
OUTPUTS = pytest.mark.parametrize("output", [None, "source.duckdb"])


def nudge(project):
    return project.change("UPDATE t SET a = a + 0.1 WHERE id = 0").run()


def run_ids(project, view="runs"):
    return project.column(f"SELECT DISTINCT run_id FROM x_{view} ORDER BY 1").tolist()


@OUTPUTS
def test_views_are_commented_and_the_users_table_is_untouched(project, output):
    project.index(factor_data(), output=output)
    inode, mode = project.source.stat().st_ino, project.source.stat().st_mode
    project.run()
    comments = dict(
        project.sql("SELECT view_name, comment FROM duckdb_views() WHERE NOT internal").rows()
    )
    assert all(comments[f"x_{view}"] for view in VIEWS)
    assert (project.source.stat().st_ino, project.source.stat().st_mode) == (inode, mode)
    with duckdb.connect(project.source, read_only=True) as connection:
        assert connection.sql("FROM t").pl().equals(factor_data())


@pytest.mark.parametrize(
    "statement",
    [
        "CREATE TABLE X_Scores AS SELECT 7 AS mine",
        "CREATE VIEW x_history AS SELECT 7 AS mine",
        "CREATE SCHEMA _eigenindex",
    ],
)
def test_an_object_of_the_user_is_never_replaced(project, statement):
    project.index(factor_data(), output="source.duckdb").change(statement)
    objects = "SELECT table_name, column_name FROM duckdb_columns() WHERE NOT internal ORDER BY ALL"
    before = project.sql(objects)
    assert "did not create" in project.refused()
    assert project.sql(objects).equals(before)


def test_a_newer_format_is_refused(project):
    project.index(factor_data(), output="source.duckdb").run()
    project.change("UPDATE _eigenindex.format SET version = 99")
    assert "format 99, from a newer eigenindex" in project.refused("--force")


@pytest.mark.long
def test_indices_share_a_database(project):
    project.index(factor_data(), output="all.duckdb").run()
    first = project.scores()
    project.define(name="y", indicators=list("ab")).run()
    project.run("--force")
    project.command("prune", "--keep", 1)
    assert_array_equal(project.scores(), first)
    assert run_ids(project, "history") == [1]
    assert project.column("SELECT run_id FROM y_runs").tolist() == [2]


@posix_only
def test_replacing_keeps_who_may_read(project, beside):
    project.index(factor_data()).run()
    project.results.chmod(0o440)
    nudge(project)
    newest = max(project.folder.glob("*.runs/*"))
    assert {stat.S_IMODE(f.stat().st_mode) for f in [project.results, *newest.iterdir()]} == {0o440}


@posix_only
def test_new_results_are_as_private_as_their_source(project, beside):
    project.index(factor_data()).source.chmod(0o600)
    project.run()
    files = [project.results, *project.folder.glob("*.runs/*/*")]
    assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o400}


def test_a_strangers_log_is_not_replayed(project):
    project.index(factor_data()).run()
    project.results.with_suffix(".duckdb.wal").touch()
    assert ".wal" in project.run("--force", code=1).err


@OUTPUTS
def test_a_moved_folder_still_works(tmp_path, beside, output):
    project = Project(tmp_path / "first [1] 它's").index(factor_data(), output=output)
    project.run()
    nudge(project)
    expected = project.scores()
    name = "a=b [2]" if os.name == "nt" else "a=b [2]*"
    moved = Project(shutil.move(project.folder, tmp_path / name))
    moved.keys = project.keys
    assert_array_equal(moved.scores(), expected)
    assert run_ids(moved, "history") == [1, 2]
    with duckdb.connect() as connection:
        connection.execute(f"ATTACH '{moved.results}' AS r (READ_ONLY)")
        connection.execute("SET VARIABLE eigenindex_folder = ?", [str(moved.folder)])
        assert connection.sql("SELECT count(*) FROM r.x_history").fetchall() == [(120,)]
    assert "unchanged" in moved.run().out
    with duckdb.connect() as connection:
        connection.execute(f"ATTACH '{moved.results}' AS r (READ_ONLY)")
        assert connection.sql("SELECT count(*) FROM r.x_history").fetchall() == [(120,)]


def test_history_spans_a_change_of_keys(project):
    project.index(factor_data()).run()
    project.change("ALTER TABLE t ALTER id TYPE VARCHAR").run()
    project.change("UPDATE t SET id = 'n' || id; ALTER TABLE t RENAME id TO code")
    project.define(entity="code").accept()
    counts = project.sql("SELECT count(id), count(code) FROM x_history").row(0)
    assert counts == (120, 60)


@OUTPUTS
@pytest.mark.parametrize("large", [False, True])
@pytest.mark.long
def test_rollback_holds_until_the_input_changes(project, output, large, request):
    if large:
        request.getfixturevalue("beside")
    project.index(factor_data(), output=output).run()
    first = project.scores()
    project.define(components=4)
    nudge(project)
    project.command("rollback")
    assert_array_equal(project.scores(), first)
    assert "rolled back" in project.run().out
    assert "rolled back" in project.command("history").out
    assert "no earlier run" in project.command("rollback", code=2).err
    assert "No run is old enough" in project.command("prune", "--keep", 1).out
    assert "Published run 3" in nudge(project).out
    project.command("rollback", "--to", 2)
    assert run_ids(project, "scores") == [2]


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.long
def test_pruning_gives_the_space_back(project, large, request):
    if large:
        request.getfixturevalue("beside")

    def size():
        return sum(f.stat().st_size for f in project.folder.rglob("*") if f.is_file())

    project.index(factor_data(8000, 10)).run()
    for _ in range(3):
        nudge(project)
    assert "Say what to keep" in project.command("prune", code=2).err
    assert "cannot be pruned" in project.command("prune", "--run", 4, code=2).err
    assert "No run is old enough" in project.command("prune", "--days", 1).out
    before = size()
    assert "Deleted 3 runs" in project.command("prune", "--keep", 1).out
    assert size() < before - 3 * 8000 * 10 * 8
    assert run_ids(project) == run_ids(project, "history") == [4]
    project.define(retention=2)
    nudge(project)
    nudge(project)
    assert run_ids(project) == run_ids(project, "history") == [5, 6]


@pytest.mark.long
def test_a_missing_side_folder_is_named_and_can_be_pruned(project, beside):
    project.index(factor_data()).run()
    nudge(project)
    remove_folder(min(project.folder.glob("*.runs/*")))
    assert "Run 1 is stored in" in project.run("--force", code=1).err
    assert len(list(project.folder.glob("*.runs/*"))) == 1
    project.command("prune", "--run", 1)
    assert "Published run 3" in project.run("--force").out


@pytest.mark.long
def test_a_rejected_run_stays_rejected(project):
    project.index(factor_data()).run()
    nudge(project)
    project.command("rollback")
    assert "data of run 2, which was rolled back" in project.define(grades=3).run(code=3).err
    nudge(project)
    assert "Run 1 is current" in project.command("rollback").out


def test_a_dropped_view_comes_back_and_a_namesake_is_refused(project):
    project.index(factor_data(), output="source.duckdb").run()
    assert "unchanged" in project.change("DROP VIEW x_scores").run().out
    assert len(project.scores()) == 60
    assert "holds an index named 'x'" in project.define(name="X").refused()
