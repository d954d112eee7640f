"""Links come from whole, living results: never from shared parts or from reused ids."""

import weakref
from dataclasses import dataclass

import pytest

import eigenindex
from tests.flows.harness import eventually
from tests.support import factor_data

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("prefect")]


@dataclass
class Result:
    part: object = None


def test_only_a_whole_result_has_an_origin_and_only_while_it_lives(tasks):
    from eigenindex.tasks.links import Origins

    origins = Origins()
    first = Result()
    second = Result(first)
    origins.record(first, "first")
    origins.record(second, "second")
    origins.record(None, "nothing")
    assert origins.of([first, second, None, Result()]) == ["first", "second"]

    freed = weakref.ref(second)
    del second
    assert freed() is None
    assert origins.of([Result() for _ in range(1000)]) == []


def test_chains_that_share_a_table_and_settings_are_not_linked(tasks, api, project):
    from prefect import flow
    from prefect.runtime import flow_run

    project.load(factor_data())
    settings = eigenindex.Settings(entity="id", indicators=["a", "b", "c"])
    marts = project.folder / "marts.duckdb"
    chains = range(3)

    def named(name, chain):
        return getattr(tasks, name).with_options(task_run_name=f"{name} {chain}")

    @flow
    def independent_chains():
        table = named("load_table", "all")(project.source, "t")
        for chain in chains:
            rows = named("validate_table", chain)(table, settings)
            index = named("fit_components", chain)(named("standardize", chain)(rows, settings))
            scores = named("rank_entities", chain)(index, rows)
            named("write_results", chain)(index, scores, marts, name=f"x{chain}")
        # These take whatever ids the dropped results have left free.
        new_objects = [[f"x{number}_scores"] for number in range(2000)]
        tasks.load_table.with_options(task_run_name="apart")(
            project.source, "t", wait_for=new_objects
        )
        return flow_run.get_id()

    run = independent_chains()
    in_a_chain = [
        ("validate_table", "standardize"),
        ("standardize", "fit_components"),
        ("validate_table", "rank_entities"),
        ("fit_components", "rank_entities"),
        ("fit_components", "write_results"),
        ("rank_entities", "write_results"),
    ]
    expected = {("load_table all", f"validate_table {chain}") for chain in chains}
    for chain in chains:
        expected |= {(f"{earlier} {chain}", f"{later} {chain}") for earlier, later in in_a_chain}
    eventually(lambda: len(api.tasks(run)) == 5 * len(chains) + 2)
    assert api.links(run) == expected
