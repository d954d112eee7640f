"""Keys that are named like a column of the results."""

import duckdb
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import eigenindex
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.tables import TABLES, VIEWS
from eigenindex.schemas.tables.reserved import beside_keys, clashing_keys, declared_name
from tests.support import Project, factor_data

ALWAYS = "score rank percentile run_id t2 residual pc1 pc20"
NAMES = {name for table in TABLES.values() for name in table.columns}
NAMES |= {"pc", "pc1", "pc20", "t", "t3", "zone"}


class ByZone:
    by = ("Zone",)


def refused(key, options):
    def settings(name):
        keys = {"entity": ("id",), "intervals": False} | options
        if key == "entity":
            return Definition.model_construct(**keys | {"entity": (name,)})
        return Definition.model_construct(**keys | {key: name})

    return {name for name in NAMES if clashing_keys(settings(f" {name.upper()}"))}


@pytest.mark.parametrize("key", ["entity", "period", "by"])
@pytest.mark.parametrize(
    ("options", "more"),
    [
        ({}, ""),
        ({"regress": "y"}, "predicted"),
        ({"peer_group": "zone"}, "peer_group peer_rank"),
        ({"intervals": True}, "rank_low rank_high"),
        ({"grades": True}, "grade"),
        ({"clusters": True}, "cluster"),
        ({"label": "name"}, "label"),
        ({"pillars": True, "accumulate": True, "fit": "per_period", "outcome": "y"}, ""),
    ],
)
def test_only_the_columns_of_the_scores_are_refused(key, options, more):
    assert refused(key, options) == {*ALWAYS.split(), *more.split()}


def test_a_period_is_not_also_the_unit_of_a_rollup():
    assert refused("period", {"rollup": ByZone}) == {*ALWAYS.split(), "zone"}


def test_the_name_that_a_column_takes_instead_is_free_and_can_be_undone():
    for view, table in VIEWS.items():
        for column in table.columns:
            keys = [column.upper(), f"{view}_{column}"]
            name = beside_keys(view, [column], keys)[column]
            assert (name, declared_name(view, name)) == (f"{view}_{column}_", column)


def panel():
    first = factor_data(40, 4).with_columns(year=2020, zone=pl.col("id") % 2)
    second = first.with_columns(pl.col("a") + pl.col("id") % 3 / 10, year=2021)
    gap = pl.when(pl.col("id") != 5).then("b")
    return pl.concat([first, second]).with_columns(b=gap)


def ranked(folder, entity, period, by, **options):
    frame = panel().rename({"id": entity, "year": period, "zone": by})
    pillars = {"x": ["a", "b"], "y": ["c", "d"]}
    keys = {"entity": entity, "period": period, "by": by, "pillars": pillars, "grades": 2}
    project = Project(folder).index(frame, indicators=list("abcd"), **keys | options)
    project.run("--start")
    return project


def views_of(project):
    with duckdb.connect(project.results, read_only=True) as connection:
        views = connection.sql("SELECT view_name FROM duckdb_views() WHERE NOT internal").fetchall()
        names = {name.removeprefix("x_") for (name,) in views} - {"runs", "attempts", "scorer"}
        return {name: connection.sql(f"FROM x_{name} ORDER BY ALL").pl() for name in names}


def test_a_key_keeps_its_name_and_the_views_own_column_gives_way(tmp_path):
    project = ranked(tmp_path, "reason", "value", "kind")
    assert project.sql("FROM x_excluded").columns == ["kind", "reason", "value", "excluded_reason"]
    assert project.sql("FROM x_notices").columns[:3] == ["kind", "level", "notices_kind"]
    assert {"value", "contributions_value"} <= {*project.sql("FROM x_contributions").columns}
    assert "value" in project.sql("FROM x_diagnostics").columns  # which has no period


@pytest.mark.long
@pytest.mark.parametrize("options", [{}, {"fit": "per_period", "accumulate": True}])
@pytest.mark.parametrize(
    "names",
    [
        ("level", "indicator", "kind"),
        ("reason", "method", "level"),
        ("indicator", "weight", "period"),
        ("value", "rows", "pillar"),
        ("method", "previous_period", "statistic"),
    ],
)
def test_results_and_reports_are_the_same_under_any_names(tmp_path, names, options):
    options = options | {"sensitivity": True}
    plain = ranked(tmp_path / "plain", "id", "year", "zone", **options)
    named = ranked(tmp_path / "named", *names, **options)
    expected = views_of(plain)
    found = views_of(named)
    assert found.keys() == expected.keys()
    for view in expected.keys() - {"ledger", "notices"}:
        found[view].columns = expected[view].columns
        assert_frame_equal(found[view], expected[view], check_row_order=False)
    for command in (["report"], ["report", "--out", tmp_path / "paper.docx"], ["export"]):
        named.command(*command)
    named.command("export", "--table", "pillar_scores", "--out", tmp_path / "pillars.csv")
    assert "2021" in named.command("explain", "3").out


def test_the_python_api_follows_the_same_rule():
    frame = panel().rename({"id": "reason", "year": "weight"})
    keys = {"entity": "reason", "period": "weight", "fit": "per_period"}
    index = eigenindex.fit(frame, indicators=list("abcd"), **keys)
    assert index.excluded(frame).columns == ["reason", "weight", "excluded_reason"]
    assert {"weight", "weights_weight"} <= {*index.table("weights").columns}
