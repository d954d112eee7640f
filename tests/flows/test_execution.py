"""What the UI is told of a flow run: previews, segments, faults and secrets."""

import json
import logging

import polars as pl
import pytest
from scipy.stats import spearmanr

from eigenindex import InputError
from tests.flows.harness import eventually
from tests.support import Project, factor_data, stored_text

pytestmark = pytest.mark.xdist_group("prefect")


@pytest.mark.long
def test_a_preview_compares_itself_and_foresees_a_hold(flows, api, project, tmp_path):
    frame = pl.concat([factor_data(factors=2, seed=n).with_columns(year=2020 + n) for n in (0, 1)])
    tried = {"method": "squared_loadings", "components": 3}
    real = Project(tmp_path / "real").index(frame, period="year", **tried)
    for one in (real, project.index(frame, period="year")):
        one.run()
    ranks = "SELECT rank FROM x_scores WHERE year = 2021 ORDER BY id"
    old, new = project.column(ranks).astype(int), real.column(ranks).astype(int)
    before = project.results.read_bytes()

    flows.run_index(project.definition, **tried)
    (run,) = api.runs(project)
    said = run["state"]["message"]
    assert (run["state_type"], run["state_name"]) == ("COMPLETED", "Preview")
    assert said.startswith("Tried with method: squared_loadings and components: 3.")
    assert f"{(old != new).sum()} of 60 ranks differ" in said
    assert f"correlation is {spearmanr(old, new).statistic:.3f}" in said
    assert "would pass" in said
    assert all("components: 3" in text for text in api.descriptions(run["id"]).values())
    first = json.loads(api.artifacts(run["id"])["x-preview-moves"])[0]
    assert abs(first["places up"]) == abs(old - new).max()
    assert (first["published rank"], first["preview rank"]) == (
        old[int(first["id"])],
        new[int(first["id"])],
    )

    project.change("UPDATE t SET a = a * 1000")
    assert "would be held" in flows.run_index(project.definition, **tried).headline
    assert "standard deviation" in api.artifacts(api.runs(project)[1]["id"])["x-preview-summary"]
    assert project.results.read_bytes() == before
    project.define(**tried).run(code=3)


@pytest.mark.long
@pytest.mark.parametrize("components", ["plenty", "40"])
def test_a_bad_parameter_is_not_blamed_on_the_file(flows, api, project, components):
    with pytest.raises(InputError):
        flows.run_index(project.index(factor_data()).definition, components=components)
    (run,) = api.runs(project)
    assert run["state"]["message"].startswith(f"Tried with components: {components}.")
    assert "index.yaml" not in run["state"]["message"]
    assert list(api.artifacts(run["id"])) == ["x-preview-problems"]


@pytest.mark.long
def test_an_address_comes_from_a_secret_block(flows, api, project, tmp_path):
    from prefect.blocks.system import Secret

    data = Project(tmp_path / "hunter2").load(factor_data())
    project.define(
        source={"database": {"block": "warehouse"}, "table": "t"}, indicators=list("abc")
    )
    with pytest.raises(InputError, match="no Secret block 'warehouse'"):
        flows.run_index(project.definition)
    Secret(value=str(data.source)).save("warehouse")
    assert flows.run_index(project.definition).run_id == 1
    assert "Checked" in project.start("check", env=api.environment).communicate()[0]
    assert "Set PREFECT_API_URL" in project.start("check").communicate()[1]
    data.source.unlink()
    with pytest.raises(InputError, match=r"no database '\{block: warehouse\}'"):
        flows.run_index(project.definition)
    runs = api.runs(project)
    eventually(lambda: "no database" in api.log(runs[-1]["id"]))
    said = [(r, api.log(r["id"]), api.artifacts(r["id"]), api.tasks(r["id"])) for r in runs]
    assert "hunter2" not in str(said) + stored_text(project)


@pytest.mark.long
def test_each_stage_is_named_after_its_segment(flows, api, project):
    markets = pl.when(pl.col("id") < 30).then(pl.lit("north")).otherwise(pl.lit("{south}"))
    project.index(factor_data().with_columns(market=markets), by="market")
    flows.run_index(project.definition)
    (run,) = api.runs(project)
    expected = {"publish", "fit (market: north)", "fit (market: {south})", "rank (market: north)"}
    eventually(lambda: expected <= api.tasks(run["id"]).keys())
    assert "fit" not in api.tasks(run["id"])


