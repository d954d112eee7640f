"""`by`: each segment is an index of its own, in one set of views."""

import re
from unittest import mock
from urllib.parse import quote

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from eigenindex.cli import progress
from eigenindex.sources import opening, relations
from eigenindex.sources.reshape import segments
from eigenindex.sources.scan import spans
from tests.report.reading import sheets
from tests.support import Project, factor_data

MARKETS = {"north": 0, "南 'x'": 1}
EVERYTHING = {
    "indicators": dict.fromkeys("abcd", "higher") | {"kind": "categorical"},
    "pillars": {"p": ["a", "b"], "q": ["c", "d", "kind"]},
    "missing": "carry_forward",
    "grades": 3,
    "peer_group": "zone",
    "rollup": {"by": "zone"},
    "clusters": {"count": 2},
    "outcome": "e",
    "intervals": True,
    "sensitivity": True,
}


def table(years=(1, 2)):
    """The same customers are in both markets."""
    return pl.concat(
        factor_data(40, seed=seed)
        .with_columns(pl.col(*"abcde") * (1 + seed), zone=pl.col("id") % 3, kind=pl.col("id") % 2)
        .with_columns(pl.col(*"abcd") + 0.1 * (pl.col("id") * year).sin(), market=pl.lit(name))
        .with_columns(year=year, a=pl.when(pl.col("id") != 7 * year).then("a"))
        for name, seed in MARKETS.items()
        for year in years
    )


@pytest.mark.parametrize(
    ("keys", "large"),
    [
        ({}, False),
        pytest.param(EVERYTHING, False, marks=pytest.mark.long),
        pytest.param({"fit": "per_period", "grades": 3}, True, marks=pytest.mark.long),
        pytest.param({"fit": {"base": [1]}, "accumulate": True}, True, marks=pytest.mark.long),
    ],
)
def test_each_segment_equals_an_index_of_its_own(
    project, tmp_path, keys, large, request, monkeypatch
):
    if large:
        request.getfixturevalue("beside")
        monkeypatch.setattr(spans, "FEWEST_ROWS", 0)
        monkeypatch.setattr(spans, "SHORTEST", 30)
    project.index(table(), period="year", by="market", **keys).run("--start")
    project.load(table((1, 2, 3))).run()
    views = project.column("SELECT view_name FROM duckdb_views() WHERE view_name LIKE 'x_%'")
    for number, market in enumerate(MARKETS):
        own = pl.col("market") == market
        alone = Project(tmp_path / str(number)).index(table().filter(own), period="year", **keys)
        alone.run("--start")
        alone.load(table((1, 2, 3)).filter(own)).run()
        for view in sorted({*views} - {"x_runs", "x_attempts", "x_scorer"}):
            unlike = ["valid_from", "valid_to", "finished_at"]
            found = project.sql(f"FROM {view}").filter(own).drop("market", *unlike, strict=False)
            wanted = alone.sql(f"FROM {view}").drop(unlike, strict=False)
            # Another segment may keep more components.
            assert all(x.is_null().all() for x in found.drop(wanted.columns)), view
            assert_frame_equal(found[wanted.columns], wanted, check_row_order=False, abs_tol=1e-9)
    assert "unchanged" in project.run().out.lower()


@pytest.mark.parametrize("form", ["table", "query", "parquet"])
def test_many_mixed_segments_are_read_from_a_sorted_copy_with_the_same_results(
    project, tmp_path, monkeypatch, form
):
    rows = table().sample(fraction=1, shuffle=True, seed=0)
    rows.write_parquet(file := tmp_path / "rows.parquet")
    keys = {"period": "year", "by": "market", "intervals": False, "sensitivity": False}
    keys |= {"missing": "carry_forward"} if form == "parquet" else {}
    project.index(rows, **keys).run()
    sources = {"parquet": {"parquet": str(file)}, "table": {"database": "source.duckdb"}}
    sources["query"] = sources["table"] | {"query": "FROM t"}
    sources["table"]["table"] = "t"
    monkeypatch.setattr(segments, "MOST_MIXED", 1)
    monkeypatch.setattr(opening, "in_order", copying := mock.Mock(wraps=segments.in_order))
    other = Project(tmp_path / "sorted").index(rows, source=sources[form], **keys)
    other.run()
    assert copying.call_count == 1
    for view in ("x_scores", "x_excluded", "x_drift"):
        found, wanted = (one.sql(f"FROM {view}") for one in (other, project))
        assert_frame_equal(found, wanted, check_row_order=False, abs_tol=1e-9)
    assert "unchanged" in other.run().out.lower()


def test_segments_that_lie_together_are_not_copied(project, monkeypatch):
    monkeypatch.setattr(segments, "MOST_MIXED", 1)
    monkeypatch.setattr(relations, "PARTITION_ROWS", 80)
    monkeypatch.setattr(opening, "in_order", copying := mock.Mock(wraps=segments.in_order))
    project.index(table(), period="year", by="market", intervals=False, sensitivity=False).run()
    assert (copying.call_count, project.value("SELECT count(*) FROM x_scores")) == (0, 156)


