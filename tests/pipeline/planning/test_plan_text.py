"""`check` prints what a run would do."""

import polars as pl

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
