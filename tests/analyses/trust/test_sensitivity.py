"""Leaving out an indicator or an entity."""

import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy.stats import spearmanr

import eigenindex
from eigenindex.analyses.trust import sensitivity
from tests.analyses.trust.notices import facts
from tests.support import factor_data

BOTH = {"intervals": True, "sensitivity": True}


@pytest.mark.long
def test_each_comparison_equals_a_run_of_its_own(project):
    frame = factor_data(40, 6, factors=2, seed=2)
    frame = frame.with_columns(a=frame["a"].clone().scatter([7], 25))
    printed = project.index(frame, **BOTH).run().out

    def rank(table=frame, indicators="abcdef", **keys):
        free = dict.fromkeys(
            indicators, "higher" if keys.get("method") == "squared_loadings" else "free"
        )
        index = eigenindex.fit(table, entity="id", indicators=free, **keys)
        return index.rank(table).sort("id")["rank"]

    for method, keys in {
        "variance_weighted": {"method": "variance_weighted"},
        "varimax": {"method": "variance_weighted", "rotation": "varimax"},
        "squared_loadings": {"method": "squared_loadings"},
    }.items():
        own = project.column(
            f"SELECT rank FROM x_method_ranks WHERE method = '{method}' ORDER BY id"
        )
        assert_array_equal(own, rank(**keys))
        reported = project.value(
            f"SELECT rank_correlation FROM x_methods WHERE method = '{method}'"
        )
        assert reported == pytest.approx(spearmanr(own, rank()).statistic)
    left_out = project.sql("FROM x_leave_one_out WHERE indicator = 'c'")
    assert left_out["mean_shift"][0] == pytest.approx(
        (rank(indicators="abdef") - rank()).abs().mean()
    )
    others = rank().filter(frame["id"] != 7).rank().cast(pl.Int64)
    shift = (rank(frame.filter(pl.col("id") != 7)) - others).abs().mean()
    assert project.sql("SELECT id, mean_shift FROM x_influence").row(0) == (7, pytest.approx(shift))
    agreeing = project.value("SELECT count(*) FROM x_methods WHERE same_top AND NOT is_published")
    assert f"The top 5 are the same under {agreeing} of 7 other methods" in printed


@pytest.mark.usefixtures("few_refits")
def test_influence_names_the_entity_by_its_label_and_says_how_many_were_tried(project, monkeypatch):
    monkeypatch.setattr(sensitivity, "INFLUENCE_CANDIDATES", 9)
    frame = factor_data(30, 4).with_columns(town=pl.format("Town {}", "id"))
    frame = frame.with_columns(a=frame["a"].clone().scatter([7], 25))
    project.index(frame, label="town", sensitivity=True).run()
    first = project.value("SELECT id FROM x_influence LIMIT 1")
    assert facts(project, "influence")["entity"] == f"Town {first} ({first})"
    assert facts(project, "influence")["tried"] == project.value("SELECT count(*) FROM x_influence")
