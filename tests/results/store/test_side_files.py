"""Runs stored beside the database: how long they last, and who can read them."""

import re
import shutil

import duckdb
import pytest

from eigenindex.results.store import placement, side_files
from eigenindex.results.views import publishing as views
from tests.support import ROOT, factor_data, posix_only


@pytest.fixture
def large(project, monkeypatch):
    """An index whose every run is stored as a large one is."""
    monkeypatch.setattr(placement, "INSIDE_MOST_BYTES", 0)
    monkeypatch.setattr(views, "COPY_IN_MOST_BYTES", 0)
    return project.index(factor_data(12, 3))


def folders(project):
    return sorted(int(f.name.split("-")[1]) for f in project.folder.glob("*.runs/*"))


@posix_only
@pytest.mark.long
def test_files_outlive_their_run_for_an_open_reader(large, monkeypatch):
    large.define(retention=1).run()
    with duckdb.connect(large.results, read_only=True) as reader:
        large.run("--force")
        large.run("--force")
        for view in ("scores", "history"):
            assert reader.sql(f"SELECT DISTINCT run_id FROM x_{view}").fetchall() == [(1,)]
    assert folders(large) == [1, 2, 3]
    monkeypatch.setattr(side_files, "GRACE_SECONDS", 0)
    assert "unchanged" in large.run().out
    assert folders(large) == [3]


@pytest.mark.long
def test_prune_frees_them_at_once_even_after_a_rename(large):
    large.run()
    large.run("--force")
    large.define(retention=2).run("--force")
    large.results.rename(large.folder / "renamed.duckdb")
    large.define(output="renamed.duckdb").command("prune", "--keep", 1)
    assert folders(large) == [3]
    large.run("--force")
    large.command("prune", "--keep", 1)
    assert [root.name for root in large.folder.glob("*.runs")] == ["renamed.duckdb.runs"]
    assert large.column("SELECT DISTINCT run_id FROM x_history").tolist() == [4]


def test_pruning_a_copy_leaves_the_original_whole(large):
    large.run()
    large.run("--force")
    shutil.copy(large.results, large.folder / "copy.duckdb")
    large.define(output="copy.duckdb").command("prune", "--keep", 1)
    assert large.define(output=None).value("SELECT count(*) FROM x_history") == 24


@posix_only
def test_the_manuals_reader_sees_each_run_beside_a_pool_and_no_other_file(large):
    names, manual = {}, (ROOT / "docs" / "storage.md").read_text(encoding="utf-8")
    exec(*re.findall(r"```python\n(.*?)```", manual, re.S), names)
    large.run()
    with duckdb.connect(large.results, read_only=True):
        large.run("--force")
        with names["connect"](large.results) as reader:
            assert reader.sql("SELECT DISTINCT run_id FROM x_scores").fetchall() == [(2,)]
            assert reader.sql("SELECT count(*) FROM x_history").fetchall() == [(24,)]
            with pytest.raises(duckdb.PermissionException):
                reader.sql(f"FROM read_text('{large.definition}')").fetchall()
