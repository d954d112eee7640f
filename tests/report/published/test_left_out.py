"""Rows that were not ranked are told apart by their cause."""

import re

import polars as pl
import pytest

from eigenindex.report.published import current_views
from eigenindex.report.published.left_out import LeftOut, count_by_cause, message_codes
from eigenindex.results.store.results import Results
from eigenindex.schemas.definition.loading import load_definition
from tests.report.panels import where
from tests.report.reading import part, report, workbook
from tests.support import factor_data

pytestmark = pytest.mark.usefixtures("drawn")


@pytest.mark.long
def test_a_row_of_a_new_category_is_not_said_to_lack_data(project):
    frame = factor_data(60).with_columns(kind=pl.format("k{}", pl.col("id") % 2))
    indicators = dict.fromkeys("abc", "higher") | {"kind": "categorical"}
    project.index(frame, indicators=indicators, frozen=True).run("--refit")
    project.change("UPDATE t SET kind = 'other' WHERE id < 2").accept()

    def said(lang):
        out = report(project, "--lang", lang)
        return " ".join(part(out, anchor) for anchor in ("cautions", "exceptions", "paragraph"))

    english, chinese = said("en"), said("zh")
    assert "2 of 60 entities could not be ranked, for a category that the model" in english
    assert "new category of kind" in english
    assert not re.search("lack of data|Missing data", english)
    assert "60 个对象中有 2 个因出现模型未见过的新类别" in chinese
    assert "kind 出现了模型未见过的新类别" in chinese
    assert not re.search("缺失|category", chinese)
    assert workbook(project, "--lang", "zh")["未参与排名"][1][1] == "kind 出现了模型未见过的新类别"

    project.change("UPDATE t SET a = NULL WHERE id = 5").accept()
    assert "1 of 60 entities could not be ranked, for lack of data" in (english := said("en"))
    assert "a further 1 observation. New categories excluded a further 2" in english


def test_the_methods_claim_no_fill_and_no_gap_that_there_was_not(project):
    frame = factor_data(30).with_columns(where(pl.col("id") == 0, "a", -1.0))
    indicators = {"a": {"min": 0}, "b": {}, "c": {}}
    keys = {"missing": "mean", "on_invalid": "exclude", "max_invalid": 0.1}
    project.index(frame, indicators=indicators, **keys).run()
    page = report(project)
    assert "nothing was filled in. A further 1 observation was set aside" in part(page, "paragraph")
    assert "replaced by the mean" not in part(page, "paragraph")
    assert "lack of data" not in part(page, "cautions")
    assert "set aside as invalid counts as having no value" in part(page, "audit")


def test_the_cause_comes_from_the_message_and_not_from_its_words():
    reasons = {"invalid or absent: a": 4, "unseen kind": 2, "a is too low": 1}
    codes = ["excluded.missing", "excluded.new_category", "invalid.value"]
    counted = count_by_cause(
        pl.DataFrame({"reason": list(reasons), "rows": list(reasons.values())}),
        pl.DataFrame({"reason": list(reasons), "code": codes}),
    )
    assert counted == LeftOut(gaps=4, new_categories=2, invalid=1)


def test_each_stored_reason_has_the_code_of_its_message(project):
    frame = factor_data(30).with_columns(where(pl.col("id") == 0, "a", -1.0))
    frame = frame.with_columns(where(pl.col("id") == 1, "b", None))
    indicators = {"a": {"min": 0}, "b": {}, "c": {}}
    project.index(frame, indicators=indicators, on_invalid="exclude", max_invalid=0.1).run()
    results = Results(load_definition(project.definition), project.folder, print)
    with current_views(results) as views:
        code_of = dict(message_codes(views.stored_tables()).rows())
    reasons = project.sql("SELECT reason FROM x_excluded ORDER BY id")["reason"]
    assert [code_of[reason] for reason in reasons] == ["invalid.value", "excluded.missing"]