# For each stage, those whose results it is given.
INPUTS_IN_THE_INDEX = {
    "recall": "queue",
    "load": "recall",
    "fingerprint": "recall load",
    "divide": "recall load",
    "combine": "recall load",
    "decide": "recall combine",
    "publish": "recall decide",
}
INPUTS_IN_A_SEGMENT = {
    "plan": "load_segment",
    "validate": "plan load_segment",
    "screen": "plan load_segment validate",
    "standardize": "load_segment validate",
    "fit": "plan load_segment standardize",
    "score": "plan load_segment validate fit",
    "rank": "plan load_segment score",
    "assess": "plan load_segment validate screen rank",
    "accumulate": "plan load_segment assess",
    "monitor": "plan load_segment validate rank accumulate",
    "trace": "plan load_segment validate rank monitor",
    "weigh": "plan load_segment screen monitor",
    "compare": "plan load_segment screen weigh trace",
    "describe": "plan load_segment screen compare",
}


def links_of(inputs, suffix=""):
    return {
        (earlier + suffix, later + suffix) for later in inputs for earlier in inputs[later].split()
    }


@pytest.mark.long
def test_the_graph_of_a_run_with_segments_has_all_its_links_and_no_others(flows, api, project):
    frame = factor_data(120).with_columns(market=pl.format("m{}", pl.col("id") % 4), year=1)
    keys = {"by": "market", "period": "year", "accumulate": True, "fit": "per_period"}
    project.index(frame, **keys).run("--start")
    project.change("UPDATE t SET year = 2, a = a + sin(id) / 9, b = b + cos(id) / 9").define(
        gates=False
    )
    flows.run_index(project.definition)
    (run,) = api.runs(project)
    expected = links_of(INPUTS_IN_THE_INDEX)
    for market in range(4):
        suffix = f" (market: m{market})"
        expected |= links_of(INPUTS_IN_A_SEGMENT, suffix)
        expected |= {("divide", f"load_segment{suffix}"), (f"describe{suffix}", "combine")}
    names = {name for link in expected for name in link}
    eventually(lambda: names == api.tasks(run["id"]).keys())
    assert api.links(run["id"]) == expected


# Where a fault arises: the definition's keys, any change to its table, and a part of the cause.
FAULTS = {
    "in the definition": ({"metod": "x"}, None, "Did you mean 'method'?"),
    "before the first stage": ({"source": {"database": "no", "table": "t"}}, None, "no database"),
    "in a stage": ({}, "UPDATE t SET b = 1", "'b'"),
    "in no segment": ({"by": "half"}, "UPDATE t SET half = NULL WHERE id = 1", "'half' is empty"),
    "in a segment": ({"by": "half"}, "UPDATE t SET b = 'inf' WHERE id = 1", "'b' is infinite"),
}


def assert_one_failed_stage_and_an_error_line(api, project, cause):
    (run,) = api.runs(project)
    assert run["state_type"] == "FAILED"

    def failed_stages():
        return [task for task in api.tasks(run["id"]).values() if task["state_type"] == "FAILED"]

    (stage,) = eventually(failed_stages)
    assert cause in stage["state"]["message"]
    eventually(lambda: cause in api.log(run["id"], logging.ERROR))


@pytest.mark.long
@pytest.mark.parametrize("place", FAULTS)
def test_a_failed_run_has_a_failed_stage_and_an_error_line(flows, api, project, place):
    keys, change, cause = FAULTS[place]
    project.index(factor_data().with_columns(half=pl.col("id") % 2), **keys)
    if change:
        project.change(change)
    with pytest.raises(InputError):
        flows.run_index(project.definition)
    assert_one_failed_stage_and_an_error_line(api, project, cause)


@pytest.mark.long
def test_so_has_one_with_an_unexpected_fault_between_stages(flows, api, project, monkeypatch):
    monkeypatch.setattr("eigenindex.flows.execution.discreet_summary", lambda summary: 1 / 0)
    flows.run_index(project.index(factor_data()).definition, return_state=True)
    assert_one_failed_stage_and_an_error_line(api, project, "ZeroDivisionError")
