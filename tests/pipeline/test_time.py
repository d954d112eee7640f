"""Panels, frozen models, fingerprints and explanations."""

import datetime

import duckdb
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from eigenindex.sources.reshape import time_fill
from tests.support import factor_data, plain_environment


def panel(years=(2019, 2020, 2021), rows=30):
    base = factor_data(rows)
    frames = []
    for step, year in enumerate(years):
        noise = np.random.default_rng(step).normal(size=(5, rows)) * 0.3 + step * 0.2
        moved = [
            pl.col(name) + pl.Series(shift) for name, shift in zip("abcde", noise, strict=True)
        ]
        frames.append(base.with_columns(*moved, year=pl.lit(year)))
    return pl.concat(frames)


@pytest.mark.parametrize(
    "years",
    [
        (9, 10, 11),
        ("2020-9", "2020-10", "2021-1"),
        tuple(datetime.date(2020, month, 1) for month in (1, 2, 3)),
    ],
)
def test_periods_of_each_kind_follow_one_another(project, years):
    project.index(panel(years), period="year", fit={"base": str(years[0])}).run()
    pairs = project.sql("SELECT DISTINCT previous_period, year FROM x_changes").rows()
    assert set(pairs) == {(years[0], years[1]), (years[1], years[2])}
    assert project.column("SELECT max(rank) FROM x_scores GROUP BY year").tolist() == [30] * 3
    assert project.value(
        f"SELECT avg(score) FROM x_scores WHERE year = '{years[0]}'"
    ) == pytest.approx(0)


def test_periods_without_an_order_are_ranked_but_not_compared(project):
    project.index(panel(("before", "during", "after")), period="year")
    assert "cannot be told from their text" in project.run().out
    assert project.value("SELECT count(*) FROM x_changes") == 0
    assert "needs an order" in project.define(missing="carry_forward").refused()


def test_carry_forward_stops_at_its_age_limit(project):
    frame = panel(range(2000, 2005))
    project.index(frame, period="year", missing="carry_forward", max_age=2)
    project.change("UPDATE t SET a = NULL WHERE id = 0 AND year > 2000").run()
    carried = project.sql("SELECT id, year, value FROM x_contributions WHERE filled ORDER BY year")
    assert carried.rows() == [(0, year, frame["a"][0]) for year in (2001, 2002)]
    assert project.column("SELECT year FROM x_excluded ORDER BY year").tolist() == [2003, 2004]


def test_a_frozen_model_scores_a_row_whatever_the_others_are(project):
    frame = factor_data().with_columns(kind=pl.Series(["u", "v"] * 30))
    indicators = {"a": {"winsorize": 0.1}, "b": "higher", "c": "higher", "kind": "categorical"}
    project.index(
        frame, indicators=indicators, frozen=True, score_scale="percent", gates="off"
    ).run("--refit")
    before = project.scores()
    project.change("DELETE FROM t WHERE id > 1; INSERT INTO t VALUES (99, 1, 1, 1, 1, 1, 'new')")
    project.define(max_excluded=0.5, indicators=dict(reversed(indicators.items())))
    assert "frozen in run 1" in project.run().out
    assert_array_equal(project.scores(), before[:2])
    assert "new category" in project.value("SELECT reason FROM x_excluded")

    project.load(frame).define(indicators=indicators | {"b": {"transform": "log"}})
    assert (
        "no longer fits the model that was frozen in run 1: `indicators` ('b')" in project.refused()
    )
    project.run("--refit")
    assert project.column("SELECT model_run_id FROM x_runs ORDER BY run_id").tolist() == [1, 1, 3]


def test_unchanged_input_is_not_published_again(project):
    project.index(factor_data()).run()
    project.load(factor_data().reverse()).define(schedule="0 1 * * *", gates="off")
    assert "unchanged since run 1" in project.run().out
    assert project.value("SELECT count(*) FROM x_runs") == 1
    for change in [
        "UPDATE t SET a = a + 1e-12 WHERE id = 3",
        "UPDATE t SET a = b, b = a WHERE id = 3",
        "UPDATE t SET e = (SELECT e FROM t AS o WHERE o.id = 7 - t.id) WHERE id IN (3, 4)",
        "UPDATE t SET id = 7 - id WHERE id IN (3, 4)",
    ]:
        assert "Published" in project.change(change).run().out
    assert "Published run 6" in project.define(components=2).run().out
    assert "Published run 7" in project.run("--force").out


def test_check_publishes_nothing(project):
    assert "Nothing was published" in project.index(factor_data()).command("check").out
    assert {file.name for file in project.folder.iterdir()} == {"index.yaml", "source.duckdb"}


