"""A period stands for an analysis only if the earlier run had that analysis's tables."""

from dataclasses import replace
from unittest import mock

import polars as pl
import pytest

from eigenindex.analyses.analysis import Analysis, Output
from eigenindex.analyses.groups.grades import GRADES
from eigenindex.analyses.registry import ANALYSES
from eigenindex.pipeline.planning import planner
from eigenindex.schemas.tables import TABLES
from eigenindex.schemas.tables.columns import NUMBER
from eigenindex.schemas.tables.spec import TableSpec
from tests.model.samples import notice
from tests.pipeline.planning.test_reuse import (  # noqa: F401
    as_if_large,
    assert_same,
    month,
    months_written,
    views,
)
from tests.support import Project

pytestmark = pytest.mark.long

KEYS = {
    "period": "month",
    "fit": {"base": [0]},
    "indicators": dict.fromkeys("abcd", "higher"),
    "gates": False,
}
OPTIONS = {"grades": 3, "rollup": {"by": "zone"}, "outcome": "size"}


def months(*numbers):
    return pl.concat(map(month, numbers))


def with_analyses(*analyses):
    return mock.patch.object(planner, "ANALYSES", analyses)


def without(*names):
    """As in a release from before these analyses."""
    return with_analyses(*(analysis for analysis in ANALYSES if analysis.name not in names))


def months_in(project, view):
    return project.column(f"SELECT DISTINCT month FROM x_{view} ORDER BY 1").tolist()


def results(project):
    return {name: rows for name, rows in views(project).items() if name != "x_attempts"}


@pytest.mark.parametrize(
    ("added", "keys", "scored"),
    [
        (("grades", "rollup", "validation", "migration", "changes"), OPTIONS, {3}),
        (("drift",), {}, {0, 1, 2, 3}),
        (("scale_ends",), {"method": "topsis"}, {0, 1, 2, 3}),
    ],
)
def test_an_added_analysis_covers_the_shared_periods(project, tmp_path, added, keys, scored):
    twin = Project(tmp_path / "twin")
    twin.index(months(0, 1, 2), **KEYS, **keys).run()
    with without(*added):
        project.index(months(0, 1, 2), **KEYS, **keys).run()
    for each in (project, twin):
        each.load(months(0, 1, 2, 3)).run()
    assert_same(results(project), results(twin))
    assert months_written(project, "scores") == scored
    project.load(months(0, 1, 2, 3, 4)).run()
    assert months_written(project, "scores") == {4}


def test_an_added_analysis_covers_the_carried_periods_unless_it_needs_their_rows(project):
    with without("grades", "rollup", "validation", "migration", "drift"):
        project.index(months(0, 1, 2), accumulate=True, **KEYS, **OPTIONS).run("--start")
    project.load(months(2, 3)).run()
    assert months_in(project, "grades") == [0, 1, 2, 3]
    assert months_in(project, "migration") == [1, 2, 3]
    assert months_in(project, "rollup") == [2, 3]
    warning = notice(project, "ledger_lacks_views")["message"]
    assert "no rows in `_rollup`, `_drift` and `_validation`," in warning


def test_options_that_are_turned_on_in_a_ledger_say_what_they_lack(project):
    project.index(months(0, 1), accumulate=True, **KEYS | {"fit": None, "frozen": True})
    project.run("--refit")
    project.load(months(2, 3)).define(**OPTIONS).run("--refit")
    warning = notice(project, "ledger_lacks_views")["message"]
    assert "no rows in `_rollup`, `_grades`, `_validation` and `_migration`," in warning
    assert "have no rows in" not in project.load(months(0, 1)).run().out
    for view in ("grades", "rollup", "validation"):
        assert months_in(project, view) == [0, 1, 2, 3]


def test_a_table_that_gains_a_column_keeps_its_periods(project):
    def without_weight(ranking):
        return Output(frames={"grades": GRADES.run(ranking).files.read("grades").drop("weight")})

    spec = TABLES["grades"]
    earlier = replace(spec, columns=spec.columns | {"weight": NUMBER.or_null().if_any()})
    others = [analysis for analysis in ANALYSES if analysis is not GRADES]
    with (
        mock.patch.dict(TABLES, grades=earlier),
        with_analyses(*others, replace(GRADES, run=without_weight)),
    ):
        project.index(months(0, 1, 2), accumulate=True, grades=3, **KEYS).run("--start")
    project.load(months(1, 2, 3)).run()
    assert months_written(project, "scores") == {3}
    assert months_in(project, "grades") == [0, 1, 2, 3]


@pytest.mark.parametrize(("depends_on", "expected"), [("own_rows", []), ("whole_run", [0, 1, 2])])
def test_the_fresh_periods_of_a_segment_without_changes(project, monkeypatch, depends_on, expected):
    seen = {}

    def look(ranking):
        scores = ranking.fresh_tables().read("scores")
        seen[ranking.tables.segment] = sorted(set(scores["k_period"]))
        return Output(frames={"top": scores.group_by("k_period").agg(pl.max("score"))})

    spec = TableSpec(grain="period", columns={"score": NUMBER}, depends_on=depends_on)
    monkeypatch.setitem(TABLES, "top", spec)
    monkeypatch.setattr("eigenindex.sources.scan.spans.SHORTEST", 15)
    with with_analyses(*ANALYSES, Analysis(name="top", run=look, tables=("top",))):
        project.index(months(0, 1, 2), by="kind", **KEYS, **OPTIONS).run()
        project.change("UPDATE t SET a = a + 0.1 WHERE month = 2 AND kind = 1").run()
    assert seen == {"0": expected, "1": expected or [2]}
