"""What a run shows when it ends."""

import re
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

from eigenindex.api.running import run_definition
from eigenindex.pipeline.options import RunOptions
from eigenindex.pipeline.runner import Runner
from eigenindex.schemas.definition.loading import load_definition
from tests.report.explain.asking import panel, where
from tests.report.reading import Read, report, workbook
from tests.support import factor_data


@pytest.mark.parametrize("by", [None, pytest.param("zone", marks=pytest.mark.long)])
def test_only_the_run_that_accepts_says_so(project, by):
    project.index(factor_data(60).with_columns(zone=pl.col("id") % 2), by=by).run()
    accepted = project.change("DELETE FROM t WHERE id >= 30").accept().out
    assert accepted.startswith("Published run 2 of 'x' past a gate, by --accept")
    assert "Accepted past a gate" in accepted
    assert "past a gate" not in project.run().out


def test_rows_without_a_segment_are_among_those_left_out(project):
    zone = pl.when(pl.col("id") > 1).then(pl.format("z{}", pl.col("id") % 2))
    project.index(factor_data(40).with_columns(zone=zone), by="zone")
    summary = project.define(on_invalid="exclude", max_invalid=0.1).run().out
    assert re.search(r"2 rows left out\n.*\n(.*\n)?\s+2\s+invalid: the key 'zone'", summary)


def test_the_summarys_query_begins_with_the_latest_period(project):
    month = pl.col("year").replace_strict({1: "Mar 2020", 2: "Apr 2020"})
    summary = project.index(panel([1, 2]).with_columns(month=month), period="month").run().out
    query = re.search(r'\.sql\("(.*)"\)', summary)[1]
    assert np.all(project.sql(query)["month"][:20].to_numpy() == "Apr 2020")


@pytest.mark.long
@pytest.mark.usefixtures("drawn")
def test_a_reason_for_leaving_a_row_out_has_labels_everywhere_but_in_the_view(project):
    is_gap = (pl.col("year") == 2020) | (pl.col("id") == 3)
    frame = panel([2019, 2020, 2021]).with_columns(where(is_gap, "a", None), people=2.0)
    indicators = {"a": {"label": "GDP", "per": "people"}, "b": {}, "c": {}}
    project.index(frame, period="year", indicators=indicators, max_excluded=1)
    reason = "missing GDP / people"
    assert reason in project.run().out
    assert reason in project.command("explain", "3", code=2).err
    assert reason in report(project).read_text(encoding="utf-8")
    assert reason in Read(project).text
    assert reason in str(workbook(project))
    assert "缺失：GDP / people" in Read(project, "--lang", "zh").text
    assert project.value("SELECT DISTINCT reason FROM x_excluded") == "missing a / people"


def test_a_hold_and_its_acceptance_call_an_indicator_by_its_label(project):
    project.index(factor_data(60), indicators={"a": {"label": "Income"}, "b": {}, "c": {}}).run()
    assert "deviation of 'Income'" in project.change("UPDATE t SET a = a * 1000").run(code=3).err
    assert "deviation of 'Income'" in project.run("--accept").out


def test_a_year_is_called_a_year_in_chinese(project):
    project.index(panel([2020, 2021]), period="year", sensitivity=True)
    assert "2021 年的前 5 名" in project.run("--lang", "zh").out


def test_a_summary_draws_its_charts(project):
    project.index(factor_data(12, indicators=3), components=1)
    summary = run_definition(load_definition(project.definition), RunOptions(), Runner())
    texts = {k: set(ElementTree.fromstring(svg).itertext()) for k, svg in summary.charts.items()}
    assert f"{project.value('SELECT max(share) FROM x_components'):.1%}" in texts["Scree plot"]
    assert f"{project.value('SELECT max(weight_share) FROM x_weights'):.1%}" in texts["Weights"]


def test_segments_that_end_in_different_periods_each_name_theirs(project):
    frame = panel([2020, 2021], rows=40).with_columns(zone=pl.format("z{}", pl.col("id") % 2))
    frame = frame.filter((pl.col("zone") == "z0") | (pl.col("year") == 2020))
    summary = project.index(frame, period="year", by="zone", gates=False).run().out
    assert summary.count("Top of the ranking") == 1
    assert "Top of the ranking in each segment's latest period" in summary
    assert re.search(r"z0 \(2021\) +1 ", summary)
    assert re.search(r"z1 \(2020\) +1 ", summary)