def test_a_log_names_each_segment_in_place_of_its_steps(project, monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    project.index(table(), period="year", by="market", intervals=False, sensitivity=False)
    lines = re.findall(r"^\[\d+ s\] (.*)", project.run().err, re.M)
    assert lines[-6:] == [
        "divide",
        "market: north",
        "market: 南 'x'",
        "combine",
        "decide",
        "publish",
    ]


def test_a_broken_segment_holds_the_run_and_is_named(project):
    project.index(table(), period="year", by="market").run()
    project.load(table((1, 2, 3))).change(
        "UPDATE t SET b = b * 100 WHERE year = 3 AND market = 'north'"
    )
    held = project.run(code=3).err
    assert "In market north: " in held
    assert "南" not in held
    assert project.value("SELECT max(year) FROM x_scores") == 2
    project.load(table().filter(market="north"))
    assert "of market '南 'x'' are gone" in project.run(code=3).err
    project.run("--accept")
    assert project.column("SELECT DISTINCT market FROM x_weights").tolist() == ["north"]


def test_an_indicator_that_is_constant_in_one_segment_is_left_out_there(project):
    frame = table([1]).with_columns(c=pl.when(market="north").then(5.0).otherwise("c"))
    assert "In market north: " in project.index(frame, by="market").run().out
    weights = dict(project.sql("SELECT market, weight FROM x_weights WHERE indicator = 'c'").rows())
    assert weights["north"] == 0 < weights["南 'x'"]


def test_explain_asks_which_segment(project):
    project.index(table(), period="year", by="market").run()
    assert "Name one with --segment" in project.command("explain", 3, code=2).err
    assert "no segment 'east'" in project.command("explain", 3, "--segment", "east", code=2).err
    told = project.command("explain", 3, "--segment", "north").out
    score = project.value("SELECT score FROM x_scores WHERE (id, year, market) = (3, 2, 'north')")
    assert float(re.search(r"a score of (\S+)\. ", told)[1].replace("−", "-")) == pytest.approx(
        score, abs=1e-3
    )
    project.define(keep_inputs=False).run()
    assert project.command("explain", 3, "--segment", "north").out == told


def test_a_long_table_has_segments_too(project, tmp_path):
    wide = Project(tmp_path / "wide").index(table([1]), by="market")
    long = table([1]).unpivot(list("abcde"), index=["id", "market"])
    source = wide.keys["source"] | {"long": {"indicator": "variable", "value": "value"}}
    project.load(long).define(indicators=list("abcde"), by="market", source=source)
    for one in (wide, project):
        one.run()
    scores = "SELECT market, id, score FROM x_scores ORDER BY ALL"
    assert_frame_equal(project.sql(scores), wide.sql(scores))


def test_what_cannot_be_divided_is_refused(project, monkeypatch):
    assert "Did you mean 'market'" in project.index(table([1]), by="markt").refused()
    assert "also a key" in project.define(by="id").refused()
    project.define(by="market").change("UPDATE t SET market = NULL WHERE id = 1")
    assert "'market' is empty in 2 rows" in project.refused()
    monkeypatch.setattr(segments, "MOST_SEGMENTS", 2)
    assert "more than 2 values" in project.define(by="zone").refused()
    project.load(table([1]).filter(market="north")).define(by="market", frozen=True).run("--refit")
    assert "no model for it yet" in project.load(table([1])).refused()


@pytest.mark.long
def test_reports_give_each_segment_a_file_and_the_workbook_has_them_all(project):
    project.index(table(), period="year", by="market", **EVERYTHING).run()
    project.command("report", "--figures", project.folder / "figures")
    first, other = (project.folder / name for name in ("x_report.html", "x_report_南_x_.html"))
    assert f'href="{quote(other.name)}"' in first.read_text(encoding="utf-8")
    assert 'href="x_report.html"' in other.read_text(encoding="utf-8")
    assert "Migration between grades" in first.read_text(encoding="utf-8")
    assert {one.name for one in (project.folder / "figures").iterdir()} == {"north", "南_x_"}
    project.command("report", "--segment", "north", "--out", project.folder / "n.docx")
    assert [file.name for file in project.folder.glob("*.docx")] == ["n.docx"]
    project.command("export")
    found = sheets(project.folder / "x_results.xlsx")
    for name in ("Ranking", "Weights", "Drift", "Outcomes by grade"):
        assert {"market", *MARKETS} <= {cell for row in found[name] for cell in row[:2]}


def loaded_years(**years):
    frame = table(range(1, 6)).with_columns(pl.col("market").replace("南 'x'", "south"))
    north = frame.filter(pl.col("year").is_in(years["north"]), market="north")
    return pl.concat([north, frame.filter(pl.col("year").is_in(years["south"]), market="south")])


@pytest.mark.parametrize("accumulate", [False, True])
@pytest.mark.parametrize("south", [[3, 4], [1, 3, 4], [4]])
def test_a_segment_with_a_shorter_past_is_missed_in_a_new_period(project, south, accumulate):
    keys = {"period": "year", "by": "market", "frozen": True, "accumulate": accumulate}
    project.index(loaded_years(north=[1, 2, 3, 4], south=south), **keys).run("--refit")
    project.load(loaded_years(north=[1, 2, 3, 4, 5], south=south))
    assert "market 'south' is missing from the new period 5" in project.run(code=3).err


@pytest.mark.parametrize("south", [[1, 2], [2, 4]])
def test_a_segment_that_has_ended_or_comes_less_often_is_not_missed(project, south):
    project.index(loaded_years(north=[1, 2, 3, 4], south=south), period="year", by="market").run()
    project.load(loaded_years(north=[1, 2, 3, 4, 5], south=south))
    assert "Published run 2" in project.run().out


def test_a_run_without_by_still_follows_the_run_with_it(project):
    north = table().filter(market="north")
    project.index(north, period="year", by="market", fit="per_period", accumulate=True)
    project.run("--start")
    assert "ledger" in project.define(by=None, accumulate=None).run(code=3).err
    project.run("--accept")
    assert "Run 1 is current" in project.command("rollback").out
