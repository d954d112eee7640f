"""The methods say what the run did, and nothing else."""

import polars as pl
import pytest

from eigenindex.report.published import Published
from tests.report.panels import where
from tests.report.reading import Read, part, report
from tests.support import DATA, factor_data

pytestmark = pytest.mark.usefixtures("drawn")


def test_methods_come_from_the_stored_run_and_not_todays_definition(project):
    frame = pl.read_csv(DATA / "usarrests.csv")
    entity, *names = frame.columns
    project.index(frame, entity=entity, indicators=dict.fromkeys(names, "lower")).run()
    project.define(matrix="covariance", components=4, indicators=names[:2])
    paragraph = part(report(project), "paragraph")
    # R's prcomp gives standard deviations of 1.5748783 and 0.9948694.
    assert "2 components were kept (eigenvalues 2.480 and 0.990), explaining 86.8%" in paragraph
    assert "correlation matrix" in paragraph
    assert "Higher values of all indicators lower the score" in paragraph
    assert f"χ²(6) = {project.figure('sphericity_chi2'):.2f}" in paragraph


def test_a_setting_without_a_sentence_is_named(project, monkeypatch):
    project.index(factor_data(30).with_columns(a=pl.col("a").shift()), missing="mean").run()
    setting = Published.setting
    later = {"score_scale": "softmax", "missing": "nearest"}
    monkeypatch.setattr(Published, "setting", lambda run, key: later.get(key, setting(run, key)))
    paragraph = part(report(project), "paragraph")
    assert "rescaled by the method 'softmax'" in paragraph
    assert "treated by the method 'nearest'" in paragraph
    assert "“softmax”" in part(report(project, "--lang", "zh"), "paragraph")


@pytest.mark.long
@pytest.mark.parametrize(("normalize", "turned"), [("zscore", False), ("minmax", True)])
def test_the_methods_and_the_tables_agree_on_what_is_reversed(project, normalize, turned):
    frame = factor_data(30).with_columns(b=-pl.col("b"))
    indicators = {"a": "higher", "b": "lower", "c": "higher"}
    project.index(frame, indicators=indicators, normalize=normalize).run()
    paper = Read(project)
    assert paper.tables["Correlation Matrix"][1][2].startswith("−") != turned
    assert ("reversed by the normalization" in paper.text) == turned
    assert ("are not reversed" in paper.text) != turned
    assert ("keeps its own sign" in paper.text) != turned
    assert ("(normalized value − center)" in paper.text) == turned


@pytest.mark.long
@pytest.mark.parametrize("method", ["entropy", "topsis"])
def test_the_paper_weighs_once_unless_the_model_was_fitted_twice(project, method):
    pillars = {"p": ["a", "b"], "q": ["c", "d", "e"]}
    project.index(factor_data(30), method=method, pillars=pillars).run()
    paper = Read(project)
    assert "combines all the indicators at once" in paper.text
    printed = [float(row[-1]) for row in paper.tables["Entropy weights"][1:]]
    assert printed == pytest.approx(project.column("SELECT weight_share FROM x_weights"), abs=6e-5)

    project.define(levels=[method, method]).accept()
    text = Read(project).text
    assert "The index combines the pillars by" in text
    assert "at once" not in text


@pytest.mark.long
def test_the_methods_say_what_the_grades_have_equal_shares_of(project):
    frame = factor_data(40).with_columns(people=1 + pl.col("id") % 5)
    project.index(frame, fit_weight="people", grades=4).run()
    paper = Read(project)
    assert "equal shares of the total 'people'" in paper.text
    assert paper.tables["Grades"][0][-1] == "Share of people"
    project.define(grades={"quantiles": 4, "weight": "none"}).accept()
    paper = Read(project)
    assert "the observations were not weighted" in paper.text
    assert paper.tables["Grades"][0][-1] == "Share of rows"


@pytest.mark.parametrize("outlier", [False, pytest.param(True, marks=pytest.mark.long)])
def test_the_methods_say_what_the_automatic_treatment_did(project, outlier):
    frame = factor_data(40)
    if outlier:
        frame = frame.with_columns(where(pl.col("id") == 0, "b", 500.0))
    # The caps themselves are withheld, so the sentences cannot rest on them.
    project.index(frame, winsorize="auto", keep_inputs=False).run()
    page = report(project)
    paragraph = part(page, "paragraph")
    assert "The JRC's rule was applied to all indicators: an indicator with" in paragraph
    assert ("No indicator needed that treatment" in paragraph) != outlier
    for text in (paragraph, part(page, "weights")):
        assert ("The extreme values of 'b' were capped" in text) == outlier
