"""A period or a group that is written in another way, within a load or beside a ledger."""

import numpy as np
import polars as pl
import pytest

import eigenindex
from tests.support import factor_data


def load(*periods):
    frames = []
    for period in periods:
        noise = np.random.default_rng(list(period.encode())).normal(0, 0.15, (3, 40))
        moved = [pl.col(name) + pl.Series(by) for name, by in zip("abc", noise, strict=True)]
        zone = pl.Series(["n", "s"] * 20)
        frames.append(factor_data(40, 3).with_columns(*moved, when=pl.lit(period), zone=zone))
    return pl.concat(frames)


def ledger(project, *periods, **keys):
    project.index(load(*periods), period="when", accumulate=True, frozen=True, grades=2, **keys)
    project.run("--refit")
    return project


def in_capitals(frame):
    return frame.with_columns(zone=pl.when(pl.col("id") < 10).then(pl.lit("N")).otherwise("zone"))


@pytest.mark.parametrize(
    ("stored", "sent"), [("2019Q1", "2019q1"), ("2020-5", "2020-05"), ("May 2020", "2020-05")]
)
def test_a_correction_in_another_spelling_is_refused(project, stored, sent):
    ledger(project, stored).load(load(sent))
    assert f"'{stored}' beside '{sent}'" in project.refused()
    assert f"'{stored}' beside '{sent}'" in project.refused("--accept")


def test_two_spellings_of_a_period_in_one_load_are_refused(project):
    project.index(load("2020-4", "2020-5", "2020-05"), period="when")
    assert "'2020-05' beside '2020-5'" in project.refused()


@pytest.mark.parametrize("sent", ["2021q2", "2021-Q2"])
def test_a_new_period_in_another_pattern_is_held(project, sent):
    ledger(project, "2020Q4", "2021Q1").load(load(sent))
    assert f"{sent} is not written like 2020Q4 and 2021Q1" in project.run(code=3).err
    project.load(load("2021Q2")).run()
    assert project.value("SELECT count(*) FROM x_changes") == 80


def test_a_segment_in_another_spelling_is_refused(project):
    ledger(project, "2020Q4", by="zone")
    project.load(in_capitals(load("2021Q1")))
    assert "'N' beside 'n'" in project.refused()
    project.load(load("2021Q1").with_columns(pl.col("zone").str.to_uppercase()))
    assert "in the ledger and in another in this load: 'n' beside 'N'" in project.refused()


@pytest.mark.parametrize(
    "keys",
    [
        {"peer_group": "zone"},
        {"rollup": {"by": "zone"}},
        {"missing": "mean", "fill_by": "zone"},
        {"indicators": {"a": "higher", "b": "higher", "zone": "categorical"}},
    ],
)
def test_any_group_in_two_spellings_is_refused(project, keys):
    assert "'N' beside 'n'" in project.index(in_capitals(load("2020")), **keys).refused()


@pytest.mark.parametrize(
    "periods",
    [
        ("Nov 2019", "Dec 2019", "Jan 2020"),
        ("Q3 2019", "Q4 2019", "Q1 2020"),
        ("Jan-20", "Feb-20", "Mar-20"),
    ],
)
def test_periods_that_end_in_their_year_have_one_order_everywhere(project, periods):
    first, second, last = periods
    out = ledger(project, first, second).load(load(last)).run().out
    assert f"Top of the ranking in {last}" in out
    steps = project.sql('SELECT DISTINCT previous_period, "when" FROM x_changes').rows()
    assert set(steps) == {(first, second), (second, last)}
    assert set(project.column('SELECT "when" FROM x_migration')) == {second, last}
    assert second in project.command("explain", "3").out
    index = eigenindex.fit(load(*periods), entity="id", period="when", indicators=list("abc"))
    assert tuple(index.rank(load(*periods))["when"].unique(maintain_order=True)) == periods


def test_a_period_that_takes_the_order_from_a_ledger_is_held_and_then_warned_of(project):
    ledger(project, "2020-3", "2020-4").load(load("2020-5-1"))
    assert "become empty for all of them" in project.run(code=3).err
    assert "no known order" in project.run("--accept").out


def test_periods_without_an_order_are_warned_of(project):
    project.index(load("Spring 2020", "Fall 2020"), period="when").run()
    assert "unordered_periods" in project.column("SELECT kind FROM x_notices WHERE level='warning'")
