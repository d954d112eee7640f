"""`check` prints what a run would do."""

import polars as pl
import pytest

from eigenindex.sources.scan import spans
from tests.pipeline.planning.test_reuse import month
from tests.pipeline.test_time import panel
from tests.support import factor_data


def plan_of(project):
    printed = " ".join(project.command("check").out.split())
    return printed.partition("Plan - ")[2]


def test_a_first_run_fits(project):
    project.index(factor_data(), keep_inputs=False)
    assert plan_of(project).startswith("Fit the model. Withhold the inputs.")
    assert "Plan" not in project.run().out


def test_a_ledger_keeps_its_model_and_its_past_in_each_segment(project):
    table = panel().with_columns(half=pl.col("id") % 2)
    *earlier, last = table["year"].unique().sort()
    keys = {"period": "year", "by": "half", "accumulate": True, "fit": {"base": earlier[:1]}}
    project.index(table.filter(pl.col("year") < last), **keys).run("--start")
    project.load(table.filter(year=last))
    plan = plan_of(project)
    for half in (0, 1):
        assert (
            f"In half {half}: Score with the model of run 1. Rank 1 period. "
            f"Keep {len(earlier)} periods that have left the source. Store the inputs."
        ) in plan


@pytest.mark.long
@pytest.mark.parametrize("keys", [{}, {"by": "half"}, {"frozen": True}])
def test_the_plan_says_when_a_run_would_publish_nothing(project, keys):
    frame = factor_data().with_columns(half=pl.col("id") % 2)
    project.index(frame, **keys).run("--refit")
    project.load(frame.reverse())
    assert plan_of(project).startswith("Publish nothing: the definition and the data are unchanged")
    assert "Fit the model." in project.command("check", "--refit").out
    assert "unchanged since run 1" in project.run().out
    project.change("UPDATE t SET a = a + 0.01 WHERE id = 1")
    assert "Store the inputs." in plan_of(project)


@pytest.mark.long
def test_the_plan_counts_the_periods_that_a_run_would_take_over(project, monkeypatch, beside):
    monkeypatch.setattr(spans, "FEWEST_ROWS", 0)
    monkeypatch.setattr(spans, "SHORTEST", 30)
    months = [month(number) for number in range(4)]
    keys = {"period": "month", "fit": "per_period", "indicators": list("abcd"), "gates": False}
    project.index(pl.concat(months[:3]), **keys).run()
    project.load(pl.concat(months))
    stored = {file: file.read_bytes() for file in project.folder.glob("*.runs/*/*")}
    runs = project.sql("FROM x_runs")
    assert "Rank 1 period. Take over 3 unchanged periods." in plan_of(project)
    assert {file: file.read_bytes() for file in project.folder.glob("*.runs/*/*")} == stored
    assert project.sql("FROM x_runs").equals(runs)


def test_a_check_points_to_no_view_for_its_notices(project, monkeypatch):
    monkeypatch.setattr("eigenindex.cli.summary._MOST_NOTICES", 0)
    project.index(factor_data().with_columns(b=pl.col("a") + pl.col("b") / 100))
    assert "x_notices" not in project.command("check").out
    assert "x_notices" in project.run().out
