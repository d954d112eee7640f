"""The same scores from a Dask cluster. The last tests kill its workers, so the order matters."""

import os

import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from eigenindex.pipeline.segments import ranking
from eigenindex.sources import relations
from eigenindex.sources.scan import dask as spreading
from tests.end_to_end.cluster import dask_cluster
from tests.flows.harness import free_port
from tests.support import factor_data

pytestmark = [pytest.mark.xdist_group("dask"), pytest.mark.long]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with dask_cluster(tmp_path_factory.mktemp("dask")) as running:
        yield running


@pytest.fixture
def alone(project, monkeypatch):
    """The ranking of 6,000 rows in 10 partitions, computed without Dask."""
    monkeypatch.setattr(relations, "PARTITION_ROWS", 600)
    monkeypatch.setattr(spreading, "PARTITIONS_PER_TASK", 1)
    frame = factor_data(6000, factors=2).with_columns(year=pl.col("id") % 2, goal=pl.col("b") ** 2)
    frame = frame.with_columns(a=frame["a"].clone().scatter(range(0, 6000, 70), None))
    project.index(frame, period="year", missing="mean", score_scale="percent", regress="goal").run()
    for number, part in enumerate(frame.iter_slices(2500)):
        part.write_parquet(project.folder / f"part{number}.parquet")
    return project.sql("FROM x_scores ORDER BY id")


def assert_same(project, alone):
    spread = project.sql("FROM x_scores ORDER BY id")
    assert spread["run_id"][0] > alone["run_id"][0]
    numbers = pl.col("score", "pc1", "predicted")
    assert_allclose(spread.select(numbers), alone.select(numbers), atol=1e-9, rtol=0)
    assert_array_equal(spread["rank"], alone["rank"])


def executed(cluster):
    return cluster.client.run(lambda dask_worker: dask_worker.state.executed_count)


@pytest.mark.parametrize("source", [None, {"parquet": "part*.parquet"}])
def test_both_workers_give_the_scores_of_one_machine(project, alone, cluster, source):
    before = executed(cluster)
    project.define(dask=cluster.address, source=source or project.keys["source"]).run("--force")
    assert_same(project, alone)
    assert all(count > before[worker] for worker, count in executed(cluster).items())


def test_workers_validate(project, alone, cluster):
    project.change("UPDATE t SET c = 'inf' WHERE id = 4321; UPDATE t SET id = 0 WHERE id = 5998")
    message = project.define(dask=cluster.address).refused()
    assert "'4321 / 1' has inf" in message
    assert "'0 / 0' (2 rows)" in message


def test_workers_apply_checks(project, alone, cluster):
    project.change("UPDATE t SET goal = -1 WHERE id = 4321")
    project.define(dask=cluster.address, checks={"square": "goal >= 0 * b"}, gates="off")
    assert "fails in 1 row: '4321 / 1' (goal = -1.0" in project.refused()
    project.define(on_invalid="exclude").run()
    assert project.sql("SELECT id, reason FROM x_excluded").rows() == [
        (4321, "invalid: fails the check 'square'")
    ]


def test_a_database_swapped_between_the_passes_is_detected(project, alone, cluster, monkeypatch):
    original, fit = project.source.read_bytes(), ranking.fit
    project.change("UPDATE t SET b = b + 1 WHERE id = 17")

    def swap_then_fit(*arguments):
        other, before = project.folder / "other", project.source.stat()
        other.write_bytes(original)
        os.utime(other, ns=(before.st_atime_ns, before.st_mtime_ns))
        other.replace(project.source)
        return fit(*arguments)

    monkeypatch.setattr(ranking, "fit", swap_then_fit)
    assert "changed while it was being read" in project.define(dask=cluster.address).run(code=1).err
    assert project.value("SELECT count(*) FROM x_runs") == 1


def test_what_workers_cannot_do_is_refused(project):
    nobody = {"scheduler": f"tcp://127.0.0.1:{free_port()}", "timeout": 0.3}
    project.index(factor_data(), dask=nobody, missing="median", clusters="kmeans")
    assert "`missing: median` and `clusters` cannot be spread" in project.refused()
    project.define(missing=None, clusters=None)
    assert "Cannot reach the Dask scheduler" in project.run(code=1).err
    for start in ("ann:hunter2@", "tcp://ann:hunter2@", "pigeon://ann:hunter2@"):
        message = project.define(dask=f"{start}127.0.0.1:port").run(code=1).err
        assert "Cannot reach" in message
        assert "hunter2" not in message
    project.change("ALTER TABLE t RENAME TO u; CREATE VIEW t AS FROM u")
    assert "Name a stored table" in project.refused()


def test_a_worker_killed_while_scoring_changes_nothing(project, alone, cluster, monkeypatch):
    gather, victim = spreading.gather, cluster.workers[0]

    def gather_and_kill(dask, client, futures, result, progress):
        def kill(done, total):
            if list(project.folder.glob(".*.work/scored.*")) and done < total:
                victim.kill()

        return gather(dask, client, futures, result, kill)

    monkeypatch.setattr(spreading, "gather", gather_and_kill)
    project.define(dask=cluster.address).run("--force")
    assert victim.wait(5) != 0
    assert_same(project, alone)


def test_a_cluster_without_workers_is_not_waited_for_forever(project, cluster):
    for worker in cluster.workers:
        worker.kill()
    project.index(factor_data(), dask={"scheduler": cluster.address, "timeout": 0.5})
    assert "has had no worker" in project.run(code=1).err
    assert not list(project.folder.glob(".*.work"))
