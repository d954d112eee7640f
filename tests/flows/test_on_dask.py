import pytest
from numpy.testing import assert_allclose

from eigenindex.sources import relations
from tests.end_to_end.cluster import dask_cluster
from tests.flows.harness import eventually
from tests.support import factor_data

pytestmark = [pytest.mark.xdist_group("prefect"), pytest.mark.long]


def test_partitions_are_tasks_of_the_flow_run(project, flows, api, tmp_path, monkeypatch):
    monkeypatch.setattr(relations, "PARTITION_ROWS", 50)
    project.index(factor_data(400)).run()
    alone = project.scores()
    with dask_cluster(tmp_path) as cluster:
        project.define(dask=cluster.address)
        assert flows.run_index(str(project.definition), force=True).run_id == 2
        flow_run = project.value("SELECT flow_run_id FROM x_runs WHERE is_current")

        def partitions():
            tasks = api.post("task_runs/filter", flow_runs={"id": {"any_": [flow_run]}})
            own = [task for task in tasks if task["name"].startswith("partition")]
            return [task["state_type"] for task in own] == ["COMPLETED"] * 4

        eventually(partitions)
    assert_allclose(project.scores(), alone, atol=1e-9, rtol=0)


def test_a_cluster_elsewhere_is_not_given_a_local_servers_password(
    project, flows, api, tmp_path, monkeypatch
):
    monkeypatch.setattr(relations, "PARTITION_ROWS", 50)
    # The test's cluster stands for one on other machines.
    monkeypatch.setattr("eigenindex.tasks.stages._is_loopback", api.url.__eq__)
    monkeypatch.setattr("prefect_dask.task_runners.DaskTaskRunner", None)
    with dask_cluster(tmp_path) as cluster:
        project.index(factor_data(400), dask=cluster.address)
        assert flows.run_index(str(project.definition)).rows_ranked == 400
