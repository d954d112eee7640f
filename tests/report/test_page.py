"""What the report says, against the views."""

import re

import numpy as np
import polars as pl
import pytest

from eigenindex.messages.language import Language
from eigenindex.report.page import contents, excerpts
from eigenindex.report.published import Published
from eigenindex.report.sections import notices
from tests.report.reading import charts, embedded, part, report, workbook
from tests.support import DATA, factor_data

ZH = Language("zh")


def panel(years=(2019, 2020, 2021)):
    return pl.concat(
        factor_data(20, seed=seed, factors=2).with_columns(
            state=pl.format("s{}", pl.col("id") % 2), year=pl.lit(year)
        )
        for seed, year in enumerate(years)
    )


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


def test_a_panel_shows_one_periods_model_movers_and_history(project):
    keys = {"entity": ["state", "id"], "period": "year", "fit": "per_period"}
    project.index(panel(), **keys, method="squared_loadings", components=2).run()
    out = report(project, "--period", "2020")

    best = project.sql("FROM x_scores WHERE year = 2020 AND rank = 1").row(0, named=True)
    assert f"In 2020, {best['state']} / {best['id']} ranks first of 20" in part(out, "answer")
    assert "cannot be compared across periods" in part(out, "cautions")
    kmo = "FROM x_diagnostics SELECT value WHERE statistic = 'kmo' AND subject IS NULL"
    assert f"{project.value(f'{kmo} AND year = 2020'):.3f}" in part(out, "paragraph")
    mover = project.sql("FROM x_changes WHERE year = 2020 ORDER BY rank_change, state, id LIMIT 1")
    state, name, before, after = mover.select("state", "id", "rank_before", "rank_after").row(0)
    assert f"{state} {name} {before} {after} +{before - after}" in part(out, "movement")
    earlier = project.value(f"SELECT rank FROM x_scores WHERE year = 2019 AND id = {best['id']}")
    data = embedded(out)
    assert [period["label"] for period in data["periods"]] == ["2019", "2020", "2021"]
    first, shown, _ = data["periods"]
    assert data["shown"] == 1
    assert first["rank"][first["id"].index(shown["id"][0])] == earlier
    assert "2019, 2020 and 2021" in project.command("report", "--period", "1999", code=2).err


def test_text_periods_are_taken_in_order_of_time(project):
    project.index(panel(["2020-9", "2020-10"]), period="year", components=1).run()
    out = report(project)
    assert "In 2020-10," in part(out, "answer")
    assert "since 2020-9" in part(out, "movement")


def test_a_long_ranking_is_summarised_and_moves_need_no_stored_inputs(project, monkeypatch):
    monkeypatch.setattr(excerpts, "MOST_LISTED", 100)
    monkeypatch.setattr(excerpts, "EACH_END", 20)
    monkeypatch.setattr(excerpts, "MOST_POINTS", 50)
    project.index(factor_data(400), keep_inputs=False, components=2).run()
    last = project.value("SELECT id FROM x_scores WHERE rank = 400")
    project.change(f"UPDATE t SET a = 12, b = 12, c = 12, d = 12, e = 12 WHERE id = {last}").run()
    out = report(project, "--lang", "zh")

    earlier, shown = embedded(out)["periods"]
    assert shown["rank"] == [*range(1, 21), *range(381, 401)]
    assert (shown["count"], shown["ends"], len(earlier["id"])) == (400, 20, 40)
    assert shown["profile"] == {"pillars": []}
    assert "400 个对象中抽取的 50 个" in part(out, "components")
    now = project.value(f"SELECT rank FROM x_scores WHERE id = {last}")
    assert f"{last} 400 {now} +{400 - now}" in part(out, "movement")
    assert "超过 2,000,000 个单元格" in part(out, "notes")


def test_with_many_indicators_the_listed_parts_still_sum_to_the_score(project, monkeypatch):
    monkeypatch.setattr(contents, "MOST_LINES", 60)
    frame = factor_data(12, indicators=70)
    project.index(frame, indicators=frame.columns[1:], components=1).run()
    out = report(project)
    data = embedded(out)
    assert data["lines"][-1]["name"] == "(10 others)"
    sums = np.sum([line["part"] for line in data["periods"][0]["profile"]["lines"]], axis=0)
    scores = project.column("SELECT score FROM x_scores ORDER BY rank")
    np.testing.assert_allclose(sums, scores, atol=1e-3)
    assert "The 50 indicators with the largest weights, of 70" in part(out, "weights")


def test_a_matrix_has_a_report_without_a_ranking(project):
    frame = pl.read_csv(DATA / "stock_correlations.csv")
    source = {"database": "source.duckdb", "table": "t", "holds": "correlation"}
    project.index(frame, source=source, entity="stock", indicators=frame.columns[1:]).run()
    out = report(project)
    assert part(out, "ranking") is None
    assert "eigenvalues 2.857, 0.809" in part(out, "paragraph")
    assert "source.rows" in part(out, "notes")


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


def test_a_setting_without_a_sentence_is_named(project, monkeypatch):
    project.index(factor_data(30).with_columns(a=pl.col("a").shift()), missing="mean").run()
    setting = Published.setting
    later = {"score_scale": "softmax", "missing": "nearest"}
    monkeypatch.setattr(Published, "setting", lambda run, key: later.get(key, setting(run, key)))
    paragraph = part(report(project), "paragraph")
    assert "rescaled by the method 'softmax'" in paragraph
    assert "treated by the method 'nearest'" in paragraph
    assert "“softmax”" in part(report(project, "--lang", "zh"), "paragraph")


