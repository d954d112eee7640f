"""Notices and cautions are worded, and say which periods they cover."""

import re

import polars as pl
import pytest

from eigenindex.messages.language import Language
from eigenindex.report.sections.prose import notices
from tests.report.panels import states_panel, yearly_panel
from tests.report.reading import part, report, workbook
from tests.support import factor_data

pytestmark = pytest.mark.usefixtures("drawn")

ZH = Language("zh")


def test_a_chinese_report_words_every_notice_and_reason(project):
    frame = factor_data(60).with_columns(
        f=pl.col("a") * 2,
        e=pl.when(pl.col("id") == 3).then(60.0).otherwise("e"),
        b=pl.when(pl.col("id") > 1).then("b"),
        y=pl.col("c") + pl.col("id") / 50,
    )
    frame = frame.rename({"b": "b, and c"})
    more = {"regress": "y", "frozen": True, "intervals": True, "sensitivity": True}
    project.index(frame, indicators=["a", "b, and c", *"cdef"], **more).run("--refit")
    project.change("DELETE FROM t WHERE id > 30").accept()
    stored = project.sql("FROM x_notices")
    kinds = {"singular", "near_duplicates", "skew", "regression", "frozen", "revisions", "accepted"}
    assert kinds | {"verdict", "rank_intervals"} <= set(stored["kind"])

    out = report(project, "--lang", "zh")
    page = (part(out, "answer") + part(out, "methods")).replace(" ", "")
    for notice in stored.iter_rows(named=True):
        worded = notices.worded(notice, ZH)
        assert worded != notice["message"]
        assert re.sub("[ `]", "", worded) in page
    assert "缺失：b, and c" in part(out, "exceptions")
    assert "模型此前已由 58 个观测估计" in part(out, "paragraph")


@pytest.mark.parametrize("kind", ["from_a_later_version", "low_kmo"])
def test_a_notice_of_unknown_kind_or_facts_stays_in_english(kind):
    notice = {"level": "warning", "kind": kind, "message": "Look.", "facts": "{}"}
    assert notices.worded(notice, ZH) == "Look."


def test_counts_say_which_periods_they_cover(project):
    gaps = pl.col("id") < pl.col("year") - 2017  # 2, 3 and 4
    frame = states_panel().with_columns(b=pl.when(~gaps).then("b"))
    frame = frame.with_columns(pl.when(pl.col("id") != 9).then(pl.col(*"acde")))
    project.index(frame, period="year", missing="mean", components=1).run()
    out = report(project)
    assert re.search("In 2021 1 of 20 entities .* 4 missing values were", part(out, "cautions"))
    assert re.search("Over all periods .*Filled 9 cells", part(out, "cautions"))
    assert "In 2021: 1 left out" in part(out, "exceptions")


@pytest.mark.long
def test_a_warning_of_every_period_is_given_once(project):
    frame = yearly_panel([2019, 2020, 2021]).with_columns(c=pl.col("a") * 2 + pl.col("id") / 1e4)
    summary = project.index(frame, period="year", fit="per_period").run().out
    assert summary.count("Near-duplicates") == 1
    assert part(report(project), "notes").count("Near-duplicates") == 1
    assert str(workbook(project)["About"]).count("Near-duplicates") == 1
