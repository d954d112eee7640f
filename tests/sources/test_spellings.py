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


def with_text_keys(frame, change=None):
    """Name the entities e0, e1 and so on, and write the first ten in another way."""
    key = pl.format("e{}", "id")
    if change is None:
        return frame.with_columns(id=key)
    return frame.with_columns(id=pl.when(pl.col("id") < 10).then(change(key)).otherwise(key))


def paste(project, error, column, **keys):
    """Put the SQL with which an error ends into the source's query."""
    mended = error.rpartition("in place of the column: ")[2].strip()
    query = f"SELECT * EXCLUDE ({column}), {mended} FROM t"
    return project.define(source={"database": "source.duckdb", "query": query}, **keys)


LEDGER = {"period": "when", "accumulate": True, "frozen": True, "indicators": list("abc")}


@pytest.mark.parametrize(
    ("change", "shown", "by"),
    [
        (lambda key: key + " ", "'e0' beside 'e0 '", {"by": "zone"}),
        (lambda key: "\ufeff" + key, "'e0' beside '\\ufeffe0'", {}),
        (lambda key: key.str.to_uppercase(), "'e0' beside 'E0'", {}),
    ],
)
def test_an_entity_in_another_spelling_than_the_ledgers_is_refused(project, change, shown, by):
    keys = LEDGER | by | {"gates": {"source_change": False}}
    project.index(with_text_keys(load("2020Q4")), **keys).run("--refit")
    error = project.load(with_text_keys(load("2021Q1"), change)).refused()
    assert shown in error
    paste(project, error, "id", **keys).run()
    assert project.value("SELECT count(*) FROM x_changes") == 40


def test_an_entity_that_returns_with_a_space_is_refused(project):
    frame = with_text_keys(load("2020Q3", "2020Q4"))
    project.index(frame.remove(id="e1", when="2020Q4"), **LEDGER).run("--refit")
    project.load(with_text_keys(load("2021Q1")).with_columns(pl.col("id").replace("e1", "e1 ")))
    assert "'e1' beside 'e1 '" in project.refused()


def test_keys_that_case_tells_apart_may_come_and_go(project):
    def named(period, names):
        return with_text_keys(load(period)).with_columns(pl.col("id").replace(names))

    project.index(named("2020Q4", {"e1": "E0"}), **LEDGER).run("--refit")
    project.load(named("2021Q1", {"e1": "E0", "e2": "E2"})).run()


@pytest.mark.parametrize("other", ["n\u200b", "\uff4e", "N"])
def test_the_way_out_of_a_group_in_two_spellings_works_when_pasted(project, other):
    frame = in_capitals(load("2020")).with_columns(pl.col("zone").replace("N", other))
    keys = {"by": "zone", "indicators": list("abc")}
    error = project.index(frame, **keys).refused()
    paste(project, error, "zone", **keys).run()
    assert set(project.column("SELECT zone FROM x_scores")) == {"n", "s"}


def test_a_key_with_an_invisible_character_is_refused(project):
    frames = [with_text_keys(load("2020")), with_text_keys(load("2021"), lambda k: k + "\u200b")]
    error = project.index(pl.concat(frames), period="when").refused()
    assert "'e0' beside 'e0\\u200b'" in error