@pytest.mark.parametrize("kind", ["from_a_later_version", "low_kmo"])
def test_a_notice_of_unknown_kind_or_facts_stays_in_english(kind):
    notice = {"level": "warning", "kind": kind, "message": "Look.", "facts": "{}"}
    assert notices.worded(notice, ZH) == "Look."


def test_a_tie_for_first_place_names_no_single_winner(project):
    frame = factor_data(12).with_columns(
        pl.when(pl.col("id") < 2).then(15.0).otherwise(name).alias(name) for name in "abcde"
    )
    project.index(frame, components=1).run()
    assert "id 0 and id 1 share first place of 12." in part(report(project), "answer")


def test_grades_pillars_and_robustness_show_the_views_figures(project):
    keys = {"entity": ["state", "id"], "period": "year", "intervals": True, "sensitivity": True}
    keys |= {"grades": 3, "clusters": {"count": 2}, "peer_group": "state", "rollup": "state"}
    keys |= {"pillars": {"p": ["a", "b"], "q": ["c", "d", "e"]}, "pillar_weights": {"p": 1, "q": 3}}
    project.index(panel((2019, 2020)), **keys).run()
    out = report(project)

    def first(query):
        return project.sql(query).row(0, named=True)

    row = first("FROM x_scores WHERE year = 2020 AND rank = 7")
    shown = embedded(out)["periods"][1]
    assert shown["interval"][6] == [row["rank_low"], row["rank_high"]]
    assert shown["percentile"][6] == round(row["percentile"], 1)
    for name in ("grade", "cluster", "peer_group", "peer_rank"):
        assert shown[name][6] == row[name]
    spans = first(f"FROM x_uncertainty WHERE year = 2020 AND id = {row['id']}")
    assert shown["uncertainty"][6] == [spans[f"rank_{n}"] for n in ("low", "high", "median")]
    top = project.sql(
        "SELECT indicator, avg(obstacle) FROM x_obstacles WHERE year = 2020 "
        "GROUP BY 1 ORDER BY 2 DESC"
    )
    obstacles = charts(out)["Obstacles"]
    assert obstacles["labels"] == top["indicator"].to_list()
    assert obstacles["series"][0][1] == pytest.approx(top[:, 1].to_list())
    pillar = first(f"FROM x_pillar_scores WHERE year = 2020 AND id = {row['id']} AND pillar = 'q'")
    assert shown["profile"]["pillars"][1]["rank"][6] == pillar["rank"]
    groups, trust = (part(out, anchor).replace("−", "-") for anchor in ("groups", "trust"))
    grade = first("FROM x_grades WHERE year = 2020 AND grade = 'B'")
    assert f"B {grade['min_score']:.3f} {grade['max_score']:.3f} {grade['rows']}" in groups
    unit = first("FROM x_rollup WHERE year = 2020 AND rank = 2")
    assert f"2 {unit['state']} {unit['score']:.3f} 10" in groups
    method = first("FROM x_methods WHERE method = 'entropy'")
    assert f"Entropy weights {method['rank_correlation']:.3f}" in trust
    assert "not measurement error" in trust
    assert "(25.0% and 75.0%)" in part(out, "paragraph")

    book = workbook(project)
    means = project.column("SELECT mean FROM x_clusters WHERE indicator = 'e' ORDER BY cluster")
    assert book["Clusters"][-1][1:] == pytest.approx(means)
    assert len(book["Roll-up"]) == 4 + 2 * 2
    assert len(book["Pillar scores"]) == 1 + 2 * 40


def test_small_variances_are_not_rounded_to_zero(project):
    frame = factor_data(12).with_columns(pl.exclude("id") / 1000)
    project.index(frame, matrix="covariance", components=1).run()
    out, first = report(project), project.value("SELECT max(eigenvalue) FROM x_components")
    assert f"(eigenvalue {first:.8f})" in part(out, "paragraph").replace("−", "-")
    assert f"1 {first:.8f} " in part(out, "components")


def test_counts_say_which_periods_they_cover(project):
    gaps = pl.col("id") < pl.col("year") - 2017  # 2, 3 and 4
    frame = panel().with_columns(b=pl.when(~gaps).then("b"))
    frame = frame.with_columns(pl.when(pl.col("id") != 9).then(pl.col(*"acde")))
    project.index(frame, period="year", missing="mean", components=1).run()
    out = report(project)
    assert re.search("In 2021 1 of 20 entities .* 4 missing values were", part(out, "cautions"))
    assert re.search("Over all periods .*Filled 9 cells", part(out, "cautions"))
    assert "In 2021: 1 left out" in part(out, "exceptions")


@pytest.mark.long
def test_a_page_keeps_to_its_size_by_leaving_out_distant_periods(project, monkeypatch):
    frame = pl.concat(
        factor_data(600, 12, seed).with_columns(year=2000 + seed) for seed in range(14)
    )
    project.index(frame, period="year", fit="per_period", components=1).run()
    monkeypatch.setattr(contents, "MOST_BYTES", 250_000)
    out = report(project, "--period", "2005")
    data = embedded(out)
    labels = [int(period["label"]) for period in data["periods"]]
    assert labels == list(range(labels[0], labels[-1] + 1))
    assert 2 < len(labels) < 14
    assert f"room for {len(labels)} of the 14 periods" in out.read_text("utf-8")
    assert "lines" in data["periods"][labels.index(2005)]["profile"]
    assert data["lines"][-1]["name"].endswith("others)")
    assert out.stat().st_size < 250_000 + 320_000  # the scripts and the styles
