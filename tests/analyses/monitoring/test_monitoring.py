"""Drift, migration and validation, against calculations of their own."""

from collections import Counter
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from eigenindex.sources import relations
from eigenindex.sources.scan import passes
from tests.support import factor_data

ROWS = 400


def month(number, shift=0.0):
    chance, frame = np.random.default_rng(number), factor_data(ROWS, 3)
    noise = chance.normal(0, 0.3, (3, ROWS))
    frame = frame.with_columns(pl.col(n) + pl.Series(x) for n, x in zip("abc", noise, strict=True))
    bad = chance.random(ROWS) < 1 / (1 + np.exp(frame["a"].to_numpy() - 9))
    known = pl.when(pl.col("id") % 10 > 0).then(pl.Series(bad))
    # Whole numbers, so that many values lie on the edge of a bin.
    return frame.with_columns(b=pl.col("b") + shift, c=pl.col("c").round(), month=number, bad=known)


def psi(fitted, new):
    edges = np.unique([-np.inf, *np.quantile(fitted, np.arange(1, 10) / 10), np.inf])
    shares = [
        np.array([((low < x) & (x <= high)).mean() for low, high in pairwise(edges)])
        for x in (fitted, new)
    ]
    expected, actual = np.maximum(shares, 1e-4)
    return ((actual - expected) * np.log(actual / expected)).sum()


@pytest.mark.parametrize("large", [False, True])
def test_psi_auc_and_migration_match(project, large, monkeypatch):
    if large:
        monkeypatch.setattr(passes, "REMEMBERED_CELLS", 100)
        monkeypatch.setattr(relations, "PARTITION_ROWS", 256)
    frame = pl.concat([month(1), month(2, shift=1.2)])
    project.index(frame, period="month", fit={"base": [1]}, grades=3, outcome="bad")
    said = " ".join(project.run().out.split())
    rows = frame.join(project.sql("SELECT id, month, score, grade FROM x_scores"), ["id", "month"])
    old, new = (rows.filter(month=n).sort("id") for n in (1, 2))
    drift = project.sql(
        "SELECT coalesce(indicator, 'score'), psi, mean_shift FROM x_drift WHERE month = 2"
    )
    assert len(drift) == 4
    for name, index, shift in drift.rows():
        assert index == pytest.approx(psi(old[name].to_numpy(), new[name].to_numpy()), abs=1e-12)
        assert shift == pytest.approx((new[name].mean() - old[name].mean()) / old[name].std())
    assert "stability index is over 0.25 for 'b'" in said

    moves = project.sql("SELECT grade_before, grade_after, rows FROM x_migration").rows()
    assert {(a, b): n for a, b, n in moves} == Counter(zip(old["grade"], new["grade"], strict=True))

    found = project.sql("SELECT grade, statistic, value FROM x_validation WHERE month = 2").rows()
    found, known = {(a, b): x for a, b, x in found}, new.drop_nulls("bad")
    assert found[None, "auc"] == pytest.approx(
        roc_auc_score(known["bad"], -known["score"]), abs=1e-12
    )
    assert found[None, "spearman"] == pytest.approx(spearmanr(known["score"], known["bad"])[0])
    for (grade,), own in known.group_by("grade"):
        assert (found[grade, "outcome_rate"], found[grade, "rows"]) == (own["bad"].mean(), len(own))
    assert f"AUC {found[None, 'auc']:.3f}" in said


def test_without_periods_each_run_adds_its_figures(project):
    project.index(month(1), frozen=True, grades=3, outcome="bad").run("--refit")
    before = project.column("SELECT grade FROM x_scores ORDER BY id")
    project.load(month(2, shift=0.5)).run()
    found = project.column("SELECT psi FROM x_drift WHERE indicator = 'b' ORDER BY run_id")
    assert found == pytest.approx([0, psi(month(1)["b"].to_numpy(), month(2, 0.5)["b"].to_numpy())])
    stayed = (before == project.column("SELECT grade FROM x_scores ORDER BY id")).sum()
    assert (
        project.value("SELECT sum(rows)::INT FROM x_migration WHERE grade_before = grade_after")
        == stayed
    )
    assert project.value("SELECT count(*) FROM x_validation WHERE statistic = 'auc'") == 2


def test_grades_that_do_not_order_the_outcome_are_pointed_out(project):
    frame = month(1).with_columns(bad=(pl.col("a") + pl.col("b") - 20.5).abs() < 1)
    assert "goes the wrong way" in project.index(frame, grades=4, outcome="bad").run().out
    assert "what it is made of" in project.define(outcome="a").refused()