def test_changes_between_runs_match_a_recount(project):
    old, new = (rows.drop("year") for rows in panel((1, 2)).partition_by("year"))
    old, new = old.filter(pl.col("id") != 0), new.filter(pl.col("id") != 1)
    project.index(old).run()
    weights = project.sql("SELECT indicator, center, scale, weight FROM x_weights").rows()

    def under_first_model(frame):
        total = sum(w * (frame[name] - center) / scale for name, center, scale, w in weights)
        return dict(zip(frame["id"], total, strict=True))

    was, would_be = under_first_model(old), under_first_model(new)
    project.load(new).run()
    changes = project.sql("FROM x_changes JOIN x_scores USING (id)")
    assert len(changes) == 28
    for row in changes.iter_rows(named=True):
        own = would_be[row["id"]]
        first = 1 + sum(score > own for other, score in was.items() if other != row["id"])
        second = 1 + sum(score > own for score in would_be.values())
        assert row["rank_before"] == 1 + sum(score > was[row["id"]] for score in was.values())
        assert row["rank_from_own"] == first - row["rank_before"]
        assert row["rank_from_others"] == second - first
        assert row["rank_from_model"] == row["rank"] - second
        assert row["score_from_indicators"] == pytest.approx(own - was[row["id"]], abs=1e-9)
        assert row["score_from_model"] == pytest.approx(row["score"] - own, abs=1e-9)


def test_a_change_of_indicators_counts_as_a_change_of_model(project):
    project.index(factor_data(), indicators=list("abc"), missing="pca").run()
    project.define(indicators=list("dcb")).run()
    changes = project.sql("FROM x_changes")
    assert changes["score_change"].abs().max() > 0.1
    assert_allclose(changes["score_from_model"], changes["score_change"], atol=1e-12)
    assert (changes["rank_from_model"] == changes["rank_change"]).all()


def test_explain_tells_the_story(project):
    frame = pl.DataFrame(
        {
            "id": ["Ayr", "Bute", "Cork"] * 2,
            "year": [1, 1, 1, 2, 2, 2],
            "a": [3.0, 2, 1, 2.5, 5, 6],
            "b": [3, 2, 1, 4, 5, 6],
        }
    )
    project.index(frame, period="year", fit={"base": 1}).run()
    printed = project.command("explain", " ayr").out
    assert (
        "Ayr fell from 1st to 3rd between 1 and 2. Its score rose 0.35, but the median rose 4.24. "
        "a cost it 0.35. b gained it 0.71.\nIt went down 2 places through the others' data."
    ) in printed
    assert "no earlier period" in project.command("explain", "Ayr", "--to", 1).out
    project.change("UPDATE t SET a = 9 WHERE id = 'Ayr' AND year = 2").accept()
    assert "rose from 3rd to 1st" in project.command("explain", "Ayr", "--from-run", 1).out
    assert "Did you mean 'Cork'?" in project.command("explain", "Corc", code=2).err
    assert "periods are '1' and '2'" in project.command("explain", "Ayr", "--from", 7, code=2).err
    kept = project.command("explain", "Ayr").out
    project.define(keep_inputs=False).run()
    assert project.command("explain", "Ayr").out == kept  # from the source
    project.change("UPDATE t SET b = b + 1 WHERE id = 'Cork' AND year = 2")
    assert "keep_inputs: true" in project.command("explain", "Ayr", code=2).err


def test_periods_with_a_time_zone_do_not_depend_on_the_machines(project):
    project.index(panel(), period="year", missing="carry_forward", fit="per_period")
    project.change("ALTER TABLE t ALTER year TYPE TIMESTAMPTZ USING make_date(year, 1, 1)").run()
    elsewhere = project.start(env=plain_environment() | {"TZ": "Asia/Shanghai"})
    assert "unchanged" in elsewhere.communicate()[0]
    assert project.value("SELECT count(*) FROM x_contributions") == 90 * 5


@pytest.mark.parametrize("max_age", [1, 3, 50])
def test_carrying_forward_agrees_with_a_window_in_sql(project, monkeypatch, max_age):
    monkeypatch.setattr(time_fill, "batch_rows", lambda width: 4)
    generator = np.random.default_rng(max_age)
    frame = factor_data(240, 4).with_columns(year=pl.col("id") % 12, id=pl.col("id") // 12)
    lost = {name: (generator.random(240) < 0.25) & (frame["year"].to_numpy() > 0) for name in "ab"}
    frame = frame.with_columns(pl.when(pl.Series(~lost[name])).then(pl.col(name)) for name in lost)
    frame = frame.sample(220, shuffle=True, seed=1)
    keys = {"missing": "carry_forward", "max_age": max_age, "max_excluded": 1, "gates": False}
    project.index(frame, period="year", **keys).run()
    expected = duckdb.sql(
        "SELECT id, year, last_value(a IGNORE NULLS) OVER w AS a, last_value(b IGNORE NULLS) "
        "OVER w AS b FROM frame WINDOW w AS (PARTITION BY id ORDER BY year RANGE BETWEEN "
        f"{max_age} PRECEDING AND CURRENT ROW) ORDER BY ALL"
    ).pl()
    found = project.sql("PIVOT x_contributions ON indicator USING first(value) GROUP BY id, year")
    assert found["id", "year", "a", "b"].sort("id", "year").rows() == expected.drop_nulls().rows()
