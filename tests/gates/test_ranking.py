"""A finished ranking against the published one: rows gone, ranks reshuffled, components flipped."""

import numpy as np
import polars as pl
import pytest

from tests.gates.samples import KEYS, months
from tests.pipeline.test_time import panel
from tests.support import factor_data

HALF_LOADED = "DELETE FROM t WHERE id >= 30"
NEW_UNIT = "UPDATE t SET a = a * 100"
MIXED_UP = "UPDATE t SET id = (id * 7 + 3) % 60"


@pytest.mark.parametrize(
    ("change", "expected", "gate"),
    [
        (HALF_LOADED, "30 of the 60 rows ranked in run 1 are gone", "rows_gone"),
        (NEW_UNIT, "deviation of 'a' differs by a factor of 100 from that of run 1", "sd_ratio"),
        (MIXED_UP, "correlate with the published ones at only", "rank_correlation"),
    ],
)
def test_a_gate_holds_until_it_is_accepted_or_adjusted(project, change, expected, gate):
    project.index(factor_data()).run()
    stored = project.sql("FROM x_scores")
    project.change(change).define(schedule="0 3 * * *")
    assert expected in project.run(code=3).err
    assert expected in project.run("--force", code=3).err
    assert expected in project.command("check", code=3).err
    project.define(gates={gate: "off"}).command("check")
    assert project.sql("FROM x_scores").equals(stored)
    project.define(gates=None).run("--accept")
    assert expected in project.value("SELECT accepted FROM x_runs WHERE is_current")


@pytest.mark.parametrize("change", [HALF_LOADED, NEW_UNIT, MIXED_UP])
def test_new_settings_do_not_hide_a_broken_load(project, change):
    project.index(factor_data()).run()
    assert "rank_correlation" not in project.change(change).define(components=2).run(code=3).err


def test_new_settings_may_turn_the_ranking_over(project):
    project.index(factor_data()).run()
    assert "Published run 2" in project.define(indicators=dict.fromkeys("abcde", "lower")).run().out


def test_a_fifth_of_the_rows_may_go(project):
    project.index(factor_data()).run()
    assert "Published run 2" in project.change("DELETE FROM t WHERE id >= 48").run().out


@pytest.mark.long
def test_a_table_of_the_latest_round_passes_once_that_was_accepted(project):
    first, second, third = months(3, stay=0)
    project.index(first).run()
    assert "did the keys change?" in project.load(second).run(code=3).err
    project.run("--accept")
    project.load(third).run()
    assert "`gates.rows_gone`" in project.load(first.head(100)).run(code=3).err


@pytest.mark.parametrize(("length", "start"), [(1, 4), (3, 3)])
def test_an_old_table_is_no_rolling_window(project, length, start):
    frames = months(6, 60)
    project.index(pl.concat(frames[start : start + length]), **KEYS).run()
    assert "Is this an old table?" in project.load(pl.concat(frames[:length])).run(code=3).err


def test_a_window_of_named_quarters_rolls_only_forward(project):
    names = ["Q2 2020", "Q3 2020", "Q4 2020", "Q1 2021", "Q2 2021"]
    frames = [
        f.with_columns(month=pl.lit(name)) for f, name in zip(months(5, 60), names, strict=True)
    ]
    project.index(pl.concat(frames[1:4]), **KEYS).run()
    assert "`gates.rows_gone`" in project.load(pl.concat(frames[:3])).run(code=3).err
    project.load(pl.concat(frames[2:])).run()


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("DELETE FROM t WHERE year = 2010 AND id > 10", "are gone in period 2010: 19 of 30 rows"),
        ("UPDATE t SET b = b / 100 WHERE year = 2010", "'b' in period 2010 differs by a factor"),
        ("DELETE FROM t WHERE year >= 2009", "30 of 30 in period 2009"),
        ("DELETE FROM t WHERE year = 2004 AND id > 9", "20 of 30 in period 2004"),
    ],
)
def test_panel_gates(project, change, expected):
    frame = panel(range(2000, 2011))
    project.index(frame.filter(pl.col("year") < 2010), period="year").run()
    assert expected in project.load(frame).change(change).run(code=3).err


def three_patterns(second, third, tilt):
    """Indicators made of three exactly uncorrelated patterns with the given strengths."""
    scores = np.linalg.qr(np.c_[np.ones(40), np.random.default_rng(0).normal(size=(40, 3))])[0]
    vectors = np.linalg.qr(np.array([[1, 1, 1 + tilt], [1, -0.3, -0.7], [0, 1, 0]]).T)[0]
    x = scores[:, 1:] * [9, second, third] @ vectors.T
    return pl.DataFrame(x, list("abc")).with_row_index("id")


@pytest.mark.parametrize(
    ("after", "expected"), [((3, 2, -0.1), "flipped its sign"), ((2, 3, 0.1), "changed places")]
)
@pytest.mark.long
def test_a_component_in_the_score_may_not_flip(project, after, expected):
    keys = {"indicators": dict.fromkeys("abc", "free"), "matrix": "covariance", "components": 2}
    project.index(three_patterns(3, 2, 0.1), method="variance_weighted", **keys).run()
    project.load(three_patterns(*after))
    assert f"Component 2, which enters the score, {expected}" in project.run(code=3).err

    project.load(three_patterns(3, 2, 0.1)).define(method="first_component").run()
    assert "Published" in project.load(three_patterns(*after)).run().out
