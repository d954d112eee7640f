"""A key, a period or a group that is written in two ways, within a load or beside a ledger."""

import polars as pl
import pytest

from tests.pipeline.test_time import panel
from tests.sources.loads import in_capitals, ledger, load, paste, with_text_keys
from tests.support import factor_data


@pytest.mark.parametrize(
    ("column", "kind", "odd"),
    [
        ("year", "VARCHAR COLLATE NOCASE", "fy2002"),
        ("year", "VARCHAR", "fy2002"),
        ("year", "VARCHAR", "FY2002 "),
        ("id", "VARCHAR COLLATE NOCASE", "r3"),
        ("id", "VARCHAR", "\u3000R3"),
        ("zone", "VARCHAR COLLATE NOACCENT", "Zóne1"),
    ],
)
def test_one_value_in_two_spellings_is_refused(project, column, kind, odd):
    frame = panel(["FY2001", "FY2002"]).with_columns(
        id=pl.format("R{}", "id"), zone=pl.format("Zone{}", pl.col("id") % 2)
    )
    project.index(frame, period="year", peer_group="zone")
    project.change(f"ALTER TABLE t ALTER {column} TYPE {kind}").command("check")
    project.change(f"UPDATE t SET {column} = '{odd}' WHERE rowid = 33")
    assert f"'{odd}'" in project.refused()
    project.define(source={"database": "source.duckdb", "query": "FROM t"})
    assert f"'{column}' of the query has values that differ only" in project.refused()


def test_peers_and_rollups_agree_on_a_padded_group(project):
    zone = pl.when(id=0).then(pl.lit("n ")).otherwise(pl.lit("n"))
    project.index(
        factor_data().with_columns(zone=zone), peer_group="zone", rollup={"by": "zone"}
    ).run()
    assert project.sql("SELECT zone, rows FROM x_rollup").rows() == [("n", 60)]
    assert project.value("SELECT max(peer_rank) FROM x_scores") == 60


@pytest.mark.parametrize(
    ("stored", "sent"), [("2019Q1", "2019q1"), ("2020-5", "2020-05"), ("May 2020", "2020-05")]
)
def test_a_correction_in_another_spelling_is_refused(project, stored, sent):
    ledger(project, stored).load(load(sent))
    assert f"'{stored}' beside '{sent}'" in project.refused()
    assert f"'{stored}' beside '{sent}'" in project.refused("--accept")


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
